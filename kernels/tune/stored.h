// The tunings that have been found, in the cache.
#ifndef DOALL_TUNE_STORED_H
#define DOALL_TUNE_STORED_H

#include "doall/tune.h"
#include "frontend/ir/ir.h"
#include "kernels/target.h"

// Where the tuning of a lowered function is kept; NULL if there is no cache.
// Comments, the file's name and its other functions make no difference.
const char *stored_path(Unit *unit, IrFunction *entry, const doall_device *device, const Target *target);

// An entry that is missing, damaged or from another table of settings gives the defaults.
Tuning stored_read(const char *path, const Target *target);
// The defaults are stored by removing the entry. It returns whether the entry now gives this tuning.
bool stored_write(const char *path, const Tuning *tuning, const Target *target);
// A number that changes whenever any stored tuning does.
int64_t stored_stamp(void);

// The settings that differ from the defaults, as tuning_parse reads them.
void stored_text(char text[DOALL_TUNING_TEXT], const Tuning *tuning);

#endif
