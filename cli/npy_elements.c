// Elements that are already as the array needs them are read straight into it. Any others come in batches
// that fit the cache, and are put in this machine's byte order, converted, and moved to their places.
#include "cli/npy_elements.h"

#include "cli/bulk.h"
#include "cli/convert.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

enum { BATCH_ELEMENTS = 1 << 15, TRANSPOSED_BATCH_ELEMENTS = 1 << 19 };

static bool is_half(const NpyHeader *header) { return header->size != doall_type_size(header->type); }

const char *npy_type_name(const NpyHeader *header) {
  return is_half(header) ? "f16" : doall_type_name(header->type);
}

bool npy_read_bytes(const Input *input, FILE *file, void *bytes, size_t count) {
  if (bulk_read(file, bytes, count, doall_context_device(input->context)->compute_units)) return true;
  if (ferror(file)) return input_fail(input, "cannot read %s: %m", input->text);
  return input_fail(input, "%s is cut off\nhelp: save or copy it again", input->text);
}

static void swap_bytes(void *elements, int size, int64_t count) {
  uint16_t *shorts = elements;
  uint32_t *words = elements;
  uint64_t *longs = elements;
  for (int64_t i = 0; size == 2 && i < count; i++) shorts[i] = __builtin_bswap16(shorts[i]);
  for (int64_t i = 0; size == 4 && i < count; i++) words[i] = __builtin_bswap32(words[i]);
  for (int64_t i = 0; size == 8 && i < count; i++) longs[i] = __builtin_bswap64(longs[i]);
}

static float widen_half(uint16_t bits) {
  int exponent = bits >> 10 & 0x1f, fraction = bits & 0x3ff;
  float magnitude =
      exponent ? (float)(fraction | 0x400) * (float)(1U << exponent) * 0x1p-25F : (float)fraction * 0x1p-24F;
  if (exponent == 0x1f) magnitude = fraction ? NAN : INFINITY;
  return bits >> 15 ? -magnitude : magnitude;
}

// It goes from the end, since each float takes the room of two halves.
static void widen_halves(char *elements, int64_t count) {
  for (int64_t index = count - 1; index >= 0; index--) {
    uint16_t half = 0;
    memcpy(&half, elements + index * (int64_t)sizeof half, sizeof half);
    float single = widen_half(half);
    memcpy(elements + index * (int64_t)sizeof single, &single, sizeof single);
  }
}

// Leaves `count` elements of the header's type, in this machine's byte order.
static bool read_decoded(const Input *input, FILE *file, const NpyHeader *header, char *elements,
                         int64_t count) {
  if (!npy_read_bytes(input, file, elements, (size_t)(count * header->size))) return false;
  if (header->swapped) swap_bytes(elements, header->size, count);
  if (is_half(header)) widen_halves(elements, count);
  // NumPy takes any byte but zero as true.
  for (int64_t index = 0; header->type == DOALL_BOOL && index < count; index++)
    elements[index] = (char)(elements[index] != 0);
  return true;
}

typedef struct {
  const Input *input;
  FILE *file;
  const NpyHeader *header;
  bool transposed;
  int64_t position; // how many of the file's elements have been read
  char *decoded, *converted;
} Reader;

// Where in the row-major array one of the file's elements belongs.
static int64_t place_of(const Reader *reader, int64_t position) {
  if (!reader->transposed) return position;
  int64_t place = 0;
  for (int dimension = 0; dimension < reader->header->rank; dimension++) {
    int64_t extent = reader->header->shape[dimension];
    place = place * extent + position % extent;
    position /= extent;
  }
  return place;
}

static bool report_change(const Reader *reader, int64_t index) {
  const Input *input = reader->input;
  char text[DOALL_SCALAR_TEXT];
  doall_type type = reader->header->type;
  doall_format_scalar(text, type, reader->decoded + index * doall_type_size(type));
  return input_fail(input,
                    "%s holds %s, and its value %s (at flat index %" PRId64 ") would change as %s\n"
                    "help: convert the array before saving it, or change the parameter's type",
                    input->text, npy_type_name(reader->header), text,
                    place_of(reader, reader->position + index), doall_type_name(input->parameter->type));
}

static bool read_batch(Reader *reader, char *target, int64_t count) {
  doall_type from = reader->header->type, to = reader->input->parameter->type;
  if (!read_decoded(reader->input, reader->file, reader->header, from == to ? target : reader->decoded,
                    count))
    return false;
  int64_t done = from == to ? count : convert_elements(from, reader->decoded, to, target, count);
  if (done < count) return report_change(reader, done);
  reader->position += count;
  return true;
}

static bool read_in_order(Reader *reader, char *elements, int64_t count) {
  doall_type type = reader->input->parameter->type;
  int64_t batch = reader->header->type == type ? count - reader->position : BATCH_ELEMENTS;
  while (reader->position < count) {
    int64_t left = count - reader->position;
    if (!read_batch(reader, elements + reader->position * doall_type_size(type), left < batch ? left : batch))
      return false;
  }
  return true;
}

// In Fortran order the file is a slab for each value of the last index. Moving the same stretch of several
// slabs together writes neighbouring elements of the array, and so whole lines of the cache.
static void move_slabs(const Reader *reader, char *elements, int64_t first, int64_t length, int64_t slabs,
                       int64_t step) {
  int size = doall_type_size(reader->input->parameter->type);
  int64_t rows = reader->header->shape[0], row = first % rows, place = place_of(reader, first);
  for (int64_t index = 0; index < length; index++, row++, place += step) {
    if (row == rows) {
      row = 0;
      place = place_of(reader, first + index);
    }
    for (int64_t slab = 0; slab < slabs; slab++)
      copy_element(elements + (place + slab) * size, reader->converted + (slab * length + index) * size,
                   size);
  }
}

static bool read_transposed(Reader *reader, char *elements, int64_t count) {
  const NpyHeader *header = reader->header;
  int64_t slab = count / header->shape[header->rank - 1];
  while (reader->position < count) {
    int64_t first = reader->position, length = slab - first % slab;
    if (length > TRANSPOSED_BATCH_ELEMENTS) length = TRANSPOSED_BATCH_ELEMENTS;
    int64_t slabs = length == slab ? TRANSPOSED_BATCH_ELEMENTS / slab : 1;
    if (slabs * length > count - first) slabs = (count - first) / slab;
    if (!read_batch(reader, reader->converted, slabs * length)) return false;
    move_slabs(reader, elements, first, length, slabs, count / header->shape[0]);
  }
  return true;
}

bool npy_read_elements(Input *input, FILE *file, const NpyHeader *header) {
  // A rank reads only its share, where that is one stretch of a file that it can seek in.
  bool transposed = header->fortran_order && header->rank > 1;
  bool in_shares = !transposed && fileno(file) >= 0 && ftello(file) >= 0;
  doall_share share = {0};
  char *elements =
      in_shares ? input_create_share(input, header->shape, &share) : input_create(input, header->shape);
  if (!elements) return false;
  int64_t count = in_shares ? share.end : doall_array_count(input->array);
  if (count == share.first) return true;
  if (share.first > 0 && fseeko(file, share.first * header->size, SEEK_CUR) != 0)
    return input_fail(input, "cannot read %s: %m", input->text);
  size_t room =
      (size_t)(count < TRANSPOSED_BATCH_ELEMENTS ? count : TRANSPOSED_BATCH_ELEMENTS) * sizeof(doall_scalar);
  char *buffers = malloc(2 * room);
  if (!buffers) return input_out_of_memory(input);
  Reader reader = {input, file, header, transposed, share.first, buffers, buffers + room};
  bool read = (reader.transposed ? read_transposed : read_in_order)(&reader, elements, count);
  free(buffers);
  return read;
}
