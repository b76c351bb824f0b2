// Makes one call of OpenCL, or one request for memory or for a file, fail. The linker sends those calls of
// ours, and of the libraries that are linked statically, through faults.c.
#ifndef DOALL_FAULTS_H
#define DOALL_FAULTS_H

#include <stdbool.h>

typedef enum { FAULT_SYSTEM, FAULT_OPENCL } FaultKind;

// The call with this number, from 1, among the next of its kind will fail.
void faults_arm(FaultKind kind, int number);
// Returns the name of the function that failed, or NULL if there were too few calls.
const char *faults_disarm(void);
// The OpenCL objects and the mappings of memory that have been made and not yet released.
int faults_live_objects(void);

#endif
