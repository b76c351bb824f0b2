// The pipeline up to generated text, for a target that need not be this machine.
#ifndef DOALL_COMPILE_H
#define DOALL_COMPILE_H

#include "doall/compiler.h"
#include "kernels/kernels.h"

typedef struct {
  Unit *unit;
  IrFunction *entry; // mapped
  Emitted emitted;
} Translation;

// The module has no function. It holds the translation, and is NULL after an error.
doall_module *compile_for_target(const doall_compile_options *options, const Target *target,
                                 Translation *translation, doall_error *error);

#endif
