"""Graphs of rare events, of normals and of mixed columns; and those of several groups."""

import io
import itertools

import numpy as np
import pandas as pd
import pytest
from scipy import optimize, stats
from scipy.special import gammaln, logsumexp
from sklearn.covariance import graphical_lasso
from support import NCE, estimates, refusal, report, run, save, shared, standard_errors, warns

from experiments import graphs, networks


def case(name):
    return shared(f"../cases/graphs/{name}")


def named(result):
    return {p["name"]: p["estimate"] for p in result["parameters"]}


def sparse_log_z(rng, fields, couplings):
    """The states with up to two spins on are summed, and long chains give their share."""
    cols = len(fields)
    chosen = itertools.chain(*(itertools.combinations(range(cols), n) for n in range(3)))
    states = np.array([[1.0 if j in own else -1 for j in range(cols)] for own in chosen])
    spins, shares, kept = -np.ones((cols, 4000)), [], []
    for step in range(500):
        graphs.sweep(rng, spins, fields, couplings)
        shares.append(((spins > 0).sum(0) <= 2).mean())
        kept += [spins.T.copy()] * (step >= 100 and step % 8 == 0)
    log_z = logsumexp(graphs.energy(states, fields, couplings)) - np.log(np.mean(shares[100:]))
    return log_z, np.vstack(kept)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "least"),
    [
        ("../cases/graphs/rare_pairs.csv", -77_050),
        ("spikes/retina40.csv.gz", -102_100),
        ("spikes/example50.csv.gz", -487_200),
    ],
)
def test_spikes_reach_their_maximum(rng, name, least):
    model = graphs.ising_of(report("fit", shared(name), "--model=ising", "--no-check"))
    spins = 2.0 * pd.read_csv(shared(name)).to_numpy() - 1
    log_z, drawn = sparse_log_z(rng, *model)
    pairs = np.triu_indices(spins.shape[1], 1)
    assert (graphs.energy(spins, *model) - log_z).sum() > least
    assert np.corrcoef(np.cov(spins.T)[pairs], np.cov(drawn.T)[pairs])[0, 1] > 0.99
    assert drawn.sum(1).var() == pytest.approx(spins.sum(1).var(), rel=0.15)


def test_few_rows_keep_a_strong_rare_coupling(rng):
    spins = np.where(rng.random((800, 40)) < 0.06, 1, -1)
    spins[:, 1] = np.where(rng.random(800) < np.where(spins[:, 0] > 0, 0.6, 0.03), 1, -1)
    result = report("fit", save("x.npy", spins), "--model=ising", "--edges=e.csv")
    truth = np.log(0.6 / 0.4 * 0.97 / 0.03) / 4
    strong, edge = result["parameters"][40], pd.read_csv("e.csv").query("a == 'x0' and b == 'x1'")
    assert result["ridge"] > 10
    assert strong["estimate"] > 0.7 * truth
    assert np.abs(estimates(result)[41:]).mean() < 0.02
    assert (strong["lower"] + strong["upper"]) / 2 == pytest.approx(edge.strength.item())
    assert abs(edge.strength.item() - truth) < 3.5 * edge.se.item()


def test_the_best_ridge_is_there_for_the_asking(rng):
    spins, _ = networks.draw_spins(rng, 1600, 12, False)
    train, test, scores = save("a.npy", spins[:300]), save("b.npy", spins[300:]), []
    for words in ([], ["--ridge=auto"]):
        run("fit", train, "--model=ising", "-o", "m.json", *words)
        scores.append(report("predict", "m.json", test)["mean_log_density"])
    assert scores[1] > scores[0] + 0.02


def test_too_few_rows_for_each_column_give_no_errors(rng):
    result = report("fit", save("x.npy", rng.choice([-1, 1], (100, 30))), "--model=ising")
    assert np.isnan(standard_errors(result)).all()
    assert warns(result, "five rows for each coupling")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "sets"),
    [
        ("balanced spins, 400 x 30", 8),
        ("rare spins, 400 x 30", 8),
        ("normal with gaps, 300 x 10", 40),
    ],
)
def test_intervals_hold_edges(name, sets):
    for share in networks.coverage(NCE, networks.INTERVALS[name][0], sets):
        assert 0.9 <= share <= 0.98


def test_an_edge_and_its_p_agree():
    run("fit", case("floor.csv"), "--model=gaussian", "--edges=e.csv")
    edges = pd.read_csv("e.csv")
    assert edges.p.to_numpy() == pytest.approx(2 * stats.t.sf(abs(edges.strength / edges.se), 149))


def test_a_normal_with_a_lasso_has_closed_forms():
    result = report(
        "fit", case("tight_chain.csv"), "--model=gaussian", "--lasso=auto", "--edges=e.csv"
    )
    rows = pd.read_csv(case("tight_chain.csv")).to_numpy()
    variances = rows.var(0) * np.r_[1, 1 - np.diag(np.corrcoef(rows.T), 1) ** 2]
    edges = pd.read_csv("e.csv")
    assert set(edges.a + edges.b) == {f"v{j}v{j + 1}" for j in range(9)}
    assert result["log_likelihood"] == pytest.approx(
        -150 * np.log(2 * np.pi * np.e * variances).sum()
    )
    assert standard_errors(result)[:10] == pytest.approx(stats.sem(rows), rel=0.02)
    assert "'total'" in refusal("fit", case("with_total.csv"), "--model=gaussian", "--lasso=auto")


def test_a_given_lasso_keeps_the_edges_of_the_graphical_lasso(rng):
    rows = networks.normals(200, 12, False)(rng)[0]
    run("fit", save("x.npy", rows), "--model=gaussian", "--lasso=40", "--edges=e.csv")
    precision = graphical_lasso(np.corrcoef(rows.T), 0.1, tol=1e-8, enet_tol=1e-10)[1]
    found = networks.as_square(pd.read_csv("e.csv"), "strength", 12)
    assert ((found != 0) == (precision[np.triu_indices(12, 1)] != 0)).all()


def mixed_frame(rng, rows):
    level = rng.normal(size=rows)
    noisy = level + rng.normal(size=(5, rows))
    return pd.DataFrame(
        {
            "sex": np.where(noisy[0] > 0, "f", "m"),
            "mood": np.digitize(-noisy[1], [-1, 0, 1.5]) + 1,
            "town": np.array(["a", "b", "c"])[np.digitize(noisy[2], [-0.5, 1])],
            "visits": rng.poisson(np.exp(0.2 * noisy[3] + 1.4)),
            "weight": 70 + 5 * noisy[4],
        }
    )


def mixed_statistics(frame):
    """Each column's, by their names in a report; and those that are coupled."""
    columns = [
        {"sex": np.where(frame.sex == "m", 1, -1)},
        {"mood": frame.mood - 1, "mood=3": frame.mood == 3, "mood=4": frame.mood == 4},
        {"town=b": frame.town == "b", "town=c": frame.town == "c"},
        {"visits": frame.visits, "lgamma(visits+1)": gammaln(frame.visits + 1)},
        {"weight": frame.weight, "weight^2": frame.weight**2},
    ]
    terms = {f"h[{name}]": values for own in columns for name, values in own.items()}
    coupled = [list(own.items())[: 2 if "town=b" in own else 1] for own in columns]
    for first, second in itertools.combinations(coupled, 2):
        terms |= {f"J[{a},{b}]": x * y for (a, x), (b, y) in itertools.product(first, second)}
    return pd.DataFrame(terms).astype(float)


@pytest.mark.heavy
def test_a_mixed_model_is_near_its_exact_maximum(rng):
    frame = mixed_frame(rng, 1500)
    frame.to_csv("x.csv", index=False)
    result = report("fit", "x.csv", "--model=mixed", "-o", "m.json", "--edges=e.csv")
    most = frame.visits.max()
    assert result["domains"] == ["binary", "ordinal", "category", f"count:0..{most}", "real"]
    values = ["f", "m"], range(1, 5), "abc", range(most + 1), np.arange(30, 111, 2.0)
    grid = mixed_statistics(pd.DataFrame(itertools.product(*values), columns=frame.columns))
    data, found = mixed_statistics(frame), pd.Series(named(result))
    assert list(found.index) == list(data)
    root = np.linalg.cholesky(np.linalg.inv(data.cov()))
    nodes = ((grid - data.mean()) @ root).to_numpy()

    def loss(theta):
        total = logsumexp(nodes @ theta)
        return total, np.exp(nodes @ theta - total) @ nodes

    best = root @ optimize.minimize(loss, np.linalg.solve(root, found), jac=True, tol=1e-7).x
    inverse = np.linalg.inv(
        np.cov(grid.T, aweights=np.exp(grid @ best - (grid @ best).max()), bias=True)
    )
    errors = np.sqrt(np.diag(inverse @ data.cov().to_numpy() @ inverse) / 1500)
    log_z = logsumexp(grid @ found) + np.log(2)
    assert np.abs((found - best) / errors).max() < 0.3
    assert standard_errors(result) == pytest.approx(errors, rel=0.1)
    assert result["log_z"] == pytest.approx(log_z, abs=4 * result["log_z_se"])
    scored = pd.read_csv(io.StringIO(run("predict", "m.json", "x.csv").stdout)).log_density
    assert scored.to_numpy() == pytest.approx(data @ found - result["log_z"], abs=1e-6)

    edges = pd.read_csv("e.csv").set_index(["a", "b"]).strength
    assert edges["mood", "weight"] == pytest.approx(
        found["J[mood,weight]"] * frame.mood.std(ddof=0) * frame.weight.std(ddof=0)
    )
    assert edges["mood", "weight"] < 0 < edges["mood", "town"]
    drawn = pd.read_csv(io.StringIO(run("sample", "m.json", "-n", 20000).stdout))
    gaps = (mixed_statistics(drawn).mean() - data.mean()) / data.std()
    assert gaps.abs().max() < 0.04

    frame.head(20).assign(weight=np.nan).to_csv("y.csv", index=False)
    scored = pd.read_csv(io.StringIO(run("predict", "m.json", "y.csv").stdout)).log_density
    summed = [mixed_statistics(frame.head(20).assign(weight=w)) @ found for w in values[-1]]
    exact = logsumexp(summed, 0) + np.log(2) - result["log_z"]
    assert scored.to_numpy() == pytest.approx(exact, abs=0.08)


def test_a_comparison_does_not_rank_by_the_noise_of_annealing(rng):
    path = save("x.npy", networks.normals(300, 4)(rng)[0])
    assert warns(report("compare", path, "gaussian", "mixed"), "cannot be ranked")


@pytest.mark.slow
def test_a_lasso_finds_mixed_edges_with_their_signs():
    ours, theirs = networks.recovery(NCE, 3)
    assert ours >= max(0.9, theirs)


@pytest.mark.slow
@pytest.mark.parametrize("name", ["autism", "bfi"])
def test_questionnaires_keep_their_rows(name):
    path = shared(f"questionnaires/{name}.csv.gz")
    result = report("fit", path, "--model=mixed", "--lasso=auto")
    assert result["rows"] == pd.read_csv(path).notna().any(axis=1).sum()
    assert result["converged"]


@pytest.mark.slow
def test_equal_groups_seldom_differ():
    whole, each = networks.false_differences(NCE, networks.GROUPS["spins, 1500 x 10"][0], 300)
    assert 0.02 <= whole <= 0.08
    assert 0.04 <= each <= 0.06


def test_groups_with_gaps_share_the_edges_of_a_lasso(rng):
    frame = mixed_frame(rng, 600)[["sex", "weight", "town"]]
    frame = frame.mask(rng.random(frame.shape) < 0.1).assign(arm=np.arange(600) % 2)
    frame.loc[frame.arm == 1, "weight"] = 0.6 * frame.weight + 3 * rng.normal(size=600) + 28
    frame.to_csv("x.csv", index=False)
    result = report("fit", "x.csv", "--model=mixed", "--lasso=auto", "--by=arm", "--edges=e.csv")
    kept = {name[2:-1] for name, value in named(result).items() if name[0] == "J" and value}
    edges = pd.read_csv("e.csv")
    assert set(edges.a + "," + edges.b) == {name.split("=")[0] for name in kept}
    assert (edges.groupby(["a", "b"]).size() == 2).all()
    assert sum(result["by_rows"]) == result["rows"]
