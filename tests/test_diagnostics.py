from pathlib import Path

import numpy as np
import pytest
from scipy import stats
from support import refusal, report, run, save, save_csv, warns


def own_noise(rng, mean):
    for name, x in (("x.csv", rng.normal(size=300)), ("noise.csv", rng.normal(mean, 1, 600))):
        save_csv(name, x=x, n=stats.norm.logpdf(x, mean))
    return ["fit", "x.csv", "--model=gaussian", "--noise-file=noise.csv", "--noise-log-density=n"]


def test_separable_noise(rng):
    assert warns(report(*own_noise(rng, 12), "--ridge=0.01"), "separable")


def test_noise_that_misses_the_data(rng):
    assert warns(report(*own_noise(rng, 3)), "the noise misses the data")


@pytest.mark.parametrize(
    ("formula", "domain", "end"),
    [
        ("a*x", "real", "inf"),
        ("-x^2 + a*x - 1.5*log(x)", "positive", "0"),
        ("a/x", "1..inf", "inf"),
    ],
)
@pytest.mark.parametrize("method", ["auto", "nce", "sm"])
def test_a_density_without_a_z(rng, formula, domain, end, method):
    save_csv("x.csv", x=1 + rng.gamma(2, 0.5, 300))
    model = [f"--logp={formula}", "--params=a=0", "--domain", domain, "--method", method]
    message = refusal("fit", "x.csv", *model)
    assert "cannot be normalized" in message
    assert f"{end}. Try" in message


def test_parameters_that_are_not_identified(rng):
    formula = ["--logp", "(a + b)*x - s*x^2 + c", "--params", "a=0,b=0,s=1,c=0"]
    result = report("fit", save_csv("x.csv", x=rng.normal(size=300)), *formula)
    assert warns(result, "not identified, and have no standard error: a, b, c.")
    assert [p["se"] is None for p in result["parameters"]] == [True, True, False, True]


def test_a_coupling_that_runs_to_infinity(rng):
    a, b, c = rng.integers(0, 2, (3, 400))
    result = report("fit", save_csv("x.csv", a=a, b=a & b, c=c), "--model", "ising")
    (warning,) = (text for text in result["warnings"] if "not identified" in text)
    assert "J[a,b]" in warning
    assert not warns(result, "J[a,c]")


def test_restarts_that_disagree(rng):
    x = save("x.npy", rng.random((600, 4)))
    fits = [
        report("fit", x, "--model=gaussian", "-k6", "--restarts=4", "--nu=50", "--seed", seed)
        for seed in range(5)
    ]
    assert sum(warns(fit, "restarts disagree") for fit in fits) >= 2  # two may agree by chance


@pytest.mark.parametrize(
    ("value", "where", "cause"),
    [
        (0, "--domain=positive", "row 3, column 'x', is 0, outside its domain, positive"),
        (1.5, "--domain=count", "row 3, column 'x', is 1.5, outside its domain, count"),
        (9, "--domain=0..5", "row 3, column 'x', is 9, outside its domain, 0..5"),
        (1.5, "--domain=binary", "row 3, column 'x', is 1.5, outside its domain"),
        (9, "--inside=x<5", "row 3 is outside the region 'x<5'"),
    ],
)
def test_a_value_outside_its_domain(value, where, cause):
    save_csv("x.csv", x=[np.nan, 1, value, 2])
    assert f"x.csv: {cause}" in refusal("fit", "x.csv", "--logp=-x", where)


def test_rows_that_are_not_unit_vectors(rng):
    assert "unit vectors" in refusal(
        "fit", save("x.npy", rng.normal(size=(50, 3))), "--model", "vmf"
    )


def test_a_model_too_large(rng):
    assert "too large" in refusal(
        "fit", save("x.npy", rng.random((20, 1500)) < 0.5), "--model", "ising"
    )


@pytest.mark.parametrize(
    ("cols", "model"),
    [
        (1, "gaussian -k2"),
        (2, "gaussian"),
        (5, "gaussian"),
        (1, "torus"),
        (2, "vmf"),
        (3, "vmf -k2"),
        (4, "ising"),
        (3, "rbm"),
    ],
)
def test_every_plot_and_the_text_report(rng, cols, model):
    x = rng.normal(1, 1, size=(200, cols))
    x[:70, 0] -= 4
    x = x / np.linalg.norm(x, axis=1, keepdims=True) if "vmf" in model else x
    x = x > 1 if model in ("ising", "rbm") else x
    text = run(
        "fit",
        save("x.npy", x),
        "--model",
        *model.split(),
        "--nu=50",
        "--ridge=0.01",
        "--plot",
        "p.svg",
    ).stdout
    assert "Std. Error" in text
    assert Path("p.svg").read_text().count("<path") > 10
