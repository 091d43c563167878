"""Formulas with vectors, sums and arrays, against exact likelihoods and written-out twins."""

import itertools

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from scipy import optimize, special, stats
from support import NCE, estimates, refusal, report, run, save, save_csv, standard_errors, warns

from experiments import array_families, calibration

ISING = ["--vector=x", "--domain=binary", "--params=h[x]=0,J[x,x]=0"]
PAIRS = "sum(i, h[i]*x[i]) + sum(i<j, J[i,j]*x[i]*x[j])"


def names(result):
    return [p["name"] for p in result["parameters"]]


def is_right(trial):
    return trial.is_right and trial.gap < 0.3


@pytest.mark.parametrize(
    "name",
    [
        pytest.param(name, marks=[pytest.mark.slow] * (name == "truncated Gaussian"))
        for name in list(array_families.FAMILIES)[:-1]
    ],
)
def test_a_part_of_the_calibration_study(name):
    """The last family has a test of its own."""
    make, widths = array_families.FAMILIES[name]
    trial = calibration.array_trial(NCE, make(widths[0]), 2000, 1)
    assert trial.gap < 0.3
    assert trial.is_within(1, 3)
    if trial.lacks_errors and name == "Student experts":
        pytest.xfail("the samples leave over 10% of noise in an error, so all are withheld")
    assert trial.is_right


@pytest.mark.slow
@pytest.mark.parametrize("make", [array_families.student, array_families.truncated_gaussian])
def test_full_matrices(make):
    """Student's has too many parameters for each second derivative to be a node."""
    family = make(14 if make is array_families.student else 20)
    assert is_right(calibration.array_trial(NCE, family, 2000, 1))


def test_experts_of_infinite_variance_get_estimates_and_no_errors():
    trial = calibration.array_trial(NCE, array_families.heavy_experts(3), 1000, 2)
    assert trial.gap < 0.3
    assert trial.lacks_errors


@pytest.mark.slow
def test_experts_whose_chains_lag_are_right_or_refused():
    trial = calibration.array_trial(NCE, array_families.experts(3), 1000, 1)
    assert "too slow in its heavy tails" in trial.refusal or trial.gap < 0.3


@pytest.fixture
def answers(rng):
    """Six binary answers that go together, between two other columns."""
    x = (rng.normal(size=(600, 1)) + 1.5 * rng.normal(size=(600, 6)) > 0).astype(int)
    frame = pd.DataFrame(x, columns=[f"q{j}" for j in range(1, 7)])
    frame.insert(0, "age", rng.normal(40, 9, 600))
    frame.assign(score=rng.normal(size=600)).to_csv("answers.csv", index=False)
    return x


def by_enumeration(statistics, x):
    states = statistics(np.array([*itertools.product((0, 1), repeat=x.shape[1])]))
    means = statistics(x).mean(0)
    found = optimize.minimize(
        lambda t: special.logsumexp(states @ t) - means @ t, np.zeros(len(means)), tol=1e-10
    )
    return found.x


@pytest.mark.parametrize(
    ("formula", "params", "statistics"),
    [
        (
            "sum(i, a*x[i] + J*x[i]*x[i+1])",
            "a=0,J=0",
            lambda x: [x.sum(1), (x[:, 1:] * x[:, :-1]).sum(1)],
        ),
        (
            "sum(i, J*(x[i+1] - x[i])^2) + a*x[1]",
            "a=0,J=0",
            lambda x: [x[:, 0], (np.diff(x) ** 2).sum(1)],
        ),
        (
            "sum(i, a*x[i] + J*x[i]*if(i<6, x[i+1], x[1]))",
            "a=0,J=0",
            lambda x: [x.sum(1), (x * np.roll(x, 1, 1)).sum(1)],
        ),
        (
            "n = sum(i, x[i]); sum(k, b[k]*(n/6)^k)",
            "b[2]=0",
            lambda x: [x.mean(1), x.mean(1) ** 2],
        ),
        (
            "s[i] = 2*x[i]-1; a*sum(i!=j, s[i]*s[j]/abs(i-j)) + b*sum(i, x[i+1] > x[i])",
            "a=0,b=0",
            lambda x: [
                sum(2 / g * ((2 * x[:, g:] - 1) * (2 * x[:, :-g] - 1)).sum(1) for g in range(1, 6)),
                (np.diff(x) > 0).sum(1),
            ],
        ),
        (
            "a*sum(i, x[i]*x[i+1-6*floor(i/6)]) + b*x[q3] + c*sum(i<j<k, x[i]*x[j]*x[k])",
            "a=0,b=0,c=0",
            lambda x: [(x * np.roll(x, 1, 1)).sum(1), x[:, 2], special.comb(x.sum(1), 3)],
        ),
    ],
)
def test_sums_against_enumeration(answers, formula, params, statistics):
    words = ["--vector=x=q1..q6", "--domain=x=binary", f"--logp={formula}", f"--params={params}"]
    expected = by_enumeration(lambda x: np.column_stack(statistics(x)), answers)
    assert estimates(report("fit", "answers.csv", *words)) == pytest.approx(expected, abs=2e-4)


def test_only_used_elements_are_parameters_and_a_model_keeps_them(answers):
    words = ["--vector=x=q3,q1..q2", *ISING[1:], f"--logp={PAIRS}", "--fix=J[q3,q2]=0"]
    result = report("fit", "answers.csv", *words, "--bounds=h<9", "--test=h[q1]=h[q2]", "-om.json")
    assert names(result) == ["h[q3]", "h[q1]", "h[q2]", "J[q3,q1]", "J[q3,q2]", "J[q1,q2]"]
    x = answers[:, [2, 0, 1]]
    expected = by_enumeration(lambda x: np.c_[x, x[:, 0] * x[:, 1], x[:, 1] * x[:, 2]], x)
    assert np.delete(estimates(result), 4) == pytest.approx(expected, abs=2e-4)
    scored = report("predict", "m.json", "answers.csv")["mean_log_density"]
    assert scored == pytest.approx(result["log_likelihood"] / 600)


@pytest.mark.parametrize("low", [-1, 0])
def test_a_typed_ising_model_is_the_catalogues(rng, low):
    spins = np.where(rng.normal(size=(1500, 1)) + 3 * rng.normal(size=(1500, 20)) > 0.5, 1, -1)
    path, unit = save("x.npy", np.maximum(spins, low)), (1 - low) / 2
    own = report("fit", path, "--model=ising", "--no-check")
    formula = "--logp=sum(i, x[i]*sum(j>i, J[i,j]*x[j]))/2 - sum(i, h[i]*x[i])"
    typed = report("fit", path, *ISING, formula, "--no-check", "-om.json")
    assert names(typed) == names(own)
    assert estimates(typed)[20:] == pytest.approx(2 * estimates(own)[20:] / unit**2)
    assert standard_errors(typed)[20:] == pytest.approx(
        2 * standard_errors(own)[20:] / unit**2, 1e-4
    )
    x, (i, j) = np.load(path), np.triu_indices(20, 1)
    written = (x[:, i] * x[:, j]) @ estimates(typed)[20:] / 2 - x @ estimates(typed)[:20]
    assert written.sum() - len(x) * typed["log_z"] == pytest.approx(own["log_likelihood"])
    scored = report("predict", "m.json", path)["mean_log_density"]
    assert scored == pytest.approx(own["log_likelihood"] / 1500)


@pytest.mark.slow
def test_an_offset_is_no_ising_model(rng):
    path = save("x.npy", rng.integers(0, 2, (3000, 17)))
    plain, shifted = (
        report("fit", path, *ISING, f"--logp={PAIRS}{more}", "--no-check") for more in ("", "+3*x0")
    )
    gaps = estimates(shifted) - estimates(plain) + 3 * (np.arange(153) == 0)
    assert np.abs(gaps / standard_errors(plain)).max() < 0.5


@pytest.mark.slow
def test_fifty_thousand_parameters(rng):
    """A sum of cosines with a coefficient for each, of which all but two are held at 0."""
    x = rng.vonmises(0, 2, 300)
    words = ["--domain=circle", "--params=b[49999]=0", "--fix=b=0,b[1]=2", "--method=nce"]
    words += ["--logp=sum(k, b[k]*cos(k*x))", "--nu=2", "--no-check"]
    result = report("fit", save_csv("x.csv", x=x), *words)
    assert len(result["parameters"]) == 49999
    assert result["log_z"] == pytest.approx(np.log(2 * np.pi * special.i0(2)), abs=0.1)


def test_a_matrix_that_is_held_back_by_its_edge_is_refused(rng):
    path = save("x.npy", rng.beta(0.7, 0.7, (500, 3)))
    words = ["--vector=x", "--domain=0..1", "--params=h[x]=0,P[x,x]=spd"]
    formula = "--logp=sum(i, h[i]*x[i]) - sum(i, j, P[i,j]*x[i]*x[j])/2"
    assert "'P' is no longer positive definite" in refusal("fit", path, *words, formula)


def test_a_sum_of_exponentials_does_not_underflow(rng):
    x = rng.normal(np.where(rng.random(400) < 0.5, -60, 60), 1)
    words = ["--logp=log(sum(k, exp(-(x-m[k])^2/2)))", "--params=m[2]=0"]
    found = np.sort(estimates(report("fit", save_csv("x.csv", x=x), *words)))
    assert found == pytest.approx([x[x < 0].mean(), x[x > 0].mean()], abs=1e-3)


def test_a_simplex_is_scored_and_sampled(rng):
    x = rng.dirichlet([0.6, 2, 5], 800)
    family = array_families.dirichlet(3)
    result = report("fit", save("x.npy", x), *family.words(), "-om.json", "--plot=x.png")
    exact = stats.dirichlet(estimates(result))
    scored = report("predict", "m.json", "x.npy")["mean_log_density"]
    assert scored == pytest.approx(exact.logpdf(x.T).mean(), abs=0.02)
    assert result["check_of_fit"]["p"] > 1e-3
    run("sample", "m.json", "-n4000", "-os.csv")
    drawn, a = pd.read_csv("s.csv").to_numpy(), estimates(result)
    assert drawn.sum(1) == pytest.approx(1)
    assert stats.kstest(drawn[:, 0], stats.beta(a[0], a[1:].sum()).cdf).pvalue > 1e-3
    assert "row 1 adds to 100" in refusal("fit", save("y.npy", 100 * x), *family.words())
    assert "needs mcmle" in refusal("fit", "x.npy", *family.words(), "--method=nce", status=2)


def test_a_categorical_response_is_a_multinomial_logit(rng):
    age, words = rng.normal(size=500), np.array(["bus", "car", "foot"])
    mode = (np.outer(age, [0, 1, -1]) + rng.gumbel(size=(500, 3))).argmax(1)
    pd.DataFrame({"mode": words[mode], "age": age}).to_csv("trips.csv", index=False)
    options = ["--given=age", "--params=a[mode]=0,b[mode]=0"]
    result = report(
        "fit", "trips.csv", "--logp=a[mode] + b[mode]*age", *options, "--se=hessian", "-om.json"
    )
    peer = sm.MNLogit(mode, sm.add_constant(age)).fit(disp=False)
    assert names(result) == ["a[mode=car]", "a[mode=foot]", "b[mode=car]", "b[mode=foot]"]
    assert estimates(result) == pytest.approx(peer.params.ravel(), abs=1e-5)
    assert standard_errors(result) == pytest.approx(peer.bse.ravel(), 1e-3)
    run("predict", "m.json", "trips.csv", "-op.csv")
    found = pd.read_csv("p.csv")
    assert found[[f"p[{w}]" for w in words]].to_numpy() == pytest.approx(peer.predict(), abs=1e-5)
    assert list(found.category) == list(words[peer.predict().argmax(1)])
    assert found.log_density.sum() == pytest.approx(peer.llf)
    run("sample", "m.json", "--given-rows=trips.csv", "-os.csv")
    assert set(pd.read_csv("s.csv")["mode"]) == set(words)
    bare = refusal("fit", "trips.csv", "--logp=a[mode]+b[mode]*age*mode", *options, status=1)
    assert "'mode' holds" in bare


def test_a_given_column_has_an_element_for_each_category(rng):
    g = rng.choice([10, 20, 35], 300)
    y = rng.normal(g, g / 10)
    words = ["--logp=-(y-m[g])^2/(2*s[g]^2) + 0*m[20]", "--params=m[g]=0,s[g]=1", "--given=g"]
    result = report("fit", save_csv("t.csv", y=y, g=g), *words)
    assert names(result)[:3] == ["m[g=10]", "m[g=20]", "m[g=35]"]
    assert estimates(result) == pytest.approx(
        [f(y[g == k]) for f in (np.mean, np.std) for k in (10, 20, 35)], 1e-4
    )
    assert "no category of 'g'" in refusal(
        "fit", "t.csv", "--logp=y*m[2]+s[g]", *words[1:], status=2
    )
    assert "must start at 0" in refusal("fit", "t.csv", *words[:2], status=2)


def test_a_joint_density_with_categories(rng):
    kind = rng.choice(["a", "b", "c"], 600, p=[0.5, 0.3, 0.2])
    x = rng.normal(2.0 * (kind == "b"))
    pd.DataFrame({"kind": kind, "x": x}).to_csv("t.csv", index=False)
    words = ["--logp=w[kind] - (x-m-d[kind])^2/2", "--params=w[kind]=0,d[kind]=0,m=0"]
    result = report("fit", "t.csv", *words, "-om.json")
    sizes, means = np.array([[np.sum(kind == k), x[kind == k].mean()] for k in "abc"]).T
    expected = [*np.log(sizes[1:] / sizes[0]), *(means[1:] - means[0]), means[0]]
    assert estimates(result) == pytest.approx(expected, abs=1e-4)
    scored = report("predict", "m.json", "t.csv")["mean_log_density"]
    assert scored == pytest.approx(result["log_likelihood"] / 600)
    run("sample", "m.json", "-n3000", "-os.csv")
    assert pd.read_csv("s.csv").query("kind == 'b'").x.mean() == pytest.approx(means[1], abs=0.15)


@pytest.mark.parametrize(
    ("formula", "function"),
    [
        ("log(besseli(y,x))", lambda x, y: np.log(special.ive(y, x)) + x),
        ("lbeta(x,y+1)", lambda x, y: special.betaln(x, y + 1)),
        ("floor(x-y)", lambda x, y: np.floor(x - y)),
    ],
)
def test_special_functions(formula, function):
    pairs = list(itertools.product((1e-6, 0.3, 7.6, 40.2, 3000.3), (-0.9, 0, 0.5, 12, 30)))
    calls = [f"f{n}=0*a+" + formula for n in range(len(pairs))]
    derived = [
        call.replace("x", f"({x}*a/a)").replace("y", f"({y})")
        for call, (x, y) in zip(calls, pairs, strict=True)
    ]
    words = ["--logp=-a*z^2", "--params=a=1", "--derive=" + ",".join(derived)]
    result = report("fit", save_csv("z.csv", z=np.linspace(-1, 1.1, 30)), *words)
    found = [one["estimate"] for one in result["derived"]]
    assert found == pytest.approx([function(*pair) for pair in pairs], rel=1e-9, abs=1e-9)


def test_a_rice_density(rng):
    x = stats.rice(2, scale=1.5).rvs(1000, rng)
    formula = "--logp=log(x) - x^2/(2*s^2) + log(besseli(0, x*b/s))"
    result = report("fit", save_csv("x.csv", x=x), formula, "--params=b=1,s=1", "--domain=positive")
    b, _, s = stats.rice.fit(x, 2, floc=0, scale=1.5)
    assert estimates(result) == pytest.approx([b, s], abs=2e-3)
    assert not warns(result, "")


@pytest.mark.parametrize(
    ("formula", "message", "marked"),
    [
        ("sum(i, h[i]*x)", "'x' is a vector", "x)"),
        ("sum(i, h[i]*x[i,j])", "'x' takes 1 subscript", ",j]"),
        ("sum(i, h*x[i])", "'h' takes 1 subscript", "*x"),
        ("sum(i, h[i]*W[i]*x[i])", "'i' runs over 2 values here, but over 6", "i]*x"),
        ("sum(i, h[i]*x[7])", "from 1 to 6", "7"),
        ("sum(i, k, h[i]*x[i])", "'k' is in no subscript", "k,"),
        ("sum(h[1]*x[1])", "a sum takes a new index", "h[1]"),
        ("sum(i, g[i]*x[i])", "'g' is neither a --vector", "g["),
        ("h[i]*x[i]", "it needs a sum(i, ...)", "i]*"),
        ("sum(i, h[i]*x[i/2])", "a subscript is a whole number", "i/2"),
        ("q = sum(i, h[i]*x[i]) q", "or ';'", "q"),
        ("h = 2; h*x[1]", "'h' is already in use", "h ="),
    ],
)
def test_errors_point_at_their_place(answers, formula, message, marked):
    words = ["--vector=x=q1..q6", "--params=h[x]=0,W[2]=0", f"--logp={formula}"]
    lines = refusal("fit", "answers.csv", *words, status=2).splitlines()
    assert message in lines[0]
    assert lines[1][lines[2].index("^") :].startswith(marked)


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["--vector=x=q1..q9", "--params=h[x]=0"], "neither a column of the model nor a range"),
        (["--vector=x=q1,q1", "--params=h[x]=0"], "'q1' comes twice"),
        (["--vector=x=q1..q6", "--params=h[y]=0"], "the shape of 'h' has 'y'"),
        (["--vector=x=q1..q6", "--params=h[x]=spd"], "only a square matrix can be spd"),
        (["--vector=x=q1..q6", "--params=h[x]=0,g[x]=0"], "'g' is not in the formula"),
    ],
)
def test_bad_vectors_and_shapes(answers, words, message):
    assert message in refusal("fit", "answers.csv", *words, "--logp=sum(i,h[i]*x[i])", status=2)
