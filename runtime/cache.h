// The cache of compiled code. What is in it gets executed, so only its owner may write there.
#ifndef DOALL_CACHE_H
#define DOALL_CACHE_H

#include <limits.h>
#include <stdbool.h>
#include <stddef.h>

// Creates the folder for one kind of entry in $DOALL_CACHE_DIR, or else in the user's cache. If that cannot
// be private, written and executed from, a folder among the temporary files takes its place.
bool cache_folder(char path[PATH_MAX], const char *kind);

// The path of the entry that depends on exactly these texts, which end with NULL.
bool cache_entry(char path[PATH_MAX], const char *kind, const char *const *texts);

// Appends a checksum to a finished file, and renames it to `path`.
bool cache_publish(const char *finished, const char *path);
// Stores an entry, if it can.
void cache_write(const char *path, const void *contents, size_t size);
// The contents of an entry, to be freed; NULL if it is missing or damaged.
void *cache_read(const char *path, size_t *size);

// Removes the entries that were used longest ago, until the rest fit in $DOALL_CACHE_MEGABYTES. It does
// nothing if it has been called in the last few minutes, by any process.
void cache_trim(void);

// PoCL believes whatever is in its folder, and aborts if that is damaged. So the folder holds an entry of
// ours as a witness, and is emptied when that one has been damaged.
void cache_vet_pocl(char *folder);

#endif
