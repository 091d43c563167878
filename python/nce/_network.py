"""A neural network as a density: a PyTorch module, or a JAX function of a tree of parameters."""

import copy
import sys
from collections.abc import Callable, Mapping
from typing import Any, Protocol

import numpy as np
import pandas as pd

from nce._errors import UsageError
from nce._fitted import data_table, named
from nce._function import Function, as_callback, from_torch, rows_of
from nce._library import Call, Entries, Pointer, doubles, ffi, lib, whole
from nce._model import Density

FEW_WEIGHTS = 100  # a module with no more is a log density with standard errors
LARGEST_BATCH = 512  # rows of which a gradient is likely to follow the value


class Weighted(Protocol):
    """A network whose weights are one vector."""

    start: Any

    def value(self, theta: Any, x: Any) -> Any: ...
    def gradient(self, theta: Any, x: Any, weights: Any) -> Any: ...
    def trained(self, theta: Any) -> Any: ...


def is_module(logp: Any) -> bool:
    return "torch" in sys.modules and isinstance(logp, sys.modules["torch"].nn.Module)


def is_tree(params: Any) -> bool:
    """Whether JAX's parameters are more than a mapping of names to arrays."""
    if "jax" not in sys.modules or params is None or isinstance(params, str):
        return False
    jax = sys.modules["jax"]
    leaves = jax.tree.leaves(params)
    is_flat = (
        isinstance(params, Mapping)
        and len(leaves) == len(params)
        and not any(isinstance(one, Mapping) for one in params.values())
    )
    return not is_flat and any(isinstance(leaf, jax.Array) for leaf in leaves)


class Module:
    """It works on a copy, in evaluation mode, on the module's own device."""

    def __init__(self, module: Any) -> None:
        import torch

        self.module = copy.deepcopy(module).eval()
        self.named = {n: p for n, p in self.module.named_parameters() if p.requires_grad}
        if not self.named:
            raise UsageError("the module has no parameters to train")
        self.flat = torch.nn.utils.parameters_to_vector(self.named.values()).detach()
        torch.nn.utils.vector_to_parameters(self.flat, self.named.values())
        self.start = self.flat.double().cpu().numpy().copy()
        self._last: Any = None

    def __reduce__(self) -> tuple[Any, ...]:
        return Module, (self.module,)

    def _run(self, theta: Any, x: Any) -> Any:
        import torch

        self.flat.copy_(torch.from_numpy(theta))
        return self.module(torch.from_numpy(np.array(x, order="C")).to(self.flat))

    def value(self, theta: Any, x: Any) -> Any:
        import torch

        with torch.set_grad_enabled(len(x) <= LARGEST_BATCH):
            out = self._run(theta, x)
        self._last = out if out.requires_grad else None
        return out.detach().double().cpu().numpy()

    def gradient(self, theta: Any, x: Any, weights: Any) -> Any:
        """The library asks for it just after the value of the same rows."""
        import torch

        out, self._last = self._run(theta, x) if self._last is None else self._last, None
        pulls = torch.from_numpy(weights).to(out).reshape(out.shape)
        parts = torch.autograd.grad(out, [*self.named.values()], pulls, materialize_grads=True)
        return torch.cat([part.reshape(-1) for part in parts]).double().cpu().numpy()

    def trained(self, theta: Any) -> Any:
        import torch

        self.flat.copy_(torch.tensor(theta))
        return copy.deepcopy(self.module)

    def as_function(self) -> tuple[Function, dict[str, Any]]:
        """The module as a log density in float64, and its start values."""
        exact = _Exact(copy.deepcopy(self.module).double(), list(self.named), self.flat.device)
        starts = [p.detach().double().cpu().numpy() for p in self.named.values()]
        return from_torch(exact), dict(zip(map(_spelt, self.named), starts, strict=True))


def _spelt(name: str) -> str:
    return "_" + name if name[0].isdigit() else name


class _Exact:
    def __init__(self, module: Any, names: list[str], device: Any) -> None:
        self.module, self.names, self.device = module, names, device

    def __call__(self, *x: Any, **params: Any) -> Any:
        import torch

        own = {name: params[_spelt(name)].to(self.device) for name in self.names}
        rows = tuple(side.reshape(len(side), -1).to(self.device) for side in x)
        return torch.func.functional_call(self.module, own, rows).squeeze(-1).cpu()


class Tree:
    """`apply(tree, x)`, which is jitted for a few lengths of block."""

    def __init__(self, apply: Callable[..., Any], tree: Any) -> None:
        import jax
        from jax.flatten_util import ravel_pytree

        flat, self._unravel = ravel_pytree(tree)
        self.apply, self.tree = apply, tree
        self.start, self._type = np.array(flat, float), flat.dtype

        def value(theta: Any, x: Any) -> Any:
            return apply(self._unravel(theta), x)

        self._value = jax.jit(value)
        self._gradient = jax.jit(jax.grad(lambda t, x, w: value(t, x).reshape(-1) @ w))

    def __reduce__(self) -> tuple[Any, ...]:
        return Tree, (self.apply, self.tree)

    def _filled(self, rows: Any, mode: Any = "edge") -> Any:
        more = max(256, 1 << (len(rows) - 1).bit_length()) - len(rows)
        return np.pad(rows.astype(self._type), [(0, more), (0, 0)][: rows.ndim], mode)

    def value(self, theta: Any, x: Any) -> Any:
        return np.atleast_1d(self._value(theta.astype(self._type), self._filled(x)))[: len(x)]

    def gradient(self, theta: Any, x: Any, weights: Any) -> Any:
        rows, pulls = self._filled(x), self._filled(weights, "constant")
        return np.asarray(self._gradient(theta.astype(self._type), rows, pulls))

    def trained(self, theta: Any) -> Any:
        return self._unravel(theta.astype(self._type))


def as_network(logp: Any, params: Any) -> Weighted | None:
    if is_module(logp):
        if params is not None:
            raise UsageError("a module holds its own parameters, so it takes no params")
        return Module(logp)
    apply = logp.logp if isinstance(logp, Function) else logp
    return Tree(apply, params) if callable(apply) and is_tree(params) else None


def bind(call: Call, network: Weighted, columns: int) -> tuple[Pointer, Pointer]:
    """Its nce_density_fn and its nce_gradient_fn."""
    count = len(network.start)

    def value(
        theta: Pointer, values: Pointer, stride: int, rows: int, out: Pointer, _: Any
    ) -> None:
        found = network.value(doubles(theta, count), rows_of(values, stride, rows, columns))
        if found.shape not in ((rows,), (rows, 1)):
            raise UsageError(
                f"the network gives the shape {found.shape} for {rows} rows, not one value each"
            )
        doubles(out, rows)[:] = found.ravel()

    def gradient(
        theta: Pointer, values: Pointer, stride: int, rows: int, weights: Pointer, out: Pointer
    ) -> None:
        x = rows_of(values, stride, rows, columns)
        doubles(out, count)[:] += network.gradient(doubles(theta, count), x, doubles(weights, rows))

    return as_callback(call, "nce_density_fn", value), as_callback(
        call, "nce_gradient_fn", gradient
    )


class NeuralFit(Density):
    """The result of `nce.fit` with a network: a normalized density that scores and draws rows.

    The network multiplies a mixture of normals that is learned first, and it sees standardized
    columns. So `log_density` is the density, and the network's own output is only a part of it.
    """

    def __init__(self, entries: Entries, network: Weighted) -> None:
        super().__init__(entries)
        if len(network.start) != len(entries["theta"]):
            raise UsageError(
                f"the fit has {len(entries['theta'])} weights, "
                f"and this network {len(network.start)}"
            )
        self._network = network

    def __repr__(self) -> str:
        return (
            f"<nce.NeuralFit of {len(self.entries['theta']):,} weights, held-out log density "
            f"{self.held_out:.4g} a row, of which the network adds {self.gain:.3g}>"
        )

    @property
    def module(self) -> Any:
        """A copy of the PyTorch module with the trained weights; or JAX's trained tree."""
        return self._network.trained(self.entries["theta"])

    params = module

    @property
    def held_out(self) -> float:
        """The mean log density of the rows that were held out, and that chose when to stop."""
        return float(self.entries["held_out_log_density"])

    @property
    def gain(self) -> float:
        """What the network adds to that, beside the mixture alone."""
        return float(self.entries["network_gain"])

    def _open(self, call: Call) -> Pointer:
        value = bind(call, self._network, len(self.columns))[0]
        lib.nce_context_set_function(call.context, value, ffi.NULL)
        return call.result(self.entries)

    def _predict(self, data: Any, layout: dict[str, Any]) -> Entries:
        with Call(threads=1) as call:
            call.set_layout(**layout)
            table = data_table(call, named(data, {"x"}) if self.columns == ["x"] else data)
            return call.run(lib.nce_predict, self._open(call), table)

    def log_density(self, data: Any, **layout: Any) -> Any:
        """Gives each row's normalized log density, or NaN for an incomplete one."""
        return self._predict(data, layout)["log_density"]

    def anomaly_scores(self, data: Any, **layout: Any) -> Any:
        """Gives each row minus the log of the share of held-out rows that are as unusual.

        A row is unusual by its low density or by its distance from the bulk, whichever says more.
        """
        return self._predict(data, layout)["anomaly"]

    def sample(self, n: int = 1, *, seed: int = 1) -> Any:
        """Draws `n` independent rows, exactly, as a frame."""
        with Call(seed, 1) as call:
            drawn = call.run(lib.nce_sample, self._open(call), whole("n", n))
        return pd.DataFrame(drawn["values"], columns=drawn["columns"])
