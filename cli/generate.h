// Made-up arguments.
#ifndef DOALL_GENERATE_H
#define DOALL_GENERATE_H

#include "cli/input.h"

// zeros:SHAPE, where a shape is like 512x512.
bool generate_zeros(Input *input);
// random:SHAPE or random:SHAPE:LOW..HIGH. The values depend only on the parameter's name and type.
bool generate_random(Input *input);

#endif
