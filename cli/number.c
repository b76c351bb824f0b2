#include "cli/number.h"

#include <ctype.h>
#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { LONGEST_NUMBER = 128 };

// Beyond every type, and far from overflowing an Integer.
static const Integer too_large = (Integer)1 << 80;

// Drops the underscores between digits, using `buffer` if there are any.
static const char *without_underscores(const char *text, char buffer[LONGEST_NUMBER]) {
  if (!strchr(text, '_') || strlen(text) >= LONGEST_NUMBER) return text;
  char *end = buffer;
  for (const char *next = text; *next; next++)
    if (*next != '_' || next == text || !isxdigit((unsigned char)next[-1]) ||
        !isxdigit((unsigned char)next[1]))
      *end++ = *next;
  *end = '\0';
  return buffer;
}

static NumberStatus parse_float(const char *text, bool single, double *value) {
  char *end = NULL;
  errno = 0;
  *value = single ? strtof(text, &end) : strtod(text, &end);
  if (end == text || *end || isspace((unsigned char)*text)) return NUMBER_MALFORMED;
  return errno == ERANGE && isinf(*value) ? NUMBER_DOES_NOT_FIT : NUMBER_OK;
}

// A double cannot hold every 64-bit integer, so the digits are taken exactly. `text` is a valid decimal.
static NumberStatus parse_decimal(const char *text, Integer *value) {
  const char *end = text + strcspn(text, "eE");
  long exponent = *end ? strtol(end + 1, NULL, 10) : 0;
  if (exponent > INT32_MAX || exponent < INT32_MIN) return NUMBER_DOES_NOT_FIT;
  long whole_digits = (long)strspn(text, "0123456789") + exponent;
  *value = 0;
  for (const char *next = text; next < end; next++) {
    if (*next == '.') continue;
    if (whole_digits-- > 0)
      *value = *value * 10 + (*next - '0');
    else if (*next != '0')
      return NUMBER_DOES_NOT_FIT;
    if (*value > too_large) return NUMBER_DOES_NOT_FIT;
  }
  for (; whole_digits > 0 && *value != 0 && *value <= too_large; whole_digits--) *value *= 10;
  return *value > too_large ? NUMBER_DOES_NOT_FIT : NUMBER_OK;
}

static NumberStatus parse_hexadecimal(const char *text, Integer *value) {
  char *end = NULL;
  errno = 0;
  *value = strtoull(text, &end, 16);
  return *end || errno ? NUMBER_DOES_NOT_FIT : NUMBER_OK;
}

NumberStatus number_parse_integer(const char *text, Integer *value) {
  char buffer[LONGEST_NUMBER] = "";
  text = without_underscores(text, buffer);
  const char *digits = text + (*text == '-' || *text == '+');
  if (!*digits || digits[strspn(digits, "0123456789")]) {
    double approximate = 0;
    NumberStatus status = parse_float(text, false, &approximate);
    if (status != NUMBER_OK) return status;
    if (!isfinite(approximate)) return NUMBER_DOES_NOT_FIT;
  }
  NumberStatus status =
      strncasecmp(digits, "0x", 2) == 0 ? parse_hexadecimal(digits, value) : parse_decimal(digits, value);
  if (*text == '-') *value = -*value;
  return status;
}

static void set_float(double real, doall_type type, doall_scalar *value) {
  if (type == DOALL_F32)
    value->f32 = (float)real;
  else
    value->f64 = real;
}

NumberStatus number_parse(const char *text, doall_type type, doall_scalar *value) {
  *value = (doall_scalar){0};
  if (isalpha((unsigned char)*text) && (strcasecmp(text, "true") == 0 || strcasecmp(text, "false") == 0)) {
    value->u8 = strcasecmp(text, "true") == 0;
    return type == DOALL_BOOL ? NUMBER_OK : NUMBER_DOES_NOT_FIT;
  }
  if (doall_type_is_float(type)) {
    char buffer[LONGEST_NUMBER];
    double real = 0;
    NumberStatus status = parse_float(without_underscores(text, buffer), type == DOALL_F32, &real);
    set_float(real, type, value);
    return status;
  }
  Integer integer = 0;
  NumberStatus status = number_parse_integer(text, &integer);
  return status == NUMBER_OK && !number_from_integer(integer, type, value) ? NUMBER_DOES_NOT_FIT : status;
}

bool number_from_integer(Integer integer, doall_type type, doall_scalar *value) {
  if (doall_type_is_float(type)) {
    set_float((double)integer, type, value);
    return (Integer)(type == DOALL_F32 ? value->f32 : value->f64) == integer;
  }
  // On a little-endian host the narrower members are the low bytes of this one.
  value->u64 = (uint64_t)integer;
  Integer range = (Integer)1 << (type == DOALL_BOOL ? 1 : 8 * doall_type_size(type));
  Integer lowest = doall_type_is_signed(type) ? -range / 2 : 0;
  return integer >= lowest && integer < lowest + range;
}

static bool from_float(double real, doall_type type, doall_scalar *value) {
  if (!doall_type_is_float(type))
    return real == trunc(real) && fabs(real) < (double)too_large &&
           number_from_integer((Integer)real, type, value);
  set_float(real, type, value);
  return type == DOALL_F64 || !isinf(value->f32) || isinf(real);
}

bool number_convert(doall_type from, doall_scalar source, doall_type to, doall_scalar *value) {
  switch (from) {
  case DOALL_BOOL: return number_from_integer(source.u8 != 0, to, value);
  case DOALL_I8: return number_from_integer(source.i8, to, value);
  case DOALL_I16: return number_from_integer(source.i16, to, value);
  case DOALL_I32: return number_from_integer(source.i32, to, value);
  case DOALL_I64: return number_from_integer(source.i64, to, value);
  case DOALL_U8: return number_from_integer(source.u8, to, value);
  case DOALL_U16: return number_from_integer(source.u16, to, value);
  case DOALL_U32: return number_from_integer(source.u32, to, value);
  case DOALL_U64: return number_from_integer(source.u64, to, value);
  case DOALL_F32: return from_float(source.f32, to, value);
  case DOALL_F64: return from_float(source.f64, to, value);
  }
  return false;
}
