// Splices the edits of a model into its function.
#include "frontend/depend/edit.h"
#include "frontend/ir/build.h"

Edits edit_begin(Model *model) {
  return (Edits){model, NEW_ARRAY(&model->arena, struct Edit, model->points.count + 1)};
}

// Visits the statements in the order in which the model numbered them.
static void apply_to_block(Edits *edits, IrBlock *block, int *time) {
  IrBlock edited = {0};
  IrBuilder b = ir_builder(edits->model->unit, &edited, NULL);
  EACH (stmt, *block) {
    const struct Edit *edit = &edits->at[(*time)++];
    for (int i = 0; ir_child(*stmt, i); i++) apply_to_block(edits, ir_child(*stmt, i), time);
    ir_append_all(&b, edit->before);
    ir_append(&b, *stmt);
    ir_append_all(&b, edit->after);
  }
  *block = edited;
}

void edit_apply(Edits *edits) { apply_to_block(edits, &edits->model->function->body, &(int){0}); }
