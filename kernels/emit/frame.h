// The variables that a function shares with the tasks of one fork. They pass through a struct, the *frame*:
// the function fills it, each task takes what it uses and leaves what it changes or defines, and the function
// takes that back.
#ifndef DOALL_EMIT_FRAME_H
#define DOALL_EMIT_FRAME_H

#include "kernels/emit/writer.h"

typedef struct {
  const char *type;
  Writer fields;    // names them
  IrVars inputs;    // from the function
  IrVars written;   // the cells among those that some task changes
  IrVars exports;   // what the tasks define
  IrVars contested; // cells that stay in the frame, since a task that names one may not be the one to use it
} Frame;

// Declares the frame of a par or of a forked loop.
Frame frame_declare(Writer *w, IrStmt *fork, const char *type);

// In the function. The variable that holds the frame is called `name`.
void frame_fill(Writer *w, const Frame *frame, const char *name);
void frame_empty(Writer *w, const Frame *frame, const char *name);
// Declares the exports, before anything defines them.
void frame_declare_exports(Writer *w, const Frame *frame);

// In a task of the function `outer`, where `frame` points to it.
void frame_enter(Writer *w, const Writer *outer, const Frame *frame, IrBlock task);
void frame_leave(Writer *w, const Frame *frame, IrBlock task);

// The values and arrays that a block defines for the statements after it.
IrVars frame_definitions(IrBlock block);
// What stands for a variable as a whole: a scalar, the runtime's array, or a pointer.
const char *frame_spelling(const Writer *w, const IrVar *var);

#endif
