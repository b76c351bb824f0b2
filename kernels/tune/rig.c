#include "kernels/tune/rig.h"

#include "runtime/clock.h"
#include "runtime/error.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

static const double shortest_sample = 0.004;

double rig_clock(void) { return (double)clock_nanoseconds() / 1e9; }

static bool is_output(const Rig *rig, int slot) {
  return slot >= rig->parameter_count || rig->slots[slot].inout;
}

static size_t size_in_bytes(const doall_array *array) {
  return (size_t)doall_array_count(array) * (size_t)doall_type_size(doall_array_type(array));
}

static void release_outputs(const Rig *rig, doall_value *values, int first) {
  for (int slot = first; values && slot < rig->count; slot++) {
    if (rig->slots[slot].rank > 0 && is_output(rig, slot)) doall_array_release(values[slot].array);
    values[slot] = (doall_value){0};
  }
}

static bool restore_array(const Rig *rig, doall_array *original, doall_array **copy, doall_error *error) {
  if (!*copy)
    *copy = doall_array_create(rig->context, doall_array_type(original), doall_array_rank(original),
                               doall_array_shape(original), error);
  const void *source = *copy ? doall_array_read(original, error) : NULL;
  void *target = source ? doall_array_write(*copy, error) : NULL;
  if (target) memcpy(target, source, size_in_bytes(original));
  return target && doall_array_upload(*copy, error);
}

static bool prepare_call(Rig *rig, doall_error *error) {
  release_outputs(rig, rig->values, rig->parameter_count);
  for (int slot = 0; slot < rig->parameter_count; slot++) {
    if (rig->slots[slot].rank == 0 || !rig->slots[slot].inout)
      rig->values[slot] = rig->originals[slot];
    else if (!restore_array(rig, rig->originals[slot].array, &rig->values[slot].array, error))
      return false;
  }
  return true;
}

double rig_time(Rig *rig, doall_module *module, doall_error *error) {
  double begun = rig_clock(), total = 0;
  for (int calls = 1;; calls++) {
    if (!prepare_call(rig, error)) return -1;
    double start = rig_clock();
    if (!doall_function_call(doall_module_function(module), rig->values, rig->values + rig->parameter_count,
                             error))
      return -1;
    double end = rig_clock();
    total += end - start;
    if (end - begun >= shortest_sample) return total / calls;
  }
}

bool rig_start(Rig *rig, doall_context *context, doall_module *module, const doall_value *arguments,
               doall_error *error) {
  const doall_program *program = doall_function_program(doall_module_function(module));
  int count = program->parameter_count + program->result_count;
  *rig = (Rig){.context = context, .originals = arguments, .parameter_count = program->parameter_count};
  rig->slots = calloc((size_t)count + 1, sizeof *rig->slots);
  rig->values = calloc((size_t)count + 1, sizeof *rig->values);
  rig->expected = calloc((size_t)count + 1, sizeof *rig->expected);
  if (!rig->slots || !rig->values || !rig->expected) return error_out_of_memory(error);
  rig->count = count;
  for (int slot = 0; slot < count; slot++) {
    int result = slot - program->parameter_count;
    rig->slots[slot] = result < 0 ? program->parameters[slot] : program->results[result];
    rig->slots[slot].name = NULL;
  }
  if (rig_time(rig, module, error) < 0) return false;
  doall_value *first = rig->values;
  rig->values = rig->expected;
  rig->expected = first;
  return true;
}

static double float_at(doall_type type, const void *elements, int64_t index) {
  return type == DOALL_F32 ? ((const float *)elements)[index] : ((const double *)elements)[index];
}

// Other tiles group a sum's terms differently, so floats need agree only in the first half of their digits,
// measured against the largest of them.
static bool elements_agree(doall_type type, const void *got, const void *expected, int64_t count) {
  if (memcmp(got, expected, (size_t)(count * doall_type_size(type))) == 0) return true;
  if (!doall_type_is_float(type)) return false;
  double largest = 0;
  for (int64_t index = 0; index < count; index++)
    if (isfinite(float_at(type, expected, index)))
      largest = fmax(largest, fabs(float_at(type, expected, index)));
  double tolerance = largest * sqrt(type == DOALL_F32 ? FLT_EPSILON : DBL_EPSILON);
  for (int64_t index = 0; index < count; index++) {
    double one = float_at(type, got, index), other = float_at(type, expected, index);
    if (!(one == other || fabs(one - other) <= tolerance || (isnan(one) && isnan(other)))) return false;
  }
  return true;
}

static bool arrays_agree(doall_array *got, doall_array *expected, doall_error *error) {
  size_t shape_bytes = (size_t)doall_array_rank(got) * sizeof(int64_t);
  if (memcmp(doall_array_shape(got), doall_array_shape(expected), shape_bytes) != 0) return false;
  const void *one = doall_array_read(got, error), *other = doall_array_read(expected, error);
  return one && other && elements_agree(doall_array_type(got), one, other, doall_array_count(got));
}

bool rig_agrees(const Rig *rig, doall_error *error) {
  for (int slot = 0; slot < rig->count; slot++) {
    const doall_value *got = &rig->values[slot], *expected = &rig->expected[slot];
    if (!is_output(rig, slot)) continue;
    if (rig->slots[slot].rank > 0
            ? !arrays_agree(got->array, expected->array, error)
            : !elements_agree(rig->slots[slot].type, &got->scalar, &expected->scalar, 1))
      return false;
  }
  return true;
}

void rig_release(Rig *rig) {
  release_outputs(rig, rig->values, 0);
  release_outputs(rig, rig->expected, 0);
  free(rig->slots);
  free(rig->values);
  free(rig->expected);
}
