"""The ICA problem of the 2010 paper, and what theory predicts of it."""

from functools import cache

import numpy as np
from scipy.optimize import linear_sum_assignment
from scipy.special import expit

from experiments.library import Array

SOURCES = 4


def mixing_matrix(rng: np.random.Generator) -> Array:
    while np.linalg.cond(mixing := rng.normal(size=(SOURCES, SOURCES))) >= 10:
        pass
    return mixing


def sources(rng: np.random.Generator, rows: int) -> Array:
    return rng.laplace(scale=0.5**0.5, size=(rows, SOURCES))


def simulate(rng: np.random.Generator, rows: int) -> tuple[Array, Array]:
    """Rows of mixed Laplace sources, and the true unmixing matrix."""
    mixing = mixing_matrix(rng)
    return sources(rng, rows) @ mixing.T, np.linalg.inv(mixing)


def log_z(unmixing: Array) -> float:
    return float(len(unmixing) * np.log(2) / 2 - np.linalg.slogdet(unmixing)[1])


def log_density(rows: Array, unmixing: Array) -> Array:
    return np.asarray(-(2**0.5) * np.abs(rows @ unmixing.T).sum(1) - log_z(unmixing))


def squared_error(estimate: Array, truth: Array) -> float:
    """Up to the order and the signs of the rows."""
    estimate = estimate.reshape(truth.shape)[:, None]
    costs = np.minimum(((estimate - truth) ** 2).sum(2), ((estimate + truth) ** 2).sum(2))
    return float(costs[linear_sum_assignment(costs)].sum())


@cache
def theorem_3() -> Array:
    """Σ of (B, c) against Gaussian noise where the mixing matrix is I, by Monte Carlo."""
    s = sources(np.random.default_rng(0), 2_000_000)
    scores = -(2**0.5) * (np.sign(s)[:, :, None] * s[:, None]).reshape(len(s), -1)
    scores = np.c_[scores, np.ones(len(s))]
    log_noise = -(s * s + np.log(2 * np.pi)).sum(1) / 2
    chance = expit(log_noise - log_density(s, np.eye(SOURCES)))
    inverse = np.linalg.inv(scores.T * chance @ scores / len(s))
    shift = inverse @ (chance @ scores) / len(s)
    return np.asarray(inverse - 2 * np.outer(shift, shift))


def cramer_rao() -> Array:
    """The bound for B where the mixing matrix is I. B_ij is coupled with B_ji alone."""
    same = np.eye(SOURCES**2)
    swapped = same[np.arange(SOURCES**2).reshape(SOURCES, SOURCES).T.ravel()]
    return np.linalg.inv(2 * same + swapped - 2 * np.diag(np.eye(SOURCES).ravel()))


def trace_for(covariance: Array, unmixing: Array) -> float:
    """Carries B's part of such a matrix over to another unmixing matrix, and gives its trace."""
    carry = np.kron(np.eye(SOURCES), unmixing.T)
    return float(np.trace(carry @ covariance[: len(carry), : len(carry)] @ carry.T))
