// The part of an array that a device holds. A kernel is given the window's buffer and its origin.
#include "runtime/error.h"
#include "runtime/spread/sheet.h"

// A window starts at a multiple of this, so elements are aligned as they are in the whole array.
enum { WINDOW_ALIGNMENT = 128 };

static Stretch byte_stretch(const Sheet *sheet, Stretch rows) {
  Stretch bytes = {(rows.low * sheet->row_bytes - sheet->margin) / WINDOW_ALIGNMENT * WINDOW_ALIGNMENT,
                   ((rows.high * sheet->row_bytes + sheet->margin) / WINDOW_ALIGNMENT + 1) *
                       WINDOW_ALIGNMENT};
  return stretch_common(bytes, (Stretch){0, (int64_t)block_padded(sheet->block->bytes)});
}

int64_t window_bytes(const Sheet *sheet, Stretch rows) {
  Stretch bytes = byte_stretch(sheet, rows);
  return bytes.high - bytes.low;
}

static bool copy_rows(const Sheet *sheet, Stretch rows, bool to_device, Queue *queue, doall_error *error) {
  size_t offset = (size_t)(rows.low * sheet->row_bytes - sheet->origin), size = sheet_bytes(sheet, rows);
  if (size == 0) return true;
  cl_mem buffer = sheet->window.buffer;
  char *host = sheet_row(sheet, rows.low);
  cl_int code =
      to_device ? clEnqueueWriteBuffer(queue->commands, buffer, CL_TRUE, offset, size, host, 0, NULL, NULL)
                : clEnqueueReadBuffer(queue->commands, buffer, CL_TRUE, offset, size, host, 0, NULL, NULL);
  doall_profile *profile = &queue->profiler.profile;
  *(to_device ? &profile->bytes_to_device : &profile->bytes_to_host) += (int64_t)size;
  return code == CL_SUCCESS ||
         error_from_driver(error, to_device ? "clEnqueueWriteBuffer" : "clEnqueueReadBuffer", code);
}

bool window_upload(Sheet *sheet, Stretch rows, Queue *queue, doall_error *error) {
  if (sheet->block->shared) return true;
  EACH_RUN (missing, &sheet->on_device, rows, false)
    if (!copy_rows(sheet, missing, true, queue, error)) return false;
  return rows_set(&sheet->on_device, rows, true) || error_out_of_memory(error);
}

bool window_download(Sheet *sheet, Stretch rows, Queue *queue, doall_error *error) {
  if (sheet->only_on_device.count == 0) return true;
  EACH_RUN (missing, &sheet->only_on_device, rows, true)
    if (!copy_rows(sheet, missing, false, queue, error)) return false;
  return rows_set(&sheet->only_on_device, rows, false) || error_out_of_memory(error);
}

bool window_change(Sheet *sheet, Stretch rows, bool on_device, doall_error *error) {
  return sheet->block->shared || !sheet->window.buffer ||
         (rows_set(&sheet->on_device, rows, on_device) &&
          rows_set(&sheet->only_on_device, rows, on_device)) ||
         error_out_of_memory(error);
}

void window_discard(Sheet *sheet) {
  if (!sheet->window.buffer) return;
  clReleaseMemObject(sheet->window.buffer);
  sheet->window = (Block){0};
  sheet->covered = (Stretch){0};
  rows_release(&sheet->on_device);
  rows_release(&sheet->only_on_device);
  *sheet->open_link = sheet->next_open;
  if (sheet->next_open) sheet->next_open->open_link = sheet->open_link;
}

bool window_close(Sheet *sheet, Queue *queue, doall_error *error) {
  bool closed =
      queue_wait(queue, sheet->block->used, error) && window_download(sheet, sheet->covered, queue, error);
  window_discard(sheet);
  return closed;
}

// Closes the oldest windows until a quarter of the device would remain for the kernels' own arrays. Those of
// the launch that is being prepared are marked as used by a command that is still to come.
static bool make_room(int64_t bytes, Sheet **open, Queue *queue, doall_error *error) {
  for (;;) {
    int64_t total = bytes;
    Sheet *oldest = NULL;
    for (Sheet *sheet = *open; sheet; sheet = sheet->next_open) {
      total += (int64_t)sheet->window.bytes;
      if (sheet->window.used <= queue->issued && (!oldest || sheet->window.used < oldest->window.used))
        oldest = sheet;
    }
    if (!oldest || total <= queue->device->facts.memory_bytes / 4 * 3) return true;
    if (!window_close(oldest, queue, error)) return false;
  }
}

static bool create_buffer(Sheet *sheet, Stretch rows, Sheet **open, Queue *queue, doall_error *error) {
  Stretch bytes = byte_stretch(sheet, rows);
  const doall_device *device = &queue->device->facts;
  size_t size = (size_t)(bytes.high - bytes.low);
  if ((int64_t)size > device->buffer_limit)
    return error_at_site(error, NULL,
                         "a statement that cannot be cut into blocks needs %zu bytes of one array, which is "
                         "too large for %s, whose limit for one array is %lld",
                         size, device->name, (long long)device->buffer_limit);
  if (!queue_open(queue, error) || !make_room((int64_t)size, open, queue, error)) return false;
  cl_int code = CL_SUCCESS;
  char *host = sheet->block->shared ? sheet->block->host + bytes.low : NULL;
  cl_mem buffer =
      clCreateBuffer(queue->context, CL_MEM_READ_WRITE | (host ? CL_MEM_USE_HOST_PTR : 0), size, host, &code);
  if (code != CL_SUCCESS) return error_from_driver(error, "clCreateBuffer", code);
  // The block counts as shared, so that a launch moves none of it.
  sheet->window = (Block){.capacity = size, .bytes = size, .buffer = buffer, .shared = true};
  sheet->covered = rows;
  sheet->origin = bytes.low;
  sheet->next_open = *open;
  sheet->open_link = open;
  if (*open) (*open)->open_link = &sheet->next_open;
  *open = sheet;
  return true;
}

// A window grows rather than moves while it stays modest, since loops tend to return to the same rows.
bool window_open(Sheet *sheet, Stretch rows, Sheet **open, Queue *queue, doall_error *error) {
  const int64_t modest_share = 8;
  Stretch both = stretch_hull(sheet->covered, rows);
  if (!sheet->window.buffer || both.low != sheet->covered.low || both.high != sheet->covered.high) {
    const doall_device *device = &queue->device->facts;
    int64_t grown = window_bytes(sheet, both);
    if (grown <= device->buffer_limit && grown <= device->memory_bytes / modest_share) rows = both;
    if (!window_close(sheet, queue, error) || !create_buffer(sheet, rows, open, queue, error)) return false;
  }
  sheet->window.used = queue->issued + 1;
  return true;
}
