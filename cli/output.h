// Writing results to files: all of them whole, or none.
#ifndef DOALL_OUTPUT_H
#define DOALL_OUTPUT_H

#include "cli/options.h"
#include "cli/results.h"

// Gives results the paths of the words NAME=PATH, and checks before the run that they can be written.
bool output_assign(Results *results, WordList words, doall_error *error);
// Adds the elements to the draft of a .npy file, which has its header.
typedef struct {
  bool (*write)(void *user, const Result *result, const char *draft, doall_error *error);
  void *user;
} RowWriter;
// Whether a result is an array that goes to a .npy file. Given `rows`, output_write leaves its elements to
// that.
bool output_has_rows(const Result *result);
bool output_write(const Results *results, const RowWriter *rows, doall_error *error);
// Replaces one file with a text, in the same way.
bool output_write_text(const char *path, const char *text, doall_error *error);
bool output_write_files(const doall_built_file *files, int count, doall_error *error);

#endif
