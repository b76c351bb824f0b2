// The element types of Doall, shared by the compiler, the runtime and generated code.
#ifndef DOALL_TYPES_H
#define DOALL_TYPES_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define DOALL_MAX_RANK 8

// No extent reaches this, even in an empty array, so small multiples of sizes cannot wrap.
#define DOALL_EXTENT_LIMIT ((int64_t)1 << 48)

typedef enum {
  DOALL_BOOL,
  DOALL_I8,
  DOALL_I16,
  DOALL_I32,
  DOALL_I64,
  DOALL_U8,
  DOALL_U16,
  DOALL_U32,
  DOALL_U64,
  DOALL_F32,
  DOALL_F64,
} doall_type;

#define DOALL_TYPE_COUNT (DOALL_F64 + 1)

// One value of any type, in the member that has the type's name. A bool is the u8 0 or 1.
typedef union {
  uint64_t u64;
  uint32_t u32;
  uint16_t u16;
  uint8_t u8;
  int64_t i64;
  int32_t i32;
  int16_t i16;
  int8_t i8;
  double f64;
  float f32;
} doall_scalar;

static inline const char *doall_type_name(doall_type type) {
  static const char *const names[] = {"bool", "i8",  "i16", "i32", "i64", "u8",
                                      "u16",  "u32", "u64", "f32", "f64"};
  return names[type];
}

static inline int doall_type_size(doall_type type) {
  static const int sizes[] = {1, 1, 2, 4, 8, 1, 2, 4, 8, 4, 8};
  return sizes[type];
}

static inline bool doall_type_is_float(doall_type type) { return type >= DOALL_F32; }
static inline bool doall_type_is_signed(doall_type type) { return type >= DOALL_I8 && type <= DOALL_I64; }
static inline bool doall_type_is_integer(doall_type type) { return type >= DOALL_I8 && type <= DOALL_U64; }

#endif
