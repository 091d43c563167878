"""Lattices and patterns with a known truth, and their likelihoods."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache

import numpy as np

from experiments import samplers
from experiments.exact_families import Array
from experiments.samplers import GEYER, STRAUSS, Gibbs

CELLS = ["fit", "data.csv", "--neighbours=row,col", "--linear=eta~x"]
SPINS = ["--logp=eta*(2*y-1)", "--pair=J*(2*y-1)*(2*other(y)-1)", "--params=J=0", "--domain=binary"]
CAR = ["--logp=-tau*(y-eta)^2/2", "--pair=tau*rho*(y-eta)*other(y-eta)", "--params=tau=1,rho=0"]
Table = dict[str, Array]


@dataclass
class Case:
    """It has exact log-likelihoods, for rows of parameters; or else a chain of the sufficient
    statistics at some parameters, less the data's."""

    files: dict[str, Table]
    words: list[str]
    truth: dict[str, float]
    likelihoods: Callable[[Array], Array] | None = None
    chain: Callable[[Array], Array] | None = None
    ceiling: float = np.inf  # of the last parameter, above which the model has no Z


Family = Callable[[np.random.Generator], Case]


def cells_of(x: Array, y: Array) -> dict[str, Table]:
    row, col = np.indices(x.shape) + 1
    return {"data.csv": {"row": row.ravel(), "col": col.ravel(), "x": x.ravel(), "y": y.ravel()}}


def covariate(rng: np.random.Generator, rows: int, cols: int) -> Array:
    """A wave and noise, with a variance near 1."""
    row, col = np.indices((rows, cols))
    wave = np.sin(0.5 * row + 0.3 * col + rng.uniform(0, 2 * np.pi))
    return np.round(wave + rng.normal(0, 0.7, (rows, cols)), 4)


def spin_sums(fields: Array, couplings: Array, spins: Array) -> Array:
    """The log of the sum over the spins that are NaN, for several models at once. A transfer matrix
    adds one cell at a time, to the states of a row's length of cells."""
    models, rows, cols = fields.shape
    signs = np.array([-1.0, 1])
    own = np.exp(fields[..., None] * signs) * (spins[..., None] != -signs)
    own = np.ascontiguousarray(own.transpose(1, 2, 3, 0))
    bond = np.exp(np.outer(signs, signs)[..., None] * couplings)
    weights, total = np.zeros((2**cols, models)), np.zeros(models)
    weights[0] = 1
    for row in range(rows):
        above = bond if row else np.ones_like(bond)
        for col in range(cols):
            old, factors = weights.reshape(2**col, 2, -1, models), above * own[row, col]
            weights = old[:, :1] * factors[0, :, None] + old[:, 1:] * factors[1, :, None]
            if col:
                weights = weights.reshape(-1, 2, 2, old.shape[2], models) * bond[:, :, None]
        sums = weights.reshape(-1, models).sum(0)
        weights, total = weights / sums, total + np.log(sums)
    return total


def spin_statistics(x: Array, spins: Array) -> Array:
    """Of each grid in a stack."""
    pairs = (spins[:, 1:] * spins[:, :-1]).sum((1, 2))
    pairs += (spins[:, :, 1:] * spins[:, :, :-1]).sum((1, 2))
    flat = spins.reshape(len(spins), -1)
    return np.c_[flat.sum(1), np.einsum("si,i->s", flat, x.ravel()), pairs].astype(float)


def autologistic(rows: int, cols: int, coupling: float, gaps: float = 0) -> Family:
    def family(rng: np.random.Generator) -> Case:
        x, truth = covariate(rng, rows, cols), {"eta[intercept]": -0.05, "eta[x]": 0.2}
        spins = samplers.draw_spins(rng, truth["eta[intercept]"] + truth["eta[x]"] * x, coupling)
        spins[rng.random(x.shape) < gaps] = np.nan

        def likelihoods(thetas: Array) -> Array:
            model = thetas[:, 0, None, None] + thetas[:, 1, None, None] * x, thetas[:, 2]
            return np.asarray(spin_sums(*model, spins) - spin_sums(*model, np.nan * spins))

        def chain(theta: Array) -> Array:
            sweeps = int(4000 + 150_000 * coupling**2)
            drawn = samplers.spin_chain(rng, theta[0] + theta[1] * x, theta[2], spins, sweeps)
            return np.asarray(spin_statistics(x, drawn[::4]) - spin_statistics(x, spins[None]))

        case = Case(cells_of(x, (spins + 1) / 2), CELLS + SPINS, {**truth, "J": coupling})
        case.likelihoods, case.chain = (likelihoods, None) if cols <= 8 else (None, chain)
        return case

    return family


@cache
def adjacency(side: int) -> tuple[Array, Array, Array]:
    """That of a square grid, with its eigenvalues and eigenvectors."""
    line = np.eye(side, k=1) + np.eye(side, k=-1)
    matrix = np.kron(line, np.eye(side)) + np.kron(np.eye(side), line)
    return matrix, *np.linalg.eigh(matrix)


def autonormal(side: int, rho: float, gaps: float = 0) -> Family:
    """Besag's conditional autoregression, whose precision is τ (I − ρ W)."""

    def family(rng: np.random.Generator) -> Case:
        matrix, values, vectors = adjacency(side)
        x = covariate(rng, side, side)
        y = 1 + 0.5 * x.ravel() + vectors @ rng.normal(0, (2 - 2 * rho * values) ** -0.5)
        lost = rng.random(len(y)) < gaps
        y = np.where(lost, np.nan, np.round(y, 6))

        def likelihood(intercept: float, slope: float, tau: float, rho: float) -> float:
            residuals = np.nan_to_num(y - intercept - slope * x.ravel())
            block = np.eye(lost.sum()) - rho * matrix[np.ix_(lost, lost)]
            residuals[lost] = np.linalg.solve(block, rho * matrix[lost] @ residuals)
            squares = tau * residuals @ (residuals - rho * (matrix @ residuals))
            log_det = np.log(1 - rho * values).sum() - np.linalg.slogdet(block)[1]
            return float(log_det + (~lost).sum() * np.log(tau / (2 * np.pi)) - squares) / 2

        return Case(
            cells_of(x, y),
            [*CELLS, *CAR, "--domain=real"],
            {"eta[intercept]": 1, "eta[x]": 0.5, "tau": 2, "rho": rho},
            lambda thetas: np.array([likelihood(*theta) for theta in thetas]),
        )

    return family


def pattern(process: Gibbs, count: int) -> Family:
    """Its likelihood is conditional on a margin of the interaction's reach."""

    def family(rng: np.random.Generator) -> Case:
        side = round(count**0.5, 1)
        points = process.draw(rng, side).round(8)

        def chain(theta: Array) -> Array:
            fitted = Gibbs(process.radius, process.saturation, *theta)
            rounds = 6000 if process.saturation else 3000
            history = fitted.chain(rng, points, side, process.reach, rounds)[1]
            return np.asarray(history - process.statistics(points))

        return Case(
            {"data.csv": {"x": points[:, 0], "y": points[:, 1]}},
            ["points", "data.csv", f"--window=0..{side},0..{side}", process.option],
            {"eta[intercept]": process.intercept, "interaction": process.interaction},
            chain=chain,
            ceiling=np.inf if process.saturation else 0,
        )

    return family


def poisson(rng: np.random.Generator) -> Case:
    """About 200 points, whose intensity is constant within each of 20 x 20 unit squares."""
    elev = covariate(rng, 20, 20).ravel()
    centres: Array = np.indices((20, 20)).reshape(2, -1) + 0.5
    counts = rng.poisson(np.exp(-0.8 + 0.5 * elev))
    x, y = np.repeat(centres, counts, 1) + rng.uniform(-0.5, 0.5, (2, counts.sum()))

    def likelihoods(thetas: Array) -> Array:
        eta = thetas[:, :1] + thetas[:, 1:] * elev
        return np.asarray((counts * eta - np.exp(eta)).sum(1))

    return Case(
        {
            "data.csv": {"x": x, "y": y},
            "grid.csv": {"x": centres[0], "y": centres[1], "elev": elev},
        },
        "points data.csv --window=0..20,0..20 --covariates=grid.csv --linear=eta~elev".split(),
        {"eta[intercept]": -0.8, "eta[elev]": 0.5},
        likelihoods,
    )


# Each family, with its number of sets in the shortest study.
TUNED_ON: dict[str, tuple[Family, int]] = {
    "spins, J 0.15, 32 x 32": (autologistic(32, 32, 0.15), 150),
    "spins, J 0.4, 32 x 32": (autologistic(32, 32, 0.4), 80),
    "Strauss, 100": (pattern(STRAUSS, 100), 150),
    "Strauss, 1,000": (pattern(STRAUSS, 1000), 50),
    "Geyer, 100": (pattern(GEYER, 100), 150),
    "Geyer, 1,000": (pattern(GEYER, 1000), 50),
    "spins, J 0.15, 8 x 8": (autologistic(8, 8, 0.15), 150),
    "spins with gaps, 60 x 8": (autologistic(60, 8, 0.3, 0.2), 50),
    "CAR, 12 x 12": (autonormal(12, 0.2), 30),
    "Poisson, 200": (poisson, 150),
}
SET_ASIDE: dict[str, tuple[Family, int]] = {
    "Strauss, 25": (pattern(STRAUSS, 25), 100),
    "Geyer that repels, 300": (pattern(Gibbs(0.6, 1, 0.52, -0.5), 300), 30),
    "spins, J 0.4, 50 x 8": (autologistic(50, 8, 0.4), 30),
    "spins, J -0.3, 20 x 20": (autologistic(20, 20, -0.3), 50),
    "CAR with gaps, 12 x 12": (autonormal(12, 0.15, 0.2), 15),
}
