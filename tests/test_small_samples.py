"""Intervals that hold with few rows, and estimates that do not exist."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from scipy import special, stats
from statsmodels.genmod import families
from support import NCE, estimates, refusal, report, run, save_csv, standard_errors, warns

from experiments import small_samples

POISSON = ["--logp=y*eta-lgamma(y+1)", "--domain=count"]
LINEAR = ["--logp=-((y-eta)/s)^2/2", "--params=s=1"]


@pytest.mark.slow
@pytest.mark.parametrize("response", small_samples.RESPONSES)
def test_a_part_of_the_study(response):
    held = [small_samples.coverage(NCE, response, name, 30) for name in small_samples.DESIGNS]
    assert np.nanmean(np.array(held)[..., 0]) >= 0.92


@pytest.mark.slow
@pytest.mark.parametrize("response", ["linear", "Poisson", "gamma"])
def test_prediction_intervals_cover(response):
    assert 0.93 < small_samples.prediction_coverage(NCE, response, 80) < 0.97


@pytest.mark.parametrize("response", small_samples.RESPONSES)
def test_at_a_thousand_rows_little_is_added(rng, response):
    kind, design = small_samples.RESPONSES[response], small_samples.covariates(1000, rng)
    table = pd.DataFrame(design.columns | {"y": kind.draw(rng, 0.3 * design.columns["x"])})
    table.to_csv("t.csv", index=False)
    found = report("fit", "t.csv", *kind.options, *design.options)["parameters"][:3]
    peer = {"linear": smf.ols, "logistic": smf.logit}.get(response, smf.poisson)("y~x+z", table)
    if response == "gamma":
        peer = smf.glm("y~x+z", table, family=families.Gamma(families.links.Log()))
    widths = np.array([p["upper"] - p["lower"] for p in found])
    plain = np.diff(peer.fit(cov_type="HC0", disp=0).conf_int()).ravel()
    assert np.all((widths > plain) & (widths < 1.03 * plain))


def test_two_groups_get_welchs_error_by_any_formula(rng):
    x = np.arange(9) < 3
    y = rng.normal(size=9) * (1 + x)
    save_csv("t.csv", y=y, x=x)
    typed = ["--logp=-((y-a-b*x)/s)^2/2", "--params=a=0,b=0,s=1", "--given=x", "--derive=a+b"]
    result = report("fit", "t.csv", *typed)
    assert standard_errors(result)[1] == pytest.approx(
        np.hypot(stats.sem(y[x]), stats.sem(y[~x])), 1e-4
    )
    mean = result["derived"][0]
    assert (mean["lower"], mean["upper"]) == pytest.approx(
        stats.ttest_1samp(y[x], 0).confidence_interval(), 1e-3
    )


def test_frequencies_are_so_many_rows(rng):
    x, y, w = rng.normal(size=12), rng.poisson(4, 12), rng.integers(1, 4, 12)
    model = [*POISSON, "--linear=eta~x"]
    short = report("fit", save_csv("w.csv", x=x, y=y, w=w), *model, "--weights=w")
    long = report("fit", save_csv("t.csv", x=x.repeat(w), y=y.repeat(w)), *model)
    for ours, theirs in zip(short["parameters"], long["parameters"], strict=True):
        assert ours.pop("name") == theirs.pop("name")
        assert ours == pytest.approx(theirs, 1e-4)


def test_a_groups_own_intercept_has_no_error_but_a_slope_within_groups_has(rng):
    g, x = np.arange(60) // 10, rng.normal(size=60)
    save_csv("t.csv", g=g, x=x, y=rng.poisson(np.exp(1 + x / 2)))
    errors = standard_errors(
        report("fit", "t.csv", *POISSON, "--linear=eta~x+factor(g)", "--groups=g")
    )
    assert list(np.isfinite(errors)) == [False, True, *[False] * 5]


def test_a_level_with_equal_counts_has_the_models_error():
    save_csv("t.csv", g=[0, 0, 1, 1, 1], y=[4, 4, 1, 5, 3])
    result = report("fit", "t.csv", *POISSON, "--linear=eta~0+factor(g)")
    assert standard_errors(result)[0] == pytest.approx(8**-0.5, 1e-4)


def test_a_separated_baseline_leaves_the_slope(rng):
    g, x = np.arange(90) // 30, rng.normal(size=90)
    y = rng.binomial(1, special.expit(x)) * (g > 0)
    model = ["--logp=y*eta", "--domain=binary", "--linear=eta~factor(g)+x"]
    result = report("fit", save_csv("t.csv", g=g, x=x, y=y), *model)
    peer = smf.logit("y~C(g)+x", pd.read_csv("t.csv").query("g>0")).fit(disp=0)
    assert estimates(result) == pytest.approx([*[np.nan] * 3, peer.params.x], 1e-4, nan_ok=True)
    assert warns(result, "separation")
    assert np.isfinite(estimates(report("fit", "t.csv", *model, "--ridge=0.1"))).all()


def test_criteria_count_the_rank_and_the_effective_parameters(rng):
    x = rng.normal(size=(40, 3))
    y = rng.poisson(np.exp(x[:, 0] / 2))
    save_csv("t.csv", y=y, x=x[:, 0], u=x[:, 1], v=x[:, 2])
    typed = ["--logp=y*(a+b+c*x)-lgamma(y+1)", "--params=a=0,b=0,c=0", "--given=x", POISSON[1]]
    peer = smf.poisson("y~x", pd.read_csv("t.csv")).fit(disp=0)
    assert report("fit", "t.csv", *typed)["aic"] == pytest.approx(peer.aic)
    shrunk = report("fit", "t.csv", *POISSON, "--linear=eta~0+x+u+v", "--ridge=10")
    information = x.T * np.exp(x @ estimates(shrunk)) @ x
    effective = np.trace(np.linalg.solve(information + 20 * np.eye(3), information))
    assert shrunk["aic"] == pytest.approx(2 * effective - 2 * shrunk["log_likelihood"])


def test_an_unfinished_model_says_so_and_has_no_p(rng):
    save_csv("t.csv", y=rng.poisson(3, 30), x=rng.normal(size=30))
    run("fit", "t.csv", *POISSON, "--linear=eta~x", "-o", "m.json")
    Path("m.json").write_text(json.dumps(json.loads(Path("m.json").read_text()) | {"converged": 0}))
    assert warns(report("predict", "m.json", "t.csv", "-o", "p.csv"), "did not converge")
    assert warns(
        report("sample", "m.json", "--given-rows=t.csv", "-o", "s.csv"), "did not converge"
    )


def test_splines_are_natural_with_knots_at_quantiles(rng):
    x = rng.uniform(1, 9, 80)
    table = pd.DataFrame({"x": x, "y": rng.poisson(np.exp(1 + np.sin(x)))})
    table.to_csv("t.csv", index=False)
    result = report("fit", "t.csv", *POISSON, "--linear=eta~ns(log(x), df=4)", "-o", "m.json")
    table["basis"], new = np.log(x), pd.DataFrame({"x": [0.5, 3, 12]})
    knots = np.quantile(table.basis, [0.25, 0.5, 0.75]).tolist()
    peer = smf.poisson(f"y~0+cr(basis,knots={knots})", table).fit(disp=0)
    assert result["log_likelihood"] == pytest.approx(peer.llf)
    new.to_csv("new.csv", index=False)
    run("predict", "m.json", "new.csv", "-o", "p.csv")
    theirs = peer.predict(new.assign(basis=np.log(new.x)))
    assert pd.read_csv("p.csv")["mean"].to_numpy() == pytest.approx(theirs, 1e-4)


def test_a_raw_polynomial_predicts_as_an_orthogonal_one(rng):
    year = rng.integers(1990, 2021, 60)
    save_csv("t.csv", year=year, y=rng.normal((year - 2000) ** 2 / 100))
    found = []
    for terms in "year+I(year^2)+I(year^3)", "poly(year,3)":
        run("fit", "t.csv", *LINEAR, f"--linear=eta~{terms}", "-o", "m.json")
        run("predict", "m.json", "t.csv", "-o", "p.csv")
        found.append(pd.read_csv("p.csv").to_numpy())
    assert found[0] == pytest.approx(found[1], abs=1e-3)


@pytest.mark.parametrize(
    ("terms", "cause"),
    [
        ("x+offset(log(t))", "row 2 has the exposure 0"),
        ("poly(t,2)", "needs more distinct values"),
        ("ns(kind,2)", "holds words"),
    ],
)
def test_designs_that_cannot_be(terms, cause):
    Path("t.csv").write_text("y,x,t,kind\n0,1,0,a\n2,2,0,b\n1,4,1,c\n3,3,1,a\n")
    assert cause in refusal("fit", "t.csv", *POISSON, f"--linear=eta~{terms}")


def test_rows_that_all_have_gaps_get_empty_cells(rng):
    save_csv("t.csv", y=rng.poisson(3, 30), x=rng.normal(size=30), z=rng.normal(size=30))
    run("fit", "t.csv", *POISSON, "--linear=eta~x+z", "-o", "m.json")
    Path("new.csv").write_text("y,x,z\n1,,2\n2,3,\n")
    run("predict", "m.json", "new.csv", "-o", "p.csv")
    run("sample", "m.json", "--given-rows=new.csv", "-o", "s.csv")
    for found in pd.read_csv("p.csv"), pd.read_csv("s.csv"):
        assert len(found) == 2
        assert found.isna().all(axis=None)


@pytest.mark.parametrize("rate", [0.05, 0.9, -2.3])
def test_a_frequency_is_found_in_any_formula(rng, rate):
    t = rng.uniform(0, 100, 300)
    save_csv("t.csv", t=t, y=rng.poisson(np.exp(1 + 0.8 * np.sin(rate * t + 1))))
    model = ["--logp=y*(a+b*sin(w*t+c))-lgamma(y+1)", "--params=a=0,b=1,w=0.1,c=0", "--given=t"]
    result = report("fit", "t.csv", *model, POISSON[1])
    assert abs(estimates(result)[2]) == pytest.approx(abs(rate), abs=0.006)


def test_two_slopes_of_an_angle_are_found_together_or_refused(rng):
    x, z = rng.normal(0, 3, (2, 120))
    model = ["--logp=k*cos(y-eta)", "--params=k=1", "--linear=eta~x+z", "--domain=circle"]
    save_csv("t.csv", x=x, z=z, y=rng.vonmises(1 + 2.2 * x - 1.4 * z, 4))
    assert estimates(report("fit", "t.csv", *model))[1:3] == pytest.approx([2.2, -1.4], abs=0.06)
    save_csv("t.csv", x=x, z=z, y=rng.uniform(-3.14, 3.14, 120))
    assert "several maxima" in refusal("fit", "t.csv", *model)


@pytest.mark.parametrize(
    "model",
    [
        ["--logp=(a-1)*log(p)-a*p*exp(-eta)", "--params=a=1", "--domain=positive"],
        ["--logp=-abs(y-eta)/s", "--params=s=1"],
    ],
)
@pytest.mark.heavy
def test_a_perfect_fit_of_any_family_is_named(rng, model):
    x = rng.normal(size=40)
    save_csv("t.csv", x=x, y=1 + x, p=np.exp(1 + x))
    assert "the fit is perfect" in refusal("fit", "t.csv", *model, "--linear=eta~x")


def test_a_small_spread_far_from_zero_is_no_perfect_fit(rng):
    x = rng.normal(size=60)
    y = 1.7e9 + 100 * x + rng.normal(0, 0.05, 60)
    found = estimates(report("fit", save_csv("t.csv", x=x, y=y), *LINEAR, "--linear=eta~x"))
    assert found[1] == pytest.approx(np.polyfit(x, y - 1.7e9, 1)[0], abs=1e-3)


def test_an_empty_cell_gets_no_prediction(rng):
    table = pd.DataFrame({"g": [*"aabb"] * 8, "h": [*"uvuv"] * 8, "y": rng.poisson(5, 32)})
    table.to_csv("all.csv", index=False)
    table.query("g=='b' or h=='u'").to_csv("t.csv", index=False)
    run("fit", "t.csv", *POISSON, "--linear=eta~g*h", "-o", "m.json")
    assert warns(report("predict", "m.json", "all.csv", "-o", "p.csv"), "8 rows need a coefficient")
    means = table.y.groupby([table.g, table.h]).transform("mean").mask(table.index % 4 == 1)
    assert pd.read_csv("p.csv")["mean"].to_numpy() == pytest.approx(means, 1e-5, nan_ok=True)


def test_a_ridge_shares_an_error_between_equal_columns(rng):
    x = rng.normal(size=100)
    save_csv("t.csv", x=x, z=x, y=rng.poisson(np.exp(1 + x / 2)))
    alone = standard_errors(report("fit", "t.csv", *POISSON, "--linear=eta~x"))
    both = standard_errors(report("fit", "t.csv", *POISSON, "--linear=eta~x+z", "--ridge=0.01"))
    assert both[1:] == pytest.approx([alone[1] / 2] * 2, 0.01)


@pytest.mark.slow
def test_each_of_two_responses_gets_the_textbooks_interval(rng):
    table = pd.DataFrame(rng.normal(size=(16, 5)), columns=[*"uvabc"])
    table.to_csv("t.csv", index=False)
    model = ["--logp=-((u-e)/s)^2/2-((v-f)/r)^2/2", "--params=s=1,r=1", "--no-check"]
    run("fit", "t.csv", *model, "--linear=e~a+b+c", "--linear=f~a+b+c", "-o", "m.json")
    run("predict", "m.json", "t.csv", "-o", "p.csv")
    theirs = smf.ols("v~a+b+c", table).fit().get_prediction().conf_int(obs=True)
    assert pd.read_csv("p.csv")[["lower[v]", "upper[v]"]].to_numpy() == pytest.approx(
        theirs, abs=0.05
    )
