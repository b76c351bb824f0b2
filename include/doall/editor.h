// What an editor asks of the compiler: layout, mistakes, types, verdicts and definitions. Link with the
// library doall. Nothing here needs a device or a C compiler.
#ifndef DOALL_EDITOR_H
#define DOALL_EDITOR_H

#include "doall/runtime.h"

#ifdef __cplusplus
extern "C" {
#endif

// Gives a source text in the standard layout, in memory to pass to free, and says whether that differs.
// A NULL `text` is read from `path`. The text must parse, but its types and imports are not looked at.
char *doall_format(const char *path, const char *text, bool *changed, doall_error *error);

// Both count from zero, and the column counts UTF-16 code units, as in the Language Server Protocol.
typedef struct {
  int line, column;
} doall_position;

typedef struct {
  const char *path;
  doall_position start, end;
} doall_range;

typedef struct {
  doall_range range;
  const char *text; // valid UTF-8
} doall_remark;

// The mistake is always placed in the file that was analysed: one in an imported file is at the import.
typedef struct {
  doall_remark mistake;
  const doall_remark *related;
  int related_count;
} doall_diagnostic;

// A file as the editor has it, saved or not.
typedef struct {
  const char *path, *text;
} doall_buffer;

typedef struct {
  const doall_diagnostic *diagnostics;
  int diagnostic_count;
  doall_position end; // of the text
} doall_analysis;

// Checks one of the buffers as doall_check does. The others stand in for the files that it imports, and all
// are copied. Mistakes in the program are no failure of this function.
doall_analysis *doall_analyse(const doall_buffer *buffers, int count, int chosen, doall_error *error);
void doall_analysis_release(doall_analysis *analysis);

// These return false if there is nothing to say. What they give lasts as long as the analysis.
// The type of the smallest expression at a position, or the verdict of the loop, in Markdown.
bool doall_analysis_hover(doall_analysis *analysis, doall_position position, doall_remark *hover);
// Where the name or the import at a position is defined.
bool doall_analysis_definition(doall_analysis *analysis, doall_position position, doall_range *definition);

#ifdef __cplusplus
}
#endif

#endif
