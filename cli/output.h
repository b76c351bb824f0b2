// Writing results to files: all of them whole, or none.
#ifndef DOALL_OUTPUT_H
#define DOALL_OUTPUT_H

#include "cli/options.h"
#include "cli/results.h"

// Gives results the paths of the words NAME=PATH, and checks before the run that they can be written.
bool output_assign(Results *results, WordList words, doall_error *error);
bool output_write(const Results *results, doall_error *error);
// Replaces one file with a text, in the same way.
bool output_write_text(const char *path, const char *text, doall_error *error);
bool output_write_files(const doall_built_file *files, int count, doall_error *error);

#endif
