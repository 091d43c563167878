"""The labelled sets on which clusterings are measured."""

import gzip
import io
import os
import subprocess
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from sklearn import datasets
from sklearn.preprocessing import scale

Labelled = tuple[Any, Any]
TEXTS = ["text/banking77", "text/clinc150", "text/agnews", "text/tweet"]
IMAGES = ["pets/pets", "fashion/pullover_coat", "fashion/shoes", "fashion/unseen/coat_sneaker_bag"]
VARIED = [
    f"clusters/{name}"
    for name in "hwu64 iris isolet m10 mnist orl_faces pbmc pendigits satimage snips wdbc".split()
]
SHAPES = [
    f"clusters/shapes/{name}"
    for name in "aggregation chainlink compound d31 engytime ring spiral unbalance".split()
]
MOST_ROWS = 3000


def path_of(name: str) -> Path:
    return Path(os.environ["NCE_TEST_DATA"]) / f"{name}.npy"


def load(name: str, truth: str = "truth") -> Labelled:
    return np.load(path_of(name)).astype("f4"), np.load(path_of(f"{name}_{truth}"))


def named(names: list[str]) -> Iterator[tuple[str, Labelled]]:
    return ((Path(name).name, load(name)) for name in names)


def from_mlbench(name: str, column: str) -> Labelled:
    """Its other columns are standardized."""
    code = (
        f"data({name}, package='mlbench'); table <- data.matrix(head({name}, {MOST_ROWS}));"
        f"others <- table[, colnames(table) != '{column}'];"
        f"write.table(cbind(table[, '{column}'], others), row.names=FALSE, col.names=FALSE)"
    )
    table = np.loadtxt(io.BytesIO(subprocess.check_output(["Rscript", "-e", code])))
    return scale(table[:, 1:]), table[:, 0].astype(int)


def fashion_pixels() -> Labelled:
    folder = Path("/usr/share/datasets/fashion-mnist")
    pixels, labels = (
        np.frombuffer(gzip.decompress((folder / f"t10k-{name}-ubyte.gz").read_bytes()), "u1")[
            start:
        ]
        for name, start in (("images-idx3", 16), ("labels-idx1", 8))
    )
    return pixels.reshape(-1, 784)[:MOST_ROWS].astype("f4"), labels[:MOST_ROWS].astype(int)


def set_aside() -> Iterator[tuple[str, Labelled]]:
    """No constant may be tuned on these."""
    yield "Fashion-MNIST, pixels", fashion_pixels()
    yield "Fashion-MNIST, features", load("fashion/reference", "labels")
    yield "breeds", load("pets/reference", "labels")
    yield "digits", datasets.load_digits(return_X_y=True)
    rows, truth = datasets.load_wine(return_X_y=True)
    yield "wine", (scale(rows), truth)
    for name, column in (
        ("LetterRecognition", "lettr"),
        ("DNA", "Class"),
        ("Vehicle", "Class"),
        ("Glass", "Type"),
        ("Zoo", "type"),
    ):
        yield name, from_mlbench(name, column)
