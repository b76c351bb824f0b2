// Choices in the host's serial loops that are cheaper to compute than to predict.
#ifndef DOALL_BRANCHLESS_H
#define DOALL_BRANCHLESS_H

#include "frontend/ir/ir.h"

void branchless_choices(Unit *unit, IrBlock block);

#endif
