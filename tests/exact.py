"""Exact maximum likelihood for exponential families, by sums over a grid."""

import itertools

import numpy as np
from scipy.special import logsumexp, softmax


class Family:
    """`statistics` maps rows to rows; `log_weights` are the grid's quadrature weights."""

    def __init__(self, statistics, grid, log_weights=0.0):
        self.statistics, self.grid, self.log_weights = statistics, statistics(grid), log_weights

    def log_z(self, theta):
        return logsumexp(self.grid @ theta + self.log_weights)

    def chances(self, theta):
        return softmax(self.grid @ theta + self.log_weights)

    def log_likelihood(self, theta, rows):
        return (self.statistics(rows) @ theta).sum() - len(rows) * self.log_z(theta)

    def fit(self, rows, start=None):
        """The estimate, and its sandwich covariance, with N − 1 below the squares."""
        data = self.statistics(rows)
        theta = np.zeros(data.shape[1]) if start is None else np.array(start, float)
        for _ in range(60):
            chances = self.chances(theta)
            inverse = np.linalg.inv(
                np.cov(self.grid.T, aweights=chances, ddof=0).reshape(len(theta), -1)
            )
            gradient = data.mean(0) - chances @ self.grid
            theta += inverse @ gradient / (1 + (gradient @ inverse @ gradient) ** 0.5)
        assert np.abs(gradient).max() < 1e-8
        return theta, inverse @ np.cov(data.T).reshape(len(theta), -1) @ inverse / len(rows)


def spins(count):
    return np.array(list(itertools.product([-1.0, 1.0], repeat=count)))


def ising(count):
    a, b = np.triu_indices(count, 1)
    return Family(lambda s: np.c_[s, s[:, a] * s[:, b]], spins(count))


def torus(count):
    def statistics(x):
        waves = [np.c_[np.cos(angle), np.sin(angle)] for angle in x.T]
        pairs = [
            (a[:, :, None] * b[:, None]).reshape(-1, 4) for a, b in itertools.combinations(waves, 2)
        ]
        return np.hstack(waves + pairs)

    grid = np.array(list(itertools.product(np.arange(128) * np.pi / 64, repeat=count)))
    return Family(statistics, grid, count * np.log(np.pi / 64))


def sphere(statistics):
    heights, weights = np.polynomial.legendre.leggauss(200)
    z, angle = (
        a.ravel() for a in np.meshgrid(heights, np.arange(400) * np.pi / 200, indexing="ij")
    )
    ring = np.sqrt(1 - z * z)
    grid = np.c_[ring * np.cos(angle), ring * np.sin(angle), z]
    return Family(statistics, grid, np.log(weights * np.pi / 200).repeat(400))


def line(statistics, low, high):
    places, weights = np.polynomial.legendre.leggauss(400)
    half = (high - low) / 2
    return Family(statistics, low + half * (places + 1), np.log(weights * half))
