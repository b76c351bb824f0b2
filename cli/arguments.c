#include "cli/arguments.h"

#include "cli/generate.h"
#include "cli/literal.h"
#include "cli/npy.h"
#include "cli/npz.h"
#include "cli/table.h"

#include <unistd.h>

static bool starts_with(const char *text, const char *prefix) {
  return strncmp(text, prefix, strlen(prefix)) == 0;
}

static bool read_input(Input *input) {
  const char *text = input->text;
  if (npz_path_length(text)) return npz_read(input);
  if (has_extension(text, ".npy")) return npy_read(input);
  if (table_path_length(text)) return table_read(input);
  if (starts_with(text, "zeros:")) return generate_zeros(input);
  if (starts_with(text, "random:")) return generate_random(input);
  if (!literal_is_likely(text) && access(text, F_OK) == 0)
    return input_fail(input,
                      "cannot read %s: the name of a data file must end in .npy, .npz, .csv, .tsv or .txt\n"
                      "help: save a spreadsheet as CSV, and give any other table of numbers the ending .txt",
                      text);
  return literal_read(input);
}

static bool read_value(Input *input, doall_value *value) {
  bool read = read_input(input);
  if (input->parameter->rank > 0) {
    value->array = input->array;
    return read;
  }
  const void *element = read ? doall_array_read(input->array, input->error) : NULL;
  if (element) copy_element(&value->scalar, element, doall_type_size(input->parameter->type));
  doall_array_release(input->array);
  return element != NULL;
}

// The value of the first of `count` words that has the name.
static const char *find_value(const char *const *words, int count, const char *name) {
  const char *value = NULL;
  for (int index = 0; index < count && !value; index++) value = options_value_of(words[index], name);
  return value;
}

static bool check_word(const doall_program *program, WordList words, int index, doall_error *error) {
  const char *word = words.items[index];
  char names[NAME_LIST_BYTES] = "";
  for (int next = 0; next < program->parameter_count; next++) {
    const char *name = program->parameters[next].name;
    if (options_value_of(word, name))
      return !find_value(words.items, index, name) ||
             doall_fail(error, DOALL_BAD_INPUT, "the argument `%s` is given twice", name);
    list_name(names, name);
  }
  return doall_fail(error, DOALL_BAD_INPUT,
                    "`%s` has no parameter `%.*s`\nhelp: it takes %s; sizes come from the arrays, and -e "
                    "chooses another function",
                    program->name, (int)strcspn(word, "="), word, *names ? names : "no arguments");
}

static bool check_names(const doall_program *program, WordList words, doall_error *error) {
  for (int index = 0; index < words.count; index++)
    if (!check_word(program, words, index, error)) return false;
  char missing[NAME_LIST_BYTES] = "";
  for (int index = 0; index < program->parameter_count; index++)
    if (!find_value(words.items, words.count, program->parameters[index].name))
      list_name(missing, program->parameters[index].name);
  return !*missing || doall_fail(error, DOALL_BAD_INPUT,
                                 "`%s` has no argument for %s\nhelp: add NAME=VALUE for each; "
                                 "--help shows the kinds of value",
                                 program->name, missing);
}

bool arguments_read(doall_context *context, const doall_program *program, WordList words, doall_value *values,
                    doall_error *error) {
  if (!check_names(program, words, error)) return false;
  for (int index = 0; index < program->parameter_count; index++) {
    const doall_parameter *parameter = &program->parameters[index];
    Input input = {context, parameter, find_value(words.items, words.count, parameter->name), error, NULL};
    if (!input.text || !read_value(&input, &values[index])) return false;
  }
  return true;
}
