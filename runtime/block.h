// The memory of one array, on the host and on the device, and which of the two holds its contents.
#ifndef DOALL_BLOCK_H
#define DOALL_BLOCK_H

#include "runtime/queue.h"

// Above this size a block has pages of its own.
#define BLOCK_SMALL_LIMIT ((size_t)1 << 16)

typedef struct Block {
  char *host;
  size_t capacity, bytes; // `bytes` are in use
  cl_mem buffer;          // NULL until a kernel needs it
  bool shared;            // the buffer is the host's memory, so nothing is ever transferred
  bool host_stale, device_stale;
  int64_t used, written; // the last commands to touch it, and to change it
  bool borrowed;         // the host's memory is the application's
  void *mapping;         // the pages of a large block
  size_t mapping_bytes;
  doall_array *spare;  // the description of the last array to have it, for the next one to reuse
  struct Sheet *sheet; // where its rows are, once a spread program has used it; otherwise NULL
  bool changed;        // since this was last cleared
  struct Block *next;  // in the pool
} Block;

// Both return NULL when there is no memory. `serial` decides where in its first page a large block starts.
Block *block_create(size_t capacity, bool shared, unsigned serial);
Block *block_borrow(void *memory, size_t bytes, bool shared);
// This waits for the commands that use the block.
void block_release(Block *block, Queue *queue);

// Makes the host's memory safe to use in a mode, waiting only if a command is in the way.
bool block_to_host(Block *block, Queue *queue, int mode, doall_error *error);
// The same for a block with no buffer, which no command can be using.
static inline void *block_on_host(Block *block, int mode) {
  if (mode & DOALL_WRITE) block->device_stale = block->changed = true;
  return block->host;
}
// Makes the buffer ready for a kernel, once the commands now in the queue have run.
bool block_to_device(Block *block, Queue *queue, doall_error *error);
// Records that the queue's last command uses the buffer in a mode.
void block_mark(Block *block, const Queue *queue, int mode);

// Kernels update narrow integers through the 32-bit words around them, and no buffer may be empty.
static inline size_t block_padded(size_t bytes) { return bytes ? (bytes + 3) & ~(size_t)3 : 4; }

// The last command that the host must wait for, to use the block in a mode.
static inline int64_t block_obstacle(const Block *block, int mode) {
  return mode & DOALL_WRITE ? block->used : block->written;
}

#endif
