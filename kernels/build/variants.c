// Decides which kinds of machine a bundle is compiled for, and compiles each entry point for them.
#include "kernels/build/bundle.h"

#include "kernels/driver/machine.h"
#include "runtime/bundle.h"

#include <string.h>

// What nearly every GPU offers, for those that offer less than is typical.
enum { MODEST_GROUP_LIMIT = 256, MODEST_LOCAL_BYTES = 32 << 10 };

typedef struct {
  doall_variant facts;
  Target target;
  bool embeds; // the others run too seldom to be worth a binary
  bool spread;
} Plan;
typedef LIST(Plan) Plans;

static Plan new_plan(doall_style style, bool always_launches, doall_level level) {
  Target target = machine_portable_target(style == DOALL_STYLE_GPU ? DOALL_MAPPING_GPU : DOALL_MAPPING_CPU,
                                          bundle_vector_bytes(level));
  target.always_launch = always_launches;
  target.in_order = style == DOALL_STYLE_IN_ORDER;
  Plan plan = {.facts = {.style = style, .always_launches = always_launches, .level = level},
               .target = target};
  if (style == DOALL_STYLE_GPU) {
    plan.facts.group_limit = target.group_limit;
    plan.facts.local_bytes = target.local_bytes;
  }
  return plan;
}

static Plan modest(Plan plan) {
  plan.target.group_limit = plan.facts.group_limit = MODEST_GROUP_LIMIT;
  plan.target.local_bytes = plan.facts.local_bytes = MODEST_LOCAL_BYTES;
  return plan;
}

static void plan_style(Build *build, Plans *plans, doall_style style, bool always_launches, bool is_main) {
  const Request *request = &build->request;
  doall_level highest = style == DOALL_STYLE_CPU && is_main ? request->highest : request->lowest;
  for (doall_level level = request->lowest; level <= highest; level++) {
    Plan plan = new_plan(style, always_launches, level);
    if (style == DOALL_STYLE_GPU) PUSH(build->arena, *plans, modest(plan));
    plan.embeds = is_main;
    PUSH(build->arena, *plans, plan);
  }
}

// An executable takes --mpi and several devices, and streams. A few variants serve all machines for that.
static void plan_spread(Build *build, Plans *plans, doall_style style, bool always_launches) {
  const Request *request = &build->request;
  doall_level levels[] = {request->lowest,
                          request->highest < DOALL_LEVEL_AVX2 ? request->highest : DOALL_LEVEL_AVX2};
  int count = style == DOALL_STYLE_CPU && levels[1] > levels[0] ? 2 : 1;
  for (int index = 0; index < count; index++) {
    Plan plan = new_plan(style, always_launches, levels[index]);
    plan.spread = true;
    PUSH(build->arena, *plans, style == DOALL_STYLE_GPU ? modest(plan) : plan);
  }
}

static bool wants_gpu_binary(const Request *request) {
  EACH (wanted, request->binaries)
    if (wanted->kind != DOALL_BINARY_DEVICE) return true;
  return false;
}

// A C file holds one variant. Its vectors work on any processor, so it is not held to the level of their
// width, and the flags that it is compiled with are not ours to choose.
static Plan plan_source(const Build *build, doall_style asked) {
  const Request *request = &build->request;
  doall_style usual = wants_gpu_binary(request) ? DOALL_STYLE_GPU : DOALL_STYLE_CPU;
  doall_level level = request->highest > request->lowest ? DOALL_LEVEL_AVX2 : request->lowest;
  Plan plan = new_plan(asked ? asked : usual, asked != DOALL_STYLE_ANY, level);
  if (plan.facts.style == DOALL_STYLE_GPU && !request->names_gpu) plan = modest(plan);
  plan.facts.level = DOALL_LEVEL_BASE;
  plan.target.host_may_overflow = true;
  plan.embeds = true;
  return plan;
}

static Plans plan_variants(Build *build) {
  doall_style asked = (doall_style)build->options->compile.mapping;
  Plans plans = {0};
  if (build->request.emit == EMIT_C) {
    PUSH(build->arena, plans, plan_source(build, asked));
    return plans;
  }
  for (doall_style style = DOALL_STYLE_CPU; style <= DOALL_STYLE_GPU; style++) {
    if (!asked || asked == style) plan_style(build, &plans, style, asked != DOALL_STYLE_ANY, true);
    if ((!asked || asked == style) && build->request.emit == EMIT_EXE)
      plan_spread(build, &plans, style, asked != DOALL_STYLE_ANY);
    // An executable takes --mapping too.
    if (!asked && build->request.emit == EMIT_EXE) plan_style(build, &plans, style, true, false);
  }
  plan_style(build, &plans, DOALL_STYLE_IN_ORDER, false, false);
  return plans;
}

// Code that is the same for wider vectors has none, and gains nothing from instructions beyond AVX2's.
static bool can_serve(const Part *part, const Part *wanted) {
  bool level_serves =
      part->level == wanted->level || (part->level == DOALL_LEVEL_AVX2 && wanted->level > part->level);
  return level_serves && part->strict_fp == wanted->strict_fp && strcmp(part->host, wanted->host) == 0;
}

static Part *find_part(Build *build, Bundle *bundle, const Entry *entry, Part wanted) {
  EACH (variant, entry->variants)
    if (can_serve(variant->part, &wanted)) return variant->part;
  Part *part = arena_copy(build->arena, &wanted, sizeof wanted);
  part->symbol = BUILD_TEXT(build, "doall_part_%s_%d", bundle->prefix, bundle->parts.count);
  part->host = BUILD_TEXT(build, "%s", wanted.host);
  part->kernels = wanted.kernels ? BUILD_TEXT(build, "%s", wanted.kernels) : NULL;
  PUSH(build->arena, bundle->parts, part);
  return part;
}

// Whether this is the variant that the device at hand would run.
static bool runs_here(const Build *build, const Plan *plan) {
  const Request *request = &build->request;
  if (request->emit == EMIT_C) return true;
  bool on_gpu = doall_context_device(build->context)->kind == DOALL_DEVICE_GPU;
  if (!plan->facts.always_launches && on_gpu != (plan->facts.style == DOALL_STYLE_GPU)) return false;
  doall_level level = bundle_host_level();
  return plan->facts.style == DOALL_STYLE_GPU ||
         plan->facts.level == (level < request->highest ? level : request->highest);
}

static bool embed(Build *build, const Plan *plan, Part *part) {
  if (!plan->embeds || !part->kernels || part->binaries.count > 0) return true;
  EACH (wanted, build->request.binaries) {
    bool from_driver = wanted->kind == DOALL_BINARY_DEVICE;
    if (from_driver && !build_context(build)) return false;
    bool meets_gpu = plan->facts.style == DOALL_STYLE_GPU || plan->facts.always_launches;
    if (!(from_driver ? runs_here(build, plan) : meets_gpu)) continue;
    doall_binary binary;
    if (!binary_make(build, *wanted, part->kernels, &binary)) return false;
    PUSH(build->arena, part->binaries, binary);
  }
  return true;
}

static bool compile_entry(Build *build, Bundle *bundle, const doall_signature *signature, Plans plans) {
  Entry entry = {.signature = signature};
  EACH (plan, plans) {
    Translation translation;
    build->source.spread = plan->spread;
    if (!build_translate(build, signature->name, &plan->target, &translation)) return false;
    Part *part = find_part(build, bundle, &entry,
                           (Part){.host = translation.emitted.host,
                                  .kernels = translation.emitted.kernels,
                                  .level = plan->facts.level,
                                  .strict_fp = translation.unit->strict_fp,
                                  .has_tasks = translation.unit->forks});
    if (!embed(build, plan, part)) return false;
    PUSH(build->arena, entry.variants, (Variant){plan->facts, part});
  }
  PUSH(build->arena, bundle->entries, entry);
  return true;
}

bool variants_compile(Build *build, Bundle *bundle) {
  const doall_description *description = build->description;
  const char *chosen = build->options->compile.entry;
  bool takes_all = !chosen && build->request.emit != EMIT_C;
  if (!chosen && description->default_entry) chosen = description->default_entry->name;
  Plans plans = plan_variants(build);
  for (int index = 0; index < description->function_count; index++) {
    const doall_signature *function = &description->functions[index];
    bool is_chosen = chosen && strcmp(function->name, chosen) == 0;
    if (!takes_all && !is_chosen) continue;
    if (is_chosen) bundle->default_entry = bundle->entries.count;
    if (!compile_entry(build, bundle, function, plans)) return false;
  }
  // The compiler itself says best why there is nothing to build.
  Translation translation;
  return bundle->entries.count > 0 || build_translate(build, NULL, &plans.items[0].target, &translation);
}
