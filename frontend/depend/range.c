// Interval arithmetic on integers of up to 64 bits.
#include "frontend/depend/term.h"

static const Wide BEYOND = (Wide)1 << 110;

static Wide least(Wide a, Wide b) { return a < b ? a : b; }
static Wide greatest(Wide a, Wide b) { return a > b ? a : b; }
static Wide magnitude(Range a) { return greatest(-a.low, a.high); }
static Wide floor_quotient(Wide a, Wide positive) { return a / positive - (a % positive < 0); }

Range range_of_type(doall_type type) {
  if (type == DOALL_BOOL) return (Range){0, 1};
  Wide count = (Wide)1 << (8 * doall_type_size(type));
  return doall_type_is_signed(type) ? (Range){-count / 2, count / 2 - 1} : (Range){0, count - 1};
}

Wide range_turns(Wide value, doall_type type) {
  Range whole = range_of_type(type);
  return floor_quotient(value - whole.low, whole.high - whole.low + 1);
}

static Range product(Range a, Range b) {
  if ((double)magnitude(a) * (double)magnitude(b) >= (double)BEYOND) return (Range){-BEYOND, BEYOND};
  Wide corners[] = {a.low * b.low, a.low * b.high, a.high * b.low, a.high * b.high};
  Range result = {corners[0], corners[0]};
  for (int i = 1; i < 4; i++)
    result = (Range){least(result.low, corners[i]), greatest(result.high, corners[i])};
  return result;
}

static Range quotient(Range a, Range b) {
  if (b.low == b.high && b.low > 0)
    return (Range){floor_quotient(a.low, b.low), floor_quotient(a.high, b.low)};
  if (b.low >= 0) return (Range){least(a.low, 0), greatest(a.high, 0)};
  return (Range){-magnitude(a), magnitude(a)};
}

Range range_of_op(IrOp op, Range a, Range b) {
  switch (op) {
  case OP_ADD: return (Range){a.low + b.low, a.high + b.high};
  case OP_SUB: return (Range){a.low - b.high, a.high - b.low};
  case OP_NEG: return (Range){-a.high, -a.low};
  case OP_MUL: return product(a, b);
  case OP_FLOOR_DIV: return quotient(a, b);
  case OP_MOD: return (Range){least(b.low + 1, 0), greatest(b.high - 1, 0)};
  case OP_MIN: return (Range){least(a.low, b.low), least(a.high, b.high)};
  case OP_MAX: return (Range){greatest(a.low, b.low), greatest(a.high, b.high)};
  case OP_SELECT: return (Range){least(a.low, b.low), greatest(a.high, b.high)};
  case OP_SHR: return (Range){least(a.low, 0), greatest(a.high, 0)};
  case OP_POPCOUNT:
  case OP_CLZ: return (Range){0, 64};
  case OP_CAST: return a;
  case OP_AND:
    if (a.low >= 0 || b.low >= 0)
      return (Range){0, least(a.low >= 0 ? a.high : BEYOND, b.low >= 0 ? b.high : BEYOND)};
    break;
  case OP_OR:
  case OP_XOR:
    if (a.low >= 0 && b.low >= 0) return (Range){0, a.high + b.high};
    break;
  default: break;
  }
  return (Range){-BEYOND, BEYOND};
}
