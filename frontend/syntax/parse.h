// From the text of one file to its syntax tree.
#ifndef DOALL_PARSE_H
#define DOALL_PARSE_H

#include "frontend/syntax/ast.h"

// Mistakes go to the unit's messages, and the tree then lacks the statements that held them.
AstFile *syntax_parse(Unit *unit, const Source *source);

#endif
