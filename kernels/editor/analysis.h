// One buffer of an editor, after the front end has been over it.
#ifndef DOALL_ANALYSIS_H
#define DOALL_ANALYSIS_H

#include "doall/editor.h"
#include "frontend/frontend.h"
#include "frontend/syntax/pieces.h"

typedef struct {
  doall_analysis report; // first, so that it leads back here
  Unit unit;
  LIST(Source) buffers;
  const Source *chosen;
  SourceIndex index;
  const AstFile *home; // the tree of the chosen buffer; NULL if its line ends are refused
  Pieces pieces;       // of `home`
} Analysis;

// Calls `work`, and returns false if it does, or if the unit runs out of memory.
bool analysis_guard(Unit *unit, bool (*work)(void *context), void *context);

doall_range analysis_range(Span span);
// The token at a position or, failing that, the name that ends there; otherwise NULL.
const Piece *analysis_piece(const Analysis *analysis, doall_position position);

// verdicts.c: what `doall explain` says of the loops that a token introduces, in Markdown; otherwise NULL.
const char *analysis_verdicts(Analysis *analysis, const Piece *piece);

#endif
