#include "runtime/array.h"

#include "doall/cluster.h"
#include "runtime/error.h"
#include "runtime/spread/outgrow.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum { RANK_LIMIT = sizeof((doall_array *)0)->shape / sizeof(int64_t), TYPE_TEXT = 24 * RANK_LIMIT };

static const char *type_text(char text[TYPE_TEXT], const doall_array *array) {
  int length = snprintf(text, TYPE_TEXT, "%s[", doall_type_name(array->type));
  for (int dimension = 0; dimension < array->rank; dimension++)
    length += snprintf(text + length, (size_t)(TYPE_TEXT - length), "%s%" PRId64, dimension ? ", " : "",
                       array->shape[dimension]);
  snprintf(text + length, (size_t)(TYPE_TEXT - length), "]");
  return text;
}

// The size in bytes, or -1 after an error.
static int64_t measure(const doall_array *array, doall_error *error) {
  int64_t bytes = doall_type_size(array->type);
  bool negative = false, empty = false, overflow = false, long_extent = false;
  for (int dimension = 0; dimension < array->rank; dimension++) {
    int64_t extent = array->shape[dimension];
    negative |= extent < 0;
    empty |= extent == 0;
    long_extent |= extent >= DOALL_EXTENT_LIMIT;
    overflow |= __builtin_mul_overflow(bytes, extent, &bytes);
  }
  if (!negative && !long_extent && (empty || !overflow)) return bytes;
  char text[TYPE_TEXT];
  error_at_site(error, array->site, "an array %s %s", type_text(text, array),
                negative      ? "has a negative extent"
                : long_extent ? "is too large: every extent must be below 2^48"
                              : "is too large: its size in bytes overflows 63 bits");
  return -1;
}

static void fill_in(doall_array *array, doall_context *context, const doall_site *site, doall_type type,
                    int rank, const int64_t *shape) {
  array->context = context;
  array->type = type;
  array->rank = rank;
  array->block = array->home = NULL;
  array->site = site;
  array->owner = NULL;
  array->shape[0] = rank ? shape[0] : 0;
  for (int dimension = 1; dimension < rank; dimension++) array->shape[dimension] = shape[dimension];
}

static doall_array *describe(doall_context *context, const doall_site *site, doall_type type, int rank,
                             const int64_t *shape, doall_error *error) {
  doall_array *array = malloc(sizeof *array);
  if (array)
    fill_in(array, context, site, type, rank, shape);
  else
    error_out_of_memory(error);
  return array;
}

// A recursion may make an array in every call, so this path asks the C library for nothing when it can.
doall_array *array_take_small(doall_context *context, Pool *pool, const doall_site *site, doall_type type,
                              int rank, const int64_t *shape) {
  size_t bytes = (size_t)doall_type_size(type);
  for (int dimension = 0; dimension < rank; dimension++) {
    bytes *= (size_t)shape[dimension];
    if ((size_t)shape[dimension] > BLOCK_SMALL_LIMIT || bytes > BLOCK_SMALL_LIMIT) return NULL;
  }
  Block *block = pool_take(pool, bytes);
  if (!block) return NULL;
  doall_array *array = block->spare ? block->spare : malloc(sizeof *array);
  if (!array) {
    pool_give(pool, block);
    return NULL;
  }
  fill_in(array, context, site, type, rank, shape);
  array->block = block;
  block->spare = NULL;
  return array;
}

doall_array *array_create(doall_context *context, const doall_site *site, doall_type type, int rank,
                          const int64_t *shape, doall_error *error) {
  doall_array *array = array_take_small(context, &context->pool, site, type, rank, shape);
  if (array) return array;
  array = describe(context, site, type, rank, shape, error);
  if (!array) return NULL;
  int64_t bytes = measure(array, error);
  if (bytes >= 0 && !(context->attempt && outgrow_interrupts(context->attempt, bytes))) {
    array->block = pool_take(&context->pool, (size_t)bytes);
    if (array->block) return array;
    char text[TYPE_TEXT];
    error_at_site(error, site,
                  "too little memory for an array %s of %" PRId64
                  " bytes: the machine has %zu, and other arrays hold %zu",
                  type_text(text, array), bytes, context->pool.memory_bytes,
                  context->pool.live_bytes + context->queue.small_bytes);
  }
  free(array);
  return NULL;
}

void array_give(doall_array *array, Pool *pool) {
  Block *block = array->block;
  if (block->spare)
    free(array);
  else
    block->spare = array;
  pool_give(pool, block);
}

void array_release(doall_array *array) { array_give(array, &array->context->pool); }

void array_hand_over(doall_array **from, doall_array **to) {
  for (doall_array *array = *from; array; array = *from) {
    array_unlink(array);
    array_link(array, to);
  }
}

bool array_copy_block(doall_context *context, Block *target, Block *source, doall_error *error) {
  target->host_stale = false;
  if (!block_to_host(source, &context->queue, DOALL_READ, error) ||
      !block_to_host(target, &context->queue, DOALL_WRITE, error))
    return false;
  memcpy(target->host, source->host, source->bytes);
  return true;
}

bool array_to_device(doall_array *array, doall_error *error) {
  doall_context *context = array->context;
  const doall_device *device = &context->device.facts;
  if (!array->block->buffer && array->block->capacity > (size_t)device->buffer_limit) {
    char text[TYPE_TEXT];
    return error_at_site(
        error, array->site,
        "an array %s of %zu bytes is too large for %s, whose limit for one array is %" PRId64
        "\nhelp: a program that is compiled with `spread`, or run with --stream, passes it through in parts",
        type_text(text, array), array->block->bytes, device->name, device->buffer_limit);
  }
  return block_to_device(array->block, &context->queue, error);
}

static bool check_type(doall_type type, int rank, doall_error *error) {
  if ((unsigned)type < DOALL_TYPE_COUNT && rank >= 0 && rank <= DOALL_MAX_RANK) return true;
  return doall_fail(error, DOALL_BAD_INPUT,
                    "an array needs a doall_type and a rank up to %d, not type %d and rank %d",
                    DOALL_MAX_RANK, (int)type, rank);
}

doall_array *doall_array_create(doall_context *context, doall_type type, int rank, const int64_t *shape,
                                doall_error *error) {
  if (!error_check_created(error, context, "context") || !check_type(type, rank, error)) return NULL;
  context_lock(context);
  doall_array *array = array_create(context, NULL, type, rank, shape, error);
  if (array) context->references++;
  context_unlock(context);
  return array;
}

static bool borrow(doall_array *array, void *elements, doall_error *error) {
  int64_t bytes = measure(array, error);
  if (bytes < 0) return false;
  // An empty array needs an address, though nothing is ever read from it.
  if (bytes == 0) elements = array;
  if (!elements || (uintptr_t)elements % (uintptr_t)doall_type_size(array->type) != 0)
    return doall_fail(error, DOALL_BAD_INPUT,
                      "the elements of an %s array need an address that is a multiple of %d",
                      doall_type_name(array->type), doall_type_size(array->type));
  array->block = array->home = block_borrow(elements, (size_t)bytes, array->context->pool.shared);
  return array->block || error_out_of_memory(error);
}

doall_array *doall_array_wrap(doall_context *context, doall_type type, int rank, const int64_t *shape,
                              void *elements, doall_error *error) {
  if (!error_check_created(error, context, "context") || !check_type(type, rank, error)) return NULL;
  doall_array *array = describe(context, NULL, type, rank, shape, error);
  if (!array || !borrow(array, elements, error)) {
    free(array);
    return NULL;
  }
  context_lock(context);
  context->references++;
  context_unlock(context);
  return array;
}

void doall_array_release(doall_array *array) {
  if (!array) return;
  doall_context *context = array->context;
  context_lock(context);
  array_release(array);
  context_leave(context);
}

doall_type doall_array_type(const doall_array *array) { return array->type; }
int doall_array_rank(const doall_array *array) { return array->rank; }
const int64_t *doall_array_shape(const doall_array *array) { return array->shape; }

int64_t doall_array_count(const doall_array *array) {
  // The extents before the zero of an empty array may multiply past 64 bits.
  uint64_t count = 1;
  for (int dimension = 0; dimension < array->rank; dimension++) count *= (uint64_t)array->shape[dimension];
  return (int64_t)count;
}

static void *elements_on_host(doall_array *array, int mode, doall_error *error) {
  context_lock(array->context);
  void *elements =
      block_to_host(array->block, &array->context->queue, mode, error) ? array->block->host : NULL;
  context_unlock(array->context);
  return elements;
}

const void *doall_array_read(doall_array *array, doall_error *error) {
  return elements_on_host(array, DOALL_READ, error);
}

void *doall_array_write(doall_array *array, doall_error *error) {
  return elements_on_host(array, DOALL_READ | DOALL_WRITE, error);
}

bool doall_array_upload(doall_array *array, doall_error *error) {
  doall_context *context = array->context;
  // A call moves the rows of a divided array, or of one that it must stream, as it needs them.
  bool in_parts = doall_context_places(context) > 1 || array->block->sheet ||
                  (int64_t)context->pool.live_bytes > context->device.facts.memory_bytes ||
                  (int64_t)array->block->capacity > context->device.facts.buffer_limit;
  if (!context->device.id || context->pool.shared || in_parts) return true;
  context_lock(context);
  bool moved = queue_open(&context->queue, error) && array_to_device(array, error) &&
               queue_wait(&context->queue, array->block->used, error);
  context_unlock(context);
  return moved;
}
