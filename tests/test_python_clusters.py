"""DeepClustering's labels, texts, tree and map, against planted groups and the command."""

import json
import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy.cluster.hierarchy import fcluster
from sklearn.manifold import trustworthiness
from sklearn.metrics import adjusted_rand_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from support import report, run, save

import nce

TRUTH = np.repeat([0, 1, 2, 3], [160, 120, 80, 40])
NAMES = np.array(["ant", "bee", "cod", "eel"])
TOPICS = ["refund", "password", "delivery", "invoice"]
TEXTS = [f"this is my {TOPICS[group]} {row}" for row, group in enumerate(TRUTH)]
KNOWN = np.arange(400) % 10 == 0


@pytest.fixture
def rows(rng):
    """Four groups, of which the first two lie near each other, and so do the last two."""
    centres = 5.5 * np.eye(8)[:4] + 12 * np.eye(8)[[4, 4, 5, 5]]
    return centres[TRUTH] + rng.normal(size=(400, 8))


@pytest.mark.parametrize(
    ("labels", "names"),
    [
        (np.where(KNOWN, NAMES[TRUTH], ""), NAMES),
        (np.where(KNOWN, NAMES[TRUTH], None).tolist(), NAMES),
        ([str(NAMES[g]) if is_known else np.nan for g, is_known in np.c_[TRUTH, KNOWN]], NAMES),
        (pd.Series(NAMES[TRUTH], dtype="string").where(KNOWN), NAMES),
        (pd.Series(NAMES[TRUTH], dtype="category").where(KNOWN), NAMES),
        (pd.Categorical(np.where(KNOWN, NAMES[TRUTH], "")), NAMES),
        (pl.Series(np.where(KNOWN, NAMES[TRUTH], None).tolist()), NAMES),
        (np.where(KNOWN, NAMES[TRUTH].astype(object), -1), NAMES),
        (np.where(KNOWN, 7 - TRUTH, -1), "7654"),
        (np.where(KNOWN, 7 - TRUTH, np.nan), "7654"),
        (np.where(KNOWN, 7 - TRUTH, None), "7654"),
        (pd.Series(7 - TRUTH, dtype="Int64").where(KNOWN), "7654"),
        (pd.Categorical(np.where(KNOWN, 7 - TRUTH, -1)), "7654"),
        (np.ma.array(7 - TRUTH, mask=~KNOWN), "7654"),
    ],
)
def test_labels_count_and_name_the_clusters(rows, labels, names):
    model = nce.DeepClustering()
    assert model.fit_predict(rows, labels=labels).tolist() == TRUTH.tolist()
    assert model.cluster_names_ == list(names)


def test_y_stays_out_of_the_fit_and_a_pipeline_passes_labels(rows):
    model = nce.DeepClustering()
    assert set(model.fit_predict(rows, TRUTH)) == {0, 1}
    assert (model.cluster_names_, model.keywords_, model.errors_interval_) == (["", ""], None, None)
    labels = np.where(KNOWN, NAMES[TRUTH], None)
    make_pipeline(StandardScaler(), model).fit(rows, deepclustering__labels=labels)
    assert model.cluster_names_ == list(NAMES)


def test_a_labelled_row_keeps_its_label(rows):
    labels = np.where(KNOWN, TRUTH, -1)
    labels[1] = 3
    model = nce.DeepClustering().fit(rows, labels=labels)
    assert model.labels_[1] == model.predict()[1] == 3
    assert model.predict(n_clusters=2)[1] == 1


@pytest.mark.filterwarnings("ignore:.*1 of 400 rows are empty")
def test_it_gives_what_the_command_does(rows, rng):
    rows = rows + 2 * rng.normal(size=rows.shape)
    rows[5] = np.nan
    labels = np.where(rng.random(400) < 0.2, TRUTH, -1)
    pd.DataFrame({"text": TEXTS}).to_csv("texts.csv", index=False)
    words = ["--labels", save("y.npy", labels), "--texts=texts.csv", "--ask=6", "--seed=7"]
    told = report("cluster", save("x.npy", rows), *words, "-o", "m.json", "--plot=command.html")
    for given in ({"labels": labels, "texts": TEXTS}, {"labels": "y.npy", "texts": "texts.csv"}):
        model = nce.DeepClustering(ask=6, random_state=7).fit(rows, **given)
        assert (model.ask_ + 1).tolist() == told["ask"]
        assert list(model.errors_interval_) == pytest.approx(told["errors_interval"])
        assert model.tree_.tolist() == told["tree"]
        assert model.keywords_ == [cluster["keywords"] for cluster in told["clusters"]]
        assert list(model.describe()["size"]) == told["sizes"]
        model.plot("python.html")
        assert Path("python.html").read_text() == Path("command.html").read_text()
    assert (labels[model.ask_] == -1).all()
    assert np.flatnonzero(np.isnan(model.map()).any(1)).tolist() == [5]
    run("predict", "m.json", "x.npy", "-k2", "-o", "two.csv")
    two = pd.read_csv("two.csv", skip_blank_lines=False)["cluster"].fillna(-1)
    assert nce.load("m.json").predict(rows, n_clusters=2).tolist() == two.tolist()


def test_the_tree_is_cut_as_scipy_cuts_it(rows):
    model = nce.DeepClustering(4).fit(rows)
    assert model.predict(rows, n_clusters=2).tolist() == (TRUTH // 2).tolist()
    pairs = model.posterior_.reshape(400, 2, 2).sum(2)
    assert model.predict_proba(n_clusters=2) == pytest.approx(pairs)
    linkage = np.c_[model.tree_, [1.0, 2, 3], [2, 2, 4]]
    for k in (1, 2, 3, 4):
        expected = fcluster(linkage, 4.5 - k, "distance")[TRUTH]
        assert adjusted_rand_score(expected, model.predict(n_clusters=k)) == 1
    for k in (0, 5, 2.5):
        with pytest.raises(nce.UsageError, match="n_clusters must|only be joined"):
            model.predict(rows, n_clusters=k)


def test_texts_give_keywords_at_any_level(rows):
    texts = pd.Series(TEXTS).mask(KNOWN)
    model = nce.DeepClustering(4).fit(rows, texts=texts)
    assert model.keywords_ == [[topic] for topic in TOPICS]
    assert model.cluster_names_ == TOPICS
    coarse = model.describe(n_clusters=2)
    assert list(map(set, coarse["keywords"])) == [set(TOPICS[:2]), set(TOPICS[2:])]
    assert list(coarse["size"]) == [280, 120]
    assert list(model.describe(rows[::2], texts=TEXTS[::2])["name"]) == TOPICS
    assert list(model.describe(rows[::2])) == ["name", "size"]
    assert model.fit(rows).keywords_ is None


def test_the_map_keeps_neighbours_that_no_plane_does(rng):
    rows = 8 * np.eye(12)[np.arange(600) % 12] + rng.normal(size=(600, 12))
    model = nce.DeepClustering(12).fit(rows)
    plane = rows @ np.linalg.svd(rows - rows.mean(0), full_matrices=False)[2][:2].T
    assert trustworthiness(rows, model.map()) > 0.95 > trustworthiness(rows, plane)
    assert np.array_equal(model.map(), model.map(rows))


def test_a_frame_may_gain_a_column_but_overwritten_rows_get_no_map(rows):
    frame = pd.DataFrame(rows).add_prefix("f")
    model = nce.DeepClustering(4).fit(frame)
    frame["cluster"] = model.labels_
    assert model.map().shape == (400, 2)
    model.fit(rows)
    rows[:] = rows[::-1].copy()
    with pytest.raises(nce.UsageError, match="have changed"):
        model.map()


@pytest.mark.parametrize("width", [2, 8])
def test_neither_a_pickle_nor_a_file_holds_a_row_or_a_text(rng, width):
    rows = 9 * np.eye(width)[TRUTH // 2] + rng.normal(size=(400, width))
    model = nce.DeepClustering(2).fit(rows, texts=TEXTS)
    model.plot("page.html")
    assert TEXTS[7] in Path("page.html").read_text()
    model.save("m.json")
    kept = pickle.dumps(model)
    assert not any(topic.encode() in kept + Path("m.json").read_bytes() for topic in TOPICS)
    assert not any(value.tobytes() in kept for value in rows[7])
    assert not {"labelled", "ask", "map"} & set(json.loads(Path("m.json").read_text()))
    assert model.keywords_
    copy = pickle.loads(kept)
    assert list(copy.describe(texts=TEXTS)["keywords"]) == model.keywords_
    assert np.array_equal(copy.map(rows), model.map())
    if width == 2:
        with pytest.raises(nce.UsageError, match="give them as X"):
            copy.plot()
    with pytest.raises(nce.UsageError, match="give them as X"):
        nce.load("m.json").plot()


def test_a_pickle_made_before_the_map_draws_the_principal_plane(rows):
    copy = pickle.loads(pickle.dumps(nce.DeepClustering(4).fit(rows)))
    with pytest.warns(nce.FitWarning, match="principal plane"):
        assert copy.plot().png.startswith(b"\x89PNG")


@pytest.mark.filterwarnings("ignore::nce.FitWarning")
def test_one_blob_has_no_estimate_and_an_empty_tree(rng):
    model = nce.DeepClustering("auto").fit(rng.normal(size=(500, 6)))
    assert (model.n_clusters_, model.tree_.shape) == (1, (0, 2))
    assert np.isnan(model.estimated_errors_)
    model.plot("page.html")


def test_labels_and_texts_that_do_not_fit_are_refused(rows):
    with pytest.raises(nce.InputError, match="texts has the shape"):
        nce.DeepClustering().fit(rows, texts=TEXTS[1:])
    with pytest.raises(nce.InputError, match="each of the 400 rows"):
        nce.DeepClustering().fit(rows, labels=TRUTH[1:])
    with pytest.raises(nce.InputError, match="gives no row a label"):
        nce.DeepClustering().fit(rows, labels=[None] * 400)
    with pytest.raises(nce.InputError, match='4 classes.* n_clusters="labels"'):
        nce.DeepClustering(3).fit(rows, labels=TRUTH)
