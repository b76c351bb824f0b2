// What an application sees of an array that is divided between ranks.
#include "runtime/spread/spread.h"

static int64_t row_elements(const doall_array *array) {
  return array->rank > 0 && array->shape[0] > 0 ? doall_array_count(array) / array->shape[0] : 1;
}

bool doall_array_divide(doall_array *array, doall_share *share, doall_error *error) {
  doall_context *context = array->context;
  *share = (doall_share){0, doall_array_count(array)};
  if (!context->link || array->rank == 0 || share->end == 0) return true;
  doall_rank rank = context->link->facts;
  context_lock(context);
  Sheet *sheet = sheet_of(array, rank.count, error);
  bool divided = sheet;
  for (int place = 0; divided && place < rank.count; place++)
    divided = sheet_give(sheet, stretch_part(array_rows(array), place, rank.count), place, error);
  context_unlock(context);
  Stretch own = stretch_part(array_rows(array), rank.rank, rank.count);
  *share = (doall_share){own.low * row_elements(array), own.high * row_elements(array)};
  return divided;
}

bool doall_array_collect(doall_array *array, int64_t low, int64_t high, doall_error *error) {
  doall_context *context = array->context;
  context_lock(context);
  bool collected = !context->link || exchange_fetch(context->link, array, (Stretch){low, high}, 0, error);
  context_unlock(context);
  return collected;
}

// The first run of some rows that no earlier place holds.
static Stretch first_unclaimed(const Sheet *sheet, Stretch rows, int place) {
  if (place == 0) return rows;
  EACH_RUN (lacked, &sheet->held[place - 1], rows, false) {
    Stretch found = first_unclaimed(sheet, lacked, place - 1);
    if (!stretch_is_empty(found)) return found;
  }
  return (Stretch){0};
}

static Stretch next_rows(const doall_array *array, Stretch left) {
  const Sheet *sheet = array->block->sheet;
  int place = doall_cluster_rank(array->context->link).rank;
  if (!sheet) return place == 0 ? left : (Stretch){0};
  EACH_RUN (held, &sheet->held[place], left, true) {
    Stretch found = first_unclaimed(sheet, held, place);
    if (!stretch_is_empty(found)) return found;
  }
  return (Stretch){0};
}

bool doall_array_next_share(const doall_array *array, doall_share *share) {
  if (share->end >= doall_array_count(array)) return false;
  int64_t length = row_elements(array);
  Stretch rows = next_rows(array, (Stretch){share->end / length, array->rank ? array->shape[0] : 1});
  *share = (doall_share){rows.low * length, rows.high * length};
  return !stretch_is_empty(rows);
}
