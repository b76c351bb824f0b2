#include "runtime/block.h"

#include "runtime/error.h"

#include <stdlib.h>
#include <sys/mman.h>

enum { ALIGNMENT = 128, HUGE_PAGE = 2 << 20 };

// Arrays that start at the same place in a page compete for the same cache sets when they are streamed
// together, and their loads wait for each other's stores. So large blocks take turns among several offsets.
enum { STAGGER_STEP = 5 * ALIGNMENT, STAGGER_COUNT = 16 };

static void map_pages(Block *block, unsigned serial) {
  size_t offset = (size_t)(serial % STAGGER_COUNT) * STAGGER_STEP;
  size_t slack = block->capacity >= HUGE_PAGE ? HUGE_PAGE : 0;
  size_t bytes = slack + offset + block->capacity;
  char *pages = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (pages == MAP_FAILED) return;
  block->mapping = pages;
  block->mapping_bytes = bytes;
  if (slack) {
    pages += -(uintptr_t)pages % HUGE_PAGE;
    madvise(pages, offset + block->capacity, MADV_HUGEPAGE);
  }
  block->host = pages + offset;
}

Block *block_create(size_t capacity, bool shared, unsigned serial) {
  Block *block = malloc(sizeof *block);
  if (!block) return NULL;
  *block = (Block){.capacity = capacity, .shared = shared};
  void *memory = NULL;
  if (capacity > BLOCK_SMALL_LIMIT)
    map_pages(block, serial);
  else if (posix_memalign(&memory, ALIGNMENT, capacity) == 0)
    block->host = memory;
  if (block->host) return block;
  free(block);
  return NULL;
}

Block *block_borrow(void *memory, size_t bytes, bool shared) {
  Block *block = malloc(sizeof *block);
  if (!block) return NULL;
  *block = (Block){.host = memory, .capacity = block_padded(bytes), .bytes = bytes, .borrowed = true};
  // The last word may reach past the array, but not past its page, and an atomic update of it keeps the bytes
  // that are not the array's. Memory that starts within a word is copied.
  block->shared = shared && (uintptr_t)memory % 4 == 0;
  block->device_stale = true;
  return block;
}

void block_release(Block *block, Queue *queue) {
  if (!block) return;
  // A device that cannot be waited for is not running anything, and its next use will report that.
  doall_error ignored = {0};
  queue_wait(queue, block->used, &ignored);
  doall_error_clear(&ignored);
  if (block->buffer) clReleaseMemObject(block->buffer);
  if (block->mapping)
    munmap(block->mapping, block->mapping_bytes);
  else if (!block->borrowed)
    free(block->host);
  free(block->spare);
  free(block);
}

bool block_to_host(Block *block, Queue *queue, int mode, doall_error *error) {
  if (block->host_stale && block->bytes &&
      !queue_download(queue, block->buffer, block->host, block->bytes, error))
    return false;
  block->host_stale = false;
  if (!queue_wait(queue, block_obstacle(block, mode), error)) return false;
  if (mode & DOALL_WRITE) block->device_stale = block->changed = true;
  return true;
}

bool block_to_device(Block *block, Queue *queue, doall_error *error) {
  if (!block->buffer) {
    cl_int code = CL_SUCCESS;
    cl_mem_flags flags = CL_MEM_READ_WRITE | (block->shared ? CL_MEM_USE_HOST_PTR : 0);
    block->buffer =
        clCreateBuffer(queue->context, flags, block->capacity, block->shared ? block->host : NULL, &code);
    if (code != CL_SUCCESS) return error_from_driver(error, "clCreateBuffer", code);
  }
  if (block->device_stale && !block->shared && block->bytes) {
    if (!queue_upload(queue, block->buffer, block->host, block->bytes, error)) return false;
    block_mark(block, queue, DOALL_READ);
  }
  block->device_stale = false;
  return true;
}

void block_mark(Block *block, const Queue *queue, int mode) {
  block->used = queue->issued;
  if (!(mode & DOALL_WRITE)) return;
  block->written = queue->issued;
  block->changed = true;
  block->host_stale = !block->shared;
}
