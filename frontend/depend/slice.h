// The part of a nest of doalls that some added statements depend on.
#ifndef DOALL_SLICE_H
#define DOALL_SLICE_H

#include "frontend/depend/edit.h"

// Gives a copy of the nest in which its doalls are parallel, the statements that `probes` puts before its
// own are added, and all is dropped that those do not need. It writes nothing that the nest shares. False if
// that cannot be done, as when an address depends on what the nest has written.
bool slice_nest(Model *model, const Point *nest, Edits *probes, IrBlock *slice);

#endif
