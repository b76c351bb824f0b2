// Makes an executable, a shared library or one C file of a bundle. The runtime comes from an object file
// inside the compiler itself, so nothing has to be found on disk, wherever Doall is installed.
#include "kernels/build/bundle.h"

#include "kernels/driver/native.h"
#include "kernels/library/library.h"
#include "runtime/context.h"

#include <string.h>

extern const char embedded_runtime[], embedded_runtime_end[];

// runtime/bundle.c tests for these features.
#define AVX2_FLAGS "-march=x86-64 -mavx2 -mfma -mbmi -mbmi2 -mpopcnt"
static const char *const level_flags[] = {
#ifdef __x86_64__
    "-march=x86-64", AVX2_FLAGS, AVX2_FLAGS " -mavx512f -mavx512bw -mavx512dq -mavx512vl"
#else
    "", "", ""
#endif
};

static bool start_part(Build *build, const Part *part, ToolRun *run) {
  CommandLine command = {0};
  char *source = workspace_write(build, "c", build_text_contents(part->host));
  if (!source || !native_compiler(build->arena, &command, build->error)) return false;
  *run = (ToolRun){.product = workspace_path(build, "o"), .log = workspace_path(build, "log")};
  native_add_flags(build->arena, &command, part->strict_fp);
  if (part->has_tasks) native_add_task_flags(build->arena, &command);
  tool_add_words(build->arena, &command, level_flags[part->level], " ");
  char *rest[] = {BUILD_TEXT(build, "-Ddoall_entry=%s", part->symbol), "-c", source, "-o",
                  BUILD_TEXT(build, "%s", run->product)};
  for (size_t index = 0; index < sizeof rest / sizeof *rest; index++)
    PUSH(build->arena, command, rest[index]);
  return tool_start(build->arena, command, run, build->error);
}

// Compiles the parts, one on each core, and adds their objects to the command that links them.
static bool compile_parts(Build *build, const Bundle *bundle, CommandLine *command) {
  ToolRun *runs = NEW_ARRAY(build->arena, ToolRun, bundle->parts.count);
  int cores = context_threads(0), started = 0;
  bool compiled = true;
  for (int finished = 0;; finished++) {
    while (compiled && started < bundle->parts.count && started - finished < cores) {
      compiled = start_part(build, bundle->parts.items[started], &runs[started]);
      started += compiled;
    }
    if (finished == started) return compiled;
    compiled &= native_finish(build->arena, &runs[finished], command->items[0], build->error);
    PUSH(build->arena, *command, BUILD_TEXT(build, "%s", runs[finished].product));
  }
}

static bool has_tasks(const Bundle *bundle) {
  EACH (part, bundle->parts)
    if ((*part)->has_tasks) return true;
  return false;
}

// GCC has no flag for a static libgomp, but it looks in our folder first, and there finds a linker script
// that names the archive. Clang asks for a library of another name, and is not affected.
static bool prefer_static_openmp(Build *build, CommandLine *command) {
  static const char script[] = "INPUT(-l:libgomp.a)\n";
  if (!workspace_open(build)) return false;
  PUSH(build->arena, *command, BUILD_TEXT(build, "-L%s", build->folder));
  return tool_write_file(BUILD_TEXT(build, "%s/libgomp.so", build->folder), script, strlen(script),
                         build->error);
}

// Links the parts, the C of `glue` and the object file `support` with a command that has been started.
static bool link_into(Build *build, const Bundle *bundle, CommandLine command, const char *glue,
                      Contents support, const char *path) {
  char *source = workspace_write(build, "c", build_text_contents(glue));
  char *object = workspace_write(build, "o", support);
  if (!source || !object || !compile_parts(build, bundle, &command)) return false;
  PUSH(build->arena, command, source);
  PUSH(build->arena, command, object);
  if (has_tasks(bundle)) native_add_task_flags(build->arena, &command);
  // The loader is asked for by its full name, so that its development package is not needed.
  tool_add_words(build->arena, &command,
                 "-O2 -fPIC -Wl,--as-needed -l:libOpenCL.so.1 -lm -ldl -pthread " DOALL_LINK_FLAGS, " ");
  const char *advice =
      "linking needs GCC or Clang, and the package ocl-icd-libopencl1; with those, this is a "
      "bug in Doall, so please report it";
  Contents linked = workspace_read(build, workspace_make(build, command, "out", advice));
  if (linked.bytes) build_add_file(build, path, linked, true);
  return linked.bytes != NULL;
}

bool link_executable(Build *build) {
  const doall_build_options *options = build->options;
  if (!options->launcher)
    return doall_fail(build->error, DOALL_BAD_INPUT, "an executable needs the launcher of the doall command");
  Bundle bundle = {.prefix = "main"};
  CommandLine command = {0};
  if (!native_compiler(build->arena, &command, build->error) || !variants_compile(build, &bundle))
    return false;
  if (!prefer_static_openmp(build, &command)) return false;
  Text glue = {0};
  const char *const headers[] = {library_types_h, library_program_h, library_runtime_h, library_bundle_h};
  for (size_t index = 0; index < sizeof headers / sizeof *headers; index++)
    library_paste(build->arena, &glue, headers[index]);
  BUILD_APPEND(build, &glue, "%s", tables_write(build, &bundle, "const doall_bundle doall_built_bundle"));
  return link_into(build, &bundle, command, glue.text, (Contents){options->launcher, options->launcher_size},
                   options->output);
}

// The path of the output, without this extension if it has it.
static const char *output_stem(Build *build, const char *extension) {
  const char *output = build->options->output, *dot = strrchr(output, '.');
  return dot && strcmp(dot, extension) == 0 ? BUILD_TEXT(build, "%.*s", (int)(dot - output), output) : output;
}

static const char *write_glue(Build *build, const Bundle *bundle, const Interface *interface) {
  Text glue = {0};
  BUILD_APPEND(build, &glue, "%s\n", interface->header);
  library_paste(build->arena, &glue, library_bundle_h);
  BUILD_APPEND(build, &glue, "%s%s",
               tables_write(build, bundle, "static const doall_bundle doall_built_bundle"),
               interface->functions);
  return glue.text;
}

// Every library exports the runtime's API. The dynamic loader gives all callers the first copy, so libraries
// in one program share contexts and arrays.
static const char *write_exports(Build *build, const Bundle *bundle, const Interface *interface) {
  Text text = {0};
  BUILD_APPEND(build, &text, "{\nglobal:\n  doall_*;\n");
  EACH (name, interface->exported) BUILD_APPEND(build, &text, "  %s;\n", *name);
  BUILD_APPEND(build, &text, "local:\n");
  EACH (part, bundle->parts) BUILD_APPEND(build, &text, "  %s;\n", (*part)->symbol);
  BUILD_APPEND(build, &text, "  *;\n};\n");
  return workspace_write(build, "map", build_text_contents(text.text));
}

bool link_library(Build *build) {
  const char *stem = output_stem(build, ".so");
  Bundle bundle = {.prefix = interface_prefix(build, stem)};
  CommandLine command = {0};
  if (!bundle.prefix || !native_compiler(build->arena, &command, build->error) ||
      !variants_compile(build, &bundle))
    return false;
  Interface interface = interface_write(build, &bundle);
  const char *exports = write_exports(build, &bundle, &interface);
  if (!exports) return false;
  tool_add_words(build->arena, &command, "-shared -Xlinker", " ");
  PUSH(build->arena, command, BUILD_TEXT(build, "--version-script=%s", exports));
  Contents runtime = {embedded_runtime, (size_t)(embedded_runtime_end - embedded_runtime)};
  if (!link_into(build, &bundle, command, write_glue(build, &bundle, &interface), runtime,
                 BUILD_TEXT(build, "%s.so", stem)))
    return false;
  build_add_file(build, BUILD_TEXT(build, "%s.h", stem), build_text_contents(interface.header), false);
  return true;
}

// The library that generated code starts with has more than any one program uses, and OpenMP is optional.
#define IGNORE(warning) "#pragma GCC diagnostic ignored \"-W" warning "\"\n"
static const char no_warnings[] = IGNORE("unused-function") IGNORE("unused-parameter")
    IGNORE("unused-variable") IGNORE("missing-field-initializers") IGNORE("unknown-pragmas");

static const char no_contraction[] = "#ifdef __clang__\n#pragma STDC FP_CONTRACT OFF\n#else\n"
                                     "#pragma GCC optimize(\"fp-contract=off\")\n#endif\n";

bool link_source(Build *build) {
  const char *stem = output_stem(build, ".c");
  Bundle bundle = {.prefix = interface_prefix(build, stem)};
  if (!bundle.prefix || !variants_compile(build, &bundle)) return false;
  Interface interface = interface_write(build, &bundle);
  const Part *part = bundle.parts.items[0];
  const char *source = BUILD_TEXT(
      build,
      "// Generated by Doall %s. Compile it with GCC or Clang, best with -O3, -fopenmp and your -march,\n"
      "// and link it with `pkg-config --libs doall-runtime`.\n%s%s#define doall_entry %s\n\n%s\n%s",
      doall_version(), no_warnings, part->strict_fp ? no_contraction : "", part->symbol, part->host,
      write_glue(build, &bundle, &interface));
  build_add_file(build, build->options->output, build_text_contents(source), false);
  build_add_file(build, BUILD_TEXT(build, "%s.h", stem), build_text_contents(interface.header), false);
  return true;
}
