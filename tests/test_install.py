"""The installed tree, the Debian package, and the sample projects that embed Doall."""

import os
import shutil

import pytest
from built import LINK_FLAGS, declared_names, exported_names, needed_libraries, runtime_names, succeed
from conftest import BUILD, ROOT

MATMUL = ["a=[[1,2],[3,4]]", "b=[[1],[1]]", "--mapping", "cpu", "--json"]
PRODUCT = '{"c": [[3.0], [7.0]]}\n'


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    """A tree that was installed in one place and then moved to another."""
    folder = tmp_path_factory.mktemp("install")
    succeed("cmake", "--install", BUILD, "--prefix", folder / "first")
    return (folder / "first").rename(folder / "moved")


def library_folder(prefix):
    (library,) = prefix.glob("**/libdoall.so")
    return library.parent


def settings(prefix):
    return {
        "PATH": f"{prefix / 'bin'}:{os.environ['PATH']}",
        "PKG_CONFIG_PATH": library_folder(prefix) / "pkgconfig",
        "CMAKE_PREFIX_PATH": prefix,
        "LDFLAGS": " ".join(LINK_FLAGS),
    }


def copy_project(name, folder):
    return shutil.copytree(ROOT / "samples" / "embedding" / name, folder / name)


def test_only_the_public_api_is_exported(prefix):
    headers = [path.name for path in (prefix / "include" / "doall").iterdir()]
    runtime = library_folder(prefix) / "libdoall_runtime.so"
    assert exported_names(library_folder(prefix) / "libdoall.so") == declared_names(*headers)
    assert exported_names(runtime) == runtime_names()
    assert needed_libraries(runtime) == {"OpenCL"}


def test_each_header_stands_alone(prefix):
    headers = list((prefix / "include" / "doall").iterdir())
    flags = ["-fsyntax-only", "-Wall", "-Wextra", "-Werror", "-pedantic", "-I", prefix / "include"]
    succeed("cc", "-std=c11", *flags, "-x", "c", *headers)
    succeed("c++", "-std=c++11", *flags, "-x", "c++", *headers)


@pytest.mark.parametrize(
    ("project", "words", "printed"),
    [
        ("library", ["./scores"], "from -3 to 5\n"),
        ("source", ["./count"], "9592 primes\n"),
        ("compiler", ["./integrate", "x * x"], "0.333333\n"),
    ],
)
def test_make_project(prefix, tmp_path, project, words, printed):
    folder = copy_project(project, tmp_path)
    succeed("make", cwd=folder, env=settings(prefix))
    env = {} if project == "library" else {"LD_LIBRARY_PATH": library_folder(prefix)}
    assert succeed(*words, cwd=folder, env=env) == printed


def cmake_build(folder, prefix):
    succeed("cmake", "-B", "build", cwd=folder, env=settings(prefix))
    return succeed("cmake", "--build", "build", cwd=folder)


def test_find_package(prefix, tmp_path):
    folder = copy_project("compiler", tmp_path)
    cmake_build(folder, prefix)
    assert succeed(folder / "build" / "integrate", "x * x") == "0.333333\n"


def test_add_library_follows_imports(prefix, tmp_path):
    folder = copy_project("cmake", tmp_path / "with space")
    assert "Building Doall library" in cmake_build(folder, prefix)
    assert succeed(folder / "build" / "rod") == "0 4 6 4 0 highest 6\n"
    assert "Building Doall library" not in cmake_build(folder, prefix)
    (folder / "precision.doall").touch()
    assert "Building Doall library" in cmake_build(folder, prefix)


@pytest.mark.skipif(not shutil.which("dpkg-shlibdeps"), reason="this is not a Debian system")
def test_debian_package(tmp_path):
    succeed("cpack", "--config", BUILD / "CPackConfig.cmake", "-B", tmp_path, cwd=tmp_path)
    (package,) = tmp_path.glob("doall_*.deb")
    depends = succeed("dpkg-deb", "--field", package, "Depends")
    for needed in ("libisl", "libopencl1", "gcc", "libc6-dev", "pocl-opencl-icd | opencl-icd"):
        assert needed in depends
    succeed("dpkg-deb", "--extract", package, tmp_path / "root")

    doall, sample = (
        tmp_path / "root/usr/bin/doall",
        tmp_path / "root/usr/share/doc/doall/samples/matmul.doall",
    )
    assert succeed(doall, "run", sample, *MATMUL, cwd=tmp_path) == PRODUCT
    succeed(doall, "build", sample, "-o", "matmul", "--arch", "native", "--mapping", "cpu", cwd=tmp_path)
    assert succeed(tmp_path / "matmul", *MATMUL) == PRODUCT
