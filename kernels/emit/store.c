#include "kernels/emit/store.h"

#include "kernels/emit/gpu.h"
#include "kernels/emit/stmt.h"
#include "kernels/emit/vector.h"

// An update as an expression in the element `a` and the operand `b`.
static const char *combination(Writer *w, IrOp op, doall_type type) {
  Writer inner = writer_start(w->emitter, w->module, w);
  IrVar *a = ir_new_value(w->unit, "a", type, 1), *b = ir_new_value(w->unit, "b", type, 1);
  writer_bind(&inner, a, false);
  writer_bind(&inner, b, false);
  return expr_text(&inner, ir_binary(op, a->ref, b->ref));
}

static void write_atomic(Writer *w, IrOp op, IrExpr *place, IrExpr *value) {
  const char *type = writer_element_type(w, place->type), *space = writer_space(w, place->var);
  const char *name = FORMAT(w, "%s_%s_%s", ir_op_name(op), space, type),
             *combined = combination(w, op, place->type);
  int size = doall_type_size(place->type);
  const char *family = size == 8 ? "atom" : "atomic";
  if (!w->module->opencl)
    writer_need(w, "DOALL_ATOMIC_HOST(%s, %s, %s)", name, type, combined);
  else if (size < 4 || op == OP_MUL || doall_type_is_float(place->type))
    writer_need(w, "DOALL_ATOMIC_SWAPPING(%s, %s, %s, %s, %s, %s)", name, type, space, combined,
                size == 8 ? "u64" : "u32", family);
  else if (size == 4 || op == OP_ADD)
    writer_need(w, "DOALL_ATOMIC_NATIVE(%s, %s, %s, %s_%s)", name, type, space, family, ir_op_name(op));
  else
    writer_need(w, "DOALL_ATOMIC_EXTENDED(%s, %s, %s, %s, atom_%s)", name, type, space, combined,
                ir_op_name(op));
  writer_line(w, "%s(%s, %s);", name, expr_address(w, place->var, place->operands), expr_text(w, value));
}

// Two lanes may name one element, so each updates it in its turn.
static void update_lanes(Writer *w, const IrStmt *stmt) {
  IrExpr *place = stmt->store.place, *subscripts[IR_MAX_RANK];
  IrBlock block = {0};
  IrBuilder b = ir_builder(w->unit, &block, stmt);
  bool gathers = false;
  for (int d = 0; d < place->count; d++) {
    subscripts[d] = ir_let(&b, "places", place->operands[d]);
    gathers |= subscripts[d]->lanes > 1;
  }
  IrExpr *terms = ir_let(&b, "terms", stmt->store.value),
         *mask = place->mask ? ir_let(&b, "on", place->mask) : NULL;
  IrExpr *lane = ir_begin_for(&b, "lane", ir_int(w->unit, 0), ir_int(w->unit, place->lanes), LOOP_IN_ORDER)
                     ->loop.var->ref;
  if (mask) ir_begin_if(&b, ir_binary(OP_LANE, mask, lane));
  for (int d = 0; d < place->count; d++)
    if (subscripts[d]->lanes > 1) subscripts[d] = ir_binary(OP_LANE, subscripts[d], lane);
  if (!gathers) subscripts[place->count - 1] = ir_add(subscripts[place->count - 1], lane);
  ir_update(&b, stmt->store.op, ir_load(place->var, subscripts), ir_binary(OP_LANE, terms, lane))
      ->store.atomic = stmt->store.atomic;
  stmt_braced(w, block);
}

static void assign(Writer *w, IrExpr *place, IrExpr *value, bool streaming) {
  if (place->lanes > 1 && place->count) {
    vector_store(w, place, value, streaming);
    return;
  }
  if (place->mask) value = ir_select(place->mask, value, place->var->ref);
  writer_line(w, "%s = %s;", expr_text(w, place), expr_text(w, value));
}

static bool has_compound_form(const Writer *w, IrOp op, const IrExpr *place) {
  if (place->lanes == 1) return expr_is_plain(w, op, place->type, false);
  return place->count == 0 && !place->mask && doall_type_is_float(place->type) && expr_symbol(op);
}

void store_write(Writer *w, const IrStmt *stmt) {
  if (gpu_write_store(w, stmt)) return;
  IrExpr *place = stmt->store.place, *value = stmt->store.value;
  IrOp op = stmt->store.op;
  bool shared = place->var->space == SPACE_ARRAY || place->var->space == SPACE_LOCAL;
  bool atomic = stmt->store.atomic && shared;
  if (stmt->kind == STMT_STORE) {
    assign(w, place, value, stmt->store.streaming);
  } else if (place->lanes > 1 && place->count && (atomic || vector_is_scattered(w, place))) {
    update_lanes(w, stmt);
  } else if (atomic) {
    write_atomic(w, op, place, value);
  } else if (has_compound_form(w, op, place)) {
    bool subtracts = op == OP_ADD && ir_is_op(value, OP_NEG);
    writer_line(w, "%s %s= %s;", expr_text(w, place), subtracts ? "-" : expr_symbol(op),
                expr_text(w, subtracts ? value->operands[0] : value));
  } else {
    assign(w, place, ir_binary(op, place, value), false);
  }
}
