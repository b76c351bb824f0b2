// From generated C to loaded machine code, by way of the system's C compiler and the cache.
#ifndef DOALL_NATIVE_H
#define DOALL_NATIVE_H

#include "doall/runtime.h"
#include "frontend/base/unit.h"

// A handle for dlsym and dlclose, or NULL after an error.
void *native_load(Unit *unit, const char *source, doall_error *error);

#endif
