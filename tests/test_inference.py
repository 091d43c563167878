import json
from pathlib import Path

import exact
import numpy as np
import pytest
from scipy import stats
from scipy.special import gammaln
from support import (
    estimates,
    read_csv,
    refusal,
    report,
    run,
    save,
    save_csv,
    standard_errors,
    warns,
)

GAMMA = ["--logp", "(a-1)*log(x) - b*x", "--params", "a=1,b=1", "--domain", "positive"]


def test_log_z_does_not_depend_on_the_noise_ratio(rng):
    save_csv("x.csv", x=rng.gamma(3, 0.5, 2000))
    fits = [report("fit", "x.csv", *GAMMA, "--nu", nu) for nu in (1, 10, 100)]
    for fit in fits:
        assert fit["log_z"] == pytest.approx(fits[2]["log_z"], abs=3 * fit["log_z_se"])
        assert fit["log_z"] == pytest.approx(gammaln(3) - 3 * np.log(2), abs=3 * fit["log_z_se"])


def test_theorem_3_and_the_criteria_where_the_noise_is_the_data(rng):
    save_csv("x.csv", x=rng.normal(size=40000))
    command = [
        "fit",
        "x.csv",
        "--logp",
        "a*x^2 + b*x",
        "--params",
        "a=-1,b=0",
        "--noise=gaussian",
        "--nu=1",
    ]
    for kind in ("sandwich", "theorem3"):
        result = report(*command, "--se", kind, "--covariance", "--level", 0.9)
        errors = np.sqrt(2 * np.array([0.5, 1, 0.5]) / 40000)  # twice the Cramér-Rao bound
        assert [*standard_errors(result), result["log_z_se"]] == pytest.approx(errors, rel=0.05)
        assert np.diag(result["covariance"]) == pytest.approx(standard_errors(result) ** 2)
    assert result["ncic1"] - result["objective"] == pytest.approx(2, abs=0.1)
    assert result["ncic2"] - result["objective"] == pytest.approx(2, abs=0.01)
    first = result["parameters"][0]
    assert (first["lower"], first["upper"]) == pytest.approx(
        stats.norm.interval(0.9, first["estimate"], first["se"])
    )


def test_weights_are_frequencies(rng):
    x, n = rng.gamma(3, 1, 200), rng.integers(0, 6, 200)
    weighted = report("fit", save_csv("a.csv", n=n, x=x), *GAMMA, "--weights", "n")
    repeated = report("fit", save_csv("b.csv", x=x.repeat(n)), *GAMMA)
    assert weighted["rows"] == n.sum()
    assert estimates(weighted) == pytest.approx(estimates(repeated), rel=0.02)
    assert standard_errors(weighted) == pytest.approx(standard_errors(repeated), rel=0.02)


@pytest.mark.parametrize(
    "noise", ["gmm", "ica", "auto,uniform", "first.json", "gaussian,first.json"]
)
def test_every_named_noise_gives_the_same_fit(rng, noise):
    x = rng.normal(size=(800, 2)) @ [[1, 0.5], [0, 2]] + 1
    first = report("fit", save("x.npy", x), "--model", "gaussian", "-o", "first.json")
    result = report("fit", "x.npy", "--model", "gaussian", "--noise", noise, "--nu", 100)
    assert len(result["noise"]) == noise.count(",") + 1
    assert np.abs((estimates(result) - estimates(first)) / standard_errors(first)).max() < 0.6
    assert result["log_z"] == pytest.approx(first["log_z"], abs=0.03)


def test_compare(rng):
    x = rng.gamma(4, 1, 500)
    run("fit", save_csv("x.csv", x=x), *GAMMA, "-o", "gamma.json")
    run("fit", "x.csv", "--logp=-b*x", "--params=b=1", "--domain=positive", "-o", "exp.json")
    result = report("compare", "x.csv", "exp.json", "gamma.json", "gaussian", "gamma.json")
    expected = [
        stats.expon.logpdf(x, scale=x.mean()).sum(),
        stats.gamma.logpdf(x, *stats.gamma.fit(x, floc=0)).sum(),
        stats.norm.logpdf(x, x.mean(), x.std()).sum(),
    ]
    models = result["models"]
    assert result["best"] == 1
    assert models[1] == models[3]
    for model, best in zip(models, expected, strict=False):
        assert model["log_likelihood"] == pytest.approx(best, abs=3 * model["log_likelihood_se"])
        assert model["log_likelihood_se"] < 2
    gaps = [model["objective"] - models[1]["objective"] for model in models[:3]]
    assert gaps == pytest.approx(expected[1] - np.array(expected), abs=2)


def test_models_of_other_columns_do_not_compare(rng):
    save_csv("x.csv", x=rng.gamma(4, 1, 50), y=rng.normal(size=50))
    run("fit", "x.csv", *GAMMA, "-o", "gamma.json")
    assert "model 2: it does not model the same columns" in refusal(
        "compare", "x.csv", "gamma.json", "gaussian"
    )


def sample(*command):
    result = report("fit", *command, "-o", "m.json")
    assert report("sample", "m.json", "-n", 20000, "-o", "s.csv")["warnings"] == []
    return result, read_csv("s.csv")


def test_samples_of_a_formula(rng):
    result, rows = sample(save_csv("x.csv", x=rng.lognormal(0, 1, 300)), *GAMMA)
    a, b = estimates(result)
    assert stats.kstest(rows[:, 0], stats.gamma(a, scale=1 / b).cdf).pvalue > 0.001


def test_samples_of_an_ising_model(rng):
    family = exact.ising(4)
    spins = exact.spins(4)[rng.choice(16, 500, p=family.chances(rng.normal(0, 0.4, 10)))]
    result, rows = sample(save("s.npy", spins > 0), "--model", "ising")
    counts = np.bincount((rows @ [8, 4, 2, 1]).astype(int), minlength=16)
    assert stats.chisquare(counts, 20000 * family.chances(estimates(result))).pvalue > 0.001


def test_samples_of_a_mixture(rng):
    x = np.r_[rng.normal(5, 2, 300), rng.normal(-4, 1, 100)]
    result, rows = sample(save("x.npy", x), "--model", "gaussian", "-k", 2)
    parts = [(c["weight"], *estimates(c)) for c in result["components"]]

    def cdf(x):
        return sum(
            weight * stats.norm.cdf(x, mean, precision**-0.5) for weight, mean, precision in parts
        )

    assert stats.kstest(rows[:, 0], cdf).pvalue > 0.001


def test_names_in_a_sample_stay_text(rng):
    save_csv("x.csv", **{"=1+1": rng.normal(size=30), '"a,b"': rng.normal(size=30)})
    sample("x.csv", "--model", "gaussian")
    assert Path("s.csv").read_text().startswith('"\'=1+1","a,b"\n')


def test_damaged_origins_are_refused(rng):
    run("fit", save_csv("x.csv", x=rng.gamma(2, 1, 50)), *GAMMA, "--method=nce", "-o", "m.json")
    model = json.loads(Path("m.json").read_text())
    Path("m.json").write_text(json.dumps({**model, "origins": [[1, 2]]}))
    assert "damaged" in refusal("sample", "m.json")


def test_density_outside_the_domain_is_zero(rng):
    run("fit", save_csv("x.csv", x=rng.gamma(2, 1, 50)), *GAMMA, "-o", "m.json")
    result = report("predict", "m.json", save_csv("new.csv", x=[1, -1]), "-o", "p.csv")
    assert read_csv("p.csv")[1, 0] == -np.inf
    assert warns(result, "outside")
