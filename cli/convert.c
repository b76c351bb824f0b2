// A stretch of elements goes through doubles, in plain loops. If that leaves any doubt, number_convert judges
// each element of the stretch.
#include "cli/convert.h"

#include "cli/number.h"

#include <float.h>
#include <math.h>
#include <string.h>

enum { STRETCH = 512 };

// Every integer of a smaller magnitude is a double.
static const double exact_limit = 0x1p53;

#define WIDEN(T, doubt)                                                                                      \
  for (int i = 0; i < count; i++) {                                                                          \
    double real = reals[i] = (double)((const T *)source)[i];                                                 \
    doubts |= (doubt) && fabs(real) >= exact_limit;                                                          \
  }                                                                                                          \
  break

static bool widen(doall_type type, const void *source, double *reals, int count) {
  int doubts = 0;
  switch (type) {
  case DOALL_BOOL:
    for (int i = 0; i < count; i++) reals[i] = ((const uint8_t *)source)[i] != 0;
    break;
  case DOALL_I8: WIDEN(int8_t, false);
  case DOALL_I16: WIDEN(int16_t, false);
  case DOALL_I32: WIDEN(int32_t, false);
  case DOALL_I64: WIDEN(int64_t, true);
  case DOALL_U8: WIDEN(uint8_t, false);
  case DOALL_U16: WIDEN(uint16_t, false);
  case DOALL_U32: WIDEN(uint32_t, false);
  case DOALL_U64: WIDEN(uint64_t, true);
  case DOALL_F32: WIDEN(float, false);
  case DOALL_F64: WIDEN(double, false);
  }
  return !doubts;
}

#define NARROW(T, lowest, highest)                                                                           \
  for (int i = 0; i < count; i++) {                                                                          \
    T whole = ((T *)target)[i] = (T)(reals[i] >= (lowest) && reals[i] <= (highest) ? reals[i] : 0);          \
    doubts |= (double)whole != reals[i];                                                                     \
  }                                                                                                          \
  break

static bool narrow(doall_type type, const double *reals, void *target, int count, bool may_round) {
  int doubts = 0;
  switch (type) {
  case DOALL_BOOL: NARROW(uint8_t, 0, 1);
  case DOALL_I8: NARROW(int8_t, INT8_MIN, INT8_MAX);
  case DOALL_I16: NARROW(int16_t, INT16_MIN, INT16_MAX);
  case DOALL_I32: NARROW(int32_t, INT32_MIN, INT32_MAX);
  case DOALL_I64: NARROW(int64_t, -exact_limit, exact_limit);
  case DOALL_U8: NARROW(uint8_t, 0, UINT8_MAX);
  case DOALL_U16: NARROW(uint16_t, 0, UINT16_MAX);
  case DOALL_U32: NARROW(uint32_t, 0, UINT32_MAX);
  case DOALL_U64: NARROW(uint64_t, 0, exact_limit);
  case DOALL_F32:
    for (int i = 0; i < count; i++) {
      float single = ((float *)target)[i] = (float)reals[i];
      doubts |= may_round ? fabsf(single) > FLT_MAX : single != reals[i];
    }
    break;
  case DOALL_F64: memcpy(target, reals, (size_t)count * sizeof *reals); break;
  }
  return !doubts;
}

static int convert_stretch(doall_type from, const char *source, doall_type to, char *target, int count) {
  double reals[STRETCH];
  if (widen(from, source, reals, count) && narrow(to, reals, target, count, doall_type_is_float(from)))
    return count;
  size_t from_size = (size_t)doall_type_size(from), to_size = (size_t)doall_type_size(to);
  for (int i = 0; i < count; i++) {
    doall_scalar old = {0}, value = {0};
    memcpy(&old, source + i * from_size, from_size);
    if (!number_convert(from, old, to, &value)) return i;
    memcpy(target + i * to_size, &value, to_size);
  }
  return count;
}

int64_t convert_elements(doall_type from, const void *source, doall_type to, void *target, int64_t count) {
  for (int64_t start = 0; start < count; start += STRETCH) {
    int length = count - start < STRETCH ? (int)(count - start) : STRETCH;
    int done = convert_stretch(from, (const char *)source + start * doall_type_size(from), to,
                               (char *)target + start * doall_type_size(to), length);
    if (done < length) return start + done;
  }
  return count;
}
