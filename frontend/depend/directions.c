#include "frontend/depend/directions.h"
#include "frontend/depend/region.h"

typedef struct {
  Region region;
  const DependPlace *places;
  bool goes[2][2]; // along each axis, down and up
} Survey;

static isl_map *placing(Survey *survey, const Touch *touch) {
  Term *terms[2];
  for (int axis = 0; axis < 2; axis++)
    terms[axis] = model_term(survey->region.model, survey->places[touch->index].along[axis]);
  return region_map(&survey->region, touch->access->point, touch->access->facts, terms, 2);
}

static void note_pairs(Survey *survey, const Touch *from, const Touch *to, isl_map *pairs) {
  pairs = isl_map_apply_range(isl_map_apply_domain(pairs, placing(survey, from)), placing(survey, to));
  for (int axis = 0; axis < 2; axis++)
    for (int up = 0; up < 2; up++) {
      if (survey->goes[axis][up]) continue;
      isl_map *moving = (up ? isl_map_order_lt : isl_map_order_gt)(isl_map_copy(pairs), isl_dim_in, axis,
                                                                   isl_dim_out, axis);
      survey->goes[axis][up] = !affine_is_empty(isl_map_wrap(moving));
    }
  isl_map_free(pairs);
}

static bool is_monotone(const Survey *survey) {
  return !(survey->goes[0][0] && survey->goes[0][1]) && !(survey->goes[1][0] && survey->goes[1][1]);
}

bool depend_is_monotone(Unit *unit, IrFunction *function, IrStmt *loop, const DependPlace *places,
                        bool forward[2]) {
  Survey survey = {region_open(unit, function, loop), places, {{false}}};
  Region *region = &survey.region;
  EACH (from, region->touches)
    EACH (to, region->touches) {
      if (!region_related(region, from, to) || !is_monotone(&survey)) continue;
      isl_map *pairs = NULL;
      if (region_carries(region, from, to, &pairs)) note_pairs(&survey, from, to, pairs);
      affine_begin(region->model);
      pairs = region_keep_earlier(region, from, to, region_meetings(region, from, to));
      note_pairs(&survey, from, to, region_in_context(region, pairs));
    }
  region_close(region);
  for (int axis = 0; axis < 2; axis++) forward[axis] = !survey.goes[axis][0];
  return is_monotone(&survey);
}
