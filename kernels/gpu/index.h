// Facts about the addresses that a loop touches, and index arithmetic that is cheap on a GPU.
#ifndef DOALL_GPU_INDEX_H
#define DOALL_GPU_INDEX_H

#include "kernels/map/map.h"

// The bytes of the widest access, and the items that execute an instruction together.
enum { WIDE_BYTES = 16, WARP = 32 };

static inline int log2_of(int64_t power_of_two) { return __builtin_ctzll((uint64_t)power_of_two); }
static inline IrExpr *shifted_up(IrExpr *a, IrExpr *bits) { return ir_binary(OP_SHL, a, bits); }
static inline IrExpr *shifted_down(IrExpr *a, IrExpr *bits) { return ir_binary(OP_SHR, a, bits); }
static inline IrExpr *quotient_by(IrExpr *a, int64_t b) { return quotient(a, ir_int(a->unit, b)); }
static inline IrExpr *remainder_by(IrExpr *a, int64_t b) {
  return b == 1 ? ir_int(a->unit, 0) : remainder_of(a, ir_int(a->unit, b));
}
bool is_among(IrBlock block, const IrStmt *stmt); // directly

// Ends a branch. If its condition is a constant, only the side that is taken stays.
void end_choice(IrBuilder *b);

// The exponent of the smallest power of two that is no less than `count`.
IrExpr *bits_for(IrExpr *count);

// The place of an element among all those of its array, which must be row-major.
IrExpr *index_flat(IrExpr *place);
IrExpr *index_in_bounds(IrExpr *place);
// Whether consecutive values of the variable name consecutive elements.
bool index_is_consecutive(IrExpr *place, const IrVar *var);
// A test, which can be made before the region, that an i64 is a multiple of `factor` everywhere in it.
IrExpr *index_is_multiple(const Region *region, IrExpr *expr, int factor);
// The same element, found with 32-bit arithmetic. Its array must have fewer than 2^32 elements.
IrExpr *index_narrowed(IrExpr *place);

// As nest_locate, but by multiplying with reciprocals that `host` computes.
void index_locate(IrBuilder *host, IrBuilder *b, const Nest *nest, IrExpr *flat, IrRenaming *renaming);

// Moves each access of `array` in a block to the vector `store`, at `offset + stride * its flat index`.
void index_relocate(IrBlock block, const IrVar *array, IrVar *store, IrExpr *offset, IrExpr *stride);
// Replaces each access in a block that equals `place` by `other`.
void index_replace(IrBlock block, IrExpr *place, IrExpr *other);

#endif
