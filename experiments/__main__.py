"""Usage: python -m experiments BUILD TRIALS [FEATURES and other words of nce cluster]
       python -m experiments BUILD images FOLDER [other words of nce images]
       python -m experiments BUILD states RECORDING... [other words of nce states]
       python -m experiments BUILD formulas
       python -m experiments BUILD calibration
       python -m experiments BUILD arrays
       python -m experiments BUILD gallery
       python -m experiments BUILD neural FOLDER
       python -m experiments BUILD regressions
       python -m experiments BUILD networks
       python -m experiments BUILD labels
       python -m experiments BUILD lasting
       python -m experiments BUILD fields SCALE

TRIALS is the number of simulated sets in each study: 2 or more.
SCALE multiplies the sets of lattices and patterns: 1 or more."""

import signal
import sys
from importlib import import_module
from pathlib import Path

from experiments import (
    accuracy,
    brain,
    calibration,
    coverage,
    families,
    fields,
    figure,
    gallery,
    labels,
    networks,
    pictures,
    poster,
    small_samples,
    speed,
    states,
    theorems,
)
from experiments.library import Library
from experiments.study import Studies


def simulate(build: Path, trials: int, words: list[str]) -> None:
    studies = Studies(Library(build), build / "reproduce")
    clusterings = poster.cluster(build, words)
    paper = studies.run(accuracy.papers_settings, trials)
    accuracy.report_a(paper, studies.run(accuracy.default_settings, max(2, trials // 5)))
    times = studies.run(speed.errors_in_time, trials, timed=True)
    speed.report(times)
    accuracy.report_c(paper)
    accuracy.report_d(paper)
    theorems.report(
        studies.run(theorems.noise_like_the_data, trials),
        studies.run(theorems.mixture_sizes, trials),
        studies.run(theorems.several_noises, trials),
    )
    poster.report(words[0], clusterings)
    figure.draw(paper, times, path := studies.folder / "figure1.png")
    print(f"\nFigure 1 is in {path}")


signal.signal(signal.SIGINT, signal.SIG_DFL)  # all that is finished is on disk
match sys.argv[1:]:
    case [folder, "images", *words] if words:
        pictures.run(Path(folder).resolve(), words, Path(folder) / "reproduce")
    case [folder, "states", *words] if words:
        brain.run(Path(folder).resolve(), words, Path(folder) / "reproduce")
    case [folder, "formulas"]:
        families.run(Path(folder).resolve() / "nce", 10)
        coverage.run(Path(folder).resolve() / "nce", 400)
    case [folder, "calibration"]:
        calibration.run(command := Path(folder).resolve() / "nce", 3)
        for method in ("auto", "nce"):
            ours, exact = calibration.coverage(command, 600, f"--method={method}")
            print(
                f"In 600 sets of wells, {method} covers {ours:.1%}, and the exact fit {exact:.1%}"
            )
    case [folder, "arrays"]:
        calibration.run_arrays(Path(folder).resolve() / "nce", 1)
    case [folder, "gallery"]:
        gallery.run(Path(folder).resolve(), Path(folder) / "reproduce")
    case [folder, "neural", tables]:
        sys.path.insert(0, f"{folder}/python")
        import_module("experiments.neural").run(Path(tables))
    case [folder, "regressions"]:
        small_samples.run(Path(folder).resolve() / "nce", 400)
    case [folder, "networks"]:
        networks.run(Path(folder).resolve() / "nce")
    case [folder, "labels"]:
        labels.run(Path(folder).resolve(), 40)
    case [folder, "lasting"]:
        states.run(Path(folder).resolve(), 8)
    case [folder, "fields", scale] if scale.isdecimal() and int(scale) > 0:
        fields.run(Path(folder).resolve() / "nce", int(scale))
    case [folder, trials, *words] if trials.isdecimal() and int(trials) > 1:
        simulate(Path(folder).resolve(), int(trials), words or poster.DEMO)
    case _:
        sys.exit(__doc__)
