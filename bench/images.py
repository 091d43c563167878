"""The image models: one loss and gradient, and whole default runs."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

import jax
import numpy as np
import torch

from bench.driver import Array, Cost, Host, Problem
from bench.gradients import compare
from bench.peers import LogDensity

UNITS, FILTERS, SIDE, FILTER_SIDE = 225, 25, 37, 7


def threshold(module: Any, u: Any) -> Any:
    softplus = torch.nn.functional.softplus if module is torch else jax.nn.softplus
    return softplus(4 * u) / 4 + float(0.17 - np.log(2) / 4)


def two_layer(module: Any, theta: Any, x: Any) -> Any:
    w, v = theta[0, 0, : 2 * UNITS**2].reshape(2, UNITS, UNITS)
    pooled = module.log1p((x.T @ w.T) ** 2 @ v.T) + theta[0, 0, 2 * UNITS**2 : -1]
    return threshold(module, pooled).sum(1) + theta[0, 0, -1]


def field(module: Any, theta: Any, x: Any) -> Any:
    lines = theta[0, 0, :-1].reshape(FILTERS, -1)
    filters = lines[:, :-1].reshape(FILTERS, 1, FILTER_SIDE, FILTER_SIDE)
    pictures = x.T.reshape(-1, 1, SIDE, SIDE)
    if module is torch:
        responses = torch.nn.functional.conv2d(pictures, filters, lines[:, -1])
    else:
        responses = jax.lax.conv(pictures, filters, (1, 1), "VALID") + lines[:, -1, None, None]
    return threshold(module, responses).sum((1, 2, 3)) + theta[0, 0, -1]


def problem_of(
    model: str, log_density: LogDensity, rows: Array, theta: Array, **sizes: Any
) -> Problem:
    """The offsets are near the log densities, as they are in training."""
    theta = np.r_[theta, 0][None, None]
    offsets = np.asarray(log_density(jax.numpy, theta, rows.T.astype(float))).mean()
    return Problem(model, rows, len(rows) // 2, np.full(len(rows), offsets), theta, **sizes)


def gradients(host: Host, compare: Callable[..., None] = compare) -> None:
    rng = np.random.default_rng(0)
    rows = rng.standard_normal((50_000, UNITS), np.float32)
    theta = np.r_[rng.normal(0, 0.1, UNITS**2), rng.uniform(0, 0.01, UNITS**2), -np.ones(UNITS)]
    problem = problem_of("two-layer", two_layer, rows, theta, units=UNITS)
    cost = Cost(10 * rows.size * UNITS, logs=rows.size)
    compare(host, "two-layer, 50,000 patches", problem, two_layer, cost, True)

    rows = rng.standard_normal((1000, SIDE**2), np.float32)
    theta = np.c_[rng.normal(0, 0.05, (FILTERS, FILTER_SIDE**2)), -np.ones(FILTERS)].ravel()
    problem = problem_of("mrf", field, rows, theta, units=FILTERS, filter_side=FILTER_SIDE)
    responses = len(rows) * FILTERS * (SIDE - FILTER_SIDE + 1) ** 2
    cost = Cost(4 * responses * FILTER_SIDE**2, responses)
    compare(host, "random field, 1,000 patches", problem, field, cost, True)


def runs(host: Host) -> None:
    for model in ("two-layer", "mrf"):
        run = host.run("images", Path(os.environ["NCE_TEST_DATA"]) / "natural", "--model", model)
        print(f"  {model}: {run.seconds:.0f} s, {run.peak_bytes / 1e6:.0f} MB", flush=True)
