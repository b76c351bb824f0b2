// The owner of one of the runtime's arrays, behind a DeviceArray or a NumPy array.
#include "python/native/native.h"

_Static_assert(sizeof(Py_ssize_t) == sizeof(int64_t), "shapes are shared with Python");

static size_t size_in_bytes(const doall_array *array) {
  return (size_t)doall_array_count(array) * (size_t)doall_type_size(doall_array_type(array));
}

static Array *adopt(Context *context, doall_array *array) {
  Array *owner = PyObject_New(Array, state_of(context)->array_type);
  if (!owner) {
    doall_array_release(array);
    return NULL;
  }
  owner->context = (Context *)Py_NewRef(context);
  owner->array = array;
  owner->elements = NULL;
  return owner;
}

static void deallocate(PyObject *self) {
  Array *owner = (Array *)self;
  context_discard(owner->context, owner->array, NULL);
  Py_DECREF(owner->context);
  native_free(self);
}

PyObject *array_keep_on_device(Context *context, doall_array *array) {
  PyObject *owner = (PyObject *)adopt(context, array);
  PyObject *kept = owner ? PyObject_CallOneArg(state_of(context)->device_array, owner) : NULL;
  Py_XDECREF(owner);
  return kept;
}

// NumPy shares a CPU's memory. From a GPU it gets a copy, so that the device's memory is free again.
PyObject *array_to_numpy(Context *context, doall_array *array) {
  const State *state = state_of(context);
  Array *owner = adopt(context, array);
  if (!owner) return NULL;
  bool on_gpu = doall_context_device(context->context)->kind == DOALL_DEVICE_GPU;
  doall_error error = {0};
  PyThreadState *thread = on_gpu ? PyEval_SaveThread() : NULL;
  owner->elements = doall_array_write(array, &error);
  if (thread) PyEval_RestoreThread(thread);
  PyObject *result = owner->elements
                         ? PyObject_CallOneArg(on_gpu ? state->copy : state->asarray, (PyObject *)owner)
                         : native_raise(state, &error);
  Py_DECREF(owner);
  return result;
}

static int export_buffer(PyObject *self, Py_buffer *view, int flags) {
  static char *const formats[DOALL_TYPE_COUNT] = {"?", "b", "h", "i", "l", "B", "H", "I", "L", "f", "d"};
  const Array *owner = (Array *)self;
  if (!owner->elements) {
    PyErr_SetString(PyExc_BufferError, "the array is on a device");
    view->obj = NULL;
    return -1;
  }
  if (PyBuffer_FillInfo(view, self, owner->elements, (Py_ssize_t)size_in_bytes(owner->array), 0, flags) != 0)
    return -1;
  if ((flags & PyBUF_RECORDS_RO) != PyBUF_RECORDS_RO) return 0;
  doall_type type = doall_array_type(owner->array);
  view->format = formats[type];
  view->itemsize = doall_type_size(type);
  view->ndim = doall_array_rank(owner->array);
  view->shape = (Py_ssize_t *)doall_array_shape(owner->array);
  view->strides = NULL;
  return 0;
}

// Copies between an array and the host's memory, in a turn and without the GIL.
static bool transfer(Context *context, doall_array *array, void *memory, bool upward) {
  doall_error error = {0};
  PyThreadState *thread = PyEval_SaveThread();
  void *elements = upward ? doall_array_write(array, &error) : (void *)doall_array_read(array, &error);
  if (elements) memcpy(upward ? elements : memory, upward ? memory : elements, size_in_bytes(array));
  bool moved = elements && (!upward || doall_array_upload(array, &error));
  PyEval_RestoreThread(thread);
  if (!moved) native_raise(state_of(context), &error);
  return moved;
}

static PyObject *upload_view(Context *context, const Py_buffer *view) {
  doall_type type = 0;
  if (!native_element_type(view, &type)) return PyErr_Format(PyExc_TypeError, "upload needs numbers");
  doall_error error = {0};
  doall_array *array = doall_array_create(context->context, type, view->ndim, view->shape, &error);
  if (!array) return native_raise(state_of(context), &error);
  if (transfer(context, array, view->buf, true)) return array_keep_on_device(context, array);
  doall_array_release(array);
  return NULL;
}

PyObject *array_upload(PyObject *self, PyObject *source) {
  Context *context = (Context *)self;
  Py_buffer view;
  if (PyObject_GetBuffer(source, &view, PyBUF_C_CONTIGUOUS | PyBUF_FORMAT) != 0) return NULL;
  PyObject *result = NULL;
  if (context_begin_turn(context)) {
    result = upload_view(context, &view);
    context_end_turn(context);
  }
  PyBuffer_Release(&view);
  return result;
}

static PyObject *download(PyObject *self, PyObject *target) {
  Array *owner = (Array *)self;
  Py_buffer view;
  if (PyObject_GetBuffer(target, &view, PyBUF_C_CONTIGUOUS | PyBUF_WRITABLE) != 0) return NULL;
  if ((size_t)view.len != size_in_bytes(owner->array)) {
    PyErr_SetString(PyExc_ValueError, "download needs a buffer of the array's size");
  } else if (context_begin_turn(owner->context)) {
    transfer(owner->context, owner->array, view.buf, false);
    context_end_turn(owner->context);
  }
  PyBuffer_Release(&view);
  return PyErr_Occurred() ? NULL : Py_NewRef(Py_None);
}

static PyObject *get_shape(PyObject *self, void *unused) {
  (void)unused;
  const doall_array *array = ((Array *)self)->array;
  PyObject *shape = PyTuple_New(doall_array_rank(array));
  for (int dimension = 0; shape && dimension < doall_array_rank(array); dimension++) {
    PyObject *extent = PyLong_FromLongLong(doall_array_shape(array)[dimension]);
    if (!extent || PyTuple_SetItem(shape, dimension, extent) != 0) Py_CLEAR(shape);
  }
  return shape;
}

static PyObject *get_scalar_type(PyObject *self, void *unused) {
  (void)unused;
  return Py_NewRef(state_of(self)->scalar_types[doall_array_type(((Array *)self)->array)]);
}

static PyObject *get_context(PyObject *self, void *unused) {
  (void)unused;
  return Py_NewRef(((Array *)self)->context);
}

static PyMethodDef methods[] = {{"download", download, METH_O, NULL}, {0}};

static PyGetSetDef properties[] = {{.name = "shape", .get = get_shape},
                                   {.name = "scalar_type", .get = get_scalar_type},
                                   {.name = "context", .get = get_context},
                                   {0}};

static PyType_Slot slots[] = {{Py_tp_dealloc, deallocate},
                              {Py_tp_methods, methods},
                              {Py_tp_getset, properties},
                              {Py_bf_getbuffer, export_buffer},
                              {0}};

PyType_Spec array_spec = {"doall._native.Array", sizeof(Array), 0,
                          Py_TPFLAGS_DEFAULT | Py_TPFLAGS_DISALLOW_INSTANTIATION, slots};
