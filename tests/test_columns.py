"""Which columns and rows a fit takes, from the command and from Python alike."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from support import ROOT, estimates, read_csv, refusal, report, run, save, warns

CASES = ROOT / "tests/tables"
GAUSSIAN = ["--model=gaussian", "--method=mle"]


def means(result):
    return estimates(result)[: len(result["columns"])]


@pytest.mark.parametrize(
    ("name", "option"),
    [
        ("header_zero", "--header"),
        ("header_numbers", "--header"),
        ("thousands", "--decimal"),
        ("decimal_comma", "--decimal"),
    ],
)
def test_cases_with_two_readings(name, option):
    assert option in refusal("fit", CASES / f"{name}.csv", *GAUSSIAN)


# The options, the columns, and how pandas reads the file.
READINGS = {
    "header_zero": ({"header": "yes"}, ["x0"], {}),
    "header_numbers": ({"header": "yes"}, ["x0", "x1", "x2", "x3"], {}),
    "header_year": ({}, ["age", "bmi", "2020"], {}),
    "thousands": (
        {"decimal": ","},
        ["Miete", "Einkommen"],
        {"sep": ";", "thousands": ".", "decimal": ","},
    ),
    "decimal_comma": ({"decimal": ","}, ["x0"], {"sep": ";", "decimal": ",", "header": None}),
    "empty_row": ({}, ["a", "b"], {}),
    "blank_line": ({}, ["a"], {}),
    "id_with_gap": ({}, ["a", "b"], {"usecols": ["a", "b"]}),
    "unnamed_column": ({}, ["unnamed0", "b"], {}),
    "codes_and_notes": ({}, ["a", "b"], {"usecols": ["a", "b"]}),
}


@pytest.mark.parametrize("name", READINGS)
def test_cases(name):
    options, columns, reading = READINGS[name]
    path, words = CASES / f"{name}.csv", [f"--{key}={value}" for key, value in options.items()]
    expected = pd.read_csv(path, **reading).dropna()
    result = report("fit", path, *GAUSSIAN, *words)
    assert (result["columns"], result["rows"]) == (columns, len(expected))
    assert means(result) == pytest.approx(expected.mean().to_numpy(), rel=1e-5)


@pytest.mark.parametrize("name", ["empty_row", "blank_line"])
@pytest.mark.parametrize("task", ["fit --model=gaussian", "cluster --method=gmm-iso"])
def test_an_empty_row_keeps_its_place(name, task):
    path = CASES / f"{name}.csv"
    pd.read_csv(path).dropna().to_csv("clean.csv", index=False)
    for data, out in ((path, "gap"), ("clean.csv", "clean")):
        run(*task.split(), data, "-k2", f"--assignments={out}.a", "-o", "m.json", "--plot=x.png")
        run("predict", "m.json", data, "-o", f"{out}.p")
    for kind in "ap":
        rows = read_csv(f"gap.{kind}")
        assert len(rows) == 120
        assert np.isnan(rows[10]).all()
        assert np.delete(rows, 10, 0).tolist() == read_csv(f"clean.{kind}").tolist()


def test_an_identifier_is_named_and_can_be_asked_for():
    path = CASES / "id_with_gap.csv"
    assert warns(report("fit", path, *GAUSSIAN), "'id' is an identifier")
    assert report("fit", path, *GAUSSIAN, "--columns=a,id")["columns"] == ["a", "id"]
    assert warns(report("cluster", path, "-k2", "--method=kmeans", "-o", "m.json"), "'id' is an")
    assert json.loads(Path("m.json").read_text())["columns"] == ["a", "b"]


@pytest.mark.parametrize(
    ("name", "make", "kept"),
    [
        ("PassengerId", lambda r: r.integers(10**6, size=200), False),
        ("SUBJECT_ID", lambda r: r.integers(20, size=200), False),
        ("userid", lambda r: r.integers(10**6, size=200), False),
        ("subject", lambda r: np.arange(200) // 4, False),
        ("n", lambda r: r.permutation(200) + 1000, False),
        ("n", lambda r: np.sort(r.choice(900, 200, replace=False)), False),
        ("t", lambda r: np.arange(200) / 250, False),
        ("acid", lambda r: r.integers(10**6, size=200), True),
        ("index", lambda r: r.integers(80, 130, size=200), True),
        ("ID", lambda r: r.normal(size=200), True),
        ("dose", lambda r: np.arange(200) % 10, True),
        ("age", lambda r: np.sort(r.integers(18, 80, size=200)), True),
        ("income", lambda r: np.sort(r.choice(90000, 200, replace=False)), True),
    ],
)
def test_identifiers_and_measurements(rng, name, make, kept):
    pd.DataFrame({"a": rng.normal(size=200), name: make(rng)}).to_csv("x.csv", index=False)
    assert report("fit", "x.csv", *GAUSSIAN)["columns"] == ["a", name][: 1 + kept]


@pytest.mark.parametrize(
    ("zero", "one"),
    [
        ("N", "Y"),
        ("F", "T"),
        ("female", "male"),
        ("nein", "ja"),
        ("нет", "да"),
        ("élève", "maître"),
    ],
)
def test_two_words_are_binary(rng, zero, one):
    if zero == "élève":  # by code, an accented letter comes after all plain ones
        zero, one = one, zero
    bits = (rng.normal(size=(300, 3)) + rng.normal(size=(300, 1)) > 0.5).astype(int)
    words = pd.DataFrame(np.where(bits, one, zero)).add_prefix("x")
    words[::3] = words[::3].map(str.upper)
    words.to_csv("x.csv", index=False)
    options = ["--model=ising", "--method=mle"]
    clean, result = (
        report("fit", save("x.npy", bits), *options),
        report("fit", "x.csv", *options, "-o", "m.json"),
    )
    assert result["parameters"] == clean["parameters"]
    assert [word.lower() for word in result["levels"]["x1"]] == [zero.lower(), one.lower()]
    assert f"x1: {one} is 1".lower() in run("fit", "x.csv", *options).stdout.lower()

    Path("new.csv").write_text(f"x0,x1,x2\n{one},{zero},{one}\n")
    same = run("predict", "m.json", save("new.npy", [[1, 0, 1]])).stdout
    assert run("predict", "m.json", "new.csv").stdout == same
    Path("new.csv").write_text(f"x0,x1,x2\n{one},{zero},{one}\n{one},maybe,{one}\n")
    assert "row 2, column 'x1', is 'maybe'" in refusal("predict", "m.json", "new.csv")


def test_two_words_in_a_formula(rng):
    male = rng.random(400) < 0.3
    pd.DataFrame({"sex": np.where(male, "male", "female")}).to_csv("x.csv", index=False)
    result = report("fit", "x.csv", "--logp=a*sex", "--params=a=0", "--method=mle", "-o", "m.json")
    assert estimates(result) == pytest.approx([np.log(male.sum() / (~male).sum())], abs=1e-5)
    density = report("predict", "m.json", "x.csv")["mean_log_density"]
    assert density == pytest.approx(np.log(np.where(male, male.mean(), 1 - male.mean())).mean())


def test_y_and_n():
    bits = (pd.read_csv(CASES / "y_n.csv") == "Y").astype(int)
    bits.to_csv("bits.csv", index=False)
    fits = [report("fit", path, "--model=ising") for path in ("bits.csv", CASES / "y_n.csv")]
    assert fits[0]["parameters"] == fits[1]["parameters"]


def test_degrees():
    path = CASES / "degrees.csv"
    assert "--domain degrees" in refusal("fit", path, "--model=torus")
    np.radians(pd.read_csv(path)).to_csv("radians.csv", index=False)
    clean = report("fit", "radians.csv", "--model=torus", "-o", "radians.json")
    result = report("fit", path, "--model=torus", "--domain=degrees", "-o", "degrees.json")
    assert estimates(result) == pytest.approx(estimates(clean))
    density = report("predict", "radians.json", "radians.csv")["mean_log_density"]
    assert report("predict", "degrees.json", path)["mean_log_density"] == pytest.approx(density)
    assert "like degrees" in refusal("predict", "radians.json", path)
    for unit in ("radians", "degrees"):
        run("sample", f"{unit}.json", "-n", 50, "-o", f"{unit}.out")
    assert np.radians(read_csv("degrees.out")) == pytest.approx(read_csv("radians.out"))
    (pd.read_csv("radians.csv") + 6 * np.pi).to_csv("wound.csv", index=False)
    wound = report("fit", "wound.csv", "--model=torus", "--domain=radians")
    assert estimates(wound) == pytest.approx(estimates(clean))
