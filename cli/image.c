#include "cli/image.h"

#include "cli/input.h"
#include "cli/number.h"

#include <inttypes.h>
#include <math.h>
#include <png.h>
#include <stdlib.h>

// The values that become black and white.
typedef struct {
  double low, high;
} Scale;

static double element_at(const View *view, int64_t index) {
  doall_scalar element = {0}, real = {0};
  copy_element(&element, view->elements + index * doall_type_size(view->type), doall_type_size(view->type));
  // A large integer is rounded, which is of no account in a shade.
  number_convert(view->type, element, DOALL_F64, &real);
  return real.f64;
}

static Scale choose_scale(const View *view, int64_t channels) {
  if (view->type == DOALL_BOOL) return (Scale){0, 1};
  if (view->type == DOALL_U8 || channels > 1)
    return (Scale){0, doall_type_is_float(view->type) ? 1 : UINT8_MAX};
  Scale scale = {INFINITY, -INFINITY};
  for (int64_t index = 0; index < view->count; index++) {
    double value = element_at(view, index);
    if (isfinite(value)) scale = (Scale){fmin(scale.low, value), fmax(scale.high, value)};
  }
  return scale;
}

// NaN is black, and so is a matrix of one value. The halves cannot overflow.
static uint8_t shade(double value, Scale scale) {
  if (value == INFINITY) return UINT8_MAX;
  double part = (value / 2 - scale.low / 2) / (scale.high / 2 - scale.low / 2);
  return part > 0 ? (uint8_t)lrint(UINT8_MAX * fmin(part, 1)) : 0;
}

static bool check_shape(const View *view, int64_t channels, const char *path, doall_error *error) {
  if (channels != 1 && channels != 3 && channels != 4)
    return doall_fail(error, DOALL_BAD_INPUT,
                      "cannot write %s: the last extent of a colour image must be 3 or 4, not %" PRId64, path,
                      channels);
  return (view->count > 0 && view->shape[0] <= PNG_USER_HEIGHT_MAX && view->shape[1] <= PNG_USER_WIDTH_MAX) ||
         doall_fail(error, DOALL_BAD_INPUT,
                    "cannot write %s: an image cannot have %" PRId64 " rows and %" PRId64
                    " columns\nhelp: write it to a .npy file",
                    path, view->shape[0], view->shape[1]);
}

bool image_write(FILE *file, const View *view, const char *path, doall_error *error) {
  int64_t channels = view->rank == 3 ? view->shape[2] : 1;
  if (!check_shape(view, channels, path, error)) return false;
  uint8_t *pixels = malloc((size_t)view->count);
  if (!pixels) return doall_fail(error, DOALL_RUN_FAILED, "too little memory for the image %s", path);
  Scale scale = choose_scale(view, channels);
  for (int64_t index = 0; index < view->count; index++) pixels[index] = shade(element_at(view, index), scale);
  png_image image = {.version = PNG_IMAGE_VERSION,
                     .height = (png_uint_32)view->shape[0],
                     .width = (png_uint_32)view->shape[1],
                     .format = channels == 1   ? PNG_FORMAT_GRAY
                               : channels == 3 ? PNG_FORMAT_RGB
                                               : PNG_FORMAT_RGBA};
  bool written = png_image_write_to_stdio(&image, file, false, pixels, 0, NULL);
  free(pixels);
  return written || ferror(file) ||
         doall_fail(error, DOALL_BAD_INPUT, "cannot write %s: %s", path, image.message);
}
