// Blocks that are kept for reuse, since fresh pages and fresh buffers cost more than most kernels.
#ifndef DOALL_POOL_H
#define DOALL_POOL_H

#include "runtime/block.h"

// Small blocks come in powers of two, from POOL_SMALLEST up to BLOCK_SMALL_LIMIT.
enum { POOL_SMALLEST = 128, POOL_CLASSES = 10 };

typedef struct {
  Queue *queue;
  bool shared; // the device works in the host's memory
  bool exact;  // no block is reused or larger than it must be, so that a checker sees every stray access
  Block *small[POOL_CLASSES];
  int small_count[POOL_CLASSES];
  Block *large;                          // the most recently used first
  size_t live_bytes;                     // in large blocks
  size_t peak_bytes;                     // the most that `live_bytes` has been
  size_t memory_bytes, idle_bytes_limit; // of the host; and how much may be kept
  int live_count;                        // of large blocks
  unsigned serial;
} Pool;

void pool_start(Pool *pool, Queue *queue);
// A block with undefined contents, or NULL when there is no memory. Queued commands may still be using it.
Block *pool_take(Pool *pool, size_t bytes);
void pool_give(Pool *pool, Block *block);
// Releases every idle block.
void pool_trim(Pool *pool);

#endif
