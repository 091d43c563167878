"""Densities whose Z can be neither summed nor integrated, against exact maximum likelihood."""

import itertools

import exact
import numpy as np
import pytest
from scipy import optimize, special, stats
from support import (
    NCE,
    estimates,
    refusal,
    report,
    run,
    save,
    save_csv,
    shared,
    standard_errors,
)

from experiments import calibration
from experiments.exact_families import SET_ASIDE, TUNED_ON, total

FAMILIES = TUNED_ON | SET_ASIDE


def assert_near(result, expected, errors=None, gap=0.3):
    errors = standard_errors(result) if errors is None else errors
    assert np.abs((estimates(result) - expected) / errors).max() < gap
    assert standard_errors(result) == pytest.approx(errors, rel=0.1)


@pytest.mark.parametrize("name", TUNED_ON)
@pytest.mark.heavy
def test_a_part_of_the_calibration_study(name):
    assert calibration.trial(NCE, FAMILIES[name], 20, 500, 7).is_right


def test_a_hundred_normals(rng):
    x = rng.normal(5, 2, (300, 100))
    result = report(
        "fit", save("x.npy", x), f"--logp=-{total('(X-m)^2', 100)}/(2*s^2)", "--params=m=0,s=1"
    )
    assert_near(result, [x.mean(), x.std()])
    assert result["log_z"] == pytest.approx(
        50 * np.log(2 * np.pi * estimates(result)[1] ** 2), abs=0.05
    )
    assert result["monte_carlo_error"] < 0.12
    assert result["check_of_fit"]["p"] > 1e-3


@pytest.mark.parametrize("method", ["auto", "mle"])
def test_few_answers_of_few_levels_are_summed(rng, method):
    def statistics(x):
        return np.c_[x.sum(1), (x**2).sum(1), (x.sum(1) ** 2 - (x**2).sum(1)) / 2]

    states = np.array(list(itertools.product(range(5), repeat=5)), float)
    family = exact.Family(statistics, states)
    x = rng.choice(states, 400, p=family.chances([0.2, -0.4, 0.17]))
    one, two = total("X", 5), total("X^2", 5)
    options = [f"--logp=a*{one}+b*{two}+c*({one}^2-{two})/2", "--params=a=0,b=0,c=0"]
    result = report("fit", save("x.npy", x), *options, "--domain=count:0..4", "--method", method)
    theta, covariance = family.fit(x)
    assert result["normalizer"] == "enumeration"
    assert_near(result, theta, np.diag(covariance) ** 0.5, 1e-3)
    assert result["log_z"] == pytest.approx(family.log_z(theta), abs=1e-4)


@pytest.mark.heavy
def test_a_regression_of_many_responses(rng):
    """Each response is normal about the one before it and the covariate."""
    z, y = rng.normal(size=300), rng.normal(size=(300, 8))
    for j in range(8):
        y[:, j] += 1.5 * z + (0.6 * y[:, j - 1] if j else 0)
    path = save_csv("t.csv", z=z, **{f"x{j}": y[:, j] for j in range(8)})
    formula = f"--logp=-((x0-b*z)^2+{total('(Y-r*X-b*z)^2', 8)})/(2*s^2)"
    result = report(
        "fit", path, formula, "--params=b=0,r=0,s=1", "--given=z", "--test=r=0.55", "-o", "m.json"
    )
    design = np.c_[np.repeat(z, 8), np.c_[np.zeros(300), y[:, :-1]].ravel()]
    slopes, (squares,), *_ = np.linalg.lstsq(design, y.ravel())
    assert_near(result, [*slopes, np.sqrt(squares / 2400)])
    best = -1200 * np.log(2 * np.pi * np.e * squares / 2400)
    assert result["log_likelihood"] == pytest.approx(
        best, abs=0.1 + 4 * result["log_likelihood_se"]
    )
    held = np.linalg.lstsq(design[:, :1], y.ravel() - 0.55 * design[:, 1])[1][0]
    assert result["tests"][0]["likelihood_ratio"] == pytest.approx(
        2400 * np.log(held / squares), rel=0.1, abs=0.3
    )
    run("sample", "m.json", "--given-rows", path, "-o", "s.csv")
    drawn = np.loadtxt("s.csv", delimiter=",", skiprows=1)
    assert stats.kstest(drawn[:, 7] - slopes[1] * drawn[:, 6] - slopes[0] * z, "norm").pvalue > 1e-3


@pytest.mark.heavy
def test_an_edge_that_all_columns_share(rng):
    x = 3 + rng.exponential(2, (150, 6))
    inside = ",".join(f"x{j}>m" for j in range(6))
    result = report(
        "fit",
        save("x.npy", x),
        f"--logp=-{total('X', 6)}/s",
        "--params=m=0,s=1",
        "--inside",
        inside,
    )
    assert estimates(result)[0] == pytest.approx(x.min(), abs=1e-3)
    assert estimates(result)[1] == pytest.approx(x.mean() - x.min(), abs=0.3 * 2 / 30)
    assert np.isnan(standard_errors(result)[0])


def test_a_bound_that_binds(rng):
    x = rng.normal(-0.2, 2, (300, 12))
    formula = f"--logp=-{total('(X-m)^2', 12)}/(2*s^2)"
    result = report("fit", save("x.npy", x), formula, "--params=m=1,s=1", "--bounds=m>=0")
    assert estimates(result) == pytest.approx([0, np.sqrt(np.mean(x**2))], abs=0.3 * 2 / 85)


def test_a_mixture_with_a_small_component(rng):
    z = rng.choice(3, 2000, p=[0.6, 0.3, 0.1])
    path = save("x.npy", 3 * np.eye(5)[z] + rng.normal(size=(2000, 5)))
    closed, simulated = (
        report("fit", path, "--model=gaussian", "-k3", "--method", m) for m in ("mle", "mcmle")
    )
    assert_near(simulated, estimates(closed), standard_errors(closed))


@pytest.mark.heavy
def test_the_number_of_components_is_chosen_at_any_width(rng):
    x = rng.normal(size=(400, 10)) + 1.5 * (rng.random((400, 1)) < 0.3)
    result = report(
        "fit",
        save("x.npy", x),
        f"--logp=-{total('(X-m)^2', 10)}/(2*s^2)",
        "--params=m=0,s=1",
        "-k1..3",
    )
    assert result["k"] == 2


@pytest.mark.heavy
def test_truncated_gaussians_do_not_depend_on_the_seed():
    words = [
        shared("tables/mix_diabetes.csv"),
        "--columns=glucose,insulin,sspg",
        "--model=gaussian",
        "-k3",
    ]
    fits = [report("fit", *words, "--domain=positive", f"--seed={seed}") for seed in range(1, 5)]
    assert np.ptp([fit["log_likelihood"] for fit in fits]) < 2
    # Cutting off mass that holds no rows can only raise the likelihood.
    assert fits[0]["log_likelihood"] > report("fit", *words)["log_likelihood"]


def test_ties_are_named_and_the_advice_works(rng):
    x = rng.normal(size=(1000, 3))
    x[:400] = 0
    words = ["fit", save("x.npy", x), "--model=gaussian", "-k3"]
    assert "one value in about 40% of the rows" in refusal(*words)
    assert "--ridge 1" in refusal(*words)
    weights = [one["weight"] for one in report(*words, "--ridge=1")["components"]]
    assert np.abs(np.array(weights) - 0.4).min() < 0.02


@pytest.mark.heavy
def test_samples_pass_between_distant_modes(rng):
    family = FAMILIES["two distant modes"]
    x = family.draw(rng, 500, 15, 0.3, 2, 0.8)
    result = report(
        "fit",
        save("x.npy", x),
        f"--logp={family.formula(15)}",
        f"--params={family.start}",
        "-o",
        "m.json",
    )
    run("sample", "m.json", "-n20000", "-o", "s.csv")
    assert np.mean(np.loadtxt("s.csv", delimiter=",", skiprows=1).sum(1) > 0) == pytest.approx(
        estimates(result)[0], abs=0.015
    )


@pytest.mark.parametrize("level", [0, 100])
def test_a_wide_density_with_no_z_is_refused(rng, level):
    path = save("x.npy", rng.normal(size=(300, 12)).cumsum(1) + level * rng.normal(size=(300, 1)))
    formula = f"--logp=-a*{total('(X-Y)^2', 12)}"  # all columns may move together
    assert "normalized" in refusal("fit", path, formula, "--params=a=1")


@pytest.mark.parametrize("method", ["auto", "nce"])
@pytest.mark.heavy
def test_intervals_of_ten_double_wells_cover(method):
    """Against exact intervals in the same sets, which takes the luck of the sets out."""
    ours, exact = calibration.coverage(NCE, 20, f"--method={method}")
    assert abs(ours - exact) < 0.13


@pytest.mark.parametrize(
    "words", [["--logp=k*x0", "--params=k=1", "--domain=sphere"], ["--model=vmf", "--method=mcmle"]]
)
def test_directions(rng, words):
    x = stats.vonmises_fisher(np.eye(5)[0], 5).rvs(1000, rng)
    result = report("fit", save("x.npy", x), "--columns=x0,x1,x2,x3,x4", *words)
    length = x[:, 0].mean() if len(words) == 3 else np.linalg.norm(x.mean(0))
    kappa = optimize.brentq(lambda k: special.iv(2.5, k) / special.iv(1.5, k) - length, 1, 20)
    assert estimates(result)[0] == pytest.approx(kappa, abs=0.3 * standard_errors(result)[0])


def test_a_mode_that_holds_no_rows_counts(rng):
    x = rng.normal(2, 1, (200, 12))
    formula = f"--logp=-{total('X^2', 12)}/2+log(cosh(m*{total('X', 12)}))"
    result = report("fit", save("x.npy", x), formula, "--params=m=1", "-o", "m.json")
    assert result["log_z"] == pytest.approx(
        6 * np.log(2 * np.pi) + 6 * estimates(result)[0] ** 2, abs=0.05
    )
    run("sample", "m.json", "-n4000", "-o", "s.csv")
    assert np.mean(np.loadtxt("s.csv", delimiter=",", skiprows=1).sum(1) > 0) == pytest.approx(
        0.5, abs=0.04
    )


@pytest.mark.parametrize("method", ["auto", "nce"])
@pytest.mark.heavy
def test_samples_fill_a_narrow_spike(rng, method):
    x = rng.normal(size=(300, 5)) * np.where(rng.random((300, 5)) < 0.5, 0.01, 1)
    formula = total("log(w*100*exp(-(100*X)^2/2)+(1-w)*exp(-X^2/2))", 5)
    result = report(
        "fit",
        save("x.npy", x),
        f"--logp={formula}",
        "--params=w=0.4",
        "--method",
        method,
        "-o",
        "m.json",
    )
    run("sample", "m.json", "-n4000", "-o", "s.csv")
    assert np.loadtxt("s.csv", delimiter=",", skiprows=1).var() == pytest.approx(
        1 - estimates(result)[0], abs=0.04
    )


@pytest.mark.heavy
def test_far_starts_for_each_of_many_columns(rng):
    x = rng.normal(rng.normal(0, 100, 8), np.geomspace(0.1, 7, 8), (200, 8))
    formula = "+".join(f"-((x{j}-m{j})/s{j})^2/2" for j in range(8))
    starts = [f"m{j}=0" for j in range(8)] + [f"s{j}=1" for j in range(8)]
    result = report("fit", save("x.npy", x), f"--logp={formula}", "--params", ",".join(starts))
    assert_near(result, [*x.mean(0), *x.std(0)])


def test_fewer_rows_than_columns(rng):
    x = rng.normal(size=(30, 50))
    assert_near(
        report("fit", save("x.npy", x), f"--logp=-c*{total('X^2', 50)}", "--params=c=1"),
        [0.5 / np.mean(x**2)],
    )


def test_chains_that_cannot_move_are_refused(rng):
    x = rng.permuted(np.tile(np.arange(30) < 5, (200, 1)), axis=1)
    words = ["--logp=a*x0", "--params=a=0", "--domain=binary", f"--inside={total('X', 30)}==5"]
    assert "fixed sum" in refusal("fit", save("x.npy", x), *words)
