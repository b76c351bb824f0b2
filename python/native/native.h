// What the files of the extension module doall._native share.
#ifndef DOALL_PYTHON_NATIVE_H
#define DOALL_PYTHON_NATIVE_H

#define PY_SSIZE_T_CLEAN
#include <Python.h>

#include "doall/compiler.h"

// The module's state, which any of its types leads to.
typedef struct {
  PyTypeObject *context_type, *array_type, *entry_type;
  // These come from Python, so that the extension depends on no version of NumPy.
  PyObject *ndarray, *asarray, *copy;
  PyObject *scalar_types[DOALL_TYPE_COUNT];
  PyObject *make_error;   // from a status and a message
  PyObject *device_array; // the public class, from an Array
  PyObject *get_signal, *interrupt_handler;
} State;

static inline State *state_of(void *object) { return PyType_GetModuleState(Py_TYPE((PyObject *)object)); }

// Raises the error as an exception, clears it, and returns NULL.
PyObject *native_raise(const State *state, doall_error *error);
// Text for a person, whatever bytes it holds.
PyObject *native_text(const char *text);
// The type of a buffer's elements, if they are in this machine's byte order.
bool native_element_type(const Py_buffer *view, doall_type *type);
// Frees an object of one of the module's types.
void native_free(PyObject *object);

// Contexts

// Something to release once no call is running.
typedef struct Orphan {
  doall_array *array;
  doall_module *module;
  struct Orphan *next;
} Orphan;

// The runtime's own lock cannot be waited for safely while holding the GIL, and cannot be interrupted. So
// every use of a context is made in a turn. The fields are guarded by the GIL.
typedef struct {
  PyObject ob_base;
  doall_context *context;
  PyThread_type_lock turn;
  unsigned long holder; // the thread whose turn it is, or 0
  Orphan *orphans;
  bool abandoned; // it belongs to the parent of this process
  volatile int stop;
  PyObject *lines;      // a list of those printed and not yet written
  bool holds_lines;     // until the call ends
  PyObject *failure[3]; // the exception that writing one raised
} Context;

extern PyType_Spec context_spec;

// Returns false with an exception.
bool context_begin_turn(Context *context);
void context_end_turn(Context *context);
// Releases either or both, now or at the end of the current turn.
void context_discard(Context *context, doall_array *array, doall_module *module);
// Calls a function without the GIL, in a turn that the caller has. It returns false with an exception.
bool context_call(Context *context, doall_function *function, doall_value *arguments, doall_value *results);

// Ctrl-C

// If Ctrl-C would raise KeyboardInterrupt in this thread, it also sets the flag until interrupt_disarm.
bool interrupt_arm(const State *state, volatile int *flag);
void interrupt_disarm(void);
// Names the thread that Python runs its signal handlers in.
PyObject *interrupt_set_main_thread(PyObject *module, PyObject *thread);

// Arrays

typedef struct {
  PyObject ob_base;
  Context *context;
  doall_array *array;
  void *elements; // NULL unless it is the memory of a NumPy array
} Array;

extern PyType_Spec array_spec;

// Each takes the runtime's array. The first gives a DeviceArray, and the second an ndarray. Call them in a
// turn.
PyObject *array_keep_on_device(Context *context, doall_array *array);
PyObject *array_to_numpy(Context *context, doall_array *array);
PyObject *array_upload(PyObject *context, PyObject *source);

// Sources

// Options point into the tuple (path, text, entry, defines, mapping, strict_fp). Release them after a
// success.
bool source_options(PyObject *request, doall_compile_options *options);
void source_release(doall_compile_options *options);
PyObject *source_describe(PyObject *module, PyObject *request);
PyObject *source_listing(PyObject *module, PyObject *request);
PyObject *source_page(PyObject *module, PyObject *request);

// Entry points

extern PyType_Spec entry_spec;

PyObject *entry_compile(PyObject *context, PyObject *request);

#endif
