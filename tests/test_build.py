"""Executables, libraries and sources from `doall build`, used away from the checkout."""

import json
import re
import shutil
from pathlib import Path

import numpy as np
import programs
import pytest
from built import (
    CLIENTS,
    LINK_FLAGS,
    SAMPLES,
    build,
    exported_names,
    needed_libraries,
    runtime_names,
    succeed,
)
from conftest import BUILD, ROOT, Doall, execute

SOURCE = """type real = f32

# Its calls are tasks, which need OpenMP.
fn fib(n: i64) -> i64 {
  if n < 2 { return n }
  par { let a = fib(n - 1); let b = fib(n - 2) }
  return a + b
}

fn middle(x: real[n]) -> real { return sort(x)[n // 2] }

fn main(x: real[n], k: i64) -> (y: real[n], total: real) {
  print("picked", x[k])
  doall i in 0..n { y[i] = sqrt(x[i]) + 1 }
  total = sum(y)
}
"""
ARGUMENTS = ["x=[1,4,9]", "k=1"]
PRINTED = "picked 4.0\ny = [2.0, 3.0, 4.0]\ntotal = 9.0\n"
DOUBLE = "fn double(x: i32[n]) -> i32[n] { return x + x }"


@pytest.fixture(scope="module")
def executable(tmp_path_factory):
    """Built by a lone copy of the command, from a source that is then gone."""
    doall = Doall(tmp_path_factory.mktemp("built"))
    doall.path = shutil.copy(BUILD / "doall", doall.folder / "lone")
    path = build(doall, doall.write(SOURCE), "a program", "-D", "real=f64")
    (doall.folder / "program.doall").unlink()
    (doall.folder / "lone").unlink()
    return path


def launch(path, *words, env=None, under=()):
    return execute(*under, path, *words, cwd=path.parent, env={"CC": "/nowhere", **(env or {})})


@pytest.mark.quick
def test_it_needs_only_the_opencl_loader(executable):
    assert needed_libraries(executable) == {"OpenCL"}
    symbols = succeed("nm", executable)
    assert "isl_" not in symbols
    assert " T GOMP_parallel" in symbols


def test_idle_threads_sleep(executable):
    done = launch(executable, "-e", "fib", "n=32", env={"OMP_DISPLAY_ENV": "verbose"})
    assert done.stdout == "result = 2178309\n"
    assert "GOMP_SPINCOUNT = '0'" in done.stderr


def test_it_runs_in_every_mode(executable, mode):
    options = {"default": [], "interp": ["--device", "interp"]}.get(mode, ["--mapping", mode])
    done = launch(executable, *ARGUMENTS, *options)
    assert (done.returncode, done.stdout, done.stderr) == (0, PRINTED, "")


@pytest.mark.parametrize("vector_bytes", [16, 32, 64])
def test_each_processor_gets_code_of_its_own(executable, vector_bytes):
    x = np.random.default_rng(1).random(1003)
    np.savez(executable.parent / "in.npz", x=x)
    words = ["x=in.npz:x", "k=0", "-o", "y=out.npy", "--json", "--threads", "1"]
    done = launch(executable, *words, env={"DOALL_VECTOR_BYTES": vector_bytes})
    assert done.returncode == 0, done.stderr
    assert np.array_equal(np.load(executable.parent / "out.npy"), np.sqrt(x) + 1)
    assert json.loads(done.stdout.splitlines()[-1]) == {"total": pytest.approx(np.sum(np.sqrt(x) + 1))}


def test_each_device_gets_kernels_of_its_own(doall):
    """Oclgrind's device counts as a GPU, and can be given any limits."""
    build(doall, doall.write(DOUBLE), "chosen", "--emit", "lib")
    files = [CLIENTS / "chosen_kernels.c", "./chosen.so"]
    succeed("cc", "-I.", "-I", ROOT / "include", *files, *LINK_FLAGS, "-o", "client", cwd=doall.folder)

    def kernels(*under, **env):
        return succeed(*under, "./client", cwd=doall.folder, env=env).split("The program starts here")[1]

    def group_size(*limits):
        return int(re.search(r"reqd_work_group_size\((\d+)", kernels("oclgrind", *limits))[1])

    assert "(1, 1, 1)" in kernels(DOALL_DEVICE="pocl")
    if " avx2 " in Path("/proc/cpuinfo").read_text():
        assert kernels(DOALL_DEVICE="pocl", DOALL_VECTOR_BYTES=16) != kernels(DOALL_DEVICE="pocl")
    assert group_size("--max-wgsize", 1024, "--local-mem-size", 65536) > 1
    assert 1 < group_size("--max-wgsize", 256, "--local-mem-size", 32768) <= 256
    assert group_size("--max-wgsize", 16) == 1


@pytest.mark.quick
def test_it_runs_in_order_without_a_driver(executable, tmp_path):
    x = np.random.default_rng(2).random(50001)
    np.save(tmp_path / "x.npy", x)
    words, env = ["-e", "middle", f"x={tmp_path}/x.npy", "--json"], {"OCL_ICD_VENDORS": tmp_path}
    assert launch(executable, *words, env=env).returncode == 4
    assert json.loads(launch(executable, *words, "--device", "interp", env=env).stdout) == {
        "result": np.median(x)
    }


@pytest.mark.quick
@pytest.mark.parametrize(
    ("words", "status", "said"),
    [
        (["-e", "fib", "n=25"], 0, "result = 75025"),
        (["--help"], 0, "* fn main(x: real[n], k: i64)"),
        ([*ARGUMENTS, "-D", "real=f64"], 0, PRINTED),
        ([*ARGUMENTS, "--strict-fp"], 0, "every loop runs in order"),
        ([*ARGUMENTS, "-D", "real=f32"], 2, "give `-D real=f32` to `doall build`"),
        (["-e", "other"], 2, "the functions are fib, middle, main"),
        (["x=[1]"], 2, "no argument for k"),
        (["--runs", "3"], 2, "a program --help"),
        (["x=[1]", "k=1"], 3, "program.doall:13:19: error: "),
        ([*ARGUMENTS, "--device", "no such device"], 4, "no device matches"),
    ],
)
def test_it_takes_the_options_of_run(executable, words, status, said):
    done = launch(executable, *words)
    assert done.returncode == status, done.stderr
    assert said in done.stdout + done.stderr


def test_one_entry_point_and_one_mapping(doall):
    path = build(doall, doall.write(SOURCE), "lean", "-e", "middle", "--mapping", "gpu", "--arch", "native")
    assert launch(path, "x=[3,1,2]").stdout == "result = 2.0\n"
    assert launch(path, "-e", "fib", "n=1").returncode == 2
    refused = launch(path, "x=[1]", "--mapping", "cpu")
    assert refused.returncode == 4
    assert "--mapping" in refused.stderr


def test_code_for_a_newer_processor_is_refused(doall):
    done = doall.command("build", doall.write(DOUBLE), "-o", "new", "--arch", "x86-64-v3")
    if done.returncode == 2:
        pytest.skip("only PCs have several levels")
    refused = launch(doall.folder / "new", "x=[1]", env={"DOALL_VECTOR_BYTES": 16})
    assert refused.returncode == 4
    assert "instructions that this processor lacks" in refused.stderr


def altered(path, old, new):
    contents = path.read_bytes()
    assert old in contents
    copy = path.with_name("altered")
    copy.write_bytes(contents.replace(old, new))
    copy.chmod(0o755)
    return copy


def test_an_embedded_binary_comes_before_the_source(doall):
    options = ["--mapping", "gpu", "--arch", "sm_90,gfx90a", "--embed", "device,ptx,spirv"]
    path = build(doall, doall.write(DOUBLE), "carrier", *options, "--device", "pocl")
    for mark in (b".entry k0_", b"amdgcn-amd-amdhsa--gfx90a", b"OpenCL.std"):
        assert mark in path.read_bytes()

    def run(program, **settings):
        done = launch(program, "x=[1,2]", **settings)
        return done.returncode, done.stdout

    pocl, right = {"DOALL_DEVICE": "pocl"}, (0, "result = [2, 4]\n")
    spoiled_source, spoiled_binary = (b"global i64 *status", b"global ??? *status"), (b"poclbin", b"garbage")
    assert run(altered(path, *spoiled_source), env=pocl) == right
    assert run(altered(path, *spoiled_binary), env=pocl) == right
    # A PoCL that takes SPIR-V would fall back on that, so it loses its magic number.
    spoiled = altered(altered(path, *spoiled_source), b"\x03\x02\x23\x07", b"\0\0\0\0")
    assert run(altered(spoiled, *spoiled_binary), env=pocl) == (4, "")
    # Another driver has no use for any of the binaries.
    assert run(path, under=["oclgrind"]) == right


@pytest.fixture(scope="module")
def libraries(tmp_path_factory):
    doall = Doall(tmp_path_factory.mktemp("libraries"))
    build(doall, CLIENTS / "awkward.doall", "one", "--emit", "lib")
    build(
        doall, CLIENTS / "awkward.doall", "2nd-lib.so", "--emit", "lib", "--prefix", "two", "--arch", "native"
    )
    (doall.folder / "2nd-lib.h").rename(doall.folder / "two.h")
    return doall.folder


@pytest.mark.parametrize(
    "compiler", [["cc", "-std=c11"], ["c++", "-std=c++11", "-x", "c++"]], ids=["c", "c++"]
)
def test_two_libraries_in_one_program(libraries, compiler):
    flags = ["-Wall", "-Wextra", "-Werror", "-pedantic", "-I.", *LINK_FLAGS]
    files = [CLIENTS / "two_libraries.c", "-x", "none", "./one.so", "./2nd-lib.so"]
    succeed(*compiler, *flags, *files, "-o", "client", cwd=libraries)
    for device in ("", "interp"):
        succeed(libraries / "client", cwd=libraries, env={"DOALL_DEVICE": device})


def test_a_library_exports_its_functions_and_the_runtime(libraries):
    own = {"module_create", "module_release", "module_", "module_create_", "t_", "ramp", "pick", "nothing"}
    runtime = runtime_names()
    assert exported_names(libraries / "one.so") == {f"one_{name}" for name in own} | runtime
    assert needed_libraries(libraries / "one.so") == {"OpenCL"}
    assert "// Ends in a backslash\n//   fn module(class: i32, new" in (libraries / "one.h").read_text()


def test_a_function_may_have_a_private_name_of_the_runtime(doall):
    path = build(doall, doall.write("fn build() {}"), "kernels.so", "--emit", "lib", "--arch", "native")
    assert "kernels_build" in exported_names(path)


WRAPPING_CLIENT = """#include "grow.h"
int main(void) {
  doall_error error = {0};
  doall_context *context = doall_context_create(&(doall_context_options){.device = "cpu"}, &error);
  grow_module *module = grow_module_create(context, &error);
  bool grows = true;
  bool called = grow_f(module, INT32_MAX, &grows, &error);
  grow_module_release(module);
  doall_context_release(context);
  return !called || grows;
}"""


@pytest.mark.parametrize("compiler", ["gcc", "clang-15"])
def test_c_is_right_with_ordinary_flags(doall, compiler):
    build(doall, doall.write("fn f(x: i32) -> bool { return x + 1 > x }"), "grow.c", "--emit", "c")
    (doall.folder / "client.c").write_text(WRAPPING_CLIENT)
    succeed(compiler, "-O3", "-Wall", "-Werror", "-c", "grow.c", cwd=doall.folder)
    runtime = [BUILD / "runtime" / "libdoall_runtime.a", "-lOpenCL", "-lm", *LINK_FLAGS]
    succeed("cc", "client.c", "grow.o", *runtime, "-o", "client", cwd=doall.folder)
    succeed(doall.folder / "client")


@pytest.mark.parametrize("sample", SAMPLES, ids=lambda path: path.stem)
def test_every_sample(doall, sample):
    """The kinds that are no GPU binary. A sample that has arguments in the table is run too."""
    program = programs.PROGRAMS.get(sample.stem)
    # The entry point is the last function. A file of many would take long to build whole.
    entry = sample.read_text().rsplit("\nfn ", 1)[1].split("(")[0]
    for kind in ("ir", "opencl", "device"):
        assert build(doall, sample, kind, "--emit", kind, "--mapping", "gpu").stat().st_size > 0
    assert json.loads((doall.folder / "device.json").read_text())["entry"] == entry
    succeed("cc", "-c", build(doall, sample, "source.c", "--emit", "c"), cwd=doall.folder)
    lean = ["-e", entry, "--mapping", "gpu"]
    assert f"sample_{entry}" in exported_names(build(doall, sample, "sample.so", "--emit", "lib", *lean))
    # An executable for every kind of machine takes longest to build, so only some samples get one.
    path = build(doall, sample, "sample", *(["-e", entry] if sample.stem in ("matmul", "life") else lean))
    if not program:
        return
    expected = programs.run(doall, program, "--device", "interp")
    for options in ([], ["--device", "interp"]):
        succeed(path, *programs.arguments(program, doall.folder), *options)
        assert program.agrees(programs.results(program, doall.folder), expected)


@pytest.mark.quick
def test_text_needs_no_driver_and_may_be_printed(doall, tmp_path):
    def emit(*options):
        done = doall.command(
            "build", doall.write(DOUBLE), "-o", "-", *options, env={"OCL_ICD_VENDORS": tmp_path}
        )
        assert done.returncode == 0, done.stderr
        return done.stdout

    assert "reqd_work_group_size(1, 1, 1)" in emit("--emit", "opencl")
    assert "reqd_work_group_size(1, 1, 1)" not in emit("--emit", "opencl", "--arch", "sm_90")
    assert "launch " in emit("--emit", "ir")
    refused = doall.command(
        "build", "program.doall", "-o", "-", "--emit", "device", env={"OCL_ICD_VENDORS": tmp_path}
    )
    assert refused.returncode == 4
    assert "pocl-opencl-icd" in refused.stderr


@pytest.mark.quick
def test_the_source_may_be_a_pipe(doall):
    assert "piped_double(" in build(doall, "/dev/stdin", "piped.c", "--emit", "c", input=DOUBLE).read_text()


@pytest.mark.quick
def test_depfile_lists_every_import(doall):
    (doall.folder / "the $izes.doall").write_text("const N = 3")
    source = doall.write('import "the $izes.doall"\nfn f() -> i64 { return N }')
    build(doall, source, "out", "--emit", "ir", "--depfile", "out.d")
    assert (doall.folder / "out.d").read_text() == "out: program.doall the\\ $$izes.doall\n"


@pytest.mark.quick
@pytest.mark.parametrize(
    ("options", "said"),
    [
        ([], "-o PATH"),
        (["-o", "out", "--emit", "wasm"], "`--emit` takes exe, lib"),
        (["-o", "out", "--arch", "sm_90 -v"], "`-v` is not an architecture"),
        (["-o", "out", "--arch", "sm_80", "--arch", "sm_90"], "one list, with commas"),
        (["-o", "out", "--emit", "ptx", "--arch", "gfx90a"], "does not go with `--emit ptx`"),
        (["-o", "out", "--emit", "ptx", "--arch", "sm_80,sm_90"], "one architecture"),
        (["-o", "out", "--embed", "exe"], "`--embed` takes"),
        (["-o", "out", "--emit", "ir", "--embed", "ptx"], "`--embed` goes with"),
        (["-o", "out", "--emit", "lib", "--prefix", "a-b"], "cannot start the names"),
        (["-o", "out", "-e", "other"], "there is no function `other`"),
        (["-o", "program.doall", "--emit", "ir"], "it is a source of the program"),
        (["-o", "missing/out", "--emit", "c"], "cannot write missing/out"),
        (["-o", ".", "--emit", "ir"], "not a regular file"),
    ],
)
def test_wrong_usage_writes_nothing(doall, options, said):
    done = doall.command("build", doall.write(DOUBLE), *options)
    assert done.returncode == 2
    assert said in done.stderr
    assert [path.read_text() for path in doall.folder.iterdir()] == [DOUBLE]


@pytest.mark.quick
def test_a_rejected_program_leaves_the_old_output(doall):
    (doall.folder / "out").write_text("old")
    assert doall.command("build", doall.write("fn f() { x = 1 }"), "-o", "out").returncode == 1
    assert (doall.folder / "out").read_text() == "old"
