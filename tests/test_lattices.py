"""Lattices, against likelihoods from transfer matrices and from Gaussian closed forms."""

import io
import itertools

import numpy as np
import pandas as pd
import pytest
from scipy import optimize, special
from support import estimates, refusal, report, run, save_csv, shared, standard_errors

GRID = "--neighbours=row,col"
SPINS = ["--logp=eta*(2*y-1)", "--pair=J*(2*y-1)*other(2*y-1)", "--params=J=0", "--linear=eta~x"]
CAR = ["--params=tau=1,rho=0", "--linear=eta~x"]


def save_grid(y, x=None, name="cells.csv"):
    row, col = np.indices(y.shape)
    x = np.zeros(y.shape) if x is None else x
    frame = pd.DataFrame({"row": row.ravel(), "col": col.ravel(), "x": x.ravel(), "y": y.ravel()})
    frame.to_csv(name, index=False)
    return name


def table(*words):
    return pd.read_csv(io.StringIO(run(*words).stdout))


def forward(own, pair):
    """The log messages down a strip: `own` is rows × columns × levels, and `pair` levels²."""
    width, levels = own.shape[1:]
    states = np.array(list(itertools.product(range(levels), repeat=width)))
    within = pair[states[:, 1:], states[:, :-1]].sum(1)
    between = np.exp(pair[states[:, None], states[None]].sum(2))
    messages = []
    for line in own:
        level = messages[-1].max() if messages else 0
        before = np.log(np.exp(messages[-1] - level) @ between) + level if messages else 0
        messages.append(before + within + line[np.arange(width), states].sum(1))
    return messages, states, between


def log_z(own, pair):
    return special.logsumexp(forward(own, pair)[0][-1])


def draw_strip(rng, own, pair):
    messages, states, between = forward(own, pair)
    lines = []
    for message in messages[::-1]:
        chances = special.softmax(message + (np.log(between[lines[-1]]) if lines else 0))
        lines.append(rng.choice(len(states), p=chances))
    return states[lines[::-1]].astype(float)


def given(own, y):
    """Leaves each observed cell only its own level."""
    fits = np.isnan(y)[..., None] | (y[..., None] == np.arange(own.shape[2]))
    return np.where(fits, own, -1e4)


def strip_likelihood(terms, y):
    def likelihood(theta):
        own, pair = terms(*theta)
        return log_z(given(own, y), pair) - log_z(own, pair)

    return likelihood


def spin_terms(x):
    s = np.array([-1, 1])
    return lambda a, b, j: ((a + b * x)[..., None] * s, j * np.outer(s, s))


def assert_maximum(result, likelihood):
    """The estimates within 0.15 errors, the errors within 10%, and the likelihood within 0.3."""
    ours, errors = estimates(result), standard_errors(result)
    best = optimize.minimize(lambda z: -likelihood(ours + z * errors), 0 * ours)
    steps = 0.05 * np.eye(len(ours))
    corners = [(s * t, s, t) for s in (1, -1) for t in (1, -1)]
    hessian = [
        [
            -sum(w * likelihood(ours + (best.x + s * a + t * b) * errors) for w, s, t in corners)
            for a in steps
        ]
        for b in steps
    ]
    assert np.abs(best.x).max() < 0.15
    assert np.sqrt(np.diag(np.linalg.inv(hessian)) / 100) == pytest.approx(1, abs=0.1)
    assert result["log_likelihood"] == pytest.approx(-best.fun, abs=0.3)


@pytest.mark.parametrize(("coupling", "slope"), [(0.15, 0.4), (0.6, 0.1), (-0.5, 0.3)])
def test_spins(rng, coupling, slope):
    """At 0.6 the likelihood rests on two modes, and the data lie in one."""
    x = rng.normal(size=(24, 6))
    y = draw_strip(rng, *spin_terms(x)(0, slope, coupling))
    result = report("fit", save_grid(y, x), GRID, *SPINS)
    assert_maximum(result, strip_likelihood(spin_terms(x), y))
    assert result["aic"] == pytest.approx(6 - 2 * result["log_likelihood"])
    assert result["check_of_fit"]["p"] > 0.01


def test_missing_cells_count_and_are_filled(rng):
    x = rng.normal(size=(60, 4))
    y = draw_strip(rng, *spin_terms(x)(0.1, 0.4, 0.3))
    y[rng.random(y.shape) < 0.25] = np.nan
    result = report("fit", save_grid(y, x), GRID, *SPINS, "-o", "m.json")
    assert_maximum(result, strip_likelihood(spin_terms(x), y))
    own, pair = spin_terms(x)(*estimates(result))
    exact = y.copy()
    for cell in map(tuple, np.argwhere(np.isnan(y))):
        held = y.copy()
        held[cell] = 1
        exact[cell] = np.exp(log_z(given(own, held), pair) - log_z(given(own, y), pair))
    assert table("predict", "m.json", "cells.csv")["mean"].to_numpy() == pytest.approx(
        exact.ravel(), abs=0.04
    )
    filled, is_clear = table("predict", "m.json", "cells.csv", "--impute"), abs(exact - 0.5) > 0.04
    assert (filled.y[is_clear.ravel()] == exact[is_clear].round()).all()


def test_a_hole_is_no_neighbour(rng):
    """A row of holes leaves two strips that are independent."""
    x = rng.normal(size=(41, 4))
    y = draw_strip(rng, *spin_terms(x)(0, 0.4, 0.3))
    cells = pd.read_csv(save_grid(y, x)).query("row != 20").sample(frac=1, random_state=0)
    cells.to_csv("holed.csv", index=False)
    parts = [strip_likelihood(spin_terms(x[p]), y[p]) for p in (slice(20), slice(21, None))]
    assert_maximum(report("fit", "holed.csv", GRID, *SPINS), lambda t: sum(f(t) for f in parts))


def test_categories(rng):
    def terms(b, c, j):
        return np.broadcast_to([0, b, c], (50, 3, 3)), j * np.eye(3)

    y = draw_strip(rng, *terms(0.2, -0.2, 0.8))
    words = np.array(["ash", "birch", "oak"])[y.astype(int)]
    model = ["--logp=a[y]", "--pair=J*(y==other(y))", "--params=a[y]=0,J=0", "-o", "m.json"]
    assert_maximum(report("fit", save_grid(words), GRID, *model), strip_likelihood(terms, y))
    assert set(table("sample", "m.json", "--given-rows=cells.csv").y) == set(words.ravel())


@pytest.mark.heavy
def test_counts(rng):
    k = np.arange(30)

    def terms(a, j):
        own = np.broadcast_to(a * k - special.gammaln(k + 1), (150, 1, len(k)))
        return own, j * np.outer(k, k)

    y = draw_strip(rng, *terms(1.5, -0.1))
    model = ["--logp=a*y-lgamma(y+1)", "--pair=J*y*other(y)", "--params=a=0,J=0", "--domain=count"]
    assert_maximum(report("fit", save_grid(y), GRID, *model), strip_likelihood(terms, y))


def test_counts_that_attract_have_no_z(rng):
    y = rng.poisson(np.exp(np.add.outer(np.sin(np.arange(12) / 2), np.sin(np.arange(12) / 2))))
    model = ["--logp=a*y-lgamma(y+1)", "--pair=J*y*other(y)", "--params=a=0,J=0", "--domain=count"]
    for method in ("auto", "pl"):
        assert "has no Z" in refusal("fit", save_grid(y), GRID, *model, "--method", method)


def adjacency(rows, cols):
    path = [np.eye(n, k=1) + np.eye(n, k=-1) for n in (rows, cols)]
    return np.kron(path[0], np.eye(cols)) + np.kron(np.eye(rows), path[1])


@pytest.mark.parametrize("case", ["real", "positive"])
@pytest.mark.heavy
def test_a_conditional_autoregression(rng, case):
    x, w = rng.normal(size=100), adjacency(10, 10)
    z = rng.multivariate_normal(1 + x / 2, np.linalg.inv(2 * (np.eye(100) - 0.2 * w)))
    u = "log(y)" if case == "positive" else "y"
    own = f"--logp=-tau*({u}-eta)^2/2" + "-log(y)" * (case == "positive")
    y = np.exp(z) if case == "positive" else z
    cells = save_grid(y.reshape(10, 10), x)
    pair = f"--pair=tau*rho*({u}-eta)*other({u}-eta)"
    result = report("fit", cells, GRID, own, pair, *CAR, f"--domain={case}", "--no-check")
    a, b, tau, rho = estimates(result)
    spread = np.linalg.solve(np.eye(100) - rho * w, w)
    design = np.column_stack([np.ones(100), x])
    information = np.zeros((4, 4))
    information[:2, :2] = tau * design.T @ (np.eye(100) - rho * w) @ design
    cross = -np.trace(spread) / tau
    information[2:, 2:] = np.array([[100 / tau**2, cross], [cross, np.sum(spread * spread.T)]]) / 2
    errors = np.sqrt(np.diag(np.linalg.inv(information)))

    def loss(step):
        a1, b1, tau1, rho1 = [a, b, tau, rho] + step * errors
        precision, gaps = tau1 * (np.eye(100) - rho1 * w), z - a1 - b1 * x
        return (gaps @ precision @ gaps - np.linalg.slogdet(precision / 2 / np.pi)[1]) / 2

    best = optimize.minimize(loss, np.zeros(4))
    assert np.abs(best.x).max() < 0.15
    assert standard_errors(result) == pytest.approx(errors, rel=0.1)
    jacobian = z.sum() * (case == "positive")
    assert result["log_likelihood"] == pytest.approx(-best.fun - jacobian, abs=0.3)


@pytest.mark.heavy
def test_chains_that_do_not_mix_are_refused(rng):
    """Two wells, which are too deep for any cell to leave, and are no mirror images."""
    y = 10 + 0.05 * rng.normal(size=(4, 4))
    y[0, 0] = 12
    own = "--logp=-200*((y-10)*(y-12))^2 + h*y"
    message = refusal("fit", save_grid(y), GRID, own, "--pair=-(y-other(y))^2", "--params=h=0")
    assert "did not mix" in message


@pytest.fixture
def areas(rng):
    x = rng.normal(size=(12, 4))
    frame = pd.read_csv(save_grid(draw_strip(rng, *spin_terms(x)(0, 0.4, 0.3)), x))
    return frame, np.argwhere(np.triu(adjacency(12, 4)))


def test_lists_of_neighbours_are_the_grid(areas):
    frame, pairs = areas
    quick = [*SPINS, "--method=pl"]
    wanted = estimates(report("fit", "cells.csv", GRID, *quick))
    save_csv("once.csv", a=pairs[:, 1] + 1, b=pairs[:, 0] + 1)
    save_csv("twice.csv", a=pairs.ravel() + 1, b=pairs[:, ::-1].ravel() + 1)
    names = np.array([f"area {i}" for i in range(48)])
    pd.DataFrame(names[pairs], columns=["from", "to"]).to_csv("named.csv", index=False)
    frame.assign(name=names)[::-1].to_csv("reversed.csv", index=False)
    for data, listed in [("cells", "once"), ("cells", "twice"), ("reversed", "named")]:
        result = report("fit", f"{data}.csv", f"--neighbours={listed}.csv", *quick, "-o", "m.json")
        assert estimates(result) == pytest.approx(wanted, abs=1e-6)
        assert result["pairs"] == len(pairs)
    frame.assign(name=names).to_csv("again.csv", index=False)
    assert list(table("predict", "m.json", "again.csv")["mean"]) == list(frame.y)


def test_bad_lists(areas):
    frame, pairs = areas
    frame.assign(id=np.arange(48, 0, -1)).to_csv("ids.csv", index=False)
    save_csv("pairs.csv", a=pairs[:, 0] + 1, b=pairs[:, 1] + 1)
    assert "--id id or --id none" in refusal("fit", "ids.csv", "--neighbours=pairs.csv", *SPINS)
    for a, b, cause in [([0], [1], "count from 1 to 48"), ([3], [3], "its own neighbour")]:
        save_csv("bad.csv", a=[1, *a], b=[2, *b])
        message = refusal("fit", "cells.csv", "--neighbours=bad.csv", *SPINS)
        assert "bad.csv: row 2" in message
        assert cause in message


@pytest.mark.parametrize(
    ("change", "words", "status", "cause"),
    [
        (lambda f: pd.concat([f, f[:1]]), SPINS, 1, "rows 1 and 49 are the same cell"),
        (lambda f: f.assign(row=5 * f.row), SPINS, 1, "no two cells are 1 apart in 'row'"),
        (lambda f: f.assign(y=f.x > 0), SPINS, 1, "no finite estimate"),
        (lambda f: f, [*SPINS, "--pair=J*y*other(x)"], 2, "a pair has no order"),
        (lambda f: f, [*SPINS, "--groups=row"], 2, "--groups is for independent rows"),
        (lambda f: f.assign(y=f.y + f.col), SPINS, 2, "--domain count"),
        (lambda f: f, ["--logp=other(y)", *SPINS[1:]], 2, "only the term of --pair"),
    ],
)
def test_refusals(areas, change, words, status, cause):
    change(areas[0]).to_csv("bad.csv", index=False)
    assert cause in refusal("fit", "bad.csv", GRID, *words, status=status)


def test_tests_and_comparisons(rng):
    x = rng.normal(size=(30, 4))
    y = draw_strip(rng, *spin_terms(x)(0, 0.4, 0.25))
    likelihood = strip_likelihood(spin_terms(x), y)
    whole = optimize.minimize(lambda t: -likelihood(t), [0, 0, 0]).fun
    held = optimize.minimize(lambda t: -likelihood([*t, 0]), [0, 0]).fun
    result = report("fit", save_grid(y, x), GRID, *SPINS, "--test=J=0", "-o", "a.json")
    assert result["tests"][0]["likelihood_ratio"] == pytest.approx(2 * (held - whole), abs=0.5)
    run("fit", "cells.csv", GRID, *SPINS, "--fix=J=0", "-o", "b.json", "--plot=b.png")
    ranked = [
        model["aic"] for model in report("compare", "cells.csv", "a.json", "b.json")["models"]
    ]
    assert ranked == pytest.approx([2 * whole + 6, 2 * held + 4], abs=0.5)


def test_samples_follow_the_model(rng):
    """Far apart, copies of one pair of cells are independent draws of it."""
    x = rng.normal(size=(30, 4))
    y = draw_strip(rng, *spin_terms(x)(0.2, 0.4, 0.3))
    result = report("fit", save_grid(y, x), GRID, *SPINS, "--method=pl", "-o", "m.json")
    a, b, j = estimates(result)
    assert np.isnan(standard_errors(result)).all()
    row, col = np.append(np.arange(8000) // 2 * 2, [-3, -4]), np.append(np.arange(8000) % 2, [0, 0])
    save_csv("new.csv", row=row, col=col, x=np.ones(8002))
    drawn = (
        table("sample", "m.json", "--given-rows=new.csv").y[:8000].to_numpy().reshape(-1, 2).sum(1)
    )
    chances = special.softmax([j - 2 * (a + b), np.log(2) - j, j + 2 * (a + b)])
    assert np.bincount(drawn) / 4000 == pytest.approx(chances, abs=0.03)


def test_the_check_sees_a_trend_and_threads_change_nothing(rng):
    y = (rng.random((20, 20)) < np.linspace(0.05, 0.95, 20)).astype(float)
    words = ["fit", save_grid(y, rng.normal(size=y.shape)), GRID, *SPINS, "--no-likelihood"]
    result = report(*words, "--threads=1")
    assert result["check_of_fit"]["p"] < 0.01
    assert result == report(*words, "--threads=3")


def test_endive():
    model = ["--logp=h*(2*y-1)", SPINS[1], "--params=h=0,J=0"]
    result = report("fit", shared("spatial/endive.csv"), GRID, *model)
    errors = np.array([0.0492, 0.0218])
    assert np.abs((estimates(result) - [-0.37546, 0.20111]) / errors).max() < 0.15
    assert standard_errors(result) == pytest.approx(errors, rel=0.1)
    assert result["log_likelihood"] == pytest.approx(-1041.567, abs=0.3)


def test_hydrocotyle():
    model = [word.replace("y", "obs") for word in SPINS[:3]]
    others = ["--neighbours=X,Y", "--linear=eta~altitude+temperature", "--method=pl"]
    result = report("fit", shared("spatial/hydrocotyle.csv"), *model, *others)
    assert estimates(result) == pytest.approx([-0.192, -0.0573, 0.0498, 0.361], rel=3e-3)
