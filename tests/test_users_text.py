"""Names stay text in whatever is written."""

import csv
import os
import re
import shutil
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest
from support import report, run, save, warns
from test_promises import RELEASED, write_inputs

NAMES = ['=cmd|"x",1', "<script>&amp;</svg>", "\x1b[2J\x9b\x7f%s%n"]
CONTROL = re.compile("[\x00-\x09\x0b-\x1f\x7f-\x9f]")
FILE, SHOWN = os.fsdecode(b"=caf\xe9<\x1b"), "=caf\\xe9<\x1b"
REPLACED = "=caf?<\x1b"


def rows_of(path):
    with open(path, newline="", encoding="utf-8") as file:
        return list(csv.reader(file))


def assert_plain(done, plot=None):
    assert not CONTROL.search(done.stdout + done.stderr)
    if plot:
        assert not [item for item in ElementTree.parse(plot).iter() if "script" in item.tag]


@pytest.mark.parametrize("model", ["gaussian", "ising"])
def test_the_names_of_columns(rng, model):
    values = rng.normal(size=(200, 3))
    with open("x.csv", "w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([NAMES, *(values > 0 if model == "ising" else values).tolist()])
    words = ["fit", "x.csv", "--model", model, "--nu=5"]
    assert report(*words)["columns"] == NAMES
    assert_plain(run(*words, "-o", "m.json", "--plot=m.svg"), "m.svg")
    run("sample", "m.json", "-n2", "-o", "s.csv")
    assert rows_of("s.csv")[0] == ["'" + NAMES[0], *NAMES[1:]]
    assert report("predict", "m.json", "s.csv")["rows"] == 2


def test_the_name_of_a_table(rng):
    values = rng.normal(size=(200, 1))
    values[0] = float("nan")
    os.rename(save("x.npy", values), FILE)
    words = ["fit", FILE, "--model=gaussian", "-o", FILE + ".json"]
    assert_plain(run(*words, "--plot=m.svg"), "m.svg")
    assert warns(report(*words), REPLACED)
    assert_plain(run("fit", FILE, "--model=ising", status=1))
    assert_plain(run("fit", FILE, "--model=gaussian", "--noise", FILE + ".json"))
    assert_plain(run("compare", FILE, FILE + ".json"))
    assert report("compare", FILE, FILE + ".json")["models"][0]["model"] == SHOWN + ".json"


def test_the_names_of_recordings_and_pictures():
    write_inputs()
    shutil.copy("x.npy", FILE)
    words = ["predict", RELEASED / "states.json", FILE, "x.npy", "--rate=64", "-o", "a.csv"]
    assert_plain(run(*words, "--plot=m.svg"), "m.svg")
    assert [file["file"] for file in report(*words)["files"]] == [REPLACED, "x.npy"]
    assert rows_of("a.csv")[1][0] == "'" + REPLACED
    shutil.copy("pictures/0.png", FILE + ".png")
    run("predict", RELEASED / "mrf.json", FILE + ".png", "-o", "a.csv")
    assert rows_of("a.csv")[1][0] == f"'{SHOWN}.png"


def test_labels(network):
    with open("truth.csv", "w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([NAMES[label]] for label in network.truth)
    words = [*network.command, "-k3", "--truth=truth.csv"]
    assert_plain(run(*words, "--plot=m.svg"), Path("m.svg"))
    assert report(*words)["confusion"]["labels"] == sorted(NAMES)


def test_texts_and_given_labels(rng):
    """Cairo refuses U+FFFF and its like. The labels name the first three of four clusters."""
    truth = np.repeat([0, 1, 2, 3], [40, 30, 20, 10])
    save("x.npy", rng.normal(size=(100, 4)) + 15 * np.eye(4)[truth])
    texts = [*NAMES, '-1 "two\nlines"\u2028\uffff\ufdd0\U0001fffe']
    names = [NAMES[0], NAMES[1] + "\uffff", NAMES[2], ""]
    with open("t.csv", "w", newline="", encoding="utf-8") as file:
        cells = [(texts[c], names[c] * (i % 5 == 0)) for i, c in enumerate(truth)]
        csv.writer(file).writerows([("text", "label"), *cells])
    words = ["cluster", "x.npy", "-k4", "--texts=t.csv", "--labels=t.csv:label", "--ask=80"]
    assert_plain(run(*words, "--plot=m.svg", "--assignments=a.csv", "-o", "m.json"), "m.svg")
    assert [one["name"] for one in report(*words)["clusters"]][:3] == names[:3]
    assert [row[-2:] for row in rows_of("a.csv")[1::45]] == [
        ["'" + names[0], "'" + texts[0]],
        [names[1], texts[1]],
        ["lines, two", "'" + texts[3]],
    ]
    assert_plain(run("predict", "m.json", "x.npy", "-k2", "--plot=m.svg"), "m.svg")
    assert_plain(run("predict", "m.json", "x.npy"))
