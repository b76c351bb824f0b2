#include "cli/progress.h"

#include <pthread.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

struct Progress {
  pthread_t thread;
  pthread_mutex_t lock;
  pthread_cond_t ending;
  const char *activity;
  int seconds;
  bool shown, over;
};

static void erase(Progress *progress) {
  if (progress->shown) fputs("\r\033[K", stderr);
  progress->shown = false;
}

// The cursor goes back to the margin, where a message from elsewhere will simply cover the line. A job in the
// background leaves the terminal alone.
static void draw(Progress *progress) {
  pid_t foreground = tcgetpgrp(STDERR_FILENO);
  if (!progress->activity || (foreground > 0 && foreground != getpgrp())) return;
  fprintf(stderr, "\r\033[K%s... %d s\r", progress->activity, progress->seconds);
  progress->shown = true;
}

static void *tick(void *state) {
  Progress *progress = state;
  struct timespec next;
  clock_gettime(CLOCK_MONOTONIC, &next);
  next.tv_sec++;
  pthread_mutex_lock(&progress->lock);
  while (!progress->over) {
    if (pthread_cond_clockwait(&progress->ending, &progress->lock, CLOCK_MONOTONIC, &next) == 0) continue;
    next.tv_sec++;
    progress->seconds++;
    draw(progress);
  }
  pthread_mutex_unlock(&progress->lock);
  return NULL;
}

Progress *progress_create(void) {
  const char *terminal = getenv("TERM");
  if (!isatty(STDERR_FILENO) || (terminal && strcmp(terminal, "dumb") == 0)) return NULL;
  Progress *progress = malloc(sizeof *progress);
  if (!progress) return NULL;
  *progress = (Progress){.lock = PTHREAD_MUTEX_INITIALIZER, .ending = PTHREAD_COND_INITIALIZER};
  if (pthread_create(&progress->thread, NULL, tick, progress) == 0) return progress;
  free(progress);
  return NULL;
}

void progress_release(Progress *progress) {
  if (!progress) return;
  progress_set(progress, NULL);
  pthread_mutex_lock(&progress->lock);
  progress->over = true;
  pthread_cond_signal(&progress->ending);
  pthread_mutex_unlock(&progress->lock);
  pthread_join(progress->thread, NULL);
  free(progress);
}

void progress_set(Progress *progress, const char *activity) {
  if (!progress) return;
  pthread_mutex_lock(&progress->lock);
  progress->activity = activity;
  if (activity && progress->shown)
    draw(progress);
  else
    erase(progress);
  pthread_mutex_unlock(&progress->lock);
}

void progress_print(Progress *progress, FILE *stream, const char *line) {
  if (progress) {
    pthread_mutex_lock(&progress->lock);
    erase(progress);
  }
  fprintf(stream, "%s\n", line);
  if (progress) pthread_mutex_unlock(&progress->lock);
}
