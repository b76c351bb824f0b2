// Records which memory one statement touches. A call is summarised by the sections that it passes, and
// by the territory of its function.
#include "frontend/depend/between.h"
#include "frontend/depend/model.h"
#include "frontend/depend/territory.h"

typedef struct {
  Model *model;
  Point *point;
} Recording;

doall_access depend_access_of_update(IrOp op) {
  switch (op) {
  case OP_ADD: return DOALL_ACCESS_ADD;
  case OP_MUL: return DOALL_ACCESS_MULTIPLY;
  case OP_AND: return DOALL_ACCESS_AND;
  case OP_OR: return DOALL_ACCESS_OR;
  case OP_XOR: return DOALL_ACCESS_XOR;
  case OP_MIN: return DOALL_ACCESS_MIN;
  case OP_MAX: return DOALL_ACCESS_MAX;
  default: return DOALL_ACCESS_WRITE;
  }
}

static doall_access access_of_target(const IrStmt *stmt) {
  return stmt->kind == STMT_UPDATE ? depend_access_of_update(stmt->store.op) : DOALL_ACCESS_WRITE;
}

static Access *add_access(const Recording *recording, IrVar *var, doall_access kind, Span span) {
  Model *model = recording->model;
  Access *access = NEW(&model->arena, Access);
  *access = (Access){.point = recording->point,
                     .var = var,
                     .kind = kind,
                     .reads = kind != DOALL_ACCESS_WRITE,
                     .writes = kind != DOALL_ACCESS_READ,
                     .facts = recording->point->facts,
                     .span = span.source ? span : recording->point->stmt->span};
  for (int d = 0; d < var->rank; d++) access->extents[d] = model_term(model, var->extent[d]);
  PUSH(&model->arena, model->accesses, access);
  return access;
}

static Access *add_element(const Recording *recording, IrExpr *place, doall_access kind, IrExpr *value) {
  Access *access = add_access(recording, place->var, kind, place->span);
  access->place = place;
  access->value = model_term(recording->model, value);
  for (int d = 0; d < place->count; d++)
    access->subscripts[d] = model_term(recording->model, place->operands[d]);
  return access;
}

// What the statements of a par declare is shared between them, so there a value counts as a location.
static bool is_declared_in_par(const Point *definition, const IrVar *var) {
  return !var->temporary && definition && definition->parent && definition->parent->stmt->kind == STMT_PAR;
}

static bool record_read(IrExpr *expr, void *context) {
  const Recording *recording = context;
  if (expr->kind == EXPR_LOAD) add_element(recording, expr, DOALL_ACCESS_READ, expr);
  if (expr->kind == EXPR_VALUE &&
      is_declared_in_par(model_definition(recording->model, expr->var), expr->var))
    add_access(recording, expr->var, DOALL_ACCESS_READ, (Span){0});
  return false;
}

static void record_slot(IrExpr **slot, bool written, void *context) {
  const Recording *recording = context;
  IrStmt *stmt = recording->point->stmt;
  if (!written) {
    ir_any_expr(*slot, record_read, context);
    return;
  }
  for (int d = 0; d < (*slot)->count; d++) ir_any_expr((*slot)->operands[d], record_read, context);
  bool combines = stmt->kind == STMT_COMBINE;
  add_element(recording, *slot, access_of_target(stmt), combines ? *slot : stmt->store.value)->reads |=
      combines;
}

static void record_declaration(IrVar **slot, void *context) {
  const Recording *recording = context;
  if ((*slot)->space == SPACE_VALUE && is_declared_in_par(recording->point, *slot))
    add_access(recording, *slot, DOALL_ACCESS_WRITE, (Span){0});
}

// The kinds of access that a function, and those it passes it on to, make to an inout parameter.
typedef struct {
  IrVars followed;
  IrVar *var;
  IrStmt *stmt;
  unsigned kinds;
} Summary;

static void summarise(Summary *summary, IrFunction *function, int parameter);

static void summarise_slot(IrExpr **slot, bool written, void *context) {
  Summary *summary = context;
  IrExpr *expr = *slot;
  if (written && expr->var == summary->var) summary->kinds |= 1u << access_of_target(summary->stmt);
  bool read = !written && ir_mentions(expr, summary->var);
  for (int d = 0; written && d < expr->count; d++) read |= ir_mentions(expr->operands[d], summary->var);
  if (read) summary->kinds |= 1u << DOALL_ACCESS_READ;
}

static void summarise_whole(IrVar **slot, bool written, void *context) {
  Summary *summary = context;
  if (*slot != summary->var || (written && summary->stmt->kind == STMT_CALL)) return;
  summary->kinds |= 1u << (written ? DOALL_ACCESS_WRITE : DOALL_ACCESS_READ);
}

static bool summarise_stmt(IrStmt *stmt, void *context) {
  Summary *summary = context;
  if (stmt->kind == STMT_CLAIM) return false;
  summary->stmt = stmt;
  ir_visit_slots(stmt, summarise_slot, summary);
  ir_visit_wholes(stmt, summarise_whole, summary);
  for (int i = 0; stmt->kind == STMT_CALL && i < stmt->call.arguments.count; i++)
    if (stmt->call.arguments.items[i].var == summary->var && stmt->call.function->parameters.items[i].inout)
      summarise(summary, stmt->call.function, i);
  return false;
}

static void summarise(Summary *summary, IrFunction *function, int parameter) {
  IrVar *outer = summary->var, *var = function->parameters.items[parameter].var;
  if (ir_has_var(summary->followed, var)) return;
  ir_add_var(&summary->followed, var);
  summary->var = var;
  ir_any_stmt(function->body, summarise_stmt, summary);
  summary->var = outer;
}

static doall_access access_of_parameter(IrFunction *function, int parameter) {
  Summary summary = {0};
  summarise(&summary, function, parameter);
  if (summary.kinds & (summary.kinds - 1)) return DOALL_ACCESS_WRITE;
  return summary.kinds ? (doall_access)__builtin_ctz(summary.kinds) : DOALL_ACCESS_READ;
}

bool depend_only_updates(IrBlock block, IrVar *var, IrOp *op) {
  static const IrOp updates[] = {OP_ADD, OP_MUL, OP_AND, OP_OR, OP_XOR, OP_MIN, OP_MAX};
  Summary summary = {.var = var};
  ir_any_stmt(block, summarise_stmt, &summary);
  for (size_t i = 0; i < sizeof updates / sizeof *updates; i++) {
    *op = updates[i];
    if (summary.kinds == 1u << depend_access_of_update(*op)) return true;
  }
  return false;
}

static Term *new_position(Model *model, Access *access, Term *length) {
  Term *position = term_symbol(&model->terms, TERM_POSITION, DOALL_I64, access->point->depth + 1);
  position->range = position->unwrapped = (Range){0, DOALL_EXTENT_LIMIT};
  access->facts = model_assume(model, access->facts, FACT_BOUND, term_binary(OP_LT, position, length));
  return position;
}

// A territory never starts below zero, which tells the model that its start has not wrapped.
static void confine(Model *model, Access *access, Term *position, Interval interval) {
  IrStmt *call = access->point->stmt;
  Term *low = model_term(model, territory_at_call(call, interval.low));
  Term *high = model_term(model, territory_at_call(call, interval.high));
  Term *inside = term_and(term_binary(OP_LE, low, position), term_binary(OP_LT, position, high));
  inside = term_and(term_binary(OP_LE, term_int(low->table, 0), low), inside);
  access->facts = model_assume(model, access->facts, FACT_BOUND, inside);
}

// `box` is NULL, or the part of the section that is touched.
static Access *add_section(const Recording *recording, IrOperand *section, doall_access kind,
                           const Box *box) {
  Model *model = recording->model;
  Access *access = add_access(recording, section->var, kind, section->span);
  access->section = section;
  for (int d = 0, kept = 0; d < section->var->rank; d++) {
    access->subscripts[d] = model_term(model, section->start[d]);
    if (!section->length[d]) continue;
    Term *position = new_position(model, access, model_term(model, section->length[d]));
    if (box && box->sides[kept].low) confine(model, access, position, box->sides[kept]);
    kept++;
    Term *offset = term_binary(OP_MUL, position, model_term(model, section->step[d]));
    access->subscripts[d] = term_binary(OP_ADD, access->subscripts[d], offset);
  }
  return access;
}

static void record_operands(const Recording *recording, IrOperands operands) {
  const IrStmt *stmt = recording->point->stmt;
  for (int i = 0; i < operands.count; i++) {
    if (!operands.items[i].var) continue;
    bool inout = stmt->kind == STMT_CALL && stmt->call.function->parameters.items[i].inout;
    doall_access kind = inout ? access_of_parameter(stmt->call.function, i) : DOALL_ACCESS_READ;
    const Territory *territory = inout ? stmt->call.function->territory : NULL;
    Access *access =
        add_section(recording, &operands.items[i], kind, territory ? &territory->boxes[i] : NULL);
    access->reads = true;
    access->possible = inout;
  }
}

static void record_whole(IrVar **slot, bool written, void *context) {
  const Recording *recording = context;
  Access *access = add_access(recording, *slot, written ? DOALL_ACCESS_WRITE : DOALL_ACCESS_READ, (Span){0});
  access->reads |= recording->point->stmt->kind == STMT_SWAP;
  for (int d = 0; d < access->var->rank; d++)
    access->subscripts[d] = new_position(recording->model, access, access->extents[d]);
}

// The arrays that a call or a scope yields are written as they are defined, which matters only in a par.
static void record_results(Recording *recording, IrVars results) {
  EACH (result, results)
    if ((*result)->rank && is_declared_in_par(recording->point, *result))
      record_whole(result, true, recording);
}

void access_record(Model *model, Point *point) {
  Recording recording = {model, point};
  IrStmt *stmt = point->stmt;
  if (stmt->kind == STMT_CLAIM || stmt->kind == STMT_ALLOCATE) return;
  if (stmt->kind == STMT_COMBINE) {
    EACH (value, stmt->combine.values) record_slot(value, false, &recording);
    EACH (cell, stmt->combine.cells) record_slot(cell, true, &recording);
    return;
  }
  ir_visit_slots(stmt, record_slot, &recording);
  if (ir_operands(stmt))
    record_operands(&recording, *ir_operands(stmt));
  else
    ir_visit_wholes(stmt, record_whole, &recording);
}

void access_record_definitions(Model *model, Point *point) {
  Recording recording = {model, point};
  IrStmt *stmt = point->stmt;
  if (stmt->kind == STMT_LET || stmt->kind == STMT_CALL)
    ir_visit_definitions(stmt, record_declaration, &recording);
  if (stmt->kind == STMT_CALL) record_results(&recording, stmt->call.results);
  if (stmt->kind == STMT_SCOPE) record_results(&recording, stmt->scope.results);
}
