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

    `gradient(x, weights, **params)` gives in the same way the derivatives of `weights @ logp`, each
    with its parameter's shape. It spares most of the scores.
    """

    logp: Callable[..., Any]
    scores: Callable[..., Any] | None = None
    gradient: Callable[..., Any] | None = None

    @property
    def has_gradient(self) -> bool:
        return self.gradient is not None

    def pull_back(self, x: Rows, weights: Any, params: dict[str, Any]) -> Any:
        assert self.gradient
        return self.gradient(*x, weights, **params)

    @property
    def has_scores(self) -> bool:
        return self.scores is not None

    def value(self, x: Rows, params: dict[str, Any]) -> Any:
        return self.logp(*x, **params)

    def value_and_scores(self, x: Rows, params: dict[str, Any]) -> tuple[Any, Any]:
        assert self.scores
        return self.logp(*x, **params), self.scores(*x, **params)


class _Torch(Function):
    has_scores = has_gradient = True

    def pull_back(self, x: Rows, weights: Any, params: dict[str, Any]) -> Any:
        import torch

        tensors = {k: torch.tensor(v, requires_grad=True) for k, v in params.items()}
        value = self.logp(*map(torch.tensor, x), **tensors)
        found = torch.autograd.grad(
            value, [*tensors.values()], torch.tensor(weights), materialize_grads=True
        )
        return [part.numpy() for part in found]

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
    has_scores = has_gradient = True

    def __reduce__(self) -> tuple[Any, ...]:
        return _Jax, (self.logp,)

    @cached_property
    def _compiled(self) -> tuple[Any, Any, Any]:
        import jax

        def once(params: dict[str, Any], x: Rows) -> Any:
            return self.logp(*x, **params)

        both = jax.jit(lambda *a: (once(*a), jax.jacfwd(once)(*a)))
        return jax.jit(once), both, jax.jit(jax.grad(lambda p, x, w: once(p, x) @ w))

    def _run(self, which: int, x: Rows, params: dict[str, Any], *weights: Any) -> Any:
        """Blocks are filled to one of two lengths, since each new one would be compiled."""
        import jax

        count = len(x[0])
        places = np.arange(SHORT_BLOCK if count <= SHORT_BLOCK else BLOCK_ROWS)
        filled = np.minimum(places, count - 1)
        pulls = [own[filled] * (places < count) for own in weights]
        with jax.enable_x64():
            out = self._compiled[which](params, tuple(part[filled] for part in x), *pulls)
        return out if weights else jax.tree.map(lambda values: np.atleast_1d(values)[:count], out)

    def pull_back(self, x: Rows, weights: Any, params: dict[str, Any]) -> Any:
        return self._run(2, x, params, weights)

    def value(self, x: Rows, params: dict[str, Any]) -> Any:
        return self._run(0, x, params)

    def value_and_scores(self, x: Rows, params: dict[str, Any]) -> tuple[Any, Any]:
        value, scores = self._run(1, x, params)
        return value, scores


def from_torch(logp: Callable[..., Any]) -> Function:
    """Adapts `logp(x, **params)` on float64 tensors. Reverse mode gives its gradient."""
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
    return values if values.shape == shape else np.broadcast_to(values, shape)


def rows_of(values: Pointer, stride: int, rows: int, columns: int) -> Any:
    """A copy of a block, since a traceback or the function itself may keep it."""
    room = ffi.buffer(values, 8 * ((columns - 1) * stride + rows))
    x = np.ndarray((rows, columns), float, room, strides=(8, 8 * stride)).copy("F")
    x.flags.writeable = False
    return x


def as_callback(call: Call, kind: str, on_block: Callable[..., None]) -> Pointer:
    """An exception in it cancels the call."""

    def guarded(_: Pointer, *arguments: Any) -> None:
        if call.failure:
            return
        try:
            with np.errstate(all="ignore"):  # a search tries values at which there is no density
                on_block(*arguments)
        except BaseException as failure:
            call.cancel(failure)

    lib.nce_context_set_block_rows(call.context, BLOCK_ROWS)
    call.kept.append(ffi.callback(kind, guarded))
    return call.kept[-1]


def _by_name(what: str, found: Any, shapes: Shapes) -> Mapping[str, Any]:
    if isinstance(found, Mapping):
        return found
    found = found if isinstance(found, tuple | list) else [found]
    if len(found) != len(shapes):
        raise UsageError(f"{what} must give a tuple, with a value for each of {list(shapes)}")
    return dict(zip(shapes, found, strict=True))


def callbacks_of(
    call: Call, function: Function, shapes: Shapes, names: Entries, scored: bool
) -> tuple[Pointer, Pointer]:
    """The function as an nce_density_fn, and its nce_gradient_fn or NULL."""
    columns = len(names["columns"])
    responses = columns - len(names.get("given", []))
    ends = np.cumsum([0, *(np.prod(shape, dtype=int) for shape in shapes.values())]).tolist()
    parts = {name: slice(*ends[i : i + 2]) for i, name in enumerate(shapes)}

    def read(
        theta: Pointer, values: Pointer, stride: int, rows: int
    ) -> tuple[Rows, dict[str, Any]]:
        x, flat = rows_of(values, stride, rows, columns), doubles(theta, ends[-1]).copy()
        sides = [side for side in (x[:, :responses], x[:, responses:]) if side.size]
        params = {name: flat[parts[name]].reshape(shape)[()] for name, shape in shapes.items()}
        return tuple(side[:, 0] if side.shape[1] == 1 else side for side in sides), params

    def density(
        theta: Pointer, values: Pointer, stride: int, rows: int, out: Pointer, scores: Pointer
    ) -> None:
        x, params = read(theta, values, stride, rows)
        if not (scored and scores):
            value = np.asarray(function.value(x, params))
            if scored and not function.has_scores and value.dtype in (np.float16, np.float32):
                raise UsageError(f"logp gives {value.dtype}, but its differences need float64")
            doubles(out, rows)[:] = _fitted("logp", value, (rows,))
            return
        value, found = function.value_and_scores(x, params)
        doubles(out, rows)[:] = _fitted("logp", value, (rows,))
        found, every = _by_name("scores", found, shapes), doubles(scores, ends[-1] * rows)
        for name, shape in shapes.items():
            own = _fitted(f"the score of {name}", found[name], (rows, *shape))
            every.reshape(-1, rows)[parts[name]] = own.reshape(rows, -1).T

    def gradient(
        theta: Pointer, values: Pointer, stride: int, rows: int, weights: Pointer, out: Pointer
    ) -> None:
        x, params = read(theta, values, stride, rows)
        pulled = function.pull_back(x, doubles(weights, rows).copy(), params)
        found = _by_name("gradient", pulled, shapes)
        for name, shape in shapes.items():
            own = _fitted(f"the gradient of {name}", found[name], shape)
            doubles(out, ends[-1])[parts[name]] += own.ravel()

    pulls = as_callback(call, "nce_gradient_fn", gradient) if function.has_gradient else ffi.NULL
    return as_callback(call, "nce_density_fn", density), pulls
