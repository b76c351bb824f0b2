// What the look of a table's text says: its separator, its comments, and cells that were meant as numbers.
// Every line of a text ends in "\n".
#ifndef DOALL_TABLE_TEXT_H
#define DOALL_TABLE_TEXT_H

#include <stdbool.h>

// Whether the line is blank or a comment.
bool table_skips(const char *line);
char table_separator(const char *path, const char *text);
// Some writers end every line with a separator, which then starts no cell.
bool table_has_trailing(const char *text, char separator);

// A row with such a cell is never passed over as a heading: 1.2.3, $5, 12%, 3 kg or N/A.
bool table_is_spoiled(const char *cell);
// In a table of one column no other cell can show that a row is data, so this doubts more: 12 apples, O.5
// and USD 12.50 as well, but not x1 or `sales in 2024`.
bool table_may_be_spoiled(const char *cell);

#endif
