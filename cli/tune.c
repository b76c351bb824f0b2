// `doall tune`. Progress goes to standard error, and the outcome to standard output.
#include "doall/tune.h"
#include "cli/commands.h"
#include "cli/job.h"

static const double default_budget = 30;

static void print_trial(void *user, const doall_trial *trial) {
  static const char *const verdicts[] = {[DOALL_TRIAL_DEFAULT] = "defaults",
                                         [DOALL_TRIAL_FASTER] = "best so far",
                                         [DOALL_TRIAL_NO_FASTER] = "no faster",
                                         [DOALL_TRIAL_WRONG] = "other results",
                                         [DOALL_TRIAL_FAILED] = "failed"};
  char time[DOALL_SCALAR_TEXT] = "";
  if (trial->seconds > 0) snprintf(time, sizeof time, "%.4g ms", 1000 * trial->seconds);
  fprintf(stderr, "[%5.1f of %g s] %12s  %-*s%s\n", trial->elapsed, *(const double *)user, time,
          *trial->settings ? 15 : 0, verdicts[trial->verdict], trial->settings);
}

static void print_json(const doall_tuning *tuning, const char *device) {
  printf(
      "{\"settings\": \"%s\", \"median_s\": %.9g, \"default_s\": %.9g, \"candidates\": %d, \"finished\": %s, "
      "\"device\": ",
      tuning->settings, tuning->seconds, tuning->default_seconds, tuning->trial_count,
      tuning->finished ? "true" : "false");
  results_print_json_string(device);
  puts("}");
}

static void print_outcome(const doall_tuning *tuning, const char *name, const char *device) {
  printf("%s on %s: ", name, device);
  if (*tuning->settings)
    printf("%.2f times as fast as the defaults, with %s\nThis is stored, for run, bench, build and Python.\n",
           tuning->default_seconds / tuning->seconds, tuning->settings);
  else if (tuning->finished && tuning->setting_count == 0)
    puts("there are no tile or work-group sizes to tune.");
  else
    printf("the defaults stay, since none of %d candidates was clearly faster.\n", tuning->trial_count);
  if (!tuning->finished) puts("The time ran out; a larger --budget, or smaller arguments, would try more.");
}

static bool tune(Job *job, const Options *options, doall_error *error) {
  double budget = options->budget > 0 ? options->budget : default_budget;
  doall_tune_options settings = {budget, print_trial, &budget};
  doall_tuning tuning;
  progress_set(job->progress, NULL);
  if (!doall_tune(job->context, &options->compile, job->arguments, &settings, &tuning, error)) return false;
  const char *device = doall_context_device(job->context)->name;
  if (options->json)
    print_json(&tuning, device);
  else
    print_outcome(&tuning, job->program->name, device);
  return results_flush(error);
}

bool command_tune(const Options *options, doall_error *error) {
  Job job;
  bool succeeded = job_prepare(&job, options, false, error) && tune(&job, options, error) &&
                   (options->outputs.count == 0 || (job_call(&job, error) && job_write_results(&job, error)));
  job_release(&job);
  return succeeded;
}
