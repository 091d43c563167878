"""Simulated regressions and extremes: how often intervals hold the truth, and tests reject it."""

import json
import subprocess
import tempfile
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from scipy import special, stats

Columns = dict[str, Any]


@dataclass(frozen=True)
class Case:
    draw: Callable[[np.random.Generator], Columns]
    options: list[str]
    truth: dict[str, float]


def pick(rng: np.random.Generator, logits: Any) -> Any:
    return (logits + rng.gumbel(size=logits.shape)).argmax(1)


def draw_counts(rng: np.random.Generator) -> Columns:
    x, counts = rng.normal(size=500), np.arange(80)
    return {
        "x": x,
        "y": pick(rng, np.outer(2 + 0.4 * x, counts) - 1.5 * special.gammaln(counts + 1)),
    }


def draw_truncated(rng: np.random.Generator) -> Columns:
    """A Gaussian copula ties the rows of a group, and leaves each its truncated normal."""
    group = np.arange(1000) // 8
    x, z = (0.7 * rng.normal(size=125)[group] + 0.51**0.5 * rng.normal(size=1000) for _ in "xz")
    mean = 1.5 + 0.8 * x
    return {"x": x, "g": group, "y": stats.truncnorm.ppf(special.ndtr(z), -mean, np.inf, mean)}


def draw_angles(rng: np.random.Generator) -> Columns:
    """By rejection from two independent von Mises angles."""
    x, u, v = rng.normal(size=300), *rng.vonmises(0, [[[2]], [[3]]], (2, 300, 100))
    first = (np.log(rng.random(u.shape)) < 1.2 * (np.sin(u) * np.sin(v) - 1)).argmax(1)
    return {"x": x, "u": u[range(300), first] + 1 + 0.5 * x, "v": v[range(300), first] - 1}


def draw_maxima(rng: np.random.Generator) -> Columns:
    return {"x": stats.genextreme.rvs(0.15, 25, 8, 500, random_state=rng)}


CASES = {
    "Conway-Maxwell-Poisson": Case(
        draw_counts,
        ["--logp=y*eta-nu*lgamma(y+1)", "--params=nu=1", "--linear=eta~x", "--domain=count"],
        {"eta[intercept]": 2, "eta[x]": 0.4, "nu": 1.5},
    ),
    "truncated, in groups": Case(
        draw_truncated,
        [
            "--logp=-((y-mu)/s)^2/2",
            "--params=s=1",
            "--linear=mu~x",
            "--domain=positive",
            "--groups=g",
        ],
        {"mu[intercept]": 1.5, "mu[x]": 0.8, "s": 1},
    ),
    "two angles": Case(
        draw_angles,
        [
            "--logp=k*cos(u-mu)+h*cos(v-n)+c*sin(u-mu)*sin(v-n)",
            "--params=k=1,h=1,n=0,c=0",
            "--linear=mu~x",
            "--domain=radians",
        ],
        {"mu[intercept]": 1, "mu[x]": 0.5, "k": 2, "h": 3, "n": -1, "c": 1.2},
    ),
    "GEV": Case(
        draw_maxima,
        ["--logp=-(1+1/k)*log(1+k*(x-m)/s)-(1+k*(x-m)/s)^(-1/k)", "--params=m=0,s=1,k=0.1"],
        {"m": 25, "s": 8, "k": -0.15},
    ),
}


def trial(command: Path, case: Case, seed: int) -> list[float]:
    """The share of intervals that cover, and the p-values of the last parameter's true value."""
    columns, (name, value) = case.draw(np.random.default_rng(seed)), [*case.truth.items()][-1]
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "rows.csv"
        np.savetxt(
            path,
            np.column_stack([*columns.values()]),
            "%.17g",
            ",",
            header=",".join(columns),
            comments="",
        )
        words = [*case.options, f"--test={name}={value}", f"--seed={seed}", "--threads=1", "--json"]
        report = json.loads(subprocess.check_output([command, "fit", path, *words]))
    covered = [p["lower"] <= case.truth[p["name"]] <= p["upper"] for p in report["parameters"]]
    test = report["tests"][0]
    return [
        np.mean(covered),
        test["wald_p"],
        test["likelihood_ratio_p"],
        report["check_of_fit"]["p"],
    ]


def rates(command: Path, case: Case, sets: int) -> Any:
    """The coverage, and the rejections at 5% by Wald, by the likelihood ratio and by the check."""
    with ThreadPoolExecutor(4) as pool:
        found = np.array(
            list(pool.map(lambda seed: trial(command, case, seed), range(sets))), float
        )
    return np.r_[found[:, 0].mean(), np.where(np.isnan(found), np.nan, found < 0.05)[:, 1:].mean(0)]


def run(command: Path, sets: int) -> None:
    print(f"Over {sets} sets, in percent: the coverage of 95% intervals, and rejections at 5%")
    print(f"{'':24} {'coverage':>9} {'Wald':>9} {'ratio':>9} {'check':>9}")
    for name, case in CASES.items():
        print(
            f"{name:24}", *(f"{100 * rate:9.1f}" for rate in rates(command, case, sets)), flush=True
        )
