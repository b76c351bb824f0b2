#include "frontend/ir/tables.h"

#include "frontend/ir/walk.h"

bool ir_has_site(const IrStmt *stmt) {
  switch (stmt->kind) {
  case STMT_CHECK:
  case STMT_CALL:
  case STMT_SORT: return true;
  case STMT_ALLOCATE: return stmt->let.var->space == SPACE_ARRAY;
  case STMT_CLAIM: return stmt->claim.action == CLAIM_BEGIN || stmt->claim.action == CLAIM_ACCESS;
  default: return false;
  }
}

static Span site_span(const IrStmt *stmt) {
  if (stmt->kind == STMT_CLAIM && stmt->claim.action == CLAIM_ACCESS && stmt->claim.operand->span.source)
    return stmt->claim.operand->span;
  return stmt->span.source || !stmt->origin ? stmt->span : stmt->origin->span;
}

doall_site ir_site(Unit *unit, const IrStmt *stmt) {
  Span span = site_span(stmt);
  doall_site site = {.position = span_position(unit, span),
                     .message = "",
                     .excerpt = span_excerpt(unit, &(Mark){span, NULL}, 1)};
  if (stmt->kind == STMT_CHECK) {
    site.message = stmt->check.message;
    site.text = stmt->check.text;
  } else if (stmt->kind == STMT_CALL) {
    site.message = "the recursion is too deep for the stack";
  } else if (stmt->kind == STMT_SORT) {
    site.message = "a limit of the compiler: it sorts rows of fewer than 2^32 elements, and this one has {}";
  } else if (stmt->kind == STMT_CLAIM) {
    bool unnamed_access = stmt->claim.action == CLAIM_ACCESS && !stmt->claim.name;
    site.text = unnamed_access ? stmt->claim.operand->var->name : stmt->claim.name;
  }
  return site;
}

doall_program ir_signature(Unit *unit, IrFunction *entry) {
  doall_parameter *parameters = NEW_ARRAY(&unit->arena, doall_parameter, entry->parameters.count);
  for (int i = 0; i < entry->parameters.count; i++) {
    const IrParameter *given = &entry->parameters.items[i];
    parameters[i] = (doall_parameter){given->var->name, given->var->type, given->var->rank, given->inout};
  }
  return (doall_program){.name = entry->name,
                         .parameters = parameters,
                         .parameter_count = entry->parameters.count,
                         .results = entry->results.items,
                         .result_count = entry->results.count,
                         .recursive = ir_reachable(unit, entry).count > 1};
}
