// The compiler's findings about a document, as the Language Server Protocol spells them. The document has
// been analysed. Each gives NULL only if there is no memory.
#ifndef DOALL_ANSWERS_H
#define DOALL_ANSWERS_H

#include "cli/lsp/documents.h"

typedef struct {
  const Documents *documents;
  const Document *document;
  doall_position position;
} Query;

json_t *answer_diagnostics(const Query *query);
json_t *answer_hover(const Query *query);
json_t *answer_definition(const Query *query);
json_t *answer_formatting(const Query *query);

#endif
