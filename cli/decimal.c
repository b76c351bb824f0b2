#include "cli/decimal.h"

#include "cli/number.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

// 10^19 - 1 and 5^27 are the largest of their kinds in 64 and 63 bits.
enum { MOST_DIGITS = 19, LARGEST_POWER = 27, EXPONENT_DIGITS = 4, LONGEST_NUMBER = 64 };

typedef unsigned __int128 Wide;

// The number is digits * 10^exponent, unless it had too many digits.
typedef struct {
  uint64_t digits;
  int exponent;
  bool negative, inexact;
} Decimal;

static bool is_digit(char letter) { return letter >= '0' && letter <= '9'; }

static const char *scan_digits(const char *next, uint64_t *digits) {
  uint64_t value = *digits;
  for (; is_digit(*next); next++) value = 10 * value + (uint64_t)(*next - '0');
  *digits = value;
  return next;
}

static const char *scan_exponent(const char *next, Decimal *decimal) {
  bool negative = *next == '-';
  const char *start = next + (negative || *next == '+');
  uint64_t power = 0;
  next = scan_digits(start, &power);
  if (next == start || next - start > EXPONENT_DIGITS) return NULL;
  decimal->exponent += negative ? -(int)power : (int)power;
  return next;
}

static const char *scan(const char *text, char mark, Decimal *decimal) {
  decimal->negative = *text == '-';
  const char *start = text + (decimal->negative || *text == '+');
  const char *next = scan_digits(start, &decimal->digits);
  int64_t count = next - start;
  if (mark && *next == mark) {
    const char *fraction = next + 1;
    next = scan_digits(fraction, &decimal->digits);
    count += next - fraction;
    decimal->exponent = (int)(fraction - next);
  }
  if (count == 0 || count > LONGEST_NUMBER) return NULL;
  for (const char *zero = start; count > MOST_DIGITS && (*zero == '0' || *zero == mark); zero++)
    count -= *zero == '0';
  decimal->inexact = count > MOST_DIGITS;
  return *next == 'e' || *next == 'E' ? scan_exponent(next + 1, decimal) : next;
}

static uint64_t power_of_five(int exponent) {
  static const uint64_t low[] = {1, 5, 25, 125, 625, 3125, 15625, 78125};
  static const uint64_t high[] = {1, 390625, 152587890625, 59604644775390625};
  return low[exponent % 8] * high[exponent / 8];
}

// Gives the magnitude as bits * 2^scale, with 62 or 63 bits, the last of which is set if any after it would
// be. Rounding that to a float therefore rounds the number itself, and only once.
static int64_t to_binary(const Decimal *decimal, int *scale) {
  uint64_t five = power_of_five(abs(decimal->exponent));
  int spare = __builtin_clzll(decimal->digits);
  uint64_t digits = decimal->digits << spare;
  int five_bits = 64 - __builtin_clzll(five);
  if (decimal->exponent >= 0) {
    Wide product = (Wide)digits * five;
    uint64_t bits = (uint64_t)(product >> (five_bits + 1));
    *scale = decimal->exponent - spare + five_bits + 1;
    return (int64_t)(bits | ((Wide)bits << (five_bits + 1) != product));
  }
  Wide dividend = (Wide)digits << (five_bits - 2);
  uint64_t bits = (uint64_t)(dividend / five);
  *scale = decimal->exponent - spare - (five_bits - 2);
  return (int64_t)(bits | ((Wide)bits * five != dividend));
}

static bool to_float(const Decimal *decimal, doall_type type, doall_scalar *value) {
  int scale = 0;
  int64_t bits = decimal->digits ? to_binary(decimal, &scale) : 0;
  doall_scalar unit = {.u64 = (uint64_t)decimal->negative << 63 | (uint64_t)(1023 + scale) << 52};
  if (type == DOALL_F64) {
    value->f64 = (double)bits * unit.f64;
    return true;
  }
  value->f32 = (float)((double)(float)bits * unit.f64);
  return !isinf(value->f32);
}

static bool to_integer(const Decimal *decimal, doall_type type, doall_scalar *value) {
  if (abs(decimal->exponent) >= MOST_DIGITS) return false;
  Integer whole = decimal->digits;
  uint64_t ten = power_of_five(abs(decimal->exponent)) << abs(decimal->exponent);
  if (decimal->exponent < 0 && decimal->digits % ten != 0) return false;
  whole = decimal->exponent < 0 ? decimal->digits / ten : whole * ten;
  return number_from_integer(decimal->negative ? -whole : whole, type, value);
}

static bool parse_slowly(const char *text, const char *end, char mark, doall_type type, doall_scalar *value) {
  char copy[2 * LONGEST_NUMBER], *next = copy;
  for (; text < end; text++) *next++ = (char)(*text == mark ? '.' : *text);
  *next = '\0';
  return number_parse(copy, type, value) == NUMBER_OK;
}

const char *decimal_read(const char *text, char mark, doall_type type, doall_scalar *value) {
  Decimal decimal = {0};
  const char *end = scan(text, mark, &decimal);
  if (!end) return NULL;
  bool quick = !decimal.inexact && abs(decimal.exponent) <= LARGEST_POWER &&
               (doall_type_is_float(type) ? to_float : to_integer)(&decimal, type, value);
  return quick || parse_slowly(text, end, mark, type, value) ? end : NULL;
}
