// Nested parallelism. Each iteration of a nest, a *row*, is run by a team of work-items, whose size the host
// chooses. The team shares out the parallel loops and scans in the row. Every member runs the code between
// them on its own variables, and the first member alone writes memory there.
#ifndef DOALL_GPU_TEAM_H
#define DOALL_GPU_TEAM_H

#include "kernels/gpu/grid.h"

typedef enum {
  LAYOUT_ALONG,  // neighbouring items belong to one team
  LAYOUT_ACROSS, // neighbouring items belong to neighbouring rows
} TeamLayout;

typedef struct {
  const Mapper *mapper;
  const Nest *nest;
  Region region;
  IrVars uniform; // the variables of in-order loops that the whole group runs alike
  IrBlock loops;  // those that the team shares
  IrVars arrays;  // a row's own arrays of run-time size, which its team shares
  TeamLayout layout;
  bool coalesces; // a team reads memory better than single items would
  bool pairwise;  // all the rows read the same memory, so it goes through local memory
  bool checks;
  int size; // of a work-group
} TeamPlan;

// team_plan.c: false if the rows have nothing to share, or cannot share it.
bool team_plan(const Mapper *m, const Nest *nest, TeamPlan *plan);
// The logarithm of the best size for a team.
IrExpr *team_bits(const TeamPlan *plan, IrBuilder *b);

typedef enum {
  PART_SHARED,     // a loop that the team shares
  PART_NESTED,     // a branch or an in-order loop around such loops
  PART_REPEATED,   // every member runs it
  PART_LEADER,     // the first member runs it
  PART_IMPOSSIBLE, // it writes both a member's variables and memory
} TeamPart;
TeamPart team_part(const TeamPlan *plan, IrStmt *stmt);
// How many statements of a row come before its tail: those after the last shared loop, which only the first
// member runs.
int team_tail(const TeamPlan *plan);
// Whether the bounds of a loop are the same for the whole group.
bool team_has_uniform_bounds(const TeamPlan *plan, const IrStmt *loop);
// A shared loop as a nest, down to the innermost loop that is not short. That one is dealt to the members.
Nest team_nest(IrStmt *loop);
// The reads of a shared loop that are the same for all the rows, if it is worth holding them in local memory.
IrExprs team_common_reads(const TeamPlan *plan, IrStmt *loop);

// team.c
void team_launch(const TeamPlan *plan, IrBuilder *b, IrExpr *bits);

// A team kernel under construction.
typedef struct {
  const TeamPlan *plan;
  Grid grid;
  TeamBits bits;
  IrExpr *size_bits, *size, *member;
} Team;
// Copies statements of the row into the kernel's variables.
IrBlock team_copy(Team *t, IrBlock block);
// Combines cells over the team, as exchange_combine does. A member's failure goes along with its values.
void team_combine(Team *t, Sharing sharing, IrRenaming *totals, IrRenaming *prefixes);

// team_loop.c: appends a loop of the row, shared among the members of the teams where `active` holds.
void team_share(Team *t, IrStmt *source, IrExpr *active);

#endif
