// Remembers what a request was compiled to, so that the same request need not be compiled again.
#ifndef DOALL_RECALL_H
#define DOALL_RECALL_H

#include "doall/compiler.h"
#include "frontend/base/unit.h"

// The path of a request's record in the cache, or NULL if it can have none. It depends on everything that
// compilation does, other than the contents of files.
const char *recall_path(Unit *unit, const doall_compile_options *options, const doall_device *device);
// The name of the host code in the cache, if the record is whole and no source file has changed; else NULL.
const char *recall_library(Unit *unit, const char *path);
// Records the unit's source files with the name of their host code, if it can.
void recall_store(Unit *unit, const char *path, const doall_compile_options *options, const char *library);

#endif
