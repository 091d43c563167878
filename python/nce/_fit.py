"""Fitting a density."""

import re
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from nce._errors import UsageError
from nce._fitted import Fit, data_table, listed, named
from nce._function import Function, Shapes, callback_of, flat_names
from nce._library import Call, Pointer, entries_of, ffi, lib, span, whole
from nce._tables import is_path, listed_names, plain, table_of

LogDensity = str | Callable[..., Any] | Function


def _with_column(data: Any, name: str, values: Any, indexed: bool) -> tuple[Any, str | None]:
    """The data, and the name of their column that holds `values`, which may be that name."""
    if values is None or isinstance(values, str):
        return data, values
    if is_path(data):
        raise UsageError(f"the {name} of a file are one of its columns: give its name")
    frame = pd.DataFrame(plain(data)).rename(columns=lambda j: f"x{j}" if isinstance(j, int) else j)
    if np.shape(values) != (len(frame),):
        raise UsageError(f"{name} has the shape {np.shape(values)}, for {len(frame)} rows")
    if indexed and isinstance(values, pd.Series) and not values.index.equals(frame.index):
        raise UsageError(f"the {name} and the data have different indexes: align them")
    return frame.assign(**{f"({name})": np.asarray(values)}), f"({name})"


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
    return listed(dict(zip(flat_names(shapes), values, strict=True))), shapes


def _check_kinds(model: Any, **texts: Any) -> None:
    if model is not None and not (isinstance(model, str) and re.fullmatch(r"[\w-]*", model)):
        raise UsageError("model is the name of a built-in one: give a formula or function as logp")
    for name, value in texts.items():
        if not isinstance(value, str):
            raise UsageError(f"{name} must be a name, not a {type(value).__name__}")


def _number_or(name: str, value: float | str | None, words: dict[str | None, float]) -> float:
    if value is not None and not isinstance(value, str):
        return value
    if value not in words:
        raise UsageError(f"{name} is a number or {next(filter(None, words))!r}, not {value!r}")
    return words[value]


def set_noise(call: Call, options: Pointer, noise: Any) -> None:
    noises = [] if noise is None else list(noise) if isinstance(noise, list | tuple) else [noise]
    if not all(isinstance(one, str | Fit) for one in noises):
        raise UsageError("a noise is a name or an earlier fit; rows of your own go in noise_rows")
    fits = [call.result(one.entries) for one in noises if isinstance(one, Fit)]
    call.kept.append(ffi.new("nce_result *[]", fits))
    lib.nce_fit_set_noise_fits(options, call.kept[-1], len(fits))
    lib.nce_fit_set_noise(options, call.text(listed(one for one in noises if isinstance(one, str))))


def fit(
    data: Any,
    model: str | None = None,
    *,
    logp: LogDensity | None = None,
    params: str | Mapping[str, Any] | None = None,
    bounds: str | Sequence[str] | None = None,
    fix: str | Mapping[str, float] | None = None,
    columns: str | Sequence[str] | None = None,
    given: str | Sequence[str] | None = None,
    linear: str | Sequence[str] | None = None,
    weights: Any = None,
    sampling_weights: Any = None,
    groups: Any = None,
    domain: str | Mapping[str, str] | None = None,
    inside: str | Sequence[str] | None = None,
    k: int | range | tuple[int, int] = 1,
    units: int | None = None,
    sources: str | None = None,
    method: str = "auto",
    steps: int | None = None,
    leapfrogs: int | None = None,
    noise: str | Fit | Sequence[str | Fit] | None = None,
    nu: float | None = None,
    noise_rows: Any = None,
    noise_log_density: str | None = None,
    restarts: int | None = None,
    ridge: float | None = None,
    lasso: float | str | None = None,
    reweight: float | str | None = None,
    se: str = "sandwich",
    level: float = 0.95,
    covariance: bool = False,
    check: bool = True,
    derive: str | Mapping[str, str] | None = None,
    test: str | Sequence[str] | None = None,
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
        A built-in model: "gaussian", "ica", "ising", "potts", "rbm", "vmf", "fisher-bingham",
        "torus" or "linear".
    logp
        The log density without its Z: a formula such as `"(a-1)*log(x) - b*x"`, or a function of
        a block of rows. See `Function`.
    params
        Each parameter of `logp` with its start value, such as `{"a": 1, "b": 1}`.
    bounds
        Comparisons of parameters with numbers, such as `"a>0, 0<p<=1"`.
    fix
        Parameters to hold at values, such as `{"nu": 1}`.
    columns
        The columns to model. By default they are those that the formula names, or else all that
        hold measurements.
    given
        The covariates of a regression, which is the density of the other columns given these.
        "none" insists on a joint density.
    linear
        Linear predictors that the formula may name, such as `"eta ~ age + sex"`. Their columns are
        given.
    weights
        Each row's frequency, or the name of the column that holds it.
    sampling_weights
        Likewise, weights that are no frequencies.
    groups
        Likewise, labels of the groups within which rows may be alike.
    domain
        One domain for all columns, such as "positive", or one for each by name.
    inside
        Conditions on the columns, such as `"x^2 + y^2 < 1"`, outside which the density is zero.
    k
        The number of components of a mixture, or the range to choose it from.
    units
        The number of ICA's sources, or of an RBM's hidden units.
    sources
        For ICA: "auto", the default, chooses each source's density and fits a mean. "laplace" is
        the 2010 paper's model. See `Fit.transform`.
    method
        The estimator: "nce", "mle", "pl", "graph", "is", "cd" or "sm". "auto" takes "mle"
        wherever Z can be found, unless the noise is set.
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
        The penalty on the squared parameters. By default only a model of few values has one, and
        only where the rows cannot settle it.
    lasso
        The penalty that chooses the edges of a pairwise model, or "auto". See `Fit.edges`.
    reweight
        For "potts": rows that agree in this share of their columns share one weight. It is 0.8 for
        an alignment, and "none" for a table.
    se
        The kind of standard errors: "sandwich"; or "theorem3", also called "hessian".
    level
        That of the intervals in `Fit.summary`.
    covariance
        Whether to keep the covariance matrix even of over 500 estimates.
    check
        Whether to make `Fit.check_of_fit`. A simulation of many small fits is faster without.
    derive
        Functions of the parameters to estimate, such as `"mean=a/b"`. See `Fit.derived`.
    test
        A hypothesis such as `"b=0, c=0"`, or a list of them. See `Fit.tests`.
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
        If the model cannot take the data, or cannot be normalized.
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
    data = named(data, set(re.findall(r"\w+", spoken)) - set(shapes))
    data, weights = _with_column(data, "weights", weights, indexed)
    data, sampling_weights = _with_column(data, "sampling weights", sampling_weights, indexed)
    data, groups = _with_column(data, "groups", groups, indexed)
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
        text, table = call.text, data_table(call, data)
        options = call.own(lib.nce_fit_options_new(), lib.nce_fit_options_free)
        lib.nce_fit_set_model(options, text(model))
        lib.nce_fit_set_formula(options, text(None if function else logp), text(starts))
        lib.nce_fit_set_bounds(options, text(listed(bounds)))
        lib.nce_fit_set_columns(options, text(listed_names(columns)))
        lib.nce_fit_set_fixed(options, text(listed(fix)))
        lib.nce_fit_set_given(options, text(listed_names(given) or None), text(listed(linear, ";")))
        lib.nce_fit_set_weights(options, text(weights))
        lib.nce_fit_set_sampling(options, text(groups), text(sampling_weights))
        lib.nce_fit_set_questions(options, text(listed(derive)), text(listed(test, ";")))
        lib.nce_fit_set_domain(options, text(listed(domain)), text(listed(inside)))
        lib.nce_fit_set_k(options, *span("k", k))
        lib.nce_fit_set_units(options, whole("units", units))
        lib.nce_fit_set_sources(options, text(sources))
        lib.nce_fit_set_method(options, text(method))
        lib.nce_fit_set_chains(options, whole("steps", steps), whole("leapfrogs", leapfrogs))
        set_noise(call, options, noise)
        lib.nce_fit_set_noise_ratio(options, nu or 0)
        lib.nce_fit_set_noise_rows(
            options, table_of(call, "the noise", noise_rows), text(noise_log_density)
        )
        lib.nce_fit_set_restarts(options, whole("restarts", restarts))
        lib.nce_fit_set_ridge(options, np.nan if ridge is None else ridge)
        lib.nce_fit_set_lasso(options, _number_or("lasso", lasso, {None: 0, "auto": np.nan}))
        identity = _number_or("reweight", reweight, {None: np.nan, "none": 0})
        lib.nce_fit_set_reweighting(options, identity)
        lib.nce_fit_set_errors(options, text(se), level, bool(covariance))
        lib.nce_fit_set_check(options, bool(check))
        if function:
            names = entries_of(call.make("result", lib.nce_fit_columns, options, table))
            callback = callback_of(call, function, shapes, names, scored=True)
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
