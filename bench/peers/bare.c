// The least that an OpenCL program does: `bare BINARY X0 X1 X2 X3 Y0 Y1 Y2 Y3` prints 2.5 x + y. The first
// run compiles its kernel into the file BINARY, and later ones load that.
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <stdio.h>
#include <stdlib.h>

enum { COUNT = 4, MOST_BYTES = 1 << 22 };

static cl_program load_program(cl_context context, cl_device_id device, const char *path) {
  static unsigned char room[MOST_BYTES];
  const unsigned char *binary = room;
  const char *source =
      "kernel void triad(global float *v) { v[get_global_id(0)] = 2.5f * v[get_global_id(0)] + "
      "v[get_global_size(0) + get_global_id(0)]; }";
  FILE *file = fopen(path, "rb");
  size_t size = file ? fread(room, 1, sizeof room, file) : 0;
  cl_program program = file ? clCreateProgramWithBinary(context, 1, &device, &size, &binary, NULL, NULL)
                            : clCreateProgramWithSource(context, 1, &source, NULL, NULL);
  if (clBuildProgram(program, 1, &device, "", NULL, NULL)) exit(EXIT_FAILURE);
  if (!file) {
    clGetProgramInfo(program, CL_PROGRAM_BINARY_SIZES, sizeof size, &size, NULL);
    if (size > sizeof room || !(file = fopen(path, "wb"))) exit(EXIT_FAILURE);
    clGetProgramInfo(program, CL_PROGRAM_BINARIES, sizeof binary, &binary, NULL);
    fwrite(room, 1, size, file);
  }
  fclose(file);
  return program;
}

int main(int count, char **words) {
  float values[2 * COUNT];
  if (count != 2 + 2 * COUNT) return EXIT_FAILURE;
  for (int i = 0; i < 2 * COUNT; i++) values[i] = strtof(words[2 + i], NULL);
  cl_platform_id platform;
  cl_device_id device;
  if (clGetPlatformIDs(1, &platform, NULL) || clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL))
    return EXIT_FAILURE;
  cl_context context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
  cl_command_queue queue = clCreateCommandQueue(context, device, 0, NULL);
  cl_kernel kernel = clCreateKernel(load_program(context, device, words[1]), "triad", NULL);
  cl_mem buffer = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, sizeof values, values, NULL);
  clSetKernelArg(kernel, 0, sizeof buffer, &buffer);
  if (clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &(size_t){COUNT}, &(size_t){1}, 0, NULL, NULL) ||
      clEnqueueReadBuffer(queue, buffer, CL_TRUE, 0, sizeof values, values, 0, NULL, NULL))
    return EXIT_FAILURE;
  printf("[%g, %g, %g, %g]\n", values[0], values[1], values[2], values[3]);
  return EXIT_SUCCESS;
}
