// Checks the body of a function. Each function here that checks statements returns whether the run can go on
// to the statement after them.
#include "frontend/types/checker.h"

#include <string.h>

static bool check_block(Checker *c, AstBlock block, Steps *steps);

// The type that one of several values is stored as. It is unknown where that is to be inferred, or is broken.
typedef struct {
  Type type;
  bool known;
  const Variable *variable; // that is assigned to, or NULL
} Target;
typedef LIST(Target) Targets;

static Term *check_stored(Checker *c, Term *value, Target target) {
  if (!target.known) return settle_alone(c, value);
  const Variable *variable = target.variable;
  if (!variable || !variable->defaulted || !doall_type_is_float(value->type.element))
    return coerce(c, value, target.type, AS_STORED);
  Mark marks[] = {{value->span, NULL}, {variable->span, "its first value makes it an i64"}};
  report_marked(c->unit, marks, 2, "cannot store a float in the integer `%s`", variable->name);
  return with_help(c, "declare it as `var %s: %s`, or convert the float with `i64(...)`", variable->name,
                   doall_type_name(value->type.element));
}

// Checks the right side of a declaration, an assignment or a return.
static Terms check_sources(Checker *c, AstExprs values, Targets targets, const char *noun, Span span) {
  Terms terms = {0};
  EACH (value, values)
    PUSH(c->arena, terms,
         values.count == 1 && targets.count > 1 ? check_values(c, *value) : check_expr(c, *value));
  int count = terms.count == 1 ? term_value_count(terms.items[0]) : terms.count;
  if (count != targets.count) {
    if (any_error(terms)) return terms;
    error_at(c, span, "this gives %d value%s for %d %s%s", count, plural(count), targets.count, noun,
             plural(targets.count));
    return TERMS(c, with_help(c, "%s",
                              targets.count ? "give one value for each, with commas between them"
                                            : "declare the result after the parameters, as in `-> f64`"));
  }
  for (int i = 0; i < count; i++) {
    Target target = targets.items[i];
    if (terms.count == count)
      terms.items[i] = check_stored(c, terms.items[i], target);
    else if (target.known)
      check_passable(c, terms.items[0]->results.items[i], target.type, AS_STORED, terms.items[0]->span);
  }
  return terms;
}

static void check_declaration(Checker *c, const AstStmt *stmt, Step *step) {
  AstNames names = stmt->declare.names;
  Target target = {0};
  bool annotated = stmt->declare.type.name.text != NULL;
  if (annotated) {
    Declared *declared = NEW(c->arena, Declared);
    target.known = resolve_type(c, &stmt->declare.type, &declared->type);
    target.type = declared->type;
    declared->extents = check_extents(c, &stmt->declare.type, stmt->declare.values.count > 0);
    step->declare.declared = declared;
  }
  Targets targets = {0};
  for (int i = 0; i < names.count; i++) PUSH(c->arena, targets, target);
  Terms values = {0};
  if (stmt->declare.values.count)
    values = check_sources(c, stmt->declare.values, targets, "name", stmt->span);
  for (int i = 0; i < names.count; i++) {
    Variable *variable =
        new_variable(c, names.items[i], stmt->declare.assignable ? VARIABLE_VAR : VARIABLE_LET, target.type);
    variable->broken = annotated ? !target.known : any_error(values);
    if (values.count && !variable->broken && !any_error(values)) {
      Type given = term_value_type(values, i);
      if (annotated) check_open_extents(c, step->declare.declared, given, stmt->span);
      if (!annotated) variable->type = given;
      variable->defaulted =
          !annotated && values.count == names.count && stmt->declare.values.items[i]->kind == AST_INTEGER;
    }
    declare_variable(c, variable);
    PUSH(c->arena, step->declare.variables, variable);
  }
  step->declare.values = values;
}

static Term *check_target(Checker *c, const AstExpr *place) {
  const AstExpr *root = place;
  while (root->kind == AST_INDEX) root = root->index.array;
  const Global *global = find_variable(c, root->text) ? NULL : find_global(c, root->text);
  if (global && global->definition->kind == AST_CONSTANT) {
    error_at(c, place->span, "cannot assign to `%s`, which is a const", root->text);
    return with_help(c, "copy it into a `var`");
  }
  Term *term = check_expr(c, place);
  return check_place(c, term, "assign to") ? term : error_term(c);
}

static void check_assignment(Checker *c, const AstStmt *stmt, Step *step) {
  Targets targets = {0};
  EACH (written, stmt->assign.places) {
    Term *place = check_target(c, *written);
    PUSH(c->arena, step->assign.places, place);
    PUSH(c->arena, targets, (Target){place->type, !is_error(place), term_root(place)});
  }
  if (any_error(step->assign.places))
    EACH (value, stmt->assign.values) check_values(c, *value);
  else
    step->assign.values = check_sources(c, stmt->assign.values, targets, "place", stmt->span);
}

static void check_update(Checker *c, const AstStmt *stmt, Step *step) {
  Term *place = check_target(c, stmt->update.place), *value = check_expr(c, stmt->update.value);
  if (is_error(place)) return;
  step->assign.op = operator_op(stmt->update.op);
  // The operator is tried on the place alone first, since its complaint is the more useful.
  if (is_error(make_operation(c, step->assign.op, TERMS(c, place, place), stmt->span))) return;
  step->assign.places = TERMS(c, place);
  step->assign.values = TERMS(c, check_stored(c, value, (Target){place->type, true, term_root(place)}));
}

static Step *add_step(Checker *c, Steps *steps, StepKind kind, Span span) {
  Step *step = NEW(c->arena, Step);
  *step = (Step){.kind = kind, .span = span};
  PUSH(c->arena, *steps, step);
  return step;
}

// A list of ranges is a nest of loops, of which this checks the one at `level` and those inside it.
static void check_loop(Checker *c, const AstStmt *stmt, int level, Step *step) {
  if (!enter_nesting(c, stmt->span)) return;
  step->loop.range = check_range(c, &stmt->loop.ranges.items[level]);
  step->loop.doall = stmt->loop.doall;
  Context outside = c->at;
  Enclosure enclosure = {step, c->at.enclosure};
  c->at.enclosure = &enclosure;
  c->at.loop_depth++;
  if (stmt->loop.doall) c->at.silent = "a `doall`";
  declare_variable(c, step->loop.range.variable);
  if (level + 1 < stmt->loop.ranges.count) {
    Span rest = {stmt->span.source, stmt->loop.ranges.items[level + 1].span.start, stmt->span.end};
    check_loop(c, stmt, level + 1, add_step(c, &step->loop.body, STEP_LOOP, rest));
  } else {
    check_block(c, stmt->loop.body, &step->loop.body);
  }
  c->at = outside;
  c->nesting--;
}

static bool check_while(Checker *c, const AstStmt *stmt, Step *step) {
  Context outside = c->at;
  Enclosure enclosure = {step, c->at.enclosure};
  c->at.enclosure = &enclosure;
  c->at.loop_depth++;
  step->loop.condition = check_condition(c, stmt->guarded.condition);
  check_block(c, stmt->guarded.body, &step->loop.body);
  c->at = outside;
  return step->loop.breaks || !term_is_bool(step->loop.condition, true);
}

static bool check_if(Checker *c, const AstStmt *stmt, Step *step) {
  step->branch.condition = check_condition(c, stmt->guarded.condition);
  bool goes_on = check_block(c, stmt->guarded.body, &step->branch.then);
  return check_block(c, stmt->guarded.otherwise, &step->branch.otherwise) || goes_on;
}

static bool check_statement(Checker *c, const AstStmt *stmt, Steps *steps);

// What the statements of a par declare stays visible, so they are not a block.
static void check_par(Checker *c, const AstStmt *stmt, Step *step) {
  Enclosure enclosure = {step, c->at.enclosure};
  const char *silent = c->at.silent;
  c->at.enclosure = &enclosure;
  c->at.silent = "a `par`";
  EACH (branch, stmt->branches) check_statement(c, *branch, &step->loop.body);
  c->at.enclosure = enclosure.outer;
  c->at.silent = silent;
}

static void check_evaluation(Checker *c, const AstStmt *stmt, Step *step) {
  step->call = check_values(c, stmt->call);
  const char *name = stmt->call->call.name.text;
  const Global *global = find_global(c, name);
  if (is_error(step->call) || !term_value_count(step->call) ||
      (global && global->definition->kind == AST_FUNCTION))
    return;
  error_at(c, stmt->span, "the result of `%s` is dropped", name);
  with_help(c, "it changes nothing in place: keep what it gives, as in `a = %s(...)`", name);
}

// Reports a jump that would leave a claim.
static bool leaves_claim(Checker *c, const Step *around, const char *jump, Span span) {
  bool par = around->kind == STEP_PAR;
  if (!par && (!around->loop.doall || !strcmp(jump, "continue"))) return false;
  error_at(c, span, "`%s` cannot leave a `%s`, whose %s run in any order", jump, par ? "par" : "doall",
           par ? "statements" : "iterations");
  with_help(c, "%s",
            par ? "set a variable here, and jump after the `par`"
                : "write `do`, or end just this iteration with `continue`");
  return true;
}

static void check_loop_jump(Checker *c, Step *step) {
  const char *jump = step->kind == STEP_BREAK ? "break" : "continue";
  const Enclosure *around = c->at.enclosure;
  if (!around) {
    error_at(c, step->span, "`%s` is not inside a loop", jump);
    with_help(c, "write `return` to leave the function");
  } else if (!leaves_claim(c, around->step, jump, step->span)) {
    *(step->kind == STEP_BREAK ? &around->step->loop.breaks : &around->step->loop.continues) = true;
  }
}

// The first result that only a `return` can give, or NULL.
static const Variable *returned_only(const Function *function) {
  EACH (result, function->results)
    if (!result->assignable) return result->variable;
  return NULL;
}

static void check_return(Checker *c, const AstStmt *stmt, Step *step) {
  Function *function = &c->at.owner->function;
  function->returns++;
  for (const Enclosure *around = c->at.enclosure; around; around = around->outer)
    if (leaves_claim(c, around->step, "return", stmt->span)) break;
  if (!stmt->values.count) {
    function->keeps_results = true;
    if (!returned_only(function)) return;
    error_at(c, stmt->span, "this `return` gives no value for `%s`", returned_only(function)->name);
    with_help(c, "list all the results after it");
    return;
  }
  Targets targets = {0};
  EACH (result, function->results)
    PUSH(c->arena, targets, (Target){result->declared.type, !result->variable->broken, NULL});
  step->values = check_sources(c, stmt->values, targets, "result", stmt->span);
  for (int i = 0; i < targets.count && !any_error(step->values); i++)
    check_open_extents(c, &function->results.items[i].declared, term_value_type(step->values, i), stmt->span);
}

static bool check_step(Checker *c, const AstStmt *stmt, Step *step) {
  switch (stmt->kind) {
  case AST_DECLARE: check_declaration(c, stmt, step); break;
  case AST_ASSIGN: check_assignment(c, stmt, step); break;
  case AST_UPDATE: check_update(c, stmt, step); break;
  case AST_LOOP: check_loop(c, stmt, 0, step); break;
  case AST_WHILE: return check_while(c, stmt, step);
  case AST_IF: return check_if(c, stmt, step);
  case AST_PAR: check_par(c, stmt, step); break;
  case AST_EVALUATE: check_evaluation(c, stmt, step); break;
  case AST_RETURN: check_return(c, stmt, step); return false;
  case AST_BREAK:
  case AST_CONTINUE: check_loop_jump(c, step); return false;
  }
  return true;
}

static bool check_statement(Checker *c, const AstStmt *stmt, Steps *steps) {
  static const StepKind kinds[] = {
      [AST_DECLARE] = STEP_DECLARE, [AST_ASSIGN] = STEP_ASSIGN,     [AST_UPDATE] = STEP_UPDATE,
      [AST_LOOP] = STEP_LOOP,       [AST_WHILE] = STEP_WHILE,       [AST_IF] = STEP_IF,
      [AST_PAR] = STEP_PAR,         [AST_EVALUATE] = STEP_EVALUATE, [AST_RETURN] = STEP_RETURN,
      [AST_BREAK] = STEP_BREAK,     [AST_CONTINUE] = STEP_CONTINUE};
  if (!enter_nesting(c, stmt->span)) return false;
  Step *step = add_step(c, steps, kinds[stmt->kind], stmt->span);
  int returns = c->at.owner->function.returns;
  bool goes_on = check_step(c, stmt, step);
  step->returns = c->at.owner->function.returns > returns;
  c->nesting--;
  return goes_on;
}

static bool check_block(Checker *c, AstBlock block, Steps *steps) {
  int visible = c->at.visible.count;
  bool goes_on = true;
  Steps unreachable = {0};
  EACH (stmt, block) goes_on &= check_statement(c, *stmt, goes_on ? steps : &unreachable);
  c->at.visible.count = visible;
  return goes_on;
}

// Declares the new names that stand alone as extents in the parameter list.
static void declare_sizes(Checker *c, AstParameters parameters) {
  EACH (parameter, parameters)
    EACH (item, parameter->type.extents) {
      const AstExpr *extent = *item;
      if (!extent || extent->kind != AST_NAME || find_variable(c, extent->text)) continue;
      const Global *global = find_global(c, extent->text);
      if (global && global->definition->kind == AST_CONSTANT) continue;
      declare_variable(c, new_variable(c, (AstName){extent->text, extent->span}, VARIABLE_SIZE,
                                       (Type){.element = DOALL_I64}));
    }
}

static void check_slot_extents(Checker *c, Slots slots, AstParameters written, bool may_be_open) {
  for (int i = 0; i < slots.count; i++) {
    Terms extents = check_extents(c, &written.items[i].type, may_be_open);
    slots.items[i].declared.extents = extents;
    EACH (extent, extents)
      if (*extent && (*extent)->writes) {
        error_at(c, (*extent)->span, "the extent of a parameter or a result cannot pass an `inout` argument");
        with_help(c, "build it from sizes, integer parameters and constants");
      }
  }
}

// Results are known by their names outside the function, so even those that are not variables must differ.
static void declare_results(Checker *c, Function *function) {
  Variables hidden = {0};
  EACH (result, function->results) {
    const Variable *other = find_variable(c, result->variable->name);
    bool unnamed = !c->at.owner->definition->function.results.items[0].name.text;
    if (!unnamed || (other && other->kind == VARIABLE_INOUT)) declare_variable(c, result->variable);
    if (!result->assignable) PUSH(c->arena, hidden, result->variable);
  }
  int kept = 0;
  EACH (variable, c->at.visible) {
    bool hide = false;
    EACH (result, hidden) hide |= *result == *variable;
    if (!hide) c->at.visible.items[kept++] = *variable;
  }
  c->at.visible.count = kept;
}

void check_body(Checker *c, Global *global) {
  Function *function = &global->function;
  const AstDefinition *definition = global->definition;
  c->at = (Context){.owner = global, .file = global->file, .silent = "an extent", .in_signature = true};
  EACH (parameter, function->parameters) declare_variable(c, parameter->variable);
  declare_sizes(c, definition->function.parameters);
  check_slot_extents(c, function->parameters, definition->function.parameters, false);
  check_slot_extents(c, function->results, definition->function.results, true);
  declare_results(c, function);
  c->at.silent = NULL;
  c->at.in_signature = false;
  function->falls_through = check_block(c, definition->function.body, &function->body);
  function->keeps_results |= function->falls_through;
  if (function->falls_through && returned_only(function)) {
    Mark marks[] = {{definition->name.span, NULL}, {definition->function.end, "a path gets here"}};
    report_marked(c->unit, marks, 2, "`%s` can end without returning `%s`", function->name,
                  returned_only(function)->name);
    with_help(c, "end every path with a `return`");
  }
}
