// What a compiled program and the runtime know of each other. Generated C and the interpreter use this
// header; applications use runtime.h.
#ifndef DOALL_PROGRAM_H
#define DOALL_PROGRAM_H

#include "doall/types.h"

// A program's own arrays may have a few more dimensions than the language's, for workers, pieces and lanes.
#define DOALL_MAX_STORED_RANK (DOALL_MAX_RANK + 3)

typedef struct doall_array doall_array;
typedef struct doall_call doall_call;

// A place in the source where a run can fail. It is reported as
// "POSITION: error: MESSAGE[: TEXT]\nEXCERPT".
typedef struct {
  const char *position; // FILE:LINE:COL
  const char *message;  // the compiler's words; {} is the next value as an i64, and {u} as a u64
  const char *text;     // the user's words, never interpreted, or NULL
  const char *excerpt;  // the source line with a caret under it; every line ends in a newline
} doall_site;

#define DOALL_SITE_VALUES 6

// The first argument of every kernel is a status record of this many 64-bit words, zero until a failure.
// The low 32 bits of word 0 are 1 plus the index of the site that failed first, and its values start at
// word 1. The low 32 bits of the ticket word deal tasks to workers; each kernel leaves them zero.
#define DOALL_STATUS_WORDS 32
#define DOALL_STATUS_TICKET 16

typedef enum {
  DOALL_READ = 1,
  DOALL_WRITE = 2, // elements that are not written keep their values
  // Only of a spread program's launch: the kernel may be given part of the array. It takes one more argument,
  // the i64 index of the element at which that part starts.
  DOALL_WINDOW = 4,
} doall_mode;

// A kernel argument: an array with the union of its modes or, where `array` is NULL, `size` bytes of `value`.
typedef struct {
  doall_array *array;
  int mode;
  int size;
  doall_scalar value;
} doall_argument;

// What an access does to a location, for the claims that are checked as they run.
typedef enum {
  DOALL_ACCESS_READ,
  DOALL_ACCESS_WRITE,
  DOALL_ACCESS_ADD,
  DOALL_ACCESS_MULTIPLY,
  DOALL_ACCESS_AND,
  DOALL_ACCESS_OR,
  DOALL_ACCESS_XOR,
  DOALL_ACCESS_MIN,
  DOALL_ACCESS_MAX,
} doall_access;

// One task of a fork.
typedef struct {
  double work; // an estimate, in simple operations
  bool open;   // data decides when it ends
  bool prints;
  int after_count;
  const int *after; // the earlier tasks that it waits for
} doall_task;

// Tasks that may run side by side, or one after another in their order. The program brings the threads.
typedef struct doall_fork {
  int count;
  const doall_task *tasks; // NULL when none waits for another
  // Runs one task, with services of its own. It may use every array of the function that forked, and those
  // that it leaves pass to that function.
  bool (*run)(doall_call *, const struct doall_fork *, int task);
  // Calls `lead` with the size of a new team of at most `threads`, and returns when every offer is over.
  void (*gather)(int threads, void (*lead)(void *, int size), void *);
  // Has an idle thread of the team call `serve`.
  void (*offer)(void (*serve)(void *), void *);
  int64_t overlap; // afterwards, the nanoseconds of work that lay beside the longest task
} doall_fork;

// A *spread* program runs at several places at once, or streams its arrays through a device.

typedef enum {
  DOALL_SPLIT_SHARES = 1,   // the loop writes cells
  DOALL_SPLIT_ORDERED = 2,  // its blocks must be combined in order
  DOALL_SPLIT_IN_TURN = 4,  // each block goes on from the cells that the one before leaves
  DOALL_SPLIT_CAN_FAIL = 8, // it has checks
} doall_split_trait;

typedef enum {
  DOALL_STEP_DONE,
  DOALL_STEP_RUN,         // the iterations from `first` up to `end`
  DOALL_STEP_RUN_ON_HOST, // the same, without a launch
  DOALL_STEP_RESET,       // set the cells to their identities
  DOALL_STEP_SHARE,       // offer the cells, gather, and combine those of the places from `first` up to `end`
} doall_step;

// In place of an access: a kernel may pass over these rows, but nothing depends on their values.
#define DOALL_NEED_ROOM (-1)

typedef struct {
  // Declares that the next statement makes a doall_access to some rows, which are indices of the first
  // dimension: slope * i + below to slope * i + above, in each iteration i from `from` to `to`. On a `ring`
  // they are taken modulo the extent. An update stands for those that collide; any other is a write.
  bool (*need)(doall_call *, doall_array *, int64_t access, int64_t from, int64_t to, int64_t slope,
               int64_t below, int64_t above, int64_t ring);
  // The statement is one that every place runs.
  bool (*hold)(doall_call *);
  // The statement is a parallel loop, with a union of doall_split_trait. Its steps follow.
  bool (*split)(doall_call *, int64_t low, int64_t high, int64_t traits);
  bool (*next)(doall_call *, int64_t *step, int64_t *first, int64_t *end);
  bool (*offer)(doall_call *, const void *cell, int64_t size);
  bool (*gather)(doall_call *);
  bool (*take)(doall_call *, int64_t place, int64_t index, void *cell, int64_t size);
} doall_spread;

// One call of an entry point. The services are reached through it, so a program links to nothing.
// A service that returns false or NULL has recorded the error: the program returns false at once, and the
// runtime releases whatever the call still owns.
struct doall_call {
  int64_t workers;          // the device's compute units
  const char *stack_limit;  // a recursive function fails when its frame is below this address
  const volatile int *stop; // once this is not zero, the program should return false; it need record no error

  // A row-major array with undefined contents, owned by the call. It is aligned to 64 bytes or more.
  doall_array *(*create)(doall_call *, const doall_site *, doall_type, int rank, const int64_t *shape);
  void (*release)(doall_call *, doall_array *);
  // Exchanges the contents of two arrays of one type and shape, without moving data.
  void (*swap)(doall_call *, doall_array *, doall_array *);
  // Cuts an array that the call owns down to its first `length` rows.
  void (*shorten)(doall_call *, doall_array *, int64_t length);
  const int64_t *(*shape)(const doall_array *);
  // The elements on the host, valid until the array is next launched with, swapped or released. This waits
  // for the kernels in the way, and fails if one of them did. It is not NULL for an empty array.
  void *(*acquire)(doall_call *, doall_array *, int mode);
  // Queues `groups` work-groups of `group_size` items, in one dimension. The runtime adds the status record.
  bool (*launch)(doall_call *, int kernel, int64_t groups, int group_size, const doall_argument *, int count);
  // Records a failure at a site, unless a queued kernel has failed before it. It returns false.
  bool (*fail)(doall_call *, const doall_site *, const int64_t *values);

  // A printed line is its items, with a space between them. These fail if a queued kernel has.
  bool (*print_text)(doall_call *, const char *text);
  bool (*print_value)(doall_call *, doall_type, int rank, const int64_t *shape, const void *elements);
  bool (*print_end)(doall_call *);

  // Claims nest. The text of a claim's site is its loop variable, or NULL for a par; that of an access's
  // site is the name of the array. A step starts an iteration, or the statement on line `iteration`.
  bool (*claim_begin)(doall_call *, const doall_site *);
  void (*claim_step)(doall_call *, int64_t iteration);
  bool (*claim_access)(doall_call *, const doall_site *, doall_access, const void *address, int rank,
                       const int64_t *index);
  // Forgets earlier accesses to memory that now belongs to a new variable.
  void (*claim_forget)(doall_call *, const void *address, size_t bytes);
  void (*claim_end)(doall_call *);

  int64_t share; // about how many tasks are still wanted of this call or task
  int abandoned; // as `stop`, but set in a task when another has failed
  // Returns once every task has ended or, after a failure, given up.
  bool (*fork)(doall_call *, doall_fork *);

  const doall_spread *spread; // only for a program that `spreads`
};

// A parameter or a result. One of rank 0 is passed as a scalar.
typedef struct {
  const char *name;
  doall_type type;
  int rank;
  bool inout;
} doall_parameter;

typedef union {
  doall_scalar scalar;
  doall_array *array;
} doall_value;

// The source lines that a kernel was made from, in order. A kernel of the library has none, and no file.
typedef struct {
  const char *file;
  const int *lines;
  int line_count;
} doall_kernel_origin;

// An entry point. Generated C exports one of these, under the name `doall_entry`.
typedef struct doall_program {
  const char *name;
  const doall_parameter *parameters, *results;
  int parameter_count, result_count;
  const doall_site *sites;
  int site_count;
  const char *kernel_source; // OpenCL C, or NULL when there are no kernels
  const char *const *kernel_names;
  const doall_kernel_origin *kernel_origins;
  int kernel_count;
  bool kernels_can_fail; // otherwise the status record need never be read
  bool kernels_use_f64;
  bool spreads;
  bool recursive; // it needs a large stack, and `stack_limit`
  // The arguments have the declared types and ranks, and no inout array overlaps another argument. An inout
  // scalar is updated in place. A result array is one that the call owns, and passes to the caller.
  bool (*run)(doall_call *, const struct doall_program *, doall_value *arguments, doall_value *results);
} doall_program;

#endif
