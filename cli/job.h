// A compiled entry point with its arguments, ready to be called.
#ifndef DOALL_JOB_H
#define DOALL_JOB_H

#include "cli/options.h"
#include "cli/progress.h"
#include "cli/ranks.h"

typedef struct {
  doall_cluster *cluster; // NULL without --mpi
  doall_context *context;
  const Options *options;
  doall_module *module;
  doall_module *outgrown; // the first, once a second has been compiled to stream; `program` is its
  const doall_program *program;
  doall_value *arguments, *returned;
  Results results;
  Progress *progress;
  int64_t lines, muted; // that this call has printed, and that an earlier attempt at it printed
} Job;

// Compiles, checks the output files, and reads the arguments. With `prints`, the program's lines go to
// standard output. Release the job whether this succeeds or not.
bool job_prepare(Job *job, const Options *options, bool prints, doall_error *error);
bool job_call(Job *job, doall_error *error);
bool job_write_results(Job *job, doall_error *error);
// Releases the arrays that the last call returned.
void job_drop_results(Job *job);
void job_release(Job *job);

#endif
