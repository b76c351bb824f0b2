#include "frontend/base/arena.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

enum { CHUNK_BYTES = 1 << 16, ALIGNMENT = 16, RESERVE_BYTES = 32 << 20 };

struct ArenaChunk {
  _Alignas(ALIGNMENT) struct ArenaChunk *previous;
};

bool arena_is_full(const Arena *arena) { return arena->bytes > (size_t)ARENA_LIMIT_MIB << 20; }

static char *take_reserve(Arena *root, size_t bytes) {
  if (!root->nested || bytes > RESERVE_BYTES - root->reserve_used) longjmp(*root->exhausted, 1);
  root->starved = true;
  root->reserve_used += bytes;
  return root->reserve + root->reserve_used - bytes;
}

static char *take_chunk(Arena *arena, size_t bytes) {
  Arena *root = arena->outer ? arena->outer : arena;
  root->bytes += bytes;
  struct ArenaChunk *chunk = arena_is_full(root) ? NULL : calloc(1, sizeof *chunk + bytes);
  if (!chunk) return take_reserve(root, bytes);
  if (arena != root) arena->bytes += bytes;
  chunk->previous = arena->chunks;
  arena->chunks = chunk;
  return (char *)(chunk + 1);
}

void *arena_allocate(Arena *arena, size_t bytes) {
  bytes = (bytes / ALIGNMENT + 1) * ALIGNMENT;
  if (bytes > CHUNK_BYTES / 4) return take_chunk(arena, bytes);
  if (!arena->next || bytes > (size_t)(arena->end - arena->next)) {
    arena->next = take_chunk(arena, CHUNK_BYTES);
    arena->end = arena->next + CHUNK_BYTES;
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

static void free_chunks(Arena *arena) {
  while (arena->chunks) {
    struct ArenaChunk *previous = arena->chunks->previous;
    free(arena->chunks);
    arena->chunks = previous;
  }
}

void arena_release(Arena *arena) {
  for (Arena *nested = arena->nested; nested; nested = nested->nested) free_chunks(nested);
  free_chunks(arena);
  if (arena->reserve) munmap(arena->reserve, RESERVE_BYTES);
  *arena = (Arena){.exhausted = arena->exhausted};
}

void arena_open(Arena *nested, Arena *outer) {
  if (!outer->reserve) {
    void *pages = mmap(NULL, RESERVE_BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (pages == MAP_FAILED) longjmp(*outer->exhausted, 1);
    outer->reserve = pages;
  }
  *nested = (Arena){.outer = outer, .nested = outer->nested};
  outer->nested = nested;
}

void arena_close(Arena *nested) {
  Arena *outer = nested->outer, **link = &outer->nested;
  while (*link != nested) link = &(*link)->nested;
  *link = nested->nested;
  free_chunks(nested);
  // A starved arena keeps its count, which tells whether the limit was the cause.
  if (!outer->starved) outer->bytes -= nested->bytes;
  if (outer->starved && !outer->nested) longjmp(*outer->exhausted, 1);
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
