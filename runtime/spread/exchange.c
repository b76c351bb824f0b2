// Moving rows to the places that lack them.
#include "runtime/error.h"
#include "runtime/spread/spread.h"

#include <stdlib.h>

static bool add_move(Exchange *exchange, Move move) {
  if (exchange->count == exchange->capacity) {
    Move *moves = realloc(exchange->moves, sizeof *moves * (2 * (size_t)exchange->capacity + 8));
    if (!moves) return error_out_of_memory(exchange->error);
    exchange->moves = moves;
    exchange->capacity = 2 * exchange->capacity + 8;
  }
  exchange->moves[exchange->count++] = move;
  return true;
}

// The move of the first of some rows, from the nearest place that has them.
static Move find_source(Sheet *sheet, Stretch rows, int place) {
  for (int step = 1; step < 2 * sheet->places; step++) {
    int source = place + (step % 2 ? -(step + 1) / 2 : step / 2);
    if (source < 0 || source >= sheet->places) continue;
    Stretch held = rows_find(&sheet->held[source], rows, true);
    if (!stretch_is_empty(held) && held.low == rows.low) return (Move){sheet, held, source, place};
  }
  return (Move){0};
}

bool exchange_ask(Exchange *exchange, Sheet *sheet, Stretch rows, int place) {
  EACH_RUN (missing, &sheet->held[place], rows, false) {
    for (Stretch left = missing; !stretch_is_empty(left);) {
      Move move = find_source(sheet, left, place);
      if (!move.sheet)
        return doall_fail(exchange->error, DOALL_UNAVAILABLE,
                          "no place holds a row of an array; this is a bug in Doall, please report it");
      if (!add_move(exchange, move)) return false;
      left.low = move.rows.high;
    }
  }
  return true;
}

bool exchange_involves(const Exchange *exchange, int place) {
  for (int index = 0; index < exchange->count; index++)
    if (exchange->moves[index].from == place || exchange->moves[index].to == place) return true;
  return false;
}

static bool start_move(const Exchange *exchange, const Move *move) {
  Sheet *sheet = move->sheet;
  int place = exchange->link->facts.rank;
  bool sending = move->from == place;
  if (!rows_set(&sheet->held[move->to], move->rows, true)) return error_out_of_memory(exchange->error);
  if (!sending && move->to != place) return true;
  return (sending ? window_download(sheet, move->rows, exchange->queue, exchange->error)
                  : window_change(sheet, move->rows, false, exchange->error)) &&
         link_post(exchange->link, sending ? move->to : move->from, sheet_row(sheet, move->rows.low),
                   sheet_bytes(sheet, move->rows), sending, exchange->error);
}

bool exchange_start(Exchange *exchange) {
  exchange->pending = true;
  for (int index = 0; index < exchange->count; index++)
    if (!start_move(exchange, &exchange->moves[index])) return false;
  return true;
}

bool exchange_finish(Exchange *exchange) {
  if (!exchange->pending) return true;
  exchange->pending = false;
  exchange->count = 0;
  return link_wait(exchange->link, exchange->error);
}

bool exchange_fetch(Link *link, doall_array *array, Stretch rows, int place, doall_error *error) {
  Sheet *sheet = array->block->sheet;
  Exchange exchange = {.link = link, .queue = &array->context->queue, .error = error};
  bool planned = true;
  for (int each = 0; sheet && planned && each < sheet->places; each++)
    if (place == EVERY_PLACE || place == each)
      planned = exchange_ask(&exchange, sheet, stretch_common(rows, array_rows(array)), each);
  bool fetched = planned && exchange_start(&exchange) && exchange_finish(&exchange);
  free(exchange.moves);
  return fetched || doall_cluster_agree(link, false, error);
}
