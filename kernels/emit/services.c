#include "kernels/emit/services.h"

#include "kernels/emit/arrays.h"
#include "kernels/emit/expr.h"
#include "kernels/emit/spelling.h"

static void require(Writer *w, const char *service, const char *arguments) {
  writer_line(w, "doall_require(run, run->call->%s(run->call%s%s));", service, *arguments ? ", " : "",
              arguments);
}

// A count and an array of that many i64.
static const char *counted(Writer *w, IrExpr *const *items, int count) {
  return count ? FORMAT(w, "%d, (i64[]){%s}", count, expr_list(w, items, count)) : "0, NULL";
}

static const char *printed(Writer *w, const IrOperand *operand) {
  const IrVar *var = operand->var;
  if (!var)
    return FORMAT(w, "%s, 0, NULL, &(%s){%s}", arrays_type(w, operand->value->type),
                  writer_element_type(w, operand->value->type), expr_text(w, operand->value));
  return FORMAT(w, "%s, %s, %s", arrays_type(w, var->type), counted(w, operand->length, var->rank),
                expr_address(w, var, operand->start));
}

void services_print(Writer *w, const IrStmt *stmt) {
  EACH (operand, stmt->operands)
    if (operand->text)
      require(w, "print_text", spell_string(w->unit, operand->text));
    else
      require(w, "print_value", printed(w, operand));
  require(w, "print_end", "");
}

static void forget(Writer *w, IrVar *var) {
  IrExpr *bytes = ir_int(w->unit, doall_type_size(var->type));
  for (int d = 0; d < var->rank; d++) bytes = ir_mul(bytes, var->extent[d]);
  writer_line(w, "run->call->claim_forget(run->call, %s, %s);", expr_address(w, var, ir_whole(var).start),
              expr_text(w, bytes));
}

void services_claim(Writer *w, const IrStmt *stmt) {
  static const char *const accesses[] = {"READ", "WRITE", "ADD", "MULTIPLY", "AND",
                                         "OR",   "XOR",   "MIN", "MAX"};
  IrExpr *operand = stmt->claim.operand;
  switch (stmt->claim.action) {
  case CLAIM_BEGIN: require(w, "claim_begin", FORMAT(w, "&run->sites[%d]", writer_site(w, stmt))); break;
  case CLAIM_STEP: writer_line(w, "run->call->claim_step(run->call, %s);", expr_text(w, operand)); break;
  case CLAIM_ACCESS:
    require(w, "claim_access",
            FORMAT(w, "&run->sites[%d], DOALL_ACCESS_%s, %s, %s", writer_site(w, stmt),
                   accesses[stmt->claim.access], expr_address(w, operand->var, operand->operands),
                   counted(w, operand->operands, operand->count)));
    break;
  case CLAIM_FORGET: forget(w, stmt->claim.forgotten); break;
  case CLAIM_END: writer_line(w, "run->call->claim_end(run->call);"); break;
  }
}

void services_spread(Writer *w, IrStmt *stmt) {
  Text arguments = {0};
  EACH (argument, stmt->call.arguments) {
    const IrVar *var = argument->var;
    writer_item(w, &arguments, "%s",
                !var        ? expr_text(w, argument->value)
                : var->rank ? writer_binding(w, var)->handle
                            : expr_address(w, var, NULL));
  }
  EACH (result, stmt->call.results) {
    const char *name = writer_bind(w, *result, false)->name;
    writer_line(w, "i64 %s;", name);
    writer_item(w, &arguments, "&%s", name);
  }
  require(w, FORMAT(w, "spread->%s", stmt->call.function->name), text_of(arguments));
}
