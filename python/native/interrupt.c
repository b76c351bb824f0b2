// Python's own handler only notes a signal, to act on once the call has returned. So during a call another
// stands in for it, which stops the program too.
#include "python/native/native.h"

#include <signal.h>

// A handler can reach only globals. Only the main thread changes them.
static volatile int *volatile armed_flag;
static struct sigaction displaced;
static unsigned long main_thread;

static void on_interrupt(int number) {
  (void)number;
  PyErr_SetInterrupt();
  volatile int *flag = armed_flag;
  if (flag) *flag = 1;
}

// An application with a handler of its own may not want the call to be lost, so that one is left alone.
static bool raises_keyboard_interrupt(const State *state) {
  PyObject *number = PyLong_FromLong(SIGINT);
  PyObject *handler = number ? PyObject_CallOneArg(state->get_signal, number) : NULL;
  bool raises = handler == state->interrupt_handler;
  if (!handler) PyErr_Clear();
  Py_XDECREF(number);
  Py_XDECREF(handler);
  return raises;
}

bool interrupt_arm(const State *state, volatile int *flag) {
  if (PyThread_get_thread_ident() != main_thread || armed_flag || !raises_keyboard_interrupt(state))
    return false;
  armed_flag = flag;
  sigaction(SIGINT, &(struct sigaction){.sa_handler = on_interrupt, .sa_flags = SA_RESTART}, &displaced);
  return true;
}

void interrupt_disarm(void) {
  sigaction(SIGINT, &displaced, NULL);
  armed_flag = NULL;
}

PyObject *interrupt_set_main_thread(PyObject *module, PyObject *thread) {
  (void)module;
  main_thread = PyLong_AsUnsignedLong(thread);
  return PyErr_Occurred() ? NULL : Py_NewRef(Py_None);
}
