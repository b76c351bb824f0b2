#include "frontend/ir/evaluate.h"

#include "doall/scalar.h"

#define INTEGER_TYPES(X)                                                                                     \
  X(I8, i8) X(I16, i16) X(I32, i32) X(I64, i64) X(U8, u8) X(U16, u16) X(U32, u32) X(U64, u64)
#define FLOAT_TYPES(X) X(F32, f32) X(F64, f64)

// clang-format off
#define INTEGER_UNARY(X, T) X(NEG, neg, T) X(ABS, abs, T) X(POPCOUNT, popcount, T) X(CLZ, clz, T)
#define INTEGER_BINARY(X, T) \
  X(ADD, add, T) X(SUB, sub, T) X(MUL, mul, T) X(FLOOR_DIV, floor_div, T) X(MOD, mod, T) X(POW, pow, T) \
  X(MIN, min, T) X(MAX, max, T)
#define INTEGER_COUNTED(X, T) X(SHL, shl, T) X(SHR, shr, T)
#define FLOAT_UNARY(X, T) X(ABS, abs, T) X(RSQRT, rsqrt, T) X(ROUND, round, T)
#define FLOAT_BINARY(X, T) X(FLOOR_DIV, floor_div, T) X(MOD, mod, T) X(MIN, min, T) X(MAX, max, T)
#define MATH_UNARY(X, T) \
  X(SQRT, sqrt, T) X(CBRT, cbrt, T) X(EXP, exp, T) X(EXP2, exp2, T) X(EXPM1, expm1, T) X(LOG, log, T) \
  X(LOG2, log2, T) X(LOG10, log10, T) X(LOG1P, log1p, T) X(SIN, sin, T) X(COS, cos, T) X(TAN, tan, T) \
  X(ASIN, asin, T) X(ACOS, acos, T) X(ATAN, atan, T) X(SINH, sinh, T) X(COSH, cosh, T) X(TANH, tanh, T) \
  X(ERF, erf, T) X(ERFC, erfc, T) X(FLOOR, floor, T) X(CEIL, ceil, T) X(TRUNC, trunc, T)
#define MATH_BINARY(X, T) X(POW, pow, T) X(COPYSIGN, copysign, T) X(ATAN2, atan2, T) X(HYPOT, hypot, T)

#define DEFINE_INTEGER(OP, name, T) DOALL_INTEGER_##name(T)
#define DEFINE_FLOAT(OP, name, T) DOALL_FLOAT_##name(T)
#define UNARY(OP, name, T) case OP_##OP: result.T = name##_##T(x[0].T); break;
#define BINARY(OP, name, T) case OP_##OP: result.T = name##_##T(x[0].T, x[1].T); break;
#define COUNTED(OP, name, T) case OP_##OP: result.T = name##_##T(x[0].T, x[1].i64); break;
#define UNARY_MATH(OP, name, T) case OP_##OP: result.T = DOALL_MATH_##T(name)(x[0].T); break;
#define BINARY_MATH(OP, name, T) case OP_##OP: result.T = DOALL_MATH_##T(name)(x[0].T, x[1].T); break;
#define INFIX(OP, symbol, R, T) case OP_##OP: result.R = (R)(x[0].T symbol x[1].T); break;
#define COMPARISONS(T) INFIX(EQ, ==, u8, T) INFIX(NE, !=, u8, T) INFIX(LT, <, u8, T) INFIX(LE, <=, u8, T)

#define INTEGER_OPERATORS(TYPE, T) \
  INTEGER_UNARY(DEFINE_INTEGER, T) INTEGER_BINARY(DEFINE_INTEGER, T) INTEGER_COUNTED(DEFINE_INTEGER, T) \
  DOALL_INTEGER_from(T, f64) \
  static doall_scalar evaluate_##T(IrOp op, const doall_scalar *x) { \
    doall_scalar result = {0}; \
    switch (op) { \
    INTEGER_UNARY(UNARY, T) INTEGER_BINARY(BINARY, T) INTEGER_COUNTED(COUNTED, T) COMPARISONS(T) \
    INFIX(AND, &, T, T) INFIX(OR, |, T, T) INFIX(XOR, ^, T, T) \
    BINARY(QUOTIENT, floor_div, T) BINARY(REMAINDER, mod, T) \
    case OP_NOT: result.T = (T)~x[0].T; break; \
    default: break; \
    } \
    return result; \
  }

#define FLOAT_OPERATORS(TYPE, T) \
  FLOAT_UNARY(DEFINE_FLOAT, T) FLOAT_BINARY(DEFINE_FLOAT, T) DOALL_FLOAT_pown(T) \
  static doall_scalar evaluate_##T(IrOp op, const doall_scalar *x) { \
    doall_scalar result = {0}; \
    switch (op) { \
    FLOAT_UNARY(UNARY, T) FLOAT_BINARY(BINARY, T) COUNTED(POWN, pown, T) COMPARISONS(T) \
    MATH_UNARY(UNARY_MATH, T) MATH_BINARY(BINARY_MATH, T) \
    INFIX(ADD, +, T, T) INFIX(SUB, -, T, T) INFIX(MUL, *, T, T) INFIX(DIV, /, T, T) \
    case OP_NEG: result.T = -x[0].T; break; \
    case OP_FMA: result.T = DOALL_MATH_##T(fma)(x[0].T, x[1].T, x[2].T); break; \
    default: break; \
    } \
    return result; \
  }

INTEGER_TYPES(INTEGER_OPERATORS)
FLOAT_TYPES(FLOAT_OPERATORS)
DOALL_FLOAT_random(f64)

// Every value fits an i64, a u64 or an f64 exactly, so a cast through one of these rounds only once.
#define CONVERT(TYPE, T) case DOALL_##TYPE: result.T = (T)value; break;
#define SATURATE(TYPE, T) case DOALL_##TYPE: result.T = T##_from_f64(value); break;
#define CASTS_FROM(SOURCE, TO_INTEGER) \
  static doall_scalar cast_##SOURCE(doall_type type, SOURCE value) { \
    doall_scalar result = {0}; \
    switch (type) { \
    case DOALL_BOOL: result.u8 = value != 0; break; \
    INTEGER_TYPES(TO_INTEGER) FLOAT_TYPES(CONVERT) \
    } \
    return result; \
  }

CASTS_FROM(i64, CONVERT)
CASTS_FROM(u64, CONVERT)
CASTS_FROM(f64, SATURATE)

#define DISPATCH(TYPE, T) case DOALL_##TYPE: return evaluate_##T(op, operands);
    // clang-format on

    static doall_scalar cast(doall_type type, doall_type from, doall_scalar value) {
  switch (from) {
  case DOALL_I8: return cast_i64(type, value.i8);
  case DOALL_I16: return cast_i64(type, value.i16);
  case DOALL_I32: return cast_i64(type, value.i32);
  case DOALL_I64: return cast_i64(type, value.i64);
  case DOALL_BOOL:
  case DOALL_U8: return cast_u64(type, value.u8);
  case DOALL_U16: return cast_u64(type, value.u16);
  case DOALL_U32: return cast_u64(type, value.u32);
  case DOALL_U64: return cast_u64(type, value.u64);
  case DOALL_F32: return cast_f64(type, value.f32);
  case DOALL_F64: break;
  }
  return cast_f64(type, value.f64);
}

doall_scalar ir_evaluate(IrOp op, doall_type type, doall_type operand_type, const doall_scalar *operands) {
  switch (op) {
  case OP_SELECT: return operands[0].u8 ? operands[1] : operands[2];
  case OP_CAST: return cast(type, operand_type, operands[0]);
  case OP_BITS: return operands[0];
  case OP_RANDOM: return (doall_scalar){.f64 = random_f64(operands[0].i64, operands[1].i64)};
  case OP_OUTRUNS:
  case OP_IS_WIDE:
  case OP_WORTH_KERNEL: return cast_u64(DOALL_BOOL, 1);
  default: break;
  }
  switch (operand_type) {
    INTEGER_TYPES(DISPATCH)
    FLOAT_TYPES(DISPATCH)
  case DOALL_BOOL: break;
  }
  return op == OP_NOT ? cast_u64(DOALL_BOOL, !operands[0].u8) : evaluate_u8(op, operands);
}
