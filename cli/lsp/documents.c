#include "cli/lsp/documents.h"

#include <ctype.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>

static const char file_scheme[] = "file://";

// A buffer that is no file, such as `untitled:1`, has its URI for a path.
static char *path_of(const char *uri) {
  const char *start =
      strncmp(uri, file_scheme, strlen(file_scheme)) ? NULL : strchr(uri + strlen(file_scheme), '/');
  char *path = strdup(start ? start : uri), *end = path;
  if (!path || !start) return path;
  for (const char *at = start; *at; at++) {
    bool escaped = *at == '%' && isxdigit((unsigned char)at[1]) && isxdigit((unsigned char)at[2]);
    *end++ = escaped ? (char)strtol((char[]){at[1], at[2], '\0'}, NULL, 16) : *at;
    if (escaped) at += 2;
  }
  *end = '\0';
  return path;
}

json_t *documents_uri(const Documents *documents, const char *path) {
  static const char plain[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789/-._~";
  for (const Document *document = documents->first; document; document = document->next)
    if (strcmp(document->path, path) == 0) return json_string(document->uri);
  char whole[PATH_MAX], uri[sizeof file_scheme + 3 * PATH_MAX];
  if (!realpath(path, whole)) snprintf(whole, sizeof whole, "%s", path);
  char *end = stpcpy(uri, file_scheme);
  for (const char *at = whole; *at; at++)
    end += sprintf(end, strchr(plain, *at) ? "%c" : "%%%02X", (unsigned char)*at);
  return json_string(uri);
}

Document *documents_find(const Documents *documents, const char *uri) {
  Document *document = documents->first;
  while (document && strcmp(document->uri, uri) != 0) document = document->next;
  return document;
}

static void forget_analysis(Document *document) {
  doall_analysis_release(document->analysis);
  document->analysis = NULL;
}

void documents_forget_imports(Documents *documents) {
  for (Document *document = documents->first; document; document = document->next)
    if (strstr(document->text, "import")) forget_analysis(document);
}

static void release(Document *document) {
  forget_analysis(document);
  json_decref(document->version);
  free(document->uri);
  free(document->path);
  free(document->text);
  free(document);
}

void documents_close(Documents *documents, const char *uri) {
  Document **link = &documents->first;
  while (*link && strcmp((*link)->uri, uri) != 0) link = &(*link)->next;
  Document *closed = *link;
  if (!closed) return;
  *link = closed->next;
  release(closed);
  documents_forget_imports(documents);
}

void documents_set(Documents *documents, const char *uri, const char *text, json_t *version) {
  documents_close(documents, uri);
  documents_forget_imports(documents);
  Document *document = malloc(sizeof *document);
  if (!document) return;
  *document =
      (Document){strdup(uri), path_of(uri), strdup(text), json_incref(version), .next = documents->first};
  if (document->uri && document->path && document->text)
    documents->first = document;
  else
    release(document);
}

void documents_release(Documents *documents) {
  for (Document *document; (document = documents->first); release(document))
    documents->first = document->next;
}

void documents_analyse(const Documents *documents, Document *document) {
  int count = 0, chosen = 0;
  for (const Document *other = documents->first; other; other = other->next) count++;
  doall_buffer *buffers = calloc((size_t)count + 1, sizeof *buffers), *next = buffers;
  if (!buffers) return;
  for (const Document *other = documents->first; other; other = other->next) {
    if (other == document) chosen = (int)(next - buffers);
    *next++ = (doall_buffer){other->path, other->text};
  }
  doall_error error = {0};
  document->analysis = doall_analyse(buffers, count, chosen, &error);
  if (!document->analysis) fprintf(stderr, "%s\n", doall_error_message(&error));
  doall_error_clear(&error);
  free(buffers);
}
