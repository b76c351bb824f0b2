// Arguments that are written out: 2.5, true, or [[1, 2], [3, 4]].
#ifndef DOALL_LITERAL_H
#define DOALL_LITERAL_H

#include "cli/input.h"

// Whether the text is meant as a literal, rather than as the name of a file.
bool literal_is_likely(const char *text);
bool literal_read(Input *input);

#endif
