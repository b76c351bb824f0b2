#include "runtime/staging.h"

#include <string.h>

enum { SMALLEST_STAGED = 1 << 20, HALF_BYTES = 4 << 20 };

// Pinned memory is scarce. Without it, a transfer is only slower.
bool staging_takes(Staging *staging, cl_context context, cl_command_queue commands, size_t bytes) {
  if (bytes < SMALLEST_STAGED) return false;
  size_t size = 2 * (size_t)HALF_BYTES;
  if (!staging->buffer) staging->buffer = clCreateBuffer(context, CL_MEM_ALLOC_HOST_PTR, size, NULL, NULL);
  if (staging->buffer && !staging->memory)
    staging->memory = clEnqueueMapBuffer(commands, staging->buffer, CL_TRUE, CL_MAP_READ | CL_MAP_WRITE, 0,
                                         size, 0, NULL, NULL, NULL);
  return staging->memory != NULL;
}

static cl_int await_half(Staging *staging, int half) {
  if (!staging->busy[half]) return CL_SUCCESS;
  cl_int code = clWaitForEvents(1, &staging->busy[half]);
  clReleaseEvent(staging->busy[half]);
  staging->busy[half] = NULL;
  return code;
}

// One step of a transfer.
typedef struct {
  int half;
  char *memory;
  size_t bytes;
} Chunk;

static Chunk chunk_at(const Staging *staging, size_t offset, size_t bytes) {
  int half = (int)(offset / HALF_BYTES % 2);
  return (Chunk){half, staging->memory + (size_t)half * HALF_BYTES,
                 bytes - offset < HALF_BYTES ? bytes - offset : HALF_BYTES};
}

cl_int staging_upload(Staging *staging, cl_command_queue commands, cl_mem buffer, const char *source,
                      size_t bytes) {
  for (size_t offset = 0; offset < bytes; offset += HALF_BYTES) {
    Chunk chunk = chunk_at(staging, offset, bytes);
    cl_int code = await_half(staging, chunk.half);
    if (code != CL_SUCCESS) return code;
    memcpy(chunk.memory, source + offset, chunk.bytes);
    code = clEnqueueWriteBuffer(commands, buffer, CL_FALSE, offset, chunk.bytes, chunk.memory, 0, NULL,
                                &staging->busy[chunk.half]);
    if (code == CL_SUCCESS) code = clFlush(commands);
    if (code != CL_SUCCESS) return code;
  }
  return CL_SUCCESS;
}

static cl_int request(Staging *staging, cl_command_queue commands, cl_mem buffer, size_t offset,
                      size_t bytes) {
  Chunk chunk = chunk_at(staging, offset, bytes);
  cl_int code = await_half(staging, chunk.half);
  if (code == CL_SUCCESS)
    code = clEnqueueReadBuffer(commands, buffer, CL_FALSE, offset, chunk.bytes, chunk.memory, 0, NULL,
                               &staging->busy[chunk.half]);
  return code == CL_SUCCESS ? clFlush(commands) : code;
}

cl_int staging_download(Staging *staging, cl_command_queue commands, cl_mem buffer, char *target,
                        size_t bytes) {
  cl_int code = request(staging, commands, buffer, 0, bytes);
  for (size_t offset = 0; offset < bytes && code == CL_SUCCESS; offset += HALF_BYTES) {
    Chunk chunk = chunk_at(staging, offset, bytes);
    if (offset + HALF_BYTES < bytes) code = request(staging, commands, buffer, offset + HALF_BYTES, bytes);
    if (code == CL_SUCCESS) code = await_half(staging, chunk.half);
    if (code == CL_SUCCESS) memcpy(target + offset, chunk.memory, chunk.bytes);
  }
  return code;
}

void staging_release(Staging *staging, cl_command_queue commands) {
  for (int half = 0; half < 2; half++) await_half(staging, half);
  if (staging->memory) {
    clEnqueueUnmapMemObject(commands, staging->buffer, staging->memory, 0, NULL, NULL);
    clFinish(commands);
  }
  if (staging->buffer) clReleaseMemObject(staging->buffer);
}
