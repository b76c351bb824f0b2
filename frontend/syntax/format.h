// The standard layout of a source file.
#ifndef DOALL_FORMAT_H
#define DOALL_FORMAT_H

#include "frontend/base/unit.h"

// Gives the same tokens and comments, laid out afresh, with the line ends of the file's first line. Only the
// optional semicolons differ. It is NULL, with messages in the unit, if the file does not parse.
const char *syntax_format(Unit *unit, const Source *source);

#endif
