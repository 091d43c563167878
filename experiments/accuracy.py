"""Figure 1 (a), (c) and (d) of the 2010 paper: each method's error at convergence."""

from collections import defaultdict
from typing import Any

import numpy as np
from scipy import stats

from experiments import ica
from experiments.library import Array, Library, Setting
from experiments.study import Results, slope

SIZES = np.array([500, 1000, 2000, 4000, 8000, 16000])
COMPARED = 4000
PAPER = {
    "mle": Setting("mle", restarts=5),
    "cd": Setting("cd"),
    "nce": Setting("nce", "gaussian", 1, restarts=5),
    "is": Setting("is", "gaussian", 1, restarts=5),
    "sm": Setting("sm", restarts=5),
}


def problem(index: int, rows: int) -> tuple[Array, Array]:
    """One mixing matrix for each index, and independent rows for each size."""
    mixing = ica.mixing_matrix(np.random.default_rng(index))
    return ica.sources(np.random.default_rng([index, rows]), rows) @ mixing.T, np.linalg.inv(mixing)


def papers_settings(library: Library, index: int) -> dict[str, Any]:
    errors = defaultdict(list)
    for size in SIZES:
        rows, truth = problem(index, size)
        fits = {name: library.fit(rows, setting, index) for name, setting in PAPER.items()}
        again = Setting(nu=1, restarts=5)
        fits["laplace"] = library.fit(rows, again, 2**32 + index, noise_fits=[fits["nce"]])
        for name, fit in fits.items():
            errors[name].append(ica.squared_error(fit["estimates"], truth))
            errors[f"{name} converged"].append(fit.number("converged"))
        for name in ("nce", "is", "laplace"):
            errors[f"{name} c"].append((fits[name].number("log_z") - ica.log_z(truth)) ** 2)
    return errors


def default_settings(library: Library, index: int) -> dict[str, Any]:
    rows, truth = problem(index, COMPARED)
    return {
        name: ica.squared_error(library.fit(rows, Setting(name), index)["estimates"], truth)
        for name in PAPER
    }


def predicted(trials: int) -> float:
    """The mean of tr Σ over the mixing matrices."""
    covariance = ica.theorem_3()
    traces = [ica.trace_for(covariance, problem(index, 1)[1]) for index in range(trials)]
    return float(np.mean(traces) + covariance[-1, -1])


def listed(values: Array) -> str:
    return ", ".join(f"{value:.3g}" for value in values)


def report_a(paper: Results, defaults: Results) -> None:
    at = list(SIZES).index(COMPARED)
    ratios = {name: np.median(paper[name][:, at] / paper["mle"][:, at]) for name in PAPER}
    counts = f"{len(paper['mle'])} mixing matrices, and {len(defaults['mle'])} for the defaults"
    print(f"\nFigure 1 (a), medians over {counts}")
    print(f"  squared error of B over that of mle at T = {COMPARED}, and its slope in T")
    print(f"  {'':6}{'paper':>8}{'defaults':>10}{'slope':>8}{'converged':>11}")
    for name in PAPER:
        usual, rate = defaults[name] / defaults["mle"], slope(SIZES, np.median(paper[name], 0))
        converged = paper[f"{name} converged"].mean()
        print(f"  {name:6}{ratios[name]:8.2f}{np.median(usual):10.2f}{rate:8.2f}{converged:11.1%}")
    order = sorted(PAPER, key=ratios.__getitem__)
    print(f"  the order: {', '.join(order)}; the paper's: {', '.join(PAPER)}")
    nce, sampled = np.median(paper["nce c"], 0), np.median(paper["is c"], 0)
    variances = paper["cd"].var(0) / paper["nce"].var(0)
    print(f"  slope for c: nce {slope(SIZES, nce):.2f}, is {slope(SIZES, sampled):.2f}")
    print("  by T = " + ", ".join(map(str, SIZES)))
    print(f"    squared error of c, is over nce: {listed(sampled / nce)}")
    print(f"    variance of B's squared error, cd over nce: {listed(variances)}")


def report_c(paper: Results) -> None:
    gaussian, laplace = paper["nce"], paper["laplace"]
    ratios = np.median(laplace / gaussian, 0)
    print("\nFigure 1 (c), by T")
    print(f"  median squared error of B, Laplace over Gaussian noise: {listed(ratios)}")
    print(f"  p by Wilcoxon's paired test: {listed(stats.wilcoxon(laplace, gaussian).pvalue)}")


def report_d(paper: Results) -> None:
    errors = (paper["nce"] + paper["nce c"]) * SIZES / predicted(len(paper["nce"]))
    print("\nFigure 1 (d), by T")
    print(f"  mean squared error of B and c over tr(Σ)/T: {listed(errors.mean(0))}")
    print(f"  the last has a standard error of {stats.sem(errors[:, -1]):.2f}")
