"""Formulas from rough start values, against exact maximum likelihood."""

import numpy as np
import pytest
from scipy import optimize, special, stats
from support import (
    NCE,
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

from experiments import families

GEV = "-(1+1/k)*log(1+k*(x-m)/s)-(1+k*(x-m)/s)^(-1/k)"
WEIBULL = "(c-1)*log(x-m)-((x-m)/s)^c"
NORMAL = "-((x-m)/s)^2/2"


def words(x, formula, parameters, *options):
    columns = x if isinstance(x, dict) else {"x": x}
    return "fit", save_csv("x.csv", **columns), "--logp", formula, "--params", parameters, *options


def fit(*arguments):
    return report(*words(*arguments))


def assert_near(result, best, limit=0.05):
    assert np.abs((estimates(result) - best) / standard_errors(result)).max() < limit


# The answers are SciPy's, with standard errors from the inverse Hessian.
@pytest.mark.parametrize(
    ("name", "model", "best", "errors"),
    [
        (
            "weibull",
            "(k-1)*log(x)-(x/lam)^k k=1,lam=1 --domain=positive",
            [0.4955, 304.9],
            [0.0086, 14.5],
        ),
        (
            "incomes",
            "-log(x)-(log(x)-mu)^2/(2*s^2) mu=0,s=1 --domain=positive",
            [10.78, 0.7001],
            [0.016, 0.011],
        ),
        (
            "counts",
            "x*log(lam)-nu*lgamma(x+1) lam=1,nu=1 --domain=count",
            [np.exp(10.3), 1.944],
            [9800, 0.062],
        ),
        (
            "shares",
            "(a-1)*log(x)+(b-1)*log(1-x) a=1,b=1 --domain=0..1",
            [2.563, 0.1516],
            [0.35, 0.0093],
        ),
        ("maxima", f"{GEV} m=25,s=10,k=0.1", [25.53, 7.98, -0.2342], [0.52, 0.37, 0.043]),
        (
            "excesses",
            "-(1+1/k)*log(1+k*x/s) s=1,k=0.1 --domain=positive",
            [10.07, -0.2005],
            [0.62, 0.043],
        ),
        ("lifetimes", f"{WEIBULL} c=2,m=90,s=60", [3.365, 89.16, 61.63], [0.42, 6.1, 6.5]),
        (
            "lifetimes",
            f"{WEIBULL.replace('(x-m)', '(max(x-m,1e-9))')} c=2,m=90,s=60",
            [3.365, 89.16, 61.63],
            [0.42, 6.1, 6.5],
        ),
        (
            "lifetimes",
            f"{WEIBULL} c=2,m=90,s=60 --inside=x>m",
            [3.365, 89.16, 61.63],
            [0.42, 6.1, 6.5],
        ),
        (
            "skewed",
            f"{NORMAL}+log(pnorm(al*(x-m)/s)) m=0,s=1,al=0",
            [170.2, 9.729, 4.047],
            [0.33, 0.4, 0.57],
        ),
        ("visits", "x*log(l)-lgamma(x+1) l=1 --domain=count:1..inf", [1.468], [0.071]),
        (
            "logistic",
            "y*(a+b*x) a=0,b=0 --domain=x=0..1,y=binary --given=x",
            [-1.072, 2.958],
            [0.19, 0.36],
        ),
        ("line", "-(y-b*x)^2/(2*s^2) b=0,s=1 --given=x", [2.047, 0.953], [0.042, 0.03]),
    ],
)
def test_textbook_densities(name, model, best, errors):
    formula, parameters, *options = model.split()
    path = shared(f"../cases/formulas/{name}.csv")
    if not path.exists():
        pytest.skip("the cases are not beside the data")
    result = report(
        "fit", path, "--logp", formula, "--params", parameters, *options, "--se=hessian"
    )
    assert_near(result, best)
    assert standard_errors(result) == pytest.approx(errors, rel=0.03)


@pytest.mark.slow
@pytest.mark.parametrize("family", families.FAMILIES, ids=lambda family: family.name)
def test_a_family_of_scipy_at_three_scales(family):
    for status, gap in families.gaps(NCE, family, seed=16):
        assert status == 0
        assert gap < families.WITHIN


@pytest.mark.parametrize("method", ["nce", "is"])
def test_other_methods_start_from_the_likelihood(rng, method):
    x = 300 * rng.weibull(0.5, 500)
    result = fit(x, "(k-1)*log(x)-(x/s)^k", "k=1,s=1", "--domain=positive", "--method", method)
    assert_near(result, stats.weibull_min.fit(x, floc=0)[::2], 0.2)


def test_three_columns_of_unlike_scales(rng):
    x, y, z = rng.exponential(1e4, 400), rng.normal(500, 3, 400), rng.rayleigh(1e-3, 400)
    formula = "-x/a-((y-m)/s)^2/2+log(z)-(z/b)^2/2"
    result = fit({"x": x, "y": y, "z": z}, formula, "a=1,m=0,s=1,b=1", "--domain=positive,y=real")
    assert result["method"] == "mcmle"
    assert_near(result, [x.mean(), y.mean(), y.std(), np.mean(z**2 / 2) ** 0.5], 0.2)


def test_two_columns(rng):
    x = rng.normal(0, 2, 500)
    y = x**2 + rng.normal(0, 0.3, 500)
    result = fit({"x": x, "y": y}, "-(x/s)^2/2-((y-b*x^2)/t)^2/2", "s=1,b=0,t=1")
    b = x**2 @ y / np.sum(x**4)
    s, t = np.mean(x**2) ** 0.5, np.mean((y - b * x**2) ** 2) ** 0.5
    assert_near(result, [s, b, t])
    assert result["log_z"] == pytest.approx(np.log(2 * np.pi * s * t), abs=1e-4)


def test_a_scale_keeps_the_sign_of_its_start(rng):
    x = rng.gumbel(0, 1, 500)
    result = fit(-x, "-(x-m)/s-exp(-(x-m)/s)", "m=0,s=1")
    assert_near(result, stats.gumbel_r.fit(-x))


def test_a_mixture_in_the_formula_avoids_spikes(rng):
    x = 1000 * np.r_[rng.normal(0, 1, 700), rng.normal(8, 0.5, 300)]
    formula = "log(w/s*exp(-((x-m)/s)^2/2)+(1-w)/t*exp(-((x-n)/t)^2/2))"
    found = estimates(fit(x, formula, "w=0.5,m=0,s=1,n=1,t=1"))[1:]
    parts = [x[:700].mean(), x[:700].std(), x[700:].mean(), x[700:].std()]
    assert np.sort(found) == pytest.approx(np.sort(parts), 0.01)


def test_an_edge_on_the_last_row_has_no_standard_error(rng):
    x = 3 + rng.exponential(2, 500)
    result = fit(x, "-(x-m)/s", "m=0,s=1", "--inside=x>=m", "--se=hessian")
    assert estimates(result) == pytest.approx([x.min(), x.mean() - x.min()], 1e-3)
    assert [p["se"] for p in result["parameters"]] == [None, pytest.approx(2 / 500**0.5, 0.1)]
    assert warns(result, "not regular, and have no standard error: m.")


def test_an_edge_that_the_density_meets_steeply(rng):
    x = 10 + rng.gamma(1.5, 2, 1000)
    result = fit(x, "(a-1)*log(x-m)-(x-m)/s", "a=1,m=0,s=1")
    assert estimates(result) == pytest.approx(stats.gamma.fit(x, 1.5, loc=9.99, scale=2), 0.01)
    assert [p["se"] is None for p in result["parameters"]] == [False, True, False]


def test_a_likelihood_with_no_maximum_is_refused(rng):
    model = words(10 + rng.gamma(0.5, 2, 500), "(a-1)*log(x-m)-(x-m)/s", "a=1,m=0,s=1")
    assert "no maximum" in refusal(*model)
    assert estimates(report(*model, "--fix=m=10")) == pytest.approx([0.5, 10, 2], 0.2)


def test_a_maximum_where_z_ends(rng):
    x = rng.laplace(size=500)
    result = fit(x, "a*x^2+b*x^4", "a=-1,b=-1")
    assert estimates(result) == pytest.approx([-0.5 / np.mean(x**2), 0], abs=1e-3)
    assert warns(result, "not regular, and have no standard error: b.")


@pytest.mark.parametrize(
    ("model", "names"),
    [
        (["--logp=k*cos(x0-m)", "--params=k=1,m=0", "--domain=circle"], [0]),
        (["--model=torus"], [0, 1]),
        (["--model=vmf"], [0]),
    ],
)
def test_a_tight_von_mises(rng, model, names):
    x = rng.normal(2, 1e7**-0.5, 1000)
    rows = np.c_[np.cos(x), np.sin(x)] if "--model=vmf" in model else x
    result = report("fit", save("x.npy", rows), *model)
    assert result["warnings"] == []
    assert np.linalg.norm(estimates(result)[names]) == pytest.approx(1 / x.var(), 0.01)
    assert np.linalg.norm(standard_errors(result)[names]) == pytest.approx(1e7 / 500**0.5, 0.15)


@pytest.mark.parametrize("kappa", [1e3, 1e4, 1e5])
@pytest.mark.slow
def test_fisher_bingham_on_a_tight_cluster(kappa):
    rows = stats.vonmises_fisher([0, 0, 1], kappa).rvs(1000, random_state=1)
    result = report("fit", save("x.npy", rows), "--model=fisher-bingham")
    b, a = estimates(result)[:3], np.zeros((3, 3))
    a[np.triu_indices(3)] = estimates(result)[3:]
    share, around = np.meshgrid((np.arange(2000) + 0.5) / 2000, np.arange(500) * np.pi / 250)
    down = np.pi * share**2
    x = np.stack([np.sin(down) * np.cos(around), np.sin(down) * np.sin(around), np.cos(down)], -1)
    log_p = x @ b + (x @ (a + np.triu(a, 1).T) * x).sum(-1)
    cells = np.sin(down) * share * 4 * np.pi**2 / share.size
    assert result["log_z"] == pytest.approx(special.logsumexp(log_p, b=cells), abs=0.01)
    simpler = stats.vonmises_fisher(*stats.vonmises_fisher.fit(rows)).logpdf(rows).sum()
    assert simpler - 0.5 < result["log_likelihood"] < simpler + 10


def test_whole_numbers_are_counts_only_if_the_user_says_so(rng):
    x = rng.poisson(1.5, 500)
    model = words(x[x > 0], "x*log(l)-lgamma(x+1)", "l=1")
    message = refusal(*model, "--domain=1..inf")
    assert "count:1..inf" in message
    assert "real:1..inf" in message
    best = optimize.brentq(lambda rate: rate / -np.expm1(-rate) - x[x > 0].mean(), 0.1, 9)
    assert_near(report(*model, "--domain=count:1..inf"), best)
    assert estimates(report(*model, "--domain=real:1..inf")) < 0.8 * best
    ages = rng.normal(40, 10, 1000).round()
    result = fit(ages, NORMAL, "m=0,s=1")
    assert_near(result, [ages.mean(), ages.std()])
    assert result["check_of_fit"]["p"] > 0.01


def test_counts_in_other_ranges(rng):
    x = rng.binomial(20, 0.3, 300)
    result = fit(x, "x*t-lgamma(x+1)-lgamma(21-x)", "t=0", "--domain=count:0..20")
    assert_near(result, special.logit(x.mean() / 20))
    x = stats.dlaplace.rvs(0.5, size=300, random_state=1)
    result = fit(x, "-a*abs(x)", "a=1", "--domain=count:-inf..inf", "-o", "m.json")
    assert_near(result, np.arcsinh(1 / np.abs(x).mean()))
    run("sample", "m.json", "-n", 20000, "-o", "s.csv")
    expected = stats.dlaplace.pmf(-1, *estimates(result))
    assert np.mean(read_csv("s.csv") == -1) == pytest.approx(expected, abs=0.01)
    x = rng.zipf(1.5, 1000)
    best = optimize.minimize_scalar(lambda a: -stats.zipf.logpmf(x, a).sum(), bounds=(1.1, 3)).x
    assert_near(fit(x, "-a*log(x)", "a=1", "--domain=count:1..inf"), best)


def test_the_log_of_a_normal_tail_stays_finite(rng):
    run(*words(rng.normal(size=50), "log(pnorm(x))-a*x^2", "a=1", "--fix=a=1", "-o", "m.json"))
    x = np.array([0, -5, -24.9, -25.1, -40, -1e3, 9])
    run("predict", "m.json", save_csv("new.csv", x=x), "-o", "p.csv")
    expected = special.log_ndtr(x) - x**2 - np.log(np.pi**0.5 / 2)
    assert read_csv("p.csv")[:, 0] == pytest.approx(expected, 1e-8)


def test_a_closed_form_is_used_unless_noise_is_asked_for(rng):
    x = rng.normal(size=(500, 12))
    result = report("fit", save("x.npy", x), "--model=gaussian")
    exact = stats.multivariate_normal(x.mean(0), np.cov(x.T, ddof=0)).logpdf(x).sum()
    assert (result["method"], result["normalizer"]) == ("mle", "closed form")
    assert result["log_likelihood"] == pytest.approx(exact, abs=1e-6)
    assert result["aic"] == pytest.approx(2 * 90 - 2 * exact)
    assert result["bic"] == pytest.approx(np.log(500) * 90 - 2 * exact)
    assert report("fit", "x.npy", "--model=gaussian", "--nu=5")["method"] == "nce"


def test_samples_follow_a_pole(rng):
    result = fit(
        rng.beta(2, 0.3, 500),
        "(a-1)*log(x)+(b-1)*log(1-x)",
        "a=1,b=1",
        "--domain=0..1",
        "-o",
        "m.json",
    )
    assert report("sample", "m.json", "-n", 20000, "-o", "s.csv")["sampler"] == "exact"
    assert stats.kstest(read_csv("s.csv")[:, 0], stats.beta(*estimates(result)).cdf).pvalue > 0.001
