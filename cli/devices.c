// `doall devices`.
#include "cli/commands.h"
#include "cli/results.h"

#include <inttypes.h>
#include <stdlib.h>

static const char *kind_name(const doall_device *device) {
  return device->kind == DOALL_DEVICE_GPU ? "gpu" : "cpu";
}

static void print_text(const doall_device *devices, int count) {
  for (int index = 0; index < count; index++) {
    const doall_device *device = &devices[index];
    printf("%c %d  %s%s\n     %s, %s, %d compute units, %.1f GiB, %s\n", device->is_default ? '*' : ' ',
           index, device->name, device->is_default ? " (default)" : "", kind_name(device), device->platform,
           device->compute_units, (double)device->memory_bytes / (1 << 30),
           device->has_f64 ? "f64" : "no f64");
  }
  puts("  interp  the in-order reference interpreter");
}

static void print_json(const doall_device *devices, int count) {
  for (int index = 0; index < count; index++) {
    const doall_device *device = &devices[index];
    printf("%s{\"index\": %d, \"name\": ", index ? ", " : "[", index);
    results_print_json_string(device->name);
    printf(", \"platform\": ");
    results_print_json_string(device->platform);
    printf(", \"kind\": \"%s\", \"compute_units\": %d, \"memory_bytes\": %" PRId64
           ", \"f64\": %s, \"default\": %s}",
           kind_name(device), device->compute_units, device->memory_bytes, device->has_f64 ? "true" : "false",
           device->is_default ? "true" : "false");
  }
  puts("]");
}

bool command_devices(const Options *options, doall_error *error) {
  doall_prepare_process(0, false);
  int count = 0;
  doall_device *devices = doall_device_list(&count, error);
  if (!devices) return false;
  (options->json ? print_json : print_text)(devices, count);
  free(devices);
  const char *advice = doall_device_advice();
  if (advice) fprintf(stderr, "note: %s\n", advice);
  return true;
}
