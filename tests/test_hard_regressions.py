"""Regressions with poles, kinks, far modes, heavy tails and rare rows, against exact values."""

import io

import numpy as np
import pandas as pd
import pytest
from scipy import optimize, special, stats
from support import estimates, report, run, standard_errors


def fit(columns, formula, *options):
    pd.DataFrame(columns).to_csv("t.csv", index=False)
    return report("fit", "t.csv", f"--logp={formula}", *options, "-o", "m.json")


def predict(x):
    pd.DataFrame({"x": [x]}).to_csv("new.csv", index=False)
    return pd.read_csv(io.StringIO(run("predict", "m.json", "new.csv").stdout)).iloc[0]


def assert_is_maximum(result, log_density, start):
    for _ in range(3):  # the simplex may collapse early
        best = optimize.minimize(lambda p: -log_density(*p).sum(), start, method="Nelder-Mead")
        start = best.x
    assert result["log_likelihood"] == pytest.approx(-best.fun, abs=0.02)
    assert np.isfinite(standard_errors(result)).all()


def test_rows_deep_in_a_pole(rng):
    x = rng.normal(size=300)
    y = rng.gamma(0.08, np.exp(x) / 0.08)
    assert y.min() < 1e-22
    options = ["--linear=eta~x", "--params=a=1", "--domain=positive"]
    result = fit({"x": x, "y": y}, "(a-1)*log(y)-a*y*exp(-eta)", *options)
    assert_is_maximum(
        result, lambda b, c, a: stats.gamma.logpdf(y, a, 0, np.exp(b + c * x) / a), [0, 1, 0.08]
    )


def test_zero_inflation_of_large_counts(rng):
    x = rng.normal(size=200)
    y = rng.poisson(np.exp(6 + x / 2)) * (rng.random(200) > 0.3)
    formula = "log(p*(y==0)+(1-p)*exp(y*eta-exp(eta)-lgamma(y+1)))"
    options = ["--linear=eta~x", "--params=p=0.5", "--bounds=0<p<1", "--domain=count"]
    assert_is_maximum(
        fit({"x": x, "y": y}, formula, *options),
        lambda a, b, p: np.log(p * (y == 0) + (1 - p) * stats.poisson.pmf(y, np.exp(a + b * x))),
        [6, 0.5, 0.3],
    )


def test_large_counts_heaped_at_even_numbers(rng):
    counts = np.arange(3000)

    def log_shares(rate, heap):
        return special.log_softmax(
            counts * rate - special.gammaln(counts + 1) + heap * (counts % 2 == 0)
        )

    y = rng.choice(counts, 500, p=np.exp(log_shares(7, 1)))
    result = fit({"y": y}, "y*e-lgamma(y+1)+h*(cos(pi*y)>0)", "--params=e=0,h=0", "--domain=count")
    assert_is_maximum(result, lambda *p: log_shares(*p)[y], [7, 1])


@pytest.mark.slow
def test_a_broken_stick_on_raw_years(rng):
    t = rng.uniform(1960, 2020, 300)
    y = 2 + np.maximum(t - 1990, 0) / 2 + rng.normal(size=300)
    options = ["--given=t", "--params=a=0,b=1,c=0,s=1"]
    assert_is_maximum(
        fit({"t": t, "y": y}, "-((y-a-b*max(t-c,0))/s)^2/2", *options),
        lambda a, b, c, s: stats.norm.logpdf(y, a + b * np.maximum(t - c, 0), s),
        [2, 0.5, 1990, 1],
    )


@pytest.mark.slow
def test_two_lines_far_apart(rng):
    x, first = rng.normal(size=200), rng.random(200) < 0.5
    y = np.where(first, 2 + 5 * x, -100 - x) + rng.normal(size=200)
    formula = "log(p*exp(-((y-a)/s)^2/2)+(1-p)*exp(-((y-b)/s)^2/2))"
    options = ["--linear=a~x", "--linear=b~x", "--params=p=0.5,s=1", "--bounds=0<p<1"]
    result = fit({"x": x, "y": y}, formula, *options)
    pdf = stats.norm.pdf
    assert_is_maximum(
        result,
        lambda a, b, c, d, p, s: np.log(p * pdf(y, a + b * x, s) + (1 - p) * pdf(y, c + d * x, s)),
        [2, 5, -100, -1, 0.5, 1],
    )
    a, b, c, d, p, _ = estimates(result)
    assert predict(200)["mean"] == pytest.approx(p * (a + 200 * b) + (1 - p) * (c + 200 * d), 1e-4)


def test_the_mean_of_a_heavy_tail(rng):
    x = rng.normal(size=300)
    y = 1 + rng.pareto(np.exp(1 + x / 2))
    result = fit({"x": x, "y": y}, "-(1+exp(eta))*log(y)", "--linear=eta~x", "--domain=1..inf")
    a, b = estimates(result)
    assert predict((np.log(1.1) - a) / b)["mean"] == pytest.approx(1.1 / 0.1, 1e-3)


@pytest.mark.parametrize("share", [0.5, 0.9])
def test_a_quantile_has_the_error_of_its_data(share):
    """The rows are normal, so the model's own information gives a half to a third of it."""
    y = stats.norm.ppf((np.arange(2000) + 0.5) / 2000)
    result = fit({"y": y}, f"-(y-m)*({share}-(y<m))/s", "--params=m=0,s=1")
    exact = np.sqrt(share * (1 - share) / 2000) / stats.norm.pdf(stats.norm.ppf(share))
    assert standard_errors(result)[0] == pytest.approx(exact, rel=0.06)


def test_a_category_of_one_row_is_not_taken_as_known(rng):
    y = np.r_[rng.poisson(3, 200), 4]
    columns = {"y": y, "g": ["many"] * 200 + ["one"]}
    result = fit(columns, "y*eta-lgamma(y+1)", "--linear=eta~g", "--domain=count")
    assert standard_errors(result)[1] == pytest.approx(np.sqrt(1 / 4 + 1 / y[:200].sum()), 0.01)
