"""Nothing is lost, and nothing leaks."""

import json
import subprocess
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from PIL import Image
from support import NCE, ROOT, report, run, save, warns
from test_saved_tables import numbers_of


@pytest.mark.parametrize(
    "model",
    [
        "--model=gaussian",
        "--model=gaussian --domain=0..2e6",
        "--logp=-2*log(1+((salary-m)/s)^2) --params=m=50000,s=5000",
    ],
)
def test_a_fit_holds_no_path_and_no_cell(model):
    lines = (ROOT / "tests/tables/salaries.csv").read_text().splitlines()
    Path("secret.csv").write_text("\n".join([*lines[:-1], "NA"]))
    result = report("fit", Path("secret.csv").absolute(), *model.split(), "-o", "m.json")
    assert warns(result, "secret.csv")
    assert warns(result, "row 17")
    text = Path("m.json").read_text()
    assert "secret" not in text
    assert "987654" not in text
    assert not set(numbers_of(json.loads(text))) & set(map(float, lines[1:]))


def test_no_origin_of_chains_sits_on_a_lone_row():
    path = ROOT / "tests/tables/salaries.csv"
    run(
        "fit",
        path,
        "--logp=-salary/s",
        "--params=s=1",
        "--domain=positive",
        "--nu=9",
        "-o",
        "m.json",
    )
    rows, means, _ = np.array(json.loads(Path("m.json").read_text())["origins"]).T
    assert rows[rows > 0].min() >= 5
    assert means.max() < 0.9 * pd.read_csv(path).salary.max()


def test_a_clustering_holds_no_path_and_no_label(network):
    Path("secret.txt").write_text("".join(f"secret {label}\n" for label in network.labels))
    frame = pd.DataFrame(network.data).add_prefix("x").assign(id=range(1500))
    frame.to_csv("secret.csv", index=False)
    labelled = ["--reference=reference.npy", "--reference-labels=secret.txt"]
    result = report("cluster", "secret.csv", "-k3", *labelled, "-o", "m.json")
    assert warns(result, "secret.csv")
    assert "secret" in result["clusters"][0]["nearest_classes"][0]["name"]
    assert "secret" not in Path("m.json").read_text()


def test_models_of_pictures_and_recordings_hold_no_path(rng):
    Path("secret").mkdir()
    for i, spread in enumerate([0, 200, 200, 200]):
        Image.fromarray(np.uint8(rng.random((40, 40)) * spread)).save(f"secret/{i}.png")
    sizes = "--model=mrf --units=2 --patch-size=20 --patches=2000".split()
    signals = rng.normal(size=(6000, 4)) * [1, 1, 1, 0]
    for command in (
        ["images", "secret", *sizes],
        ["states", save("secret.npy", signals), "--rate=128", "-k2", "--epochs=1"],
    ):
        assert (
            b"secret" in subprocess.run([NCE, *command, "-o", "m.json"], capture_output=True).stderr
        )
        assert "secret" not in Path("m.json").read_text()


def test_a_dangling_link_is_written_through(rng):
    Path("models").mkdir()
    Path("models/latest").symlink_to("first.json")
    run("fit", save("x.npy", rng.normal(size=50)), "--model=gaussian", "-o", "models/latest")
    assert Path("models/latest").is_symlink()
    assert json.loads(Path("models/first.json").read_text())["task"] == "fit"


def test_an_implied_sheet_replaces_nothing(rng):
    Image.new("RGB", (9, 9)).save("a.png")
    Path("names.txt").write_text("a.png\n" * 9)
    Path("out-sheet.png").write_text("mine")
    words = ["-k1", "--method=kmeans", "--names=names.txt", "--assignments=out.csv"]
    assert report("cluster", save("x.npy", rng.random(9)), *words)["sheet"] == "out-sheet-2.png"
    assert Path("out-sheet.png").read_text() == "mine"
