// Describing the host and the device to the compiler.
#ifndef DOALL_MACHINE_H
#define DOALL_MACHINE_H

#include "doall/compiler.h"
#include "frontend/base/arena.h"
#include "kernels/target.h"

Target machine_target(const doall_device *device, doall_mapping mapping);
// For when no device is at hand.
Target machine_typical_target(doall_mapping mapping);
// For a program that is built for other machines, whose vectors are of this width.
Target machine_portable_target(doall_mapping mapping, int vector_bytes);
// Text that differs between any two processors for which -march=native does.
const char *machine_identity(Arena *arena);

#endif
