// A quick reader of plainly written decimal numbers, for the bulk of a table.
#ifndef DOALL_DECIMAL_H
#define DOALL_DECIMAL_H

#include "doall/types.h"

// Reads a number such as -12, 0.5 or 1.5e-3 whose decimal mark, if it has one, is `mark`, and returns its
// end. The value is the one that number_parse gives. Anything doubtful returns NULL, and is left to that
// function.
const char *decimal_read(const char *text, char mark, doall_type type, doall_scalar *value);

#endif
