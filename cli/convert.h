// Converting many elements to another type, by the rule of number_convert.
#ifndef DOALL_CONVERT_H
#define DOALL_CONVERT_H

#include "doall/types.h"

// Returns the index of the first element that would change, or else `count`. Both arrays are aligned.
int64_t convert_elements(doall_type from, const void *source, doall_type to, void *target, int64_t count);

#endif
