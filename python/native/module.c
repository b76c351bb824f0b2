// The extension module itself, and what belongs to none of its types.
#include "python/native/native.h"

#include "cli/convert.h"

PyObject *native_text(const char *text) {
  return PyUnicode_DecodeUTF8(text, (Py_ssize_t)strlen(text), "replace");
}

PyObject *native_raise(const State *state, doall_error *error) {
  PyObject *exception =
      PyObject_CallFunction(state->make_error, "iN", error->status, native_text(doall_error_message(error)));
  doall_error_clear(error);
  if (exception) PyErr_SetObject((PyObject *)Py_TYPE(exception), exception);
  Py_XDECREF(exception);
  return NULL;
}

bool native_element_type(const Py_buffer *view, doall_type *type) {
  const char *code = view->format + (*view->format && strchr("@=<", *view->format));
  if (!code[0] || code[1]) return false;
  for (*type = 0; *type < DOALL_TYPE_COUNT; ++*type) {
    const char *codes = *type == DOALL_BOOL           ? "?"
                        : doall_type_is_float(*type)  ? "fd"
                        : doall_type_is_signed(*type) ? "bhilq"
                                                      : "BHILQ";
    if (doall_type_size(*type) == view->itemsize && strchr(codes, *code)) return true;
  }
  return false;
}

void native_free(PyObject *object) {
  PyTypeObject *type = Py_TYPE(object);
  type->tp_free(object);
  Py_DECREF(type);
}

static PyObject *convert_views(const Py_buffer *source, const Py_buffer *target) {
  doall_type from = 0, to = 0;
  if (!native_element_type(source, &from) || !native_element_type(target, &to) ||
      source->len / source->itemsize != target->len / target->itemsize)
    return PyErr_Format(PyExc_TypeError, "convert needs two arrays of numbers of one size");
  PyThreadState *thread = PyEval_SaveThread();
  int64_t done = convert_elements(from, source->buf, to, target->buf, source->len / source->itemsize);
  PyEval_RestoreThread(thread);
  return PyLong_FromLongLong(done);
}

static PyObject *convert(PyObject *module, PyObject *arguments) {
  (void)module;
  PyObject *from = NULL, *to = NULL, *done = NULL;
  Py_buffer source = {0}, target = {0};
  if (PyArg_ParseTuple(arguments, "OO", &from, &to) &&
      PyObject_GetBuffer(from, &source, PyBUF_C_CONTIGUOUS | PyBUF_FORMAT) == 0 &&
      PyObject_GetBuffer(to, &target, PyBUF_C_CONTIGUOUS | PyBUF_FORMAT | PyBUF_WRITABLE) == 0)
    done = convert_views(&source, &target);
  PyBuffer_Release(&source);
  PyBuffer_Release(&target);
  return done;
}

static PyObject *list_devices(PyObject *module, PyObject *unused) {
  (void)unused;
  doall_error error = {0};
  int count = 0;
  doall_device *devices = doall_device_list(&count, &error);
  if (!devices) return native_raise(PyModule_GetState(module), &error);
  PyObject *list = PyList_New(count);
  for (int index = 0; list && index < count; index++) {
    const doall_device *device = &devices[index];
    PyObject *item =
        Py_BuildValue("NNsN", native_text(device->name), native_text(device->platform),
                      device->kind == DOALL_DEVICE_GPU ? "gpu" : "cpu", PyBool_FromLong(device->is_default));
    if (!item || PyList_SetItem(list, index, item) != 0) Py_CLEAR(list);
  }
  free(devices);
  return list;
}

static PyObject *prepare_process(PyObject *module, PyObject *unused) {
  (void)module, (void)unused;
  doall_prepare_process(0, true);
  Py_RETURN_NONE;
}

static bool fetch(PyObject **slot, const char *module_name, const char *name) {
  PyObject *module = PyImport_ImportModule(module_name);
  *slot = module ? PyObject_GetAttrString(module, name) : NULL;
  Py_XDECREF(module);
  return *slot != NULL;
}

static bool add_type(PyObject *module, PyTypeObject **slot, PyType_Spec *spec) {
  *slot = (PyTypeObject *)PyType_FromModuleAndSpec(module, spec, NULL);
  return *slot && PyModule_AddType(module, *slot) == 0;
}

static int start(PyObject *module) {
  static const char *const scalars[DOALL_TYPE_COUNT] = {"bool_",  "int8",    "int16",  "int32",
                                                        "int64",  "uint8",   "uint16", "uint32",
                                                        "uint64", "float32", "float64"};
  State *state = PyModule_GetState(module);
  for (int type = 0; type < DOALL_TYPE_COUNT; type++)
    if (!fetch(&state->scalar_types[type], "numpy", scalars[type])) return -1;
  // The public `signal.getsignal` spends microseconds on looking for an enumerator.
  bool started =
      fetch(&state->ndarray, "numpy", "ndarray") && fetch(&state->asarray, "numpy", "asarray") &&
      fetch(&state->copy, "numpy", "array") && fetch(&state->make_error, "doall._errors", "from_status") &&
      fetch(&state->device_array, "doall._array", "DeviceArray") &&
      fetch(&state->get_signal, "_signal", "getsignal") &&
      fetch(&state->interrupt_handler, "signal", "default_int_handler") &&
      add_type(module, &state->context_type, &context_spec) &&
      add_type(module, &state->array_type, &array_spec) && add_type(module, &state->entry_type, &entry_spec);
  return started ? PyModule_AddStringConstant(module, "version", doall_version()) : -1;
}

static PyMethodDef functions[] = {
    {"describe", source_describe, METH_O, NULL},
    {"listing", source_listing, METH_O, NULL},
    {"page", source_page, METH_O, NULL},
    {"convert", convert, METH_VARARGS, NULL},
    {"devices", list_devices, METH_NOARGS, NULL},
    {"prepare_process", prepare_process, METH_NOARGS, NULL},
    {"set_main_thread", interrupt_set_main_thread, METH_O, NULL},
    {0},
};

static PyModuleDef_Slot slots[] = {{Py_mod_exec, start}, {0}};

// The state is never cleared, since arrays may be freed at any stage of the interpreter's exit.
static PyModuleDef definition = {PyModuleDef_HEAD_INIT, .m_name = "doall._native", .m_size = sizeof(State),
                                 .m_methods = functions, .m_slots = slots};

PyMODINIT_FUNC PyInit__native(void) { return PyModuleDef_Init(&definition); }
