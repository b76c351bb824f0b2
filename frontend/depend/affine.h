// Terms in isl, and back. Every symbol is a parameter, whose isl_id points at its term. isl objects follow
// isl's rule of ownership: one passed in is consumed unless it is marked "kept". When a question runs out of
// budget the result is NULL, or the safe answer, and isl's functions pass NULL on.
#ifndef DOALL_AFFINE_H
#define DOALL_AFFINE_H

#include "frontend/depend/model.h"

#include <isl/aff.h>
#include <isl/ast.h>
#include <isl/id.h>
#include <isl/map.h>
#include <isl/set.h>
#include <isl/val.h>

// Starts a question, with a fresh budget.
isl_ctx *affine_begin(Model *model);
// The set of all values of the parameters.
isl_set *affine_universe(Model *model);

isl_id *affine_id(Model *model, Term *symbol);
Term *affine_parameter(isl_set *kept, int position);
isl_pw_aff *affine_value(Model *model, Term *integer);
isl_set *affine_truth(Model *model, Term *condition);

// Narrows a set by the ranges of its parameters, and by those facts that bear on them, from `facts` back to
// but not including `until`. Costly facts may be left out.
isl_set *affine_narrow(Model *model, isl_set *set, const Fact *facts, const Fact *until);
// What is known before a statement about the parameters of a set.
isl_set *affine_context(Model *model, const Point *point, isl_set *kept);
// Projects out the parameters that vary in more than `depth` loops.
isl_set *affine_drop_varying(isl_set *set, int depth);
// Turns a symbol, which must be among the parameters, into the first dimension.
isl_set *affine_bind(Model *model, isl_set *set, Term *symbol);
// False unless the set is known to be empty.
bool affine_is_empty(isl_set *set);
// Whether a condition is known to hold. This starts a question only if it must.
bool affine_implies(Model *model, const Fact *facts, Term *condition);

// An expression for a term just before a statement; NULL if that needs something not yet computed there.
// It may load cells and elements.
IrExpr *express_term(Model *model, const Point *point, Term *term);
// These give an i64 or a bool that is right where `context` holds; NULL if its arithmetic might wrap. With
// `moderate`, the caller sees to it that express_moderate holds of the parameters.
Term *express_ast(Model *model, isl_ast_expr *expr, bool moderate);
Term *express_value(Model *model, isl_pw_aff *value, isl_set *context, bool moderate);
Term *express_set(Model *model, isl_set *parameters, isl_set *context, bool moderate);
// Narrows a set to parameters of about the magnitude of sizes, and adds to `*test` what that asks of them.
isl_set *express_moderate(Model *model, isl_set *set, Term **test);
// A cheap test to make before a statement, which is true only if the parameters lie outside `danger`. It is
// NULL if no such test can be true.
Term *express_outside(Model *model, const Point *point, isl_set *danger);

#endif
