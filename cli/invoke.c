#include "cli/invoke.h"

#include "cli/ranks.h"
#include "cli/results.h"

static void print_help(const Command *command, const char *spelling) {
  printf("usage: %s [OPTION...] %s\n  %s\n\n", spelling, command->operands, command->summary);
  if (command->takes & TAKES_ARGUMENTS)
    puts("Each parameter needs one NAME=VALUE, where the value is:\n"
         "  a literal      n=1e6  x=2.5  flag=true  'a=[[1,2],[3,4]]'\n"
         "  a file         a=data.npy  a=data.npz:KEY  a=table.csv  a=table.csv:HEADING,...  (or .tsv, or "
         ".txt)\n"
         "  made-up data   a=zeros:100  a=random:512x512  k=random:1000:0..256\n");
  options_print_help(command->takes);
}

static void print_dump(void *user, const char *text) { fputs(text, user); }

bool invoke_command(const Command *command, const char *spelling, int count, char **words,
                    doall_error *error) {
  doall_cluster *cluster = NULL;
  bool has_ranks = command->takes & TAKES_PLACES && command->takes & TAKES_ARGUMENTS;
  if (has_ranks && !ranks_join(count, words, &cluster, error)) return false;
  Options options;
  bool succeeded = options_parse(&options, spelling, command->takes, count, words, error);
  options.context.cluster = cluster;
  options.context.threads = ranks_threads(cluster, options.context.threads);
  options.compile.dump = print_dump;
  options.compile.user = stderr;
  if (succeeded && options.help)
    print_help(command, spelling);
  else if (succeeded)
    succeeded = command->run(&options, error);
  options_release(&options);
  return ranks_leave(cluster, succeeded, error);
}

int invoke_finish(bool succeeded, doall_error *error) {
  if (succeeded && results_flush(error)) return DOALL_OK;
  fflush(stdout);
  fprintf(stderr, "%s\n", doall_error_message(error));
  doall_status status = error->status;
  doall_error_clear(error);
  return (int)status;
}
