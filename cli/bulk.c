// When a file is in the system's cache, reading it is the work of clearing new pages and copying into them,
// which one core does far below the speed of memory.
#include "cli/bulk.h"

#include <pthread.h>
#include <unistd.h>

enum { MOST_THREADS = 8, SMALLEST_SHARE = 8 << 20 };

typedef struct {
  int descriptor;
  off_t offset;
  char *bytes;
  size_t left;
  pthread_t thread;
  bool started;
} Share;

static void *read_share(void *state) {
  Share *share = state;
  while (share->left > 0) {
    ssize_t got = pread(share->descriptor, share->bytes, share->left, share->offset);
    if (got <= 0) break;
    share->bytes += got;
    share->offset += got;
    share->left -= (size_t)got;
  }
  return NULL;
}

static bool read_in_shares(FILE *file, char *bytes, size_t count, size_t threads) {
  off_t start = fileno(file) < 0 ? -1 : ftello(file);
  if (start < 0) return false;
  Share shares[MOST_THREADS];
  for (size_t index = 0; index < threads; index++) {
    size_t first = count / threads * index, length = index + 1 < threads ? count / threads : count - first;
    Share *share = &shares[index];
    *share = (Share){
        .descriptor = fileno(file), .offset = start + (off_t)first, .bytes = bytes + first, .left = length};
    share->started = index > 0 && pthread_create(&share->thread, NULL, read_share, share) == 0;
  }
  bool whole = true;
  for (Share *share = shares; share < shares + threads; share++) {
    if (share->started)
      pthread_join(share->thread, NULL);
    else
      read_share(share);
    whole &= share->left == 0;
  }
  return whole && fseeko(file, start + (off_t)count, SEEK_SET) == 0;
}

// If the shares fail, the stream has not moved, and reading it in the usual way records why.
bool bulk_read(FILE *file, void *bytes, size_t count, int threads) {
  size_t shares = threads < MOST_THREADS ? (size_t)threads : MOST_THREADS;
  if (shares > count / SMALLEST_SHARE) shares = count / SMALLEST_SHARE;
  return (shares > 1 && read_in_shares(file, bytes, count, shares)) || fread(bytes, 1, count, file) == count;
}
