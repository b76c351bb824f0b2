// Recognition of matrix products, in the wide sense: any combination of values that depend on a row with
// values that depend on a column, accumulated along a third index.
//
//   for batch..., row, column (parallel) { before; for depth { sum op= term }; after }
//
// A *ragged* product has bounds that depend on the other loops. Its loops are then described by the box
// around them, and its operands are read for all of that box.
#ifndef DOALL_PRODUCT_H
#define DOALL_PRODUCT_H

#include "kernels/schedule/ragged.h"

enum { PRODUCT_OPERANDS = 4 }; // at most

// The operands of a term are the largest parts of it that do not depend on both the row and the column.
typedef struct {
  IrExpr *expr;
  IrVar *stand_in; // takes its place in the term
  bool of_column;  // otherwise it is of the row
} Operand;
typedef LIST(Operand) Operands;

typedef struct {
  Nest batch; // its depth may be 0, and its body is not used
  IrStmt *row, *column, *depth;
  IrBlock before, after;
  IrStmt *update;
  doall_type type;
  IrExpr *term;
  Operands operands;
  IrExprs limits;    // of the elements that a ragged product computes
  IrExpr *from, *to; // the bounds of one element's depth loop
  IrExpr *dense;     // whether a ragged product fills much of its box, and all the box's operands exist
} Product;

static inline bool product_has_ragged_depth(const Product *product) {
  return product->from != product->depth->loop.low || product->to != product->depth->loop.high;
}
static inline bool product_is_ragged(const Product *product) {
  return product->limits.count || product_has_ragged_depth(product);
}
// Whether the elements of one batch differ in their work.
bool product_is_uneven(const Product *product);

// Some of a product's elements. These are offsets, and the last are excluded.
typedef struct {
  IrExpr *first_row, *last_row, *first_column, *last_column;
} Patch;
// False only if the product computes no element of the patch.
IrExpr *product_reaches(const Product *product, IrRenaming *batch, const Patch *patch);
// The offsets along the depth between which all the elements of a patch have terms or, without `all`, any.
typedef struct {
  IrExpr *from, *to;
} DepthRange;
DepthRange product_terms(const Product *product, IrRenaming *batch, const Patch *patch, bool all);
// Whether one element has a term at an offset along the depth.
IrExpr *product_has_term(const Product *product, IrRenaming *batch, IrExpr *row, IrExpr *column,
                         IrExpr *along);

bool product_find(IrStmt *loop, Product *product);
static inline bool is_product(IrStmt *loop) {
  Product product;
  return product_find(loop, &product);
}

bool holds_product(IrBlock block);

IrExpr *product_batches(const Product *product);
// Whether, at run time, the sides are long enough for tiles.
IrExpr *product_is_roomy(const Product *product);

// The term of the update that ends a block of lets, with the lets written out; NULL for any other block.
IrExpr *product_term(IrBlock body);
// Whether a term reads some memory that is the same along a row, some that is the same along a column, and
// none that differs in both.
bool product_has_reuse(IrExpr *term, const IrVar *row, const IrVar *column);

// Makes one loop of all those that only the row operands follow, and likewise for the columns, in place.
void product_merge_sides(IrStmt *loop);

// The term, with an expression for each operand.
IrExpr *product_apply(const Product *product, IrExpr *const *operands);
// One operand, at offsets from the start of its row or column loop and of the depth loop.
IrExpr *product_operand(const Product *product, const Operand *operand, IrRenaming *batch, IrExpr *across,
                        IrExpr *along);
// Whether an operand's memory is contiguous along the row or column, rather than along the depth.
bool product_runs_across(const Product *product, const Operand *operand);
// Appends all the work of one element, given its finished sum. `row` and `column` are offsets too.
void product_finish(IrBuilder *b, const Product *product, IrRenaming *batch, IrExpr *row, IrExpr *column,
                    IrExpr *sum);

#endif
