#include "kernels/emit/sort.h"

#include "kernels/emit/stmt.h"
#include "kernels/schedule/sort.h"

void sort_write(Writer *w, IrStmt *sort) {
  IrBlock block = {0};
  IrBuilder b = ir_builder(w->unit, &block, sort);
  sort_expand(&b, sort);
  writer_line(w, "{");
  w->depth++;
  stmt_block(w, block);
  w->depth--;
  writer_line(w, "}");
}
