// The numbers of the source, before they have types.
#ifndef DOALL_EXACT_H
#define DOALL_EXACT_H

#include "frontend/types/typed.h"

// No constant grows beyond this, so that folding is always quick.
enum { EXACT_MAX_BITS = 1 << 16 };

typedef enum {
  EXACT_OK,
  EXACT_UNDEFINED, // the operator or its operands give no integer, as with `/` or a zero divisor
  EXACT_TOO_LARGE,
} ExactStatus;

// `digits` are decimal, or hexadecimal after 0x.
ExactStatus exact_parse(Arena *arena, const char *digits, Exact *result);
Exact exact_from_scalar(Arena *arena, doall_type type, doall_scalar value); // a float is truncated
// Only `~` looks at `context`. A unary operator ignores `b`.
ExactStatus exact_apply(Arena *arena, IrOp op, Exact a, Exact b, doall_type context, Exact *result);
int exact_compare(Exact a, Exact b);
const char *exact_text(Arena *arena, Exact value);

// These return false when the number does not fit the type. A float is rounded.
bool exact_to_scalar(Arena *arena, Exact value, doall_type type, doall_scalar *result);
bool float_to_scalar(Arena *arena, const char *text, doall_type type, doall_scalar *result);

#endif
