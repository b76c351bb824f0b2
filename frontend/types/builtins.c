#include "frontend/types/builtins.h"

#include <string.h>

#define UNARY(name, op)                                                                                      \
  { name, BUILTIN_OPERATION, 1, 1, "x", OP_##op }
#define BINARY(name, op, parameters)                                                                         \
  { name, BUILTIN_OPERATION, 2, 2, parameters, OP_##op }
#define WHOLE(name, kind, op)                                                                                \
  { name, BUILTIN_##kind, 1, 1, "a", OP_##op }
#define OTHER(name, kind, least, most, parameters)                                                           \
  { name, BUILTIN_##kind, least, most, parameters, OP_ADD }

// clang-format off
static const Builtin builtins[] = {
    UNARY("abs", ABS),     UNARY("sqrt", SQRT),   UNARY("rsqrt", RSQRT), UNARY("cbrt", CBRT),
    UNARY("exp", EXP),     UNARY("exp2", EXP2),   UNARY("expm1", EXPM1),
    UNARY("log", LOG),     UNARY("log2", LOG2),   UNARY("log10", LOG10), UNARY("log1p", LOG1P),
    UNARY("sin", SIN),     UNARY("cos", COS),     UNARY("tan", TAN),
    UNARY("asin", ASIN),   UNARY("acos", ACOS),   UNARY("atan", ATAN),
    UNARY("sinh", SINH),   UNARY("cosh", COSH),   UNARY("tanh", TANH),
    UNARY("erf", ERF),     UNARY("erfc", ERFC),
    UNARY("floor", FLOOR), UNARY("ceil", CEIL),   UNARY("round", ROUND), UNARY("trunc", TRUNC),
    UNARY("popcount", POPCOUNT), UNARY("clz", CLZ),
    BINARY("copysign", COPYSIGN, "x, sign"),
    BINARY("pow", POW, "x, y"),
    BINARY("atan2", ATAN2, "y, x"),
    BINARY("hypot", HYPOT, "x, y"),
    BINARY("random", RANDOM, "seed, i"),
    {"fma", BUILTIN_OPERATION, 3, 3, "a, b, c", OP_FMA},
    {"min", BUILTIN_EXTREME, 1, BUILTIN_MANY, "a, b, ...", OP_MIN},
    {"max", BUILTIN_EXTREME, 1, BUILTIN_MANY, "a, b, ...", OP_MAX},
    OTHER("clamp", CLAMP, 3, 3, "x, low, high"),
    OTHER("isnan", ISNAN, 1, 1, "x"),
    OTHER("isinf", ISINF, 1, 1, "x"),

    WHOLE("sum", FOLD, ADD),      WHOLE("prod", FOLD, MUL),      WHOLE("mean", MEAN, ADD),
    WHOLE("any", FOLD, OR),       WHOLE("all", FOLD, AND),       WHOLE("count", COUNT, ADD),
    WHOLE("argmin", PLACE, MIN),  WHOLE("argmax", PLACE, MAX),
    WHOLE("cumsum", PREFIX, ADD), WHOLE("cumprod", PREFIX, MUL),
    WHOLE("cummin", PREFIX, MIN), WHOLE("cummax", PREFIX, MAX),
    OTHER("reduce", REDUCE, 3, BUILTIN_MANY, "f, start, x"),
    OTHER("scan", SCAN, 3, BUILTIN_MANY, "f, start, x"),
    OTHER("dot", DOT, 2, 2, "x, y"),
    OTHER("@", PRODUCT, 2, 2, "a, b"),

    OTHER("sort", SORT, 1, 1, "a"),
    OTHER("argsort", ARGSORT, 1, 1, "a"),
    OTHER("searchsorted", SEARCH, 2, 2, "sorted, value"),

    OTHER("size", SIZE, 2, 2, "a, dimension"),
    OTHER("len", SIZE, 1, 1, "a"),
    OTHER("iota", IOTA, 1, 1, "n"),
    OTHER("reshape", RESHAPE, 2, BUILTIN_MANY, "a, d0, d1, ..."),
    OTHER("transpose", TRANSPOSE, 1, BUILTIN_MANY, "a"),
    OTHER("reverse", REVERSE, 1, 1, "a"),
    OTHER("concat", CONCAT, 2, 2, "a, b"),

    OTHER("print", PRINT, 0, BUILTIN_MANY, "..."),
    OTHER("assert", ASSERT, 1, 2, "condition, \"text\""),
};
// clang-format on

const Builtin *builtin_at(int index) {
  return index < (int)(sizeof builtins / sizeof *builtins) ? &builtins[index] : NULL;
}

const Builtin *builtin_find(const char *name) {
  const Builtin *builtin;
  for (int i = 0; (builtin = builtin_at(i)); i++)
    if (!strcmp(builtin->name, name)) break;
  return builtin;
}

bool builtin_reduces(const Builtin *builtin) {
  return builtin->kind == BUILTIN_EXTREME ||
         (builtin->kind >= BUILTIN_FOLD && builtin->kind <= BUILTIN_PLACE);
}
