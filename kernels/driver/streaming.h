// The second compilation of an entry point, for a call whose arrays outgrow the device.
#ifndef DOALL_STREAMING_H
#define DOALL_STREAMING_H

#include "doall/compiler.h"

typedef struct Streaming Streaming;

// Remembers the options, and lets the function ask for its other form. NULL when there is no memory.
Streaming *streaming_offer(doall_function *function, const doall_compile_options *options);
void streaming_release(Streaming *streaming);

#endif
