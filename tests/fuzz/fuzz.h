// What libFuzzer calls.
#ifndef DOALL_FUZZ_H
#define DOALL_FUZZ_H

#include <stddef.h>
#include <stdint.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size); // NOLINT(readability-identifier-naming)

#endif
