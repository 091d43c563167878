"""A program that follows a release's manual keeps working, and its model files predict as they did.

released/ holds a model of each kind with what it predicted for the last rows, the names that the
manuals show, and their C programs. At a release, add its new kinds to KINDS and run
`python tests/test_promises.py`; add what its manual newly shows to documented.toml and calls.c.
A name leaves those files only with a row under "Upgrading" in CHANGELOG.md.
test_python_promises.py has the part that loads the library into Python."""

import json
import os
import re
import subprocess
import sys
import tempfile
import tomllib
from collections import defaultdict
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from scipy import ndimage
from support import BUILD, ROOT, report, run, save, save_csv

RELEASED = ROOT / "tests/released"
DOCUMENTED = tomllib.loads((RELEASED / "documented.toml").read_text())
NETWORK = "x.npy -k2 --reference=x.npy --reference-labels=labels.npy --truth=truth.npy --rank=2"
KINDS = {
    "formula": "fit t.csv --logp=(a-1)*log(u)-b*u --params=a=1,b=1 --domain=positive --covariance",
    "mixture": "fit t.csv --model=gaussian --columns=u,v -k1..2 --truth=truth.npy",
    "ica": "fit t.csv --model=ica --columns=v,w --method=cd",
    "ising": "fit bits.npy --model=ising --method=mle",
    "rbm": "fit bits.npy --model=rbm --units=1 --nu=5",
    "torus": "fit t.csv --model=torus --columns=v --method=is",
    "vmf": "fit unit.npy --model=vmf",
    "fisher-bingham": "fit unit.npy --model=fisher-bingham",
    "linear": "fit t.csv --model=linear --columns=u --domain=positive",
    "clusters": f"cluster {NETWORK} --reference-labels=truth.npy",
    "blends": f"cluster {NETWORK}",
    "neighbours": "cluster x.npy -kauto --truth=truth.npy",
    "gmm": f"cluster {NETWORK} --method=gmm-diag",
    "kmeans": f"cluster {NETWORK} --method=kmeans",
    "two-layer": "images pictures --patch-size=6 --patches=5000",
    "mrf": "images pictures --model=mrf --patch-size=12 --filter-size=3 --units=2 --patches=300",
    "states": "states x.npy --rate=64 -k2 --layers=1 --components=2 --epochs=9 --truth=truth.npy",
}
SHEET = "--names=names.txt --sheet=sheet.png --truth=truth.npy"
OTHERS = [
    "info",
    "sample mixture.json -n3 -o out.csv",
    "compare t.csv formula.json linear.json",
    f"cluster x.npy -k1..2 --method=gmm-diag {SHEET}",
    f"predict gmm.json x.npy {SHEET}",
    "predict formula.json t.csv",
    "predict states.json x.npy --rate=64",
]


@pytest.fixture(autouse=True)
def _inputs(_in_a_folder_of_its_own):
    write_inputs()


def write_inputs():
    rng = np.random.RandomState(0)  # noqa: NPY002 (this stream never changes)
    labels = np.arange(600) % 20
    truth = save("truth.npy", labels < 10)
    save("labels.npy", labels)
    x = 2 * rng.randn(20, 6)[labels] + rng.randn(600, 6) + 3 * np.load(truth)[:, None]
    save("x.npy", x)
    save("bits.npy", x[:, :3] > 1)
    save("unit.npy", x[:, :3] / np.linalg.norm(x[:, :3], axis=1, keepdims=True))
    save_csv("t.csv", u=rng.gamma(3, 1, 600), v=x[:, 0] / 3, w=rng.laplace(size=600))
    Path("pictures").mkdir()
    for number in range(2):
        pixels = 150 * (ndimage.gaussian_filter(rng.randn(40, 40), 2) > 0) + 20 * rng.rand(40, 40)
        Image.fromarray(pixels.astype("u1")).save(f"pictures/{number}.png")


def keys(value):
    """The path to each key within, such as "confusion.counts"."""
    if isinstance(value, list):
        return set().union(*map(keys, value))
    items = value.items() if isinstance(value, dict) else ()
    return {path for key, item in items for path in (key, *(f"{key}.{k}" for k in keys(item)))}


def missing(section, found):
    """The documented names of a section that `found` lacks, each with its owner."""
    return [
        (owner, name)
        for owner, names in DOCUMENTED[section].items()
        for name in names.split()
        if name not in found[owner]
    ]


def fit(kind, path):
    """The models of images get too few patches to converge, which saves time."""
    words = KINDS[kind].split()
    return report(*words, "-o", path, status=3 if words[0] == "images" else 0)


def predict_words(kind):
    return [RELEASED / f"{kind}.json", KINDS[kind].split()[1], *["--rate=64"] * (kind == "states")]


def last_rows(kind):
    header, *rows = run("predict", *predict_words(kind)).stdout.splitlines()
    return header, [
        [float(cell) for cell in row.split(",")[header.startswith("file") :]] for row in rows[-2:]
    ]


@pytest.mark.parametrize("kind", KINDS)
def test_a_released_model_predicts_as_it_did(kind):
    header, rows = json.loads((RELEASED / "predictions.json").read_text())[kind]
    found, values = last_rows(kind)
    assert found == header + ",s0,s1" * (kind == "ica")
    assert np.allclose(np.array(values)[:, : len(rows[0])], rows, atol=1e-4)


def test_the_documented_options_remain():
    def listed(text):
        return set().union(*re.findall(r"(?m)^ {2,6}(?:(-\w)(?: \S+)?, )?(--[\w-]+)", text))

    found = {name: listed(run(name, "--help").stdout) for name in DOCUMENTED["options"]}
    assert missing("options", found) == []
    embed = subprocess.check_output([sys.executable, "-m", "nce.embed", "--help"], text=True)
    others = {"every_command": set.intersection(*found.values()), "nce-embed": listed(embed)}
    assert missing("other_options", others) == []


def test_the_documented_keys_and_entries_remain():
    Path("names.txt").write_text("pictures/0.png\n" * 600)
    reported, saved = defaultdict(set), defaultdict(set)
    for kind, line in KINDS.items():
        command = line.split()[0]
        reported[command] |= keys(fit(kind, f"{kind}.json"))
        saved[command] |= keys(json.loads(Path(f"{kind}.json").read_text()))
    for command, *words in map(str.split, OTHERS):
        reported[command] |= keys(report(command, *words))
    assert missing("keys", reported) == []
    assert missing("entries", saved) == []


@pytest.mark.parametrize("source", ["own_model.c", "calls.c"])
def test_the_documented_c_calls_compile_and_link(source):
    """As a shared object, which links to a library with sanitizers too."""
    strict = ["-std=c11", "-pedantic-errors", "-Werror", "-shared", "-fPIC", "-Wl,--no-undefined"]
    libraries = [f"-L{BUILD}", "-lnce", "-lnce-io", "-lm"]
    subprocess.run(["cc", *strict, f"-I{ROOT}/include", RELEASED / source, *libraries], check=True)


def record():
    """Saves a model of each kind that has none yet, and its predictions."""
    write_inputs()
    predictions = RELEASED / "predictions.json"
    known = json.loads(predictions.read_text())
    for kind in KINDS.keys() - known.keys():
        fit(kind, RELEASED / f"{kind}.json")
        known[kind] = last_rows(kind)
    predictions.write_text(json.dumps(known, sort_keys=True).replace(']]], "', ']]],\n"') + "\n")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        record()
