// A strip of a grid's rows, one in each lane, that moves along with each row a little behind the one above.
// The iterations that run together are a *front*: lane r is at column front - skew * r.
#ifndef DOALL_LOCKSTEP_H
#define DOALL_LOCKSTEP_H

#include "kernels/cpu/stage.h"
#include "kernels/schedule/grid.h"

typedef struct {
  IrExpr *from, *to;
} Fronts;

typedef struct {
  const Core *core;
  const Grid *grid;
  int length; // of a chunk, in fronts
  // The rest are for the strip and the chunk that are being run.
  IrExpr *top, *height;
  IrVar *starts, *stops; // each lane's fronts, with GRID_REACH empty lanes twice over on each side
  Fronts common;         // those in which every row has an iteration
  IrExpr *chunk;         // its first front
} Lockstep;

enum { LOCKSTEP_MARGIN = 2 * GRID_REACH };

static inline Fronts lockstep_fronts(const Lockstep *s, IrExpr *lane) {
  IrExpr *index = ir_plus(lane, LOCKSTEP_MARGIN);
  return (Fronts){IR_AT(s->starts, index), IR_AT(s->stops, index)};
}

// An expression of the grid's body, at one lane and front.
static inline IrExpr *lockstep_at(const Lockstep *s, IrExpr *expr, IrExpr *lane, IrExpr *front) {
  expr = ir_substitute(expr, s->grid->row, ir_add(s->top, lane));
  return ir_substitute(expr, s->grid->column, ir_sub(front, ir_times(lane, s->grid->skew)));
}

// window.c: the part of a table that one chunk uses, in scratch memory, a front at a time.
typedef struct {
  const Table *table;
  Offset least, most; // over its accesses, in lanes and in fronts
  int margin;         // the room for the rows above and below the strip, between one front and the next
  IrVar *scratch;
} Window;
Window window_create(const Grid *grid, const Table *table);
static inline int window_span(const Window *w) { return w->most.columns - w->least.columns; }
void window_allocate(IrBuilder *b, const Lockstep *s, Window *w);
// The element at an offset from a lane's own, `step` fronts into the chunk.
IrExpr *window_element(const Lockstep *s, const Window *w, IrExpr *lane, IrExpr *step, Offset offset);
void window_load(IrBuilder *b, const Lockstep *s, const Window *w);
void window_store(IrBuilder *b, const Lockstep *s, const Window *w);
// One step's share of what the next chunk will need.
void window_prefetch(IrBuilder *b, const Lockstep *s, const Window *w, IrExpr *step);
// The columns for which one subscript, which goes in the direction `sign`, is within bounds.
Fronts window_valid_columns(const Grid *grid, IrExpr *place, int dimension, int sign);

// headings.c: the values that depend only on the row, or only on the column, laid out for vectors to read.
typedef struct {
  IrExpr *source;
  int dimension, sign; // of the subscript that moves with the column; the sign is 0 for a row's value
  IrVar *scratch;
} Heading;
typedef LIST(Heading) Headings;
Headings headings_find(const Grid *grid);
void heading_allocate(IrBuilder *b, const Lockstep *s, Heading *heading);
// Saves a row's value. `prefix` has the names from that row's copy of the grid's prefix.
void heading_load_row(IrBuilder *b, const Heading *heading, IrRenaming *prefix, IrExpr *lane);
void heading_load_chunk(IrBuilder *b, const Lockstep *s, const Heading *heading);
IrExpr *heading_element(const Lockstep *s, const Heading *heading, IrExpr *lane, IrExpr *step);

// lockstep.c: false, with nothing appended, unless the loop is a grid that gains from this.
bool lockstep_run(const Vectoriser *v, IrBuilder *b, IrStmt *loop);

#endif
