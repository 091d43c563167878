"""Our side of the benchmarks: the host's floor, the central job, and whole commands."""

import ctypes
import json
import os
import subprocess
import tempfile
from ctypes import c_char_p, c_double, c_float, c_size_t, c_void_p
from dataclasses import dataclass
from itertools import product
from pathlib import Path
from time import perf_counter
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
THREADS = len(os.sched_getaffinity(0))


class Work(ctypes.Structure):
    _fields_ = [
        ("model", c_char_p),
        ("parameters", c_char_p),
        *((name, c_void_p) for name in ("values", "offsets", "theta")),
        *((name, c_size_t) for name in "data_rows noise_rows cols size k starts threads".split()),
        *((name, c_size_t) for name in ("units", "filter_side")),
        ("sums", c_void_p),
        ("device", c_char_p),
    ]


@dataclass
class Problem:
    model: str
    rows: Array  # the data, then the noise
    data_rows: int
    offsets: Array
    theta: Array  # starts x components x (parameters, then c)
    parameters: str = ""  # of a formula
    units: int = 0  # of an image model; or the categories of "sites", or the count of "nearest"
    filter_side: int = 0


@dataclass
class Cost:
    operations: float  # of the matrix products
    exps: float = 0
    logs: float = 0  # a sine or a cosine counts as one
    value_size: int = 0  # if it is not that of the rows


@dataclass
class Run:
    seconds: float
    peak_bytes: int
    report: dict[str, Any]


class Host:
    def __init__(self, build: Path) -> None:
        self.build = build
        kernels = self.run("info").report["kernels"]
        self.library = library = ctypes.CDLL(str(build / "bench/libdriver.so"))
        floor = ctypes.CDLL(str(build / f"bench/libfloor{'-avx2' * (kernels == 'avx2')}.so"))
        floor.bench_read.restype = floor.bench_compute.restype = c_double
        library.bench_evaluate.restype = library.bench_function.restype = c_double
        values, total = np.ones(2**28, np.float32), ctypes.byref(c_double())
        reading = c_void_p(values.ctypes.data), c_size_t(values.size), THREADS
        computing = c_double(2e9), c_float(0.5), THREADS, total
        self.bandwidth = self.rate = 0.0
        for way in list(product((1, 2, 4, 8, 16), (0, 16, 64))) * 3:
            seconds = floor.bench_read(*reading, *way, total)
            self.bandwidth = max(self.bandwidth, values.nbytes / seconds)
            self.rate = max(self.rate, 2e9 / floor.bench_compute(*computing))
        self.exp, self.log = (library.bench_function(kernels.encode(), f) / THREADS for f in (0, 1))
        print(
            f"{THREADS} threads with {kernels} kernels read {self.bandwidth / 1e9:.0f} GB/s, do "
            f"{self.rate / 1e9:.0f} GFLOP/s in float32, and take {1e-9 / self.exp:.1f} billion "
            f"exponentials or {1e-9 / self.log:.1f} billion logarithms a second in float64"
        )

    def floors(self, rows: Array, cost: Cost) -> tuple[float, float]:
        """The least time to read the rows once or to do the products; and that with exp and log."""
        reading, share = rows.nbytes / self.bandwidth, (cost.value_size or rows.itemsize) / 8
        products = share * 2 * cost.operations / self.rate
        functions = share * (cost.exps * self.exp + cost.logs * self.log)
        return max(reading, products), max(reading, products + functions)

    def evaluate(
        self, problem: Problem, threads: int = THREADS, device: str = "cpu"
    ) -> tuple[float, Array]:
        """The seconds, and each start's loss followed by the gradients."""
        rows, theta = problem.rows, problem.theta
        sums = np.zeros(len(theta) + theta.size)
        work = Work(
            problem.model.encode(),
            problem.parameters.encode(),
            *(array.ctypes.data for array in (rows, problem.offsets, theta)),
            *(problem.data_rows, len(rows) - problem.data_rows, rows.shape[1], rows.itemsize),
            *(theta.shape[1], len(theta), threads, problem.units, problem.filter_side),
            sums.ctypes.data,
            device.encode(),
        )
        return self.library.bench_evaluate(ctypes.byref(work)), sums

    def run(self, *words: object) -> Run:
        """Runs the command. A child inherits its parent's peak memory, so GNU time is between."""
        with tempfile.NamedTemporaryFile("r") as peak:
            command = ["time", "-f%M", "-o", peak.name, self.build / "nce", *words, "--json"]
            start = perf_counter()
            done = subprocess.run(list(map(str, command)), stdout=subprocess.PIPE, check=True)
            return Run(perf_counter() - start, 1024 * int(peak.read()), json.loads(done.stdout))
