// Lowers declarations, assignments and updates.
#include "frontend/lower/lowering.h"

Value *value_named(Lowering *l, Value *view, const Variable *variable) {
  IrVar *var = view->element->var;
  var->name = variable->name;
  var->temporary = false;
  if (variable_is_assignable(variable)) ir_map_set(&l->changeable, var, var);
  return value_with_span(l, view, variable->span);
}

Value *new_zeroed(Lowering *l, const Variable *variable, IrExpr *const *extents) {
  Type type = variable->type;
  Value *view = value_named(l, value_allocate(l, variable->name, type.element, type.rank, extents), variable);
  value_fill(l, view, value_scalar(l, ir_number(l->unit, type.element, 0)));
  return view;
}

// A read-only parameter may be a view of memory that the caller changes, but not during the call.
static bool never_changes(const Lowering *l, const Value *view, const Term *source) {
  const Variable *root = source ? term_root(source) : NULL;
  return (root && !variable_is_assignable(root)) || !ir_map_get(&l->changeable, view->element->var);
}

// What a par declares is always memory that its statement writes, so that every conflict is an access.
static Value *initialise(Lowering *l, const Variable *variable, Value *value, const Term *source,
                         bool in_par) {
  bool constant = variable->kind == VARIABLE_LET;
  if (!value->rank && constant && !in_par) {
    IrVar *var = ir_new_value(l->unit, variable->name, value->type, 1);
    ir_define(&l->b, var, value->element);
    note_value(l, var, value->element);
    return value_scalar(l, var->ref);
  }
  if (value->rank && value->owned && (constant || value_is_whole(value)))
    return value_named(l, value, variable);
  if (value->rank && value->axes && constant && !in_par && never_changes(l, value, source)) return value;
  Value *view =
      value_named(l, value_allocate(l, variable->name, value->type, value->rank, value->extent), variable);
  value_fill(l, view, value);
  return view;
}

void lower_declaration(Lowering *l, const Step *step, bool in_par) {
  const Declared *declared = step->declare.declared;
  IrExpr **extents = declared ? lower_extents(l, declared) : NULL;
  Terms terms = step->declare.values;
  Values values = lower_operands(l, terms);
  for (int i = 0; i < step->declare.variables.count; i++) {
    const Variable *variable = step->declare.variables.items[i];
    Value *value = values.count ? values.items[i] : NULL;
    if (value && declared) value = value_conformed(l, value, declared->type, extents, step->span);
    value = value
                ? initialise(l, variable, value, terms.count == values.count ? terms.items[i] : NULL, in_par)
                : new_zeroed(l, variable, extents);
    if (in_par) ir_add_var(&l->contested, value->element->var);
    bind_variable(l, variable, value);
  }
}

// One operand of an assignment: the value that is stored, or a term of an update.
typedef struct {
  int source; // its number among all the values of the statement
  bool subtracted;
} Operand;

typedef struct {
  Value *target;
  bool updates;
  IrOp op;
  LIST(Operand) operands; // in the order in which they are applied
} Store;
typedef LIST(Store) Stores;

// Fits an operand to its target, and stores it first if the statement would overwrite it before reading it.
static Value *prepare(Lowering *l, Value *value, const Value *target, IrVars earlier, bool alone, Span span) {
  value = value_cast(l, value, target->type);
  if (!target->rank) return alone ? value : value_reusable(l, value);
  check_fits(l, value, target, span);
  Value *stretched = value_stretched(l, value, target);
  if (!value_reads_any(l, stretched, earlier) && !value_overlaps(l, stretched, target)) return stretched;
  return value_stretched(l, value_stored(l, value), target);
}

static void emit_store(Lowering *l, const Store *store, Values values) {
  const Value *target = store->target;
  int count = store->operands.count;
  IrExpr *index[DOALL_MAX_RANK], **elements = NEW_ARRAY(l->arena, IrExpr *, count);
  loops_begin(l, target->rank, target->extent, index, LOOP_PARALLEL);
  for (int i = 0; i < count; i++) {
    elements[i] = value_at(l, values.items[store->operands.items[i].source], index);
    if (count > 1) elements[i] = temporary(l, "term", elements[i]);
  }
  IrExpr *place = value_at(l, target, index);
  for (int i = 0; i < count; i++) {
    IrExpr *element = store->operands.items[i].subtracted ? ir_unary(OP_NEG, elements[i]) : elements[i];
    if (store->updates && store->op != OP_DIV)
      ir_update(&l->b, store->op, place, element);
    else
      ir_store(&l->b, place, store->updates ? ir_binary(OP_DIV, place, element) : element);
  }
  loops_end(l, target->rank);
}

static void commit(Lowering *l, Stores stores, Values values, Span span) {
  IrVars earlier = {0};
  EACH (store, stores) {
    EACH (operand, store->operands)
      values.items[operand->source] =
          prepare(l, values.items[operand->source], store->target, earlier, values.count == 1, span);
    ir_add_var(&earlier, store->target->element->var);
  }
  EACH (store, stores) emit_store(l, store, values);
}

static Store plain_store(Lowering *l, int source) {
  Store store = {0};
  PUSH(l->arena, store.operands, (Operand){source, false});
  return store;
}

void assign_values(Lowering *l, Values targets, Values values, Span span) {
  Stores stores = {0};
  for (int i = 0; i < targets.count; i++) {
    PUSH(l->arena, stores, plain_store(l, i));
    stores.items[i].target = targets.items[i];
  }
  commit(l, stores, values, span);
}

static IrOp update_kind(IrOp op) { return op == OP_SUB ? OP_ADD : op; }

static bool is_link(const Term *term, IrOp kind) {
  return term->kind == TERM_OPERATION && update_kind(term->operation.op) == kind;
}

static bool chain_holds(const Term *term, const Term *place, IrOp kind) {
  if (term_equal(term, place)) return true;
  if (!is_link(term, kind)) return false;
  return chain_holds(term->operands.items[0], place, kind) ||
         (term->operation.op != OP_SUB && chain_holds(term->operands.items[1], place, kind));
}

// The siblings of the place are evaluated from left to right, and applied from the place outwards, which
// keeps every rounding: x = a + (x - b) is x += -b; x += a.
static void split_chain(Lowering *l, const Term *term, const Term *place, Store *store, Terms *terms) {
  if (term_equal(term, place)) return;
  Term *left = term->operands.items[0], *right = term->operands.items[1];
  bool on_left = chain_holds(left, place, store->op);
  if (on_left) split_chain(l, left, place, store, terms);
  Operand sibling = {terms->count, term->operation.op == OP_SUB};
  PUSH(l->arena, *terms, on_left ? right : left);
  if (!on_left) split_chain(l, right, place, store, terms);
  PUSH(l->arena, store->operands, sibling);
}

typedef struct {
  const Term *place;
  int count;
} Appearances;

static bool appears_again(const Term *term, void *context) {
  Appearances *appearances = context;
  return term_equal(term, appearances->place) && ++appearances->count > 1;
}

typedef struct {
  Lowering *l;
  IrVars written;
} Writes;

static bool names_written(const Term *term, void *context) {
  const Writes *writes = context;
  const Value *value = term->kind == TERM_VARIABLE ? bound_value(writes->l, term->variable) : NULL;
  return value && value->axes && aliases_any(writes->l, value->element->var, writes->written);
}

static IrVar *base_of(Lowering *l, const Term *place) {
  return bound_value(l, term_root(place))->element->var;
}

// An update reads its place only when it stores, so nothing else in the statement may change that place.
static bool is_long_update(Lowering *l, const Step *step, int which) {
  const Term *place = step->assign.places.items[which], *value = step->assign.values.items[which];
  if (value->kind != TERM_OPERATION || term_prints(place)) return false;
  IrOp kind = update_kind(value->operation.op);
  bool commutes = kind == OP_ADD || kind == OP_MUL || kind == OP_AND || kind == OP_OR || kind == OP_XOR ||
                  kind == OP_MIN || kind == OP_MAX;
  if (!commutes || !chain_holds(value, place, kind) ||
      term_any(value, appears_again, &(Appearances){place, 0}))
    return false;
  for (int i = 0; i < step->assign.places.count; i++) {
    const Term *other = step->assign.places.items[i];
    if (other->writes || (i < which && may_alias(l, base_of(l, other), base_of(l, place)))) return false;
    if (term_any(place, names_written, &(Writes){l, term_written(l, step->assign.values.items[i])}))
      return false;
  }
  return true;
}

// Decides how one place is written, and adds the terms that must be evaluated for it.
static Store plan_store(Lowering *l, const Step *step, int which, Terms *terms) {
  Terms values = step->assign.values;
  if (values.count != step->assign.places.count) {
    if (!which) PUSH(l->arena, *terms, values.items[0]);
    return plain_store(l, which);
  }
  Term *value = values.items[which];
  if (step->kind == STEP_ASSIGN && is_long_update(l, step, which)) {
    Store store = {.updates = true, .op = update_kind(value->operation.op)};
    split_chain(l, value, step->assign.places.items[which], &store, terms);
    return store;
  }
  Store store = plain_store(l, terms->count);
  PUSH(l->arena, *terms, value);
  store.updates = step->kind == STEP_UPDATE;
  store.op = update_kind(step->assign.op);
  store.operands.items[0].subtracted = store.updates && step->assign.op == OP_SUB;
  return store;
}

static int place_number(Terms places, const Term *term) {
  for (int i = 0; term->kind == TERM_VARIABLE && i < places.count; i++)
    if (places.items[i]->kind == TERM_VARIABLE && places.items[i]->variable == term->variable) return i;
  return -1;
}

// Whether an assignment only permutes whole arrays that are all different.
static bool is_permutation(Lowering *l, const Step *step) {
  Terms places = step->assign.places, values = step->assign.values;
  if (l->parallel_depth || places.count < 2 || values.count != places.count) return false;
  IrVars bases = {0};
  for (int i = 0; i < places.count; i++) {
    const Term *place = places.items[i], *value = values.items[i];
    if (place_number(places, value) < 0 || place_number(values, place) < 0 ||
        ir_has_var(bases, base_of(l, place)))
      return false;
    if (!value_is_whole(bound_value(l, place->variable)) || place->type.rank != value->type.rank ||
        place->type.stretch != value->type.stretch)
      return false;
    ir_add_var(&bases, base_of(l, place));
  }
  return true;
}

static void permute(Lowering *l, const Step *step) {
  Terms places = step->assign.places, values = step->assign.values;
  for (int i = 0; i < places.count; i++)
    check_fits(l, lower_term(l, values.items[i]), lower_term(l, places.items[i]), step->span);
  for (int i = 0; i < places.count; i++) {
    // An earlier swap sent the contents of its own place to where it fetched from.
    int from = place_number(places, values.items[i]);
    while (from < i) from = place_number(places, values.items[from]);
    if (from == i) continue;
    IrStmt *swap = ir_emit(&l->b, STMT_SWAP);
    swap->whole.to = base_of(l, places.items[i]);
    swap->whole.from = base_of(l, places.items[from]);
  }
}

void lower_assignment(Lowering *l, const Step *step) {
  if (is_permutation(l, step)) {
    permute(l, step);
    return;
  }
  Terms places = step->assign.places, terms = {0};
  Stores stores = {0};
  for (int i = 0; i < places.count; i++) PUSH(l->arena, stores, plan_store(l, step, i, &terms));
  int count = terms.count;
  EACH (place, places) PUSH(l->arena, terms, *place);
  Values values = lower_first_operands(l, terms, count);
  for (int i = 0; i < places.count; i++) stores.items[i].target = lower_term(l, places.items[i]);
  commit(l, stores, values, step->span);
}
