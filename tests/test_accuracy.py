"""Fits by NCE against exact maximum likelihood."""

import subprocess

import exact
import ica
import numpy as np
import pytest
import support
from scipy import stats
from scipy.special import gammaln, logsumexp
from support import (
    BUILD,
    assert_under,
    estimates,
    read_csv,
    save,
    save_csv,
    shared,
    standard_errors,
)


def report(command, *words):
    """A later --method takes the place of this one."""
    return support.report(command, "--method=nce", *words)


def assert_like_maximum_likelihood(result, family, rows, start=None):
    theta, covariance = family.fit(rows, start)
    errors = np.diag(covariance) ** 0.5
    assert all("does not fit" in warning for warning in result["warnings"])
    assert_under(0.3, "estimates, in standard errors", (estimates(result) - theta) / errors)
    assert_under(0.15, "standard errors", standard_errors(result) / errors - 1)
    assert_under(0.02, "log Z", result["log_z"] - family.log_z(estimates(result)))


@pytest.mark.parametrize(("name", "best"), [("scotus", -3.278456), ("reinis", -3.621298)])
def test_ising(name, best):
    path = shared(f"tables/ising_{name}.csv")
    rows = 2 * read_csv(path) - 1
    result, family = report("fit", path, "--model", "ising"), exact.ising(rows.shape[1])
    shortfall = best * len(rows) - family.log_likelihood(estimates(result), rows)
    assert shortfall > -0.01
    assert_under(0.5, "nats", shortfall)
    assert_under(0.02, "log Z", result["log_z"] - family.log_z(estimates(result)))
    assert result["ridge"] == 0


@pytest.mark.slow
def test_the_senate():
    result = report("fit", shared("tables/ising_senate109.csv"), "--model", "ising")
    parties = np.array([name.split("_")[-2] for name in result["columns"]])
    a, b = np.triu_indices(99, 1)
    couplings, within = estimates(result)[99:], parties[a] == parties[b]
    assert result["ridge"] > 0
    assert couplings[within].mean() > couplings[~within].mean()


@pytest.mark.parametrize("name", ["circle_wind_coldelaroa", "torus_tim8"])
def test_angles(name):
    rows = read_csv(path := shared(f"tables/{name}.csv"))
    result = report("fit", path, "--model", "torus")
    assert_like_maximum_likelihood(result, exact.torus(rows.shape[1]), rows)


def test_directions():
    rows = read_csv(path := shared("tables/sphere_polar.csv"))
    family = exact.sphere(lambda x: x)
    formula = ["--logp", "a*x + b*y + c*z", "--params", "a=0,b=0,c=0", "--domain", "sphere"]
    assert_like_maximum_likelihood(report("fit", path, *formula), family, rows)

    result = report("fit", path, "--model", "vmf")
    kappa, *mu = estimates(result)
    error = (mu @ family.fit(rows)[1] @ mu) ** 0.5
    assert kappa == pytest.approx(4.3183, abs=0.3 * error)
    assert standard_errors(result)[0] == pytest.approx(error, rel=0.15)
    assert result["log_z"] == pytest.approx(family.log_z(kappa * np.array(mu)), abs=0.02)


def test_fisher_bingham(rng):
    rows = rng.normal([1, 0, 0.5], [0.5, 1.5, 0.7], (500, 3))
    rows /= np.linalg.norm(rows, axis=1, keepdims=True)
    result = report("fit", save("x.npy", rows), "--model", "fisher-bingham")
    a, b = np.triu_indices(3)
    family = exact.sphere(lambda x: np.c_[x, x[:, a] * x[:, b] * np.where(a == b, 1, 2)])
    free = exact.sphere(lambda x: family.statistics(x)[:, :-1])
    best = free.log_likelihood(free.fit(rows)[0], rows)
    assert family.log_likelihood(estimates(result), rows) == pytest.approx(best, abs=0.1)
    assert result["log_z"] == pytest.approx(family.log_z(estimates(result)), abs=0.02)
    assert estimates(result)[3:][a == b].sum() == pytest.approx(0, abs=1e-9)


@pytest.mark.parametrize("where", ["--domain=0.5..3", "--inside=0.5<x<3"])
def test_a_truncated_gaussian(rng, where):
    x = stats.truncnorm.rvs(-0.5, 2, loc=1, size=1000, random_state=rng)
    formula = ["--logp", "a*x + b*x^2", "--params", "a=0,b=0"]
    result = report("fit", save_csv("x.csv", x=x), *formula, where)
    assert_like_maximum_likelihood(result, exact.line(lambda x: np.c_[x, x * x], 0.5, 3), x)


@pytest.mark.parametrize("theta", [(2.5, 1.6), (0.4, 0.3)])
def test_conway_maxwell_poisson(rng, theta):
    family = exact.Family(lambda y: np.c_[y, -gammaln(y + 1)], np.arange(300))
    y = rng.choice(300, 1000, p=family.chances(np.array(theta)))
    formula = ["--logp", "a*y - nu*lgamma(y+1)", "--params", "a=0,nu=1", "--domain", "count"]
    assert_like_maximum_likelihood(
        report("fit", save_csv("y.csv", y=y), *formula), family, y, theta
    )


@pytest.mark.heavy
def test_an_rbm(rng):
    states = exact.spins(6)

    def log_density(theta):
        units = theta[6:].reshape(-1, 7)
        return states @ theta[:6] + np.log(2 * np.cosh(states @ units[:, :6].T + units[:, 6])).sum(
            1
        )

    truth = log_density(rng.normal(0, 0.6, 20))
    picked = rng.choice(64, 3000, p=np.exp(truth - logsumexp(truth)))
    result = report(
        "fit", save("s.npy", states[picked]), "--model", "rbm", "--units", 2, "--ridge", 0.1
    )
    ours = log_density(estimates(result))
    assert result["log_z"] == pytest.approx(logsumexp(ours), abs=0.02)
    assert (ours - logsumexp(ours))[picked].sum() > (truth - logsumexp(truth))[picked].sum()


@pytest.mark.slow
def test_the_ica_problem(rng):
    ours, best = [], []
    for _ in range(15):
        x, truth = ica.simulate(rng, 4000)
        result = report("fit", save("x.npy", x), "--model", "ica")
        ours.append(ica.squared_error(estimates(result)[:16], truth))
        best.append(ica.squared_error(ica.maximum_likelihood(x, truth), truth))
    assert_under(1.25, "ratio of squared errors", np.median(np.divide(ours, best)))


def test_overcomplete_ica(rng):
    truth = np.array([[np.cos(a), np.sin(a)] for a in (0.2, 1.3, 2.3)])

    def log_density(unmixing, x):
        return -(2**0.5) * np.abs(x @ unmixing.T).sum(1)

    x = rng.uniform(-5, 5, (600000, 2))
    x = x[np.log(rng.random(len(x))) < log_density(truth, x)]
    result = report("fit", save("x.npy", x), *ica.PAPERS, "--units", 3, "--nu", 20)
    ours = estimates(result).reshape(3, 2)
    grid = np.mgrid[-8:8:0.02, -8:8:0.02].reshape(2, -1).T
    assert ica.squared_error(ours, truth) < 0.05
    assert result["log_z"] == pytest.approx(logsumexp(log_density(ours, grid), b=0.02**2), abs=0.02)


def test_domains_mixed_by_column(rng):
    n = 1500
    flag = rng.choice([2, 5], n, p=[0.7, 0.3])
    x, phi = rng.gamma(3, 1 / flag), rng.vonmises(0, 2, n)
    save_csv("x.csv", flag=flag, x=x, phi=phi, share=rng.beta(4, 1, n))
    result = report(
        *("fit", "x.csv", "--logp", "a*log(x) - b*flag*x + c*flag + k*cos(phi) + d*log(share)"),
        *(
            "--params",
            "a=1,b=1,c=0,k=0,d=1",
            "--domain",
            "flag=binary,x=positive,phi=circle,share=0..1",
        ),
    )
    truth = [2, 1, np.log(3 / 7 * 2.5**3) / 3, 2, 3]
    assert (np.abs(estimates(result) - truth) < 3.5 * standard_errors(result)).all()
    a, b, c, k, d = estimates(result)
    values = np.array([2, 5])
    log_z = logsumexp(c * values - (a + 1) * np.log(b * values)) + gammaln(a + 1)
    assert result["log_z"] == pytest.approx(
        log_z + np.log(2 * np.pi * np.i0(k) / (d + 1)), abs=0.02
    )


def test_a_formula_that_is_not_linear(rng):
    x = 300 + 20 * rng.standard_t(4, 1000)
    formula = ["--logp", "-(df+1)/2 * log1p(((x-m)/s)^2/df)", "--params", "df=5,m=0,s=1"]
    result = report("fit", save_csv("x.csv", x=x), *formula, "--bounds", "df>0,s>0")
    assert (
        np.abs(
            (estimates(result) - stats.t.fit(x, 4, loc=300, scale=20)) / standard_errors(result)
        ).max()
        < 0.3
    )
    df, _, scale = estimates(result)
    assert result["log_z"] == pytest.approx(-stats.t.logpdf(0, df, scale=scale), abs=0.02)


def test_the_example_of_an_own_model(rng):
    x = 3 * rng.weibull(1.7, 800)
    done = subprocess.run(
        [BUILD / "own_model", save("x.npy", x)], capture_output=True, text=True, check=True
    )
    (shape, error), (scale, _), (log_z, _) = (
        map(float, line.split()[1::2]) for line in done.stdout.splitlines()
    )
    assert shape == pytest.approx(stats.weibull_min.fit(x, floc=0)[0], abs=0.3 * error)
    assert error == pytest.approx(0.78 * 1.7 / 800**0.5, rel=0.15)
    assert log_z == pytest.approx(np.log(scale**shape / shape), abs=0.02)
