"""One function of a program, as a Python callable."""

import inspect
import keyword
from typing import Any

import numpy as np

from doall import _native
from doall._arguments import Parameter, call_converting
from doall._devices import contexts
from doall._errors import ArgumentError
from doall._source import Explanation, Source


def python_names(names: list[str]) -> list[str]:
    """A name that Python reserves, such as `lambda`, gets an underscore after it."""
    chosen = []
    for written in names:
        name = written
        while keyword.iskeyword(name) or (name != written and name in names):
            name += "_"
        chosen.append(name)
    return chosen


def annotation(parameter: Parameter) -> Any:
    if parameter.rank:
        return np.ndarray[tuple[(int,) * parameter.rank], np.dtype[parameter.scalar_type]]  # type: ignore
    return parameter.scalar_type


def not_compiled(*_: object) -> Any:
    return NotImplemented


class Function:
    """A Doall function. It is compiled when it is first called."""

    def __init__(
        self, source: Source, name: str, doc: str, parameters: list[Parameter], results: list[Parameter]
    ) -> None:
        self.__name__ = self.__qualname__ = name
        self.__doc__ = doc
        self._source = source
        self._parameters = parameters
        self._results = results
        self._names = python_names([parameter.name for parameter in parameters])
        self._context: _native.Context | None = None
        self._entry: Any = not_compiled

    def __call__(self, /, *arguments: Any, **named: Any) -> Any:
        result = self._entry(*(self._bind(arguments, named) if named else arguments))
        if result is not NotImplemented:
            return result
        values = self._bind(arguments, named)
        if self._context is None:
            context = contexts.find(self._source.device)
            self._entry = context.compile(self._source.request(self.__name__))
            self._context = context
        return call_converting(self._entry, self._context, self._parameters, values)

    def _bind(self, arguments: tuple[Any, ...], named: dict[str, Any]) -> list[Any]:
        rest = self._names[len(arguments) :]
        if len(arguments) + len(named) == len(self._names) and named.keys() == set(rest):
            return [*arguments, *[named[name] for name in rest]]
        try:
            return list(self.__signature__.bind(*arguments, **named).args)
        except TypeError as reason:
            raise ArgumentError(
                f"error: in the call of `{self.__name__}`: {reason}\n"
                f"help: it takes {', '.join(self._names) or 'no arguments'}; sizes come from the arrays"
            ) from None

    @property
    def __signature__(self) -> inspect.Signature:
        parameters = [
            inspect.Parameter(name, inspect.Parameter.POSITIONAL_OR_KEYWORD, annotation=annotation(parameter))
            for name, parameter in zip(self._names, self._parameters, strict=True)
        ]
        scalars = [parameter for parameter in self._parameters if parameter.inout and not parameter.rank]
        results = tuple(annotation(result) for result in self._results + scalars)
        returned = tuple[results] if len(results) > 1 else results[0] if results else None  # type: ignore
        return inspect.Signature(parameters, return_annotation=returned)

    def __get__(self, instance: object, owner: object = None) -> "Function":
        """With this method, `help` takes the object for a function, and shows its signature."""
        return self

    def explain(self) -> Explanation:
        """Say which of the function's loops run in parallel, and why the others do not."""
        return Explanation(self._source.request(self.__name__))

    def __reduce__(self) -> tuple[Any, ...]:
        return Function, (self._source, self.__name__, self.__doc__, self._parameters, self._results)

    def __repr__(self) -> str:
        return f"<doall.Function {self.__name__}({', '.join(self._names)})>"
