// Checks a whole program: its definitions, and then the rules that need the graph of calls.
#include "frontend/types/check.h"

#include "frontend/types/checker.h"

#include <string.h>

static void add_global(Checker *c, const AstFile *file, const AstDefinition *definition) {
  const Global *earlier = find_global(c, definition->name.text);
  if (earlier) {
    Mark marks[] = {{definition->name.span, NULL},
                    {earlier->definition->name.span, "it is first defined here"}};
    report_marked(c->unit, marks, 2, "`%s` is defined twice", definition->name.text);
    with_help(c, "rename one of the two");
    return;
  }
  Global *global = NEW(c->arena, Global);
  *global = (Global){.definition = definition, .file = file};
  global->function = (Function){.name = definition->name.text, .span = definition->name.span};
  PUSH(c->arena, c->globals, global);
}

static void check_global(Checker *c, Global *global) {
  c->at = (Context){.owner = global, .file = global->file};
  doall_type aliased;
  if (global->definition->kind == AST_ALIAS) resolve_element(c, global->definition->name, &aliased);
  if (global->definition->kind == AST_CONSTANT) resolve_constant(c, global);
  if (global->definition->kind != AST_FUNCTION) return;
  resolve_signature(c, global);
  check_body(c, global);
}

// Finds whether a function reaches itself, and whether it reaches a print. `queue` has room for every global.
static void follow_calls(Global *start, int visit, Global **queue) {
  int count = 0;
  queue[count++] = start;
  start->visit = visit;
  for (int i = 0; i < count; i++) {
    if (!start->print.source) start->print = queue[i]->print;
    EACH (used, queue[i]->uses) {
      start->function.recursive |= *used == start;
      if ((*used)->visit != visit) queue[count++] = *used;
      (*used)->visit = visit;
    }
  }
  start->function.prints = start->print.source != NULL;
}

static void check_call_graph(Checker *c) {
  Global **queue = NEW_ARRAY(c->arena, Global *, c->globals.count);
  for (int i = 0; i < c->globals.count; i++) follow_calls(c->globals.items[i], i + 1, queue);
  EACH (call, c->silent_calls) {
    if (!call->callee->function.prints) continue;
    Mark marks[] = {{call->span, NULL}, {call->callee->print, "it gets to this `print`"}};
    report_marked(c->unit, marks, 2, "`%s` prints, so it cannot be called from %s",
                  call->callee->function.name, call->construct);
    with_help(c, "remove the `print`, or make the call from a `do` loop or a statement of its own");
  }
}

// The entry point is `main`, or else the last function, and one of the user's own file if it has any.
static void list_functions(Checker *c, const AstFile *home, Program *program) {
  int best = 0;
  EACH (item, c->globals) {
    Global *global = *item;
    if (global->definition->kind != AST_FUNCTION) continue;
    PUSH(c->arena, program->functions, &global->function);
    int claim = 2 * (global->file == home) + !strcmp(global->function.name, "main");
    if (claim && claim >= best) {
      best = claim;
      program->default_entry = &global->function;
    }
  }
}

LoadStatus types_check(Unit *unit, AstFiles files, const LoadRequest *request, Program *program) {
  Checker checker = {.unit = unit, .arena = &unit->arena, .index = request->index}, *c = &checker;
  int errors = unit->error_count;
  EACH (file, files)
    EACH (definition, (*file)->definitions)
      if (definition->kind != AST_IMPORT) add_global(c, *file, definition);
  read_defines(c, request->defines, request->define_count);
  if (c->bad_define) return LOAD_BAD_REQUEST;
  EACH (global, c->globals) check_global(c, *global);
  check_call_graph(c);
  if (c->bad_define) return LOAD_BAD_REQUEST;
  if (unit->error_count > errors) return LOAD_REJECTED;
  list_functions(c, files.items[files.count - 1], program);
  return LOAD_OK;
}
