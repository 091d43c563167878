"""Arrays, frames and files as the library's tables."""

from collections.abc import Mapping
from os import PathLike
from os.path import isfile
from typing import Any

import numpy as np
import pandas as pd

from nce._errors import InputError
from nce._library import Call, Pointer, ffi, io, lib

_TYPES = {
    np.dtype(name): getattr(lib, f"NCE_{name.upper()}")
    for name in "float64 float32 float16 int8 int16 int32 int64 uint8 uint16 uint32 uint64".split()
} | {np.dtype(bool): lib.NCE_UINT8}


def is_path(data: Any) -> bool:
    return isinstance(data, str | PathLike)


def is_file(value: Any) -> bool:
    """For an argument whose text may also be something other than a path."""
    return isinstance(value, PathLike) or (isinstance(value, str) and isfile(value))


def is_series(data: Any) -> bool:
    """Of pandas or of polars."""
    return hasattr(data, "to_frame") and hasattr(data, "name") and not hasattr(data, "columns")


def _values(series: Any) -> Any:
    """An Enum of polars declares its levels in order. Its Categorical has them sorted."""
    kind = type(getattr(series, "dtype", None)).__name__
    if kind not in ("Enum", "Categorical"):
        return np.asarray(series)
    levels = list(series.dtype.categories) if kind == "Enum" else None
    return pd.Categorical(series.to_list(), levels, ordered=kind == "Enum")


def as_column(values: Any) -> Any:
    """One value for each row, with its categories if it has any."""
    frame = plain(values) if is_series(values) else None
    if frame is not None:
        return frame.iloc[:, 0].array
    return values if isinstance(values, pd.Categorical) else np.asarray(values)


def plain(data: Any) -> Any:
    """A tensor becomes an array, and columns by name become a frame. Anything else stays."""
    if hasattr(data, "detach"):
        tensor = data.detach().cpu()
        return (tensor.float() if str(tensor.dtype) == "torch.bfloat16" else tensor).numpy()
    if isinstance(data, np.ma.MaskedArray):
        return np.ma.filled(data.astype(float), np.nan)
    if isinstance(data, pd.Series | pd.Categorical):
        return pd.Series(data).to_frame()
    if isinstance(data, Mapping) or (isinstance(data, np.ndarray) and data.dtype.names):
        return pd.DataFrame(data)
    if hasattr(data, "column_names"):  # pyarrow
        return data.to_pandas()
    if is_series(data):
        return pd.DataFrame({data.name or 0: _values(data)})
    if hasattr(data, "columns") and not isinstance(data, pd.DataFrame):
        return pd.DataFrame({name: _values(data[name]) for name in data.columns})
    return data


def new_view(call: Call, name: str, values: Any) -> Pointer:
    """Any strides and either byte order will do, so nothing is copied. The caller frees it."""
    call.kept.append(values)
    kind, address = _TYPES[values.dtype.newbyteorder("=")], ffi.cast("void *", values.ctypes.data)
    out = ffi.new("nce_table **")
    call.do(lib.nce_table_new, name.encode(), address, kind, *values.shape, out)
    lib.nce_table_set_strides(out[0], *values.strides)
    lib.nce_table_set_swapped(out[0], not values.dtype.isnative)
    return out[0]


def _view(call: Call, name: str, values: Any) -> Pointer:
    return call.own(new_view(call, name, values), lib.nce_table_free)


def _declared(column: Any) -> Any:
    """The column as a Categorical of the levels that occur, if its type declares them."""
    kind = getattr(column.dtype, "pyarrow_dtype", None)
    if hasattr(kind, "index_type"):
        column = column.array.__arrow_array__().to_pandas()
    if not isinstance(column.dtype, pd.CategoricalDtype):
        return None
    return column.array.remove_unused_categories()


def _cells(name: str, column: Any, labels: bool) -> tuple[Any, list[str] | None, bool]:
    """A column's numbers; or each row's index among its words, and whether those are declared."""
    if pd.api.types.is_complex_dtype(column):
        raise InputError(f"{name} holds complex numbers")
    declared = _declared(column)
    if declared is not None and len(declared.categories):
        words = [_word(level) for level in declared.categories]
        is_numbered = labels and pd.api.types.is_numeric_dtype(declared.categories)
        return np.where(declared.codes < 0, np.nan, declared.codes), words, not is_numbered
    if pd.api.types.is_numeric_dtype(column) and not pd.api.types.is_bool_dtype(column):
        return column.to_numpy(float, na_value=np.nan), None, False
    codes, words = pd.factorize(column.astype(str).mask(column.isna()))
    return np.where(codes < 0, np.nan, codes), list(words), False


def _word(level: Any) -> str:
    return str(level).removesuffix(".0") if isinstance(level, float) else str(level)


def _of_frame(call: Call, name: str, frame: Any, labels: bool) -> Pointer:
    if set(frame.dtypes) <= set(_TYPES) - {np.dtype(bool)} and len(set(frame.dtypes)) <= 1:
        table = _view(call, name, frame.to_numpy())
    else:
        columns = [_cells(name, column, labels) for _, column in frame.items()]
        values = np.array([cells for cells, _, _ in columns], float)
        table = _view(call, name, values.T)
        for j, (_, words, is_declared) in enumerate(columns):
            if words is not None and is_declared:
                call.do(lib.nce_table_set_levels, table, j, call.texts(words), len(words), ffi.NULL)
                if _declared(frame.iloc[:, j]).ordered:
                    lib.nce_table_set_ordered(table, j)
            elif words is not None:
                cells = ffi.from_buffer("double[]", values[j])
                call.do(io.nce_read_words, table, j, call.texts(words), cells, labels)
    if list(frame.columns) != list(range(frame.shape[1])):
        call.do(lib.nce_table_set_column_names, table, call.texts(frame.columns))
    return table


def table_of(call: Call, name: str, data: Any, labeled: Pointer = ffi.NULL) -> Pointer:
    """None gives NULL. `labeled` is the table whose labels these are, if they are labels."""
    labels = lib.nce_table_rows(labeled) if labeled else 0
    if data is None:
        return ffi.NULL
    if is_path(data):
        path = call.input(data)
        return call.make(
            "table", io.nce_read_labels_of, path, call.encoding, labels, labeled, b"keep"
        )
    data = plain(data)
    if isinstance(data, pd.DataFrame):
        return _of_frame(call, name, data, labels > 0)
    values = np.asarray(data)
    if values.ndim not in (1, 2):
        raise InputError(f"{name} has the shape {values.shape}, but should be rows x columns")
    values = values[:, None] if values.ndim == 1 else values
    if values.dtype.newbyteorder("=") in _TYPES:
        return _view(call, name, values)
    return _of_frame(call, name, pd.DataFrame(values), labels > 0)
