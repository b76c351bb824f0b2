"""The GPU mapping's kernels as NVIDIA's assembler sees them."""

import re

import gpu_programs
import pytest
from conftest import ROOT, execute
from gpu_programs import CASES

PRIMITIVES = ROOT / "bench" / "programs" / "primitives.doall"
PRODUCTS = ROOT / "bench" / "programs" / "products.doall"


def make_ptx(doall, path, *options, nvidia=None):
    words = ["build", path, *options, "--emit", "ptx", "--arch", "sm_90", "-o", "kernels.ptx"]
    done = doall.command(*words, env={"DOALL_NVIDIA": nvidia})
    assert done.returncode == 0, done.stderr
    return (doall.folder / "kernels.ptx").read_text()


def assemble(doall, ptx):
    """Return what the assembler says of each kernel."""
    (doall.folder / "kernels.ptx").write_text(ptx)
    done = execute("ptxas", "-arch=sm_90", "-v", "kernels.ptx", "-o", "kernels.cubin", cwd=doall.folder)
    assert done.returncode == 0, done.stderr
    return done.stderr


@pytest.mark.parametrize(
    ("path", "options", "wide"),
    [
        (PRODUCTS, ["-e", "bias_relu"], ["ld.global.nc.v4.f32", "ld.shared.v4.f32", "st.global.v4."]),
        (PRODUCTS, ["-e", "operator", "-D", "real=f64"], ["ld.global.nc.v2.f64", "ld.shared.v2.f64"]),
        (PRODUCTS, ["-e", "generator"], ["ld.global.nc.v4.f32"]),
        (PRIMITIVES, ["-e", "total"], ["ld.global.nc.v4.f32"]),
        (PRIMITIVES, ["-e", "place"], ["ld.global.nc.v4."]),
        (PRIMITIVES, ["-e", "row_sums"], ["ld.global.nc.v4.f32"]),
        (PRIMITIVES, ["-e", "prefix"], ["ld.global.nc.v4.f32", "st.global.v4."]),
        (ROOT / "samples" / "thermal.doall", [], []),
        (gpu_programs.TILES, [], ["ld.shared"]),
    ],
    ids=["product", "f64", "generator", "sum", "argmax", "rows", "scan", "stencil", "tiles"],
)
def test_kernels_do_not_spill(doall, path, options, wide):
    ptx = make_ptx(doall, doall.write(path) if isinstance(path, str) else path, *options)
    report = assemble(doall, ptx)
    frames = re.findall(r"(\d+) bytes stack frame, (\d+) bytes spill stores, (\d+) bytes spill loads", report)
    assert set(frames) == {("0", "0", "0")}, report
    assert [instruction for instruction in wide if instruction not in ptx] == []
    assert not re.search(r"shfl|mma|red\.global", ptx), "NVIDIA's own paths are off by default"
    if "bias_relu" in options:
        registers = re.search(r"entry function 'k0_.*?Used (\d+) registers", report, re.DOTALL)
        assert int(registers[1]) <= 128, "two groups of the large product should share a multiprocessor"


@pytest.mark.parametrize(
    ("case", "path", "instruction"),
    [
        ("histograms", "atomics", "red.global.add.f32"),
        ("vectors", "shuffles", "shfl.sync.bfly"),
        ("wide product", "mma", "mma.sync.aligned.m8n8k4"),
        ("wide product", "wide_mma", "mma.sync.aligned.m16n8k4"),
    ],
)
def test_nvidia_paths_assemble(doall, case, path, instruction):
    ptx = make_ptx(doall, doall.write(CASES[case].source), *CASES[case].options, nvidia=path)
    assert instruction in ptx
    # Clang 15 knows nothing after sm_86, but a driver's own compiler does.
    assemble(doall, re.sub(r"\.version .*\n\.target \w+", ".version 7.8\n.target sm_90", ptx))
