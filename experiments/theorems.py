"""The bound for noise that equals the data, and the two theorems of the 2019 poster."""

from typing import Any

import numpy as np
from scipy import stats

from experiments import ica
from experiments.library import Array, Fit, Library, Setting
from experiments.study import Results, slope

RATIOS, ROWS = (1, 10), 16000
MIXTURE_SIZES = np.array([250, 1000, 4000, 16000])
WEIGHTS, MEANS, DEVIATIONS = np.array([0.7, 0.3]), np.array([0, 4.0]), np.array([1, 0.5])


def noise_like_the_data(library: Library, index: int) -> dict[str, Any]:
    """The squared error of B over the Cramér-Rao bound."""
    rng = np.random.default_rng([1, index])
    rows, truth = ica.simulate(rng, ROWS * (1 + max(RATIOS)))
    rows = np.c_[rows, ica.log_density(rows, truth)]
    bound = ica.trace_for(ica.cramer_rao(), truth) / ROWS
    fits = {
        str(nu): library.fit(rows[:ROWS], Setting(), index, noise_rows=rows[ROWS:][: nu * ROWS])
        for nu in RATIOS
    }
    return {nu: ica.squared_error(fit["estimates"], truth) / bound for nu, fit in fits.items()}


def mixture_rows(rng: np.random.Generator, count: int) -> Array:
    component = rng.choice(2, (count, 1), p=WEIGHTS)
    return np.asarray(rng.normal(MEANS[component], DEVIATIONS[component]))


def mixture_error(fit: Fit) -> float:
    """Of the means, precisions and weights. The larger component comes first."""
    found = np.c_[fit["estimates"], fit["weights"]]
    return float(((found - np.c_[MEANS, DEVIATIONS**-2, WEIGHTS]) ** 2).sum())


def mixture_sizes(library: Library, index: int) -> dict[str, Any]:
    rng = np.random.default_rng([2, index])
    setting = Setting("nce", "gaussian", 1, restarts=8, model="gaussian", k=2)
    fits = [library.fit(mixture_rows(rng, size), setting, index) for size in MIXTURE_SIZES]
    return {"errors": [mixture_error(fit) for fit in fits]}


def several_noises(library: Library, index: int) -> dict[str, Any]:
    """Two noises, one around each component, against rows drawn from their mixture."""
    rng, count = np.random.default_rng([3, index]), 4000
    rows, deviations = mixture_rows(rng, count), 1.5 * DEVIATIONS
    exact = Setting("mle", model="gaussian")
    noises = [
        library.fit(np.array([[mean - sd], [mean + sd]]), exact, index)
        for mean, sd in zip(MEANS, deviations, strict=True)
    ]
    picked = rng.integers(2, size=(count, 1))
    both = np.r_[rows, rng.normal(MEANS[picked], deviations[picked])]
    both = np.c_[both, np.log(stats.norm.pdf(both, MEANS, deviations).mean(1))]
    given, drawn = (Setting(nu=nu, restarts=8, model="gaussian", k=2) for nu in (0, 1))
    fits = {
        "two noises": library.fit(rows, drawn, index, noise_fits=noises),
        "their mixture": library.fit(both[:count], given, index, noise_rows=both[count:]),
        "one Gaussian": library.fit(rows, Setting("nce", "gaussian", 1, 8, "gaussian", 2), index),
    }
    return {name: mixture_error(fit) for name, fit in fits.items()}


def report(bound: Results, sizes: Results, noises: Results) -> None:
    print(f"\nNoise equal to the data, T = {ROWS}: the variance of B over the Cramér-Rao bound")
    for nu in RATIOS:
        found = bound[str(nu)]
        print(
            f"  ν = {nu}: {found.mean():.2f} ± {stats.sem(found):.2f}; in theory {1 + 1 / nu:.2f}"
        )
    rate = slope(MIXTURE_SIZES, np.median(sizes["errors"], 0))
    print(f"\nThe poster's Theorem 1: a mixture's median squared error has the slope {rate:.2f}")
    print(
        "\nThe poster's Theorem 2: a mixture's mean squared error, with as many noise rows as data"
    )
    for name, errors in noises.items():
        print(f"  {name}: {errors.mean():.4f} ± {stats.sem(errors):.4f}")
