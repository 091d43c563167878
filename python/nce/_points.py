"""Fitting a pattern of points."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from nce._errors import UsageError
from nce._fields import PointsFit, located
from nce._fit import with_column
from nce._fitted import data_table
from nce._library import Call, lib
from nce._options import set_options, takes_options
from nce._tables import is_file, plain, table_of


def _rings(window: Any) -> Any:
    """Those of a shape, such as shapely's, or of a list of them; or else None."""
    shape = getattr(window, "__geo_interface__", window)
    if isinstance(shape, Mapping) and "coordinates" in shape:
        if shape.get("type") not in ("Polygon", "MultiPolygon"):
            raise UsageError(f"a window is a polygon, and not a {shape.get('type')}")
        parts = shape["coordinates"] if shape["type"] == "MultiPolygon" else [shape["coordinates"]]
        return [np.asarray(ring)[:-1, :2] for part in parts for ring in part]
    is_list = isinstance(window, list | tuple) and len(window) > 0
    return window if is_list and all(np.ndim(ring) == 2 for ring in window) else None


def _window(window: Any) -> tuple[str | None, Any]:
    """A rectangle's text, or a polygon's corners."""
    if is_file(window):
        return None, window
    if window is None or isinstance(window, str):
        return window, None
    if (rings := _rings(window)) is not None:
        frames = [located("the window", ring).assign(ring=i) for i, ring in enumerate(rings)]
        return None, pd.concat(frames)
    window = plain(window)
    if np.shape(window) == (2, 2):
        sides = window[["x", "y"]].T if {"x", "y"} <= {*getattr(window, "columns", ())} else window
        ends = np.asarray(sides, float).tolist()
        return ",".join(f"{low!r}..{high!r}" for low, high in ends), None
    if np.ndim(window) != 2:
        raise UsageError("window is ((left, right), (bottom, top)), or the corners of a polygon")
    return None, located("the window", window, "ring")


@takes_options("points")
def points(
    data: Any,
    window: Any = None,
    *,
    covariates: Any = None,
    marks: Any = None,
    header: bool | str | None = None,
    delimiter: str | None = None,
    decimal: str | None = None,
    encoding: str | None = None,
    seed: int = 1,
    threads: int | None = None,
    **options: Any,
) -> PointsFit:
    """Fits a Poisson or Gibbs process to one pattern of points, as the command `nce points` does.

    Parameters
    ----------
    data
        An array of points x 2; or a frame, a mapping or a file with the columns x and y.
    window
        Where points were looked for. A rectangle is `((0, 96), (0, 100))` or "0..96,0..100". A
        polygon is its corners, in any form that `data` may have; or a list of such rings, where one
        within another is a hole; or a shape with a `__geo_interface__`, such as shapely's.
    covariates
        A frame, a mapping or a file, with the x and y of a regular grid and the values there.
    marks
        Each point's type, or the name of the column that holds it. Types given so are the column
        `mark`.
    header, delimiter, decimal, encoding, seed, threads
        As for `nce.fit`.
    **options
        The other options of `nce points`, such as `interaction="strauss:7"` and
        `linear="eta ~ elev + grad"`.

    Returns
    -------
    PointsFit
        The estimates with their standard errors, the log-likelihood, and the check of fit.

    Raises
    ------
    UsageError
        If arguments are out of range, or do not go together.
    InputError
        If a point lies outside the window, is repeated or lacks a covariate; or if the model
        attracts so much that it has no Z.
    FileError
        If a file cannot be read.

    Warns
    -----
    FitWarning
        If the fit is doubtful, or did not converge.
    """
    indexed = isinstance(data, pd.DataFrame)
    data = located("the points", data)
    data, options["marks"] = with_column(data, "marks", marks, indexed, "mark")
    options["edge"] = options["edge"] if options["edge"] is None else str(options["edge"])
    options["window"], corners = _window(window)
    layout: dict[str, Any] = {
        "header": header,
        "delimiter": delimiter,
        "decimal": decimal,
        "encoding": encoding,
    }
    with Call(seed, threads) as call:
        call.set_layout(**layout)
        settings = call.own(lib.nce_points_options_new(), lib.nce_fit_options_free)
        set_options(call, settings, "points", options)
        grid = table_of(call, "the covariates", located("the covariates", covariates))
        lib.nce_points_set_places(settings, table_of(call, "the window", corners), grid)
        entries = call.run(lib.nce_fit_points, settings, data_table(call, data))
    result = PointsFit(entries, data=data)
    result._inputs, result._layout, result._covariates = call.inputs, layout, covariates
    return result
