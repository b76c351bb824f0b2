// One call of a program that was compiled to be spread, at one place.
#ifndef DOALL_SPREAD_H
#define DOALL_SPREAD_H

#include "runtime/call.h"
#include "runtime/spread/link.h"
#include "runtime/spread/sheet.h"

// What one access of a statement touches, as doall_spread.need declares it.
typedef struct {
  doall_array *array;
  Sheet *sheet;
  int access;
  Stretch iterations;
  int64_t slope, below, above;
  bool ring;
} Need;

static inline bool need_writes(const Need *need) { return need->access > DOALL_ACCESS_READ; }
static inline bool need_merges(const Need *need) { return need->access > DOALL_ACCESS_WRITE; }

// The rows of a need in some iterations. Only on a ring can there be a second stretch.
typedef struct {
  Stretch parts[2];
} Reached;
Reached need_rows(const Need *need, Stretch iterations);

typedef struct {
  Sheet *sheet;
  Stretch rows;
  int from, to;
} Move;

// Rows on their way between places. Every place plans all the moves, and makes its own.
typedef struct {
  Link *link;
  Queue *queue;
  doall_error *error;
  Move *moves;
  int count, capacity;
  bool pending;
} Exchange;

// exchange.c
// Plans to bring a place the rows that it lacks. No row may be asked for twice before the exchange starts.
bool exchange_ask(Exchange *exchange, Sheet *sheet, Stretch rows, int place);
bool exchange_involves(const Exchange *exchange, int place);
bool exchange_start(Exchange *exchange);
// Waits for an exchange, if one has been started.
bool exchange_finish(Exchange *exchange);
// A whole exchange, of one array's rows to one place or to EVERY_PLACE.
enum { EVERY_PLACE = -1 };
bool exchange_fetch(Link *link, doall_array *array, Stretch rows, int place, doall_error *error);

// merge.c
void merge_clear(const Need *need, Stretch rows);
// Combines the places' versions of some rows at place 0, in a fixed order.
bool merge_rows(Link *link, const Need *need, Stretch rows, doall_error *error);

enum { MOST_PIECES = 3 };

// The loop that is being run.
typedef struct {
  Stretch all;
  int traits;
  int runner;             // the place that runs it all, or EVERY_PLACE
  int turn, end_of_turns; // each turn ends with the sharing of the cells
  bool resets;
  // What is left of this place's block. Only the first can run before the exchange is over.
  Stretch pieces[MOST_PIECES];
  int piece;
  int64_t host_length; // of the next piece that the device has no room for
} Split;

typedef struct Spread {
  doall_call plain; // the services that these stand in front of
  Call *call;
  Link *link; // NULL at the only place
  int place, places;
  Need *needs;
  int need_count, need_capacity;
  bool declaring;  // otherwise the next need is the first of a statement
  Stretch current; // the iterations that are running
  Exchange exchange;
  Split split;
  Rows scratch;
  Sheet *open; // a list of the windows
  doall_scalar *offered, *gathered;
  int offer_count, offer_capacity, gathered_count; // the last for each place
} Spread;

#define EACH_NEED(name, spread)                                                                              \
  for (Need *name = (spread)->needs; name && name < (spread)->needs + (spread)->need_count; name++)

// services.c: these go around the run of a program. The second returns whether it succeeded at every place.
bool spread_start(Call *call, const doall_value *arguments);
bool spread_finish(Call *call, bool succeeded, const doall_value *arguments, const doall_value *results);
static inline Spread *spread_of(doall_call *services) { return ((Call *)services)->spread; }

// needs.c
bool needs_add(doall_call *services, doall_array *array, int64_t access, int64_t from, int64_t to,
               int64_t slope, int64_t below, int64_t above, int64_t ring);
// Ends the needs of a statement, which may have none.
void needs_close(Spread *spread);
// Whether no earlier need is of the same array.
bool needs_is_first(const Spread *spread, const Need *need);
// All the rows of an array that some iterations may reach, and those between them.
Stretch needs_hull(const Spread *spread, const doall_array *array, Stretch iterations);
// Plans to bring a place what some iterations use. Arrays that are merged are left out unless `merged`.
bool needs_ask(Spread *spread, int place, Stretch iterations, bool merged);
bool needs_start_exchange(Spread *spread);
// Makes the rows of the current iterations ready for the host or the device to use an array in some modes.
bool needs_prepare(Spread *spread, const doall_array *array, int mode, bool on_device);
bool needs_hold(doall_call *services);

// split.c
bool split_begin(doall_call *services, int64_t low, int64_t high, int64_t traits);
bool split_next(doall_call *services, int64_t *step, int64_t *first, int64_t *end);

// stream.c: takes from the front of a stretch as many iterations as fit the device together. It returns
// false, and takes some for the host, if not even one does.
bool stream_take(Spread *spread, Stretch *left, Stretch *taken);

#endif
