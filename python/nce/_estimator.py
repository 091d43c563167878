"""What the scikit-learn estimators share."""

import inspect
from typing import Any, Self

import joblib
import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_is_fitted, validate_data

from nce._library import Call, Entries, FilePath, Pointer, lib
from nce._model import Model
from nce._tables import plain

FLOATS = [np.float64, np.float32, np.float16]


class Estimator(BaseEstimator):  # type: ignore[misc]
    random_state: Any
    n_jobs: int | None
    device: str
    model_: Model

    def __setstate__(self, state: dict[str, Any]) -> None:
        """A parameter that is newer than the pickle gets its default."""
        parameters = inspect.signature(type(self)).parameters
        super().__setstate__({name: one.default for name, one in parameters.items()} | state)

    def _seed(self) -> int:
        if isinstance(self.random_state, int | np.integer):
            return int(self.random_state)
        return int(check_random_state(self.random_state).randint(2**31))

    def _threads(self) -> int | None:
        return None if self.n_jobs is None else int(joblib.effective_n_jobs(self.n_jobs))

    def _fitting(self) -> Call:
        return Call(self._seed(), self._threads(), self.device)

    def _predicting(self) -> Call:
        return Call(threads=self._threads())

    def _rows(self, X: Any, reset: bool, **checks: Any) -> Any:
        """Checks them as scikit-learn does, with no copy of floats."""
        return validate_data(
            self, plain(X) if hasattr(X, "detach") else X, reset=reset, dtype=FLOATS, **checks
        )

    def _name_columns(self, call: Call, table: Pointer) -> Pointer:
        if hasattr(self, "feature_names_in_"):
            call.do(lib.nce_table_set_column_names, table, call.texts(self.feature_names_in_))
        return table

    def _take(self, entries: Entries) -> Self:
        self.model_ = Model(entries)
        self.converged_ = self.model_.converged
        return self

    def _run(self, call: Call, task: Any, *arguments: object) -> Self:
        self._take(call.run(task, *arguments))
        self.model_._inputs = call.inputs
        return self

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "model_")

    def save(self, path: FilePath) -> None:
        """Writes a model file, which `nce.load` and the command open."""
        check_is_fitted(self)
        self.model_.save(path)


def labels_of(prediction: Entries) -> Any:
    """A row that was left out gets -1."""
    return np.nan_to_num(prediction["cluster"], nan=-1).astype(np.int64)
