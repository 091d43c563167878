"""The manual's gallery: simulated rows for each of its models, and their picture."""

import os
import re
import subprocess
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from experiments import array_families as families
from experiments.exact_families import TUNED_ON, Array

PAGE, ROWS = Path(__file__).parent.parent / "docs/guides/gallery.md", 1500


def simulate(rng: np.random.Generator) -> dict[str, Array]:
    common = rng.normal(size=(ROWS, 1))
    return {
        "wells": TUNED_ON["double wells"].draw(rng, ROWS, 10, 2.5, 1, 0.4),
        "student": families.student(3).draw(rng, ROWS),
        "skew": families.skew_normal(3).draw(rng, ROWS),
        "experts": families.experts(3).draw(rng, ROWS),
        "cut": families.truncated_gaussian(2).draw(rng, ROWS),
        "shares": families.dirichlet(3).draw(rng, ROWS),
        "axes": families.bingham(3).draw(rng, ROWS),
        "phases": (9 * common + rng.vonmises(0, 3, (ROWS, 4)).cumsum(1)) % (2 * np.pi),
        "spins": common + rng.normal(size=(ROWS, 8)) > 0,
        "machine": families.machine(10).draw(rng, ROWS),
        "ratings": rng.binomial(6, 1 / (1 + np.exp(-0.7 * common)), (ROWS, 4)),
        "counts": rng.poisson(rng.gamma(4, 1, (ROWS, 1)) * [1, 2, 0.5]),
    }


def write_tables(folder: Path, rng: np.random.Generator) -> dict[str, Array]:
    tables = simulate(rng)
    for name, rows in tables.items():
        header = ",".join(f"q{j + 1}" for j in range(rows.shape[1]))
        np.savetxt(folder / f"{name}.csv", rows, "%.17g", ",", header=header, comments="")
    return tables


def run(build: Path, folder: Path) -> None:
    rng = np.random.default_rng(0)
    folder.mkdir(exist_ok=True)
    tables = write_tables(folder, rng)
    script = "".join(re.findall(r"(?ms)^```sh\n(.*?)^```", PAGE.read_text()))
    script += "".join(f"nce sample {name}.json -n {ROWS} -o {name}.drawn.csv\n" for name in tables)
    paths = os.environ | {"PATH": f"{build}:{os.environ['PATH']}"}
    subprocess.run(
        ["bash", "-ec", script], cwd=folder, env=paths, check=True, stdout=subprocess.DEVNULL
    )
    figure = Figure((10, 7.5), layout="constrained")
    for axes, (name, rows) in zip(figure.subplots(3, 4).flat, tables.items(), strict=True):
        drawn = np.loadtxt(folder / f"{name}.drawn.csv", delimiter=",", skiprows=1)
        spread = 0.35 * np.all(rows == rows.astype(int))
        for points, colour in (rows, "0.45"), (drawn, "tab:blue"):
            jittered = points[:, :2] + rng.uniform(-spread, spread, (ROWS, 2))
            axes.scatter(*jittered.T, s=3, c=colour, alpha=0.5, linewidths=0)
        axes.set(title=name, xticks=[], yticks=[])
    figure.savefig(path := folder / "gallery.png", dpi=90)
    print(f"The gallery is in {path}")
