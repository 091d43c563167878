"""What a release offered, every later one offers: model files, functions, options and JSON keys.

released/ holds a model of each kind, and what the release that wrote it predicted for the last
rows. To record a new kind, or what a release adds: python tests/test_promises.py"""

import json
import os
import re
import subprocess
import tempfile
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from scipy import ndimage
from support import BUILD, ROOT, report, run, save, save_csv

RELEASED = ROOT / "tests/released"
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
OTHERS = ["info", "sample mixture.json -n3 -o out.csv", "compare t.csv formula.json linear.json"]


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


def keys(value, path=""):
    if isinstance(value, list):
        return set().union(*(keys(item, path) for item in value))
    items = value.items() if isinstance(value, dict) else ()
    return {path}.union(*(keys(item, f"{path}.{key}") for key, item in items))


def keys_of(words):
    done = subprocess.run([BUILD / "nce", *words.split(), "--json"], capture_output=True)
    assert done.returncode in (0, 3), done.stderr
    return keys(json.loads(done.stdout), words.split()[0])


def predict_words(kind):
    return [RELEASED / f"{kind}.json", KINDS[kind].split()[1], *["--rate=64"] * (kind == "states")]


def last_rows(kind):
    header, *rows = run("predict", *predict_words(kind)).stdout.splitlines()
    return header, [
        [float(cell) for cell in row.split(",")[header.startswith("file") :]] for row in rows[-2:]
    ]


def offered():
    """The declarations, the symbols, the options and the keys."""
    headers = "".join(path.read_text() for path in sorted(ROOT.glob("include/nce/*.h")))
    found = {" ".join(text.split()) for text in re.findall(r"(?m)^NCE_API ([^;]*);", headers)}
    for library in ("nce", "nce-io", "nce-report"):
        symbols = subprocess.check_output(
            ["nm", "-D", "--defined-only", BUILD / f"lib{library}.so"], text=True
        )
        found |= {f"lib{library} {name}" for name in re.findall(r" T (nce_\w+)", symbols)}
    for command in re.findall(r"(?m)^  nce (\w+)", run("--help").stdout):
        found |= {
            f"{command} {flag}"
            for flag in re.findall(r"(?m)^ +(?:-\w, )?(--[\w-]+)", run(command, "--help").stdout)
        }
    for kind, words in KINDS.items():
        found |= keys_of(f"{words} -o {kind}.json")
        found |= keys(report("predict", *predict_words(kind)), "predict")
    return found.union(*map(keys_of, OTHERS))


@pytest.mark.parametrize("kind", KINDS)
def test_a_released_model_predicts_as_it_did(kind):
    header, rows = json.loads((RELEASED / "predictions.json").read_text())[kind]
    assert last_rows(kind)[0] == header
    assert np.allclose(last_rows(kind)[1], rows, atol=1e-4)


def test_all_that_was_offered_still_is():
    assert set((RELEASED / "offered.txt").read_text().splitlines()) - offered() == set()


def record():
    """It only adds."""
    write_inputs()
    predictions, offers = RELEASED / "predictions.json", RELEASED / "offered.txt"
    known = json.loads(predictions.read_text())
    for kind in KINDS.keys() - known.keys():
        keys_of(f"{KINDS[kind]} -o {RELEASED / kind}.json")
        known[kind] = last_rows(kind)
    predictions.write_text(json.dumps(known, sort_keys=True).replace(']]], "', ']]],\n"') + "\n")
    offers.write_text("\n".join(sorted(offered().union(offers.read_text().splitlines()))) + "\n")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        record()
