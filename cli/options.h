// The command line, after the name of the command.
#ifndef DOALL_OPTIONS_H
#define DOALL_OPTIONS_H

#include "doall/build.h"
#include "doall/explain.h"

// What a command accepts.
typedef enum {
  TAKES_SOURCE = 1,    // a file, and the options of the front end
  TAKES_ARGUMENTS = 2, // NAME=VALUE, and the options of running
  TAKES_RUNS = 4,
  TAKES_JSON = 8,
  TAKES_MAPPING = 16,
  TAKES_BUDGET = 1 << 9,
  TAKES_PICTURES = 1 << 10,
  TAKES_FILES = 1 << 11, // any number, which go to `arguments`
  TAKES_PIPES = 1 << 12,
  TAKES_BUILD = 1 << 13,
  TAKES_NO_FILE = 1 << 14, // though it takes the other options of a source: the program is built in
  TAKES_PROFILE = 1 << 20,
  TAKES_PLACES = 1 << 21, // the options that split a program between places
  TAKES_RUNNING = TAKES_SOURCE | TAKES_ARGUMENTS | TAKES_MAPPING | TAKES_JSON | TAKES_PLACES,
} Takes;

typedef struct {
  const char **items; // the program's own words
  int count;
} WordList;

typedef struct {
  doall_compile_options compile;
  doall_context_options context;
  doall_build_options build; // only its own texts
  const char *depfile;
  WordList defines, arguments, outputs; // each NAME=VALUE
  int runs;                             // 0 when not given
  double budget;                        // in seconds; 0 when not given
  const char *html;                     // where the page goes, or NULL
  const char *trace;                    // likewise the trace
  doall_graph graph;
  bool dot, check, json, profile, help;
} Options;

// `command` is as the user spells it, and `takes` is a union of Takes. Release the options whether this
// succeeds or not.
bool options_parse(Options *options, const char *command, int takes, int count, char **words,
                   doall_error *error);
void options_release(Options *options);
void options_print_help(int takes);

// The VALUE of a word NAME=VALUE that has this name, or else NULL.
const char *options_value_of(const char *word, const char *name);

#endif
