"""Fitting a density."""

import re
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import pandas as pd

from nce._errors import UsageError
from nce._fields import LatticeFit
from nce._fitted import Fit, data_table, named
from nce._function import Function, Shapes, callbacks_of, flat_names
from nce._library import Call, Pointer, entries_of, ffi, lib
from nce._neighbours import set_neighbours, with_grid
from nce._network import FEW_WEIGHTS, Module, NeuralFit, as_network, bind
from nce._options import listed, set_options, takes_options
from nce._tables import as_column, is_path, plain, table_of

LogDensity = str | Callable[..., Any] | Function


def with_column(
    data: Any, name: str, values: Any, indexed: bool, column: str | None = None
) -> tuple[Any, str | None]:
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
    column = column or f"({name})"
    return frame.assign(**{column: as_column(values)}), column


def _starts(params: Any) -> tuple[str | None, Shapes]:
    if params is None:
        return None, {}
    if isinstance(params, str):
        return params, {entry.partition("=")[0].strip(): () for entry in params.split(",")}
    if any("[" in name for name in dict(params)):
        if any(np.ndim(value) for value in dict(params).values()):
            raise UsageError('a formula\'s array starts at one number, as in {"h[x]": 0}')
        return listed(dict(params)), {}
    arrays = {name: np.asarray(value, float) for name, value in dict(params).items()}
    shapes = {name: array.shape for name, array in arrays.items()}
    values = [
        repr(float(value)).removesuffix(".0") for array in arrays.values() for value in array.flat
    ]
    return listed(dict(zip(flat_names(shapes), values, strict=True))), shapes


def set_noise(call: Call, options: Pointer, noise: Any) -> None:
    noises = [] if noise is None else list(noise) if isinstance(noise, list | tuple) else [noise]
    if not all(isinstance(one, str | Fit) for one in noises):
        raise UsageError("a noise is a name or an earlier fit; rows of your own go in noise_rows")
    fits = [call.result(one.entries) for one in noises if isinstance(one, Fit)]
    call.kept.append(ffi.new("nce_result *[]", fits))
    lib.nce_fit_set_noise_fits(options, call.kept[-1], len(fits))
    lib.nce_fit_set_noise(options, call.text(listed(one for one in noises if isinstance(one, str))))


@takes_options("fit")
def fit(
    data: Any,
    model: str | None = None,
    *,
    logp: LogDensity | None = None,
    params: Any = None,
    weights: Any = None,
    sampling_weights: Any = None,
    groups: Any = None,
    by: Any = None,
    neighbours: Any = None,
    noise: str | Fit | Sequence[str | Fit] | None = None,
    noise_rows: Any = None,
    header: bool | str | None = None,
    delimiter: str | None = None,
    decimal: str | None = None,
    encoding: str | None = None,
    seed: int = 1,
    threads: int | None = None,
    device: str = "cpu",
    **options: Any,
) -> Any:
    """Fits a density whose normalizing constant Z is unknown, as the command `nce fit` does.

    Give either `model` or `logp`.

    Parameters
    ----------
    data
        An array, a frame, a mapping of names to columns, or the path of a file.
    model
        A built-in model: "gaussian", "ica", "ising", "potts", "mixed", "rbm", "vmf",
        "fisher-bingham", "torus" or "linear".
    logp
        The log density without its Z: a formula such as `"(a-1)*log(x) - b*x"`, or a function of
        a block of rows (see `Function`). It may also be a network: a PyTorch module, or a JAX
        function `logp(params, x)` with a tree of `params`.
    params
        Each parameter of `logp` with its start value, such as `{"a": 1, "b": 1}`. A formula
        may have arrays, such as `{"h[x]": 0, "P[x,x]": "spd"}` with `vector="x"`.
    weights
        Each row's frequency, or the name of the column that holds it.
    sampling_weights
        Likewise, weights that are no frequencies.
    groups
        Likewise, labels of the groups within which rows may be alike.
    by
        Likewise, labels of the groups whose graphs are compared.
    neighbours
        Makes the rows the cells of a lattice, with the term `pair` for each two neighbours. It is
        the columns of a grid's coordinates, such as `["row", "col"]`; or an adjacency matrix, dense
        or sparse; or pairs x 2 of the rows' positions from 0, or of their values in the column
        `id`; or the command's file of pairs. With "grid", `data` is a 2-D array, which is `y`, or a
        dictionary of such arrays.
    noise
        "auto" (the default), "gaussian", "uniform", "gmm", "ica", an earlier fit, or a list of
        these.
    noise_rows
        Noise that you have drawn yourself, in any form that `data` may have.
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
    **options
        The other options of `nce fit`, such as `domain`, `linear` and `k`, with `_` for `-`. A list
        may be a sequence or a mapping, as in `fix={"nu": 1}`, and `k` may be a `range`.

    Returns
    -------
    Fit
        The estimates with their standard errors, and the normalized density.
    LatticeFit
        With `neighbours`.
    NeuralFit
        For a tree, or a module of over 100 weights: the normalized density alone. `method` may
        choose this for a smaller module, as "minibatch"; or the other for a larger, as "mcmle".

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
    network = given = as_network(logp, params)
    if options["method"] == "minibatch" and network:
        options["method"] = "auto"
    elif isinstance(given, Module) and (
        len(given.start) <= FEW_WEIGHTS or options["method"] != "auto"
    ):
        network, (logp, params) = None, given.as_function()
    function = Function(logp) if callable(logp) else logp if isinstance(logp, Function) else None
    if model is not None and not (isinstance(model, str) and re.fullmatch(r"[\w-]*", model)):
        raise UsageError("model is the name of a built-in one: give a formula or function as logp")
    starts, shapes = _starts(None if network else params)
    formula = None if function or logp is None else str(logp)
    spoken = f"{formula} {[options[name] for name in ('columns', 'domain', 'inside', 'pair')]}"
    data, neighbours = with_grid(data, neighbours)
    indexed = isinstance(data, pd.Series | pd.DataFrame)
    if not options["vector"]:
        data = named(data, set(re.findall(r"\w+", spoken)) - set(shapes))
    options |= {"model": model, "logp": formula, "params": starts}
    by_row = {"weights": weights, "sampling_weights": sampling_weights, "groups": groups, "by": by}
    for name, values in by_row.items():
        data, options[name] = with_column(data, name.replace("_", " "), values, indexed)
    layout: dict[str, Any] = {
        "header": header,
        "delimiter": delimiter,
        "decimal": decimal,
        "encoding": encoding,
    }
    with Call(seed, threads or (1 if function else None), device) as call:
        call.set_layout(**layout)
        table = data_table(call, data)
        settings = call.own(lib.nce_fit_options_new(), lib.nce_fit_options_free)
        lib.nce_fit_set_noise_rows(settings, table_of(call, "the noise", noise_rows), ffi.NULL)
        options |= set_neighbours(call, settings, table, neighbours, options["id"])
        set_options(call, settings, "fit", options)
        set_noise(call, settings, noise)
        if function:
            names = entries_of(call.make("result", lib.nce_fit_columns, settings, table))
            density, gradient = (
                bind(call, network, len(names["columns"]))
                if network
                else callbacks_of(call, function, shapes, names, scored=True)
            )
            lib.nce_fit_set_function(settings, density, ffi.NULL, call.text(starts))
            lib.nce_fit_set_gradient(settings, gradient)
            lib.nce_fit_set_differences(settings, not function.has_scores)
        if network:
            start = ffi.from_buffer("double[]", network.start)
            lib.nce_context_set_threads(call.context, 1)
            lib.nce_fit_set_network(settings, start, len(start))
        entries = call.run(lib.nce_fit, settings, table)
    if network:
        return NeuralFit(entries, network)
    if function:
        entries["parameter_shapes"] = [
            " ".join([name, *map(str, shape)]) for name, shape in shapes.items()
        ]
    result = (LatticeFit if entries["task"] == "lattice" else Fit)(entries, function, data)
    result._inputs, result._layout = call.inputs, layout
    if given and result.k == 1:
        result.module = given.trained(entries["estimates"].ravel())
    return result
