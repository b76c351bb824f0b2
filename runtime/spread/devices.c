// Each further device of a context has a context of its own, its *peer*, and the peers make a chain. So do
// the functions that are bound to them. During a call each peer is a place, with a thread and arrays of its
// own.
#include "runtime/spread/devices.h"

#include "runtime/error.h"
#include "runtime/spread/link.h"

#include <stdlib.h>
#include <string.h>

static const char *selector_of(const doall_context_options *options) {
  const char *selector = options->device ? options->device : getenv("DOALL_DEVICE");
  return selector ? selector : "";
}

static bool is_indices(const char *selector) {
  return *selector && !selector[strspn(selector, "0123456789,")];
}

bool devices_are_asked(const doall_context_options *options) {
  const char *selector = selector_of(options);
  return options->cluster || (is_indices(selector) && strchr(selector, ','));
}

static doall_context *create_one(doall_context_options options, const char *index, doall_error *error) {
  char selector[DOALL_SCALAR_TEXT];
  snprintf(selector, sizeof selector, "%.*s", (int)strcspn(index, ","), index);
  options.device = selector;
  options.cluster = NULL;
  if (*selector) return doall_context_create(&options, error);
  doall_fail(error, DOALL_BAD_INPUT, "a list of devices needs an index on each side of a comma, as in 0,1");
  return NULL;
}

static doall_context *create_chain(doall_context_options options, const char *list, doall_error *error) {
  doall_context *context = create_one(options, list, error);
  const char *comma = strchr(list, ',');
  if (!context || !comma) return context;
  options.print = NULL;
  context->peer = create_chain(options, comma + 1, error);
  if (context->peer) return context;
  doall_context_release(context);
  return NULL;
}

static const char *entry_in_turn(const char *list, int turn) {
  const char *entry = list;
  for (; turn > 0; turn--) entry = strchr(entry, ',') ? strchr(entry, ',') + 1 : list;
  return entry;
}

// The ranks of one machine take turns among the devices that are like the one chosen.
static doall_context *create_alike(doall_context_options options, int turn, doall_error *error) {
  options.cluster = NULL;
  Device chosen;
  if (!device_select(&chosen, options.device, error)) return NULL;
  if (!chosen.id) return doall_context_create(&options, error);
  int count = 0;
  doall_device *devices = doall_device_list(&count, error);
  if (!devices) return NULL;
  int index = -1;
  for (int seen = 0; seen <= turn; seen += strcmp(devices[index].name, chosen.facts.name) == 0)
    index = (index + 1) % count;
  free(devices);
  char selector[DOALL_SCALAR_TEXT];
  snprintf(selector, sizeof selector, "%d", index);
  return create_one(options, selector, error);
}

doall_context *devices_create_context(const doall_context_options *options, doall_error *error) {
  const char *selector = selector_of(options);
  if (!options->cluster) return create_chain(*options, selector, error);
  doall_rank rank = doall_cluster_rank(options->cluster);
  doall_context *context = is_indices(selector)
                               ? create_one(*options, entry_in_turn(selector, rank.local_rank), error)
                               : create_alike(*options, rank.local_rank, error);
  if (!context) return NULL;
  context->link = options->cluster;
  // An array has its whole size on every rank, but only as addresses.
  context->pool.memory_bytes *= (size_t)(rank.count + rank.local_count - 1) / (size_t)rank.local_count;
  return context;
}

int doall_context_places(const doall_context *context) {
  return context->peer ? 1 + doall_context_places(context->peer) : doall_cluster_rank(context->link).count;
}

int64_t doall_context_bytes_sent(doall_context *context) {
  context_lock(context);
  int64_t bytes = context->link ? context->link->bytes_sent_by_all : context->bytes_sent;
  context_unlock(context);
  return bytes;
}

typedef struct {
  doall_function *function;
  doall_value *values; // its own arguments, and then its results
  doall_error error;
  pthread_t thread;
  pthread_mutex_t *gate; // held until it is known whether every peer has a thread
  const bool *started;
} Peer;

static void *run_peer(void *state) {
  Peer *peer = state;
  pthread_mutex_lock(peer->gate);
  pthread_mutex_unlock(peer->gate);
  if (!*peer->started) return NULL;
  doall_context *context = peer->function->context;
  context_lock(context);
  function_run(peer->function, peer->values, peer->values + peer->function->program->parameter_count,
               &peer->error);
  context_unlock(context);
  return NULL;
}

// An array that is passed twice has one sheet, and so must be one array at every place.
static int first_passing(const doall_program *program, const doall_value *arguments, int index) {
  int first = 0;
  while (program->parameters[first].rank == 0 || arguments[first].array != arguments[index].array) first++;
  return first;
}

static bool prepare_peer(Peer *peer, doall_function *previous, const doall_value *arguments,
                         doall_error *error) {
  const doall_program *program = previous->program;
  doall_context *context = previous->context->peer;
  if (!previous->peer) previous->peer = doall_function_create(context, program, error);
  if (!previous->peer) return false;
  previous->peer->binaries = previous->binaries;
  peer->function = previous->peer;
  peer->values =
      calloc((size_t)program->parameter_count + (size_t)program->result_count + 1, sizeof(doall_value));
  if (!peer->values) return error_out_of_memory(error);
  for (int index = 0; index < program->parameter_count; index++) {
    const doall_array *model = arguments[index].array;
    peer->values[index] = arguments[index];
    if (program->parameters[index].rank == 0) continue;
    int first = first_passing(program, arguments, index);
    peer->values[index].array =
        first < index ? peer->values[first].array
                      : doall_array_create(context, model->type, model->rank, model->shape, error);
    if (!peer->values[index].array) return false;
  }
  return true;
}

static void release_peer(Peer *peer, doall_context *first) {
  if (!peer->values) return;
  const doall_program *program = peer->function->program;
  for (int index = 0; index < program->parameter_count; index++)
    if (program->parameters[index].rank > 0 && first_passing(program, peer->values, index) == index)
      doall_array_release(peer->values[index].array);
  for (int index = 0; index < program->result_count; index++)
    if (program->results[index].rank > 0)
      doall_array_release(peer->values[program->parameter_count + index].array);
  free(peer->values);
  doall_error_clear(&peer->error);
  doall_context *context = peer->function->context;
  first->queue.launches += context->queue.launches;
  context->queue.launches = 0;
}

static bool run_together(Peer *peers, int count, doall_function *function, doall_value *arguments,
                         doall_value *results, doall_error *error) {
  pthread_mutex_t gate = PTHREAD_MUTEX_INITIALIZER;
  bool started = true;
  int threads = 0;
  pthread_mutex_lock(&gate);
  while (started && threads < count) {
    peers[threads].gate = &gate;
    peers[threads].started = &started;
    started = pthread_create(&peers[threads].thread, NULL, run_peer, &peers[threads]) == 0;
    threads += started;
  }
  pthread_mutex_unlock(&gate);
  bool succeeded = started ? function_run(function, arguments, results, error)
                           : doall_fail(error, DOALL_RUN_FAILED, "cannot start a thread for each device");
  for (int index = 0; index < threads; index++) pthread_join(peers[index].thread, NULL);
  return succeeded;
}

static void connect_places(doall_context *first, Circle *circle) {
  int place = 0;
  for (doall_context *context = first; context; context = context->peer) {
    if (!circle) first->bytes_sent += context->link->bytes_sent;
    context->link = circle ? circle_link(circle, place++) : NULL;
  }
}

bool devices_run(doall_function *function, doall_value *arguments, doall_value *results, doall_error *error) {
  doall_context *context = function->context;
  int count = doall_context_places(context) - 1;
  Circle *circle = circle_create(count + 1);
  Peer *peers = calloc((size_t)count, sizeof *peers);
  bool succeeded = (circle && peers) || error_out_of_memory(error);
  for (int index = 0; succeeded && index < count; index++)
    succeeded = prepare_peer(&peers[index], index ? peers[index - 1].function : function, arguments, error);
  if (succeeded) {
    connect_places(context, circle);
    succeeded = run_together(peers, count, function, arguments, results, error);
    connect_places(context, NULL);
  }
  for (int index = 0; peers && index < count; index++) release_peer(&peers[index], context);
  free(peers);
  circle_release(circle);
  return succeeded;
}
