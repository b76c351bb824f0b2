"""What the tests of `doall build` and of the installed package share."""

import re
import shutil

from conftest import BUILD, ROOT, execute

SAMPLES = sorted((ROOT / "samples").glob("*.doall"))
CLIENTS = ROOT / "tests" / "clients"

SANITIZED = "DOALL_SANITIZE:BOOL=ON" in (BUILD / "CMakeCache.txt").read_text()
# A program that loads sanitized code must itself be linked with the sanitizers.
LINK_FLAGS = ["-fsanitize=address,undefined"] if SANITIZED else []


def succeed(*words, **options):
    """Run a program that must succeed, and return what it printed."""
    done = execute(*words, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def build(doall, source, output, *options, **settings):
    """Run `doall build`, which must succeed in silence, and return the path of its output."""
    done = doall.command("build", source, "-o", output, *options, **settings)
    assert (done.returncode, done.stdout, done.stderr) == (0, "", "")
    return doall.folder / output


def readelf(*words):
    return succeed(shutil.which("llvm-readelf-15") or "readelf", *words)


def needed_libraries(path):
    """The names, without versions, of the libraries that a file needs beyond the C library's own."""
    names = set(re.findall(r"\(NEEDED\).*\[lib(.*?)\.so", readelf("-d", path)))
    return names - {"c", "m", "mvec", "pthread", "dl", "asan", "ubsan"}


def exported_names(path):
    return {line.split()[-1] for line in succeed("nm", "-D", "--defined-only", path).splitlines()}


def declared_names(*headers):
    """The functions that some of the public headers declare and do not define."""
    text = "".join((ROOT / "include" / "doall" / header).read_text() for header in headers)
    return set(re.findall(r"^(?!static|typedef)\w.*?\b(doall_\w+)\(", text, re.MULTILINE))


def runtime_names():
    return declared_names("runtime.h", "bundle.h", "profile.h", "cluster.h")
