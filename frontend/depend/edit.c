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

static IrVar *copy_parameter(IrRenaming *renaming, IrVar *var) {
  IrExpr *known = ir_map_get(&renaming->values, var);
  if (known) return known->var;
  IrVar *copy = ir_new_like(var);
  for (int d = 0; d < copy->rank; d++) copy->extent[d] = ir_renamed(renaming, copy->extent[d]);
  if (var->space == SPACE_VALUE)
    ir_rename_value(renaming, var, copy->ref);
  else
    ir_rename_memory(renaming, var, copy);
  return copy;
}

IrFunction *edit_copy_function(Unit *unit, const IrFunction *function) {
  IrFunction *copy = arena_copy(&unit->arena, function, sizeof *function);
  IrRenaming renaming = {0};
  copy->parameters = (__typeof__(copy->parameters)){0};
  EACH (parameter, function->parameters) PUSH(&unit->arena, copy->parameters, *parameter);
  // The extents of an array may use any of the values.
  EACH (parameter, copy->parameters) {
    for (int d = 0; d < parameter->var->rank; d++)
      parameter->actual[d] = copy_parameter(&renaming, parameter->actual[d]);
    if (!parameter->var->rank) parameter->var = copy_parameter(&renaming, parameter->var);
  }
  EACH (parameter, copy->parameters)
    if (parameter->var->rank) parameter->var = copy_parameter(&renaming, parameter->var);
  copy->body = ir_clone(unit, function->body, &renaming);
  copy->territory = NULL;
  return copy;
}
