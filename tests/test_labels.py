"""Clustering with labels on a few rows, and the choice of rows to label."""

from pathlib import Path

import numpy as np
import pytest
from scipy.stats import binom
from support import BUILD, read_csv, refusal, report, run, save, shared

from bench.cluster_sets import VARIED
from experiments import labels as study


def with_labels(truth, rows, *words):
    """Of the rows in x.npy."""
    labels = np.full(len(truth), -1)
    labels[rows] = truth[rows]
    files = "--labels", save("labels.npy", labels), "--truth", save("truth.npy", truth)
    return report("cluster", "x.npy", *files, "-k", truth.max() + 1, *words)


def load(name):
    save("x.npy", np.load(shared(f"{name}.npy")))
    return np.unique(np.load(shared(f"{name}_truth.npy")), return_inverse=True)[1]


@pytest.mark.parametrize("axis", [0, 1])
def test_labels_say_which_grouping_is_meant(rng, axis):
    """Four blobs on a rectangle's corners make two classes in either way."""
    corners = np.c_[np.arange(800) % 2, np.arange(800) // 2 % 2]
    save("x.npy", corners * [14, 9] + rng.normal(size=(800, 2)))
    assert with_labels(corners[:, axis], np.arange(16))["errors"] == 0


def test_a_labelled_row_keeps_its_class_and_names_its_cluster(rng):
    truth = (np.arange(300) >= 200).astype(int)
    save("x.npy", 10 * truth[:, None] + rng.normal(size=(300, 3)))
    labels = np.where(np.arange(300) % 10 == 0, 7 + truth, -1)
    labels[1] = 8
    words = "--labels", save("l.npy", labels), "--assignments=a.csv"
    result = report("cluster", "x.npy", *words)
    assert [one["name"] for one in result["clusters"]] == ["7", "8"]
    assert read_csv("a.csv")[:, 0].tolist() == [0, 1, *truth[2:]]
    assert (result["labels_checked"], result["label_errors"]) == (31, 1)


def test_what_cannot_be_labels(rng):
    save("x.npy", rng.normal(size=(50, 3)))
    words = "cluster", "x.npy", "--labels"
    assert "a different label" in refusal(*words, save("l.npy", np.arange(50)))
    assert "no row a label" in refusal(*words, save("l.npy", np.full(50, -1)))
    assert "5 classes" in refusal(*words, save("l.npy", np.arange(50) % 5), "-k3")


@pytest.mark.parametrize("word", ["-", "Unknown", "-1"])
def test_a_placeholder_is_no_class(rng, word):
    save("x.npy", rng.normal(size=(50, 3)))
    Path("l.txt").write_text("\n".join(["1", "2", "", "1", *[word] * 45, "2"]))
    assert "leave the cell empty" in refusal("cluster", "x.npy", "--labels=l.txt")


def test_labels_in_one_cluster_cast_no_doubt_on_the_others(rng):
    truth = np.arange(1000) // 200
    save("x.npy", 20 * np.eye(5)[truth] + rng.normal(size=(1000, 5)))
    result = with_labels(truth, np.arange(50))
    assert result["errors"] == 0
    assert result["estimated_errors"] < 5


def test_copies_share_a_label_and_leave_a_draw_random(rng):
    values, truth = study.blobs(rng, 800, 30, np.ones(4))
    order = rng.permutation(np.repeat(np.arange(800), rng.zipf(1.8, 800).clip(max=100)))[:2000]
    save("x.npy", values[order])
    result = with_labels(truth[order], np.arange(100), "--assignments=a.csv")
    assert result["errors_interval"] is not None
    clusters = read_csv("a.csv")[:, 0]
    assert len(set(zip(order, clusters, strict=True))) == len(set(order))


def test_the_interval_is_near_that_of_a_binomial_share(rng):
    """No held-out label is wrong, so the share of errors is under about 3.7 / n."""
    truth = np.arange(4000) % 2
    save("x.npy", 12 * truth[:, None] + rng.normal(size=(4000, 3)))
    low, high = with_labels(truth, rng.permutation(4000)[:100])["errors_interval"]
    assert low == 0
    assert 0.005 < binom.cdf(0, 100, high / 3900) < 0.025


def test_the_interval_is_that_of_the_saved_rule():
    """The classes cut across the clusters, along one direction among eight."""
    errors, (low, high) = study.trial(BUILD, study.across, (6000, 8, 400), 6)
    assert low <= errors <= high


@pytest.mark.heavy
def test_labels_that_are_no_random_draw_give_no_interval(rng):
    values, truth = study.blobs(rng, 2000, 30, np.ones(4))
    asked = report("cluster", save("x.npy", values), "-k4", "--ask=60")["ask"]
    assert len(set(asked)) == 60
    assert with_labels(truth, np.array(asked) - 1)["errors_interval"] is None
    assert with_labels(truth, np.argsort(truth)[450:550])["errors_interval"] is None


def test_labelled_rows_are_not_asked_again(rng):
    values, truth = study.blobs(rng, 60, 5, np.ones(2))
    save("x.npy", values)
    assert sorted(with_labels(truth, np.arange(50), "--ask=20")["ask"]) == list(range(51, 61))
    run("cluster", "x.npy", "-k2", "--ask=1001", status=2)


@pytest.mark.slow
@pytest.mark.parametrize("family", study.FAMILIES)
def test_the_interval_holds(family):
    tally = study.study(BUILD, study.FAMILIES[family], study.SIZES[:3], 20)
    assert tally.coverage >= 0.9
    assert tally.withheld <= 6
    assert tally.wrong == 0


@pytest.mark.slow
def test_five_labels_a_class_on_real_sets(rng):
    right = []
    for name in VARIED:
        truth = load(name)
        k, order = truth.max() + 1, rng.permutation(len(truth))
        plain = report("cluster", "x.npy", "-k", k, "--truth", save("t.npy", truth), "--ask", 5 * k)
        by_class = np.concatenate([order[truth[order] == c][:5] for c in range(k)])
        right.append([1 - plain["errors"] / len(truth)])
        for rows in (by_class, order[: 5 * k], np.array(plain["ask"]) - 1):
            right[-1].append(1 - with_labels(truth, rows)["errors"] / (len(truth) - len(rows)))
    none, by_class, at_random, asked = np.transpose(right)
    assert by_class.mean() > 0.81
    assert (by_class - none).min() > -0.03
    assert asked.mean() > at_random.mean()
