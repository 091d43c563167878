"""Default fits of the real tables."""

import os
import tempfile
from pathlib import Path
from time import perf_counter

import numpy as np
from sklearn.linear_model import LogisticRegression

from bench.commands import fastest
from bench.driver import Array, Host
from experiments.graphs import ising_of

FITS = {
    "ising_scotus": "--model ising",
    "ising_reinis": "--model ising",
    "sphere_polar": "--model vmf",
    "circle_wind_coldelaroa": "--model torus",
    "torus_tim8": "--model torus",
    "mix_faithful": "--model gaussian -k 1..6",
    "mix_iris": "--model gaussian -k 3 --columns Sepal.Length,Sepal.Width,Petal.Length,Petal.Width",
    "mix_diabetes": "--model gaussian -k 3 --columns glucose,insulin,sspg",
    "sphere_household": "--model vmf -k 2 --columns housing,food,service",
}


def table(name: str) -> Path:
    return Path(os.environ["NCE_TEST_DATA"]) / "tables" / f"{name}.csv"


def times(host: Host) -> None:
    for name, options in FITS.items():
        seconds = fastest(host, "fit", table(name), *options.split()).seconds
        print(f"  {seconds:5.2f} s  {name} {options.split(' --columns')[0]}")


def conditional_log_likelihood(fields: Array, couplings: Array, spins: Array) -> float:
    """Of each spin given the others, summed over a row, and averaged over the rows."""
    return float(-np.logaddexp(0, -2 * spins * (spins @ couplings + fields)).sum(1).mean())


def pseudo_likelihood(spins: Array, strength: float) -> tuple[Array, Array]:
    """A logistic regression for each spin, made symmetric."""
    count = spins.shape[1]
    fields, couplings = np.zeros(count), np.zeros((count, count))
    for j in range(count):
        others = np.arange(count) != j
        fit = LogisticRegression(C=strength, max_iter=500).fit(spins[:, others], spins[:, j])
        fields[j], couplings[j, others] = fit.intercept_[0] / 2, fit.coef_[0] / 2
    return fields, (couplings + couplings.T) / 2


def senate(host: Host) -> None:
    spins = 2 * np.loadtxt(table("ising_senate109"), delimiter=",", skiprows=1) - 1
    held, inner, train = np.split(np.random.default_rng(0).permutation(spins), [129, 232])
    with tempfile.TemporaryDirectory() as folder:
        np.save(path := Path(folder) / "train.npy", np.r_[inner, train])
        run = host.run("fit", path, "--model", "ising")
    ours = conditional_log_likelihood(*ising_of(run.report), held)

    start = perf_counter()
    strength = max(
        2.0 ** np.arange(-8, 0),
        key=lambda c: conditional_log_likelihood(*pseudo_likelihood(train, c), inner),
    )
    peer = conditional_log_likelihood(*pseudo_likelihood(np.r_[inner, train], strength), held)
    print(
        "  conditional log-likelihood of a held-out row, each with a ridge of its own choice:\n"
        f"    nce {ours:.2f} in {run.seconds:.1f} s (ridge {run.report['ridge']:.3g}); "
        f"pseudo-likelihood by scikit-learn {peer:.2f} in {perf_counter() - start:.1f} s"
    )
