// `doall lsp`: the life of the language server, and the way of each message to its answer.
#include "cli/commands.h"
#include "cli/lsp/answers.h"
#include "cli/lsp/wire.h"

#include <stdlib.h>
#include <string.h>

enum { SYNC_WHOLE_TEXT = 1 };

typedef struct {
  enum { SERVER_NEW, SERVER_RUNNING, SERVER_SHUT_DOWN } state;
  bool exiting;
  Documents documents;
} Server;

static const char change_method[] = "textDocument/didChange";

static void publish_diagnostics(Server *server) {
  for (Document *document = server->documents.first; document; document = document->next) {
    if (document->analysis) continue;
    documents_analyse(&server->documents, document);
    if (document->analysis)
      wire_notify("textDocument/publishDiagnostics",
                  answer_diagnostics(&(Query){.documents = &server->documents, .document = document}));
  }
}

static json_t *capabilities(void) {
  return json_pack("{s{ss s{sb si sb} sb sb sb} s{ss ss}}", "capabilities", "positionEncoding", "utf-16",
                   "textDocumentSync", "openClose", true, "change", SYNC_WHOLE_TEXT, "save", true,
                   "hoverProvider", true, "definitionProvider", true, "documentFormattingProvider", true,
                   "serverInfo", "name", "doall", "version", doall_version());
}

static const char *uri_in(json_t *parameters) {
  return json_string_value(json_object_get(json_object_get(parameters, "textDocument"), "uri"));
}

static bool read_position(json_t *parameters, doall_position *position) {
  return json_unpack(parameters, "{s{si si}}", "position", "line", &position->line, "character",
                     &position->column) == 0;
}

static void answer_query(Server *server, json_t *id, const char *method, json_t *parameters) {
  static const struct {
    const char *method;
    bool positioned;
    json_t *(*answer)(const Query *query);
  } queries[] = {{"textDocument/hover", true, answer_hover},
                 {"textDocument/definition", true, answer_definition},
                 {"textDocument/formatting", false, answer_formatting}};
  for (size_t i = 0; i < sizeof queries / sizeof *queries; i++) {
    if (strcmp(method, queries[i].method) != 0) continue;
    const char *uri = uri_in(parameters);
    Query query = {.documents = &server->documents,
                   .document = uri ? documents_find(&server->documents, uri) : NULL};
    if (!uri || (queries[i].positioned && !read_position(parameters, &query.position)))
      wire_refuse(id, WIRE_INVALID_PARAMETERS, "the document or the position is missing");
    else
      wire_answer(id, query.document && query.document->analysis ? queries[i].answer(&query) : json_null());
    return;
  }
  wire_refuse(id, WIRE_NO_SUCH_METHOD, "this server has no such method");
}

static void handle_request(Server *server, json_t *id, const char *method, json_t *parameters) {
  bool initialises = strcmp(method, "initialize") == 0;
  if (server->state == SERVER_NEW && !initialises) {
    wire_refuse(id, WIRE_NOT_INITIALISED, "`initialize` must come first");
  } else if (server->state == SERVER_NEW) {
    server->state = SERVER_RUNNING;
    wire_answer(id, capabilities());
  } else if (server->state == SERVER_SHUT_DOWN || initialises) {
    wire_refuse(id, WIRE_INVALID_REQUEST, "the server has already been initialised or shut down");
  } else if (strcmp(method, "shutdown") == 0) {
    server->state = SERVER_SHUT_DOWN;
    wire_answer(id, json_null());
  } else {
    answer_query(server, id, method, parameters);
  }
}

// The server asks for whole texts, so a change to a range is one that it cannot follow.
static void change_text(Server *server, const char *uri, json_t *holder, json_t *version) {
  const char *text = json_string_value(json_object_get(holder, "text"));
  Document *known = documents_find(&server->documents, uri);
  if (text && !json_is_object(json_object_get(holder, "range")))
    documents_set(&server->documents, uri, text, json_is_integer(version) ? version : NULL);
  else if (known)
    known->doubtful = true;
}

static void handle_notification(Server *server, const char *method, json_t *parameters) {
  server->exiting = strcmp(method, "exit") == 0;
  if (server->state != SERVER_RUNNING) return;
  if (strcmp(method, "textDocument/didSave") == 0 || strcmp(method, "workspace/didChangeWatchedFiles") == 0)
    documents_forget_imports(&server->documents);
  const char *uri = uri_in(parameters);
  if (!uri) return;
  json_t *document = json_object_get(parameters, "textDocument"),
         *version = json_object_get(document, "version");
  json_t *changes = json_object_get(parameters, "contentChanges");
  if (strcmp(method, "textDocument/didOpen") == 0) change_text(server, uri, document, version);
  if (strcmp(method, change_method) == 0 && json_array_size(changes) &&
      documents_find(&server->documents, uri))
    change_text(server, uri, json_array_get(changes, json_array_size(changes) - 1), version);
  if (strcmp(method, "textDocument/didClose") == 0) {
    documents_close(&server->documents, uri);
    wire_notify("textDocument/publishDiagnostics", json_pack("{ss s[]}", "uri", uri, "diagnostics"));
  }
}

// Formatting a text that the editor no longer has would undo the user's typing.
static void refuse_unreadable(Server *server, const char *body) {
  for (Document *document = server->documents.first; document; document = document->next)
    document->doubtful |= strstr(body, "didChange") != NULL;
  wire_refuse(NULL, WIRE_PARSE_ERROR,
              "the message is not JSON, or its text has a zero byte or is not Unicode");
}

static void handle_message(Server *server, json_t *message) {
  json_t *id = json_object_get(message, "id"), *parameters = json_object_get(message, "params");
  const char *method = json_string_value(json_object_get(message, "method"));
  bool changes = method && strcmp(method, change_method) == 0;
  if (!changes) publish_diagnostics(server);
  if (method && id)
    handle_request(server, id, method, parameters);
  else if (method)
    handle_notification(server, method, parameters);
  else if (!json_object_get(message, "result") && !json_object_get(message, "error"))
    wire_refuse(id, WIRE_INVALID_REQUEST, "the message has no method");
  // While the user types faster than the compiler checks, only the last text is checked.
  if (!changes || !wire_has_input()) publish_diagnostics(server);
}

bool command_lsp(const Options *options, doall_error *error) {
  (void)options;
  Server server = {0};
  wire_open();
  size_t length = 0;
  for (char *body; !server.exiting && (body = wire_read(&length)); free(body)) {
    json_t *message = json_loadb(body, length, JSON_DECODE_ANY, NULL);
    if (message) {
      handle_message(&server, message);
    } else {
      refuse_unreadable(&server, body);
      publish_diagnostics(&server);
    }
    json_decref(message);
  }
  publish_diagnostics(&server);
  documents_release(&server.documents);
  // The protocol asks for this status.
  return server.state == SERVER_SHUT_DOWN ||
         doall_fail(error, DOALL_REJECTED, "the editor left without `shutdown`");
}
