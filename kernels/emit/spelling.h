// Users' text as C source, in which it stays text.
#ifndef DOALL_SPELLING_H
#define DOALL_SPELLING_H

#include "frontend/base/unit.h"

// A word like `name` that starts with a letter, and has only letters, digits and underscores.
const char *spell_word(Unit *unit, const char *name);
// An identifier like `name` that has no meaning in C, in OpenCL C or in the library. It stays so with `_2`,
// `_3` and so on appended.
const char *spell_identifier(Unit *unit, const char *name);
// A string literal, broken after each line, or NULL.
const char *spell_string(Unit *unit, const char *text);
// The start of a span, fit for a line comment.
const char *spell_comment(Unit *unit, Span span);

#endif
