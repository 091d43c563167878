"""Built-in models with fixed values and bounds, against exact likelihoods."""

import exact
import numpy as np
import pytest
from scipy import optimize, special, stats
from support import estimates, refusal, report, run, save, standard_errors

from experiments.calibration import slopes


def assert_maximum(result, free, likelihoods, start, gap=0.01, error_gap=0.01, **search):
    """`likelihoods` gives each row's, from the parameters that `free` picks."""
    theta = optimize.minimize(lambda t: -likelihoods(t).sum(), start, tol=1e-12, **search).x

    def scores(t):
        return slopes(likelihoods, t, np.full(len(t), 1e-5))

    inverse = np.linalg.inv(slopes(lambda t: scores(t).sum(0), theta, np.full(len(theta), 1e-5)))
    errors = np.linalg.norm(scores(theta) @ inverse, axis=0)
    assert np.abs((estimates(result)[free] - theta) / errors).max() < gap
    assert standard_errors(result)[free] == pytest.approx(errors, rel=error_gap)
    return likelihoods(theta).sum()


@pytest.fixture
def normals(rng):
    return rng.multivariate_normal([3, -1], [[4, 1.5], [1.5, 1]], 500)


@pytest.mark.parametrize("mean", [3.1, 0, -20])
def test_a_gaussian_with_one_known_mean(normals, mean):
    result = report("fit", save("x.npy", normals), "--model=gaussian", f"--fix=mu[x0]={mean}")

    def likelihoods(t):
        gaps, precision = normals - [mean, t[0]], np.array([[t[1], t[2]], [t[2], t[3]]])
        squares = np.sum(gaps @ precision * gaps, 1)
        return (np.log(np.linalg.det(precision)) - squares) / 2 - np.log(2 * np.pi)

    # The second column's regression on the first is free, which gives the maximum in closed form.
    slope, level = np.polyfit(*normals.T, 1)
    centre = [mean, level + slope * mean]
    precision = np.linalg.inv((normals - centre).T @ (normals - centre) / 500)
    start = [centre[1], *precision[np.triu_indices(2)]]
    best = assert_maximum(result, slice(1, None), likelihoods, start, method="Nelder-Mead")
    assert result["aic"] == pytest.approx(8 - 2 * best, abs=1e-3)
    assert result["parameters"][0] | {"estimate": mean, "se": None} == result["parameters"][0]


def test_a_known_mean_far_from_the_data(normals):
    """The other mean lies on the line of regression, and has that line's sandwich."""
    result = report("fit", save("x.npy", normals), "--model=gaussian", "--fix=mu[x0]=200")
    design = np.c_[np.ones(500), normals[:, 0] - 200]
    weights = np.linalg.pinv(design)
    residuals = normals[:, 1] - design @ weights @ normals[:, 1]
    assert estimates(result)[1] == pytest.approx(weights[0] @ normals[:, 1], rel=1e-4)
    assert standard_errors(result)[1] == pytest.approx(
        np.linalg.norm(weights[0] * residuals), rel=0.01
    )


@pytest.mark.parametrize("limit", ["--fix=Lambda[x0,x1]=0", "--bounds=Lambda[x0,x1]>=0"])
@pytest.mark.parametrize("method", ["auto", "nce", "mcmle", "sm"])
def test_a_gaussian_without_its_edge(normals, limit, method):
    result = report("fit", save("x.npy", normals), "--model=gaussian", limit, "--method", method)
    expected = [*normals.mean(0), 1 / normals[:, 0].var(), 0, 1 / normals[:, 1].var()]
    # NCE's limit for a wrong model depends on its noise.
    assert estimates(result) == pytest.approx(
        expected, rel={"nce": 0.1, "mcmle": 0.01}.get(method, 1e-5)
    )
    assert ("ended at a bound" in str(result["warnings"])) == ("bounds" in limit)


def test_bounds_that_do_not_bind_change_nothing(normals):
    plain = report("fit", save("x.npy", normals), "--model=gaussian")
    bounded = report("fit", "x.npy", "--model=gaussian", "--bounds=-5<mu<5,Lambda[x0,x0]>0")
    assert estimates(bounded) == pytest.approx(estimates(plain))
    assert standard_errors(bounded) == pytest.approx(standard_errors(plain), rel=1e-4)


def test_directions_with_a_known_concentration_or_mean(rng):
    x = stats.vonmises_fisher([0.6, 0, 0.8], 20).rvs(300, rng)
    path, mean = save("x.npy", x), x.mean(0)
    result = report("fit", path, "--model=vmf", "--fix=kappa=3")
    assert estimates(result) == pytest.approx([3, *mean / np.linalg.norm(mean)])
    across = x[:, 1] - (x @ mean) * mean[1] / (mean @ mean)
    assert standard_errors(result)[2] == pytest.approx(
        across.std() / np.sqrt(300 * mean @ mean), rel=0.01
    )
    result = report("fit", path, "--model=vmf", "--fix=mu[x0]=0.7071,mu[x1]=0,mu[x2]=0.7071")
    along = x @ [0.5**0.5, 0, 0.5**0.5]
    best = assert_maximum(
        result, [0], lambda k: k * along + np.log(k / (4 * np.pi * np.sinh(k))), [15]
    )
    assert result["aic"] == pytest.approx(2 - 2 * best, abs=0.01)
    assert "no density" in refusal("fit", path, "--model=vmf", "--fix=mu=0.9")


def test_a_ferromagnet_with_no_fields(rng):
    family = exact.ising(5)
    truth = np.r_[np.zeros(5), rng.normal(0.1, 0.2, 10)]
    spins = rng.choice(exact.spins(5), 800, p=family.chances(truth))
    result = report(
        "fit", save("s.npy", spins), "--model=ising", "--fix=h=0", "--bounds=J>=0", "-o", "m.json"
    )

    def loss(couplings):
        return -family.log_likelihood(np.r_[np.zeros(5), couplings], spins)

    best = optimize.minimize(loss, np.zeros(10), bounds=[(0, None)] * 10, tol=1e-13).x
    assert 0 < np.sum(best == 0) < 10
    assert estimates(result) == pytest.approx(np.r_[np.zeros(5), best], abs=1e-4)
    assert list(np.isnan(standard_errors(result))) == [True] * 5 + list(best == 0)
    assert len(run("sample", "m.json", "-n5").stdout.splitlines()) == 6


@pytest.mark.heavy
def test_twenty_spins_in_a_chain(rng):
    """With no fields, its bonds are independent."""
    bonds = rng.choice([-1, 1], (1000, 20), p=[0.25, 0.75])
    bonds[:, 0] = rng.choice([-1, 1], 1000)
    absent = [f"J[x{a},x{b}]=0" for a in range(20) for b in range(a + 2, 20)]
    result = report(
        "fit", save("s.npy", bonds.cumprod(1)), "--model=ising", "--fix", ",".join(["h=0", *absent])
    )
    free, means = ~np.isnan(standard_errors(result)), bonds[:, 1:].mean(0)
    errors = 1 / np.sqrt(1000 * (1 - means**2))
    assert np.abs((estimates(result)[free] - np.arctanh(means)) / errors).max() < 0.3
    assert standard_errors(result)[free] == pytest.approx(errors, rel=0.1)


def test_a_mixture_of_known_spreads(rng):
    x = rng.normal(size=600) + 4 * (rng.random(600) < 0.3)
    result = report("fit", save("x.npy", x), "--model=gaussian", "-k2", "--fix=Lambda=1")

    def likelihoods(t):
        logs = stats.norm.logpdf(x[:, None], t[:2]) + np.log(special.expit([t[2], -t[2]]))
        return special.logsumexp(logs, 1)

    best = optimize.minimize(lambda t: -likelihoods(t).sum(), [0, 4, 1]).x
    assert estimates(result) == pytest.approx([best[0], 1, best[1], 1], abs=1e-3)


@pytest.mark.parametrize(
    ("words", "status", "cause"),
    [
        ("--fix=sigma=1", 2, "sigma"),
        ("--fix=Lambda[x0,x0]=-1", 1, "no density"),
        ("--bounds=mu>1,mu[x0]<0", 2, "no value"),
        ("--fix=mu=0 --method=graph", 2, "takes no fixed values"),
    ],
)
def test_refusals(normals, words, status, cause):
    assert cause in refusal(
        "fit", save("x.npy", normals), "--model=gaussian", *words.split(), status=status
    )


def test_fixed_parameters_need_no_ridge(rng):
    spins = np.where(rng.random((100, 12)) < 0.3, 1, -1)
    result = report("fit", save("s.npy", spins), "--model=ising", "--fix=J=0")
    assert estimates(result)[:12] == pytest.approx(np.arctanh(spins.mean(0)), abs=1e-4)
