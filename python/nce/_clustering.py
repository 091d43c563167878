"""Clustering with a network's features."""

from collections.abc import Mapping
from typing import Any, Self

from sklearn.base import ClusterMixin
from sklearn.utils.validation import check_is_fitted

from nce._errors import UsageError
from nce._estimator import Estimator, labels_of, set_clustering
from nce._library import Call, Entries, FilePath, Pointer, ffi, io, lib, warn
from nce._model import Plot
from nce._tables import is_path, table_of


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


class DeepClustering(ClusterMixin, Estimator):  # type: ignore[misc]
    """Clusters a network's features with a non-normalized mixture, as `nce cluster` does.

    Parameters
    ----------
    n_clusters : a number, or the range to choose it from.
    head : the network's last layer: a file, a `torch.nn.Linear`, or (weight, bias).
    reference, reference_labels : features of rows like its training set, and their classes.
    method : "nce", "gmm-diag", "gmm-iso" or "kmeans". "auto" is the first; or with neither head
        nor reference, the second, and a warning.
    rank, ridge, restarts, novel_classes : as the command's options.
    random_state : the seed. None takes one from NumPy.
    n_jobs : the number of threads. None is all cores. It never changes a result.

    Attributes
    ----------
    labels_, posterior_ : each row's cluster, from 0 and the largest first, and its probabilities.
    estimated_errors_ : how many of the labels are likely wrong.
    n_clusters_, converged_, model_
    """

    def __init__(
        self,
        n_clusters: int | range | tuple[int, int] = 2,
        *,
        head: Any = None,
        reference: Any = None,
        reference_labels: Any = None,
        method: str = "auto",
        rank: int | str = "auto",
        ridge: float | None = None,
        restarts: int = 10,
        novel_classes: bool = True,
        random_state: Any = 1,
        n_jobs: int | None = None,
        device: str = "cpu",
    ) -> None:
        self.n_clusters = n_clusters
        self.head = head
        self.reference = reference
        self.reference_labels = reference_labels
        self.method = method
        self.rank = rank
        self.ridge = ridge
        self.restarts = restarts
        self.novel_classes = novel_classes
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.device = device

    def _method(self) -> str:
        if self.method != "auto":
            return self.method
        if self.head is not None or self.reference is not None:
            return "nce"
        warn(
            "with no head and no reference this is a Gaussian mixture, whose posterior is too sure"
        )
        return "gmm-diag"

    def _table(self, call: Call, X: Any, reset: bool = False) -> Pointer:
        rows = self._rows(X, reset, ensure_all_finite=False, ensure_min_samples=1 + reset)
        return self._name_columns(call, table_of(call, "X", rows))

    def _take(self, entries: Entries) -> Self:
        self.n_clusters_ = int(entries["k"])
        self.estimated_errors_ = entries["estimated_errors"]
        return super()._take(entries)

    def fit(self, X: Any, y: Any = None) -> Self:
        with self._call(self._seed()) as call:
            table = self._table(call, X, reset=True)
            options = call.own(lib.nce_cluster_options_new(), lib.nce_cluster_options_free)
            set_clustering(
                call, options, self.n_clusters, self._method(), self.rank, self.ridge, self.restarts
            )
            reference = table_of(call, "the reference", self.reference)
            rows = lib.nce_table_rows(reference) if reference else 0
            labels = table_of(call, "reference_labels", self.reference_labels, rows)
            lib.nce_cluster_set_reference(options, reference, labels)
            lib.nce_cluster_set_head(options, *_head_of(call, self.head))
            lib.nce_cluster_set_novel_classes(options, bool(self.novel_classes))
            self._run(call, lib.nce_cluster, options, table)
            self._fitted_rows = call.run(lib.nce_predict, call.result(self.model_.entries), table)
        self.labels_, self.posterior_ = labels_of(self._fitted_rows), self._fitted_rows["posterior"]
        return self

    def _predict(self, X: Any) -> Entries:
        with self._call() as call:
            check_is_fitted(self)
            table = self._table(call, X)
            return call.run(lib.nce_predict, call.result(self.model_.entries), table)

    def predict(self, X: Any) -> Any:
        return labels_of(self._predict(X))

    def predict_proba(self, X: Any) -> Any:
        return self._predict(X)["posterior"]

    def plot(self, path: FilePath | None = None, *, X: Any = None) -> Plot:
        """Draws the fitted rows, or X, in the plane that parts the clusters best."""
        check_is_fitted(self)
        if X is None and not hasattr(self, "labels_"):
            raise UsageError("a model file does not hold its rows: give them as plot(X=...)")
        rows = self._fitted_rows if X is None else self._predict(X)
        return self.model_._plot(lambda call, fit: (ffi.NULL, call.result(rows)), path)
