// What stands in the way of proving a doall or a par.
#ifndef DOALL_VERDICT_H
#define DOALL_VERDICT_H

#include "frontend/depend/between.h"
#include "frontend/depend/region.h"

// `from` may touch an element that `to` touches later, in a way that the claim rules out.
typedef struct {
  Touch *from, *to;
  isl_map *pairs; // of instances; NULL when isl gave up
} Clash;

// The claim is proved if there is no clash.
typedef struct {
  Region region;
  LIST(Clash) clashes;
} Verdict;
typedef LIST(Verdict) Verdicts;

static inline bool is_doall(const IrStmt *stmt) {
  return stmt->kind == STMT_FOR && stmt->loop.source && stmt->loop.source->doall;
}

// Also records the verdict of a doall in its source loop.
Verdict verdict_reach(Model *model, Point *claim);
void verdict_release(Verdict *verdict);
// The source statement that is one branch of a par.
Span verdict_branch_span(const IrStmt *par, int branch);

// Values of sizes and loop variables for which a clash certainly happens.
typedef struct {
  Term *symbol;
  int64_t value;
} Binding;
typedef LIST(Binding) Bindings;
typedef struct {
  const Clash *clash;
  DependKind kind;
  int64_t element[IR_MAX_RANK];
  Bindings sizes;       // and the variables of outer loops, where they matter
  Bindings instance[2]; // for each access, the sizes and the variables of all the loops around it
} Witness;

bool witness_find(Verdict *verdict, Witness *witness);
// False if the bindings do not settle the term.
bool witness_evaluate(Bindings bindings, Term *term, int64_t *value);

void refutation_report(const IrProgram *program, Verdict *verdict, const Witness *witness);

#endif
