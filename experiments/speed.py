"""Figure 1 (b) of the 2010 paper: the error during one run of each method, against its time."""

from dataclasses import replace
from typing import Any

import numpy as np

from experiments import ica
from experiments.accuracy import PAPER, SIZES, problem
from experiments.library import Array, Library, Setting, Trace
from experiments.study import Results

SECONDS = np.geomspace(1e-4, 1, 81)
SETTINGS = {name: replace(setting, restarts=1) for name, setting in PAPER.items()} | {
    f"{method}, {noise} noise, ν = {nu}": Setting(method, noise, nu, restarts=1)
    for method in ("nce", "is")
    for noise, nu in [("gaussian", 4), ("ica", 4)]
}
PRECISIONS = [100, 30, 10, 3, 2, 1.5]  # times the last error of maximum likelihood


def errors_in_time(library: Library, index: int) -> dict[str, Any]:
    """At each time, the least error among the runs on the different sizes."""
    curves = {name: np.full(len(SECONDS), np.inf) for name in SETTINGS}
    for size in SIZES:
        rows, truth = problem(index, size)
        for name, setting in SETTINGS.items():
            library.fit(rows, setting, index, trace=(trace := Trace()))
            latest = np.searchsorted(trace.seconds, SECONDS) - 1
            for step in set(latest) - {-1}:
                error = ica.squared_error(np.array(trace.estimates[step]), truth)
                np.minimum(curves[name], error, out=curves[name], where=latest == step)
    return {name: curve.tolist() for name, curve in curves.items()}


def medians(results: Results) -> Results:
    """Each setting's median curve, and for nce and is the lowest of theirs."""
    curves = {name: np.median(results[name], 0) for name in SETTINGS}
    return {name: curves[name] for name in PAPER} | {
        f"best {method}": np.min([curves[n] for n in SETTINGS if SETTINGS[n].method == method], 0)
        for method in ("nce", "is")
    }


def time_to(error: float, curve: Array) -> float:
    """Interpolates in logarithms."""
    after = int(np.argmax(curve <= error))
    if after == 0:
        return float(SECONDS[0] if curve[0] <= error else np.inf)
    errors, seconds = np.log(curve[[after, after - 1]]), np.log(SECONDS[[after, after - 1]])
    return float(np.exp(np.interp(np.log(error), errors, seconds)))


def report(results: Results) -> None:
    curves = medians(results)
    print(f"\nFigure 1 (b), medians over {len(results['mle'])} mixing matrices, on one thread")
    print("  milliseconds to an error, and in brackets their ratio to those of the best nce")
    print(f"  {'× mle':>9}" + "".join(f"{precision:>16}" for precision in PRECISIONS))
    for name, curve in curves.items():
        cells = []
        for error in curves["mle"][-1] * np.array(PRECISIONS):
            own, best = time_to(error, curve), time_to(error, curves["best nce"])
            cells.append(f"{1000 * own:.3g} ({own / best:.2g})" if own < np.inf else "never")
        print(f"  {name:>9}" + "".join(f"{cell:>16}" for cell in cells))
