#include "cli/table_text.h"

#include "cli/input.h"

#include <ctype.h>

static const char digits[] = "0123456789";

// Spreadsheets translate their errors, but nearly all keep the form of #VALUE! or #NAME?. A row of #### is
// a number that was too wide for its column.
static bool is_spreadsheet_error(const char *text, size_t length) {
  if (*text != '#' || length < 3) return false;
  if (strspn(text, "#") == length) return !text[length] || strchr(",;", text[length]);
  return strchr("!?", text[length - 1]) && strcspn(text, " abcdefghijklmnopqrstuvwxyz") >= length;
}

// What spreadsheets and statistics packages write in place of a number.
static bool starts_with_missing_value(const char *text) {
  static const char *const words[] = {"NA", "N/A", "n.a.", "<NA>", "null", "nil",  "none", "missing", "-",
                                      "--", "?",   ".",    "#N/A", "#NV",  "#N/D", "#N/B", "#I/T",    "#Н/Д"};
  size_t length = strcspn(text, "\",;\t\n");
  if (is_spreadsheet_error(text, length)) return true;
  for (size_t index = 0; index < sizeof words / sizeof *words; index++)
    if (strlen(words[index]) == length && strncasecmp(text, words[index], length) == 0) return true;
  return false;
}

// Of the characters beyond ASCII, signs such as £, € and − start with these bytes, and most letters do not.
static bool is_letter(char byte) {
  unsigned char code = (unsigned char)byte;
  return isalpha(code) || (code > 0xc2 && code != 0xe2 && code != 0xef);
}

static int count_letters(const char *text) {
  int letters = 0;
  for (; *text; text++) letters += is_letter(*text);
  return letters;
}

// East Asian keyboards type these in place of 0 to 9.
static bool has_wide_digit(const char *text) {
  for (const char *next = text; (next = strstr(next, "\xef\xbc")); next++)
    if ((unsigned char)next[2] >= 0x90 && (unsigned char)next[2] <= 0x99) return true;
  return false;
}

bool table_is_spoiled(const char *cell) {
  return starts_with_missing_value(cell) ||
         ((strpbrk(cell, digits) || has_wide_digit(cell)) && !is_letter(*cell) && count_letters(cell) < 4);
}

bool table_may_be_spoiled(const char *cell) {
  const char *number = strpbrk(cell, digits);
  if (!number) return false;
  // These letters are typed and scanned in place of 0 and 1.
  if (!is_letter(*cell) || !cell[strspn(cell, "OolI0123456789.,")]) return true;
  const char *end = number + strspn(number, digits);
  bool has_fraction = number[-1] == '.' || ((*end == '.' || *end == ',') && isdigit((unsigned char)end[1]));
  return has_fraction ? !cell[strcspn(cell, "([")] : end - number > 2 * (int64_t)count_letters(cell);
}

static bool is_comment(const char *line) {
  line += strspn(line, " \t\"");
  return *line == '#' && !starts_with_missing_value(line);
}

static bool is_blank(const char *line) { return line[strspn(line, " \t")] == '\n'; }

bool table_skips(const char *line) { return is_blank(line) || is_comment(line); }

static const char *last_row(const char *text) {
  for (const char *line = text + strlen(text); line > text;) {
    for (line--; line > text && line[-1] != '\n';) line--;
    if (!table_skips(line)) return line;
  }
  return text;
}

// The last row of numbers decides, since headings may hold any punctuation.
char table_separator(const char *path, const char *text) {
  if (has_extension(path, ".tsv") && strchr(text, '\t')) return '\t';
  const char *last = last_row(text);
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

bool table_has_trailing(const char *text, char separator) {
  int64_t lines = 0;
  for (const char *line = text, *end; *line; line = end + 1) {
    end = strchr(line, '\n');
    if (table_skips(line)) continue;
    if (end[-1] != separator) return false;
    lines++;
  }
  return lines > 1;
}
