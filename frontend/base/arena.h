// Memory that lives as long as one compilation, and growing lists inside it.
#ifndef DOALL_ARENA_H
#define DOALL_ARENA_H

#include <setjmp.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>

enum { ARENA_LIMIT_MIB = 1536 };

// A zeroed Arena is empty. Its owner sets `exhausted`, where allocation jumps to when memory runs out, or
// when the arena and those nested in it would pass the limit.
typedef struct Arena {
  struct ArenaChunk *chunks;
  char *next, *end;
  jmp_buf *exhausted;
  size_t bytes;
  struct Arena *outer;  // the arena that it is nested in, or NULL
  struct Arena *nested; // the latest one that is open inside it, or inside `outer` before it
  char *reserve;        // memory for the nested arenas to finish with
  size_t reserve_used;
  bool starved; // the reserve is in use, so the jump is due
} Arena;

void *arena_allocate(Arena *arena, size_t bytes); // zeroed
void *arena_copy(Arena *arena, const void *source, size_t bytes);
char *arena_format(Arena *arena, const char *format, ...) __attribute__((format(printf, 2, 3)));
char *arena_format_list(Arena *arena, const char *format, va_list arguments);
void arena_release(Arena *arena);
bool arena_is_full(const Arena *arena);

// A nested arena is for work that holds objects of another library, which a jump would leak. While one is
// open, both arenas live on a reserve when memory runs out, and the jump waits for the last to be closed.
// `nested` must lie in the memory of `outer`.
void arena_open(Arena *nested, Arena *outer);
void arena_close(Arena *nested);

#define NEW(arena, type) ((type *)arena_allocate(arena, sizeof(type)))
#define NEW_ARRAY(arena, type, count) ((type *)arena_allocate(arena, sizeof(type) * (size_t)(count)))

// A zeroed list is empty.
#define LIST(type)                                                                                           \
  struct {                                                                                                   \
    type *items;                                                                                             \
    int count, capacity;                                                                                     \
  }

void *arena_grow(Arena *arena, void *items, int count, int *capacity, size_t item_size);

// `item` is evaluated first, so it may itself push to the list.
#define PUSH(arena, list, ...)                                                                               \
  do {                                                                                                       \
    __typeof__(*(list).items) pushed_ = (__VA_ARGS__);                                                       \
    (list).items = arena_grow(arena, (list).items, (list).count, &(list).capacity, sizeof pushed_);          \
    (list).items[(list).count++] = pushed_;                                                                  \
  } while (0)

// Runs a statement with `name` pointing at each item. The list must not grow meanwhile.
#define EACH(name, list)                                                                                     \
  for (__typeof__(*(list).items) *name = (list).items; name && name < (list).items + (list).count; name++)

// A growing string; `text` is NULL until something is appended.
typedef struct {
  char *text;
  size_t length, capacity;
} Text;

void text_append(Arena *arena, Text *text, const char *format, ...) __attribute__((format(printf, 3, 4)));

#endif
