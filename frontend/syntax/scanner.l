/* The tokens of Doall. Text that is not Doall becomes a token too, which says what to write instead. */
%top{
#include "frontend/syntax/tokens.h"
#include "parser.h"
}

%option reentrant prefix="syntax_scanner_" extra-type="Parser *" 8bit never-interactive batch
%option noyywrap nounput noinput nodefault warn noyyalloc noyyrealloc noyyfree

%{
#define YY_USER_ACTION yyextra->offset += yyleng;
// Memory comes from the arena and input from a buffer, so running out of memory is all that can go wrong.
#define YY_FATAL_ERROR(message) ((void)yy_fatal_error, longjmp(*yyget_extra(yyscanner)->unit->arena.exhausted, 1))

static Token *add(Parser *parser, int kind, int length) {
  Span span = {parser->source, parser->offset - length, parser->offset};
  PUSH(&parser->unit->arena, parser->tokens, (Token){.kind = kind, .span = span, .starts_line = !parser->line_has_token});
  parser->line_has_token = true;
  return &parser->tokens.items[parser->tokens.count - 1];
}

static void add_foreign(Parser *parser, int kind, int length, const char *problem, const char *remedy) {
  Token *token = add(parser, kind, length);
  token->problem = problem;
  token->remedy = remedy;
}

static void add_word(Parser *parser, int kind, const char *text, int length) {
  char *kept = arena_allocate(&parser->unit->arena, (size_t)length + 1);
  add(parser, kind, length)->text = kept;
  for (int i = 0; i < length; i++)
    if (kind == TOKEN_NAME || text[i] != '_') *kept++ = text[i];
}

static void add_string(Parser *parser, const char *text, int length) {
  char *kept = arena_allocate(&parser->unit->arena, (size_t)length), *end = kept;
  for (int i = 1; i < length - 1; i++) {
    char letter = text[i];
    if (letter == '\\') {
      letter = text[++i];
      letter = letter == 'n' ? '\n' : letter == 't' ? '\t' : letter;
    }
    *end++ = letter;
  }
  add(parser, TOKEN_STRING, length)->text = kept;
}

#define ADD(kind) add(yyextra, kind, yyleng)
#define WORD(kind) add_word(yyextra, kind, yytext, yyleng)
#define FOREIGN(problem, remedy) add_foreign(yyextra, TOKEN_FOREIGN, yyleng, problem, remedy)
#define OCTAL FOREIGN("an integer may not start with 0", "drop the zero; there are no octal numbers, and hexadecimal ones start with `0x`")
#define COMMENT(problem) add_foreign(yyextra, TOKEN_COMMENT, yyleng, problem, "start each line of a comment with `#`")
%}

digits   [0-9]+(_[0-9]+)*
whole    0|[1-9][0-9]*(_[0-9]+)*
exponent [eE][-+]?{digits}
fraction {digits}"."{digits}?|"."{digits}

%x REST_OF_LINE

%%

[ \t\r\f\v]+
\n         yyextra->line_has_token = false;
"#".*

"import"   ADD(TOKEN_IMPORT);
"type"     ADD(TOKEN_TYPE);
"const"    ADD(TOKEN_CONST);
"fn"       ADD(TOKEN_FN);
"inout"    ADD(TOKEN_INOUT);
"return"   ADD(TOKEN_RETURN);
"break"    ADD(TOKEN_BREAK);
"continue" ADD(TOKEN_CONTINUE);
"let"      ADD(TOKEN_LET);
"var"      ADD(TOKEN_VAR);
"do"       ADD(TOKEN_DO);
"doall"    ADD(TOKEN_DOALL);
"while"    ADD(TOKEN_WHILE);
"if"       ADD(TOKEN_IF);
"else"     ADD(TOKEN_ELSE);
"par"      ADD(TOKEN_PAR);
"in"       ADD(TOKEN_IN);
"by"       ADD(TOKEN_BY);
"for"      ADD(TOKEN_FOR);
"true"     ADD(TOKEN_TRUE);
"false"    ADD(TOKEN_FALSE);

[A-Za-z_][A-Za-z0-9_]* WORD(TOKEN_NAME);

{whole}/".."                          WORD(TOKEN_INTEGER);
{whole}                               |
0[xX][0-9a-fA-F]+(_[0-9a-fA-F]+)*     WORD(TOKEN_INTEGER);
{digits}/".."                         OCTAL;
{digits}                              OCTAL;
{fraction}{exponent}?                 |
{digits}{exponent}                    WORD(TOKEN_FLOAT);
({fraction}|{digits})[A-Za-z0-9_]+    FOREIGN("this is not a number", "write numbers as `42`, `1_000`, `0xff`, `2.5` or `1e-3`, with no suffix; a cast such as `f32(1)` gives one a type");

\"([^"\\\n\0]|\\["\\nt])*\"  add_string(yyextra, yytext, yyleng);
\"([^"\\\n]|\\.)*\"          FOREIGN("this string holds an unknown escape or a zero byte", "the escapes are `\\n`, `\\t`, `\\\"` and `\\\\`");
\"([^"\\\n]|\\.)*            FOREIGN("this string does not end", "close it with `\"` on the same line");
'[^'\n]*'                    FOREIGN("strings do not go in single quotes", "use double quotes");

"//" {
  if (yyextra->line_has_token) {
    ADD(TOKEN_FLOOR_DIVIDE);
  } else {
    COMMENT("a line may not start with `//`, which is floor division");
    BEGIN(REST_OF_LINE);
  }
}
<REST_OF_LINE>.*\n?                  yyextra->line_has_token = false; BEGIN(INITIAL);
"/*"([^*]|"*"+[^*/])*"*"*"/"?        COMMENT("there are no block comments");

"++"                          FOREIGN("there is no `++`", "write `x += 1`");
"--"                          FOREIGN("there is no `--`", "write `x -= 1`, or `- -x` for two minus signs");
"..="                         FOREIGN("a range always leaves out its end", "write `lo..hi + 1`");
"%="|"//="|"**="|"<<="|">>="  FOREIGN("there is no such update", "write it in full, as in `x = x % y`; the updates are `+= -= *= /= &= |= ^=`");
"."                           FOREIGN("there are no fields or methods", "call a function, as in `len(a)`, `size(a, 1)` or `transpose(a)`");

".."  ADD(TOKEN_DOTS);
"->"  ADD(TOKEN_ARROW);
"**"  ADD(TOKEN_POWER);
"<<"  ADD(TOKEN_SHIFT_LEFT);
">>"  ADD(TOKEN_SHIFT_RIGHT);
"=="  ADD(TOKEN_EQUAL);
"!="  ADD(TOKEN_UNEQUAL);
"<="  ADD(TOKEN_AT_MOST);
">="  ADD(TOKEN_AT_LEAST);
"&&"  ADD(TOKEN_AND);
"||"  ADD(TOKEN_OR);
"+="  ADD(TOKEN_ADD_TO);
"-="  ADD(TOKEN_SUBTRACT_FROM);
"*="  ADD(TOKEN_MULTIPLY_BY);
"/="  ADD(TOKEN_DIVIDE_BY);
"&="  ADD(TOKEN_AND_WITH);
"|="  ADD(TOKEN_OR_WITH);
"^="  ADD(TOKEN_XOR_WITH);
[-+*/%@&|^~!<>=?:;,(){}\[\]]  ADD(yytext[0]);

[\x80-\xff]+  FOREIGN("this character is not ASCII", "only comments and strings may hold other characters; if it looks right, type it again");
.             FOREIGN("this character is not part of Doall", "remove it, or start a comment with `#`");

%%

void *yyalloc(yy_size_t bytes, yyscan_t scanner) {
  return arena_allocate(&yyget_extra(scanner)->unit->arena, bytes);
}

// Only the stack of buffers and a buffer that is refilled ever grow, and this scanner has neither.
void *yyrealloc(void *memory, yy_size_t bytes, yyscan_t scanner) {
  (void)memory, (void)bytes, (void)scanner;
  return NULL;
}

void yyfree(void *memory, yyscan_t scanner) { (void)memory, (void)scanner; }

void syntax_scan(Parser *parser) {
  yyscan_t scanner;
  yylex_init_extra(parser, &scanner);
  yy_scan_bytes(parser->source->text, parser->source->length, scanner);
  yylex(scanner);
  // The end of the file is shown just after its last token, since the last line is often empty.
  parser->offset = parser->tokens.count ? parser->tokens.items[parser->tokens.count - 1].span.end : 0;
  add(parser, TOKEN_END, 0);
}
