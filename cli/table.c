#include "cli/table.h"

#include "cli/decimal.h"
#include "cli/number.h"
#include "cli/table_columns.h"
#include "cli/table_text.h"
#include "cli/text_file.h"

#include <csv.h>
#include <inttypes.h>
#include <stdarg.h>
#include <stdlib.h>

enum { CELL_BYTES = 128, PROBLEM_BYTES = 512 };

// A cell that has been seen, for a message. Its line is 0 until then.
typedef struct {
  int64_t line, column;
  char text[CELL_BYTES];
} Cell;

// How one of the two decimal marks has been used. In 1,234 or 1.234 it may be separating thousands.
typedef struct {
  Cell first;
  bool is_decimal;
} Usage;

typedef struct {
  Input *input;
  char separator;
  Elements elements;
  Columns chosen;
  int64_t line, rows, columns; // `columns` counts those of the file, and is 0 until they are known
  bool failed;
  Usage point, comma;
  Cell gap;     // a row of empty cells, which is an error if more numbers follow
  Cell heading; // the start of the last row that was passed over
  int64_t headings;
  int64_t blank_line, rows_above_blank; // the first blank line below a row of numbers
  char names[NAME_LIST_BYTES];          // the headings that the search for a header has met
  // The row being read.
  int64_t cells, empty_cells;
  bool has_data, is_open;
  Cell stray; // its first cell that is not a number
} Table;

static bool fail_at(Table *table, const Cell *cell, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

static bool fail_at(Table *table, const Cell *cell, const char *format, ...) {
  char problem[PROBLEM_BYTES];
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(problem, sizeof problem, format, arguments);
  va_end(arguments);
  table->failed = true;
  return input_fail(table->input, "%s, row %" PRId64 ", column %" PRId64 ": %s", table->input->text,
                    cell->line, cell->column, problem);
}

static void remember(const Table *table, Cell *cell, const char *text) {
  if (cell->line) return;
  *cell = (Cell){.line = table->line, .column = table->cells};
  snprintf(cell->text, sizeof cell->text, "%s", text);
}

static void note_mark(Table *table, Usage *usage, const char *text, const char *mark) {
  remember(table, &usage->first, text);
  if (usage->is_decimal) return;
  const char *digits = text + (*text == '-' || *text == '+');
  bool could_group = mark > digits && mark - digits <= 3 && *digits != '0' && strlen(mark + 1) == 3 &&
                     strspn(mark + 1, "0123456789") == 3;
  usage->is_decimal = !could_group;
}

static NumberStatus parse_cell(Table *table, char *text, doall_scalar *value) {
  char *comma = strchr(text, ',');
  if (comma) *comma = '.';
  NumberStatus status = number_parse(text, table->input->parameter->type, value);
  if (comma) *comma = ',';
  const char *mark = comma ? comma : strchr(text, '.');
  if (status != NUMBER_MALFORMED && mark) note_mark(table, comma ? &table->comma : &table->point, text, mark);
  return status;
}

// A cell that is not read still shows whether its row is a heading.
static void take_unread(Table *table, const char *text) {
  if (table->columns > 0) return;
  doall_scalar value;
  table->has_data |= number_parse(text, DOALL_F64, &value) != NUMBER_MALFORMED;
  if (!table->chosen.seeks_header) return;
  columns_meet_heading(&table->chosen, text, table->cells);
  if (*text) list_name(table->names, text);
}

static void take_cell(void *field, size_t length, void *state) {
  Table *table = state;
  if (table->failed || (length == 0 && table->separator == ' ')) return;
  char *text = field;
  while (length > 0 && text[length - 1] == ' ') text[--length] = '\0';
  text += strspn(text, " ");
  table->cells++;
  table->empty_cells += !*text;
  if (table->chosen.seeks_header || !columns_include(&table->chosen, table->cells)) {
    take_unread(table, text);
    return;
  }
  doall_scalar value;
  NumberStatus status = parse_cell(table, text, &value);
  table->has_data |= status != NUMBER_MALFORMED || table_is_spoiled(text);
  if (status == NUMBER_MALFORMED) {
    remember(table, &table->stray, text);
  } else if (status == NUMBER_DOES_NOT_FIT) {
    Cell cell = {0};
    remember(table, &cell, text);
    fail_at(table, &cell, "%s does not fit in %s", cell.text, doall_type_name(table->input->parameter->type));
  } else if (!input_append(table->input, &table->elements, value)) {
    table->failed = true;
  }
}

static bool report_stray(Table *table, const Cell *cell) {
  if (!*cell->text) return fail_at(table, cell, "the cell is empty\nhelp: write a number there, or nan");
  if (*cell->text == '#')
    return fail_at(
        table, cell,
        "`%s` is a spreadsheet's error\nhelp: write a number there, or nan; if the row is a comment, "
        "put a space after its #",
        cell->text);
  return fail_at(table, cell,
                 "`%s` is not a number\nhelp: write plain numbers, with no units or thousands separators; a "
                 "row that starts with # is skipped%s",
                 cell->text,
                 table->cells > 1 && !table->chosen.count
                     ? "\nhelp: to read only some columns, write FILE:HEADING,HEADING or FILE:#2,#3"
                     : "");
}

static int64_t chosen_count(const Table *table, int64_t cells) {
  return table->chosen.count ? table->chosen.count : cells;
}

static bool set_columns(Table *table) {
  table->columns = table->cells;
  table->failed = !columns_check(table->input, &table->chosen, table->cells);
  return !table->failed;
}

// The header may be the first row with a number in it, as when years head the columns, but no later one.
static void seek_header(Table *table) {
  const char *missing = columns_end_headings(&table->chosen);
  if (!missing)
    set_columns(table);
  else if (table->has_data)
    table->failed =
        !input_fail(table->input,
                    "%s does not have exactly one column with the heading `%s`\n"
                    "help: it starts with %.200s; a column may also be chosen by number, as in #2",
                    table->input->text, missing, table->names);
}

static bool check_heading(Table *table) {
  const Cell *cell = &table->heading;
  if (chosen_count(table, table->cells) > 1 || !table_may_be_spoiled(cell->text)) return true;
  return fail_at(
      table, cell,
      "`%s` is not a number, and may not be a heading either\nhelp: write a plain number or, if it "
      "is a heading, start the row with #",
      cell->text);
}

static bool check_row(Table *table) {
  if (table->empty_cells == table->cells) {
    // A spreadsheet saves a blank row as bare separators. A lone pair of quotes is a missing value.
    if (table->cells == 1 && table->rows > 0) return report_stray(table, &table->stray);
    if ((table->cells == 1 || table->rows > 0) && !table->gap.line) table->gap = table->stray;
    return true;
  }
  // Below a chosen column's heading, an empty cell is a missing value, even if its row has no number.
  table->has_data |= table->chosen.count && *table->heading.text && table->stray.line && !*table->stray.text;
  if (table->columns == 0 && !table->has_data && table->stray.line) {
    table->heading = table->stray;
    table->headings++;
    table->gap.line = 0;
    return true;
  }
  if (table->gap.line) return report_stray(table, &table->gap);
  if (table->stray.line) return report_stray(table, &table->stray);
  if (table->columns == 0 && !table->has_data) return true; // a title that ends before the chosen columns
  if (table->columns == 0 && !(check_heading(table) && set_columns(table))) return false;
  table->rows++;
  if (table->cells == table->columns) return true;
  Cell place = {.line = table->line,
                .column = (table->cells < table->columns ? table->cells : table->columns) + 1};
  return fail_at(table, &place, "the row has length %" PRId64 ", and those above it have %" PRId64,
                 table->cells, table->columns);
}

static void end_row(int terminator, void *state) {
  (void)terminator;
  Table *table = state;
  if (!table->failed && table->chosen.seeks_header)
    seek_header(table);
  else if (!table->failed)
    check_row(table);
  table->cells = table->empty_cells = table->stray.line = 0;
  table->has_data = table->is_open = false;
}

// With semicolons the comma is the usual decimal mark, and otherwise the point is.
static const Usage *usual_mark(const Table *table) {
  return table->separator == ';' ? &table->comma : &table->point;
}

// A decimal mark that has nothing more to tell check_marks, or else 0.
static char settled_mark(const Table *table) {
  const Usage *usage = table->comma.first.line ? &table->comma : &table->point;
  if (!usage->first.line || (!usage->is_decimal && usage != usual_mark(table))) return 0;
  return usage == &table->comma ? ',' : '.';
}

static const char *after_spaces(const char *next, char separator) {
  while (*next == ' ' || (*next == '\t' && separator == ' ')) next++;
  return next;
}

// Returns the end of a cell that is a plain number, perhaps in quotes; or else NULL.
static const char *read_plain_cell(const Table *table, const char *next, char mark, char *element) {
  doall_type type = table->input->parameter->type;
  doall_scalar value;
  next = after_spaces(next, table->separator);
  bool quoted = *next == '"';
  next = decimal_read(next + quoted, (char)(quoted || mark != table->separator ? mark : 0), type, &value);
  if (!next || (quoted && *next++ != '"')) return NULL;
  copy_element(element, &value, doall_type_size(type));
  return next;
}

// Nearly every row is plain numbers, as many as in the first, and those are read where they lie. Any other
// row is left untouched, for the parser and the checks above.
static bool take_plain_row(Table *table, const char *next, const char *end) {
  if (table->rows == 0 || table->gap.line || table->is_open || table->chosen.count) return false;
  size_t size = (size_t)doall_type_size(table->input->parameter->type);
  char *row = input_reserve(table->input, &table->elements, size * (size_t)table->columns);
  table->failed = !row;
  if (!row) return true;
  char mark = settled_mark(table);
  for (int64_t column = 0; column < table->columns; column++) {
    if (column > 0 && table->separator != ' ') next = after_spaces(next, table->separator);
    if (column > 0 && *next++ != table->separator) return false;
    next = read_plain_cell(table, next, mark, row + (size_t)column * size);
    if (!next) return false;
  }
  if (after_spaces(next, table->separator) < end) return false;
  table->elements.size += size * (size_t)table->columns;
  table->rows++;
  return true;
}

static bool feed(Table *table, struct csv_parser *parser, const char *text, size_t length) {
  return csv_parse(parser, text, length, take_cell, end_row, table) == length;
}

// Returns where the cells of a line start, or NULL if it is skipped.
static const char *start_of_cells(Table *table, const char *line, const char *end) {
  if (table->is_open || !table_skips(line)) return line;
  const char *text = line + strspn(line, " \t");
  if (*text == '\n' && !table->rows_above_blank) {
    table->blank_line = table->line;
    table->rows_above_blank = table->rows;
  }
  // numpy.savetxt writes its header as a comment.
  if (*text != '#' || !table->chosen.seeks_header) return NULL;
  return columns_are_named_in(&table->chosen, text, (size_t)(end - text)) ? text + 1 : NULL;
}

// The parser is given a line at a time, so that comments can be left out and rows can be counted.
static bool parse_rows(Table *table, const char *text) {
  struct csv_parser parser;
  csv_init(&parser, CSV_APPEND_NULL);
  csv_set_delim(&parser, (unsigned char)table->separator);
  int64_t row_start = 0;
  bool trailing = table_has_trailing(text, table->separator);
  for (const char *line = text, *end; *line && !table->failed; line = end) {
    end = strchr(line, '\n') + 1;
    table->line++;
    size_t length = (size_t)(end - line) - 1;
    if (trailing && length > 1 && line[length - 1] == table->separator) length--;
    if (take_plain_row(table, line, line + length)) continue;
    const char *cells = start_of_cells(table, line, end);
    if (!cells) continue;
    length -= (size_t)(cells - line);
    if (!table->is_open) row_start = table->line;
    table->is_open = true;
    if (!feed(table, &parser, cells, length) || !feed(table, &parser, "\n", 1))
      table->failed = !input_fail(table->input, "cannot read %s: %s", table->input->text,
                                  csv_strerror(csv_error(&parser)));
  }
  csv_free(&parser);
  if (table->is_open)
    fail_at(table, &(Cell){.line = row_start, .column = table->cells + 1},
            "a quotation mark is never closed");
  return !table->failed;
}

// The mark that is not the usual one must prove itself.
static bool check_marks(Table *table) {
  const Usage *usual = usual_mark(table);
  const Usage *other = usual == &table->comma ? &table->point : &table->comma;
  if (!other->first.line || (other->is_decimal && !usual->first.line)) return true;
  if (usual->first.line)
    return fail_at(table, &other->first,
                   "`%s` is ambiguous, since the table also has `%s`\nhelp: use one decimal mark, and no "
                   "thousands separators",
                   other->first.text, usual->first.text);
  return fail_at(
      table, &other->first,
      "`%s` is ambiguous: it may have a decimal mark or a thousands separator\n"
      "help: save the table with commas between cells, decimal points, and no thousands separators",
      other->first.text);
}

static bool create_array(const Table *table) {
  Input *input = table->input;
  if (table->rows == 0) return input_fail(input, "%s has no rows of numbers", input->text);
  int rank = input->parameter->rank;
  int64_t columns = chosen_count(table, table->columns);
  int needed = (table->rows > 1) + (columns > 1);
  if (rank < needed || rank > 2)
    return input_fail(input, "%s is a table of %" PRId64 " rows and %" PRId64 " columns%s", input->text,
                      table->rows, columns,
                      rank == 1 ? "\nhelp: a vector is one row or one column, which FILE:HEADING or FILE:#2 "
                                  "chooses; if these commas are "
                                  "decimal marks, write points"
                                : "");
  int64_t shape[] = {rank == 2 ? table->rows : table->rows * columns, columns};
  return columns_create_array(input, &table->chosen, shape, &table->elements);
}

// A lone header of plain words is ordinary. Anything more might have been meant as data, so the user is told.
static void mention_headings(const Table *table) {
  const Cell *cell = &table->heading;
  if (table->headings > 1 || (chosen_count(table, table->columns) == 1 && strpbrk(cell->text, "0123456789")))
    fprintf(stderr,
            "note: %s: the numbers start after row %" PRId64 ", `%s`, which is taken to be a heading\n",
            table->input->text, cell->line, cell->text);
}

// Some spreadsheets save an empty cell of a lone column as a blank line.
static void mention_blank(const Table *table) {
  if (table->columns == 1 && table->rows_above_blank && table->rows > table->rows_above_blank)
    fprintf(stderr, "note: %s: row %" PRId64 " is blank, and is skipped; for a missing value, write nan\n",
            table->input->text, table->blank_line);
}

static bool read_file(Input *input, Columns chosen) {
  char *text = text_file_read(input);
  if (!text) return false;
  Table table = {.input = input, .separator = table_separator(input->text, text), .chosen = chosen};
  bool parsed = parse_rows(&table, text);
  free(text);
  bool read = parsed && check_marks(&table) && create_array(&table);
  if (read) {
    mention_headings(&table);
    mention_blank(&table);
  }
  free(table.elements.bytes);
  return read;
}

int table_path_length(const char *text) {
  static const char *const extensions[] = {".csv", ".tsv", ".txt"};
  int longest = 0;
  for (size_t index = 0; index < sizeof extensions / sizeof *extensions; index++) {
    int length = path_length(text, extensions[index]);
    if (length > longest) longest = length;
  }
  return longest;
}

bool table_read(Input *input) {
  char *path = strdup(input->text);
  if (!path) return input_out_of_memory(input);
  char *end = path + table_path_length(path), *list = *end ? end + 1 : NULL;
  *end = '\0';
  Input file = *input;
  file.text = path;
  Columns chosen = {0};
  bool read = columns_parse(&file, list, &chosen) && read_file(&file, chosen);
  input->array = file.array;
  free(chosen.items);
  free(path);
  return read;
}
