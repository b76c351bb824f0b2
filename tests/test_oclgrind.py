"""The kernels of the GPU mapping have no races, stray accesses or misuse of the API."""

import gpu_programs
import programs
import pytest
from conftest import MODES, ROOT
from gpu_programs import EXACT


class Checker:
    """Oclgrind exits with 0 whatever it finds, and each run starts a new log, so a shell keeps them all."""

    KEEP = '"$@" 2>errors; code=$?; cat errors >&2; grep FATAL errors | cat - run.log >>findings; exit $code'

    def __init__(self, folder, build_options=""):
        self.log = folder / "findings"
        self.log.touch()
        self.words = ["sh", "-c", self.KEEP, "sh", "oclgrind", "--log", "run.log", "--check-api"]
        self.words += ["--data-races", "--uniform-writes", "--local-mem-size", "49152", "--num-threads", "1"]
        self.words += ["--build-options", f"-cl-opt-disable {build_options}"]

    def findings(self):
        return self.log.read_text()


@pytest.mark.parametrize("name", gpu_programs.CASES)
def test_each_kind_of_kernel(doall, name):
    checker = Checker(doall.folder)
    gpu_programs.check(doall, name, under=checker.words, env=EXACT)
    assert checker.findings() == ""


@pytest.mark.parametrize("name", programs.PROGRAMS)
def test_samples_and_benchmarks(doall, name):
    program, checker = programs.PROGRAMS[name], Checker(doall.folder)
    environment = {**EXACT, "DOALL_TUNING": gpu_programs.SMALL}
    got = programs.run(doall, program, *MODES["gpu"], under=checker.words, env=environment)
    assert checker.findings() == ""
    assert program.agrees(got, programs.run(doall, program, *MODES["interp"]))


@pytest.mark.parametrize("n", [40, 9000])
def test_loops_that_choose_between_the_host_and_the_device(doall, n):
    """Oclgrind counts as a GPU, so without --mapping the sizes decide what is launched."""
    source = """
    fn main(inout u: i64[n], inout edge: i64[4, 300]) -> (highest: i64) {
      do t in 0..2 {
        let mean = sum(u * u % 7) // n
        do i in 1..300 {
          doall j in 0..4 { edge[j, i] = edge[3 - j, i - 1] * edge[j, i - 1] % 11 + mean + u[j] }
        }
        doall j in 0..9 { u[j] += edge[0, 299] }
        highest = max(highest, max(u))
      }
    }
    """
    arguments, results = {"u": f"random:{n}:0..99", "edge": "random:4x300:0..9"}, ["u", "edge", "highest"]
    checker = Checker(doall.folder)
    got = doall.run(
        source, arguments, results, under=checker.words, env={**EXACT, "DOALL_TUNING": gpu_programs.SMALL}
    )
    assert checker.findings() == ""
    for actual, wanted in zip(got, doall.run(source, arguments, results, mode="interp"), strict=True):
        assert (actual == wanted).all()


def test_a_failing_item_still_reaches_its_barriers(doall):
    checker = Checker(doall.folder)
    gpu_programs.check_failure(doall, 77, env=EXACT, under=checker.words)
    assert checker.findings() == ""


@pytest.mark.parametrize(
    ("case", "shape", "path", "call"),
    [
        ("vectors", (517,), "shuffles", "= shuffle_"),
        ("segments", (13, 150), "shuffles", "= shuffle_"),
        ("wide product", (34, 18, 38), "mma", "  doall_mma_wide(&"),
    ],
)
def test_nvidia_paths_on_an_emulated_warp(doall, case, shape, path, call):
    checker = Checker(doall.folder, f"-include {ROOT / 'tests' / 'emulated_warp.h'}")
    env = {**EXACT, "DOALL_NVIDIA": path, "DOALL_DUMP": "kernels"}
    gpu_programs.check(doall, case, [shape], tuning="group=64,busy_groups=4", env=env, under=checker.words)
    assert call in (doall.folder / "errors").read_text()
    assert checker.findings() == ""


def test_a_kernel_without_its_barriers_is_caught(doall):
    checker = Checker(doall.folder, "-Dbarrier=mem_fence")
    arguments = gpu_programs.CASES["product"].arguments((6, 5, 7))
    doall.start(gpu_programs.PRODUCT, arguments, mode="gpu", under=checker.words, env=EXACT)
    assert "data race" in checker.findings()
