// Cuts a block into pieces whose rows fit the device.
#include "runtime/spread/spread.h"

// Kernels have arrays of their own, some as large as the rows that they work on. So the windows take at most
// half of the memory, and what one gains by more iterations is at most half of a buffer.
static bool fits(const Spread *spread, Stretch iterations) {
  const doall_device *device = &spread->call->context->device.facts;
  int64_t total = 0;
  EACH_NEED (need, spread) {
    if (!needs_is_first(spread, need)) continue;
    Stretch one = {iterations.low, iterations.low + 1};
    int64_t bytes = window_bytes(need->sheet, needs_hull(spread, need->array, iterations));
    int64_t gain = bytes - window_bytes(need->sheet, needs_hull(spread, need->array, one));
    if (bytes > device->buffer_limit || gain > device->buffer_limit / 2) return false;
    total += bytes;
  }
  return total <= device->memory_bytes / 2;
}

static Stretch front(Stretch stretch, uint64_t length) {
  return (Stretch){stretch.low, (int64_t)((uint64_t)stretch.low + length)};
}

bool stream_take(Spread *spread, Stretch *left, Stretch *taken) {
  uint64_t length = (uint64_t)left->high - (uint64_t)left->low;
  bool on_device = fits(spread, *left) || fits(spread, front(*left, 1));
  if (on_device) {
    while (!fits(spread, front(*left, length))) length -= length / 2;
  } else {
    // The cause may be one iteration, such as the first on a ring, or all of them.
    uint64_t wanted = (uint64_t)spread->split.host_length;
    if (wanted < length) length = wanted;
    if (wanted < INT64_MAX / 2) spread->split.host_length *= 2;
  }
  *taken = front(*left, length);
  left->low = taken->high;
  return on_device;
}
