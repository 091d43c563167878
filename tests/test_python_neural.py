"""Networks as densities, functions with a gradient, and formulas with indices, from Python."""

import copy
import pickle

import jax
import numpy as np
import pandas as pd
import pytest
from scipy import optimize, stats
from sklearn.metrics import roc_auc_score
from support import shared

import nce

torch = pytest.importorskip("torch")
neural = pytest.importorskip("experiments.neural")
pytestmark = pytest.mark.slow


@pytest.fixture(autouse=True)
def one_thread():
    before = torch.get_num_threads()
    torch.set_num_threads(1)
    yield
    torch.set_num_threads(before)


def box(rng, rows):
    """Sharp edges, which normals fit poorly, in odd units."""
    return pd.DataFrame(rng.random((rows, 2)) * [1000, 0.01] + [5000, 0], columns=["a", "b"])


def test_a_module_becomes_a_density(rng):
    rows, new, module = box(rng, 6000), box(rng, 5000), neural.perceptron(2)
    before = copy.deepcopy(module.state_dict())
    fit = nce.fit(rows, logp=module)
    assert all(torch.equal(before[name], own) for name, own in module.state_dict().items())
    assert not torch.equal(fit.module[0].weight, module[0].weight)
    assert fit.gain > 0.01
    assert -0.06 < fit.log_density(new).mean() + np.log(10) < 0.01
    assert neural.integral(fit, rows.to_numpy()) == pytest.approx(1, abs=0.02)
    log_z, error = neural.annealed_log_z(fit, rng)
    assert abs(fit.log_z - log_z) < 3 * np.hypot(error, fit.log_z_se)

    drawn = fit.sample(20000)
    axes = np.linspace(4800, 6200, 400), np.linspace(-0.002, 0.012, 200)
    grid = pd.DataFrame(np.stack(np.meshgrid(*axes), -1).reshape(-1, 2), columns=["a", "b"])
    shares = np.exp(fit.log_density(grid)).reshape(200, 400).sum(0)
    below = (shares.cumsum() - shares / 2) / shares.sum()
    assert stats.kstest(drawn.a, lambda a: np.interp(a, axes[0], below)).pvalue > 1e-3

    fit.save("net.json")
    for again in (
        nce.load("net.json", logp=neural.perceptron(2, 5)),
        pickle.loads(pickle.dumps(fit)),
    ):
        assert again.log_density(new[["b", "a"]]) == pytest.approx(fit.log_density(new))
    other = neural.perceptron(2)
    other[1] = torch.nn.Tanh()
    with pytest.raises(nce.InputError, match="not the network that was fitted"):
        nce.load("net.json", logp=other).log_density(new)
    with pytest.raises(nce.UsageError, match="give one of its shape"):
        nce.load("net.json")
    with pytest.raises(nce.UsageError, match="1185 weights, and this network 1217"):
        nce.load("net.json", logp=neural.perceptron(3))
    assert np.mean(fit.anomaly_scores(new) > -np.log(0.02)) < 0.07
    assert fit.anomaly_scores({"a": [7000.0], "b": [0.005]})[0] > -np.log(0.002)


def test_a_tree_of_jax_parameters(rng):
    sizes, keys = [(2, 32), (32, 32), (32, 1)], jax.random.split(jax.random.key(0), 3)
    tree = [
        {
            "w": jax.random.normal(key, size) / size[0] ** 0.5,
            "b": jax.numpy.linspace(-1, 1, size[1]),
        }
        for key, size in zip(keys, sizes, strict=True)
    ]

    def apply(layers, x):
        for layer in layers[:-1]:
            x = jax.nn.silu(x @ layer["w"] + layer["b"])
        return x @ layers[-1]["w"] + layers[-1]["b"]

    rows = box(rng, 6000)
    fit = nce.fit(rows, logp=apply, params=tree)
    assert jax.tree.structure(fit.params) == jax.tree.structure(tree)
    assert fit.gain > 0.01
    assert neural.integral(fit, rows.to_numpy()) == pytest.approx(1, abs=0.02)


@pytest.mark.parametrize("name", ["spiral", "moons", "vowels"])
def test_a_part_of_the_study(rng, name):
    if name == "vowels":
        seen, unseen, odd = neural.halves(shared("anomalies"), name, rng)
    else:
        seen, unseen, odd = neural.shape(name, rng, 3000), neural.shape(name, rng, 10000), None
    found = neural.trial(seen, unseen)
    assert found.ours > found.mixture
    if odd is None:
        assert neural.integral(found.fit, seen) == pytest.approx(1, abs=0.02)
    else:
        log_z, error = neural.annealed_log_z(found.fit, rng)
        assert abs(found.fit.log_z - log_z) <= 3 * np.hypot(error, found.fit.log_z_se)
        scores = found.fit.anomaly_scores(np.r_[unseen, odd])
        assert roc_auc_score(np.arange(len(scores)) >= len(unseen), scores) > 0.95


def test_a_constant_column_still_shows_anomalies(rng):
    with pytest.warns(nce.FitWarning):
        fit = nce.fit(box(rng, 1000).assign(c=0.1), logp=neural.perceptron(3))
    same, other = fit.anomaly_scores({"a": [5500.0] * 2, "b": [0.005] * 2, "c": [0.1, 0.2]})
    assert same < -np.log(0.02) < other


def test_what_a_network_cannot_take(rng):
    rows = box(rng, 300)
    with pytest.raises(nce.UsageError, match="takes no .*domain"):
        nce.fit(rows, logp=neural.perceptron(2), domain="positive")
    with pytest.raises(nce.InputError, match="at least 100 rows"):
        nce.fit(rows[:50], logp=neural.perceptron(2))
    with pytest.raises(nce.UsageError, match="not one value each"):
        nce.fit(rows, logp=torch.nn.Linear(2, 60))
    with pytest.raises(RuntimeError, match="shapes cannot be multiplied"):
        nce.fit(rows, logp=neural.perceptron(3))


class Gamma(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.shape, self.rate = (torch.nn.Parameter(torch.tensor(1.0)) for _ in range(2))

    def forward(self, x):
        return (self.shape - 1) * x.log() - self.rate * x


def test_a_small_module_is_the_log_density_itself(rng):
    x = rng.gamma(3, 0.5, 500)
    shape, _, scale = stats.gamma.fit(x, floc=0)
    fit = nce.fit(x, logp=Gamma(), domain="positive")
    assert fit.params.to_dict() == pytest.approx({"shape": shape, "rate": 1 / scale}, 1e-3)
    assert fit.module.shape.item() == pytest.approx(shape, 1e-3)
    assert fit.se.notna().all()


def student(x, nu, m, s):
    return -(nu + 4) / 2 * np.log1p(((x - m) ** 2).sum(1) / (s * s * nu))


def student_gradient(x, weights, nu, m, s):
    q = ((x - m) ** 2).sum(1) / (s * s * nu)
    pulls = weights * (nu + 4) / (1 + q)
    of_nu = pulls @ q / (2 * nu) - weights @ np.log1p(q) / 2
    return of_nu, pulls @ (x - m) / (s * s * nu), pulls @ q / s


def test_a_function_with_a_gradient(rng):
    x = stats.multivariate_t(np.ones(4), 4 * np.eye(4), 5).rvs(200, rng)
    exact = optimize.minimize(
        lambda t: -stats.multivariate_t(t[1:5], t[5] ** 2 * np.eye(4), t[0]).logpdf(x).sum(),
        [5, 1, 1, 1, 1, 2],
    ).x
    calls = []

    def counted(*arguments, **params):
        calls.append(1)
        return student_gradient(*arguments, **params)

    starts = {"nu": 10, "m": np.zeros(4), "s": 1}
    fit = nce.fit(x, logp=nce.Function(student, gradient=counted), params=starts)
    assert calls
    assert np.abs((fit.params - exact) / fit.se).max() < 0.3


def test_a_wrong_gradient_is_named(rng):
    x = rng.normal(size=(300, 3))
    wrong = nce.Function(
        lambda x, a: -a * (x**2).sum(1), gradient=lambda x, w, a: -2 * w @ (x**2).sum(1)
    )
    with pytest.raises(nce.InputError, match="gradient in 'a' is not its derivative"):
        nce.fit(x, logp=wrong, params={"a": 1})


def test_arrays_as_a_mapping(rng):
    frame = pd.DataFrame(rng.normal(size=(400, 3)).cumsum(1), columns=["a b", "c", "d"])
    fit = nce.fit(
        frame,
        logp="-sum(i, j, P[i,j]*x[i]*x[j])/2",
        params={"P[x,x]": "spd"},
        vector={"x": ["a b", "d"]},
    )
    x = frame[["a b", "d"]].to_numpy()
    assert list(fit.params.index) == ["P[a b,a b]", "P[a b,d]", "P[d,d]"]
    assert list(fit.params) == pytest.approx(np.linalg.inv(x.T @ x / 400)[np.triu_indices(2)], 1e-4)


def test_a_categorical_response_has_probabilities(rng):
    frame = pd.DataFrame({"y": rng.choice(list("abc"), 300), "g": rng.choice(["u", "v"], 300)})
    fit = nce.fit(frame, logp="b[y,g]", params="b[y,g]=0", given="g")
    expected = pd.crosstab(frame.g, frame.y, normalize="index").loc[frame.g]
    assert fit.predict().to_numpy() == pytest.approx(expected.to_numpy(), abs=1e-6)
    assert set(fit.sample(given=frame).y) == set("abc")
