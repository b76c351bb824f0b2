#include "runtime/spread/sheet.h"

#include "runtime/error.h"

#include <stdlib.h>

// From now on the device sees the array only through a window.
static bool leave_device(Block *block, Queue *queue, doall_error *error) {
  if (!block_to_host(block, queue, DOALL_READ | DOALL_WRITE, error)) return false;
  if (block->buffer) clReleaseMemObject(block->buffer);
  block->buffer = NULL;
  return true;
}

// A kernel that fills tiles may load elements beyond those that it uses, as far as the array's ends.
static int64_t margin_for(const Sheet *sheet, const doall_device *device) {
  const int64_t tile_rows = 128, tile_bytes = 1 << 16, most = device->buffer_limit / 16;
  int64_t wanted = tile_rows * sheet->row_bytes + tile_bytes;
  return wanted < most ? wanted : most;
}

Sheet *sheet_of(doall_array *array, int places, doall_error *error) {
  Block *block = array->block;
  if (block->sheet) return block->sheet;
  if (!leave_device(block, &array->context->queue, error)) return NULL;
  Sheet *sheet = block->sheet = calloc(1, sizeof *sheet + sizeof(Rows) * (size_t)places);
  bool made = sheet;
  if (made) {
    sheet->block = block;
    sheet->queue = &array->context->queue;
    sheet->row_bytes = array->shape[0] ? (int64_t)block->bytes / array->shape[0] : 0;
    sheet->places = places;
    sheet->margin = margin_for(sheet, &array->context->device.facts);
  }
  for (int place = 0; made && place < places; place++)
    made = rows_set(&sheet->held[place], array_rows(array), true);
  if (made) return sheet;
  sheet_release(block);
  error_out_of_memory(error);
  return NULL;
}

void sheet_release(Block *block) {
  Sheet *sheet = block->sheet;
  if (!sheet) return;
  // With no buffer, the block will be taken to be idle. A device that fails here says so at its next use.
  doall_error ignored = {0};
  queue_wait(sheet->queue, block->used, &ignored);
  doall_error_clear(&ignored);
  window_discard(sheet);
  for (int place = 0; place < sheet->places; place++) rows_release(&sheet->held[place]);
  free(sheet);
  block->sheet = NULL;
}

bool sheet_give(Sheet *sheet, Stretch rows, int place, doall_error *error) {
  for (int each = 0; each < sheet->places; each++)
    if (!rows_set(&sheet->held[each], rows, each == place)) return error_out_of_memory(error);
  return true;
}
