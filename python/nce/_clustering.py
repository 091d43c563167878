"""Clustering with a network's features."""

from collections.abc import Mapping
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import ClassNamePrefixFeaturesOutMixin, ClusterMixin, TransformerMixin
from sklearn.metrics import euclidean_distances
from sklearn.utils.validation import check_is_fitted

from nce._errors import UsageError
from nce._estimator import Estimator, labels_of
from nce._library import Call, Entries, FilePath, Pointer, ffi, io, lib
from nce._model import Plot
from nce._options import set_options, takes_options
from nce._tables import is_path, table_of

_INPUTS = ("head", "reference", "reference_labels")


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


class DeepClustering(ClassNamePrefixFeaturesOutMixin, ClusterMixin, TransformerMixin, Estimator):  # type: ignore[misc]
    """Clusters embeddings, as `nce cluster` does.

    Neighbouring rows decide the clusters. If you give a network's head, it decides those that it
    knows.

    Parameters
    ----------
    n_clusters
        A number, the range to choose it from, or "auto".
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
        The other options of `nce cluster`, such as `method` and `rank`.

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
        How many of the labels are likely to be wrong.
    n_clusters_ : int
        The number of clusters that was given or chosen.
    converged_ : bool
        Whether the fit converged.
    model_ : Model
        All that the library returned.
    """

    @takes_options("cluster", "k")
    def __init__(
        self,
        n_clusters: int | range | tuple[int, int] | str = 2,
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
        """Once it is fitted, it needs neither the head nor the reference."""
        state = dict(super().__getstate__())
        given = [name for name in _INPUTS if state[name] is not None and "model_" in state]
        return state | dict.fromkeys(given, _LeftOut())

    def _known_columns(self, X: Any) -> Any:
        """A loaded model knows only the columns that its fit kept."""
        entries = self.model_.entries
        width = getattr(X, "shape", ())[1:]
        if width != (entries.get("table_columns"),) or width == (self.n_features_in_,):
            return X
        frame = X if hasattr(X, "columns") else pd.DataFrame(X).add_prefix("x")
        return frame[entries["columns"]]

    def _table(self, call: Call, X: Any, reset: bool = False) -> Pointer:
        X = X if reset else self._known_columns(X)
        rows = self._rows(X, reset, ensure_all_finite=False, ensure_min_samples=1 + reset)
        return self._name_columns(call, table_of(call, "X", rows))

    def _take(self, entries: Entries) -> Self:
        self.n_clusters_ = self._n_features_out = int(entries["k"])
        if "centres" in entries:
            self.cluster_centers_ = entries["centres"] / entries["scale"] + entries["centre"]
        self.estimated_errors_ = entries["estimated_errors"]
        return super()._take(entries)

    def fit(self, X: Any, y: Any = None) -> Self:
        """Finds the clusters of X, which is rows x features. `y` is ignored."""
        if missing := [name for name in _INPUTS if isinstance(getattr(self, name), _LeftOut)]:
            raise UsageError(f"a pickle does not hold {missing[0]}: give it again, by set_params")
        with self._fitting() as call:
            table = self._table(call, X, reset=True)
            options = call.own(lib.nce_cluster_options_new(), lib.nce_cluster_options_free)
            set_options(call, options, "cluster", vars(self), k="n_clusters")
            reference = table_of(call, "the reference", self.reference)
            labels = table_of(call, "reference_labels", self.reference_labels, reference)
            lib.nce_cluster_set_reference(options, reference, labels)
            lib.nce_cluster_set_head(options, *_head_of(call, self.head))
            self._run(call, lib.nce_cluster, options, table)
            self._fitted_rows = call.run(lib.nce_predict, call.result(self.model_.entries), table)
        self.labels_, self.posterior_ = labels_of(self._fitted_rows), self._fitted_rows["posterior"]
        self.outlier_scores_ = self._fitted_rows["outlier"]
        return self

    def _predict(self, X: Any) -> Entries:
        with self._predicting() as call:
            check_is_fitted(self)
            table = self._table(call, X)
            return call.run(lib.nce_predict, call.result(self.model_.entries), table)

    def predict(self, X: Any) -> Any:
        """Gives each row's likeliest cluster, or -1 for an empty row."""
        return labels_of(self._predict(X))

    def predict_proba(self, X: Any) -> Any:
        """Gives each row's probability of each cluster."""
        return self._predict(X)["posterior"]

    def outlier_scores(self, X: Any) -> Any:
        """From 0 to 1: the share of the fitted rows that are more typical than each row."""
        check_is_fitted(self, "cluster_centers_")
        return self._predict(X)["outlier"]

    def transform(self, X: Any) -> Any:
        """Each row's distance to each cluster's centre, or NaN for an empty row."""
        check_is_fitted(self, "cluster_centers_")
        kept = labels_of(self._predict(X)) >= 0
        rows = self._rows(self._known_columns(X), False, ensure_all_finite=False)
        if rows.shape[1] != self.cluster_centers_.shape[1]:
            names = list(
                getattr(self, "feature_names_in_", [f"x{j}" for j in range(rows.shape[1])])
            )
            rows = rows[:, [names.index(name) for name in self.model_.entries["columns"]]]
        distances = np.full((len(rows), self.n_clusters_), np.nan)
        distances[kept] = euclidean_distances(rows[kept].astype(float), self.cluster_centers_)
        return distances

    def plot(self, path: FilePath | None = None, *, X: Any = None) -> Plot:
        """Draws the fitted rows, or X, in the plane that parts the clusters best."""
        check_is_fitted(self)
        if X is None and not hasattr(self, "labels_"):
            raise UsageError("a model file does not hold its rows: give them as plot(X=...)")
        rows = self._fitted_rows if X is None else self._predict(X)
        return self.model_._plot(lambda call, fit: (ffi.NULL, call.result(rows)), path)
