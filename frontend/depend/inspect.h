// Inspectors: parallel loops with no side effects, which find whether the data makes a claim false.
#ifndef DOALL_INSPECT_H
#define DOALL_INSPECT_H

#include "frontend/depend/verdict.h"

typedef struct Inspector Inspector;

// `nest` is the outermost doall around the claims.
Inspector *inspector_create(Model *model, Point *nest);
// These return false for what cannot be inspected.
bool inspector_add(Inspector *inspector, const Verdict *verdict, IrVar *var);
bool inspector_build(Inspector *inspector, IrBlock *block);
// The bool cell that the statements set if there may be a conflict. The caller allocates and clears it.
IrVar *inspector_answer(const Inspector *inspector);

#endif
