"""--texts: keywords and the table of topics; the clusters' names, and their joins by predict -k."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from PIL import Image
from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS
from support import refusal, report, run, save, shared

TRUTH = np.repeat([0, 1, 2], [40, 30, 20])
CLUSTER = ["cluster", "x.npy", "-k3"]
NAMES = ["billing", "log in", "parcel"]


@pytest.fixture(autouse=True)
def rows(rng):
    """The last two clusters are nearest each other."""
    values = rng.normal(size=(90, 4)) + np.array([[40, 0, 0, 0], [0, 0, 0, 0], [0, 9, 0, 0]])[TRUTH]
    save("x.npy", values)
    return values


@pytest.fixture
def tickets():
    topics = ["my Refund, please", 'my "PASSWÖRD"\nplease', "my 退款申请 please"]
    texts = [f"{topics[label]} {number}" for number, label in enumerate(TRUTH)]
    pd.DataFrame({"id": range(90), "Body": texts}).to_csv("t.csv", sep=";", index=False)
    return texts


@pytest.fixture
def labelled():
    Path("l.csv").write_text("row,label\n1,billing\n2,billing\n41,log in\n42,log in\n71,parcel\n")
    run(*CLUSTER, "--labels=l.csv", "-o", "m.json")


def keywords_of(*texts):
    """Those of the first cluster, whose rows take the texts in turn."""
    lines = [texts[i % len(texts)] if c == 0 else "unrelated" for i, c in enumerate(TRUTH)]
    Path("t.txt").write_text("\n".join(lines), encoding="utf-8")
    return report(*CLUSTER, "--texts=t.txt")["clusters"][0]["keywords"]


def test_texts_describe_the_clusters(tickets):
    words = ["--texts=t.csv:body", "--plot=p.png"]
    result = report(*CLUSTER, *words, "-o", "m.json", "--assignments=a.csv")
    keywords = [sorted(one["keywords"]) for one in result["clusters"]]
    assert keywords == [["refund"], ["passwörd"], sorted(["退款", "款申", "申请"])]
    table = pd.read_csv("a.csv")
    sureness = table[["p0", "p1", "p2"]].max(axis=1) - 0.01 * table.outlier
    for label, one in enumerate(result["clusters"]):
        own = sureness[np.equal(TRUTH, label)]
        for key, sign in (("examples", -1), ("doubtful", 1)):
            shown = [own[tickets.index(text)] for text in one[key]]
            assert shown == pytest.approx(sorted(own, key=lambda value: sign * value)[:3])
    assert report("predict", "m.json", "x.npy", *words)["clusters"][0]["keywords"] == ["refund"]
    assert "Cluster 1: passwörd" in run(*CLUSTER, *words).stdout


def test_the_table_of_topics_adds_to_the_plain_one(tickets):
    run(*CLUSTER, "--assignments=plain.csv")
    run(*CLUSTER, "--assignments=a.csv", "--texts=t.csv:body", "-o", "m.json")
    plain, table = pd.read_csv("plain.csv"), pd.read_csv("a.csv")
    assert list(table) == ["cluster", "p0", "p1", "p2", "outlier", "name", "text"]
    pd.testing.assert_frame_equal(table.iloc[:, :-2], plain)
    assert list(table.text) == tickets
    assert list(table.name[:70]) == ["refund"] * 40 + ["passwörd"] * 30
    run("predict", "m.json", "x.npy", "--texts=t.csv:body", "-o", "b.csv")
    assert Path("b.csv").read_bytes() == Path("a.csv").read_bytes()


def test_an_empty_row_keeps_its_text(rows, tickets):
    rows[3] = np.nan
    run("cluster", save("x.npy", rows), "-k3", "--assignments=a.csv", "--texts=t.csv:body")
    assert pd.read_csv("a.csv").loc[3].dropna().to_dict() == {"text": tickets[3]}


@pytest.mark.parametrize(
    ("texts", "expected"),
    [
        (["What is this exchange rate?", "The Exchange Rate"], ["exchange rate"]),
        (["a top-up", "top up"], ["top up"]),
        (["it is not working", "money never came"], ["money", "never came", "not working"]),
        (["apples, pears"], ["apples", "pears"]),
        (["this is what I would have", "isn\u2019t it 2024?"], []),
        (["a cart", "a card", "a cat"], ["card", "cart", "cat"]),
    ],
)
def test_phrases_and_stop_words(texts, expected):
    assert sorted(keywords_of(*texts)) == expected


@pytest.mark.parametrize(
    "forms",
    [
        "charge charges charged charging",
        "rate rating rated",
        "verify verification verified",
        "atm atms atm's",
        "top topped topping",
        "try tried tries",
        "use using used",
        "карта карты картой",
    ],
)
def test_a_stem_is_listed_once(forms):
    assert len(keywords_of(*forms.split())) == 1


def test_the_keywords_of_real_requests():
    """The first four of Snips's intents have these words in their names."""
    data, texts = shared("clusters/snips.npy"), shared("clusters/snips_text.txt")
    clusters = report("cluster", data, "-k7", "--texts", texts)["clusters"]
    firsts = {one["keywords"][0] for one in clusters}
    assert firsts >= {"playlist", "restaurant", "weather", "rate"}
    words = {word for one in clusters for word in one["keywords"]}
    assert words & ENGLISH_STOP_WORDS <= {"find", "show", "give", "put", "see"}


def test_texts_that_do_not_fit(tickets):
    Path("t.txt").write_text("body\n\n" + "a text\n" * 89)
    assert "has 91 texts" in refusal(*CLUSTER, "--texts=t.txt")
    assert "no column 'note'" in refusal(*CLUSTER, "--texts=t.csv:note")
    assert "FILE:COLUMN" in refusal(*CLUSTER, "--texts=t.csv")
    assert "is an input" in refusal(*CLUSTER, "--texts=t.csv:body", "-o", "t.csv", status=2)


def test_a_label_names_its_cluster_and_keywords_the_others(tickets):
    Path("l.csv").write_text("row,label\n1,billing\n80,parcel\n")
    words = [*CLUSTER, "--labels=l.csv", "--texts=t.csv:body"]
    names = [one["name"] for one in report(*words, "--assignments=a.csv")["clusters"]]
    assert names == ["billing", "passwörd", "parcel"]
    assert list(pd.read_csv("a.csv").name) == [names[c] for c in TRUTH]
    assert "Cluster 0, billing: refund" in run(*words).stdout


def test_a_model_holds_no_row_and_no_text(rows, tickets, labelled):
    """Nor does it hold a row in the coordinates of its prototypes."""
    Path("n.txt").write_text("".join(f"person{i}\n" for i in range(90)))
    words = ["--labels=l.csv", "--ask=5", "--texts=t.csv:body", "--names=n.txt", "--plot=p.html"]
    run(*CLUSTER, *words, "-o", "full.json")
    assert Path("full.json").read_bytes() == Path("m.json").read_bytes()
    model = json.loads(Path("m.json").read_text())
    assert not {"labelled", "ask", "map", "texts"} & set(model)
    scaled, axes = (rows - model["centre"]) * model["scale"], np.array(model["prototype_axes"])
    places = scaled @ axes[:, :-1].T - axes[:, -1]
    if model["by_angle"]:
        places /= np.linalg.norm(places, axis=1, keepdims=True)
    gaps = np.linalg.norm(places[:, None] - model["prototypes"], axis=2) / places.std()
    assert gaps.min(0).max() < 0.5, "these are the prototypes' coordinates"
    assert gaps.min() > 1e-4


def test_predict_joins_the_nearest_clusters(labelled):
    run("predict", "m.json", "x.npy", "-o", "fine.csv")
    words = ["predict", "m.json", "x.npy", "-k2", "--truth", save("truth.npy", TRUTH > 0)]
    result = report(*words, "-o", "coarse.csv")
    assert result["errors"] == 0
    assert result["clusters"] == [
        {"name": "log in + parcel", "size": 50},
        {"name": "billing", "size": 40},
    ]
    fine, coarse = pd.read_csv("fine.csv"), pd.read_csv("coarse.csv")
    assert list(fine.name) == [NAMES[c] for c in TRUTH]
    assert list(coarse.name) == ["billing"] * 40 + ["log in + parcel"] * 50
    np.testing.assert_allclose(coarse.p0, fine.p1 + fine.p2, atol=1e-8)
    assert "      0        50  log in + parcel\n" in run(*words).stdout
    assert "joins them: 1+2\n" in run(*CLUSTER).stdout
    assert report(*CLUSTER)["tree"] == [[1, 2], [0, 3]]


def test_joined_clusters_get_keywords_of_their_own():
    Path("t.txt").write_text(
        "".join(["a bill\n", "a cat, a pet\n", "a dog, a pet\n"][c] for c in TRUTH)
    )
    run(*CLUSTER, "-o", "m.json")
    clusters = report("predict", "m.json", "x.npy", "-k2", "--texts=t.txt")["clusters"]
    assert [one["name"] for one in clusters] == ["pet, cat, dog", "bill"]


def test_what_cannot_be_joined():
    run(*CLUSTER, "-o", "m.json")
    assert "has 3 clusters" in refusal("predict", "m.json", "x.npy", "-k4", status=2)
    assert "from 1 up" in refusal("predict", "m.json", "x.npy", "-k0", status=2)
    run("fit", "x.npy", "--model=gaussian", "-o", "g.json")
    assert "from nce cluster" in refusal("predict", "g.json", "x.npy", "-k1", status=2)


def test_neighbours_on_the_map_differ_in_colour(rng):
    """Fourteen clusters lie in a row, and the first and the thirteenth largest are adjacent."""
    sizes = [60, 36, *range(58, 36, -2), 34]
    values = rng.normal(size=(sum(sizes), 2)) + np.repeat(np.arange(14), sizes)[:, None] * [30, 0]
    values[:, 1] *= 0.1
    run("cluster", save("x.npy", values), "-k14", "--plot=p.png")
    pixels = np.asarray(Image.open("p.png").convert("RGB"), float)
    pixels = pixels[:, : pixels.shape[1] * 7 // 10]
    ink = np.ptp(pixels, axis=2) > 50
    columns = np.flatnonzero(ink.any(0))
    first, second = np.split(columns, np.flatnonzero(np.diff(columns) > 30) + 1)[:2]
    shades = [255 - pixels[:, part][ink[:, part]].mean(0) for part in (first, second)]
    assert np.dot(*shades) < 0.97 * np.prod(np.linalg.norm(shades, axis=1))


def test_a_map_of_many_clusters(rng):
    values = rng.normal(size=(300, 20)) + 15 * np.repeat(np.eye(20), 15, axis=0)
    values[7] = np.nan
    Path("t.txt").write_text("".join(f"topic{i // 15}\n" * (i != 7) or "\n" for i in range(300)))
    result = report("cluster", save("x.npy", values), "-k20", "--texts=t.txt", "--plot=p.svg")
    assert Path("p.svg").read_text().startswith("<?xml")
    assert result["sizes"] == [15] * 19 + [14]
    assert {one["name"] for one in result["clusters"]} == {f"topic{c}" for c in range(20)}
