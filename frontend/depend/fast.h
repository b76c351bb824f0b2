// Parallel forms of checked claims, behind tests that are cheaper than tracking.
#ifndef DOALL_FAST_H
#define DOALL_FAST_H

#include "frontend/depend/verdict.h"

// Puts `if (test) copy else original` in place of claims, where the copy needs no tracking. Those in a par
// are added to `exempt`. Returns whether the function changed.
bool fast_add_forms(Model *model, Verdicts checked, IrBlock *exempt);

#endif
