// The built-in functions.
#ifndef DOALL_BUILTINS_H
#define DOALL_BUILTINS_H

#include "frontend/ir/ops.h"

#include <stdbool.h>

typedef enum {
  // These become plain operations when they are checked.
  BUILTIN_OPERATION,
  BUILTIN_EXTREME, // or a BUILTIN_FOLD, with one argument
  BUILTIN_CLAMP,
  BUILTIN_ISINF,
  // The rest are lowered.
  BUILTIN_ISNAN,
  BUILTIN_FOLD,
  BUILTIN_COUNT,
  BUILTIN_MEAN,
  BUILTIN_PLACE, // argmin and argmax
  BUILTIN_DOT,
  BUILTIN_PRODUCT,
  BUILTIN_REDUCE,
  BUILTIN_SCAN,
  BUILTIN_PREFIX,
  BUILTIN_SORT,
  BUILTIN_ARGSORT,
  BUILTIN_SEARCH,
  BUILTIN_SIZE,
  BUILTIN_IOTA,
  BUILTIN_RESHAPE,
  BUILTIN_TRANSPOSE,
  BUILTIN_REVERSE,
  BUILTIN_CONCAT,
  BUILTIN_PRINT,
  BUILTIN_ASSERT,
} BuiltinKind;

enum { BUILTIN_MANY = 1 << 30 };

typedef struct {
  const char *name;
  BuiltinKind kind;
  int least, most;        // arguments by position
  const char *parameters; // for messages
  IrOp op;                // that it applies, or accumulates with
} Builtin;

const Builtin *builtin_at(int index);          // NULL after the last
const Builtin *builtin_find(const char *name); // NULL when there is none
bool builtin_reduces(const Builtin *builtin);  // whether it takes a generator, `axis` and `keepdims`

#endif
