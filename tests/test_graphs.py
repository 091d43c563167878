"""Pairwise models fitted site by site, against enumeration, quadrature and SciPy."""

import io
import itertools

import exact
import numpy as np
import pandas as pd
import pytest
from scipy import optimize, stats
from scipy.special import logsumexp
from support import estimates, refusal, report, run, save, save_csv, shared, standard_errors, warns

from experiments import graphs

GRAPH, PL = ["--model=ising", "--method=graph"], ["--model=ising", "--method=pl"]


def draw(rng, cols, rows):
    family = exact.ising(cols)
    theta = rng.normal(0, 0.2, cols * (cols + 1) // 2)
    return family, rng.choice(exact.spins(cols), rows, p=family.chances(theta))


def blocs(rng, rows, cols, share, flips):
    return np.where((rng.random((rows, 1)) < share) ^ (rng.random((rows, cols)) < flips), 1, -1)


def predict(path):
    return np.loadtxt(io.StringIO(run("predict", "m.json", path).stdout), skiprows=1)


def sample(rows):
    return pd.read_csv(io.StringIO(run("sample", "m.json", "-n", rows).stdout)).to_numpy()


def site_losses(theta, spins):
    cols = spins.shape[1]
    upper = np.zeros((cols, cols))
    upper[np.triu_indices(cols, 1)] = theta[cols:]
    return np.logaddexp(0, -2 * spins * (theta[:cols] + spins @ (upper + upper.T))).sum(1)


def test_few_states_give_maximum_likelihood(rng):
    family, spins = draw(rng, 11, 1500)
    result = report("fit", save("s.npy", spins), "--model=ising", "-o", "m.json")
    theta, covariance = family.fit(spins)
    errors = np.sqrt(np.diag(covariance))
    assert (result["method"], result["normalizer"], result["ridge"]) == ("graph", "enumeration", 0)
    assert np.abs((estimates(result) - theta) / errors).max() < 0.05
    assert standard_errors(result) == pytest.approx(errors, rel=0.01)
    assert result["log_z"] == pytest.approx(family.log_z(estimates(result)))
    assert result["log_likelihood"] == pytest.approx(predict("s.npy").sum())
    assert result["aic"] == pytest.approx(2 * 66 - 2 * result["log_likelihood"])


@pytest.mark.slow
def test_own_samples_bring_a_wrong_model_near_its_maximum_likelihood(rng):
    level = rng.exponential(0.9, (3000, 1)) - 1.2
    spins = np.where(rng.normal(size=(3000, 17)) < level * rng.uniform(0.5, 1.5, 17), 1, -1)
    result = report("fit", save("s.npy", spins), "--model=ising", "-o", "m.json")
    family, found = exact.ising(17), estimates(result)
    theta, covariance = family.fit(spins, found)
    assert (
        family.log_likelihood(theta, spins) - family.log_likelihood(found, spins) < len(theta) / 40
    )
    assert result["log_z"] == pytest.approx(family.log_z(found), abs=3.5 * result["log_z_se"])
    assert result["log_z_se"] < 0.03
    ratios = standard_errors(result) / np.sqrt(np.diag(covariance))
    assert ratios.mean() == pytest.approx(1, abs=0.03)
    moments = family.statistics(sample(20000)).mean(0)
    assert moments == pytest.approx(family.chances(found) @ family.grid, abs=0.05)


@pytest.mark.parametrize("weighting", ["none", "--weights=w", "--sampling-weights=w", "--groups=g"])
def test_the_pseudo_likelihood_and_its_sandwich(rng, weighting):
    spins, groups = draw(rng, 5, 400)[1], np.arange(400) % 50
    weights = rng.integers(1, 4, 400) if "weights" in weighting else np.ones(400)
    save_csv("s.csv", w=weights, g=groups, **dict(zip("abcde", spins.T, strict=True)))
    options = [] if weighting == "none" else [weighting]
    result = report("fit", "s.csv", *PL, "--columns=a,b,c,d,e", "--edges=e.csv", *options)

    def scores(theta):
        steps = 1e-4 * np.eye(15)
        return (
            np.array(
                [site_losses(theta + s, spins) - site_losses(theta - s, spins) for s in steps]
            ).T
            / 2e-4
        )

    theta = optimize.minimize(lambda t: weights @ site_losses(t, spins), np.zeros(15)).x
    inverse = np.linalg.inv(optimize.approx_fprime(theta, lambda t: weights @ scores(t), 1e-4))
    units = scores(theta) * (weights ** (0.5 if weighting == "--weights=w" else 1))[:, None]
    if "groups" in weighting:
        units = np.eye(50)[groups].T @ units * np.sqrt(50 / 49)
    errors = np.linalg.norm(units @ inverse, axis=0)
    assert np.abs((estimates(result) - theta) / errors).max() < 0.05
    assert standard_errors(result) == pytest.approx(errors, rel=0.01)
    assert result["log_z"] is None

    edges = pd.read_csv("e.csv")
    assert edges.strength.abs().is_monotonic_decreasing
    named = {p["name"]: [p["estimate"], p["se"], p["p"]] for p in result["parameters"]}
    for a, b, *numbers in edges.itertuples(index=False):
        assert numbers == pytest.approx(named[f"J[{a},{b}]"], rel=1e-6)


def test_the_sandwich_of_over_a_thousand_parameters(rng):
    """They are multiplied in floats, and only variances are found unless more is asked for."""
    rows, cols = 1300, 46
    spins = graphs.draw_spins(
        rng, rng.normal(0, 0.4, cols), graphs.sparse_couplings(rng, cols), rows
    )
    words = ["fit", save("s.npy", spins), *PL, "--ridge=1e-9", "--no-check"]
    result = report(*words)
    fields, couplings = graphs.ising_of(result)
    means, size = np.tanh(fields + spins @ couplings), len(result["parameters"])
    places = np.diag(np.arange(cols))
    places[np.triu_indices(cols, 1)] = np.arange(cols, size)
    scores, hessian = np.zeros((rows, size)), np.zeros((size, size))
    for a, own in enumerate(np.maximum(places, places.T)):
        design = np.where(np.arange(cols) == a, 1, spins)
        scores[:, own] += design * (spins - means)[:, [a]]
        hessian[np.ix_(own, own)] += design.T @ (design * (1 - means[:, [a]] ** 2))
    crowding = 2 * size / (cols * rows)
    inverse = np.linalg.inv(hessian)
    variances = ((scores @ inverse) ** 2).sum(0) / ((1 - crowding) * (1 - 1 / rows))
    own = 2 * np.diag(inverse)  # the least for a coupling whose rarest cell has under ten rows
    errors = np.sqrt(np.maximum(variances, own * (own > 1 / 160) * (np.arange(size) >= cols)))
    assert standard_errors(result) == pytest.approx(errors, rel=1e-4)
    derived = report(*words, "--derive=d=J[x0,x1]")
    assert standard_errors(derived) == pytest.approx(errors, rel=1e-4)


def test_a_ridge_is_on_the_couplings(rng):
    spins = draw(rng, 8, 30)[1]

    def loss(theta):
        return site_losses(theta, spins).sum() + 3 * np.sum(theta[8:] ** 2)

    result = report("fit", save("s.npy", spins), *PL, "--ridge=3")
    assert loss(estimates(result)) == pytest.approx(
        optimize.minimize(loss, np.zeros(36)).fun, abs=0.01
    )


def test_frequencies_get_the_ridge_of_their_rows(rng):
    spins = blocs(rng, 3000, 6, 0.8, 0.05)
    spins[:, 5] = np.minimum(spins[:, 5], spins[:, 4])
    distinct, counts = np.unique(spins, axis=0, return_counts=True)
    save_csv("w.csv", n=counts, **dict(zip("abcdef", distinct.T, strict=True)))
    assert 0 < report("fit", "w.csv", *GRAPH, "--weights=n")["ridge"] < 5


def test_threads_change_nothing(rng):
    path = save("s.npy", blocs(rng, 700, 18, 0.6, 0.35))
    assert report("fit", path, *GRAPH, "--threads=1") == report("fit", path, *GRAPH, "--threads=3")


def test_angles(rng):
    first = rng.vonmises(1, 2, 1000)
    rows, family = np.c_[first, first + rng.vonmises(0, 3, 1000)], exact.torus(2)
    options = [
        "--model=torus",
        "--domain=radians",
        "--method=graph",
        "--edges=e.csv",
        "--covariance",
    ]
    result = report("fit", save("a.npy", rows), *options, "-o", "m.json")
    found, (theta, covariance) = estimates(result), family.fit(rows)
    errors = np.sqrt(np.diag(covariance))
    assert np.abs((found - theta) / errors).max() < 1.2
    assert standard_errors(result) == pytest.approx(errors, rel=0.3)
    assert result["log_z"] == pytest.approx(family.log_z(found), abs=3.5 * result["log_z_se"])
    moments = family.statistics(sample(4000)).mean(0)
    assert moments == pytest.approx(family.chances(found) @ family.grid, abs=0.05)
    assert pd.read_csv("e.csv").strength[0] == pytest.approx(np.linalg.norm(found[4:]))


@pytest.mark.parametrize(("domain", "high"), [("positive", 40), ("0..4", 4)])
def test_a_truncated_normal(rng, domain, high):
    rows = rng.multivariate_normal([1, 2], [[4, 2], [2, 5]], 6000)
    rows = rows[((rows > 0) & (rows < high)).all(1)][:1500]
    options = ["--model=gaussian", "--method=graph", f"--domain={domain}", "--edges=e.csv"]
    result = report("fit", save("x.npy", rows), *options, "-o", "m.json")
    found = estimates(result)
    truth = [1, 2, 5 / 16, -2 / 16, 4 / 16]
    assert np.abs((found - truth) / standard_errors(result)).max() < 3.5
    places, weights = np.polynomial.legendre.leggauss(150)
    grid = np.array(list(itertools.product((places + 1) * high / 2, repeat=2)))

    def energy(x):
        return -np.sum((x - found[:2]) @ found[[[2, 3], [3, 4]]] * (x - found[:2]), 1) / 2

    logs = energy(grid) + np.log(np.outer(weights, weights).ravel() * high**2 / 4)
    assert result["log_z"] == pytest.approx(logsumexp(logs), abs=3.5 * result["log_z_se"])
    assert predict("x.npy") == pytest.approx(energy(rows) - result["log_z"])
    assert sample(4000).mean(0) == pytest.approx(np.exp(logs - logsumexp(logs)) @ grid, abs=0.12)
    assert pd.read_csv("e.csv").strength[0] == pytest.approx(
        -found[3] * rows.std(0).prod(), rel=1e-3
    )


def test_partial_correlations_have_their_normal_errors(rng):
    rows = rng.multivariate_normal([0, 0, 0], [[1, 0.6, 0.3], [0.6, 1, 0.5], [0.3, 0.5, 1]], 5000)
    run("fit", save("x.npy", rows * [1, 10, 100]), "--model=gaussian", "--edges=e.csv")
    edges, precision = pd.read_csv("e.csv"), np.linalg.inv(np.cov(rows.T))
    partial = -precision / np.sqrt(np.outer(np.diag(precision), np.diag(precision)))
    assert edges.strength.to_numpy() == pytest.approx(partial[[0, 1, 0], [1, 2, 2]], abs=1e-6)
    assert edges.se.to_numpy() == pytest.approx((1 - edges.strength**2) / 5000**0.5, rel=0.08)


@pytest.mark.slow
def test_a_sparse_graph_is_covered_and_found(rng):
    couplings = graphs.sparse_couplings(rng, 40)
    path = save("s.npy", graphs.draw_spins(rng, rng.normal(0, 0.3, 40), couplings, 4000))
    truth, result = couplings[np.triu_indices(40, 1)], report("fit", path, "--model=ising")
    covered = np.abs(estimates(result)[40:] - truth) < 1.96 * standard_errors(result)[40:]
    assert stats.binomtest(int(covered.sum()), len(truth), 0.95).pvalue > 0.002

    sparse = report("fit", path, "--model=ising", "--lasso=auto", "--edges=e.csv", "--plot=n.png")
    found = estimates(sparse)[40:]
    assert np.sum((found != 0) != (truth != 0)) <= 3
    assert len(pd.read_csv("e.csv")) == np.count_nonzero(found)
    assert np.array_equal(np.isnan(standard_errors(sparse)[40:]), found == 0)


def test_the_lasso_allows_for_repeated_rows(rng):
    spins = np.repeat(rng.choice([0, 1], (300, 12)), 10, 0)
    save_csv("s.csv", person=np.arange(3000) // 10, **{f"s{j}": spins[:, j] for j in range(12)})
    run("fit", "s.csv", "--model=ising", "--lasso=auto", "--groups=person", "--edges=e.csv")
    assert len(pd.read_csv("e.csv")) <= 1


def test_a_flat_density_on_a_box(rng):
    options = "--model=gaussian", "--domain=0..1"
    result = report("fit", save("x.npy", rng.random((1500, 11))), *options)
    assert 0 < result["log_likelihood"] + 3 * 1500 * result["log_z_se"]
    assert result["log_likelihood"] - 3 * 1500 * result["log_z_se"] < stats.chi2.ppf(0.999, 77) / 2


def test_the_first_edge_enters_where_its_gradient_passes_the_lasso(rng):
    spins = draw(rng, 6, 500)[1]
    pulls = 2 * 500 * np.abs(np.corrcoef(spins.T))[np.triu_indices(6, 1)]
    for share, edges in [(1.01, []), (0.99, [pulls.argmax()])]:
        result = report("fit", save("s.npy", spins), *PL, "--lasso", share * pulls.max())
        assert list(np.flatnonzero(estimates(result)[6:])) == edges


@pytest.mark.parametrize(("low", "value"), [(0, 0), (0, 1), (-1, 1), (1, 1)])
def test_a_constant_column(rng, low, value):
    high = max(1, low + 1)
    rows = rng.choice([low, high], (200, 5))
    rows[:, 2] = value
    result = report("fit", save("s.npy", rows), "--model=ising", "-o", "m.json")
    assert warns(result, "column 'x2' is constant")
    rows[:, 2] = low + high - value
    odds = np.exp(predict(save("other.npy", rows)) - predict("s.npy"))
    assert odds.min() > 0.1 / 200
    assert odds.max() < 1 / 200


@pytest.mark.slow
@pytest.mark.parametrize(
    ("rows", "cols", "flips"), [(70, 24, 0.03), (500, 30, 0.05), (400, 18, 0.02)]
)
def test_distant_modes_get_their_shares(rows, cols, flips):
    spins = blocs(np.random.default_rng(2), rows, cols, 0.8, flips)
    run("fit", save("s.npy", spins), "--model=ising", "-o", "m.json")
    assert np.mean(sample(8000).sum(1) > 0) == pytest.approx(np.mean(spins.sum(1) > 0), abs=0.05)


@pytest.mark.slow
def test_a_wide_rbm_is_annealed(rng):
    spins = blocs(rng, 300, 13, 0.7, 0.2)
    spins[:, 3] = 1
    options = ["--model=rbm", "--units=2", "--ridge=1", "--nu=20", "--restarts=1", "-o", "m.json"]
    result = report("fit", save("s.npy", spins), *options)
    assert result["normalizer"] == "annealing"
    mass = logsumexp(predict(save("all.npy", exact.spins(13))))
    assert mass == pytest.approx(0, abs=3.5 * result["log_z_se"])
    assert result["log_likelihood"] == pytest.approx(predict("s.npy").sum())


def test_graphs_are_compared_by_their_likelihoods(rng):
    path = save(
        "s.npy", graphs.draw_spins(rng, np.zeros(12), graphs.sparse_couplings(rng, 12), 900)
    )
    fits = [
        report("fit", path, "--model=ising", f"--lasso={lasso}", "-o", f"{lasso}.json")
        for lasso in (0, 150)
    ]
    models = report("compare", path, "0.json", "150.json")["models"]
    assert sorted(m["aic"] for m in models) == pytest.approx(sorted(fit["aic"] for fit in fits))


@pytest.mark.parametrize(
    ("options", "text"),
    [
        (["--model=rbm", "--method=graph"], "ising, potts, torus or gaussian"),
        (["--model=rbm", "--lasso=auto"], "ising, potts, torus or gaussian"),
        (["--model=rbm", "--edges=e.csv"], "--edges needs"),
        ([*GRAPH, "-k2"], "cannot fit a mixture"),
        (["--model=ising", "--method=nce", "--lasso=1"], "neither a lasso"),
        (["--model=ising", "--reweight=0.8"], "--model potts"),
        (["--model=potts", "--method=nce"], "nor categories"),
    ],
)
def test_what_does_not_go_together(rng, options, text):
    assert text in refusal("fit", save("s.npy", rng.random((50, 4)) < 0.5), *options, status=2)


def test_over_a_thousand_spins_are_refused(rng):
    path = save("s.npy", rng.random((20, 1001)) < 0.5)
    assert "1001 columns is too large" in refusal("fit", path, "--model=ising")


@pytest.mark.slow
@pytest.mark.parametrize(("name", "least"), [("nltcs", -6.035), ("dna", -78.9)])
def test_published_data(name, least):
    run("fit", shared(f"binary/{name}_train.csv.gz"), "--model=ising", "-o", "m.json")
    assert least < predict(shared(f"binary/{name}_test.csv.gz")).mean() < 0.997 * least
