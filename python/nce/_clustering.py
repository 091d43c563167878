"""Clustering with a network's features."""

import re
from collections.abc import Mapping
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import ClassNamePrefixFeaturesOutMixin, ClusterMixin, TransformerMixin
from sklearn.metrics import euclidean_distances
from sklearn.utils.validation import check_is_fitted

from nce._errors import InputError, UsageError
from nce._estimator import Estimator, labels_of
from nce._library import (
    Call,
    Entries,
    FilePath,
    Pointer,
    entries_of,
    ffi,
    io,
    lib,
    warn,
    warned,
    whole,
)
from nce._model import Plot
from nce._options import set_options, takes_options
from nce._tables import is_path, plain, table_of

_INPUTS = ("head", "reference", "reference_labels")
_ROWS_GONE = "the fitted rows were left out of a pickle or have changed"


class _LeftOut:
    """Stands for an input that a pickle does not hold."""

    def __repr__(self) -> str:
        return "<left out>"


def _head_of(call: Call, head: Any) -> tuple[Pointer, Pointer]:
    if is_path(head):
        bias = ffi.new("nce_table **")
        call.callback(lambda: lib.nce_table_free(bias[0]))
        weight = call.make(
            "table", lambda context, out: io.nce_read_head(context, call.input(head), out, bias)
        )
        return weight, bias[0]
    if isinstance(head, Mapping):
        head = head["weight"], head.get("bias")
    elif hasattr(head, "weight"):
        head = head.weight, head.bias
    elif head is None or hasattr(head, "shape"):
        head = head, None
    if len(head) != 2:
        raise UsageError("head must be a file, a linear layer, or the pair (weight, bias)")
    return table_of(call, "the head's weight", head[0]), table_of(call, "the head's bias", head[1])


def _labels_of(call: Call, labels: Any, table: Pointer) -> Pointer:
    """Among words, a gap may be the category "", or scikit-learn's number -1."""
    if labels is not None and not is_path(labels) and np.ndim(labels := plain(labels)) in (1, 2):
        frame = pd.DataFrame(labels)
        if frame.shape[1] == 1 and any(isinstance(one, str) for one in frame.iloc[:, 0].unique()):
            labels = frame.mask(frame.isin(["", -1]))
    return table_of(call, "labels", labels, table)


def _texts_of(call: Call, texts: Any, rows: int) -> list[str] | None:
    if texts is None:
        return None
    if is_path(texts):
        texts = call.run(io.nce_read_texts, call.input(texts), call.encoding).get("texts", [])
    cells = np.asarray(plain(texts), object)
    if cells.shape not in ((rows,), (rows, 1)):
        raise InputError(f"texts has the shape {cells.shape}, but there are {rows} rows")
    return ["" if pd.isna(cell) else str(cell) for cell in cells.ravel()]


def _names(entries: Entries, k: int) -> list[str]:
    return list(entries.get("cluster_names", [""] * k))


def _by_cluster(texts: list[str], k: int) -> list[list[str]]:
    """The library pads each cluster's list to one length."""
    each = len(texts) // k
    return [list(filter(None, texts[c * each : (c + 1) * each])) for c in range(k)]


class DeepClustering(ClassNamePrefixFeaturesOutMixin, ClusterMixin, TransformerMixin, Estimator):  # type: ignore[misc]
    """Clusters embeddings, as `nce cluster` does.

    Neighbouring rows decide the clusters. If you give a network's head, it decides those that it
    knows. `fit` also takes labels for some of the rows, and a text for each.

    Parameters
    ----------
    n_clusters
        A number, the range to choose it from, "auto", or "labels" for one cluster to each
        labelled class. None means "labels" if `fit` gets any, and otherwise 2.
    head
        The network's last layer: a file, a `torch.nn.Linear`, or the pair (weight, bias).
    reference
        The features of rows like those that the network was trained on.
    reference_labels
        The class of each reference row.
    random_state
        The seed. None takes one from NumPy.
    n_jobs
        The number of threads, which never changes a result. None takes all cores.
    device
        "cpu" or "cuda".
    **options
        The other options of `nce cluster`, such as `ask`, `method` and `rank`.

    Attributes
    ----------
    labels_ : ndarray
        Each row's cluster, counted from 0 with the largest first. An empty row has -1.
    posterior_ : ndarray
        Each row's probability of each cluster.
    outlier_scores_ : ndarray
        For each row, the share of the rows that are more typical.
    cluster_centers_ : ndarray
        The mean of each cluster's rows.
    estimated_errors_ : float
        How many of the labels are likely to be wrong. NaN for k-means, or if there are no clusters.
    errors_interval_ : tuple of float, or None
        A 95% interval for that number, if `fit` got labels that look like a random draw.
    tree_ : ndarray or None
        The pairs that join, in order, numbered as in SciPy's `linkage`: the first join makes
        cluster `n_clusters_`. None for a model file that has no tree.
    cluster_names_ : list of str
        Each cluster's label, or else its first keywords, or else "".
    keywords_ : list of list of str, or None
        Each cluster's keywords, if `fit` got texts. A pickle leaves them out.
    ask_ : ndarray
        With `ask`, the rows whose labels would tell most, counted from 0, the most telling first.
    n_clusters_ : int
        The number of clusters that was given or chosen.
    converged_ : bool
        Whether the fit converged.
    model_ : Model
        All that the library returned.
    """

    _map_seed = 1
    _fitted_rows: Entries | None = None  # their prediction
    _unmapped: Any = None  # those rows themselves, until they are laid out
    _texts: list[str] | None = None

    @takes_options("cluster", "k")
    def __init__(
        self,
        n_clusters: int | range | tuple[int, int] | str | None = None,
        *,
        head: Any = None,
        reference: Any = None,
        reference_labels: Any = None,
        random_state: Any = 1,
        n_jobs: int | None = None,
        device: str = "cpu",
        **options: Any,
    ) -> None:
        self.n_clusters = n_clusters
        self.head = head
        self.reference = reference
        self.reference_labels = reference_labels
        self.__dict__ |= options
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.device = device

    def __getstate__(self) -> dict[str, Any]:
        """Once it is fitted, it leaves out the head, the reference, the rows and their texts."""
        state = dict(super().__getstate__())
        if "model_" not in state:
            return state
        state |= {name: _LeftOut() for name in _INPUTS if state[name] is not None}
        state |= dict.fromkeys(["_unmapped", "_texts", "keywords_"])
        state["cluster_names_"] = _names(self.model_.entries, self.n_clusters_)
        if self._fitted_rows and len(self.model_.entries["centre"]) <= 2:
            places = "view_x", "view_y", "map"  # in a plane, these are the rows themselves
            state["_fitted_rows"] = {n: v for n, v in self._fitted_rows.items() if n not in places}
        return state

    def _known_columns(self, X: Any) -> Any:
        """A loaded model knows only the columns that its fit kept."""
        entries = self.model_.entries
        width = getattr(X, "shape", ())[1:]
        if width != (entries.get("table_columns"),) or width == (self.n_features_in_,):
            return X
        frame = X if hasattr(X, "columns") else pd.DataFrame(X).add_prefix("x")
        return frame[entries["columns"]]

    def _features(self, X: Any, reset: bool = False) -> Any:
        X = X if reset else self._known_columns(X)
        return self._rows(X, reset, ensure_all_finite=False, ensure_min_samples=1 + reset)

    def _table(self, call: Call, rows: Any) -> Pointer:
        return self._name_columns(call, table_of(call, "X", rows))

    def _take(self, entries: Entries) -> Self:
        self.n_clusters_ = self._n_features_out = int(entries["k"])
        if "centres" in entries:
            self.cluster_centers_ = entries["centres"] / entries["scale"] + entries["centre"]
        self.estimated_errors_ = entries["estimated_errors"]
        ends = entries.get("errors_interval")
        self.errors_interval_ = None if ends is None else tuple(ends.tolist())
        tree = entries.get("tree", np.empty((0, 2)))
        self.tree_ = tree.astype(np.int64) if len(tree) == self.n_clusters_ - 1 else None
        self.cluster_names_ = _names(entries, self.n_clusters_)
        self.keywords_: list[list[str]] | None = None
        self.ask_ = np.array(entries.get("ask", []), np.int64)
        return super()._take(entries)

    def _options(self, call: Call, labels: Pointer) -> Pointer:
        options = call.own(lib.nce_cluster_options_new(), lib.nce_cluster_options_free)
        if labels:
            set_options(call, options, "cluster", {"k": "labels"})
        set_options(call, options, "cluster", vars(self), k="n_clusters")
        reference = table_of(call, "the reference", self.reference)
        classes = table_of(call, "reference_labels", self.reference_labels, reference)
        lib.nce_cluster_set_labels(options, labels)
        lib.nce_cluster_set_reference(options, reference, classes)
        lib.nce_cluster_set_head(options, *_head_of(call, self.head))
        return options

    def fit(self, X: Any, y: Any = None, *, labels: Any = None, texts: Any = None) -> Self:
        """Finds the clusters. `fit_predict` takes the same arguments, and gives `labels_`.

        Parameters
        ----------
        X
            Rows x features. It is not copied, but is referred to until its map is laid out.
        y
            Ignored, so that a search or a pipeline cannot leak the truth into the fit.
        labels
            A number or a word for each row, or a file of them. None, NaN or "" marks a row with
            no label, and so does -1 if nothing else does. Labelled rows keep their
            class, and name their clusters.
        texts
            A text for each row, or a file of them. They give the keywords, and do not enter the
            fit.
        """
        if missing := [name for name in _INPUTS if isinstance(getattr(self, name), _LeftOut)]:
            raise UsageError(f"a pickle does not hold {missing[0]}: give it again, by set_params")
        with Call(seed := self._seed(), self._threads(), self.device) as call:
            table = self._table(call, rows := self._features(X, reset=True))
            texts = _texts_of(call, texts, len(rows))
            options = self._options(call, _labels_of(call, labels, table))
            try:
                self._run(call, lib.nce_cluster, options, table)
            except (InputError, UsageError) as error:
                raise type(error)(re.sub(r'\bk="', 'n_clusters="', str(error))) from None
            fit = call.result(self.model_.entries)
            prediction = call.make("result", lib.nce_predict, fit, table)
            call.wait_for(lib.nce_keep_labels, fit, prediction)
            self._fitted_rows = found = warned(entries_of(prediction))
        self._map_seed, self._unmapped, self._texts = seed, rows, texts
        self.labels_, self.posterior_ = labels_of(found), found["posterior"]
        self.outlier_scores_ = found["outlier"]
        if texts is not None:
            topics = self.describe()
            self.cluster_names_, self.keywords_ = list(topics["name"]), list(topics["keywords"])
        return self

    def _assign(self, rows: Any, with_map: bool) -> Entries:
        with Call(self._map_seed, self._threads()) as call:
            fit, table = call.result(self.model_.entries), self._table(call, rows)
            prediction = call.make("result", lib.nce_predict, fit, table)
            if with_map:
                call.wait_for(lib.nce_map, fit, table, prediction)
            return entries_of(prediction)

    def _own_rows(self, with_map: bool) -> Entries:
        """They get no map if they are gone, or were overwritten since the fit."""
        if self._fitted_rows is None:
            raise UsageError("a model file does not hold its rows: give them as X")
        if with_map and (rows := self._unmapped) is not None:
            again = self._assign(rows, with_map)
            if np.allclose(again["view_x"], self._fitted_rows["view_x"], equal_nan=True):
                self._fitted_rows = self._fitted_rows | {"map": again["map"]}
            self._unmapped = None
        return self._fitted_rows

    def _predict(self, X: Any, n_clusters: int | None = None, with_map: bool = False) -> Entries:
        check_is_fitted(self)
        k = whole("n_clusters", n_clusters)
        if X is None:
            found = self._own_rows(with_map)
        else:
            found = warned(self._assign(self._features(X), with_map))
        if not k:
            return found
        with self._predicting() as call:
            prediction = call.result(found)
            call.wait_for(lib.nce_join_clusters, call.result(self.model_.entries), k, prediction)
            return entries_of(prediction)

    def _with_texts(self, found: Entries, X: Any, texts: Any) -> Entries:
        with self._predicting() as call:
            texts = _texts_of(call, texts, len(found["cluster"]))
            texts = self._texts if X is None and texts is None else texts
            if texts is None:
                return found
            prediction = call.result(found)
            call.wait_for(lib.nce_describe_texts, call.result({"texts": texts}), prediction)
            return entries_of(prediction)

    def predict(self, X: Any = None, *, n_clusters: int | None = None) -> Any:
        """Gives each row's likeliest cluster, or -1 for an empty row.

        Parameters
        ----------
        X
            None stands for the fitted rows. Only then do the labelled ones keep their class.
        n_clusters
            Joins the clusters along `tree_` until so many remain, and numbers them anew by size.
        """
        return labels_of(self._predict(X, n_clusters))

    def predict_proba(self, X: Any = None, *, n_clusters: int | None = None) -> Any:
        """Gives each row's probability of each cluster. The arguments are those of `predict`."""
        return self._predict(X, n_clusters)["posterior"]

    def describe(self, X: Any = None, *, texts: Any = None, n_clusters: int | None = None) -> Any:
        """Gives a frame of each cluster's `name` and `size` among the fitted rows, or among X.

        With `texts`, or those that `fit` got, it also has lists of `keywords`, of the surest texts
        (`examples`) and of the most `doubtful`. `n_clusters` is as in `predict`.
        """
        found = self._with_texts(self._predict(X, n_clusters), X, texts)
        k = found["posterior"].shape[1]
        sizes = np.bincount(labels_of(found) + 1, minlength=k + 1)[1:]
        lists = [name for name in ("keywords", "examples", "doubtful") if name in found]
        columns = {name: _by_cluster(found[name], k) for name in lists}
        frame = pd.DataFrame({"name": _names(found, k), "size": sizes} | columns)
        return frame.rename_axis("cluster")

    def outlier_scores(self, X: Any) -> Any:
        """From 0 to 1: the share of the fitted rows that are more typical than each row."""
        check_is_fitted(self, "cluster_centers_")
        return self._predict(X)["outlier"]

    def transform(self, X: Any) -> Any:
        """Each row's distance to each cluster's centre, or NaN for an empty row."""
        check_is_fitted(self, "cluster_centers_")
        kept = labels_of(self._predict(X)) >= 0
        rows = self._features(X)
        if rows.shape[1] != self.cluster_centers_.shape[1]:
            names = list(
                getattr(self, "feature_names_in_", [f"x{j}" for j in range(rows.shape[1])])
            )
            rows = rows[:, [names.index(name) for name in self.model_.entries["columns"]]]
        distances = np.full((len(rows), self.n_clusters_), np.nan)
        distances[kept] = euclidean_distances(rows[kept].astype(float), self.cluster_centers_)
        return distances

    def map(self, X: Any = None) -> Any:
        """Lays out the fitted rows, or X, so that neighbours lie near each other.

        It gives rows x 2 coordinates, which are NaN for an empty row. The clusters do not enter
        them. Each X gets a layout of its own, so two of them do not share their axes.
        """
        found = self._predict(X, with_map=True)
        if "map" not in found:
            raise UsageError(f"{_ROWS_GONE}: give them as X")
        return found["map"].copy()

    def plot(
        self,
        path: FilePath | None = None,
        *,
        X: Any = None,
        texts: Any = None,
        n_clusters: int | None = None,
    ) -> Plot:
        """Draws the fitted rows, or X, on their map. The arguments are those of `describe`.

        `path` may end in .png, in .svg, or in .html for a page to zoom and to search, which holds
        the texts.
        """
        found = self._with_texts(self._predict(X, n_clusters, with_map=True), X, texts)
        if "view_x" not in found:
            raise UsageError(f"{_ROWS_GONE}: give them as X")
        if "map" not in found:
            warn(f"{_ROWS_GONE}, so this is their principal plane: for the map, give them as X")
        return self.model_._plot(lambda call, fit: (ffi.NULL, call.result(found)), path)
