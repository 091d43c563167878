"""Usage: python -m experiments BUILD TRIALS [FEATURES and other words of nce cluster]

TRIALS is the number of simulated sets in each study: 2 or more."""

import signal
import sys
from pathlib import Path

from experiments import accuracy, figure, poster, speed, theorems
from experiments.library import Library
from experiments.study import Studies

if len(sys.argv) < 3 or not sys.argv[2].isdecimal() or int(sys.argv[2]) < 2:
    sys.exit(__doc__)
build, trials, words = Path(sys.argv[1]).resolve(), int(sys.argv[2]), sys.argv[3:] or poster.DEMO
signal.signal(signal.SIGINT, signal.SIG_DFL)  # every finished trial is on disk
studies = Studies(Library(build), build / "reproduce")
clusterings = poster.cluster(build, words)

paper = studies.run(accuracy.papers_settings, trials)
defaults = studies.run(accuracy.default_settings, max(2, trials // 5))
accuracy.report_a(paper, defaults)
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
