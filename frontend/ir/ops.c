#include "frontend/ir/ops.h"

static const struct {
  const char *name;
  int operands;
  IrRule rule;
} table[] = {
#define X(id, name, operands, rule) {name, operands, RULE_##rule},
    IR_OPS(X)
#undef X
};

const char *ir_op_name(IrOp op) { return table[op].name; }
int ir_op_operands(IrOp op) { return table[op].operands; }
IrRule ir_op_rule(IrOp op) { return table[op].rule; }
