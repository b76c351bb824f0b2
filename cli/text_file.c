#include "cli/text_file.h"

#include <iconv.h>
#include <stdlib.h>

// Room for a last newline and a terminator.
enum { SPARE_BYTES = 2 };

static char *read_all(FILE *file, size_t *size) {
  char *bytes = NULL;
  *size = 0;
  for (size_t capacity = BUFSIZ;; capacity *= 2) {
    char *larger = realloc(bytes, capacity + SPARE_BYTES);
    if (!larger) break;
    bytes = larger;
    *size += fread(bytes + *size, 1, capacity - *size, file);
    if (ferror(file)) break;
    if (*size < capacity) return bytes;
  }
  free(bytes);
  return NULL;
}

// Takes `bytes`, and returns NULL if they are not UTF-16 after all.
static char *from_utf16(char *bytes, size_t *size) {
  size_t capacity = 2 * *size, room = capacity;
  char *text = malloc(capacity + SPARE_BYTES), *source = bytes, *target = text;
  iconv_t converter = iconv_open("UTF-8", "UTF-16");
  bool opened = (intptr_t)converter != -1;
  bool converted = text && opened && iconv(converter, &source, size, &target, &room) != (size_t)-1;
  if (opened) iconv_close(converter);
  free(bytes);
  *size = capacity - room;
  if (converted) return text;
  free(text);
  return NULL;
}

static void tidy_lines(char *text, size_t size) {
  text[size] = '\0';
  char *end = text;
  for (const char *next = text + (strncmp(text, "\xef\xbb\xbf", 3) == 0 ? 3 : 0); *next;) {
    size_t length = (size_t)(strchrnul(next, '\r') - next);
    if (end != next) memmove(end, next, length);
    end += length;
    next += length;
    if (*next && *++next != '\n') *end++ = '\n';
  }
  if (end == text || end[-1] != '\n') *end++ = '\n';
  *end = '\0';
}

char *text_file_read(const Input *input) {
  FILE *file = input_open(input, input->text);
  if (!file) return NULL;
  size_t size = 0;
  char *text = read_all(file, &size);
  if (text && size >= 2 && (memcmp(text, "\xff\xfe", 2) == 0 || memcmp(text, "\xfe\xff", 2) == 0))
    text = from_utf16(text, &size);
  if (!text) input_fail(input, "cannot read %s: %m", input->text);
  fclose(file);
  if (text && memchr(text, '\0', size)) {
    input_fail(input, "%s is not text\nhelp: save the table as UTF-8", input->text);
    free(text);
    return NULL;
  }
  if (text) tidy_lines(text, size);
  return text;
}
