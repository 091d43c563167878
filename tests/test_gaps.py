"""Rows with missing cells, against enumeration, EM in NumPy and closed forms."""

import io
import itertools

import numpy as np
import pandas as pd
import pytest
from scipy import optimize, stats
from scipy.special import logsumexp
from support import estimates, refusal, report, run, save, shared, standard_errors, warns

from experiments import networks


def predict(rows, *words):
    return pd.read_csv(io.StringIO(run("predict", "m.json", rows, *words).stdout))


def hessian(gradient, at):
    steps = 1e-5 * np.eye(len(at))
    return np.array([gradient(at + step) - gradient(at - step) for step in steps]) / 2e-5


def sandwich(scores, at):
    """Of a function that gives each row's gradient."""
    inverse = np.linalg.inv(hessian(lambda theta: scores(theta).sum(0), at))
    return np.sqrt(np.diag(inverse @ scores(at).T @ scores(at) @ inverse))


def row_gradients(log_densities):
    def scores(at):
        steps = 1e-4 * np.eye(len(at))
        return np.array([log_densities(at + s) - log_densities(at - s) for s in steps]).T / 2e-4

    return scores


class Spins:
    """The likelihood of the observed cells, summed over all states."""

    def __init__(self, rows):
        cols = rows.shape[1]
        self.states = np.array(list(itertools.product([-1.0, 1], repeat=cols)))
        a, b = np.triu_indices(cols, 1)
        self.statistics = np.hstack([self.states, self.states[:, a] * self.states[:, b]])
        seen = ~np.isnan(rows)
        self.fits = np.nan_to_num(rows) @ self.states.T == seen.sum(1)[:, None]

    def weights(self, theta):
        energy = self.statistics @ theta
        return np.exp(energy - logsumexp(energy))

    def log_densities(self, theta):
        return np.log(self.fits @ self.weights(theta))

    def scores(self, theta):
        weighted = self.weights(theta)[:, None] * self.statistics
        return self.fits @ weighted / np.exp(self.log_densities(theta))[:, None] - weighted.sum(0)

    def maximum(self):
        return optimize.minimize(
            lambda theta: (-self.log_densities(theta).sum(), -self.scores(theta).sum(0)),
            np.zeros(self.statistics.shape[1]),
            jac=True,
        ).x


def normal_log_densities(rows, mean, covariance):
    values = np.zeros(len(rows))
    for seen in np.unique(~np.isnan(rows), axis=0):
        own = (~np.isnan(rows) == seen).all(1)
        normal = stats.multivariate_normal(mean[seen], covariance[np.ix_(seen, seen)])
        values[own] = normal.logpdf(rows[np.ix_(own, seen)])
    return values


def expectations(rows, mean, covariance):
    """The filled rows, and each one's covariance."""
    filled, left = rows.copy(), np.zeros((len(rows), *covariance.shape))
    for gaps in np.unique(np.isnan(rows), axis=0):
        own, seen = (np.isnan(rows) == gaps).all(1), ~gaps
        slopes = np.linalg.solve(covariance[np.ix_(seen, seen)], covariance[np.ix_(seen, gaps)])
        filled[np.ix_(own, gaps)] = mean[gaps] + (rows[np.ix_(own, seen)] - mean[seen]) @ slopes
        rest = covariance[np.ix_(gaps, gaps)] - covariance[np.ix_(gaps, seen)] @ slopes
        left[np.ix_(own, gaps, gaps)] = rest
    return filled, left


def normal_by_em(rows):
    mean, covariance = np.nanmean(rows, 0), np.diag(np.nanvar(rows, 0))
    for _ in range(300):
        filled, left = expectations(rows, mean, covariance)
        mean, covariance = filled.mean(0), np.cov(filled.T, bias=True) + left.mean(0)
    return mean, covariance


def unpack(theta, cols):
    upper = np.zeros((cols, cols))
    upper[np.triu_indices(cols)] = theta[cols:]
    return theta[:cols], np.linalg.inv(upper + np.triu(upper, 1).T)


def pack(mean, covariance):
    return np.r_[mean, np.linalg.inv(covariance)[np.triu_indices(len(mean))]]


@pytest.fixture
def normal_rows(rng):
    covariance = 0.6 ** np.abs(np.subtract.outer(range(4), range(4)))
    return networks.with_gaps(rng, rng.multivariate_normal([1, 2, 3, 4], covariance, 600), 0.3)


@pytest.mark.parametrize("words", [[], ["--method=mle"], ["--method=mcmle"], ["--bounds=J<5"]])
@pytest.mark.heavy
def test_spins_reach_the_exact_likelihood(rng, words):
    cols = 6 if words else 10
    rows = networks.spins(1500, cols, gaps=True)(rng)[0]
    result = report("fit", save("x.npy", rows), "--model=ising", "-o", "m.json", *words)
    exact, found = Spins(rows), estimates(result)
    best = exact.maximum()
    assert exact.log_densities(best).sum() - exact.log_densities(found).sum() < 0.1
    assert standard_errors(result) == pytest.approx(sandwich(exact.scores, best), rel=0.06)
    allowed = 4 * (result["log_likelihood_se"] or 0) + 1e-6
    assert result["log_likelihood"] == pytest.approx(exact.log_densities(found).sum(), abs=allowed)
    assert predict("x.npy").log_density.sum() == pytest.approx(result["log_likelihood"])
    assert (result["rows"], result["missing_cells"]) == (1500, np.isnan(rows).sum())


@pytest.mark.heavy
def test_a_wide_chain_of_spins_is_scored_and_fitted(rng):
    """Its gaps are too many to list, and a transfer matrix sums over them."""
    spins = np.cumprod(rng.choice([1, -1], (1500, 40), p=[0.8, 0.2]), 1).astype(float)
    rows = np.where(rng.random(spins.shape) < 0.3, np.nan, spins)
    result = report("fit", save("x.npy", rows), "--model=ising", "--lasso=auto", "-o", "m.json")
    named = {p["name"]: p for p in result["parameters"] if p["estimate"]}
    edges = [named.pop(f"J[x{j},x{j + 1}]") for j in range(39)]
    z = np.array([(edge["estimate"] - np.log(4) / 2) / edge["se"] for edge in edges])
    assert len(named) == 40
    assert 0.7 < np.sqrt(np.mean(z**2)) < 1.3

    def log_sum(cells):
        values, total = np.array([-1, 1]), np.zeros((len(cells), 2))
        for j in range(40):
            if j:
                pair = edges[j - 1]["estimate"] * np.outer(values, values)
                total = logsumexp(total[:, :, None] + pair, 1)
            total = total + named[f"h[x{j}]"]["estimate"] * values
            total[cells[:, [j]] == -values] = -np.inf
        return logsumexp(total, 1)

    exact = log_sum(rows) - log_sum(np.full((1, 40), np.nan))
    assert abs(result["log_likelihood"] - exact.sum()) < 4 * result["log_likelihood_se"]
    scored = predict(save("few.npy", rows[:100])).log_density
    assert np.abs(scored - exact[:100]).max() < 0.1 + 4 * result["log_z_se"]


@pytest.mark.heavy
def test_a_normal_is_that_of_em(normal_rows):
    result = report("fit", save("x.npy", normal_rows), "--model=gaussian", "-o", "m.json")
    mean, covariance = normal_by_em(normal_rows)
    scores = row_gradients(lambda theta: normal_log_densities(normal_rows, *unpack(theta, 4)))
    exact = normal_log_densities(normal_rows, mean, covariance)
    assert estimates(result) == pytest.approx(pack(mean, covariance), abs=1e-4)
    errors = sandwich(scores, pack(mean, covariance))
    assert standard_errors(result) == pytest.approx(errors, rel=0.04)
    assert result["log_likelihood"] == pytest.approx(exact.sum())
    assert predict("x.npy").log_density.to_numpy() == pytest.approx(exact, abs=1e-4)
    filled = expectations(normal_rows, mean, covariance)[0]
    assert predict("x.npy", "--impute").to_numpy() == pytest.approx(filled, abs=1e-4)
    assert "missing at random" in run("fit", "x.npy", "--model=gaussian").stdout


def test_frequencies_count_as_copies_of_incomplete_rows(rng, normal_rows):
    counts = rng.integers(1, 4, len(normal_rows))
    frame = pd.DataFrame(normal_rows, columns=list("abcd"))
    frame.assign(n=counts).to_csv("w.csv", index=False)
    frame.loc[frame.index.repeat(counts)].to_csv("x.csv", index=False)
    weighted = report("fit", "w.csv", "--model=gaussian", "--weights=n")
    copied = report("fit", "x.csv", "--model=gaussian")
    assert estimates(weighted) == pytest.approx(estimates(copied), abs=1e-4)
    assert standard_errors(weighted) == pytest.approx(standard_errors(copied), rel=0.03)


@pytest.mark.heavy
def test_a_mixture_of_normals_is_at_its_maximum(rng):
    rows = rng.normal(size=(900, 3)) + np.outer(rng.random(900) < 0.3, [2, 3, 3])
    rows[:, 1:][rng.random((900, 2)) < np.where(rows[:, :1] > 1, 0.5, 0.15)] = np.nan
    result = report("fit", save("x.npy", rows), "--model=gaussian", "-k", 2, "-o", "m.json")
    found = np.r_[estimates(result), result["components"][0]["weight"]]

    def joint(theta):
        parts = [normal_log_densities(rows, *unpack(own, 3)) for own in np.split(theta[:-1], 2)]
        return np.transpose(parts) + np.log([theta[-1], 1 - theta[-1]])

    scores = row_gradients(lambda theta: logsumexp(joint(theta), 1))
    errors = sandwich(scores, found)
    assert np.abs(scores(found).sum(0) * errors).max() < 0.01
    assert standard_errors(result) == pytest.approx(errors[:-1], rel=0.06)
    assert result["components"][0]["weight_se"] == pytest.approx(errors[-1], rel=0.06)
    assert result["log_likelihood"] == pytest.approx(logsumexp(joint(found), 1).sum())
    assert (predict("x.npy").cluster == joint(found).argmax(1)).all()


def test_a_formula_is_summed_over_its_gaps(normal_rows):
    logp = "-((x0-m)^2+(x3-m-3)^2+(1+r^2)*((x1-m-1)^2+(x2-m-2)^2))/2/v"
    logp += "+r/v*((x0-m)*(x1-m-1)+(x1-m-1)*(x2-m-2)+(x2-m-2)*(x3-m-3))"
    words = f"--logp={logp}", "--params=m=0,r=0.1,v=1", "--given=none", "-o", "m.json"
    result = report("fit", save("x.npy", normal_rows), *words)

    def moments(theta):
        m, r, v = theta
        return m + np.arange(4), v / (1 - r * r) * r ** np.abs(
            np.subtract.outer(range(4), range(4))
        )

    def exact(theta):
        return normal_log_densities(normal_rows, *moments(theta))

    best = optimize.minimize(lambda t: -exact(t).sum(), [1, 0.6, 0.64], method="Nelder-Mead").x
    errors, found = sandwich(row_gradients(exact), best), estimates(result)
    assert np.abs((found - best) / errors).max() < 0.3
    assert standard_errors(result) == pytest.approx(errors, rel=0.1)
    assert abs(result["log_likelihood"] - exact(found).sum()) < 4 * result["log_likelihood_se"]
    assert np.abs(predict("x.npy").log_density - exact(found)).max() < 0.15
    filled = expectations(normal_rows, *moments(found))[0]
    assert np.abs(predict("x.npy", "--impute").to_numpy() - filled).max() < 0.35


def test_gaps_within_ends_and_a_region(rng):
    """A Dirichlet's first share has a beta density, whatever is missing beside it."""
    shares = rng.dirichlet([2, 3, 4], 1200)[:, :2]
    rows = np.where(
        np.c_[np.zeros(1200), shares[:, 0] > 0.25] * (rng.random((1200, 2)) < 0.6), np.nan, shares
    )
    logp = "(a-1)*log(x0)+(b-1)*log(x1)+(c-1)*log(1-x0-x1)"
    words = "--params=a=2,b=2,c=2", "--domain=0..1", "--inside=x0+x1<1", "--given=none"
    result = report("fit", save("x.npy", rows), f"--logp={logp}", *words)
    whole = ~np.isnan(rows[:, 1])

    def exact(theta):
        joint = stats.dirichlet(theta).logpdf(np.c_[shares, 1 - shares.sum(1)].T)
        return np.where(whole, joint, stats.beta(theta[0], theta[1:].sum()).logpdf(rows[:, 0]))

    best = optimize.minimize(lambda theta: -exact(theta).sum(), [2, 3, 4]).x
    errors, found = sandwich(row_gradients(exact), best), estimates(result)
    assert np.abs((found - best) / errors).max() < 0.3
    assert standard_errors(result) == pytest.approx(errors, rel=0.12)
    assert abs(result["log_likelihood"] - exact(found).sum()) < 4 * result["log_likelihood_se"]


@pytest.mark.parametrize("model", ["ising", "gaussian", "mixed", "potts"])
def test_a_pair_that_no_row_has_gets_no_estimate(rng, model):
    rows = rng.normal(size=(800, 4)) + rng.normal(size=(800, 1))
    rows = rows if model == "gaussian" else np.sign(rows)
    rows[::2, 0] = rows[1::2, 3] = np.nan
    result = report("fit", save("x.npy", rows), f"--model={model}", "--edges=e.csv")
    absent = [p["name"] for p in result["parameters"] if p["estimate"] is None]
    assert absent
    assert all("x0" in name and "x3" in name for name in absent)
    assert len(pd.read_csv("e.csv").dropna()) == 5
    assert warns(result, "no row has both 'x0' and 'x3'")


def test_what_cannot_use_gaps_says_so(rng, normal_rows):
    path, whole = save("x.npy", normal_rows), normal_rows[~np.isnan(normal_rows).any(1)]
    dropped = report("fit", path, "--model=gaussian", "--missing=drop")
    assert estimates(dropped) == pytest.approx(pack(whole.mean(0), np.cov(whole.T, bias=True)))
    assert warns(report("fit", path, "--model=gaussian", "--method=sm"), "left out")
    words = "--model=gaussian", "--method=sm", "--missing=use"
    assert "only complete rows" in refusal("fit", path, *words, status=2)
    normal_rows[::2, 2] = normal_rows[1::2, 3] = np.nan
    path = save("x.npy", normal_rows)
    assert "no row has both 'x2' and 'x3'" in refusal("fit", path, "--model=gaussian", "-k", 2)


def test_words_are_filled_with_the_likeliest(rng):
    first = rng.choice(["no", "yes"], 300)
    second = np.where((first == "yes") ^ (rng.random(300) < 0.1), "high", "low")
    pd.DataFrame({"a": first, "b": second}).to_csv("x.csv", index=False)
    pd.DataFrame({"a": ["yes", None, None], "b": [None, None, "low"]}).to_csv("y.csv", index=False)
    for model in ("ising", "potts", "mixed"):
        run("fit", "x.csv", f"--model={model}", "-o", "m.json")
        assert run("predict", "m.json", "y.csv", "--impute").stdout == "a,b\nyes,high\n,\nno,low\n"


def test_a_comparison_uses_incomplete_rows(normal_rows):
    run("fit", save("x.npy", normal_rows), "--model=gaussian", "-k", 2, "-o", "two.json")
    result = report("compare", "x.npy", "gaussian", "two.json")
    best = normal_log_densities(normal_rows, *normal_by_em(normal_rows)).sum()
    assert result["rows"] == 600
    assert min(model["log_likelihood"] for model in result["models"]) == pytest.approx(best)


@pytest.mark.parametrize("name", ["at_random", "by_design", "by_skip"])
@pytest.mark.heavy
def test_a_chain_is_found_through_its_gaps(name):
    path = shared(f"../cases/graphs/missing_{name}.csv")
    run("fit", path, "--model=ising", "--lasso=auto", "--edges=e.csv")
    edges = pd.read_csv("e.csv")
    assert set(edges.a + edges.b) == {f"q{j}q{j + 1}" for j in range(19)}
    assert np.abs((edges.strength - 0.4) / edges.se).max() < 3.5
