// The rows that a statement uses, from the affine forms that the compiler found.
#include "runtime/error.h"
#include "runtime/spread/spread.h"

#include <stdlib.h>

Reached need_rows(const Need *need, Stretch iterations) {
  Stretch all = array_rows(need->array);
  iterations = stretch_common(iterations, need->iterations);
  if (stretch_is_empty(iterations) || stretch_is_empty(all) || need->below > need->above) return (Reached){0};
  __int128 first = (__int128)need->slope * iterations.low,
           last = (__int128)need->slope * (iterations.high - 1);
  __int128 low = (first < last ? first : last) + need->below,
           high = (first < last ? last : first) + need->above + 1;
  // A subscript that may have wrapped could be any row.
  if (low < -INT64_MAX || high > INT64_MAX || (need->ring && high - low >= all.high)) return (Reached){{all}};
  Stretch rows = {(int64_t)low, (int64_t)high};
  if (!need->ring) return (Reached){{stretch_common(rows, all)}};
  int64_t start = (rows.low % all.high + all.high) % all.high, end = start + (rows.high - rows.low);
  return (Reached){{stretch_common((Stretch){start, end}, all), {0, end - all.high}}};
}

bool needs_add(doall_call *services, doall_array *array, int64_t access, int64_t from, int64_t to,
               int64_t slope, int64_t below, int64_t above, int64_t ring) {
  Spread *spread = spread_of(services);
  doall_error *error = spread->call->error;
  if (!spread->declaring) spread->need_count = 0;
  spread->declaring = true;
  if (spread->need_count == spread->need_capacity) {
    Need *needs = realloc(spread->needs, sizeof *needs * (2 * (size_t)spread->need_capacity + 8));
    if (!needs) return error_out_of_memory(error);
    spread->needs = needs;
    spread->need_capacity = 2 * spread->need_capacity + 8;
  }
  Sheet *sheet = spread->call->failed ? NULL : sheet_of(array, spread->places, error);
  Stretch iterations = {from, to < INT64_MAX ? to + 1 : to};
  if (sheet)
    spread->needs[spread->need_count++] =
        (Need){array, sheet, (int)access, iterations, slope, below, above, ring};
  return sheet;
}

void needs_close(Spread *spread) {
  if (!spread->declaring) spread->need_count = 0;
  spread->declaring = false;
}

bool needs_is_first(const Spread *spread, const Need *need) {
  const Need *first = spread->needs;
  while (first->array != need->array) first++;
  return first == need;
}

Stretch needs_hull(const Spread *spread, const doall_array *array, Stretch iterations) {
  Stretch hull = {0};
  EACH_NEED (need, spread) {
    if (need->array != array) continue;
    Reached reached = need_rows(need, iterations);
    hull = stretch_hull(hull, stretch_hull(reached.parts[0], reached.parts[1]));
  }
  return stretch_is_empty(hull) ? (Stretch){0} : hull;
}

// A row that is written is fetched too, since some of its elements may keep their values.
static bool ask_for_array(Spread *spread, const Need *first, int place, Stretch iterations, bool merged) {
  Rows *wanted = &spread->scratch;
  wanted->count = 0;
  EACH_NEED (need, spread) {
    if (need->array != first->array || need->access == DOALL_NEED_ROOM || (need_merges(need) && !merged))
      continue;
    Reached reached = need_rows(need, need_merges(need) ? spread->split.all : iterations);
    if (!rows_set(wanted, reached.parts[0], true) || !rows_set(wanted, reached.parts[1], true))
      return error_out_of_memory(spread->call->error);
  }
  for (int index = 0; index < wanted->count; index++)
    if (!exchange_ask(&spread->exchange, first->sheet, wanted->items[index], place)) return false;
  return true;
}

bool needs_ask(Spread *spread, int place, Stretch iterations, bool merged) {
  EACH_NEED (need, spread)
    if (needs_is_first(spread, need) && !ask_for_array(spread, need, place, iterations, merged)) return false;
  return true;
}

bool needs_start_exchange(Spread *spread) {
  return (!exchange_involves(&spread->exchange, spread->place) || call_settle(spread->call)) &&
         exchange_start(&spread->exchange);
}

bool needs_prepare(Spread *spread, const doall_array *array, int mode, bool on_device) {
  Call *call = spread->call;
  Sheet *sheet = array->block->sheet;
  if (sheet->block->shared || !sheet->window.buffer) return true;
  EACH_NEED (need, spread) {
    if (need->array != array || need->access == DOALL_NEED_ROOM) continue;
    Reached reached = need_rows(need, spread->current);
    for (const Stretch *rows = reached.parts; rows < reached.parts + 2; rows++) {
      if (!(on_device ? window_upload : window_download)(sheet, *rows, &call->context->queue, call->error))
        return false;
      if (need_writes(need) && mode & DOALL_WRITE && !window_change(sheet, *rows, on_device, call->error))
        return false;
    }
  }
  return true;
}

static bool fetch_everywhere(Spread *spread) {
  for (int place = 0; place < spread->places; place++)
    if (!needs_ask(spread, place, spread->current, false)) return false;
  return needs_start_exchange(spread) && exchange_finish(&spread->exchange);
}

// Every place runs the statement, so what it writes is afterwards held by all. The rows come to the host at
// once, since the compiler may move a load down to a later statement.
bool needs_hold(doall_call *services) {
  Spread *spread = spread_of(services);
  needs_close(spread);
  spread->current = (Stretch){0, 1};
  if (spread->link && !fetch_everywhere(spread)) return false;
  EACH_NEED (need, spread)
    if (need->sheet->only_on_device.count > 0 &&
        !(call_settle(spread->call) && needs_prepare(spread, need->array, DOALL_READ, false)))
      return false;
  return true;
}
