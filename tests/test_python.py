"""nce.fit, against closed forms and against the command."""

import multiprocessing
import os
import pickle
import signal
import subprocess
import sys
import threading
from pathlib import Path

import joblib
import numpy as np
import pandas as pd
import pytest
from PIL import Image
from scipy import special, stats
from support import estimates, read_csv, report, run, save, save_csv, standard_errors

import nce

FORMULA = "(a-1)*log(x) - b*x"
GAMMA = {"params": {"a": 1, "b": 1}, "domain": "positive"}
WORDS = ["--logp", FORMULA, "--params=a=1,b=1", "--domain=positive"]


def gamma(x, a, b):
    return (a - 1) * np.log(x) - b * x


def gamma_scores(x, a, b):
    return np.log(x), -x


@pytest.fixture
def x(rng):
    return rng.gamma(3, 0.5, 500)


def test_a_formula_gives_maximum_likelihood(x):
    fit = nce.fit(x, logp=FORMULA, covariance=True, **GAMMA)
    a, _, scale = stats.gamma.fit(x, floc=0)
    assert list(fit.params.index) == ["a", "b"]
    assert np.all(abs(fit.params - [a, 1 / scale]) < 0.2 * fit.se)
    a, b = fit.params
    assert fit.log_z == pytest.approx(special.gammaln(a) - a * np.log(b), abs=0.01)
    assert np.allclose(fit.log_density(x), stats.gamma.logpdf(x, a, scale=1 / b), atol=0.01)
    assert np.allclose(fit.conf_int(0.1).T, stats.t.interval(0.9, len(x) - 1, fit.params, fit.se))
    assert np.allclose(np.diag(fit.cov_params()), fit.bse**2)
    assert stats.kstest(fit.sample(2000)["x"], stats.gamma(a, scale=1 / b).cdf).pvalue > 0.001


def test_python_and_the_command_share_numbers_files_and_reports(x):
    fit = nce.fit(x, logp=FORMULA, seed=7, **GAMMA)
    words = ["fit", save_csv("x.csv", x=x), *WORDS, "--seed=7"]
    result = report(*words, "-o", "command.json", "--plot=command.png")
    assert list(fit.params) == list(estimates(result))
    assert list(fit.se) == list(standard_errors(result))
    assert fit.summary() == run(*words).stdout
    assert fit.plot().png == Path("command.png").read_bytes()
    fit.save("python.json")
    assert Path("python.json").read_bytes() == Path("command.json").read_bytes()
    loaded = nce.load("command.json")
    assert loaded.summary() == fit.summary()
    assert loaded.plot(data=x).png == fit.plot().png
    run("predict", "python.json", "x.csv", "-o", "out.csv")
    assert np.allclose(read_csv("out.csv")[:, 0], loaded.log_density(x))


def test_layouts_give_one_result(rng):
    values = np.round(8 * rng.normal(size=(300, 2)))
    wide = np.repeat(values, 2, 1)
    expected = nce.fit(values, "gaussian", nu=5).params
    layouts = [
        np.asfortranarray(values),
        wide[:, ::2],
        values[::-1].copy()[::-1],
        values.astype(">f4"),
        values.astype("i2"),
        values.astype(np.longdouble),
        values.tolist(),
        pd.DataFrame(values),
        pd.DataFrame({"x0": values[:, 0].astype(int), "x1": pd.array(values[:, 1], "Float32")}),
        save("values.npy", values),
    ]
    for data in layouts:
        assert nce.fit(data, "gaussian", nu=5).params.equals(expected)


PEAK = """
import resource, numpy as np, pandas as pd, nce
features = np.random.default_rng(1).standard_normal((200_000, 256), np.float32)
nce.DeepClustering(method="kmeans").fit(features[:50])
before = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
for data in (features, features[:, ::2], pd.DataFrame(features, copy=False)):
    features[::2, :2] += 50
    nce.DeepClustering(method="kmeans", restarts=1).fit(data)
print(1024 * (resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - before) / features.nbytes)
"""


def test_features_are_not_copied():
    """The smallest copy would add half of their size to the peak."""
    assert float(subprocess.check_output([sys.executable, "-c", PEAK])) < 0.4


def test_a_frame_keeps_its_names_and_says_what_it_leaves_out(rng):
    frame = pd.DataFrame({"höhe": rng.normal(5, 1, 200), "kind": ["a", "b"] * 100})
    frame.loc[3, "höhe"] = None
    with pytest.warns(nce.FitWarning) as caught:
        fit = nce.fit(frame, "gaussian")
    assert "'kind' holds two words" in str(caught[0].message)
    assert {warning.filename for warning in caught} == {__file__}
    assert fit.nobs == 199
    assert fit.params["mu[höhe]"] == pytest.approx(frame["höhe"].mean(), abs=0.02)
    assert list(fit.sample(3)) == ["höhe"]
    with pytest.raises(nce.InputError, match="row 2 has '#DIV/0!'"):
        nce.fit({"x": [1.0, "#DIV/0!", 3.0]}, "gaussian")


def test_weights_as_an_array(rng):
    values, counts = rng.normal(size=100), rng.integers(1, 5, 100)
    fit = nce.fit(values, "gaussian", weights=counts, method="mle")
    assert fit.params.iloc[0] == pytest.approx(np.average(values, weights=counts))


@pytest.mark.parametrize(
    ("options", "kind", "message"),
    [
        ({}, nce.UsageError, "either a model"),
        ({"model": "gaussian", "k": -1}, nce.UsageError, "whole number"),
        ({"model": "gaussian", "k": range(1, 9, 2)}, nce.UsageError, "a range"),
        ({"model": "gaussian", "columns": ["y"]}, nce.InputError, "no column 'y'"),
        ({"model": "gaussian", "noise_rows": "absent.csv"}, OSError, "absent.csv"),
        ({"model": "gaussian", "device": "abacus"}, ValueError, "abacus"),
        ({"logp": lambda x, a: a, "params": {"a": 1}}, nce.UsageError, "logp has the shape"),
    ],
)
def test_statuses_become_exceptions(x, options, kind, message):
    with pytest.raises(kind, match=message):
        nce.fit(x, **options)


def adapted(kind):
    if kind == "torch":
        torch = pytest.importorskip("torch")
        return nce.from_torch(lambda x, a, b: (a - 1) * torch.log(x) - b * x)
    if kind == "jax":
        jax = pytest.importorskip("jax")
        return nce.from_jax(lambda x, a, b: (a - 1) * jax.numpy.log(x) - b * x)
    return gamma if kind == "differences" else nce.Function(gamma, gamma_scores)


@pytest.mark.parametrize(
    "kind", ["differences", "scores", pytest.param("torch", marks=pytest.mark.slow), "jax"]
)
def test_a_function_agrees_with_its_formula(x, kind):
    formula, function = (nce.fit(x, logp=logp, **GAMMA) for logp in (FORMULA, adapted(kind)))
    print(kind, abs(function.params - formula.params).max())
    assert np.allclose(function.params, formula.params, rtol=0, atol=1e-4)
    assert np.allclose(function.se, formula.se, rtol=1e-4)
    assert np.allclose(function.log_density(x), formula.log_density(x), atol=1e-4)
    assert function.sample(2000)["x"].mean() == pytest.approx(x.mean(), abs=0.08)


def test_array_parameters_in_a_mixture_that_is_saved(rng):
    centres = np.array([[0, 0], [5, 3]])
    rows = centres[(np.arange(600) % 3 == 0).astype(int)] + rng.normal(size=(600, 2))

    def logp(x, mu):
        return -((x - mu) ** 2).sum(1) / 2

    own = nce.Function(logp, lambda x, mu: x - mu)
    fit = nce.fit(rows, logp=own, params={"mu": [1, 1]}, k=2, nu=30)
    assert list(fit.params.index) == ["0:mu_0", "0:mu_1", "1:mu_0", "1:mu_1"]
    assert np.all(abs(fit.params - centres.ravel()) < 4 * fit.se)
    fit.save("model.json")
    with pytest.raises(nce.UsageError, match="as logp"):
        nce.load("model.json").posterior(rows)
    assert np.array_equal(nce.load("model.json", logp=logp).posterior(rows), fit.posterior(rows))
    fit.plot("plot.png")
    assert Image.open("plot.png").size == (1200, 1040)


@pytest.mark.parametrize("threads", [1, 2])
@pytest.mark.parametrize("failure", [ZeroDivisionError("mine"), KeyboardInterrupt()])
def test_an_exception_in_a_callback_comes_back(x, failure, threads):
    calls = []

    def failing(x, a, b):
        calls.append(1)
        if len(calls) > 20:
            raise failure
        return gamma(x, a, b)

    with pytest.raises(type(failure)) as caught:
        nce.fit(x, logp=failing, threads=threads, **GAMMA)
    assert caught.value is failure
    assert len(calls) <= 20 + threads


def test_ctrl_c_stops_a_fit_that_leaves_python_free(rng):
    """The signal comes from another thread, and the whole fit would take hours."""
    rows = rng.laplace(size=(100_000, 30))
    threading.Timer(0.5, os.kill, [os.getpid(), signal.SIGINT]).start()
    with pytest.raises(KeyboardInterrupt):
        nce.fit(rows, "ica", sources="laplace", noise="gaussian", restarts=1000)
    assert nce.fit(rows[:200, 0], "gaussian").converged


def estimate(x):
    return nce.fit(x, logp=FORMULA, nu=50, threads=2, **GAMMA)


@pytest.mark.filterwarnings("ignore:.*fork")
def test_pickle_joblib_and_fork(x):
    fit = estimate(x)
    with multiprocessing.get_context("fork").Pool(1) as pool:
        forked = pool.apply_async(estimate, [x]).get(60)
    others = [pickle.loads(pickle.dumps(fit)), forked]
    for backend in ("loky", "threading"):
        others += joblib.Parallel(2, backend)(joblib.delayed(estimate)(x) for _ in range(2))
    assert all(other.summary() == fit.summary() for other in others)


def test_the_command_comes_with_the_package():
    done = subprocess.run([sys.executable, "-m", "nce", "info"], capture_output=True, text=True)
    assert nce.__version__ in done.stdout


def student(x, m, s):
    return -3 * np.log(1 + ((x - m) / s) ** 2)


@pytest.mark.parametrize(("shift", "scale"), [(0, 1), (1e5, 1), (2020, 0.1), (0, 1e-6), (0, 1e6)])
def test_differences_suit_any_location_and_scale(rng, shift, scale):
    rows = shift + scale * rng.standard_t(5, 1000)
    options = {"params": {"m": shift, "s": 2 * scale}, "nu": 10, "restarts": 1}
    formula = nce.fit(rows, logp="-3*log(1+((x-m)/s)^2)", **options)
    function = nce.fit(rows, logp=student, **options)
    assert np.all(abs(function.params - formula.params) < 0.01 * formula.se)
    assert np.allclose(function.se, formula.se, rtol=1e-3, atol=0)


def test_doubtful_functions_are_named(x):
    with pytest.warns(nce.FitWarning) as caught:
        nce.fit(x, logp=nce.Function(gamma, lambda x, a, b: (np.log(x), -2 * x)), **GAMMA)
    assert "score of 'b'" in str(caught[0].message)
    with pytest.raises(nce.UsageError, match="float64"):
        nce.fit(x, logp=lambda x, a, b: gamma(x, a, b).astype("f4"), **GAMMA)
    with pytest.raises(nce.InputError, match="row 500 has 'oops'"):
        nce.fit({"u": x, "v": [*x[1:], "oops"]}, logp=gamma, **GAMMA)


def test_a_function_may_keep_its_rows(x):
    kept = []

    def keeping(x, a, b):
        kept.append((x, x.copy()))
        return gamma(x, a, b)

    nce.fit(x, logp=keeping, nu=30, **GAMMA)
    assert all(np.array_equal(*pair) for pair in kept)


def test_columns_of_every_kind_of_container(x):
    options = {"params": {"a": 1, "x0": 1}, "domain": "positive", "nu": 10}
    fits = [
        nce.fit(data, logp="(a-1)*log(x) - x0*x", **options)
        for data in (x, x[:, None], pd.Series(x, name="wait"), np.rec.fromarrays([x], names="x"))
    ]
    assert all(fit.params.equals(fits[0].params) for fit in fits)
    frame = pd.DataFrame({" wait, s": x, "other": x[::-1]})
    fit = nce.fit(frame, logp=gamma, columns=[" wait, s"], nu=10, **GAMMA)
    assert np.allclose(fit.params, fits[0].params, atol=1e-3)


def test_booleans_with_gaps(rng):
    frame = pd.DataFrame(rng.random((200, 2)) < 0.6, columns=["a", "b"]).astype(object)
    frame.loc[0, "a"] = None
    fit = nce.fit(frame, "ising")
    assert (fit.columns, fit.entries["missing_cells"]) == (["a", "b"], 1)


def test_mistakes_are_told(x):
    series = pd.Series(x)
    for data, options, message in [
        (None, {}, "None"),
        (x, {"method": 3}, "method must be a name"),
        (x, {"model": FORMULA}, "as logp"),
        (x, {"weights": x[1:]}, "500 rows"),
        (series, {"weights": series[::-1]}, "indexes"),
        ("x.csv", {"weights": x}, "its columns"),
    ]:
        with pytest.raises(nce.UsageError, match=message):
            nce.fit(data, **{"model": "gaussian"} | options)
