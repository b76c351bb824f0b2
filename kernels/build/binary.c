// Turns OpenCL C into a binary: for a GPU that need not be present, through clang and each vendor's tools,
// or for a device that is, through its driver.
#include "kernels/build/build.h"

#include "kernels/driver/native.h"
#include "kernels/library/library.h"
#include "runtime/context.h"
#include "runtime/kernels.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

typedef struct {
  const char *setting; // the environment variable that names another
  const char *names;   // to try in turn
  const char *package;
} Tool;

// libclc and llvm-spirv each work with the bitcode of one release of LLVM, so all three are asked for as 15.
static const Tool clang = {"DOALL_CLANG", "clang-15 clang", "clang-15"};
static const Tool translator = {"DOALL_LLVM_SPIRV", "llvm-spirv-15 llvm-spirv", "llvm-spirv-15"};
static const Tool linker = {"DOALL_LLD", "ld.lld ld.lld-15", "lld"};
static const Tool assembler = {"DOALL_PTXAS", "ptxas /usr/local/cuda/bin/ptxas", "nvidia-cuda-toolkit"};

static const char advice[] =
    "check that this tool knows the architecture, and that clang, libclc and llvm-spirv "
    "are of one version; if so, this is a bug in Doall, so please report it";

static bool start_command(Build *build, const Tool *tool, CommandLine *command) {
  CommandLine names = {0};
  char *chosen = getenv(tool->setting);
  if (chosen && *chosen)
    PUSH(build->arena, names, chosen);
  else
    tool_add_words(build->arena, &names, tool->names, " ");
  EACH (name, names) {
    char *path = tool_find(build->arena, *name);
    if (!path) continue;
    PUSH(build->arena, *command, path);
    return true;
  }
  return doall_fail(build->error, DOALL_UNAVAILABLE,
                    "cannot find `%s`, which this kind of binary needs\n"
                    "help: install the package %s (`sudo apt install %s`), or name the program in $%s",
                    names.items[0], tool->package, tool->package, tool->setting);
}

// Each of these steps passes on the NULL of an earlier failure.
static char *convert(Build *build, const Tool *tool, const char *flags, char *input, const char *extension) {
  CommandLine command = {0};
  if (!input || !start_command(build, tool, &command)) return NULL;
  tool_add_words(build->arena, &command, flags, " ");
  PUSH(build->arena, command, input);
  return workspace_make(build, command, extension, advice);
}

static bool add_libclc(Build *build, CommandLine *command, const char *name) {
  const char *folder = getenv("DOALL_LIBCLC");
  char *path = BUILD_TEXT(build, "%s/%s", folder && *folder ? folder : "/usr/lib/clc", name);
  tool_add_words(build->arena, command, "-Xclang -mlink-builtin-bitcode -Xclang", " ");
  PUSH(build->arena, *command, path);
  return access(path, R_OK) == 0 ||
         doall_fail(build->error, DOALL_UNAVAILABLE,
                    "cannot find %s, which holds OpenCL's built-in functions\nhelp: install the package "
                    "libclc-15 (`sudo apt install libclc-15`), or name its folder in $DOALL_LIBCLC",
                    path);
}

static char *compile(Build *build, const char *flags, const char *libclc, char *source,
                     const char *extension) {
  CommandLine command = {0};
  if (!source || !start_command(build, &clang, &command)) return NULL;
  if (libclc && !add_libclc(build, &command, libclc)) return NULL;
  tool_add_words(build->arena, &command, "-x cl -cl-std=CL1.2 -w -cl-fp32-correctly-rounded-divide-sqrt",
                 " ");
  if (build->options->compile.strict_fp) PUSH(build->arena, command, "-ffp-contract=off");
  tool_add_words(build->arena, &command, flags, " ");
  PUSH(build->arena, command, source);
  return workspace_make(build, command, extension, advice);
}

// PTX for one generation serves every later one, and clang 15 knows none after this.
enum { LAST_KNOWN_GENERATION = 86 };

static char *make_ptx(Build *build, const char *arch, char *source) {
  long generation = strtol(arch + strlen("sm_"), NULL, 10);
  if (generation > LAST_KNOWN_GENERATION) generation = LAST_KNOWN_GENERATION;
  const char *flags =
      BUILD_TEXT(build,
                 "-O3 -S -target nvptx64-nvidia-nvcl -march=sm_%ld -Xclang -target-feature -Xclang +ptx75 "
                 "-Xclang -cl-ext=+cl_khr_int64_base_atomics",
                 generation);
  char *path = compile(build, flags, "nvptx64--nvidiacl.bc", source, "ptx");
  // Nothing links PTX before the driver does, so a function that libclc lacks would be found only there.
  const char *text = workspace_read(build, path).bytes,
             *missing = text ? strstr(text, ".extern .func") : NULL;
  if (!missing) return path;
  doall_fail(build->error, DOALL_UNAVAILABLE, "libclc lacks a function that the kernels need: %.*s\nhelp: %s",
             (int)strcspn(missing, "\n"), missing, advice);
  return NULL;
}

static char *make_amdgpu(Build *build, const char *arch, char *source) {
  const char *flags = BUILD_TEXT(build, "-O3 -c -target amdgcn-amd-amdhsa -mcpu=%s -nogpulib", arch);
  char *object = compile(build, flags, "amdgcn--amdhsa.bc", source, "o");
  return convert(build, &linker, "-shared --no-undefined", object, "hsaco");
}

// The driver optimises SPIR-V itself, and the translator cannot express all that LLVM's optimiser makes.
static char *make_spirv(Build *build, char *source) {
  const char *flags =
      "-O0 -Xclang -disable-O0-optnone -c -emit-llvm -target spir64 -Xclang -no-opaque-pointers";
  return convert(build, &translator, "", compile(build, flags, NULL, source, "bc"), "spv");
}

static char *make_offline(Build *build, Wanted wanted, char *source) {
  switch (wanted.kind) {
  case DOALL_BINARY_PTX: return make_ptx(build, wanted.arch, source);
  case DOALL_BINARY_CUBIN:
    return convert(build, &assembler, BUILD_TEXT(build, "-arch=%s", wanted.arch),
                   make_ptx(build, wanted.arch, source), "cubin");
  case DOALL_BINARY_AMDGPU: return make_amdgpu(build, wanted.arch, source);
  case DOALL_BINARY_SPIRV: return make_spirv(build, source);
  case DOALL_BINARY_DEVICE: break;
  }
  return NULL;
}

static bool ask_driver(Build *build, const char *source, doall_binary *binary) {
  doall_context *context = build_context(build);
  void *bytes = context ? kernels_binary(&context->queue, source, &binary->size, build->error) : NULL;
  if (!bytes) return false;
  binary->bytes = arena_copy(build->arena, bytes, binary->size);
  free(bytes);
  char identity[KERNELS_IDENTITY_BYTES];
  kernels_identify(&context->device, identity);
  binary->target = BUILD_TEXT(build, "%s", identity);
  return true;
}

bool binary_make(Build *build, Wanted wanted, const char *kernel_source, doall_binary *binary) {
  *binary = (doall_binary){.kind = wanted.kind, .target = wanted.arch};
  if (wanted.kind == DOALL_BINARY_DEVICE) return ask_driver(build, kernel_source, binary);
  if (wanted.kind == DOALL_BINARY_PTX || wanted.kind == DOALL_BINARY_CUBIN)
    kernel_source = BUILD_TEXT(build, "%s%s", library_nvptx_cl, kernel_source);
  char *source = workspace_write(build, "cl", build_text_contents(kernel_source));
  Contents made = workspace_read(build, make_offline(build, wanted, source));
  binary->bytes = (const unsigned char *)made.bytes;
  binary->size = made.size;
  return made.bytes != NULL;
}

const char *binary_preprocess(Build *build, doall_binary_kind kind, const char *kernel_source) {
  CommandLine command = {0};
  bool found = kind == DOALL_BINARY_DEVICE ? native_compiler(build->arena, &command, build->error)
                                           : start_command(build, &clang, &command);
  char *source = found ? workspace_write(build, "cl", build_text_contents(kernel_source)) : NULL;
  if (!source) return NULL;
  tool_add_words(build->arena, &command, "-x c -E -P -w -undef -D__OPENCL_C_VERSION__=120", " ");
  PUSH(build->arena, command, source);
  return workspace_read(build, workspace_make(build, command, "i", advice)).bytes;
}
