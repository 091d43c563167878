"""The method for wide Ising models, against enumeration and an independent optimizer."""

import io

import exact
import numpy as np
import pytest
from scipy import optimize
from support import estimates, refusal, report, run, save, save_csv, shared, warns

GRAPH = ["--model=ising", "--method=graph"]


def draw(rng, cols, rows):
    family = exact.ising(cols)
    theta = rng.normal(0, 0.3, cols * (cols + 1) // 2)
    return family, rng.choice(exact.spins(cols), rows, p=family.chances(theta))


def statistics(spins):
    a, b = np.triu_indices(spins.shape[1], 1)
    return np.c_[spins, spins[:, a] * spins[:, b]]


def predict(path):
    return np.loadtxt(io.StringIO(run("predict", "m.json", path).stdout), skiprows=1)


@pytest.mark.slow
def test_it_nears_the_exact_likelihood(rng):
    family, spins = draw(rng, 14, 2000)
    result = report("fit", save("s.npy", spins), *GRAPH, "--ridge=0", "-o", "m.json")
    theta = estimates(result)
    assert result["log_z"] == pytest.approx(family.log_z(theta), abs=3 * result["log_z_se"])
    assert result["log_z_se"] < 0.03
    assert predict("s.npy") == pytest.approx(statistics(spins) @ theta - result["log_z"])
    assert result["log_likelihood"] == pytest.approx(predict("s.npy").sum())

    means, table = statistics(spins).mean(0), statistics(exact.spins(14))
    best = optimize.minimize(
        lambda t: (family.log_z(t) - means @ t, family.chances(t) @ table - means), theta, jac=True
    )
    assert 2000 * (family.log_z(theta) - means @ theta - best.fun) < len(theta) / 8


def test_with_few_rows_it_is_the_pseudo_likelihood(rng):
    _, spins = draw(rng, 8, 30)
    means, upper = spins.mean(0), np.triu_indices(8, 1)

    def loss(theta):
        couplings = np.zeros((8, 8))
        couplings[upper] = theta[8:]
        couplings += couplings.T
        penalty = 3 * np.sum(theta[8:] ** 2) + 0.1 * np.sum((theta[:8] + means @ couplings) ** 2)
        return np.logaddexp(0, -2 * spins * (theta[:8] + spins @ couplings)).sum() + penalty

    result = report("fit", save("s.npy", spins), *GRAPH, "--ridge=3")
    assert loss(estimates(result)) == pytest.approx(
        optimize.minimize(loss, np.zeros(36)).fun, abs=0.01
    )


def test_weights_are_frequencies_and_threads_change_nothing(rng):
    spins, counts = draw(rng, 8, 30)[1], rng.integers(1, 4, 30)
    save_csv("w.csv", n=counts, **{f"s{j}": column for j, column in enumerate(spins.T)})
    options = [*GRAPH, "--ridge=2"]
    one, two = (report("fit", "w.csv", *options, "--weights=n", "--threads", t) for t in (1, 2))
    assert one == two
    repeated = statistics(np.repeat(spins, counts, 0))
    total = (repeated @ estimates(one) - one["log_z"]).sum()
    assert one["log_likelihood"] == pytest.approx(total)


@pytest.mark.parametrize(("low", "value"), [(0, 0), (0, 1), (-1, 1), (1, 1)])
def test_a_constant_column(rng, low, value):
    high = max(1, low + 1)
    rows = rng.choice([low, high], (200, 5))
    rows[:, 2] = value
    result = report("fit", save("s.npy", rows), *GRAPH, "-o", "m.json")
    assert warns(result, "column 'x2' is constant")
    rows[:, 2] = low + high - value
    odds = np.exp(predict(save("other.npy", rows)) - predict("s.npy"))
    assert odds.min() > 0.1 / 200
    assert odds.max() < 1 / 200


@pytest.mark.parametrize(
    ("options", "text"),
    [(["--model=rbm"], "needs --model ising"), (["--model=ising", "-k2"], "cannot fit a mixture")],
)
def test_what_it_cannot_fit(rng, options, text):
    rows = save("s.npy", rng.random((50, 4)) < 0.5)
    assert text in refusal("fit", rows, "--method=graph", *options, status=2)


@pytest.mark.slow
def test_dna():
    result = report("fit", shared("binary/dna_train.csv.gz"), "--model=ising", "-o", "m.json")
    assert result["method"] == "graph"
    assert predict(shared("binary/dna_test.csv.gz")).mean() == pytest.approx(-82.27, abs=0.13)


def test_a_fit_that_loses_a_mode_is_refused():
    """The conditionals of these rows put nearly all the mass on the smaller bloc."""
    rng = np.random.default_rng(2)
    rows = (rng.random((70, 1)) < 0.8) ^ (rng.random((70, 12)) < 0.03)
    assert "distant modes" in refusal("fit", save("s.npy", rows), *GRAPH)
