// Stands in for open, so that an import which the fuzzer makes up never reaches a real file.
#include <errno.h>

int __wrap_open(const char *path, int flags, ...) { // NOLINT: the linker chooses the name.
  (void)path;
  (void)flags;
  errno = ENOENT;
  return -1;
}
