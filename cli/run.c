// `doall run`.
#include "cli/commands.h"
#include "cli/job.h"

bool command_run(const Options *options, doall_error *error) {
  Job job;
  bool succeeded = job_prepare(&job, options, true, error);
  progress_set(job.progress, "running");
  succeeded = succeeded && job_call(&job, error);
  progress_set(job.progress, NULL);
  succeeded = succeeded && ranks_print(job.cluster, &job.results, options->json, error) &&
              job_write_results(&job, error);
  job_release(&job);
  return succeeded;
}
