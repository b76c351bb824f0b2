// `doall run`.
#include "cli/commands.h"
#include "cli/job.h"
#include "cli/output.h"

bool command_run(const Options *options, doall_error *error) {
  Job job;
  bool succeeded = job_prepare(&job, options, true, error) && job_call(&job, error) &&
                   results_print(&job.results, options->json, error) && output_write(&job.results, error);
  job_release(&job);
  return succeeded;
}
