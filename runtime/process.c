// The settings of PoCL and OpenMP, which only the process's environment can give.
#include "doall/runtime.h"
#include "runtime/cache.h"
#include "runtime/context.h"

#include <stdlib.h>
#include <unistd.h>

static void limit_workers(int count, bool overwrite) {
  char text[DOALL_SCALAR_TEXT];
  snprintf(text, sizeof text, "%d", count);
  setenv("POCL_MAX_PTHREAD_COUNT", text, overwrite);
}

void doall_prepare_process(int threads, bool pin) {
  char folder[PATH_MAX];
  if (!getenv("POCL_CACHE_DIR") && cache_folder(folder, "pocl")) {
    cache_vet_pocl(folder);
    setenv("POCL_CACHE_DIR", folder, false);
  }

  // A thread that spins while it waits for a task would take a core from the kernels.
  setenv("OMP_WAIT_POLICY", "passive", false);

  int usable = context_threads(threads);
  if (threads > 0 || usable < sysconf(_SC_NPROCESSORS_CONF)) limit_workers(usable, threads > 0);
  // PoCL puts worker i on CPU i, which is right only with one worker for every CPU of the machine.
  if (pin && !getenv("POCL_MAX_PTHREAD_COUNT")) setenv("POCL_AFFINITY", "1", false);
}
