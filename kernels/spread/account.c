// Puts the partitioner's decisions into words. The runtime has the last word, since it knows the sizes and
// which rows each place already holds.
#include "kernels/spread/spread.h"

#include <string.h>

// How an array is used, from the least traffic to the most.
typedef enum { EXTENT_OWN, EXTENT_HALO, EXTENT_SOME, EXTENT_WHOLE, EXTENT_MERGED, EXTENT_PARTS } Extent;

static const char *const extent_names[] = {"block", "halo", "rows", "whole", "merged", "partial"};

typedef enum { MANNER_SPLIT, MANNER_IN_TURN, MANNER_ONE_PLACE, MANNER_EVERYWHERE } Manner;

static const struct {
  const char *name, *words;
} manners[] = {
    {"split", "is split into blocks"},
    {"in turn", "is split into blocks, which run one after another"},
    {"one place", "is not split, since its blocks may write the same rows: one place runs it"},
    {"everywhere", "not split: every place runs this statement"},
};

// Whether the same rows are reached from any iteration.
static bool stays(const Footprint *rows) {
  return ir_is_int(rows->slope, 0) && ir_is_int(rows->from, INT64_MIN) && ir_is_int(rows->to, INT64_MAX);
}

static bool is_unbounded(const Footprint *rows) {
  return ir_is_int(rows->below, INT64_MIN) || ir_is_int(rows->above, INT64_MAX);
}

static Extent extent_of(const Use *use, const Footprint *first_moving) {
  const Footprint *rows = &use->rows;
  if (use->access > DOALL_ACCESS_WRITE) return EXTENT_MERGED;
  if (is_unbounded(rows)) return EXTENT_WHOLE;
  if (stays(rows))
    return ir_is_int(rows->below, 0) && linear_same(ir_plus(rows->above, 1), rows->array->extent[0])
               ? EXTENT_WHOLE
               : EXTENT_SOME;
  bool alike = first_moving && ir_equal(rows->slope, first_moving->slope) &&
               ir_equal(rows->below, first_moving->below) && ir_equal(rows->above, first_moving->above);
  return alike && !rows->ring &&
                 (rows->writes || !ir_is_int(rows->slope, 1) || ir_equal(rows->below, rows->above))
             ? EXTENT_OWN
             : EXTENT_HALO;
}

static const char *describe(Extent extent, bool writes, bool splits) {
  switch (extent) {
  case EXTENT_OWN:
    return writes ? "each place writes its block of rows" : "each place reads its block of rows";
  case EXTENT_HALO: return "each place holds its block of rows, and is sent the halo around it";
  case EXTENT_SOME:
    return splits ? "the same rows are sent to each place that runs it"
                  : "the rows used are sent to every place";
  case EXTENT_WHOLE:
    return splits ? "all of it is sent to each place that runs it" : "all of it is sent to every place";
  case EXTENT_MERGED:
    return "each place updates a copy, and the copies are sent and combined in a fixed order";
  default: return "each place's value is sent to all, and they are combined in a fixed order";
  }
}

static doall_split_array report_array(const Placement *placement, const IrVar *array) {
  Extent extent = EXTENT_OWN;
  const Footprint *first_moving = NULL;
  bool writes = false;
  EACH (use, placement->uses) {
    if (use->rows.array != array || use->access == DOALL_NEED_ROOM) continue;
    if (!first_moving && !ir_is_int(use->rows.slope, 0)) first_moving = &use->rows;
    Extent own = extent_of(use, first_moving);
    if (own > extent) extent = own;
    writes |= use->rows.writes;
  }
  return (doall_split_array){array->name, extent_names[extent], describe(extent, writes, placement->splits),
                             writes};
}

static Manner manner_of(const Placement *placement) {
  if (!placement->splits) return MANNER_EVERYWHERE;
  EACH (use, placement->uses)
    if (use->access == DOALL_ACCESS_WRITE && (stays(&use->rows) || is_unbounded(&use->rows)))
      return MANNER_ONE_PLACE;
  return placement->traits & DOALL_SPLIT_IN_TURN ? MANNER_IN_TURN : MANNER_SPLIT;
}

static doall_split_report report_placement(Unit *unit, const Placement *placement) {
  const IrStmt *stmt = placement->stmt;
  Span span = stmt->span.source || !stmt->origin ? stmt->span : stmt->origin->span;
  doall_split_report report = {.file = span.source ? span.source->path : "", .line = span_line(span)};
  bool in_turn = placement->traits & DOALL_SPLIT_IN_TURN;
  report.how = manners[manner_of(placement)].name;
  if (placement->splits) report.variable = stmt->loop.source ? stmt->loop.source->name : stmt->loop.var->name;
  LIST(doall_split_array) arrays = {0};
  IrVars seen = {0};
  EACH (use, placement->uses) ir_add_var(&seen, use->rows.array);
  EACH (array, seen) PUSH(&unit->arena, arrays, report_array(placement, *array));
  EACH (cell, placement->cells)
    PUSH(&unit->arena, arrays,
         (doall_split_array){(*cell)->name, extent_names[EXTENT_PARTS],
                             in_turn ? "its value is sent on from place to place"
                                     : describe(EXTENT_PARTS, true, true),
                             true});
  report.arrays = arrays.items;
  report.array_count = arrays.count;
  return report;
}

static const char *write_report(Unit *unit, const doall_split_report *report, Manner manner) {
  Text text = {0};
  text_append(&unit->arena, &text, "  line %d: ", report->line);
  if (report->variable) text_append(&unit->arena, &text, "the loop over %s ", report->variable);
  text_append(&unit->arena, &text, "%s\n", manners[manner].words);
  for (int index = 0; index < report->array_count; index++)
    text_append(&unit->arena, &text, "    %s: %s\n", report->arrays[index].name, report->arrays[index].words);
  return text.text;
}

Account spread_account(Unit *unit, const IrFunction *entry, const Target *target) {
  IrFunction copy = *entry;
  copy.body = ir_clone(unit, entry->body, NULL);
  Placements placements = spread_entry(unit, &copy, target);
  LIST(doall_split_report) reports = {0};
  Text text = {0};
  text_append(
      &unit->arena, &text,
      "\nOn several places (ranks or devices), where rows are sent only to a place that lacks them:\n");
  EACH (placement, placements) {
    doall_split_report report = report_placement(unit, placement);
    const char *words = write_report(unit, &report, manner_of(placement));
    // The planner's versions of one loop mostly have the same account.
    if (strstr(text.text, words)) continue;
    text_append(&unit->arena, &text, "%s", words);
    PUSH(&unit->arena, reports, report);
  }
  if (reports.count == 0) text_append(&unit->arena, &text, "  nothing is split, and nothing is sent\n");
  return (Account){text.text, reports.items, reports.count};
}
