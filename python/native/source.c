// What the compiler can tell about a source without a device.
#include "python/native/native.h"

#include "doall/explain.h"

bool source_options(PyObject *request, doall_compile_options *options) {
  *options = (doall_compile_options){0};
  PyObject *defines = NULL;
  int mapping = 0, strict_fp = 0;
  if (!PyArg_Parse(request, "(yyzO!ip)", &options->path, &options->text, &options->entry, &PyTuple_Type,
                   &defines, &mapping, &strict_fp))
    return false;
  options->mapping = (doall_mapping)mapping;
  options->strict_fp = strict_fp;
  options->define_count = (int)PyTuple_GET_SIZE(defines);
  const char **words = PyMem_New(const char *, (size_t)options->define_count + 1);
  options->defines = words;
  if (!words) PyErr_NoMemory();
  for (int index = 0; index < options->define_count && !PyErr_Occurred(); index++)
    PyArg_Parse(PyTuple_GET_ITEM(defines, index), "s", &words[index]);
  if (PyErr_Occurred()) source_release(options);
  return !PyErr_Occurred();
}

void source_release(doall_compile_options *options) { PyMem_Free((void *)options->defines); }

typedef void *Question(const doall_compile_options *options, doall_error *error);

// Asks the compiler, without the GIL. It returns NULL with an exception.
static void *ask(PyObject *module, PyObject *request, Question *question) {
  doall_compile_options options;
  if (!source_options(request, &options)) return NULL;
  doall_error error = {0};
  PyThreadState *thread = PyEval_SaveThread();
  void *answer = question(&options, &error);
  PyEval_RestoreThread(thread);
  source_release(&options);
  return answer ? answer : native_raise(PyModule_GetState(module), &error);
}

static void *ask_description(const doall_compile_options *options, doall_error *error) {
  return doall_describe(options, error);
}

static void *ask_explanation(const doall_compile_options *options, doall_error *error) {
  return doall_explain(options, error);
}

static void *ask_page(const doall_compile_options *options, doall_error *error) {
  return doall_explain_html(options, error);
}

static PyObject *list_parameters(const State *state, const doall_parameter *parameters, int count) {
  PyObject *list = PyList_New(count);
  for (int index = 0; list && index < count; index++) {
    const doall_parameter *parameter = &parameters[index];
    PyObject *item = Py_BuildValue("sOiN", parameter->name, state->scalar_types[parameter->type],
                                   parameter->rank, PyBool_FromLong(parameter->inout));
    if (!item || PyList_SetItem(list, index, item) != 0) Py_CLEAR(list);
  }
  return list;
}

static PyObject *list_functions(const State *state, const doall_description *description) {
  PyObject *list = PyList_New(description->function_count);
  for (int index = 0; list && index < description->function_count; index++) {
    const doall_signature *function = &description->functions[index];
    PyObject *item = Py_BuildValue("sNNNN", function->name, native_text(function->declaration),
                                   native_text(function->comment),
                                   list_parameters(state, function->parameters, function->parameter_count),
                                   list_parameters(state, function->results, function->result_count));
    if (!item || PyList_SetItem(list, index, item) != 0) Py_CLEAR(list);
  }
  return list;
}

PyObject *source_describe(PyObject *module, PyObject *request) {
  doall_description *description = ask(module, request, ask_description);
  if (!description) return NULL;
  PyObject *result = Py_BuildValue("NzN", native_text(description->comment),
                                   description->default_entry ? description->default_entry->name : NULL,
                                   list_functions(PyModule_GetState(module), description));
  doall_description_release(description);
  return result;
}

PyObject *source_listing(PyObject *module, PyObject *request) {
  doall_explanation *explanation = ask(module, request, ask_explanation);
  PyObject *listing = explanation ? native_text(explanation->listing) : NULL;
  doall_explanation_release(explanation);
  return listing;
}

PyObject *source_page(PyObject *module, PyObject *request) {
  char *text = ask(module, request, ask_page);
  PyObject *page = text ? native_text(text) : NULL;
  free(text);
  return page;
}
