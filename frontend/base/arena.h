// Memory that lives as long as one compilation, and growing lists inside it.
#ifndef DOALL_ARENA_H
#define DOALL_ARENA_H

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

// A zeroed Arena is empty. Its owner sets `exhausted`, where allocation jumps to when memory runs out.
typedef struct {
  struct ArenaChunk *chunks;
  char *next, *end;
  jmp_buf *exhausted;
} Arena;

void *arena_allocate(Arena *arena, size_t bytes); // zeroed
void *arena_copy(Arena *arena, const void *source, size_t bytes);
char *arena_format(Arena *arena, const char *format, ...) __attribute__((format(printf, 2, 3)));
char *arena_format_list(Arena *arena, const char *format, va_list arguments);
void arena_release(Arena *arena);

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
