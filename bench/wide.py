"""Whole fits of wide formulas and of a function. The chain's peer is the same steps in JAX."""

import sys
import tempfile
from functools import partial
from importlib import import_module
from pathlib import Path
from time import perf_counter
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from scipy import optimize, special

from bench.driver import Array, Host
from experiments import calibration
from experiments.exact_families import TUNED_ON

FAMILY, ROWS, LEAPS = TUNED_ON["double wells"], 2000, 5
jax.config.update("jax_enable_x64", True)


def log_density(theta: Any, x: Any) -> Any:
    """All that the peer knows of the model, as nce knows only its formula."""
    wells = theta[0] * x**2 - theta[1] * x**4
    return wells.sum(-1) + theta[2] * (x[..., 1:] * x[..., :-1]).sum(-1)


scores = jax.jit(jax.vmap(jax.grad(log_density), (None, 0)))


@partial(jax.jit)
def start(x: Any) -> Any:
    """By score matching, whose loss is quadratic here."""

    def loss(theta: Any) -> Any:
        slopes = jax.grad(lambda rows: log_density(theta, rows).sum())(x)
        return (slopes**2 / 2 + 2 * theta[0] - 12 * theta[1] * x**2).sum()

    return -jnp.linalg.solve(jax.hessian(loss)(jnp.zeros(3)), jax.grad(loss)(jnp.zeros(3)))


def fly(target: Any, x: Any, key: Any) -> Any:
    """One Hamiltonian move, with the best of the lengths and steps that were tried."""
    keys = jax.random.split(key, 3)
    force = jax.grad(lambda rows: target(rows).sum())
    step = 0.17 * jax.random.uniform(keys[0], (len(x), 1), x.dtype, 0.7, 1.3)
    momenta = jax.random.normal(keys[1], x.shape, x.dtype)
    y, ends = x, momenta + step / 2 * force(x)
    for leap in range(LEAPS):
        y += step * ends
        ends += step / (2 if leap == LEAPS - 1 else 1) * force(y)
    gain = target(y) - target(x) + (momenta**2 - ends**2).sum(1) / 2
    return jnp.where((jnp.log(jax.random.uniform(keys[2], gain.shape)) < gain)[:, None], y, x)


@partial(jax.jit, static_argnums=3)
def walk(theta: Any, x: Any, key: Any, steps: int) -> Any:
    """The chains' ends, and each one's mean score on the way."""

    def move(state: Any, key: Any) -> Any:
        x = fly(partial(log_density, theta), state[0], key)
        return (x, state[1] + scores(theta, x) / steps), None

    return jax.lax.scan(move, (x, jnp.zeros((len(x), 3))), jax.random.split(key, steps))[0]


@partial(jax.jit)
def anneal(theta: Any, spread: Any, x: Any, shares: Any, key: Any) -> Any:
    def gap(x: Any) -> Any:
        return log_density(theta, x) + (
            (x / spread) ** 2 / 2 + jnp.log(spread * (2 * np.pi) ** 0.5)
        ).sum(1)

    def move(state: Any, stage: Any) -> Any:
        (x, weights), (share, rise, key) = state, stage
        moved = fly(lambda x: log_density(theta, x) - (1 - share) * gap(x), x, key)
        return (moved, weights + rise * gap(x)), None

    stages = shares[1:], jnp.diff(shares), jax.random.split(key, len(shares) - 1)
    return jax.lax.scan(move, (x, jnp.zeros(len(x))), stages)[0][1]


def peer(rows: Array, steps: int, temperatures: int) -> tuple[Array, float, float, float]:
    """The estimates, their Monte Carlo error in standard errors, and log Z with its own."""
    keys, data = jax.random.split(jax.random.key(0), 6), jnp.asarray(rows)
    theta, x = start(data), jnp.tile(data, (2, 1))
    for key, length in zip(keys, (16, 16, steps), strict=False):
        x, means = walk(theta, walk(theta, x, keys[5], 16)[0], key, length)
        inverse = np.linalg.inv(np.cov(scores(theta, x).T))
        theta += inverse @ (scores(theta, data).mean(0) - means.mean(0))
    errors = np.diag(inverse @ np.cov(scores(theta, data).T) @ inverse) / len(rows)
    error = np.sqrt(np.diag(inverse @ np.cov(means.T) @ inverse) / len(x) / errors).max()
    shares, spread = jnp.sin(jnp.linspace(0, np.pi / 2, temperatures)) ** 2, data.std(0)
    base = spread * jax.random.normal(keys[3], x[:1024].shape, x.dtype)
    up = np.array(anneal(theta, spread, base, shares, keys[3]))
    down = -np.array(anneal(theta, spread, x[:1024], 1 - shares, keys[4]))
    log_z = optimize.brentq(
        lambda z: special.expit(up - z).sum() - special.expit(z - down).sum(), -1e4, 1e4
    )
    variance = sum(
        np.var(w) / np.mean(w) ** 2
        for w in (special.expit(up - log_z), special.expit(log_z - down))
    )
    return np.array(theta), error, log_z, np.sqrt(variance / 1024)


def ours(host: Host, rows: Array) -> tuple[float, dict[str, Any]]:
    words = [f"--logp={FAMILY.formula(rows.shape[1])}", f"--params={FAMILY.start}", "--no-check"]
    with tempfile.TemporaryDirectory() as folder:
        np.save(path := Path(folder) / "rows.npy", rows)
        runs = [host.run("fit", path, *words) for _ in range(2)]
    return min(run.seconds for run in runs), runs[0].report


def chain(host: Host) -> None:
    rng, truth = np.random.default_rng(0), list(FAMILY.truth.values())
    rows = FAMILY.draw(rng, ROWS, 100, *truth)
    exact, errors = calibration.exact_fit(FAMILY, rows)

    def show(name: str, seconds: float, theta: Array, *figures: float) -> None:
        print(
            f"  {name:4}{seconds:6.1f} s; {np.abs((theta - exact) / errors).max():.2f} errors "
            f"off, with a Monte Carlo error of {figures[0]:.3f}; log Z "
            f"{figures[1] - FAMILY.log_z(100, *theta):+.3f} off, with an error of {figures[2]:.3f}"
        )

    seconds, report = ours(host, rows)
    aims = report["monte_carlo_error"], report["log_likelihood_se"] / ROWS
    show(
        "nce",
        seconds,
        np.array([p["estimate"] for p in report["parameters"]]),
        aims[0],
        report["log_z"],
        aims[1],
    )
    # A pilot finds the lengths that give our errors. Neither it nor compiling is charged.
    _, error, _, log_z_error = peer(rows, 64, 400)
    lengths = round(64 * (error / aims[0]) ** 2), round(400 * (log_z_error / aims[1]) ** 2)
    peer(rows, *lengths)
    began = perf_counter()
    found = peer(rows, *lengths)
    show("JAX", theirs := perf_counter() - began, *found)
    print(f"  {theirs / seconds:.1f} x as fast, at {ROWS} rows of 100 columns")
    times = [ours(host, FAMILY.draw(rng, ROWS, d, *truth))[0] for d in (25, 50, 100, 200, 400)]
    print(f"  25 to 400 columns, each twice the last: {', '.join(f'{t:.1f}' for t in times)} s")


def typed_ising(host: Host) -> None:
    rng = np.random.default_rng(0)
    spins = np.where(rng.normal(size=(15_000, 1)) + 4 * rng.normal(size=(15_000, 100)) > 0, 1, -1)
    words = ["--vector=x", "--domain=binary", "--params=h[x]=0,J[x,x]=0"]
    words.append("--logp=sum(i, h[i]*x[i]) + sum(i<j, J[i,j]*x[i]*x[j])")
    with tempfile.TemporaryDirectory() as name:
        np.save(path := Path(name) / "spins.npy", spins)
        runs = host.run("fit", path, "--model=ising"), host.run("fit", path, *words)
    own, typed = (np.array([p["estimate"] for p in run.report["parameters"]]) for run in runs)
    print(
        f"  15,000 x 100: {runs[1].seconds:.1f} s, {runs[1].seconds / runs[0].seconds:.2f} x the "
        f"built-in model's, and at most {np.abs(typed - own).max():.1g} from its estimates"
    )


def function(host: Host) -> None:
    """Student's t of 200 x 4 in NumPy, with no derivatives."""
    sys.path.insert(0, str(host.build / "python"))
    fit, rng = import_module("nce").fit, np.random.default_rng(0)
    rows = 1 + 2 * rng.normal(size=(200, 4)) / np.sqrt(rng.chisquare(5, (200, 1)) / 5)

    def student(x: Array, nu: float, m: Any, s: Any) -> Any:
        return -(nu + 4) / 2 * np.log1p((((x - m) / s) ** 2).sum(1) / nu)

    for m, s in (0, 1), (np.zeros(4), 1), (np.zeros(4), np.ones(4)):
        began = perf_counter()
        count = len(fit(rows, logp=student, params={"nu": 10, "m": m, "s": s}).params)
        print(f"  {count} parameters: {perf_counter() - began:.1f} s", flush=True)
