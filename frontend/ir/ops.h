// The operators of the IR. Every one is pure and total: lowering puts a check before an operation that can
// fail, and then an integer division by zero or a negative integer power gives 0.
#ifndef DOALL_OPS_H
#define DOALL_OPS_H

#include <stdbool.h>

typedef enum {
  RULE_NUMBERS,  // the operands and the result are of one integer or float type
  RULE_FLOATS,   // ... one float type
  RULE_INTEGERS, // ... one integer type
  RULE_BITS,     // ... one integer type, or bool
  RULE_ORDERED,  // ... any one type
  RULE_COMPARE,  // operands of any one type give a bool
  RULE_COUNTED,  // the result has the type of the first operand; the second is an i64
  RULE_SPECIAL,  // see the table
} IrRule;

// X(enumerator, name, operands, rule)
#define IR_OPS(X)                                                                                            \
  X(ADD, "add", 2, NUMBERS)                                                                                  \
  X(SUB, "sub", 2, NUMBERS)                                                                                  \
  X(MUL, "mul", 2, NUMBERS)                                                                                  \
  X(DIV, "div", 2, FLOATS)                                                                                   \
  X(FLOOR_DIV, "floor_div", 2, NUMBERS)                                                                      \
  X(MOD, "mod", 2, NUMBERS)                                                                                  \
  X(POW, "pow", 2, NUMBERS)                                                                                  \
  X(POWN, "pown", 2, COUNTED) /* a float to an integer power */                                              \
  X(NEG, "neg", 1, NUMBERS)                                                                                  \
  X(ABS, "abs", 1, NUMBERS)                                                                                  \
  X(MIN, "min", 2, ORDERED)                                                                                  \
  X(MAX, "max", 2, ORDERED)                                                                                  \
  X(SHL, "shl", 2, COUNTED)                                                                                  \
  X(SHR, "shr", 2, COUNTED)                                                                                  \
  X(AND, "and", 2, BITS)                                                                                     \
  X(OR, "or", 2, BITS)                                                                                       \
  X(XOR, "xor", 2, BITS)                                                                                     \
  X(NOT, "not", 1, BITS)                                                                                     \
  X(POPCOUNT, "popcount", 1, INTEGERS)                                                                       \
  X(CLZ, "clz", 1, INTEGERS)                                                                                 \
  X(EQ, "eq", 2, COMPARE)                                                                                    \
  X(NE, "ne", 2, COMPARE)                                                                                    \
  X(LT, "lt", 2, COMPARE)                                                                                    \
  X(LE, "le", 2, COMPARE)                                                                                    \
  X(SELECT, "select", 3, SPECIAL) /* a bool, then two of a type; both may be evaluated */                    \
  X(CAST, "cast", 1, SPECIAL)     /* the language's conversion to the expression's type */                   \
  X(RANDOM, "random", 2, SPECIAL) /* two i64 give an f64 */                                                  \
  X(BITS, "bits", 1, SPECIAL)     /* of a float, as the signed integer of its size */                        \
  X(COPYSIGN, "copysign", 2, FLOATS)                                                                         \
  X(SQRT, "sqrt", 1, FLOATS)                                                                                 \
  X(RSQRT, "rsqrt", 1, FLOATS)                                                                               \
  X(CBRT, "cbrt", 1, FLOATS)                                                                                 \
  X(EXP, "exp", 1, FLOATS)                                                                                   \
  X(EXP2, "exp2", 1, FLOATS)                                                                                 \
  X(EXPM1, "expm1", 1, FLOATS)                                                                               \
  X(LOG, "log", 1, FLOATS)                                                                                   \
  X(LOG2, "log2", 1, FLOATS)                                                                                 \
  X(LOG10, "log10", 1, FLOATS)                                                                               \
  X(LOG1P, "log1p", 1, FLOATS)                                                                               \
  X(SIN, "sin", 1, FLOATS)                                                                                   \
  X(COS, "cos", 1, FLOATS)                                                                                   \
  X(TAN, "tan", 1, FLOATS)                                                                                   \
  X(ASIN, "asin", 1, FLOATS)                                                                                 \
  X(ACOS, "acos", 1, FLOATS)                                                                                 \
  X(ATAN, "atan", 1, FLOATS)                                                                                 \
  X(ATAN2, "atan2", 2, FLOATS)                                                                               \
  X(SINH, "sinh", 1, FLOATS)                                                                                 \
  X(COSH, "cosh", 1, FLOATS)                                                                                 \
  X(TANH, "tanh", 1, FLOATS)                                                                                 \
  X(ERF, "erf", 1, FLOATS)                                                                                   \
  X(ERFC, "erfc", 1, FLOATS)                                                                                 \
  X(HYPOT, "hypot", 2, FLOATS)                                                                               \
  X(FLOOR, "floor", 1, FLOATS)                                                                               \
  X(CEIL, "ceil", 1, FLOATS)                                                                                 \
  X(ROUND, "round", 1, FLOATS)                                                                               \
  X(TRUNC, "trunc", 1, FLOATS)                                                                               \
  X(FMA, "fma", 3, FLOATS)                                                                                   \
  /* The planner's question: is this much work, an f64 count of simple operations, worth a kernel? */        \
  X(WORTH_KERNEL, "worth_kernel", 1, SPECIAL)                                                                \
  /* And this one: does the device beat one core, if it has this many times as much to do, an f64? */        \
  X(OUTRUNS, "outruns", 1, SPECIAL)                                                                          \
  /* And this: is it wide, like a GPU, which wants tasks of about this much work, an f64? */                 \
  X(IS_WIDE, "is_wide", 1, SPECIAL)                                                                          \
  /* The rest are made only by the mappings. */                                                              \
  X(QUOTIENT, "quotient", 2, INTEGERS)   /* of one that is not negative by one that is positive */           \
  X(REMAINDER, "remainder", 2, INTEGERS) /* likewise */                                                      \
  X(WORKERS, "workers", 0, SPECIAL)      /* on the host, the device's compute units, an i64 */               \
  X(FORKS, "forks", 0, SPECIAL)          /* on the host, whether tasks would pay just now */                 \
  X(GROUP_ID, "group_id", 0, SPECIAL)    /* in a launch, an i64 */                                           \
  X(LOCAL_ID, "local_id", 0, SPECIAL)    /* in a launch, an i64 */                                           \
  X(FAILED, "failed", 0, SPECIAL)        /* in a launch, whether an earlier one has failed */                \
  X(SHUFFLE, "shuffle", 2, SPECIAL)      /* the value in the item whose number differs by some bits */       \
  X(MMA, "mma", 3, SPECIAL)              /* a warp's matrix product: two rows, a column, four sums */        \
  X(SPLAT, "splat", 1, SPECIAL)          /* a scalar in every lane */                                        \
  X(RAMP, "ramp", 0, SPECIAL)            /* the integers 0, 1, 2, ... */                                     \
  X(LANE, "lane", 2, COUNTED)            /* one lane of a vector */                                          \
  X(EVENS, "evens", 2, ORDERED)          /* the even lanes of one vector, then those of another */           \
  X(ODDS, "odds", 2, ORDERED)            /* likewise the odd lanes */                                        \
  X(REVERSED, "reversed", 1, ORDERED)    /* the lanes from last to first */                                  \
  X(SLIDE, "slide", 3,                                                                                       \
    SPECIAL)                /* the last n lanes of a vector, then the first of another; n is a constant */   \
  X(ANY, "any", 1, SPECIAL) /* whether any lane of a bool vector is true */

typedef enum {
#define X(id, name, operands, rule) OP_##id,
  IR_OPS(X)
#undef X
} IrOp;

// The planner leaves these for a mapping to answer.
static inline bool ir_op_is_question(IrOp op) { return op >= OP_WORTH_KERNEL && op <= OP_IS_WIDE; }

const char *ir_op_name(IrOp op);
int ir_op_operands(IrOp op);
IrRule ir_op_rule(IrOp op);

#endif
