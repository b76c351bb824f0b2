// NumPy's .npy files.
#ifndef DOALL_NPY_H
#define DOALL_NPY_H

#include "cli/input.h"
#include "cli/results.h"

bool npy_read(Input *input);
// A failure shows in the file's error indicator.
void npy_write(FILE *file, const View *view);

#endif
