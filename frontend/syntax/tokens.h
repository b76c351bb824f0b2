// What the scanner, the grammar and the error messages share. A file is scanned whole before it is parsed,
// so that a message can look at the tokens around a mistake, and recovery can look ahead.
#ifndef DOALL_TOKENS_H
#define DOALL_TOKENS_H

#include "frontend/syntax/ast.h"

typedef struct {
  int kind; // one of the grammar's
  Span span;
  bool starts_line;
  const char *text;             // of a name, a number or a string
  const char *problem, *remedy; // of a token that is not Doall
} Token;

typedef struct {
  Unit *unit;
  const Source *source;
  LIST(Token) tokens; // the last is the end of the file
  int offset;         // how far the scanner has read
  bool line_has_token;
  int next; // the token that the grammar gets next
  int open_blocks;
  bool resuming;       // the grammar is waiting to be told that a mistake has been skipped
  int blocks_to_close; // closing braces that the file lacks
  AstFile *file;
} Parser;

void syntax_scan(Parser *parser);

// Families of tokens.
bool syntax_is_keyword(int kind);
bool syntax_starts_definition(int kind);
bool syntax_starts_statement(int kind);
bool syntax_ends_operand(int kind);

// Reports that the last token given to the grammar is out of place, and skips to where parsing can go on.
void syntax_unexpected(Parser *parser, const char *const *expected, int count);
const Token *syntax_next_token(Parser *parser);

#endif
