"""Fitting a density, and its result."""

import re
from collections.abc import Callable, Mapping, Sequence
from statistics import NormalDist
from typing import Any

import numpy as np
import pandas as pd

from nce._errors import UsageError
from nce._function import Function, Shapes, callback_of, flat_names
from nce._library import Call, Entries, FilePath, Pointer, entries_of, ffi, lib, report, span, whole
from nce._model import Model, Plot, written
from nce._tables import is_path, is_series, listed_names, plain, table_of

LogDensity = str | Callable[..., Any] | Function
WEIGHTS = "(weights)"


class _Text(str):
    def __repr__(self) -> str:
        return str(self)


class Fit(Model):
    """The result of `nce.fit`: the estimates, and a density that scores and draws rows.

    In a mixture, a parameter's name starts with its component, as "0:a" does.
    """

    def __init__(
        self, entries: Entries, function: Function | None = None, data: Any = None
    ) -> None:
        super().__init__(entries)
        self._function, self._data = function, data
        self._layout: dict[str, Any] = {}

    def __getstate__(self) -> dict[str, Any]:
        return self.__dict__ | {"_data": None}

    def __repr__(self) -> str:
        model = self.entries.get("logp", self.entries["model"])
        return f"<nce.Fit of {model}, log Z {self.log_z:.6g}>"

    def _by_name(self, entry: str) -> Any:
        names = self.entries.get("parameters", [])
        if self.k > 1:
            names = [f"{c}:{name}" for c in range(self.k) for name in names]
        return pd.Series(self.entries[entry].ravel(), names)

    @property
    def k(self) -> int:
        """The number of components, which is 1 unless this is a mixture."""
        return int(self.entries["k"])

    @property
    def columns(self) -> list[str]:
        """The names of the columns that were modelled."""
        return list(self.entries["columns"])

    @property
    def log_z(self) -> float:
        """log ∫ p̃ in the data's units: 0 for a mixture, and NaN if there is none."""
        return float(self.entries["log_z"])

    @property
    def log_z_se(self) -> float:
        """The standard error of `log_z`."""
        return float(self.entries["log_z_se"])

    @property
    def llf(self) -> float:
        """The log-likelihood, by the estimated Z."""
        return float(self.entries["log_likelihood"])

    @property
    def nobs(self) -> float:
        """The number of rows that were fitted."""
        return float(self.entries["rows"])

    @property
    def params(self) -> Any:
        """The estimates, as a pandas Series."""
        return self._by_name("estimates")

    @property
    def se(self) -> Any:
        """The standard errors, as a pandas Series. `bse` is the same."""
        return self._by_name("standard_errors")

    bse = se

    @property
    def weights(self) -> Any:
        """The components' shares, from the largest down."""
        return self.entries["weights"].copy()

    def conf_int(self, alpha: float = 0.05) -> Any:
        """Gives the Wald intervals at level 1 - alpha, as a frame with their ends in 0 and 1."""
        if not 0 < alpha < 1:
            raise UsageError(f"alpha must lie between 0 and 1, not {alpha}")
        reach = -NormalDist().inv_cdf(alpha / 2) * self.se
        return pd.DataFrame({0: self.params - reach, 1: self.params + reach})

    def cov_params(self) -> Any:
        """Gives the estimates' covariance, as a frame. It needs a fit with `covariance=True`."""
        if "covariance" not in self.entries:
            raise UsageError("the fit has no covariance matrix: ask for it with covariance=True")
        return pd.DataFrame(self.entries["covariance"], self.se.index, self.se.index)

    def summary(self) -> str:
        """Gives the table of estimates that the command prints."""
        with Call() as call:
            return _Text(
                written(call, report.nce_write_summary, call.result(self.entries)).decode()
            )

    def _bind(self, call: Call) -> None:
        if self._function:
            lines = map(
                str.split, self.entries.get("parameter_shapes") or self.entries["parameters"]
            )
            shapes = {name: tuple(map(int, sizes)) for name, *sizes in lines}
            function = callback_of(call, self._function, shapes, len(self.columns), scored=False)
            lib.nce_context_set_function(call.context, function, ffi.NULL)
            lib.nce_context_set_threads(call.context, 1)
        elif self.entries["model"] == "function":
            raise UsageError("a model file holds no function: give it to nce.load, as logp")

    def _table(self, call: Call, data: Any) -> Pointer:
        return _data_table(call, _named(data, {"x"}) if self.columns == ["x"] else data)

    def _predict(self, data: Any, threads: int | None = None, **layout: Any) -> Entries:
        with Call(threads=threads) as call:
            call.set_layout(**layout)
            self._bind(call)
            return call.run(lib.nce_predict, call.result(self.entries), self._table(call, data))

    def log_density(self, data: Any, **layout: Any) -> Any:
        """Gives each row's log density, normalized by the estimated Z.

        A row with a missing value gets NaN. `data` is as for `nce.fit`, and `layout` may be its
        `header`, `delimiter`, `decimal` and `encoding`.
        """
        return self._predict(data, **layout)["log_density"]

    def posterior(self, data: Any, **layout: Any) -> Any:
        """Gives an array of rows x components, with each row's probability of each component.

        The arguments are those of `log_density`.
        """
        found = self._predict(data, **layout)
        return found.get("posterior", np.where(np.isnan(found["log_density"]), np.nan, 1)[:, None])

    def sample(self, n: int = 1, *, seed: int = 1) -> Any:
        """Draws `n` independent rows, as a frame. Another `seed` gives other rows."""
        with Call(seed) as call:
            self._bind(call)
            drawn = call.run(lib.nce_sample, call.result(self.entries), whole("n", n))
        return pd.DataFrame(drawn["values"], columns=drawn["columns"])

    def plot(self, path: FilePath | None = None, *, data: Any = None, **layout: Any) -> Plot:
        """Draws the density over the data, and writes it to `path` if that is given.

        A fit that was loaded or unpickled needs `data` again.
        """
        if data is None and self._data is not None:
            data, layout = self._data, self._layout
        if data is None:
            raise UsageError("a saved fit does not hold its rows: give them as plot(data=...)")

        def rows(call: Call, fit: Pointer) -> tuple[Pointer, Pointer]:
            self._bind(call)
            call.set_layout(**layout)
            table = self._table(call, data)
            return table, call.make("result", lib.nce_predict, fit, table)

        return self._plot(rows, path)


def _data_table(call: Call, data: Any) -> Pointer:
    if data is None:
        raise UsageError("the data are None")
    return table_of(call, "the data", data)


def _named(data: Any, words: set[str]) -> Any:
    """A lone vector is the column x, unless the model's `words` call it by its own name."""
    values = data if is_series(data) else plain(data)
    if is_path(values) or isinstance(values, pd.DataFrame) or np.ndim(values) == 0:
        return values
    name, shape = getattr(values, "name", None), np.shape(values)
    name = None if name == "" else name
    if shape[1:] not in ((), (1,)) or ("x0" if name is None else name) in words:
        return values
    if "x" not in words and (name is not None or len(shape) == 2):
        return values
    index = values.index if isinstance(values, pd.Series) else None
    return pd.DataFrame({"x": np.asarray(values).ravel()}, index, copy=False)


def _weighted(data: Any, weights: Any, indexed: bool) -> Any:
    if is_path(data):
        raise UsageError("the weights of a file are one of its columns: give its name")
    frame = pd.DataFrame(plain(data)).rename(columns=lambda j: f"x{j}" if isinstance(j, int) else j)
    if np.shape(weights) != (len(frame),):
        raise UsageError(f"weights has the shape {np.shape(weights)}, for {len(frame)} rows")
    if indexed and isinstance(weights, pd.Series) and not weights.index.equals(frame.index):
        raise UsageError("the weights and the data have different indexes: align them")
    return frame.assign(**{WEIGHTS: np.asarray(weights)})


def _listed(value: Any) -> str | None:
    """A mapping or a list, as the command's text."""
    if value is None or isinstance(value, str):
        return value
    if isinstance(value, Mapping):
        return ",".join(f"{name}={text}" for name, text in value.items())
    return ",".join(map(str, value))


def _starts(params: Any) -> tuple[str | None, Shapes]:
    if params is None:
        return None, {}
    if isinstance(params, str):
        return params, {entry.partition("=")[0].strip(): () for entry in params.split(",")}
    arrays = {name: np.asarray(value, float) for name, value in dict(params).items()}
    shapes = {name: array.shape for name, array in arrays.items()}
    values = [
        repr(float(value)).removesuffix(".0") for array in arrays.values() for value in array.flat
    ]
    return _listed(dict(zip(flat_names(shapes), values, strict=True))), shapes


def _check_kinds(model: Any, **texts: Any) -> None:
    if model is not None and not (isinstance(model, str) and re.fullmatch(r"[\w-]*", model)):
        raise UsageError("model is the name of a built-in one: give a formula or function as logp")
    for name, value in texts.items():
        if not isinstance(value, str):
            raise UsageError(f"{name} must be a name, not a {type(value).__name__}")


def _set_noise(call: Call, options: Pointer, noise: Any) -> None:
    noises = [] if noise is None else list(noise) if isinstance(noise, list | tuple) else [noise]
    if not all(isinstance(one, str | Fit) for one in noises):
        raise UsageError("a noise is a name or an earlier fit; rows of your own go in noise_rows")
    fits = [call.result(one.entries) for one in noises if isinstance(one, Fit)]
    call.kept.append(ffi.new("nce_result *[]", fits))
    lib.nce_fit_set_noise_fits(options, call.kept[-1], len(fits))
    lib.nce_fit_set_noise(
        options, call.text(_listed(one for one in noises if isinstance(one, str)) or None)
    )


def fit(
    data: Any,
    model: str | None = None,
    *,
    logp: LogDensity | None = None,
    params: str | Mapping[str, Any] | None = None,
    bounds: str | Sequence[str] | None = None,
    columns: str | Sequence[str] | None = None,
    weights: Any = None,
    domain: str | Mapping[str, str] | None = None,
    inside: str | Sequence[str] | None = None,
    k: int | range | tuple[int, int] = 1,
    units: int | None = None,
    method: str = "nce",
    steps: int | None = None,
    leapfrogs: int | None = None,
    noise: str | Fit | Sequence[str | Fit] | None = None,
    nu: float | None = None,
    noise_rows: Any = None,
    noise_log_density: str | None = None,
    restarts: int | None = None,
    ridge: float | None = None,
    se: str = "sandwich",
    level: float = 0.95,
    covariance: bool = False,
    header: bool | str | None = None,
    delimiter: str | None = None,
    decimal: str | None = None,
    encoding: str | None = None,
    seed: int = 1,
    threads: int | None = None,
    device: str = "cpu",
) -> Fit:
    """Fits a density whose normalizing constant Z is unknown, as the command `nce fit` does.

    Give either `model` or `logp`.

    Parameters
    ----------
    data
        An array, a frame, a mapping of names to columns, or the path of a file.
    model
        A built-in model: "gaussian", "ica", "ising", "rbm", "vmf", "fisher-bingham", "torus" or
        "linear".
    logp
        The log density without its Z: a formula such as `"(a-1)*log(x) - b*x"`, or a function of
        a block of rows. See `Function`.
    params
        Each parameter of `logp` with its start value, such as `{"a": 1, "b": 1}`.
    bounds
        Comparisons of parameters with numbers, such as `"a>0, 0<p<=1"`.
    columns
        The columns to model. By default they are those that the formula names, or else all that
        hold measurements.
    weights
        Each row's frequency, or the name of the column that holds it.
    domain
        One domain for all columns, such as "positive", or one for each by name.
    inside
        Conditions on the columns, such as `"x^2 + y^2 < 1"`, outside which the density is zero.
    k
        The number of components of a mixture, or the range to choose it from.
    units
        The number of ICA's sources, or of an RBM's hidden units.
    method
        The estimator: "nce", "mle", "is", "cd" or "sm".
    steps
        For "cd", the steps of each chain; 1 by default.
    leapfrogs
        For "cd", the leapfrogs in one step; 3 by default.
    noise
        "auto" (the default), "gaussian", "uniform", "gmm", "ica", an earlier fit, or a list of
        these.
    nu
        The noise rows for each data row. By default there are as many as are useful and affordable.
    noise_rows
        Noise that you have drawn yourself, in any form that `data` may have.
    noise_log_density
        The column, in `data` and in `noise_rows`, that holds the log density of that noise.
    restarts
        The number of starts. The default suits the model.
    ridge
        The penalty on the squared parameters. By default only a large binary model has one.
    se
        The kind of standard errors: "sandwich" or "theorem3".
    level
        That of the intervals in `Fit.summary`.
    covariance
        Whether to keep the whole covariance matrix, for `Fit.cov_params`.
    header
        Whether a text file has a header. By default the reader works that out, as it does for the
        next two.
    delimiter
        That of a text file: a character, "tab", "space" or "none".
    decimal
        The decimal mark of a text file: "." or ",".
    encoding
        That of a text file; UTF-8 by default.
    seed
        The seed of all random numbers.
    threads
        All cores by default. For a function it is one, since more would call it at the same time.
    device
        "cpu" or "cuda".

    Returns
    -------
    Fit
        The estimates with their standard errors, and the normalized density.

    Raises
    ------
    UsageError
        If arguments are out of range, or do not go together.
    InputError
        If the model cannot take the data.
    FileError
        If a file cannot be read, or the device cannot be used.
    NumericError
        If the computation breaks down.

    Warns
    -----
    FitWarning
        If the fit is doubtful, did not converge, or left part of the data out.
    """
    function = Function(logp) if callable(logp) else logp if isinstance(logp, Function) else None
    _check_kinds(
        model,
        method=method,
        se=se,
        noise_log_density="" if noise_log_density is None else noise_log_density,
    )
    starts, shapes = _starts(params)
    spoken = f"{'' if function else logp} {columns} {domain} {inside}"
    indexed = isinstance(data, pd.Series | pd.DataFrame)
    data = _named(data, set(re.findall(r"\w+", spoken)) - set(shapes))
    if weights is not None and not isinstance(weights, str):
        data, weights = _weighted(data, weights, indexed), WEIGHTS
    if nu is not None and not nu > 0:
        raise UsageError("nu must be above 0")
    layout: dict[str, Any] = {
        "header": header,
        "delimiter": delimiter,
        "decimal": decimal,
        "encoding": encoding,
    }
    with Call(seed, threads or (1 if function else None), device) as call:
        call.set_layout(**layout)
        text, table = call.text, _data_table(call, data)
        options = call.own(lib.nce_fit_options_new(), lib.nce_fit_options_free)
        lib.nce_fit_set_model(options, text(model))
        lib.nce_fit_set_formula(options, text(None if function else logp), text(starts))
        lib.nce_fit_set_bounds(options, text(_listed(bounds)))
        lib.nce_fit_set_columns(options, text(listed_names(columns)))
        lib.nce_fit_set_weights(options, text(weights))
        lib.nce_fit_set_domain(options, text(_listed(domain)), text(_listed(inside)))
        lib.nce_fit_set_k(options, *span("k", k))
        lib.nce_fit_set_units(options, whole("units", units))
        lib.nce_fit_set_method(options, text(method))
        lib.nce_fit_set_chains(options, whole("steps", steps), whole("leapfrogs", leapfrogs))
        _set_noise(call, options, noise)
        lib.nce_fit_set_noise_ratio(options, nu or 0)
        lib.nce_fit_set_noise_rows(
            options, table_of(call, "the noise", noise_rows), text(noise_log_density)
        )
        lib.nce_fit_set_restarts(options, whole("restarts", restarts))
        lib.nce_fit_set_ridge(options, np.nan if ridge is None else ridge)
        lib.nce_fit_set_errors(options, text(se), level, bool(covariance))
        if function:
            names = entries_of(call.make("result", lib.nce_fit_columns, options, table))["columns"]
            callback = callback_of(call, function, shapes, len(names), scored=True)
            lib.nce_fit_set_function(options, callback, ffi.NULL, text(starts))
            lib.nce_fit_set_differences(options, not function.has_scores)
        entries = call.run(lib.nce_fit, options, table)
    if function:
        entries["parameter_shapes"] = [
            " ".join([name, *map(str, shape)]) for name, shape in shapes.items()
        ]
    result = Fit(entries, function, data)
    result._inputs, result._layout = call.inputs, layout
    return result
