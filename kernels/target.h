// What the planner and the mappings know of the machine that a program is compiled for.
#ifndef DOALL_TARGET_H
#define DOALL_TARGET_H

#include "kernels/tuning.h"

#include <stdint.h>

// Instructions of NVIDIA's that OpenCL C has no words for.
typedef enum { NVIDIA_ATOMICS = 1, NVIDIA_SHUFFLES = 2, NVIDIA_MMA = 4, NVIDIA_WIDE_MMA = 8 } NvidiaPath;

enum { WIDEST_SPACING = 4 };

// One core of a CPU.
typedef struct {
  int vector_bytes; // 16, 32 or 64
  int vector_registers;
  int registers_together; // that one vector of a widened loop fills, to hide the latency of each
  bool long_vectors;      // its compiler handles vectors of 32 and 64 lanes well
  bool spaced_accesses;   // elements up to WIDEST_SPACING apart are moved as whole vectors, under masks
  int64_t level1_bytes, level2_bytes; // data caches
  int64_t last_level_bytes;
} Core;

typedef struct {
  Mapping mapping;
  bool always_launch;     // even tiny loops run as kernels
  bool in_order;          // nothing is planned or launched, so no device is needed
  bool host_may_overflow; // its C is compiled by others, perhaps without -fwrapv

  int group_limit; // the most items in a work-group
  int64_t local_bytes;
  Core device; // for kernels of the CPU mapping
  Core host;
  Tuning tuning;
  unsigned nvidia; // a union of NvidiaPath bits
} Target;

static inline int target_setting(const Target *target, Setting setting) {
  return tuning_get(&target->tuning, setting);
}

#endif
