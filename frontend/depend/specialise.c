// Keeps the promises of territories. A call that cannot be shown to keep one goes to a general version of the
// function, as it was written, which hands over as soon as the promise holds.
//
//   sort(a, 0, n)        sort(a, 0, n)
//   sort(a, p, q)        general(a, p, q)
//                        fn general(a, lo, hi) { if 0 <= lo <= hi <= n { sort(a, lo, hi); return } ... }
#include "frontend/depend/affine.h"
#include "frontend/depend/edit.h"
#include "frontend/depend/territory.h"
#include "frontend/ir/build.h"

#include <string.h>

typedef struct {
  IrFunction *special, *general;
} Versions;
typedef LIST(Versions) AllVersions;

typedef struct {
  IrFunction *function;
  IrStmt *call;
} CallSearch;

static bool find_call(IrStmt *stmt, void *context) {
  CallSearch *search = context;
  search->call = stmt;
  return stmt->kind == STMT_CALL && stmt->call.function == search->function;
}

// A call that a function makes to itself, or NULL.
static IrStmt *recursion_of(IrFunction *function) {
  CallSearch search = {function, NULL};
  return ir_any_stmt(function->body, find_call, &search) ? search.call : NULL;
}

// `function` has the parameters and results of `special`. Their shapes are checked first.
static void hand_over(Unit *unit, IrFunction *function, IrFunction *special) {
  IrStmt *example = recursion_of(special), *call = ir_clone(unit, ir_only(&example), NULL).items[0];
  call->call.arguments = (IrOperands){0};
  EACH (parameter, function->parameters) {
    IrVar *var = parameter->var;
    PUSH(&unit->arena, call->call.arguments,
         var->space == SPACE_VALUE ? (IrOperand){.value = var->ref} : ir_whole(var));
  }
  int checked = 0;
  for (int i = 0; i < function->body.count && !function->body.items[i]->origin; i++)
    if (function->body.items[i]->kind == STMT_CHECK) checked = i + 1;
  IrBlock body = {0};
  IrBuilder b = ir_builder(unit, &body, call);
  for (int i = 0; i < checked; i++) ir_append(&b, function->body.items[i]);
  ir_begin_if(&b, territory_at_call(call, special->territory->promise));
  ir_append(&b, call);
  IrStmt *end = ir_emit(&b, STMT_RETURN);
  EACH (result, call->call.results)
    PUSH(&unit->arena, end->operands,
         (*result)->rank ? ir_whole(*result) : (IrOperand){.value = (*result)->ref});
  ir_end(&b);
  for (int i = checked; i < function->body.count; i++) ir_append(&b, function->body.items[i]);
  function->body = body;
}

static void redirect_calls(Unit *unit, IrFunction *caller, AllVersions all) {
  if (!ir_contains(caller->body, IR_KIND(STMT_CALL))) return;
  Model *model = model_create(unit, caller, (ModelOptions){.endless = true});
  EACH (point, model->points) {
    IrStmt *call = (*point)->stmt;
    EACH (versions, all) {
      if (call->kind != STMT_CALL || call->call.function != versions->special || caller == versions->special)
        continue;
      IrExpr *promise = territory_at_call(call, versions->special->territory->promise);
      if (caller == versions->general || ir_loads(promise) ||
          !affine_implies(model, (*point)->facts, model_term(model, promise)))
        call->call.function = versions->general;
    }
  }
  model_release(model);
}

static bool has_same_source(const IrFunction *a, const IrFunction *b) {
  return a->span.source == b->span.source && strcmp(a->name, b->name) == 0;
}

void territory_specialise(Unit *unit, IrFunction *entry) {
  IrFunctions functions = ir_reachable(unit, entry);
  AllVersions all = {0};
  EACH (item, functions) {
    IrFunction *function = *item;
    if (!function->called || function->overlapping || !recursion_of(function)) continue;
    IrFunction *general = edit_copy_function(unit, function);
    territory_find(unit, function);
    if (function->territory) PUSH(&unit->arena, all, (Versions){function, general});
  }
  if (!all.count) return;
  EACH (function, functions) redirect_calls(unit, *function, all);
  EACH (versions, all) {
    redirect_calls(unit, versions->general, all);
    hand_over(unit, versions->general, versions->special);
    if (has_same_source(entry, versions->special)) hand_over(unit, entry, versions->special);
  }
}
