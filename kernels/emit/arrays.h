// The runtime's arrays in host code: who owns each, and whether the pointer to its elements is still valid.
// A launch, a swap, a sort and a call that may launch *disturb* the arrays that they are given.
#ifndef DOALL_EMIT_ARRAYS_H
#define DOALL_EMIT_ARRAYS_H

#include "kernels/emit/writer.h"

// The enumerator of a type, and of a union of doall_mode.
const char *arrays_type(Writer *w, doall_type type);
const char *arrays_modes(int modes);

void arrays_create(Writer *w, const IrStmt *stmt, IrVar *var);
// Releases the arrays that the function owns from number `first` on, but for those in `kept`.
void arrays_release(Writer *w, int first, IrOperands kept);
// Cuts an operand of a return or a leave down to its length, and gives its handle.
const char *arrays_give_up(Writer *w, const IrOperand *operand);
void arrays_swap(Writer *w, const IrStmt *stmt);

// Whether a statement, or one inside it, disturbs anything.
bool arrays_are_disturbed(Writer *w, IrStmt *stmt);
void arrays_acquire(Writer *w, IrVar *var, bool written);
// Makes the pointers valid for a statement's own operands, or also for the statements inside it.
void arrays_acquire_own(Writer *w, IrStmt *stmt);
void arrays_acquire_all(Writer *w, IrStmt *stmt);
// Marks as stale the pointers that a statement, or one inside it, disturbs.
void arrays_forget(Writer *w, IrStmt *stmt);

Pointers arrays_save(Writer *w);
// Marks as stale what was acquired since `before`, for a point that a jump may reach.
void arrays_distrust_since(Writer *w, Pointers before);

#endif
