#include "cli/table_columns.h"

#include "cli/number.h"

#include <inttypes.h>
#include <stdlib.h>

bool columns_parse(const Input *input, char *list, Columns *columns) {
  if (!list) return true;
  columns->items = calloc(strlen(list) + 1, sizeof *columns->items);
  if (!columns->items) return input_out_of_memory(input);
  for (const char *name; (name = strsep(&list, ","));) {
    name += strspn(name, " ");
    Integer place = 0;
    bool numbered = *name == '#' && number_parse_integer(name + 1, &place) == NUMBER_OK;
    if (numbered ? place < 1 || place > INT64_MAX : !*name)
      return input_fail(
          input,
          "`%s` names no column of %s\nhelp: after the colon, list headings, or numbers from #1, "
          "with commas between them",
          name, input->text);
    columns->items[columns->count++] = numbered ? (Column){.place = (int64_t)place} : (Column){.name = name};
    columns->seeks_header |= !numbered;
  }
  return true;
}

bool columns_are_named_in(const Columns *columns, const char *text, size_t length) {
  for (const Column *column = columns->items; column < columns->items + columns->count; column++)
    if (column->name && !memmem(text, length, column->name, strlen(column->name))) return false;
  return true;
}

void columns_meet_heading(Columns *columns, const char *heading, int64_t place) {
  for (Column *column = columns->items; column < columns->items + columns->count; column++)
    if (column->name && strcmp(column->name, heading) == 0) column->place = column->place ? -1 : place;
}

const char *columns_end_headings(Columns *columns) {
  const char *missing = NULL;
  for (int index = 0; index < columns->count && !missing; index++)
    if (columns->items[index].place < 1) missing = columns->items[index].name;
  for (int index = 0; index < columns->count && missing; index++)
    if (columns->items[index].name) columns->items[index].place = 0;
  columns->seeks_header = missing != NULL;
  return missing;
}

bool columns_include(const Columns *columns, int64_t place) {
  for (int index = 0; index < columns->count; index++)
    if (columns->items[index].place == place) return true;
  return columns->count == 0;
}

bool columns_check(const Input *input, const Columns *columns, int64_t length) {
  for (int index = 0; index < columns->count; index++) {
    int64_t place = columns->items[index].place;
    if (place > length)
      return input_fail(input, "%s has no column %" PRId64 ", since its rows have length %" PRId64,
                        input->text, place, length);
    if (index > 0 && columns_include(&(Columns){.items = columns->items, .count = index}, place))
      return input_fail(input, "column %" PRId64 " of %s is chosen twice", place, input->text);
  }
  return true;
}

bool columns_create_array(Input *input, const Columns *columns, const int64_t *shape,
                          const Elements *elements) {
  if (columns->count == 0) return input_create_from(input, shape, elements);
  char *target = input_create(input, shape);
  if (!target) return false;
  size_t size = (size_t)doall_type_size(input->parameter->type), count = (size_t)columns->count;
  for (size_t index = 0; index < count; index++) {
    size_t earlier = 0;
    for (size_t other = 0; other < count; other++)
      earlier += columns->items[other].place < columns->items[index].place;
    for (size_t row = 0; row < elements->size; row += count * size)
      copy_element(target + row + index * size, elements->bytes + row + earlier * size, (int)size);
  }
  return true;
}
