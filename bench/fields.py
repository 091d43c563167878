"""Point patterns beside spatstat, and how patterns and lattices grow."""

import shutil
import subprocess
import tempfile
from pathlib import Path

import numpy as np

from bench.commands import fastest
from bench.driver import Array, Host, Run
from experiments.field_families import Case, autologistic, pattern
from experiments.fields import write
from experiments.samplers import STRAUSS

POINTS, SIDES = 50_000, (316, 1000)
SMALL = {
    "swedishpines": ("--window=0..96,0..100", "--interaction=strauss:7"),
    "redwood": ("--window=0..1,-1..0", "--interaction=geyer:0.05,2"),
}


def spatstat(host: Host, folder: Path) -> dict[str, Array]:
    """Each fit's line of spatstat.R, which is not charged for starting R."""
    prefix = host.build / "spatstat"
    if not (prefix / "bin/Rscript").exists():
        if not shutil.which("micromamba"):
            raise SystemExit("micromamba is needed to install spatstat from conda-forge")
        install = ["micromamba", "create", "-y", "-p", str(prefix), "-c", "conda-forge"]
        subprocess.run([*install, "r-spatstat"], check=True, stdout=subprocess.DEVNULL)
    script, side = Path(__file__).with_name("spatstat.R"), round(POINTS**0.5, 1)
    words = map(str, [prefix / "bin/Rscript", script, folder, side, STRAUSS.radius])
    lines = subprocess.check_output(list(words), text=True).strip().splitlines()
    return {name: np.array(numbers, float) for name, *numbers in map(str.split, lines)}


def command_of(case: Case, path: Path) -> list[object]:
    write(case, path.parent)
    (path.parent / "data.csv").rename(path)
    return [path if word == "data.csv" else word for word in case.words]


def show(estimates: Array, errors: Array) -> str:
    return ", ".join(f"{a:.3f} ({b:.3f})" for a, b in zip(estimates, errors, strict=True))


def numbers_of(run: Run) -> Array:
    """The estimates and their errors."""
    return np.array([[p["estimate"], p["se"]] for p in run.report["parameters"]]).T


def distance(case: Case, run: Run) -> float:
    """The largest from the truth, in standard errors."""
    found = run.report["parameters"]
    return float(max(abs(p["estimate"] - case.truth[p["name"]]) / p["se"] for p in found))


def likelihood(run: Run) -> str:
    return f"{run.report['log_likelihood']:.2f} ({run.report['log_likelihood_se']:.2f})"


def small(host: Host, folder: Path, peer: dict[str, Array]) -> None:
    for name, words in SMALL.items():
        theirs = peer[name][:2].sum()
        print(f"  {name}: ppm(improve.type = 'ho') {show(*peer[name][2:].reshape(2, -1))}", end="")
        print(f" in {theirs:.1f} s")
        for edge in ("border", "free"):
            ours = fastest(host, "points", folder / f"{name}.csv", *words, f"--edge={edge}")
            print(
                f"    {theirs / ours.seconds:5.1f} x as fast ({ours.seconds:.2f} s) with "
                f"--edge {edge}: {show(*numbers_of(ours))}, log-likelihood {likelihood(ours)}"
            )


def large(host: Host, case: Case, words: list[object], peer: Array) -> None:
    ours, whole = host.run(*words, "--no-likelihood"), host.run(*words)
    gap = np.abs((peer[2:4] - [*case.truth.values()]) / peer[4:]).max()
    print(
        f"  {len(case.files['data.csv']['x']):,} Strauss points: method = 'logi' is {gap:.1f} "
        f"standard errors from the truth, in {peer[0]:.1f} s and {peer[1]:.1f} s for vcov\n"
        f"    {peer[:2].sum() / ours.seconds:5.1f} x as fast ({ours.seconds:.2f} s) with "
        f"--no-likelihood: {show(*numbers_of(ours))}, {distance(case, ours):.1f} from the truth\n"
        f"    the log-likelihood, {likelihood(whole)}, takes "
        f"{whole.seconds - ours.seconds:.2f} s more",
        flush=True,
    )


def growth(host: Host, folder: Path, unit: str, cases: list[Case]) -> None:
    commands = [command_of(case, folder / f"{n}.csv") for n, case in enumerate(cases)]
    for title, more in ("with --no-likelihood", ["--no-likelihood"]), ("by default", []):
        few, many = (host.run(*words, *more) for words in commands)
        print(
            f"  {len(cases[1].files['data.csv']['x']):,} {unit} {title}: {many.seconds:.1f} s, "
            f"{many.peak_bytes / 1e6:.0f} MB, {distance(cases[1], many):.1f} standard errors from "
            f"the truth\n    {many.seconds / few.seconds:5.1f} x the time of a tenth as many, and "
            f"{many.peak_bytes / few.peak_bytes:.1f} x the memory",
            flush=True,
        )


def on_a_map(host: Host) -> None:
    rng = np.random.default_rng(0)
    patterns = [pattern(STRAUSS, count)(rng) for count in (POINTS // 10, POINTS)]
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        words = command_of(patterns[1], folder / "large.csv")
        peer = spatstat(host, folder)
        small(host, folder, peer)
        large(host, patterns[1], words, peer["large"])
        growth(host, folder, "points", patterns)
        growth(host, folder, "cells", [autologistic(side, side, 0.25)(rng) for side in SIDES])
