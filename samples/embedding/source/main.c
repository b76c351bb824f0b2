// Calls a Doall function whose C is compiled into this program.
#include "primes.h"

int main(void) {
  doall_error error = {0};
  doall_context *context = doall_context_create(NULL, &error);
  primes_module *primes = context ? primes_module_create(context, &error) : NULL;

  int64_t found = 0;
  if (primes && primes_below(primes, 100000, &found, &error))
    printf("%lld primes\n", (long long)found);
  else
    fprintf(stderr, "%s\n", doall_error_message(&error));

  int status = (int)error.status;
  doall_error_clear(&error);
  primes_module_release(primes);
  doall_context_release(context);
  return status;
}
