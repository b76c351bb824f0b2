// A library to preload. It writes a line to standard error for each launch, transfer and wait.
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <dlfcn.h>
#include <stdio.h>

#define FORWARD(word, function, ...)                                                                         \
  fputs(word "\n", stderr);                                                                                  \
  return ((__typeof__(function) *)dlsym(RTLD_NEXT, #function))(__VA_ARGS__)

cl_int clFinish(cl_command_queue command_queue) { FORWARD("wait", clFinish, command_queue); }

cl_int clEnqueueReadBuffer(cl_command_queue command_queue, cl_mem buffer, cl_bool blocking_read,
                           size_t offset, size_t size, void *ptr, cl_uint num_events_in_wait_list,
                           const cl_event *event_wait_list, cl_event *event) {
  FORWARD("transfer", clEnqueueReadBuffer, command_queue, buffer, blocking_read, offset, size, ptr,
          num_events_in_wait_list, event_wait_list, event);
}

cl_int clEnqueueWriteBuffer(cl_command_queue command_queue, cl_mem buffer, cl_bool blocking_write,
                            size_t offset, size_t size, const void *ptr, cl_uint num_events_in_wait_list,
                            const cl_event *event_wait_list, cl_event *event) {
  FORWARD("transfer", clEnqueueWriteBuffer, command_queue, buffer, blocking_write, offset, size, ptr,
          num_events_in_wait_list, event_wait_list, event);
}

cl_int clEnqueueNDRangeKernel(cl_command_queue command_queue, cl_kernel kernel, cl_uint work_dim,
                              const size_t *global_work_offset, const size_t *global_work_size,
                              const size_t *local_work_size, cl_uint num_events_in_wait_list,
                              const cl_event *event_wait_list, cl_event *event) {
  char name[128] = "";
  ((__typeof__(clGetKernelInfo) *)dlsym(RTLD_NEXT, "clGetKernelInfo"))(kernel, CL_KERNEL_FUNCTION_NAME,
                                                                       sizeof name, name, NULL);
  fprintf(stderr, "%s ", name);
  FORWARD("launch", clEnqueueNDRangeKernel, command_queue, kernel, work_dim, global_work_offset,
          global_work_size, local_work_size, num_events_in_wait_list, event_wait_list, event);
}
