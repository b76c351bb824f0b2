#include "kernels/driver/streaming.h"

#include "runtime/call.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

struct Streaming {
  pthread_mutex_t lock;
  doall_compile_options options;
  struct stat file;     // the source, as it was first compiled
  doall_module *module; // NULL until it is needed
  char *texts[];        // the defines, and then the options' other strings
};

enum { OTHER_TEXTS = 3 };

static bool is_unchanged(const Streaming *streaming) {
  struct stat now;
  const struct stat *then = &streaming->file;
  return streaming->options.text ||
         (stat(streaming->options.path, &now) == 0 && S_ISREG(now.st_mode) && now.st_ino == then->st_ino &&
          now.st_mtim.tv_sec == then->st_mtim.tv_sec && now.st_mtim.tv_nsec == then->st_mtim.tv_nsec);
}

static doall_function *find(void *owner, doall_function *plain, doall_error *error) {
  Streaming *streaming = owner;
  pthread_mutex_lock(&streaming->lock);
  if (!streaming->module && is_unchanged(streaming))
    streaming->module = doall_compile(plain->context, &streaming->options, error);
  doall_module *module = streaming->module;
  pthread_mutex_unlock(&streaming->lock);
  if (module) return doall_module_function(module);
  doall_fail(
      error, DOALL_RUN_FAILED,
      "the arrays are too large for the device, and %s cannot be compiled again to stream them, since it "
      "has changed or is not a file\nhelp: load it again, or pass --stream",
      streaming->options.path);
  return NULL;
}

Streaming *streaming_offer(doall_function *function, const doall_compile_options *options) {
  int count = options->define_count;
  Streaming *streaming = calloc(1, sizeof *streaming + sizeof(char *) * ((size_t)count + OTHER_TEXTS));
  if (!streaming) return NULL;
  pthread_mutex_init(&streaming->lock, NULL);
  doall_compile_options *own = &streaming->options;
  *own = *options;
  own->spread = own->expects_launches = true;
  own->defines = (const char *const *)streaming->texts;
  const char **others[OTHER_TEXTS] = {&own->path, &own->text, &own->entry};
  bool copied = true;
  for (int index = 0; index < count + OTHER_TEXTS; index++) {
    const char *text = index < count ? options->defines[index] : *others[index - count];
    streaming->texts[index] = text ? strdup(text) : NULL;
    copied &= !text || streaming->texts[index];
    if (index >= count) *others[index - count] = streaming->texts[index];
  }
  if (!copied) {
    streaming_release(streaming);
    return NULL;
  }
  if (!options->text) stat(options->path, &streaming->file);
  function->streaming = (StreamingForm){find, streaming};
  return streaming;
}

void streaming_release(Streaming *streaming) {
  if (!streaming) return;
  doall_module_release(streaming->module);
  for (int index = 0; index < streaming->options.define_count + OTHER_TEXTS; index++)
    free(streaming->texts[index]);
  pthread_mutex_destroy(&streaming->lock);
  free(streaming);
}
