// NumPy's .npz archives, named as PATH.npz or PATH.npz:KEY.
#ifndef DOALL_NPZ_H
#define DOALL_NPZ_H

#include "cli/input.h"
#include "cli/results.h"

// The length of the archive's path at the start of a text, or 0 if it names no archive.
int npz_path_length(const char *text);

// Without a key, this reads the array that has the parameter's name, or else the only one.
bool npz_read(Input *input);

// The key that a result is written under; by default its name.
const char *npz_key(const Result *result);
// If any result's path gives a key, the other arrays of the archive at `old_path` are kept.
bool npz_write(FILE *file, const Results *members, const char *old_path, doall_error *error);

#endif
