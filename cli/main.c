// The `doall` command: finds the command, and turns its failure into a message and an exit status.
#include "cli/commands.h"
#include "cli/invoke.h"

#include <string.h>

static bool command_check(const Options *options, doall_error *error) {
  return doall_check(&options->compile, error);
}

static const Command commands[] = {
    {"run", "FILE [NAME=VALUE...]", "compile and run an entry point", TAKES_RUNNING, command_run},
    {"check", "FILE", "check a program's syntax, types and claims", TAKES_SOURCE, command_check},
    {"explain", "FILE", "say which loops run in parallel, and why",
     TAKES_SOURCE | TAKES_MAPPING | TAKES_JSON | TAKES_PICTURES | TAKES_PLACES, command_explain},
    {"build", "FILE -o OUT", "make an executable, a library or a GPU binary",
     TAKES_SOURCE | TAKES_MAPPING | TAKES_BUILD, command_build},
    {"bench", "FILE [NAME=VALUE...]", "time an entry point",
     TAKES_SOURCE | TAKES_ARGUMENTS | TAKES_MAPPING | TAKES_RUNS | TAKES_PROFILE | TAKES_PLACES | TAKES_JSON,
     command_bench},
    {"tune", "FILE [NAME=VALUE...]", "search tile sizes for this device, and remember them",
     TAKES_RUNNING | TAKES_BUDGET, command_tune},
    {"devices", "", "list the devices, marking the default", TAKES_JSON, command_devices},
    {"fmt", "FILE...", "lay source files out, in place; - is standard input", TAKES_FILES, command_format},
    {"lsp", "", "serve an editor, over standard input and output", TAKES_PIPES, command_lsp},
};

enum { COMMAND_COUNT = sizeof commands / sizeof *commands, LONGEST_SPELLING = 32 };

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

static bool run_command(const Command *command, int count, char **words, doall_error *error) {
  char spelling[LONGEST_SPELLING];
  snprintf(spelling, sizeof spelling, "doall %s", command->name);
  return invoke_command(command, spelling, count, words, error);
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
  return invoke_finish(dispatch(words[1], count - 2, words + 2, &error), &error);
}
