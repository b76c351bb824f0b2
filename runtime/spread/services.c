// The services of a spread program, and the versions of the plain ones that know about windows.
#include "runtime/error.h"
#include "runtime/spread/spread.h"

#include <stdlib.h>
#include <string.h>

static bool offer(doall_call *services, const void *cell, int64_t size) {
  Spread *spread = spread_of(services);
  if (spread->offer_count == spread->offer_capacity) {
    size_t capacity = 2 * (size_t)spread->offer_capacity + 4;
    doall_scalar *room = realloc(spread->offered, sizeof *room * capacity * ((size_t)spread->places + 1));
    if (!room) return error_out_of_memory(spread->call->error);
    spread->offered = room;
    spread->gathered = room + capacity;
    spread->offer_capacity = (int)capacity;
  }
  doall_scalar *value = &spread->offered[spread->offer_count++];
  value->u64 = 0;
  memcpy(value, cell, (size_t)size);
  return true;
}

static bool gather(doall_call *services) {
  Spread *spread = spread_of(services);
  spread->gathered_count = spread->offer_count;
  spread->offer_count = 0;
  return call_settle(spread->call) &&
         link_gather(spread->link, spread->offered, sizeof(doall_scalar) * (size_t)spread->gathered_count,
                     spread->gathered, spread->call->error);
}

static bool take(doall_call *services, int64_t place, int64_t index, void *cell, int64_t size) {
  const Spread *spread = spread_of(services);
  memcpy(cell, &spread->gathered[place * spread->gathered_count + index], (size_t)size);
  return true;
}

static const doall_spread spread_services = {needs_add, needs_hold, split_begin, split_next,
                                             offer,     gather,     take};

static void *acquire(doall_call *services, doall_array *array, int mode) {
  Spread *spread = spread_of(services);
  Block *block = array->block;
  if (!block->sheet) return spread->plain.acquire(services, array, mode);
  // The block has no buffer of its own, yet a kernel may still be using its window.
  if (spread->call->failed ||
      (block_obstacle(block, mode) > spread->call->checked && !call_settle(spread->call)))
    return NULL;
  return needs_prepare(spread, array, mode, false) ? block_on_host(block, mode) : NULL;
}

// An array in the application's memory is copied when it is first swapped, and its sheet goes with the copy.
static void swap(doall_call *services, doall_array *first, doall_array *second) {
  Spread *spread = spread_of(services);
  Call *call = spread->call;
  Block *blocks[] = {first->block, second->block};
  for (int side = 0; side < 2; side++)
    if (blocks[side]->borrowed && blocks[side]->sheet)
      call->failed |= !window_close(blocks[side]->sheet, &call->context->queue, call->error);
  spread->plain.swap(services, first, second);
  for (int side = 0; side < 2 && !call->failed; side++) {
    Block *now = side ? first->block : second->block;
    if (now == blocks[side] || !blocks[side]->sheet) continue;
    now->sheet = blocks[side]->sheet;
    now->sheet->block = now;
    blocks[side]->sheet = NULL;
  }
}

// Stands a window in for an array. A kernel that takes no origin uses all of its arrays.
static bool pass_window(Spread *spread, doall_argument *argument, doall_array *proxy) {
  Call *call = spread->call;
  doall_array *array = argument->array;
  Sheet *sheet = array->block->sheet;
  Stretch rows =
      argument->mode & DOALL_WINDOW ? needs_hull(spread, array, spread->current) : array_rows(array);
  if (!window_open(sheet, rows, &spread->open, &call->context->queue, call->error) ||
      !needs_prepare(spread, array, argument->mode, true))
    return false;
  *proxy = *array;
  proxy->block = &sheet->window;
  argument->array = proxy;
  return true;
}

static bool launch(doall_call *services, int kernel, int64_t groups, int group_size,
                   const doall_argument *arguments, int count) {
  Spread *spread = spread_of(services);
  if (groups <= 0 || spread->call->failed) return !spread->call->failed;
  doall_argument passed[2 * count + 1], *next = passed;
  doall_array proxies[count + 1];
  *next = (doall_argument){0};
  for (int index = 0; index < count; index++) {
    doall_array *array = arguments[index].array;
    const Sheet *sheet = array ? array->block->sheet : NULL;
    *next = arguments[index];
    if (sheet && !pass_window(spread, next, &proxies[index])) return false;
    next++->mode &= ~DOALL_WINDOW;
    if (!array || !(arguments[index].mode & DOALL_WINDOW)) continue;
    int64_t origin = sheet ? sheet->origin / doall_type_size(array->type) : 0;
    *next++ = (doall_argument){.size = sizeof origin, .value.i64 = origin};
  }
  if (!spread->plain.launch(services, kernel, groups, group_size, passed, (int)(next - passed))) return false;
  for (int index = 0; index < count; index++) {
    Block *block = arguments[index].array ? arguments[index].array->block : NULL;
    if (!block || !block->sheet) continue;
    block_mark(block, &spread->call->context->queue, arguments[index].mode);
    block->host_stale = false;
  }
  return true;
}

static bool centre_arguments(const Spread *spread, const doall_value *arguments) {
  const doall_program *program = spread->call->function->program;
  for (int index = 0; index < program->parameter_count; index++) {
    if (program->parameters[index].rank == 0) continue;
    Sheet *sheet = sheet_of(arguments[index].array, spread->places, spread->call->error);
    if (!sheet || !sheet_give(sheet, array_rows(arguments[index].array), 0, spread->call->error))
      return false;
  }
  return true;
}

bool spread_start(Call *call, const doall_value *arguments) {
  Link *link = call->context->link;
  Spread *spread = call->spread = malloc(sizeof *spread);
  if (!spread) return error_out_of_memory(call->error);
  doall_rank rank = doall_cluster_rank(link);
  *spread =
      (Spread){.plain = call->services, .call = call, .link = link, .place = rank.rank, .places = rank.count};
  spread->exchange = (Exchange){.link = link, .queue = &call->context->queue, .error = call->error};
  call->services.spread = &spread_services;
  call->services.acquire = acquire;
  call->services.swap = swap;
  call->services.launch = launch;
  return !link || !link->centred || centre_arguments(spread, arguments);
}

// Only a cluster's own arrays stay divided after a call. The others are made whole, and lose their sheets.
static bool hand_back(const Call *call, doall_array *array, bool changed) {
  Link *link = call->context->link;
  if (link && !link->centred && !array->home) return true;
  bool whole = !link || !changed ||
               exchange_fetch(link, array, array_rows(array), link->centred ? 0 : EVERY_PLACE, call->error);
  sheet_release(array->block);
  return whole;
}

bool spread_finish(Call *call, bool succeeded, const doall_value *arguments, const doall_value *results) {
  Spread *spread = call->spread;
  const doall_program *program = call->function->program;
  if (*call->services.stop && !succeeded) doall_fail(call->error, DOALL_RUN_FAILED, "the call was stopped");
  while (spread && spread->open) succeeded &= window_close(spread->open, &call->context->queue, call->error);
  succeeded = doall_cluster_agree(call->context->link, succeeded, call->error);
  for (int index = 0; index < program->parameter_count; index++)
    if (program->parameters[index].rank > 0)
      succeeded &= hand_back(call, arguments[index].array, succeeded && program->parameters[index].inout);
  for (int index = 0; succeeded && index < program->result_count; index++)
    if (program->results[index].rank > 0) succeeded = hand_back(call, results[index].array, true);
  if (!spread) return false;
  rows_release(&spread->scratch);
  free(spread->needs);
  free(spread->exchange.moves);
  free(spread->offered);
  free(spread);
  return succeeded;
}
