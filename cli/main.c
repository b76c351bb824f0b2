// The `doall` command: finds the command, and turns its failure into a message and an exit status.
#include "cli/commands.h"
#include "cli/results.h"

#include <string.h>

typedef struct {
  const char *name, *operands, *summary;
  int takes;
  bool (*run)(const Options *options, doall_error *error);
} Command;

static bool command_check(const Options *options, doall_error *error) {
  return doall_check(&options->compile, error);
}

static const Command commands[] = {
    {"run", "FILE [NAME=VALUE...]", "compile and run an entry point",
     TAKES_SOURCE | TAKES_ARGUMENTS | TAKES_MAPPING | TAKES_JSON, command_run},
    {"check", "FILE", "check a program's syntax, types and claims", TAKES_SOURCE, command_check},
    {"explain", "FILE", "say which loops run in parallel, and why",
     TAKES_SOURCE | TAKES_MAPPING | TAKES_JSON | TAKES_PICTURES, command_explain},
    {"bench", "FILE [NAME=VALUE...]", "time an entry point",
     TAKES_SOURCE | TAKES_ARGUMENTS | TAKES_MAPPING | TAKES_RUNS | TAKES_JSON, command_bench},
    {"devices", "", "list the devices, marking the default", TAKES_JSON, command_devices},
    {"fmt", "FILE...", "lay source files out, in place; - is standard input", TAKES_FILES, command_format},
    {"lsp", "", "serve an editor, over standard input and output", TAKES_PIPES, command_lsp},
};

enum { COMMAND_COUNT = sizeof commands / sizeof *commands };

static void print_overview(FILE *stream) {
  fputs("Doall compiles loops over arrays into parallel code for CPUs and GPUs.\n\n"
        "usage: doall COMMAND [OPTION...]\n\ncommands:\n",
        stream);
  for (const Command *command = commands; command < commands + COMMAND_COUNT; command++)
    fprintf(stream, "  %-8s %-21s %s\n", command->name, command->operands, command->summary);
  fputs("\n`doall COMMAND --help` lists a command's options, and `doall --version` prints the version.\n\n"
        "exit status: 0 success, 1 the program is rejected, 2 wrong usage or unreadable input,\n"
        "             3 an error in the running program, 4 a device or a tool is missing or failed\n",
        stream);
}

static void print_help(const Command *command) {
  printf("usage: doall %s [OPTION...] %s\n  %s\n\n", command->name, command->operands, command->summary);
  if (command->takes & TAKES_ARGUMENTS)
    puts("Each parameter needs one NAME=VALUE, where the value is:\n"
         "  a literal      n=1e6  x=2.5  flag=true  'a=[[1,2],[3,4]]'\n"
         "  a file         a=data.npy  a=table.csv  (or .tsv, or .txt)\n"
         "  made-up data   a=zeros:100  a=random:512x512  k=random:1000:0..256\n");
  options_print_help(command->takes);
}

static void print_dump(void *user, const char *text) { fputs(text, user); }

static bool run_command(const Command *command, int count, char **words, doall_error *error) {
  Options options;
  bool succeeded = options_parse(&options, command->name, command->takes, count, words, error);
  options.compile.dump = print_dump;
  options.compile.user = stderr;
  if (succeeded && options.help)
    print_help(command);
  else if (succeeded)
    succeeded = command->run(&options, error);
  options_release(&options);
  return succeeded;
}

static bool dispatch(const char *name, int count, char **words, doall_error *error) {
  if (strcmp(name, "help") == 0 && count > 0) return dispatch(words[0], 1, (char *[]){"--help"}, error);
  for (const Command *command = commands; command < commands + COMMAND_COUNT; command++)
    if (strcmp(name, command->name) == 0) return run_command(command, count, words, error);
  if (strcmp(name, "--version") == 0)
    printf("doall %s\n", doall_version());
  else if (strcmp(name, "--help") == 0 || strcmp(name, "-h") == 0 || strcmp(name, "help") == 0)
    print_overview(stdout);
  else if (strstr(name, ".doall"))
    return doall_fail(error, DOALL_BAD_INPUT, "a command must come first\nhelp: doall run %s", name);
  else
    return doall_fail(error, DOALL_BAD_INPUT,
                      "this version of doall has no command `%s`\nhelp: `doall --help` lists its commands",
                      name);
  return true;
}

int main(int count, char **words) {
  if (count < 2) {
    print_overview(stderr);
    return DOALL_BAD_INPUT;
  }
  doall_error error = {0};
  if (dispatch(words[1], count - 2, words + 2, &error) && results_flush(&error)) return DOALL_OK;
  fflush(stdout);
  fprintf(stderr, "%s\n", doall_error_message(&error));
  doall_status status = error.status;
  doall_error_clear(&error);
  return (int)status;
}
