"""Poles, ties, heavy tails and far scales, against closed forms and SciPy."""

import numpy as np
import pytest
from scipy import stats
from scipy.special import zeta
from support import estimates, read_csv, refusal, report, run, save_csv, standard_errors, warns


def fit(x, formula, parameters, *options):
    return report(
        "fit", save_csv("x.csv", x=x), "--logp", formula, "--params", parameters, *options
    )


def assert_near(result, best):
    assert np.abs((estimates(result) - best) / standard_errors(result)).max() < 0.3


def test_poles_at_closed_ends(rng):
    x = rng.gamma(0.1, 1, 1000)
    shape, _, scale = stats.gamma.fit(x, floc=0)
    assert_near(fit(x, "(a-1)*log(x) - b*x", "a=1,b=1", "--domain=0..inf"), [shape, 1 / scale])
    x = rng.beta(0.3, 0.5, 1000)
    result = fit(x, "(a-1)*log(x) + (b-1)*log(1-x)", "a=1,b=1", "--domain=0..1")
    assert_near(result, stats.beta.fit(x, floc=0, fscale=1)[:2])


def test_rounded_rows_on_an_end(rng):
    x = rng.exponential(1, 1000).round(1)
    result = fit(x, "-b*x", "b=1", "--domain=0..inf")
    assert_near(result, 1 / x.mean())
    assert result["log_likelihood"] == pytest.approx(-1000 * (1 + np.log(x.mean())), abs=1.5)


def test_a_wrong_model_owns_up_to_its_error_in_z(rng):
    x = rng.lognormal(0, 1, 5000)
    result = report("fit", save_csv("x.csv", x=x), "--model=gaussian", "--nu=50")
    mean, precision = estimates(result)
    exact = stats.norm.logpdf(x, mean, precision**-0.5).sum()
    assert abs(result["log_likelihood"] - exact) < 3 * result["log_likelihood_se"]


def test_tails_without_a_mean(rng):
    x = rng.standard_t(0.5, 1000)
    result = fit(x, "-(df+1)/2 * log1p(((x-m)/s)^2/df)", "df=5,m=0,s=1", "--bounds=df>0,s>0")
    assert_near(result, stats.t.fit(x, 0.5, loc=0, scale=1))


def test_rows_over_twenty_orders_of_magnitude(rng):
    x = rng.lognormal(0, 6, 2000)
    result = fit(x, "a*log(x) - b*log(x)^2", "a=0,b=1", "--domain=positive")
    a, b = estimates(result)
    assert result["log_z"] == pytest.approx(np.log(np.pi / b) / 2 + (a + 1) ** 2 / 4 / b, abs=0.02)


def test_a_start_that_is_far_too_steep(rng):
    x = np.r_[rng.exponential(1, 600), rng.exponential(1000, 400)]
    assert_near(fit(x, "-b*x", "b=1", "--domain=positive"), 1 / x.mean())


def test_a_column_far_from_zero(rng):
    x = rng.normal(1000, 1, 1000)
    result = fit(x, "a*x - b*x^2", "a=0,b=1")
    assert_near(result, [x.mean() / x.var(), 0.5 / x.var()])
    assert standard_errors(result)[1] == pytest.approx(0.5 * (2 / 1000) ** 0.5, rel=0.15)


def test_samples_reach_into_heavy_tails(rng):
    result = fit(rng.zipf(1.7, 2000) - 1, "-a*log(x+1)", "a=2", "--domain=count", "-o", "m.json")
    run("sample", "m.json", "-n", 10000, "-o", "s.csv")
    assert np.mean(read_csv("s.csv") == 0) == pytest.approx(1 / zeta(*estimates(result)), abs=0.02)


def test_a_regression_is_no_density(rng):
    x = rng.normal(size=500)
    save_csv("x.csv", x=x, y=2 * x + rng.normal(size=500))
    line = ["fit", "x.csv", "--logp=-a*(y-c-b*x)^2", "--params=a=1,b=1,c=0", "--given=none"]
    for method in ("auto", "nce"):
        assert "cannot be normalized" in refusal(*line, "--method", method)
    whole = report("fit", "x.csv", "--logp=-a*(y-b*x)^2 - c*x^2", "--params=a=1,b=1,c=1")
    assert whole["warnings"] == []


def test_no_component_sits_on_a_line_of_ties(rng):
    x, y = rng.multivariate_normal([3, 3], [[1.5, 1], [1, 1.5]], 400).round().clip(1, 5).T
    result = report("fit", save_csv("x.csv", x=x, y=y), "--model=gaussian", "-k", "1..4")
    assert estimates(result).max() < 100


def test_uniform_noise_warns_where_the_domain_has_no_end(rng):
    x = rng.exponential(1, 200)
    for domain, warned in [("positive", True), ("0..20", False)]:
        result = fit(x, "-b*x", "b=1", "--domain", domain, "--noise=uniform")
        assert warns(result, "ends at the data's extremes") == warned
