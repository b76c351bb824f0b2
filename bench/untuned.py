"""Ten programs like those of `others`, for which the compiler was never tuned. Their peers are in C."""

from typing import Any

from bench.catalogue import SIGNED, near_diagonal, offsets
from bench.harness import BENCH
from bench.program import Program, integers, uniform


def untuned(name: str, operations: str, values: dict[str, Any], **options: Any) -> Program:
    return Program(BENCH / "programs" / "untuned" / f"{name}.doall", values, operations, **options)


PROGRAMS = [
    untuned(
        "overlap",
        "4 * sites * spins * bond**3",
        {"sites": (40, 5, 3), "bond": (210, 37, 5), "spins": (3, 3, 2)},
        data=dict.fromkeys("ab", uniform(-0.1, 0.1)),
    ),
    untuned(
        "groundwater",
        "26 * steps * nx * ny * nz",
        {"nx": (150, 19, 5), "ny": (170, 23, 6), "nz": (190, 37, 19), "dt": 0.05, "steps": (60, 5, 3)},
        data={"well": SIGNED},
    ),
    untuned(
        "wave_packet",
        "18 * steps * h * w",
        {"h": (1100, 101, 13), "w": (1400, 131, 21), "dt": 0.2, "steps": (100, 9, 3)},
        data={"re": SIGNED, "im": SIGNED},
    ),
    untuned(
        "spirals",
        "20 * steps * h * w",
        {"h": (1800, 53, 7), "w": (2100, 167, 19), "steps": (150, 7, 3)},
        data={"cell": integers(0, 4)},
    ),
    untuned("morse", "25 * n * n", {"n": (7000, 613, 37), "stiffness": 1.5}, data={"at": uniform(0, 20)}),
    untuned(
        "silhouette",
        "(3 * d + 2) * n * n",
        {"n": (7000, 307, 37), "d": (24, 11, 3), "clusters": 9},
        data={"label": integers(0, 9)},
    ),
    untuned(
        "prediction",
        "2 * frames * order * (n + order)",
        {"frames": (70000, 307, 19), "n": (160, 53, 11), "order": (14, 9, 3)},
        data={"frame": SIGNED},
    ),
    untuned("palindromes", "3 * n * n / 2", {"n": (9000, 307, 37)}, data={"text": integers(0, 20)}),
    untuned(
        "smoothing",
        "rounds * 6 * (entries + n)",
        {
            "n": (700000, 20011, 37),
            "bounds": (700001, 20012, 38),
            "entries": (42 * 10**5, 120003, 151),
            "rounds": (15, 3, 2),
        },
        data={"start": offsets, "next": near_diagonal},
    ),
    untuned(
        "hail",
        "24 * steps * n",
        {"n": (10**6, 5003, 37), "dt": 0.005, "steps": (150, 9, 3)},
        data={"z": uniform(0.5, 2), "w": uniform(0, 0.2), "radius": uniform(0.5, 1)},
    ),
]
