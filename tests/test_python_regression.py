"""Regressions and their analysis in Python, which follow statsmodels."""

import jax
import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from scipy import special, stats
from test_regression import corrected_errors

import nce

POISSON = {"logp": "y*eta - lgamma(y+1)", "domain": "count"}


@pytest.fixture
def frame(rng):
    x, z = rng.normal(size=(2, 300))
    kind = pd.Categorical(rng.choice([*"abc"], 300))
    y = rng.poisson(np.exp(1 + 0.5 * x))
    return pd.DataFrame({"y": y, "x": x, "z": z, "kind": kind}, np.arange(300) * 3)


def test_the_members_of_statsmodels(frame):
    fit = nce.fit(frame, **POISSON, linear="eta ~ kind + x", se="hessian")
    peer = smf.poisson("y ~ kind + x", frame).fit(disp=0)
    for name in ("params", "bse", "tvalues", "pvalues", "llf", "aic", "bic", "nobs"):
        assert np.array(getattr(fit, name)) == pytest.approx(np.array(getattr(peer, name)), 1e-3)
    for name in ("cov_params", "conf_int"):
        assert getattr(fit, name)().values == pytest.approx(getattr(peer, name)().values, 1e-3)
    new = frame[["x", "kind"]].head(5)
    pd.testing.assert_series_equal(fit.predict(new), peer.predict(new), check_names=False)
    assert fit.predict().values == pytest.approx(peer.predict(), 1e-5)
    theirs = peer.wald_test(np.eye(4)[1:3], scalar=True)
    for hypothesis in ("eta[kind=b] = 0, eta[kind=c] = 0", np.eye(4)[1:3]):
        ours = fit.wald_test(hypothesis)
        assert (ours.statistic, ours.pvalue, ours.df) == pytest.approx(
            (theirs.statistic, theirs.pvalue, 2), 1e-3
        )
    ratio = fit.derive("ratio = exp(eta[x])").loc["ratio"]
    assert ratio.se == pytest.approx(np.exp(peer.params.x) * peer.bse.x, 1e-3)
    assert list(fit.predict_interval(new)) == ["mean", "lower", "upper"]
    assert stats.kstest(fit.residuals(), "norm").pvalue > 0.01
    assert fit.sample(given=new).index.equals(new.index)
    assert fit.check_of_fit.pvalue > 0.01


def test_groups_as_an_array(frame, rng):
    groups = rng.choice([*"abcdefghijklmnopqrst"], 300)
    fit = nce.fit(frame, **POISSON, linear="eta ~ x", groups=groups, test="eta[x]=0.5")
    errors = corrected_errors(smf.poisson("y ~ x", frame).fit(disp=0), groups)
    assert fit.df.between(1, 19).all()
    ends = stats.t.interval(0.95, fit.df, fit.params, errors)
    assert fit.conf_int().values.T == pytest.approx(np.array(ends), 1e-4)
    gap = abs(fit.params.iloc[1] - 0.5) / errors.x
    assert fit.tests.wald_p.iloc[0] == pytest.approx(2 * stats.t.sf(gap, fit.df.iloc[1]), 1e-3)


@pytest.mark.parametrize(
    "adapt", [lambda f: f(special), lambda f: nce.from_jax(f(jax.scipy.special))]
)
def test_a_function_takes_covariates(frame, adapt):
    logp = adapt(lambda lib: lambda y, x, a, w: y * (a + x @ w) - lib.gammaln(y + 1))
    settings = {"params": {"a": 0, "w": np.zeros(2)}, "given": ["z", "x"], "domain": "count"}
    fit = nce.fit(frame, logp=logp, columns=["y"], **settings)
    peer = smf.poisson("y ~ z + x", frame).fit(disp=0)
    assert fit.params.values == pytest.approx(peer.params.values, abs=1e-4)
    assert fit.bse.values == pytest.approx(corrected_errors(peer, np.arange(300)).values, 1e-3)
    fit.save("m.json")
    assert nce.load("m.json", logp=logp).predict(frame).values == pytest.approx(
        peer.predict(), 1e-3
    )
    simpler = nce.fit(frame, **POISSON, linear="eta ~ x")
    table = nce.compare({"both": fit, "x": simpler})
    assert table.aic.to_dict() == pytest.approx({"both": peer.aic, "x": simpler.aic})
    assert table.aic.is_monotonic_increasing


def test_a_function_with_a_kink_or_an_edge(rng):
    x = rng.laplace(5e4, 1e3, 501)
    fit = nce.fit(x, logp=lambda x, m, s: -np.abs(x - m) / s, params={"m": 0, "s": 1})
    scale = np.abs(x - np.median(x)).mean()
    assert fit.params.values == pytest.approx([np.median(x), scale], abs=5)
    assert fit.bse.values == pytest.approx([scale / 501**0.5] * 2, 0.15)

    def weibull(x, c, m, s):
        z = np.maximum(x - m, 1e-9)
        return (c - 1) * np.log(z) - (z / s) ** c

    x = 90 + 60 * rng.weibull(3.5, 500)
    guarded = nce.fit(x, logp=weibull, params={"c": 1, "m": 0, "s": 1})
    plain = nce.fit(x, logp="(c-1)*log(x-m) - ((x-m)/s)^c", params={"c": 1, "m": 0, "s": 1})
    assert guarded.params.values == pytest.approx(
        stats.weibull_min.fit(x, 3.5, loc=90, scale=60), 0.005
    )
    assert guarded.bse.values == pytest.approx(plain.bse.values, 0.02)


def test_compare_of_joint_densities(rng):
    x = rng.gamma(2, 1, 300)
    gamma = nce.fit(x, logp="(a-1)*log(x) - b*x", params="a=1,b=1", domain="positive")
    assert list(nce.compare(["gaussian", gamma], nu=50).index) == [1, 0]
    with pytest.raises(nce.UsageError, match="no response"):
        gamma.predict(x)
