// What the planner and the mappings decided about one loop of the source. Only `doall explain` asks for these
// records. All the copies of a loop share one, so each field says what happened to some copy.
#ifndef DOALL_RECORD_H
#define DOALL_RECORD_H

#include "frontend/ir/ir.h"

// X(enumerator, name)
#define PLAN_METHODS(X)                                                                                      \
  X(RENAMING, "renaming")                                                                                    \
  X(COPY, "copy")                                                                                            \
  X(INDUCTION, "induction")                                                                                  \
  X(REDUCTION, "reduction")                                                                                  \
  X(SCAN, "scan")                                                                                            \
  X(COMMUTATIVE, "commutative")                                                                              \
  X(ALIGNMENT, "alignment")                                                                                  \
  X(DISTRIBUTION, "distribution")                                                                            \
  X(SPLITTING, "splitting")                                                                                  \
  X(INTERCHANGE, "interchange")                                                                              \
  X(WAVEFRONT, "wavefront")                                                                                  \
  X(TIME_TILING, "time tiling")                                                                              \
  X(VERSIONING, "versioning")                                                                                \
  X(BLOCKING, "blocking")

typedef enum {
#define X(id, name) METHOD_##id,
  PLAN_METHODS(X)
#undef X
      METHOD_COUNT
} Method;

typedef struct {
  Method method;
  const IrVar *var; // what it was applied to, or NULL
} Step;

// Why a loop stays in order.
typedef enum {
  OBSTACLE_NONE,
  OBSTACLE_DEPENDENCE,
  OBSTACLE_STRICT_FP,
  OBSTACLE_EXIT,
  OBSTACLE_PRINT,
  OBSTACLE_CALL,
  OBSTACLE_CLAIM,
  OBSTACLE_SIZE, // the body is too long for any but the simplest methods
} Obstacle;

typedef struct LoopRecord {
  bool parallel, partly;
  bool guarded; // the parallel form costs more, so the sizes and the device choose between it and the loop
  LIST(Step) steps;
  Obstacle obstacle;
  IrVars blockers; // the variables whose dependences could not be removed
  bool out_of_budget;
  const char *unlaunched;     // why a parallel loop cannot be a kernel
  LIST(const char *) remarks; // on how its data is laid out, or its vectors are found
} LoopRecord;

static inline LoopRecord *record_of(const IrStmt *loop) {
  return loop->loop.source ? loop->loop.source->record : NULL;
}

// `remark` is a literal, which the listing shows once however many copies of the loop it is made of.
static inline void record_remark(const IrStmt *loop, const char *remark) {
  LoopRecord *record = record_of(loop);
  if (!record) return;
  EACH (known, record->remarks)
    if (*known == remark) return;
  PUSH(&loop->loop.var->ref->unit->arena, record->remarks, remark);
}

#endif
