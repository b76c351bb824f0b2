// Values as text, for printed lines and results.
#include "doall/runtime.h"

#include <ctype.h>
#include <float.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { LINE_WIDTH = 100 };

// Writes the shortest digits that read back as `magnitude`, and returns the power of ten of the first. The C
// library writes and reads the locale's decimal point, which is then left behind.
static int shortest_digits(char digits[DOALL_SCALAR_TEXT], double magnitude, bool single) {
  // Up to this many digits, rounding a normal number just pads its shortest form with zeros.
  int precision = single ? FLT_DIG : DBL_DIG;
  if (magnitude < (single ? FLT_MIN : DBL_MIN)) precision = 1;
  char text[2 * DOALL_SCALAR_TEXT];
  for (; precision <= DBL_DECIMAL_DIG; precision++) {
    snprintf(text, sizeof text, "%.*e", precision - 1, magnitude);
    if ((single ? strtof(text, NULL) : strtod(text, NULL)) == magnitude) break;
  }
  int count = 0;
  const char *next = text;
  for (; *next != 'e'; next++)
    if (isdigit((unsigned char)*next)) digits[count++] = *next;
  while (count > 1 && digits[count - 1] == '0') count--;
  digits[count] = '\0';
  return (int)strtol(next + 1, NULL, 10);
}

static void format_float(char *text, double value, bool single) {
  if (!isfinite(value)) {
    snprintf(text, DOALL_SCALAR_TEXT, "%s", isnan(value) ? "nan" : value < 0 ? "-inf" : "inf");
    return;
  }
  if (signbit(value)) *text++ = '-';
  char digits[DOALL_SCALAR_TEXT];
  int exponent = shortest_digits(digits, fabs(value), single);
  int count = (int)strlen(digits);
  if (exponent < -4 || exponent >= 16) {
    snprintf(text, DOALL_SCALAR_TEXT - 1, "%c%s%.16se%+03d", digits[0], count > 1 ? "." : "", digits + 1,
             exponent);
    return;
  }
  for (int power = exponent > 0 ? exponent : 0; power >= -1 || exponent - power < count; power--) {
    int place = exponent - power;
    *text++ = (char)(place >= 0 && place < count ? digits[place] : '0');
    if (power == 0) *text++ = '.';
  }
  *text = '\0';
}

void doall_format_scalar(char text[DOALL_SCALAR_TEXT], doall_type type, const void *element) {
  doall_scalar value = {0};
  memcpy(&value, element, (size_t)doall_type_size(type));
  switch (type) {
  case DOALL_BOOL: snprintf(text, DOALL_SCALAR_TEXT, "%s", value.u8 ? "true" : "false"); break;
  case DOALL_I8: snprintf(text, DOALL_SCALAR_TEXT, "%d", value.i8); break;
  case DOALL_I16: snprintf(text, DOALL_SCALAR_TEXT, "%d", value.i16); break;
  case DOALL_I32: snprintf(text, DOALL_SCALAR_TEXT, "%" PRId32, value.i32); break;
  case DOALL_I64: snprintf(text, DOALL_SCALAR_TEXT, "%" PRId64, value.i64); break;
  case DOALL_U8: snprintf(text, DOALL_SCALAR_TEXT, "%d", value.u8); break;
  case DOALL_U16: snprintf(text, DOALL_SCALAR_TEXT, "%d", value.u16); break;
  case DOALL_U32: snprintf(text, DOALL_SCALAR_TEXT, "%" PRIu32, value.u32); break;
  case DOALL_U64: snprintf(text, DOALL_SCALAR_TEXT, "%" PRIu64, value.u64); break;
  case DOALL_F32: format_float(text, value.f32, true); break;
  case DOALL_F64: format_float(text, value.f64, false); break;
  }
}

// An array is walked twice: with no stream to find its widest element, and then to write it.
typedef struct {
  FILE *stream;
  doall_type type;
  int rank;
  const int64_t *shape;
  const char *elements;
  bool shortened;
  int width, margin, column;
} Layout;

static void put(Layout *layout, int width, const char *text) {
  if (layout->stream) layout->column += fprintf(layout->stream, "%*s", width, text);
}

static void separate(Layout *layout, int dimension) {
  put(layout, 0, ",");
  int lines = layout->rank - 1 - dimension;
  if (lines == 0 && layout->column + layout->width + 2 <= LINE_WIDTH) {
    put(layout, 0, " ");
    return;
  }
  put(layout, 0, lines > 1 ? "\n\n" : "\n");
  layout->column = 0;
  put(layout, layout->margin + dimension + 1, "");
}

static void lay_out(Layout *layout, int dimension, int64_t offset) {
  if (dimension == layout->rank) {
    char text[DOALL_SCALAR_TEXT];
    doall_format_scalar(text, layout->type, layout->elements + offset * doall_type_size(layout->type));
    if ((int)strlen(text) > layout->width) layout->width = (int)strlen(text);
    put(layout, layout->width, text);
    return;
  }
  int64_t extent = layout->shape[dimension];
  put(layout, 0, "[");
  for (int64_t index = 0; index < extent; index++) {
    if (index > 0) separate(layout, dimension);
    if (layout->shortened && index == DOALL_FORMAT_EDGE && extent - DOALL_FORMAT_EDGE > index) {
      put(layout, 0, "...");
      separate(layout, dimension);
      index = extent - DOALL_FORMAT_EDGE;
    }
    lay_out(layout, dimension + 1, offset * extent + index);
  }
  put(layout, 0, "]");
}

void doall_format_array(FILE *stream, int column, doall_type type, int rank, const int64_t *shape,
                        const void *elements) {
  double count = 1;
  for (int dimension = 0; dimension < rank; dimension++) count *= (double)shape[dimension];
  if (count == 0) {
    fputs("[]", stream);
    return;
  }
  Layout layout = {NULL, type, rank, shape, elements, count > DOALL_FORMAT_LONG, 0, column, column};
  lay_out(&layout, 0, 0);
  layout.stream = stream;
  layout.column = column;
  lay_out(&layout, 0, 0);
}
