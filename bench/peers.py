"""One loss and gradient by JAX and PyTorch, from one expression of the log density."""

from collections.abc import Callable
from time import perf_counter
from typing import Any, TypeVar

import jax
import numpy as np
import torch

from bench.driver import Array, Problem

# Takes the array module, theta and the rows by column or by row; gives starts x rows.
LogDensity = Callable[[Any, Any, Any], Any]
Timed = tuple[float, Array]
Result = TypeVar("Result")

jax.config.update("jax_enable_x64", True)


def least_time(function: Callable[[], Result], seconds: float = 2) -> tuple[float, Result]:
    result, end = function(), perf_counter() + seconds
    times: list[float] = []
    while len(times) < 3 or perf_counter() < end:
        start = perf_counter()
        function()
        times.append(perf_counter() - start)
    return min(times), result


def arguments(problem: Problem, by_column: bool) -> list[Array]:
    rows = problem.rows
    signs = np.where(np.arange(len(rows)) < problem.data_rows, -1, 1)
    arrays = problem.theta, rows.T if by_column else rows, problem.offsets, signs
    return [np.ascontiguousarray(array, rows.dtype) for array in arrays]


def time_jax(
    problem: Problem, log_density: LogDensity, by_column: bool, device: str = "cpu"
) -> Timed:
    def loss(theta: Any, x: Any, offsets: Any, signs: Any) -> Any:
        log_p = log_density(jax.numpy, theta, x if by_column else x.T)
        return jax.nn.softplus(signs * (log_p - offsets)).sum()

    step = jax.jit(jax.value_and_grad(loss))
    held = jax.device_put(arguments(problem, by_column), jax.devices(device)[0])
    return least_time(lambda: np.asarray(step(*held)[1]))


def time_torch(
    problem: Problem, log_density: LogDensity, by_column: bool, compiled: bool, device: str = "cpu"
) -> Timed:
    theta, x, offsets, signs = (
        torch.from_numpy(array).to(device) for array in arguments(problem, by_column)
    )

    def loss(theta: Any) -> Any:
        log_p = log_density(torch, theta, x if by_column else x.T)
        return torch.nn.functional.softplus(signs * (log_p - offsets)).sum()

    step = torch.compile(loss) if compiled else loss
    theta.requires_grad_()
    return least_time(lambda: torch.autograd.grad(step(theta), theta)[0].cpu().numpy())
