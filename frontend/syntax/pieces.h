// A source file as a flat list of its tokens and comments, for the tools that show it or lay it out.
#ifndef DOALL_PIECES_H
#define DOALL_PIECES_H

#include "frontend/base/unit.h"

typedef enum { PIECE_KEYWORD, PIECE_NAME, PIECE_NUMBER, PIECE_STRING, PIECE_SYMBOL, PIECE_COMMENT } PieceKind;

typedef struct {
  PieceKind kind;
  int token; // the grammar's kind of token
  Span span; // a comment's leaves out the white space at its end
} Piece;
typedef LIST(Piece) Pieces;

// There is only white space between them.
Pieces syntax_pieces(Unit *unit, const Source *source);

#endif
