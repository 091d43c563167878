from pathlib import Path

import numpy as np
import pytest
from scipy import stats
from scipy.special import logsumexp
from support import (
    estimates,
    read_csv,
    refusal,
    report,
    run,
    save,
    save_csv,
    shared,
    standard_errors,
)


def gaussian(values, rows):
    cols = rows.shape[1]
    precision = np.zeros((cols, cols))
    precision[np.triu_indices(cols)] = values[cols:]
    density = stats.multivariate_normal(
        values[:cols], np.linalg.inv(precision + np.triu(precision, 1).T)
    )
    return density.logpdf(rows), -density.logpdf(values[:cols])


def vmf(values, rows):
    density = stats.vonmises_fisher(values[1:], values[0])
    return density.logpdf(rows), values[0] - density.logpdf(values[1:])


def log_likelihood(result, normalized, rows):
    terms = []
    for component in result["components"]:
        log_density, log_z = normalized(estimates(component), rows)
        assert component["log_z"] == pytest.approx(log_z, abs=0.05)
        terms.append(np.log(component["weight"]) + log_density)
    return logsumexp(terms, 0).sum()


@pytest.mark.parametrize(
    ("name", "model", "cols", "k", "best"),
    [
        ("mix_faithful", gaussian, 2, 2, -1130.2640),
        ("mix_iris", gaussian, 4, 3, -180.1858),
        ("mix_diabetes", gaussian, 3, 3, -2303.496),
        ("sphere_household", vmf, 3, 2, 11.8383),
    ],
)
def test_published_mixtures(name, model, cols, k, best):
    path = shared(f"tables/{name}.csv")
    columns = ",".join(path.read_text().splitlines()[0].split(",")[:cols])
    result = report("fit", path, "--model", model.__name__, "-k", k, "--columns", columns)
    assert log_likelihood(result, model, read_csv(path)[:, :cols]) == pytest.approx(best, abs=1)
    weights = [component["weight"] for component in result["components"]]
    assert weights == sorted(weights, reverse=True)
    assert result["log_z"] == 0


def test_k_for_old_faithful():
    result = report("fit", shared("tables/mix_faithful.csv"), "--model", "gaussian", "-k", "1..6")
    assert result["k"] in (2, 3)
    assert len(result["choices"]) == 6


@pytest.mark.heavy
def test_a_mixture_of_a_formula(rng):
    x = np.r_[rng.gamma(4, 1, 600), rng.gamma(40, 0.5, 300), rng.gamma(200, 0.25, 100)]
    formula = ["--logp", "(a-1)*log(x) - b*x", "--params", "a=1,b=1", "--domain", "positive"]
    result = report("fit", save_csv("x.csv", x=x), *formula, "-k", "1..4")
    assert [c["weight"] for c in result["components"]] == pytest.approx([0.6, 0.3, 0.1], abs=0.01)
    for component, rows in zip(result["components"], np.split(x, [600, 900]), strict=True):
        assert estimates(component)[0] == pytest.approx(stats.gamma.fit(rows, floc=0)[0], rel=0.1)


@pytest.mark.parametrize("model", ["--model gaussian", "--logp a*x0-b*x0^2 --params a=0,b=1"])
def test_a_small_component_is_kept_and_a_collapsed_one_is_not(rng, model):
    bulk = rng.normal(size=200)
    result = report("fit", save("x.npy", np.r_[bulk, 9.9, 10, 10.2]), *model.split(), "-k", 2)
    assert result["components"][1]["weight"] == pytest.approx(3 / 203, rel=0.01)

    result = report("fit", save("x.npy", np.r_[bulk, [1.0] * 60]), *model.split(), "-k", "1..3")
    assert max(estimates(component)[1] for component in result["components"]) < 1000


def test_more_components_than_the_rows_can_hold():
    save("x.npy", np.repeat([1.0, 2, 4], 20))
    assert "3 distinct rows" in refusal("fit", "x.npy", "--model", "gaussian", "-k", 4)
    assert "collapsed" in refusal("fit", "x.npy", "--model", "gaussian", "-k", 2)


def test_a_column_of_labels_is_named_when_it_collapses_a_mixture(rng):
    kind = np.arange(150) % 3
    save_csv("x.csv", x=rng.normal(20 * kind), kind=kind)
    assert "Column 'kind'" in refusal("fit", "x.csv", "--model", "gaussian", "-k", 3)


def test_posteriors_are_the_same_bytes_after_saving(rng):
    x = np.r_[rng.normal(0, 1, 300), np.nan, rng.normal(3, 0.5, 200)]
    command = ["fit", save("x.npy", x), "--model", "gaussian", "-k", 2, "-o", "m.json"]
    result = report(*command, "--assignments", "a.csv")
    run("predict", "m.json", "x.npy", "-o", "b.csv")
    after = [line.split(",", 1)[1] for line in Path("b.csv").read_text().splitlines()]
    assert after == Path("a.csv").read_text().splitlines()
    assert after[301] == ",,"

    rows = np.delete(x, 300)[:, None]
    terms = [np.log(c["weight"]) + gaussian(estimates(c), rows)[0] for c in result["components"]]
    ours = np.delete(read_csv("b.csv"), 300, 0)
    assert ours[:, 0] == pytest.approx(logsumexp(terms, 0), abs=0.02)
    assert ours[:, 2] == pytest.approx(np.exp(terms[0] - logsumexp(terms, 0)), abs=0.01)
    assert result["estimated_errors"] == pytest.approx(ours[:, 2:].min(1).sum())


def test_the_errors_of_gaussians_are_the_sandwich_by_differences(rng):
    x = rng.standard_t(12, (750, 2)) + np.repeat([[0, 0], [4, 0], [0, 12]], [350, 250, 150], 0)
    parts = report("fit", save("x.npy", x), "--model=gaussian", "-k3")["components"]
    weights = np.array([part["weight"] for part in parts])
    best = np.concatenate([*map(estimates, parts), weights[:2]])

    def log_densities(values):
        shares = [*values[15:], 1 - values[15:].sum()]
        terms = [gaussian(own, x)[0] for own in values[:15].reshape(3, 5)]
        return logsumexp(np.log(shares)[:, None] + terms, 0)

    def slopes(function, values):
        return (
            np.array([function(values + h) - function(values - h) for h in 1e-4 * np.eye(17)])
            / 2e-4
        )

    hessian = slopes(lambda values: slopes(log_densities, values).sum(1), best)
    errors = np.linalg.norm(np.linalg.solve(hessian, slopes(log_densities, best)), axis=1)
    found = np.concatenate([standard_errors(part) for part in parts])
    np.testing.assert_allclose(found, errors[:15], rtol=1e-3)


def test_starts_that_end_early_leave_the_best_fit(rng):
    labels = rng.choice(6, 6000, p=[0.4, 0.3, 0.1, 0.1, 0.05, 0.05])
    x = rng.normal(0, 8, (6, 4))[labels] + rng.normal(size=(6000, 4))
    terms = [
        np.log(len(own) / len(x))
        + stats.multivariate_normal(own.mean(0), np.cov(own.T, ddof=0)).logpdf(x)
        for own in (x[labels == c] for c in range(6))
    ]
    result = report("fit", save("x.npy", x), "--model=gaussian", "-k6")
    assert result["log_likelihood"] > logsumexp(terms, 0).sum() - 1e-4


@pytest.mark.parametrize("shape", [(60, 1), (272, 2), (1000, 15)])
def test_needless_noise_for_many_components_is_refused_at_once(rng, shape):
    words = ["fit", save("x.npy", rng.normal(size=shape)), "--model=gaussian", "-k50", "--nu=1e5"]
    assert "too many for" in run(*words, status=2, timeout=20).stderr
