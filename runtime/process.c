// The settings of PoCL, which only the process's environment can give.
#include "doall/runtime.h"
#include "runtime/cache.h"

#include <sched.h>
#include <stdlib.h>
#include <unistd.h>

static void limit_workers(int count, bool overwrite) {
  char text[DOALL_SCALAR_TEXT];
  snprintf(text, sizeof text, "%d", count);
  setenv("POCL_MAX_PTHREAD_COUNT", text, overwrite);
}

void doall_prepare_process(int threads, bool pin) {
  char folder[PATH_MAX];
  if (!getenv("POCL_CACHE_DIR") && cache_folder(folder, "pocl")) setenv("POCL_CACHE_DIR", folder, false);

  int machine = (int)sysconf(_SC_NPROCESSORS_CONF);
  cpu_set_t allowed;
  int usable = sched_getaffinity(0, sizeof allowed, &allowed) == 0 ? CPU_COUNT(&allowed) : machine;
  if (threads > 0)
    limit_workers(threads < usable ? threads : usable, true);
  else if (usable < machine)
    limit_workers(usable, false);
  // PoCL puts worker i on CPU i, which is right only with one worker for every CPU of the machine.
  if (pin && !getenv("POCL_MAX_PTHREAD_COUNT")) setenv("POCL_AFFINITY", "1", false);
}
