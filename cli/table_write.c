#include "cli/table.h"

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
void table_write_spaces(FILE *file, const View *view) { write_table(file, view, ' '); }
