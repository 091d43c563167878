"""The poster's second experiment, on the user's recordings."""

import sys
from pathlib import Path

import edfio
import numpy as np

from experiments import command
from experiments.signals import with_random_phases


def surrogate_of(word: str, stem: Path) -> str:
    """If the word names a recording, this writes a copy with random phases, and names that."""
    source = Path(word)
    copy, ending = stem.with_suffix(source.suffix), source.suffix.lower()
    if word.startswith("-") or not source.is_file():
        return word
    if ending == ".npy":
        values = np.load(source).astype(float)
        values = values if len(values) > values.shape[1] else values.T
        np.save(copy, with_random_phases(np.random.default_rng(0), values))
    elif ending in (".edf", ".bdf"):
        recording = edfio.read_edf(source) if ending == ".edf" else edfio.read_bdf(source)
        for one in recording.signals:
            one.update_data(with_random_phases(np.random.default_rng(0), one.data[:, None])[:, 0])
        recording.write(copy)
    else:
        sys.exit(f"{word}: a surrogate needs an .edf, .bdf or .npy file")
    return str(copy)


def run(build: Path, words: list[str], folder: Path) -> None:
    """`words` are the recordings, and other words of nce states."""
    words = ["--dwell=none", "--delays=none", *words]
    folder.mkdir(parents=True, exist_ok=True)
    others = [surrogate_of(word, folder / f"surrogate-{i}") for i, word in enumerate(words)]
    print("\nTwo states: the lag-1 correlation of the posterior, and that with random phases")
    for method in ("nce", "gmm-diag", "gmm-iso"):
        plot = folder / f"states-2-{method}.png"
        own, other = (
            command.run(build, "states", *some, "-k2", "--method", method)["lag1_correlation"]
            for some in ([*words, f"--plot={plot}"], others)
        )
        print(f"  {method:10}{own or np.nan:.3f}  {other or np.nan:.3f}  {plot}", flush=True)

    plot = folder / "states-10.png"
    report = command.run(build, "states", *words, "-k10", f"--plot={plot}")
    print(f"\nTen states: the entropy of their histogram, in bits. {plot}")
    for recording in report["files"]:
        print(f"  {recording['entropy']:.2f}  {recording['file']}")
    accuracy, chance = report["segment_accuracy"], report["chance_accuracy"]
    print(f"\nHeld-out segment accuracy: {accuracy:.1%}, and by chance {chance:.1%}")
    for warning in report["warnings"]:
        print(f"warning: {warning}", file=sys.stderr)
