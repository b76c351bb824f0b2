// The state that the parts of the emitter share. An Emitter fills two Modules, the host's C and the device's
// OpenCL C, and a Writer writes one function of either.
#ifndef DOALL_WRITER_H
#define DOALL_WRITER_H

#include "frontend/ir/build.h"
#include "frontend/ir/walk.h"
#include "kernels/kernels.h"

typedef LIST(const char *) Strings;

typedef struct {
  bool opencl;
  const Core *core;
  Strings helpers; // the library's macros to instantiate, each after those that it calls
  unsigned lanes;  // the union of the vector sizes in use
  bool uses_f64;
  Text skeletons, declarations, functions;
} Module;

typedef struct {
  const char *name;
  const char *text; // what follows the name, to find a kernel that is written twice; NULL for a skeleton's
  const char *code; // all of it, as it was written; likewise
} Kernel;

// The copies that a recursive function may have.
typedef enum {
  VERSION_PLAIN,
  VERSION_FORKING, // for the top of a recursion, while more tasks are wanted
  VERSION_SHALLOW, // for the bottom, where its calls need no tests
  VERSION_COUNT,
} Version;

// How a recursive function is called.
typedef struct {
  IrFunction *function;
  const char *names[VERSION_COUNT]; // NULL for a version that it lacks
  bool launches; // it or one that it calls does, so it takes the runtime's arrays rather than pointers
} Callee;

typedef struct {
  Unit *unit;
  const Target *target;
  IrFunction *entry;
  Module host, device;
  Strings globals; // the names of functions
  LIST(doall_site) sites;
  LIST(Kernel) kernels;
  EmittedLaunches launches;
  LIST(Callee) callees;
  IrVars spaced; // the strided parameters whose last stride is not always 1
  bool kernels_can_fail;
  int fork_count;
} Emitter;

// What a variable is called in one function, and where its elements are.
typedef struct {
  const char *name;   // of a value or a cell, or of the pointer to the elements
  const char *handle; // the runtime's array; NULL when the pointer is always valid
  bool indirect;      // a cell that is reached through a pointer
  IrExpr *offset;     // of a section's first element, or NULL
  IrExpr *extent[IR_MAX_RANK];
  IrExpr *stride[IR_MAX_RANK]; // only when the variable is strided
} Binding;

// A pointer to the elements of a runtime array that is in scope, and the modes for which it is still valid.
typedef struct {
  IrVar *var;
  int modes;
} Pointer;
typedef LIST(Pointer) Pointers;

typedef struct {
  const char *stem, *name;
  int number;                     // among those of its stem
  int earlier_stem, earlier_name; // the next in the chains of its two buckets
} Name;

// Hash chains through a writer's names. A link is an index plus one, or zero at the end.
enum { NAME_BUCKETS = 256 };
typedef struct {
  int stems[NAME_BUCKETS], names[NAME_BUCKETS];
  int count; // of the names in the chains, the last of which may have left their scope since
} NameIndex;

// A statement that is being written.
typedef struct Enclosing {
  struct Enclosing *outer;
  const IrStmt *stmt;
  bool last;         // in its block
  int owned;         // how many arrays the function owned before it
  const char *label; // of a scope, once a goto needs one
} Enclosing;

typedef struct {
  Emitter *emitter;
  Unit *unit;
  Module *module;
  const Callee *callee; // NULL unless this is a recursive function
  Version version;
  bool repeated;    // it is the tasks of a fork that may be met often
  bool overlapping; // two of its arrays may share elements
  bool outlined;    // it is one loop nest of a host function
  bool streams;     // it has stored past the cache
  Text text;
  int depth;
  int cited_line;
  IrMap bindings;
  LIST(Name) names; // those in scope
  NameIndex index;
  int label_count;
  IrVars owned; // the runtime's arrays to release, in order of creation
  Pointers pointers;
  Enclosing *enclosing;
} Writer;

#define FORMAT(w, ...) arena_format(&(w)->unit->arena, __VA_ARGS__)
#define APPEND(w, text, ...) text_append(&(w)->unit->arena, text, __VA_ARGS__)

// A writer for a new function that, if `outer` is not NULL, is a part of that one.
Writer writer_start(Emitter *emitter, Module *module, const Writer *outer);
void writer_line(Writer *w, const char *format, ...) __attribute__((format(printf, 2, 3)));
// Writes the source line of a statement as a comment, unless it was the last one cited.
void writer_cite(Writer *w, const IrStmt *stmt);
// Adds to a list that is separated by commas.
void writer_item(Writer *w, Text *list, const char *format, ...) __attribute__((format(printf, 3, 4)));
static inline const char *text_of(Text text) { return text.text ? text.text : ""; }

// Adds a line to the module's helpers, unless it is there.
void writer_need(Writer *w, const char *format, ...) __attribute__((format(printf, 2, 3)));
// The index of a statement's site in the program's table.
int writer_site(Writer *w, const IrStmt *stmt);

// An identifier like `hint` that means nothing else until the end of the block.
const char *writer_name(Writer *w, const char *hint);
const char *writer_global_name(Writer *w, const char *hint);
// Names a variable. One that is `handled` is an array of the runtime.
Binding *writer_bind(Writer *w, IrVar *var, bool handled);
Binding *writer_binding(const Writer *w, const IrVar *var);

// The type of a value, and of an element in memory.
const char *writer_type(Writer *w, doall_type type, int lanes);
const char *writer_element_type(Writer *w, doall_type type);
// The integer type whose vectors hold masks that are kept in variables.
doall_type writer_mask_type(const Writer *w, int lanes);
// The address space of an array, as OpenCL spells it; all the host's memory is global.
const char *writer_space(const Writer *w, const IrVar *var);

#endif
