// Reading a large stretch of a file with several threads.
#ifndef DOALL_BULK_H
#define DOALL_BULK_H

#include <stdbool.h>
#include <stddef.h>
#include <stdio.h>

// As fread of `count` bytes, which returns whether they were all there.
bool bulk_read(FILE *file, void *bytes, size_t count, int threads);

#endif
