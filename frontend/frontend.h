// From source text to the loop IR.
#ifndef DOALL_FRONTEND_H
#define DOALL_FRONTEND_H

#include "frontend/ir/ir.h"

typedef enum { LOAD_OK, LOAD_REJECTED, LOAD_BAD_REQUEST } LoadStatus;

typedef struct {
  const char *path;           // names the file in messages, and anchors its imports
  const char *text;           // NULL to read `path`
  const char *const *defines; // each NAME=VALUE
  int define_count;
} LoadRequest;

// Parses, checks and lowers a file with its imports. A bad request is an unreadable `path`, or a define
// that names nothing or does not fit. The reasons for a failure are in the unit's messages.
LoadStatus frontend_load(Unit *unit, const LoadRequest *request, IrProgram *program);

#endif
