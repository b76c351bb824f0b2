// The loop IR: one structured tree from lowering to emission. Expressions are immutable, pure and may be
// shared. Statements are mutable, and each has one parent. A variable is defined once, and is in scope from
// its definition to the end of that block.
#ifndef DOALL_IR_H
#define DOALL_IR_H

#include "doall/program.h"
#include "frontend/base/unit.h"
#include "frontend/ir/ops.h"

typedef struct IrExpr IrExpr;
typedef struct IrVar IrVar;
typedef struct IrStmt IrStmt;
typedef struct IrFunction IrFunction;
typedef LIST(IrExpr *) IrExprs;
typedef LIST(IrVar *) IrVars;
typedef LIST(IrStmt *) IrBlock;
typedef LIST(int) IrIndices;

#define IR_MAX_RANK DOALL_MAX_STORED_RANK

typedef enum {
  SPACE_VALUE,   // an immutable scalar
  SPACE_CELL,    // a mutable scalar: memory of rank 0
  SPACE_ARRAY,   // an array of the runtime; never allocated inside a launch
  SPACE_PRIVATE, // from the mappings: an array of constant extents on the stack, aligned for vectors
  SPACE_LOCAL,   // from the mappings: an array of constant extents that a work-group shares
} IrSpace;

struct IrVar {
  const char *name; // the user's, or a hint; not unique
  int id;           // unique in the unit, and below its `variable_count`
  IrSpace space;
  doall_type type;
  int lanes; // above 1 only for the vector values and cells of the mappings
  int rank;
  IrExpr *extent[IR_MAX_RANK]; // i64 expressions that load nothing
  IrExpr *ref;                 // reads a value, or names a cell as a place
  IrExpr **constants;          // from the planner: the elements of a table that never changes, or NULL
  bool is_size;                // a value in 0..DOALL_EXTENT_LIMIT
  bool from_data;              // a hint for estimates: a value that was worked out from an array's elements
  bool strided;                // a parameter of a called function: a section of some array, not row-major
  bool temporary;              // made by the compiler, so messages do not name it
};

typedef enum { EXPR_CONSTANT, EXPR_VALUE, EXPR_LOAD, EXPR_OP } IrExprKind;

// A load also serves as the *place* that a statement writes. Its subscripts are i64 and within bounds,
// except that the mappings let the last run on through later rows.
// A load of several lanes reads consecutive elements if all its subscripts are scalars, and otherwise
// gathers. All operands of any other vector operation are vectors, unless ops.h says otherwise.
struct IrExpr {
  IrExprKind kind;
  doall_type type;
  int lanes; // a power of two, up to 64
  int count;
  IrExpr **operands; // of an operator, or the subscripts of a load
  Unit *unit;
  union {
    doall_scalar constant; // its unused bytes are zero
    struct {
      IrVar *var;
      IrExpr *mask; // NULL, or the lanes of a vector load or store that touch memory
      Span span;    // the access as the user wrote it
    };
    struct {
      IrOp op;
      bool exact; // integer arithmetic that is known not to wrap
    };
  };
};

// The source statement that IR statements came from.
typedef struct IrOrigin {
  Span span;
  const struct IrOrigin *parent; // the statement around it or, at the top of an inlined body, the caller
  bool inlined;                  // it belongs to a function that was inlined into this one
  bool par;                      // the statement is a par
} IrOrigin;

typedef enum { VERDICT_NONE, VERDICT_PROVED, VERDICT_CHECKED } IrVerdict;

// A loop that the user wrote. Every copy and part that is made of the loop shares this record.
typedef struct {
  const char *name;
  Span span; // of the range
  bool doall;
  IrVerdict verdict;
  struct LoopRecord *record; // for the planner's decisions; NULL unless they are to be explained
} IrSourceLoop;

typedef enum {
  LOOP_IN_ORDER,
  // No iteration touches a location that another writes, unless all the loop does with it is updates of one
  // kind, or combines. Updates that round are regrouped only as their `grouping` allows.
  LOOP_PARALLEL,
  // As LOOP_PARALLEL, but the body also reads the cells that it accumulates into. Neither the terms nor the
  // conditions of those accumulations depend on what is read.
  LOOP_SCAN,
  // From the mappings, once at the top of a launch: each iteration goes to the next free work-group.
  LOOP_DEALT,
} IrLoopMode;

typedef enum {
  GROUPING_WRITTEN, // the user's: floats may be regrouped except under --strict-fp
  GROUPING_FREE,    // a built-in's: always free
  GROUPING_TREE,    // a built-in float sum into a cell: free, and as accurate as a pairwise sum
} IrGrouping;

// An associative function of two tuples. Its body touches no memory that is defined outside it.
typedef struct {
  IrVars left, right;
  IrBlock body;
  IrExprs results;
  IrExprs identity; // constants; empty when none is known
  bool commutative;
} IrCombiner;

// An operand of a call, a return, a print or a leave: a scalar `value`, or a section of `var`.
typedef struct {
  IrExpr *value;
  IrVar *var;
  IrExpr *start[IR_MAX_RANK];
  IrExpr *length[IR_MAX_RANK]; // NULL drops the dimension
  IrExpr *step[IR_MAX_RANK];
  const char *text; // a printed string, in place of both
  Span span;
} IrOperand;
typedef LIST(IrOperand) IrOperands;

// One branch of a par that task extraction made.
typedef struct {
  IrIndices after; // the earlier branches that it waits for
  IrExpr *work;    // an f64 estimate, in simple operations
  bool open;       // data decides when it ends
  bool prints;
} IrTask;

typedef enum { CLAIM_BEGIN, CLAIM_STEP, CLAIM_ACCESS, CLAIM_FORGET, CLAIM_END } IrClaimAction;

typedef enum {
  STMT_LET,
  STMT_ALLOCATE, // a cell or an array, with undefined contents, until the end of the block
  STMT_STORE,
  STMT_UPDATE,
  STMT_COMBINE,
  STMT_CHECK,
  STMT_IF,
  STMT_FOR,
  STMT_REPEAT, // for ever, until a leave
  STMT_SCOPE,
  STMT_LEAVE,
  STMT_PAR, // the user's until the claims are settled; later, tasks
  STMT_CALL,
  STMT_RETURN,
  STMT_PRINT,
  STMT_SWAP,
  STMT_SORT,
  STMT_CLAIM,
  // The rest are made only by the mappings.
  STMT_LAUNCH,
  STMT_BARRIER,  // for a work-group and its local memory
  STMT_PREFETCH, // of `store.place`, which may be out of bounds
} IrStmtKind;

struct IrStmt {
  IrStmtKind kind;
  Span span;
  const IrOrigin *origin; // NULL for the checks of parameters
  union {
    struct {
      IrVar *var;
      IrExpr *value; // NULL for an allocation
    } let;
    // A store, or the update `place = op(place, value)` by ADD, MUL, AND, OR, XOR, MIN or MAX.
    struct {
      IrExpr *place, *value;
      IrOp op;
      IrGrouping grouping;
      bool atomic;    // a scalar update that other work-items may be making too
      bool streaming; // a vector store that should bypass the cache
      bool aligned;   // a copy of one vector in memory to another, both aligned to their size
      // To a table that only the two loops around it read, except in the last row and column that they make.
      bool passing;
    } store;
    // cells = combiner(cells, values). The statement owns its combiner.
    struct {
      IrExprs cells, values;
      IrCombiner *combiner;
    } combine;
    // Fails unless the scalar `condition` holds. `message` and `text` are as in a doall_site.
    struct {
      IrExpr *condition;
      const char *message, *text;
      IrExprs values; // i64, at most DOALL_SITE_VALUES
    } check;
    struct {
      IrExpr *condition;
      IrBlock then, otherwise;
    } branch;
    // The i64 `var` runs from `low` up to `high`, which load nothing. A repeat has only the body.
    struct {
      IrVar *var;
      IrExpr *low, *high;
      int64_t step; // 1 until the mappings
      int unroll;   // from the mappings: the iterations to write out together, or 0 for any number
      IrBlock body;
      IrLoopMode mode;
      bool colliding;       // from the planner: different iterations may update one element of an array
      bool on_host;         // from task extraction: nothing in it may be launched
      bool forked;          // and each iteration is a task
      IrSourceLoop *source; // NULL when the compiler made the loop
      IrExpr *shown;        // the user's variable in terms of `var`; it differs under `by`
    } loop;
    // `break`, `continue` and the return of an inlined function each leave a scope. A scope may define
    // arrays whose shapes depend on the path: then every path leaves it with operands as for a return, and
    // the extents of `results` are values that it defines too.
    struct {
      IrBlock body;
      IrVars results;
      bool catches; // in a launch, a check that fails inside leaves the scope rather than the kernel
    } scope;
    struct {
      IrStmt *scope;
      IrOperands operands;
    } leave;
    // One branch for each statement. What a branch defines stays in scope after it, and after the par.
    struct {
      LIST(IrBlock) branches;
      LIST(IrTask) tasks; // from task extraction, one for each branch
      IrExpr *worth;      // and whether they are large enough to run side by side
    } par;
    // Only recursive functions are called; the others are inlined. An argument is a value for a value
    // parameter, and otherwise a section, of rank 0 for a cell. `results` are defined here: values, and
    // arrays with values for extents.
    struct {
      IrFunction *function;
      IrOperands arguments;
      IrVars results;
    } call;
    // A return gives up arrays that the function allocated, all different: each whole, or its first rows.
    // A print takes values, strings and whole row-major arrays.
    IrOperands operands;
    // A swap exchanges two whole row-major arrays of one type and shape. A sort fills `to` from another
    // array of its shape, along the last dimension, with the elements or with their i64 `places`.
    struct {
      IrVar *to, *from;
      bool places;
    } whole;
    // One of the claim services of doall_call. `operand` is the i64 of a step, or the place of an access.
    struct {
      IrClaimAction action;
      doall_access access;
      IrExpr *operand;
      IrVar *forgotten;
      const char *name;
    } claim;
    // The body is a kernel. It may read the values and cells around it, and read and write the arrays.
    struct {
      const char *name;
      IrExpr *groups;
      int group_size;
      IrBlock body;
      bool concludes; // it has one group, and ends with a branch that only one item takes
    } launch;
    struct {
      bool global; // it orders the group's accesses to arrays too
    } barrier;
  };
};

// `var` is a value, a cell for an inout scalar, or an array. Each extent that the caller supplies is bound to
// the value in `actual`; where that is not the declared extent itself, the body starts by checking the two.
typedef struct {
  IrVar *var;
  IrVar *actual[DOALL_MAX_RANK];
  bool inout;
} IrParameter;

struct IrFunction {
  const char *name;
  Span span;
  LIST(IrParameter) parameters;
  LIST(doall_parameter) results;
  IrBlock body;     // every path ends in a return
  bool called;      // it is the target of calls rather than an entry point, and its arrays are strided
  bool overlapping; // a called function whose inout parameters may overlap, so nothing in it is reordered
  bool on_host;     // from task extraction: none of its loops may be launched
  bool is_service;  // from the partitioner: it has no body, and names a member of doall_spread
  IrExpr *shallow;  // NULL, or a condition on the parameters under which its recursion ends soon
  const struct Territory *territory; // NULL, or what every call promises, and all that it then touches
};

typedef LIST(IrFunction *) IrFunctions;

// Every function of the source as an entry point, and the versions that recursive calls reach.
typedef struct {
  IrFunctions functions;
  IrFunction *default_entry; // NULL when the file has no function
} IrProgram;

#endif
