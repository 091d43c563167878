"""Censored responses and point masses, against searches of their likelihoods in closed form."""

import numpy as np
import pandas as pd
import pytest
from scipy import optimize, special, stats
from support import estimates, refusal, report, run, save_csv, standard_errors

LINEAR = ["--logp=-((y-eta)/s)^2/2", "--params=s=1", "--linear=eta~x"]


def assert_maximum(result, likelihood):
    ours = estimates(result)
    best = optimize.minimize(
        lambda t: -likelihood(*t).sum(), 1.02 * ours, method="Nelder-Mead", tol=1e-9
    )
    assert np.abs((ours - best.x) / standard_errors(result)).max() < 0.01
    assert result["log_likelihood"] == pytest.approx(-best.fun, abs=1e-3)


@pytest.mark.parametrize("unit", [1, 1e4])
def test_both_sides(rng, unit):
    x = rng.normal(size=300)
    y = unit * np.clip(rng.normal(x, 1.5), -1, 2)
    sides = [f"--left-censored=y<={-unit}", f"--right-censored=y>={2 * unit}"]
    result = report("fit", save_csv("t.csv", x=x, y=y), *LINEAR, *sides, "-o", "m.json")

    def likelihood(a, b, s):
        fit = stats.norm(a + b * x, s)
        return np.select([y == -unit, y == 2 * unit], [fit.logcdf(y), fit.logsf(y)], fit.logpdf(y))

    assert_maximum(result, likelihood)
    assert result["censored_rows"] == np.sum((y == -unit) | (y == 2 * unit))
    run("predict", "m.json", "t.csv", "-o", "p.csv")
    assert pd.read_csv("p.csv").log_density.to_numpy() == pytest.approx(
        likelihood(*estimates(result)), abs=1e-4
    )


@pytest.mark.parametrize(("condition", "included"), [("y>=6", 1), ("top==1", 0)])
def test_a_count_includes_its_value_if_the_condition_names_it(rng, condition, included):
    x = rng.normal(size=200)
    y = np.minimum(rng.poisson(np.exp(1.3 + x / 2)), 6)
    model = ["--logp=y*eta-lgamma(y+1)", "--domain=count", "--linear=eta~x"]
    result = report(
        "fit", save_csv("t.csv", x=x, y=y, top=y == 6), *model, "--right-censored", condition
    )

    def likelihood(a, b):
        fit = stats.poisson(np.exp(a + b * x))
        return np.where(y == 6, fit.logsf(6 - included), fit.logpmf(y))

    assert_maximum(result, likelihood)


def test_one_sample_needs_no_events_to_be_used(rng):
    life, end = rng.exponential(3, (2, 200))
    died = np.where(life < end, "yes", "no")
    pd.DataFrame({"t": np.minimum(life, end), "died": died}).to_csv("t.csv", index=False)
    model = ["--logp=-r*t", "--params=r=1", "--domain=positive", "--right-censored=died==0"]
    result = report("fit", "t.csv", *model, "--se=hessian", "-o", "m.json")
    rate = np.sum(life < end) / np.minimum(life, end).sum()
    assert estimates(result) == pytest.approx([rate], 1e-5)
    assert standard_errors(result) == pytest.approx([rate / np.sum(life < end) ** 0.5], 1e-3)
    run("sample", "m.json", "-n", 4000, "-o", "s.csv")
    assert stats.kstest(pd.read_csv("s.csv").t, stats.expon(0, 1 / rate).cdf).pvalue > 0.001


@pytest.mark.parametrize(
    ("formula", "domain", "advice"),
    [
        ("-d*eta-y*exp(-eta)+0*s", "positive", "--right-censored 'd==0'"),
        (
            "if(d==1,-((log(y)-eta)/s)^2/2-log(s),log(pnorm((eta-log(y))/s)))",
            "positive",
            "--right-censored 'd==0'",
        ),
        (
            "(1-d)*(-((y-eta)/s)^2/2-log(s))+d*log(pnorm((y-eta)/s))",
            "real",
            "--left-censored 'd==1'",
        ),
    ],
)
@pytest.mark.parametrize("given", [["--given=d"], ["--given=x"]])
def test_censoring_by_hand_is_refused(rng, formula, domain, advice, given):
    save_csv("t.csv", y=900 * rng.gamma(2, size=50), x=rng.normal(size=50), d=rng.random(50) < 0.7)
    model = [f"--logp={formula}", f"--domain=y={domain}", *LINEAR[1:], *given]
    assert advice in refusal("fit", "t.csv", *model)


def test_a_spread_that_a_group_changes_is_no_censoring(rng):
    d = rng.random(200) < 0.5
    save_csv("t.csv", y=rng.normal(0, 1 + d), x=rng.normal(size=200), d=d)
    result = report("fit", "t.csv", "--logp=-((y-eta)/s^d)^2/2-d*log(s)", *LINEAR[1:], "--given=d")
    assert estimates(result)[2] == pytest.approx(2, rel=0.2)


@pytest.mark.parametrize(
    ("words", "cause", "status"),
    [
        (["--left-censored=y<=0", "--domain=0..inf"], "nothing beyond that", 1),
        (["--left-censored=y<=0", "--right-censored=y<1"], "both sides", 1),
        (["--left-censored=y<=0", "--method=nce"], "method mle", 2),
        (["--right-censored=died==0"], "'died'", 2),
    ],
)
def test_censoring_that_cannot_be(rng, words, cause, status):
    save_csv("t.csv", y=np.maximum(0, rng.normal(size=30)), x=rng.normal(size=30))
    assert cause in refusal("fit", "t.csv", *LINEAR, *words, status=status)


def test_a_tobit_model_may_be_typed_with_its_point_mass(rng):
    x = rng.normal(size=200)
    save_csv("t.csv", x=x, y=np.maximum(0, rng.normal(x)))
    typed = "--logp=if(y<=0,log(pnorm(-eta/s)),-((y-eta)/s)^2/2-log(s*sqrt(2*pi)))"
    result = report("fit", "t.csv", typed, *LINEAR[1:], "--domain=0..inf")
    censored = report("fit", "t.csv", *LINEAR, "--left-censored=y<=0")
    assert estimates(result) == pytest.approx(estimates(censored), abs=1e-4)


def test_a_point_mass_within_the_line(rng):
    y = np.where(rng.random(400) < 0.6, 0.5, rng.normal(1, 2, 400))
    model = ["--logp=if(y==0.5,a,-((y-m)/s)^2/2)", "--params=a=0,m=0,s=1"]
    result = report("fit", save_csv("t.csv", y=y), *model, "-o", "m.json")
    rest, share = y[y != 0.5], np.mean(y == 0.5)
    level = special.logit(share) + np.log(rest.std() * (2 * np.pi) ** 0.5)
    assert estimates(result) == pytest.approx([level, rest.mean(), rest.std()], abs=1e-4)
    run("sample", "m.json", "-n", 4000, "-o", "s.csv")
    assert np.mean(pd.read_csv("s.csv").y == 0.5) == pytest.approx(share, abs=0.03)
    assert "point mass" in refusal("fit", "t.csv", *model, "--method=nce", status=2)


def test_a_hurdle_predicts_its_mean_and_its_zeros(rng):
    x = rng.normal(size=200)
    save_csv("t.csv", x=x, y=rng.exponential(np.exp(x)) * (rng.random(200) < 0.7))
    model = ["--logp=if(y==0,log(p),log(1-p)-eta-y*exp(-eta))", "--params=p=0.5", LINEAR[2]]
    a, b, p = estimates(report("fit", "t.csv", *model, "--domain=positive", "-o", "m.json"))
    run("predict", "m.json", "t.csv", "-o", "p.csv")
    found = pd.read_csv("p.csv")
    assert found["mean"].to_numpy() == pytest.approx((1 - p) * np.exp(a + b * x), 1e-4)
    assert (found.lower == 0).all()


@pytest.mark.parametrize(
    ("formula", "words"),
    [
        ("-(status>0)*eta-t*exp(-eta)+0*s", ["--given=status", "--domain=positive"]),
        ("-(status==1)*eta-t*exp(-eta)+0*s", ["--given=status", "--domain=positive"]),
        ("d*(-eta-t*exp(-eta))-c*t*exp(-eta)+0*s", ["--given=d,c", "--domain=positive"]),
        ("if(y>0,-log(s)-((y-eta)/s)^2/2,log(pnorm(-eta/s)))", ["--domain=0..inf"]),
        ("if(y>0,-log(2*pi)/2-((y-eta)/s)^2/2,log(pnorm(-eta/s)))", ["--domain=0..inf"]),
        ("if(y==0,log(pnorm(-eta/s)),-log(s)-log(2*pi)/2-((y-eta)/s)^2/2)", []),
    ],
)
def test_other_ways_to_censor_by_hand(rng, formula, words):
    status, x, y = rng.integers(0, 3, 50), *rng.normal(size=(2, 50))
    flags = {"status": status, "d": status > 0, "c": status == 0}
    save_csv("t.csv", t=rng.gamma(2, size=50), x=x, y=np.maximum(0, y), **flags)
    assert "-censored" in refusal("fit", "t.csv", f"--logp={formula}", *LINEAR[1:], *words)
