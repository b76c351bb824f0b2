// The accesses under one loop or one par, as isl relations, and the conflicts between them.
//
// An *instance* of an access is a value for each loop around it, from the region's own loop inwards. The
// parameters are the symbols that do not change in the region, the variables of outer loops among them.
#ifndef DOALL_REGION_H
#define DOALL_REGION_H

#include "frontend/depend/affine.h"

// A subscript such as (i * m + j) * n + k, taken apart into [i, j, k].
typedef struct {
  Terms strides;
  isl_map *relation; // from instances to the parts
  isl_set *unsure;   // the parameters under which equal subscripts might have different parts
  bool linear;       // in the loop variables
} Parts;

// An access to something that outlives an iteration, and that the region writes.
typedef struct {
  Access *access;
  int index;  // which statement of the loop's own body, or which branch of the par, holds it
  bool exact; // it touches all the elements of its relation, given that no check fails
  bool sized; // and it depends on nothing but sizes and loop variables
  isl_map *relation;
  Parts *parts;
  bool parted;
  bool aligned; // all touches of its array share a subscript that differs in each iteration
} Touch;

typedef struct {
  Model *model;
  Point *point;
  LIST(Touch) touches; // in the order in which one iteration makes them
  int64_t questions;   // that region_carries has had for isl
} Region;

Region region_create(Model *model, Point *loop_or_par);
void region_release(Region *region);
// The region of one loop, with a model of its own.
Region region_open(Unit *unit, IrFunction *function, IrStmt *loop);
void region_close(Region *region);

// From the instances of an access to the elements that it may touch. Its domain is where it may run.
isl_map *region_relation(Region *region, Touch *touch);
// From the instances of a statement in the region, where `facts` hold, to the values of some terms.
isl_map *region_map(Region *region, const Point *point, const Fact *facts, Term *const *terms, int count);
// The pairs of instances, in any order, in which two accesses may touch one element.
isl_map *region_meetings(Region *region, Touch *a, Touch *b);
// Keeps the pairs of instances in which `first` comes before `second` in one iteration.
isl_map *region_keep_earlier(const Region *region, const Touch *first, const Touch *second, isl_map *pairs);
// Narrows a relation by what is known before the region.
isl_map *region_in_context(Region *region, isl_map *map);

// Whether two accesses are to the same variable, or to inout parameters that may overlap, and one writes.
bool region_related(const Region *region, const Touch *a, const Touch *b);
// Whether two accesses may be made to one element in either order: reads, or updates of one kind.
bool region_commute(const Touch *a, const Touch *b);
// Whether `from` may touch an element that `to` touches in a later iteration, or a later branch. It starts a
// question. If so, and `pairs` is not NULL, that receives the instances, or NULL when they are not known.
bool region_carries(Region *region, Touch *from, Touch *to, isl_map **pairs);
// Whether all the pairs are the same number of the loop's iterations apart.
bool region_distance(isl_map *pairs, int64_t *distance);

// For region.c: NULL unless the access has one subscript, with a product in it.
Parts *parts_recover(Region *region, const Touch *touch);

#endif
