// The exact check of a doall or a par that runs in order: it remembers who touched each address.
#ifndef DOALL_CLAIMS_H
#define DOALL_CLAIMS_H

#include "doall/program.h"

typedef struct Claims Claims;

Claims *claims_create(void); // NULL when memory runs out
void claims_release(Claims *claims);

// These are the claim services of a doall_call. False means a conflict, or too little memory.
bool claims_begin(Claims *claims, const doall_site *site);
void claims_step(Claims *claims, int64_t iteration);
bool claims_access(Claims *claims, const doall_site *site, doall_access access, const void *address, int rank,
                   const int64_t *index);
void claims_forget(Claims *claims, const void *address, size_t bytes);
void claims_end(Claims *claims);

// The whole message after a false return, with its position. Every line ends in a newline.
const char *claims_message(const Claims *claims);

#endif
