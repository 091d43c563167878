"""One loss and gradient, against the peers and the floor."""

from collections.abc import Callable
from typing import Any

import jax
import numpy as np

from bench.driver import THREADS, Array, Cost, Host, Problem
from bench.peers import LogDensity, Timed, time_jax, time_torch


def time_ours(host: Host, title: str, problem: Problem, cost: Cost) -> tuple[float, Array]:
    seconds, sums = host.evaluate(problem)
    alone, same = host.evaluate(problem, threads=1)
    verdict = "the same" if sums.tobytes() == same.tobytes() else "DIFFERENT"
    plain, full = host.floors(problem.rows, cost)
    print(
        f"  {title}: {1000 * seconds:.2f} ms, {seconds / plain:.2f} x the floor, and "
        f"{seconds / full:.2f} x with exp and log; {THREADS} threads are {alone / seconds:.2f} x "
        f"as fast as 1, with {verdict} bytes"
    )
    return seconds, sums


def compare(
    host: Host, title: str, problem: Problem, log_density: LogDensity, cost: Cost, torch: bool
) -> None:
    seconds, sums = time_ours(host, title, problem, cost)
    peers = {"JAX": [time_jax(problem, log_density, layout) for layout in (False, True)]}
    for name, compiled in [("PyTorch", False), ("torch.compile", True)] if torch else []:
        peers[name] = [time_torch(problem, log_density, by, compiled) for by in (False, True)]
    print_peers(seconds, sums[len(problem.theta) :], peers)


def print_peers(seconds: float, ours: Array, peers: dict[str, list[Timed]]) -> None:
    """Each peer gets the better of the two layouts, and must agree with our gradient."""
    for name, runs in peers.items():
        best, gradient = min(runs, key=lambda run: run[0])
        np.testing.assert_allclose(gradient.ravel(), ours, atol=1e-3 * np.abs(ours).max())
        print(f"    {best / seconds:5.1f} x as fast as {name} ({1000 * best:.1f} ms)", flush=True)


def aligned(shape: tuple[int, int]) -> Array:
    """Floats that start on a cache line, as those of a mapped .npy file and of JAX do."""
    room = np.empty(shape[0] * shape[1] + 16, np.float32)
    return room[-room.ctypes.data % 64 // 4 :][: shape[0] * shape[1]].reshape(shape)


def cluster(host: Host, compare: Callable[..., None] = compare) -> None:
    def log_density(module: Any, theta: Any, x: Any) -> Any:
        lines = theta.reshape(-1, theta.shape[2])
        logits = (x.T @ lines[:, :-1].T + lines[:, -1]).reshape(-1, *theta.shape[:2])
        return (jax.nn if module is jax.numpy else module).logsumexp(logits, 2).T

    rng = np.random.default_rng(0)
    rows = aligned((211_125, 2048))
    rng.standard_normal(dtype=np.float32, out=rows)
    for starts in (1, 10):
        theta = rng.normal(0, 0.02, (starts, 2, 2049))
        problem = Problem("linear", rows, 25_000, rng.normal(size=len(rows)), theta)
        title = f"211,125 x 2,048 float32, K = 2, {starts} start{'s' * (starts > 1)}"
        cost = Cost(4 * rows.size * 2 * starts, 3 * starts * len(rows), starts * len(rows))
        compare(host, title, problem, log_density, cost, torch=False)


def ica(host: Host, compare: Callable[..., None] = compare) -> None:
    def log_density(module: Any, theta: Any, x: Any) -> Any:
        return theta[0, 0, 16] - 2**0.5 * module.abs(theta[0, 0, :16].reshape(4, 4) @ x).sum(0)

    rng = np.random.default_rng(0)
    rows = rng.laplace(size=(2_000_000, 4))
    offsets, theta = rng.normal(-5, 1, len(rows)), rng.normal(0, 0.5, (1, 1, 17))
    problem = Problem("ica", rows, 1_000_000, offsets, theta)
    cost = Cost(4 * rows.size * 4, len(rows))
    compare(host, "2,000,000 x 4 float64", problem, log_density, cost, torch=True)


def formulas(host: Host) -> None:
    def gamma(m: Any, t: Any, x: Any) -> Any:
        return (t[0, 0, 0] - 1) * m.log(x[0]) - t[0, 0, 1] * x[0] + t[0, 0, 2]

    def coupled(m: Any, t: Any, x: Any) -> Any:
        a, b, s, c = t[0, 0]
        return a * m.cos(x[0] - b * x[1]) - m.log1p((x[1] / s) ** 2) + c

    rng = np.random.default_rng(0)
    for formula, parameters, cols, logs, log_density in [
        ("(a-1)*log(x0) - b*x0", "a=0,b=0", 1, 1, gamma),
        ("a*cos(x0 - b*x1) - log1p((x1/s)^2)", "a=0,b=0,s=0", 2, 3, coupled),
    ]:
        rows, theta = rng.gamma(2, 1, (2_000_000, cols)), rng.uniform(1, 2, (1, 1, cols + 2))
        problem = Problem(formula, rows, 1_000_000, rng.normal(size=len(rows)), theta, parameters)
        cost = Cost(0, len(rows), logs * len(rows))
        compare(host, f"{formula}, 2,000,000 rows", problem, log_density, cost, torch=False)


def arrays(host: Host) -> None:
    def chain(m: Any, t: Any, x: Any) -> Any:
        t = t[0, 0]
        own = t[0] * x**2 - t[1] * x**4 + t[2:102, None] * x
        return own.sum(0) + t[102:201] @ (x[:-1] * x[1:]) + t[201]

    def student(m: Any, t: Any, x: Any) -> Any:
        t, upper = t[0, 0], np.triu_indices(10)
        z, matrix = x - t[1:11, None], m.zeros((10, 10)).at[upper].set(t[11:66])
        return -(t[0] + 10) / 2 * m.log1p((z * (matrix @ z)).sum(0) / t[0]) + t[66]

    def machine(m: Any, t: Any, x: Any) -> Any:
        t = t[0, 0]
        lines = t[32:48, None] + t[48:560].reshape(16, 32) @ x
        return t[:32] @ x + jax.nn.softplus(lines).sum(0) + t[560]

    rng = np.random.default_rng(0)
    wells = "sum(i, a*x[i]^2 - b*x[i]^4 + h[i]*x[i] + J[i]*x[i]*x[i+1])"
    tails = "z[i] = x[i]-m[i]; -(nu+10)/2*log1p(sum(i<=j, P[i,j]*z[i]*z[j])/nu)"
    units = "sum(i, b[i]*x[i]) + sum(k, softplus(c[k] + sum(i, W[k,i]*x[i])))"
    for formula, parameters, cols, size, logs, log_density in [
        (wells, "a=0,b=0,h[x]=0,J[x]=0", 100, 201, 0, chain),
        (tails, "nu=1,m[x]=0,P[x,x]=0", 10, 66, 1, student),
        (units, "b[x]=0,c[16]=0,W[16,x]=0", 32, 560, 16, machine),
    ]:
        rows, theta = rng.random((200_000, cols)), rng.uniform(0.01, 0.05, (1, 1, size + 1))
        problem = Problem(formula, rows, 100_000, rng.normal(size=len(rows)), theta, parameters)
        cost = Cost(4 * size * len(rows), (1 + logs) * len(rows), logs * len(rows))
        compare(
            host, f"{log_density.__name__}, 200,000 x {cols}", problem, log_density, cost, False
        )
