// Lets a tool look on while an entry point is planned as for doall_explain.
#ifndef DOALL_OBSERVE_H
#define DOALL_OBSERVE_H

#include "frontend/frontend.h"
#include "kernels/explain/explain.h"
#include "kernels/target.h"

typedef struct Observer Observer;
struct Observer {
  // As in a LoadRequest.
  const Source *unsaved;
  int unsaved_count;
  SourceIndex *index;
  // Sees the IR as it was written. The explainer goes on to gather the planner's decisions.
  void (*start)(Observer *observer, const Explainer *explainer);
  // Sees the mapped IR, and gives the tool's text, or NULL after an error.
  const char *(*finish)(Observer *observer, const Target *target, doall_error *error);
};

// The observer's text, to be freed.
char *observe_plan(const doall_compile_options *options, Observer *observer, doall_error *error);

#endif
