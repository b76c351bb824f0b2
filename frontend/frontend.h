// From source text to the loop IR.
#ifndef DOALL_FRONTEND_H
#define DOALL_FRONTEND_H

#include "frontend/ir/ir.h"
#include "frontend/syntax/ast.h"

typedef enum { LOAD_OK, LOAD_REJECTED, LOAD_BAD_REQUEST } LoadStatus;

// What the checker found an expression, or the name in a declaration, to be.
typedef struct {
  Span span;
  Span declared;    // of the variable that it names, or nowhere
  const char *type; // in words, with an article
} Mention;

// What was read, for the tools that show a program. It is filled in as far as the mistakes allow.
typedef struct {
  AstFiles files;         // each after those that it imports
  LIST(Mention) mentions; // of two with one span, the later knows more
} SourceIndex;

typedef struct {
  const char *path;           // names the file in messages, and anchors its imports
  const char *text;           // NULL to read `path`
  const char *const *defines; // each NAME=VALUE
  int define_count;
  const Source *unsaved; // texts to import in place of the files that they name
  int unsaved_count;
  SourceIndex *index; // may be NULL
} LoadRequest;

// Parses, checks and lowers a file with its imports. A bad request is an unreadable `path`, or a define
// that names nothing or does not fit. The reasons for a failure are in the unit's messages.
LoadStatus frontend_load(Unit *unit, const LoadRequest *request, IrProgram *program);

// Gives the text of the request's own file, without a byte-order mark; `marked` says whether it had one.
LoadStatus frontend_read(Unit *unit, const LoadRequest *request, Source *source, bool *marked);

#endif
