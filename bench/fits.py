"""One whole fit of the 2010 paper's ICA problem, against SciPy's L-BFGS-B on a jitted loss."""

from time import perf_counter
from typing import Any

import jax
import numpy as np
from scipy import optimize, stats

from bench.driver import THREADS, Array, Host
from bench.peers import least_time
from experiments import ica
from experiments.library import Library, Setting, Trace

ROWS, MATRICES, CLOSE = 16000, 15, 1e-4


def loss(theta: Any, z: Any, offsets: Any, signs: Any) -> Any:
    log_p = theta[16] - 2**0.5 * jax.numpy.abs(theta[:16].reshape(4, 4) @ z).sum(0)
    return jax.nn.softplus(signs * (log_p - offsets)).mean()


def peer(rows: Array, start: Array, goal: float) -> tuple[float, float, float]:
    """Its mean loss, its seconds, and those until it came within CLOSE of the goal.

    It gets our start and whitened rows, and is not charged for compiling."""
    root = np.linalg.cholesky(rows[:ROWS, :4].T @ rows[:ROWS, :4] / ROWS)
    z = np.linalg.solve(root, rows[:, :4].T)
    held = jax.device_put([z, rows[:, 4], np.repeat([-1.0, 1.0], ROWS)])
    step = jax.jit(jax.value_and_grad(loss))
    reached: list[float] = []

    def evaluate(theta: Array) -> tuple[float, Array]:
        value, gradient = step(theta, *held)
        if float(value) < goal + CLOSE and not reached:
            reached.append(perf_counter())
        return float(value), np.asarray(gradient)

    evaluate(theta := np.r_[(start @ root).ravel(), -ica.log_z(start)])
    runs = []
    for _ in range(5):
        reached.clear()
        began = perf_counter()
        found = optimize.minimize(evaluate, theta, jac=True, method="L-BFGS-B")
        runs.append((perf_counter() - began, min(reached, default=np.inf) - began))
    seconds, early = np.min(runs, 0)
    return found.fun, seconds, early


def compare(library: Library, index: int) -> list[float]:
    """Both meet one noise sample. Our time also covers drawing one, and the standard errors."""
    rng = np.random.default_rng(index)
    data, _ = ica.simulate(rng, ROWS)
    noise = stats.multivariate_normal(data.mean(0), np.cov(data.T))
    rows = np.r_[data, noise.rvs(ROWS, rng)]
    rows = np.c_[rows, noise.logpdf(rows)]
    trace, drawn = Trace(), Setting("nce", "gaussian", 1, restarts=1)
    fit = library.fit(rows[:ROWS], Setting(restarts=1), index, noise_rows=rows[ROWS:], trace=trace)
    ours = fit.number("objective") / len(rows)
    seconds, _ = least_time(lambda: library.fit(data, drawn, index, threads=THREADS)["log_z"], 0.2)
    checked, _ = least_time(
        lambda: library.fit(data, drawn, index, threads=THREADS, check=True)["log_z"], 0.2
    )
    theirs, whole, early = peer(rows, np.reshape(trace.estimates[0], (4, 4)), ours)
    return [
        1000 * seconds,
        whole / seconds,
        early / seconds,
        abs(ours - theirs) < CLOSE,
        whole / checked,
    ]


def whole_ica(host: Host) -> None:
    library = Library(host.build)
    results = np.array([compare(library, index) for index in range(MATRICES)])
    milliseconds, whole, early, _, checked = np.median(results[results[:, 3] == 1], 0)
    print(
        f"  T = {ROWS}, Gaussian noise, nu = 1, one start: {milliseconds:.1f} ms; the objectives "
        f"agree to {CLOSE} a row for {results[:, 3].sum():.0f} of {MATRICES} mixing matrices\n"
        f"    {whole:5.1f} x as fast as SciPy on JAX, and {early:.1f} x if that stops so near\n"
        f"    {checked:5.1f} x with the check of fit, which the peer does not make"
    )
