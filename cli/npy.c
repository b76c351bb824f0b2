#include "cli/npy.h"

#include "cli/number.h"

#include <ctype.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <sys/stat.h>

static const char magic[] = "\x93NUMPY";

enum {
  MAGIC_BYTES = sizeof magic - 1,
  LONGEST_HEADER = 1 << 20,
  DATA_ALIGNMENT = 64,
  CHUNK_ELEMENTS = 1 << 13
};

typedef struct {
  char descr[DOALL_SCALAR_TEXT]; // the element type, as NumPy spells it
  doall_type type;               // for 16-bit floats, the f32 that they are widened to
  int size;
  bool swapped, fortran_order;
  int rank;
  int64_t shape[DOALL_MAX_RANK];
} Header;

static char kind_letter(doall_type type) {
  if (type == DOALL_BOOL) return 'b';
  return (char)(doall_type_is_float(type) ? 'f' : doall_type_is_signed(type) ? 'i' : 'u');
}

// The header is a Python dictionary. Each of these parsers skips spaces, and moves `next` past what it takes.

static bool accept(const char **next, const char *word) {
  while (isspace((unsigned char)**next)) ++*next;
  if (strncmp(*next, word, strlen(word)) != 0) return false;
  *next += strlen(word);
  return true;
}

static bool parse_string(const char **next, char text[DOALL_SCALAR_TEXT]) {
  if (!accept(next, "'") && !accept(next, "\"")) return false;
  const char *end = strchr(*next, (*next)[-1]);
  if (!end) return false;
  snprintf(text, DOALL_SCALAR_TEXT, "%.*s", (int)(end - *next), *next);
  *next = end + 1;
  return true;
}

static bool parse_shape(const char **next, Header *header) {
  if (!accept(next, "(")) return false;
  header->rank = 0;
  for (bool more = true; !accept(next, ")"); header->rank++) {
    if (!more || !isdigit((unsigned char)**next)) return false;
    char *end = NULL;
    int64_t extent = strtoll(*next, &end, 10);
    if (extent >= DOALL_EXTENT_LIMIT) return false;
    if (header->rank < DOALL_MAX_RANK) header->shape[header->rank] = extent;
    *next = end + (*end == 'L');
    more = accept(next, ",");
  }
  return true;
}

// Returns a bit that stands for the key, or 0 if the entry is malformed.
static int parse_entry(const char **next, Header *header) {
  char key[DOALL_SCALAR_TEXT];
  if (!parse_string(next, key) || !accept(next, ":")) return 0;
  if (strcmp(key, "descr") == 0) {
    if (accept(next, "[")) header->descr[0] = '[';
    return header->descr[0] != '[' && parse_string(next, header->descr) ? 1 : 0;
  }
  if (strcmp(key, "shape") == 0) return parse_shape(next, header) ? 2 : 0;
  if (strcmp(key, "fortran_order") != 0) return 0;
  header->fortran_order = accept(next, "True");
  return header->fortran_order || accept(next, "False") ? 4 : 0;
}

static bool parse_dictionary(const char *next, Header *header) {
  if (!accept(&next, "{")) return false;
  int keys = 0;
  for (bool more = true; !accept(&next, "}"); more = accept(&next, ",")) {
    int key = more ? parse_entry(&next, header) : 0;
    if (!key) return false;
    keys |= key;
  }
  return keys == (1 | 2 | 4);
}

static bool decode_type(const Input *input, Header *header) {
  const char *code = header->descr + (*header->descr && strchr("<>|=", *header->descr));
  header->size = code[0] && isdigit((unsigned char)code[1]) && !code[2] ? code[1] - '0' : 0;
  header->swapped = *header->descr == '>' && header->size > 1;
  for (header->type = 0; header->type < DOALL_TYPE_COUNT; header->type++) {
    bool half = header->type == DOALL_F32 && header->size == 2;
    if (kind_letter(header->type) == *code && (half || doall_type_size(header->type) == header->size))
      return true;
  }
  const char *kind = *code == 'O'                   ? "Python objects"
                     : *code == 'c'                 ? "complex numbers"
                     : *code == 'U' || *code == 'S' ? "strings"
                                                    : "elements";
  return input_fail(input,
                    "%s holds %s of dtype '%s', which Doall has no type for\nhelp: save it with "
                    ".astype(float), or another numeric type",
                    input->text, kind, header->descr);
}

static bool read_bytes(const Input *input, FILE *file, void *bytes, size_t count) {
  if (fread(bytes, 1, count, file) == count) return true;
  if (ferror(file)) return input_fail(input, "cannot read %s: %m", input->text);
  return input_fail(input, "%s is cut off\nhelp: save or copy it again", input->text);
}

static bool read_header_length(const Input *input, FILE *file, uint32_t *length) {
  unsigned char start[MAGIC_BYTES];
  size_t count = fread(start, 1, MAGIC_BYTES, file);
  if (count == 0 || memcmp(start, magic, count) != 0)
    return input_fail(input, "%s is %s\nhelp: write it with numpy.save", input->text,
                      count ? "not a .npy file" : "empty");
  unsigned char version[2];
  if (!read_bytes(input, file, version, sizeof version)) return false;
  if (version[0] < 1 || version[0] > 3)
    return input_fail(input, "%s has version %d.%d of the .npy format, and only 1 to 3 are known",
                      input->text, version[0], version[1]);
  *length = 0;
  return read_bytes(input, file, length, version[0] == 1 ? 2 : 4);
}

static bool read_header(const Input *input, FILE *file, Header *header) {
  uint32_t length = 0;
  if (!read_header_length(input, file, &length)) return false;
  char *text = length <= LONGEST_HEADER ? calloc(1, (size_t)length + 1) : NULL;
  bool parsed = text && read_bytes(input, file, text, length) && parse_dictionary(text, header);
  free(text);
  if (parsed) return decode_type(input, header);
  if (header->descr[0] == '[')
    return input_fail(input, "%s holds a structured array\nhelp: save each field as an array of its own",
                      input->text);
  return input_fail(input, "%s has a damaged header\nhelp: write it again with numpy.save", input->text);
}

static const char *type_name(const Header *header) {
  return header->size == doall_type_size(header->type) ? doall_type_name(header->type) : "f16";
}

// A header is not believed, and no memory is taken for it, unless the file is as long as it says.
static bool check_size(const Input *input, FILE *file, const Header *header) {
  double bytes = header->size;
  for (int dimension = 0; dimension < header->rank; dimension++) bytes *= (double)header->shape[dimension];
  struct stat status;
  if (fstat(fileno(file), &status) != 0 || !S_ISREG(status.st_mode)) return true;
  int64_t present = status.st_size - ftello(file);
  if ((double)present == bytes) return true;
  bool cut = (double)present < bytes;
  return input_fail(input, "%s is %s: its shape needs %.0f bytes of data, and it has %" PRId64 "\nhelp: %s",
                    input->text, cut ? "cut off" : "too long", bytes, present,
                    cut ? "save or copy it again" : "save one array in each file");
}

static float widen_half(uint16_t bits) {
  int exponent = bits >> 10 & 0x1f, fraction = bits & 0x3ff;
  float magnitude =
      exponent ? ldexpf((float)(fraction | 0x400), exponent - 25) : ldexpf((float)fraction, -24);
  if (exponent == 0x1f) magnitude = fraction ? NAN : INFINITY;
  return bits >> 15 ? -magnitude : magnitude;
}

static doall_scalar decode(const Header *header, const char *bytes) {
  doall_scalar value = {0};
  copy_element(&value, bytes, header->size);
  if (header->swapped) value.u64 = __builtin_bswap64(value.u64) >> (64 - 8 * header->size);
  if (header->type == DOALL_F32 && header->size == 2) value.f32 = widen_half(value.u16);
  return value;
}

// Follows the file's elements through a row-major array.
typedef struct {
  int64_t index[DOALL_MAX_RANK], stride[DOALL_MAX_RANK];
  int64_t offset;
} Cursor;

static Cursor cursor_start(const Header *header) {
  Cursor cursor = {0};
  for (int64_t dimension = header->rank - 1, stride = 1; dimension >= 0; stride *= header->shape[dimension--])
    cursor.stride[dimension] = stride;
  return cursor;
}

static void cursor_advance(Cursor *cursor, const Header *header) {
  if (!header->fortran_order) {
    cursor->offset++;
    return;
  }
  for (int dimension = 0; dimension < header->rank; dimension++) {
    cursor->offset += cursor->stride[dimension];
    if (++cursor->index[dimension] < header->shape[dimension]) return;
    cursor->offset -= cursor->stride[dimension] * header->shape[dimension];
    cursor->index[dimension] = 0;
  }
}

static bool report_change(const Input *input, const Header *header, doall_scalar value, int64_t offset) {
  char text[DOALL_SCALAR_TEXT];
  doall_format_scalar(text, header->type, &value);
  return input_fail(input,
                    "%s holds %s, and its value %s (at flat index %" PRId64 ") would change as %s\n"
                    "help: convert the array before saving it, or change the parameter's type",
                    input->text, type_name(header), text, offset, doall_type_name(input->parameter->type));
}

static bool read_converting(const Input *input, FILE *file, const Header *header, char *elements,
                            int64_t count) {
  doall_type type = input->parameter->type;
  int size = doall_type_size(type);
  bool converts = header->type != type || type == DOALL_BOOL;
  Cursor cursor = cursor_start(header);
  char chunk[CHUNK_ELEMENTS * sizeof(doall_scalar)];
  for (int64_t length = CHUNK_ELEMENTS; count > 0; count -= length) {
    if (length > count) length = count;
    if (!read_bytes(input, file, chunk, (size_t)(length * header->size))) return false;
    for (int64_t index = 0; index < length; index++, cursor_advance(&cursor, header)) {
      doall_scalar source = decode(header, chunk + index * header->size), value = source;
      if (converts && !number_convert(header->type, source, type, &value))
        return report_change(input, header, source, cursor.offset);
      copy_element(elements + cursor.offset * size, &value, size);
    }
  }
  return true;
}

static bool read_file(Input *input, FILE *file) {
  const doall_parameter *parameter = input->parameter;
  Header header = {0};
  if (!read_header(input, file, &header)) return false;
  if (header.rank != parameter->rank)
    return input_fail(input, "%s holds %s of rank %d", input->text, type_name(&header), header.rank);
  char *elements = check_size(input, file, &header) ? input_create(input, header.shape) : NULL;
  if (!elements) return false;
  int64_t count = doall_array_count(input->array);
  if (count == 0) return true;
  bool same_type = header.type == parameter->type && header.size == doall_type_size(header.type);
  if (!same_type || header.swapped || (header.fortran_order && header.rank > 1))
    return read_converting(input, file, &header, elements, count);
  if (!read_bytes(input, file, elements, (size_t)(count * header.size))) return false;
  // NumPy takes any byte but zero as true.
  for (int64_t index = 0; header.type == DOALL_BOOL && index < count; index++)
    elements[index] = (char)(elements[index] != 0);
  return true;
}

bool npy_read(Input *input) {
  FILE *file = input_open(input);
  if (!file) return false;
  bool read = read_file(input, file);
  fclose(file);
  return read;
}

void npy_write(FILE *file, const View *view) {
  char header[DATA_ALIGNMENT * (DOALL_MAX_RANK + 1)];
  int size = doall_type_size(view->type);
  int length = snprintf(header, sizeof header, "{'descr': '%c%c%d', 'fortran_order': False, 'shape': (",
                        size == 1 ? '|' : '<', kind_letter(view->type), size);
  for (int dimension = 0; dimension < view->rank; dimension++)
    length += snprintf(header + length, sizeof header - (size_t)length, "%s%" PRId64, dimension ? ", " : "",
                       view->shape[dimension]);
  length += snprintf(header + length, sizeof header - (size_t)length, "%s), }", view->rank == 1 ? "," : "");
  int before = MAGIC_BYTES + 4;
  int padded = (before + length + DATA_ALIGNMENT) / DATA_ALIGNMENT * DATA_ALIGNMENT - before;
  fprintf(file, "%s%c%c%c%c%-*s\n", magic, 1, 0, padded % 256, padded / 256, padded - 1, header);
  fwrite(view->elements, (size_t)size, (size_t)view->count, file);
}
