// Lowers every function as an entry point, and then the versions that recursive calls ask for.
#include "frontend/lower/lower.h"

#include "frontend/lower/lowering.h"

// Inlining can multiply both the size of a program and its depth, so the checker's limits are not enough.
enum { MAX_WORK = 1000000, MAX_DEPTH = 2500, MAX_LOOP_DEPTH = 32 };

void descend(Lowering *l, Span span) {
  if (++l->work <= MAX_WORK && ++l->depth <= MAX_DEPTH) return;
  Mark marks[] = {{l->function->span, NULL}, {span, "the limit is reached here"}};
  report_marked(l->unit, marks, 2,
                "`%s` is too %s once its calls are inlined, which is a limit of the compiler",
                l->function->name, l->work > MAX_WORK ? "large" : "deep");
  report_help(l->unit, "put repeated calls in a loop, or make the chain of calls shorter");
  longjmp(l->too_large, 1);
}

// The cost of planning a nest grows with a high power of its depth.
static void limit_loop_depth(Lowering *l, IrBlock block, int depth) {
  EACH (item, block) {
    IrStmt *stmt = *item;
    bool loops = stmt->kind == STMT_FOR || stmt->kind == STMT_REPEAT;
    if (loops && depth == MAX_LOOP_DEPTH) {
      report_error(l->unit, stmt->span,
                   "loops are nested more than %d deep in `%s`, which is a limit of the compiler",
                   MAX_LOOP_DEPTH, l->function->name);
      report_note(l->unit, "the loops of array expressions and of inlined calls count too");
      report_help(l->unit, "count through several of the ranges with one loop, or use recursion");
      longjmp(l->too_large, 1);
    }
    for (int c = 0; ir_child(stmt, c); c++) limit_loop_depth(l, *ir_child(stmt, c), depth + loops);
  }
}

static IrParameter new_parameter(Lowering *l, const Function *function, const Slot *slot, bool called) {
  Type type = slot->declared.type;
  const char *name = slot->variable->name;
  IrParameter parameter = {.inout = slot->inout};
  IrExpr *extents[DOALL_MAX_RANK];
  for (int d = 0; d < type.rank; d++) {
    const Variable *size = size_given(function, slot, d);
    IrVar *actual = ir_new_value(l->unit, size ? size->name : arena_format(l->arena, "%s_extent%d", name, d),
                                 DOALL_I64, 1);
    actual->is_size = true;
    actual->temporary = !size;
    parameter.actual[d] = actual;
    extents[d] = actual->ref;
  }
  parameter.var = type.rank || slot->inout ? ir_new_array(l->unit, name, type.element, type.rank, extents)
                                           : ir_new_value(l->unit, name, type.element, 1);
  parameter.var->strided = called && type.rank;
  if (slot->inout) ir_map_set(&l->changeable, parameter.var, parameter.var);
  return parameter;
}

static IrFunction *add_version(Lowering *l, const Function *function, bool called, bool overlapping) {
  IrFunction *lowered = NEW(l->arena, IrFunction);
  *lowered = (IrFunction){
      .name = function->name, .span = function->span, .called = called, .overlapping = overlapping};
  EACH (slot, function->parameters)
    PUSH(l->arena, lowered->parameters, new_parameter(l, function, slot, called));
  EACH (slot, function->results)
    PUSH(l->arena, lowered->results,
         (doall_parameter){slot->variable->name, slot->declared.type.element, slot->declared.type.rank,
                           false});
  PUSH(l->arena, l->versions, (Version){function, lowered});
  return lowered;
}

IrFunction *called_version(Lowering *l, const Function *function, bool overlapping) {
  EACH (version, l->versions)
    if (version->function == function && version->lowered->called &&
        version->lowered->overlapping == overlapping)
      return version->lowered;
  return add_version(l, function, true, overlapping);
}

static void lower_version(Lowering *l, Version version) {
  Frame *frame = NEW(l->arena, Frame);
  *frame = (Frame){.function = version.function, .first_local = l->unit->variable_count};
  IrBlock *body = NEW(l->arena, IrBlock);
  l->frame = frame;
  l->function = version.lowered;
  l->prologue = (IrBlock){0};
  l->hoisted.count = 0;
  l->b = (IrBuilder){.unit = l->unit, .block = body, .span = version.function->span};
  Values arguments = {0};
  EACH (parameter, version.lowered->parameters)
    PUSH(l->arena, arguments,
         parameter->var->space == SPACE_VALUE ? value_scalar(l, parameter->var->ref)
                                              : value_of_var(l, parameter->var));
  bind_parameters(l, arguments, NULL);
  lower_body(l);
  l->b.block = &version.lowered->body;
  ir_append_all(&l->b, l->prologue);
  ir_append_all(&l->b, *body);
  limit_loop_depth(l, version.lowered->body, 0);
}

static void lower_all(Lowering *l, const Program *program, IrProgram *lowered) {
  EACH (function, program->functions) {
    IrFunction *entry = add_version(l, *function, false, false);
    if (*function == program->default_entry) lowered->default_entry = entry;
  }
  for (int i = 0; i < l->versions.count; i++) lower_version(l, l->versions.items[i]);
  EACH (version, l->versions) PUSH(l->arena, lowered->functions, version->lowered);
}

bool lower_program(Unit *unit, const Program *program, IrProgram *lowered) {
  Lowering *l = NEW(&unit->arena, Lowering);
  l->unit = unit;
  l->arena = &unit->arena;
  // Everything that lowering makes is in the arena, so it can be abandoned from any depth.
  if (setjmp(l->too_large)) return false;
  lower_all(l, program, lowered);
  return true;
}
