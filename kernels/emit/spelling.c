#include "kernels/emit/spelling.h"

#include "frontend/ir/ops.h"

#include <string.h>

enum { COMMENT_LENGTH = 80 };

#define DIGITS "0123456789"
#define CAPITALS "ABCDEFGHIJKLMNOPQRSTUVWXYZ"
#define WORD_CHARACTERS DIGITS CAPITALS "abcdefghijklmnopqrstuvwxyz_"

// Keywords, macros in lower case, and the names that generated functions use. Each is between spaces.
static const char reserved[] = " alignas alignof asm auto break case const constexpr continue default do "
                               "else enum extern false for goto if"
                               " inline nullptr register restrict return signed sizeof static static_assert "
                               "struct switch thread_local true"
                               " typedef typeof typeof_unqual union unsigned void volatile while"
                               " addrspace_cast complex constant generic global imaginary kernel kernel_exec "
                               "local pipe private read_only"
                               " read_write uniform vec_step write_only"
                               " errno i386 linux math_errhandling pixel unix vector"
                               " arguments barrier fabs limit results rint run status ";

// These may be followed by a vector size.
static const char type_stems[] =
    " bool char double float half int long quad short uchar uint ulong ulonglong ushort ";

static const char *const reserved_prefixes[] = {"as_",      "atom_",  "atomic_", "cl_",    "cles_",
                                                "convert_", "doall_", "get_",    "glibc_", "pocl_"};

static bool is_listed(const char *list, const char *word, size_t length) {
  for (const char *at = list; (at = memmem(at + 1, strlen(at + 1), word, length)) != NULL;)
    if (at[-1] == ' ' && at[length] == ' ') return true;
  return false;
}

// The library's types are f32, i64x8 and the like, and each of its functions has one of them in its name.
static bool names_a_type(const char *name) {
  for (const char *word = name; *word; word += strcspn(word, "_"), word += *word == '_') {
    if (!strchr("iuf", *word)) continue;
    size_t digits = strspn(word + 1, DIGITS);
    if (digits && is_listed(" 8 16 32 64 ", word + 1, digits) && strchr("x_", word[1 + digits])) return true;
  }
  size_t stem = strcspn(name, DIGITS);
  return stem && is_listed(type_stems, name, stem) && name[stem + strspn(name + stem, DIGITS "x")] == '\0';
}

static bool names_a_function(const char *name) {
  for (IrOp op = OP_COPYSIGN; op <= OP_FMA; op++) {
    size_t length = strlen(ir_op_name(op));
    if (strncmp(name, ir_op_name(op), length) == 0 && strspn(name + length, "f") == strlen(name + length))
      return true;
  }
  return is_listed(" pow powf fabsf rintf ", name, strlen(name));
}

static bool is_reserved(const char *name) {
  size_t length = strlen(name);
  for (size_t i = 0; i < sizeof reserved_prefixes / sizeof *reserved_prefixes; i++) {
    size_t stem = strlen(reserved_prefixes[i]) - 1;
    if (strncmp(name, reserved_prefixes[i], stem) == 0 && strchr("_", name[stem])) return true;
  }
  bool like_macro = length > 2 && strspn(name, CAPITALS "_") >= 2;
  bool like_typedef = length > 2 && strcmp(name + length - 2, "_t") == 0;
  return like_macro || like_typedef || is_listed(reserved, name, length) || names_a_type(name) ||
         names_a_function(name);
}

const char *spell_word(Unit *unit, const char *name) {
  char *word = arena_format(&unit->arena, "%s", name ? name : "");
  for (char *c = word; *c; c++)
    if (!strchr(WORD_CHARACTERS, *c)) *c = '_';
  return strchr(DIGITS "_", *word) ? arena_format(&unit->arena, "v%s", word) : word;
}

const char *spell_identifier(Unit *unit, const char *name) {
  const char *word = spell_word(unit, name);
  return is_reserved(word) ? arena_format(&unit->arena, "%s_", word) : word;
}

static bool is_printable(char c) { return c >= ' ' && c <= '~'; }

const char *spell_string(Unit *unit, const char *text) {
  if (!text) return "NULL";
  Text literal = {0};
  text_append(&unit->arena, &literal, "\"");
  while (*text) {
    // Two question marks in a row could start a trigraph.
    int plain = 0;
    while (is_printable(text[plain]) && !strchr("\"\\", text[plain]) &&
           !(text[plain] == '?' && text[plain + 1] == '?'))
      plain++;
    if (plain)
      text_append(&unit->arena, &literal, "%.*s", plain, text);
    else if (*text == '\n')
      text_append(&unit->arena, &literal, text[1] ? "\\n\"\n    \"" : "\\n");
    else if (*text == '"' || *text == '\\')
      text_append(&unit->arena, &literal, "\\%c", *text);
    else
      text_append(&unit->arena, &literal, "\\%03o", (unsigned char)*text);
    text += plain ? plain : 1;
  }
  text_append(&unit->arena, &literal, "\"");
  return literal.text;
}

const char *spell_comment(Unit *unit, Span span) {
  const char *text = span.source->text + span.start;
  int length = 0;
  while (length < span.end - span.start && length < COMMENT_LENGTH && is_printable(text[length])) length++;
  // A backslash at the end, or the trigraph for one, would carry the comment on to the next line.
  while (length > 0 && strchr("\\/ {", text[length - 1])) length--;
  return arena_format(&unit->arena, "%.*s", length, text);
}
