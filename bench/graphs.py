"""Wide Ising models against scikit-learn and an independent annealing."""

import os
import tempfile
from pathlib import Path

import numpy as np
from sklearn.linear_model import LogisticRegression

from bench.driver import Array, Host
from experiments import graphs


def node_wise_lasso(spins: Array) -> Array:
    """The edges that both of their nodes' L1 logistic regressions keep, by the extended BIC."""
    rows, cols = spins.shape
    kept = np.zeros((cols, cols), bool)
    for a in range(cols):
        others, lowest = np.arange(cols) != a, np.inf
        for strength in np.geomspace(5, 200, 20) / rows:
            fit = LogisticRegression(C=strength, l1_ratio=1, solver="liblinear")
            logits = fit.fit(spins[:, others], spins[:, a]).decision_function(spins[:, others])
            price = np.count_nonzero(fit.coef_) * (np.log(rows) + 0.5 * np.log(cols - 1))
            criterion = 2 * np.logaddexp(0, -spins[:, a] * logits).sum() + price
            if criterion < lowest:
                lowest, kept[a, others] = criterion, fit.coef_[0] != 0
    return kept & kept.T


def f1(found: Array, truth: Array) -> float:
    return float(2 * np.sum(found & truth) / (found.sum() + truth.sum()))


def ising(host: Host) -> None:
    rng = np.random.default_rng(0)
    couplings = graphs.sparse_couplings(rng, 60)
    spins = graphs.draw_spins(rng, rng.normal(0, 0.3, 60), couplings, 50_000)[:5000]
    with tempfile.TemporaryDirectory() as name:
        np.save(path := Path(name) / "spins.npy", spins)
        _, found = graphs.ising_of(host.run("fit", path, "--model=ising", "--lasso=auto").report)
    print(
        f"  F1 of the edges: {f1(found != 0, couplings != 0):.3f}; node-wise L1 regressions "
        f"{f1(node_wise_lasso(spins), couplings != 0):.3f}"
    )


def accuracy(host: Host) -> None:
    folder = Path(os.environ["NCE_TEST_DATA"]) / "binary"
    for name in ("nltcs", "plants", "jester", "dna"):
        run = host.run("fit", folder / f"{name}_train.csv.gz", "--model=ising")
        model = graphs.ising_of(run.report)
        log_z = graphs.annealed_log_z(np.random.default_rng(0), *model, 5000)
        test = 2 * np.genfromtxt(folder / f"{name}_test.csv.gz", delimiter=",") - 1
        mean = np.nanmean(graphs.energy(test, *model)) - log_z
        print(
            f"  {name}: test log-likelihood {mean:.3f}; our log Z is "
            f"{run.report['log_z'] - log_z:+.3f} off, with an error of "
            f"{run.report['log_z_se']:.3f}; {run.seconds:.1f} s",
            flush=True,
        )
