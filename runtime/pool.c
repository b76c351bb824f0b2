#include "runtime/pool.h"

#include "runtime/spread/sheet.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
  IDLE_BLOCKS = 64,      // the most that are kept of each small size, and of all large sizes together
  IDLE_SLACK = 16 << 20, // how far idle blocks may raise the peak of memory
  PAGE = 4096,
};

// A recursion with no end may make an array in every call. The system would kill the process before it
// refused the memory, so small blocks get only a share of it, and so do large ones once they are very many.
enum { SMALL_SHARE = 8, SMALL_OVERHEAD = 512, LARGE_SHARE = 2, MANY_BLOCKS = 1024 };

static Block *create_small(Pool *pool, size_t capacity) {
  bool allowed = pool->queue->small_bytes < pool->memory_bytes / SMALL_SHARE;
  Block *block = allowed ? block_create(capacity, pool->shared, 0) : NULL;
  if (block) pool->queue->small_bytes += capacity + SMALL_OVERHEAD;
  return block;
}

static void release_small(Pool *pool, Block *block) {
  pool->queue->small_bytes -= block->capacity + SMALL_OVERHEAD;
  block_release(block, pool->queue);
}

void pool_start(Pool *pool, Queue *queue) {
  const char *setting = getenv("DOALL_BUFFERS");
  bool exact = setting && strcmp(setting, "exact") == 0;
  *pool = (Pool){.queue = queue, .exact = exact, .shared = queue->device->shares_memory && !exact};
  pool->memory_bytes = (size_t)sysconf(_SC_PHYS_PAGES) * (size_t)sysconf(_SC_PAGESIZE);
  size_t device_bytes = (size_t)queue->device->facts.memory_bytes;
  pool->idle_bytes_limit =
      (device_bytes && device_bytes < pool->memory_bytes ? device_bytes : pool->memory_bytes) / 2;
}

// Keeps the most recently used large blocks that fit in `room` bytes.
static void keep_large(Pool *pool, size_t room) {
  int kept = 0;
  for (Block **link = &pool->large; *link;) {
    Block *block = *link;
    if (block->capacity <= room && kept++ < IDLE_BLOCKS) {
      room -= block->capacity;
      link = &block->next;
    } else {
      *link = block->next;
      block_release(block, pool->queue);
    }
  }
}

void pool_trim(Pool *pool) {
  keep_large(pool, 0);
  pool->peak_bytes = pool->live_bytes;
  for (int size = 0; size < POOL_CLASSES; size++) {
    for (; pool->small_count[size] > 0; pool->small_count[size]--) {
      Block *block = pool->small[size];
      pool->small[size] = block->next;
      release_small(pool, block);
    }
  }
}

static int size_class(size_t bytes) {
  return bytes <= POOL_SMALLEST ? 0 : __builtin_clzll(POOL_SMALLEST - 1) - __builtin_clzll(bytes - 1);
}

static Block *take_small(Pool *pool, size_t bytes) {
  int size = size_class(bytes);
  Block *block = pool->small[size];
  if (!block) return create_small(pool, pool->exact ? block_padded(bytes) : (size_t)POOL_SMALLEST << size);
  pool->small[size] = block->next;
  pool->small_count[size]--;
  return block;
}

// The tightest idle block that wastes no more than an eighth.
static Block *reuse_large(Pool *pool, size_t bytes) {
  Block **best = NULL;
  for (Block **link = &pool->large; *link; link = &(*link)->next) {
    size_t capacity = (*link)->capacity;
    if (capacity >= bytes && capacity - bytes <= bytes / 8 && (!best || capacity < (*best)->capacity))
      best = link;
  }
  if (!best) return NULL;
  Block *block = *best;
  *best = block->next;
  return block;
}

// Idle blocks make way first, so that the pool needs little more memory than the arrays have needed at once.
static Block *grow(Pool *pool, size_t bytes) {
  size_t capacity = pool->exact ? block_padded(bytes) : (bytes + PAGE - 1) / PAGE * PAGE;
  size_t needed = pool->live_bytes + capacity;
  // The system would promise the memory, and then kill the process for using it.
  if (needed > pool->memory_bytes / (pool->live_count > MANY_BLOCKS ? LARGE_SHARE : 1)) return NULL;
  keep_large(pool, (pool->peak_bytes > needed ? pool->peak_bytes - needed : 0) + IDLE_SLACK);
  Block *block = block_create(capacity, pool->shared, pool->serial++);
  if (block) return block;
  pool_trim(pool);
  return block_create(capacity, pool->shared, pool->serial++);
}

static Block *take_large(Pool *pool, size_t bytes) {
  Block *block = reuse_large(pool, bytes);
  if (!block) block = grow(pool, bytes);
  if (!block) return NULL;
  pool->live_count++;
  pool->live_bytes += block->capacity;
  if (pool->live_bytes > pool->peak_bytes) pool->peak_bytes = pool->live_bytes;
  return block;
}

Block *pool_take(Pool *pool, size_t bytes) {
  Block *block = bytes <= BLOCK_SMALL_LIMIT ? take_small(pool, bytes) : take_large(pool, bytes);
  if (!block) return NULL;
  block->bytes = bytes;
  block->host_stale = block->device_stale = false;
  return block;
}

static void give_small(Pool *pool, Block *block) {
  int size = size_class(block->capacity);
  if (pool->exact || pool->small_count[size] == IDLE_BLOCKS) {
    release_small(pool, block);
    return;
  }
  block->next = pool->small[size];
  pool->small[size] = block;
  pool->small_count[size]++;
}

void pool_give(Pool *pool, Block *block) {
  if (block->sheet) sheet_release(block);
  if (block->borrowed) {
    block_release(block, pool->queue);
  } else if (block->capacity <= BLOCK_SMALL_LIMIT) {
    give_small(pool, block);
  } else {
    pool->live_count--;
    pool->live_bytes -= block->capacity;
    block->next = pool->large;
    pool->large = block;
    keep_large(pool, pool->exact ? 0 : pool->idle_bytes_limit);
  }
}
