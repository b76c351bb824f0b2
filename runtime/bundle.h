// What the compiler must know of how the runtime chooses among the variants in a bundle.
#ifndef DOALL_RUNTIME_BUNDLE_H
#define DOALL_RUNTIME_BUNDLE_H

#include "doall/bundle.h"

// The highest level that this processor has, or that $DOALL_VECTOR_BYTES allows.
doall_level bundle_host_level(void);
static inline int bundle_vector_bytes(doall_level level) { return 16 << level; }

#endif
