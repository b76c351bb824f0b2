// Each open claim has a shadow table, with a record for every address that it has seen. Steps are numbered
// through the whole run, so a table is emptied by noting the number at which its claim began.
#include "runtime/claims.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { WORD_BYTES = 8, PAGE_WORDS = 64, PAGE_BYTES = WORD_BYTES * PAGE_WORDS, FIRST_BUCKETS = 4 };

// What the first step to touch a location did with it. A later step that does not conflict does the same,
// so nothing more need be kept.
typedef struct {
  uint64_t step;
  int64_t iteration;
  const doall_site *site[2]; // the second is NULL unless the step made two kinds of access
  unsigned char access[2];
} Record;

// A page holds the addresses that lie at one offset within their words, so it is full for every type.
typedef struct Page {
  uintptr_t key;
  struct Page *next;
  Record records[PAGE_WORDS];
} Page;

typedef struct {
  const doall_site *site;
  uint64_t first_step, step;
  int64_t iteration;
  Page **buckets;
  size_t bucket_count, page_count;
} Level;

struct Claims {
  Level *levels;
  int depth, capacity;
  uint64_t steps;
  char *message;
};

Claims *claims_create(void) { return calloc(1, sizeof(Claims)); }

void claims_release(Claims *claims) {
  if (!claims) return;
  for (Level *level = claims->levels; level && level < claims->levels + claims->capacity; level++) {
    for (size_t i = 0; i < level->bucket_count; i++)
      for (Page *page = level->buckets[i], *next; page; page = next) {
        next = page->next;
        free(page);
      }
    free((void *)level->buckets);
  }
  free(claims->levels);
  free(claims->message);
  free(claims);
}

const char *claims_message(const Claims *claims) {
  return claims->message ? claims->message : "error: too little memory to check a claim\n";
}

static bool fail_with(Claims *claims, char *message) {
  free(claims->message);
  claims->message = message;
  return false;
}

static bool fail_for_memory(Claims *claims, const doall_site *site) {
  char *message;
  int length = asprintf(&message, "%s: error: too little memory to check this claim\n%s", site->position,
                        site->excerpt);
  return fail_with(claims, length < 0 ? NULL : message);
}

bool claims_begin(Claims *claims, const doall_site *site) {
  if (claims->depth == claims->capacity) {
    int capacity = 2 * claims->capacity + 2;
    Level *levels = realloc(claims->levels, (size_t)capacity * sizeof *levels);
    if (!levels) return fail_for_memory(claims, site);
    memset(levels + claims->capacity, 0, (size_t)(capacity - claims->capacity) * sizeof *levels);
    claims->levels = levels;
    claims->capacity = capacity;
  }
  Level *level = &claims->levels[claims->depth++];
  level->site = site;
  level->first_step = level->step = ++claims->steps;
  return true;
}

void claims_step(Claims *claims, int64_t iteration) {
  Level *level = &claims->levels[claims->depth - 1];
  level->step = ++claims->steps;
  level->iteration = iteration;
}

void claims_end(Claims *claims) { claims->depth--; }

static uintptr_t page_key(uintptr_t address) { return address - address % PAGE_BYTES + address % WORD_BYTES; }

static Page **bucket_of(const Level *level, uintptr_t key) {
  return &level->buckets[((uint64_t)key * UINT64_C(0x9e3779b97f4a7c15) >> 32) & (level->bucket_count - 1)];
}

static Page *find_page(const Level *level, uintptr_t key) {
  Page *page = level->bucket_count ? *bucket_of(level, key) : NULL;
  while (page && page->key != key) page = page->next;
  return page;
}

static void link_page(Level *level, Page *page) {
  Page **bucket = bucket_of(level, page->key);
  page->next = *bucket;
  *bucket = page;
}

static bool grow_buckets(Level *level) {
  Page **old = level->buckets;
  size_t old_count = level->bucket_count, count = old_count ? 2 * old_count : FIRST_BUCKETS;
  Page **buckets = (Page **)calloc(count, sizeof *buckets);
  if (!buckets) return false;
  level->buckets = buckets;
  level->bucket_count = count;
  for (size_t i = 0; i < old_count; i++)
    for (Page *page = old[i], *next; page; page = next) {
      next = page->next;
      link_page(level, page);
    }
  free((void *)old);
  return true;
}

static Record *record_of(Level *level, uintptr_t address) {
  Page *page = find_page(level, page_key(address));
  if (!page) {
    if (level->page_count == level->bucket_count && !grow_buckets(level)) return NULL;
    page = calloc(1, sizeof *page);
    if (!page) return NULL;
    page->key = page_key(address);
    link_page(level, page);
    level->page_count++;
  }
  return &page->records[address % PAGE_BYTES / WORD_BYTES];
}

static void forget_range(const Level *level, uintptr_t start, uintptr_t end) {
  for (uintptr_t base = start - start % PAGE_BYTES; base < end; base += PAGE_BYTES)
    for (uintptr_t key = base; key < base + WORD_BYTES; key++) {
      Page *page = find_page(level, key);
      for (uintptr_t word = 0; page && word < PAGE_WORDS; word++) {
        uintptr_t address = key + word * WORD_BYTES;
        if (start <= address && address < end) page->records[word].step = 0;
      }
    }
}

void claims_forget(Claims *claims, const void *address, size_t bytes) {
  for (int i = 0; i < claims->depth; i++)
    forget_range(&claims->levels[i], (uintptr_t)address, (uintptr_t)address + bytes);
}

typedef struct {
  const doall_site *site;
  doall_access access;
  int rank;
  const int64_t *index;
} Touch;

static void write_element(FILE *out, const Touch *touch) {
  (void)fputs(touch->site->text, out);
  for (int d = 0; d < touch->rank; d++) (void)fprintf(out, "%s%" PRId64, d ? ", " : "[", touch->index[d]);
  if (touch->rank) (void)fputc(']', out);
}

static void write_actor(FILE *out, const Level *level, int64_t iteration, doall_access access) {
  static const char *const verbs[] = {"reads",         "writes",         "adds to",
                                      "multiplies",    "applies &= to",  "applies |= to",
                                      "applies ^= to", "applies min to", "applies max to"};
  if (level->site->text)
    (void)fprintf(out, "iteration %s = %" PRId64 " %s ", level->site->text, iteration, verbs[access]);
  else
    (void)fprintf(out, "the statement on line %" PRId64 " %s ", iteration, verbs[access]);
}

static bool fail_for_conflict(Claims *claims, const Level *level, const Record *record, const Touch *touch) {
  int which = record->access[0] == touch->access && touch->access != DOALL_ACCESS_WRITE;
  doall_access earlier = record->access[which];
  const char *kind = earlier == DOALL_ACCESS_READ          ? "an anti"
                     : touch->access == DOALL_ACCESS_WRITE ? "an output"
                                                           : "a flow";
  char *message = NULL;
  size_t length;
  FILE *out = open_memstream(&message, &length);
  if (!out) return fail_with(claims, NULL);
  (void)fprintf(out, "%s: error: the %s are not independent: ", touch->site->position,
                level->site->text ? "iterations of a doall" : "statements of a par");
  write_actor(out, level, level->iteration, touch->access);
  write_element(out, touch);
  (void)fprintf(out, "\n%s%s: note: before that, ", touch->site->excerpt, record->site[which]->position);
  write_actor(out, level, record->iteration, earlier);
  (void)fprintf(out, "it here\n%s", record->site[which]->excerpt);
  (void)fprintf(out, "%s: note: %s dependence, which this claim rules out\n%s", level->site->position, kind,
                level->site->excerpt);
  (void)fprintf(out, "help: if the order matters, %s\n",
                level->site->text ? "write `do`, which keeps it" : "take these statements out of the par");
  (void)fclose(out);
  return fail_with(claims, message);
}

bool claims_access(Claims *claims, const doall_site *site, doall_access access, const void *address, int rank,
                   const int64_t *index) {
  for (int i = 0; i < claims->depth; i++) {
    Level *level = &claims->levels[i];
    Record *record = record_of(level, (uintptr_t)address);
    if (!record) return fail_for_memory(claims, level->site);
    if (record->step < level->first_step) {
      *record = (Record){level->step, level->iteration, {site}, {access}};
    } else if (record->step == level->step) {
      if (access == record->access[0] || record->site[1]) continue;
      record->site[1] = site;
      record->access[1] = access;
    } else if (access == DOALL_ACCESS_WRITE || access != record->access[0] || record->site[1]) {
      return fail_for_conflict(claims, level, record, &(Touch){site, access, rank, index});
    }
  }
  return true;
}
