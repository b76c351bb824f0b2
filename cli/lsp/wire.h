// JSON-RPC messages on standard input and output, each after a header with its length.
#ifndef DOALL_WIRE_H
#define DOALL_WIRE_H

#include <jansson.h>
#include <stdbool.h>

typedef enum {
  WIRE_PARSE_ERROR = -32700,
  WIRE_INVALID_REQUEST = -32600,
  WIRE_NO_SUCH_METHOD = -32601,
  WIRE_INVALID_PARAMETERS = -32602,
  WIRE_INTERNAL_ERROR = -32603,
  WIRE_NOT_INITIALISED = -32002,
} WireError;

void wire_open(void);
// Waits for the body of a message, to be freed. It is NULL once the input has ended.
char *wire_read(size_t *length);
bool wire_has_input(void);

// These take over `result` and `parameters`. A NULL `id` is sent as null.
void wire_answer(json_t *id, json_t *result);
void wire_refuse(json_t *id, WireError code, const char *message);
void wire_notify(const char *method, json_t *parameters);

#endif
