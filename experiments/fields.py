"""Default fits of lattices and patterns, against the truth and against maximum likelihood.

Every set counts for the coverage, and every other one for the check of fit. One in five is judged,
by Newton's step on the exact likelihood, or else on a long chain of another sampler. It is right if
that step is within LIMIT standard errors, its errors are within 15% of the information's, and its
log-likelihood is within three of its Monte Carlo errors, and 0.01, of an exact one. It is wrong if
it exits with 0 and misses by twice any of those limits, or by 4.5 Monte Carlo errors."""

import json
import subprocess
import tempfile
from dataclasses import dataclass, field
from itertools import product
from pathlib import Path
from time import perf_counter
from typing import Any

import numpy as np
import pandas as pd

from experiments.calibration import LIMIT
from experiments.exact_families import Array
from experiments.field_families import SET_ASIDE, TUNED_ON, Case, Family


@dataclass
class Trial:
    seconds: float
    refusal: str = ""
    covers: dict[str, bool] = field(default_factory=dict)
    p: float = np.nan  # of the check of fit
    is_judged: bool = False
    gap: float = np.nan  # the largest, in standard errors
    error_gap: float = np.nan  # the largest, as a share
    likelihood_gap: float = np.nan
    likelihood_error: float = np.nan
    is_whole: bool = True

    def is_within(self, factor: float, sigmas: float) -> bool:
        """A log-likelihood or an error that is left out is neither wrong nor right."""
        likelihood = not self.likelihood_gap > sigmas * self.likelihood_error + 0.01 * factor
        return self.gap < LIMIT * factor and not self.error_gap > 0.15 * factor and likelihood

    @property
    def is_right(self) -> bool:
        return self.is_within(1, 3) and self.is_whole

    @property
    def is_wrong(self) -> bool:
        return self.is_judged and not self.refusal and not self.is_within(2, 4.5)


def write(case: Case, folder: Path) -> None:
    for name, table in case.files.items():
        pd.DataFrame(table).to_csv(folder / name, index=False, float_format="%.12g")


def fit(command: Path, case: Case, *words: str) -> dict[str, Any] | str:
    """The report; or if the command refuses or does not converge, its message."""
    with tempfile.TemporaryDirectory() as folder:
        write(case, Path(folder))
        line = [str(command), *case.words, "--threads=1", "--json", *words]
        done = subprocess.run(line, capture_output=True, text=True, cwd=folder)
    if done.returncode not in (0, 1, 3):
        raise RuntimeError(f"{line} exited with {done.returncode}: {done.stderr}")
    return json.loads(done.stdout) if done.returncode == 0 else done.stderr or "exit 3"


def derivatives(case: Case, theta: Array) -> tuple[float, Array, Array]:
    """The log-likelihood if it is known, its gradient, and the information."""
    if case.chain:
        history = case.chain(theta)
        history = history[len(history) // 20 :]
        return np.nan, -history.mean(0), np.cov(history.T)
    assert case.likelihoods
    size, step = len(theta), 1e-4
    axes, signs = np.eye(size, dtype=int), (1, -1)
    moves = [s * a + t * b for s, t, a, b in product(signs, signs, axes, axes)]
    distinct, where = np.unique(moves, axis=0, return_inverse=True)
    heights = case.likelihoods(theta + step * distinct)[where].reshape(2, 2, size, size)
    curvature = heights[0, 0] - heights[0, 1] - heights[1, 0] + heights[1, 1]
    gradient = np.diag(heights[0, 0] - heights[1, 1]) / (4 * step)
    return heights[0, 1, 0, 0], gradient, -curvature / (2 * step) ** 2


def judge(own: Trial, case: Case, report: dict[str, Any]) -> None:
    named = {p["name"]: (p["estimate"], p["se"]) for p in report["parameters"]}
    theta, errors = np.array([named[name] for name in case.truth], float).T
    height, gradient, information = derivatives(case, theta)
    covariance = np.linalg.inv(information)
    exact = np.sqrt(np.diag(covariance))
    found, error = np.array([report.get(f"log_likelihood{end}") for end in ("", "_se")], float)
    step = covariance @ gradient
    step -= covariance[-1] / covariance[-1, -1] * max(0, theta[-1] + step[-1] - case.ceiling)
    own.gap = np.abs(step / exact).max()
    own.error_gap = np.fmax.reduce(np.abs(errors / exact - 1))
    own.likelihood_gap, own.likelihood_error = abs(found - height), np.nan_to_num(error)
    own.is_whole = not (np.isnan(errors).any() or (case.likelihoods and np.isnan(found)))


def trial(command: Path, family: Family, seed: int, is_judged: bool, is_checked: bool) -> Trial:
    case = family(np.random.default_rng(seed))
    words = ["--no-check"] * (not is_checked)
    words += ["--no-likelihood"] * (not (is_judged and case.likelihoods))
    began = perf_counter()
    report = fit(command, case, f"--seed={seed}", *words)
    own = Trial(perf_counter() - began, is_judged=is_judged)
    if isinstance(report, str):
        own.refusal = report
        return own
    for p in report["parameters"]:
        lower, upper = np.array([p["lower"], p["upper"]], float)
        own.covers[p["name"]] = bool(lower < case.truth[p["name"]] < upper)
    own.p = np.array((report.get("check_of_fit") or {}).get("p"), float).item()
    if is_judged:
        judge(own, case, report)
    return own


def study(command: Path, family: Family, sets: int) -> list[Trial]:
    return [trial(command, family, n + 1, n % 5 == 0, n % 2 == 0) for n in range(sets)]


def coverage(trials: list[Trial]) -> dict[str, float]:
    """Among the fits that were not refused. An interval that is left out does not cover."""
    return dict(pd.DataFrame([t.covers for t in trials if not t.refusal]).mean())


def describe(name: str, trials: list[Trial]) -> str:
    judged = [t for t in trials if t.is_judged]
    right, wrong = np.sum([[t.is_right, t.is_wrong] for t in judged], 0)
    gap, errors, logs = np.fmax.reduce([[t.gap, t.error_gap, t.likelihood_gap] for t in judged])
    alarms = [t.p < 0.05 for t in trials if not np.isnan(t.p)]
    return (
        f"{name:25}{len(trials):5}{sum(bool(t.refusal) for t in trials):9}{len(judged):8}"
        f"{right:7}{wrong:7}{gap:6.2f}{errors:8.0%}{logs:7.2f}{f'{sum(alarms)}/{len(alarms)}':>9}"
        f"{np.median([t.seconds for t in trials]):9.2f}"
    ).replace("nan", "  -")


def run(command: Path, scale: int) -> None:
    print("The gaps are the largest. Alarms are checks with p < 0.05. The time is the median.")
    print(f"{'':25} fits  refused  judged  right  wrong   gap  errors  log L   alarms  seconds")
    for title, families in ("tuned on", TUNED_ON), ("set aside", SET_ASIDE):
        every = []
        for name, (family, sets) in families.items():
            trials = study(command, family, scale * sets)
            shares = ", ".join(f"{key} {share:.1%}" for key, share in coverage(trials).items())
            print(f"{describe(name, trials)}\n    intervals cover: {shares}", flush=True)
            every += trials
        print(describe(f"all {title}", every), end="\n\n")
