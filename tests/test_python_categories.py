"""A category is its text, however it is spelt or typed; and labels go to their own rows."""

import os
import pickle
import pty
import subprocess
import unicodedata
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from support import NCE, refusal, report, run, save

import nce

POISSON = {"logp": "y*eta-lgamma(y+1)", "domain": "count", "linear": "eta~factor(g)"}
POOLS = [
    ["Zürich", "Genève", "São Paulo", "Bern", "Ærø", "New York"],
    ["1.1", "1.10", "1.100", "07", "7", "2.5"],
    ["10", "20", "control", "3+", "007", "7"],
]
PADDINGS = ["", "", " ", "\u00a0", "\u2009", "\u200b"]
TYPES = {
    "file": lambda frame: frame.to_csv("t.csv", index=False) or "t.csv",
    "words": lambda frame: frame,
    "categorical": lambda frame: frame.astype({"g": "category"}),
    "polars": lambda frame: pl.DataFrame(frame.to_dict("list")),
    "enum": lambda frame: TYPES["polars"](frame).cast({"g": pl.Enum(frame.g.unique().tolist())}),
    "arrow": lambda frame: pa.table(dict(frame) | {"g": pa.array(frame.g).dictionary_encode()}),
}


def respell(word, rng, changes_case):
    word = unicodedata.normalize(rng.choice(["NFC", "NFD"]), word)
    word = rng.choice([word, word.upper(), word.lower()]) if changes_case else word
    return (
        rng.choice(PADDINGS) + word.replace(" ", rng.choice([" ", "\u00a0"])) + rng.choice(PADDINGS)
    )


@pytest.mark.parametrize("seed", range(60))
def test_any_spelling_and_type_gives_the_clean_result_or_the_refusal(seed):
    rng = np.random.default_rng(seed)
    levels = rng.choice(POOLS[seed % 3], rng.integers(2, 7), replace=False)
    clean = pd.DataFrame({"g": np.resize(levels, 90), "y": 1 + rng.poisson(4, 90)})
    means, changes_case = clean.y.groupby(clean.g).transform("mean"), rng.random() < 0.4

    def spoil(frame):
        spelt = frame.assign(g=[str(respell(word, rng, changes_case)) for word in frame.g])
        return TYPES[rng.choice(list(TYPES))](spelt)

    data = spoil(clean)
    try:
        fit = nce.fit(data, **POISSON)
    except nce.InputError as error:
        refused = str(error)
        fit = nce.fit(data, **POISSON, letter_case="ignore")
    else:
        refused = ""
    assert not refused or (changes_case and "letter_case" in refused)
    assert len(fit.params) == len(levels)
    fit.save("m.json")
    some = clean.sample(rng.integers(1, 9), random_state=seed)
    assert nce.load("m.json").predict(spoil(some)).values == pytest.approx(means[some.index], 1e-5)


@pytest.mark.parametrize("kind", ["pandas", "polars", "arrow", "arrow in pandas"])
def test_declared_levels_keep_their_order(rng, kind):
    levels = ["3", "NA", "1", "unused"]
    g = pd.Categorical(rng.choice(levels[:3], 60), levels)
    frame = pd.DataFrame({"g": g, "y": rng.poisson(4, 60)})
    data = {
        "pandas": frame,
        "polars": pl.DataFrame(
            {"g": pl.Series(list(g), dtype=pl.Enum(levels)), "y": list(frame.y)}
        ),
        "arrow": pa.table(frame),
        "arrow in pandas": pa.table(frame).to_pandas(types_mapper=pd.ArrowDtype),
    }[kind]
    fit = nce.fit(data, **POISSON | {"linear": "eta~g"})
    assert list(fit.params.index) == ["eta[intercept]", "eta[g=NA]", "eta[g=1]"]
    assert fit.params.iloc[0] == pytest.approx(np.log(frame.y[g == "3"].mean()), 1e-5)


def test_a_categorical_of_numbers_is_no_slope_and_a_cut_keeps_its_sign(rng):
    x = rng.normal(size=200)
    y = pd.cut(x + rng.logistic(size=200), [-99, 0, 99], labels=["low", "high"])
    frame = pd.DataFrame({"x": x, "y": y, "g": pd.Categorical(rng.integers(1, 4, 200))})
    fit = nce.fit(frame, logp="y*eta", linear="eta~x+g")
    assert list(fit.params.index)[2:] == ["eta[g=2]", "eta[g=3]"]
    assert fit.tvalues["eta[x]"] > 3
    assert fit.predict(frame.astype({"g": int})).values == pytest.approx(fit.predict().values)


def test_keep_tells_apart_what_a_column_of_two_words_would_fold(rng):
    frame = pd.DataFrame({"g": np.resize(["AA", "Aa", "bb"], 60), "y": 1 + rng.poisson(4, 60)})
    assert len(nce.fit(frame, **POISSON).params) == 2
    fit = nce.fit(frame, **POISSON, letter_case="keep")
    assert fit.predict().values == pytest.approx(frame.y.groupby(frame.g).transform("mean"), 1e-5)
    with pytest.raises(nce.InputError, match="'aa', a category that the fit never saw"):
        fit.predict(pd.DataFrame({"g": ["aa"]}))


def test_potts_has_the_same_rule(rng):
    frame = pd.DataFrame(
        {"a": rng.choice(["1.1", "1.10", "07"], 90), "b": rng.choice([*"xXyz"], 90)}
    )
    frame.to_csv("t.csv", index=False)
    assert "--letter-case" in refusal("fit", "t.csv", "--model=potts")
    drawn = nce.fit("t.csv", "potts", letter_case="ignore").sample(200)
    assert (set(drawn.a), set(drawn.b)) == ({"1.1", "1.10", "07"}, set("Xyz"))


@pytest.fixture
def blobs(rng):
    frame = pd.DataFrame(
        rng.normal(size=(60, 3)) + 20 * (np.arange(60) % 3)[:, None], columns=[*"abc"]
    )
    frame["id"], frame["label"] = [f"s{i}" for i in rng.permutation(60)], np.resize([*"pqr"], 60)
    frame.drop(columns="label").to_csv("x.csv", index=False)
    return frame


@pytest.mark.parametrize("columns", [["id", "label"], ["label", "id"]])
def test_labels_are_matched_by_their_ids(blobs, columns):
    words = ["-k3", "--method=kmeans", "--truth=y.csv"]
    blobs.sample(frac=1, random_state=1)[columns].to_csv("y.csv", index=False)
    assert report("cluster", "x.csv", *words)["errors"] == 0
    assert "not in order" in refusal("cluster", save("x.npy", blobs[[*"abc"]]), *words)
    blobs[columns].replace("s7", "s77").to_csv("y.csv", index=False)
    assert "the id 's7', which is not in y.csv" in refusal("cluster", "x.csv", *words)


def test_labels_that_differ_in_case_are_refused(blobs):
    blobs.label.mask(blobs.index % 6 == 3, "P").to_csv("y.csv", index=False)
    words = ["cluster", "x.csv", "-k3", "--method=kmeans", "--truth=y.csv"]
    assert "--letter-case" in refusal(*words)
    assert report(*words, "--letter-case=ignore")["errors"] == 0
    assert report(*words, "--letter-case=keep")["errors"] == 10


def test_pickles_hold_no_rows_and_no_paths(rng):
    with pytest.warns(nce.FitWarning, match="98765"):
        fit = nce.fit(np.r_[rng.normal(size=200), 98765], "gaussian")
    assert b"98765" not in pickle.dumps(fit)
    frame = pd.DataFrame({"g": np.resize([*"abc"], 30), "y": rng.poisson(4, 30)})
    assert "leverages" not in pickle.loads(pickle.dumps(nce.fit(frame, **POISSON))).entries

    x = rng.normal(size=(90, 4)) + 9 * np.eye(4)[np.arange(90) % 3]
    np.savez("secret.npz", weight=np.eye(4), bias=np.zeros(4))
    reference = rng.normal(size=(200, 4)) + 9 * np.eye(4)[np.arange(200) % 4]
    model = nce.DeepClustering(3, head="secret.npz", reference=reference)
    assert pickle.loads(pickle.dumps(model)).head == "secret.npz"
    kept = pickle.dumps(model.fit(x))
    assert b"secret" not in kept
    assert reference[0].tobytes() not in kept
    assert list(pickle.loads(kept).predict(x)) == list(model.labels_)
    with pytest.raises(nce.UsageError, match="does not hold head"):
        pickle.loads(kept).fit(x)


def test_a_terminal_gets_no_control_characters(rng):
    words = ["\x1b]0;x\x07", "b\x9b2J", "c"]
    pd.DataFrame({"a": rng.choice(words, 60), "b": rng.choice([*"xyz"], 60)}).to_csv(
        "t.csv", index=False
    )
    run("fit", "t.csv", "--model=potts", "-o", "m.json")
    screen, terminal = pty.openpty()
    subprocess.run([NCE, "sample", "m.json", "-n", "30"], stdout=terminal, check=True)
    shown = os.read(screen, 4096).decode()
    os.close(screen)
    os.close(terminal)
    assert r"\x1b]0" in shown
    assert not set(shown) & set("\x1b\x07\x9b")
    run("sample", "m.json", "-n", 30, "-o", "s.csv")
    assert words[1] in Path("s.csv").read_text()


def test_ids_are_found_under_another_name_and_an_index_must_agree(blobs):
    words = ["cluster", "x.csv", "-k3", "--method=kmeans", "--truth=y.csv"]
    blobs["id"] = blobs["id"].str[1:].astype(int)
    blobs[["id", "label"]].sort_values("id").to_csv("y.csv", index=False)
    blobs.drop(columns="label").rename(columns={"id": "subject"}).to_csv("x.csv", index=False)
    assert report(*words)["errors"] == 0
    blobs.set_index("id").rename_axis(None).drop(columns="label").to_csv("x.csv")
    assert "not in order" in refusal(*words)
    blobs[["id", "label"]].to_csv("y.csv", index=False)
    assert report(*words)["errors"] == 0
