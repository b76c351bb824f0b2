// Recording failures, beyond the public doall_fail. Each function returns false.
#ifndef DOALL_ERROR_H
#define DOALL_ERROR_H

#include "doall/runtime.h"

// `message` is already complete, with its position and its "error: ".
bool error_report(doall_error *error, doall_status status, const char *message);
// A run-time error in the runtime's own words, at a site that may be NULL.
bool error_at_site(doall_error *error, const doall_site *site, const char *format, ...)
    __attribute__((format(printf, 3, 4)));
// A run-time error in the site's words.
bool error_from_site(doall_error *error, const doall_site *site, const int64_t *values);
bool error_out_of_memory(doall_error *error);
bool error_from_driver(doall_error *error, const char *call, int code);

// Fails for a NULL object. An error keeps its first failure, so a caller may create several and check once.
bool error_check_created(doall_error *error, const void *object, const char *kind);

#endif
