// Arrays: a type and a shape over a block. The callers of these functions hold the context's lock.
#ifndef DOALL_ARRAY_H
#define DOALL_ARRAY_H

#include "runtime/context.h"

struct doall_array {
  doall_context *context;
  doall_type type;
  int rank;
  int64_t shape[DOALL_MAX_STORED_RANK];
  Block *block;
  Block *home;               // the application's memory, for a wrapped array; `block` differs after a swap
  const doall_site *site;    // where a call made it
  doall_array *next, **link; // among the arrays that a call owns; `link` is what points here
  doall_array **owner;       // the head of that list
};

doall_array *array_create(doall_context *context, const doall_site *site, doall_type type, int rank,
                          const int64_t *shape, doall_error *error);
void array_release(doall_array *array);
// The same with any pool. NULL, with no error, unless the array is small and there is memory for it.
doall_array *array_take_small(doall_context *context, Pool *pool, const doall_site *site, doall_type type,
                              int rank, const int64_t *shape);
void array_give(doall_array *array, Pool *pool);

// The lists of the arrays that a call or a task owns.
static inline void array_link(doall_array *array, doall_array **list) {
  array->next = *list;
  array->link = array->owner = list;
  if (array->next) array->next->link = &array->next;
  *list = array;
}

static inline void array_unlink(doall_array *array) {
  *array->link = array->next;
  if (array->next) array->next->link = array->link;
}

void array_hand_over(doall_array **from, doall_array **to);

// Copies the contents of one block to another of its size.
bool array_copy_block(doall_context *context, Block *target, Block *source, doall_error *error);
// As block_to_device, within the limits of the device.
bool array_to_device(doall_array *array, doall_error *error);

#endif
