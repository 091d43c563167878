"""Clustering with no head, beside scikit-learn's k-means: its speed, and its accuracy."""

import tempfile
from collections.abc import Iterable, Iterator
from pathlib import Path
from time import perf_counter
from typing import Any

import numpy as np
from scipy.optimize import linear_sum_assignment
from sklearn.cluster import KMeans
from sklearn.metrics import adjusted_rand_score, roc_auc_score, silhouette_score
from sklearn.metrics.cluster import contingency_matrix

from bench.cluster_sets import (
    IMAGES,
    SHAPES,
    TEXTS,
    VARIED,
    Labelled,
    load,
    named,
    path_of,
    set_aside,
)
from bench.commands import fastest
from bench.driver import Host

DRAWS = 16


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

    def cluster(self, data: Labelled, *words: object) -> tuple[dict[str, Any], Any]:
        """The report, and each row's cluster."""
        files = self.save("x", data[0]), "--truth", self.save("truth", data[1])
        out = self.folder / "out.csv"
        report = self.host.run("cluster", *files, "--assignments", out, "--quiet", *words).report
        return report, np.loadtxt(out, int, delimiter=",", skiprows=1, usecols=0)

    def compare(self, data: Labelled, *words: object) -> tuple[float, float]:
        """Our accuracy, and that of k-means."""
        rows, truth = data
        k = len(set(truth))
        ours = self.cluster(data, "-k", k, *words)[1]
        return share_right(ours, truth), share_right(by_kmeans(rows, k), truth)

    def whole_sets(self, title: str, sets: Iterable[tuple[str, Labelled]]) -> None:
        """A point is added to the estimated share of errors, and to the actual one."""
        print(f"| {title} | K | nce | k-means | ARI | estimated / actual | auto: K | ARI |")
        found = []
        for name, (rows, truth) in sets:
            k, point = len(set(truth)), len(rows) / 100
            given, labels = self.cluster((rows, truth), "-k", k)
            chosen, others = self.cluster((rows, truth), "-kauto")
            estimate = np.float64(given["estimated_errors"])
            right = share_right(labels, truth), share_right(by_kmeans(rows, k), truth)
            indices = [adjusted_rand_score(truth, one) for one in (labels, others)]
            found.append((*right, *indices))
            print(
                f"| {name} | {k} | {right[0]:.1f} | {right[1]:.1f} | {indices[0]:.2f} | "
                f"{(estimate + point) / (given['errors'] + point):.2f} | {chosen['k']} | "
                f"{indices[1]:.2f} |",
                flush=True,
            )
        print("| mean | | {:.1f} | {:.1f} | {:.2f} | | | {:.2f} |\n".format(*np.mean(found, 0)))

    def labelled(self, data: Labelled, rows: Any) -> tuple[float, dict[str, Any]]:
        """The accuracy on the rows that have no label, and the report."""
        truth = np.unique(data[1], return_inverse=True)[1]
        labels = np.full(len(truth), -1)
        labels[rows] = truth[rows]
        words = "-k", truth.max() + 1, "--labels", self.save("labels", labels)
        report = self.cluster(data, *words)[0]
        return 100 - 100 * report["errors"] / (len(truth) - len(rows)), report

    def few_labels(self, title: str, sets: Iterable[tuple[str, Labelled]], draws: int) -> None:
        print(f"| {title} | no labels | 5 a class | as many at random | asked | covered |")
        found = []
        for name, data in sets:
            truth, k = data[1], len(set(data[1]))
            report = self.cluster(data, "-k", k, "--ask", min(5 * k, len(truth) // 2))[0]
            asked = np.array(report["ask"]) - 1
            orders = [self.rng.permutation(len(truth)) for _ in range(draws)]
            by_class = [np.concatenate([o[truth[o] == c][:5] for c in set(truth)]) for o in orders]
            checks = [self.labelled(data, o[: min(100, len(o) - 20)])[1] for o in orders]
            ends = [(one["errors"], *(one["errors_interval"] or (-1, -1))) for one in checks]
            found.append(
                (
                    100 - 100 * report["errors"] / len(truth),
                    np.mean([self.labelled(data, rows)[0] for rows in by_class[:3]]),
                    np.mean([self.labelled(data, o[: len(asked)])[0] for o in orders[:3]]),
                    self.labelled(data, asked)[0],
                    100 * np.mean([low <= errors <= high for errors, low, high in ends]),
                )
            )
            print(f"| {name} |", *(f"{figure:.1f} |" for figure in found[-1]), flush=True)
        print("| mean |", *(f"{figure:.1f} |" for figure in np.array(found).mean(0)), "\n")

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
        strays = np.load(path_of("text/clinc_oos")).astype("f4")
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
        study.whole_sets("embeddings", named(TEXTS + IMAGES))
        study.whole_sets("varied", named(VARIED))
        study.whole_sets("shapes", named(SHAPES))
        for k in (4, 10, 38):
            study.new_classes(k)
        study.unequal()
        study.choice(4)
        study.choice(10)
        study.outliers()


def with_labels(host: Host) -> None:
    with tempfile.TemporaryDirectory() as folder:
        Study(host, Path(folder)).few_labels("varied", named(VARIED), 20)


def on_sets_aside(host: Host) -> None:
    with tempfile.TemporaryDirectory() as folder:
        study = Study(host, Path(folder))
        study.whole_sets("set aside", set_aside())
        study.few_labels("set aside", set_aside(), 20)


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
    against_kmeans(host, path_of(TEXTS[1]), 150, 10)
    with tempfile.TemporaryDirectory() as folder:
        before = None
        for count in (10_000, 100_000, 1_000_000):
            write_many(path := Path(folder) / f"{count} rows.npy", count)
            seconds = against_kmeans(host, path, 100, 1)
            if before:
                print(f"    {seconds / before:.1f} x the time of a tenth of the rows")
            before = seconds
