"""The site-wise contrast and the search for neighbours, against the peers and the floor."""

from typing import Any

import jax
import numpy as np
import torch
from sklearn.neighbors import NearestNeighbors

from bench.driver import Array, Cost, Host, Problem
from bench.gradients import print_peers, time_ours
from bench.peers import Timed, least_time


def time_jax(theta: Array, statistics: Array, sites: int) -> Timed:
    """It differentiates in the whole square of couplings, which is folded afterwards."""
    width = statistics.shape[1]
    site = np.arange(width) * sites // width
    below = site[:, None] > site
    square = np.zeros((width, width), statistics.dtype)
    square[below] = theta[width:-1]

    def loss(fields: Any, square: Any, x: Any) -> Any:
        logits = x @ square + fields
        if width == sites:
            return jax.nn.softplus(-2 * x * logits).sum()
        return jax.nn.logsumexp(logits.reshape(len(x), sites, -1), 2).sum() - (x * logits).sum()

    step = jax.jit(jax.value_and_grad(loss, (0, 1)))
    held = jax.device_put([theta[:width].astype(square.dtype), square + square.T, statistics])
    seconds, (fields, whole) = least_time(lambda: jax.block_until_ready(step(*held))[1])
    return seconds, np.r_[fields, np.asarray(whole + whole.T)[below], 0]


def contrast(host: Host) -> None:
    """Potts's floor counts only the additions that its indicators leave."""
    rng = np.random.default_rng(0)
    spins, codes = rng.choice([-1.0, 1.0], (50_000, 100)), rng.integers(21, size=(10_000, 75))
    indicators = np.eye(21, dtype=np.float32)[codes].reshape(len(codes), -1)
    sparse = Cost(4 * indicators.size * 75, indicators.size, codes.size, value_size=4)
    for title, rows, statistics, levels, cost in [
        ("Ising, 50,000 x 100", spins, spins, 0, Cost(4 * spins.size * 100, spins.size)),
        ("Potts, 10,000 x 75 of 21", codes.astype(float), indicators, 21, sparse),
    ]:
        width, sites = statistics.shape[1], rows.shape[1]
        theta = rng.normal(0, 0.05, width + width * (width - width // sites) // 2 + 1)
        problem = Problem("sites", rows, len(rows), np.zeros(len(rows)), theta[None, None])
        problem.units = levels
        seconds, sums = time_ours(host, title, problem, cost)
        print_peers(seconds, sums[1:], {"JAX": [time_jax(theta, statistics, sites)]})


def neighbours(host: Host, count: int = 15) -> None:
    def by_sklearn() -> Array:
        search = NearestNeighbors(n_neighbors=count, algorithm="brute").fit(rows)
        return np.asarray(search.kneighbors(rows)[0][:, -1] ** 2)

    def by_torch() -> Array:
        x = torch.from_numpy(rows)
        norms = (x * x).sum(1)
        parts = (torch.addmm(norms, part, x.T, alpha=-2) for part in x.split(256))
        last = [part.topk(count, largest=False).values[:, -1] for part in parts]
        return np.asarray(torch.cat(last) + norms)

    rows = np.random.default_rng(0).standard_normal((20_000, 128), np.float32)
    unused = np.zeros((1, 1, len(rows)))
    problem = Problem("nearest", rows, len(rows), unused, unused, units=count)
    cost = Cost(2 * len(rows) * rows.size)
    seconds, sums = time_ours(host, f"the {count} nearest of 20,000 x 128", problem, cost)
    peers = {"scikit-learn": [least_time(by_sklearn)], "PyTorch": [least_time(by_torch)]}
    print_peers(seconds, sums[1:], peers)
