#include "kernels/emit/writer.h"

#include "frontend/ir/tables.h"
#include "kernels/emit/spelling.h"

#include <string.h>

Writer writer_start(Emitter *emitter, Module *module, const Writer *outer) {
  return (Writer){.emitter = emitter,
                  .unit = emitter->unit,
                  .module = module,
                  .overlapping = outer && outer->overlapping,
                  .depth = 1};
}

#define FORMAT_ARGUMENTS(w, format)                                                                          \
  ({                                                                                                         \
    va_list arguments;                                                                                       \
    va_start(arguments, format);                                                                             \
    const char *formatted = arena_format_list(&(w)->unit->arena, format, arguments);                         \
    va_end(arguments);                                                                                       \
    formatted;                                                                                               \
  })

void writer_line(Writer *w, const char *format, ...) {
  APPEND(w, &w->text, "%*s%s\n", 2 * w->depth, "", FORMAT_ARGUMENTS(w, format));
}

void writer_item(Writer *w, Text *list, const char *format, ...) {
  APPEND(w, list, "%s%s", list->length ? ", " : "", FORMAT_ARGUMENTS(w, format));
}

void writer_cite(Writer *w, const IrStmt *stmt) {
  if (!stmt->origin || !stmt->origin->span.source) return;
  int line = span_line(stmt->origin->span);
  if (line != w->cited_line)
    writer_line(w, "// line %d: %s", line, spell_comment(w->unit, stmt->origin->span));
  w->cited_line = line;
}

static bool is_among(Strings strings, const char *text) {
  EACH (string, strings)
    if (strcmp(*string, text) == 0) return true;
  return false;
}

void writer_need(Writer *w, const char *format, ...) {
  const char *helper = FORMAT_ARGUMENTS(w, format);
  if (!is_among(w->module->helpers, helper)) PUSH(&w->unit->arena, w->module->helpers, helper);
}

static bool same_text(const char *a, const char *b) { return a && b ? strcmp(a, b) == 0 : a == b; }

int writer_site(Writer *w, const IrStmt *stmt) {
  Emitter *emitter = w->emitter;
  doall_site site = ir_site(w->unit, stmt);
  EACH (known, emitter->sites)
    if (same_text(known->position, site.position) && same_text(known->message, site.message) &&
        same_text(known->text, site.text) && same_text(known->excerpt, site.excerpt))
      return (int)(known - emitter->sites.items);
  PUSH(&w->unit->arena, emitter->sites, site);
  return emitter->sites.count - 1;
}

static int *bucket_of(int *buckets, const char *text) {
  unsigned hash = 0;
  for (; *text; text++) hash = hash * 31 + (unsigned char)*text;
  return &buckets[hash % NAME_BUCKETS];
}

static void unchain_names_out_of_scope(Writer *w) {
  while (w->index.count > w->names.count) {
    const Name *gone = &w->names.items[--w->index.count];
    *bucket_of(w->index.stems, gone->stem) = gone->earlier_stem;
    *bucket_of(w->index.names, gone->name) = gone->earlier_name;
  }
}

static bool is_taken(Writer *w, const char *name) {
  for (int link = *bucket_of(w->index.names, name); link; link = w->names.items[link - 1].earlier_name)
    if (strcmp(w->names.items[link - 1].name, name) == 0) return true;
  return !w->module->opencl && is_among(w->emitter->globals, name);
}

static int next_number(Writer *w, const char *stem) {
  for (int link = *bucket_of(w->index.stems, stem); link; link = w->names.items[link - 1].earlier_stem)
    if (strcmp(w->names.items[link - 1].stem, stem) == 0) return w->names.items[link - 1].number + 1;
  return 1;
}

const char *writer_name(Writer *w, const char *hint) {
  unchain_names_out_of_scope(w);
  const char *stem = spell_identifier(w->unit, hint);
  int number = next_number(w, stem);
  const char *name = number == 1 ? stem : FORMAT(w, "%s_%d", stem, number);
  while (is_taken(w, name)) name = FORMAT(w, "%s_%d", stem, ++number);
  int *stems = bucket_of(w->index.stems, stem), *names = bucket_of(w->index.names, name);
  PUSH(&w->unit->arena, w->names, (Name){stem, name, number, *stems, *names});
  *stems = *names = w->index.count = w->names.count;
  return name;
}

const char *writer_global_name(Writer *w, const char *hint) {
  const char *name = writer_name(w, hint);
  PUSH(&w->unit->arena, w->emitter->globals, name);
  return name;
}

Binding *writer_bind(Writer *w, IrVar *var, bool handled) {
  Binding *binding = NEW(&w->unit->arena, Binding);
  binding->name = writer_name(w, var->name);
  if (handled) binding->handle = writer_name(w, FORMAT(w, "%s_array", binding->name));
  memcpy(binding->extent, var->extent, sizeof binding->extent);
  ir_map_set(&w->bindings, var, binding);
  return binding;
}

Binding *writer_binding(const Writer *w, const IrVar *var) {
  Binding *binding = ir_map_get(&w->bindings, var);
  if (binding) return binding;
  report_error(w->unit, w->enclosing ? w->enclosing->stmt->span : w->emitter->entry->span,
               "a bug in the compiler: `%s` is not in scope in the generated code", var->name);
  report_help(w->unit, "please report it, with this program");
  binding = NEW(&w->unit->arena, Binding);
  binding->name = "";
  for (int d = 0; d < var->rank; d++) binding->extent[d] = binding->stride[d] = ir_int(w->unit, 0);
  return binding;
}

// A mask that fills a register is most likely as wide as the lanes that it governs.
doall_type writer_mask_type(const Writer *w, int lanes) {
  return 8 * lanes <= w->module->core->vector_bytes ? DOALL_I64 : DOALL_I32;
}

const char *writer_type(Writer *w, doall_type type, int lanes) {
  w->module->uses_f64 |= type == DOALL_F64;
  if (lanes == 1) return doall_type_name(type);
  w->module->lanes |= (unsigned)lanes;
  return FORMAT(w, "%sx%d", doall_type_name(type == DOALL_BOOL ? writer_mask_type(w, lanes) : type), lanes);
}

const char *writer_element_type(Writer *w, doall_type type) {
  return writer_type(w, type == DOALL_BOOL ? DOALL_U8 : type, 1);
}

const char *writer_space(const Writer *w, const IrVar *var) {
  if (!w->module->opencl || var->space == SPACE_ARRAY) return "global";
  return var->space == SPACE_LOCAL ? "local" : "private";
}
