#include "cli/options.h"

#include "cli/number.h"

#include <stdlib.h>
#include <string.h>

typedef enum {
  OPTION_ENTRY,
  OPTION_DEFINE,
  OPTION_STRICT_FP,
  OPTION_OUTPUT,
  OPTION_DEVICE,
  OPTION_MPI,
  OPTION_STREAM,
  OPTION_MAPPING,
  OPTION_THREADS,
  OPTION_GRAIN,
  OPTION_RUNS,
  OPTION_PROFILE,
  OPTION_TRACE,
  OPTION_BUDGET,
  OPTION_JSON,
  OPTION_DOT,
  OPTION_GRAPH,
  OPTION_HTML,
  OPTION_CHECK,
  OPTION_STDIO,
  OPTION_PRODUCT,
  OPTION_EMIT,
  OPTION_ARCH,
  OPTION_EMBED,
  OPTION_PREFIX,
  OPTION_DEPFILE,
  OPTION_HELP,
  OPTION_COUNT,
} OptionName;

typedef struct {
  const char *brief, *name, *value; // `brief` and `value` may be NULL
  int group;                        // the Takes of which a command needs one for it, or 0
  const char *help;
} Option;

static const Option table[OPTION_COUNT] = {
    [OPTION_ENTRY] = {"-e", "--entry", "NAME", TAKES_SOURCE,
                      "the entry point; by default main, else the last function"},
    [OPTION_DEFINE] = {"-D", "--define", "NAME=VALUE", TAKES_SOURCE, "override a type or a const"},
    [OPTION_STRICT_FP] = {NULL, "--strict-fp", NULL, TAKES_SOURCE, "no regrouping and no fused multiply-add"},
    [OPTION_OUTPUT] = {"-o", "--output", "NAME=PATH", TAKES_ARGUMENTS,
                       "write a result to a .npy, .npz, .csv, .tsv, .txt or .png file"},
    [OPTION_DEVICE] = {NULL, "--device", "DEVICE", TAKES_ARGUMENTS | TAKES_BUILD | TAKES_PLACES,
                       "an index, gpu, cpu, part of a name, or interp; 0,1 for several"},
    [OPTION_MPI] = {NULL, "--mpi", NULL, TAKES_PLACES, "split the work between the ranks of mpirun"},
    [OPTION_STREAM] = {NULL, "--stream", NULL, TAKES_PLACES,
                       "be ready from the start for arrays that outgrow the device"},
    [OPTION_MAPPING] = {NULL, "--mapping", "cpu|gpu", TAKES_MAPPING,
                        "the style of kernel; even tiny loops become kernels"},
    [OPTION_THREADS] = {NULL, "--threads", "N", TAKES_ARGUMENTS, "use at most N threads of a CPU"},
    [OPTION_GRAIN] = {NULL, "--grain", "OPERATIONS", TAKES_SOURCE,
                      "the least work for a task; by default 400000"},
    [OPTION_RUNS] = {NULL, "--runs", "N", TAKES_RUNS, "time N calls; by default half a second's worth"},
    [OPTION_PROFILE] = {NULL, "--profile", NULL, TAKES_PROFILE,
                        "give the time, launches and bytes of each kernel"},
    [OPTION_TRACE] = {NULL, "--trace", "OUT", TAKES_PROFILE,
                      "write the launches of one call as a Chrome trace"},
    [OPTION_BUDGET] = {NULL, "--budget", "SECONDS", TAKES_BUDGET, "how long to search; by default 30"},
    [OPTION_JSON] = {NULL, "--json", NULL, TAKES_JSON, "print one line of JSON"},
    [OPTION_DOT] = {NULL, "--dot", NULL, TAKES_PICTURES, "print a graph, for Graphviz"},
    [OPTION_GRAPH] = {NULL, "--graph", "data|control|tasks", TAKES_PICTURES, "which graph; by default data"},
    [OPTION_HTML] = {NULL, "--html", "OUT", TAKES_PICTURES, "write one page with all the pictures"},
    [OPTION_CHECK] = {NULL, "--check", NULL, TAKES_FILES, "change nothing, and fail if a file would change"},
    [OPTION_STDIO] = {NULL, "--stdio", NULL, TAKES_PIPES, "the default, which some editors spell out"},
    [OPTION_PRODUCT] = {"-o", "--output", "OUT", TAKES_BUILD, "the file to write, or - for standard output"},
    [OPTION_EMIT] = {NULL, "--emit", "KIND", TAKES_BUILD,
                     "exe (the default), lib, c, opencl, ir, ptx, cubin, amdgpu, spirv or device"},
    [OPTION_ARCH] = {NULL, "--arch", "ARCH,...", TAKES_BUILD,
                     "sm_90, gfx90a, x86-64-v3, native and the like"},
    [OPTION_EMBED] = {NULL, "--embed", "KIND,...", TAKES_BUILD,
                      "binaries to carry: ptx, cubin, amdgpu, spirv or device"},
    [OPTION_PREFIX] = {NULL, "--prefix", "NAME", TAKES_BUILD, "the start of the names in a header"},
    [OPTION_DEPFILE] = {NULL, "--depfile", "PATH", TAKES_BUILD, "list the source files, for make or ninja"},
    [OPTION_HELP] = {"-h", "--help", NULL, 0, "print this help"},
};

enum { LARGEST_COUNT = 100000000, USAGE_WIDTH = 30 };

static bool is_taken(const Option *option, int takes) { return !option->group || option->group & takes; }

void options_print_help(int takes) {
  puts("options:");
  for (const Option *option = table; option < table + OPTION_COUNT; option++) {
    if (!is_taken(option, takes)) continue;
    char usage[2 * USAGE_WIDTH];
    snprintf(usage, sizeof usage, "%s%s%s %s", option->brief ? option->brief : "",
             option->brief ? ", " : "    ", option->name, option->value ? option->value : "");
    printf("  %-*s  %s\n", USAGE_WIDTH, usage, option->help);
  }
}

const char *options_value_of(const char *word, const char *name) {
  size_t length = strlen(name);
  return strncmp(word, name, length) == 0 && word[length] == '=' ? word + length + 1 : NULL;
}

// A value may be attached to its option, as in --entry=f and -Dreal=f64.
static const Option *find_option(const char *word, int takes, const char **attached) {
  for (const Option *option = table; option < table + OPTION_COUNT; option++) {
    *attached = NULL;
    if (!is_taken(option, takes)) continue;
    if (strcmp(word, option->name) == 0 || (option->brief && strcmp(word, option->brief) == 0)) return option;
    if (!option->value) continue;
    *attached = option->brief && strncmp(word, option->brief, 2) == 0 ? word + 2
                                                                      : options_value_of(word, option->name);
    if (*attached) return option;
  }
  return NULL;
}

static bool is_binding(const char *word) { return word[0] != '=' && strchr(word, '='); }

static bool add_binding(WordList *list, const char *word) {
  list->items[list->count++] = word;
  return is_binding(word);
}

static bool parse_count(const char *text, int *count) {
  Integer value = 0;
  if (number_parse_integer(text, &value) != NUMBER_OK || value < 1 || value > LARGEST_COUNT) return false;
  *count = (int)value;
  return true;
}

// The library takes 0 for its default, and half an operation is as little as none.
static bool parse_grain(const char *text, double *grain) {
  Integer value = 0;
  if (number_parse_integer(text, &value) != NUMBER_OK || value < 0) return false;
  *grain = value ? (double)value : 0.5;
  return true;
}

static bool parse_seconds(const char *text, double *seconds) {
  doall_scalar value;
  if (number_parse(text, DOALL_F64, &value) != NUMBER_OK) return false;
  *seconds = value.f64;
  return *seconds > 0 && *seconds <= LARGEST_COUNT;
}

static bool parse_graph(const char *text, doall_graph *graph) {
  static const char *const names[] = {
      [DOALL_GRAPH_DATA] = "data", [DOALL_GRAPH_CONTROL] = "control", [DOALL_GRAPH_TASKS] = "tasks"};
  for (*graph = DOALL_GRAPH_DATA; *graph <= DOALL_GRAPH_TASKS; ++*graph)
    if (strcmp(text, names[*graph]) == 0) return true;
  return false;
}

// A second list would silently replace the first, so it is refused.
static bool set_list(const char **list, const char *value) {
  bool is_first = !*list;
  *list = value;
  return is_first && *value;
}

// Returns whether the value is one that the option takes.
static bool apply(Options *options, OptionName name, const char *value) {
  switch (name) {
  case OPTION_ENTRY: options->compile.entry = value; break;
  case OPTION_DEFINE: return add_binding(&options->defines, value);
  case OPTION_STRICT_FP: options->compile.strict_fp = true; break;
  case OPTION_OUTPUT: return add_binding(&options->outputs, value);
  case OPTION_DEVICE: options->context.device = value; break;
  case OPTION_MPI:
  case OPTION_STREAM: options->compile.spread = true; break;
  case OPTION_MAPPING:
    options->compile.mapping = strcmp(value, "gpu") == 0 ? DOALL_MAPPING_GPU : DOALL_MAPPING_CPU;
    return strcmp(value, "gpu") == 0 || strcmp(value, "cpu") == 0;
  case OPTION_THREADS: return parse_count(value, &options->context.threads);
  case OPTION_GRAIN: return parse_grain(value, &options->compile.grain);
  case OPTION_RUNS: return parse_count(value, &options->runs);
  case OPTION_PROFILE: options->profile = true; break;
  case OPTION_TRACE: options->trace = value; return *value;
  case OPTION_BUDGET: return parse_seconds(value, &options->budget);
  case OPTION_JSON: options->json = true; break;
  case OPTION_HELP: options->help = true; break;
  case OPTION_DOT: options->dot = true; break;
  case OPTION_GRAPH: options->dot = true; return parse_graph(value, &options->graph);
  case OPTION_HTML: options->html = value; return *value;
  case OPTION_CHECK: options->check = true; break;
  case OPTION_PRODUCT: options->build.output = value; return *value;
  case OPTION_EMIT: options->build.emit = value; break;
  case OPTION_ARCH: return set_list(&options->build.arch, value);
  case OPTION_EMBED: return set_list(&options->build.embed, value);
  case OPTION_PREFIX: options->build.prefix = value; break;
  case OPTION_DEPFILE: options->depfile = value; return *value;
  case OPTION_STDIO:
  case OPTION_COUNT: break;
  }
  return true;
}

typedef struct {
  Options *options;
  const char *command;
  int takes;
  char **next, **end;
  doall_error *error;
} Parser;

static bool parse_option(Parser *parser, const char *word) {
  const char *value = NULL;
  const Option *option = find_option(word, parser->takes, &value);
  if (!option)
    return doall_fail(parser->error, DOALL_BAD_INPUT, "`%s` has no option `%s`\nhelp: see `%s --help`",
                      parser->command, word, parser->command);
  if (option->value && !value) {
    if (parser->next == parser->end)
      return doall_fail(parser->error, DOALL_BAD_INPUT, "`%s` needs a value: %s %s", word, word,
                        option->value);
    value = *parser->next++;
  }
  if (!value) value = "";
  if (apply(parser->options, (OptionName)(option - table), value)) return true;
  if (*value && strstr(option->value, ",..."))
    return doall_fail(parser->error, DOALL_BAD_INPUT,
                      "`%s` is given twice\nhelp: give it one list, with commas", option->name);
  return doall_fail(parser->error, DOALL_BAD_INPUT, "`%s` takes %s, not `%s`", option->name,
                    strcmp(option->value, "N") == 0 ? "a whole number from 1 to 10^8" : option->value, value);
}

static bool parse_operand(Parser *parser, const char *word) {
  Options *options = parser->options;
  if (parser->takes & TAKES_SOURCE && !options->compile.path) {
    options->compile.path = word;
    return true;
  }
  if (parser->takes & TAKES_FILES) {
    options->arguments.items[options->arguments.count++] = word;
    return true;
  }
  if (!(parser->takes & TAKES_ARGUMENTS))
    return doall_fail(parser->error, DOALL_BAD_INPUT, "`%s` does not expect `%s`\nhelp: see `%s --help`",
                      parser->command, word, parser->command);
  return add_binding(&options->arguments, word) ||
         doall_fail(parser->error, DOALL_BAD_INPUT,
                    "the argument `%s` has no name\nhelp: write NAME=VALUE, in quotes if it has spaces",
                    word);
}

bool options_parse(Options *options, const char *command, int takes, int count, char **words,
                   doall_error *error) {
  *options = (Options){.compile.path = takes & TAKES_NO_FILE ? command : NULL};
  WordList *lists[] = {&options->defines, &options->arguments, &options->outputs};
  for (size_t index = 0; index < sizeof lists / sizeof lists[0]; index++) {
    lists[index]->items = calloc((size_t)count + 1, sizeof(char *));
    if (!lists[index]->items) return doall_fail(error, DOALL_RUN_FAILED, "out of memory");
  }
  Parser parser = {options, command, takes, words, words + count, error};
  for (bool only_operands = false; parser.next < parser.end;) {
    const char *word = *parser.next++;
    bool is_option = !only_operands && word[0] == '-' && (word[1] || !(takes & TAKES_FILES));
    if (is_option && strcmp(word, "--") == 0)
      only_operands = true;
    else if (!(is_option ? parse_option(&parser, word) : parse_operand(&parser, word)))
      return false;
  }
  options->compile.defines = options->defines.items;
  options->compile.define_count = options->defines.count;
  bool has_source =
      takes & TAKES_FILES ? options->arguments.count > 0 : !(takes & TAKES_SOURCE) || options->compile.path;
  if (options->help || has_source) return true;
  return doall_fail(error, DOALL_BAD_INPUT, "`%s` needs a source file\nhelp: see `%s --help`", command,
                    command);
}

void options_release(Options *options) {
  free(options->defines.items);
  free(options->arguments.items);
  free(options->outputs.items);
}
