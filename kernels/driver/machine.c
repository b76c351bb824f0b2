#include "kernels/driver/machine.h"

#include "kernels/driver/nvidia.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { KIB = 1 << 10, MIB = 1 << 20 };

// A CPU device offers far more of both. Holding it to these gives it the kernels that a GPU would run.
enum { GPU_GROUP_LIMIT = 1024, GPU_LOCAL_BYTES = 48 * KIB };

static int64_t cache_bytes(int name, int64_t otherwise) {
  long bytes = sysconf(name);
  return bytes > 0 ? bytes : otherwise;
}

static int host_vector_bytes(void) {
#ifdef __x86_64__
  if (__builtin_cpu_supports("avx512f")) return 64;
  if (__builtin_cpu_supports("avx")) return 32;
#endif
  return 16;
}

static int register_count(int vector_bytes) {
#ifdef __aarch64__
  if (vector_bytes == 16) return 32;
#endif
  return vector_bytes == 64 ? 32 : 16;
}

static bool is_vector_width(long bytes) { return bytes == 16 || bytes == 32 || bytes == 64; }

static Core describe_core(int vector_bytes, int registers_together) {
  const char *setting = getenv("DOALL_VECTOR_BYTES");
  long forced = setting ? strtol(setting, NULL, 10) : 0;
  if (is_vector_width(forced)) vector_bytes = (int)forced;
  Core core = {.vector_bytes = vector_bytes, .vector_registers = register_count(vector_bytes)};
  core.registers_together = registers_together;
  core.long_vectors = registers_together > 1 && vector_bytes > 16;
  core.spaced_accesses = core.long_vectors && vector_bytes == 64;
  core.level1_bytes = cache_bytes(_SC_LEVEL1_DCACHE_SIZE, 32 * (int64_t)KIB);
  core.level2_bytes = cache_bytes(_SC_LEVEL2_CACHE_SIZE, 512 * (int64_t)KIB);
  core.last_level_bytes = cache_bytes(_SC_LEVEL3_CACHE_SIZE, 8 * (int64_t)MIB);
  // The C library reports the sum over all of a processor's dies, and a core can use only its own.
  if (core.last_level_bytes > 32 * (int64_t)MIB) core.last_level_bytes = 32 * (int64_t)MIB;
  if (core.last_level_bytes < core.level2_bytes) core.last_level_bytes = core.level2_bytes;
  return core;
}

static Tuning tuning_from_environment(void) {
  Tuning tuning = {0};
  const char *setting = getenv("DOALL_TUNING");
  if (setting) tuning_parse(&tuning, setting);
  return tuning;
}

Target machine_target(const doall_device *device, doall_mapping mapping) {
  bool on_gpu = device->kind == DOALL_DEVICE_GPU;
  bool for_gpu = mapping == DOALL_MAPPING_DEFAULT ? on_gpu : mapping == DOALL_MAPPING_GPU;
  int device_vector_bytes = on_gpu ? 16 : host_vector_bytes();
  if (!on_gpu && is_vector_width(device->vector_bytes)) device_vector_bytes = device->vector_bytes;
  return (Target){
      .mapping = for_gpu ? MAPPING_GPU : MAPPING_CPU,
      .always_launch = mapping != DOALL_MAPPING_DEFAULT,

      .group_limit = device->group_limit < GPU_GROUP_LIMIT ? device->group_limit : GPU_GROUP_LIMIT,
      .local_bytes = on_gpu || device->local_bytes < GPU_LOCAL_BYTES ? device->local_bytes : GPU_LOCAL_BYTES,
      .device = describe_core(device_vector_bytes, 2),
      // GCC keeps a vector that is wider than a register in memory.
      .host = describe_core(host_vector_bytes(), 1),
      .nvidia = for_gpu ? nvidia_requested() : 0,
      .tuning = tuning_from_environment(),
  };
}

Target machine_typical_target(doall_mapping mapping) {
  doall_device device = {.kind = mapping == DOALL_MAPPING_GPU ? DOALL_DEVICE_GPU : DOALL_DEVICE_CPU,
                         .has_f64 = true,
                         .group_limit = GPU_GROUP_LIMIT,
                         .local_bytes = GPU_LOCAL_BYTES};
  return machine_target(&device, mapping);
}

Target machine_portable_target(doall_mapping mapping, int vector_bytes) {
  Target target = machine_typical_target(mapping);
  target.nvidia = 0;
  target.host.vector_bytes = vector_bytes;
  target.host.vector_registers = register_count(vector_bytes);
  if (mapping == DOALL_MAPPING_GPU) return target;
  target.device.vector_bytes = vector_bytes;
  target.device.vector_registers = register_count(vector_bytes);
  return target;
}

const char *machine_identity(Arena *arena) {
  static const char *const fields[] = {"model", "flags", "Features", "CPU ", "isa", "cpu\t"};
  enum { LONGEST = 8 * KIB };
  char *identity = arena_allocate(arena, LONGEST);
  FILE *file = fopen("/proc/cpuinfo", "re");
  if (!file) return identity;
  // The first processor's lines end at a blank one. Each is read in place, and kept only if it is wanted.
  char *end = identity;
  while (identity + LONGEST - end > 1 && fgets(end, (int)(identity + LONGEST - end), file) && *end != '\n') {
    bool wanted = false;
    for (size_t field = 0; field < sizeof fields / sizeof *fields; field++)
      wanted |= strncmp(end, fields[field], strlen(fields[field])) == 0;
    if (wanted) end += strlen(end);
  }
  *end = '\0';
  fclose(file);
  return identity;
}
