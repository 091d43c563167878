"""The part of libnce's public API that the experiments call."""

import ctypes
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from ctypes import CFUNCTYPE, POINTER, byref, c_char_p, c_double, c_size_t, c_uint64, c_void_p
from dataclasses import dataclass
from pathlib import Path
from time import perf_counter
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
MONITOR = CFUNCTYPE(None, c_void_p, POINTER(c_double), c_size_t)
FLOAT64 = 0


@dataclass(frozen=True)
class Setting:
    method: str = "nce"
    noise: str | None = None
    nu: float = 0
    restarts: int = 0
    model: str = "ica"
    k: int = 1


class Trace:
    """A fit's estimates after each step, with the seconds that the fit had taken by then."""

    def __init__(self) -> None:
        self.seconds: list[float] = []
        self.estimates: list[list[float]] = []
        self.origin = 0.0

    def __call__(self, user: int, estimates: Any, count: int) -> None:
        now = perf_counter()
        self.seconds.append(now - self.origin)
        self.estimates.append(estimates[:count])
        self.origin += perf_counter() - now


@dataclass
class Fit:
    library: ctypes.CDLL
    handle: c_void_p

    def __del__(self) -> None:
        self.library.nce_result_free(self.handle)

    def __getitem__(self, name: str) -> Array:
        entry = self.handle, name.encode()
        shape = self.library.nce_result_rows(*entry), self.library.nce_result_columns(*entry)
        return np.ctypeslib.as_array(self.library.nce_result_values(*entry), shape).copy()

    def number(self, name: str) -> float:
        return float(self[name].item())


class Library:
    def __init__(self, build: Path) -> None:
        self.c = c = ctypes.CDLL(str(build / "libnce.so"))
        c.nce_context_new.restype = c.nce_fit_options_new.restype = c_void_p
        c.nce_result_rows.restype = c.nce_result_columns.restype = c_size_t
        c.nce_result_values.restype = POINTER(c_double)
        c.nce_context_message.restype = c_char_p

    def check(self, context: c_void_p, status: int) -> None:
        if status:
            raise RuntimeError(self.c.nce_context_message(context).decode())

    @contextmanager
    def table(self, context: c_void_p, rows: Array) -> Iterator[c_void_p]:
        rows, table = np.ascontiguousarray(rows, float), c_void_p()
        view = c_void_p(rows.ctypes.data), FLOAT64, *map(c_size_t, rows.shape)
        self.check(context, self.c.nce_table_new(context, b"rows", *view, byref(table)))
        try:
            yield table
        finally:
            self.c.nce_table_free(table)

    def fit(
        self,
        rows: Array,
        setting: Setting,
        seed: int,
        *,
        noise_fits: Sequence[Fit] = (),
        noise_rows: Array | None = None,
        trace: Trace | None = None,
        threads: int = 1,
        check: bool = False,
    ) -> Fit:
        """With `noise_rows`, their last column and that of `rows` is the noise's log density."""
        c, result = self.c, c_void_p()
        method, model = setting.method.encode(), setting.model.encode()
        noise = setting.noise and setting.noise.encode()
        last_column = f"x{rows.shape[1] - 1}".encode()
        handles = (c_void_p * len(noise_fits))(*(fit.handle for fit in noise_fits))
        monitor = MONITOR(trace) if trace else None
        with ExitStack() as held:
            held.callback(c.nce_context_free, context := c_void_p(c.nce_context_new()))
            held.callback(c.nce_fit_options_free, options := c_void_p(c.nce_fit_options_new()))
            c.nce_context_set_seed(context, c_uint64(seed))
            c.nce_context_set_threads(context, c_size_t(threads))
            c.nce_fit_set_model(options, model)
            c.nce_fit_set_sources(options, b"laplace" if setting.model == "ica" else None)
            c.nce_fit_set_k(options, c_size_t(setting.k), c_size_t(setting.k))
            c.nce_fit_set_method(options, method)
            c.nce_fit_set_restarts(options, c_size_t(setting.restarts))
            c.nce_fit_set_check(options, check)
            c.nce_fit_set_noise(options, noise)
            c.nce_fit_set_noise_ratio(options, c_double(setting.nu))
            c.nce_fit_set_noise_fits(options, handles, c_size_t(len(handles)))
            c.nce_fit_set_monitor(options, monitor, None)
            if noise_rows is not None:
                own = held.enter_context(self.table(context, noise_rows))
                c.nce_fit_set_noise_rows(options, own, last_column)
            data = held.enter_context(self.table(context, rows))
            if trace:
                trace.origin = perf_counter()
            self.check(context, c.nce_fit(context, options, data, byref(result)))
        return Fit(c, result)
