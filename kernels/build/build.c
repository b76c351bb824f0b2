// The way from options to files, and the kinds that hold one entry point's kernels or IR.
#include "kernels/build/build.h"

#include "frontend/frontend.h"
#include "frontend/ir/print.h"
#include "kernels/build/bundle.h"
#include "kernels/driver/machine.h"
#include "runtime/error.h"

#include <stdlib.h>
#include <string.h>

Contents build_text_contents(const char *text) { return (Contents){text, strlen(text)}; }

void build_add_file(Build *build, const char *path, Contents contents, bool executable) {
  PUSH(build->arena, build->files,
       (doall_built_file){BUILD_TEXT(build, "%s", path),
                          arena_copy(build->arena, contents.bytes, contents.size), contents.size,
                          executable});
}

doall_context *build_context(Build *build) {
  if (!build->context)
    error_report(build->error, build->no_device.status, doall_error_message(&build->no_device));
  return build->context;
}

// Most kinds can be had on a machine with no driver, so the lack of a device matters only if one was named.
static bool find_device(Build *build) {
  doall_context_options options = {.device = build->options->device};
  build->context = doall_context_create(&options, &build->no_device);
  const doall_device *device = build->context ? doall_context_device(build->context) : NULL;
  if (device && device->kind != DOALL_DEVICE_INTERPRETER) build->device = device;
  return !options.device || build_context(build);
}

bool build_translate(Build *build, const char *entry, const Target *target, Translation *translation) {
  doall_compile_options options = build->source;
  if (entry) options.entry = entry;
  options.strict_fp |= target->in_order;
  Aim aim = {.target = *target, .device = build->device};
  doall_module_release(build->translated);
  build->translated = compile_to_text(&options, &aim, translation, build->error);
  if (build->translated) translation->unit->arena.exhausted = build->arena->exhausted;
  return build->translated != NULL;
}

// What `doall run` would compile for, unless the options point to a GPU that need not be here.
static Target choose_target(const Build *build) {
  const Request *request = &build->request;
  doall_mapping mapping = build->options->compile.mapping;
  bool offline = request->names_gpu || (request->emit != EMIT_DEVICE && request->emit < EMIT_EXE);
  if (!offline)
    return build->device ? machine_target(build->device, mapping) : machine_typical_target(mapping);
  Target target = machine_typical_target(mapping == DOALL_MAPPING_DEFAULT ? DOALL_MAPPING_GPU : mapping);
  if (request->emit == EMIT_AMDGPU || request->emit == EMIT_SPIRV) target.nvidia = 0;
  return target;
}

static bool emit_kernels(Build *build) {
  Target target = choose_target(build);
  Translation translation;
  if (!build_translate(build, NULL, &target, &translation)) return false;
  const char *output = build->options->output, *text = translation.emitted.kernels;
  if (!text) text = "// This entry point has no kernels: all of it runs on the host.\n";
  if (build->request.emit == EMIT_IR) text = ir_print(translation.unit, translation.entry);
  if (build->request.binaries.count == 0) {
    build_add_file(build, output, build_text_contents(text), false);
    return true;
  }
  doall_binary binary;
  if (!binary_make(build, build->request.binaries.items[0], text, &binary)) return false;
  const char *manifest = manifest_write(build, &translation, &binary);
  if (!manifest) return false;
  build_add_file(build, output, (Contents){(const char *)binary.bytes, binary.size}, false);
  build_add_file(build, BUILD_TEXT(build, "%s.json", output), build_text_contents(manifest), false);
  return true;
}

static bool emit(Build *build) {
  switch (build->request.emit) {
  case EMIT_EXE: return link_executable(build);
  case EMIT_LIB: return link_library(build);
  case EMIT_C: return link_source(build);
  default: return emit_kernels(build);
  }
}

// The file is compiled many times but read once, since it may be a pipe, or be saved meanwhile.
static bool read_source(Build *build) {
  build->source = build->options->compile;
  if (build->source.text || !build->source.path) return true;
  Source source = {0};
  LoadStatus status = frontend_read(&build->unit, &(LoadRequest){.path = build->source.path}, &source, NULL);
  build->source.text = source.text;
  return status == LOAD_OK ||
         error_report(build->error, status == LOAD_REJECTED ? DOALL_REJECTED : DOALL_BAD_INPUT,
                      build->unit.messages.text);
}

// The arenas jump back here when memory runs out.
static bool run_build(Build *build) {
  jmp_buf exhausted;
  build->arena->exhausted = &exhausted;
  if (setjmp(exhausted)) return error_out_of_memory(build->error);
  if (!request_read(build) || !read_source(build)) return false;
  build->description = doall_describe(&build->source, build->error);
  return build->description && find_device(build) && emit(build);
}

doall_product *doall_build(const doall_build_options *options, doall_error *error) {
  Build *build = malloc(sizeof *build);
  if (!build) {
    error_out_of_memory(error);
    return NULL;
  }
  *build = (Build){.arena = &build->unit.arena, .options = options, .error = error};
  bool built = run_build(build);
  workspace_remove(build);
  doall_module_release(build->translated);
  doall_context_release(build->context);
  doall_error_clear(&build->no_device);
  if (!built) {
    doall_product_release(&build->product);
    return NULL;
  }
  build->product = (doall_product){build->files.items, build->files.count, build->description->sources,
                                   build->description->source_count};
  return &build->product;
}

void doall_product_release(doall_product *product) {
  Build *build = (Build *)product;
  if (!build) return;
  doall_description_release(build->description);
  arena_release(build->arena);
  free(build);
}
