"""Large regressions, whose log Z and quantiles come from series, against closed forms."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from scipy import optimize, special, stats
from support import estimates, report, run, save_csv, standard_errors

ROWS = 10_000
BOTH = ["--linear=eta ~ x", "--linear=tau ~ z"]

# The formula's words, the truth, and the distribution at some parameters and covariates.
FAMILIES = {
    "gamma": (
        ["--logp=(a-1)*log(y)-a*y*exp(-eta)", "--params=a=1", "--domain=positive", BOTH[0]],
        [0.5, 0.4, 3],
        lambda t, x, z: stats.gamma(t[2], scale=np.exp(t[0] + t[1] * x) / t[2]),
    ),
    "counts": (
        ["--logp=y*eta-lgamma(y+1)", "--domain=count", BOTH[0]],
        [1, 0.5],
        lambda t, x, z: stats.poisson(np.exp(t[0] + t[1] * x)),
    ),
    "truncated": (
        ["--logp=-((y-eta)/s)^2/2", "--params=s=1", "--domain=positive", BOTH[0]],
        [0.5, 1, 0.7],
        lambda t, x, z: stats.truncnorm(-(t[0] + t[1] * x) / t[2], np.inf, t[0] + t[1] * x, t[2]),
    ),
    "two predictors": (
        [
            "--logp=(exp(tau)/(1+exp(-eta))-1)*log(y)+(exp(tau)/(1+exp(eta))-1)*log(1-y)",
            *("--domain=0..1", *BOTH),
        ],
        [0.2, 0.3, 2.5, 0.2],
        lambda t, x, z: stats.beta(
            *(np.exp(t[2] + t[3] * z) * special.expit(s * (t[0] + t[1] * x)) for s in (1, -1))
        ),
    ),
    "a kink in the predictor": (
        ["--logp=-y*(0.5+max(eta,0))", "--domain=positive", BOTH[0]],
        [1, 1],
        lambda t, x, z: stats.expon(scale=1 / (0.5 + np.maximum(t[0] + t[1] * x, 0))),
    ),
}


def simulate(rng, name):
    """A few rows lie far outside the range of the others."""
    words, truth, family = FAMILIES[name]
    x, z = rng.normal(size=(2, ROWS))
    x[rng.integers(200, ROWS - 200, 6)] = [-6, -5.5, -5, 5, 6, 7]
    y = family(truth, x, z).rvs(random_state=rng)
    save_csv("t.csv", y=y, x=x, z=z)
    return words, truth, lambda theta: family(theta, x, z), y


def log_likelihood(distribution, y):
    is_discrete = hasattr(distribution.dist, "logpmf")
    return (distribution.logpmf if is_discrete else distribution.logpdf)(y).sum()


@pytest.mark.slow
@pytest.mark.parametrize("name", FAMILIES)
def test_the_fit_and_its_predictions_are_the_closed_forms(rng, name):
    words, truth, at, y = simulate(rng, name)
    result = report("fit", "t.csv", *words, "-o", "m.json")
    ours, errors = estimates(result), standard_errors(result)
    assert result["log_likelihood"] == pytest.approx(log_likelihood(at(ours), y), abs=0.01)
    best = optimize.minimize(
        lambda steps: -log_likelihood(at(ours + steps * errors), y), np.zeros(len(ours)), tol=1e-3
    )
    assert np.abs(best.x).max() < 0.02
    assert np.abs((ours - truth) / errors).max() < 4

    run("predict", "m.json", "t.csv", "-o", "p.csv")
    predicted, exact = pd.read_csv("p.csv"), at(ours)
    mean, spread = exact.mean(), exact.std()
    assert np.abs((predicted["mean"] - mean) / spread).max() < 1e-4
    # Far from the other rows, the estimates' error widens an interval.
    usual = np.abs(pd.read_csv("t.csv")[["x", "z"]]).max(axis=1) < 3
    for end, share in ("lower", 0.025), ("upper", 0.975):
        is_right = predicted[end].between(exact.ppf(share - 0.001), exact.ppf(share + 0.001))
        assert is_right[usual].all(), end


@pytest.mark.parametrize(("rows", "width"), [(300, 2), (2000, 2), (5000, 0.1)])
def test_a_narrow_dip_between_the_nodes(rng, rows, width):
    x = rng.uniform(0, 100, rows)
    bump = np.exp(-(((x - 67) / width) ** 2) / 2)
    y = rng.poisson(np.exp(3 - 1.5 * bump))
    save_csv("t.csv", y=y, x=x)
    save_csv("x.csv", x=x)
    formula = f"--logp=y*(b+A*exp(-((eta-67)/{width})^2/2))-lgamma(y+1)"
    words = [
        formula,
        "--params=b=1,A=0",
        "--linear=eta ~ x - 1",
        "--fix=eta[x]=1",
        "--domain=count",
    ]
    result = report("fit", "t.csv", *words, "-o", "m.json")
    peer = sm.Poisson(y, sm.add_constant(bump)).fit(disp=0)
    assert (np.abs(estimates(result)[1:] - peer.params) < 0.01 * peer.bse).all()
    assert result["check_of_fit"]["p"] > 1e-3
    run("predict", "m.json", "x.csv", "-o", "p.csv")
    assert pd.read_csv("p.csv")["mean"].to_numpy() == pytest.approx(peer.predict(), rel=2e-3)
    run("predict", "m.json", "t.csv", "-o", "p.csv")
    exact = stats.poisson.logpmf(y, peer.predict())
    assert pd.read_csv("p.csv").log_density.to_numpy() == pytest.approx(exact, abs=0.01)


def test_a_limit_that_a_sample_favours_is_left_again():
    """The first 124 rows of the search look normal."""
    rng = np.random.default_rng(11)
    x = np.sort(rng.normal(size=5000))
    y = 10 * x + rng.standard_t(3, 5000) * np.exp(0.5 * x)
    save_csv("t.csv", x=x, y=y)
    formula = "--logp=-(v+1)/2*log1p(((y-eta)/exp(tau))^2/v)"
    result = report("fit", "t.csv", formula, "--params=v=5", BOTH[0], "--linear=tau ~ x")
    assert result["log_likelihood"] > stats.t.logpdf(y, 3, 10 * x, np.exp(0.5 * x)).sum()


def test_threads_give_the_same_bytes(rng):
    words = simulate(rng, "two predictors")[0]
    one, three = (run("fit", "t.csv", *words, "--json", f"--threads={n}").stdout for n in (1, 3))
    assert one == three
