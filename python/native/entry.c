// A compiled entry point. It takes only arguments that need no conversion, and answers NotImplemented to any
// others, which doall/_arguments.py then converts or refuses.
#include "python/native/native.h"

#include "cli/number.h"

typedef struct {
  PyObject ob_base;
  Context *context;
  doall_module *module;
} Entry;

// What keeps one argument's memory in place during a call.
typedef struct {
  Py_buffer view;  // of a NumPy array
  PyObject *owner; // the Array of a DeviceArray
} Hold;

typedef struct {
  const State *state;
  Context *context;
  doall_function *function;
  const doall_program *program;
  Hold *holds;
  doall_value *arguments, *results;
  bool on_device; // some argument is a DeviceArray
} Call;

static bool take_integer(PyObject *object, doall_type type, doall_scalar *value) {
  int overflow = 0;
  long long integer = PyLong_AsLongLongAndOverflow(object, &overflow);
  return !overflow && number_from_integer(integer, type, value);
}

static bool take_scalar(const Call *call, PyObject *object, doall_type type, doall_scalar *value) {
  if (PyLong_Check(object)) return take_integer(object, type, value);
  if (PyFloat_Check(object))
    return number_convert(DOALL_F64, (doall_scalar){.f64 = PyFloat_AS_DOUBLE(object)}, type, value);
  doall_type given = 0;
  while (given < DOALL_TYPE_COUNT && (PyObject *)Py_TYPE(object) != call->state->scalar_types[given]) given++;
  Py_buffer view;
  if (given == DOALL_TYPE_COUNT || PyObject_GetBuffer(object, &view, PyBUF_SIMPLE) != 0) return false;
  doall_scalar source = {0};
  memcpy(&source, view.buf, (size_t)doall_type_size(given));
  PyBuffer_Release(&view);
  return number_convert(given, source, type, value);
}

static bool take_device_array(Call *call, PyObject *object, const doall_parameter *parameter, Hold *hold) {
  hold->owner = PyObject_GetAttrString(object, "_owner");
  if (!hold->owner || !Py_IS_TYPE(hold->owner, call->state->array_type)) return false;
  const Array *owner = (Array *)hold->owner;
  call->on_device = true;
  return owner->context == call->context && doall_array_type(owner->array) == parameter->type &&
         doall_array_rank(owner->array) == parameter->rank;
}

// A subclass of ndarray, such as a masked array, may mean something other than what its memory holds.
static bool take_array(Call *call, PyObject *object, const doall_parameter *parameter, Hold *hold) {
  if ((PyObject *)Py_TYPE(object) == call->state->device_array)
    return take_device_array(call, object, parameter, hold);
  int flags = PyBUF_C_CONTIGUOUS | PyBUF_FORMAT | (parameter->inout ? PyBUF_WRITABLE : 0);
  doall_type type = 0;
  return (PyObject *)Py_TYPE(object) == call->state->ndarray &&
         PyObject_GetBuffer(object, &hold->view, flags) == 0 && native_element_type(&hold->view, &type) &&
         type == parameter->type && hold->view.ndim == parameter->rank &&
         ((uintptr_t)hold->view.buf % (uintptr_t)hold->view.itemsize == 0 || hold->view.len == 0);
}

static bool take_arguments(Call *call, PyObject *objects) {
  if (PyTuple_GET_SIZE(objects) != call->program->parameter_count) return false;
  for (int index = 0; index < call->program->parameter_count; index++) {
    const doall_parameter *parameter = &call->program->parameters[index];
    PyObject *object = PyTuple_GET_ITEM(objects, index);
    if (!(parameter->rank ? take_array(call, object, parameter, &call->holds[index])
                          : take_scalar(call, object, parameter->type, &call->arguments[index].scalar)))
      return false;
  }
  return true;
}

static bool wrap_arguments(Call *call) {
  for (int index = 0; index < call->program->parameter_count; index++) {
    const doall_parameter *parameter = &call->program->parameters[index];
    const Hold *hold = &call->holds[index];
    if (hold->owner) call->arguments[index].array = ((Array *)hold->owner)->array;
    if (!hold->view.obj) continue;
    doall_error error = {0};
    call->arguments[index].array = doall_array_wrap(call->context->context, parameter->type, parameter->rank,
                                                    hold->view.shape, hold->view.buf, &error);
    if (!call->arguments[index].array) return native_raise(call->state, &error) != NULL;
  }
  return true;
}

static PyObject *python_number(doall_type type, doall_scalar value) {
  if (doall_type_is_float(type)) return PyFloat_FromDouble(type == DOALL_F32 ? value.f32 : value.f64);
  doall_scalar wide = {0};
  return number_convert(type, value, DOALL_I64, &wide) ? PyLong_FromLongLong(wide.i64)
                                                       : PyLong_FromUnsignedLongLong(value.u64);
}

// Takes the value's array, if it is one.
static PyObject *give_value(const Call *call, const doall_parameter *parameter, doall_value *value) {
  if (parameter->rank > 0) {
    doall_array *array = value->array;
    value->array = NULL;
    return call->on_device ? array_keep_on_device(call->context, array)
                           : array_to_numpy(call->context, array);
  }
  PyObject *number = python_number(parameter->type, value->scalar);
  PyObject *scalar = number ? PyObject_CallOneArg(call->state->scalar_types[parameter->type], number) : NULL;
  Py_XDECREF(number);
  return scalar;
}

static bool append_value(const Call *call, PyObject *list, const doall_parameter *parameter,
                         doall_value *value) {
  PyObject *item = give_value(call, parameter, value);
  bool appended = item && PyList_Append(list, item) == 0;
  Py_XDECREF(item);
  return appended;
}

// A Python number cannot change in place, so the inout scalars follow the results.
static PyObject *give_results(const Call *call) {
  const doall_program *program = call->program;
  PyObject *list = PyList_New(0);
  for (int index = 0; list && index < program->result_count; index++)
    if (!append_value(call, list, &program->results[index], &call->results[index])) Py_CLEAR(list);
  for (int index = 0; list && index < program->parameter_count; index++) {
    const doall_parameter *parameter = &program->parameters[index];
    if (parameter->inout && parameter->rank == 0 &&
        !append_value(call, list, parameter, &call->arguments[index]))
      Py_CLEAR(list);
  }
  if (!list) return NULL;
  Py_ssize_t count = PyList_GET_SIZE(list);
  PyObject *result = count > 1 ? PyList_AsTuple(list) : Py_NewRef(count ? PyList_GET_ITEM(list, 0) : Py_None);
  Py_DECREF(list);
  return result;
}

static PyObject *run(Call *call) {
  if (!context_begin_turn(call->context)) return NULL;
  const doall_program *program = call->program;
  bool ran =
      wrap_arguments(call) && context_call(call->context, call->function, call->arguments, call->results);
  PyObject *result = ran ? give_results(call) : NULL;
  for (int index = 0; index < program->result_count; index++)
    if (program->results[index].rank > 0) doall_array_release(call->results[index].array);
  for (int index = 0; index < program->parameter_count; index++)
    if (call->holds[index].view.obj) doall_array_release(call->arguments[index].array);
  context_end_turn(call->context);
  return result;
}

static PyObject *call_entry(PyObject *self, PyObject *objects, PyObject *keywords) {
  (void)keywords;
  Entry *entry = (Entry *)self;
  doall_function *function = doall_module_function(entry->module);
  const doall_program *program = doall_function_program(function);
  int count = program->parameter_count;
  Hold holds[count + 1];
  doall_value values[count + program->result_count + 1];
  memset(holds, 0, sizeof holds);
  memset(values, 0, sizeof values);
  Call call = {state_of(self), entry->context, function, program, holds, values, values + count, false};
  bool fits = take_arguments(&call, objects);
  if (!fits) PyErr_Clear();
  PyObject *result = fits ? run(&call) : Py_NewRef(Py_NotImplemented);
  for (int index = 0; index < count; index++) {
    PyBuffer_Release(&holds[index].view);
    Py_XDECREF(holds[index].owner);
  }
  return result;
}

static doall_module *compile(Context *context, const doall_compile_options *options) {
  if (!context_begin_turn(context)) return NULL;
  doall_error error = {0};
  PyThreadState *thread = PyEval_SaveThread();
  doall_module *module = doall_compile(context->context, options, &error);
  PyEval_RestoreThread(thread);
  context_end_turn(context);
  // Ctrl-C ends the C compiler too, which is then not at fault.
  if (!module && PyErr_CheckSignals() == 0) native_raise(state_of(context), &error);
  doall_error_clear(&error);
  return module;
}

PyObject *entry_compile(PyObject *self, PyObject *request) {
  Context *context = (Context *)self;
  doall_compile_options options;
  if (!source_options(request, &options)) return NULL;
  doall_module *module = compile(context, &options);
  source_release(&options);
  if (!module) return NULL;
  Entry *entry = PyObject_New(Entry, state_of(context)->entry_type);
  if (!entry) {
    context_discard(context, NULL, module);
    return NULL;
  }
  entry->context = (Context *)Py_NewRef(context);
  entry->module = module;
  return (PyObject *)entry;
}

static void deallocate(PyObject *self) {
  Entry *entry = (Entry *)self;
  context_discard(entry->context, NULL, entry->module);
  Py_DECREF(entry->context);
  native_free(self);
}

static PyType_Slot slots[] = {{Py_tp_call, call_entry}, {Py_tp_dealloc, deallocate}, {0}};

PyType_Spec entry_spec = {"doall._native.Entry", sizeof(Entry), 0,
                          Py_TPFLAGS_DEFAULT | Py_TPFLAGS_DISALLOW_INSTANTIATION, slots};
