"""Programs of any length, to show how the cost of compiling grows. Each takes `x: f64[n]`."""

from collections.abc import Callable

HEAD = "fn main(x: f64[n]) -> (y: f64[n]) {\n"


def lines(pattern: str, count: int) -> str:
    return "".join(pattern.format(k=k, next=k + 1, small=k % 7 + 1) + "\n" for k in range(count))


def scalars(count: int) -> str:
    body = lines("let s{next} = s{k} * 0.5 + x[{small} % n]", count)
    return f"{HEAD}let s0 = x[0]\n{body}y[0] = s{count}\n}}"


def branches(count: int) -> str:
    body = lines("if x[{small} % n] > s {{ s = s * 0.5 + {small} }}", count)
    return f"{HEAD}var s = 0.0\n{body}y[0] = s\n}}"


def one_loop(count: int) -> str:
    body = lines("let s{next} = s{k} * 0.5 + x[(i + {small}) % n]", count)
    return f"{HEAD}do i in 0..n {{\nlet s0 = x[i]\n{body}y[i] = s{count}\n}}\n}}"


def stores(count: int) -> str:
    return f"{HEAD}doall i in 0..n {{\n{lines('y[i] = y[i] * 0.5 + x[i] * {small}', count)}}}\n}}"


def array_statements(count: int) -> str:
    return f"{HEAD}{lines('y = y * 0.5 + x * {small}', count)}}}"


def temporaries(count: int) -> str:
    body = lines("let t{next} = t{k} * 0.5 + reverse(t{k}) * 0.25", count)
    return f"{HEAD}let t0 = x\n{body}y = t{count}\n}}"


def loops(count: int) -> str:
    return f"{HEAD}{lines('do i in {small}..n {{ y[i] = y[i] * 0.5 + x[i - {small}] }}', count)}}}"


def recurrences(count: int) -> str:
    return f"{HEAD}{lines('do i in 1..n {{ y[i] = y[i - 1] * 0.5 + x[i] * {small} }}', count)}}}"


def functions(count: int) -> str:
    defined = lines("fn f{k}(v: f64) -> f64 {{ return v * 0.5 + {small} }}", count)
    return f"{defined}{HEAD}{lines('y[0] = f{k}(y[0] + x[0])', count)}}}"


SHAPES: dict[str, Callable[[int], str]] = {
    shape.__name__.replace("_", " "): shape
    for shape in (
        scalars, branches, one_loop, stores, array_statements, temporaries, loops, recurrences, functions
    )
}  # fmt: skip
