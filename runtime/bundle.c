// Chooses, for each entry point of a built program, the variant that suits this machine.
#include "runtime/bundle.h"

#include "runtime/call.h"
#include "runtime/error.h"

#include <stdlib.h>

struct doall_library {
  doall_context *context;
  const doall_bundle *bundle;
  doall_style style;
  pthread_mutex_t lock;
  // Two for each entry point, the second being the one that streams. Each is NULL until it is needed, so one
  // that cannot run here spoils no other.
  doall_function *functions[];
};

// These are the features that kernels/build/link.c lets the C compiler use.
static doall_level processor_level(void) {
#ifdef __x86_64__
  __builtin_cpu_init();
  if (!__builtin_cpu_supports("avx2") || !__builtin_cpu_supports("fma") || !__builtin_cpu_supports("bmi") ||
      !__builtin_cpu_supports("bmi2"))
    return DOALL_LEVEL_BASE;
  bool wide = __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512bw") &&
              __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512vl");
  return wide ? DOALL_LEVEL_AVX512 : DOALL_LEVEL_AVX2;
#else
  return DOALL_LEVEL_BASE;
#endif
}

doall_level bundle_host_level(void) {
  const char *setting = getenv("DOALL_VECTOR_BYTES");
  long allowed = setting ? strtol(setting, NULL, 10) : 0;
  doall_level level = processor_level();
  while (allowed > 0 && level > DOALL_LEVEL_BASE && bundle_vector_bytes(level) > allowed) level--;
  return level;
}

static doall_style wanted_style(const doall_library *library) {
  doall_device_kind kind = library->context->device.facts.kind;
  if (kind == DOALL_DEVICE_INTERPRETER) return DOALL_STYLE_IN_ORDER;
  if (library->style != DOALL_STYLE_ANY) return library->style;
  return kind == DOALL_DEVICE_GPU ? DOALL_STYLE_GPU : DOALL_STYLE_CPU;
}

// How well a variant serves, or 0 if it cannot. Either mapping is right on any device that has room for it.
static int merit(const doall_library *library, const doall_variant *variant, bool spread) {
  const doall_device *device = &library->context->device.facts;
  doall_style wanted = wanted_style(library);
  bool insists = library->style != DOALL_STYLE_ANY;
  if (variant->style != wanted && (insists || wanted == DOALL_STYLE_IN_ORDER)) return 0;
  if (variant->style == DOALL_STYLE_IN_ORDER) return 1;
  if (variant->group_limit > device->group_limit || variant->local_bytes > device->local_bytes) return 0;
  if (variant->program->spreads && !spread) return 0;
  return 2 + 4 * variant->program->spreads + 2 * (variant->style == wanted) +
         (variant->always_launches == insists);
}

static const doall_variant *choose(const doall_library *library, const doall_bundled_entry *entry,
                                   bool spread, doall_error *error) {
  doall_level level = bundle_host_level();
  const doall_variant *best = NULL;
  bool fits_host = false;
  for (const doall_variant *each = entry->variants; each < entry->variants + entry->variant_count; each++) {
    if (each->level > level) continue;
    fits_host = true;
    if (merit(library, each, spread) >= (best ? merit(library, best, spread) : 1)) best = each;
  }
  if (best) return best;
  if (!fits_host)
    doall_fail(error, DOALL_UNAVAILABLE,
               "`%s` was built for instructions that this processor lacks\n"
               "help: build it again without naming a processor in --arch",
               entry->name);
  else
    doall_fail(error, DOALL_UNAVAILABLE,
               "`%s` was built without code that suits the device `%s` and the options given\n"
               "help: an executable or a library that is built without --mapping carries every style",
               entry->name, library->context->device.facts.name);
  return NULL;
}

doall_library *doall_library_create(doall_context *context, const doall_bundle *bundle, doall_style style,
                                    doall_error *error) {
  if (!error_check_created(error, context, "context")) return NULL;
  if (bundle->format != DOALL_BUNDLE_FORMAT) {
    doall_fail(error, DOALL_UNAVAILABLE,
               "this code and the runtime come from different versions of Doall\n"
               "help: build all the Doall libraries of a program with one version");
    return NULL;
  }
  doall_library *library =
      calloc(1, sizeof *library + sizeof(doall_function *) * 2 * (size_t)bundle->entry_count);
  if (!library) {
    error_out_of_memory(error);
    return NULL;
  }
  *library = (doall_library){.context = context, .bundle = bundle, .style = style};
  pthread_mutex_init(&library->lock, NULL);
  context_lock(context);
  context->references++;
  context_unlock(context);
  return library;
}

void doall_library_release(doall_library *library) {
  if (!library) return;
  for (int slot = 0; slot < 2 * library->bundle->entry_count; slot++)
    doall_function_release(library->functions[slot]);
  doall_context_release(library->context);
  pthread_mutex_destroy(&library->lock);
  free(library);
}

static doall_function *find_streaming(void *owner, doall_function *plain, doall_error *error);

static bool has_spread_variant(const doall_library *library, const doall_bundled_entry *entry) {
  for (const doall_variant *each = entry->variants; each < entry->variants + entry->variant_count; each++)
    if (each->program->spreads && each->level <= bundle_host_level() && merit(library, each, true))
      return true;
  return false;
}

static doall_function *bind(doall_library *library, int slot, doall_error *error) {
  const doall_bundled_entry *entry = &library->bundle->entries[slot / 2];
  bool spread = slot % 2 || library->context->link || library->context->peer;
  const doall_variant *variant = choose(library, entry, spread, error);
  doall_function *function =
      variant ? doall_function_create(library->context, variant->program, error) : NULL;
  if (!function) return NULL;
  function->binaries = (Binaries){variant->binaries, variant->binary_count};
  if (!spread && has_spread_variant(library, entry))
    function->streaming = (StreamingForm){find_streaming, library};
  return function;
}

static doall_function *function_in(doall_library *library, int slot, doall_error *error) {
  if (!error_check_created(error, library, "module")) return NULL;
  pthread_mutex_lock(&library->lock);
  if (!library->functions[slot]) library->functions[slot] = bind(library, slot, error);
  doall_function *function = library->functions[slot];
  pthread_mutex_unlock(&library->lock);
  return function;
}

static doall_function *find_streaming(void *owner, doall_function *plain, doall_error *error) {
  doall_library *library = owner;
  int slot = 0;
  pthread_mutex_lock(&library->lock);
  while (library->functions[slot] != plain) slot += 2;
  pthread_mutex_unlock(&library->lock);
  return function_in(library, slot + 1, error);
}

doall_function *doall_library_function(doall_library *library, int entry, doall_error *error) {
  return function_in(library, 2 * entry, error);
}

doall_function *doall_library_streaming_function(doall_library *library, int entry, doall_error *error) {
  return function_in(library, 2 * entry + 1, error);
}
