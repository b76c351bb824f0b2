// Feeds the grammar, words its complaints, and finds where to go on after one.
#include "frontend/syntax/parse.h"

#include "frontend/syntax/tokens.h"
#include "parser.h"

#include <string.h>

bool syntax_is_keyword(int kind) { return kind >= TOKEN_IMPORT && kind <= TOKEN_FALSE; }
bool syntax_starts_definition(int kind) { return kind >= TOKEN_IMPORT && kind <= TOKEN_FN; }
static bool is_jump(int kind) { return kind >= TOKEN_RETURN && kind <= TOKEN_CONTINUE; }

bool syntax_starts_statement(int kind) {
  return kind == TOKEN_NAME || kind == TOKEN_FOR || (kind >= TOKEN_LET && kind <= TOKEN_CONTINUE);
}

static bool is_comparison(int kind) {
  return kind == '<' || kind == '>' || (kind >= TOKEN_EQUAL && kind <= TOKEN_AT_LEAST);
}

bool syntax_ends_operand(int kind) {
  return (kind >= TOKEN_NAME && kind <= TOKEN_STRING) || kind == TOKEN_TRUE || kind == TOKEN_FALSE ||
         kind == TOKEN_FOREIGN || kind == TOKEN_COMMENT || kind == ')' || kind == ']' || kind == '}' ||
         kind == ';';
}

static bool is_word(const Token *token, const char *word) {
  return token->kind == TOKEN_NAME && !strcmp(token->text, word);
}

static void report_foreign(Parser *parser, const Token *token) {
  report_error(parser->unit, token->span, "%s", token->problem);
  report_help(parser->unit, "%s", token->remedy);
}

static const Token *invented(Parser *parser, int kind) {
  Token *token = NEW(&parser->unit->arena, Token);
  *token = (Token){.kind = kind, .span = parser->tokens.items[parser->next].span};
  return token;
}

const Token *syntax_next_token(Parser *parser) {
  if (parser->resuming) {
    parser->resuming = false;
    return invented(parser, TOKEN_RESUME);
  }
  if (parser->blocks_to_close) {
    parser->blocks_to_close--;
    parser->open_blocks--;
    return invented(parser, '}');
  }
  while (parser->tokens.items[parser->next].kind == TOKEN_COMMENT)
    report_foreign(parser, &parser->tokens.items[parser->next++]);
  const Token *token = &parser->tokens.items[parser->next++];
  // The list of the last statement in a block may end in a comma, which takes two tokens of lookahead to see.
  if (token->kind == ',' && token[1].kind == '}') token = &parser->tokens.items[parser->next++];
  parser->open_blocks += (token->kind == '{') - (token->kind == '}');
  return token;
}

// The first token of the statement or the line that holds `token`, whichever is nearer.
static const Token *clause_start(const Parser *parser, const Token *token) {
  while (token > parser->tokens.items && !token->starts_line && token[-1].kind != '{' &&
         token[-1].kind != ';')
    token--;
  return token;
}

static const Token *find_kind(const Token *from, const Token *to, int kind) {
  for (; from < to; from++)
    if (from->kind == kind) return from;
  return NULL;
}

static const char *remedy_for_word(const Token *token) {
  static const struct {
    const char *words, *remedy;
  } habits[] = {
      {" def func function void sub ", "a function starts with `fn`"},
      {" elif elsif elseif ", "write `else if`"},
      {" and ", "write `&&` for `and`"},
      {" or ", "write `||` for `or`"},
      {" not ", "write `!` for `not`"},
      {" mod ", "write `%` for `mod`"},
      {" as ", "a cast is written as a call: `f64(x)`"},
      {" mut ", "declare a variable that changes with `var`"},
      {" step ", "a step is written `lo..hi by step`"},
      {" range ", "a range is written `lo..hi`, as in `do i in 0..n`"},
      {" int long float double auto ", "declare a variable as `var x: f64 = 0` or `let x = 0`"},
      {" parfor forall foreach loop ", "a loop starts with `do`, `doall` or `while`"},
  };
  if (token->kind != TOKEN_NAME) return NULL;
  size_t length = strlen(token->text);
  for (size_t i = 0; i < sizeof habits / sizeof *habits; i++)
    for (const char *at = habits[i].words; (at = strstr(at, token->text)); at++)
      if (at[-1] == ' ' && at[length] == ' ') return habits[i].remedy;
  return NULL;
}

// Guesses from the tokens before a mistake what was meant.
static const char *remedy_for(const Parser *parser, const Token *token) {
  const Token *start =
      clause_start(parser, token->starts_line && token > parser->tokens.items ? token - 1 : token);
  int before = token > parser->tokens.items ? token[-1].kind : TOKEN_END;
  for (const Token *near = token; near >= start && near + 2 >= token; near--)
    if (remedy_for_word(near)) return remedy_for_word(near);
  if (find_kind(start, token, TOKEN_FLOOR_DIVIDE) && (token->starts_line || before == TOKEN_NAME))
    return "`//` is floor division; a comment starts with `#`";
  if (is_jump(start->kind) && (token->starts_line || before == ';' || token->kind == '='))
    return "`return`, `break` and `continue` end their block, so nothing may follow them in it";
  if (token->kind == '=' &&
      (start->kind == TOKEN_IF || start->kind == TOKEN_WHILE || is_word(start, "assert")))
    return "write `==` to compare";
  if (token->kind == TOKEN_DOTS) return "a slice is written `a[lo:hi]`; `lo..hi` is the range of a loop";
  if (token->kind == TOKEN_STRING) return "a string can only be an argument of `print` or `assert`";
  if (token->kind == ']' && before == '[')
    return "brackets may not be empty; `var a: f64[0]` is an empty array";
  if (token->kind == '+') return "there is no unary `+`";
  if (token->kind == TOKEN_IF && find_kind(start, token, TOKEN_FOR))
    return "a `for` has no filter; write `condition ? x : 0`, or `x[mask]`";
  if (token->kind == TOKEN_ELSE)
    return "`else` follows the block of an `if`; in an expression, write `c ? a : b`";
  if (token->kind == TOKEN_FOR) return "a generator is the only argument of its reduction";
  if (start->kind == TOKEN_DO || start->kind == TOKEN_DOALL)
    return "a loop is written `do i in lo..hi { ... }`";
  if (start->kind == TOKEN_IF || start->kind == TOKEN_WHILE)
    return "the condition is followed by a block in braces";
  if (start->kind == TOKEN_FN && !parser->open_blocks)
    return "a function is written `fn name(x: f64[n], inout k: i64) -> f64 { ... }`, or with named results, "
           "`-> (a: f64, b: f64)`";
  if (start->kind == TOKEN_LET && !find_kind(start, token, '='))
    return "a `let` needs a value; `var x: f64` starts at zero";
  if (!parser->open_blocks && syntax_starts_statement(token->kind))
    return "statements go inside a function, such as `fn main() { ... }`";
  return NULL;
}

// The innermost bracket before `token` that is not closed, or NULL.
static const Token *open_bracket(const Parser *parser, const Token *token) {
  int closed = 0;
  while (token > parser->tokens.items) {
    int kind = (--token)->kind;
    if (kind == ')' || kind == ']' || kind == '}') closed++;
    if ((kind == '(' || kind == '[' || kind == '{') && !closed--) return token;
  }
  return NULL;
}

static bool ends_function(const Token *token) {
  return token->kind == TOKEN_END || (token->kind == TOKEN_FN && token->starts_line);
}

static bool chains_comparison(const Parser *parser, const Token *token) {
  if (!is_comparison(token->kind)) return false;
  for (const Token *earlier = clause_start(parser, token); earlier < token; earlier++)
    if (is_comparison(earlier->kind)) return syntax_ends_operand(token[-1].kind);
  return false;
}

// Reports the mistakes that have a message of their own.
static bool report_known(Parser *parser, const Token *token, const char *expected) {
  Unit *unit = parser->unit;
  bool wants_statement = !strcmp(expected, "a statement");
  if (token->kind == TOKEN_FOREIGN) {
    report_foreign(parser, token);
  } else if (token->kind == TOKEN_FOR && clause_start(parser, token) == token && wants_statement) {
    report_error(unit, token->span, "a loop does not start with `for`");
    report_help(unit,
                "write `do i in 0..n { ... }`, or `doall` to claim that the iterations are independent");
  } else if (chains_comparison(parser, token)) {
    report_error(unit, token->span, "comparisons do not chain");
    report_help(unit, "write `a < b && b < c`");
  } else if (syntax_is_keyword(token->kind) && !ends_function(token) &&
             (strstr(expected, "a name") || token[1].kind == '=' || token[1].kind == ',')) {
    report_error(unit, token->span, "`%s` is a reserved word", span_text(unit, token->span));
    report_help(unit, "choose another name");
  } else if (syntax_starts_definition(token->kind) && wants_statement && !ends_function(token)) {
    report_error(unit, token->span, "`%s` belongs at the top level of a file", span_text(unit, token->span));
    report_help(unit, "move it out of the function; inside one, `let` names a value");
  } else {
    return false;
  }
  return true;
}

static void report_unexpected(Parser *parser, const Token *token, const char *expected) {
  Unit *unit = parser->unit;
  const char *found = token->kind == TOKEN_END
                          ? "the end of the file"
                          : arena_format(&unit->arena, "`%.40s`", span_text(unit, token->span));
  const Token *bracket = open_bracket(parser, token);
  bool stops = token->starts_line || token->kind == '{' || token->kind == '}' || token->kind == TOKEN_END;
  bool unclosed = bracket && (bracket->kind == '{' ? ends_function(token) : stops && strpbrk(expected, ")]"));
  Mark marks[] = {{token->span, NULL}, {unclosed ? bracket->span : (Span){0}, "this is not closed"}};
  // When a line stops short, the mistake is at its end, and not in the line after it.
  bool cut_short = token->starts_line && token > parser->tokens.items && !strstr(expected, "statement") &&
                   !strstr(expected, "`fn`") && !is_jump(clause_start(parser, token - 1)->kind);
  if (cut_short) marks[0].span = (Span){parser->source, token[-1].span.end, token[-1].span.end};
  report_marked(unit, marks, 2, "expected %s, but found %s", expected, found);
  const char *remedy = unclosed && bracket->kind == '{' ? "add the missing `}`" : remedy_for(parser, token);
  if (remedy) report_help(unit, "%s", remedy);
}

// Whether a token of the same block as a mistake is a place to go on from. The mistake itself is one only
// when the line before it stopped short, since any statement can then start with it.
static bool resumes_block(const Token *token, const Token *mistake) {
  if (token->kind == '}' || token->kind == TOKEN_COMMENT) return true;
  if (!token->starts_line || !syntax_starts_statement(token->kind)) return false;
  if (token == mistake) return token->kind != TOKEN_NAME && token->kind != TOKEN_FOR;
  return syntax_ends_operand(token[-1].kind);
}

// Skips to the next statement of the block that holds the mistake, or to the next definition.
static void skip_mistake(Parser *parser, const Token *mistake) {
  const Token *token = mistake;
  for (int depth = 0; !ends_function(token); token++) {
    bool next_definition = token > mistake && token->starts_line && syntax_starts_definition(token->kind);
    if (depth <= 0 && (parser->open_blocks ? resumes_block(token, mistake) : next_definition)) break;
    depth += (token->kind == '{') - (token->kind == '}');
  }
  parser->next = (int)(token - parser->tokens.items);
  parser->resuming = true;
  parser->blocks_to_close = ends_function(token) ? parser->open_blocks : 0;
}

void syntax_unexpected(Parser *parser, const char *const *expected, int count) {
  const Token *token = &parser->tokens.items[parser->next - 1];
  parser->open_blocks -= (token->kind == '{') - (token->kind == '}');
  Text list = {0};
  text_append(&parser->unit->arena, &list, "%s", count ? "" : "something else");
  for (int i = 0; i < count; i++)
    text_append(&parser->unit->arena, &list, "%s%s", !i ? "" : i < count - 1 ? ", " : " or ", expected[i]);
  if (!report_known(parser, token, list.text)) report_unexpected(parser, token, list.text);
  skip_mistake(parser, token);
}

AstFile *syntax_parse(Unit *unit, const Source *source) {
  Parser parser = {.unit = unit, .source = source, .file = NEW(&unit->arena, AstFile)};
  parser.file->source = source;
  syntax_scan(&parser);
  syntax_parser_parse(&parser);
  return parser.file;
}
