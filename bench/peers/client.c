// Calls one function of the library that `doall build` makes of programs/interfaces.doall, as a C program
// would. FUNCTION is its name.
#include "built.h"

#include <string.h>

typedef struct {
  doall_context *context;
  built_module *module;
  doall_array *x, *y, *z;
  doall_error error;
} Client;

static Client client;

bool client_open(int64_t rank, const int64_t *shape, float *x, float *y) {
  doall_prepare_process(0, true);
  client.context = doall_context_create(NULL, &client.error);
  if (!client.context) return false;
  client.module = built_module_create(client.context, &client.error);
  client.x = doall_array_wrap(client.context, DOALL_F32, (int)rank, shape, x, &client.error);
  client.y = doall_array_wrap(client.context, DOALL_F32, (int)rank, shape, y, &client.error);
  return client.error.status == DOALL_OK;
}

void client_call(void) {
  doall_array_release(client.z);
  client.z = NULL;
  FUNCTION(client.module, client.x, client.y, &client.z, &client.error);
}

bool client_close(float *z) {
  const void *elements = client.z ? doall_array_read(client.z, &client.error) : NULL;
  if (elements) memcpy(z, elements, sizeof *z * (size_t)doall_array_count(client.z));
  doall_array_release(client.x);
  doall_array_release(client.y);
  doall_array_release(client.z);
  built_module_release(client.module);
  doall_context_release(client.context);
  doall_error_clear(&client.error);
  client = (Client){0};
  return elements != NULL;
}
