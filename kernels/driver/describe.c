#include "kernels/driver/describe.h"

#include <ctype.h>
#include <string.h>

static const char *line_start(const char *text, const char *place) {
  while (place > text && place[-1] != '\n') place--;
  return place;
}

static const char *after_indent(const char *line) { return line + strspn(line, " \t"); }

// The words of the run of comment lines that starts at `line`.
static const char *comment_from(Arena *arena, const char *line) {
  Text words = {0};
  while (*after_indent(line) == '#') {
    const char *start = after_indent(line) + 1;
    start += *start == ' ';
    text_append(arena, &words, "%s%.*s", words.text ? "\n" : "", (int)strcspn(start, "\r\n"), start);
    line = start + strcspn(start, "\n");
    line += *line == '\n';
  }
  return words.text ? words.text : "";
}

const char *describe_comment(Arena *arena, Span name) {
  const char *text = name.source->text, *line = line_start(text, text + name.start);
  while (line > text && *after_indent(line_start(text, line - 1)) == '#') line = line_start(text, line - 1);
  return comment_from(arena, line);
}

const char *describe_declaration(Arena *arena, Span name) {
  Text words = {0};
  bool spaced = false;
  for (const char *next = name.source->text + name.start; *next && *next != '{'; next++) {
    if (*next == '#') {
      next += strcspn(next, "\n") - 1;
    } else if (isspace((unsigned char)*next)) {
      spaced = words.text && words.text[words.length - 1] != '(';
    } else {
      text_append(arena, &words, "%s%c", spaced && *next != ')' ? " " : "", *next);
      spaced = false;
    }
  }
  return words.text;
}

static doall_signature describe_function(Arena *arena, const IrFunction *function) {
  doall_parameter *parameters = NEW_ARRAY(arena, doall_parameter, function->parameters.count + 1);
  for (int index = 0; index < function->parameters.count; index++) {
    const IrParameter *parameter = &function->parameters.items[index];
    const IrVar *var = parameter->var;
    parameters[index] = (doall_parameter){var->name, var->type, var->rank, parameter->inout};
  }
  return (doall_signature){.name = function->name,
                           .declaration = describe_declaration(arena, function->span),
                           .comment = describe_comment(arena, function->span),
                           .parameters = parameters,
                           .results = function->results.items,
                           .parameter_count = function->parameters.count,
                           .result_count = function->results.count};
}

doall_description describe_program(Unit *unit, const IrProgram *program) {
  Arena *arena = &unit->arena;
  doall_signature *functions = NEW_ARRAY(arena, doall_signature, program->functions.count + 1);
  doall_description description = {
      .comment = "", .functions = functions, .sources = unit->paths.items, .source_count = unit->paths.count};
  EACH (function, program->functions) {
    if ((*function)->called) continue;
    if (*function == program->default_entry) {
      description.default_entry = &functions[description.function_count];
      description.comment = comment_from(arena, (*function)->span.source->text);
    }
    functions[description.function_count++] = describe_function(arena, *function);
  }
  return description;
}
