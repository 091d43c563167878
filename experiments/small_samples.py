"""How often a regression's 95% intervals hold the truth, in designs with few rows or groups."""

import json
import subprocess
import tempfile
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from scipy.special import expit, logit

from experiments.exact_families import Array

Generator = np.random.Generator
EFFECT, GROUP_SPREAD, SHAPE = 0.5, 0.4, 3.0


@dataclass
class Response:
    options: tuple[str, ...]
    draw: Callable[[Generator, Array], Array]
    spread: float | None = None  # the truth of its own parameter


POISSON = ("--logp=y*eta-lgamma(y+1)", "--domain=count")
RESPONSES = {
    "linear": Response(
        ("--logp=-((y-eta)/s)^2/2", "--params=s=1"), lambda rng, eta: rng.normal(eta), 1
    ),
    "logistic": Response(
        ("--logp=y*eta", "--domain=binary"), lambda rng, eta: rng.binomial(1, expit(eta)) * 1.0
    ),
    "Poisson": Response(POISSON, lambda rng, eta: rng.poisson(5 * np.exp(eta)) * 1.0),
    "gamma": Response(
        ("--logp=(a-1)*log(y)-a*y*exp(-eta)", "--params=a=1", "--domain=positive"),
        lambda rng, eta: rng.gamma(SHAPE, np.exp(eta) / SHAPE),
        SHAPE,
    ),
    "overdispersed": Response(
        POISSON, lambda rng, eta: rng.poisson(rng.gamma(SHAPE, 5 * np.exp(eta) / SHAPE)) * 1.0
    ),
}


@dataclass
class Design:
    columns: dict[str, Array]  # the effect is that of x
    others: Array  # what else is in the linear predictor
    options: tuple[str, ...] = ("--linear=eta~x",)


def pairs(rng: Generator) -> Design:
    person = np.arange(40) // 2
    return Design(
        {"x": np.arange(40.0) % 2, "person": person * 1.0},
        rng.normal(0, 0.5, 20)[person],
        ("--linear=eta~x+factor(person)",),
    )


def level(rows: int, _: Generator) -> Design:
    return Design({"x": (np.arange(60 + rows) < rows) * 1.0}, np.zeros(60 + rows))


def groups(count: int, treated: int, rng: Generator) -> Design:
    group = np.repeat(np.arange(count), rng.integers(8, 17, count))
    return Design(
        {"x": (group < treated) * 1.0, "school": group * 1.0},
        rng.normal(0, GROUP_SPREAD, count)[group],
        ("--linear=eta~x", "--groups=school"),
    )


def covariates(rows: int, rng: Generator) -> Design:
    x, z = rng.normal(size=(2, rows))
    return Design({"x": x, "z": z}, 0.3 * z, ("--linear=eta~x+z",))


DESIGNS: dict[str, Callable[[Generator], Design]] = {
    "20 pairs": pairs,
    **{f"a level of {rows} rows": partial(level, rows) for rows in (2, 3, 5)},
    **{
        f"{treated} of {count} groups": partial(groups, count, treated)
        for count, treated in ((4, 2), (6, 2), (6, 3), (20, 2), (20, 10))
    },
    "15 rows": partial(covariates, 15),
}


def true_effect(response: str, design: Design) -> float:
    """The groups' own effects flatten a logistic curve."""
    if response != "logistic" or "school" not in design.columns:
        return EFFECT
    nodes, weights = np.polynomial.hermite_e.hermegauss(30)
    return float(logit(weights @ expit(EFFECT + GROUP_SPREAD * nodes) / weights.sum()))


def write(path: Path, columns: dict[str, Array]) -> Path:
    values = np.column_stack(list(columns.values()))
    np.savetxt(path, values, "%.17g", ",", header=",".join(columns), comments="")
    return path


def fit(command: Path, folder: Path, columns: dict[str, Array], *options: str) -> Any:
    """The parameters by name, or nothing if the fit is refused."""
    words: list[str | Path] = [command, "fit", write(folder / "rows.csv", columns), *options]
    done = subprocess.run([*words, "--no-check", "--json", "--threads=1"], capture_output=True)
    found = json.loads(done.stdout)["parameters"] if done.returncode == 0 else []
    return {parameter["name"]: parameter for parameter in found}


def holds(parameter: Any, truth: float | None) -> float:
    """NaN if there is no interval."""
    if parameter is None or parameter["se"] is None or truth is None:
        return np.nan
    return float(parameter["lower"] < truth < parameter["upper"])


def trial(command: Path, response: str, name: str, seed: int) -> tuple[float, float]:
    """Whether the intervals hold the effect, and the response's own parameter."""
    rng = np.random.default_rng([seed, list(DESIGNS).index(name)])
    design, kind = DESIGNS[name](rng), RESPONSES[response]
    y = kind.draw(rng, EFFECT * design.columns["x"] + design.others)
    with tempfile.TemporaryDirectory() as folder:
        columns = design.columns | {"y": y}
        found = fit(command, Path(folder), columns, *kind.options, *design.options)
    spread = None if "school" in design.columns else kind.spread
    return (
        holds(found.get("eta[x]"), true_effect(response, design)),
        holds(found.get("s", found.get("a")), spread),
    )


def repeat(function: Callable[[int], Any], sets: int) -> Array:
    with ThreadPoolExecutor(2) as pool:
        return np.array(list(pool.map(function, range(sets))), float)


def coverage(command: Path, response: str, name: str, sets: int) -> Array:
    return repeat(partial(trial, command, response, name), sets)


def prediction_trial(command: Path, response: str, seed: int) -> float:
    """The share of new rows that lie in their intervals, after a fit of 20. Counts are near 40,
    since an interval of whole numbers can only be too wide."""
    rng = np.random.default_rng(seed)
    design, kind = covariates(220, rng), RESPONSES[response]
    eta = EFFECT * design.columns["x"] + design.others + 2 * (response == "Poisson")
    columns = design.columns | {"y": kind.draw(rng, eta)}
    with tempfile.TemporaryDirectory() as name:
        folder, first = Path(name), {key: values[:20] for key, values in columns.items()}
        model, out = folder / "model.json", folder / "out.csv"
        assert fit(command, folder, first, *kind.options, *design.options, f"--output={model}")
        new = write(folder / "new.csv", {key: columns[key][20:] for key in "xz"})
        subprocess.run([command, "predict", model, new, "-o", out, "--quiet"], check=True)
        _, lower, upper = np.loadtxt(out, delimiter=",", skiprows=1, unpack=True)
    return float(np.mean((lower <= columns["y"][20:]) & (columns["y"][20:] <= upper)))


def prediction_coverage(command: Path, response: str, sets: int) -> float:
    return float(repeat(partial(prediction_trial, command, response), sets).mean())


def describe(held: Array) -> str:
    refused = np.isnan(held).mean()
    if refused == 1:
        return ""
    return f"{np.nanmean(held):.1%}" + (f" ({refused:.0%})" if refused > 0.005 else "")


def run(command: Path, sets: int) -> None:
    print(f"{sets} sets each. In brackets is the share that gave no interval.")
    print(f"{'':20}" + "".join(f"{name:>15}" for name in [*RESPONSES, "linear s", "gamma a"]))
    for name in DESIGNS:
        found = {response: coverage(command, response, name, sets) for response in RESPONSES}
        cells = [held[:, 0] for held in found.values()]
        cells += [found[response][:, 1] for response in ("linear", "gamma")]
        print(f"{name:20}" + "".join(f"{describe(held):>15}" for held in cells), flush=True)
    for response in "linear", "Poisson", "gamma":
        share = prediction_coverage(command, response, sets)
        print(f"prediction intervals after 20 rows, {response}: {share:.1%}")
