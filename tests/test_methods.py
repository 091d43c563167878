"""The other estimators, each against its own closed form or an independent optimizer."""

import exact
import ica
import numpy as np
import pytest
from scipy import optimize, stats
from scipy.special import gammaln, logsumexp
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
    warns,
)

GAMMA = ["--logp", "a*log(x) - b*x", "--params", "a=1,b=1", "--domain", "positive"]


def fit(method, *words):
    return report("fit", *words, "--method", method)


def assert_is_maximum_likelihood(result, family, rows, start=None, close=1e-5):
    theta, covariance = family.fit(rows, start)
    assert result["warnings"] == []
    assert estimates(result) == pytest.approx(theta, abs=close)
    assert standard_errors(result) == pytest.approx(np.diag(covariance) ** 0.5, rel=10 * close)
    assert result["log_z"] == pytest.approx(family.log_z(theta), abs=close)
    assert result["objective"] == pytest.approx(-family.log_likelihood(theta, rows), rel=close)


def test_mle_on_the_supreme_court():
    result = fit("mle", shared("tables/ising_scotus.csv"), "--model", "ising")
    known = read_csv(shared("tables/ising_scotus.mle.csv"))[:, 3]
    assert result["normalizer"] == "enumeration"
    assert estimates(result) == pytest.approx(known, abs=1e-4)
    assert result["log_z"] == pytest.approx(9.480486, abs=1e-4)


def test_mle_by_enumeration(rng):
    spins = rng.choice([-1, 1], (300, 4))
    assert_is_maximum_likelihood(
        fit("mle", save("s.npy", spins), "--model=ising"), exact.ising(4), spins
    )


def test_mle_of_angles(rng):
    rows = np.c_[(first := rng.vonmises(1, 3, 400)), rng.vonmises(first, 2)]
    assert_is_maximum_likelihood(
        fit("mle", save("x.npy", rows), "--model=torus"), exact.torus(2), rows
    )


def test_mle_of_counts(rng):
    family, y = (
        exact.Family(lambda y: np.c_[y, -gammaln(y + 1)], np.arange(200)),
        rng.poisson(5, 300),
    )
    formula = ["--logp=a*y - nu*lgamma(y+1)", "--params=a=0,nu=1", "--domain=count"]
    assert_is_maximum_likelihood(fit("mle", save_csv("y.csv", y=y), *formula), family, y, [1.6, 1])


@pytest.mark.parametrize(("where", "close"), [("--domain=0..3", 1e-5), ("--inside=0<x<3", 1e-3)])
def test_mle_of_a_truncated_gaussian(rng, where, close):
    x = stats.truncnorm.rvs(-1, 2, loc=1, size=500, random_state=rng).round(2)
    result = fit(
        "mle", save_csv("x.csv", x=x[x > 0]), "--logp=a*x + b*x^2", "--params=a=0,b=0", where
    )
    family = exact.line(lambda x: np.c_[x, x * x], 0, 3)
    assert_is_maximum_likelihood(result, family, x[x > 0], close=close)


@pytest.mark.parametrize("cols", [2, 3, 4])
def test_mle_on_spheres_by_closed_form_and_by_quadrature(rng, cols):
    rows = stats.vonmises_fisher(np.ones(cols) / cols**0.5, 8).rvs(200, random_state=rng)
    mu, kappa = stats.vonmises_fisher.fit(rows)
    closed = fit("mle", save("x.npy", rows), "--model=vmf")
    summed = fit("mle", "x.npy", "--model=linear", "--domain=sphere", "--covariance")
    assert (closed["normalizer"], summed["normalizer"]) == ("closed form", "quadrature")
    assert estimates(closed) == pytest.approx([kappa, *mu], rel=1e-6)
    assert estimates(summed) == pytest.approx(kappa * mu, rel=1e-6)
    assert standard_errors(closed)[0] ** 2 == pytest.approx(
        mu @ summed["covariance"] @ mu, rel=1e-4
    )
    for result in closed, summed:
        assert result["log_z"] == pytest.approx(kappa - stats.vonmises_fisher(mu, kappa).logpdf(mu))


def test_mle_with_a_pole_and_with_heavy_tails(rng):
    x = rng.gamma(0.3, 1e4, 500)
    shape, _, scale = stats.gamma.fit(x, floc=0)
    assert estimates(fit("mle", save_csv("x.csv", x=x), *GAMMA)) == pytest.approx(
        [shape - 1, 1 / scale], rel=1e-5
    )
    x = rng.standard_cauchy(500)
    result = fit(
        "mle",
        save_csv("x.csv", x=x),
        "--logp=-log1p(((x-m)/s)^2)",
        "--params=m=0,s=1",
        "--bounds=s>0",
    )
    assert estimates(result) == pytest.approx(stats.cauchy.fit(x), abs=1e-3)
    assert result["log_z"] == pytest.approx(np.log(np.pi * estimates(result)[1]), abs=1e-5)


@pytest.mark.parametrize("method", ["mle", "sm"])
def test_the_closed_form_of_a_gaussian(rng, method):
    x = rng.laplace(size=(500, 3)) @ rng.normal(size=(3, 3)) * [1, 100, 0.01] + 5
    result = fit(method, save("x.npy", x), "--model=gaussian")
    precision, upper = np.linalg.inv(np.cov(x.T, ddof=0)), np.triu_indices(3)
    assert estimates(result) == pytest.approx(np.r_[x.mean(0), precision[upper]], rel=1e-6)
    scores = (x - x.mean(0)) @ precision
    moves = np.c_[x, scores[:, upper[0]] * scores[:, upper[1]]]
    assert standard_errors(result) == pytest.approx(moves.std(0) / 499**0.5, rel=1e-4)


def test_theorem_3_for_mle_is_fishers_information(rng):
    x = rng.laplace(size=400)
    result = fit("mle", save("x.npy", x), "--model=gaussian", "--se=theorem3")
    assert standard_errors(result) == pytest.approx([x.std() / 20, 2**0.5 / x.var() / 20])


def test_mle_of_ica(rng):
    x, truth = ica.simulate(rng, 4000)
    result = fit("mle", save("x.npy", x), *ica.PAPERS)
    best = ica.maximum_likelihood(x, truth)
    assert ica.squared_error(estimates(result), best) < 0.02 * ica.squared_error(best, truth)
    assert result["log_z"] == pytest.approx(ica.log_z(estimates(result).reshape(4, 4)), abs=1e-3)


@pytest.mark.parametrize("model", ["--model=gaussian", "--logp=a*x0-b*x0^2 --params=a=0,b=1"])
def test_mle_of_a_mixture(rng, model):
    x = np.r_[rng.normal(0, 1, 300), rng.normal(3, 0.5, 200)]

    def loss(p):
        return -logsumexp(stats.norm.logpdf(x[:, None], p[:2], p[2:4]), 1, [p[4], 1 - p[4]]).sum()

    best = optimize.minimize(loss, [0, 3, 1, 0.5, 0.6], method="Nelder-Mead", tol=1e-7)
    result = fit("mle", save("x.npy", x), *model.split(), "-k", "1..3")
    assert result["log_likelihood"] == pytest.approx(-best.fun, abs=1e-3)
    assert result["components"][0]["weight"] == pytest.approx(best.x[4], abs=1e-3)


def test_mle_of_two_truncated_columns(rng):
    x = save("x.npy", np.abs(rng.normal(1, 1, (300, 2))))
    open_ended, closed = (
        fit("mle", x, "--model=gaussian", "--domain", d) for d in ("positive", "0..50")
    )
    assert estimates(open_ended) == pytest.approx(estimates(closed), abs=1e-4)


def test_mle_warns_of_a_tail_that_no_grid_holds(rng):
    formula = ["--logp=-a*log(x0+1)+b*x1+c*x2", "--params=a=3,b=0,c=0", "--given=none"]
    rows = np.c_[rng.zipf(1.5, 1000).clip(0, 5000) - 1, rng.integers(0, 2, (1000, 2))]
    assert warns(fit("mle", save("x.npy", rows), *formula, "--domain=binary,x0=count"), "not exact")


def test_importance_sampling_from_a_far_start(rng):
    x = rng.poisson(1000, 500)
    result = fit(
        "is", save("x.npy", x), "--logp=a*x0-lgamma(x0+1)", "--params=a=1", "--domain=count"
    )
    assert estimates(result) == pytest.approx(
        np.log(x.mean()), abs=0.3 * standard_errors(result)[0]
    )


def test_contrastive_divergence_says_what_its_chains_cannot_tell(rng):
    spins = rng.integers(0, 2, (300, 4))
    spins[:, 1] |= spins[:, 0]
    assert warns(fit("cd", save("s.npy", spins), "--model=ising"), "J[x0,x1]")
    save_csv("x.csv", x=np.r_[rng.normal(0, 1, 1500), rng.normal(30, 1, 500)])
    modes = [
        "--logp=log(p*exp(-x^2/2) + (1-p)*exp(-(x-b)^2/2))",
        "--params=p=.5,b=30",
        "--bounds=0<p<1",
    ]
    assert warns(fit("cd", "x.csv", *modes), "have no standard error: p.")
    bounded = ["--logp=-a*x0", "--params=a=1", "--domain=positive", "--bounds=a>=0.8"]
    assert warns(fit("cd", save("x.npy", rng.exponential(2, 300)), *bounded), "at a bound")


def test_importance_sampling_on_given_rows(rng):
    x, y = rng.gamma(3, 1, 400), rng.exponential(4, 3000)
    for name, rows in ("x.csv", x), ("y.csv", y):
        save_csv(name, x=rows, log_n=stats.expon.logpdf(rows, scale=4))
    result = fit("is", "x.csv", *GAMMA, "--noise-file=y.csv", "--noise-log-density=log_n")
    family = exact.Family(
        lambda x: np.c_[np.log(x), -x], y, -stats.expon.logpdf(y, scale=4) - np.log(3000)
    )
    theta, covariance = family.fit(x, [2, 1])
    assert estimates(result) == pytest.approx(theta, abs=1e-6)
    assert result["log_z"] == pytest.approx(family.log_z(theta), abs=1e-6)
    assert result["effective_sample_size"] == pytest.approx(1 / (family.chances(theta) ** 2).sum())
    assert (standard_errors(result) > np.diag(covariance) ** 0.5).all()


def test_uneven_importance_weights_get_a_warning(rng):
    x = save("x.npy", rng.normal(size=(400, 6)))
    assert warns(fit("is", x, "--model=gaussian", "--noise=uniform", "--nu=5"), "uneven")
    assert fit("is", x, "--model=gaussian", "--nu=20")["warnings"] == []


def test_score_matching_of_ica_follows_the_paper(rng):
    x, truth = ica.simulate(rng, 2000)
    root = np.linalg.cholesky(x.T @ x / len(x))
    z = np.linalg.solve(root, x.T).T

    def losses(flat):
        unmixing = flat.reshape(4, 4) @ root
        t = np.tanh(10 * z @ unmixing.T)
        return ((t @ unmixing) ** 2).sum(1) - 10 * 2**0.5 * (1 - t * t) @ (unmixing**2).sum(1)

    result = fit("sm", save("x.npy", x), *ica.PAPERS)
    ours = estimates(result)
    assert result["objective"] == pytest.approx(losses(ours).sum())
    assert optimize.minimize(lambda b: losses(b).sum(), ours).x == pytest.approx(ours, abs=1e-4)
    assert ica.squared_error(ours, truth) < 0.1 * (truth**2).sum()


def test_score_matching_on_a_sphere(rng):
    """Mardia, Kent and Laha (2016): η = (d − 1) (I − mean x xᵀ)⁻¹ mean x."""
    x = stats.vonmises_fisher([0, 0.6, 0.8], 5).rvs(300, random_state=rng)
    kappa, *mu = estimates(fit("sm", save("x.npy", x), "--model=vmf"))
    eta = 2 * np.linalg.solve(np.eye(3) - x.T @ x / 300, x.mean(0))
    assert kappa * np.array(mu) == pytest.approx(eta, abs=1e-4)


def truncated(rng, count):
    return stats.truncnorm.rvs(-0.5, 1.5, loc=0.5, size=count, random_state=rng)


# Rows, the model, and its true parameters.
CONTINUOUS = {
    "gamma": (
        lambda rng, n: rng.gamma(0.7, 500, n),
        "--logp=a*log(x0)-b*x0 --params=a=1,b=1 --domain=positive",
        [-0.3, 0.002],
    ),
    "beta": (
        lambda rng, n: rng.beta(0.6, 2, n),
        "--logp=a*log(x0)+b*log(1-x0) --params=a=0,b=0 --domain=0..1",
        [-0.4, 1],
    ),
    "cut": (truncated, "--logp=a*x0-b*x0^2 --params=a=0,b=0 --domain=0..2", [0.5, 0.5]),
    "framed": (
        lambda rng, n: stats.truncnorm.rvs(-1, np.inf, 1, size=n, random_state=rng),
        "--model=gaussian --domain=positive",
        [1, 1],
    ),
    "t": (
        lambda rng, n: 9 + 2 * rng.standard_t(3, n),
        "--logp=-2*log1p(((x0-m)/s)^2/3) --params=m=0,s=1 --bounds=s>0",
        [9, 2],
    ),
    "circle": (
        lambda rng, n: rng.vonmises(3, 2, n),
        "--model=torus",
        [2 * np.cos(3), 2 * np.sin(3)],
    ),
    "sphere": (
        lambda rng, n: stats.vonmises_fisher([0, 0.6, 0.8], 5).rvs(n, random_state=rng),
        "--model=linear --domain=sphere",
        [0, 3, 4],
    ),
}
COUPLINGS = np.array([0.3, -0.2, 0, 0.5, -0.4, 0.2])
OTHERS = {
    "region": (truncated, "--logp=a*x0-b*x0^2 --params=a=0,b=0 --inside=0<x0<2", [0.5, 0.5]),
    "counts": (
        lambda rng, n: rng.poisson(3, n),
        "--logp=a*x0-b*lgamma(x0+1) --params=a=0,b=1 --domain=count",
        [np.log(3), 1],
    ),
    "spins": (
        lambda rng, n: rng.choice(exact.spins(3), n, p=exact.ising(3).chances(COUPLINGS)),
        "--model=ising",
        COUPLINGS,
    ),
}


@pytest.mark.parametrize("name", CONTINUOUS)
def test_score_matching_is_consistent(rng, name):
    draw, options, truth = CONTINUOUS[name]
    x = save("x.npy", draw(rng, 20000))
    result, best = fit("sm", x, *options.split()), fit("mle", x, *options.split())
    assert (np.abs(estimates(result) - truth) < 3.5 * standard_errors(result)).all()
    assert (standard_errors(result) < 2.5 * standard_errors(best)).all()
    assert result["log_z"] is None


@pytest.mark.parametrize("name", CONTINUOUS | OTHERS)
def test_contrastive_divergence_is_near_maximum_likelihood(rng, name):
    draw, options, _ = (CONTINUOUS | OTHERS)[name]
    x = save("x.npy", draw(rng, 4000))
    result, best = fit("cd", x, *options.split()), fit("mle", x, *options.split())
    assert (np.abs(estimates(result) - estimates(best)) < 1.5 * standard_errors(best)).all()
    assert result["warnings"] == []
    assert [result["objective"], result["log_z"], result["parameters"][0]["se"]] == [None] * 3


def test_contrastive_divergence_takes_frequencies_and_any_threads(rng):
    spins, counts = exact.spins(3), rng.multinomial(10000, exact.ising(3).chances(COUPLINGS))
    save_csv("x.csv", a=spins[:, 0], b=spins[:, 1], c=spins[:, 2], n=counts)
    one, two = (fit("cd", "x.csv", "--model=ising", "--weights=n", "--threads", t) for t in (1, 2))
    assert one == two
    assert estimates(one) == pytest.approx(COUPLINGS, abs=0.05)


def test_longer_chains_come_nearer_to_maximum_likelihood(rng):
    """Under a wrong model the two aim at different points."""
    x = save("x.npy", rng.vonmises(0, 20, 1000) + 2 * (rng.random(1000) < 0.2))
    best = estimates(fit("mle", x, "--model=torus"))
    short, long = (
        estimates(fit("cd", x, "--model=torus", "--steps", n, "--leapfrogs", 2)) for n in (1, 10)
    )
    assert np.abs(long - best).max() < np.abs(short - best).max() / 3


@pytest.mark.slow
@pytest.mark.parametrize(("method", "limit"), [("cd", 1.5), ("is", 1.5), ("sm", 80)])
def test_the_ica_problem_with_each_methods_defaults(rng, method, limit):
    ratios = []
    for _ in range(15):
        x, truth = ica.simulate(rng, 4000)
        error = ica.squared_error(estimates(fit(method, save("x.npy", x), *ica.PAPERS)), truth)
        ratios.append(error / ica.squared_error(ica.maximum_likelihood(x, truth), truth))
    assert np.median(ratios) < limit


@pytest.mark.parametrize("method", ["mle", "is", "cd", "sm"])
def test_every_method_names_what_is_not_identified_and_can_be_sampled(rng, method):
    save_csv("x.csv", x=rng.gamma(3, 1, 500))
    twice = fit(
        method, "x.csv", "--logp=a*log(x) - b*x - c*x", "--params=a=1,b=1,c=1", "--domain=positive"
    )
    assert warns(twice, "not identified, and have no standard error: b, c.")
    a, b = estimates(fit(method, "x.csv", *GAMMA, "-o", "m.json", "--plot", "p.png"))
    run("sample", "m.json", "-o", "s.csv")
    assert stats.kstest(read_csv("s.csv")[:, 0], stats.gamma(a + 1, scale=1 / b).cdf).pvalue > 0.001


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (
            "--method=em --model=gaussian",
            "the methods are auto, nce, mle, mcmle, pl, graph, is, cd and sm",
        ),
        ("--method=mle --model=gaussian --nu=3", "takes no noise"),
        ("--method=mle --model=ica --units=7", "has none in closed form"),
        ("--method=cd --model=gaussian -k2", "cannot fit a mixture"),
        ("--method=cd --model=ica --restarts=5", "has no objective"),
        ("--method=is --model=gaussian --se=theorem3", "Theorem 3"),
        ("--method=nce --model=gaussian --leapfrogs=5", "are for cd"),
        ("--method=sm --logp=-x0 --domain=count", "derivatives in x"),
        ("--method=sm --logp=-x0 --inside=x0>-1", "a term that vanishes at the boundary"),
        ("--method=sm --logp=-a*(x0-3)^2 --params=a=1 --domain=radians", "not periodic in 'x0'"),
        ("--method=sm --logp=-sqrt(x0^2)/s --params=s=1", "second derivatives in x"),
        ("--method=sm --logp=-abs(x0-m) --params=m=1", "abs, min and max"),
    ],
)
def test_a_method_says_what_it_lacks(rng, options, cause):
    assert cause in refusal(
        "fit", save("x.npy", rng.poisson(3, (50, 6))), *options.split(), status=2
    )
