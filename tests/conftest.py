"""What the tests share: the `doall` fixture, which runs the command, and the option --quick."""

import os
import subprocess
from pathlib import Path

import numpy as np
import pytest

ROOT = Path(__file__).resolve().parent.parent
BUILD = Path(os.environ.get("DOALL_BUILD_DIR", ROOT / "build")).resolve()
SANITIZED = bool(os.environ.get("DOALL_SANITIZED"))  # by scripts/sanitize

# The ways to run a program, which must all agree.
MODES = {
    "interp": ["--device", "interp"],
    "default": [],
    "cpu": ["--mapping", "cpu"],
    "gpu": ["--mapping", "gpu"],
}

ENVIRONMENT = {
    "DOALL_CACHE_DIR": str(BUILD / "test-cache"),
    "DOALL_VERIFY": "1",
    # PoCL would otherwise hide a division by zero, in the host's code too.
    "POCL_SIGFPE_HANDLER": "0",
    "LSAN_OPTIONS": f"suppressions={ROOT / 'tests' / 'leaks.supp'}:print_suppressions=0",
    # A sanitizer's usual status, 1, would pass for a rejected program. The other settings let ASan live with
    # libraries that are loaded late, with Oclgrind's preloading, and with LLVM's own signal stack.
    "ASAN_OPTIONS": "exitcode=99:intercept_tls_get_addr=0:verify_asan_link_order=0:use_sigaltstack=0",
    "UBSAN_OPTIONS": "exitcode=99",
}


def execute(*words, cwd=None, env=None, **options):
    """Run a program in the tests' environment, where a setting of None in `env` removes a variable."""
    settings = {**os.environ, **ENVIRONMENT, **(env or {})}
    return subprocess.run(
        [str(word) for word in words],
        cwd=cwd,
        env={name: str(value) for name, value in settings.items() if value is not None},
        encoding="utf-8",
        errors="replace",
        timeout=300,
        check=False,
        **{"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, **options},
    )


class Doall:
    """The command, working in a folder of its own."""

    path = BUILD / "doall"

    def __init__(self, folder):
        self.folder = folder

    def command(self, *words, env=None, under=(), **options):
        """Run `doall WORDS...`, after the words of `under`, and return the finished process."""
        return execute(*under, self.path, *words, cwd=self.folder, env=env, **options)

    def write(self, source):
        """Save a source text, and return the file's name."""
        (self.folder / "program.doall").write_text(source, encoding="utf-8")
        return "program.doall"

    def check(self, source, *options):
        return self.command("check", self.write(source), *options)

    def start(self, source, arguments=None, *, verb="run", mode="default", options=(), env=None, under=()):
        """Run a source text, and return the finished process.

        An argument that is a string is passed as it is. Any other goes through a .npy file.
        """
        words = []
        for name, value in (arguments or {}).items():
            if not isinstance(value, str):
                np.save(self.folder / f"{name}.npy", value)
            words.append(f"{name}={value if isinstance(value, str) else name + '.npy'}")
        return self.command(verb, self.write(source), *words, *MODES[mode], *options, env=env, under=under)

    def run(self, source, arguments=None, results="result", *, options=(), **settings):
        """As `start`, but it must succeed. Return the result of one name, or a tuple for a list of names."""
        names = [results] if isinstance(results, str) else results
        outputs = [word for name in names for word in ("-o", f"{name}={name}.out.npy")]
        done = self.start(source, arguments, options=[*options, *outputs], **settings)
        assert done.returncode == 0, done.stderr
        values = tuple(np.load(self.folder / f"{name}.out.npy") for name in names)
        return values[0] if isinstance(results, str) else values


@pytest.fixture
def doall(tmp_path):
    return Doall(tmp_path)


@pytest.fixture(params=MODES)
def mode(request):
    """Repeats a test in every mode."""
    return request.param


def pytest_addoption(parser):
    parser.addoption("--quick", action="store_true", help="run only the tests that are marked quick")


def pytest_collection_modifyitems(config, items):
    if config.getoption("--quick"):
        items[:] = [item for item in items if item.get_closest_marker("quick")]
