"""Simulated recordings, for which the sources and the states are known."""

import numpy as np
from numpy.typing import NDArray
from scipy import signal
from scipy.optimize import linear_sum_assignment

Array = NDArray[np.float64]
Labels = NDArray[np.int64]


def rhythms(rng: np.random.Generator, samples: int, count: int, rate: float) -> Array:
    """Independent noises of unit variance, each 8 Hz wide and between 6 and 28 Hz."""
    sources = np.empty((samples, count))
    for j, low in enumerate(rng.uniform(6, 20, count)):
        band = signal.butter(3, [low, low + 8], "bandpass", fs=rate, output="sos")
        sources[:, j] = signal.sosfilt(band, rng.standard_normal(samples))
    sources /= sources.std(0)
    return sources


def rotation(rng: np.random.Generator, side: int) -> Array:
    return np.asarray(np.linalg.qr(rng.standard_normal((side, side)))[0], np.float64)


def nonlinear_mixture(rng: np.random.Generator, sources: Array, layers: int) -> Array:
    """Rotations with leaky rectifiers between them, as in Hyvärinen and Morioka (2016)."""
    mixed = sources @ rotation(rng, sources.shape[1])
    for _ in range(layers - 1):
        mixed = np.maximum(mixed, 0.2 * mixed) @ rotation(rng, sources.shape[1])
    return mixed


def modulate(rng: np.random.Generator, sources: Array, length: int) -> Array:
    """Gives each source a new size every `length` samples."""
    sizes = rng.uniform(0.05, 1, (len(sources) // length + 1, sources.shape[1]))
    return sources * sizes[np.arange(len(sources)) // length]


def mean_correlation(found: Array, truth: Array) -> float:
    """Each true column is matched with a found one of its own."""
    table = np.abs(np.corrcoef(truth.T, found.T)[: truth.shape[1], truth.shape[1] :])
    return float(table[linear_sum_assignment(table, maximize=True)].mean())


def sensors(
    rng: np.random.Generator, seconds: int, rate: int = 1000, k: int = 10
) -> tuple[NDArray[np.float32], Labels]:
    """306 sensors and their states, which last 2 to 20 s.

    Each state makes 6 of 64 sources four times as large. As after a Maxwell filter the rank is 70,
    with drift and mains hum in it, and a third of the sensors have another unit."""
    ends = np.cumsum(rng.uniform(2, 20, seconds)) * rate
    visits = np.concatenate([rng.permutation(k) for _ in range(seconds // k + 1)])
    states = visits[np.searchsorted(ends, np.arange(seconds * rate))]
    sizes = np.ones((k, 64))
    for size in sizes:
        size[rng.choice(64, 6, replace=False)] = 4
    time = np.arange(len(states)) / rate
    drift = np.cumsum(rng.standard_normal((len(states), 4)), 0) / np.sqrt(rate)
    hum = 3 * np.c_[np.sin(2 * np.pi * 50 * time), np.cos(2 * np.pi * 50 * time)]
    inner = np.c_[rhythms(rng, len(states), 64, rate) * sizes[states], drift, hum]
    inner += 0.5 * rng.standard_normal(inner.shape)
    fields = rng.standard_normal((70, 306)) * np.tile([1e-12, 1e-12, 2e-14], 102)
    return inner.astype(np.float32) @ fields.astype(np.float32), states


def markov_states(rng: np.random.Generator, samples: int, dwell: float, k: int) -> Labels:
    """A visit lasts `dwell` samples on average."""
    moves = np.where(rng.random(samples) < 1 / dwell, rng.integers(1, k, samples), 0)
    return np.asarray(np.cumsum(moves) % k)


def with_random_phases(rng: np.random.Generator, values: Array) -> Array:
    """All channels get the same turns, so the spectra and cross-spectra stay, and no state does."""
    waves = np.fft.rfft(values, axis=0)
    waves[1:] *= np.exp(2j * np.pi * rng.random((len(waves) - 1, 1)))
    return np.fft.irfft(waves, len(values), axis=0)


def lasting_states(
    rng: np.random.Generator, seconds: float, dwell: float, k: int = 3, size: float = 3
) -> tuple[NDArray[np.float32], Labels]:
    """8 channels at 128 Hz, and Markov states that each make some sources `size` times as large."""
    samples = int(128 * seconds)
    states = markov_states(rng, samples, 128 * dwell, k)
    sizes = np.where(np.arange(8) % max(k, 3) == np.arange(k)[:, None], size, 1)
    mixed = rhythms(rng, samples, 8, 128) * sizes[states] @ rng.normal(size=(8, 8))
    return mixed.astype(np.float32), states
