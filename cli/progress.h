// A line on the terminal that says what the command is doing, once that has taken more than a second.
#ifndef DOALL_CLI_PROGRESS_H
#define DOALL_CLI_PROGRESS_H

#include <stdio.h>

typedef struct Progress Progress;

// NULL unless standard error is a terminal. The other functions accept that. This starts a thread, so the
// environment must not change afterwards.
Progress *progress_create(void);
void progress_release(Progress *progress);

// `activity` must last. NULL takes the line away, so that something else can be printed.
void progress_set(Progress *progress, const char *activity);
// Prints a line without mixing it up with the progress.
void progress_print(Progress *progress, FILE *stream, const char *line);

#endif
