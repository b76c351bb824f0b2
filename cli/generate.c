#include "cli/generate.h"

#include "cli/number.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

#include <math.h>

enum { WORD_BYTES = 64 };

static const char *copy_word(char word[WORD_BYTES], const char *start, const char *end) {
  snprintf(word, WORD_BYTES, "%.*s", end - start < WORD_BYTES ? (int)(end - start) : 0, start);
  return word;
}

// The shape follows the first colon, and ends at `end`.
static bool parse_shape(const Input *input, const char *end, int64_t shape[DOALL_MAX_RANK]) {
  int rank = 0;
  const char *start = strchr(input->text, ':') + 1;
  for (bool more = start < end; more; rank++) {
    const char *cross = memchr(start, 'x', (size_t)(end - start));
    char word[WORD_BYTES];
    Integer extent = 0;
    if (number_parse_integer(copy_word(word, start, cross ? cross : end), &extent) != NUMBER_OK ||
        extent < 0 || extent > INT64_MAX)
      return input_fail(
          input, "`%s` has no valid shape\nhelp: write whole numbers, as in zeros:1000 or random:512x512",
          input->text);
    if (rank < DOALL_MAX_RANK) shape[rank] = (int64_t)extent;
    more = cross != NULL;
    if (more) start = cross + 1;
  }
  return rank == input->parameter->rank || input_fail(input, "`%s` has rank %d", input->text, rank);
}

bool generate_zeros(Input *input) {
  int64_t shape[DOALL_MAX_RANK];
  doall_share share;
  int64_t size = doall_type_size(input->parameter->type);
  char *elements =
      parse_shape(input, strchr(input->text, '\0'), shape) ? input_create_share(input, shape, &share) : NULL;
  if (elements) memset(elements + share.first * size, 0, (size_t)((share.end - share.first) * size));
  return elements != NULL;
}

// Values from `low` up to but not including `high`. Integers use `first` and `span`, since a double is too
// short.
typedef struct {
  double low, high;
  uint64_t first;
  Integer span;
} Range;

static bool parse_float_range(doall_type type, const char *low, const char *high, Range *range) {
  doall_scalar from, to;
  if (number_parse(low, type, &from) != NUMBER_OK || number_parse(high, type, &to) != NUMBER_OK) return false;
  range->low = type == DOALL_F32 ? from.f32 : from.f64;
  range->high = type == DOALL_F32 ? to.f32 : to.f64;
  return range->low < range->high && isfinite(range->high - range->low);
}

static bool parse_integer_range(doall_type type, const char *low, const char *high, Range *range) {
  Integer from = 0, to = 0;
  doall_scalar unused;
  if (number_parse_integer(low, &from) != NUMBER_OK || number_parse_integer(high, &to) != NUMBER_OK)
    return false;
  range->first = (uint64_t)from;
  range->span = to - from;
  return from < to && number_from_integer(from, type, &unused) && number_from_integer(to - 1, type, &unused);
}

// `text` is empty, or a colon and the range.
static bool parse_range(const Input *input, const char *text, Range *range) {
  doall_type type = input->parameter->type;
  *range = (Range){.low = 0, .high = 1, .first = 0, .span = 2};
  if (!*text)
    return !doall_type_is_integer(type) ||
           input_fail(input, "random integers need a range\nhelp: write %s:0..100", input->text);
  const char *dots = strstr(text, "..");
  char low[WORD_BYTES];
  if (dots && (doall_type_is_float(type) ? parse_float_range : parse_integer_range)(
                  type, copy_word(low, text + 1, dots), dots + 2, range))
    return true;
  return input_fail(
      input,
      "`%s` is not a range of %s\nhelp: write LOW..HIGH, where LOW is below HIGH, and HIGH is left out",
      text + 1, doall_type_name(type));
}

// The output function of the SplitMix64 generator, on its state after `index` steps.
static uint64_t random_bits(uint64_t seed, int64_t index) {
  uint64_t bits = seed + (uint64_t)index * 0x9e3779b97f4a7c15;
  bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9;
  bits = (bits ^ bits >> 27) * 0x94d049bb133111eb;
  return bits ^ bits >> 31;
}

static double random_real(const Range *range, uint64_t seed, int64_t index) {
  return range->low +
         (range->high - range->low) * ((double)(int64_t)(random_bits(seed, index) >> 11) * 0x1p-53);
}

// Rounding can reach the end of the range, so floats are held below it.
static void fill_f32(float *elements, doall_share share, Range range, uint64_t seed) {
  float last = nextafterf((float)range.high, (float)range.low);
  for (int64_t index = share.first; index < share.end; index++) {
    float value = (float)random_real(&range, seed, index);
    elements[index] = value < last ? value : last;
  }
}

static void fill_f64(double *elements, doall_share share, Range range, uint64_t seed) {
  double last = nextafter(range.high, range.low);
  for (int64_t index = share.first; index < share.end; index++) {
    double value = random_real(&range, seed, index);
    elements[index] = value < last ? value : last;
  }
}

static void fill_integers(char *elements, int size, doall_share share, Range range, uint64_t seed) {
  for (int64_t index = share.first; index < share.end; index++) {
    uint64_t value = range.first + (uint64_t)((unsigned __int128)range.span * random_bits(seed, index) >> 64);
    copy_element(elements + index * size, &value, size);
  }
}

bool generate_random(Input *input) {
  const doall_parameter *parameter = input->parameter;
  const char *shape_end = strchrnul(strchr(input->text, ':') + 1, ':');
  int64_t shape[DOALL_MAX_RANK];
  Range range;
  if (!parse_shape(input, shape_end, shape) || !parse_range(input, shape_end, &range)) return false;
  doall_share share;
  void *elements = input_create_share(input, shape, &share);
  if (!elements) return false;
  uint64_t seed = XXH64(parameter->name, strlen(parameter->name), 0);
  if (parameter->type == DOALL_F32)
    fill_f32(elements, share, range, seed);
  else if (parameter->type == DOALL_F64)
    fill_f64(elements, share, range, seed);
  else
    fill_integers(elements, doall_type_size(parameter->type), share, range, seed);
  return true;
}
