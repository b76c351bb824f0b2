// The statements of the source as a tree, each with the choices that decide whether it runs.
#include "frontend/syntax/pieces.h"
#include "kernels/picture/picture.h"

#include <string.h>

// The ways in which control leaves a stretch of statements early.
typedef struct {
  Controls breaks, continues;
  bool returns;
} Jumps;

static void add_controls(Picture *picture, Controls *all, Controls added) {
  EACH (control, added) {
    bool known = false;
    EACH (other, *all) known |= other->node == control->node && !strcmp(other->label, control->label);
    if (!known) PUSH(&picture->unit->arena, *all, *control);
  }
}

static Controls way(Picture *picture, const Node *node, const char *label) {
  Controls controls = {0};
  PUSH(&picture->unit->arena, controls, (Control){node, label});
  return controls;
}

static Span up_to_block(Span span) {
  const char *text = span.source->text;
  int at = span.start;
  while (at < span.end && text[at] != '{') at += text[at] == '#' ? (int)strcspn(text + at, "\n") : 1;
  return (Span){span.source, span.start, at};
}

static Node *add_node(Picture *picture, Node *parent, const AstStmt *stmt, Span span) {
  Node *node = NEW(&picture->unit->arena, Node);
  bool compound = !stmt || (stmt->kind >= AST_LOOP && stmt->kind <= AST_PAR);
  *node = (Node){.number = picture->node_count++,
                 .stmt = stmt,
                 .span = span,
                 .head = compound ? up_to_block(span) : span,
                 .parent = parent};
  if (parent) PUSH(&picture->unit->arena, parent->children, node);
  return node;
}

static Controls add_block(Picture *picture, Node *parent, AstBlock block, Controls controls, Jumps *jumps);

// If neither side jumps, what follows runs whichever is taken.
static Controls add_if(Picture *picture, Node *node, Controls controls, Jumps *jumps) {
  Jumps inside = {0};
  Controls after = {0};
  add_controls(picture, &after,
               add_block(picture, node, node->stmt->guarded.body, way(picture, node, "true"), &inside));
  add_controls(picture, &after,
               add_block(picture, node, node->stmt->guarded.otherwise, way(picture, node, "false"), &inside));
  add_controls(picture, &jumps->breaks, inside.breaks);
  add_controls(picture, &jumps->continues, inside.continues);
  jumps->returns |= inside.returns;
  return inside.returns || inside.breaks.count || inside.continues.count ? after : controls;
}

// A loop that may be left early goes on only if its body gets to the end, or to a `continue`.
static Controls add_loop(Picture *picture, Node *node, AstBlock body, Controls controls, Jumps *jumps) {
  Jumps inside = {0};
  Controls end = add_block(picture, node, body, way(picture, node, "each"), &inside);
  if (inside.returns || inside.breaks.count) {
    add_controls(picture, &node->controls, end);
    add_controls(picture, &node->controls, inside.continues);
  }
  if (!inside.returns) return controls;
  jumps->returns = true;
  Controls after = way(picture, node, "done");
  add_controls(picture, &after, inside.breaks);
  return after;
}

// Returns what decides whether control gets past the statement.
static Controls add_statement(Picture *picture, Node *node, Controls controls, Jumps *jumps) {
  const AstStmt *stmt = node->stmt;
  switch (stmt->kind) {
  case AST_IF: return add_if(picture, node, controls, jumps);
  case AST_LOOP: return add_loop(picture, node, stmt->loop.body, controls, jumps);
  case AST_WHILE: return add_loop(picture, node, stmt->guarded.body, controls, jumps);
  case AST_PAR: add_block(picture, node, stmt->branches, way(picture, node, ""), jumps); return controls;
  case AST_RETURN: jumps->returns = true; return (Controls){0};
  case AST_BREAK: add_controls(picture, &jumps->breaks, controls); return (Controls){0};
  case AST_CONTINUE: add_controls(picture, &jumps->continues, controls); return (Controls){0};
  case AST_DECLARE:
  case AST_ASSIGN:
  case AST_UPDATE:
  case AST_EVALUATE: break;
  }
  return controls;
}

static Controls add_block(Picture *picture, Node *parent, AstBlock block, Controls controls, Jumps *jumps) {
  EACH (stmt, block) {
    Node *node = add_node(picture, parent, *stmt, (*stmt)->span);
    add_controls(picture, &node->controls, controls);
    controls = add_statement(picture, node, controls, jumps);
  }
  return controls;
}

static void add_function(Picture *picture, const AstDefinition *definition) {
  Span name = definition->name.span;
  Node *node = add_node(picture, NULL, NULL, (Span){name.source, name.start, definition->function.end.end});
  node->head = name;
  add_block(picture, node, definition->function.body, way(picture, node, ""), &(Jumps){0});
  PUSH(&picture->unit->arena, picture->functions, node);
  if (!same_span(name, picture->explainer->entry->span)) return;
  Node **all = picture->functions.items;
  memmove(all + 1, all, sizeof *all * (size_t)(picture->functions.count - 1));
  all[0] = node;
}

static bool same_text(Span a, Span b) {
  int length = a.end - a.start;
  return length == b.end - b.start &&
         !memcmp(a.source->text + a.start, b.source->text + b.start, (size_t)length);
}

// A call may leave nothing in the IR, so calls are found in the text.
static void reach(Picture *picture, Node *function) {
  if (function->reached) return;
  function->reached = true;
  Source text = {.text = span_text(picture->unit, function->span)};
  text.length = (int)strlen(text.text);
  Pieces pieces = syntax_pieces(picture->unit, &text);
  for (int i = 1; i + 1 < pieces.count; i++) {
    const Piece *piece = &pieces.items[i];
    // The function of a `reduce` or a `scan` is named as its first argument.
    const char *caller = i > 1 && piece[-1].token == '(' ? span_text(picture->unit, piece[-2].span) : "";
    bool called = piece[1].token == '(' || !strcmp(caller, "reduce") || !strcmp(caller, "scan");
    if (piece->kind != PIECE_NAME || !called) continue;
    EACH (other, picture->functions)
      if (same_text((*other)->head, piece->span)) reach(picture, *other);
  }
}

void outline_program(Picture *picture) {
  EACH (file, picture->index.files)
    EACH (definition, (*file)->definitions)
      if (definition->kind == AST_FUNCTION) add_function(picture, definition);
  reach(picture, picture->functions.items[0]);
}

static const Node *find_among(Nodes nodes, Span span) {
  EACH (node, nodes) {
    if (!span_contains((*node)->span, span)) continue;
    const Node *inner = find_among((*node)->children, span);
    return inner ? inner : *node;
  }
  return NULL;
}

const Node *outline_find(const Picture *picture, Span span) { return find_among(picture->functions, span); }
