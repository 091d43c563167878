"""Categories and alignments, against log-linear fits and the formulas of Ekeberg et al. (2013)."""

import gzip
import io
import itertools
from pathlib import Path

import exact
import numpy as np
import pandas as pd
import pytest
from scipy import optimize, stats
from scipy.special import log_softmax, logsumexp
from support import estimates, refusal, report, run, shared, standard_errors, warns

from experiments import graphs

LEVELS = {"pet": ["cat", "dog", "fish"], "score": [-1, 2, 5, 7], "sex": ["f", "m"]}
STATES = np.array(list(itertools.product(range(3), range(4), range(2))))


def contrasts(codes):
    """Effects that sum to zero: each level but the last has a parameter."""
    own = [
        np.r_[np.eye(q - 1), -np.ones((1, q - 1))][x]
        for q, x in zip((3, 4, 2), codes.T, strict=True)
    ]
    pairs = [
        (a[:, :, None] * b[:, None]).reshape(len(a), -1) for a, b in itertools.combinations(own, 2)
    ]
    return np.hstack(own + pairs)


def write_table(name, codes):
    columns = {
        key: np.array(words)[x] for (key, words), x in zip(LEVELS.items(), codes.T, strict=True)
    }
    pd.DataFrame(columns).to_csv(name, index=False)
    return name


def predict(path):
    done = run("predict", "m.json", path)
    return np.loadtxt(io.StringIO(done.stdout), skiprows=1, ndmin=1), done.stderr


@pytest.fixture
def table(rng):
    family = exact.Family(contrasts, STATES)
    codes = rng.choice(STATES, 2000, p=family.chances(rng.normal(0, 0.25, 17)))
    result = report(
        "fit", write_table("t.csv", codes), "--model=potts", "-o", "m.json", "--edges=e.csv"
    )
    return family, codes, result


def test_a_table_gets_its_log_linear_fit(table):
    family, codes, result = table
    theta, covariance = family.fit(codes)
    names = [parameter["name"] for parameter in result["parameters"]]
    assert names[:2] + names[9:11] == [
        "h[pet=cat]",
        "h[pet=dog]",
        "J[pet=cat,score=-1]",
        "J[pet=cat,score=2]",
    ]
    free = [not any(last in name for last in ("fish", "=7", "=m")) for name in names]
    assert estimates(result)[free] == pytest.approx(theta, abs=0.003)
    assert standard_errors(result)[free] == pytest.approx(np.diag(covariance) ** 0.5, rel=0.01)
    assert result["log_z"] == pytest.approx(family.log_z(estimates(result)[free]))
    assert result["aic"] == pytest.approx(
        2 * 17 - 2 * family.log_likelihood(theta, codes), abs=0.02
    )

    edge = pd.read_csv("e.csv").set_index(["a", "b"]).loc["pet", "score"]
    assert edge.strength == pytest.approx(np.linalg.norm(estimates(result)[9:21]))
    wald = theta[6:12] @ np.linalg.solve(covariance[6:12, 6:12], theta[6:12])
    left = result["rows"] - 6  # of Hotelling's T², with one fewer than the rows
    log_tail = stats.f.logsf(np.array([1.02, 0.98]) * wald * left / (6 * left + 30), 6, left)
    assert log_tail[0] < np.log(edge.p) < log_tail[1]


def test_samples_are_words_with_the_models_chances(table):
    chances = np.exp(predict(write_table("all.csv", STATES))[0])
    assert chances.sum() == pytest.approx(1)
    drawn = pd.read_csv(io.StringIO(run("sample", "m.json", "-n", 6000).stdout))
    counts = drawn.value_counts().reindex(list(itertools.product(*LEVELS.values())), fill_value=0)
    assert counts.sum() == 6000
    assert np.abs(counts / 6000 - chances).max() < 0.02


def test_an_unseen_category_has_the_chance_of_half_a_row(table):
    Path("new.csv").write_text("sex,pet,score\nf,cat,2\nf,dog,2\nf,fish,2\nf,newt,2\nf,,2\n")
    done = run("predict", "m.json", "new.csv")
    values = pd.read_csv(io.StringIO(done.stdout)).log_density.to_numpy()
    assert values[3] == pytest.approx(logsumexp(values[:3]) + np.log(0.5 / 2001))
    assert values[4] == pytest.approx(logsumexp(values[:3]))
    assert "column 'pet' has a category that the fit never saw, first in row 4" in done.stderr


def test_columns_that_are_no_categories(rng):
    frame = pd.DataFrame(
        {"a": rng.choice(list("xyz"), 200), "b": rng.integers(1, 4, 200), "c": "same"}
    )
    frame.assign(note=[f"note {i}" for i in range(200)]).to_csv("t.csv", index=False)
    result = report("fit", "t.csv", "--model=potts", "-o", "m.json")
    assert warns(result, "'c' is constant")
    assert warns(result, "'note' holds too many words")
    assert predict("t.csv")[0].mean() == pytest.approx(-np.log(9), abs=0.05)
    frame.assign(weight=rng.normal(size=200)).to_csv("t.csv", index=False)
    assert "column 'weight' has 200 values" in refusal("fit", "t.csv", "--model=potts")


def test_an_alignment_is_weighted_fitted_and_scored(rng):
    codes = rng.integers(0, 5, (150, 5))
    codes[:100, 3], codes[120:] = codes[:100, 0], codes[:30]
    Path("a.fa").write_text(graphs.fasta(["".join("-ACGT"[c] for c in row) for row in codes]))
    result = report("fit", "a.fa", "--model=potts", "--method=pl", "--edges=e.csv", "--plot=c.svg")
    weights = 1 / ((codes[:, None] == codes).sum(2) >= 4).sum(1)
    assert (result["rows"], result["ridge"]) == pytest.approx((weights.sum(), 0.01 * 4 * 4))

    x, site = np.eye(5)[codes].reshape(150, -1), np.arange(25) // 5
    upper = site[:, None] < site

    def square(theta):
        couplings = np.zeros((25, 25))
        couplings[upper] = theta[25:]
        return couplings + couplings.T

    def loss(theta):
        logs = log_softmax((theta[:25] + x @ square(theta)).reshape(150, 5, 5), 2).reshape(150, -1)
        slopes = weights[:, None] * (np.exp(logs) - x)
        gradient = np.r_[slopes.sum(0), (x.T @ slopes + slopes.T @ x)[upper] + 0.32 * theta[25:]]
        return 0.16 * theta[25:] @ theta[25:] - weights @ (logs * x).sum(1), gradient

    best = optimize.minimize(loss, np.zeros(275), jac=True, method="L-BFGS-B", tol=1e-12).x
    blocks = square(best).reshape(5, 5, 5, 5)[:, 1:, :, 1:]
    blocks = blocks - blocks.mean(1, keepdims=True)
    norms = np.linalg.norm(blocks - blocks.mean(3, keepdims=True), axis=(1, 3))
    scores = norms - np.outer(norms.sum(0), norms.sum(0)) / 16 / (norms.sum() / 20)
    edges = pd.read_csv("e.csv")
    assert (edges.a[0], edges.b[0]) == (1, 4)
    assert edges.strength.to_numpy() == pytest.approx(scores[edges.a - 1, edges.b - 1], abs=0.02)


def wrap(text):
    return "".join(
        line if ">" in line else f"{line[:3]}\n{line[3:]}" for line in text.splitlines(True)
    )


SAVED = {
    "wrapped, with CRLF": lambda text: wrap(text).replace("\n", "\r\n").encode(),
    "gzipped": lambda text: gzip.compress(text.encode()),
    "marked, with no last line end": lambda text: text.rstrip().encode("utf-8-sig"),
    "a3m": lambda text: ("#8 1\n>ss_conf\n99887766\n" + text.replace("A", "Akl")).encode(),
    "a2m": lambda text: text.replace("\n>", "..\n>").encode(),
    "from MMseqs2": lambda text: text.encode() + b"\0",
    "small letters": lambda text: text.lower().encode(),
    "dots": lambda text: text.replace("-", ".").encode(),
    "unknown letters": lambda text: text.replace("-", "X").replace("\n>", "*\n\n>").encode(),
}


@pytest.mark.parametrize("way", SAVED)
def test_an_alignment_as_people_save_it(rng, way):
    text = graphs.fasta(graphs.draw_sequences(rng, 40, 8))
    Path("clean.fa").write_text(text)
    Path("saved").write_bytes(SAVED[way](text))
    clean, saved = (
        report("fit", name, "--model=potts", "--method=pl") for name in ("clean.fa", "saved")
    )
    assert clean == saved


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (">a\nACDE\n>b c\nACD\n", "sequence 2, 'b', has 3 aligned columns, and the first has 4"),
        (">a\nACDE\n>b\nAC4E\n", "line 4 has '4'"),
        ("CLUSTAL W\n\na ACDE\n", "convert it to FASTA"),
        (f">a\n{'DE' * 251}\n>b\n{'ED' * 251}\n", "502 columns is too large"),
    ],
)
def test_bad_alignments(text, cause):
    Path("a.fa").write_text(text)
    assert cause in refusal("fit", "a.fa", "--model=potts")


@pytest.mark.slow
def test_sequences_are_drawn_as_fasta_and_normalized(rng):
    Path("a.fa").write_text(graphs.fasta(graphs.draw_sequences(rng, 300, 4)))
    result = report("fit", "a.fa", "--model=potts", "--reweight=none", "--ridge=5", "-o", "m.json")
    every = ["".join(letters) for letters in itertools.product("-ACDEFGHIKLMNPQRSTVWY", repeat=4)]
    Path("all.fa").write_text(graphs.fasta(every))
    logs = predict("all.fa")[0]
    assert logsumexp(logs) == pytest.approx(0, abs=3.5 * result["log_z_se"])
    run("sample", "m.json", "-n", 4000, "-o", "drawn.fa")
    assert predict("drawn.fa")[0].mean() == pytest.approx(
        np.exp(logs - logsumexp(logs)) @ logs, abs=0.12
    )
    Path("long.fa").write_text(">a\nACDEF\n")
    assert "has 5 aligned columns" in refusal("predict", "m.json", "long.fa")
    assert "needs --model potts" in refusal("fit", "a.fa", "--model=ising")


@pytest.mark.slow
@pytest.mark.parametrize(("name", "least"), [("1atzA", 0.74), ("PF00014", 0.93)])
def test_the_top_pairs_touch(name, least):
    result = report(
        "fit", shared(f"protein/{name}.fasta"), "--model=potts", "--method=pl", "--edges=e.csv"
    )
    top = pd.read_csv("e.csv").query("b - a >= 5").head(len(result["columns"]))
    distances = pd.read_csv(shared(f"protein/{name}_distances.csv")).set_index(["i", "j"]).angstrom
    assert (
        np.mean([distances.get(pair, 99) < 8 for pair in zip(top.a, top.b, strict=True)]) >= least
    )
