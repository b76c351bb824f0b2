// NVIDIA's own instructions. None has passed on real hardware, so none is used unless $DOALL_NVIDIA names it.
#ifndef DOALL_NVIDIA_H
#define DOALL_NVIDIA_H

#include "doall/runtime.h"

// Both return unions of NvidiaPath bits.
unsigned nvidia_requested(void);
// Those of the paths that the device builds, and then gets right in a small kernel.
unsigned nvidia_probe(doall_context *context, unsigned paths);

#endif
