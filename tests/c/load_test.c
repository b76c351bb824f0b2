// Calls programs very many times, from one thread and then from eight, and watches the memory in use.
//   usage: load_test CALLS
#include "doall/compiler.h"
#include "tests/c/expect.h"

#include <pthread.h>
#include <unistd.h>

enum { THREADS = 8, LENGTH = 100, LONGER = 40000, FAILING_PERIOD = 16, LINE_BYTES = 128 };

static const char source[] = "fn pick(x: f64[n], k: i64) -> (y: f64[n], total: f64) {\n"
                             "  doall i in 0..n { y[i] = x[i] + x[k] }\n"
                             "  total = y[0] + y[n - 1]\n"
                             "}\n";

// One context, with the program compiled to run on the host and as a kernel.
typedef struct {
  doall_context *context;
  doall_module *modules[2];
} Client;

static Client open_client(void) {
  doall_error error = {0};
  Client client = {.context = doall_context_create(NULL, &error)};
  EXPECT(client.context != NULL);
  for (int i = 0; i < 2; i++) {
    doall_compile_options options = {.text = source,
                                     .mapping = i ? DOALL_MAPPING_CPU : DOALL_MAPPING_DEFAULT};
    client.modules[i] = doall_compile(client.context, &options, &error);
    EXPECT(client.modules[i] != NULL);
  }
  return client;
}

static void close_client(Client client) {
  for (int i = 0; i < 2; i++) doall_module_release(client.modules[i]);
  doall_context_release(client.context);
}

// The sizes vary, so that the pool of blocks is used, and some calls fail, so that their paths are too.
static void call_once(const Client *client, long number) {
  int64_t length = 2 + number % LENGTH + (number % 1001 ? 0 : LONGER + number % LONGER);
  bool fails = number % (FAILING_PERIOD + 1) == 0;
  doall_error error = {0};
  doall_array *x = doall_array_create(client->context, DOALL_F64, 1, &length, &error);
  double *elements = doall_array_write(x, &error);
  for (int64_t i = 0; i < length; i++) elements[i] = (double)(number + i);
  doall_value arguments[] = {{.array = x}, {.scalar.i64 = fails ? length : 1}}, results[2];
  doall_function *function = doall_module_function(client->modules[number % 4 == 0]);
  EXPECT(doall_function_call(function, arguments, results, &error) != fails);
  if (fails) {
    EXPECT(failed_with(&error, DOALL_RUN_FAILED, "out of bounds"));
  } else {
    const double *y = doall_array_read(results[0].array, &error);
    EXPECT(y[1] == (double)(2 * number + 2) && results[1].scalar.f64 == (double)(4 * number + length + 1));
    doall_array_release(results[0].array);
  }
  doall_array_release(x);
}

typedef struct {
  const Client *shared; // or NULL for a context of the thread's own
  long first, count;
} Share;

static void *call_many(void *argument) {
  const Share *share = argument;
  Client client = share->shared ? *share->shared : open_client();
  for (long number = share->first; number < share->first + share->count; number++) call_once(&client, number);
  if (!share->shared) close_client(client);
  return NULL;
}

static void call_from_threads(const Client *client, long count) {
  pthread_t threads[THREADS];
  Share shares[THREADS];
  for (int i = 0; i < THREADS; i++) {
    shares[i] = (Share){i % 2 ? client : NULL, i * count, count};
    EXPECT(pthread_create(&threads[i], NULL, call_many, &shares[i]) == 0);
  }
  for (int i = 0; i < THREADS; i++) pthread_join(threads[i], NULL);
}

static void report_memory(const Client *client, const char *moment) {
  doall_context_trim(client->context);
  char line[LINE_BYTES];
  FILE *file = fopen("/proc/self/statm", "re");
  EXPECT(file && fgets(line, sizeof line, file));
  fclose(file);
  printf("%s %ld\n", moment, strtol(strchr(line, ' '), NULL, 10) * sysconf(_SC_PAGESIZE));
}

int main(int count, char **words) {
  EXPECT(count == 2);
  long calls = strtol(words[1], NULL, 10), few = calls / 10;
  doall_prepare_process(0, false);
  Client client = open_client();
  call_many(&(Share){&client, 0, few});
  report_memory(&client, "warm");
  call_many(&(Share){&client, few, calls});
  report_memory(&client, "called");
  call_from_threads(&client, few / THREADS);
  report_memory(&client, "threads_warm");
  call_from_threads(&client, calls / 2 / THREADS);
  report_memory(&client, "threads_called");
  close_client(client);
  return EXIT_SUCCESS;
}
