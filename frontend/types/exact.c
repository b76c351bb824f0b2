#include "frontend/types/exact.h"

#include "frontend/ir/evaluate.h"

#include <gmp.h>
#include <locale.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

static mpz_srcptr view(mpz_t storage, Exact value) {
  static const mp_limb_t zero = 0;
  return mpz_roinit_n(storage, value.limbs ? value.limbs : &zero, value.size);
}

// Moves a number from GMP's memory into the arena.
static ExactStatus keep(Arena *arena, mpz_t number, ExactStatus status, Exact *result) {
  mp_limb_t limbs[EXACT_MAX_BITS / GMP_NUMB_BITS];
  if (status == EXACT_OK && mpz_sizeinbase(number, 2) > EXACT_MAX_BITS) status = EXACT_TOO_LARGE;
  size_t count = status == EXACT_OK ? mpz_size(number) : 0;
  int sign = mpz_sgn(number);
  memcpy(limbs, mpz_limbs_read(number), count * sizeof *limbs);
  // The arena jumps away when it is exhausted, so GMP's memory is freed first.
  mpz_clear(number);
  *result = (Exact){arena_copy(arena, limbs, count * sizeof *limbs), sign * (int)count};
  return status;
}

ExactStatus exact_parse(Arena *arena, const char *digits, Exact *result) {
  if (strlen(digits) > EXACT_MAX_BITS) return EXACT_TOO_LARGE;
  mpz_t number;
  mpz_init_set_str(number, digits, 0);
  return keep(arena, number, EXACT_OK, result);
}

Exact exact_from_scalar(Arena *arena, doall_type type, doall_scalar value) {
  mpz_t number;
  if (doall_type_is_float(type))
    mpz_init_set_d(number, ir_evaluate(OP_CAST, DOALL_F64, type, &value).f64);
  else if (type == DOALL_U64)
    mpz_init_set_ui(number, value.u64);
  else
    mpz_init_set_si(number, ir_evaluate(OP_CAST, DOALL_I64, type, &value).i64);
  Exact result;
  keep(arena, number, EXACT_OK, &result);
  return result;
}

static bool fits_integer(mpz_srcptr number, doall_type type) {
  size_t bits = 8 * (size_t)doall_type_size(type);
  if (!doall_type_is_signed(type)) return mpz_sgn(number) >= 0 && mpz_sizeinbase(number, 2) <= bits;
  long most = (long)(UINT64_MAX >> (65 - bits));
  return mpz_cmp_si(number, most) <= 0 && mpz_cmp_si(number, -most - 1) >= 0;
}

static ExactStatus power(mpz_t result, mpz_srcptr base, mpz_srcptr exponent) {
  if (mpz_sgn(exponent) < 0) return EXACT_UNDEFINED;
  if (mpz_cmpabs_ui(base, 1) <= 0) {
    mpz_pow_ui(result, base, mpz_odd_p(exponent) ? 1 : 2 * (unsigned long)mpz_sgn(exponent));
    return EXACT_OK;
  }
  if (mpz_cmp_ui(exponent, EXACT_MAX_BITS / (mpz_sizeinbase(base, 2) - 1)) > 0) return EXACT_TOO_LARGE;
  mpz_pow_ui(result, base, mpz_get_ui(exponent));
  return EXACT_OK;
}

// A negative count shifts everything out, as it does at run time.
static ExactStatus shift(mpz_t result, IrOp op, mpz_srcptr number, mpz_srcptr count) {
  bool everything = mpz_sgn(count) < 0 || mpz_cmp_ui(count, EXACT_MAX_BITS) > 0;
  if (op == OP_SHR)
    mpz_fdiv_q_2exp(result, number, everything ? EXACT_MAX_BITS : mpz_get_ui(count));
  else if (!everything)
    mpz_mul_2exp(result, number, mpz_get_ui(count));
  else if (mpz_sgn(count) > 0 && mpz_sgn(number))
    return EXACT_TOO_LARGE;
  return EXACT_OK;
}

static ExactStatus flip(mpz_t result, mpz_srcptr number, doall_type context) {
  if (!doall_type_is_integer(context) || !fits_integer(number, context)) return EXACT_UNDEFINED;
  mpz_com(result, number);
  if (!doall_type_is_signed(context))
    mpz_fdiv_r_2exp(result, result, 8 * (mp_bitcnt_t)doall_type_size(context));
  return EXACT_OK;
}

static ExactStatus compute(mpz_t result, IrOp op, mpz_srcptr a, mpz_srcptr b, doall_type context) {
  if ((op == OP_FLOOR_DIV || op == OP_MOD) && !mpz_sgn(b)) return EXACT_UNDEFINED;
  switch (op) {
  case OP_ADD: mpz_add(result, a, b); break;
  case OP_SUB: mpz_sub(result, a, b); break;
  case OP_MUL: mpz_mul(result, a, b); break;
  case OP_FLOOR_DIV: mpz_fdiv_q(result, a, b); break;
  case OP_MOD: mpz_fdiv_r(result, a, b); break;
  case OP_NEG: mpz_neg(result, a); break;
  case OP_ABS: mpz_abs(result, a); break;
  case OP_MIN: mpz_set(result, mpz_cmp(a, b) < 0 ? a : b); break;
  case OP_MAX: mpz_set(result, mpz_cmp(a, b) < 0 ? b : a); break;
  case OP_AND: mpz_and(result, a, b); break;
  case OP_OR: mpz_ior(result, a, b); break;
  case OP_XOR: mpz_xor(result, a, b); break;
  case OP_POW: return power(result, a, b);
  case OP_SHL:
  case OP_SHR: return shift(result, op, a, b);
  case OP_NOT: return flip(result, a, context);
  default: return EXACT_UNDEFINED;
  }
  return EXACT_OK;
}

ExactStatus exact_apply(Arena *arena, IrOp op, Exact a, Exact b, doall_type context, Exact *result) {
  mpz_t left, right, number;
  mpz_init(number);
  return keep(arena, number, compute(number, op, view(left, a), view(right, b), context), result);
}

int exact_compare(Exact a, Exact b) {
  mpz_t left, right;
  return mpz_cmp(view(left, a), view(right, b));
}

const char *exact_text(Arena *arena, Exact value) {
  mpz_t storage;
  mpz_srcptr number = view(storage, value);
  return mpz_get_str(arena_allocate(arena, mpz_sizeinbase(number, 10) + 2), 10, number);
}

bool exact_to_scalar(Arena *arena, Exact value, doall_type type, doall_scalar *result) {
  if (doall_type_is_float(type)) return float_to_scalar(arena, exact_text(arena, value), type, result);
  mpz_t storage;
  mpz_srcptr number = view(storage, value);
  if (!fits_integer(number, type)) return false;
  doall_scalar wide = {.u64 = mpz_sgn(number) < 0 ? -mpz_get_ui(number) : mpz_get_ui(number)};
  *result = ir_evaluate(OP_CAST, type, DOALL_U64, &wide);
  return true;
}

bool float_to_scalar(Arena *arena, const char *text, doall_type type, doall_scalar *result) {
  // The host program may have chosen a locale whose decimal point is a comma.
  locale_t plain = newlocale(LC_NUMERIC_MASK, "C", (locale_t)0);
  if (!plain) longjmp(*arena->exhausted, 1);
  *result = (doall_scalar){0};
  if (type == DOALL_F32)
    result->f32 = strtof_l(text, NULL, plain);
  else
    result->f64 = strtod_l(text, NULL, plain);
  freelocale(plain);
  return !strcmp(text, "inf") || !(type == DOALL_F32 ? isinf(result->f32) : isinf(result->f64));
}
