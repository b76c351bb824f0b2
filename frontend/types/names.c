// Scopes, and what to say about a name that is in none.
#include "frontend/types/checker.h"

#include <string.h>

static const struct {
  const char *name, *digits;
} numbers[] = {{"pi", "3.14159265358979323846264338327950288"}, {"inf", "inf"}, {"nan", "nan"}};
enum { NUMBER_COUNT = sizeof numbers / sizeof *numbers };

const char *find_number(const char *name) {
  for (int i = 0; i < NUMBER_COUNT; i++)
    if (!strcmp(numbers[i].name, name)) return numbers[i].digits;
  return NULL;
}

bool find_scalar_type(const char *name, doall_type *type) {
  for (*type = 0; *type < DOALL_TYPE_COUNT; ++*type)
    if (!strcmp(doall_type_name(*type), name)) return true;
  return false;
}

Variable *find_variable(const Checker *c, const char *name) {
  for (int i = c->at.visible.count - 1; i >= 0; i--)
    if (!strcmp(c->at.visible.items[i]->name, name)) return c->at.visible.items[i];
  return NULL;
}

static bool sees(const AstFile *file, const Global *global) {
  EACH (import, file->imports)
    if (*import == global->file) return true;
  return file == global->file;
}

static Global *find_in_any_file(const Checker *c, const char *name) {
  EACH (global, c->globals)
    if (!strcmp((*global)->definition->name.text, name)) return *global;
  return NULL;
}

Global *find_global(const Checker *c, const char *name) {
  Global *global = find_in_any_file(c, name);
  return global && (!c->at.file || sees(c->at.file, global)) ? global : NULL;
}

Variable *new_variable(Checker *c, AstName name, VariableKind kind, Type type) {
  Variable *variable = NEW(c->arena, Variable);
  *variable = (Variable){.name = name.text, .span = name.span, .kind = kind, .type = type};
  mention_variable(c, name.span, variable);
  return variable;
}

void declare_variable(Checker *c, Variable *variable) {
  const Variable *earlier = find_variable(c, variable->name);
  if (earlier) {
    Mark marks[] = {{variable->span, NULL}, {earlier->span, "it is first declared here"}};
    report_marked(c->unit, marks, 2, "there is already a %s named `%s`",
                  earlier->kind == VARIABLE_SIZE ? "size" : "variable", variable->name);
    if (variable_is_assignable(earlier) && variable->kind != VARIABLE_LOOP)
      report_help(c->unit, "choose another name, or write `%s = ...` to assign to it", variable->name);
    else
      report_help(c->unit, "choose another name");
  }
  variable->loop_depth = c->at.loop_depth;
  PUSH(c->arena, c->at.visible, variable);
}

enum { LONGEST_COMPARED = 48 };

static int least(int a, int b) { return a < b ? a : b; }

// The number of insertions, deletions, changes and exchanges of neighbours between two names. A change of
// case is free.
static int edit_distance(const char *a, const char *b) {
  int m = (int)strlen(a), n = (int)strlen(b);
  if (m > LONGEST_COMPARED || n > LONGEST_COMPARED) return LONGEST_COMPARED;
  int cost[LONGEST_COMPARED + 1][LONGEST_COMPARED + 1];
  for (int i = 0; i <= m; i++)
    for (int j = 0; j <= n; j++) {
      cost[i][j] = i + j;
      if (!i || !j) continue;
      bool differ = (a[i - 1] | 0x20) != (b[j - 1] | 0x20);
      cost[i][j] = least(cost[i - 1][j - 1] + differ, least(cost[i - 1][j], cost[i][j - 1]) + 1);
      if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1])
        cost[i][j] = least(cost[i][j], cost[i - 2][j - 2] + 1);
    }
  return cost[m][n];
}

typedef struct {
  const char *name, *best;
  int distance; // that a better candidate must be below
} Search;

static Search start_search(const char *name) { return (Search){name, NULL, ((int)strlen(name) + 1) / 3 + 1}; }

static void consider(Search *search, const char *candidate) {
  int distance = edit_distance(search->name, candidate);
  if (distance < search->distance) *search = (Search){search->name, candidate, distance};
}

const char *closest_global(const Checker *c, const char *name) {
  Search search = start_search(name);
  EACH (global, c->globals)
    if ((*global)->definition->kind != AST_FUNCTION) consider(&search, (*global)->definition->name.text);
  return search.best;
}

static const char *closest_name(const Checker *c, const char *name, Wanted wanted) {
  static const AstDefinitionKind kinds[] = {
      [WANT_VALUE] = AST_CONSTANT, [WANT_FUNCTION] = AST_FUNCTION, [WANT_TYPE] = AST_ALIAS};
  Search search = start_search(name);
  if (wanted == WANT_VALUE)
    EACH (variable, c->at.visible) consider(&search, (*variable)->name);
  EACH (global, c->globals)
    if ((*global)->definition->kind == kinds[wanted] && sees(c->at.file, *global))
      consider(&search, (*global)->definition->name.text);
  for (int i = 0; wanted == WANT_VALUE && i < NUMBER_COUNT; i++) consider(&search, numbers[i].name);
  for (int i = 0; wanted == WANT_FUNCTION && builtin_at(i); i++) consider(&search, builtin_at(i)->name);
  for (doall_type type = 0; wanted != WANT_VALUE && type < DOALL_TYPE_COUNT; type++)
    consider(&search, doall_type_name(type));
  return search.best;
}

// What Doall has in place of a name that another language has.
static const char *translation(const char *name) {
  static const struct {
    const char *names, *remedy;
  } habits[] = {
      {" int long int64 int64_t usize size_t ", "write `i64`"},
      {" int32 int32_t ", "write `i32`"},
      {" uint8 uint8_t ", "write `u8`"},
      {" float float32 ", "write `f32` or `f64`"},
      {" double float64 real ", "write `f64`, or give it a name, as in `type real = f64`"},
      {" True TRUE ", "write `true`"},
      {" False FALSE ", "write `false`"},
      {" zeros empty zeros_like empty_like malloc calloc ",
       "declare an array, which starts at zero: `var a: f64[n]`"},
      {" ones full ones_like full_like ", "declare an array with its value: `var a: f64[n] = 1`"},
      {" eye identity ", "write `[f64(i == j) for i in 0..n, j in 0..n]`"},
      {" linspace ", "write `low + (high - low) * f64(iota(n)) / f64(n - 1)`"},
      {" roll ", "write `[a[(i - shift) % n] for i in 0..n]`"},
      {" None newaxis ", "to add a dimension that stretches, write `reshape(a, n, 1)`"},
      {" outer ", "write `reshape(a, m, 1) * b`"},
      {" einsum tensordot ", "write the loops, as in `do i in 0..m, k in 0..n { y[i] += a[i, k] * x[k] }`"},
      {" bincount histogram ", "write the loop, as in `doall i in 0..n { counts[key[i]] += 1 }`"},
      {" nonzero flatnonzero ", "write `iota(n)[mask]`"},
      {" diff ", "write `a[1:] - a[:n - 1]`"},
      {" std ", "write `sqrt(mean((a - mean(a)) ** 2))`"},
      {" norm ", "write `sqrt(sum(a * a))`"},
      {" flip ", "write `reverse`"},
      {" concatenate vstack ", "write `concat`"},
      {" ravel flatten ", "write `reshape(a, m * n)`"},
      {" power powf ", "write `x ** y`"},
      {" M_PI ", "write `pi`"},
      {" INFINITY HUGE_VAL ", "write `inf`"},
      {" range arange ", "`iota(n)` is the array from 0 to n - 1, and `lo..hi` is the range of a loop"},
      {" where select ", "write `condition ? a : b`"},
      {" matmul ", "write `a @ b`"},
      {" minimum fmin fminf ", "write `min`"},
      {" maximum fmax fmaxf ", "write `max`"},
      {" fabs fabsf ", "write `abs`"},
      {" ln ", "write `log`"},
      {" clip ", "write `clamp`"},
      {" length shape ", "write `len(a)` or `size(a, dimension)`"},
      {" printf println ", "write `print`"},
      {" rand ", "write `random(seed, i)`"},
  };
  size_t length = strlen(name);
  for (size_t i = 0; i < sizeof habits / sizeof *habits; i++)
    for (const char *at = habits[i].names; (at = strstr(at, name)); at++)
      if (at[-1] == ' ' && at[length] == ' ') return habits[i].remedy;
  return NULL;
}

static bool follows_slashes(Span span) {
  int at = span.start;
  while (at > 0 && span.source->text[at - 1] == ' ') at--;
  return at >= 2 && !strncmp(span.source->text + at - 2, "//", 2);
}

static bool names_result(const Checker *c, const char *name) {
  if (!c->at.owner) return false;
  EACH (result, c->at.owner->function.results)
    if (!result->assignable && !strcmp(result->variable->name, name)) return true;
  return false;
}

void report_unknown(Checker *c, AstName name, Wanted wanted) {
  static const char *const kinds[] = {
      [WANT_VALUE] = "variable or const", [WANT_FUNCTION] = "function", [WANT_TYPE] = "type"};
  static const char *const remedies[] = {
      [WANT_VALUE] = "declare it first, with `let` or `var`; a variable lasts to the end of its block",
      [WANT_FUNCTION] = "define it with `fn`, or import the file that does",
      [WANT_TYPE] = "the types are bool, i8, i16, i32, i64, u8, u16, u32, u64, f32 and f64"};
  if (wanted == WANT_VALUE && names_result(c, name.text)) {
    error_at(c, name.span, "the result `%s` is not a variable", name.text);
    with_help(c, "give it with `return`; only a named result with no `?` extent is a variable");
    return;
  }
  error_at(c, name.span, "there is no %s named `%s`", kinds[wanted], name.text);
  const Global *unseen = find_in_any_file(c, name.text);
  const char *closest = closest_name(c, name.text, wanted);
  if (unseen && !sees(c->at.file, unseen))
    with_help(c, "it is defined in %s, which this file does not import", unseen->file->source->path);
  else if (wanted == WANT_VALUE && c->at.in_signature && !closest)
    with_help(c,
              "a size must stand alone as an extent of some parameter; otherwise add the parameter `%s: i64`",
              name.text);
  else if (translation(name.text) && (wanted != WANT_VALUE || !closest))
    with_help(c, "%s", translation(name.text));
  else if (closest)
    with_help(c, "did you mean `%s`?", closest);
  else
    with_help(c, "%s",
              follows_slashes(name.span) ? "`//` is floor division; a comment starts with `#`"
                                         : remedies[wanted]);
}
