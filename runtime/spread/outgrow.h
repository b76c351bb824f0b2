// A program that is compiled for one device has a second form, which streams, for arrays that the device has
// no room for. A call turns to it as soon as it meets such an array, and starts again. That is safe until it
// has changed an argument; the lines that it has printed are not printed twice.
#ifndef DOALL_SPREAD_OUTGROW_H
#define DOALL_SPREAD_OUTGROW_H

#include "runtime/call.h"

// The state of a call that may yet start again.
typedef struct Attempt Attempt;

// Whether the call should give up rather than make an array of this size.
bool outgrow_interrupts(Attempt *attempt, int64_t bytes);

#endif
