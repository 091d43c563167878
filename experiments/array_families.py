"""Densities whose parameters are arrays, as formulas with indices, beside their exact likelihoods.

A family's functions take θ as nce lists it: array by array, and each row by row."""

import itertools
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import special, stats

from experiments.exact_families import Array, midpoints, unit_vectors


@dataclass(frozen=True)
class ArrayFamily:
    logp: str
    params: str
    truth: Array
    likelihoods: Callable[[Array, Array], Array]  # of θ and the rows, without Z
    log_z: Callable[[Array], float]
    draw: Callable[[np.random.Generator, int], Array]
    options: tuple[str, ...] = ()
    is_unique: bool = True  # else its units may be permuted or mirrored
    curvature: Callable[[Array, Array], Array] | None = None  # H, by many exact draws

    def words(self) -> list[str]:
        return ["--vector=x", f"--logp={self.logp}", f"--params={self.params}", *self.options]


def symmetric(upper: Array, d: int) -> Array:
    matrix = np.zeros((d, d))
    matrix[np.triu_indices(d)] = upper
    return matrix + np.triu(matrix, 1).T


def quadratic(x: Array, matrix: Array) -> Array:
    return ((x @ matrix) * x).sum(1)


def banded(d: int, beside: float) -> Array:
    return np.eye(d) + beside * (np.eye(d, k=1) + np.eye(d, k=-1))


def by_rejection(rows: int, propose: Callable[[], Array]) -> Array:
    kept = [propose()]
    while sum(map(len, kept)) < rows:
        kept.append(propose())
    return np.vstack(kept)[:rows]


def chain(d: int) -> ArrayFamily:
    """Double wells, with a field for each column and a coupling for each link."""
    x, weights = midpoints(-4, 4)(60)
    truth = np.r_[1.5, 1, 0.2 * np.sin(np.arange(d)), 0.5 * np.cos(np.arange(d - 1))]

    def owns(t: Array, at: Array) -> Array:
        return np.exp(t[0] * at**2 - t[1] * at**4 + t[2 : 2 + d, None] * at)

    def messages(t: Array, at: Array, step: float) -> tuple[list[Array], float]:
        own, total = owns(t, at) * step, 0.0
        found = [own[-1]]
        for j in range(d - 2, -1, -1):
            total += np.log(size := found[0].sum())
            found.insert(0, own[j] * (np.exp(t[2 + d + j] * np.outer(at, at)) @ found[0]) / size)
        return found, total + np.log(found[0].sum())

    def draw(rng: np.random.Generator, rows: int, t: Array = truth) -> Array:
        at, steps = midpoints(-3, 3)(400)
        drawn = np.zeros((d + 1, rows), int)
        for j, message in enumerate(messages(t, at, steps[0])[0]):
            sums = (message * np.exp((j > 0) * t[1 + d + j] * np.outer(at, at))).cumsum(1)
            ladder = (sums / sums[:, -1:] + np.arange(len(at))[:, None]).ravel()
            drawn[j + 1] = np.searchsorted(ladder, drawn[j] + rng.random(rows)) % len(at)
        return at[drawn[1:].T] + steps[0] * (rng.random((rows, d)) - 0.5)

    def likelihoods(t: Array, rows: Array) -> Array:
        own = t[0] * rows**2 - t[1] * (rows**2) ** 2 + t[2 : 2 + d] * rows
        return own.sum(1) + (rows[:, :-1] * rows[:, 1:]) @ t[2 + d :]

    def curvature(t: Array, rows: Array) -> Array:
        y = draw(np.random.default_rng(0), 200_000, t)
        statistics = np.c_[(y**2).sum(1), -((y**2) ** 2).sum(1), y, y[:, :-1] * y[:, 1:]]
        return len(rows) * np.cov(statistics.T)

    return ArrayFamily(
        "sum(i, a*x[i]^2 - b*x[i]^4 + h[i]*x[i] + J[i]*x[i]*x[i+1])",
        "a=1,b=1,h[x]=0,J[x]=0",
        truth,
        likelihoods,
        lambda t: messages(t, x, weights[0])[1],
        draw,
        curvature=curvature,
    )


def student(d: int) -> ArrayFamily:
    scales = np.geomspace(0.1, 30, d)
    centre, precision = 5 * scales, banded(d, 0.4) / np.outer(scales, scales)

    def log_z(t: Array) -> float:
        gammas = special.gammaln(t[0] / 2) - special.gammaln((t[0] + d) / 2)
        volume = np.log(np.linalg.eigvalsh(symmetric(t[1 + d :], d))).sum()
        return float(gammas + d / 2 * np.log(t[0] * np.pi) - volume / 2)

    return ArrayFamily(
        f"z[i] = x[i]-m[i]; -(nu+{d})/2*log1p(sum(i, j, P[i,j]*z[i]*z[j])/nu)",
        "nu=10,m[x]=0,P[x,x]=spd",
        np.r_[5, centre, precision[np.triu_indices(d)]],
        lambda t, x: (
            -(t[0] + d) / 2 * np.log1p(quadratic(x - t[1 : 1 + d], symmetric(t[1 + d :], d)) / t[0])
        ),
        log_z,
        lambda rng, n: stats.multivariate_t(centre, np.linalg.inv(precision), 5).rvs(n, rng),
    )


def skew_normal(d: int) -> ArrayFamily:
    precision, slant = banded(d, -0.3), np.linspace(3, -1, d)

    def likelihoods(t: Array, x: Array) -> Array:
        z = x - t[:d]
        return special.log_ndtr(z @ t[d : 2 * d]) - quadratic(z, symmetric(t[2 * d :], d)) / 2

    def draw(rng: np.random.Generator, rows: int) -> Array:
        z = rng.multivariate_normal(np.zeros(d), np.linalg.inv(precision), rows)
        return 1 + np.where(rng.normal(size=(rows, 1)) < z @ slant[:, None], z, -z)

    return ArrayFamily(
        "z[i] = x[i]-m[i]; log(pnorm(sum(i, a[i]*z[i]))) - sum(i, j, P[i,j]*z[i]*z[j])/2",
        "m[x]=0,a[x]=1,P[x,x]=spd",
        np.r_[np.ones(d), slant, precision[np.triu_indices(d)]],
        likelihoods,
        lambda t: (
            d / 2 * np.log(2 * np.pi)
            - np.log(2)
            - np.log(np.linalg.eigvalsh(symmetric(t[2 * d :], d))).sum() / 2
        ),
        draw,
    )


def dirichlet(d: int) -> ArrayFamily:
    truth = np.geomspace(0.5, 8, d)
    return ArrayFamily(
        "sum(i, (a[i]-1)*log(x[i]))",
        "a[x]=1",
        truth,
        lambda t, x: np.log(x) @ (t - 1),
        lambda t: special.gammaln(t).sum() - special.gammaln(t.sum()),
        lambda rng, n: rng.dirichlet(truth, n),
        ("--domain=simplex",),
    )


def bingham(d: int) -> ArrayFamily:
    """Z inverts the Laplace transform of a sum of squares, along a parabola (Weideman and
    Trefethen 2007). The last square is left out, since the others fix it."""
    matrix = np.diag(np.linspace(-6, 0, d)) + banded(d, 1.0) - np.eye(d)
    turns, step = midpoints(-3, 3)(64)

    def whole(t: Array) -> Array:
        return symmetric(np.r_[t, 0], d)

    def log_z(t: Array) -> float:
        values = np.linalg.eigvalsh(whole(t))
        s = values.max() + 5 * (1 + 1j * turns) ** 2
        terms = np.exp(s - np.log(s[:, None] - values).sum(1) / 2) * 10 * (1 + 1j * turns)
        return float(np.log(np.pi ** (d / 2 - 1) * (terms.real @ step)))

    def draw(rng: np.random.Generator, rows: int) -> Array:
        def propose() -> Array:
            x, top = unit_vectors(rng, 20000, d), np.linalg.eigvalsh(matrix).max()
            return x[np.log(rng.random(len(x))) < quadratic(x, matrix) - top]

        return by_rejection(rows, propose)

    return ArrayFamily(
        f"sum(i<{d}, A[i,i]*x[i]^2) + sum(i<j, 2*A[i,j]*x[i]*x[j])",
        "A[x,x]=0",
        matrix[np.triu_indices(d)][:-1],
        lambda t, x: quadratic(x, whole(t)),
        log_z,
        draw,
        ("--domain=sphere",),
    )


def truncated_gaussian(d: int) -> ArrayFamily:
    """A full precision matrix, cut by a plane."""
    precision = banded(d, 0.3)

    def log_z(t: Array) -> float:
        matrix = symmetric(t[d:], d)
        covariance = np.linalg.inv(matrix)
        mean = covariance @ t[:d]
        share = special.log_ndtr(mean.sum() / np.sqrt(covariance.sum()))
        volume = np.log(np.linalg.eigvalsh(matrix)).sum()
        return float(d / 2 * np.log(2 * np.pi) - volume / 2 + mean @ t[:d] / 2 + share)

    truth = np.r_[np.full(d, 0.2), precision[np.triu_indices(d)]]

    def draw(rng: np.random.Generator, rows: int, t: Array = truth) -> Array:
        def propose() -> Array:
            x = rng.multivariate_normal(covariance @ t[:d], covariance, rows)
            return x[x.sum(1) > 0]

        covariance = np.linalg.inv(symmetric(t[d:], d))
        return by_rejection(rows, propose)

    def curvature(t: Array, rows: Array) -> Array:
        y, (i, j) = draw(np.random.default_rng(0), 200_000, t), np.triu_indices(d)
        return len(rows) * np.cov(np.c_[y, -y[:, i] * y[:, j] / (1 + (i == j))].T)

    return ArrayFamily(
        "sum(i, h[i]*x[i]) - sum(i, j, P[i,j]*x[i]*x[j])/2",
        "h[x]=0,P[x,x]=spd",
        truth,
        lambda t, x: x @ t[:d] - quadratic(x, symmetric(t[d:], d)) / 2,
        log_z,
        draw,
        ("--inside=sum(i, x[i]) > 0",),
        curvature=curvature,
    )


def experts(d: int, least: float = 2.75) -> ArrayFamily:
    """As many Student experts as columns, which gives Z a closed form."""
    filters, powers = banded(d, 0.4) + 0.5 * np.eye(d, k=1), np.linspace(least, least + 1, d)

    def draw(rng: np.random.Generator, rows: int) -> Array:
        sources = rng.standard_t(2 * powers - 1, (rows, d)) / np.sqrt(2 * powers - 1)
        return np.linalg.solve(filters, sources.T).T

    return ArrayFamily(
        "-sum(k, a[k]*log1p(sum(i, W[k,i]*x[i])^2))",
        f"a[{d}]=2,W[{d},x]=0",
        np.r_[powers, filters.ravel()],
        lambda t, x: -np.log1p((x @ t[d:].reshape(d, d).T) ** 2) @ t[:d],
        lambda t: (
            special.betaln(0.5, t[:d] - 0.5).sum() - np.linalg.slogdet(t[d:].reshape(d, d))[1]
        ),
        draw,
        is_unique=False,
    )


def heavy_experts(d: int) -> ArrayFamily:
    """One source has no variance, so the information is infinite."""
    return experts(d, 1.5)


def machine(d: int, units: int = 2) -> ArrayFamily:
    """A restricted Boltzmann machine, whose Z is a sum over its hidden units."""
    weights = 2.5 * np.cos(np.outer(np.arange(1, units + 1), np.arange(d) + 0.5) * np.pi / d)
    hidden = np.array([*itertools.product((0, 1), repeat=units)])
    truth = np.r_[-weights.sum(0) / 2, -weights.sum(1) / 2, weights.ravel()]

    def fields(t: Array) -> tuple[Array, Array]:
        each = t[:d] + hidden @ t[d + units :].reshape(units, d)
        return each, hidden @ t[d : d + units] + np.logaddexp(0, each).sum(1)

    def draw(rng: np.random.Generator, rows: int) -> Array:
        each, logs = fields(truth)
        chances = special.expit(each[rng.choice(len(each), rows, p=special.softmax(logs))])
        return (rng.random((rows, d)) < chances).astype(float)

    def likelihoods(t: Array, x: Array) -> Any:
        lines = t[d : d + units] + x @ t[d + units :].reshape(units, d).T
        return x @ t[:d] + np.logaddexp(0, lines).sum(1)

    return ArrayFamily(
        "sum(i, b[i]*x[i]) + sum(k, softplus(c[k] + sum(i, W[k,i]*x[i])))",
        f"b[x]=0,c[{units}]=0,W[{units},x]=0",
        truth,
        likelihoods,
        lambda t: special.logsumexp(fields(t)[1]),
        draw,
        ("--domain=binary",),
        is_unique=False,
    )


# Each with a small number of columns and a large one. Those in SET_ASIDE were not tuned on.
FAMILIES: dict[str, tuple[Callable[[int], ArrayFamily], tuple[int, ...]]] = {
    "a chain with fields": (chain, (5, 100)),
    "Student's t, full": (student, (3, 10)),
    "Dirichlet": (dirichlet, (3, 20)),
    "truncated Gaussian": (truncated_gaussian, (3, 20)),
    "Student experts": (experts, (3, 6)),
    "skew normal": (skew_normal, (3, 6)),
    "Bingham": (bingham, (3, 6)),
    "Boltzmann machine": (machine, (10, 24)),
    "heavy experts": (heavy_experts, (3,)),
}
SET_ASIDE = ("Dirichlet", "Bingham", "Boltzmann machine")
