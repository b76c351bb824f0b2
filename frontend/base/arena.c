#include "frontend/base/arena.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { CHUNK_BYTES = 1 << 16, ALIGNMENT = 16 };

struct ArenaChunk {
  _Alignas(ALIGNMENT) struct ArenaChunk *previous;
};

void *arena_allocate(Arena *arena, size_t bytes) {
  bytes = (bytes / ALIGNMENT + 1) * ALIGNMENT;
  if (!arena->next || bytes > (size_t)(arena->end - arena->next)) {
    size_t room = bytes > CHUNK_BYTES ? bytes : CHUNK_BYTES;
    struct ArenaChunk *chunk = calloc(1, sizeof *chunk + room);
    if (!chunk) longjmp(*arena->exhausted, 1);
    chunk->previous = arena->chunks;
    arena->chunks = chunk;
    arena->next = (char *)(chunk + 1);
    arena->end = arena->next + room;
  }
  arena->next += bytes;
  return arena->next - bytes;
}

void *arena_copy(Arena *arena, const void *source, size_t bytes) {
  void *copy = arena_allocate(arena, bytes);
  return bytes ? memcpy(copy, source, bytes) : copy;
}

char *arena_format_list(Arena *arena, const char *format, va_list arguments) {
  va_list again;
  va_copy(again, arguments);
  size_t size = (size_t)vsnprintf(NULL, 0, format, again) + 1;
  va_end(again);
  char *text = arena_allocate(arena, size);
  vsnprintf(text, size, format, arguments);
  return text;
}

char *arena_format(Arena *arena, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  char *text = arena_format_list(arena, format, arguments);
  va_end(arguments);
  return text;
}

void arena_release(Arena *arena) {
  while (arena->chunks) {
    struct ArenaChunk *previous = arena->chunks->previous;
    free(arena->chunks);
    arena->chunks = previous;
  }
  arena->next = arena->end = NULL;
}

void *arena_grow(Arena *arena, void *items, int count, int *capacity, size_t item_size) {
  if (count < *capacity) return items;
  *capacity = count ? 2 * count : 4;
  void *larger = arena_allocate(arena, (size_t)*capacity * item_size);
  return count ? memcpy(larger, items, (size_t)count * item_size) : larger;
}

void text_append(Arena *arena, Text *text, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  size_t added = (size_t)vsnprintf(NULL, 0, format, arguments);
  va_end(arguments);
  if (text->length + added >= text->capacity) {
    text->capacity = 2 * (text->length + added) + 64;
    char *larger = arena_allocate(arena, text->capacity);
    text->text = text->length ? memcpy(larger, text->text, text->length) : larger;
  }
  va_start(arguments, format);
  vsnprintf(text->text + text->length, added + 1, format, arguments);
  va_end(arguments);
  text->length += added;
}
