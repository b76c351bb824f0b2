#include "runtime/stack.h"

#include <stddef.h>
#include <sys/mman.h>
#include <ucontext.h>

enum { STACK_BYTES = 512 << 20, RESERVE_BYTES = 16 << 20, GUARD_BYTES = 1 << 20 };

void *stack_create(void) {
  void *stack = mmap(NULL, STACK_BYTES, PROT_READ | PROT_WRITE,
                     MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_STACK, -1, 0);
  if (stack == MAP_FAILED) return NULL;
  mprotect(stack, GUARD_BYTES, PROT_NONE);
  return stack;
}

void stack_release(void *stack) {
  if (stack) munmap(stack, STACK_BYTES);
}

const char *stack_limit(const void *stack) { return (const char *)stack + RESERVE_BYTES; }

void stack_run(void *stack, void (*task)(void *), void *argument) {
  ucontext_t caller, callee;
  getcontext(&callee);
  callee.uc_stack = (stack_t){.ss_sp = (char *)stack + GUARD_BYTES, .ss_size = STACK_BYTES - GUARD_BYTES};
  callee.uc_link = &caller;
  // POSIX promises only arguments of type int, but glibc and musl pass whole registers.
  makecontext(&callee, (void (*)(void))task, 1, argument);
  swapcontext(&caller, &callee);
}
