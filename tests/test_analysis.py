"""What follows a fit: weights and groups, derived quantities, tests, and the check of fit."""

import numpy as np
import pytest
from scipy import stats
from support import estimates, refusal, report, run, save, save_csv, standard_errors, warns

NORMAL = ["--logp=-((x-m)/s)^2/2", "--params=m=0,s=1"]


def test_sampling_weights_are_no_frequencies(rng):
    x, w = rng.normal(size=300), 1000 * rng.gamma(2, 1, 300)
    mean = w @ x / w.sum()
    for model in (NORMAL, ["--model=gaussian"]):
        result = report("fit", save_csv("x.csv", x=x, w=w), *model, "--sampling-weights=w")
        assert estimates(result)[0] == pytest.approx(mean, abs=1e-5)
        assert standard_errors(result)[0] == pytest.approx(
            np.linalg.norm(w * (x - mean)) / w.sum() * (300 / 299) ** 0.5, 1e-3
        )
        assert (result["rows"], result["aic"]) == (pytest.approx(300), None)


@pytest.mark.parametrize("method", ["mle", "nce"])
def test_groups_of_equal_rows_count_once(rng, method):
    x = rng.normal(size=40)
    save_csv("x.csv", x=np.repeat(x, 10), family=np.arange(400) // 10)
    result = report("fit", "x.csv", "--model=gaussian", "--groups=family", "--method", method)
    mean = result["parameters"][0]
    assert (result["columns"], result["groups"]) == (["x"], 40)
    assert mean["se"] == pytest.approx(stats.sem(x), 0.02)
    assert mean["upper"] - mean["estimate"] == pytest.approx(stats.t.ppf(0.975, 39) * mean["se"])
    assert mean["p"] == pytest.approx(2 * stats.t.sf(abs(mean["estimate"]) / mean["se"], 39))
    assert result["check_of_fit"]["p"] > 0.01


def test_derived_quantities_and_tests(rng):
    x = rng.normal(0.2, 1.1, 200)
    questions = ["--derive=v=s^2, m/s", "--test=m=0", "--test=m=0,s=1", "--test=m=s"]
    result = report("fit", save_csv("x.csv", x=x), *NORMAL, "--se=hessian", *questions)
    variance, ratio = result["derived"]
    assert (variance["name"], ratio["name"]) == ("v", "m/s")
    assert (variance["estimate"], variance["se"]) == pytest.approx((x.var(), x.var() / 10), 1e-3)
    one, both, unequal = result["tests"]
    assert one["wald"] == pytest.approx(200 * x.mean() ** 2 / x.var(), 1e-3)
    assert one["likelihood_ratio"] == pytest.approx(200 * np.log(np.mean(x**2) / x.var()), 1e-3)
    assert both["likelihood_ratio"] == pytest.approx(x @ x - 200 * (1 + np.log(x.var())), 1e-3)
    assert both["wald_p"] == pytest.approx(stats.chi2.sf(both["wald"], 2))
    assert one["likelihood_ratio_p"] == pytest.approx(stats.chi2.sf(one["likelihood_ratio"], 1))
    assert unequal["wald"] == pytest.approx((x.mean() - x.std()) ** 2 / (1.5 * x.var() / 200), 1e-3)
    assert unequal["likelihood_ratio"] is None


def test_questions_of_a_built_in_model(rng):
    x = rng.normal(size=(200, 2))
    result = report("fit", save("x.npy", x), "--model=gaussian", "--test=mu[x0]=mu[x1]")
    gaps = x[:, 0] - x[:, 1]
    paired = stats.ttest_1samp(gaps, 0)
    assert result["tests"][0]["wald"] == pytest.approx(paired.statistic**2)
    assert result["tests"][0]["wald_p"] == pytest.approx(paired.pvalue)
    typo = refusal("fit", "x.npy", "--model=gaussian", "--derive=r=Lambda[x0,x2]", status=2)
    assert "the nearest name is 'Lambda[x0,x0]'" in typo
    assert warns(report("fit", "x.npy", "--model=gaussian", "--test=mu[x0]=0,mu[x0]=1"), "repeat")


@pytest.mark.parametrize("method", ["auto", "nce", "sm"])
def test_a_fixed_parameter(rng, method):
    x = rng.normal(0.5, 1, 2000)
    options = ["--fix=m=0", "--derive=t=s+m", "--method", method]
    result = report("fit", save_csv("x.csv", x=x), *NORMAL, *options)
    assert estimates(result) == pytest.approx([0, np.mean(x**2) ** 0.5], 0.005)
    assert [p["se"] for p in result["parameters"]] == [
        None,
        pytest.approx(result["derived"][0]["se"]),
    ]
    assert not warns(result, "standard error")
    assert method == "sm" or result["aic"] == pytest.approx(2 - 2 * result["log_likelihood"])


@pytest.mark.parametrize("model", [NORMAL, ["--model=gaussian"], [*NORMAL, "--method=nce"]])
def test_one_gaussian_on_two_modes_draws_a_remark(rng, model):
    save_csv("x.csv", x=rng.normal(size=300) + 20 * rng.integers(0, 2, 300))
    result = report("fit", "x.csv", *model)
    assert result["check_of_fit"]["p"] < 1e-10
    assert warns(result, "does not fit the data: x is ")
    assert "The data differ from the model" in run("fit", "x.csv", *model).stdout
    assert report("fit", "x.csv", *model, "-k2")["check_of_fit"]["p"] > 0.01


def test_the_check_finds_a_dependence_and_a_changing_spread(rng):
    x = rng.normal(size=600)
    save_csv("x.csv", x=x, y=0.6 * x + 0.8 * rng.normal(size=600), z=rng.normal(0, np.exp(x / 2)))
    apart = report("fit", "x.csv", "--logp=-a*x^2-b*y^2", "--params=a=1,b=1")["check_of_fit"]
    assert apart["p"] < 1e-6
    assert " while y is " in apart["remark"]
    model = ["--logp=-((z-mu)/s)^2/2", "--params=s=1", "--linear=mu~x"]
    even = report("fit", "x.csv", *model)["check_of_fit"]
    assert even["p"] < 1e-6
    assert "of its fitted distribution while x is " in even["remark"]


def test_the_check_counts_frequencies(rng):
    counts = rng.multinomial(5000, stats.poisson.pmf(np.arange(15), 3))
    model = ["--logp=a*x-lgamma(x+1)", "--params=a=0", "--domain=count", "--weights=n"]
    for extra, fits in ((0, True), (400, False)):
        save_csv("x.csv", x=np.arange(15), n=counts + extra * (np.arange(15) == 0))
        assert (report("fit", "x.csv", *model)["check_of_fit"]["p"] > 0.01) == fits
