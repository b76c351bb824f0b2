// For each row: insertion into runs of a few elements, then merges of runs that double in length.
//
//   for i in 0..n: insert from[i] into the run of `to` that holds i
//   while width < n: merge each pair of runs into `merged`; copy that back; width *= 2
#include "kernels/schedule/sort.h"

enum { RUN_LENGTH = 16, SHORT_ROW = 64 };

// One row of a sort. Its *items* are what `to` holds: elements, or their places.
typedef struct {
  IrBuilder *b;
  const IrStmt *sort;
  IrExpr *subscripts[IR_MAX_RANK];
  IrExpr *length;
} Row;

static IrExpr *element(Row *row, IrVar *array, IrExpr *index) {
  row->subscripts[array->rank - 1] = index;
  return ir_load(array, row->subscripts);
}

static IrExpr *item(Row *row, IrExpr *index) { return element(row, row->sort->whole.to, index); }

static IrExpr *key_of(Row *row, IrExpr *sorted_item) {
  return row->sort->whole.places ? ir_let(row->b, "key", element(row, row->sort->whole.from, sorted_item))
                                 : sorted_item;
}

static IrExpr *precedes(IrExpr *a, IrExpr *b) {
  if (!doall_type_is_float(a->type)) return ir_less(a, b);
  return ir_or(ir_less(a, b), ir_and(ir_equals(a, a), ir_binary(OP_NE, b, b)));
}

static IrExpr *begin_for(IrBuilder *b, const char *name, IrExpr *low, IrExpr *high) {
  return ir_begin_for(b, name, low, high, LOOP_IN_ORDER)->loop.var->ref;
}

static void leave_if(IrBuilder *b, IrExpr *condition, IrStmt *scope) {
  ir_begin_if(b, condition);
  ir_leave(b, scope);
  ir_end(b);
}

static void insert_into_runs(Row *row, bool one_run) {
  IrBuilder *b = row->b;
  IrExpr *i = begin_for(b, "i", ir_int(b->unit, 0), row->length);
  IrExpr *start = one_run ? ir_int(b->unit, 0) : ir_let(b, "start", ir_and(i, ir_int(b->unit, -RUN_LENGTH)));
  IrExpr *key = ir_let(b, "key", element(row, row->sort->whole.from, i));
  IrExpr *gap = ir_cell(b, "gap", i);
  IrStmt *placed = ir_begin_scope(b);
  ir_begin_repeat(b);
  leave_if(b, ir_at_most(gap, start), placed);
  IrExpr *before = ir_let(b, "before", item(row, ir_plus(gap, -1)));
  leave_if(b, ir_not(precedes(key, key_of(row, before))), placed);
  ir_store(b, item(row, gap), before);
  ir_store(b, gap, ir_plus(gap, -1));
  ir_end(b);
  ir_end(b);
  ir_store(b, item(row, gap), row->sort->whole.places ? i : key);
  ir_end(b);
}

// A run that is used up is read at a place inside the pair anyway, so the loop has no branch.
static void merge_pair(Row *row, IrVar *merged, IrExpr *low, IrExpr *width) {
  IrBuilder *b = row->b;
  IrExpr *middle = ir_let(b, "middle", ir_min(ir_add(low, width), row->length));
  IrExpr *high = ir_let(b, "high", ir_min(ir_add(middle, width), row->length));
  IrExpr *last = ir_plus(high, -1), *left = ir_cell(b, "left", low), *right = ir_cell(b, "right", middle);
  IrExpr *k = begin_for(b, "k", low, high);
  IrExpr *first = ir_let(b, "first", item(row, ir_min(left, last)));
  IrExpr *second = ir_let(b, "second", item(row, ir_min(right, last)));
  IrExpr *first_key = key_of(row, first), *second_key = key_of(row, second);
  IrExpr *overtakes = ir_and(ir_less(right, high), precedes(second_key, first_key));
  IrExpr *from_right = ir_let(b, "from_right", ir_or(ir_at_most(middle, left), overtakes));
  ir_store(b, IR_AT(merged, k), ir_select(from_right, second, first));
  ir_store(b, left, ir_add(left, ir_cast(DOALL_I64, ir_not(from_right))));
  ir_store(b, right, ir_add(right, ir_cast(DOALL_I64, from_right)));
  ir_end(b);
}

static void merge_runs(Row *row, IrVar *merged) {
  IrBuilder *b = row->b;
  IrExpr *zero = ir_int(b->unit, 0), *run = ir_cell(b, "run", ir_int(b->unit, RUN_LENGTH));
  IrStmt *sorted = ir_begin_scope(b);
  ir_begin_repeat(b);
  leave_if(b, ir_at_most(row->length, run), sorted);
  IrExpr *width = ir_let(b, "width", run), *both = ir_times(width, 2);
  IrExpr *pairs = ir_let(b, "pairs", ir_plus(ir_binary(OP_FLOOR_DIV, ir_plus(row->length, -1), both), 1));
  IrExpr *pair = begin_for(b, "pair", zero, pairs);
  merge_pair(row, merged, ir_let(b, "low", ir_mul(pair, both)), width);
  ir_end(b);
  IrExpr *i = begin_for(b, "i", zero, row->length);
  ir_store(b, item(row, i), IR_AT(merged, i));
  ir_end(b);
  ir_store(b, run, both);
  ir_end(b);
  ir_end(b);
}

void sort_expand(IrBuilder *b, IrStmt *sort) {
  const IrVar *to = sort->whole.to;
  Row row = {.b = b, .sort = sort, .length = to->extent[to->rank - 1]};
  int64_t length;
  bool one_run = ir_as_int(row.length, &length) && length <= SHORT_ROW;
  IrVar *merged = one_run ? NULL : ir_allocate(b, ir_new_array(b->unit, "merged", to->type, 1, &row.length));
  if (merged) merged->temporary = true;
  for (int d = 0; d < to->rank - 1; d++)
    row.subscripts[d] = begin_for(b, "row", ir_int(b->unit, 0), to->extent[d]);
  insert_into_runs(&row, one_run);
  if (merged) merge_runs(&row, merged);
  for (int d = 0; d < to->rank - 1; d++) ir_end(b);
}
