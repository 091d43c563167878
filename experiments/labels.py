"""The promise of `nce cluster --labels`: with labels on random rows, an interval for the errors."""

import tempfile
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from experiments import command
from experiments.library import Array

# Rows, columns and labels.
SIZES = ((60, 2, 12), (300, 10, 30), (600, 300, 100), (1500, 30, 100), (6000, 8, 400))
Family = Callable[[np.random.Generator, int, int], tuple[Array, Array]]


def blobs(rng: np.random.Generator, rows: int, cols: int, shares: Array) -> tuple[Array, Array]:
    """Their means are about four deviations apart."""
    truth = rng.choice(len(shares), rows, p=shares / shares.sum())
    means = rng.normal(size=(len(shares), cols)) * np.sqrt(8 / cols)
    return means[truth] + rng.normal(size=(rows, cols)), truth


def arcs(rng: np.random.Generator, rows: int, cols: int) -> tuple[Array, Array]:
    truth, angle = rng.integers(2, size=rows), rng.uniform(0, np.pi, rows)
    values = rng.normal(0, 0.2, (rows, cols))
    values[:, :2] += (2 * truth - 1)[:, None] * np.c_[np.cos(angle) - 0.5, np.sin(angle) - 0.25]
    return values, truth


def across(rng: np.random.Generator, rows: int, cols: int) -> tuple[Array, Array]:
    """The classes cut across two clear clusters."""
    values = rng.normal(size=(rows, cols))
    values[:, 0] += 8 * rng.integers(2, size=rows)
    return values, (values[:, 1] > 0).astype(int)


def noisy(rng: np.random.Generator, rows: int, cols: int) -> tuple[Array, Array]:
    """A fifth of the classes are drawn anew, which no feature shows."""
    values, truth = blobs(rng, rows, cols, np.ones(3))
    return values, np.where(rng.random(rows) < 0.2, rng.integers(3, size=rows), truth)


FAMILIES: dict[str, Family] = {
    "4 blobs": lambda rng, rows, cols: blobs(rng, rows, cols, np.ones(4)),
    "8 unequal blobs": lambda rng, rows, cols: blobs(rng, rows, cols, 0.6 ** np.arange(8)),
    "two arcs": arcs,
    "classes across clusters": across,
    "noisy classes": noisy,
}


@dataclass
class Tally:
    """An interval is wrong if it misses by half its width, which is about four standard errors
    from its middle."""

    covered: int = 0
    missed: int = 0
    withheld: int = 0
    wrong: int = 0

    def add(self, errors: int, ends: list[int] | None) -> None:
        if ends is None:
            self.withheld += 1
            return
        gap = max(ends[0] - errors, errors - ends[1])
        self.covered += gap <= 0
        self.missed += gap > 0
        self.wrong += gap > (ends[1] - ends[0]) / 2

    @property
    def coverage(self) -> float:
        return self.covered / max(1, self.covered + self.missed)


def trial(
    build: Path, family: Family, size: tuple[int, int, int], seed: int
) -> tuple[int, list[int] | None]:
    """The errors, and their interval."""
    rng = np.random.default_rng([seed, *size])
    values, truth = family(rng, *size[:2])
    labels = np.where(rng.permutation(size[0]) < size[2], truth, -1)
    with tempfile.TemporaryDirectory() as folder:
        for name, array in (("x", values), ("truth", truth), ("labels", labels)):
            np.save(f"{folder}/{name}", array)
        files = (f"--{name}={folder}/{name}.npy" for name in ("truth", "labels"))
        words = f"-k{len(set(truth))}", "--threads=1", "--quiet"
        report = command.run(build, "cluster", f"{folder}/x.npy", *files, *words)
    return report["errors"], report["errors_interval"]


def study(build: Path, family: Family, sizes: tuple[tuple[int, int, int], ...], sets: int) -> Tally:
    tally = Tally()
    with ThreadPoolExecutor(2) as pool:
        trials = [pool.submit(trial, build, family, n, seed) for n in sizes for seed in range(sets)]
    for one in trials:
        tally.add(*one.result())
    return tally


def run(build: Path, sets: int) -> None:
    print("| classes | covered | withheld | wrong |\n| --- | --- | --- | --- |")
    for name, family in FAMILIES.items():
        tally = study(build, family, SIZES, sets)
        print(f"| {name} | {tally.coverage:.1%} | {tally.withheld} | {tally.wrong} |", flush=True)
