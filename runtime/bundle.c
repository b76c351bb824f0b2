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
  doall_function *functions[]; // each NULL until it is needed, so one that cannot run here spoils no other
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
static int merit(const doall_library *library, const doall_variant *variant) {
  const doall_device *device = &library->context->device.facts;
  doall_style wanted = wanted_style(library);
  bool insists = library->style != DOALL_STYLE_ANY;
  if (variant->style != wanted && (insists || wanted == DOALL_STYLE_IN_ORDER)) return 0;
  if (variant->style == DOALL_STYLE_IN_ORDER) return 1;
  if (variant->group_limit > device->group_limit || variant->local_bytes > device->local_bytes) return 0;
  return 2 + 2 * (variant->style == wanted) + (variant->always_launches == insists);
}

static const doall_variant *choose(const doall_library *library, const doall_bundled_entry *entry,
                                   doall_error *error) {
  doall_level level = bundle_host_level();
  const doall_variant *best = NULL;
  bool fits_host = false;
  for (const doall_variant *each = entry->variants; each < entry->variants + entry->variant_count; each++) {
    if (each->level > level) continue;
    fits_host = true;
    if (merit(library, each) >= (best ? merit(library, best) : 1)) best = each;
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
      calloc(1, sizeof *library + sizeof(doall_function *) * (size_t)bundle->entry_count);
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
  for (int entry = 0; entry < library->bundle->entry_count; entry++)
    doall_function_release(library->functions[entry]);
  doall_context_release(library->context);
  pthread_mutex_destroy(&library->lock);
  free(library);
}

static doall_function *bind(const doall_library *library, int entry, doall_error *error) {
  const doall_variant *variant = choose(library, &library->bundle->entries[entry], error);
  doall_function *function =
      variant ? doall_function_create(library->context, variant->program, error) : NULL;
  if (function) function->binaries = (Binaries){variant->binaries, variant->binary_count};
  return function;
}

doall_function *doall_library_function(doall_library *library, int entry, doall_error *error) {
  if (!error_check_created(error, library, "module")) return NULL;
  pthread_mutex_lock(&library->lock);
  if (!library->functions[entry]) library->functions[entry] = bind(library, entry, error);
  doall_function *function = library->functions[entry];
  pthread_mutex_unlock(&library->lock);
  return function;
}
