// CLBlast's product on the first CPU device, with its operands already there.
#define CL_TARGET_OPENCL_VERSION 120
#include <clblast_c.h>
#include <stdint.h>
#include <time.h>

static double now(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return (double)time.tv_sec + 1e-9 * (double)time.tv_nsec;
}

static cl_device_id first_cpu(void) {
  cl_platform_id platforms[8];
  cl_uint count = 0;
  cl_device_id device = NULL;
  clGetPlatformIDs(8, platforms, &count);
  for (cl_uint i = 0; i < count && i < 8 && !device; i++)
    clGetDeviceIDs(platforms[i], CL_DEVICE_TYPE_CPU, 1, &device, NULL);
  return device;
}

// The seconds for the faster of two products after a first untimed one, or -1.
double time_gemm(size_t size, size_t m, size_t k, size_t n, void *a, void *b, void *c) {
  cl_device_id device = first_cpu();
  cl_context context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
  cl_command_queue queue = clCreateCommandQueue(context, device, 0, NULL);
  cl_mem x = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, m * k * size, a, NULL);
  cl_mem y = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, k * n * size, b, NULL);
  cl_mem z = clCreateBuffer(context, CL_MEM_READ_WRITE, m * n * size, NULL, NULL);
  const CLBlastTranspose no = CLBlastTransposeNo;
  double best = -1;
  for (int run = 0; run < 3; run++) {
    double start = now();
    CLBlastStatusCode status = size == 4 ? CLBlastSgemm(CLBlastLayoutRowMajor, no, no, m, n, k, 1, x, 0, k, y,
                                                        0, n, 0, z, 0, n, &queue, NULL)
                                         : CLBlastDgemm(CLBlastLayoutRowMajor, no, no, m, n, k, 1, x, 0, k, y,
                                                        0, n, 0, z, 0, n, &queue, NULL);
    if (status != CLBlastSuccess) break;
    clFinish(queue);
    double seconds = now() - start;
    if (run && (best < 0 || seconds < best)) best = seconds;
  }
  clEnqueueReadBuffer(queue, z, CL_TRUE, 0, m * n * size, c, 0, NULL, NULL);
  clReleaseMemObject(x);
  clReleaseMemObject(y);
  clReleaseMemObject(z);
  clReleaseCommandQueue(queue);
  clReleaseContext(context);
  return best;
}
