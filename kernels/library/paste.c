#include "kernels/library/library.h"

#include <string.h>

void library_paste(Arena *arena, Text *text, const char *file) {
  for (const char *include; (include = strstr(file, "#include \"")); file = include + strcspn(include, "\n"))
    text_append(arena, text, "%.*s", (int)(include - file), file);
  text_append(arena, text, "%s\n", file);
}
