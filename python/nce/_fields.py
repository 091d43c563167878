"""The fits of one dependent observation: a lattice, or a pattern of points."""

from typing import Any

import numpy as np
import pandas as pd

from nce._errors import InputError, UsageError
from nce._fitted import Fit, data_table, drawn_frame
from nce._library import Call, FilePath, Pointer, ffi, lib, whole
from nce._model import Plot
from nce._neighbours import cells_of
from nce._tables import is_path, plain, table_of


def located(name: str, data: Any, *others: str) -> Any:
    """Columns without names are x and y, and perhaps the `others`."""
    data = plain(data)
    is_frame = isinstance(data, pd.DataFrame)
    if data is None or is_path(data) or (is_frame and any(isinstance(c, str) for c in data)):
        return data
    names, shape = ["x", "y", *others], np.shape(data)
    if len(shape) != 2 or not 2 <= shape[1] <= len(names):
        raise InputError(
            f"{name}: an array of the shape {shape} is not rows of x and y. Further columns need "
            "names, as in a frame"
        )
    return pd.DataFrame(data).set_axis(names[: shape[1]], axis=1)


class FieldFit(Fit):
    """What the fits of a lattice and of a pattern share."""

    _private = ("data_map", "simulated_map", "envelope")

    @property
    def llf_se(self) -> float:
        """The Monte Carlo error of `llf`."""
        return float(self.entries.get("log_likelihood_se", np.nan))

    def cov_params(self) -> Any:
        """Gives the estimates' covariance, as a frame. The method "pl" has none."""
        if self.entries["method"] == "pl":
            raise UsageError('method="pl" gives no covariance, which would ignore the dependence')
        return super().cov_params()

    def _refuse(self, what: str) -> Any:
        raise UsageError(f"{what} needs independent rows, and these depend on their neighbours")

    def log_density(self, data: Any = None, **layout: Any) -> Any:
        """Is refused, since only the whole has a density: see `llf`."""
        return self._refuse("a log density for each row")

    def posterior(self, data: Any = None, **layout: Any) -> Any:
        """Is refused, since this is no mixture."""
        return self._refuse("a mixture's posterior")

    def predict_interval(self, data: Any = None, **layout: Any) -> Any:
        """Is refused. `sample` shows how the data may vary."""
        return self._refuse("a prediction interval")

    def residuals(self, data: Any = None, **layout: Any) -> Any:
        """Is refused. `check_of_fit` and `plot` set the data among the model's simulations."""
        return self._refuse("a quantile residual")

    def plot(self, path: FilePath | None = None) -> Plot:  # type: ignore[override]
        """Draws the map beside a simulation, and for points the L function with its envelope.

        A fit that was loaded or unpickled does not hold the map, and has no plot.
        """
        if "data_map" not in self.entries:
            raise UsageError("this fit does not hold its map, as a saved one never does: fit again")
        return self._plot(lambda call, fit: (ffi.NULL, ffi.NULL), path)


class LatticeFit(FieldFit):
    """The result of `nce.fit` with `neighbours`. It has the estimates and tests of a `Fit`.

    Its methods take the cells in the form that `nce.fit` did, and by default those of the fit. The
    cells of a 2-D array are indexed by row and col, so `unstack()` turns a result into a grid.
    """

    def __repr__(self) -> str:
        return f"<nce.LatticeFit of {self.entries['pair']}, on {self.nobs:,.0f} cells>"

    def _or_own(self, data: Any, layout: dict[str, Any]) -> tuple[Any, dict[str, Any]]:
        data, layout = super()._or_own(data, layout)
        cells = cells_of(data, self.columns[0]) if self.entries.get("neighbours") else None
        return data if cells is None else cells, layout

    def predict(self, data: Any = None, **layout: Any) -> Any:
        """Gives each missing cell's mean given the observed ones, which keep their values.

        It is a Series. For a categorical response it is a frame of each category's probability.
        """
        return super().predict(data, **layout)

    def sample(self, n: int = 1, *, given: Any = None, seed: int = 1) -> Any:
        """Draws one whole lattice on the cells of `given`, as a frame."""
        if n != 1:
            raise UsageError("a lattice is drawn whole, and once: for another, give another seed")
        given, layout = self._or_own(given, {})
        with Call(seed) as call:
            call.set_layout(**layout)
            table = self._table(call, given)
            drawn = call.run(lib.nce_sample_given, call.result(self.entries), table)
        return drawn_frame(drawn, self.entries, given)


class PointsFit(FieldFit):
    """The result of `nce.points`. It has the estimates and tests of a `Fit`.

    `nobs` counts the points that were modelled, and not those in the margin. The fit refers to its
    covariates, which a model file and a pickle leave out.
    """

    _covariates: Any = None

    def __getstate__(self) -> dict[str, Any]:
        return super().__getstate__() | {"_covariates": None}

    def __repr__(self) -> str:
        kind = self.entries.get("interaction") or self.entries.get("pair") or "a Poisson process"
        return f"<nce.PointsFit of {kind}, on {self.nobs:,.0f} points>"

    @property
    def margin(self) -> float:
        """The width of the margin on which the fit conditions.

        `llf` and `aic` compare only between fits of one margin, which `nce.compare` sees to.
        """
        return float(self.entries["margin"])

    @property
    def envelope(self) -> Any:
        """The L function by distance, as a frame: `observed`, and the simulations' range."""
        if "envelope" not in self.entries:
            raise UsageError("the envelope comes from the check of fit, and is not saved")
        rows = self.entries["envelope"].reshape(-1, 5)
        names = ["observed", "lower", "mean", "upper"]
        return pd.DataFrame(rows[:, 1:], pd.Index(rows[:, 0], name="r"), names)

    def _table(self, call: Call, data: Any) -> Pointer:
        return data_table(call, located("the points", data))

    def _grid(self, call: Call, covariates: Any) -> Pointer:
        chosen = self._covariates if covariates is None else covariates
        return table_of(call, "the covariates", located("the covariates", chosen))

    def predict(self, data: Any = None, **layout: Any) -> Any:
        """Gives a Poisson process's intensity, in points for each unit of area, as a Series.

        `data` has x, y, and the model's covariates and marks. By default it is the grid of
        covariates, or without one the points.
        """
        if data is None and self._covariates is not None:
            data, layout = self._covariates, self._layout
        data, layout = self._or_own(data, layout)
        means = self._predict(data, **layout)["mean"].ravel()
        return pd.Series(means, data.index if isinstance(data, pd.DataFrame) else None, name="mean")

    def impute(self, data: Any = None, **layout: Any) -> Any:
        """Is refused, since a pattern has no gaps."""
        raise UsageError("a pattern of points has no gaps to fill")

    def sample(  # type: ignore[override]
        self, n: int = 1, *, covariates: Any = None, seed: int = 1
    ) -> Any:
        """Draws `n` patterns in the window, as a frame of x, y and any marks.

        Of several, the column `pattern` numbers them from 0. `covariates` takes the place of the
        fit's own grid.
        """
        with Call(seed) as call:
            call.set_layout(**self._layout if covariates is None else {})
            arguments = call.result(self.entries), self._grid(call, covariates), whole("n", n)
            rows = drawn_frame(call.run(lib.nce_sample_points, *arguments), self.entries)
        return rows.assign(pattern=rows["pattern"].astype(int) - 1) if n > 1 else rows
