#include "cli/table.h"

#include "cli/number.h"
#include "cli/text_file.h"

#include <csv.h>
#include <ctype.h>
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
  int64_t line, rows, columns;
  bool failed;
  Usage point, comma;
  Cell gap;     // a row of empty cells, which is an error if more numbers follow
  Cell heading; // the start of the last row that was passed over
  int64_t headings;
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

// What spreadsheets and statistics packages write in place of a number.
static bool starts_with_missing_value(const char *text) {
  static const char *const words[] = {"NA",    "N/A",    "null",  "none",  "missing", "-",
                                      "--",    "?",      ".",     "#N/A",  "#DIV/0!", "#VALUE!",
                                      "#REF!", "#NAME?", "#NUM!", "#NULL!"};
  size_t length = strcspn(text, ",;\t\n");
  for (size_t index = 0; index < sizeof words / sizeof *words; index++)
    if (strlen(words[index]) == length && strncasecmp(text, words[index], length) == 0) return true;
  return false;
}

// A row with such a cell is never passed over as a heading: 1.2.3, $5, 12%, 3 kg or N/A.
static bool is_spoiled_number(const char *text) {
  int letters = 0;
  for (const char *next = text; *next; next++) letters += isalpha((unsigned char)*next) != 0;
  return starts_with_missing_value(text) ||
         (strpbrk(text, "0123456789") && !isalpha((unsigned char)*text) && letters < 4);
}

static bool is_comment(const char *line) {
  line += strspn(line, " \t\"");
  return *line == '#' && !starts_with_missing_value(line);
}

static bool is_blank(const char *line) { return line[strspn(line, " \t")] == '\n'; }

// The last row of numbers decides, since headings may hold any punctuation.
static char find_separator(const char *path, const char *text) {
  if (has_extension(path, ".tsv") && strchr(text, '\t')) return '\t';
  const char *last = text;
  for (const char *line = text; *line; line = strchr(line, '\n') + 1)
    if (!is_comment(line) && !is_blank(line)) last = line;
  static const char by_precedence[] = " ,\t;";
  const char *best = by_precedence;
  bool quoted = false;
  for (const char *next = last + strspn(last, " \t"); !is_blank(next); next++) {
    const char *found = strchr(by_precedence, *next);
    if (*next == '"') quoted = !quoted;
    if (!quoted && found && found > best && !(*next == '\t' && next[-1] == ',')) best = found;
  }
  // One column of a .csv has no separator to find, and there a space does not divide a heading.
  if (*best == ' ' && has_extension(path, ".csv")) {
    const char *end = last + strspn(last, " \t");
    if (is_blank(end + strcspn(end, " \n"))) return ',';
  }
  return *best;
}

// Some writers end every line with a separator, which then starts no cell.
static bool ends_lines(const char *text, char separator) {
  int64_t lines = 0;
  for (const char *line = text, *end; *line; line = end + 1) {
    end = strchr(line, '\n');
    if (is_comment(line) || is_blank(line)) continue;
    if (end[-1] != separator) return false;
    lines++;
  }
  return lines > 1;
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

static void take_cell(void *field, size_t length, void *state) {
  Table *table = state;
  if (table->failed || (length == 0 && table->separator == ' ')) return;
  char *text = field;
  while (length > 0 && text[length - 1] == ' ') text[--length] = '\0';
  text += strspn(text, " ");
  table->cells++;
  table->empty_cells += !*text;
  doall_scalar value;
  NumberStatus status = parse_cell(table, text, &value);
  table->has_data |= status != NUMBER_MALFORMED || is_spoiled_number(text);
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
  return fail_at(table, cell,
                 "`%s` is not a number\nhelp: write plain numbers, with no units or thousands separators; a "
                 "row that starts with # is skipped",
                 cell->text);
}

static bool check_row(Table *table) {
  if (table->empty_cells == table->cells) {
    // A spreadsheet saves a blank row as bare separators. A lone pair of quotes is a missing value.
    if (table->cells == 1 && table->rows > 0) return report_stray(table, &table->stray);
    if ((table->cells == 1 || table->rows > 0) && !table->gap.line) table->gap = table->stray;
    return true;
  }
  if (table->rows == 0 && !table->has_data) {
    table->heading = table->stray;
    table->headings++;
    table->gap.line = 0;
    return true;
  }
  if (table->gap.line) return report_stray(table, &table->gap);
  if (table->stray.line) return report_stray(table, &table->stray);
  if (table->rows++ == 0) table->columns = table->cells;
  if (table->cells == table->columns) return true;
  Cell place = {.line = table->line,
                .column = (table->cells < table->columns ? table->cells : table->columns) + 1};
  return fail_at(table, &place, "the row has length %" PRId64 ", and those above it have %" PRId64,
                 table->cells, table->columns);
}

static void end_row(int terminator, void *state) {
  (void)terminator;
  Table *table = state;
  if (!table->failed) check_row(table);
  table->cells = table->empty_cells = table->stray.line = 0;
  table->has_data = table->is_open = false;
}

static bool feed(Table *table, struct csv_parser *parser, const char *text, size_t length) {
  return csv_parse(parser, text, length, take_cell, end_row, table) == length;
}

// The parser is given a line at a time, so that comments can be left out and rows can be counted.
static bool parse_rows(Table *table, const char *text) {
  struct csv_parser parser;
  csv_init(&parser, CSV_APPEND_NULL);
  csv_set_delim(&parser, (unsigned char)table->separator);
  int64_t row_start = 0;
  bool trailing = ends_lines(text, table->separator);
  for (const char *line = text, *end; *line && !table->failed; line = end) {
    end = strchr(line, '\n') + 1;
    table->line++;
    if (!table->is_open && (is_blank(line) || is_comment(line))) continue;
    if (!table->is_open) row_start = table->line;
    table->is_open = true;
    size_t length = (size_t)(end - line) - 1;
    if (trailing && length > 1 && line[length - 1] == table->separator) length--;
    if (!feed(table, &parser, line, length) || !feed(table, &parser, "\n", 1))
      table->failed = !input_fail(table->input, "cannot read %s: %s", table->input->text,
                                  csv_strerror(csv_error(&parser)));
  }
  csv_free(&parser);
  if (table->is_open)
    fail_at(table, &(Cell){.line = row_start, .column = table->cells + 1},
            "a quotation mark is never closed");
  return !table->failed;
}

// With semicolons the comma is the usual decimal mark, and otherwise the point is. The other must prove
// itself.
static bool check_marks(Table *table) {
  const Usage *usual = table->separator == ';' ? &table->comma : &table->point;
  const Usage *other = table->separator == ';' ? &table->point : &table->comma;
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
  int needed = (table->rows > 1) + (table->columns > 1);
  if (rank < needed || rank > 2)
    return input_fail(
        input, "%s is a table of %" PRId64 " rows and %" PRId64 " columns%s", input->text, table->rows,
        table->columns,
        rank == 1
            ? "\nhelp: a vector is one row or one column; if these commas are decimal marks, write points"
            : "");
  int64_t shape[] = {rank == 2 ? table->rows : table->rows * table->columns, table->columns};
  return input_create_from(input, shape, &table->elements);
}

// A lone header of plain words is ordinary. Anything more might have been meant as data, so the user is told.
static void mention_headings(const Table *table) {
  const Cell *cell = &table->heading;
  if (table->headings > 1 || (table->columns == 1 && strpbrk(cell->text, "0123456789")))
    fprintf(stderr,
            "note: %s: the numbers start after row %" PRId64 ", `%s`, which is taken to be a heading\n",
            table->input->text, cell->line, cell->text);
}

bool table_read(Input *input) {
  char *text = text_file_read(input);
  if (!text) return false;
  Table table = {.input = input, .separator = find_separator(input->text, text)};
  bool parsed = parse_rows(&table, text);
  free(text);
  bool read = parsed && check_marks(&table) && create_array(&table);
  if (read) mention_headings(&table);
  free(table.elements.bytes);
  return read;
}

static void write_table(FILE *file, const View *view, char separator) {
  int64_t columns = view->rank == 2 ? view->shape[1] : 1;
  for (int64_t index = 0; index < view->count && !ferror(file); index++) {
    char text[DOALL_SCALAR_TEXT];
    doall_format_scalar(text, view->type == DOALL_BOOL ? DOALL_U8 : view->type,
                        view->elements + index * doall_type_size(view->type));
    fputs(text, file);
    fputc((index + 1) % columns ? separator : '\n', file);
  }
}

void table_write_commas(FILE *file, const View *view) { write_table(file, view, ','); }
void table_write_tabs(FILE *file, const View *view) { write_table(file, view, '\t'); }
