"""How like Gabor functions filters are, and how alike the orientations within a pool."""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import least_squares

from experiments.library import Array


@dataclass
class Gabor:
    explained: float  # the share of the filter's variance; 0 if it is too wide or too smooth
    angle: float


def fit(picture: Array) -> Gabor:
    """Least squares from the spectrum's peak. The amplitude and phase are solved for."""
    side, values = len(picture), (picture - picture.mean()).ravel() / picture.std()
    y, x = np.indices(picture.shape).reshape(2, -1)

    def residuals(shape: Array) -> Array:
        middle_x, middle_y, angle, frequency, log_across, log_along = shape
        across = (x - middle_x) * np.cos(angle) + (y - middle_y) * np.sin(angle)
        along = (y - middle_y) * np.cos(angle) - (x - middle_x) * np.sin(angle)
        widths = np.exp(np.clip([log_across, log_along], -2, 6))
        envelope = np.exp(-((across / widths[0]) ** 2 + (along / widths[1]) ** 2) / 2)
        phase = 2 * np.pi * frequency * across
        waves = envelope * np.array([np.cos(phase), np.sin(phase)])
        amplitudes = np.linalg.solve(waves @ waves.T + 1e-9 * np.eye(2), waves @ values)
        return np.asarray(amplitudes @ waves - values)

    spectrum = np.abs(np.fft.fft2(values.reshape(picture.shape), (64, 64)))
    f_y, f_x = np.fft.fftfreq(64)[list(divmod(spectrum.argmax(), 64))]
    energy = values**4 / (values**4).sum()
    start = [energy @ x, energy @ y, np.arctan2(f_y, f_x), np.hypot(f_x, f_y), 0.7, 1]
    best = least_squares(
        residuals, start, method="lm", x_scale=[1, 1, 0.1, 0.02, 0.3, 0.3], ftol=1e-4
    )
    counts = np.exp(best.x[4]) < side / 4 and abs(best.x[3]) > 0.03
    return Gabor((1 - np.mean(best.fun**2)) * counts, best.x[2])


def coherence(pooling: Array, angles: Array) -> tuple[float, float]:
    """Medians over the pools that are not empty: their coherence, and their size."""
    pools = pooling[pooling.sum(1) > 0]
    totals = pools.sum(1)
    alike = np.abs(pools @ np.exp(2j * angles)) / totals
    return float(np.median(alike)), float(np.median(totals**2 / (pools**2).sum(1)))


def largest_correlation(filters: Array) -> float:
    correlations = np.corrcoef(filters.reshape(len(filters), -1))
    return float(np.abs(np.triu(correlations, 1)).max())
