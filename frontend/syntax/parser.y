/* The grammar of Doall. Its actions only build nodes; parse.c words the messages. */
%require "3.6"
%expect 0
%define api.pure full
%define api.prefix {syntax_parser_}
%define api.token.prefix {TOKEN_}
%define api.value.type union
%define api.location.type {Span}
%define parse.error custom
%define parse.lac full
%locations
%param {Parser *parser}

%code requires {
#include "frontend/syntax/tokens.h"
}

%code {
#include <string.h>

#define ARENA (&parser->unit->arena)
#define YYMAXDEPTH 20000
#define YYLLOC_DEFAULT(span, parts, count)                                                         \
  ((span) = (Span){parser->source, (count) ? YYRHSLOC(parts, 1).start : YYRHSLOC(parts, 0).end,    \
                   YYRHSLOC(parts, count).end})

#define EXPR(where, what, ...) \
  ((AstExpr *)arena_copy(ARENA, &(AstExpr){.kind = what, .span = where, __VA_ARGS__}, sizeof(AstExpr)))
#define STMT(where, what, ...) \
  ((AstStmt *)arena_copy(ARENA, &(AstStmt){.kind = what, .span = where, __VA_ARGS__}, sizeof(AstStmt)))
#define OPERATION(where, op, left, right) EXPR(where, AST_OPERATION, .operation = {op, left, right})
#define EMPTY(list) ((list) = (__typeof__(list)){0})
#define START(list, ...) do { EMPTY(list); PUSH(ARENA, list, __VA_ARGS__); } while (0)
#define EXTEND(list, before, ...) do { (list) = (before); PUSH(ARENA, list, __VA_ARGS__); } while (0)

static int yylex(YYSTYPE *value, Span *span, Parser *parser) {
  const Token *token = syntax_next_token(parser);
  value->TOKEN_NAME = (AstName){token->text, token->span};
  *span = token->span;
  return token->kind;
}

// The grammar calls this only when its stack is full.
static void yyerror(const Span *span, Parser *parser, const char *message) {
  (void)message;
  report_error(parser->unit, *span, "this is nested too deeply, which is a limit of the compiler");
  report_help(parser->unit, "name some of its parts with `let`, or move them into functions");
}
}

%token END 0 "the end of the file"
%token <AstName> NAME "a name" INTEGER "an integer" FLOAT "a float" STRING "a string"
%token IMPORT "`import`" TYPE "`type`" CONST "`const`" FN "`fn`"
%token LET "`let`" VAR "`var`" DO "`do`" DOALL "`doall`" WHILE "`while`" IF "`if`" PAR "`par`"
%token RETURN "`return`" BREAK "`break`" CONTINUE "`continue`"
%token INOUT "`inout`" ELSE "`else`" IN "`in`" BY "`by`" FOR "`for`" TRUE "`true`" FALSE "`false`"
%token DOTS "`..`" ARROW "`->`" POWER "`**`" FLOOR_DIVIDE "`//`" SHIFT_LEFT "`<<`" SHIFT_RIGHT "`>>`"
%token EQUAL "`==`" UNEQUAL "`!=`" AT_MOST "`<=`" AT_LEAST "`>=`" AND "`&&`" OR "`||`"
%token ADD_TO "`+=`" SUBTRACT_FROM "`-=`" MULTIPLY_BY "`*=`" DIVIDE_BY "`/=`"
%token AND_WITH "`&=`" OR_WITH "`|=`" XOR_WITH "`^=`"
/* A FOREIGN token fits no rule, a foreign COMMENT never reaches the grammar, and RESUME follows a mistake. */
%token FOREIGN COMMENT RESUME

%right '?' ':'
%left OR
%left AND
%nonassoc EQUAL UNEQUAL '<' AT_MOST '>' AT_LEAST
%left '|'
%left '^'
%left '&'
%left SHIFT_LEFT SHIFT_RIGHT
%left '+' '-'
%left '*' '/' FLOOR_DIVIDE '%' '@'
%precedence UNARY
%right POWER

%type <AstDefinition> definition
%type <AstParameters> parameters parameter_list results result_list
%type <AstParameter> parameter
%type <AstType> type annotation
%type <AstExprs> extents exprs places
%type <AstNames> names
%type <AstBlock> block statements otherwise
%type <AstStmt *> statement conditional jump
%type <AstOperator> update
%type <AstRanges> ranges
%type <AstRange> range
%type <AstSubscripts> subscripts
%type <AstSubscript> subscript
%type <AstArguments> arguments
%type <AstArgument> argument
%type <AstExpr *> expr maybe_expr extent primary place call

%%

file:
  %empty
| file definition maybe_semicolon { PUSH(ARENA, parser->file->definitions, $2); }
| file error RESUME               { yyerrok; }
;

maybe_semicolon: %empty | ';';
maybe_comma: %empty | ',';

definition:
  IMPORT STRING                  { $$ = (AstDefinition){.kind = AST_IMPORT, .name = $2}; }
| TYPE NAME '=' NAME             { $$ = (AstDefinition){AST_ALIAS, $2, .aliased = $4}; }
| CONST NAME annotation '=' expr { $$ = (AstDefinition){AST_CONSTANT, $2, .constant = {$3, $5}}; }
| FN NAME '(' parameters ')' results block
    { $$ = (AstDefinition){AST_FUNCTION, $2, .function = {$4, $6, $7, {@7.source, @7.end - 1, @7.end}}}; }
;

parameters: %empty { EMPTY($$); } | parameter_list maybe_comma;

parameter_list:
  parameter                    { START($$, $1); }
| parameter_list ',' parameter { EXTEND($$, $1, $3); }
;

parameter:
  NAME ':' type       { $$ = (AstParameter){$1, $3, false}; }
| INOUT NAME ':' type { $$ = (AstParameter){$2, $4, true}; }
;

results:
  %empty                                { EMPTY($$); }
| ARROW type                            { START($$, (AstParameter){{NULL, @2}, $2, false}); }
| ARROW '(' result_list maybe_comma ')' { $$ = $3; }
;

result_list:
  NAME ':' type                 { START($$, (AstParameter){$1, $3, false}); }
| result_list ',' NAME ':' type { EXTEND($$, $1, (AstParameter){$3, $5, false}); }
;

annotation: %empty { EMPTY($$); } | ':' type { $$ = $2; };

type:
  NAME                             { $$ = (AstType){.name = $1, .span = @$}; }
| NAME '[' extents maybe_comma ']' { $$ = (AstType){$1, $3, @$}; }
;

extents: extent { START($$, $1); } | extents ',' extent { EXTEND($$, $1, $3); };
extent: expr | '?' { $$ = NULL; };

block:
  '{' statements '}'                      { $$ = $2; }
| '{' statements jump maybe_semicolon '}' { EXTEND($$, $2, $3); }
;

statements:
  %empty                               { EMPTY($$); }
| statements statement maybe_semicolon { EXTEND($$, $1, $2); }
| statements error RESUME              { $$ = $1; yyerrok; }
;

jump:
  RETURN       { $$ = STMT(@$, AST_RETURN); }
| RETURN exprs { $$ = STMT(@$, AST_RETURN, .values = $2); }
| BREAK        { $$ = STMT(@$, AST_BREAK); }
| CONTINUE     { $$ = STMT(@$, AST_CONTINUE); }
;

statement:
  LET names annotation '=' exprs { $$ = STMT(@$, AST_DECLARE, .declare = {false, $2, $3, $5}); }
| VAR names annotation '=' exprs { $$ = STMT(@$, AST_DECLARE, .declare = {true, $2, $3, $5}); }
| VAR names ':' type             { $$ = STMT(@$, AST_DECLARE, .declare = {true, $2, $4, {0}}); }
| places '=' exprs               { $$ = STMT(@$, AST_ASSIGN, .assign = {$1, $3}); }
| place update expr              { $$ = STMT(@$, AST_UPDATE, .update = {$1, $3, $2}); }
| DO ranges maybe_comma block    { $$ = STMT(@$, AST_LOOP, .loop = {false, $2, $4}); }
| DOALL ranges maybe_comma block { $$ = STMT(@$, AST_LOOP, .loop = {true, $2, $4}); }
| WHILE expr block               { $$ = STMT(@$, AST_WHILE, .guarded = {$2, $3, {0}}); }
| PAR block                      { $$ = STMT(@$, AST_PAR, .branches = $2); }
| call                           { $$ = STMT(@$, AST_EVALUATE, .call = $1); }
| conditional
;

conditional: IF expr block otherwise { $$ = STMT(@$, AST_IF, .guarded = {$2, $3, $4}); };

otherwise:
  %empty           { EMPTY($$); }
| ELSE block       { $$ = $2; }
| ELSE conditional { START($$, $2); }
;

update:
  ADD_TO        { $$ = AST_ADD; }
| SUBTRACT_FROM { $$ = AST_SUBTRACT; }
| MULTIPLY_BY   { $$ = AST_MULTIPLY; }
| DIVIDE_BY     { $$ = AST_DIVIDE; }
| AND_WITH      { $$ = AST_BIT_AND; }
| OR_WITH       { $$ = AST_BIT_OR; }
| XOR_WITH      { $$ = AST_BIT_XOR; }
;

names: NAME { START($$, $1); } | names ',' NAME { EXTEND($$, $1, $3); };
exprs: expr { START($$, $1); } | exprs ',' expr { EXTEND($$, $1, $3); };
places: place { START($$, $1); } | places ',' place { EXTEND($$, $1, $3); };
ranges: range { START($$, $1); } | ranges ',' range { EXTEND($$, $1, $3); };
subscripts: subscript { START($$, $1); } | subscripts ',' subscript { EXTEND($$, $1, $3); };
arguments: argument { START($$, $1); } | arguments ',' argument { EXTEND($$, $1, $3); };

range:
  NAME IN expr DOTS expr         { $$ = (AstRange){$1, $3, $5, NULL, @$}; }
| NAME IN expr DOTS expr BY expr { $$ = (AstRange){$1, $3, $5, $7, @$}; }
;

place:
  NAME                                 { $$ = EXPR(@$, AST_NAME, .text = $1.text); }
| place '[' subscripts maybe_comma ']' { $$ = EXPR(@$, AST_INDEX, .index = {$1, $3}); }
;

subscript:
  expr                                     { $$ = (AstSubscript){false, $1, NULL, NULL}; }
| maybe_expr ':' maybe_expr                { $$ = (AstSubscript){true, $1, $3, NULL}; }
| maybe_expr ':' maybe_expr ':' maybe_expr { $$ = (AstSubscript){true, $1, $3, $5}; }
;

maybe_expr: %empty { $$ = NULL; } | expr;

call:
  NAME '(' ')'                       { $$ = EXPR(@$, AST_CALL, .call = {.name = $1}); }
| NAME '(' arguments maybe_comma ')' { $$ = EXPR(@$, AST_CALL, .call = {$1, $3, {0}}); }
| NAME '(' expr FOR ranges maybe_comma ')'
    {
      $$ = EXPR(@$, AST_CALL, .call = {.name = $1, .ranges = $5});
      PUSH(ARENA, $$->call.arguments, (AstArgument){.value = $3});
    }
;

argument:
  expr          { $$ = (AstArgument){.value = $1}; }
| NAME '=' expr { $$ = (AstArgument){$1, $3}; }
| STRING        { $$ = (AstArgument){.value = EXPR(@$, AST_STRING, .text = $1.text)}; }
;

primary:
  INTEGER                                { $$ = EXPR(@$, AST_INTEGER, .text = $1.text); }
| FLOAT                                  { $$ = EXPR(@$, AST_FLOAT, .text = $1.text); }
| TRUE                                   { $$ = EXPR(@$, AST_BOOL, .truth = true); }
| FALSE                                  { $$ = EXPR(@$, AST_BOOL, .truth = false); }
| NAME                                   { $$ = EXPR(@$, AST_NAME, .text = $1.text); }
| '(' expr ')'                           { $$ = $2; }
| primary '[' subscripts maybe_comma ']' { $$ = EXPR(@$, AST_INDEX, .index = {$1, $3}); }
| '[' exprs maybe_comma ']'              { $$ = EXPR(@$, AST_LIST, .items = $2); }
| '[' expr FOR ranges maybe_comma ']'    { $$ = EXPR(@$, AST_COMPREHENSION, .comprehension = {$2, $4}); }
| call
;

expr:
  primary
| expr '?' expr ':' expr { $$ = EXPR(@$, AST_CHOICE, .choice = {$1, $3, $5}); }
| expr OR expr           { $$ = OPERATION(@$, AST_OR, $1, $3); }
| expr AND expr          { $$ = OPERATION(@$, AST_AND, $1, $3); }
| expr EQUAL expr        { $$ = OPERATION(@$, AST_EQUAL, $1, $3); }
| expr UNEQUAL expr      { $$ = OPERATION(@$, AST_UNEQUAL, $1, $3); }
| expr '<' expr          { $$ = OPERATION(@$, AST_LESS, $1, $3); }
| expr AT_MOST expr      { $$ = OPERATION(@$, AST_AT_MOST, $1, $3); }
| expr '>' expr          { $$ = OPERATION(@$, AST_GREATER, $1, $3); }
| expr AT_LEAST expr     { $$ = OPERATION(@$, AST_AT_LEAST, $1, $3); }
| expr '|' expr          { $$ = OPERATION(@$, AST_BIT_OR, $1, $3); }
| expr '^' expr          { $$ = OPERATION(@$, AST_BIT_XOR, $1, $3); }
| expr '&' expr          { $$ = OPERATION(@$, AST_BIT_AND, $1, $3); }
| expr SHIFT_LEFT expr   { $$ = OPERATION(@$, AST_SHIFT_LEFT, $1, $3); }
| expr SHIFT_RIGHT expr  { $$ = OPERATION(@$, AST_SHIFT_RIGHT, $1, $3); }
| expr '+' expr          { $$ = OPERATION(@$, AST_ADD, $1, $3); }
| expr '-' expr          { $$ = OPERATION(@$, AST_SUBTRACT, $1, $3); }
| expr '*' expr          { $$ = OPERATION(@$, AST_MULTIPLY, $1, $3); }
| expr '/' expr          { $$ = OPERATION(@$, AST_DIVIDE, $1, $3); }
| expr FLOOR_DIVIDE expr { $$ = OPERATION(@$, AST_FLOOR_DIVIDE, $1, $3); }
| expr '%' expr          { $$ = OPERATION(@$, AST_MODULO, $1, $3); }
| expr '@' expr          { $$ = OPERATION(@$, AST_PRODUCT, $1, $3); }
| expr POWER expr        { $$ = OPERATION(@$, AST_POWER, $1, $3); }
| '-' expr %prec UNARY   { $$ = OPERATION(@$, AST_NEGATE, $2, NULL); }
| '!' expr %prec UNARY   { $$ = OPERATION(@$, AST_NOT, $2, NULL); }
| '~' expr %prec UNARY   { $$ = OPERATION(@$, AST_FLIP, $2, NULL); }
;

%%

// Names what could have come here, with a word for each family of tokens in place of its many members.
static int yyreport_syntax_error(const yypcontext_t *context, Parser *parser) {
  yysymbol_kind_t symbols[YYNTOKENS];
  bool fits[YYNTOKENS] = {false};
  int count = yypcontext_expected_tokens(context, symbols, YYNTOKENS);
  for (int i = 0; i < count; i++) fits[symbols[i]] = true;
  const char *expected[YYNTOKENS];
  int named = 0;
  if (fits[YYSYMBOL_FN]) {
    expected[named++] = "`fn`, `const`, `type` or `import`";
  } else if (fits[YYSYMBOL_LET]) {
    expected[named++] = "a statement";
  } else if (fits[YYSYMBOL_INTEGER]) {
    expected[named++] = "an expression";
  } else if (fits[YYSYMBOL_ADD_TO]) {
    expected[named++] = "`=` or an update such as `+=`";
  } else {
    for (int i = 0; i < count; i++) {
      const char *name = yysymbol_name(symbols[i]);
      bool continues_operand = fits[YYSYMBOL_POWER] && strchr("?|^&<>+-*/%@[(=!", name[1]) && name[0] != 'a';
      if (continues_operand || symbols[i] == YYSYMBOL_FOR || symbols[i] == YYSYMBOL_RESUME) continue;
      expected[named++] = name[0] == '\'' ? arena_format(ARENA, "`%c`", name[1]) : name;
    }
  }
  syntax_unexpected(parser, expected, named);
  return 0;
}
