// The GPU mapping. Neighbouring work-items take neighbouring iterations, so their accesses coalesce.
#ifndef DOALL_GPU_H
#define DOALL_GPU_H

#include "kernels/map/map.h"

// About as many work-items as a large GPU needs to hide its latencies.
enum { GPU_BUSY_ITEMS = 1 << 15 };

void gpu_launch(const Mapper *m, IrBuilder *b, IrStmt *loop);

bool gpu_product_fits(const Mapper *m, const Product *product);
void gpu_launch_product(const Mapper *m, IrBuilder *b, const Product *product);

#endif
