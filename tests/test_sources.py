"""ICA with a mean and a density for each source, against known sources and quadrature."""

import io

import numpy as np
import pandas as pd
import pytest
from picard import picard
from scipy import stats
from scipy.optimize import linear_sum_assignment
from support import estimates, report, run, save, standard_errors

KINDS = {
    "laplace": lambda rng, n: rng.laplace(size=n),
    "uniform": lambda rng, n: rng.uniform(-1, 1, n),
    "hum": lambda rng, n: np.sin(np.arange(n) * 0.7853 + rng.random()),
    "square": lambda rng, n: np.sign(np.sin(np.arange(n) * 0.031)) + 0.1 * rng.normal(size=n),
    "heavy": lambda rng, n: rng.standard_t(3, n),
    "logistic": lambda rng, n: rng.logistic(size=n),
    "beta": lambda rng, n: rng.beta(2, 5, n),
    "rayleigh": lambda rng, n: -rng.rayleigh(size=n),
    "pulse": lambda rng, n: (np.arange(n) % 40 < 10) + 0.05 * rng.normal(size=n),
    "normal": lambda rng, n: rng.normal(size=n),
}


def mix(rng, kinds, rows=3000):
    sources = np.column_stack([KINDS[kind](rng, rows) for kind in kinds.split()])
    sources /= sources.std(0)
    mixing = rng.normal(size=(sources.shape[1],) * 2)
    return sources, mixing, sources @ mixing.T + 10 + np.arange(len(mixing))


def table(*words):
    return pd.read_csv(io.StringIO(run(*words).stdout))


def leak(unmixing, mixing):
    """The squared share of the other sources in each found one."""
    squares = (unmixing @ mixing) ** 2
    squares /= squares.sum(1, keepdims=True)
    return np.sum(1 - squares[linear_sum_assignment(squares, maximize=True)])


@pytest.mark.parametrize("seed", [1, 2, 3])
@pytest.mark.parametrize(
    "kinds",
    [
        "laplace laplace laplace",
        "hum laplace heavy normal",
        "hum square uniform",
        "beta rayleigh pulse",
    ],
)
def test_each_source_is_found(rng, kinds, seed):
    sources, _, x = mix(rng, kinds)
    result = report("fit", save("x.npy", x), "--model=ica", "-o", "m.json", "--seed", seed)
    cols = x.shape[1]
    found = table("predict", "m.json", "x.npy").filter(regex=r"^s\d").to_numpy()
    unmixing, mean = estimates(result)[:-cols].reshape(cols, cols), estimates(result)[-cols:]
    assert found == pytest.approx((x - mean) @ unmixing.T, abs=1e-6)
    assert np.abs(np.corrcoef(sources.T, found.T)[:cols, cols:]).max(1).min() > 0.99


def test_one_far_row_does_not_turn_flat_sources(rng):
    _, mixing, x = mix(rng, "uniform uniform laplace", 30000)
    x[25001] += 8 * mixing[:, 0] + 5 * mixing[:, 1]
    result = report("fit", save("x.npy", x), "--model=ica", "--no-check")
    assert leak(estimates(result)[:9].reshape(3, 3), mixing) < 0.01


@pytest.mark.parametrize("kind", sorted(set(KINDS) - {"normal"}))
def test_the_density_is_normalized_and_sampled(rng, kind):
    x = 3 + 2 * KINDS[kind](rng, 5000)
    run("fit", save("x.npy", x), "--model=ica", "-o", "m.json")
    grid = 3 + np.sinh(np.linspace(-7, 7, 20001))
    density = np.exp(table("predict", "m.json", save("g.npy", grid)).log_density)
    mass = np.cumsum(density * np.gradient(grid)).to_numpy()
    assert mass[-1] == pytest.approx(1, abs=1e-4)
    drawn = table("sample", "m.json", "-n", 5000).to_numpy().ravel()
    assert stats.kstest(drawn, lambda v: np.interp(v, grid, mass)).pvalue > 1e-3


@pytest.mark.slow
def test_intervals_cover_though_no_density_is_true(rng):
    """A row of B is right if it gives the other sources no weight."""
    scores = []
    for _ in range(40):
        sources = np.column_stack([KINDS[k](rng, 2000) for k in ("uniform", "heavy", "laplace")])
        result = report("fit", save("x.npy", sources), "--model=ica")
        unmixing, errors = (f(result)[:9].reshape(3, 3) for f in (estimates, standard_errors))
        others = np.abs(unmixing) < np.abs(unmixing).max(1, keepdims=True)
        scores.extend(unmixing[others] / errors[others])
    assert 0.89 < np.mean(np.abs(scores) < 1.96) < 0.99


@pytest.mark.slow
@pytest.mark.parametrize("kinds", ["hum laplace heavy uniform", "logistic laplace square heavy"])
def test_mixed_sources_do_as_well_as_picard(rng, kinds):
    ours, theirs = [], []
    for _ in range(12):
        _, mixing, x = mix(rng, kinds)
        result = report("fit", save("x.npy", x), "--model=ica", "--no-check")
        ours.append(leak(estimates(result)[:16].reshape(4, 4), mixing))
        whitening, rotation, _ = picard(x.T, ortho=False, extended=True, random_state=0)
        theirs.append(leak(rotation @ whitening, mixing))
    print(f"{kinds}: {np.mean(ours) / np.mean(theirs):.2f} times Picard's error")
    assert np.mean(ours) <= np.mean(theirs)


@pytest.mark.parametrize("cols", [3, 18])
def test_the_log_likelihood_is_that_of_the_estimates(rng, cols):
    x = rng.laplace(size=(3000, cols)) @ rng.normal(size=(cols, cols)) + 3
    result = report("fit", save("x.npy", x), "--model=ica")
    assert result["source_densities"] == ["laplace"] * cols
    values = estimates(result)
    unmixing = values[:-cols].reshape(cols, cols)
    densities = stats.laplace.logpdf((x - values[-cols:]) @ unmixing.T, scale=0.5**0.5)
    assert result["log_likelihood"] == pytest.approx(
        densities.sum() + len(x) * np.linalg.slogdet(unmixing)[1], abs=1e-4
    )
