#include "frontend/ir/print.h"

#include "frontend/ir/build.h"
#include "frontend/ir/evaluate.h"
#include "frontend/ir/walk.h"

#include <float.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
  Unit *unit;
  Text text;
  int depth;
  IrMap names;
  IrVars named;
  LIST(const IrStmt *) scopes; // a scope's label is its place here
} Printer;

#define PUT(p, ...) text_append(&(p)->unit->arena, &(p)->text, __VA_ARGS__)

const char *ir_float_text(Unit *unit, doall_type type, doall_scalar value) {
  double number = type == DOALL_F32 ? value.f32 : value.f64;
  char digits[48];
  for (int count = type == DOALL_F32 ? FLT_DIG : DBL_DIG; count <= DBL_DECIMAL_DIG; count++) {
    (void)snprintf(digits, sizeof digits, "%.*g", count, number);
    if ((type == DOALL_F32 ? strtof(digits, NULL) : strtod(digits, NULL)) == number) break;
  }
  // Whatever the locale put between the whole part and the fraction becomes a point.
  int whole = (int)strspn(digits, "-0123456789");
  const char *rest = digits + whole + strcspn(digits + whole, "e0123456789");
  return arena_format(&unit->arena, "%.*s%s%s", whole, digits, *rest == 'e' ? "" : *rest ? "." : ".0", rest);
}

static const char *name_of(Printer *p, IrVar *var) {
  char *name = ir_map_get(&p->names, var);
  if (name) return name;
  int number = 1;
  EACH (other, p->named) number += strcmp((*other)->name, var->name) == 0;
  name = arena_format(&p->unit->arena, number == 1 ? "%s" : "%s.%d", var->name, number);
  ir_map_set(&p->names, var, name);
  PUSH(&p->unit->arena, p->named, var);
  return name;
}

static int label_of(Printer *p, const IrStmt *scope) {
  for (int i = 0; i < p->scopes.count; i++)
    if (p->scopes.items[i] == scope) return i + 1;
  PUSH(&p->unit->arena, p->scopes, scope);
  return p->scopes.count;
}

static void put_type(Printer *p, doall_type type, int lanes) {
  PUT(p, lanes > 1 ? "%sx%d" : "%s", doall_type_name(type), lanes);
}

static void put_constant(Printer *p, doall_type type, doall_scalar value) {
  double number = ir_evaluate(OP_CAST, DOALL_F64, type, &value).f64;
  if (type == DOALL_BOOL)
    PUT(p, "%s", value.u8 ? "true" : "false");
  else if (!isfinite(number))
    PUT(p, "%s", isnan(number) ? "nan" : number < 0 ? "-inf" : "inf");
  else if (doall_type_is_float(type))
    PUT(p, "%s", ir_float_text(p->unit, type, value));
  else if (doall_type_is_signed(type))
    PUT(p, "%" PRId64, ir_evaluate(OP_CAST, DOALL_I64, type, &value).i64);
  else
    PUT(p, "%" PRIu64, value.u64);
}

typedef struct {
  const char *symbol;
  int precedence;
} Infix;

static Infix infix_of(IrOp op) {
  static const Infix table[] = {
      [OP_EQ] = {"==", 1},  [OP_NE] = {"!=", 1}, [OP_LT] = {"<", 1},         [OP_LE] = {"<=", 1},
      [OP_OR] = {"|", 2},   [OP_XOR] = {"^", 3}, [OP_AND] = {"&", 4},        [OP_SHL] = {"<<", 5},
      [OP_SHR] = {">>", 5}, [OP_ADD] = {"+", 6}, [OP_SUB] = {"-", 6},        [OP_MUL] = {"*", 7},
      [OP_DIV] = {"/", 7},  [OP_MOD] = {"%", 7}, [OP_FLOOR_DIV] = {"//", 7},
  };
  return op < sizeof table / sizeof *table ? table[op] : (Infix){NULL, 0};
}

static void put_expr(Printer *p, const IrExpr *expr, int precedence);

static void put_list(Printer *p, IrExpr *const *items, int count) {
  for (int i = 0; i < count; i++) {
    if (i) PUT(p, ", ");
    put_expr(p, items[i], 0);
  }
}

static void put_load(Printer *p, const IrExpr *load) {
  PUT(p, "%s", name_of(p, load->var));
  if (load->count == 0) return;
  PUT(p, "[");
  put_list(p, load->operands, load->count);
  if (load->lanes > 1) PUT(p, "; x%d", load->lanes);
  if (load->mask) {
    PUT(p, " if ");
    put_expr(p, load->mask, 0);
  }
  PUT(p, "]");
}

static void put_operator(Printer *p, const IrExpr *expr, int precedence) {
  Infix infix = infix_of(expr->op);
  if (infix.symbol) {
    if (infix.precedence < precedence) PUT(p, "(");
    put_expr(p, expr->operands[0], infix.precedence + (ir_op_rule(expr->op) == RULE_COMPARE));
    PUT(p, " %s ", infix.symbol);
    put_expr(p, expr->operands[1], infix.precedence + 1);
    if (infix.precedence < precedence) PUT(p, ")");
    return;
  }
  if (expr->op == OP_CAST || expr->op == OP_SPLAT)
    put_type(p, expr->type, expr->lanes);
  else
    PUT(p, "%s", ir_op_name(expr->op));
  PUT(p, "(");
  put_list(p, expr->operands, expr->count);
  PUT(p, ")");
}

static void put_expr(Printer *p, const IrExpr *expr, int precedence) {
  if (!expr) {
    PUT(p, "?");
    return;
  }
  switch (expr->kind) {
  case EXPR_CONSTANT: put_constant(p, expr->type, expr->constant); break;
  case EXPR_VALUE: PUT(p, "%s", name_of(p, expr->var)); break;
  case EXPR_LOAD: put_load(p, expr); break;
  case EXPR_OP: put_operator(p, expr, precedence); break;
  }
}

static void put_after(Printer *p, const char *words, const IrExpr *expr) {
  PUT(p, "%s", words);
  put_expr(p, expr, 0);
}

static void put_declaration(Printer *p, IrVar *var) {
  PUT(p, "%s: ", name_of(p, var));
  put_type(p, var->type, var->lanes);
  if (var->rank == 0) return;
  PUT(p, "[");
  put_list(p, var->extent, var->rank);
  PUT(p, "]");
}

static void put_declarations(Printer *p, const char *words, IrVars vars) {
  for (int i = 0; i < vars.count; i++) {
    PUT(p, "%s", i ? ", " : words);
    put_declaration(p, vars.items[i]);
  }
}

static void put_section(Printer *p, const IrOperand *section) {
  PUT(p, "%s", name_of(p, section->var));
  for (int d = 0; d < section->var->rank; d++) {
    put_after(p, d ? ", " : "[", section->start[d]);
    if (section->length[d]) put_after(p, " for ", section->length[d]);
    if (section->length[d] && section->step[d] && !ir_is_int(section->step[d], 1))
      put_after(p, " by ", section->step[d]);
  }
  if (section->var->rank) PUT(p, "]");
}

static void put_operands(Printer *p, const char *words, IrOperands operands) {
  EACH (operand, operands) {
    PUT(p, "%s", operand == operands.items ? words : ", ");
    if (operand->text)
      PUT(p, "\"%s\"", operand->text);
    else if (operand->var)
      put_section(p, operand);
    else
      put_expr(p, operand->value, 0);
  }
}

static void put_store(Printer *p, const IrStmt *stmt) {
  static const char *const groupings[] = {
      [GROUPING_WRITTEN] = "", [GROUPING_FREE] = " (free)", [GROUPING_TREE] = " (tree)"};
  put_expr(p, stmt->store.place, 0);
  const char *symbol = infix_of(stmt->store.op).symbol;
  PUT(p, " %s", stmt->kind == STMT_STORE ? "" : symbol ? symbol : ir_op_name(stmt->store.op));
  put_after(p, "= ", stmt->store.value);
  PUT(p, "%s%s%s", stmt->kind == STMT_UPDATE ? groupings[stmt->store.grouping] : "",
      stmt->store.atomic ? " (atomic)" : "", stmt->store.streaming ? " (streaming)" : "");
  if (stmt->store.passing) PUT(p, " (passing)");
}

static void put_combine(Printer *p, const IrStmt *stmt) {
  const IrCombiner *combiner = stmt->combine.combiner;
  PUT(p, "combine ");
  put_list(p, stmt->combine.cells.items, stmt->combine.cells.count);
  PUT(p, " with ");
  put_list(p, stmt->combine.values.items, stmt->combine.values.count);
  if (combiner->identity.count) PUT(p, " identity ");
  put_list(p, combiner->identity.items, combiner->identity.count);
  put_declarations(p, combiner->commutative ? " by commutative (" : " by (", combiner->left);
  put_declarations(p, "; ", combiner->right);
  PUT(p, ")");
}

static void put_loop(Printer *p, const IrStmt *stmt) {
  static const char *const modes[] = {
      [LOOP_IN_ORDER] = "for", [LOOP_PARALLEL] = "parallel", [LOOP_SCAN] = "scan", [LOOP_DEALT] = "dealt"};
  PUT(p, "%s %s", modes[stmt->loop.mode], name_of(p, stmt->loop.var));
  put_after(p, " in ", stmt->loop.low);
  put_after(p, " .. ", stmt->loop.high);
  if (stmt->loop.step != 1) PUT(p, " by %" PRId64, stmt->loop.step);
  if (stmt->loop.source && stmt->loop.source->doall) PUT(p, " (doall)");
  if (stmt->loop.forked) PUT(p, " (forked)");
}

static void put_claim(Printer *p, const IrStmt *stmt) {
  static const char *const actions[] = {"begin", "step", "access", "forget", "end"};
  static const char *const accesses[] = {"read", "write", "add", "multiply", "and",
                                         "or",   "xor",   "min", "max"};
  PUT(p, "claim %s",
      stmt->claim.action == CLAIM_ACCESS ? accesses[stmt->claim.access] : actions[stmt->claim.action]);
  if (stmt->claim.operand) put_after(p, " ", stmt->claim.operand);
  if (stmt->claim.forgotten) PUT(p, " %s", name_of(p, stmt->claim.forgotten));
}

static void put_head(Printer *p, IrStmt *stmt) {
  static const char *const spaces[] = {"let", "var", "array", "private", "local"};
  switch (stmt->kind) {
  case STMT_LET:
  case STMT_ALLOCATE:
    PUT(p, "%s ", spaces[stmt->let.var->space]);
    put_declaration(p, stmt->let.var);
    if (stmt->kind == STMT_LET) put_after(p, " = ", stmt->let.value);
    break;
  case STMT_STORE:
  case STMT_UPDATE: put_store(p, stmt); break;
  case STMT_COMBINE: put_combine(p, stmt); break;
  case STMT_CHECK:
    put_after(p, "check ", stmt->check.condition);
    PUT(p, " else \"%s\"%s", stmt->check.message, stmt->check.values.count ? " " : "");
    put_list(p, stmt->check.values.items, stmt->check.values.count);
    break;
  case STMT_IF: put_after(p, "if ", stmt->branch.condition); break;
  case STMT_FOR: put_loop(p, stmt); break;
  case STMT_REPEAT: PUT(p, "repeat"); break;
  case STMT_SCOPE:
    PUT(p, "scope #%d", label_of(p, stmt));
    put_declarations(p, " -> ", stmt->scope.results);
    break;
  case STMT_LEAVE:
    PUT(p, "leave #%d", label_of(p, stmt->leave.scope));
    put_operands(p, " with ", stmt->leave.operands);
    break;
  case STMT_PAR:
    PUT(p, "par");
    if (stmt->par.worth) put_after(p, " if ", stmt->par.worth);
    break;
  case STMT_CALL:
    PUT(p, "call %s(", stmt->call.function->name);
    put_operands(p, "", stmt->call.arguments);
    PUT(p, ")");
    put_declarations(p, " -> ", stmt->call.results);
    break;
  case STMT_RETURN:
  case STMT_PRINT:
    PUT(p, "%s", stmt->kind == STMT_RETURN ? "return" : "print");
    put_operands(p, " ", stmt->operands);
    break;
  case STMT_SWAP:
  case STMT_SORT:
    PUT(p, "%s %s",
        stmt->kind == STMT_SWAP ? "swap"
        : stmt->whole.places    ? "argsort"
                                : "sort",
        name_of(p, stmt->whole.from));
    PUT(p, " %s %s", stmt->kind == STMT_SWAP ? "with" : "into", name_of(p, stmt->whole.to));
    break;
  case STMT_CLAIM: put_claim(p, stmt); break;
  case STMT_LAUNCH:
    PUT(p, "launch %s", stmt->launch.name);
    put_after(p, " on ", stmt->launch.groups);
    PUT(p, " groups of %d", stmt->launch.group_size);
    break;
  case STMT_BARRIER: PUT(p, "barrier"); break;
  case STMT_PREFETCH: put_after(p, "prefetch ", stmt->store.place); break;
  }
}

static void put_stmt(Printer *p, IrStmt *stmt);

static void put_block(Printer *p, IrBlock block) {
  PUT(p, " {\n");
  p->depth++;
  EACH (stmt, block) put_stmt(p, *stmt);
  p->depth--;
  PUT(p, "%*s}", 2 * p->depth, "");
}

static void put_stmt(Printer *p, IrStmt *stmt) {
  PUT(p, "%*s", 2 * p->depth, "");
  put_head(p, stmt);
  const IrBlock *child;
  for (int i = 0; (child = ir_child(stmt, i)); i++) {
    if (i && stmt->kind == STMT_IF && child->count == 0) break;
    if (i) PUT(p, " %s", stmt->kind == STMT_IF ? "else" : "and");
    if (stmt->kind == STMT_PAR && stmt->par.tasks.count)
      EACH (earlier, stmt->par.tasks.items[i].after) PUT(p, " after %d", *earlier);
    put_block(p, *child);
  }
  if (stmt->kind == STMT_COMBINE) {
    PUT(p, " -> ");
    put_list(p, stmt->combine.combiner->results.items, stmt->combine.combiner->results.count);
  }
  PUT(p, "\n");
}

static void put_parameter(Printer *p, const IrParameter *parameter) {
  if (parameter->inout) PUT(p, "inout ");
  put_declaration(p, parameter->var);
  for (int d = 0; d < parameter->var->rank; d++)
    if (parameter->actual[d] && !ir_equal(parameter->actual[d]->ref, parameter->var->extent[d]))
      PUT(p, " (extent %d is %s)", d, name_of(p, parameter->actual[d]));
}

static void put_function(Printer *p, const IrFunction *function) {
  PUT(p, "%s%sfn %s(", function->overlapping ? "overlapping " : "", function->called ? "called " : "",
      function->name);
  EACH (parameter, function->parameters) {
    if (parameter != function->parameters.items) PUT(p, ", ");
    put_parameter(p, parameter);
  }
  PUT(p, ")");
  EACH (result, function->results) {
    PUT(p, "%s%s: %s", result == function->results.items ? " -> " : ", ", result->name,
        doall_type_name(result->type));
    for (int d = 0; d < result->rank; d++) PUT(p, "%s?%s", d ? ", " : "[", d == result->rank - 1 ? "]" : "");
  }
  put_block(p, function->body);
  PUT(p, "\n");
}

const char *ir_print(Unit *unit, IrFunction *function) {
  IrFunctions functions = ir_reachable(unit, function);
  Text text = {0};
  EACH (each, functions) {
    Printer printer = {.unit = unit};
    put_function(&printer, *each);
    text_append(&unit->arena, &text, "%s%s", text.length ? "\n" : "", printer.text.text);
  }
  return text.text;
}

const char *ir_print_stmt(Unit *unit, IrStmt *stmt) {
  Printer printer = {.unit = unit};
  put_head(&printer, stmt);
  return printer.text.text;
}

const char *ir_print_expr(Unit *unit, const IrExpr *expr) {
  Printer printer = {.unit = unit};
  put_expr(&printer, expr, 0);
  return printer.text.text;
}
