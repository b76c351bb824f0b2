// Where the rows of one array are: at which places, and at this place whether on the host or on the device.
// Every place has room for the whole array in its address space, and touches only the rows that it holds.
// The device has a *window*, a buffer for one stretch of the array.
#ifndef DOALL_SPREAD_SHEET_H
#define DOALL_SPREAD_SHEET_H

#include "runtime/array.h"
#include "runtime/spread/rows.h"

typedef struct Sheet {
  Block *block;
  Queue *queue;
  int64_t row_bytes;
  int64_t margin;  // the bytes that a window has on each side of its rows
  Block window;    // its buffer is NULL when it is closed
  Stretch covered; // the rows of the window
  int64_t origin;  // the byte of the array at which its buffer starts
  // Unless the device works in the host's memory: the rows that the window has, and that only it has.
  Rows on_device, only_on_device;
  struct Sheet *next_open;
  struct Sheet **open_link; // what points here, in the list of open windows
  int places;
  Rows held[]; // by each place
} Sheet;

static inline Stretch array_rows(const doall_array *array) { return (Stretch){0, array->shape[0]}; }
static inline char *sheet_row(const Sheet *sheet, int64_t row) {
  return sheet->block->host + row * sheet->row_bytes;
}
static inline size_t sheet_bytes(const Sheet *sheet, Stretch rows) {
  return stretch_is_empty(rows) ? 0 : (size_t)((rows.high - rows.low) * sheet->row_bytes);
}

// The sheet of an array, or NULL after an error. A new one says that every place holds every row.
Sheet *sheet_of(doall_array *array, int places, doall_error *error);
// Drops a block's sheet, with whatever only its window has.
void sheet_release(Block *block);
// Says that one place alone holds some rows.
bool sheet_give(Sheet *sheet, Stretch rows, int place, doall_error *error);

// window.c
// The size of the buffer that would cover some rows.
int64_t window_bytes(const Sheet *sheet, Stretch rows);
// Makes the window cover some rows, closing others of the list `open` if the device needs room.
bool window_open(Sheet *sheet, Stretch rows, Sheet **open, Queue *queue, doall_error *error);
// Brings back what only the window has, and releases it.
bool window_close(Sheet *sheet, Queue *queue, doall_error *error);
void window_discard(Sheet *sheet);
// These copy those of some rows that the other side lacks.
bool window_upload(Sheet *sheet, Stretch rows, Queue *queue, doall_error *error);
bool window_download(Sheet *sheet, Stretch rows, Queue *queue, doall_error *error);
// Notes that one side is changing some rows.
bool window_change(Sheet *sheet, Stretch rows, bool on_device, doall_error *error);

#endif
