// A device's context: whose turn it is, what its programs print, and what waits to be released.
#include "python/native/native.h"

enum { SIGNAL_MICROSECONDS = 50000 };

static bool refuse(Context *context, doall_status status, const char *words) {
  doall_error error = {0};
  doall_fail(&error, status, "%s", words);
  native_raise(state_of(context), &error);
  return false;
}

static bool wait_for_turn(Context *context) {
  for (;;) {
    PyThreadState *thread = PyEval_SaveThread();
    PyLockStatus status = PyThread_acquire_lock_timed(context->turn, SIGNAL_MICROSECONDS, 1);
    PyEval_RestoreThread(thread);
    if (status == PY_LOCK_ACQUIRED) return true;
    if (PyErr_CheckSignals() != 0) return false;
  }
}

bool context_begin_turn(Context *context) {
  unsigned long thread = PyThread_get_thread_ident();
  if (context->abandoned)
    return refuse(context, DOALL_UNAVAILABLE,
                  "the device was opened before this process was forked, and its driver cannot run here\n"
                  "help: use multiprocessing.get_context(\"spawn\"), or fork before the first call");
  if (context->holder == thread)
    return refuse(context, DOALL_BAD_INPUT, "the device cannot be used from within one of its own calls");
  if (!PyThread_acquire_lock(context->turn, NOWAIT_LOCK) && !wait_for_turn(context)) return false;
  context->holder = thread;
  return true;
}

void context_end_turn(Context *context) {
  while (context->orphans) {
    Orphan *orphan = context->orphans;
    context->orphans = orphan->next;
    doall_array_release(orphan->array);
    doall_module_release(orphan->module);
    PyMem_Free(orphan);
  }
  context->holder = 0;
  PyThread_release_lock(context->turn);
}

// The collector may get here from any thread, and from within a call that prints, so this never waits.
void context_discard(Context *context, doall_array *array, doall_module *module) {
  if (context->abandoned) return;
  if (PyThread_acquire_lock(context->turn, NOWAIT_LOCK)) {
    doall_array_release(array);
    doall_module_release(module);
    context_end_turn(context);
    return;
  }
  Orphan *orphan = PyMem_Malloc(sizeof *orphan);
  if (!orphan) return;
  *orphan = (Orphan){array, module, context->orphans};
  context->orphans = orphan;
}

// An exception stops the program, and is raised when the call ends.
static void keep_failure(Context *context) {
  if (context->failure[0])
    PyErr_Clear();
  else
    PyErr_Fetch(&context->failure[0], &context->failure[1], &context->failure[2]);
  context->stop = 1;
}

static void write_lines(Context *context) {
  Py_ssize_t count = PyList_GET_SIZE(context->lines);
  if (count == 0) return;
  PyObject *stream = Py_XNewRef(PySys_GetObject("stdout"));
  for (Py_ssize_t index = 0; stream && stream != Py_None && index < count && !context->failure[0]; index++)
    if (PyFile_WriteObject(PyList_GET_ITEM(context->lines, index), stream, Py_PRINT_RAW) != 0)
      keep_failure(context);
  Py_XDECREF(stream);
  PyList_SetSlice(context->lines, 0, count, NULL);
}

static void print_line(void *user, const char *text) {
  Context *context = user;
  PyGILState_STATE gil = PyGILState_Ensure();
  PyObject *line = PyUnicode_FromFormat("%s\n", text);
  if (!line || PyList_Append(context->lines, line) != 0) keep_failure(context);
  Py_XDECREF(line);
  if (!context->holds_lines) write_lines(context);
  PyGILState_Release(gil);
}

bool context_call(Context *context, doall_function *function, doall_value *arguments, doall_value *results) {
  const State *state = state_of(context);
  doall_error error = {0};
  context->stop = 0;
  // A recursive program has a stack of its own, on which Python would misjudge its depth.
  context->holds_lines = doall_function_program(function)->recursive;
  bool armed = interrupt_arm(state, &context->stop);
  PyThreadState *thread = PyEval_SaveThread();
  bool succeeded = doall_function_call(function, arguments, results, &error);
  PyEval_RestoreThread(thread);
  if (armed) interrupt_disarm();
  write_lines(context);
  if (context->failure[0]) {
    PyErr_Restore(context->failure[0], context->failure[1], context->failure[2]);
    memset(context->failure, 0, sizeof context->failure);
  } else if (!succeeded && PyErr_CheckSignals() == 0) {
    native_raise(state, &error);
  }
  doall_error_clear(&error);
  return !PyErr_Occurred();
}

static void deallocate(PyObject *self) {
  Context *context = (Context *)self;
  if (!context->abandoned) doall_context_release(context->context);
  if (context->turn) PyThread_free_lock(context->turn);
  Py_XDECREF(context->lines);
  native_free(self);
}

static PyObject *create(PyTypeObject *type, PyObject *arguments, PyObject *keywords) {
  (void)keywords;
  const char *device = NULL;
  Context *context = PyArg_ParseTuple(arguments, "s", &device) ? (Context *)type->tp_alloc(type, 0) : NULL;
  if (!context) return NULL;
  doall_error error = {0};
  doall_context_options options = {
      .device = device, .print = print_line, .user = context, .stop = &context->stop};
  context->turn = PyThread_allocate_lock();
  context->lines = context->turn ? PyList_New(0) : PyErr_NoMemory();
  context->context = context->lines ? doall_context_create(&options, &error) : NULL;
  if (context->context) return (PyObject *)context;
  if (context->lines) native_raise(state_of(context), &error);
  Py_DECREF(context);
  return NULL;
}

static PyObject *identify(PyObject *self, PyObject *unused) {
  (void)unused;
  const doall_device *device = doall_context_device(((Context *)self)->context);
  return Py_BuildValue("NN", native_text(device->name), native_text(device->platform));
}

static PyObject *trim(PyObject *self, PyObject *unused) {
  (void)unused;
  Context *context = (Context *)self;
  if (!context_begin_turn(context)) return NULL;
  doall_context_trim(context->context);
  context_end_turn(context);
  Py_RETURN_NONE;
}

// A child has none of its parent's threads: neither a driver's workers, nor one that was in a call.
static PyObject *note_fork(PyObject *self, PyObject *unused) {
  (void)unused;
  Context *context = (Context *)self;
  bool interprets = doall_context_device(context->context)->kind == DOALL_DEVICE_INTERPRETER;
  if (interprets && PyThread_acquire_lock(context->turn, NOWAIT_LOCK))
    PyThread_release_lock(context->turn);
  else
    context->abandoned = true;
  Py_RETURN_NONE;
}

static PyMethodDef methods[] = {
    {"compile", entry_compile, METH_O, NULL},    {"upload", array_upload, METH_O, NULL},
    {"identify", identify, METH_NOARGS, NULL},   {"trim", trim, METH_NOARGS, NULL},
    {"note_fork", note_fork, METH_NOARGS, NULL}, {0},
};

static PyType_Slot slots[] = {
    {Py_tp_new, create}, {Py_tp_dealloc, deallocate}, {Py_tp_methods, methods}, {0}};

PyType_Spec context_spec = {"doall._native.Context", sizeof(Context), 0, Py_TPFLAGS_DEFAULT, slots};
