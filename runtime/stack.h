// A large stack for recursive programs. Its pages cost nothing until they are used.
#ifndef DOALL_STACK_H
#define DOALL_STACK_H

// NULL when there is no memory.
void *stack_create(void);
void stack_release(void *stack);
// Below this address there is only the room that the runtime and the device's compiler need.
const char *stack_limit(const void *stack);
void stack_run(void *stack, void (*task)(void *), void *argument);

#endif
