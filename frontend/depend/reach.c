#include "frontend/depend/reach.h"
#include "frontend/depend/affine.h"

enum { MOST_LAPS = 2 };

Reach *reach_create(Unit *unit, IrStmt *loop) {
  IrFunction *alone = NEW(&unit->arena, IrFunction);
  PUSH(&unit->arena, alone->body, loop);
  return model_create(unit, alone, (ModelOptions){0});
}

void reach_release(Reach *reach) { model_release(reach); }

static const Access *find_access(const Model *model, const ReachQuestion *question) {
  EACH (access, model->accesses)
    if ((*access)->point->stmt == question->stmt && (*access)->place == question->place) return *access;
  return NULL;
}

typedef struct {
  Model *model;
  Term *origin, *ring;
  bool moving;
  Offsets *offsets;
} Measure;

static bool widen_to(const Measure *m, Wide low, Wide high) {
  if (low < m->offsets->low) m->offsets->low = (int64_t)low;
  if (high > m->offsets->high) m->offsets->high = (int64_t)high;
  return true;
}

static bool is_plainly_near(const Measure *m, Term *gap) {
  for (int laps = -MOST_LAPS; laps <= MOST_LAPS; laps++) {
    Range range = term_add_multiple(gap, laps, m->ring)->range;
    if (range_within(range, (Range){-REACH_LIMIT, REACH_LIMIT})) return widen_to(m, range.low, range.high);
  }
  return false;
}

// Whether `sign * gap` is known to be at most a limit.
static bool is_bounded(const Measure *m, const Fact *facts, Term *gap, int sign, int64_t limit) {
  Term *bound = term_int(gap->table, sign * limit);
  return affine_implies(m->model, facts,
                        sign > 0 ? term_binary(OP_LE, gap, bound) : term_binary(OP_LE, bound, gap));
}

static int64_t least_bound(const Measure *m, const Fact *facts, Term *gap, int sign) {
  int64_t limit = 0;
  while (limit < REACH_LIMIT && !is_bounded(m, facts, gap, sign, limit)) limit = limit ? 2 * limit : 1;
  return sign * limit;
}

static bool is_provably_near(const Measure *m, const Fact *facts, Term *gap) {
  static const int laps[] = {0, 1, -1};
  for (size_t i = 0; i < sizeof laps / sizeof *laps; i++) {
    Term *rest = term_add_multiple(gap, laps[i], m->ring);
    if (is_bounded(m, facts, rest, 1, REACH_LIMIT) && is_bounded(m, facts, rest, -1, REACH_LIMIT))
      return widen_to(m, least_bound(m, facts, rest, -1), least_bound(m, facts, rest, 1));
  }
  return false;
}

// A clamp or a choice is measured one side at a time, with what is known on that side.
static bool is_near(const Measure *m, const Fact *facts, Term *subscript) {
  Term *gap = term_add_multiple(subscript, -1, m->origin), **operands = subscript->operands;
  if (is_plainly_near(m, gap)) return true;
  if (m->moving && term_is_op(subscript, OP_MOD) && operands[1] == m->ring)
    return is_near(m, facts, operands[0]);
  Term *first = NULL;
  if (term_is_op(subscript, OP_SELECT)) first = *operands++;
  if (term_is_op(subscript, OP_MIN)) first = term_binary(OP_LE, operands[0], operands[1]);
  if (term_is_op(subscript, OP_MAX)) first = term_binary(OP_LE, operands[1], operands[0]);
  if (!first) return is_provably_near(m, facts, gap);
  return is_near(m, model_assume(m->model, facts, FACT_GUARD, first), operands[0]) &&
         is_near(m, model_assume(m->model, facts, FACT_GUARD, term_not(first)), operands[1]);
}

bool reach_offsets(Reach *reach, const ReachQuestion *question, Offsets *offsets) {
  const Access *access = find_access(reach, question);
  if (!access) return false;
  Measure m = {reach, model_term(reach, question->origin), model_term(reach, question->ring),
               question->moving, offsets};
  if (m.moving && !affine_implies(reach, access->facts, term_below(m.origin, m.ring))) return false;
  *offsets = (Offsets){REACH_LIMIT, -REACH_LIMIT};
  return is_near(&m, access->facts, access->subscripts[question->dimension]);
}
