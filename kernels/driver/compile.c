// The pipeline, from source text to a module.
#include "kernels/driver/compile.h"

#include "frontend/base/guard.h"
#include "frontend/depend/depend.h"
#include "frontend/frontend.h"
#include "frontend/ir/interpret.h"
#include "frontend/ir/print.h"
#include "frontend/ir/verify.h"
#include "frontend/ir/walk.h"
#include "kernels/driver/describe.h"
#include "kernels/driver/machine.h"
#include "kernels/driver/native.h"
#include "kernels/driver/nvidia.h"
#include "kernels/driver/observe.h"
#include "kernels/driver/recall.h"
#include "kernels/driver/streaming.h"
#include "kernels/explain/explain.h"
#include "kernels/kernels.h"
#include "kernels/spread/spread.h"
#include "kernels/stencil/stencil.h"
#include "kernels/tune/stored.h"
#include "runtime/context.h"
#include "runtime/error.h"

#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>

struct doall_module {
  // First, so that each leads back to the module that holds it.
  union {
    doall_explanation explanation;
    doall_description description;
  };
  Unit unit;     // empty once compiled, unless the interpreter needs its IR
  void *library; // the host code
  doall_function *function;
  Streaming *streaming; // its other form, or NULL
  Observer *observer;   // may be NULL
  char *observed;       // its text
  const Aim *aim;       // while compiling; NULL for the context's device as it is
  Translation translation;
};

typedef struct Compilation {
  const doall_compile_options *options;
  bool (*goal)(struct Compilation *compilation);
  doall_context *context; // NULL when only checking or explaining
  doall_module *module;
  Unit *unit;
  IrProgram program;
  IrFunction *entry;
  const char *record; // where the cache remembers this request, or NULL
  doall_error *error;
} Compilation;

// The settings for developers are lists of words with commas between them.
static bool setting_has(const char *name, const char *word) {
  const char *setting = getenv(name);
  return setting && strstr(setting, word);
}

static bool dumps(const Compilation *compilation, const char *stage) {
  return compilation->options->dump && setting_has("DOALL_DUMP", stage);
}

static void dump(const Compilation *compilation, const char *text) {
  if (text) compilation->options->dump(compilation->options->user, text);
}

static bool reject(const Compilation *compilation, doall_status status) {
  return error_report(compilation->error, status, compilation->unit->messages.text);
}

static bool finish_stage(const Compilation *compilation, const char *stage) {
  Unit *unit = compilation->unit;
  if (unit->error_count > 0) return reject(compilation, DOALL_REJECTED);
  if (dumps(compilation, stage)) dump(compilation, ir_print(unit, compilation->entry));
  if (!setting_has("DOALL_VERIFY", "1") || ir_verify(unit, compilation->entry)) return true;
  report_note(unit, "found in the %s IR", stage);
  return reject(compilation, DOALL_UNAVAILABLE);
}

static bool check(Compilation *compilation) {
  const doall_compile_options *options = compilation->options;
  if (!options->path && !options->text)
    return doall_fail(compilation->error, DOALL_BAD_INPUT, "there is neither a path nor a text to compile");
  LoadRequest request = {.path = options->path ? options->path : "source.doall",
                         .text = options->text,
                         .defines = options->defines,
                         .define_count = options->define_count};
  const Observer *observer = compilation->module->observer;
  if (observer) {
    request.unsaved = observer->unsaved;
    request.unsaved_count = observer->unsaved_count;
    request.index = observer->index;
  }
  LoadStatus status = frontend_load(compilation->unit, &request, &compilation->program);
  if (status != LOAD_OK)
    return reject(compilation, status == LOAD_REJECTED ? DOALL_REJECTED : DOALL_BAD_INPUT);
  return depend_judge_claims(compilation->unit, &compilation->program) || reject(compilation, DOALL_REJECTED);
}

static bool choose_entry(Compilation *compilation) {
  const char *name = compilation->options->entry;
  Text names = {0};
  compilation->entry = name ? NULL : compilation->program.default_entry;
  EACH (function, compilation->program.functions) {
    if ((*function)->called) continue;
    if (name && !compilation->entry && strcmp((*function)->name, name) == 0) compilation->entry = *function;
    text_append(&compilation->unit->arena, &names, "%s%s", names.text ? ", " : "", (*function)->name);
  }
  if (compilation->entry) return true;
  if (!name || !names.text)
    return doall_fail(compilation->error, DOALL_BAD_INPUT, "the file has no function to run");
  return doall_fail(compilation->error, DOALL_BAD_INPUT,
                    "there is no function `%s`\nhelp: the functions are %s", name, names.text);
}

static const doall_program *exported_program(const Compilation *compilation) {
  void *library = compilation->module->library;
  const doall_program *program = library ? dlsym(library, "doall_entry") : NULL;
  if (!program)
    doall_fail(compilation->error, DOALL_UNAVAILABLE, "the compiled program exports no entry point");
  return program;
}

static const doall_program *load_native(const Compilation *compilation, Emitted emitted) {
  if (dumps(compilation, "host")) dump(compilation, emitted.host);
  if (dumps(compilation, "kernels")) dump(compilation, emitted.kernels);
  const doall_compile_options *options = compilation->options;
  bool launches = options->expects_launches || options->mapping != DOALL_MAPPING_DEFAULT;
  NativeRequest request = {emitted.host, launches ? emitted.kernels : NULL, compilation->context};
  const char *name = NULL;
  compilation->module->library = native_load(compilation->unit, &request, &name, compilation->error);
  const doall_program *program = exported_program(compilation);
  if (program && compilation->record) recall_store(compilation->unit, compilation->record, options, name);
  return program;
}

static bool is_interpreted(const Compilation *compilation) {
  return compilation->context && doall_context_device(compilation->context)->kind == DOALL_DEVICE_INTERPRETER;
}

static bool plan(const Compilation *compilation, bool in_order) {
  if (!finish_stage(compilation, "lowered")) return false;
  depend_settle_claims(compilation->unit, compilation->entry, !in_order);
  if (!finish_stage(compilation, "settled")) return false;
  if (in_order) return true;
  schedule_program(compilation->unit, compilation->entry);
  if (is_interpreted(compilation) && setting_has("DOALL_INTERPRET", "tiled"))
    stencil_tile_all(compilation->unit, compilation->entry);
  return finish_stage(compilation, "scheduled");
}

// A tuning is stored under the lowered function, so this comes before planning.
static bool choose_tuning(const Compilation *compilation, const Aim *aim, Target *target) {
  const char *path =
      aim->device ? stored_path(compilation->unit, compilation->entry, aim->device, target) : NULL;
  compilation->module->translation.tuning_path = path;
  if (aim->keeps_tuning) return true;
  const char *setting = getenv("DOALL_TUNING");
  if (!setting) target->tuning = stored_read(path, target);
  return !setting || tuning_parse(&target->tuning, setting) ||
         doall_fail(compilation->error, DOALL_BAD_INPUT,
                    "DOALL_TUNING is `%s`, which has an unknown setting or value\n"
                    "help: write settings as `doall tune` prints them, such as group=128,run=8",
                    setting);
}

static bool generate(const Compilation *compilation, const Aim *aim, Emitted *emitted) {
  Unit *unit = compilation->unit;
  Target *target = arena_copy(&unit->arena, &aim->target, sizeof aim->target);
  if (!choose_tuning(compilation, aim, target) || !plan(compilation, target->in_order)) return false;
  // The mappings leave a function whose arrays may overlap exactly as it is.
  IrFunctions functions = ir_reachable(unit, compilation->entry);
  EACH (function, functions) (*function)->overlapping |= target->in_order;
  unit->spread = compilation->options->spread && !target->in_order;
  map_program(unit, compilation->entry, target);
  if (!finish_stage(compilation, "mapped")) return false;
  *emitted = emit_program(unit, compilation->entry, target);
  return unit->error_count == 0 || reject(compilation, DOALL_REJECTED);
}

static const doall_program *interpret(const Compilation *compilation) {
  bool scheduled = setting_has("DOALL_INTERPRET", "scheduled");
  if (!plan(compilation, !scheduled)) return NULL;
  if (scheduled && setting_has("DOALL_INTERPRET", "backward"))
    return ir_backward_interpreter(compilation->unit, compilation->entry);
  return ir_interpreter(compilation->unit, compilation->entry);
}

static const doall_program *translate(const Compilation *compilation) {
  const doall_device *device = doall_context_device(compilation->context);
  if (device->kind == DOALL_DEVICE_INTERPRETER) return interpret(compilation);
  const Aim usual = {machine_target(device, compilation->options->mapping), device, false};
  Aim aim = compilation->module->aim ? *compilation->module->aim : usual;
  aim.target.nvidia = nvidia_probe(compilation->context, aim.target.nvidia);
  Emitted emitted;
  return generate(compilation, &aim, &emitted) ? load_native(compilation, emitted) : NULL;
}

static bool translate_for_target(Compilation *compilation) {
  doall_module *module = compilation->module;
  if (!choose_entry(compilation)) return false;
  module->translation = (Translation){.unit = compilation->unit, .entry = compilation->entry};
  return generate(compilation, module->aim, &module->translation.emitted);
}

static bool check_only(Compilation *compilation) {
  return !compilation->options->entry || choose_entry(compilation);
}

static bool describe(Compilation *compilation) {
  compilation->module->description = describe_program(compilation->unit, &compilation->program);
  return true;
}

static bool finish_observing(const Compilation *compilation, const Target *target) {
  doall_module *module = compilation->module;
  const char *text = module->observer->finish(module->observer, target, compilation->error);
  if (!text) return false;
  if (compilation->unit->error_count > 0) return reject(compilation, DOALL_REJECTED);
  module->observed = strdup(text);
  return module->observed || error_out_of_memory(compilation->error);
}

static bool explain(Compilation *compilation) {
  if (!choose_entry(compilation)) return false;
  Unit *unit = compilation->unit;
  Explainer *explainer = explain_lowered(unit, compilation->entry);
  Observer *observer = compilation->module->observer;
  if (observer) observer->start(observer, explainer);
  depend_settle_claims(unit, compilation->entry, true);
  schedule_program(unit, compilation->entry);
  if (!finish_stage(compilation, "scheduled")) return false;
  explain_scheduled(explainer);
  Target target = machine_typical_target(compilation->options->mapping);
  Account account = compilation->options->spread ? spread_account(unit, compilation->entry, &target)
                                                 : (Account){.text = ""};
  map_program(unit, compilation->entry, &target);
  doall_explanation *explanation = &compilation->module->explanation;
  *explanation = explain_mapped(explainer);
  explanation->listing = arena_format(&unit->arena, "%s%s", explanation->listing, account.text);
  explanation->splits = account.reports;
  explanation->split_count = account.count;
  return finish_stage(compilation, "mapped") && (!observer || finish_observing(compilation, &target));
}

static bool create_function(const Compilation *compilation, const doall_program *program) {
  if (program)
    compilation->module->function = doall_function_create(compilation->context, program, compilation->error);
  return compilation->module->function != NULL;
}

static bool compile(Compilation *compilation) {
  return choose_entry(compilation) && create_function(compilation, translate(compilation));
}

// Loads what the same request gave last time, unless a source has changed or the stages are to be dumped.
static bool recall(Compilation *compilation) {
  if (is_interpreted(compilation) || compilation->module->aim || dumps(compilation, "")) return false;
  Unit *unit = compilation->unit;
  compilation->record = recall_path(unit, compilation->options, doall_context_device(compilation->context));
  const char *name = compilation->record ? recall_library(unit, compilation->record) : NULL;
  if (name) compilation->module->library = native_reload(&unit->arena, name);
  return compilation->module->library;
}

static bool reach_goal(void *context) {
  Compilation *compilation = context;
  return compilation->goal == compile && recall(compilation)
             ? create_function(compilation, exported_program(compilation))
             : check(compilation) && compilation->goal(compilation);
}

static bool compile_into(doall_module *module, doall_context *context, const doall_compile_options *options,
                         bool (*goal)(Compilation *), doall_error *error) {
  module->unit.strict_fp = options->strict_fp;
  module->unit.grain = options->grain;
  Compilation compilation = {.options = options,
                             .context = context,
                             .module = module,
                             .unit = &module->unit,
                             .goal = goal,
                             .error = error};
  GuardOutcome outcome = guard_run(&module->unit, reach_goal, &compilation);
  if (outcome == GUARD_NO_MEMORY) return error_out_of_memory(error);
  if (outcome == GUARD_TOO_LARGE)
    return doall_fail(error, DOALL_REJECTED,
                      "this program needs more than %d MiB to compile, which is a limit of the compiler\n"
                      "help: put repeated statements in a loop, or run its parts as separate entry points",
                      ARENA_LIMIT_MIB);
  return outcome == GUARD_SUCCEEDED;
}

bool doall_check(const doall_compile_options *options, doall_error *error) {
  doall_module module = {0};
  bool accepted = compile_into(&module, NULL, options, check_only, error);
  arena_release(&module.unit.arena);
  return accepted;
}

static doall_module *new_module(doall_context *context, const doall_compile_options *options, const Aim *aim,
                                bool (*goal)(Compilation *), doall_error *error) {
  doall_module *module = calloc(1, sizeof *module);
  if (module) module->aim = aim;
  if (module && compile_into(module, context, options, goal, error)) return module;
  if (!module) error_out_of_memory(error);
  doall_module_release(module);
  return NULL;
}

doall_description *doall_describe(const doall_compile_options *options, doall_error *error) {
  return (doall_description *)new_module(NULL, options, NULL, describe, error);
}

void doall_description_release(doall_description *description) {
  doall_module_release((doall_module *)description);
}

doall_explanation *doall_explain(const doall_compile_options *options, doall_error *error) {
  return (doall_explanation *)new_module(NULL, options, NULL, explain, error);
}

char *observe_plan(const doall_compile_options *options, Observer *observer, doall_error *error) {
  doall_module module = {.observer = observer};
  compile_into(&module, NULL, options, explain, error);
  arena_release(&module.unit.arena);
  return module.observed;
}

void doall_explanation_release(doall_explanation *explanation) {
  doall_module_release((doall_module *)explanation);
}

doall_module *compile_on_device(doall_context *context, const doall_compile_options *options, const Aim *aim,
                                doall_error *error) {
  doall_module *module = new_module(context, options, aim, compile, error);
  if (module && module->library) arena_release(&module->unit.arena);
  return module;
}

doall_module *doall_compile(doall_context *context, const doall_compile_options *options,
                            doall_error *error) {
  doall_compile_options own = *options;
  own.spread |= context->link || context->peer;
  doall_module *module = compile_on_device(context, &own, NULL, error);
  if (module && module->library && !own.spread) module->streaming = streaming_offer(module->function, &own);
  return module;
}

doall_module *compile_to_text(const doall_compile_options *options, const Aim *aim, Translation *translation,
                              doall_error *error) {
  doall_module *module = new_module(NULL, options, aim, translate_for_target, error);
  if (module) *translation = module->translation;
  return module;
}

void doall_module_release(doall_module *module) {
  if (!module) return;
  doall_function_release(module->function);
  streaming_release(module->streaming);
  if (module->library) dlclose(module->library);
  arena_release(&module->unit.arena);
  free(module);
}

doall_function *doall_module_function(doall_module *module) { return module->function; }

const char *doall_version(void) { return DOALL_VERSION; }
