// The columns that an argument such as data.csv:height,weight chooses, by heading or as #NUMBER.
#ifndef DOALL_TABLE_COLUMNS_H
#define DOALL_TABLE_COLUMNS_H

#include "cli/input.h"

typedef struct {
  const char *name; // NULL if it is chosen by number
  int64_t place;    // counted from 1; 0 while the name is not found, and -1 if it heads two columns
} Column;

// With no items, every column is read.
typedef struct {
  Column *items;
  int count;
  bool seeks_header;
} Columns;

// Cuts up the list, which the columns then point into. The caller frees `items`, after a failure too.
bool columns_parse(const Input *input, char *list, Columns *columns);

// Whether every name occurs somewhere in the text.
bool columns_are_named_in(const Columns *columns, const char *text, size_t length);
// The search for the header is given each cell, and then the end of its row. That returns a name which the
// row lacks or repeats, or NULL if it is the header.
void columns_meet_heading(Columns *columns, const char *heading, int64_t place);
const char *columns_end_headings(Columns *columns);

bool columns_include(const Columns *columns, int64_t place);
// Fails unless the columns are distinct, and within a row of this length.
bool columns_check(const Input *input, const Columns *columns, int64_t length);
// Creates the array from rows that hold the chosen cells in the file's order.
bool columns_create_array(Input *input, const Columns *columns, const int64_t *shape,
                          const Elements *elements);

#endif
