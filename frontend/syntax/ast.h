// A source file as it was written. Names are not resolved, and nothing has a type.
#ifndef DOALL_AST_H
#define DOALL_AST_H

#include "frontend/base/unit.h"

typedef struct AstExpr AstExpr;
typedef struct AstStmt AstStmt;
typedef LIST(AstExpr *) AstExprs;
typedef LIST(AstStmt *) AstBlock;

typedef struct {
  const char *text;
  Span span;
} AstName;
typedef LIST(AstName) AstNames;

// `name` has no text where a declaration leaves the type out. A NULL extent is a `?`.
typedef struct {
  AstName name;
  AstExprs extents;
  Span span;
} AstType;

typedef struct {
  AstName name;
  AstExpr *low, *high, *step; // the step may be NULL
  Span span;
} AstRange;
typedef LIST(AstRange) AstRanges;

// An index is `low` alone. Any part of a slice may be NULL.
typedef struct {
  bool slice;
  AstExpr *low, *high, *step;
} AstSubscript;
typedef LIST(AstSubscript) AstSubscripts;

typedef struct {
  AstName label; // has no text for an argument given by position
  AstExpr *value;
} AstArgument;
typedef LIST(AstArgument) AstArguments;

typedef enum {
  AST_ADD,
  AST_SUBTRACT,
  AST_MULTIPLY,
  AST_DIVIDE,
  AST_FLOOR_DIVIDE,
  AST_MODULO,
  AST_POWER,
  AST_PRODUCT,
  AST_SHIFT_LEFT,
  AST_SHIFT_RIGHT,
  AST_BIT_AND,
  AST_BIT_OR,
  AST_BIT_XOR,
  AST_EQUAL,
  AST_UNEQUAL,
  AST_LESS,
  AST_AT_MOST,
  AST_GREATER,
  AST_AT_LEAST,
  AST_AND,
  AST_OR,
  AST_NEGATE,
  AST_NOT,
  AST_FLIP,
} AstOperator;

typedef enum {
  AST_INTEGER,
  AST_FLOAT,
  AST_STRING,
  AST_BOOL,
  AST_NAME,
  AST_OPERATION,
  AST_CHOICE,
  AST_CALL,
  AST_INDEX,
  AST_LIST,
  AST_COMPREHENSION,
} AstExprKind;

struct AstExpr {
  AstExprKind kind;
  Span span;
  union {
    const char *text; // a name, a number without its underscores, or a string without its escapes
    bool truth;
    struct {
      AstOperator op;
      AstExpr *left, *right; // a unary operator has no right
    } operation;
    struct {
      AstExpr *condition, *then, *otherwise;
    } choice;
    struct {
      AstName name;
      AstArguments arguments;
      AstRanges ranges; // of a generator, whose element is the only argument
    } call;
    struct {
      AstExpr *array;
      AstSubscripts subscripts;
    } index;
    AstExprs items;
    struct {
      AstExpr *element;
      AstRanges ranges;
    } comprehension;
  };
};

typedef enum {
  AST_DECLARE,
  AST_ASSIGN,
  AST_UPDATE,
  AST_LOOP,
  AST_WHILE,
  AST_IF,
  AST_PAR,
  AST_EVALUATE,
  AST_RETURN,
  AST_BREAK,
  AST_CONTINUE,
} AstStmtKind;

struct AstStmt {
  AstStmtKind kind;
  Span span;
  union {
    struct {
      bool assignable;
      AstNames names;
      AstType type;
      AstExprs values;
    } declare;
    struct {
      AstExprs places, values;
    } assign;
    struct {
      AstExpr *place, *value;
      AstOperator op;
    } update;
    struct {
      bool doall;
      AstRanges ranges;
      AstBlock body;
    } loop;
    // An `if`, or a `while`, which has no second block.
    struct {
      AstExpr *condition;
      AstBlock body, otherwise;
    } guarded;
    AstBlock branches;
    AstExpr *call;
    AstExprs values; // of a return
  };
};

// A parameter or a result. An unnamed result has no text in its name.
typedef struct {
  AstName name;
  AstType type;
  bool inout;
} AstParameter;
typedef LIST(AstParameter) AstParameters;

typedef enum { AST_IMPORT, AST_ALIAS, AST_CONSTANT, AST_FUNCTION } AstDefinitionKind;

typedef struct {
  AstDefinitionKind kind;
  AstName name; // the path of an import
  union {
    AstName aliased;
    const struct AstFile *imported; // NULL until it has been read
    struct {
      AstType type;
      AstExpr *value;
    } constant;
    struct {
      AstParameters parameters, results;
      AstBlock body;
      Span end; // the closing brace
    } function;
  };
} AstDefinition;
typedef LIST(AstDefinition) AstDefinitions;

typedef struct AstFile {
  const Source *source;
  AstDefinitions definitions;
  LIST(struct AstFile *) imports; // filled in by whoever reads the imported files
} AstFile;
typedef LIST(AstFile *) AstFiles;

#endif
