"""Pairwise models in NumPy alone: simulated rows, and an annealed log Z to hold ours against."""

from typing import Any

import numpy as np
from scipy.special import expit, logsumexp

from experiments.library import Array


def sparse_couplings(rng: np.random.Generator, cols: int, degree: float = 3) -> Array:
    upper = np.triu(rng.random((cols, cols)) < degree / (cols - 1), 1)
    values = upper * rng.choice([-1, 1], upper.shape) * rng.uniform(0.15, 0.4, upper.shape)
    return np.asarray(values + values.T)


def sweep(rng: np.random.Generator, spins: Array, fields: Array, couplings: Array) -> None:
    """One Gibbs step for each spin. The chains are the columns of `spins`."""
    for a, uniforms in enumerate(rng.random(spins.shape)):
        spins[a] = np.where(uniforms < expit(2 * (fields[a] + couplings[a] @ spins)), 1, -1)


def draw_spins(rng: np.random.Generator, fields: Array, couplings: Array, rows: int) -> Array:
    spins = rng.choice([-1.0, 1.0], (len(fields), rows))
    for _ in range(40):
        sweep(rng, spins, fields, couplings)
    return spins.T


def ising_of(report: dict[str, Any]) -> tuple[Array, Array]:
    """The fields and the couplings in a report of nce fit."""
    cols = len(report["columns"])
    values = np.array([parameter["estimate"] for parameter in report["parameters"]])
    upper = np.zeros((cols, cols))
    upper[np.triu_indices(cols, 1)] = values[cols:]
    return values[:cols], upper + upper.T


def energy(spins: Array, fields: Array, couplings: Array) -> Array:
    return np.asarray(spins @ fields + (spins @ couplings * spins).sum(1) / 2)


def annealed_log_z(
    rng: np.random.Generator, fields: Array, couplings: Array, steps: int, chains: int = 500
) -> float:
    """From uniform spins, by Neal's (2001) method."""
    spins, weights = rng.choice([-1.0, 1.0], (len(fields), chains)), np.zeros(chains)
    for share in np.arange(1, steps + 1) / steps:
        weights += energy(spins.T, fields, couplings) / steps
        sweep(rng, spins, share * fields, share * couplings)
    return float(len(fields) * np.log(2) + logsumexp(weights) - np.log(chains))


def draw_sequences(rng: np.random.Generator, rows: int, cols: int) -> list[str]:
    """Each column has its own shares. Columns j and j + cols / 2 tend to change together."""
    letters, half = np.array(list("-ACDEFGHIKLMNPQRSTVWY")), cols // 2
    shares = rng.dirichlet(np.full(21, 0.5), cols)
    codes = np.array([rng.choice(21, rows, p=own) for own in shares])
    for j in range(half):
        copied = rng.random(rows) < 0.4
        codes[j + half, copied] = rng.permutation(21)[codes[j, copied]]
    return ["".join(row) for row in letters[codes.T]]


def fasta(sequences: list[str]) -> str:
    return "".join(f">s{i}\n{sequence}\n" for i, sequence in enumerate(sequences))
