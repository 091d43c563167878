import subprocess
from pathlib import Path

import numpy as np
import pytest
from scipy.optimize import minimize
from scipy.special import logsumexp, softmax
from sklearn.cluster import KMeans
from sklearn.metrics import adjusted_rand_score
from sklearn.mixture import GaussianMixture
from support import NCE, ROOT, read_csv, refusal, report, run, save, save_csv, shared, warns


def real_task(name, k):
    data = shared(f"{name}.npy")
    folder = data.parent
    labels = folder / "reference_labels.npy"
    return [
        *("cluster", data, "-k", k, "--truth", shared(f"{name}_truth.npy")),
        *("--reference", folder / "reference.npy"),
        *(("--reference-labels", labels) if labels.exists() else ()),
    ], folder / "head.npz"


@pytest.mark.parametrize(
    ("name", "k", "most"),
    [
        ("pets/pets", 2, 45),
        ("fashion/pullover_coat", 2, 185),
        ("fashion/shoes", 3, 125),
        ("fashion/unseen/coat_sneaker_bag", 3, 50),
    ],
)
def test_real_features(name, k, most):
    """Trained on the true labels, scikit-learn's LogisticRegression(C=0.1) makes 37, 175, 112 and
    43 errors in five folds. Its KMeans makes 67, 939, 198 and 288."""
    command, head = real_task(name, k)
    result = report(*command, "--head", head)
    assert result["errors"] <= most
    assert 0.6 < result["estimated_errors"] / result["errors"] < 2.2
    assert (result["novel_classes"] > 0) == ("unseen" in name)


@pytest.mark.heavy
def test_a_vector_added_to_the_whole_head_changes_nothing(rng):
    command, path = real_task("pets/pets", 2)
    head = np.load(path)
    weight = head["weight"].astype(float)
    np.savez("shifted", weight=weight + rng.normal(size=weight.shape[1]), bias=head["bias"] + 3.0)
    run(*command, "--head", path, "--assignments", "a.csv")
    run(*command, "--head", "shifted.npz", "--assignments", "b.csv")
    assert np.abs(read_csv("a.csv") - read_csv("b.csv"))[:, 1:].max() < 1e-3


def test_the_published_estimator_says_when_it_separates():
    command, head = real_task("pets/pets", 2)
    assert warns(report(*command, "--head", head, "--rank", "full", "--restarts", 1), "separable")


@pytest.mark.parametrize(
    "options",
    [
        "--head head.npz --reference reference.npy",
        "--head head.npz --reference reference.npy --reference-labels labels.npy",
        "--reference reference.npy --reference-labels labels.npy",
        "--head head.npz --reference reference.npy --rank 5",
        "--head head.npz --reference reference.npy --rank full",
        "--head head.npz",
    ],
)
def test_errors_are_near_the_least_possible(network, options):
    """The posterior must be nearer to Bayes's than a rule that takes the shares to be equal."""
    words = ["cluster", "data.npy", "-k3", "--truth=truth.npy", "--assignments=a.csv"]
    result = report(*words, *options.split())
    logits = network.data @ network.weight[:3].T + network.bias[:3]
    bayes = softmax(logits + np.log(np.bincount(network.truth)), 1)
    gap = np.abs(read_csv("a.csv")[:, 1:-1] - bayes).mean()
    assert gap < (0.7 if "--head" in options else 1) * np.abs(softmax(logits, 1) - bayes).mean()
    assert result["errors"] < 1.1 * network.bayes_errors
    assert result["estimated_errors"] == pytest.approx((1 - bayes.max(1)).sum(), rel=0.2)
    assert [c["nearest_classes"][0]["class"] for c in result["clusters"]] == ["0", "1", "2"]
    assert result["sizes"] == np.sum(result["confusion"]["counts"], 0).tolist()


def test_full_rank_is_the_posters_estimator(network):
    rows = np.vstack([network.data, network.reference]).astype(float)
    sign = np.repeat([-1, 1], [1500, 3000])
    offset = logsumexp(rows @ network.weight.T + network.bias, 1)
    design = np.c_[rows, np.ones(len(rows))]

    def loss(theta):
        logits = design @ theta.reshape(3, -1).T
        g = sign * (logsumexp(logits, 1) - offset)
        weights = softmax(logits, 1) * (sign / (1 + np.exp(-g)))[:, None]
        return np.logaddexp(0, g).sum(), (weights.T @ design).ravel()

    best = minimize(loss, np.c_[network.weight, network.bias][:3].ravel(), jac=True)
    result = report(*network.command, "-k", 3, "--rank", "full", "--assignments", "a.csv")
    assert result["objective"] == pytest.approx(best.fun, abs=0.01)
    expected = softmax(design[:1500] @ best.x.reshape(3, -1).T, 1)
    assert read_csv("a.csv")[:, 1:-1] == pytest.approx(expected, abs=0.01)


def test_k_is_chosen_from_a_range(network):
    result = report(*network.command, "-k", "1..5")
    assert result["k"] == 3
    assert [choice["k"] for choice in result["choices"]] == [1, 2, 3, 4, 5]


def test_one_class_is_not_passed_off_as_two(network):
    save("data.npy", network.data[network.truth == 0])
    assert warns(report(*network.command, "-k", 2), "no clusters")


@pytest.mark.parametrize(
    ("method", "peer"),
    [
        ("kmeans", KMeans(3, n_init=10, random_state=0)),
        ("gmm-diag", GaussianMixture(3, covariance_type="diag", tol=1e-6, random_state=0)),
        ("gmm-iso", GaussianMixture(3, covariance_type="spherical", tol=1e-6, random_state=0)),
    ],
)
def test_baselines_agree_with_scikit_learn(network, method, peer):
    result = report("cluster", "data.npy", "-k", 3, "--method", method, "--assignments", "a.csv")
    assert adjusted_rand_score(read_csv("a.csv")[:, 0], peer.fit_predict(network.data)) > 0.99
    assert result["estimated_errors"] is None
    if method != "kmeans":
        doubt = (1 - peer.predict_proba(network.data).max(1)).sum()
        assert (1 - read_csv("a.csv")[:, 1:-1].max(1)).sum() == pytest.approx(doubt, rel=0.02)


@pytest.mark.parametrize("method", ["nce", "kmeans", "gmm-diag"])
def test_a_saved_model_assigns_as_the_fit_did(network, method):
    run(*network.command, "-k", 3, "--method", method, "-o", "m.json", "--assignments", "a.csv")
    run("predict", "m.json", save("few.npy", network.data[::7]), "-o", "b.csv")
    assert Path("a.csv").read_text().startswith("cluster,p0,p1,p2,outlier\n")
    assert read_csv("b.csv")[:, -5:] == pytest.approx(read_csv("a.csv")[::7], abs=1e-6)


def test_threads_change_no_byte(network):
    for threads in (1, 2, 3):
        run(*network.command, "-k", 3, "--threads", threads, "-o", f"{threads}.json")
    assert len({Path(f"{threads}.json").read_bytes() for threads in (1, 2, 3)}) == 1


def test_the_units_of_the_features_do_not_matter(network):
    run(*network.command, "-k", 3, "--no-novel-classes", "--assignments", "a.csv")
    save("data.npy", (network.data + 1e4) * 64)
    save("reference.npy", (network.reference + 1e4) * 64)
    np.savez("head", weight=network.weight / 64, bias=network.bias - 1e4 * network.weight.sum(1))
    run(*network.command, "-k", 3, "--no-novel-classes", "--assignments", "b.csv")
    assert read_csv("b.csv")[:, 1:] == pytest.approx(read_csv("a.csv")[:, 1:], abs=0.01)


@pytest.mark.parametrize(("name", "start"), [("p.png", b"\x89PNG"), ("p.svg", b"<?xml")])
def test_plots(network, name, start):
    run(*network.command, "-k", 3, "--plot", name)
    assert Path(name).read_bytes().startswith(start)


def test_nan_is_placed(network):
    network.reference[41, 7] = np.nan
    save("reference.npy", network.reference)
    assert "reference.npy: row 42 of 3000, column 'x7', is NaN" in refusal(
        *network.command, "-k", 3
    )


def test_bad_heads(network):
    np.savez("head", weight=network.weight.T, bias=network.bias)
    assert "head.npz:weight is 16 x 6 and data.npy is 1500 x 16" in refusal(*network.command, "-k2")
    np.savez("head", weight=network.weight, bias=network.bias[:5])
    assert "one bias a class" in refusal(*network.command, "-k2")
    np.savez("head", weight=network.weight, bias=network.bias * np.nan)
    assert "head.npz:bias: row 1 of 6" in refusal(*network.command, "-k2")


def test_bad_labels(network):
    command = [*network.command, "-k2", "--reference-labels", "labels.npy"]
    save("labels.npy", network.labels + 1)
    assert "labels.npy: row 6 has the label 6" in refusal(*command)
    save("labels.npy", network.labels[1:])
    assert "2999" in refusal(*command)


@pytest.mark.heavy
def test_the_demo():
    """It nearly matches the network's own head, when that is told which four classes occur."""
    demo = [ROOT / "examples/demo.sh", NCE, "demo.png"]
    lines = subprocess.run(demo, capture_output=True, text=True, check=True).stdout.splitlines()
    table = {line.split()[0]: line.split()[1:] for line in lines[-6:-2]}
    errors, estimate = map(float, table.pop("nce"))
    folder = ROOT / "examples/fashion"
    head, names = np.load(folder / "head.npz"), (folder / "classes.txt").read_text().splitlines()
    truth = [names.index(name) for name in (folder / "truth.txt").read_text().splitlines()]
    logits = np.load(folder / "features.npz")["features"] @ head["weight"].T + head["bias"]
    present = np.unique(truth)
    assert errors < 1.1 * (present[logits[:, present].argmax(1)] != truth).sum()
    assert errors < min(int(row[0]) for row in table.values())
    assert estimate == pytest.approx(errors, rel=0.2)
    assert Path("demo.png").stat().st_size > 0


def test_a_reference_with_its_columns_in_another_order(network):
    names = [f"f{j}" for j in range(16)]
    save_csv("data.csv", **dict(zip(names, network.data.T, strict=True)))
    save_csv("reference.csv", **dict(zip(names[::-1], network.reference.T[::-1], strict=True)))
    message = refusal("cluster", "data.csv", "-k3", "--head=head.npz", "--reference=reference.csv")
    assert "column 1 is 'f0' in data.csv, and 'f15' in reference.csv" in message


@pytest.mark.parametrize(
    ("text", "names"),
    [
        ("tench, Tinca\nshark\ncat, tabby, tom\nd\ne, f\ng, h\n", ["tench, Tinca", "shark"]),
        ("name,index\n" + "".join(f"c{i},{i}\n" for i in range(6)), ["c0", "c1"]),
        ("jet\n747\nc\nd\ne\nf\n", ["jet", "747"]),
    ],
)
def test_class_names(network, text, names):
    Path("names.txt").write_text(text)
    result = report(*network.command, "-k3", "--class-names", "names.txt")
    assert [c["nearest_classes"][0]["name"] for c in result["clusters"][:2]] == names


def test_clusters_of_many_classes(rng):
    """Forty classes in two groups, for which the best rule is known."""
    means = 0.8 * rng.normal(size=(40, 32)) + np.outer(np.arange(40) < 20, np.eye(32)[0] * 4)
    bias, classes, labels = (
        -(means**2).sum(1) / 2,
        rng.integers(40, size=1500),
        np.arange(2000) % 40,
    )
    data, reference = (means[c] + rng.normal(size=(len(c), 32)) for c in (classes, labels))
    bayes = (((data @ means.T + bias).argmax(1) < 20) != (classes < 20)).sum()
    np.savez("head", weight=means, bias=bias)
    words = ["cluster", save("x.npy", data), "-k2", "--truth", save("truth.npy", classes < 20)]
    words += ["--head=head.npz", "--reference", save("reference.npy", reference)]
    result = report(*words, "--reference-labels", save("labels.npy", labels), "-o", "model.json")
    assert result["errors"] <= bayes + 5 < report(*words, "--method=kmeans")["errors"]
    assert "blends" in Path("model.json").read_text()
    assert (
        report("predict", "model.json", "x.npy", "--truth=truth.npy")["errors"] == result["errors"]
    )
