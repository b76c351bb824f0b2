// The formatter works on tokens, so it cannot lose a comment or a parenthesis. It decides every space and
// indent, and where blocks and statements break. Within a statement, the author's line breaks stay.
//
//   fn f(x:f64[n])->f64                    fn f(x: f64[n]) -> f64 {
//   {  var s=0.; do i in 0 .. n{s+=x[i]}     var s = 0.
//        return s;}                          do i in 0..n { s += x[i] }
//                                            return s
//                                          }
#include "frontend/syntax/format.h"

#include "frontend/syntax/parse.h"
#include "frontend/syntax/pieces.h"
#include "frontend/syntax/tokens.h"
#include "parser.h"

#include <string.h>

enum { LINE_WIDTH = 110, INDENT = 2, CONTINUATION = 4, COMMENT_GAP = 2 };

typedef struct Item {
  int token;
  Span span;
  int breaks;        // before it: 0, 1, or 2 for a blank line
  const char *gap;   // what comes before it, unless that is a line break
  bool starts;       // a statement or a definition; for a comment, whether it lies between two
  bool binds;        // it takes no space after it
  struct Item *pair; // the other bracket
  int choices;       // of an open bracket: how many `?` inside it still wait for their `:`
  bool spread;       // of a closing brace: its block takes several lines
  int indent;        // of a closing bracket
  int inner_indent;  // of an open bracket
} Item;
typedef LIST(Item) Items;

typedef struct {
  Text code;
  int indent, width;
  const Item *comment; // after the code
} Line;

typedef struct {
  Unit *unit;
  Items items;       // the first is a brace that stands for the file
  LIST(Item *) open; // the brackets around the current item
  LIST(Line) lines;
} Formatter;

static bool is_opening(int token) { return token == '(' || token == '[' || token == '{'; }
static bool is_closing(int token) { return token == ')' || token == ']' || token == '}'; }
static bool is_comment(const Item *item) { return item->token == TOKEN_COMMENT; }
static Item *innermost(const Formatter *f) { return f->open.items[f->open.count - 1]; }
static Item *items_end(const Formatter *f) { return f->items.items + f->items.count; }

// Semicolons are never needed, so they are dropped here, and put back between statements that share a line.
static Items read_items(Unit *unit, const Source *source) {
  Items items = {0};
  PUSH(&unit->arena, items, (Item){.token = '{'});
  Pieces pieces = syntax_pieces(unit, source);
  int end = 0, breaks = 0;
  EACH (piece, pieces) {
    int newlines = 0;
    for (int at = end; at < piece->span.start; at++) newlines += source->text[at] == '\n';
    if (newlines > breaks) breaks = newlines > 2 ? 2 : newlines;
    end = piece->span.end;
    if (piece->token == ';') continue;
    PUSH(&unit->arena, items,
         (Item){.token = piece->token, .span = piece->span, .breaks = breaks, .gap = " "});
    breaks = 0;
  }
  return items;
}

// Tells the meanings of `-`, `?`, `:` and `=` apart, and says whether a space comes before the item.
static bool read_role(Item *item, const Item *last, Item *around) {
  bool follows_operand = syntax_ends_operand(last->token);
  switch (item->token) {
  case '(': item->binds = true; return last->token != TOKEN_NAME;
  case '[': item->binds = true; return !follows_operand;
  case ')':
  case ']':
  case ',': return false;
  case '}': return last->token != '{';
  case '-':
  case '!':
  case '~': item->binds = !follows_operand; return true;
  case '?': around->choices += follows_operand; return true;
  case '=': item->binds = around->token == '('; return !item->binds;
  case TOKEN_DOTS: item->binds = true; return false;
  case ':':
    if (around->choices) return around->choices--;
    item->binds = around->token == '[';
    return last->token == ',';
  default: return true;
  }
}

// Whether two tokens would be read differently with nothing between them.
static bool would_merge(const Item *first, const Item *second) {
  char left = first->span.source->text[first->span.end - 1],
       right = second->span.source->text[second->span.start];
  return left == right && (left == '-' || left == '.');
}

static void read_structure(Formatter *f) {
  const Item *last = f->items.items;
  for (Item *item = f->items.items + 1; item < items_end(f); item++) {
    if (is_comment(item)) continue;
    Item *around = innermost(f);
    item->starts = around->token == '{' && (last == around || syntax_ends_operand(last->token)) &&
                   (syntax_starts_statement(item->token) || syntax_starts_definition(item->token));
    bool spaced = read_role(item, last, around) && !last->binds;
    if (item->starts && last != around) item->gap = "; ";
    if (!spaced && !would_merge(last, item)) item->gap = "";
    if (is_opening(item->token)) PUSH(&f->unit->arena, f->open, item);
    if (is_closing(item->token)) {
      item->pair = around;
      around->pair = item;
      f->open.count--;
    }
    last = item;
  }
  bool between = true;
  for (Item *item = items_end(f) - 1; item > f->items.items; item--) {
    if (is_comment(item)) item->starts = between;
    between = item->starts || item->token == '}' || item->token == TOKEN_ELSE || item->token == '{';
  }
}

// Takes back the line breaks that the standard layout never has.
static void join_lines(Formatter *f) {
  for (Item *item = f->items.items + 1; item < items_end(f); item++) {
    const Item *last = item - 1;
    bool joins =
        item->token == '{' || last->token == TOKEN_ELSE || (last->token == '{' && item->token == '}');
    if (joins && !is_comment(last) && !is_comment(item)) item->breaks = 0;
    if (item->breaks > 1 && (is_opening(last->token) || is_closing(item->token))) item->breaks = 1;
  }
}

static Line *current_line(const Formatter *f) { return &f->lines.items[f->lines.count - 1]; }

static bool rest_of_line_fits(const Formatter *f, const Item *brace) {
  int width = current_line(f)->width;
  for (const Item *item = brace + 1; item < items_end(f) && width <= LINE_WIDTH; item++) {
    if (item->breaks || is_comment(item)) break;
    width += (int)strlen(item->gap) + span_width(item->span);
  }
  return width <= LINE_WIDTH;
}

static bool must_spread(const Formatter *f, const Item *brace, bool follows_spread) {
  if (brace->pair == brace + 1) return false;
  for (const Item *item = brace + 1; item <= brace->pair; item++)
    if (item->breaks) return true;
  return follows_spread || !rest_of_line_fits(f, brace);
}

// Gives each statement between two items a line of its own.
static void spread_statements(Item *first, const Item *end) {
  for (Item *item = first; item < end; item++) {
    if (item->starts && !is_comment(item) && !item->breaks) item->breaks = 1;
    if (is_opening(item->token)) item = item->pair;
  }
}

static void spread_block(const Formatter *f, Item *brace) {
  Item *close = brace->pair;
  spread_statements(brace + 1, close);
  close->spread = true;
  close->breaks = 1;
  if (close + 1 < items_end(f) && close[1].token == TOKEN_ELSE) close[1].breaks = 0;
}

// What is inside a bracket lines up with its first item, unless that starts a line.
static void enter_bracket(Formatter *f, Item *item) {
  const Line *line = current_line(f);
  Item *around = innermost(f);
  item->pair->indent = item->token == '{' ? around->inner_indent : line->indent;
  bool hangs = item->token == '{' || item[1].breaks || is_comment(item + 1);
  item->inner_indent = hangs ? item->pair->indent + INDENT : line->width;
  PUSH(&f->unit->arena, f->open, item);
}

static int indent_of(const Formatter *f, const Item *item) {
  if (is_closing(item->token)) return item->indent;
  const Item *around = innermost(f);
  bool continues = around->token == '{' && !item->starts && item->token != '{' && item->token != TOKEN_ELSE;
  return around->inner_indent + (continues ? CONTINUATION : 0);
}

static void write_item(Formatter *f, const Item *item) {
  Arena *arena = &f->unit->arena;
  bool starts_line = item->breaks || !f->lines.count;
  if (item->breaks > 1) PUSH(arena, f->lines, (Line){0});
  if (starts_line) PUSH(arena, f->lines, (Line){.indent = indent_of(f, item), .width = indent_of(f, item)});
  Line *line = current_line(f);
  if (is_comment(item) && !starts_line) {
    line->comment = item;
    return;
  }
  const char *gap = starts_line ? "" : item->gap;
  text_append(arena, &line->code, "%s%s", gap, span_text(f->unit, item->span));
  line->width += (int)strlen(gap) + span_width(item->span);
}

static void write_lines(Formatter *f) {
  spread_statements(f->items.items + 1, items_end(f));
  // The blocks after one that is spread, in the same chain of `else`, are spread too.
  bool follows_spread = false;
  for (Item *item = f->items.items + 1; item < items_end(f); item++) {
    write_item(f, item);
    if (item->starts && item[-1].token != TOKEN_ELSE && !is_comment(item)) follows_spread = false;
    if (item->token == '{' && must_spread(f, item, follows_spread)) spread_block(f, item);
    if (is_opening(item->token)) enter_bracket(f, item);
    if (is_closing(item->token)) f->open.count--;
    if (item->token == '}') follows_spread = item->spread;
  }
}

// The comments at the ends of neighbouring lines line up.
static int comment_column(const Line *line, const Line *end) {
  int widest = 0;
  for (; line < end && line->comment; line++)
    if (line->width > widest) widest = line->width;
  return widest + COMMENT_GAP;
}

static const char *join_text(const Formatter *f, const Source *source) {
  const char *newline = strchr(source->text, '\n');
  const char *line_end = newline && newline > source->text && newline[-1] == '\r' ? "\r\n" : "\n";
  Text text = {0};
  int column = 0;
  EACH (line, f->lines) {
    column = !line->comment ? 0 : column ? column : comment_column(line, f->lines.items + f->lines.count);
    text_append(&f->unit->arena, &text, "%*s%s%*s%s%s", line->indent, "",
                line->code.text ? line->code.text : "", column ? column - line->width : 0, "",
                column ? span_text(f->unit, line->comment->span) : "", line_end);
  }
  return text.text ? text.text : "";
}

// The first item that the new text does not repeat, or NULL.
static const Item *first_change(Unit *unit, Items before, const char *text) {
  Source source = {.path = "", .text = text, .length = (int)strlen(text)};
  Items after = read_items(unit, &source);
  for (int i = 1; i < before.count && i < after.count; i++)
    if (before.items[i].token != after.items[i].token ||
        strcmp(span_text(unit, before.items[i].span), span_text(unit, after.items[i].span)) != 0)
      return &before.items[i];
  return before.count == after.count ? NULL : &before.items[before.count - 1];
}

const char *syntax_format(Unit *unit, const Source *source) {
  int errors = unit->error_count;
  syntax_parse(unit, source);
  if (unit->error_count > errors) return NULL;
  Formatter f = {.unit = unit, .items = read_items(unit, source)};
  PUSH(&unit->arena, f.open, f.items.items);
  read_structure(&f);
  join_lines(&f);
  write_lines(&f);
  const char *text = join_text(&f, source);
  const Item *changed = first_change(unit, f.items, text);
  if (!changed) return text;
  report_error(unit, changed->span, "a bug in the formatter: it would change the program here");
  report_help(unit, "please report it, with this file");
  return NULL;
}
