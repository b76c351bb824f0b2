"""The kernels of the GPU mapping have no races, stray accesses or misuse of the API."""

import gpu_programs
import programs
import pytest
from conftest import MODES

EXACT = {"DOALL_BUFFERS": "exact", "ASAN_OPTIONS": "verify_asan_link_order=0:detect_leaks=0"}


class Checker:
    """Oclgrind exits with 0 whatever it finds, and each run starts its log again, so a shell keeps them all."""

    def __init__(self, folder, build_options=""):
        self.log = folder / "findings.log"
        self.log.touch()
        keep = f'"$@" 2>errors; status=$?; cat errors >&2; grep FATAL errors | cat - run.log >>{self.log.name}; exit $status'
        self.words = [
            "sh",
            "-c",
            keep,
            "sh",
            "oclgrind",
            "--data-races",
            "--uniform-writes",
            "--check-api",
            "--log",
            "run.log",
        ]
        self.words += [
            "--local-mem-size",
            "49152",
            "--num-threads",
            "1",
            "--build-options",
            f"-cl-opt-disable {build_options}",
        ]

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


def test_a_kernel_without_its_barriers_is_caught(doall):
    checker = Checker(doall.folder, "-Dbarrier=mem_fence")
    arguments = gpu_programs.CASES["product"].arguments((6, 5, 7))
    doall.start(gpu_programs.PRODUCT, arguments, mode="gpu", under=checker.words, env=EXACT)
    assert "data race" in checker.findings()
