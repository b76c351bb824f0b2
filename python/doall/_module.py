"""Loading a program."""

import os
from collections.abc import Iterator, Mapping
from typing import Any, Literal

import numpy as np

from doall import _native
from doall._arguments import Parameter, type_name
from doall._devices import Selector
from doall._errors import ArgumentError, CompileError, SourceNotFoundError
from doall._function import Function
from doall._source import MAPPINGS, Explanation, Source


class Module:
    """A checked program. Its functions are its attributes, and `module["name"]` gives one too."""

    def __init__(self, source: Source) -> None:
        try:
            comment, default, functions = _native.describe(source.request(None))
        except ArgumentError as error:
            raise CompileError(str(error)) from None
        self.__doc__ = comment or None
        self.__source = source
        self.__functions: dict[str, Function] = {}
        for name, declaration, own_comment, parameters, results in functions:
            doc = f"fn {declaration}\n\n{own_comment or (comment if name == default else '')}".rstrip()
            self.__functions[name] = Function(
                source, name, doc, [Parameter(*p) for p in parameters], [Parameter(*r) for r in results]
            )
        vars(self).update(self.__functions)

    def explain(self, entry: str | None = None) -> Explanation:
        """Say which loops run in parallel, and why: by default in `main`, or else in the last function."""
        return Explanation(self.__source.request(entry))

    def __getattr__(self, name: str) -> Function:
        known = ", ".join(vars(self).get("_Module__functions", ()))
        raise AttributeError(f"there is no function `{name}`; the functions are: {known}")

    def __getitem__(self, name: str) -> Function:
        return self.__functions[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self.__functions)

    def __repr__(self) -> str:
        return f"<doall.Module {self.__source.path}: {', '.join(self.__functions)}>"


def define_text(value: Any) -> str:
    """A define's value as Doall spells it."""
    if isinstance(value, np.dtype | type):
        return type_name(np.dtype(value))
    if isinstance(value, bool | np.bool_):
        return "true" if value else "false"
    if isinstance(value, list | tuple | np.ndarray):
        return f"[{', '.join(define_text(item) for item in value)}]"
    return str(value)


def compile(
    source: str | bytes,
    defines: Mapping[str, Any] | None = None,
    *,
    path: str | os.PathLike[str] = "source.doall",
    device: Selector = None,
    mapping: Literal["cpu", "gpu"] | None = None,
    strict_fp: bool = False,
) -> Module:
    """Check a source text, and return its functions.

    `defines` overrides types and constants, as in {"real": "f64", "STEPS": 100}. `path` names the text in
    messages, and is where its imports start from. The other options are those of the command.
    """
    if not isinstance(source, str | bytes):
        raise TypeError(f"the source must be text, not a {type(source).__name__}; `doall.load` reads a file")
    if mapping not in MAPPINGS:
        raise ValueError(f'mapping must be "cpu", "gpu" or None, not {mapping!r}')
    text = source.encode(errors="surrogateescape") if isinstance(source, str) else source
    name = os.fsdecode(path)
    if b"\0" in text:
        raise CompileError(
            f"{name}:1:1: error: this file is not UTF-8 text\n"
            "help: if it is a Doall program, save it as UTF-8 and not as UTF-16"
        )
    words = tuple(f"{key}={define_text(value)}" for key, value in (defines or {}).items())
    return Module(Source(name, os.path.abspath(name), text, words, mapping, strict_fp, device))


def load(
    path: str | os.PathLike[str],
    defines: Mapping[str, Any] | None = None,
    *,
    device: Selector = None,
    mapping: Literal["cpu", "gpu"] | None = None,
    strict_fp: bool = False,
) -> Module:
    """Read and check a .doall file, and return its functions. The options are those of `compile`."""
    try:
        with open(path, "rb") as file:
            text = file.read()
    except OSError as error:
        kind = SourceNotFoundError if isinstance(error, FileNotFoundError) else CompileError
        raise kind(
            f"error: cannot read {os.fsdecode(path)}: {error.strerror}\nhelp: give the path of a .doall file"
        ) from None
    return compile(text, defines, path=path, device=device, mapping=mapping, strict_fp=strict_fp)
