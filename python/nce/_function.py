"""A log density of the user's own: in NumPy, PyTorch or JAX."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from nce._errors import UsageError
from nce._library import Call, Entries, Pointer, doubles, ffi, lib

Shapes = dict[str, tuple[int, ...]]
Rows = tuple[Any, ...]  # the modelled columns, and in a regression the given ones

# A call of Python costs as much as thousands of rows.
BLOCK_ROWS = 8192
SHORT_BLOCK = 1024


@dataclass
class Function:
    """A log density without its Z, on a block of rows.

    `logp(x, **params)` gives one value a row. `x` is rows x columns, or a vector if the model has
    one column. A regression's is `logp(y, x, **params)`, with the responses in `y` and the given
    columns in `x`.

    `scores(x, **params)` gives the derivative in each parameter, in their order or by name, each
    with the shape (rows, *the parameter's shape). Without it they are found by differences.
    """

    logp: Callable[..., Any]
    scores: Callable[..., Any] | None = None

    @property
    def has_scores(self) -> bool:
        return self.scores is not None

    def value(self, x: Rows, params: dict[str, Any]) -> Any:
        return self.logp(*x, **params)

    def value_and_scores(self, x: Rows, params: dict[str, Any]) -> tuple[Any, Any]:
        assert self.scores
        return self.logp(*x, **params), self.scores(*x, **params)


class _Torch(Function):
    has_scores = True

    def value(self, x: Rows, params: dict[str, Any]) -> Any:
        import torch

        with torch.no_grad():
            return self.logp(
                *map(torch.tensor, x), **{k: torch.tensor(v) for k, v in params.items()}
            )

    def value_and_scores(self, x: Rows, params: dict[str, Any]) -> tuple[Any, Any]:
        import torch

        def twice(given: dict[str, Any]) -> tuple[Any, Any]:
            return (self.logp(*rows, **given),) * 2

        rows, tensors = [*map(torch.tensor, x)], {k: torch.tensor(v) for k, v in params.items()}
        with torch.no_grad():
            scores, value = torch.func.jacfwd(twice, has_aux=True)(tensors)
        return value, scores


class _Jax(Function):
    has_scores = True

    def __reduce__(self) -> tuple[Any, ...]:
        return _Jax, (self.logp,)

    @cached_property
    def _compiled(self) -> tuple[Any, Any]:
        import jax

        def once(params: dict[str, Any], x: Rows) -> Any:
            return self.logp(*x, **params)

        return jax.jit(once), jax.jit(lambda *a: (once(*a), jax.jacfwd(once)(*a)))

    def _run(self, which: int, x: Rows, params: dict[str, Any]) -> Any:
        """Blocks are filled to one of two lengths, since each new one would be compiled."""
        import jax

        count = len(x[0])
        filled = np.minimum(
            np.arange(SHORT_BLOCK if count <= SHORT_BLOCK else BLOCK_ROWS), count - 1
        )
        with jax.enable_x64():
            out = self._compiled[which](params, tuple(part[filled] for part in x))
        return jax.tree.map(lambda values: np.atleast_1d(values)[:count], out)

    def value(self, x: Rows, params: dict[str, Any]) -> Any:
        return self._run(0, x, params)

    def value_and_scores(self, x: Rows, params: dict[str, Any]) -> tuple[Any, Any]:
        value, scores = self._run(1, x, params)
        return value, scores


def from_torch(logp: Callable[..., Any]) -> Function:
    """Adapts `logp(x, **params)` on float64 tensors. PyTorch's forward mode gives the scores."""
    return _Torch(logp)


def from_jax(logp: Callable[..., Any]) -> Function:
    """Adapts `logp(x, **params)`, which is jitted, and run in float64."""
    return _Jax(logp)


def flat_names(shapes: Shapes) -> list[str]:
    """The elements of an array `w` are w_0, w_1 and so on."""
    return [
        "_".join([name, *map(str, index)])
        for name, shape in shapes.items()
        for index in np.ndindex(shape)
    ]


def _fitted(what: str, values: Any, shape: tuple[int, ...]) -> Any:
    values = np.asarray(values, float)
    if values.shape != shape and not (values.shape == () and what != "logp"):
        raise UsageError(
            f"{what} has the shape {values.shape}; for these rows it should be {shape}"
        )
    return np.broadcast_to(values, shape)


def callback_of(
    call: Call, function: Function, shapes: Shapes, names: Entries, scored: bool
) -> Pointer:
    """The function as an nce_density_fn. An exception in it cancels the call."""
    columns = len(names["columns"])
    responses = columns - len(names.get("given", []))
    ends = np.cumsum([0, *(np.prod(shape, dtype=int) for shape in shapes.values())])
    parts = {name: slice(*ends[i : i + 2]) for i, name in enumerate(shapes)}

    def evaluate(theta: Any, x: Rows, out: Any, scores: Pointer) -> None:
        params = {name: theta[parts[name]].reshape(shape)[()] for name, shape in shapes.items()}
        if not (scored and scores):
            value = np.asarray(function.value(x, params))
            if scored and not function.has_scores and value.dtype in (np.float16, np.float32):
                raise UsageError(f"logp gives {value.dtype}, but its differences need float64")
            out[:] = _fitted("logp", value, out.shape)
            return
        value, found = function.value_and_scores(x, params)
        out[:] = _fitted("logp", value, out.shape)
        if not isinstance(found, Mapping):
            found = found if isinstance(found, tuple | list) else [found]
            if len(found) != len(shapes):
                raise UsageError(
                    f"scores must give a tuple, with a value for each of {list(shapes)}"
                )
            found = dict(zip(shapes, found, strict=True))
        for name, shape in shapes.items():
            own = _fitted(f"the score of {name}", found[name], (len(out), *shape))
            every = doubles(scores, len(theta) * len(out)).reshape(-1, len(out))
            every[parts[name]] = own.reshape(len(out), -1).T

    def on_block(
        _: Pointer,
        theta: Pointer,
        values: Pointer,
        stride: int,
        rows: int,
        out: Pointer,
        scores: Pointer,
    ) -> None:
        doubles(out, rows)[:] = 0
        if scores:
            doubles(scores, ends[-1] * rows)[:] = 0
        if call.failure:
            return
        try:
            x = np.ndarray(
                (rows, columns),
                float,
                ffi.buffer(values, 8 * ((columns - 1) * stride + rows)),
                strides=(8, 8 * stride),
            ).copy("F")  # a traceback or the function itself may keep it
            x.flags.writeable = False
            sides = [side for side in (x[:, :responses], x[:, responses:]) if side.size]
            with np.errstate(all="ignore"):  # a search tries values at which there is no density
                evaluate(
                    doubles(theta, ends[-1]).copy(),
                    tuple(side[:, 0] if side.shape[1] == 1 else side for side in sides),
                    doubles(out, rows),
                    scores,
                )
        except BaseException as failure:
            call.cancel(failure)

    lib.nce_context_set_block_rows(call.context, BLOCK_ROWS)
    call.kept.append(ffi.callback("nce_density_fn", on_block))
    return call.kept[-1]
