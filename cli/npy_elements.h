// The elements of a .npy file, which follow its header.
#ifndef DOALL_NPY_ELEMENTS_H
#define DOALL_NPY_ELEMENTS_H

#include "cli/input.h"

typedef struct {
  int64_t length;                // in bytes, from the start of the file
  char descr[DOALL_SCALAR_TEXT]; // the element type, as NumPy spells it
  doall_type type;               // for 16-bit floats, the f32 that they are widened to
  int size;
  bool swapped, fortran_order;
  int rank;
  int64_t shape[DOALL_MAX_RANK];
} NpyHeader;

const char *npy_type_name(const NpyHeader *header);
bool npy_read_bytes(const Input *input, FILE *file, void *bytes, size_t count);
// Creates the input's array, and fills it.
bool npy_read_elements(Input *input, FILE *file, const NpyHeader *header);

#endif
