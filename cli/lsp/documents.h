// The files that the editor has open, and what the compiler makes of each.
#ifndef DOALL_DOCUMENTS_H
#define DOALL_DOCUMENTS_H

#include "doall/editor.h"

#include <jansson.h>

typedef struct Document {
  char *uri, *path, *text;
  json_t *version;
  doall_analysis *analysis; // NULL until the latest texts have been analysed
  bool doubtful;            // a change could not be read, so the editor may have another text
  struct Document *next;
} Document;

typedef struct {
  Document *first;
} Documents;

Document *documents_find(const Documents *documents, const char *uri); // NULL unless it is open
// Opens the document if need be. Without the memory for that, it is closed.
void documents_set(Documents *documents, const char *uri, const char *text, json_t *version);
void documents_close(Documents *documents, const char *uri);
void documents_release(Documents *documents);

// Drops the analyses that a change to another file could have outdated.
void documents_forget_imports(Documents *documents);
void documents_analyse(const Documents *documents, Document *document);

// The URI for a path that the compiler gives.
json_t *documents_uri(const Documents *documents, const char *path);

#endif
