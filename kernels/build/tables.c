// Writes the tables of doall/bundle.h, which tell the runtime what a bundle holds.
#include "kernels/build/bundle.h"

#include "kernels/emit/spelling.h"

#include <inttypes.h>

enum { BYTES_PER_LINE = 24 };

static const char *const kinds[] = {"DEVICE", "CUBIN", "PTX", "AMDGPU", "SPIRV"};
static const char *const styles[] = {"ANY", "CPU", "GPU", "IN_ORDER"};
static const char *const levels[] = {"BASE", "AVX2", "AVX512"};

static const char *boolean(bool value) { return value ? "true" : "false"; }

// A driver may take PTX for a C string, so a zero follows.
static void write_bytes(Build *build, Text *text, const char *name, const doall_binary *binary) {
  BUILD_APPEND(build, text, "static const unsigned char %s[] __attribute__((aligned(16))) = {", name);
  for (size_t index = 0; index < binary->size; index++)
    BUILD_APPEND(build, text, "%s%d,", index % BYTES_PER_LINE ? "" : "\n    ", binary->bytes[index]);
  BUILD_APPEND(build, text, "0};\n");
}

static void write_part(Build *build, Text *text, const Part *part) {
  BUILD_APPEND(build, text, "extern const doall_program %s;\n", part->symbol);
  if (part->binaries.count == 0) return;
  Text rows = {0};
  EACH (binary, part->binaries) {
    const char *name = BUILD_TEXT(build, "%s_bytes_%d", part->symbol, (int)(binary - part->binaries.items));
    write_bytes(build, text, name, binary);
    BUILD_APPEND(build, &rows, "    {DOALL_BINARY_%s, %s, %s, %zu},\n", kinds[binary->kind],
                 spell_string(&build->unit, binary->target), name, binary->size);
  }
  BUILD_APPEND(build, text, "static const doall_binary %s_binaries[] = {\n%s};\n", part->symbol, rows.text);
}

static void write_variant(Build *build, Text *text, const Variant *variant) {
  const doall_variant *facts = &variant->facts;
  const Part *part = variant->part;
  BUILD_APPEND(build, text, "    {&%s, DOALL_STYLE_%s, %s, DOALL_LEVEL_%s, %d, %" PRId64 ", %s, %d},\n",
               part->symbol, styles[facts->style], boolean(facts->always_launches), levels[facts->level],
               facts->group_limit, facts->local_bytes,
               part->binaries.count ? BUILD_TEXT(build, "%s_binaries", part->symbol) : "NULL",
               part->binaries.count);
}

const char *tables_write(Build *build, const Bundle *bundle, const char *declaration) {
  const doall_compile_options *options = &build->options->compile;
  Text text = {0}, entries = {0};
  EACH (part, bundle->parts) write_part(build, &text, *part);
  EACH (entry, bundle->entries) {
    int number = (int)(entry - bundle->entries.items);
    BUILD_APPEND(build, &text, "\nstatic const doall_variant doall_variants_%d[] = {\n", number);
    EACH (variant, entry->variants) write_variant(build, &text, variant);
    BUILD_APPEND(build, &text, "};\n");
    BUILD_APPEND(build, &entries, "    {%s, %s, doall_variants_%d, %d},\n",
                 spell_string(&build->unit, entry->signature->name),
                 spell_string(&build->unit, entry->signature->declaration), number, entry->variants.count);
  }
  BUILD_APPEND(build, &text, "\nstatic const doall_bundled_entry doall_entries[] = {\n%s};\n", entries.text);
  BUILD_APPEND(build, &text, "static const char *const doall_defines[] = {");
  for (int index = 0; index < options->define_count; index++)
    BUILD_APPEND(build, &text, "%s, ", spell_string(&build->unit, options->defines[index]));
  BUILD_APPEND(build, &text,
               "NULL};\n%s = {DOALL_BUNDLE_FORMAT, doall_entries, %d, %d, doall_defines, %d, %s};\n",
               declaration, bundle->entries.count, bundle->default_entry, options->define_count,
               boolean(options->strict_fp));
  return text.text;
}
