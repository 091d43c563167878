"""How often 95% intervals hold the truth, over 400 simulated sets."""

from concurrent.futures import ThreadPoolExecutor

import exact
import numpy as np
import pytest
from scipy.special import gammaln
from support import NCE, estimates, report, save, standard_errors

from experiments import coverage

pytestmark = pytest.mark.slow


def fit_sets(draw, options):
    def fit(index):
        rows = save(f"{index}.npy", draw(np.random.default_rng(index)))
        return report("fit", rows, *options.split(), "--seed", index, "--threads", 1)

    with ThreadPoolExecutor(4) as pool:
        return list(pool.map(fit, range(400)))


def check(name, values, errors, truth):
    covered = np.mean(np.abs(np.array(values) - truth) < 1.96 * np.array(errors))
    print(f"{name} {covered:.1%}")
    assert 0.92 <= covered <= 0.98, name


def check_fits(fits, parameters, log_z):
    check(
        "parameters", [estimates(f) for f in fits], [standard_errors(f) for f in fits], parameters
    )
    check("log Z", [f["log_z"] for f in fits], [f["log_z_se"] for f in fits], log_z)


def test_a_gamma_formula():
    fits = fit_sets(
        lambda rng: rng.gamma(3, 0.5, 300),
        "--logp (a-1)*log(x0)-b*x0 --params a=1,b=1 --domain positive",
    )
    check_fits(fits, [3, 2], gammaln(3) - 3 * np.log(2))


@pytest.mark.parametrize("name", ["Conway-Maxwell-Poisson", "GEV"])
def test_intervals_and_tests_of_a_true_model(name):
    covered, *rejected = coverage.rates(NCE, coverage.CASES[name], 400)
    assert 0.93 <= covered <= 0.97
    assert rejected == pytest.approx([0.05] * 3, abs=0.0251)


def test_an_ising_model(rng):
    family, theta = exact.ising(4), rng.normal(0, 0.4, 10)
    fits = fit_sets(
        lambda rng: rng.choice(exact.spins(4), 500, p=family.chances(theta)), "--model ising"
    )
    check_fits(fits, theta, family.log_z(theta))


def test_a_mixture():
    def draw(rng):
        return np.where(rng.random(600) < 0.7, rng.normal(0, 1, 600), rng.normal(3, 0.5, 600))

    fits = fit_sets(draw, "--model gaussian -k 2")
    for c, (weight, mean, sd) in enumerate([(0.7, 0, 1), (0.3, 3, 0.5)]):
        parts = [fit["components"][c] for fit in fits]
        check_fits(parts, [mean, sd**-2], np.log(sd * (2 * np.pi) ** 0.5))
        check("weight", [p["weight"] for p in parts], [p["weight_se"] for p in parts], weight)


def test_a_wrong_model():
    """A Gaussian on Laplace rows aims at their mean and variance."""
    fits = fit_sets(lambda rng: rng.laplace(size=600), "--model gaussian")
    check_fits(fits, [0, 0.5], np.log(4 * np.pi) / 2)
