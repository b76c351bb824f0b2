// Reports of one profiled call: a table, JSON, and a trace for Chrome or Perfetto.
#ifndef DOALL_CLI_PROFILE_H
#define DOALL_CLI_PROFILE_H

#include "doall/profile.h"

typedef struct {
  const doall_program *program;
  doall_profile recorded;
  int64_t nanoseconds; // of the whole call
} Profile;

bool profile_print_table(const Profile *profile, doall_error *error);
// Prints one JSON object.
bool profile_print_json(const Profile *profile, doall_error *error);
bool profile_write_trace(const Profile *profile, const char *device, const char *path, doall_error *error);

enum { PROFILE_TIME_TEXT = 24 };
// Four digits, and a unit that suits them.
void profile_format_time(char text[PROFILE_TIME_TEXT], double seconds);

#endif
