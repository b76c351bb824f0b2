#include "cli/literal.h"

#include "cli/number.h"

#include <inttypes.h>
#include <stdlib.h>

static const char spaces[] = " \t\r\n";

typedef struct {
  Input *input;
  char *next; // in a copy of the text
  int64_t shape[DOALL_MAX_RANK];
  bool measured[DOALL_MAX_RANK];
  Elements elements;
} Parser;

bool literal_is_likely(const char *text) {
  doall_scalar value;
  return *text == '[' || number_parse(text, DOALL_F64, &value) != NUMBER_MALFORMED;
}

static bool accept(Parser *parser, char mark) {
  parser->next += strspn(parser->next, spaces);
  if (*parser->next != mark) return false;
  parser->next++;
  return true;
}

static bool expected(const Parser *parser, const char *what) {
  if (!*parser->next)
    return input_fail(parser->input,
                      "expected %s, but the value ends\nhelp: put quotes round a value that has spaces",
                      what);
  return input_fail(parser->input, "expected %s at `%.20s`", what, parser->next);
}

static bool parse_scalar(Parser *parser, int depth) {
  const doall_parameter *parameter = parser->input->parameter;
  char *text = parser->next, *end = text + strcspn(text, "[], \t\r\n");
  if (end == text) return expected(parser, "a value");
  char following = *end;
  *end = '\0';
  doall_scalar value;
  NumberStatus status = number_parse(text, parameter->type, &value);
  if (status == NUMBER_MALFORMED)
    return input_fail(
        parser->input,
        "`%s` is not a number\nhelp: a value is a literal such as 2.5 or [1,2], a .npy, .npz, .csv, "
        ".tsv or .txt file, "
        "zeros:SHAPE or random:SHAPE",
        text);
  if (depth != parameter->rank)
    return input_fail(parser->input, "`%s` is at rank %d of the value, which needs more brackets", text,
                      depth);
  if (status == NUMBER_DOES_NOT_FIT)
    return input_fail(parser->input, "%s does not fit in %s", text, doall_type_name(parameter->type));
  *end = following;
  parser->next = end;
  return input_append(parser->input, &parser->elements, value);
}

static bool parse_value(Parser *parser, int depth) {
  if (!accept(parser, '[')) return parse_scalar(parser, depth);
  if (depth == parser->input->parameter->rank)
    return input_fail(parser->input, "the value has rank %d or more", depth + 1);
  int64_t length = 0;
  for (bool more = true; !accept(parser, ']'); length++) {
    if (!more) return expected(parser, "`,` or `]`");
    if (!parse_value(parser, depth + 1)) return false;
    more = accept(parser, ',');
  }
  if (parser->measured[depth] && parser->shape[depth] != length)
    return input_fail(parser->input,
                      "the rows differ in length: one has %" PRId64 " items, and another %" PRId64,
                      parser->shape[depth], length);
  parser->measured[depth] = true;
  parser->shape[depth] = length;
  return true;
}

bool literal_read(Input *input) {
  char *text = strdup(input->text);
  if (!text) return doall_fail(input->error, DOALL_RUN_FAILED, "out of memory");
  Parser parser = {.input = input, .next = text};
  bool read = parse_value(&parser, 0) &&
              (accept(&parser, '\0') || expected(&parser, "the end of the value")) &&
              input_create_from(input, parser.shape, &parser.elements);
  free(parser.elements.bytes);
  free(text);
  return read;
}
