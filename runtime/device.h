// Finding OpenCL devices, and choosing one.
#ifndef DOALL_DEVICE_H
#define DOALL_DEVICE_H

#include "doall/runtime.h"

#include <CL/cl.h>

typedef struct {
  doall_device facts;
  cl_platform_id platform;
  cl_device_id id; // NULL for the interpreter
  char driver[256];
  bool is_pocl;
  bool shares_memory;  // its kernels are known to work directly in the host's memory
  bool exact_division; // it offers correctly rounded f32 division and square roots
  double merit;        // the default device has the most
} Device;

// `selector` is as in doall_context_options.
bool device_select(Device *device, const char *selector, doall_error *error);

#endif
