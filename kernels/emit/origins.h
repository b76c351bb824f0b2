// The table of the source lines that each kernel was made from.
#ifndef DOALL_EMIT_ORIGINS_H
#define DOALL_EMIT_ORIGINS_H

#include "kernels/emit/writer.h"

// The initialiser of one doall_kernel_origin for each kernel.
Strings origins_rows(Writer *w);

#endif
