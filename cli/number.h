// Numbers from text and from other types, changed by nothing but the rounding of a float.
#ifndef DOALL_NUMBER_H
#define DOALL_NUMBER_H

#include "doall/types.h"

// It holds every i64 and every u64.
typedef __int128 Integer;

typedef enum { NUMBER_OK, NUMBER_MALFORMED, NUMBER_DOES_NOT_FIT } NumberStatus;

// Any spelling of a whole number: 42, -7, 0xff, 1_000, 1e6 or 2.0.
NumberStatus number_parse_integer(const char *text, Integer *value);
// The whole text must be one value. A bool is true, false, 1 or 0.
NumberStatus number_parse(const char *text, doall_type type, doall_scalar *value);

// These return false if the value would change. Only an f64 may be rounded, to a finite f32.
bool number_from_integer(Integer integer, doall_type type, doall_scalar *value);
bool number_convert(doall_type from, doall_scalar source, doall_type to, doall_scalar *value);

#endif
