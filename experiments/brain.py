"""The poster's second experiment, on the user's recordings."""

import sys
from pathlib import Path

from experiments import command


def run(build: Path, words: list[str], folder: Path) -> None:
    """`words` are the recordings, and other words of nce states."""
    words = ["--dwell=none", *words]
    folder.mkdir(parents=True, exist_ok=True)
    print("\nTwo states: the lag-1 correlation of the posterior")
    for method in ("nce", "gmm-diag", "gmm-iso"):
        plot = folder / f"states-2-{method}.png"
        report = command.run(build, "states", *words, "-k2", "--method", method, f"--plot={plot}")
        print(f"  {method:10}{report['lag1_correlation'] or float('nan'):.3f}  {plot}", flush=True)

    plot = folder / "states-10.png"
    report = command.run(build, "states", *words, "-k10", f"--plot={plot}")
    print(f"\nTen states: the entropy of their histogram, in bits. {plot}")
    for recording in report["files"]:
        print(f"  {recording['entropy']:.2f}  {recording['file']}")
    accuracy, chance = report["segment_accuracy"], report["chance_accuracy"]
    print(f"\nHeld-out segment accuracy: {accuracy:.1%}, and by chance {chance:.1%}")
    for warning in report["warnings"]:
        print(f"warning: {warning}", file=sys.stderr)
