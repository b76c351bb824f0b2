#include "runtime/device.h"

#include "runtime/error.h"

#include <glob.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { PLATFORM_LIMIT = 16, DEVICES_PER_PLATFORM = 64, LONGEST_TEXT = 1024 };

typedef struct {
  Device *items;
  int count;
} Devices;

// Every numeric property fits the low bytes of a 64-bit word, on the little-endian hosts that Doall supports.
// One that cannot be read is zero.
static int64_t optional_number(cl_device_id id, cl_device_info property) {
  int64_t value = 0;
  clGetDeviceInfo(id, property, sizeof value, &value, NULL);
  return value;
}

// Code that was planned for a device with no cores or no memory would be wrong, so these note a failure.
static int64_t device_number(cl_device_id id, cl_device_info property, bool *failed) {
  int64_t value = 0;
  *failed |= clGetDeviceInfo(id, property, sizeof value, &value, NULL) != CL_SUCCESS;
  return value;
}

static void device_text(cl_device_id id, cl_device_info property, char *text, int size, bool *failed) {
  char whole[LONGEST_TEXT] = "";
  *failed |= clGetDeviceInfo(id, property, sizeof whole - 1, whole, NULL) != CL_SUCCESS;
  snprintf(text, (size_t)size, "%.*s", size - 1, whole);
}

// Any GPU comes before any CPU, and one with its own memory before one without.
static double merit(const Device *device) {
  double speed =
      device->facts.compute_units * (double)optional_number(device->id, CL_DEVICE_MAX_CLOCK_FREQUENCY);
  double rank = 0;
  if (optional_number(device->id, CL_DEVICE_TYPE) & CL_DEVICE_TYPE_GPU)
    rank = optional_number(device->id, CL_DEVICE_HOST_UNIFIED_MEMORY) ? 3 : 4;
  else if (device->facts.kind == DOALL_DEVICE_CPU)
    rank = device->is_pocl ? 2 : 1;
  return rank + speed / (speed + 1);
}

static Device describe(cl_platform_id platform, cl_device_id id, bool *failed) {
  Device device = {.platform = platform, .id = id};
  doall_device *facts = &device.facts;
  *failed = clGetPlatformInfo(platform, CL_PLATFORM_NAME, sizeof facts->platform - 1, facts->platform,
                              NULL) != CL_SUCCESS;
  device_text(id, CL_DEVICE_NAME, facts->name, sizeof facts->name, failed);
  device_text(id, CL_DRIVER_VERSION, device.driver, sizeof device.driver, failed);
  int64_t type = device_number(id, CL_DEVICE_TYPE, failed) & (CL_DEVICE_TYPE_CPU | CL_DEVICE_TYPE_GPU);
  facts->kind = type == CL_DEVICE_TYPE_CPU ? DOALL_DEVICE_CPU : DOALL_DEVICE_GPU;
  facts->has_f64 = device_number(id, CL_DEVICE_DOUBLE_FP_CONFIG, failed) != 0;
  facts->compute_units = (int)device_number(id, CL_DEVICE_MAX_COMPUTE_UNITS, failed);
  facts->group_limit = (int)device_number(id, CL_DEVICE_MAX_WORK_GROUP_SIZE, failed);
  facts->vector_bytes = (int)(sizeof(float) * device_number(id, CL_DEVICE_NATIVE_VECTOR_WIDTH_FLOAT, failed));
  facts->memory_bytes = device_number(id, CL_DEVICE_GLOBAL_MEM_SIZE, failed);
  facts->buffer_limit = device_number(id, CL_DEVICE_MAX_MEM_ALLOC_SIZE, failed);
  facts->local_bytes = device_number(id, CL_DEVICE_LOCAL_MEM_SIZE, failed);
  device.is_pocl = strcmp(facts->platform, "Portable Computing Language") == 0;
  device.shares_memory = device.is_pocl && facts->kind == DOALL_DEVICE_CPU;
  device.exact_division =
      device_number(id, CL_DEVICE_SINGLE_FP_CONFIG, failed) & CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT;
  device.merit = merit(&device);
  return device;
}

static bool add_platform(Devices *devices, cl_platform_id platform) {
  cl_device_id ids[DEVICES_PER_PLATFORM];
  cl_uint count = 0;
  // A driver whose hardware is absent, or does not answer, must not hide the others.
  if (clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, DEVICES_PER_PLATFORM, ids, &count) != CL_SUCCESS)
    return true;
  for (cl_uint index = 0; index < count && index < DEVICES_PER_PLATFORM; index++) {
    bool failed = false;
    Device device = describe(platform, ids[index], &failed);
    if (failed) continue;
    Device *items = realloc(devices->items, sizeof *items * (size_t)(devices->count + 1));
    if (!items) return false;
    devices->items = items;
    items[devices->count++] = device;
  }
  return true;
}

const char *doall_device_advice(void) {
  if (access("/etc/OpenCL/vendors/nvidia.icd", F_OK) == 0 || getenv("OCL_ICD_VENDORS")) return NULL;
  glob_t found;
  bool installed =
      glob("/usr/{lib/*,lib64,local/nvidia/lib64}/libnvidia-opencl.so.1", GLOB_BRACE, NULL, &found) == 0;
  globfree(&found);
  if (!installed) return NULL;
  return "NVIDIA's OpenCL driver is installed but not registered. As root, run\n"
         "  mkdir -p /etc/OpenCL/vendors && echo libnvidia-opencl.so.1 > /etc/OpenCL/vendors/nvidia.icd\n"
         "or write that file in a folder of your own, and set OCL_ICD_VENDORS=FOLDER/";
}

static bool report_missing(doall_error *error, const char *cause, const char *remedy) {
  const char *advice = doall_device_advice();
  return doall_fail(error, DOALL_UNAVAILABLE, "%s\nhelp: %s%s%s", cause, remedy, advice ? "\nhelp: " : "",
                    advice ? advice : "");
}

static bool find_devices(Devices *devices, doall_error *error) {
  cl_platform_id platforms[PLATFORM_LIMIT];
  cl_uint count = 0;
  if (clGetPlatformIDs(PLATFORM_LIMIT, platforms, &count) != CL_SUCCESS) count = 0;
  for (cl_uint index = 0; index < count && index < PLATFORM_LIMIT; index++) {
    if (add_platform(devices, platforms[index])) continue;
    error_out_of_memory(error);
    return false;
  }
  if (devices->count == 0) {
    report_missing(error,
                   count ? "no OpenCL platform has a device that answers" : "no OpenCL platform is installed",
                   "install your GPU's OpenCL driver, or PoCL for the CPU (`sudo apt install "
                   "pocl-opencl-icd`); `--device interp` needs neither");
    return false;
  }
  Device *best = devices->items;
  for (int index = 1; index < devices->count; index++)
    if (devices->items[index].merit > best->merit) best = &devices->items[index];
  best->facts.is_default = true;
  return true;
}

doall_device *doall_device_list(int *count, doall_error *error) {
  Devices devices = {0};
  doall_device *list = NULL;
  if (find_devices(&devices, error)) {
    list = calloc((size_t)devices.count, sizeof *list);
    if (!list) error_out_of_memory(error);
  }
  *count = list ? devices.count : 0;
  for (int index = 0; index < *count; index++) list[index] = devices.items[index].facts;
  free(devices.items);
  return list;
}

static bool matches(const Device *device, int index, const char *selector) {
  if (!*selector) return true;
  if (!selector[strspn(selector, "0123456789")] && strlen(selector) <= 2)
    return strtol(selector, NULL, 10) == index;
  if (strcasecmp(selector, "gpu") == 0) return device->facts.kind == DOALL_DEVICE_GPU;
  if (strcasecmp(selector, "cpu") == 0) return device->facts.kind == DOALL_DEVICE_CPU;
  if (strcasecmp(selector, "pocl") == 0) return device->is_pocl;
  return strcasestr(device->facts.name, selector) || strcasestr(device->facts.platform, selector);
}

bool device_select(Device *device, const char *selector, doall_error *error) {
  if (!selector) selector = getenv("DOALL_DEVICE");
  if (!selector) selector = "";
  if (strcmp(selector, "interp") == 0) {
    *device = (Device){.facts = {.name = "interp", .has_f64 = true, .compute_units = 1}};
    return true;
  }
  Devices devices = {0};
  const Device *best = NULL;
  if (find_devices(&devices, error)) {
    for (int index = 0; index < devices.count; index++) {
      const Device *next = &devices.items[index];
      if (matches(next, index, selector) && (!best || next->merit > best->merit)) best = next;
    }
    char cause[LONGEST_TEXT];
    snprintf(cause, sizeof cause, "no device matches `%s`", selector);
    if (best)
      *device = *best;
    else
      report_missing(error, cause, "`doall devices` lists them");
  }
  free(devices.items);
  return best != NULL;
}
