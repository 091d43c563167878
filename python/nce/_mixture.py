"""A mixture of any density, as a scikit-learn estimator."""

from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import DensityMixin
from sklearn.utils.validation import check_is_fitted

from nce._estimator import Estimator, labels_of
from nce._fit import fit
from nce._fitted import Fit
from nce._library import Entries
from nce._options import takes_options


class Mixture(DensityMixin, Estimator):  # type: ignore[misc]
    """A mixture of densities whose Z is unknown, with the methods of `GaussianMixture`.

    Parameters
    ----------
    n_components
        A number, or the range to choose it from.
    random_state
        The seed. None takes one from NumPy.
    n_jobs
        The number of threads, which never changes a result. None takes all cores.
    **options
        Those of `nce.fit`. `model` is "gaussian" unless there is a `logp`. A formula knows a
        frame's columns by name, and an array's as x0, x1 and so on.

    Attributes
    ----------
    model_ : Fit
        The estimates, with their standard errors.
    weights_ : ndarray
        The components' shares, from the largest down.
    n_components_ : int
        The number of components that was given or chosen.
    converged_ : bool
        Whether the fit converged.
    """

    model_: Fit

    @takes_options("fit", "k", "given", "linear", "noise_log_density")
    def __init__(
        self,
        n_components: int | range | tuple[int, int] = 1,
        *,
        random_state: Any = 1,
        n_jobs: int | None = None,
        device: str = "cpu",
        **options: Any,
    ) -> None:
        self.n_components = n_components
        self.__dict__ |= options
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.device = device

    def _frame(self, X: Any, reset: bool = False) -> Any:
        rows = self._rows(X, reset, ensure_min_samples=1 + reset)
        return pd.DataFrame(rows, columns=getattr(self, "feature_names_in_", None), copy=False)

    def fit(self, X: Any, y: Any = None) -> Self:
        """Fits the mixture to X, which is rows x columns. `y` is ignored."""
        options = self.get_params(deep=False)
        options["k"], options["threads"], options["seed"] = (
            self.n_components,
            self._threads(),
            self._seed(),
        )
        del options["n_components"], options["n_jobs"], options["random_state"]
        if options["logp"] is None:
            options["model"] = options["model"] or "gaussian"
        self.model_ = fit(self._frame(X, reset=True), **options)
        self.weights_, self.n_components_ = self.model_.weights, self.model_.k
        self.converged_ = self.model_.converged
        return self

    def _predict(self, X: Any) -> Entries:
        check_is_fitted(self)
        rows = self._frame(X)
        found = self.model_._predict(rows, self._threads())
        return {"cluster": np.zeros(len(rows)), "posterior": np.ones((len(rows), 1))} | found

    def predict(self, X: Any) -> Any:
        """Gives each row's likeliest component."""
        return labels_of(self._predict(X))

    def fit_predict(self, X: Any, y: Any = None) -> Any:
        """Fits the mixture to X, and gives each row's likeliest component."""
        return self.fit(X).predict(X)

    def predict_proba(self, X: Any) -> Any:
        """Gives each row's probability of each component."""
        return self._predict(X)["posterior"]

    def score_samples(self, X: Any) -> Any:
        """Each row's log density, normalized by the estimated Z."""
        return self._predict(X)["log_density"]

    def score(self, X: Any, y: Any = None) -> float:
        """The mean log density."""
        return float(self._predict(X)["mean_log_density"])

    def sample(self, n_samples: int = 1) -> Any:
        """Draws an array of independent rows, without the components that they came from."""
        check_is_fitted(self)
        return self.model_.sample(n_samples, seed=self._seed()).to_numpy()
