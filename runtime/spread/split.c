// Runs one parallel loop at one place. The program asks for its next step until none is left:
//
//   start the exchange of the rows that each block lacks
//   reset the cells, except at place 0
//   run the inside of the block, finish the exchange, and run its two edges
//   share the cells, and merge the arrays that all have updated
//
// A loop whose blocks would write the same rows runs at one place, and a scan at one place after another.
#include "runtime/error.h"
#include "runtime/spread/spread.h"

enum { WIDEST_EDGE = 64 };

static Stretch block_of(const Spread *spread, int place) {
  const Split *split = &spread->split;
  if (split->runner == EVERY_PLACE) return stretch_part(split->all, place, spread->places);
  return place == split->runner ? split->all : (Stretch){0};
}

// Whether the places run side by side, each with its own version of what is accumulated.
static bool is_concurrent(const Spread *spread) { return spread->split.runner == EVERY_PLACE; }

static bool meets(const Rows *rows, Reached reached) {
  return !stretch_is_empty(rows_find(rows, reached.parts[0], true)) ||
         !stretch_is_empty(rows_find(rows, reached.parts[1], true));
}

// Without the memory to tell, this fails the call.
static bool writes_overlap(Spread *spread, const doall_array *array) {
  Rows *taken = &spread->scratch;
  taken->count = 0;
  for (int place = 0; place < spread->places; place++) {
    EACH_NEED (need, spread)
      if (need->array == array && need->access == DOALL_ACCESS_WRITE &&
          meets(taken, need_rows(need, block_of(spread, place))))
        return true;
    EACH_NEED (need, spread) {
      if (need->array != array || need->access != DOALL_ACCESS_WRITE) continue;
      Reached reached = need_rows(need, block_of(spread, place));
      spread->call->failed |=
          !rows_set(taken, reached.parts[0], true) || !rows_set(taken, reached.parts[1], true);
    }
  }
  return false;
}

// The place that holds the first row that a need reaches.
static int holder_of(const Spread *spread, const Need *need) {
  int64_t row = need_rows(need, spread->split.all).parts[0].low;
  for (int place = 0; place < spread->places; place++)
    if (meets(&need->sheet->held[place], (Reached){{{row, row + 1}}})) return place;
  return 0;
}

static int choose_runner(Spread *spread) {
  if (spread->places == 1) return 0;
  spread->split.runner = EVERY_PLACE;
  EACH_NEED (need, spread)
    if (need->access == DOALL_ACCESS_WRITE && writes_overlap(spread, need->array))
      return holder_of(spread, need);
  return EVERY_PLACE;
}

static bool is_written(const Spread *spread, const Sheet *sheet) {
  EACH_NEED (need, spread)
    if (need->sheet == sheet && need_writes(need)) return true;
  return false;
}

// Whether some iterations can run while the exchange goes on.
static bool is_clear(const Spread *spread, Stretch iterations) {
  const Exchange *exchange = &spread->exchange;
  for (int index = 0; index < exchange->count; index++) {
    Move *move = &exchange->moves[index];
    if (move->from != spread->place && move->to != spread->place) continue;
    if (is_written(spread, move->sheet)) return false;
    EACH_NEED (need, spread)
      if (move->to == spread->place && need->sheet == move->sheet &&
          meets(&(Rows){&move->rows, 1, 1}, need_rows(need, iterations)))
        return false;
  }
  return true;
}

static void cut_block(Spread *spread) {
  Split *split = &spread->split;
  Stretch block = block_of(spread, spread->place);
  split->pieces[1] = block;
  if (split->traits & (DOALL_SPLIT_ORDERED | DOALL_SPLIT_IN_TURN) || stretch_is_empty(block)) return;
  uint64_t length = (uint64_t)block.high - (uint64_t)block.low;
  for (int64_t edge = 0; edge <= WIDEST_EDGE && 4 * (uint64_t)edge <= length; edge = edge ? 2 * edge : 1) {
    for (int sides = 1; sides <= 3; sides++) {
      Stretch inside = {block.low + (sides & 1 ? edge : 0), block.high - (sides & 2 ? edge : 0)};
      if (!is_clear(spread, inside)) continue;
      split->pieces[0] = inside;
      split->pieces[1] = (Stretch){block.low, inside.low};
      split->pieces[2] = (Stretch){inside.high, block.high};
      return;
    }
  }
}

// Place 0 goes on from the values of an array that all update, and the others start from nothing.
static bool clear_merged(Spread *spread) {
  EACH_NEED (need, spread) {
    if (!need_merges(need) || !is_concurrent(spread) || spread->place == 0) continue;
    Stretch rows = need_rows(need, spread->split.all).parts[0];
    if (!call_settle(spread->call) || !exchange_finish(&spread->exchange) ||
        !window_change(need->sheet, rows, false, spread->call->error))
      return false;
    merge_clear(need, rows);
  }
  return true;
}

static bool start_exchange(Spread *spread) {
  int keeper = is_concurrent(spread) ? 0 : spread->split.runner;
  for (int place = 0; place < spread->places; place++)
    if (!needs_ask(spread, place, block_of(spread, place), place == keeper)) return false;
  return needs_start_exchange(spread) && clear_merged(spread);
}

bool split_begin(doall_call *services, int64_t low, int64_t high, int64_t traits) {
  Spread *spread = spread_of(services);
  Split *split = &spread->split;
  needs_close(spread);
  *split = (Split){.all = {low, high}, .traits = (int)traits, .host_length = 1};
  split->runner = choose_runner(spread);
  if (spread->call->failed) return error_out_of_memory(spread->call->error);
  bool in_turn = is_concurrent(spread) && traits & DOALL_SPLIT_IN_TURN;
  split->turn = is_concurrent(spread) ? 0 : split->runner;
  split->end_of_turns = in_turn ? spread->places : split->turn + 1;
  split->resets = is_concurrent(spread) && !in_turn && spread->place > 0 && traits & DOALL_SPLIT_SHARES;
  if (spread->link && !start_exchange(spread)) return false;
  cut_block(spread);
  return true;
}

static bool merge(Spread *spread, const Need *need) {
  Call *call = spread->call;
  Stretch rows = need_rows(need, spread->split.all).parts[0];
  return call_settle(call) && window_download(need->sheet, rows, &call->context->queue, call->error) &&
         window_change(need->sheet, rows, false, call->error) &&
         merge_rows(spread->link, need, rows, call->error) && sheet_give(need->sheet, rows, 0, call->error);
}

static bool give_written(const Spread *spread, const Need *need) {
  for (int place = 0; place < spread->places; place++) {
    Reached reached = need_rows(need, block_of(spread, place));
    if (!sheet_give(need->sheet, reached.parts[0], place, spread->call->error) ||
        !sheet_give(need->sheet, reached.parts[1], place, spread->call->error))
      return false;
  }
  return true;
}

// Nothing may be printed after a failure, so the places meet after a loop that can fail.
static bool end_loop(Spread *spread) {
  if (!spread->link) return true;
  EACH_NEED (need, spread)
    if (need_writes(need) &&
        !(need_merges(need) && is_concurrent(spread) ? merge(spread, need) : give_written(spread, need)))
      return false;
  int traits = spread->split.traits;
  return !(traits & DOALL_SPLIT_CAN_FAIL) || traits & DOALL_SPLIT_SHARES ||
         doall_cluster_agree(spread->link, call_settle(spread->call), spread->call->error);
}

// Finds the next iterations of this place's block, if any are left.
static bool take_piece(Spread *spread, int64_t *step) {
  Split *split = &spread->split;
  while (split->piece < MOST_PIECES && stretch_is_empty(split->pieces[split->piece])) split->piece++;
  if (split->piece > 0 && !exchange_finish(&spread->exchange)) return false;
  if (split->piece < MOST_PIECES)
    *step = stream_take(spread, &split->pieces[split->piece], &spread->current) ? DOALL_STEP_RUN
                                                                                : DOALL_STEP_RUN_ON_HOST;
  return true;
}

static bool find_step(Spread *spread, int64_t *step, Stretch *range) {
  Split *split = &spread->split;
  bool together = is_concurrent(spread) && !(split->traits & DOALL_SPLIT_IN_TURN);
  while (split->turn < split->end_of_turns) {
    if ((together || split->turn == spread->place) && !take_piece(spread, step)) return false;
    *range = spread->current;
    if (*step != DOALL_STEP_DONE) return true;
    if (!exchange_finish(&spread->exchange)) return false;
    *range = together ? (Stretch){0, spread->places} : (Stretch){split->turn, split->turn + 1};
    split->turn++;
    if (split->traits & DOALL_SPLIT_SHARES && spread->link) {
      *step = DOALL_STEP_SHARE;
      return true;
    }
  }
  return end_loop(spread);
}

bool split_next(doall_call *services, int64_t *step, int64_t *first, int64_t *end) {
  Spread *spread = spread_of(services);
  Stretch range = {0};
  *step = spread->split.resets ? DOALL_STEP_RESET : DOALL_STEP_DONE;
  bool found = spread->split.resets || find_step(spread, step, &range);
  spread->split.resets = false;
  *first = range.low;
  *end = range.high;
  return found;
}
