"""Default fits of wide formulas from rough starts, against exact maximum likelihood.

A fit is right if it is within LIMIT standard errors of that, its errors are within 15% of the exact
sandwich's, and its log Z is within three of its Monte Carlo errors, and 0.1, of the exact value at
its estimates. It is wrong if it exits with 0 and misses by more than chance allows in a study of
this size: by twice any of those limits, or by 4.5 Monte Carlo errors."""

import json
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path
from time import perf_counter
from typing import Any

import numpy as np

from experiments import array_families
from experiments.array_families import ArrayFamily
from experiments.exact_families import SET_ASIDE, TUNED_ON, Array, Family

COLUMNS, ROWS, LIMIT = (3, 10, 30, 100), (200, 5000), 0.4
ARRAY_ROWS = (1000, 5000)


def slopes(function: Any, theta: Array, steps: Array) -> Array:
    """Central differences, along the last axis."""
    pairs = [function(theta + step) - function(theta - step) for step in np.diag(steps)]
    return np.stack(pairs, -1) / (2 * steps)


def exact_fit(family: Family, rows: Array) -> tuple[Array, Array]:
    """The estimates by Newton's method from the truth, and the sandwich's errors."""
    theta = np.array([*family.truth.values()], float)
    steps = 1e-4 * (0.1 + np.abs(theta))

    def likelihoods(at: Array) -> Array:
        return family.log_density(rows, *at) - family.log_z(rows.shape[1], *at)

    for _ in range(40):
        scores = slopes(likelihoods, theta, steps)
        hessian = -slopes(lambda at, h=steps: slopes(likelihoods, at, h).sum(0), theta, 10 * steps)
        is_convex = np.linalg.eigvalsh(hessian + hessian.T).min() > 0
        inverse = np.linalg.inv(hessian if is_convex else scores.T @ scores)
        step = inverse @ scores.sum(0)
        errors = np.sqrt(np.diag(inverse @ scores.T @ scores @ inverse))
        if is_convex and np.all(np.abs(step) < 2e-3 * errors):
            return theta + step, errors
        with np.errstate(all="ignore"):
            while not likelihoods(theta + step).sum() > likelihoods(theta).sum() - 1e-6:
                step /= 2
        theta, steps = theta + step, np.minimum(steps, errors / 200)
    raise ArithmeticError("the exact likelihood has no maximum near the truth")


def exact_fit_of_arrays(family: ArrayFamily, rows: Array, start: Array) -> tuple[Array, Array]:
    """The same for many parameters, by the method of Berndt, Hall, Hall and Hausman (1974). It
    works along axes on which the scores have a total variance of 1."""

    def scores(at: Array, axes: Array) -> Array:
        def likelihoods(moves: Array) -> Array:
            point = at + moves @ axes
            return family.likelihoods(point, rows) - family.log_z(point)

        return slopes(likelihoods, np.zeros(len(at)), np.full(len(at), 1e-3))

    theta, axes = start, np.diag(1e-3 * (1e-3 + np.abs(start)))
    for _ in range(1000):
        own = scores(theta, axes)
        turn = np.linalg.inv(np.linalg.cholesky(own.T @ own))
        step, axes = turn @ own.sum(0), turn @ axes
        if np.abs(step).max() < 0.01:
            break
        before = family.likelihoods(theta, rows).sum() - len(rows) * family.log_z(theta)
        with np.errstate(all="ignore"):
            while not (
                family.likelihoods(theta + step @ axes, rows).sum()
                - len(rows) * family.log_z(theta + step @ axes)
                > before
            ):
                step /= 2
        theta = theta + step @ axes
    else:
        raise ArithmeticError("the exact likelihood has no maximum near the start")
    if family.curvature:
        hessian = axes @ family.curvature(theta, rows) @ axes.T
    else:
        totals = [scores(theta + 0.02 * move, axes).sum(0) for move in np.r_[axes, -axes]]
        hessian = np.subtract(*np.split(np.array(totals), 2)) / -0.04
    return theta, np.linalg.norm(np.linalg.solve(hessian, axes), axis=0)


def report_of(command: Path, rows: Array, *words: str) -> dict[str, Any] | str:
    """The report; or if the command does not exit with 0, its message."""
    with tempfile.TemporaryDirectory() as folder:
        np.save(path := Path(folder) / "rows.npy", rows)
        options = ["--columns=" + ",".join(f"x{j}" for j in range(rows.shape[1])), *words]
        done = subprocess.run(
            [command, "fit", path, "--no-check", "--json", *options], capture_output=True, text=True
        )
    return json.loads(done.stdout) if done.returncode == 0 else done.stderr or "exit 3"


def fit(command: Path, family: Family, rows: Array, *words: str) -> dict[str, Any] | str:
    options = [f"--logp={family.formula(rows.shape[1])}", f"--params={family.start}"]
    options += [f"--domain={family.domain}", "--given=none", *words]
    if family.inside:
        options.append(f"--inside={family.inside(rows.shape[1])}")
    return report_of(command, rows, *options)


@dataclass
class Trial:
    seconds: float
    refusal: str = ""
    gap: float = np.nan  # the largest, in standard errors
    error_gap: float = np.nan  # the largest, as a share
    log_z_gap: float = np.nan
    log_z_error: float = np.nan
    lacks_errors: bool = False

    def is_within(self, factor: float, sigmas: float) -> bool:
        """A log Z or an error that is left out is not wrong, but it is not right either."""
        log_z = not self.log_z_gap > min(0.1 * factor, sigmas * self.log_z_error + 1e-4)
        return self.gap < LIMIT * factor and not self.error_gap > 0.15 * factor and log_z

    @property
    def is_right(self) -> bool:
        return self.is_within(1, 3) and not (np.isnan(self.log_z_gap) or self.lacks_errors)

    @property
    def is_wrong(self) -> bool:
        return not self.refusal and not self.is_within(2, 4.5)


def trial(command: Path, family: Family, columns: int, count: int, seed: int) -> Trial:
    rng = np.random.default_rng([seed, columns, count])
    rows = family.draw(rng, count, columns, *family.truth.values())
    began = perf_counter()
    report = fit(command, family, rows, f"--seed={seed}")
    seconds = perf_counter() - began
    if isinstance(report, str):
        return Trial(seconds, report)
    return judge(
        report, seconds, count, exact_fit(family, rows), lambda t: family.log_z(columns, *t)
    )


def judge(report: Any, seconds: float, count: int, exact: tuple[Array, Array], at: Any) -> Trial:
    """`exact` is the estimates and their errors, and `at` gives the exact log Z."""
    found, own = np.array([[p["estimate"], p["se"]] for p in report["parameters"]], float).T
    log_z, error = np.array([report["log_z"], report["log_likelihood_se"] or 0], float)
    gaps = np.abs((found - exact[0]) / exact[1]).max(), np.fmax.reduce(np.abs(own / exact[1] - 1))
    return Trial(seconds, "", *gaps, abs(log_z - at(found)), error / count, np.isnan(own).any())


def array_trial(command: Path, family: ArrayFamily, count: int, seed: int) -> Trial:
    """Where units may be permuted, the exact fit starts from ours, and must be as likely as that
    from the truth."""
    rows = family.draw(np.random.default_rng([seed, count]), count)
    began = perf_counter()
    report = report_of(command, rows, *family.words(), f"--seed={seed}")
    seconds = perf_counter() - began
    if isinstance(report, str):
        return Trial(seconds, report)
    exact = exact_fit_of_arrays(family, rows, family.truth)
    if not family.is_unique:
        ours = np.array([p["estimate"] for p in report["parameters"]], float)
        fits = exact_fit_of_arrays(family, rows, ours), exact
        heights = [family.likelihoods(t, rows).sum() - count * family.log_z(t) for t, _ in fits]
        exact = fits[int(heights[1] > heights[0] + 0.01)]
    return judge(report, seconds, count, exact, family.log_z)


def describe(name: str, trials: list[Trial]) -> str:
    gaps, errors, logs = np.array([[t.gap, t.error_gap, t.log_z_gap] for t in trials]).T
    counts = np.sum([[t.is_right, bool(t.refusal), t.is_wrong] for t in trials], 0)
    return (
        f"{name:24}{len(trials):6}{counts[0]:7}{counts[1]:9}{counts[2]:7}"
        f"{np.nanquantile(gaps, 0.95):9.2f}{np.nanmax(gaps):8.2f}{np.nanmax(errors):8.0%}"
        f"{np.nanmax(logs):8.3f}{max(t.seconds for t in trials):9.1f}"
    )


def run(command: Path, sets: int) -> None:
    print(f"{sets} sets at each of {COLUMNS} columns and {ROWS} rows. The gaps are the largest.")
    print(f"{'':24}  fits  right  refused  wrong  95% gap     gap  errors   log Z  seconds")
    for title, families in ("tuned on", TUNED_ON), ("set aside", SET_ASIDE):
        every = []
        for name, family in families.items():
            sizes = [(d, n, seed) for d in COLUMNS for n in ROWS for seed in range(1, sets + 1)]
            trials = [trial(command, family, *size) for size in sizes]
            print(describe(name, trials), flush=True)
            every += trials
        print(describe(f"all {title}", every), end="\n\n")


def run_arrays(command: Path, sets: int) -> None:
    print(f"Formulas with indices: {sets} sets at each of two widths and {ARRAY_ROWS} rows.")
    print(f"{'':24}  fits  right  refused  wrong  95% gap     gap  errors   log Z  seconds")
    for name, (make, widths) in array_families.FAMILIES.items():
        sizes = [(make(d), n, seed + 1) for d in widths for n in ARRAY_ROWS for seed in range(sets)]
        name += " (aside)" * (name in array_families.SET_ASIDE)
        print(describe(name, [array_trial(command, *size) for size in sizes]), flush=True)


def coverage(command: Path, sets: int, *words: str) -> tuple[float, float]:
    """Of our 95% intervals and of exact maximum likelihood's, in the same sets of 500 rows of ten
    independent double wells."""
    wells = TUNED_ON["double wells"]
    family = Family(
        lambda d: "+".join(f"a*x{j}^2-b*x{j}^4" for j in range(d)),
        {"a": 3, "b": 1},
        "a=1,b=1",
        lambda rows, a, b: wells.log_density(rows, a, b, 0),
        lambda d, a, b: d * wells.log_z(1, a, b, 0),
        wells.draw,
    )
    ours, exact = [], []
    for seed in range(1, sets + 1):
        rows = wells.draw(np.random.default_rng(seed), 500, 10, 3, 1, 0)
        report = fit(command, family, rows, f"--seed={seed}", *words)
        assert not isinstance(report, str), report
        ours += [p["lower"] < family.truth[p["name"]] < p["upper"] for p in report["parameters"]]
        theta, errors = exact_fit(family, rows)
        exact += list(np.abs(theta - [3, 1]) < 1.96 * errors)
    return float(np.mean(ours)), float(np.mean(exact))
