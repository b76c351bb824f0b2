#include "kernels/emit/gpu.h"

#include "kernels/library/library.h"

static void need_nvidia(Writer *w) { writer_need(w, "%s", library_nvidia_cl); }

Code gpu_write_operation(Writer *w, IrExpr *expr) {
  if (expr->op == OP_FAILED)
    return (Code){w->emitter->kernels_can_fail ? "doall_has_failed(status)" : "false", LEVEL_PRIMARY};
  need_nvidia(w);
  const char *type = writer_element_type(w, expr->type);
  writer_need(w, "DOALL_NVIDIA_SHUFFLE(%s)", type);
  return expr_call(w, FORMAT(w, "shuffle_%s", type), expr->operands, expr->count);
}

static const char *address_of(Writer *w, IrExpr *place) {
  return expr_address(w, place->var, place->operands);
}

// The name that OpenCL gives the lanes of a vector.
static const char *lane_type(doall_type type) {
  static const char *const names[][4] = {
      {"uchar", "ushort", "uint", "ulong"}, {"char", "short", "int", "long"}, {"", "", "float", "double"}};
  int kind = doall_type_is_float(type) ? 2 : doall_type_is_signed(type);
  return names[kind][__builtin_ctz((unsigned)doall_type_size(type))];
}

static void write_move(Writer *w, IrExpr *to, IrExpr *from) {
  w->module->uses_f64 |= to->type == DOALL_F64;
  writer_line(w, "DOALL_MOVE(%s, %d, %s, %s, %s, %s);", lane_type(to->type), to->lanes,
              writer_space(w, to->var), address_of(w, to), writer_space(w, from->var), address_of(w, from));
}

bool gpu_write_store(Writer *w, const IrStmt *stmt) {
  IrExpr *place = stmt->store.place, *value = stmt->store.value;
  unsigned nvidia = w->module->opencl ? w->emitter->target->nvidia : 0;
  if (stmt->store.aligned) {
    write_move(w, place, value);
  } else if (ir_is_op(value, OP_MMA)) {
    need_nvidia(w);
    writer_line(w, "doall_mma%s(%s, %s, %s);", nvidia & NVIDIA_WIDE_MMA ? "_wide" : "", address_of(w, place),
                address_of(w, value->operands[0]), expr_text(w, value->operands[1]));
  } else if ((nvidia & NVIDIA_ATOMICS) && stmt->store.atomic && stmt->store.op == OP_ADD &&
             place->lanes == 1 && place->var->space == SPACE_ARRAY && doall_type_is_float(place->type)) {
    need_nvidia(w);
    writer_line(w, "doall_atomic_add_%s(%s, %s);", writer_element_type(w, place->type), address_of(w, place),
                expr_text(w, value));
  } else {
    return false;
  }
  return true;
}
