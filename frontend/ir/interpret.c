#include "frontend/ir/interpret.h"

#include "frontend/ir/evaluate.h"
#include "frontend/ir/tables.h"
#include "frontend/ir/walk.h"

#include <alloca.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

// A shorter loop is quicker to run than to search for effects.
enum { SHORT_LOOP = 16 };

typedef struct {
  const IrStmt *stmt;
  doall_site site;
} Site;

typedef struct {
  doall_program program; // first, so that `run` can find the rest
  Unit *unit;
  IrFunctions functions;
  size_t *frame_bytes; // for each function
  size_t *offset;      // of each variable in its frame, by id
  LIST(Site) sites;    // in the order of the statements' addresses
  bool backward;
} Interpreter;

// A cell or an array, in a frame.
typedef struct {
  char *elements;
  doall_array *array;
  bool owned;
  doall_scalar cell;
  double lost; // to rounding, by the tree sums into this cell since it was last stored to
  struct {
    int64_t extent, stride; // the stride is in bytes
  } dimension[];
} Memory;

// One activation of a function.
typedef struct Frame {
  const Interpreter *interpreter;
  doall_call *call;
  char *slots;
  struct Frame *caller; // NULL in the entry point
  const IrStmt *from;   // the caller's statement
  doall_value *results; // of the entry point
  const IrStmt *leaving;
} Frame;

typedef enum { FLOW_NEXT, FLOW_LEAVE, FLOW_RETURN, FLOW_FAIL } Flow;

static Flow flow_if(bool succeeded) { return succeeded ? FLOW_NEXT : FLOW_FAIL; }

static doall_scalar *value_of(const Frame *frame, const IrVar *var) {
  return (doall_scalar *)(frame->slots + frame->interpreter->offset[var->id]);
}

static Memory *memory_of(const Frame *frame, const IrVar *var) { return (Memory *)value_of(frame, var); }

static int compare_sites(const void *left, const void *right) {
  uintptr_t a = (uintptr_t)((const Site *)left)->stmt, b = (uintptr_t)((const Site *)right)->stmt;
  return (a > b) - (a < b);
}

static const doall_site *site_of(const Frame *frame, const IrStmt *stmt) {
  const Interpreter *interpreter = frame->interpreter;
  const Site *found = bsearch(&(Site){.stmt = stmt}, interpreter->sites.items,
                              (size_t)interpreter->sites.count, sizeof(Site), compare_sites);
  return &found->site;
}

static doall_scalar read_element(const char *address, doall_type type) {
  doall_scalar value = {0};
  memcpy(&value, address, (size_t)doall_type_size(type));
  return value;
}

static void write_element(char *address, doall_type type, doall_scalar value) {
  memcpy(address, &value, (size_t)doall_type_size(type));
}

static doall_scalar evaluate(const Frame *frame, const IrExpr *expr);

static char *address_of(const Frame *frame, const IrExpr *place) {
  const Memory *memory = memory_of(frame, place->var);
  char *address = memory->elements;
  for (int d = 0; d < place->count; d++)
    address += evaluate(frame, place->operands[d]).i64 * memory->dimension[d].stride;
  return address;
}

static doall_scalar evaluate(const Frame *frame, const IrExpr *expr) {
  switch (expr->kind) {
  case EXPR_CONSTANT: return expr->constant;
  case EXPR_VALUE: return *value_of(frame, expr->var);
  case EXPR_LOAD: return read_element(address_of(frame, expr), expr->type);
  case EXPR_OP: break;
  }
  doall_scalar operands[3];
  for (int i = 0; i < expr->count; i++) operands[i] = evaluate(frame, expr->operands[i]);
  return ir_evaluate(expr->op, expr->type, expr->operands[0]->type, operands);
}

static void store(const Frame *frame, const IrExpr *place, doall_scalar value) {
  write_element(address_of(frame, place), place->type, value);
  memory_of(frame, place->var)->lost = 0;
}

// Adds with the error of the earlier additions carried along, which beats any tree.
static doall_scalar add_accurately(doall_type type, doall_scalar left, doall_scalar right, double *lost) {
  double a = type == DOALL_F32 ? left.f32 : left.f64, b = type == DOALL_F32 ? right.f32 : right.f64;
  double sum = a + b;
  double error = *lost + (fabs(a) < fabs(b) ? (b - sum) + a : (a - sum) + b);
  doall_scalar best = {.f64 = isfinite(sum) && error != 0 ? sum + error : sum};
  doall_scalar rounded = ir_evaluate(OP_CAST, type, DOALL_F64, &best);
  double kept = type == DOALL_F32 ? rounded.f32 : rounded.f64;
  *lost = isfinite(kept) ? (sum - kept) + error : 0;
  return rounded;
}

static void update(const Frame *frame, const IrStmt *stmt) {
  const IrExpr *place = stmt->store.place;
  char *address = address_of(frame, place);
  doall_type type = place->type;
  doall_scalar operands[] = {read_element(address, type), evaluate(frame, stmt->store.value)};
  if (stmt->store.grouping == GROUPING_TREE && stmt->store.op == OP_ADD && doall_type_is_float(type) &&
      place->count == 0)
    write_element(address, type,
                  add_accurately(type, operands[0], operands[1], &memory_of(frame, place->var)->lost));
  else
    write_element(address, type, ir_evaluate(stmt->store.op, type, type, operands));
}

// Makes a variable stand for the whole of a row-major array.
static bool bind_array(const Frame *frame, const IrVar *var, doall_array *array, bool owned, int mode) {
  Memory *memory = memory_of(frame, var);
  memory->array = array;
  memory->owned = owned;
  const int64_t *shape = frame->call->shape(array);
  uint64_t stride = (uint64_t)doall_type_size(var->type); // it may wrap when the array is empty
  for (int d = var->rank - 1; d >= 0; d--) {
    memory->dimension[d].extent = shape[d];
    memory->dimension[d].stride = (int64_t)stride;
    stride *= (uint64_t)shape[d];
  }
  memory->elements = frame->call->acquire(frame->call, array, mode);
  return memory->elements != NULL;
}

static bool allocate(const Frame *frame, const IrStmt *stmt) {
  const IrVar *var = stmt->let.var;
  if (var->rank == 0) {
    Memory *memory = memory_of(frame, var);
    *memory = (Memory){.elements = (char *)&memory->cell};
    return true;
  }
  int64_t shape[IR_MAX_RANK];
  for (int d = 0; d < var->rank; d++) shape[d] = evaluate(frame, var->extent[d]).i64;
  doall_array *array = frame->call->create(frame->call, site_of(frame, stmt), var->type, var->rank, shape);
  return array && bind_array(frame, var, array, true, DOALL_READ | DOALL_WRITE);
}

static void release(IrVar **var, void *context) {
  const Frame *frame = context;
  if ((*var)->rank == 0) return;
  Memory *memory = memory_of(frame, *var);
  if (memory->owned) frame->call->release(frame->call, memory->array);
  memory->owned = false;
}

static bool swap(const Frame *frame, const IrVar *a, const IrVar *b) {
  const Memory *first = memory_of(frame, a), *second = memory_of(frame, b);
  frame->call->swap(frame->call, first->array, second->array);
  return bind_array(frame, a, first->array, first->owned, DOALL_READ | DOALL_WRITE) &&
         bind_array(frame, b, second->array, second->owned, DOALL_READ | DOALL_WRITE);
}

static int64_t element_count(const Memory *memory, int rank) {
  uint64_t count = 1;
  for (int d = 0; d < rank; d++) count *= (uint64_t)memory->dimension[d].extent;
  return (int64_t)count;
}

static char *row_of(const Memory *memory, int rank, int64_t row) {
  char *address = memory->elements;
  for (int d = rank - 2; d >= 0; d--) {
    address += row % memory->dimension[d].extent * memory->dimension[d].stride;
    row /= memory->dimension[d].extent;
  }
  return address;
}

typedef struct {
  const char *elements;
  int64_t stride;
  doall_type type;
} Row;

static bool precedes(doall_type type, doall_scalar a, doall_scalar b) {
  return ir_evaluate(OP_LT, DOALL_BOOL, type, (doall_scalar[]){a, b}).u8 ||
         (ir_evaluate(OP_NE, DOALL_BOOL, type, (doall_scalar[]){b, b}).u8 &&
          ir_evaluate(OP_EQ, DOALL_BOOL, type, (doall_scalar[]){a, a}).u8);
}

static int compare_places(const void *left, const void *right, void *context) {
  const Row *row = context;
  int64_t i = *(const int64_t *)left, j = *(const int64_t *)right;
  doall_scalar a = read_element(row->elements + i * row->stride, row->type);
  doall_scalar b = read_element(row->elements + j * row->stride, row->type);
  return precedes(row->type, a, b) ? -1 : precedes(row->type, b, a) ? 1 : (i > j) - (i < j);
}

static bool sort(const Frame *frame, const IrStmt *stmt) {
  const Memory *from = memory_of(frame, stmt->whole.from), *to = memory_of(frame, stmt->whole.to);
  int rank = stmt->whole.from->rank;
  int64_t length = from->dimension[rank - 1].extent, count = element_count(from, rank);
  if (count == 0) return true;
  doall_array *scratch = frame->call->create(frame->call, site_of(frame, stmt), DOALL_I64, 1, &length);
  int64_t *places = scratch ? frame->call->acquire(frame->call, scratch, DOALL_READ | DOALL_WRITE) : NULL;
  if (!places) return false;
  for (int64_t number = 0; number < count / length; number++) {
    Row row = {row_of(from, rank, number), from->dimension[rank - 1].stride, stmt->whole.from->type};
    for (int64_t i = 0; i < length; i++) places[i] = i;
    qsort_r(places, (size_t)length, sizeof *places, compare_places, &row);
    char *target = row_of(to, rank, number);
    for (int64_t i = 0; i < length; i++)
      write_element(target + i * to->dimension[rank - 1].stride, stmt->whole.to->type,
                    stmt->whole.places ? (doall_scalar){.i64 = places[i]}
                                       : read_element(row.elements + places[i] * row.stride, row.type));
  }
  frame->call->release(frame->call, scratch);
  return true;
}

static bool check(const Frame *frame, const IrStmt *stmt) {
  if (evaluate(frame, stmt->check.condition).u8) return true;
  int64_t values[DOALL_SITE_VALUES] = {0};
  for (int i = 0; i < stmt->check.values.count; i++)
    values[i] = evaluate(frame, stmt->check.values.items[i]).i64;
  return frame->call->fail(frame->call, site_of(frame, stmt), values);
}

static bool print_operand(const Frame *frame, const IrOperand *operand) {
  doall_call *call = frame->call;
  if (operand->text) return call->print_text(call, operand->text);
  if (operand->value) {
    doall_scalar value = evaluate(frame, operand->value);
    return call->print_value(call, operand->value->type, 0, NULL, &value);
  }
  const Memory *memory = memory_of(frame, operand->var);
  int64_t shape[IR_MAX_RANK];
  for (int d = 0; d < operand->var->rank; d++) shape[d] = memory->dimension[d].extent;
  return call->print_value(call, operand->var->type, operand->var->rank, shape, memory->elements);
}

static bool print(const Frame *frame, const IrStmt *stmt) {
  EACH (operand, stmt->operands)
    if (!print_operand(frame, operand)) return false;
  return frame->call->print_end(frame->call);
}

static bool claim(const Frame *frame, const IrStmt *stmt) {
  doall_call *call = frame->call;
  const IrExpr *operand = stmt->claim.operand;
  switch (stmt->claim.action) {
  case CLAIM_BEGIN: return call->claim_begin(call, site_of(frame, stmt));
  case CLAIM_STEP: call->claim_step(call, evaluate(frame, operand).i64); break;
  case CLAIM_ACCESS: {
    int64_t index[IR_MAX_RANK];
    for (int d = 0; d < operand->count; d++) index[d] = evaluate(frame, operand->operands[d]).i64;
    return call->claim_access(call, site_of(frame, stmt), stmt->claim.access, address_of(frame, operand),
                              operand->count, index);
  }
  case CLAIM_FORGET: {
    const IrVar *var = stmt->claim.forgotten;
    const Memory *memory = memory_of(frame, var);
    call->claim_forget(call, memory->elements,
                       (size_t)element_count(memory, var->rank) * (size_t)doall_type_size(var->type));
    break;
  }
  case CLAIM_END: call->claim_end(call); break;
  }
  return true;
}

// The value of an operand of a return or a leave, whose array is no longer its variable's to release.
static doall_value give_up(const Frame *frame, const IrOperand *operand) {
  if (operand->value) return (doall_value){.scalar = evaluate(frame, operand->value)};
  Memory *memory = memory_of(frame, operand->var);
  int64_t rows = evaluate(frame, operand->length[0]).i64;
  if (rows != memory->dimension[0].extent) frame->call->shorten(frame->call, memory->array, rows);
  memory->owned = false;
  return (doall_value){.array = memory->array};
}

// Gives the operands of a return or a leave to the results of a call or a scope.
static bool hand_over(const Frame *from, IrOperands operands, const Frame *to, IrVars results) {
  for (int i = 0; i < results.count; i++) {
    const IrVar *result = results.items[i];
    doall_value value = give_up(from, &operands.items[i]);
    if (result->rank == 0)
      *value_of(to, result) = value.scalar;
    else if (!bind_array(to, result, value.array, true, DOALL_READ | DOALL_WRITE))
      return false;
    for (int d = 0; d < result->rank; d++)
      value_of(to, result->extent[d]->var)->i64 = memory_of(to, result)->dimension[d].extent;
  }
  return true;
}

static bool give_results(const Frame *frame, IrOperands operands) {
  if (frame->caller) return hand_over(frame, operands, frame->caller, frame->from->call.results);
  for (int i = 0; i < operands.count; i++) frame->results[i] = give_up(frame, &operands.items[i]);
  return true;
}

static void bind_section(const Frame *frame, const IrOperand *section, Memory *memory) {
  const Memory *whole = memory_of(frame, section->var);
  *memory = (Memory){.array = whole->array};
  uint64_t offset = 0; // like the strides, it may wrap when the section is empty
  for (int d = 0, kept = 0; d < section->var->rank; d++) {
    uint64_t stride = (uint64_t)whole->dimension[d].stride;
    offset += evaluate(frame, section->start[d]).u64 * stride;
    if (!section->length[d]) continue;
    memory->dimension[kept].extent = evaluate(frame, section->length[d]).i64;
    memory->dimension[kept++].stride = (int64_t)(evaluate(frame, section->step[d]).u64 * stride);
  }
  memory->elements = whole->elements + (int64_t)offset;
}

static void bind_extents(const Frame *frame, const IrParameter *parameter) {
  for (int d = 0; d < parameter->var->rank; d++)
    if (parameter->actual[d])
      value_of(frame, parameter->actual[d])->i64 = memory_of(frame, parameter->var)->dimension[d].extent;
}

static Flow run_block(Frame *frame, IrBlock block);

static bool call_function(Frame *caller, const IrStmt *stmt) {
  const Interpreter *interpreter = caller->interpreter;
  const IrFunction *function = stmt->call.function;
  int number = 0;
  while (interpreter->functions.items[number] != function) number++;
  size_t bytes = interpreter->frame_bytes[number];
  if ((uintptr_t)__builtin_frame_address(0) < (uintptr_t)caller->call->stack_limit + bytes)
    return caller->call->fail(caller->call, site_of(caller, stmt), (int64_t[DOALL_SITE_VALUES]){0});
  Frame frame = {interpreter, caller->call, memset(alloca(bytes), 0, bytes), caller, stmt, NULL, NULL};
  for (int i = 0; i < function->parameters.count; i++) {
    const IrParameter *parameter = &function->parameters.items[i];
    const IrOperand *argument = &stmt->call.arguments.items[i];
    if (parameter->var->space == SPACE_VALUE)
      *value_of(&frame, parameter->var) = evaluate(caller, argument->value);
    else
      bind_section(caller, argument, memory_of(&frame, parameter->var));
    bind_extents(&frame, parameter);
  }
  return run_block(&frame, function->body) != FLOW_FAIL;
}

static Flow combine(Frame *frame, const IrStmt *stmt) {
  const IrCombiner *combiner = stmt->combine.combiner;
  for (int i = 0; i < combiner->left.count; i++) {
    *value_of(frame, combiner->left.items[i]) = evaluate(frame, stmt->combine.cells.items[i]);
    *value_of(frame, combiner->right.items[i]) = evaluate(frame, stmt->combine.values.items[i]);
  }
  if (run_block(frame, combiner->body) == FLOW_FAIL) return FLOW_FAIL;
  for (int i = 0; i < combiner->results.count; i++)
    store(frame, stmt->combine.cells.items[i], evaluate(frame, combiner->results.items[i]));
  return FLOW_NEXT;
}

static bool combines_in_order(IrStmt *stmt, void *context) {
  (void)context;
  return stmt->kind == STMT_COMBINE && !stmt->combine.combiner->commutative;
}

static Flow run_iteration(Frame *frame, const IrStmt *loop) {
  return *frame->call->stop ? flow_if(false) : run_block(frame, loop->loop.body);
}

static Flow run_for(Frame *frame, const IrStmt *stmt) {
  const unsigned idle = IR_KIND(STMT_LET) | IR_KIND(STMT_FOR) | IR_KIND(STMT_IF);
  int64_t low = evaluate(frame, stmt->loop.low).i64, high = evaluate(frame, stmt->loop.high).i64;
  uint64_t trips = low < high ? (uint64_t)high - (uint64_t)low : 0;
  if (trips > SHORT_LOOP && !ir_contains(stmt->loop.body, ~idle)) return FLOW_NEXT;
  bool backward = frame->interpreter->backward && stmt->loop.mode == LOOP_PARALLEL &&
                  !ir_any_stmt(stmt->loop.body, combines_in_order, NULL);
  for (uint64_t trip = 0; trip < trips; trip++) {
    value_of(frame, stmt->loop.var)->u64 = (uint64_t)low + (backward ? trips - 1 - trip : trip);
    Flow flow = run_iteration(frame, stmt);
    if (flow != FLOW_NEXT) return flow;
  }
  return FLOW_NEXT;
}

static Flow run_stmt(Frame *frame, const IrStmt *stmt) {
  Flow flow = FLOW_NEXT;
  switch (stmt->kind) {
  case STMT_LET: *value_of(frame, stmt->let.var) = evaluate(frame, stmt->let.value); break;
  case STMT_ALLOCATE: return flow_if(allocate(frame, stmt));
  case STMT_STORE: store(frame, stmt->store.place, evaluate(frame, stmt->store.value)); break;
  case STMT_UPDATE: update(frame, stmt); break;
  case STMT_COMBINE: return combine(frame, stmt);
  case STMT_CHECK: return flow_if(check(frame, stmt));
  case STMT_IF:
    return run_block(frame,
                     evaluate(frame, stmt->branch.condition).u8 ? stmt->branch.then : stmt->branch.otherwise);
  case STMT_FOR: return run_for(frame, stmt);
  case STMT_REPEAT:
    while (flow == FLOW_NEXT) flow = run_iteration(frame, stmt);
    break;
  case STMT_SCOPE:
    flow = run_block(frame, stmt->scope.body);
    return flow == FLOW_LEAVE && frame->leaving == stmt ? FLOW_NEXT : flow;
  case STMT_LEAVE:
    frame->leaving = stmt->leave.scope;
    return hand_over(frame, stmt->leave.operands, frame, stmt->leave.scope->scope.results) ? FLOW_LEAVE
                                                                                           : FLOW_FAIL;
  case STMT_PAR:
    EACH (branch, stmt->par.branches)
      for (int i = 0; i < branch->count && flow == FLOW_NEXT; i++) flow = run_stmt(frame, branch->items[i]);
    break;
  case STMT_CALL: return flow_if(call_function(frame, stmt));
  case STMT_RETURN: return give_results(frame, stmt->operands) ? FLOW_RETURN : FLOW_FAIL;
  case STMT_PRINT: return flow_if(print(frame, stmt));
  case STMT_SWAP: return flow_if(swap(frame, stmt->whole.to, stmt->whole.from));
  case STMT_SORT: return flow_if(sort(frame, stmt));
  case STMT_CLAIM: return flow_if(claim(frame, stmt));
  case STMT_LAUNCH:
  case STMT_BARRIER:
  case STMT_PREFETCH: break;
  }
  return flow;
}

// An array is owned only while it is in scope, so a statement that was not reached releases nothing.
static void release_block(Frame *frame, IrBlock block) {
  EACH (item, block) {
    IrStmt *stmt = *item;
    if (stmt->kind == STMT_ALLOCATE || stmt->kind == STMT_CALL || stmt->kind == STMT_SCOPE)
      ir_visit_definitions(stmt, release, frame);
    if (stmt->kind == STMT_PAR)
      EACH (branch, stmt->par.branches) release_block(frame, *branch);
  }
}

static Flow run_block(Frame *frame, IrBlock block) {
  Flow flow = FLOW_NEXT;
  for (int i = 0; i < block.count && flow == FLOW_NEXT; i++) flow = run_stmt(frame, block.items[i]);
  if (flow != FLOW_FAIL) release_block(frame, block);
  return flow;
}

static bool run(doall_call *call, const doall_program *program, doall_value *arguments,
                doall_value *results) {
  const Interpreter *interpreter = (const Interpreter *)program;
  const IrFunction *entry = interpreter->functions.items[0];
  size_t bytes = interpreter->frame_bytes[0];
  Frame frame = {interpreter, call, memset(alloca(bytes), 0, bytes), NULL, NULL, results, NULL};
  for (int i = 0; i < entry->parameters.count; i++) {
    const IrParameter *parameter = &entry->parameters.items[i];
    const IrVar *var = parameter->var;
    if (var->space == SPACE_VALUE)
      *value_of(&frame, var) = read_element((const char *)&arguments[i].scalar, var->type);
    else if (var->rank == 0)
      memory_of(&frame, var)->elements = (char *)&arguments[i].scalar;
    else if (!bind_array(&frame, var, arguments[i].array, false,
                         parameter->inout ? DOALL_READ | DOALL_WRITE : DOALL_READ))
      return false;
    bind_extents(&frame, parameter);
  }
  return run_block(&frame, entry->body) != FLOW_FAIL;
}

typedef struct {
  Interpreter *interpreter;
  size_t bytes;
} Layout;

static void lay_out_variable(IrVar **slot, void *context) {
  Layout *layout = context;
  const IrVar *var = *slot;
  layout->interpreter->offset[var->id] = layout->bytes;
  layout->bytes += var->space == SPACE_VALUE
                       ? sizeof(doall_scalar)
                       : sizeof(Memory) + (size_t)var->rank * sizeof((Memory *)0)->dimension[0];
}

static bool lay_out_stmt(IrStmt *stmt, void *context) {
  Interpreter *interpreter = ((Layout *)context)->interpreter;
  Unit *unit = interpreter->unit;
  ir_visit_definitions(stmt, lay_out_variable, context);
  if (ir_has_site(stmt)) PUSH(&unit->arena, interpreter->sites, (Site){stmt, ir_site(unit, stmt)});
  return false;
}

static size_t lay_out_function(Interpreter *interpreter, IrFunction *function) {
  Layout layout = {interpreter, sizeof(doall_scalar)}; // no frame is empty
  EACH (parameter, function->parameters) {
    lay_out_variable(&parameter->var, &layout);
    for (int d = 0; d < parameter->var->rank; d++)
      if (parameter->actual[d]) lay_out_variable(&parameter->actual[d], &layout);
  }
  ir_any_stmt(function->body, lay_out_stmt, &layout);
  return layout.bytes;
}

static const doall_program *prepare(Unit *unit, IrFunction *entry, bool backward) {
  Interpreter *interpreter = NEW(&unit->arena, Interpreter);
  *interpreter = (Interpreter){.program = ir_signature(unit, entry),
                               .unit = unit,
                               .functions = ir_reachable(unit, entry),
                               .offset = NEW_ARRAY(&unit->arena, size_t, unit->variable_count),
                               .backward = backward};
  interpreter->program.run = run;
  interpreter->frame_bytes = NEW_ARRAY(&unit->arena, size_t, interpreter->functions.count);
  for (int i = 0; i < interpreter->functions.count; i++)
    interpreter->frame_bytes[i] = lay_out_function(interpreter, interpreter->functions.items[i]);
  if (interpreter->sites.count)
    qsort(interpreter->sites.items, (size_t)interpreter->sites.count, sizeof(Site), compare_sites);
  return &interpreter->program;
}

const doall_program *ir_interpreter(Unit *unit, IrFunction *entry) { return prepare(unit, entry, false); }

const doall_program *ir_backward_interpreter(Unit *unit, IrFunction *entry) {
  return prepare(unit, entry, true);
}
