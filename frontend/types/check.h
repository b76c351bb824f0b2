// From syntax trees to a typed program.
#ifndef DOALL_CHECK_H
#define DOALL_CHECK_H

#include "frontend/frontend.h"
#include "frontend/syntax/ast.h"
#include "frontend/types/typed.h"

// Each file comes after those that it imports, so the user's own is last.
LoadStatus types_check(Unit *unit, AstFiles files, const LoadRequest *request, Program *program);

#endif
