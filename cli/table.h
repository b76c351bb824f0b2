// Tables of numbers in text files, as spreadsheets and NumPy save them.
#ifndef DOALL_TABLE_H
#define DOALL_TABLE_H

#include "cli/input.h"
#include "cli/results.h"

// The length of the path in PATH or PATH:COLUMNS, or 0 if that is not a table's.
int table_path_length(const char *text);
// A vector is one row or one column. What cannot be read in only one way is an error.
bool table_read(Input *input);

// These write a vector as a column, and a bool as 1 or 0. A failure shows in the file's error indicator.
void table_write_commas(FILE *file, const View *view);
void table_write_tabs(FILE *file, const View *view);
void table_write_spaces(FILE *file, const View *view);

#endif
