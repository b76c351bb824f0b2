// NumPy's .npy files.
#ifndef DOALL_NPY_H
#define DOALL_NPY_H

#include "cli/input.h"
#include "cli/results.h"

bool npy_read(Input *input);
// Reads from the start of a stream, whose size is -1 if it is not known.
bool npy_read_stream(Input *input, FILE *file, int64_t size);
// A failure shows in the file's error indicator.
void npy_write(FILE *file, const View *view);

#endif
