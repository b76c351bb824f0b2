"""The generators of the passes' own tests, as families."""

import stencils
import test_blocks_fuzz
import test_claims_fuzz
import test_fronts_fuzz
import test_loops_fuzz
import test_mappings_fuzz
import test_tasks_fuzz

from differential.family import Family


def loops(chance):
    def body(chance):
        kinds = [test_loops_fuzz.single_loop, test_loops_fuzz.nest, test_loops_fuzz.columns]
        loop = chance.choices(kinds, [10, 4, 1])[0](chance)
        loop = f"do step in 0..2 {{ {loop} }}" if chance.random() < 0.1 else loop
        return f"{loop}\n{chance.choice(['', '', 's += r * 5 + u', 't += row[2] + row[n]'])}"

    sizes = [
        (chance.randrange(3), chance.randrange(6)),
        (chance.randint(4, 12), chance.randint(6, 70)),
        (3, 300),
    ]
    return Family(
        test_loops_fuzz.HEADER,
        body,
        [{"m": m, "n": n, "d": chance.choice([0, 1, 2, 3, n // 2, n, n + 3, -1])} for m, n in sizes],
        {"p": [0, "n + 4"], "f": chance.choice(["ties", [-2, 3]])},
    )


def mappings(chance):
    element = chance.choice(["i64", "i64", "i64", "f32", "i8", "f64", "i32", "i16"])
    kinds = [test_mappings_fuzz.parallel_loop] + [test_mappings_fuzz.array_statement] * (element == "i64")
    sizes = [(1, 1), (19, 53), chance.choice([(301, 3), (2, 530)])]
    return Family(
        test_mappings_fuzz.header(element),
        lambda chance: chance.choice(kinds)(chance),
        [{"m": m, "n": n} for m, n in sizes],
    )


def blocks(chance):
    sizes = [{"n": chance.randrange(5)}, {"n": chance.randint(50, 75)}]
    return Family(test_blocks_fuzz.HEADER, test_blocks_fuzz.nest, sizes)


def fronts(chance):
    fuzz = test_fronts_fuzz
    sizes = [(2, 3), chance.choice([(150, 71), (83, 140), (40, 200)])]
    return Family(
        fuzz.header(chance.choice(fuzz.TYPES)),
        lambda chance: chance.choice([fuzz.grid, fuzz.table, fuzz.rolling, fuzz.rows_apart, fuzz.systems])(
            chance
        ),
        [{"m": m, "n": n} for m, n in sizes],
        {**{name: [0, 10] for name in "ghcxy"}, "key": [0, chance.choice([5, 5, 5, 6])]},
    )


def sweeps(chance):
    rank = chance.choice([1, 1, 2, 2, 3])

    def body(chance):
        form, edge = chance.choice(stencils.FORMS), chance.choice(stencils.EDGES)
        return stencils.Stencil(chance.random(), rank, form, edge).body()

    usual = {1: [(7, 900)], 2: [(7, 40), (7, 90)], 3: [(7, 14), (7, 16), (7, 20)]}[rank]
    shapes = [[chance.randint(*limits) for limits in usual], [chance.randint(0, 6) for _ in usual]]
    steps = [chance.randint(1, 24 // rank), chance.randint(0, 5)]
    sizes = [
        dict(zip(stencils.SIZES, shape, strict=False), steps=t, p=40)
        for shape, t in zip(shapes, steps, strict=True)
    ]
    return Family(f"{stencils.signature('main', rank)} {{", body, sizes)


def tasks(chance):
    header = "fn main(k: i64, n: i64, inout a: i64[n], inout b: i64[n]) -> (p: i64, q: i64, r: i64, s: i64) {"
    return Family(
        test_tasks_fuzz.HELPERS + header,
        lambda chance: test_tasks_fuzz.Generator(chance.random()).block([], 0, 4),
        [{"k": k, "n": 300 + k} for k in range(2)],
    )


def claims(chance):
    def body(chance):
        return "\n".join(test_claims_fuzz.render(test_claims_fuzz.Generator(chance.random()).program(), ""))

    sizes = [
        {"n": n, "d": chance.choice([0, 1, 2, n, n + 1]), "k": chance.choice([0, 1, 2, 3, n])}
        for n in (1, 4, chance.randint(17, 40))
    ]
    contents = {
        "p": chance.choice(["permutation", "permutation", [0, "n + 1"]]),
        "q": "ascending",
        "a": [0, 9],
    }
    return Family(test_claims_fuzz.HEADER, body, sizes, contents)
