#include "cli/lsp/wire.h"

#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { HEADER_BYTES = 1024, LARGEST_BODY = 1 << 28 };

void wire_open(void) {
  // With no buffer in the way, poll can tell whether another message is waiting.
  setvbuf(stdin, NULL, _IONBF, 0);
  signal(SIGPIPE, SIG_IGN);
}

bool wire_has_input(void) { return poll(&(struct pollfd){.fd = STDIN_FILENO, .events = POLLIN}, 1, 0) > 0; }

// The length is looked for anywhere in a line, so that reading recovers after a body whose own was wrong.
static long read_header(void) {
  static const char field[] = "Content-Length:";
  long length = -1;
  for (char line[HEADER_BYTES]; fgets(line, sizeof line, stdin);) {
    if (length >= 0 && line[strspn(line, "\r")] == '\n') return length;
    const char *found = strcasestr(line, field);
    if (!found) continue;
    char *end = NULL;
    length = strtol(found + strlen(field), &end, 10);
    if (end == found + strlen(field) || length > LARGEST_BODY) length = -1;
  }
  return -1;
}

char *wire_read(size_t *length) {
  long declared = ferror(stdout) ? -1 : read_header();
  char *body = declared < 0 ? NULL : calloc((size_t)declared + 1, 1);
  *length = (size_t)declared;
  if (body && fread(body, 1, *length, stdin) == *length) return body;
  free(body);
  return NULL;
}

static void send_message(json_t *message) {
  char *body = message ? json_dumps(message, JSON_COMPACT) : NULL;
  if (body) printf("Content-Length: %zu\r\n\r\n%s", strlen(body), body);
  fflush(stdout);
  free(body);
  json_decref(message);
}

void wire_answer(json_t *id, json_t *result) {
  if (result)
    send_message(json_pack("{ss sO? so}", "jsonrpc", "2.0", "id", id, "result", result));
  else
    wire_refuse(id, WIRE_INTERNAL_ERROR, "out of memory");
}

void wire_refuse(json_t *id, WireError code, const char *message) {
  send_message(json_pack("{ss sO? s{si ss}}", "jsonrpc", "2.0", "id", id, "error", "code", (int)code,
                         "message", message));
}

void wire_notify(const char *method, json_t *parameters) {
  send_message(json_pack("{ss ss so}", "jsonrpc", "2.0", "method", method, "params", parameters));
}
