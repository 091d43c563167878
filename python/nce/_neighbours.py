"""The forms in which a lattice's cells and their neighbours may be given."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from nce._errors import InputError, UsageError
from nce._library import Call, Pointer, lib
from nce._tables import is_file, is_path, plain, table_of

AXES = ["row", "col"]


def cells_of(data: Any, name: str = "y") -> Any:
    """A 2-D array, or several by name, as a frame with a row for each cell; or else None."""
    layers = data if isinstance(data, Mapping) else {name: data}
    layers = {key: plain(layer) for key, layer in layers.items()}
    if not all(isinstance(one, np.ndarray | list) and np.ndim(one) == 2 for one in layers.values()):
        return None
    shapes = {np.shape(layer) for layer in layers.values()}
    if len(shapes) != 1 or set(AXES) & set(layers):
        raise InputError("a grid's arrays must have one shape, and names other than row and col")
    index = pd.MultiIndex.from_product(map(range, *shapes), names=AXES)
    return index.to_frame().assign(**{key: np.ravel(layer) for key, layer in layers.items()})


def with_grid(data: Any, neighbours: Any) -> tuple[Any, Any]:
    """The data and their neighbours, with "grid" spelt out. A table may have a column so named."""
    if not isinstance(neighbours, str) or neighbours != "grid":
        return data, neighbours
    if (cells := cells_of(data)) is not None:
        return cells, AXES
    if not is_path(data) and "grid" not in getattr(plain(data), "columns", ()):
        raise UsageError(
            'neighbours="grid" takes a 2-D array, or a dictionary of them. For a table, name the '
            "columns of its coordinates"
        )
    return data, neighbours


def _adjacent(matrix: Any, rows: int) -> Any:
    if matrix.shape != (rows, rows):
        raise InputError(
            f"neighbours has the shape {matrix.shape}, but should be pairs x 2, or an adjacency "
            f"matrix of {rows} x {rows}"
        )
    is_sparse = hasattr(matrix, "tocoo")
    if not np.isin(matrix.tocoo().data if is_sparse else matrix, (0, 1)).all():
        raise InputError(
            "an adjacency matrix holds only 0 and 1, since pairs have no weights: give matrix != 0"
        )
    return np.column_stack((matrix if is_sparse else np.asarray(matrix)).nonzero())


def _positions(pairs: Any, rows: int) -> Any:
    """Checked here, since the library's messages would count them from 1."""
    try:
        pairs = np.asarray(pairs, float)
    except (TypeError, ValueError):
        raise UsageError(
            "pairs of neighbours that are no positions need `id`, the column that holds them"
        ) from None
    if len(wrong := pairs[~((pairs >= 0) & (pairs < rows) & (pairs == np.floor(pairs)))]):
        raise InputError(
            f"neighbours lists {wrong[0]:.15g}, but the rows' positions are 0 to {rows - 1}. For "
            "the values of a column, name it as `id`"
        )
    if len(alone := pairs[pairs[:, 0] == pairs[:, 1], 0]):
        raise InputError(f"the row at position {alone[0]:.0f} is listed as its own neighbour")
    return pairs


def set_neighbours(
    call: Call, options: Pointer, table: Pointer, neighbours: Any, by: str | None
) -> dict[str, Any]:
    """Hands the library any pairs, and gives the options that are left to set."""
    if not is_file(neighbours):
        if neighbours is None or isinstance(neighbours, str):
            return {"neighbours": neighbours}
        if not hasattr(neighbours, "__iter__") and not hasattr(neighbours, "shape"):
            raise UsageError(
                "neighbours names the columns of a grid, or is pairs, an adjacency matrix or a "
                f"file; not {neighbours!r}"
            )
        if len(getattr(neighbours, "shape", ())) != 2 and not isinstance(neighbours, Mapping):
            items = list(neighbours)
            if items and all(isinstance(item, str) for item in items):
                return {"neighbours": items}
            neighbours = pd.DataFrame(items)
        neighbours, rows = plain(neighbours), lib.nce_table_rows(table)
        if hasattr(neighbours, "tocoo") or neighbours.shape[1:] != (2,):
            neighbours, by = _adjacent(neighbours, rows), None
        if by in (None, "none"):
            neighbours, by = _positions(neighbours, rows) + 1, "none"
    lib.nce_fit_set_neighbours(options, table_of(call, "the neighbours", neighbours))
    return {"id": by}
