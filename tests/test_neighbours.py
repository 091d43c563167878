"""Clustering with no head, or with one that knows only some of the clusters."""

import json
from pathlib import Path

import numpy as np
import pytest
from scipy.optimize import linear_sum_assignment
from scipy.spatial.distance import cdist
from scipy.stats import rankdata
from sklearn.cluster import KMeans
from sklearn.metrics import adjusted_rand_score, roc_auc_score
from sklearn.metrics.cluster import contingency_matrix
from support import read_csv, refusal, report, run, save, shared, warns

from bench import cluster_sets


def load(name):
    return np.load(shared(f"{name}.npy")).astype("f4"), np.load(shared(f"{name}_truth.npy"))


def cluster(rows, truth, *words):
    files = save("x.npy", rows), "--truth", save("truth.npy", truth)
    return report("cluster", *files, "-k", len(np.unique(truth)), *words)


def kmeans_errors(rows, truth):
    labels = KMeans(len(np.unique(truth)), n_init=10, random_state=0).fit_predict(rows)
    counts = contingency_matrix(truth, labels)
    return len(truth) - counts[linear_sum_assignment(-counts)].sum()


def blobs(rng, sizes, cols=40, gap=1.5):
    truth = np.repeat(range(len(sizes)), sizes)
    means = gap * rng.normal(size=(len(sizes), cols))
    return means[truth] + rng.normal(size=(len(truth), cols)), truth


@pytest.mark.slow
def test_real_embeddings_against_kmeans():
    leads = []
    for name in cluster_sets.TEXTS + cluster_sets.IMAGES:
        rows, truth = load(name)
        result = cluster(rows, truth)
        leads.append(100 * (kmeans_errors(rows, truth) - result["errors"]) / len(rows))
        assert 1 / 3 < result["estimated_errors"] / result["errors"] < 3, name
        assert min(result["sizes"]) > 0
        assert not warns(result, "no clusters")
    assert min(leads) > -1
    assert np.mean(leads) > 7


@pytest.mark.slow
def test_new_classes_beside_a_labelled_reference(rng):
    rows, truth = load("text/clinc150")
    save("reference.npy", rows[truth < 75])
    save("labels.npy", truth[truth < 75])
    lead = 0
    for _ in range(32):
        new = np.isin(truth, 75 + rng.choice(75, 10, replace=False))
        result = cluster(
            rows[new], truth[new], "--reference=reference.npy", "--reference-labels=labels.npy"
        )
        lead += kmeans_errors(rows[new], truth[new]) - result["errors"]
        assert result["novel_classes"] > 5
    assert lead > 0


def test_bands_that_kmeans_would_cut(rng):
    """A line parts them, but they are far longer than the gap between them."""
    truth = np.arange(1000) % 2
    rows = np.c_[rng.uniform(0, 13, 1000), 6 * truth + 0.4 * rng.normal(size=1000)]
    assert cluster(rows, truth)["errors"] == 0
    assert kmeans_errors(rows, truth) > 400


def test_unequal_sizes(rng):
    result = cluster(*blobs(rng, [900, 600, 60, 30]))
    assert result["sizes"] == [900, 600, 60, 30]
    assert result["errors"] == 0
    assert result["estimated_errors"] < 30


def test_the_head_parts_what_it_knows_and_the_neighbours_the_rest(rng):
    """Two known classes differ along one short axis. The third is far from the reference."""
    means = np.zeros((3, 40))
    means[:, 0], means[2, 1] = [-2, 2, 0], 25
    spreads = np.r_[1, 1, np.full(38, 2.5)]
    truth, labels = np.arange(1800) % 7 // 3, np.arange(3000) % 2
    rows, reference = (
        3 + means[c] + spreads * rng.normal(size=(len(c), 40)) for c in (truth, labels)
    )
    rows[:, 2], reference[:, 2] = 2 * rows[:, 2], 2 * reference[:, 2]
    least = (((rows[:, 0] > 3) != truth) & (truth < 2)).sum()
    words = "--reference", save("r.npy", reference), "--reference-labels", save("l.npy", labels)
    result = cluster(rows, truth, *words)
    assert result["novel_classes"] == 1
    assert result["errors"] < 2 * least < kmeans_errors(rows, truth) / 2


@pytest.mark.parametrize(("rows", "k"), [(2, 2), (7, 6), (60, 25), (300, 40)])
def test_no_cluster_is_empty(rng, rows, k):
    result = report("cluster", save("x.npy", rng.normal(size=(rows, 3))), "-k", k)
    assert len(result["sizes"]) == k
    assert min(result["sizes"]) > 0


@pytest.mark.parametrize(
    "make",
    [
        lambda r, g: 5 + 1.5 * g[:, None] + r.normal(size=(300, 40)),
        lambda r, g: np.c_[10 * g + r.normal(size=300), r.normal(size=300), np.zeros((300, 40))],
        lambda r, g: np.c_[10 * g + r.normal(size=300), 0.3 * r.normal(size=(300, 19))],
    ],
)
def test_clusters_that_differ_in_length(rng, make):
    truth = np.arange(300) // 100
    result = cluster(make(rng, truth), truth)
    assert result["errors"] == 0
    assert not warns(result, "no clusters")


@pytest.mark.parametrize("change", ["far row", "copies"])
def test_what_should_not_sway_the_choice_of_k(rng, change):
    rows = blobs(rng, [40] * 4)[0]
    rows[0, 0] = -999 if change == "far row" else rows[0, 0]
    result = report(
        "cluster", save("x.npy", np.repeat(rows, 1 + 4 * (change == "copies"), 0)), "-kauto"
    )
    assert result["k"] == 4
    assert result["estimated_errors"] < 0.05 * result["rows"]


def test_copies_of_a_few_rows(rng):
    rows, truth = np.repeat(rng.normal(size=(3, 40)), 50, 0), np.arange(150) // 50
    assert cluster(rows, truth)["errors"] == 0
    assert "too few distinct rows" in refusal("cluster", "x.npy", "-k4")


@pytest.mark.parametrize("k", [2, 5, 12])
@pytest.mark.parametrize("choice", ["auto", "1..15"])
def test_k_is_chosen(rng, k, choice):
    result = report("cluster", save("x.npy", blobs(rng, [60] * k)[0]), "-k", choice)
    assert result["k"] == k
    assert not result["warnings"]


@pytest.mark.parametrize(("rows", "cols", "decay"), [(200, 2, 0), (2000, 16, 1), (500, 100, 2)])
def test_one_blob_has_no_clusters(rng, rows, cols, decay):
    save("x.npy", rng.normal(size=(rows, cols)) / np.arange(1, cols + 1) ** decay)
    result = report("cluster", "x.npy", "-k3")
    assert warns(result, "no clusters")
    assert result["estimated_errors"] is None
    assert report("cluster", "x.npy", "-kauto")["k"] == 1


def test_outlier_is_a_rank_of_the_distance_to_a_centre(rng):
    rows, truth = blobs(rng, [200, 150, 100])
    run("cluster", save("x.npy", rows), "-k3", "--assignments=a.csv", "-o", "m.json")
    distances = cdist(rows, [rows[truth == c].mean(0) for c in range(3)]).min(1)
    assert read_csv("a.csv")[:, -1] == pytest.approx((rankdata(distances) - 1) / 450, abs=0.005)
    run("predict", "m.json", save("far.npy", rows[:5] + 3), "-o", "b.csv")
    assert read_csv("b.csv")[:, -1].tolist() == [1] * 5


def test_strays_among_ten_intents():
    rows, truth = load("text/clinc150")
    rows = np.r_[rows[truth < 10], np.load(shared("text/clinc_oos.npy"))[::30]]
    run("cluster", save("x.npy", rows), "-k10", "--assignments=a.csv")
    assert roc_auc_score(np.arange(len(rows)) >= 300, read_csv("a.csv")[:, -1]) > 0.95


@pytest.mark.heavy
def test_threads_change_no_byte(rng):
    save("x.npy", blobs(rng, [900, 800, 700], gap=0.4)[0])
    for threads in (1, 3):
        run("cluster", "x.npy", "-kauto", "--threads", threads, "-o", f"{threads}.json")
    assert Path("1.json").read_bytes() == Path("3.json").read_bytes()


def test_kmeans_ends_as_low_as_scikit_learns(rng):
    rows = blobs(rng, [40] * 38, gap=0.8)[0]
    result = report("cluster", save("x.npy", rows), "-k38", "--method=kmeans")
    assert result["objective"] <= 1.002 * KMeans(38, n_init=10, random_state=0).fit(rows).inertia_


def rings(rng, rows):
    """Two rings, one inside the other, which no line parts."""
    truth, angle = np.arange(rows) % 2, rng.uniform(0, 2 * np.pi, rows)
    radius = 1 + truth + 0.05 * rng.normal(size=rows)
    return radius[:, None] * np.c_[np.cos(angle), np.sin(angle)], truth


def test_rings_are_found_and_predicted_by_a_model_without_rows(rng):
    rows, truth = rings(rng, 1000)
    assert cluster(rows, truth, "-o", "m.json")["errors"] == 0
    assert report("cluster", "x.npy", "-kauto")["k"] == 2
    new, classes = rings(rng, 400)
    run("predict", "m.json", save("new.npy", new), "-o", "p.csv")
    assert adjusted_rand_score(classes, read_csv("p.csv")[:, 0]) == 1
    assert len(json.loads(Path("m.json").read_text())["prototypes"]) <= 1000 / 3


@pytest.mark.heavy
def test_25_distant_blobs(rng):
    truth = np.arange(2500) % 25
    rows = 10 * np.c_[truth // 5, truth % 5] + rng.normal(size=(2500, 2))
    result = cluster(rows, truth)
    assert result["errors"] == 0
    assert result["estimated_errors"] < 25
    assert report("cluster", "x.npy", "-kauto")["k"] == 25


def test_the_tree_joins_blobs_into_their_families(rng):
    """Three distant families have three blobs each."""
    rows, truth = blobs(rng, [50] * 9, gap=2)
    rows += 6 * rng.normal(size=(3, 40))[truth // 3]
    assert cluster(rows, truth, "-o", "m.json")["errors"] == 0
    run("predict", "m.json", "x.npy", "-k3", "-o", "p.csv")
    assert adjusted_rand_score(truth // 3, read_csv("p.csv")[:, 0]) == 1
    assert report("predict", "m.json", "x.npy", "-k1")["estimated_errors"] == 0
    assert "can only be joined" in refusal("predict", "m.json", "x.npy", "-k10", status=2)


@pytest.mark.parametrize("each", [3, 5, 40])
@pytest.mark.heavy
def test_a_small_reference_does_not_hurt(rng, each):
    rows, truth = load("clusters/snips")
    order = rng.permutation(len(truth))
    known = np.concatenate([order[truth[order] == c][:each] for c in np.unique(truth)])
    words = "--reference", save("r.npy", rows[known]), "--reference-labels"
    others = np.delete(rows, known, 0), np.delete(truth, known)
    errors = cluster(*others, *words, save("l.npy", truth[known]))["errors"]
    assert errors <= 1.1 * cluster(*others)["errors"]
    assert errors < 0.1 * len(truth)


@pytest.mark.slow
def test_varied_real_sets():
    right, ratios, indices = [], [], []
    for name in cluster_sets.VARIED:
        rows, truth = load(name)
        result, point = cluster(rows, truth), len(rows) / 100
        right.append(1 - result["errors"] / len(rows))
        ratios.append((result["estimated_errors"] + point) / (result["errors"] + point))
        run("cluster", "x.npy", "-kauto", "--assignments=a.csv")
        indices.append(adjusted_rand_score(truth, read_csv("a.csv")[:, 0]))
    assert np.mean(right) > 0.76
    assert min(ratios) > 0.28
    assert np.mean(indices) > 0.58


@pytest.mark.slow
def test_shapes():
    indices = []
    for name in cluster_sets.SHAPES:
        rows, truth = load(name)
        cluster(rows, truth, "--assignments=a.csv")
        indices.append(adjusted_rand_score(truth, read_csv("a.csv")[:, 0]))
    assert np.mean(indices) > 0.84
    assert abs(report("cluster", shared("clusters/shapes/d31.npy"), "-kauto")["k"] - 31) <= 1


@pytest.mark.slow
@pytest.mark.parametrize("name", ["m10", "hwu64"])
def test_k_varies_little_with_the_seed(name):
    path = shared(f"clusters/{name}.npy")
    ks = [report("cluster", path, "-kauto", "--seed", seed)["k"] for seed in range(1, 6)]
    assert max(ks) <= 1.5 * min(ks)


@pytest.mark.parametrize("k", ["3", "auto"])
def test_a_pile_of_copies_is_a_cluster(rng, k):
    rows, truth = blobs(rng, [200, 200, 1])
    order = np.r_[:401, [np.argmax(truth == 2)] * 299]
    words = save("x.npy", rows[order]), "--truth", save("t.npy", truth[order]), "-k", k
    assert report("cluster", *words)["errors"] == 0


def test_auto_leaves_five_rows_for_a_cluster(rng):
    assert report("cluster", save("x.npy", rng.normal(size=(12, 16))), "-kauto")["k"] == 2


def test_families_of_near_copies_are_not_the_clusters(rng):
    truth = np.arange(2000) % 2
    rows = rng.normal(size=(2000, 100)) + 4 * np.outer(truth, np.eye(100)[0])
    rows[:40:2] = rows[0] + 0.1 * rng.normal(size=(20, 100))
    assert cluster(rows, truth)["errors"] < 120


@pytest.mark.parametrize("cols", [2, 100])
def test_a_few_remote_rows_are_a_cluster(rng, cols):
    truth = (np.arange(2000) < 10).astype(int)
    rows = rng.normal(size=(2000, cols)) + (8 + cols**0.5) * np.outer(truth, np.eye(cols)[0])
    assert cluster(rows, truth)["errors"] == 0
