#include "kernels/emit/vector.h"

#include "doall/scalar.h"
#include "kernels/cpu/short_rows.h"

#include <string.h>

static doall_type integer_of(int bytes, bool is_signed) {
  return (is_signed ? DOALL_I8 : DOALL_U8) + __builtin_ctz((unsigned)bytes);
}

static doall_type mask_for(doall_type type) { return integer_of(doall_type_size(type), true); }
static int bits_of(doall_type type, int lanes) { return 8 * doall_type_size(type) * lanes; }

static IrExpr *retyped(IrExpr *expr, doall_type type) {
  IrExpr *copy = arena_copy(&expr->unit->arena, expr, sizeof *expr);
  copy->type = type;
  return copy;
}

static IrExpr *every_lane(IrExpr *model, int64_t number) {
  return ir_splat(ir_number(model->unit, model->type, number), model->lanes);
}

static IrExpr *as_mask(Writer *w, IrExpr *expr, doall_type type);

static IrExpr *compare_masks(IrOp op, IrExpr *a, IrExpr *b) {
  if (op == OP_EQ || op == OP_NE) return ir_binary(OP_XOR, op == OP_EQ ? ir_not(a) : a, b);
  return ir_binary(op == OP_LT ? OP_AND : OP_OR, ir_not(a), b);
}

// A bool vector as a vector of a signed integer type, whose lanes are -1 or 0. The logic is done at that
// width, so a comparison that governs lanes as wide as its own is never converted.
static IrExpr *as_mask(Writer *w, IrExpr *expr, doall_type type) {
  IrExpr *const *x = expr->operands;
  if (expr->kind == EXPR_LOAD && expr->count)
    return as_mask(w, ir_cast(DOALL_BOOL, retyped(expr, DOALL_U8)), type);
  if (expr->kind != EXPR_OP) return ir_cast(type, retyped(expr, writer_mask_type(w, expr->lanes)));
  switch (expr->op) {
  case OP_SPLAT: return ir_splat(ir_unary(OP_NEG, ir_cast(type, x[0])), expr->lanes);
  case OP_CAST: return as_mask(w, ir_binary(OP_NE, x[0], every_lane(x[0], 0)), type);
  case OP_NOT: return ir_not(as_mask(w, x[0], type));
  case OP_SELECT: return ir_select(x[0], as_mask(w, x[1], type), as_mask(w, x[2], type));
  default: break;
  }
  if (x[0]->type != DOALL_BOOL) return ir_cast(type, retyped(expr, mask_for(x[0]->type)));
  IrExpr *a = as_mask(w, x[0], type), *b = as_mask(w, x[1], type);
  if (ir_op_rule(expr->op) == RULE_COMPARE) return compare_masks(expr->op, a, b);
  return ir_binary(expr->op == OP_MIN ? OP_AND : expr->op == OP_MAX ? OP_OR : expr->op, a, b);
}

// The name of the function that `family`_`name` defines for a vector type.
static const char *helper(Writer *w, const char *family, const char *name, doall_type type, int lanes) {
  writer_need(w, "DOALL_%s_%s(%s, %d)", family, name, doall_type_name(type), lanes);
  return FORMAT(w, "%s_%s", name, writer_type(w, type, lanes));
}

static Code call_helper(Writer *w, const char *name, IrExpr *expr, IrExpr *const *arguments) {
  return expr_call(w, helper(w, "VECTOR", name, expr->type, expr->lanes), arguments, expr->count);
}

static Code call_own(Writer *w, IrExpr *expr) {
  const char *family = doall_type_is_float(expr->type) ? "FLOATS" : "INTEGERS";
  return expr_call(w, helper(w, family, ir_op_name(expr->op), expr->type, expr->lanes), expr->operands,
                   expr->count);
}

static const char *any_of(Writer *w, doall_type type, int lanes) {
  writer_need(w, "DOALL_VECTOR_any(%s, %d, %d)", doall_type_name(type), lanes, bits_of(type, lanes));
  return FORMAT(w, "any_%s", writer_type(w, type, lanes));
}

static Code lane_by_lane(Writer *w, IrExpr *expr) {
  static const char *const parameters[] = {"a", "a, b", "a, b, c"};
  IrExpr *arguments[3];
  for (int i = 0; i < expr->count; i++) arguments[i] = ir_splat(expr->operands[i], expr->lanes);
  const char *name = FORMAT(w, "%s_%s", ir_op_name(expr->op), writer_type(w, expr->type, expr->lanes));
  const char *second = expr->count == 2 ? FORMAT(w, ", %s", doall_type_name(arguments[1]->type)) : "";
  writer_need(w, "DOALL_LANEWISE%d(%s, %s, %d, %s(%s)%s)", expr->count, name, doall_type_name(expr->type),
              expr->lanes, expr_function(w, expr->op, expr->type), parameters[expr->count - 1], second);
  return expr_call(w, name, arguments, expr->count);
}

// Both dialects spread a scalar operand over the lanes, but only if it is no wider than they are, and C
// makes every narrow integer an int.
static Code infix(Writer *w, IrOp op, IrExpr *a, IrExpr *b) {
  if (doall_type_size(a->type) >= 4 && ir_is_op(b, OP_SPLAT))
    b = b->operands[0];
  else if (doall_type_size(a->type) >= 4 && ir_is_op(a, OP_SPLAT))
    a = a->operands[0];
  return expr_infix(w, op, a, b);
}

static Code compare(Writer *w, IrExpr *expr) {
  IrExpr *a = expr->operands[0];
  if (w->module->opencl || bits_of(a->type, a->lanes) <= 8 * w->module->core->vector_bytes)
    return infix(w, expr->op, a, expr->operands[1]);
  const char *name = FORMAT(w, "%s_%s", ir_op_name(expr->op), writer_type(w, a->type, a->lanes));
  writer_need(w, "DOALL_VECTOR_COMPARE(%s, %s, %d, %s)", name, doall_type_name(a->type), a->lanes,
              expr_symbol(expr->op));
  return expr_call(w, name, expr->operands, 2);
}

// GCC converts lane by lane unless each step at most doubles or halves the width. This is the type to come
// from in the last step.
static doall_type step_before(doall_type to, doall_type from) {
  int size = doall_type_size(to), source = doall_type_size(from);
  if (doall_type_is_float(to)) return source < 4 ? DOALL_I32 : from;
  if (size > 2 * source) return integer_of(size / 2, doall_type_is_signed(from));
  return source > 2 * size ? integer_of(2 * size, true) : from;
}

static Code cast(Writer *w, doall_type type, IrExpr *operand) {
  if (operand->type == DOALL_BOOL) {
    IrExpr *one = ir_splat(ir_number(w->unit, type, 1), operand->lanes);
    if (doall_type_is_float(type)) return expr_code(w, ir_select(operand, one, every_lane(one, 0)));
    return expr_code(w, ir_binary(OP_AND, ir_cast(type, as_mask(w, operand, mask_for(type))), one));
  }
  bool saturates = doall_type_is_float(operand->type) && !doall_type_is_float(type);
  if (!saturates && !w->module->opencl) operand = ir_cast(step_before(type, operand->type), operand);
  const char *from = doall_type_name(operand->type);
  writer_need(w, "DOALL_VECTOR_%s(%s, %s, %d)", saturates ? "SATURATE" : "CONVERT", doall_type_name(type),
              from, operand->lanes);
  return expr_call(w, FORMAT(w, "%s_from_%s", writer_type(w, type, operand->lanes), from), &operand, 1);
}

static Code shift(Writer *w, IrExpr *expr) {
  IrExpr *a = expr->operands[0], *count = expr_uniform(expr->operands[1]);
  int64_t number;
  if (!count) return call_own(w, expr);
  if (ir_as_int(count, &number) && number >= 0 && number < 8 * doall_type_size(a->type))
    return infix(w, expr->op, a, every_lane(a, number));
  return call_helper(w, FORMAT(w, "%s_by", ir_op_name(expr->op)), expr, (IrExpr *[]){a, count});
}

// A lane that is off may hold any divisor, so even OP_QUOTIENT must be total.
static Code divide(Writer *w, IrExpr *expr) {
  bool remainder = expr->op == OP_MOD || expr->op == OP_REMAINDER;
  IrExpr *a = expr->operands[0], *divisor = expr_uniform(expr->operands[1]);
  if (!divisor || doall_type_is_float(expr->type))
    return lane_by_lane(w, ir_binary(remainder ? OP_MOD : OP_FLOOR_DIV, a, expr->operands[1]));
  expr_function(w, OP_FLOOR_DIV, expr->type);
  helper(w, "VECTOR", "floor_div_by", expr->type, expr->lanes);
  if (remainder) any_of(w, mask_for(expr->type), expr->lanes);
  return call_helper(w, remainder ? "mod_by" : "floor_div_by", expr, (IrExpr *[]){a, divisor});
}

static Code power(Writer *w, IrExpr *expr) {
  IrExpr *a = expr->operands[0], *exponent = expr_uniform(expr->operands[1]);
  int64_t number;
  if (!exponent || !ir_as_int(exponent, &number) || number < -1 || number > DOALL_SMALL_POWER)
    return lane_by_lane(w, expr);
  return number == -1 ? infix(w, OP_DIV, every_lane(a, 1), a)
                      : call_helper(w, "small_power", expr, (IrExpr *[]){a, exponent});
}

static Code slide(Writer *w, IrExpr *expr) {
  int count = (int)expr->operands[2]->constant.i64;
  const char *name = FORMAT(w, "slide%d_%s", count, writer_type(w, expr->type, expr->lanes));
  writer_need(w, "DOALL_VECTOR_SLIDE(%s, %s, %d, %d)", name, doall_type_name(expr->type), expr->lanes, count);
  return expr_call(w, name, expr->operands, 2);
}

static bool is_one_instruction(IrOp op) { return op == OP_SQRT || (op >= OP_FLOOR && op <= OP_FMA); }

// Most are OpenCL's own functions. The library wraps those that PoCL has slow or wrong.
static const char *device_function(Writer *w, const IrExpr *expr) {
  enum { LONGEST_BUILT_IN = 16 };
  IrOp op = expr->op;
  const char *function = op == OP_ROUND ? "rint" : ir_op_name(op);
  const char *name = FORMAT(w, "%s_%s", function, writer_type(w, expr->type, expr->lanes));
  if (expr->lanes > LONGEST_BUILT_IN) {
    IrExpr part = *expr;
    part.lanes = LONGEST_BUILT_IN;
    writer_need(w, "DOALL_VECTOR_BY_PARTS(%s, %s, %d, %s, %d)", name, doall_type_name(expr->type),
                expr->lanes, device_function(w, &part), expr->count);
  } else if (op >= OP_FLOOR && op <= OP_TRUNC) {
    writer_need(w, "DOALL_VECTOR_ROUNDING(%s, %s, %d, %s, __builtin_elementwise_%s)", name,
                doall_type_name(expr->type), expr->lanes, function, op == OP_ROUND ? "roundeven" : function);
  } else if (op == OP_SIN || op == OP_COS) {
    const char *general = expr->type == DOALL_F32 ? FORMAT(w, "general_%s", name) : function;
    any_of(w, mask_for(expr->type), expr->lanes);
    if (expr->type == DOALL_F32)
      writer_need(w, "DOALL_VECTOR_PERIODIC(%s, %s, %d)", general, function, expr->lanes);
    writer_need(w, "DOALL_QUICK_%s(%s, %s, %d, %s)", function, name, doall_type_name(expr->type), expr->lanes,
                general);
  } else if (op == (expr->type == DOALL_F32 ? OP_TAN : OP_POW)) {
    any_of(w, mask_for(expr->type), expr->lanes);
    writer_need(w, "DOALL_VECTOR_%s(%s, %s, %d)", op == OP_POW ? "POWER" : "PERIODIC", name, function,
                expr->lanes);
  } else if (op == OP_ERF || op == OP_ERFC || op == OP_POW) {
    if (op == OP_POW) any_of(w, mask_for(expr->type), expr->lanes);
    writer_need(w, "DOALL_QUICK_%s(%s, %s, %d)", function, name, doall_type_name(expr->type), expr->lanes);
  } else {
    name = function;
  }
  return name;
}

static Code math(Writer *w, IrExpr *expr) {
  const char *name = ir_op_name(expr->op);
  if (w->module->opencl) return expr_call(w, device_function(w, expr), expr->operands, expr->count);
  int bits = bits_of(expr->type, expr->lanes);
  if (is_one_instruction(expr->op) || bits < 128) return lane_by_lane(w, expr);
  writer_need(w, "DOALL_VECTOR_MATH%d(%s, %s, %d, %d)", expr->count, name, doall_type_name(expr->type),
              expr->lanes, bits);
  return expr_call(w, FORMAT(w, "%s_%s", name, writer_type(w, expr->type, expr->lanes)), expr->operands,
                   expr->count);
}

static Code arithmetic(Writer *w, IrExpr *expr) {
  // Vectors are not promoted, so every signed type may overflow.
  if (doall_type_is_signed(expr->type) && w->module->opencl && !expr->exact) return call_own(w, expr);
  if (expr->op != OP_NEG) return infix(w, expr->op, expr->operands[0], expr->operands[1]);
  return (Code){FORMAT(w, "-%s", expr_operand(w, expr->operands[0], LEVEL_PRIMARY)), LEVEL_UNARY};
}

static Code operation(Writer *w, IrExpr *expr) {
  IrExpr *const *x = expr->operands;
  if (ir_op_rule(expr->op) == RULE_COMPARE) return compare(w, expr);
  switch (expr->op) {
  case OP_ADD:
  case OP_SUB:
  case OP_MUL:
  case OP_NEG: return arithmetic(w, expr);
  case OP_DIV:
  case OP_AND:
  case OP_OR:
  case OP_XOR: return infix(w, expr->op, x[0], x[1]);
  case OP_NOT: return (Code){FORMAT(w, "~%s", expr_operand(w, x[0], LEVEL_PRIMARY)), LEVEL_UNARY};
  case OP_ABS:
  case OP_MIN:
  case OP_MAX:
  case OP_COPYSIGN:
  case OP_RANDOM: return call_own(w, expr);
  case OP_SPLAT:
  case OP_RAMP:
  case OP_REVERSED:
  case OP_EVENS:
  case OP_ODDS: return call_helper(w, ir_op_name(expr->op), expr, x);
  case OP_SELECT:
    return call_helper(w, "select", expr, (IrExpr *[]){as_mask(w, x[0], mask_for(expr->type)), x[1], x[2]});
  case OP_CAST: return cast(w, expr->type, x[0]);
  case OP_BITS: return expr_call(w, helper(w, "FLOATS", "bits", x[0]->type, expr->lanes), x, 1);
  case OP_SLIDE: return slide(w, expr);
  case OP_SHL:
  case OP_SHR: return shift(w, expr);
  case OP_FLOOR_DIV:
  case OP_MOD:
  case OP_QUOTIENT:
  case OP_REMAINDER: return divide(w, expr);
  case OP_POWN: return power(w, expr);
  case OP_RSQRT: return infix(w, OP_DIV, every_lane(expr, 1), ir_unary(OP_SQRT, x[0]));
  default: return doall_type_is_float(expr->type) ? math(w, expr) : lane_by_lane(w, expr);
  }
}

// An access as the address of one element and, unless the lanes are neighbours, their distances from it.
typedef struct {
  IrExpr *subscripts[IR_MAX_RANK];
  IrExpr *distances;
  IrExpr *stride; // in place of the distances, when they are even
} Access;

// Writes an i64 as `first + step * lane`, if it has that form.
static bool as_progression(IrExpr *expr, IrExpr **first, IrExpr **step) {
  IrExpr *zero = ir_int(expr->unit, 0), *firsts[2], *steps[2];
  *first = expr_uniform(expr);
  *step = zero;
  if (*first) return true;
  if (ir_is_op(expr, OP_RAMP)) {
    *first = zero;
    *step = ir_int(expr->unit, 1);
    return true;
  }
  if (!ir_is_op(expr, OP_ADD) && !ir_is_op(expr, OP_SUB) && !ir_is_op(expr, OP_MUL)) return false;
  for (int i = 0; i < 2; i++)
    if (!as_progression(expr->operands[i], &firsts[i], &steps[i])) return false;
  *first = ir_binary(expr->op, firsts[0], firsts[1]);
  if (expr->op != OP_MUL)
    *step = ir_binary(expr->op, steps[0], steps[1]);
  else
    *step = ir_binary(OP_ADD, ir_binary(OP_MUL, firsts[0], steps[1]), ir_binary(OP_MUL, steps[0], firsts[1]));
  return expr->op != OP_MUL || ir_is_int(steps[0], 0) || ir_is_int(steps[1], 0);
}

// A stride so short that whole vectors are moved and shuffled, or else 0.
static int spacing_of(const Writer *w, const IrExpr *access, IrExpr *stride) {
  int64_t spacing;
  bool shuffles =
      w->module->opencl && w->module->core->spaced_accesses && bits_of(access->type, access->lanes) >= 128;
  return shuffles && stride && ir_as_int(stride, &spacing) && spacing > 1 && spacing <= WIDEST_SPACING
             ? (int)spacing
             : 0;
}

static Access split_access(Writer *w, const IrExpr *load) {
  Access access = {0};
  int lanes = load->lanes;
  for (int d = 0; d < load->count; d++) {
    IrExpr *subscript = access.subscripts[d] = load->operands[d];
    if (subscript->lanes == 1) continue;
    access.subscripts[d] = ir_int(w->unit, 0);
    IrExpr *stride = expr_stride(w, load->var, d);
    IrExpr *term = ir_is_int(stride, 1) ? subscript : ir_mul(subscript, ir_splat(stride, lanes));
    access.distances = access.distances ? ir_add(access.distances, term) : term;
  }
  IrExpr *last = expr_stride(w, load->var, load->count - 1);
  if (!access.distances && !ir_is_int(last, 1))
    access.distances = ir_mul(ir_op(w->unit, OP_RAMP, DOALL_I64, lanes, NULL), ir_splat(last, lanes));
  IrExpr *first, *step;
  if (access.distances && as_progression(access.distances, &first, &step) && ir_is_int(last, 1) &&
      (!load->mask || spacing_of(w, load, step))) {
    access.subscripts[load->count - 1] = ir_add(access.subscripts[load->count - 1], first);
    access.stride = step;
    access.distances = NULL;
  }
  // Narrow indices are cheaper to take apart than their widened copies.
  IrExpr *narrow =
      access.distances && ir_is_op(access.distances, OP_CAST) ? access.distances->operands[0] : NULL;
  if (narrow && doall_type_is_integer(narrow->type)) access.distances = narrow;
  return access;
}

bool vector_is_scattered(Writer *w, const IrExpr *access) {
  Access parts = split_access(w, access);
  return parts.distances || parts.stride;
}

// The name of a function of the library that accesses memory. `extra` ends the arguments of its macro.
static const char *need_access(Writer *w, IrExpr *place, const char *verb, const char *suffix,
                               const char *extra) {
  const char *space = writer_space(w, place->var);
  const char *name = FORMAT(w, "%s_%s%s", verb, writer_type(w, place->type, place->lanes), suffix);
  if (strcmp(space, "global") != 0) name = FORMAT(w, "%s_%s", name, space);
  writer_need(w, "DOALL_VECTOR_%s(%s, %s, %d, %s%s)", verb, name, doall_type_name(place->type), place->lanes,
              space, extra);
  return name;
}

static Code access_spaced(Writer *w, const Access *access, IrExpr *place, IrExpr *value) {
  int spacing = spacing_of(w, place, access->stride);
  IrExpr *mask = value && !place->mask ? ir_splat(ir_bool(w->unit, true), place->lanes) : place->mask;
  const char *bits = mask ? FORMAT(w, ", %d", bits_of(place->type, place->lanes)) : "";
  const char *verb = value ? "store_if" : mask ? "load_if" : "load";
  const char *whole = need_access(w, place, verb, "", bits);
  const char *name = need_access(w, place, FORMAT(w, "spaced_%s", verb), FORMAT(w, "_by%d", spacing),
                                 FORMAT(w, ", %d, %s", spacing, whole));
  Text arguments = {0};
  writer_item(w, &arguments, "%s", expr_address(w, place->var, access->subscripts));
  if (value) writer_item(w, &arguments, "%s", expr_text(w, value));
  if (mask) writer_item(w, &arguments, "%s", expr_text(w, as_mask(w, mask, mask_for(place->type))));
  return (Code){FORMAT(w, "%s(%s)", name, arguments.text), LEVEL_PRIMARY};
}

static bool is_small_table(const IrVar *array) {
  const int64_t longest_side = 16;
  int64_t extent;
  for (int d = 0; d < array->rank; d++)
    if (!ir_as_int(array->extent[d], &extent) || extent > longest_side) return false;
  return array->space == SPACE_ARRAY;
}

static Code gather_rows(Writer *w, Access *access, IrExpr *place, int width) {
  int last = place->count - 1, padded = width == 3 ? 4 : width;
  IrExpr *row = ir_with_operands(place, place->operands), *element = access->subscripts[last];
  row->lanes = padded;
  const char *whole = width == padded
                          ? need_access(w, row, "load", "", "")
                          : need_access(w, row, "load_if", "", FORMAT(w, ", %d", bits_of(row->type, padded)));
  const char *index = doall_type_name(access->distances->type);
  const char *name = need_access(w, place, "gather_rows", FORMAT(w, "_of%d_by_%s", width, index),
                                 FORMAT(w, ", %s, %d, %d, %s", index, width, place->lanes / padded, whole));
  access->subscripts[last] = ir_int(w->unit, 0);
  return (Code){FORMAT(w, "%s(%s, %s, %s)", name, expr_address(w, place->var, access->subscripts),
                       expr_text(w, access->distances), expr_text(w, element)),
                LEVEL_PRIMARY};
}

// Calls the library's function to load, or to store `value`. `verb` names the unmasked contiguous one.
static Code access_memory(Writer *w, const char *verb, IrExpr *place, IrExpr *value) {
  Access access = split_access(w, place);
  if (spacing_of(w, place, access.stride)) return access_spaced(w, &access, place, value);
  int width = access.distances && !value && !place->mask && w->module->opencl
                  ? short_row_width(w->module->core->spaced_accesses, place, place->lanes)
                  : 0;
  if (width) return gather_rows(w, &access, place, width);
  doall_type governed = access.distances ? access.distances->type : place->type;
  const char *suffix = "", *extra = "";
  if (access.distances) {
    verb = value ? "scatter" : "gather";
    suffix = FORMAT(w, "_by_%s", doall_type_name(governed));
    extra = FORMAT(w, ", %s", doall_type_name(governed));
    if (place->mask) any_of(w, mask_for(governed), place->lanes);
  } else if (access.stride) {
    verb = value ? "store_every" : is_small_table(place->var) ? "pick_every" : "load_every";
  } else if (place->mask) {
    extra = FORMAT(w, ", %d", bits_of(place->type, place->lanes));
  }
  if (place->mask) verb = FORMAT(w, "%s_if", verb);
  const char *name = need_access(w, place, verb, suffix, extra);

  Text arguments = {0};
  writer_item(w, &arguments, "%s", expr_address(w, place->var, access.subscripts));
  if (access.distances) writer_item(w, &arguments, "%s", expr_text(w, access.distances));
  if (access.stride) writer_item(w, &arguments, "%s", expr_text(w, access.stride));
  if (value) writer_item(w, &arguments, "%s", expr_text(w, value));
  if (place->mask)
    writer_item(w, &arguments, "%s", expr_text(w, as_mask(w, place->mask, mask_for(governed))));
  return (Code){FORMAT(w, "%s(%s)", name, arguments.text), LEVEL_PRIMARY};
}

void vector_store(Writer *w, IrExpr *place, IrExpr *value, bool streaming) {
  if (place->type == DOALL_BOOL) {
    place = retyped(place, DOALL_U8);
    value = ir_cast(DOALL_U8, value);
  }
  streaming = streaming && !place->mask && w->module->opencl && bits_of(place->type, place->lanes) >= 128;
  w->streams |= streaming;
  writer_line(w, "%s;", access_memory(w, streaming ? "stream" : "store", place, value).text);
}

Code vector_code(Writer *w, IrExpr *expr) {
  if (expr->type == DOALL_BOOL) return expr_code(w, as_mask(w, expr, writer_mask_type(w, expr->lanes)));
  return expr->kind == EXPR_LOAD ? access_memory(w, "load", expr, NULL) : operation(w, expr);
}

Code vector_to_scalar(Writer *w, IrExpr *expr) {
  IrExpr *vector = expr->operands[0];
  if (vector->lanes == 1) return expr_code(w, vector);
  if (vector->type == DOALL_BOOL) {
    IrExpr *mask = as_mask(w, vector, writer_mask_type(w, vector->lanes));
    if (expr->op == OP_ANY) return expr_call(w, any_of(w, mask->type, mask->lanes), &mask, 1);
    return expr_code(w, ir_cast(DOALL_BOOL, ir_binary(OP_LANE, mask, expr->operands[1])));
  }
  int64_t lane;
  if (!w->module->opencl)
    return (Code){
        FORMAT(w, "%s[%s]", expr_operand(w, vector, LEVEL_PRIMARY), expr_text(w, expr->operands[1])),
        LEVEL_PRIMARY};
  if (ir_as_int(expr->operands[1], &lane))
    return (Code){FORMAT(w, "%s.s%x", expr_operand(w, vector, LEVEL_PRIMARY), (unsigned)lane), LEVEL_PRIMARY};
  return expr_call(w, helper(w, "VECTOR", "lane", vector->type, vector->lanes), expr->operands, 2);
}
