"""The promises of `nce states`: an honest estimate of errors, and no states in noise."""

import tempfile
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
from scipy import signal

from experiments import command
from experiments.signals import Array, Labels, markov_states, rhythms

RATE = 100
# Seconds, channels and states.
SIZES = ((20, 4, 2), (20, 32, 3), (60, 64, 2), (120, 16, 3), (300, 38, 4))
Family = Callable[[np.random.Generator, int, int, int], tuple[Array, Labels]]


def mixed(rng: np.random.Generator, sources: Array, channels: int) -> Array:
    noise = rng.normal(size=(len(sources), channels))
    return sources @ rng.normal(size=(sources.shape[1], channels)) + noise


def networks(dwell: float) -> Family:
    """Each state makes its own sources three times as large."""

    def draw(rng: np.random.Generator, samples: int, channels: int, k: int) -> tuple[Array, Labels]:
        states, count = markov_states(rng, samples, dwell * RATE, k), min(channels, 3 * k)
        sizes = np.where(np.arange(count) % k == states[:, None], 3, 1)
        return mixed(rng, rhythms(rng, samples, count, RATE) * sizes, channels), states

    return draw


def tones(rng: np.random.Generator, samples: int, channels: int, k: int) -> tuple[Array, Labels]:
    """The same sources have another frequency in each state."""
    states = markov_states(rng, samples, RATE / 2, k)
    bands = [signal.butter(3, [f, f + 4], "band", fs=RATE, output="sos") for f in (8, 20, 14, 4)]
    sources = np.array([signal.sosfilt(band, rng.normal(size=(3, samples))).T for band in bands])
    return mixed(rng, sources[states, np.arange(samples)] / sources.std(), channels), states


def noise(drift: float) -> Family:
    def draw(rng: np.random.Generator, samples: int, channels: int, _: int) -> tuple[Array, Labels]:
        white, steps = rng.normal(size=(2, samples, channels))
        return white + drift * steps.cumsum(0), np.zeros(samples, np.int64)

    return draw


FAMILIES: dict[str, Family] = {
    "states of 100 ms": networks(0.1),
    "states of 1 s": networks(1),
    "rhythms of 0.5 s": tones,
    "white noise": noise(0),
    "noise with a drift": noise(0.3),
}


def is_honest(wrong: float, estimated: float) -> bool:
    return wrong / 3 < estimated < 3 * wrong or abs(estimated - wrong) < 0.01


def trial(build: Path, family: Family, size: tuple[int, int, int], seed: int) -> str:
    """Whether the fit is right, refused or wrong. In noise it is right to refuse."""
    values, truth = family(np.random.default_rng([seed, *size]), size[0] * RATE, *size[1:])
    with tempfile.TemporaryDirectory() as folder:
        np.save(f"{folder}/x", values.astype("f4"))
        np.save(f"{folder}/truth", truth)
        words = f"--rate={RATE}", f"-k{size[2]}", f"--truth={folder}/truth.npy", "--threads=1"
        report = command.run(build, "states", f"{folder}/x.npy", *words, "--quiet")
    if report["k"] == 1:
        return "refused" if truth.any() else "right"
    shares = report["errors"] / len(truth), report["estimated_errors"] / len(truth)
    return "right" if truth.any() and is_honest(*shares) else "wrong"


def study(
    build: Path, family: Family, sizes: tuple[tuple[int, int, int], ...], sets: int
) -> Iterator[str]:
    with ThreadPoolExecutor(2) as pool:
        trials = [pool.submit(trial, build, family, n, seed) for n in sizes for seed in range(sets)]
    return (one.result() for one in trials)


def run(build: Path, sets: int) -> None:
    print("| recordings | right | refused | wrong |\n| --- | --- | --- | --- |")
    for name, family in FAMILIES.items():
        found = list(study(build, family, SIZES, sets))
        counts = (f"{found.count(kind)} |" for kind in ("right", "refused", "wrong"))
        print(f"| {name} |", *counts, flush=True)
