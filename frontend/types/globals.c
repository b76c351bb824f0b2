// Types, consts and signatures. They may come in any order, so each is checked when it is first needed.
#include "frontend/types/checker.h"

// Moves the checker into a definition, unless that has been checked, is being checked, or is too deep.
static bool enter_global(Checker *c, Global *global, Context *outside) {
  AstName name = global->definition->name;
  if (global->state == GLOBAL_CHECKING) {
    error_at(c, name.span, "`%s` is defined in terms of itself", name.text);
    with_help(c, "break the cycle by giving one of its members a plain value");
    global->state = GLOBAL_BROKEN;
  }
  if (global->state != GLOBAL_UNSEEN) return false;
  if (!enter_nesting(c, name.span)) {
    global->state = GLOBAL_BROKEN;
    return false;
  }
  global->state = GLOBAL_CHECKING;
  *outside = c->at;
  c->at = (Context){.owner = global, .file = global->file, .silent = "a const"};
  return true;
}

static bool leave_global(Checker *c, Global *global, const Context *outside, bool sound) {
  c->at = *outside;
  c->nesting--;
  global->state = sound && global->state != GLOBAL_BROKEN ? GLOBAL_CHECKED : GLOBAL_BROKEN;
  return global->state == GLOBAL_CHECKED;
}

static bool resolve_alias(Checker *c, Global *global) {
  Context outside;
  if (!enter_global(c, global, &outside)) return global->state == GLOBAL_CHECKED;
  bool sound = resolve_element(c, global->definition->aliased, &global->aliased);
  return leave_global(c, global, &outside, sound && (!global->override || override_alias(c, global)));
}

bool resolve_element(Checker *c, AstName name, doall_type *element) {
  Global *global = find_global(c, name.text);
  if (global && global->definition->kind == AST_ALIAS) {
    bool sound = resolve_alias(c, global);
    *element = global->aliased;
    return sound;
  }
  if (find_scalar_type(name.text, element)) return true;
  *element = DOALL_I64;
  report_unknown(c, name, WANT_TYPE);
  return false;
}

bool resolve_type(Checker *c, const AstType *written, Type *type) {
  *type = (Type){0};
  if (!resolve_element(c, written->name, &type->element)) return false;
  if (written->extents.count > DOALL_MAX_RANK) {
    error_at(c, written->span, "this array has %d dimensions, and the most is %d", written->extents.count,
             DOALL_MAX_RANK);
    with_help(c, "merge some dimensions into one");
    return false;
  }
  EACH (extent, written->extents) type->stretch |= (unsigned)is_written_one(*extent) << type->rank++;
  return true;
}

Terms check_extents(Checker *c, const AstType *written, bool may_be_open) {
  Terms extents = {NEW_ARRAY(c->arena, Term *, written->extents.count), 0, written->extents.count};
  EACH (extent, written->extents) {
    if (!*extent && !may_be_open) {
      error_at(c, written->span, "a `?` takes its size from a value, and there is none here");
      PUSH(c->arena, extents,
           with_help(c,
                     "write the extent; in a parameter, a new name such as `n` takes it from the argument"));
    } else {
      PUSH(c->arena, extents, *extent ? as_integer(c, check_expr(c, *extent), "an extent") : NULL);
    }
  }
  return extents;
}

void check_open_extents(Checker *c, const Declared *declared, Type given, Span span) {
  for (int d = 0; d < declared->extents.count - given.rank; d++) {
    if (declared->extents.items[d]) continue;
    error_at(c, span, "%s cannot give a size to the `?` of an array of rank %d", type_text(c, given),
             declared->type.rank);
    with_help(c, "give an array of that rank, or write the extent in place of the `?`");
    return;
  }
}

static bool add_slots(Checker *c, Slots *slots, AstParameters written, bool results) {
  bool sound = true;
  EACH (parameter, written) {
    Slot slot = {.inout = parameter->inout, .assignable = results && parameter->name.text};
    EACH (extent, parameter->type.extents) slot.assignable &= *extent != NULL;
    bool known = resolve_type(c, &parameter->type, &slot.declared.type);
    AstName name = {parameter->name.text ? parameter->name.text : "result", parameter->name.span};
    VariableKind kind = results ? VARIABLE_VAR : slot.inout ? VARIABLE_INOUT : VARIABLE_PARAMETER;
    slot.variable = new_variable(c, name, kind, slot.declared.type);
    slot.variable->broken = !known;
    sound &= known;
    PUSH(c->arena, *slots, slot);
  }
  return sound;
}

// The extents of a signature are checked with the body, since a caller needs only the ranks.
bool resolve_signature(Checker *c, Global *global) {
  Context outside;
  if (!enter_global(c, global, &outside)) return global->state == GLOBAL_CHECKED;
  const AstDefinition *definition = global->definition;
  bool sound = add_slots(c, &global->function.parameters, definition->function.parameters, false);
  sound &= add_slots(c, &global->function.results, definition->function.results, true);
  return leave_global(c, global, &outside, sound);
}

static Term *check_constant(Checker *c, Global *global) {
  const AstDefinition *definition = global->definition;
  Declared *declared = &global->constant.declared;
  Term *value = check_expr(c, definition->constant.value);
  if (!definition->constant.type.name.text) {
    declared->type = value->type;
    return value;
  }
  if (!resolve_type(c, &definition->constant.type, &declared->type)) return error_term(c);
  declared->extents = check_extents(c, &definition->constant.type, true);
  value = coerce(c, value, declared->type, AS_STORED);
  if (!is_error(value)) check_open_extents(c, declared, value->type, value->span);
  return any_error(declared->extents) ? error_term(c) : value;
}

bool resolve_constant(Checker *c, Global *global) {
  Context outside;
  if (!enter_global(c, global, &outside)) return global->state == GLOBAL_CHECKED;
  Term *value = check_constant(c, global);
  if (global->override && !is_error(value)) value = override_constant(c, global, value);
  global->constant.name = global->definition->name.text;
  global->constant.value = value;
  return leave_global(c, global, &outside, !is_error(value));
}

void note_use(Checker *c, Global *used, Span span) {
  Global *owner = c->at.owner;
  if (!owner->uses.count || owner->uses.items[owner->uses.count - 1] != used)
    PUSH(c->arena, owner->uses, used);
  if (c->at.silent && used->definition->kind == AST_FUNCTION)
    PUSH(c->arena, c->silent_calls, (SilentCall){span, used, c->at.silent});
}
