#include "kernels/emit/sort.h"

#include "kernels/emit/expr.h"
#include "kernels/emit/stmt.h"
#include "kernels/library/library.h"

#include <string.h>

enum { LARGEST_GROUP = 256 };

static int group_size(const Target *target) {
  int size = LARGEST_GROUP;
  while (size > target->group_limit && size > 1) size /= 2;
  return size;
}

// As many keys for each item as the setting asks for, and local memory has room for beside the counters.
static int keys_per_item(const Target *target, const IrStmt *sort) {
  const int counter_bytes = 44, cursor_bytes = 1088;
  int keys = target_setting(target, SETTING_SORT_KEYS);
  int key_bytes = doall_type_size(sort->whole.from->type) + (sort->whole.places ? 2 : 0);
  while (keys > 1 &&
         group_size(target) * (keys * key_bytes + counter_bytes) + cursor_bytes > target->local_bytes)
    keys -= 2;
  return keys;
}

static void add_kernel(Writer *w, const char *kind, const char *name) {
  PUSH(&w->unit->arena, w->emitter->kernels, (Kernel){.name = FORMAT(w, "%s%s", kind, name)});
}

// Pastes the skeletons for one kind of sort, between the definitions that they need.
static void specialise(Writer *w, Module *module, const IrStmt *sort, const char *kind, int first_kernel) {
  const Target *target = w->emitter->target;
  bool for_gpu = target->mapping == MAPPING_GPU;
  Text *text = &module->skeletons;
  if (text->length == 0) {
    APPEND(w, text, "%s", library_sort_h);
    if (for_gpu)
      APPEND(w, text, "#define SORT_GROUP %d\n#define SORT_BUSY_GROUPS %d\n", group_size(target),
             2 * target_setting(target, SETTING_BUSY_GROUPS));
    if (!target->always_launch) APPEND(w, text, "#define SORT_ON_HOST\n");
    if (target->in_order) APPEND(w, text, "#define SORT_HOST_LIMIT INT64_MAX\n");
  }
  doall_type type = sort->whole.from->type;
  APPEND(w, text, "\n#define SORT(name) %s##name\n#define SORT_TYPE %s\n#define SORT_BITS u%d\n", kind,
         writer_element_type(w, type), 8 * doall_type_size(type));
  APPEND(w, text, "#define SORT_FLOATS %d\n#define SORT_PLACES %d\n#define SORT_KERNEL %d\n%s",
         doall_type_is_float(type), sort->whole.places, first_kernel, library_sort_keys_h);
  if (for_gpu) APPEND(w, text, "#undef SORT_KEYS\n#define SORT_KEYS %d\n", keys_per_item(target, sort));
  if (module->opencl && for_gpu) APPEND(w, text, "%s", library_sort_radix_cl);
  if (module->opencl ? !for_gpu : !target->always_launch) APPEND(w, text, "%s", library_sort_row_h);
  APPEND(w, text, "%s",
         !module->opencl ? library_sort_host_h
         : for_gpu       ? library_sort_gpu_cl
                         : library_sort_cpu_cl);
  APPEND(w, text,
         "#undef SORT\n#undef SORT_TYPE\n#undef SORT_BITS\n#undef SORT_FLOATS\n#undef SORT_PLACES\n#undef "
         "SORT_KERNEL\n");
}

// The start of the names for this kind of sort, whose functions and kernels are added unless they are there.
static const char *provide(Writer *w, const IrStmt *sort) {
  Emitter *emitter = w->emitter;
  const char *kind = FORMAT(w, "doall_%s_%s_", sort->whole.places ? "argsort" : "sort",
                            writer_element_type(w, sort->whole.from->type));
  EACH (kernel, emitter->kernels)
    if (strncmp(kernel->name, kind, strlen(kind)) == 0) return kind;
  specialise(w, &emitter->host, sort, kind, emitter->kernels.count);
  specialise(w, &emitter->device, sort, kind, emitter->kernels.count);
  if (emitter->target->mapping == MAPPING_GPU) {
    add_kernel(w, kind, "tiles");
    add_kernel(w, kind, "count");
    add_kernel(w, kind, "offsets");
    add_kernel(w, kind, "scatter");
  } else {
    add_kernel(w, kind, "cpu");
    emitter->device.uses_f64 |= sort->whole.from->type == DOALL_F64;
  }
  return kind;
}

static void copy_array(IrBuilder *b, IrVar *to, IrVar *from) {
  IrExpr *subscripts[IR_MAX_RANK];
  for (int d = 0; d < to->rank; d++)
    subscripts[d] = ir_begin_for(b, "i", ir_int(b->unit, 0), to->extent[d], LOOP_IN_ORDER)->loop.var->ref;
  ir_store(b, ir_load(to, subscripts), ir_load(from, subscripts));
  for (int d = 0; d < to->rank; d++) ir_end(b);
}

static IrVar *whole_like(IrBuilder *b, IrVar *var) {
  return var->strided ? ir_allocate(b, ir_new_array(b->unit, "whole", var->type, var->rank, var->extent))
                      : var;
}

// The skeletons take whole arrays, so a section goes through a copy.
static void sort_copies(Writer *w, const IrStmt *sort) {
  IrBlock block = {0};
  IrBuilder b = ir_builder(w->unit, &block, sort);
  IrVar *from = whole_like(&b, sort->whole.from), *to = whole_like(&b, sort->whole.to);
  if (from != sort->whole.from) copy_array(&b, from, sort->whole.from);
  IrStmt *copy = ir_emit(&b, STMT_SORT);
  copy->whole = sort->whole;
  copy->whole.from = from;
  copy->whole.to = to;
  if (to != sort->whole.to) copy_array(&b, sort->whole.to, to);
  stmt_braced(w, block);
}

void sort_write(Writer *w, const IrStmt *sort) {
  const IrVar *to = sort->whole.to, *from = sort->whole.from;
  if (to->strided || from->strided) {
    sort_copies(w, sort);
    return;
  }
  IrExpr *const *extent = writer_binding(w, from)->extent;
  IrExpr *rows = ir_int(w->unit, 1);
  for (int d = 0; d < from->rank - 1; d++) rows = ir_mul(rows, extent[d]);
  writer_line(w, "%sall(run, %d, %s, %s, %s, %s);", provide(w, sort), writer_site(w, sort),
              writer_binding(w, to)->handle, writer_binding(w, from)->handle, expr_text(w, rows),
              expr_text(w, extent[from->rank - 1]));
}
