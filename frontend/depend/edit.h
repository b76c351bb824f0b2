// Statements to be put beside those of a model, all at once, so that the model stays valid meanwhile.
#ifndef DOALL_EDIT_H
#define DOALL_EDIT_H

#include "frontend/depend/model.h"

typedef struct {
  Model *model;
  struct Edit {
    IrBlock before, after;
  } * at; // by time
} Edits;

// The model must be of the whole function.
Edits edit_begin(Model *model);
static inline IrBlock *edit_before(Edits *edits, const Point *point) {
  return &edits->at[point->time].before;
}
static inline IrBlock *edit_after(Edits *edits, const Point *point) { return &edits->at[point->time].after; }
void edit_apply(Edits *edits);

// A copy with variables of its own, and no territory. It calls what the original calls.
IrFunction *edit_copy_function(Unit *unit, const IrFunction *function);

#endif
