"""Ten programs like those of `others`, for which the compiler was never tuned. Their peers are in C."""

from typing import Any

import numpy as np

from bench.catalogue import SIGNED, Random, Shape
from bench.harness import BENCH
from bench.program import Program, Sizes, uniform


def neighbours(random: Random, shape: Shape, _: Sizes) -> Any:
    """Sorted lists of distinct vertices a little further round a ring."""
    return np.sort((np.arange(shape[0])[:, None] + random.integers(1, 6, shape).cumsum(1)) % shape[0])


def untuned(name: str, operations: str, values: dict[str, Any], **options: Any) -> Program:
    return Program(BENCH / "programs" / "untuned" / f"{name}.doall", values, operations, **options)


PROGRAMS = [
    untuned(
        "tucker",
        "2 * ni * r * (nj * nk + nj * r + r * r)",
        {"ni": (260, 23, 5), "nj": (280, 19, 6), "nk": (300, 29, 7), "r": (48, 11, 3)},
        data=dict.fromkeys("xabc", SIGNED),
    ),
    untuned("spectral_element", "99 * 512 * elements", {"elements": (16000, 37, 3)}, data={"d": SIGNED}),
    untuned(
        "cahn_hilliard",
        "21 * steps * nx * ny * nz",
        {
            "nx": (130, 19, 5),
            "ny": (140, 23, 6),
            "nz": (150, 37, 19),
            "kappa": 0.5,
            "dt": 0.01,
            "steps": (70, 5, 3),
        },
        data={"c": uniform(-0.5, 0.5)},
    ),
    untuned(
        "elastic_wave",
        "60 * steps * h * w",
        {"h": (1000, 101, 13), "w": (1200, 131, 21), "dt": 0.2, "steps": (80, 9, 3)},
        data={"vx": SIGNED, "vz": SIGNED, "lam": uniform(1, 2), "mu": uniform(0.5, 1)},
    ),
    untuned(
        "phi4",
        "22 * steps * nt * n**3",
        {"nt": (40, 7, 3), "n": (32, 9, 5), "kappa": 0.12, "lambda": 1.1, "eps": 0.02, "steps": (40, 5, 3)},
        data={"phi": SIGNED, "p": SIGNED},
    ),
    untuned("biot_savart", "28 * n * n", {"n": (14000, 613, 37), "core": 0.05}, data={"strength": SIGNED}),
    untuned(
        "batched_cg",
        "2 * batch * n * (m * n + m + rounds * (n + 6))",
        {"batch": (30000, 307, 19), "m": (32, 19, 9), "n": (16, 11, 5), "ridge": 2.0, "rounds": (10, 6, 3)},
        data={"a": SIGNED, "b": SIGNED},
    ),
    untuned(
        "segmentation", "7 * (k - 1) * n * n / 2", {"n": (6000, 307, 37), "k": (16, 5, 3)}, data={"y": SIGNED}
    ),
    untuned(
        "triangles",
        "5 * n * degree**2",
        {"n": (100000, 1009, 37), "degree": (24, 11, 5)},
        data={"next": neighbours},
    ),
    untuned(
        "tracers",
        "56 * steps * n",
        {"n": (400000, 5003, 37), "h": (240, 23, 7), "w": (250, 29, 9), "dt": 0.1, "steps": (20, 5, 3)},
        data={"x": uniform(0, 250), "y": uniform(0, 240), "flow": SIGNED},
    ),
]
