// The few functions of MPI that Doall calls. The library is loaded only when it is asked for, so nothing is
// needed to build Doall, and one executable serves both binary interfaces: MPICH's and Open MPI's.
#ifndef DOALL_SPREAD_MPI_LIBRARY_H
#define DOALL_SPREAD_MPI_LIBRARY_H

#include "doall/runtime.h"

// A handle is an int in one interface and a pointer in the other. On the 64-bit little-endian hosts that
// Doall supports, a word holds and passes either.
typedef uintptr_t MpiHandle;

// Room for either interface's status record, which only the library reads.
typedef struct {
  int64_t room[8];
} MpiStatus;

// X(name, parameters)
#define MPI_FUNCTIONS(X)                                                                                     \
  X(Init_thread, (int *, char ***, int, int *))                                                              \
  X(Finalize, (void))                                                                                        \
  X(Comm_rank, (MpiHandle, int *))                                                                           \
  X(Comm_size, (MpiHandle, int *))                                                                           \
  X(Isend, (const void *, int, MpiHandle, int, int, MpiHandle, MpiHandle *))                                 \
  X(Irecv, (void *, int, MpiHandle, int, int, MpiHandle, MpiHandle *))                                       \
  X(Iallgather, (const void *, int, MpiHandle, void *, int, MpiHandle, MpiHandle, MpiHandle *))              \
  X(Test, (MpiHandle *, int *, MpiStatus *))                                                                 \
  X(Cancel, (MpiHandle *))                                                                                   \
  X(Request_free, (MpiHandle *))                                                                             \
  X(Get_count, (const MpiStatus *, MpiHandle, int *))

typedef struct {
#define X(name, parameters) int(*name) parameters; // NOLINT(bugprone-macro-parentheses)
  MPI_FUNCTIONS(X)
#undef X
  MpiHandle world, byte;
  int any_source;
} MpiLibrary;

// Loads the library that belongs to the launcher of this process, or the one that $DOALL_MPI_LIBRARY names.
bool mpi_library_load(MpiLibrary *library, doall_error *error);

#endif
