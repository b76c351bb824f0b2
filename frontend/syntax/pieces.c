#include "frontend/syntax/pieces.h"

#include "frontend/syntax/tokens.h"
#include "parser.h"

#include <string.h>

static PieceKind kind_of(int token) {
  if (token == TOKEN_NAME) return PIECE_NAME;
  if (token == TOKEN_STRING) return PIECE_STRING;
  if (token == TOKEN_INTEGER || token == TOKEN_FLOAT) return PIECE_NUMBER;
  return syntax_is_keyword(token) ? PIECE_KEYWORD : PIECE_SYMBOL;
}

// The scanner skips comments, so they are found in the gaps between its tokens.
static void add_comments(Unit *unit, Pieces *pieces, Span gap) {
  const char *text = gap.source->text;
  for (int at = gap.start; at < gap.end; at++) {
    if (text[at] != '#') continue;
    Span comment = {gap.source, at, at + (int)strcspn(text + at, "\n")};
    at = comment.end;
    while (strchr(" \t\r\f\v", text[comment.end - 1])) comment.end--;
    PUSH(&unit->arena, *pieces, (Piece){PIECE_COMMENT, TOKEN_COMMENT, comment});
  }
}

Pieces syntax_pieces(Unit *unit, const Source *source) {
  Parser parser = {.unit = unit, .source = source};
  syntax_scan(&parser);
  Pieces pieces = {0};
  int end = 0;
  EACH (token, parser.tokens) {
    bool last = token->kind == TOKEN_END;
    add_comments(unit, &pieces, (Span){source, end, last ? source->length : token->span.start});
    if (!last) PUSH(&unit->arena, pieces, (Piece){kind_of(token->kind), token->kind, token->span});
    end = token->span.end;
  }
  return pieces;
}
