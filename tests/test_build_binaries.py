"""GPU binaries and their manifests, checked with the vendors' own tools."""

import json
import re
import shutil

import pytest
from built import SAMPLES, build, readelf, succeed

needs_ptxas = pytest.mark.skipif(not shutil.which("ptxas"), reason="NVIDIA's ptxas is not installed")

SAXPY = """fn saxpy(a: f32, x: f32[n], inout y: f32[n]) {
  doall i in 0..n { y[i] += a * x[i] }
}"""

# libclc is not a whole OpenCL library, so this uses everything that a kernel can ask of it.
BUILT_INS = """type real = f32
fn f(x: real[n], k: i64[n], b: u8[n], inout h: real[m], inout g: i64[m], inout s: u8[m])
    -> (y: real[n], z: i64[n]) {
  doall i in 0..n {
    let a = x[i]
    y[i] = abs(a) + clamp(a, 0, 1) + copysign(a, -a) + sqrt(a) + rsqrt(a) + cbrt(a) + exp(a) + exp2(a)
      + expm1(a) + log(a) + log2(a) + log10(a) + log1p(a) + pow(a, a) + sin(a) + cos(a) + tan(a) + asin(a)
      + acos(a) + atan(a) + atan2(a, a + 1) + sinh(a) + cosh(a) + tanh(a) + erf(a) + erfc(a) + hypot(a, 2)
      + floor(a) + ceil(a) + round(a) + trunc(a) + fma(a, a, a) + real(isnan(a)) + real(isinf(a)) + a % 3
      + a // 2 + a ** k[i] + real(random(1, i)) + real(u64(k[i]))
    z[i] = i64(popcount(k[i])) + i64(clz(k[i])) + i64(clz(b[i])) + i64(a) + i64(u8(a)) + i64(u64(a))
  }
  doall i in 0..n { h[k[i]] += x[i]; g[k[i]] = max(g[k[i]], i); s[k[i]] += b[i] }
  doall i in 0..n { g[k[i]] += i }
  y = sort(y)
  z = z + argsort(x)
}"""


def ptx_kernels(path):
    text = path.read_text()
    if shutil.which("ptxas"):
        succeed("ptxas", "-arch=sm_90", path, "-o", path.with_suffix(".checked"))
    found = re.findall(r"\.entry (\w+)\((.*?)\)", text, re.DOTALL)
    return {name: parameters.count(".param") for name, parameters in found}


def cubin_kernels(path):
    assert "CUDA" in readelf("-h", path)
    return dict.fromkeys(re.findall(r"FUNC .* (k\d\w+)$", readelf("-sW", path), re.MULTILINE))


def amdgpu_kernels(path):
    assert "EM_AMDGPU" in readelf("-h", path)
    assert "amdgcn-amd-amdhsa--gfx90a" in readelf("--notes", path)
    return dict.fromkeys(re.findall(r" (\w+)\.kd$", readelf("-sW", path), re.MULTILINE))


def spirv_kernels(path):
    succeed("spirv-val", path)
    return dict.fromkeys(re.findall(r'OpEntryPoint Kernel \S+ "(\w+)"', succeed("spirv-dis", path)))


# For each kind: its architecture, and what validates a file and gives its kernels with their argument counts.
TARGETS = {
    "ptx": (["--arch", "sm_90"], ptx_kernels),
    "cubin": (["--arch", "sm_90"], cubin_kernels),
    "amdgpu": (["--arch", "gfx90a"], amdgpu_kernels),
    "spirv": ([], spirv_kernels),
}
every_target = pytest.mark.parametrize(
    "kind", ["ptx", pytest.param("cubin", marks=needs_ptxas), "amdgpu", "spirv"]
)


def build_and_validate(doall, source, kind, *options):
    """Return the manifest's kernels, which must be those of the binary."""
    arch, read_kernels = TARGETS[kind]
    found = read_kernels(build(doall, source, f"out.{kind}", "--emit", kind, *arch, *options))
    manifest = json.loads((doall.folder / f"out.{kind}.json").read_text())
    assert manifest["format"] == kind
    assert sorted(kernel["name"] for kernel in manifest["kernels"]) == sorted(found)
    for kernel in manifest["kernels"]:
        assert found[kernel["name"]] in (None, len(kernel["arguments"]))
        assert kernel["group_size"] > 0
    return manifest["kernels"]


@every_target
@pytest.mark.parametrize("sample", SAMPLES, ids=lambda path: path.stem)
def test_every_sample(doall, sample, kind):
    build_and_validate(doall, sample, kind)


@pytest.mark.parametrize("kind", ["ptx", "amdgpu", "spirv"])
@pytest.mark.parametrize("real", ["f32", "f64"])
def test_every_built_in_function(doall, kind, real):
    kernels = build_and_validate(doall, doall.write(BUILT_INS), kind, "-D", f"real={real}")
    assert any("sort" in kernel["name"] for kernel in kernels)


@every_target
def test_an_entry_point_without_kernels(doall, kind):
    assert build_and_validate(doall, doall.write("fn f(x: i64) -> i64 { return x + 1 }"), kind) == []


def test_cpu_kernels_build_for_a_gpu_too(doall):
    (kernel,) = build_and_validate(doall, doall.write(SAXPY), "ptx", "--mapping", "cpu")
    assert kernel["group_size"] == 1


@pytest.mark.quick
def test_manifest(doall):
    kernel = build_and_validate(doall, doall.write(SAXPY), "ptx")[0]
    arguments = {argument.pop("name"): argument for argument in kernel["arguments"]}
    assert next(iter(arguments)) == "status"
    assert arguments["x"] == {"kind": "array", "type": "f32", "access": "read"}
    assert arguments["y"] == {"kind": "array", "type": "f32", "access": "write"}
    assert arguments["a"] == {"kind": "scalar", "type": "f32"}
    assert kernel["launches"][0]["line"] == 2
    assert re.search(r"\bn\b", kernel["launches"][0]["groups"])


def test_strict_arithmetic_is_not_fused(doall):
    source = doall.write(SAXPY)
    assert "fma." in build(doall, source, "free.ptx", "--emit", "ptx").read_text()
    strict = build(doall, source, "strict.ptx", "--emit", "ptx", "--strict-fp").read_text()
    # Without the rounding mode, ptxas would be free to fuse them later.
    assert "fma." not in strict
    assert "mul.rn.f32" in strict


@pytest.mark.quick
@pytest.mark.parametrize(
    ("kind", "setting", "package"),
    [
        ("ptx", "DOALL_CLANG", "clang-15"),
        ("ptx", "DOALL_LIBCLC", "libclc-15"),
        ("cubin", "DOALL_PTXAS", "nvidia-cuda-toolkit"),
        ("amdgpu", "DOALL_LLD", "lld"),
        ("spirv", "DOALL_LLVM_SPIRV", "llvm-spirv-15"),
        ("exe", "CC", "gcc"),
    ],
)
def test_a_missing_tool_is_named_with_its_package(doall, kind, setting, package):
    scratch = doall.folder / "scratch"
    scratch.mkdir()
    env = {setting: "/nowhere", "TMPDIR": scratch}
    done = doall.command("build", doall.write(SAXPY), "-o", "out", "--emit", kind, env=env)
    assert done.returncode == 4
    assert f"apt install {package}`" in done.stderr
    assert not list(doall.folder.glob("out*"))
    assert not list(scratch.iterdir())


def test_a_failing_tool_is_quoted(doall):
    done = doall.command("build", doall.write(SAXPY), "-o", "out", "--emit", "amdgpu", "--arch", "gfx1")
    assert done.returncode == 4
    assert "gfx1" in done.stderr
