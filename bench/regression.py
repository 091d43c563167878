"""A Conway-Maxwell-Poisson regression against SciPy's L-BFGS-B on its likelihood in jitted JAX,
and a formula of one column against plain NCE."""

import tempfile
from pathlib import Path
from typing import Any

import jax
import numpy as np
from scipy import optimize, special

from bench.driver import Array, Host
from bench.peers import least_time
from experiments.command import run

ROWS, COVARIATES, NU = 100_000, 10, 1.5


def simulate(rng: np.random.Generator) -> tuple[Array, Array]:
    x = np.c_[np.ones(ROWS), rng.normal(size=(ROWS, COVARIATES))]
    eta = x @ np.r_[2, rng.normal(0, 0.15, COVARIATES)]
    counts = np.arange(100)
    logits = eta[:, None] * counts - NU * special.gammaln(counts + 1)
    return x, (logits + rng.gumbel(size=logits.shape)).argmax(1).astype(float)


def loss(theta: Any, x: Any, y: Any, counts: Any, factorials: Any) -> Any:
    eta = x @ theta[:-1]
    log_z = jax.nn.logsumexp(eta[:, None] * counts - theta[-1] * factorials, 1)
    return (log_z - y * eta + theta[-1] * factorials[y.astype(int)]).mean()


def peer(x: Array, y: Array, terms: int) -> tuple[float, Array]:
    """It finds no standard errors, checks no sum, and is not charged for compiling."""
    counts = np.arange(float(terms))
    held = jax.device_put([x, y, counts, special.gammaln(counts + 1)])
    step = jax.jit(jax.value_and_grad(loss))

    def evaluate(theta: Array) -> tuple[float, Array]:
        value, gradient = step(theta, *held)
        return float(value), np.asarray(gradient)

    evaluate(start := np.r_[np.zeros(x.shape[1]), 1])
    return least_time(lambda: optimize.minimize(evaluate, start, jac=True, method="L-BFGS-B").x, 2)


def counts(host: Host) -> None:
    x, y = simulate(np.random.default_rng(0))
    terms = "+".join(f"x{j + 1}" for j in range(COVARIATES))
    model = ["--logp=x0*eta-nu*lgamma(x0+1)", "--params=nu=1", f"--linear=eta~{terms}"]
    with tempfile.TemporaryDirectory() as folder:
        np.save(path := f"{folder}/rows.npy", np.c_[y, x[:, 1:]])
        ours, report = least_time(lambda: run(host.build, "fit", path, *model, "--domain=count"), 2)
    print(f"  {ROWS} rows, {COVARIATES} covariates: {ours:.2f} s for the whole command")
    for length in (2 * int(y.max()), 100):
        theirs, theta = peer(x, y, length)
        pairs = zip(report["parameters"], theta, strict=True)
        gap = max(abs(p["estimate"] - value) / p["se"] for p, value in pairs)
        print(
            f"    {theirs / ours:5.1f} x as fast as SciPy on JAX with sums of {length} terms, "
            f"which ends {gap:.2f} standard errors away"
        )


def one_column(host: Host) -> None:
    rng = np.random.default_rng(0)
    cases = {
        "gamma": (rng.gamma(3, 0.5, 2000), "(a-1)*log(x0)-b*x0", "positive"),
        "Weibull": (2 * rng.weibull(1.5, 2000), "(a-1)*log(x0)-(x0/b)^a", "positive"),
        "logistic": (rng.logistic(2, 3, 2000), "(a-x0)/b-2*softplus((a-x0)/b)", "real"),
    }
    with tempfile.TemporaryDirectory() as folder:
        for name, (x, formula, domain) in cases.items():
            np.save(path := str(Path(folder) / "x.npy"), x)
            words = ["fit", path, f"--logp={formula}", "--params=a=1,b=1", f"--domain={domain}"]
            exact, noisy = (
                least_time(lambda: run(host.build, *words, f"--method={method}"), 0.5)[0]  # noqa: B023
                for method in ("auto", "nce")
            )
            print(f"  {name:9} {1000 * exact:4.0f} ms, {exact / noisy:.2f} x the time of nce")
