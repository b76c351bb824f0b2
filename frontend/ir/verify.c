#include "frontend/ir/verify.h"

#include "frontend/ir/build.h"
#include "frontend/ir/print.h"
#include "frontend/ir/walk.h"

typedef enum { UNDEFINED, IN_SCOPE, OUT_OF_SCOPE } Standing;

typedef struct {
  Unit *unit;
  IrFunction *function;
  IrStmt *stmt;
  Standing *standing; // by id
  IrVars visible;
  IrBlock scopes; // those that a leave can reach
  bool in_launch;
  const char *fault;
  IrStmt *faulty;
} Verifier;

static bool require(Verifier *v, bool condition, const char *fault) {
  if (!condition && !v->fault) {
    v->fault = fault;
    v->faulty = v->stmt;
  }
  return condition;
}

static void require_of(Verifier *v, bool condition, const IrVar *var, const char *fault) {
  if (!condition) require(v, false, arena_format(&v->unit->arena, "`%s` %s", var->name, fault));
}

static void define(IrVar **slot, void *context) {
  Verifier *v = context;
  IrVar *var = *slot;
  require_of(v, v->standing[var->id] == UNDEFINED, var, "is defined twice");
  require_of(v, (var->rank == 0) == (var->space == SPACE_VALUE || var->space == SPACE_CELL), var,
             "has the wrong rank for its space");
  v->standing[var->id] = IN_SCOPE;
  PUSH(&v->unit->arena, v->visible, var);
}

static void forget_since(Verifier *v, int count) {
  while (v->visible.count > count) v->standing[v->visible.items[--v->visible.count]->id] = OUT_OF_SCOPE;
}

static void use(Verifier *v, const IrVar *var) {
  require_of(v, v->standing[var->id] == IN_SCOPE, var, "is not in scope");
}

static bool has_type(const IrExpr *expr, doall_type type, int lanes) {
  return expr->type == type && expr->lanes == lanes;
}

static bool special_is_typed(const IrExpr *expr) {
  IrExpr *const *x = expr->operands;
  int lanes = expr->lanes;
  switch (expr->op) {
  case OP_SELECT:
    return (has_type(x[0], DOALL_BOOL, lanes) || has_type(x[0], DOALL_BOOL, 1)) &&
           has_type(x[1], expr->type, lanes) && has_type(x[2], expr->type, lanes);
  case OP_CAST: return x[0]->lanes == lanes;
  case OP_BITS: return has_type(x[0], expr->type == DOALL_I32 ? DOALL_F32 : DOALL_F64, lanes);
  case OP_SLIDE:
    return has_type(x[0], expr->type, lanes) && has_type(x[1], expr->type, lanes) &&
           x[2]->kind == EXPR_CONSTANT;
  case OP_RANDOM:
    return expr->type == DOALL_F64 && has_type(x[0], DOALL_I64, lanes) && has_type(x[1], DOALL_I64, lanes);
  case OP_OUTRUNS:
  case OP_IS_WIDE:
  case OP_WORTH_KERNEL: return has_type(expr, DOALL_BOOL, 1) && has_type(x[0], DOALL_F64, 1);
  case OP_FORKS: return has_type(expr, DOALL_BOOL, 1);
  case OP_FAILED: return has_type(expr, DOALL_BOOL, 1);
  case OP_SHUFFLE: return has_type(x[0], expr->type, 1) && has_type(x[1], DOALL_I64, 1);
  case OP_MMA:
    return has_type(x[0], DOALL_F64, 2) && has_type(x[1], DOALL_F64, 1) && has_type(x[2], DOALL_F64, lanes);
  case OP_SPLAT: return lanes > 1 && has_type(x[0], expr->type, 1);
  case OP_RAMP: return lanes > 1 && doall_type_is_integer(expr->type);
  case OP_ANY: return has_type(expr, DOALL_BOOL, 1) && x[0]->type == DOALL_BOOL;
  default: return has_type(expr, DOALL_I64, 1);
  }
}

static bool operator_is_typed(const IrExpr *expr) {
  IrExpr *const *x = expr->operands;
  bool alike = true;
  for (int i = 0; i < expr->count; i++) alike = alike && has_type(x[i], expr->type, expr->lanes);
  bool is_float = doall_type_is_float(expr->type), is_integer = doall_type_is_integer(expr->type);
  switch (ir_op_rule(expr->op)) {
  case RULE_NUMBERS: return alike && (is_float || is_integer);
  case RULE_FLOATS: return alike && is_float;
  case RULE_INTEGERS: return alike && is_integer;
  case RULE_BITS: return alike && !is_float;
  case RULE_ORDERED: return alike;
  case RULE_COMPARE:
    return has_type(expr, DOALL_BOOL, x[0]->lanes) && has_type(x[1], x[0]->type, x[0]->lanes);
  case RULE_COUNTED:
    if (expr->op == OP_LANE) return has_type(expr, x[0]->type, 1) && has_type(x[1], DOALL_I64, 1);
    return has_type(x[0], expr->type, expr->lanes) && (expr->op == OP_POWN ? is_float : is_integer) &&
           (has_type(x[1], DOALL_I64, expr->lanes) || has_type(x[1], DOALL_I64, 1));
  case RULE_SPECIAL: break;
  }
  return special_is_typed(expr);
}

static void verify_load(Verifier *v, const IrExpr *load) {
  const IrVar *var = load->var;
  use(v, var);
  require_of(v, var->space != SPACE_VALUE, var, "is a value, but is used as memory");
  require_of(v, load->count == var->rank, var, "has the wrong number of subscripts");
  require_of(v, load->type == var->type && (var->rank > 0 || load->lanes == var->lanes), var,
             "is accessed with another type");
  for (int d = 0; d < load->count; d++)
    require_of(
        v, has_type(load->operands[d], DOALL_I64, 1) || has_type(load->operands[d], DOALL_I64, load->lanes),
        var, "has a subscript that is not an i64 of the right lanes");
  if (load->mask)
    require_of(v, load->lanes > 1 && has_type(load->mask, DOALL_BOOL, load->lanes), var,
               "has a mask of the wrong type");
}

static bool verify_node(IrExpr *expr, void *context) {
  Verifier *v = context;
  require(v, expr->lanes >= 1 && expr->lanes <= 64 && (expr->lanes & (expr->lanes - 1)) == 0,
          "a vector has an odd size");
  for (int i = 0; i < expr->count; i++)
    if (!require(v, expr->operands[i] != NULL, "an operand is missing")) return true;
  switch (expr->kind) {
  case EXPR_CONSTANT: require(v, expr->lanes == 1, "a constant is a vector"); break;
  case EXPR_VALUE:
    use(v, expr->var);
    require_of(v, expr->var->space == SPACE_VALUE && has_type(expr, expr->var->type, expr->var->lanes),
               expr->var, "is read as a value of another kind");
    break;
  case EXPR_LOAD: verify_load(v, expr); break;
  case EXPR_OP:
    if (expr->count != ir_op_operands(expr->op) || !operator_is_typed(expr))
      require(v, false,
              arena_format(&v->unit->arena, "the operands of `%s` do not fit it", ir_op_name(expr->op)));
    require(v, expr->op != OP_WORKERS || !v->in_launch, "a kernel asks for the number of workers");
    require(v, (expr->op != OP_GROUP_ID && expr->op != OP_LOCAL_ID) || v->in_launch,
            "the host asks for a work-item");
    break;
  }
  return v->fault != NULL;
}

static void verify_expr(Verifier *v, IrExpr *expr) {
  if (require(v, expr != NULL, "an expression is missing")) ir_any_expr(expr, verify_node, v);
}

static void verify_scalar(Verifier *v, IrExpr *expr, doall_type type) {
  verify_expr(v, expr);
  if (expr) require(v, has_type(expr, type, 1), "a condition, a bound or a count has the wrong type");
}

static void verify_bound(Verifier *v, IrExpr *expr) {
  verify_scalar(v, expr, DOALL_I64);
  if (expr) require(v, !ir_loads(expr), "an extent or a loop bound loads from memory");
}

static void verify_assignment(Verifier *v, IrExpr *place, IrExpr *value) {
  verify_expr(v, place);
  verify_expr(v, value);
  if (v->fault) return;
  require(v, place->kind == EXPR_LOAD, "a place is not memory");
  require(v, has_type(value, place->type, place->lanes), "a value does not have the type of its place");
}

static void verify_allocation(Verifier *v, const IrVar *var) {
  require_of(v, var->space != SPACE_VALUE, var, "is a value, but is allocated");
  require_of(v, var->space != (v->in_launch ? SPACE_ARRAY : SPACE_LOCAL), var,
             "is allocated on the wrong side of a launch");
  for (int d = 0; d < var->rank; d++) {
    verify_bound(v, var->extent[d]);
    if (var->space != SPACE_ARRAY && !v->fault)
      require_of(v, var->extent[d]->kind == EXPR_CONSTANT, var, "needs constant extents");
  }
}

// An operand must have the given type and rank, unless the rank is negative.
static void verify_operand(Verifier *v, const IrOperand *operand, doall_type type, int rank) {
  if (operand->text) return;
  int kept = 0;
  if (operand->var)
    use(v, operand->var);
  else
    verify_expr(v, operand->value);
  for (int d = 0; operand->var && d < operand->var->rank; d++) {
    verify_scalar(v, operand->start[d], DOALL_I64);
    if (!operand->length[d]) continue;
    verify_scalar(v, operand->length[d], DOALL_I64);
    verify_scalar(v, operand->step[d], DOALL_I64);
    kept++;
  }
  if (rank >= 0 && !v->fault)
    require(v, kept == rank && (operand->var ? operand->var->type : operand->value->type) == type,
            "an operand has the wrong type or rank");
}

static void verify_result(Verifier *v, const IrOperand *operand, doall_type type, int rank) {
  verify_operand(v, operand, type, rank);
  require(v, rank == 0 ? !operand->var : operand->var && operand->var->rank == rank && !operand->var->strided,
          "a result is neither a value nor an array of its own");
}

static void verify_definable(Verifier *v, IrVars results) {
  EACH (result, results)
    for (int d = 0; d < (*result)->rank; d++)
      require_of(v, (*result)->extent[d] && (*result)->extent[d]->kind == EXPR_VALUE, *result,
                 "needs values for extents");
}

static void verify_call(Verifier *v, const IrStmt *stmt) {
  const IrFunction *callee = stmt->call.function;
  if (!require(v, callee->called, "an entry point is called") ||
      !require(v,
               stmt->call.arguments.count == callee->parameters.count &&
                   stmt->call.results.count == callee->results.count,
               "a call has the wrong number of arguments or results"))
    return;
  for (int i = 0; i < callee->parameters.count; i++) {
    const IrVar *var = callee->parameters.items[i].var;
    const IrOperand *argument = &stmt->call.arguments.items[i];
    require_of(v, (var->space == SPACE_VALUE) == !argument->var, var, "is given the wrong kind of argument");
    verify_operand(v, argument, var->type, var->rank);
  }
  for (int i = 0; i < callee->results.count; i++) {
    const IrVar *var = stmt->call.results.items[i];
    require_of(v, var->type == callee->results.items[i].type && var->rank == callee->results.items[i].rank,
               var, "does not fit the function's result");
  }
  verify_definable(v, stmt->call.results);
}

static void verify_leave(Verifier *v, const IrStmt *stmt) {
  bool inside = false;
  EACH (scope, v->scopes) inside = inside || *scope == stmt->leave.scope;
  if (!require(v, inside, "a leave is outside its scope")) return;
  IrVars results = stmt->leave.scope->scope.results;
  if (!require(v, stmt->leave.operands.count == results.count, "a leave has the wrong number of operands"))
    return;
  for (int i = 0; i < results.count; i++)
    verify_result(v, &stmt->leave.operands.items[i], results.items[i]->type, results.items[i]->rank);
}

static void verify_return(Verifier *v, const IrStmt *stmt) {
  if (!require(v, stmt->operands.count == v->function->results.count,
               "a return has the wrong number of operands"))
    return;
  for (int i = 0; i < stmt->operands.count; i++)
    verify_result(v, &stmt->operands.items[i], v->function->results.items[i].type,
                  v->function->results.items[i].rank);
}

static void verify_whole(Verifier *v, const IrStmt *stmt) {
  const IrVar *to = stmt->whole.to, *from = stmt->whole.from;
  use(v, to);
  use(v, from);
  bool places = stmt->kind == STMT_SORT && stmt->whole.places;
  require(v, to->rank > 0 && to->rank == from->rank && to->type == (places ? DOALL_I64 : from->type),
          "two arrays do not match");
  require(v, stmt->kind == STMT_SORT ? to != from : !to->strided && !from->strided,
          "these arrays cannot be swapped or sorted");
}

static void verify_stmt(Verifier *v, IrStmt *stmt);

static void verify_statements(Verifier *v, IrBlock block) {
  for (int i = 0; i < block.count && !v->fault; i++) verify_stmt(v, block.items[i]);
}

static void verify_block(Verifier *v, IrBlock block) {
  int outer = v->visible.count;
  verify_statements(v, block);
  forget_since(v, outer);
}

static void verify_combine(Verifier *v, IrStmt *stmt) {
  const IrCombiner *combiner = stmt->combine.combiner;
  int count = stmt->combine.cells.count, outer = v->visible.count;
  if (!require(v,
               stmt->combine.values.count == count && combiner->left.count == count &&
                   combiner->right.count == count && combiner->results.count == count &&
                   (combiner->identity.count == 0 || combiner->identity.count == count),
               "the tuples of a combine differ in length"))
    return;
  for (int i = 0; i < count; i++)
    verify_assignment(v, stmt->combine.cells.items[i], stmt->combine.values.items[i]);
  ir_visit_definitions(stmt, define, v);
  verify_statements(v, combiner->body);
  v->stmt = stmt;
  for (int i = 0; i < count; i++)
    verify_assignment(v, stmt->combine.cells.items[i], combiner->results.items[i]);
  forget_since(v, outer);
}

static void verify_loop(Verifier *v, IrStmt *stmt) {
  int outer = v->visible.count;
  verify_bound(v, stmt->loop.low);
  verify_bound(v, stmt->loop.high);
  require(v, stmt->loop.step > 0, "a loop's step is not positive");
  require(v, stmt->loop.mode != LOOP_DEALT || v->in_launch, "a loop is dealt outside a launch");
  define(&stmt->loop.var, v);
  verify_statements(v, stmt->loop.body);
  forget_since(v, outer);
}

static void verify_launch(Verifier *v, const IrStmt *stmt) {
  verify_scalar(v, stmt->launch.groups, DOALL_I64);
  require(v, stmt->launch.group_size > 0, "a work-group is empty");
  IrBlock scopes = v->scopes;
  v->scopes = (IrBlock){0};
  v->in_launch = true;
  verify_block(v, stmt->launch.body);
  v->in_launch = false;
  v->scopes = scopes;
}

static void verify_stmt(Verifier *v, IrStmt *stmt) {
  const unsigned host_only = IR_KIND(STMT_CALL) | IR_KIND(STMT_RETURN) | IR_KIND(STMT_PRINT) |
                             IR_KIND(STMT_SWAP) | IR_KIND(STMT_SORT) | IR_KIND(STMT_CLAIM) |
                             IR_KIND(STMT_LAUNCH);
  v->stmt = stmt;
  require(v, v->in_launch ? !(IR_KIND(stmt->kind) & host_only) : stmt->kind != STMT_BARRIER,
          "a statement is on the wrong side of a launch");
  switch (stmt->kind) {
  case STMT_LET:
    verify_expr(v, stmt->let.value);
    if (!v->fault)
      require_of(v,
                 stmt->let.var->space == SPACE_VALUE &&
                     has_type(stmt->let.value, stmt->let.var->type, stmt->let.var->lanes),
                 stmt->let.var, "does not have the type of its value");
    break;
  case STMT_ALLOCATE: verify_allocation(v, stmt->let.var); break;
  case STMT_STORE:
  case STMT_UPDATE: verify_assignment(v, stmt->store.place, stmt->store.value); break;
  case STMT_COMBINE: verify_combine(v, stmt); return;
  case STMT_CHECK:
    verify_scalar(v, stmt->check.condition, DOALL_BOOL);
    require(v, stmt->check.values.count <= DOALL_SITE_VALUES, "a check has too many values");
    EACH (value, stmt->check.values) verify_scalar(v, *value, DOALL_I64);
    break;
  case STMT_IF:
    verify_scalar(v, stmt->branch.condition, DOALL_BOOL);
    verify_block(v, stmt->branch.then);
    verify_block(v, stmt->branch.otherwise);
    break;
  case STMT_FOR: verify_loop(v, stmt); return;
  case STMT_REPEAT: verify_block(v, stmt->loop.body); break;
  case STMT_SCOPE:
    verify_definable(v, stmt->scope.results);
    PUSH(&v->unit->arena, v->scopes, stmt);
    verify_block(v, stmt->scope.body);
    v->scopes.count--;
    break;
  case STMT_LEAVE: verify_leave(v, stmt); break;
  case STMT_PAR:
    if (stmt->par.worth) verify_scalar(v, stmt->par.worth, DOALL_BOOL);
    EACH (task, stmt->par.tasks) verify_scalar(v, task->work, DOALL_F64);
    EACH (branch, stmt->par.branches) verify_statements(v, *branch);
    break;
  case STMT_CALL: verify_call(v, stmt); break;
  case STMT_RETURN: verify_return(v, stmt); break;
  case STMT_PRINT:
    EACH (operand, stmt->operands) verify_operand(v, operand, DOALL_BOOL, -1);
    break;
  case STMT_SWAP:
  case STMT_SORT: verify_whole(v, stmt); break;
  case STMT_CLAIM:
    if (stmt->claim.action == CLAIM_STEP || stmt->claim.action == CLAIM_ACCESS)
      verify_expr(v, stmt->claim.operand);
    if (stmt->claim.action == CLAIM_FORGET) use(v, stmt->claim.forgotten);
    break;
  case STMT_LAUNCH: verify_launch(v, stmt); break;
  case STMT_BARRIER: break;
  case STMT_PREFETCH: verify_expr(v, stmt->store.place); break;
  }
  v->stmt = stmt;
  if (!v->fault) ir_visit_definitions(stmt, define, v);
}

static void verify_function(Verifier *v, IrFunction *function) {
  v->function = function;
  v->stmt = NULL;
  EACH (parameter, function->parameters) {
    define(&parameter->var, v);
    for (int d = 0; d < parameter->var->rank; d++)
      if (parameter->actual[d]) define(&parameter->actual[d], v);
  }
  verify_statements(v, function->body);
  forget_since(v, 0);
}

bool ir_verify(Unit *unit, IrFunction *function) {
  Verifier v = {.unit = unit, .standing = NEW_ARRAY(&unit->arena, Standing, unit->variable_count)};
  IrFunctions functions = ir_reachable(unit, function);
  for (int i = 0; i < functions.count && !v.fault; i++) verify_function(&v, functions.items[i]);
  if (!v.fault) return true;
  report_error(unit, v.faulty && v.faulty->span.source ? v.faulty->span : v.function->span,
               "a bug in the compiler: in the loop IR of `%s`, %s", v.function->name, v.fault);
  if (v.faulty) report_note(unit, "the statement is `%s`", ir_print_stmt(unit, v.faulty));
  report_help(unit, "please report it, with this program");
  return false;
}
