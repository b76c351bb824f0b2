#include "cli/npy.h"

#include "cli/npy_elements.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdlib.h>
#include <sys/stat.h>

static const char magic[] = "\x93NUMPY";

enum { MAGIC_BYTES = sizeof magic - 1, LONGEST_HEADER = 1 << 20, DATA_ALIGNMENT = 64 };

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

static bool parse_shape(const char **next, NpyHeader *header) {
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
static int parse_entry(const char **next, NpyHeader *header) {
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

static bool parse_dictionary(const char *next, NpyHeader *header) {
  if (!accept(&next, "{")) return false;
  int keys = 0;
  for (bool more = true; !accept(&next, "}"); more = accept(&next, ",")) {
    int key = more ? parse_entry(&next, header) : 0;
    if (!key) return false;
    keys |= key;
  }
  return keys == (1 | 2 | 4);
}

static bool decode_type(const Input *input, NpyHeader *header) {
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

static bool read_header_length(const Input *input, FILE *file, NpyHeader *header, uint32_t *length) {
  unsigned char start[MAGIC_BYTES];
  size_t count = fread(start, 1, MAGIC_BYTES, file);
  if (count == 0 || memcmp(start, magic, count) != 0)
    return input_fail(input, "%s is %s\nhelp: write it with numpy.save", input->text,
                      count ? "not a .npy file" : "empty");
  unsigned char version[2];
  if (!npy_read_bytes(input, file, version, sizeof version)) return false;
  if (version[0] < 1 || version[0] > 3)
    return input_fail(input, "%s has version %d.%d of the .npy format, and only 1 to 3 are known",
                      input->text, version[0], version[1]);
  *length = 0;
  size_t width = version[0] == 1 ? 2 : 4;
  if (!npy_read_bytes(input, file, length, width)) return false;
  header->length = (int64_t)(MAGIC_BYTES + sizeof version + width) + *length;
  return true;
}

static bool read_header(const Input *input, FILE *file, NpyHeader *header) {
  uint32_t length = 0;
  if (!read_header_length(input, file, header, &length)) return false;
  char *text = length <= LONGEST_HEADER ? calloc(1, (size_t)length + 1) : NULL;
  bool parsed = text && npy_read_bytes(input, file, text, length) && parse_dictionary(text, header);
  free(text);
  if (parsed) return decode_type(input, header);
  if (header->descr[0] == '[')
    return input_fail(input, "%s holds a structured array\nhelp: save each field as an array of its own",
                      input->text);
  return input_fail(input, "%s has a damaged header\nhelp: write it again with numpy.save", input->text);
}

// A header is not believed, and no memory is taken for it, unless the file is as long as it says.
static bool check_size(const Input *input, const NpyHeader *header, int64_t present) {
  double bytes = header->size;
  for (int dimension = 0; dimension < header->rank; dimension++) bytes *= (double)header->shape[dimension];
  if ((double)present == bytes) return true;
  bool cut = (double)present < bytes;
  return input_fail(input, "%s is %s: its shape needs %.0f bytes of data, and it has %" PRId64 "\nhelp: %s",
                    input->text, cut ? "cut off" : "too long", bytes, present,
                    cut ? "save or copy it again" : "save one array in each file");
}

bool npy_read_stream(Input *input, FILE *file, int64_t size) {
  NpyHeader header = {0};
  if (!read_header(input, file, &header)) return false;
  if (header.rank != input->parameter->rank)
    return input_fail(input, "%s holds %s of rank %d", input->text, npy_type_name(&header), header.rank);
  return (size < 0 || check_size(input, &header, size - header.length)) &&
         npy_read_elements(input, file, &header);
}

bool npy_read(Input *input) {
  FILE *file = input_open(input, input->text);
  if (!file) return false;
  struct stat status;
  bool has_size = fstat(fileno(file), &status) == 0 && S_ISREG(status.st_mode);
  bool read = npy_read_stream(input, file, has_size ? status.st_size : -1);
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
