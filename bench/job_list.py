"""The whole jobs: how their rows are drawn, our options, and what a user would run instead."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import statsmodels.api as sm
from hmmlearn.hmm import GaussianHMM
from picard import picard
from scipy import special, stats
from sklearn.cluster import KMeans
from sklearn.covariance import GraphicalLassoCV
from sklearn.mixture import GaussianMixture
from statsmodels.othermod.betareg import BetaModel

from bench.driver import Array
from bench.tables import pseudo_likelihood
from experiments import graphs, signals
from experiments.field_families import autologistic

Generator = np.random.Generator
Frame = Any
Draw = Callable[[Generator, int], Frame]

COVARIATES = [f"x{j}" for j in range(10)]
LINEAR = "eta ~ " + " + ".join(COVARIATES)


@dataclass
class Peer:
    """`prepare` takes the rows, and gives what is timed: a function, or a call in R."""

    name: str
    prepare: Callable[[Frame], Callable[[], object] | str]


@dataclass
class Job:
    title: str
    rows: tuple[int, int]
    draw: Draw
    options: dict[str, Any]
    peer: Peer | None = None
    task: str = "fit"


def frame(values: Array) -> Frame:
    return pd.DataFrame(values).add_prefix("x")


def responses(draw: Callable[[Generator, Array], Array]) -> Draw:
    def table(rng: Generator, rows: int) -> Frame:
        x = rng.normal(size=(rows, len(COVARIATES)))
        return frame(x).assign(y=draw(rng, 0.5 + x @ rng.normal(0, 0.15, x.shape[1])))

    return table


def statsmodels(model: Callable[[Any, Any], Any], **options: Any) -> Peer:
    def fit(rows: Frame) -> object:
        found = model(rows["y"], sm.add_constant(rows[COVARIATES])).fit(**options)
        return found.conf_int(), found.llf

    return Peer("statsmodels", lambda rows: lambda: fit(rows))


def least_squares_intervals(rows: Frame) -> Callable[[], object]:
    found = sm.OLS(rows["y"], sm.add_constant(rows[COVARIATES])).fit()
    return lambda: found.get_prediction(sm.add_constant(rows[COVARIATES])).summary_frame()


def on_values(name: str, fit: Callable[[Array], object]) -> Peer:
    return Peer(name, lambda rows: lambda: fit(rows.to_numpy()))


def regression(title: str, draw: Draw, peer: Peer, **options: Any) -> Job:
    return Job(title, (100, 100_000), draw, {**options, "linear": LINEAR}, peer)


def lifetimes(rng: Generator, rows: int) -> Frame:
    table = responses(lambda rng, eta: np.exp(eta) * rng.weibull(1.5, len(eta)))(rng, rows)
    ends = rng.exponential(5, rows)
    return table.assign(died=(table["y"] < ends).astype(int), y=np.minimum(table["y"], ends))


def sparse_gaussian(rng: Generator, rows: int) -> Frame:
    couplings = graphs.sparse_couplings(rng, 60 if rows >= 200 else 10)
    precision = couplings + (0.3 - np.linalg.eigvalsh(couplings)[0]) * np.eye(len(couplings))
    return frame(rng.multivariate_normal(np.zeros(len(precision)), np.linalg.inv(precision), rows))


def mixed_sources(rng: Generator, rows: int) -> Frame:
    cols = 32 if rows >= 3000 else 4
    return frame(rng.laplace(size=(rows, cols)) @ rng.normal(size=(cols, cols)))


def spins(rng: Generator, rows: int, wide: int = 100) -> Frame:
    cols = wide if rows >= 1000 else 10
    model = rng.normal(0, 0.3, cols), graphs.sparse_couplings(rng, cols)
    return frame(graphs.draw_spins(rng, *model, rows).astype(int))


def spins_with_gaps(rng: Generator, rows: int) -> Frame:
    table = spins(rng, rows, 20)
    return table.mask(rng.random(table.shape) < 0.1)


def mixed_columns(rng: Generator, rows: int) -> Frame:
    values = rng.normal(size=(rows, 12))
    values[:, 1:] += 0.4 * values[:, :-1]
    values[:, ::2] = values[:, ::2] > 0
    return frame(values)


def blobs(k: int, cols: int, spread: float) -> Draw:
    def table(rng: Generator, rows: int) -> Frame:
        centres = rng.normal(0, spread, (k, cols))
        return frame(centres[rng.integers(k, size=rows)] + rng.normal(size=(rows, cols)))

    return table


def heavy_tails(rng: Generator, rows: int) -> Frame:
    return frame(rng.normal(size=(rows, 4)) / np.sqrt(rng.chisquare(5, (rows, 1)) / 5))


def cells(rng: Generator, rows: int) -> Frame:
    side = round(rows**0.5)
    return pd.DataFrame(autologistic(side, side, 0.25)(rng).files["data.csv"])


NORMAL = responses(lambda rng, eta: rng.normal(eta))
LEAST_SQUARES = {"logp": "-((y-eta)/s)^2/2", "params": {"s": 1}}
JOBS = [
    regression("linear regression", NORMAL, statsmodels(sm.OLS), **LEAST_SQUARES),
    Job(
        "its `predict`, with intervals",
        (100, 100_000),
        NORMAL,
        {**LEAST_SQUARES, "linear": LINEAR},
        Peer("statsmodels", least_squares_intervals),
        "predict",
    ),
    regression(
        "gamma regression",
        responses(lambda rng, eta: rng.gamma(3, np.exp(eta) / 3)),
        statsmodels(lambda y, x: sm.GLM(y, x, sm.families.Gamma(sm.families.links.Log()))),
        logp="(a-1)*log(y) - a*y*exp(-eta)",
        params={"a": 1},
        domain="positive",
    ),
    regression(
        "beta regression",
        responses(lambda rng, eta: rng.beta(8 * special.expit(eta), 8 * special.expit(-eta))),
        statsmodels(BetaModel, disp=0),
        logp="(phi/(1+exp(-eta))-1)*log(y) + (phi/(1+exp(eta))-1)*log(1-y)",
        params={"phi": 1},
        domain="0..1",
    ),
    regression(
        "negative binomial regression",
        responses(lambda rng, eta: rng.negative_binomial(2, 2 / (2 + np.exp(eta + 1)))),
        statsmodels(sm.NegativeBinomial, disp=0),
        logp="lgamma(y+r) - lgamma(y+1) + y*(eta - log(r+exp(eta)))",
        params={"r": 1},
        domain="count",
    ),
    regression(
        "logistic regression",
        responses(lambda rng, eta: rng.binomial(1, special.expit(eta))),
        statsmodels(sm.Logit, disp=0),
        logp="y*eta",
        domain="binary",
    ),
    regression(
        "censored Weibull regression",
        lifetimes,
        Peer("R's `survreg`", lambda _: "survival::survreg(survival::Surv(y, died) ~ ., rows)"),
        logp="(k-1)*log(y) - (y*exp(-eta))^k",
        params={"k": 1},
        domain="positive",
        right_censored="died == 0",
    ),
    Job(
        "a Weibull density",
        (100, 1_000_000),
        lambda rng, rows: frame(2 * rng.weibull(1.5, rows)),
        {"logp": "(a-1)*log(x0) - (x0/b)^a", "params": {"a": 1, "b": 1}, "domain": "positive"},
        on_values("SciPy", lambda x: stats.weibull_min.fit(x[:, 0], floc=0)),
    ),
    Job(
        "Student's t, with indices",
        (100, 20_000),
        heavy_tails,
        {
            "logp": "-(nu+4)/2 * log1p(sum(i, j, P[i,j]*x[i]*x[j])/nu)",
            "params": {"nu": 10, "P[x,x]": "spd"},
            "vector": "x",
        },
    ),
    Job(
        "`gaussian --lasso auto`",
        (100, 2000),
        sparse_gaussian,
        {"model": "gaussian", "lasso": "auto"},
        on_values("`GraphicalLassoCV`", GraphicalLassoCV().fit),
    ),
    Job(
        "ICA",
        (1000, 30_000),
        mixed_sources,
        {"model": "ica"},
        on_values("Picard", lambda x: picard(x.T, random_state=0)),
    ),
    Job(
        "Ising",
        (100, 15_000),
        spins,
        {"model": "ising"},
        on_values("a `LogisticRegression` a spin", lambda x: pseudo_likelihood(x, np.inf)),
    ),
    Job("Ising, a tenth missing", (100, 10_000), spins_with_gaps, {"model": "ising"}),
    Job("a mixed graph", (100, 10_000), mixed_columns, {"model": "mixed"}),
    Job(
        "five Gaussians",
        (1000, 50_000),
        blobs(5, 10, 1),
        {"model": "gaussian", "k": 5},
        on_values("`GaussianMixture`", GaussianMixture(5, n_init=10, random_state=0).fit),
    ),
    Job(
        "20 clusters",
        (1000, 50_000),
        blobs(20, 128, 0.4),
        {"k": 20},
        on_values("`KMeans`", KMeans(20, n_init=10, random_state=0).fit),
        "cluster",
    ),
    Job(
        "three brain states",
        (15_360, 307_200),
        lambda rng, rows: frame(signals.lasting_states(rng, rows / 128, 5)[0].astype(float)),
        {"k": 3, "rate": 128},
        on_values("hmmlearn", lambda x: GaussianHMM(3, "full", n_iter=100, random_state=0).fit(x)),
        "states",
    ),
    Job(
        "an autologistic lattice",
        (100, 102_400),
        cells,
        {
            "logp": "eta*(2*y-1)",
            "pair": "J*(2*y-1)*(2*other(y)-1)",
            "params": {"J": 0},
            "linear": "eta ~ x",
            "domain": "binary",
            "neighbours": ["row", "col"],
        },
    ),
]
