"""Draws the four panels of Figure 1."""

from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from experiments import speed
from experiments.accuracy import PAPER, SIZES, predicted
from experiments.study import Results

COLOURS = {"mle": "black", "nce": "#d55e00", "is": "#cc79a7", "cd": "#009e73", "sm": "#0072b2"}


def draw_sizes(axes: Any, paper: Results) -> None:
    for name in PAPER:
        axes.plot(SIZES, np.median(paper[name], 0), "o-", color=COLOURS[name], label=name)
    for name in ("nce", "is"):
        errors = np.median(paper[f"{name} c"], 0)
        axes.plot(SIZES, errors, "s--", color=COLOURS[name], label=f"{name}, error of c")
    axes.set(title="(a) Accuracy", ylabel="median squared error")


def draw_times(axes: Any, times: Results) -> None:
    curves = speed.medians(times)
    for name, curve in curves.items():
        method = name.split()[-1]
        style = "-" if name == method else "--"
        axes.plot(1000 * speed.SECONDS, curve, style, color=COLOURS[method], label=name)
    axes.set(
        title="(b) Accuracy against time", xlabel="milliseconds", ylabel="median squared error"
    )
    axes.set(ylim=(0.7 * curves["mle"][-1], 1000 * curves["mle"][-1]))


def draw_noises(axes: Any, paper: Results) -> None:
    for name, noise, colour in [("nce", "Gaussian", "#d55e00"), ("laplace", "Laplace", "#56b4e9")]:
        axes.plot(SIZES, np.median(paper[name], 0), "o-", color=colour, label=f"{noise} noise")
    axes.plot(SIZES, np.median(paper["mle"], 0), "o-", color="black", label="mle")
    axes.set(title="(c) Noise from a first fit", ylabel="median squared error")


def draw_theory(axes: Any, paper: Results) -> None:
    errors = paper["nce"] + paper["nce c"]
    axes.plot(SIZES, errors.mean(0), "o", color=COLOURS["nce"], label="nce, B and c")
    axes.plot(SIZES, predicted(len(errors)) / SIZES, color="black", label="tr(Σ)/T")
    axes.set(title="(d) Theorem 3", ylabel="mean squared error")


def draw(paper: Results, times: Results, path: Path) -> None:
    figure = Figure((10, 8), layout="constrained")
    panels = figure.subplots(2, 2, subplot_kw={"xscale": "log", "yscale": "log"}).ravel()
    draw_sizes(panels[0], paper)
    draw_times(panels[1], times)
    draw_noises(panels[2], paper)
    draw_theory(panels[3], paper)
    for axes in panels[[0, 2, 3]]:
        axes.set_xticks(SIZES, SIZES)
        axes.set_xticks([], minor=True)
        axes.set_xlabel("rows, T")
    for axes in panels:
        axes.legend(frameon=False, fontsize="small", ncols=2 if axes is panels[0] else 1)
        axes.spines[["top", "right"]].set_visible(False)
    figure.savefig(path, dpi=100)
