// Arrays that every place updates, such as histograms. Each place has a version of its own, and the versions
// are combined in pairs, up a tree whose shape depends only on the number of places.
#include "doall/scalar.h"
#include "runtime/error.h"
#include "runtime/spread/spread.h"

#include <stdlib.h>
#include <string.h>

#define INTEGER_TYPES(X)                                                                                     \
  X(I8, i8) X(I16, i16) X(I32, i32) X(I64, i64) X(U8, u8) X(U16, u16) X(U32, u32) X(U64, u64)
#define FLOAT_TYPES(X) X(F32, f32) X(F64, f64)

// Unsigned words wrap, and narrow to the same bits as the type's own arithmetic gives.
#define DEFINE_INTEGER(ID, T)                                                                                \
  DOALL_INTEGER_min(T) DOALL_INTEGER_max(T) static T combine_##T(int access, T a, T b) {                     \
    return access == DOALL_ACCESS_MIN   ? min_##T(a, b)                                                      \
           : access == DOALL_ACCESS_MAX ? max_##T(a, b)                                                      \
                                        : (T)combine_words(access, (u64)a, (u64)b);                          \
  }
#define DEFINE_FLOAT(ID, T)                                                                                  \
  DOALL_FLOAT_min(T) DOALL_FLOAT_max(T) static T combine_##T(int access, T a, T b) {                         \
    if (access == DOALL_ACCESS_MIN) return min_##T(a, b);                                                    \
    if (access == DOALL_ACCESS_MAX) return max_##T(a, b);                                                    \
    return access == DOALL_ACCESS_ADD ? a + b : a * b;                                                       \
  }

static u64 combine_words(int access, u64 a, u64 b) {
  switch (access) {
  case DOALL_ACCESS_ADD: return a + b;
  case DOALL_ACCESS_MULTIPLY: return a * b;
  case DOALL_ACCESS_AND: return a & b;
  case DOALL_ACCESS_OR: return a | b;
  default: return a ^ b;
  }
}

INTEGER_TYPES(DEFINE_INTEGER)
FLOAT_TYPES(DEFINE_FLOAT)

static void combine(const Need *need, void *own, const void *other, size_t count) {
  doall_type type = need->array->type == DOALL_BOOL ? DOALL_U8 : need->array->type;
#define X(ID, T)                                                                                             \
  for (size_t index = 0; type == DOALL_##ID && index < count; index++)                                       \
    ((T *)own)[index] = combine_##T(need->access, ((T *)own)[index], ((const T *)other)[index]);
  INTEGER_TYPES(X)
  FLOAT_TYPES(X)
#undef X
}

// The value that an update leaves every other as it is with.
static doall_scalar identity(doall_type type, int access) {
  if (doall_type_is_float(type)) {
    double value = access == DOALL_ACCESS_ADD        ? -0.0
                   : access == DOALL_ACCESS_MULTIPLY ? 1
                   : access == DOALL_ACCESS_MIN      ? INFINITY
                                                     : -INFINITY;
    return type == DOALL_F32 ? (doall_scalar){.f32 = (float)value} : (doall_scalar){.f64 = value};
  }
  u64 ones = type == DOALL_BOOL ? 1 : UINT64_MAX >> (64 - 8 * doall_type_size(type));
  u64 least = doall_type_is_signed(type) ? ones / 2 + 1 : 0;
  switch (access) {
  case DOALL_ACCESS_MULTIPLY: return (doall_scalar){1};
  case DOALL_ACCESS_AND: return (doall_scalar){ones};
  case DOALL_ACCESS_MIN: return (doall_scalar){ones - least};
  case DOALL_ACCESS_MAX: return (doall_scalar){least};
  default: return (doall_scalar){0};
  }
}

void merge_clear(const Need *need, Stretch rows) {
  doall_scalar value = identity(need->array->type, need->access);
  size_t size = (size_t)doall_type_size(need->array->type), bytes = sheet_bytes(need->sheet, rows);
  char *elements = sheet_row(need->sheet, rows.low);
  if (bytes > 0) memcpy(elements, &value, size);
  for (size_t done = size; done < bytes; done *= 2)
    memcpy(elements + done, elements, done < bytes - done ? done : bytes - done);
}

// All the places wait at each level, so that they keep count together.
bool merge_rows(Link *link, const Need *need, Stretch rows, doall_error *error) {
  int place = link->facts.rank, places = link->facts.count;
  size_t bytes = sheet_bytes(need->sheet, rows);
  char *own = sheet_row(need->sheet, rows.low), *other = malloc(bytes + 1);
  bool merged = other || error_out_of_memory(error);
  for (int span = 1; merged && span < places; span *= 2) {
    bool sends = place % (2 * span) == span, receives = place % (2 * span) == 0 && place + span < places;
    merged = (!sends || link_post(link, place - span, own, bytes, true, error)) &&
             (!receives || link_post(link, place + span, other, bytes, false, error)) &&
             link_wait(link, error);
    if (merged && receives) combine(need, own, other, bytes / (size_t)doall_type_size(need->array->type));
  }
  free(other);
  return merged;
}
