// Results as PNG images.
#ifndef DOALL_IMAGE_H
#define DOALL_IMAGE_H

#include "cli/results.h"

// A matrix becomes greys, and an array of rank 3 with 3 or 4 channels last becomes colours. `path` is for
// messages.
bool image_write(FILE *file, const View *view, const char *path, doall_error *error);

#endif
