#include "runtime/spread/mpi_library.h"

#include <dlfcn.h>
#include <stdlib.h>

// These are fixed by the two binary interfaces.
enum { MPICH_WORLD = 0x44000000, MPICH_BYTE = 0x4c00010d, MPICH_ANY_SOURCE = -2, OPEN_MPI_ANY_SOURCE = -1 };

// With the other launcher's library, each process would take itself for the only rank.
static void *open_library(void) {
  const int flags = RTLD_NOW | RTLD_GLOBAL;
  const char *named = getenv("DOALL_MPI_LIBRARY");
  if (named && *named) return dlopen(named, flags);
  bool by_open_mpi = getenv("OMPI_COMM_WORLD_SIZE"), by_mpich = getenv("PMI_RANK");
  void *handle = by_open_mpi || getenv("PMIX_RANK") ? dlopen("libmpi.so.40", flags) : NULL;
  if (!handle && !by_open_mpi) handle = dlopen("libmpich.so.12", flags);
  if (!handle && !by_open_mpi) handle = dlopen("libmpi.so.12", flags);
  return handle || by_mpich ? handle : dlopen("libmpi.so.40", flags);
}

bool mpi_library_load(MpiLibrary *library, doall_error *error) {
  void *handle = open_library();
  bool whole = handle;
#define X(name, parameters) whole = whole && (*(void **)&library->name = dlsym(handle, "MPI_" #name));
  MPI_FUNCTIONS(X)
#undef X
  if (!whole)
    return doall_fail(error, DOALL_UNAVAILABLE,
                      "--mpi needs an MPI library: %s\nhelp: install MPICH or Open MPI (`sudo apt install "
                      "mpich`), or set DOALL_MPI_LIBRARY to the path of yours",
                      dlerror());
  MpiHandle world = (MpiHandle)dlsym(handle, "ompi_mpi_comm_world");
  library->world = world ? world : MPICH_WORLD;
  library->byte = world ? (MpiHandle)dlsym(handle, "ompi_mpi_byte") : MPICH_BYTE;
  library->any_source = world ? OPEN_MPI_ANY_SOURCE : MPICH_ANY_SOURCE;
  return true;
}
