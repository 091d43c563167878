"""Clustering with no head, beside scikit-learn's k-means: its speed, and its accuracy."""

import os
import tempfile
from collections.abc import Iterator
from pathlib import Path
from time import perf_counter
from typing import Any

import numpy as np
from scipy.optimize import linear_sum_assignment
from sklearn.cluster import KMeans
from sklearn.metrics import roc_auc_score, silhouette_score
from sklearn.metrics.cluster import contingency_matrix

from bench.commands import fastest
from bench.driver import Host

Labelled = tuple[Any, Any]
TEXTS = ["text/banking77", "text/clinc150", "text/agnews", "text/tweet"]
IMAGES = ["pets/pets", "fashion/pullover_coat", "fashion/shoes", "fashion/unseen/coat_sneaker_bag"]
DRAWS = 16


def load(name: str) -> Labelled:
    path = Path(os.environ["NCE_TEST_DATA"]) / name
    return np.load(f"{path}.npy").astype("f4"), np.load(f"{path}_truth.npy")


def draw(data: Labelled, classes: Any, rng: Any, thinned: int = 0) -> Labelled:
    """The rows of those classes, of which the first few are cut to a tenth."""
    groups = [rng.permutation(np.flatnonzero(data[1] == label)) for label in classes]
    rows = np.concatenate([g[: len(g) // 10] if i < thinned else g for i, g in enumerate(groups)])
    rng.shuffle(rows)
    return data[0][rows], data[1][rows]


def intents(rng: Any, draws: int = DRAWS) -> Iterator[tuple[Labelled, Any]]:
    """The two sets of intents in turn, each time with their classes in a new order."""
    sets = [load(name) for name in TEXTS[:2]]
    for data in sets * (draws // 2):
        yield data, rng.permutation(np.unique(data[1]))


def by_kmeans(rows: Any, k: int) -> Any:
    return KMeans(k, n_init=10, random_state=0).fit_predict(rows)


def share_right(labels: Any, truth: Any) -> float:
    counts = contingency_matrix(truth, labels)
    return float(100 * counts[linear_sum_assignment(-counts)].sum() / len(truth))


class Study:
    def __init__(self, host: Host, folder: Path) -> None:
        self.host, self.folder, self.rng = host, folder, np.random.default_rng(0)

    def save(self, name: str, values: Any) -> Path:
        np.save(self.folder / name, values)
        return self.folder / f"{name}.npy"

    def compare(self, data: Labelled, *words: object) -> tuple[float, float, float]:
        """Our accuracy, that of k-means, and our estimated errors over the actual ones."""
        rows, truth = data
        k = len(np.unique(truth))
        files = self.save("x", rows), "--truth", self.save("truth", truth)
        report = self.host.run("cluster", *files, "-k", k, *words).report
        ratio = report["estimated_errors"] / max(1, report["errors"])
        return (
            100 - 100 * report["errors"] / len(rows),
            share_right(by_kmeans(rows, k), truth),
            ratio,
        )

    def whole_sets(self) -> None:
        for name in TEXTS + IMAGES:
            ours, peer, ratio = self.compare(load(name))
            print(f"  {name}: {ours:.1f}% against {peer:.1f}%; estimated / actual {ratio:.2f}")

    def new_classes(self, k: int) -> None:
        found = []
        for data, order in intents(self.rng, max(DRAWS, 640 // k)):
            old, new = np.split(order, [len(order) // 2])
            rows, labels = draw(data, old, self.rng)
            words = (
                "--reference",
                self.save("r", rows),
                "--reference-labels",
                self.save("l", labels),
            )
            found.append(self.compare(draw(data, new[:k], self.rng), *words))
        print("  {} new classes: {:.1f}% against {:.1f}%".format(k, *np.mean(found, 0)))

    def unequal(self) -> None:
        sets = [load(name) for name in [*IMAGES, TEXTS[2]]]
        few = [(data, self.rng.permutation(np.unique(data[1]))) for data in sets * 4]
        many = [(data, order[:10]) for data, order in intents(self.rng)]
        for title, cases in (("2 to 4 classes", few), ("10 intents", many)):
            found = [
                self.compare(draw(data, kept, self.rng, len(kept) // 2)) for data, kept in cases
            ]
            print(
                "  {}, half cut to a tenth: {:.1f}% against {:.1f}%".format(
                    title, *np.mean(found, 0)
                )
            )

    def choice(self, k: int) -> None:
        found = []
        for data, order in intents(self.rng):
            rows = draw(data, order[:k], self.rng)[0]
            ours = self.host.run("cluster", self.save("x", rows), "-k", "auto").report["k"]
            peer = 2 + np.argmax([silhouette_score(rows, by_kmeans(rows, n)) for n in range(2, 21)])
            found.append([abs(ours - k), abs(peer - k)])
        print(
            "  -k auto on {} classes is off by {:.2f}, and the silhouette by {:.2f}".format(
                k, *np.mean(found, 0)
            )
        )

    def outliers(self) -> None:
        data, found = load(TEXTS[1]), []
        strays = np.load(Path(os.environ["NCE_TEST_DATA"]) / "text/clinc_oos.npy").astype("f4")
        model, out = self.folder / "m.json", self.folder / "out.csv"
        for _ in range(DRAWS):
            rows = draw(data, self.rng.choice(150, 10, replace=False), self.rng)[0]
            odd = self.rng.permutation(strays)[:30]
            for fitted, tested in ((np.r_[rows, odd], rows), (rows[:200], rows[200:])):
                self.host.run("cluster", self.save("x", fitted), "-k10", "-o", model)
                self.host.run("predict", model, self.save("x", np.r_[tested, odd]), "-o", out)
                scores = np.loadtxt(out, delimiter=",", skiprows=1)[:, -1]
                found.append(roc_auc_score(np.arange(len(scores)) >= len(tested), scores))
        print(
            "  outliers' AUC: {:.3f} in the fit, {:.3f} later".format(
                *np.reshape(found, (-1, 2)).mean(0)
            )
        )


def accuracy(host: Host) -> None:
    with tempfile.TemporaryDirectory() as folder:
        study = Study(host, Path(folder))
        study.whole_sets()
        for k in (4, 10, 38):
            study.new_classes(k)
        study.unequal()
        study.choice(4)
        study.choice(10)
        study.outliers()


def write_many(path: Path, count: int) -> None:
    """Resamples 100 intents with jitter."""
    rng = np.random.default_rng(0)
    rows = draw(load(TEXTS[1]), range(100), rng)[0]
    picked = rng.integers(len(rows), size=count)
    many = rng.standard_normal((count, rows.shape[1]), np.float32)
    many *= 0.7 * rows.std(0)
    many += rows[picked]
    np.save(path, many)


def against_kmeans(host: Host, path: Path, k: int, starts: int) -> float:
    ours = fastest(host, "cluster", path, "-k", k)
    start = perf_counter()
    inertia = (
        KMeans(k, n_init=starts, random_state=0)
        .fit(np.load(path).astype("f4", copy=False))
        .inertia_
    )
    peer = perf_counter() - start
    print(
        f"  {path.stem}, k = {k}: {ours.seconds:.2f} s, {peer / ours.seconds:.1f} x as fast as "
        f"KMeans(n_init={starts}); "
        f"peak memory {ours.peak_bytes / path.stat().st_size:.2f} x the input"
    )
    if starts > 1:
        own = host.run("cluster", path, "-k", k, "--method=kmeans").report["objective"]
        print(f"    --method kmeans ends at {own / inertia:.3f} x its sum of squares")
    return ours.seconds


def speed(host: Host) -> None:
    against_kmeans(host, Path(os.environ["NCE_TEST_DATA"]) / f"{TEXTS[1]}.npy", 150, 10)
    with tempfile.TemporaryDirectory() as folder:
        before = None
        for count in (10_000, 100_000, 1_000_000):
            write_many(path := Path(folder) / f"{count} rows.npy", count)
            seconds = against_kmeans(host, path, 100, 1)
            if before:
                print(f"    {seconds / before:.1f} x the time of a tenth of the rows")
            before = seconds
