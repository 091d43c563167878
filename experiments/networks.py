"""The promises of graphs: intervals of edges, with gaps too; chosen edges; and tests of groups."""

import itertools
import json
import subprocess
import tempfile
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import expit, gammaln
from sklearn.linear_model import lasso_path

from experiments import graphs
from experiments.library import Array

SIZES = ((400, 30), (2000, 30), (1000, 60), (2000, 60))
# A column's kind, the scores of its levels, and their log weights. A real column has none.
LEVELS: dict[str, tuple[Array, Array] | None] = {
    "binary": (np.array([-1.0, 1]), np.zeros(2)),
    "real": None,
    "ordinal": ((np.arange(5) - 2) / 1.2, np.log([0.12, 0.25, 0.3, 0.2, 0.13])),
    "count": ((np.arange(16) - 4) / 2, np.arange(16) * np.log(4) - gammaln(np.arange(16) + 1)),
}
Design = Callable[[np.random.Generator], tuple[Any, Array, list[str]]]


def fit(command: Path, rows: Any, *words: str) -> tuple[dict[str, Any], Any]:
    """The report and the edges."""
    with tempfile.TemporaryDirectory() as folder:
        data, edges = Path(folder) / "rows.csv", Path(folder) / "edges.csv"
        pd.DataFrame(rows).rename(columns=lambda j: f"v{j}" if isinstance(j, int) else j).to_csv(
            data, index=False
        )
        words = (*words, "--no-check", "--threads=1", "--json", f"--edges={edges}")
        done = subprocess.run([command, "fit", data, *words], stdout=subprocess.PIPE, check=True)
        return json.loads(done.stdout), pd.read_csv(edges)


def repeat(task: Callable[[np.random.Generator], Any], sets: int) -> list[Any]:
    with ThreadPoolExecutor(2) as pool:
        return list(pool.map(task, map(np.random.default_rng, range(sets))))


def draw_spins(rng: np.random.Generator, rows: int, cols: int, rare: bool) -> tuple[Array, Array]:
    """Rare spins are on in about 5% of the rows, and most of their couplings are positive."""
    couplings = graphs.sparse_couplings(rng, cols, 2 if rare else 3)
    if rare:
        couplings = np.where(couplings < -0.3, couplings, 1.3 * np.abs(couplings))
    fields = couplings.sum(1) - 1.6 if rare else rng.normal(0, 0.2, cols)
    spins = -np.ones((cols, rows))
    for _ in range(60):
        graphs.sweep(rng, spins, fields, couplings)
    return spins.T, couplings


def with_gaps(rng: np.random.Generator, rows: Array, share: float = 0.2) -> Array:
    """The first two columns are always seen, and their product sets the others' chance of a gap."""
    lean = np.sign(rows[:, 0] - rows[:, 0].mean()) * np.sign(rows[:, 1] - rows[:, 1].mean())
    missing = rng.random(rows.shape) < 2 * share * expit(2 * lean)[:, None]
    missing[:, :2] = False
    return np.where(missing, np.nan, rows)


def spins(rows: int, cols: int, rare: bool = False, gaps: bool = False) -> Design:
    def design(rng: np.random.Generator) -> tuple[Any, Array, list[str]]:
        drawn, couplings = draw_spins(rng, rows, cols, rare)
        return with_gaps(rng, drawn) if gaps else drawn, couplings, ["--model=ising"]

    return design


def normals(rows: int, cols: int, gaps: bool = True) -> Design:
    def design(rng: np.random.Generator) -> tuple[Any, Array, list[str]]:
        partial = graphs.sparse_couplings(rng, cols)
        partial *= min(1, 0.85 / np.abs(np.linalg.eigvalsh(partial)).max())
        drawn = rng.multivariate_normal(np.ones(cols), np.linalg.inv(np.eye(cols) - partial), rows)
        return with_gaps(rng, drawn) if gaps else drawn, partial, ["--model=gaussian"]

    return design


def draw_mixed(rng: np.random.Generator, rows: int, cols: int) -> tuple[Array, Array, Array]:
    """The values; their scores, which have a variance near 1; and the couplings of those."""
    kinds = list(itertools.islice(itertools.cycle(LEVELS.values()), cols))
    couplings = graphs.sparse_couplings(rng, cols, 2.5)
    couplings *= min(1, 0.8 / np.abs(np.linalg.eigvalsh(couplings)).max())
    values, scores = np.zeros((cols, rows)), np.zeros((cols, rows))
    for _, (a, kind) in itertools.product(range(60), enumerate(kinds)):
        pull = couplings[a] @ scores
        if kind is None:
            values[a] = scores[a] = pull + rng.normal(size=rows)
        else:
            logits = pull[:, None] * kind[0] + kind[1] + rng.gumbel(size=(rows, len(kind[0])))
            values[a] = logits.argmax(1)
            scores[a] = kind[0][values[a].astype(int)]
    return values.T, scores.T, couplings


def mixed(rows: int, cols: int, gaps: bool = False) -> Design:
    def design(rng: np.random.Generator) -> tuple[Any, Array, list[str]]:
        values, scores, couplings = draw_mixed(rng, rows, cols)
        strengths = couplings * np.outer(scores.std(0), scores.std(0))
        return with_gaps(rng, values) if gaps else values, strengths, ["--model=mixed"]

    return design


def as_square(edges: Any, values: str, cols: int) -> Array:
    square = np.zeros((cols, cols))
    square[edges.a.str[1:].astype(int), edges.b.str[1:].astype(int)] = edges[values]
    return np.asarray(square[np.triu_indices(cols, 1)])


def coverage(command: Path, design: Design, sets: int) -> tuple[float, float]:
    """The shares of the true edges, and of the absent ones, that their 95% intervals hold."""

    def trial(rng: np.random.Generator) -> Array:
        rows, truth, words = design(rng)
        _, edges = fit(command, rows, *words)
        found, errors = (as_square(edges, name, len(truth)) for name in ("strength", "se"))
        truth = truth[np.triu_indices(len(truth), 1)]
        return np.array([truth != 0, np.abs(found - truth) <= 1.96 * errors])

    is_there, is_held = np.hstack(repeat(trial, sets))
    return float(is_held[is_there].mean()), float(is_held[~is_there].mean())


def node_wise_lasso(scores: Array) -> Array:
    """Each column's lasso on the others by the extended BIC, and the edges that both ends keep."""
    rows, cols = scores.shape
    standard = (scores - scores.mean(0)) / scores.std(0)
    slopes = np.zeros((cols, cols))
    for a in range(cols):
        others = np.delete(standard, a, 1)
        path = lasso_path(others, standard[:, a], eps=0.01)[1]
        squares = ((standard[:, [a]] - others @ path) ** 2).sum(0)
        prices = (path != 0).sum(0) * (np.log(rows) + 0.5 * np.log(cols - 1))
        slopes[a] = np.insert(path[:, np.argmin(rows * np.log(squares) + prices)], a, 0)
    return np.asarray(((slopes + slopes.T) * (slopes * slopes.T != 0))[np.triu_indices(cols, 1)])


def signed_f1(found: Array, truth: Array) -> float:
    right = (found * truth > 0).sum()
    return float(2 * right / ((found != 0).sum() + (truth != 0).sum()))


def recovery(command: Path, sets: int) -> tuple[float, float]:
    """Our F1 on 20 mixed columns, and that of node-wise regressions. A wrong sign is a miss."""

    def trial(rng: np.random.Generator) -> tuple[float, float]:
        values, scores, couplings = draw_mixed(rng, 2000, 20)
        _, edges = fit(command, values, "--model=mixed", "--lasso=auto", "--method=pl")
        truth = couplings[np.triu_indices(20, 1)]
        ours = as_square(edges, "strength", 20)
        return signed_f1(ours, truth), signed_f1(node_wise_lasso(scores), truth)

    ours, theirs = np.mean(repeat(trial, sets), 0)
    return float(ours), float(theirs)


def false_differences(command: Path, design: Design, sets: int) -> tuple[float, float]:
    """How often equal groups, of 2 to 1 in size, differ at 5%: as a whole, and edge by edge."""

    def trial(rng: np.random.Generator) -> tuple[float, float]:
        rows, _, words = design(rng)
        table = pd.DataFrame(rows).assign(group=rng.choice(["a", "a", "b"], len(rows)))
        report, edges = fit(command, table, *words, "--by=group")
        return report["by_p"] < 0.05, (edges.difference_p < 0.05).mean()

    whole, each = np.mean(repeat(trial, sets), 0)
    return float(whole), float(each)


INTERVALS: dict[str, tuple[Design, int]] = {
    **{
        f"{'rare' if rare else 'balanced'} spins, {rows} x {cols}": (
            spins(rows, cols, rare),
            300 // cols,
        )
        for (rows, cols), rare in itertools.product(SIZES, (False, True))
    },
    "mixed, 1000 x 12": (mixed(1000, 12), 20),
    "spins with gaps, 1000 x 10": (spins(1000, 10, gaps=True), 60),
    "spins with gaps, 2000 x 20": (spins(2000, 20, gaps=True), 15),
    "normal with gaps, 300 x 10": (normals(300, 10), 60),
    "mixed with gaps, 1000 x 12": (mixed(1000, 12, True), 20),
}
GROUPS: dict[str, tuple[Design, int]] = {
    "spins, 1500 x 10": (spins(1500, 10), 1000),
    "normal, 600 x 10": (normals(600, 10, False), 1000),
    "mixed, 1500 x 3": (mixed(1500, 3), 1000),
}


def run(command: Path) -> None:
    print(f"{'95% intervals hold':32} true edges  absent ones")
    for name, (design, sets) in INTERVALS.items():
        there, absent = coverage(command, design, sets)
        print(f"{name:32} {there:10.1%} {absent:12.1%}", flush=True)
    ours, theirs = recovery(command, 20)
    print(f"F1 on mixed columns: {ours:.3f}, and by node-wise lassos {theirs:.3f}")
    for name, (design, sets) in GROUPS.items():
        whole, each = false_differences(command, design, sets)
        print(
            f"Equal groups of {name} differ in {whole:.1%} of the sets, and {each:.1%} of the edges"
        )
