// Writes the header of a library, and the typed functions that it declares.
//
//   fn scale(inout x: f32[n], by: f32) -> f32      becomes
//   bool PREFIX_scale(PREFIX_module *module, doall_array *x, float by, float *result, doall_error *error)
#include "kernels/build/bundle.h"

#include "kernels/emit/spelling.h"
#include "kernels/emit/writer.h"
#include "kernels/library/library.h"

#include <string.h>

static const char *const c_types[DOALL_TYPE_COUNT] = {"bool",     "int8_t",  "int16_t",  "int32_t",
                                                      "int64_t",  "uint8_t", "uint16_t", "uint32_t",
                                                      "uint64_t", "float",   "double"};

// What C++ reserves beyond C, and the macros of standard headers that look like names. Each is between
// spaces.
static const char reserved[] =
    " I and and_eq assert bitand bitor catch class co_await co_return co_yield compl concept const_cast "
    "consteval constinit decltype delete dynamic_cast explicit export friend import mutable namespace new "
    "noexcept noreturn not not_eq operator or or_eq protected public reinterpret_cast requires static_assert "
    "static_cast stderr stdin stdout template this thread_local throw try typeid typename using va_list "
    "virtual "
    "xor xor_eq ";

typedef struct {
  Build *build;
  const char *prefix, *module; // the second is the type
  Text declarations, functions;
  Names globals;
} Author;

static bool is_taken(Build *build, Names taken, const char *name) {
  EACH (other, taken)
    if (strcmp(*other, name) == 0) return true;
  size_t length = strlen(name);
  return strstr(reserved, BUILD_TEXT(build, " %s ", name)) ||
         (length > 2 && !strcmp(name + length - 2, "_t"));
}

static const char *claim_name(Build *build, Names *taken, const char *name) {
  while (is_taken(build, *taken, name)) name = BUILD_TEXT(build, "%s_", name);
  PUSH(build->arena, *taken, name);
  return name;
}

const char *interface_prefix(Build *build, const char *stem) {
  const char *given = build->options->prefix, *slash = strrchr(stem, '/');
  const char *name = slash ? slash + 1 : stem;
  // The file libstats.so is the library stats, but library.so is no library rary.
  if (build->request.emit == EMIT_LIB && !strncmp(name, "lib", 3) && name[3] &&
      strncmp(name, "librar", 6) != 0)
    name += 3 + strspn(name + 3, "_-");
  const char *prefix = spell_word(&build->unit, given ? given : name);
  bool is_ours = !strncasecmp(prefix, "doall", 5) && strchr("_", prefix[5]);
  if (!given) return is_ours ? BUILD_TEXT(build, "my_%s", prefix) : prefix;
  if (!is_ours && strcmp(prefix, given) == 0) return prefix;
  doall_fail(build->error, DOALL_BAD_INPUT,
             "`%s` cannot start the names in a header\n"
             "help: a prefix has letters, digits and underscores, starts with a letter, and is not doall",
             given);
  return NULL;
}

// A comment ends only at a newline, provided that no line ends in a backslash or holds another line end.
static void write_comment(Author *author, Text *text, const char *words) {
  while (words && *words) {
    size_t length = strcspn(words, "\n");
    char *line = BUILD_TEXT(author->build, "%.*s", (int)length, words);
    words += length + (words[length] == '\n');
    for (char *next = line; *next; next++)
      if ((unsigned char)*next < ' ' || (next[0] == '?' && next[1] == '?')) *next = ' ';
    while (length > 0 && strchr("\\ ", line[length - 1])) line[--length] = '\0';
    BUILD_APPEND(author->build, text, "//%s%s\n", length ? " " : "", line);
  }
}

// The parts of one typed function.
typedef struct {
  Names names;
  Text parameters, arguments, afterwards;
} Wrapper;

static const char *member(const doall_parameter *parameter) {
  return doall_type_name(parameter->type == DOALL_BOOL ? DOALL_U8 : parameter->type);
}

static const char *declare(Build *build, Wrapper *wrapper, const doall_parameter *parameter,
                           bool by_pointer) {
  const char *name = claim_name(build, &wrapper->names, spell_identifier(&build->unit, parameter->name));
  BUILD_APPEND(build, &wrapper->parameters, ",\n    %s%s%s",
               parameter->rank ? "doall_array *" : BUILD_TEXT(build, "%s ", c_types[parameter->type]),
               by_pointer ? "*" : "", name);
  return name;
}

static void pass_parameter(Build *build, Wrapper *wrapper, const doall_parameter *parameter, int index) {
  bool by_pointer = parameter->inout && parameter->rank == 0;
  const char *name = declare(build, wrapper, parameter, by_pointer);
  if (parameter->rank)
    BUILD_APPEND(build, &wrapper->arguments, "{.array = %s}, ", name);
  else
    BUILD_APPEND(build, &wrapper->arguments, "{.scalar.%s = %s%s}, ", member(parameter),
                 by_pointer ? "*" : "", name);
  if (by_pointer)
    BUILD_APPEND(build, &wrapper->afterwards, "  *%s = arguments[%d].scalar.%s;\n", name, index,
                 member(parameter));
}

static void pass_result(Build *build, Wrapper *wrapper, const doall_parameter *result, int index) {
  const char *name = declare(build, wrapper, result, true);
  if (result->rank)
    BUILD_APPEND(build, &wrapper->afterwards,
                 "  if (%s) *%s = results[%d].array;\n  else doall_array_release(results[%d].array);\n", name,
                 name, index, index);
  else
    BUILD_APPEND(build, &wrapper->afterwards, "  if (%s) *%s = results[%d].scalar.%s;\n", name, name, index,
                 member(result));
}

static void write_function(Author *author, const doall_signature *signature, int number) {
  Build *build = author->build;
  Wrapper wrapper = {0};
  const char *const ours[] = {"module", "error", author->module};
  for (size_t index = 0; index < sizeof ours / sizeof *ours; index++)
    PUSH(build->arena, wrapper.names, ours[index]);
  for (int index = 0; index < signature->parameter_count; index++)
    pass_parameter(build, &wrapper, &signature->parameters[index], index);
  for (int index = 0; index < signature->result_count; index++)
    pass_result(build, &wrapper, &signature->results[index], index);
  const char *name =
      claim_name(build, &author->globals, BUILD_TEXT(build, "%s_%s", author->prefix, signature->name));
  const char *head = BUILD_TEXT(build, "bool %s(\n    %s *module%s,\n    doall_error *error)", name,
                                author->module, text_of(wrapper.parameters));

  BUILD_APPEND(build, &author->declarations, "\n");
  write_comment(author, &author->declarations, signature->comment);
  write_comment(author, &author->declarations, BUILD_TEXT(build, "  fn %s", signature->declaration));
  BUILD_APPEND(build, &author->declarations, "%s;\n", head);
  BUILD_APPEND(
      build, &author->functions,
      "\n%s {\n"
      "  doall_function *doall_callee = doall_library_function((doall_library *)module, %d, error);\n"
      "  doall_value arguments[] = {%s{.array = NULL}}, results[%d];\n"
      "  if (!doall_callee || !doall_function_call(doall_callee, arguments, results, error)) return false;\n"
      "%s  return true;\n}\n",
      head, number, text_of(wrapper.arguments), signature->result_count + 1, text_of(wrapper.afterwards));
}

static void write_module(Author *author) {
  Build *build = author->build;
  const char *module = author->module;
  claim_name(build, &author->globals, module);
  const char *create = claim_name(build, &author->globals, BUILD_TEXT(build, "%s_create", module));
  const char *release = claim_name(build, &author->globals, BUILD_TEXT(build, "%s_release", module));
  BUILD_APPEND(
      build, &author->declarations,
      "// The functions below, bound to one context. It keeps the context alive, and may be used from any\n"
      "// thread. Each function builds its kernels when it first needs them.\n"
      "typedef struct %s %s;\n\n"
      "%s *%s(doall_context *context, doall_error *error);\nvoid %s(%s *module);\n",
      module, module, module, create, release, module);
  BUILD_APPEND(
      build, &author->functions,
      "\n%s *%s(doall_context *context, doall_error *error) {\n"
      "  return (%s *)doall_library_create(context, &doall_built_bundle, DOALL_STYLE_ANY, error);\n}\n\n"
      "void %s(%s *module) { doall_library_release((doall_library *)module); }\n",
      module, create, module, release, module);
}

static const char guide[] =
    "//\n"
    "// The functions are at the end of this file, after the runtime's own. To call one:\n"
    "//\n"
    "//   doall_error error = {0};\n"
    "//   doall_context *context = doall_context_create(NULL, &error);\n"
    "//   %1$s *module = %1$s_create(context, &error);\n"
    "//\n"
    "// and make arrays with doall_array_create, or from your own memory with doall_array_wrap.\n"
    "//\n"
    "// A function takes the module, its parameters, a place for each result, and the error. It returns "
    "false\n"
    "// after a failure, which doall_error_message explains, and then writes no result.\n"
    "// - An array must have exactly the declared element type and rank, and belong to the module's "
    "context.\n"
    "// - An inout array changes in place, and an inout scalar is passed by its address.\n"
    "// - The caller owns each array result, which stays on the device until it is read. Give it up with\n"
    "//   doall_array_release. The place for a result that is not wanted may be NULL.\n";

static const char *write_header(Author *author) {
  Build *build = author->build;
  Text text = {0};
  BUILD_APPEND(build, &text, "// %s, generated by Doall %s. Do not edit it.\n", author->prefix,
               doall_version());
  if (*build->description->comment) BUILD_APPEND(build, &text, "//\n");
  write_comment(author, &text, build->description->comment);
  BUILD_APPEND(build, &text, guide, author->module);
  BUILD_APPEND(build, &text, "#ifndef DOALL_BUILT_%s_H\n#define DOALL_BUILT_%s_H\n\n", author->prefix,
               author->prefix);
  library_paste(build->arena, &text, library_types_h);
  library_paste(build->arena, &text, library_program_h);
  library_paste(build->arena, &text, library_runtime_h);
  BUILD_APPEND(build, &text,
               "#ifdef __cplusplus\nextern \"C\" {\n#endif\n\n%s\n#ifdef __cplusplus\n}\n#endif\n\n#endif\n",
               author->declarations.text);
  return text.text;
}

Interface interface_write(Build *build, const Bundle *bundle) {
  Author author = {.build = build, .prefix = bundle->prefix};
  author.module = BUILD_TEXT(build, "%s_module", bundle->prefix);
  write_module(&author);
  EACH (entry, bundle->entries)
    write_function(&author, entry->signature, (int)(entry - bundle->entries.items));
  return (Interface){write_header(&author), author.functions.text, author.globals};
}
