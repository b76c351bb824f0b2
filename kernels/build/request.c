// Reads --emit, --arch and --embed, and checks that they fit together.
#include "kernels/build/build.h"

#include "runtime/bundle.h"

#include <string.h>

#define DIGITS "0123456789"

static const char *const emit_names[EMIT_COUNT] = {
    [EMIT_DEVICE] = "device", [EMIT_CUBIN] = "cubin", [EMIT_PTX] = "ptx", [EMIT_AMDGPU] = "amdgpu",
    [EMIT_SPIRV] = "spirv",   [EMIT_EXE] = "exe",     [EMIT_LIB] = "lib", [EMIT_C] = "c",
    [EMIT_OPENCL] = "opencl", [EMIT_IR] = "ir"};

typedef struct {
  Names nvidia, amd;
  const char *processor;
} Architectures;

const char *request_name(Emit emit) { return emit_names[emit]; }

static Emit find_emit(const char *name) {
  Emit emit = 0;
  while (emit < EMIT_COUNT && strcmp(name, emit_names[emit]) != 0) emit++;
  return emit;
}

static CommandLine split(Build *build, const char *list) {
  CommandLine words = {0};
  if (list) tool_add_words(build->arena, &words, list, ", ");
  return words;
}

static bool is_numbered(const char *name, const char *stem, const char *rest) {
  size_t length = strlen(stem);
  return strncmp(name, stem, length) == 0 && strspn(name + length, DIGITS) > 0 &&
         name[length + strspn(name + length, rest)] == '\0';
}

static bool find_level(const char *name, doall_level *level) {
  *level = bundle_host_level();
#ifdef __x86_64__
  static const char *const names[] = {"x86-64", "x86-64-v3", "x86-64-v4"};
  for (doall_level each = DOALL_LEVEL_BASE; each <= DOALL_LEVEL_AVX512; each++) {
    if (strcmp(name, names[each]) != 0) continue;
    *level = each;
    return true;
  }
#endif
  return strcmp(name, "native") == 0;
}

static bool read_architectures(Build *build, Architectures *found) {
  Request *request = &build->request;
#ifdef __x86_64__
  request->highest = DOALL_LEVEL_AVX512;
#endif
  CommandLine names = split(build, build->options->arch);
  EACH (name, names) {
    doall_level level;
    if (is_numbered(*name, "sm_", DIGITS "af")) {
      PUSH(build->arena, found->nvidia, *name);
    } else if (is_numbered(*name, "gfx", DIGITS "abcdef")) {
      PUSH(build->arena, found->amd, *name);
    } else if (find_level(*name, &level)) {
      if (!found->processor || level < request->lowest) request->lowest = level;
      if (!found->processor || level > request->highest) request->highest = level;
      found->processor = *name;
    } else {
      return doall_fail(
          build->error, DOALL_BAD_INPUT,
          "`%s` is not an architecture\nhelp: NVIDIA's are like sm_90, and AMD's like gfx90a; a "
          "processor is native, or on a PC x86-64, x86-64-v3 or x86-64-v4",
          *name);
    }
  }
  request->names_gpu = found->nvidia.count + found->amd.count > 0;
  return true;
}

static void want(Build *build, Emit emit, const Architectures *given) {
  bool nvidia = emit == EMIT_PTX || emit == EMIT_CUBIN;
  const char *usual = nvidia ? "sm_80" : emit == EMIT_AMDGPU ? "gfx90a" : NULL;
  Names names = nvidia ? given->nvidia : emit == EMIT_AMDGPU ? given->amd : (Names){0};
  if (names.count == 0) PUSH(build->arena, names, usual);
  EACH (name, names) PUSH(build->arena, build->request.binaries, (Wanted){(doall_binary_kind)emit, *name});
}

static bool want_emitted(Build *build, const Architectures *given) {
  Emit emit = build->request.emit;
  want(build, emit, given);
  const char *misfit = given->processor;
  if (given->nvidia.count && emit != EMIT_PTX && emit != EMIT_CUBIN) misfit = given->nvidia.items[0];
  if (given->amd.count && emit != EMIT_AMDGPU) misfit = given->amd.items[0];
  if (misfit)
    return doall_fail(build->error, DOALL_BAD_INPUT,
                      "`--arch %s` does not go with `--emit %s`\nhelp: ptx and cubin take one like sm_90, "
                      "amdgpu takes one like gfx90a, and spirv and device take none",
                      misfit, emit_names[emit]);
  return build->request.binaries.count == 1 ||
         doall_fail(build->error, DOALL_BAD_INPUT,
                    "`--emit %s` takes one architecture\nhelp: only an exe or a lib can carry several",
                    emit_names[emit]);
}

static bool want_embedded(Build *build, const Architectures *given) {
  bool asked[EMIT_COUNT] = {false};
  CommandLine names = split(build, build->options->embed);
  EACH (name, names) {
    Emit emit = find_emit(*name);
    if (emit >= EMIT_EXE)
      return doall_fail(build->error, DOALL_BAD_INPUT,
                        "`--embed` takes ptx, cubin, amdgpu, spirv or device, not `%s`", *name);
    asked[emit] = true;
  }
  asked[EMIT_PTX] |= given->nvidia.count && !asked[EMIT_CUBIN];
  asked[EMIT_AMDGPU] |= given->amd.count > 0;
  for (Emit emit = 0; emit < EMIT_EXE; emit++)
    if (asked[emit]) want(build, emit, given);
  return true;
}

bool request_read(Build *build) {
  const doall_build_options *options = build->options;
  Emit emit = build->request.emit = options->emit ? find_emit(options->emit) : EMIT_EXE;
  if (emit == EMIT_COUNT)
    return doall_fail(build->error, DOALL_BAD_INPUT,
                      "`--emit` takes exe, lib, c, opencl, ir, ptx, cubin, amdgpu, spirv or device, not `%s`",
                      options->emit);
  if (!options->output || !*options->output)
    return doall_fail(build->error, DOALL_BAD_INPUT, "the result has no name\nhelp: give one with -o PATH");
  if (options->prefix && emit != EMIT_LIB && emit != EMIT_C)
    return doall_fail(build->error, DOALL_BAD_INPUT, "`--prefix` goes with `--emit lib` or `--emit c`");
  Architectures given = {0};
  if (!read_architectures(build, &given)) return false;
  if (emit == EMIT_EXE || emit == EMIT_LIB || emit == EMIT_C) return want_embedded(build, &given);
  if (options->embed)
    return doall_fail(build->error, DOALL_BAD_INPUT, "`--embed` goes with `--emit exe`, `lib` or `c`");
  return emit == EMIT_OPENCL || emit == EMIT_IR || want_emitted(build, &given);
}
