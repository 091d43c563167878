"""Draws of spins on a grid and of Gibbs patterns, by the samplers of samplers.c."""

import ctypes
import subprocess
import tempfile
from ctypes import c_double, c_int, c_uint64
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
from scipy.spatial import KDTree
from scipy.special import expit

from experiments.exact_families import Array


@cache
def compiled() -> ctypes.CDLL:
    with tempfile.TemporaryDirectory() as folder:
        source, path = Path(__file__).with_suffix(".c"), f"{folder}/samplers.so"
        subprocess.run(["cc", "-O2", "-shared", "-fPIC", source, "-o", path, "-lm"], check=True)
        return ctypes.CDLL(path)


def new_seed(rng: np.random.Generator) -> int:
    return int(rng.integers(2**63))


def chances_of(fields: Array, coupling: float) -> Array:
    return np.asarray(expit(2 * (fields[..., None] + coupling * np.arange(-4, 5))))


def sweep(
    chances: Array, spins: Array, sweeps: int, seed: int, history: Array | None = None
) -> Array:
    framed = np.pad(spins, 1).astype(np.int8)
    kept = None if history is None else history.ctypes
    compiled().sweep_spins(
        *spins.shape, chances.ctypes, sweeps, c_uint64(seed), framed.ctypes, kept
    )
    return framed[1:-1, 1:-1]


def draw_spins(rng: np.random.Generator, fields: Array, coupling: float) -> Array:
    """An exact draw, by coupling from the past (Propp and Wilson 1996). Turning every other spin
    makes a negative coupling positive."""
    if coupling < 0:
        signs = 1 - 2 * (np.indices(fields.shape).sum(0) % 2)
        return np.asarray(signs * draw_spins(rng, signs * fields, -coupling))
    chances = chances_of(fields, coupling)
    epochs: list[tuple[int, int]] = []
    low, high = ends = -np.ones(fields.shape), np.ones(fields.shape)
    while (low != high).any():
        epochs.insert(0, (32 << len(epochs), new_seed(rng)))
        low, high = ends
        for epoch in epochs:
            low, high = sweep(chances, low, *epoch), sweep(chances, high, *epoch)
    return low.astype(float)


def spin_chain(
    rng: np.random.Generator, fields: Array, coupling: float, start: Array, sweeps: int
) -> Array:
    history = np.empty((sweeps, *start.shape), np.int8)
    sweep(chances_of(fields, coupling), start, sweeps, new_seed(rng), history)
    return history


class Births(ctypes.Structure):
    _fields_ = [
        *((name, c_double) for name in "side margin radius intercept interaction".split()),
        *((name, c_int) for name in "saturation fixed count capacity rounds steps".split()),
        ("seed", c_uint64),
    ]


@dataclass(frozen=True)
class Gibbs:
    """Geyer's process, or Strauss's if the saturation is 0. Its intensity must be near 1."""

    radius: float
    saturation: int
    intercept: float
    interaction: float

    @property
    def reach(self) -> float:
        return self.radius * (2 if self.saturation else 1)

    @property
    def option(self) -> str:
        if self.saturation:
            return f"--interaction=geyer:{self.radius},{self.saturation}"
        return f"--interaction=strauss:{self.radius}"

    def statistics(self, points: Array) -> Array:
        near = KDTree(points).query_ball_point(points, self.radius, return_length=True) - 1
        own = np.minimum(near, self.saturation) if self.saturation else near / 2
        return np.array([len(points), own.sum()], float)

    def chain(
        self, rng: np.random.Generator, start: Array, side: float, margin: float, rounds: int
    ) -> tuple[Array, Array]:
        """The last pattern, and the statistics after each round. The margin's points stay."""
        moves = (np.abs(start - side / 2) <= side / 2 - margin).all(1)
        places, history = np.zeros((int(4 * side**2) + 1000, 2)), np.zeros((rounds, 2))
        places[: len(start)] = np.r_[start[~moves], start[moves]]
        job = Births(
            *(side, margin, self.radius, self.intercept, self.interaction, self.saturation),
            *(int((~moves).sum()), len(start), len(places), rounds, int(2 * side**2) + 1),
            new_seed(rng),
        )
        count = compiled().move_points(ctypes.byref(job), places.ctypes, history.ctypes)
        if count < 0:
            raise MemoryError("the pattern outgrew its room")
        return places[:count], history

    def draw(self, rng: np.random.Generator, side: float) -> Array:
        """The points of a square that is cut out of a larger one."""
        rim = 4 * self.reach
        points = self.chain(rng, np.zeros((0, 2)), side + 2 * rim, 0, 60)[0] - rim
        return np.asarray(points[((points > 0) & (points < side)).all(1)])


STRAUSS = Gibbs(0.7, 0, 0.81, float(np.log(0.5)))
GEYER = Gibbs(0.5, 2, -0.62, 0.4)
