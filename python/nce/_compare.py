"""Ranking models of the same rows."""

from collections.abc import Mapping, Sequence
from typing import Any

import pandas as pd

from nce._errors import UsageError
from nce._fields import PointsFit
from nce._fit import set_noise
from nce._fitted import Fit, data_table
from nce._library import Call, Pointer, ffi, lib
from nce._options import set_options, takes_options

MEASURES = [
    "free_parameters",
    "log_likelihood",
    "log_likelihood_se",
    "aic",
    "bic",
    "ncic1",
    "ncic2",
]


def _options(call: Call, model: Fit | str, covariates: Any) -> Pointer:
    options = call.own(lib.nce_fit_options_new(), lib.nce_fit_options_free)
    if isinstance(model, str):
        lib.nce_fit_set_model(options, call.text(model))
        return options
    model._bind(call)
    call.do(lib.nce_fit_set_like, options, call.result(model.entries))
    if isinstance(model, PointsFit):
        lib.nce_points_set_places(options, ffi.NULL, model._grid(call, covariates))
    if model._function:
        starts = call.text(model.entries.get("params"))
        lib.nce_fit_set_function(options, model._callback(call, scored=True), ffi.NULL, starts)
        lib.nce_fit_set_differences(options, not model._function.has_scores)
    return options


@takes_options("compare", "noise_log_density")
def compare(
    models: Sequence[Fit | str] | Mapping[str, Fit | str],
    data: Any = None,
    *,
    noise: str | Fit | Sequence[str | Fit] | None = None,
    covariates: Any = None,
    seed: int = 1,
    threads: int | None = None,
    **options: Any,
) -> Any:
    """Fits several models alike to the same rows, and ranks them, as `nce compare` does.

    Parameters
    ----------
    models
        Earlier fits, or names of built-in models: in a list, or by your own names for them.
    data
        As for `nce.fit`. By default, the data of the first fit.
    covariates
        For fits of `nce.points`, a grid in place of each one's own.
    noise, seed, threads, **options
        As for `nce.fit`. Regressions need no noise.

    Returns
    -------
    DataFrame
        A row for each model, with the best first: by `aic` for regressions, lattices and patterns,
        and else by `ncic1`. Patterns are fitted again on the widest of their margins.

    Raises
    ------
    InputError
        If the models are not of the same columns and rows.
    """
    named = (
        dict(models.items() if isinstance(models, Mapping) else enumerate(models))
        if isinstance(models, Mapping | list | tuple)
        else {}
    )
    if not named or not all(isinstance(model, Fit | str) for model in named.values()):
        raise UsageError(
            "models is a list of fits or of names of built-in models; the data come second"
        )
    first = next((model for model in named.values() if isinstance(model, Fit)), None)
    if covariates is not None and not isinstance(first, PointsFit):
        raise UsageError("covariates are for the fits of nce.points")
    data, layout = first._or_own(data, {}) if first else (data, {})
    with Call(seed, threads) as call:
        call.set_layout(**layout)
        each = [_options(call, model, covariates) for model in named.values()]
        for settings in each:
            set_options(call, settings, "compare", options)
        set_noise(call, each[0], noise)
        table = first._table(call, data) if first else data_table(call, data)
        found = call.run(lib.nce_compare, ffi.new("nce_fit_options *[]", each), len(each), table)
    frame = pd.DataFrame({key: found[key] for key in MEASURES if key in found}, list(named))
    return frame.sort_values(found["criterion"], kind="stable")
