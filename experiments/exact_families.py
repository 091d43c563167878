"""Densities of any number of columns whose Z is known exactly, as formulas for nce.

Chains have theirs by transfer matrices, and the others by a closed form or one integral."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import special, stats

Array = Any


@dataclass(frozen=True)
class Family:
    formula: Callable[[int], str]
    truth: dict[str, float]
    start: str
    log_density: Callable[..., Array]  # of rows, and then the parameters
    log_z: Callable[..., float]  # of the number of columns, and then the parameters
    draw: Callable[..., Array]  # of a generator, rows, columns and the parameters
    domain: str = "real"
    inside: Callable[[int], str] | None = None


def total(term: str, columns: int) -> str:
    """The term for each column X, or for each that has a next one Y."""
    places = range(columns - ("Y" in term))
    return (
        "(" + "+".join(term.replace("X", f"x{j}").replace("Y", f"x{j + 1}") for j in places) + ")"
    )


def evaluate(term: str, values: dict[str, Any]) -> Array:
    names = {"log": np.log, "cos": np.cos, "abs": np.abs, "lgamma": special.gammaln}
    return eval(term.replace("^", "**"), names | values)


Nodes = Callable[[int], tuple[Array, Array]]


def midpoints(low: float, high: float, place: Any = lambda t: (t, np.ones_like(t))) -> Nodes:
    """Nodes and weights, where `place` gives x and dx/dt."""

    def nodes(count: int) -> tuple[Array, Array]:
        x, slope = place(low + (high - low) * (np.arange(count) + 0.5) / count)
        return x, slope * (high - low) / count

    return nodes


def values(*listed: int) -> Nodes:
    return lambda _: (np.array(listed, float), np.ones(len(listed)))


def chain(
    own: str, pair: str, truth: dict[str, float], start: str, domain: str, at: Nodes
) -> Family:
    def transfer(theta: Any, count: int) -> tuple[Array, Array, Array, Array]:
        x, weights = at(count)
        named = dict(zip(truth, theta, strict=True))
        logs = evaluate(own, named | {"X": x}) + np.log(weights)
        return x, weights, logs, evaluate(pair, named | {"X": x[:, None], "Y": x}) + logs

    def log_z(columns: int, *theta: float) -> float:
        _, _, logs, steps = transfer(theta, 300)
        shifts = steps.max(1)
        matrix, message = np.exp(steps - shifts[:, None]), np.zeros(len(logs))
        for _ in range(columns - 1):
            message = (
                np.log(matrix @ np.exp(message - message.max()) + 1e-300) + shifts + message.max()
            )
        return float(special.logsumexp(logs + message))

    def log_density(rows: Array, *theta: float) -> Array:
        named = dict(zip(truth, theta, strict=True))
        pairs = evaluate(pair, named | {"X": rows[:, :-1], "Y": rows[:, 1:]})
        return evaluate(own, named | {"X": rows}).sum(1) + pairs.sum(1)

    def draw(rng: Any, rows: int, columns: int, *theta: float) -> Array:
        x, weights, logs, steps = transfer(theta, 1000)
        matrix, messages = np.exp(steps - steps.max()), [np.ones(len(x))]
        for _ in range(columns - 1):
            messages.append(matrix @ messages[-1] / messages[-1].max())
        chances, picked = np.exp(logs - logs.max())[None], np.zeros((rows, columns + 1), int)
        for j in range(columns):
            sums = (chances * messages.pop()).cumsum(1)[picked[:, j]]
            picked[:, j + 1] = (sums < rng.random((rows, 1)) * sums[:, -1:]).sum(1)
            chances = matrix
        spread = 0 if domain.startswith(("binary", "count")) else weights[picked[:, 1:]]
        return x[picked[:, 1:]] + spread * (rng.random((rows, columns)) - 0.5)

    return Family(
        lambda d: f"{total(own, d)}+{total(pair, d)}",
        truth,
        start,
        log_density,
        log_z,
        draw,
        domain,
    )


def draw_autoregression(rng: Any, rows: int, d: int, m: float, s: float, r: float) -> Array:
    x = rng.normal(size=(rows, d)) * s
    for j in range(1, d):
        x[:, j] += r * x[:, j - 1]
    return m + x


def draw_two_modes(rng: Any, rows: int, d: int, w: float, m: float, s: float) -> Array:
    return np.where(rng.random((rows, 1)) < w, m, -m) + s * rng.normal(size=(rows, d))


def count_logs(d: int, h: float, j: float) -> Array:
    """Of the number of spins that are up, in the Curie-Weiss model."""
    up = np.arange(d + 1)
    ways = special.gammaln(d + 1) - special.gammaln(up + 1) - special.gammaln(d - up + 1)
    return ways + (h * (2 * up - d) + j * (2 * up - d) ** 2 / 2) / d


def draw_curie_weiss(rng: Any, rows: int, d: int, *theta: float) -> Array:
    up = rng.choice(d + 1, rows, p=special.softmax(count_logs(d, *theta)))
    return rng.permuted(np.where(np.arange(d) < up[:, None], 1.0, -1.0), axis=1)


def unit_vectors(rng: Any, rows: int, d: int) -> Array:
    x = rng.normal(size=(rows, d))
    return x / np.linalg.norm(x, axis=1, keepdims=True)


def log_area(d: int) -> float:
    """Of the sphere in d columns."""
    return float(np.log(2) + d / 2 * np.log(np.pi) - special.gammaln(d / 2))


def polar_logs(d: int, a: float, b: float) -> tuple[Array, Array]:
    angles, weights = midpoints(0, np.pi)(20000)
    x = np.cos(angles)
    return x, d**0.5 * a * x + d * b * x**2 + (d - 2) * np.log(np.sin(angles)) + np.log(weights)


def draw_watson(rng: Any, rows: int, d: int, *theta: float) -> Array:
    x, logs = polar_logs(d, *theta)
    first = rng.choice(x, (rows, 1), p=special.softmax(logs))
    return np.c_[first, np.sqrt(1 - first**2) * unit_vectors(rng, rows, d - 1)]


POSITIVE = midpoints(-14, 3.5, lambda t: (np.exp(t), np.exp(t)))
SHARES = midpoints(-14, 14, lambda t: (special.expit(t), special.expit(t) * special.expit(-t)))

# The defaults were tuned on these.
TUNED_ON = {
    "double wells": chain(
        "a*X^2-b*X^4",
        "J*X*Y",
        {"a": 1.5, "b": 1, "J": 0.6},
        "a=1,b=1,J=0",
        "real",
        midpoints(-4, 4),
    ),
    "gammas": chain(
        "(a-1)*log(X)-b*X",
        "-c*X*Y",
        {"a": 2, "b": 1, "c": 0.4},
        "a=1,b=1,c=0",
        "positive",
        POSITIVE,
    ),
    "betas": chain(
        "(a-1)*log(X)+(b-1)*log(1-X)",
        "c*X*Y",
        {"a": 1.5, "b": 4, "c": 3},
        "a=1,b=1,c=0",
        "0..1",
        SHARES,
    ),
    "angles": chain(
        "k*cos(X-m)",
        "J*cos(X-Y)",
        {"k": 0.7, "m": 1, "J": 2},
        "k=1,m=0,J=0",
        "radians",
        midpoints(0, 2 * np.pi),
    ),
    "spins": chain("h*X", "J*X*Y", {"h": 0.05, "J": 0.8}, "h=0,J=0", "binary", values(-1, 1)),
    "counts": chain(
        "a*X-nu*lgamma(X+1)",
        "c*X*Y",
        {"a": 2, "nu": 1.2, "c": -0.1},
        "a=0,nu=1,c=0",
        "count",
        values(*range(60)),
    ),
    "ratings": chain(
        "a*X+b*X^2",
        "c*X*Y",
        {"a": 0.4, "b": -0.6, "c": 0.5},
        "a=0,b=0,c=0",
        "count:0..4",
        values(*range(5)),
    ),
    "Student's t": Family(
        lambda d: f"-(v+{d})/2*log1p({total('(X-m)^2', d)}/(s^2*v))",
        {"v": 4, "m": 3, "s": 2},
        "v=10,m=0,s=1",
        lambda x, v, m, s: -(v + x.shape[1]) / 2 * np.log1p(((x - m) ** 2).sum(1) / (s * s * v)),
        lambda d, v, m, s: (
            special.gammaln(v / 2)
            - special.gammaln((v + d) / 2)
            + d / 2 * np.log(v * np.pi * s * s)
        ),
        lambda rng, n, d, v, m, s: (
            m + s * rng.normal(size=(n, d)) / np.sqrt(rng.chisquare(v, (n, 1)) / v)
        ),
    ),
    "autoregression": Family(
        lambda d: f"-((x0-m)^2+{total('(Y-m-r*(X-m))^2', d)})/(2*s^2)",
        {"m": 10, "s": 0.5, "r": 0.95},
        "m=0,s=1,r=0",
        lambda x, m, s, r: (
            -((x[:, 0] - m) ** 2 + ((x[:, 1:] - m - r * (x[:, :-1] - m)) ** 2).sum(1)) / (2 * s * s)
        ),
        lambda d, m, s, r: d / 2 * np.log(2 * np.pi * s * s),
        draw_autoregression,
    ),
    "two distant modes": Family(
        lambda d: (
            f"log(w*exp(-{total('(X-m)^2', d)}/(2*s^2))+(1-w)*exp(-{total('(X+m)^2', d)}/(2*s^2)))"
        ),
        {"w": 0.3, "m": 2, "s": 0.8},
        "w=0.5,m=1,s=1",
        lambda x, w, m, s: np.logaddexp(
            np.log(w) - ((x - m) ** 2).sum(1) / (2 * s * s),
            np.log1p(-w) - ((x + m) ** 2).sum(1) / (2 * s * s),
        ),
        lambda d, w, m, s: d / 2 * np.log(2 * np.pi * s * s),
        draw_two_modes,
    ),
    "Curie-Weiss": Family(
        lambda d: f"(h*{total('X', d)}+J*{total('X', d)}^2/2)/{d}",
        {"h": 0.5, "J": 1.5},
        "h=0,J=0",
        lambda x, h, j: (h * x.sum(1) + j * x.sum(1) ** 2 / 2) / x.shape[1],
        lambda d, h, j: special.logsumexp(count_logs(d, h, j)),
        draw_curie_weiss,
        "binary",
    ),
    "generalized normals": Family(
        lambda d: f"-{total('abs((X-m)/s)^p', d)}",
        {"m": 100, "s": 20, "p": 1.7},
        "m=0,s=1,p=2",
        lambda x, m, s, p: -(np.abs((x - m) / s) ** p).sum(1),
        lambda d, m, s, p: d * (np.log(2 * abs(s)) + special.gammaln(1 + 1 / p)),
        lambda rng, n, d, m, s, p: stats.gennorm(p, m, s).rvs((n, d), rng),
    ),
}

# These were run only once the defaults were settled.
SET_ASIDE = {
    "Lomax": Family(
        lambda d: f"-(a+{d})*log1p({total('X', d)}/s)",
        {"a": 3, "s": 5},
        "a=1,s=1",
        lambda x, a, s: -(a + x.shape[1]) * np.log1p(x.sum(1) / s),
        lambda d, a, s: d * np.log(s) + special.gammaln(a) - special.gammaln(a + d),
        lambda rng, n, d, a, s: s * rng.exponential(size=(n, d)) / rng.gamma(a, size=(n, 1)),
        "positive",
    ),
    "equal correlations": Family(
        lambda d: (
            f"h*{total('X', d)}-a*({total('X^2', d)}-{total('X', d)}^2/{d})"
            f"-b*{total('X', d)}^2/{d * d}"
        ),
        {"h": 0, "a": 2, "b": 0.5},
        "h=0,a=1,b=1",
        lambda x, h, a, b: h * x.sum(1) - a * x.shape[1] * x.var(1) - b * x.mean(1) ** 2,
        lambda d, h, a, b: (
            (d - 1) / 2 * np.log(np.pi / a) + np.log(np.pi * d / b) / 2 + (h * d) ** 2 / (4 * b)
        ),
        lambda rng, n, d, h, a, b: (
            (x := rng.normal(size=(n, d)) / np.sqrt(2 * a))
            - x.mean(1, keepdims=True)
            + rng.normal(h * d / (2 * b), np.sqrt(0.5 / b), (n, 1))
        ),
    ),
    "Watson with a lean": Family(
        lambda d: f"{d**0.5}*a*x0+{d}*b*x0^2+0*{total('X', d)}",
        {"a": 0.1, "b": 0.8},
        "a=0,b=0",
        lambda x, a, b: x.shape[1] ** 0.5 * a * x[:, 0] + x.shape[1] * b * x[:, 0] ** 2,
        lambda d, a, b: log_area(d - 1) + special.logsumexp(polar_logs(d, a, b)[1]),
        draw_watson,
        "sphere",
    ),
    "Dirichlet in a region": Family(
        lambda d: f"(a-1)*{total('log(X)', d)}+(b-1)*log(1-{total('X', d)})",
        {"a": 2, "b": 6},
        "a=1,b=1",
        lambda x, a, b: (a - 1) * np.log(x).sum(1) + (b - 1) * np.log1p(-x.sum(1)),
        lambda d, a, b: d * special.gammaln(a) + special.gammaln(b) - special.gammaln(d * a + b),
        lambda rng, n, d, a, b: rng.dirichlet([a] * d + [b], n)[:, :d],
        "positive",
        lambda d: f"{total('X', d)}<1",
    ),
    "negative multinomial": Family(
        lambda d: f"lgamma(r+{total('X', d)})+{total(f'X*log(m/(r+{d}*m))-lgamma(X+1)', d)}",
        {"r": 5, "m": 3},
        "r=1,m=1",
        lambda x, r, m: (
            special.gammaln(r + x.sum(1))
            + (x * np.log(m / (r + x.shape[1] * m)) - special.gammaln(x + 1)).sum(1)
        ),
        lambda d, r, m: special.gammaln(r) + r * np.log1p(d * m / r),
        lambda rng, n, d, r, m: rng.poisson(rng.gamma(r, m / r, (n, 1)), (n, d)).astype(float),
        "count",
    ),
    "three wells": chain(
        "a*cos(3*X)-(X/s)^2/2",
        "-J*abs(X-Y)^2",
        {"a": 3, "s": 1.5, "J": 0.2},
        "a=1,s=1,J=0",
        "real",
        midpoints(-9, 9),
    ),
}
