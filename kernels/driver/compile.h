// The pipeline up to generated text, for a target that need not be this machine.
#ifndef DOALL_COMPILE_H
#define DOALL_COMPILE_H

#include "doall/compiler.h"
#include "kernels/kernels.h"

// What to compile for.
typedef struct {
  Target target;
  const doall_device *device; // whose stored tunings apply, or NULL
  bool keeps_tuning;          // the target's own tuning stands, whatever is stored
} Aim;

typedef struct {
  Unit *unit;
  IrFunction *entry; // mapped
  Emitted emitted;
  const char *tuning_path; // where a tuning of it would be stored, or NULL
} Translation;

// The module has no function. It holds the translation, and is NULL after an error.
doall_module *compile_to_text(const doall_compile_options *options, const Aim *aim, Translation *translation,
                              doall_error *error);
// As doall_compile, for an aim that suits the context's device.
doall_module *compile_on_device(doall_context *context, const doall_compile_options *options, const Aim *aim,
                                doall_error *error);

#endif
