"""What was written, and the command to run next."""

import shlex
from pathlib import Path
from typing import TYPE_CHECKING

from nce.embed import _output as output
from nce.embed._messages import printable

if TYPE_CHECKING:
    from nce.embed._embedding import Embedding
    from nce.embed._encoder import TextEmbedding

_SMALLEST_GROUPS = 5  # pictures in a subfolder on average; fewer are albums or days, not classes


def _word(path: Path) -> str:
    """The path as a shell takes it, and never as an option."""
    text = f"./{path}" if str(path).startswith("-") else str(path)
    if printable(text) == text:
        return shlex.quote(text)
    return "$'" + printable(text.replace("\\", "\\\\").replace("'", "\\'")) + "'"


def _print_counts(shape: tuple[int, ...], out: Path, model: str, counts: dict[str, int]) -> None:
    print(f"Features: {shape[0]} x {shape[1]}, in {printable(out)}\nModel: {printable(model)}")
    for name, count in counts.items():
        if count:
            print(f"{name}: {count}")


def _print_command(out: Path, clusters: int | None, files: dict[str, str]) -> None:
    parts = [f"nce cluster {_word(out / output.FEATURES)} -k {clusters or 'auto'}"]
    parts += [f"{option} {_word(out / name)}" for option, name in files.items()]
    how = "into as many clusters as subfolders" if clusters else "with -k N if you know how many"
    print(f"\nTo cluster them, {how}:\n\n  " + " \\\n    ".join(parts))


def _reference_advice(done: "Embedding", out: Path) -> str:
    labels = set(done.labels)
    rows = sum(isinstance(label, int) for label in labels)
    if len(labels) > 1 and (rows == len(labels) or not done.network.head):
        return (
            "A reference is optional. To make these the reference of other pictures, add:\n\n"
            f"  --reference {_word(out / output.FEATURES)} "
            f"--reference-labels {_word(out / output.LABELS)}"
        )
    if 0 < rows < len(labels):
        other = printable(min(label for label in labels if isinstance(label, str)))
        return f"Their labels cannot serve a reference, since '{other}' is no class of the head."
    return "A --reference is optional: labelled pictures of the same classes can help."


def report_pictures(done: "Embedding", out: Path, other_files: int) -> None:
    rows, labels = len(done.places), len(set(done.labels))
    counts = {"Labels": labels, "Pictures left out": len(done.left_out), "Other files": other_files}
    _print_counts((rows, done.blocks[0].shape[1]), out, done.network.name, counts)
    are_groups = labels > 1 and rows >= _SMALLEST_GROUPS * labels
    files = {"--head": output.HEAD, "--class-names": output.CLASSES, "--names": output.NAMES}
    files = {option: name for option, name in files.items() if (out / name).exists()}
    files |= {"--truth": output.LABELS} if are_groups else {}
    _print_command(out, labels if are_groups else None, files | {"--assignments": "clusters.csv"})
    print(f"\n{_reference_advice(done, out)}")


def report_texts(done: "TextEmbedding", out: Path, source: Path) -> None:
    counts = {"Empty texts": len(done.empty), f"Texts cut at {done.encoder.limit} tokens": done.cut}
    _print_counts(done.features.shape, out, done.encoder.name, counts)
    if done.encoder.prefix:
        print(f"Prefix: '{printable(done.encoder.prefix)}'")
    table = "assignments.csv" if output.holds(out / "clusters.csv", source) else "clusters.csv"
    files = {"--texts": output.TEXTS, "--assignments": table, "--plot": "clusters.png"}
    _print_command(out, None, files)
