"""Noise-contrastive estimation: models whose normalizing constant cannot be computed."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from nce._clustering import DeepClustering
    from nce._compare import compare
    from nce._errors import Error, FileError, FitWarning, InputError, NumericError, UsageError
    from nce._fields import LatticeFit, PointsFit
    from nce._fit import fit
    from nce._fitted import ChiSquare, Fit
    from nce._function import Function, from_jax, from_torch
    from nce._load import info, load
    from nce._mixture import Mixture
    from nce._model import Model, Plot
    from nce._network import NeuralFit
    from nce._points import points
    from nce._states import TimeContrastive

__all__ = [
    "ChiSquare",
    "DeepClustering",
    "Error",
    "FileError",
    "Fit",
    "FitWarning",
    "Function",
    "InputError",
    "LatticeFit",
    "Mixture",
    "Model",
    "NeuralFit",
    "NumericError",
    "Plot",
    "PointsFit",
    "TimeContrastive",
    "UsageError",
    "compare",
    "fit",
    "from_jax",
    "from_torch",
    "info",
    "load",
    "points",
]

# A name is imported when it is first used, so that the command starts without NumPy, and a fit
# without scikit-learn.
_HOMES = {
    "_clustering": ["DeepClustering"],
    "_errors": ["Error", "FileError", "FitWarning", "InputError", "NumericError", "UsageError"],
    "_compare": ["compare"],
    "_fields": ["LatticeFit", "PointsFit"],
    "_fit": ["fit"],
    "_fitted": ["ChiSquare", "Fit"],
    "_function": ["Function", "from_jax", "from_torch"],
    "_load": ["info", "load"],
    "_mixture": ["Mixture"],
    "_model": ["Model", "Plot"],
    "_network": ["NeuralFit"],
    "_points": ["points"],
    "_states": ["TimeContrastive"],
}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> Any:
        if name == "__version__":
            return import_module("nce._load").info()["version"]
        for module, names in _HOMES.items():
            if name in names:
                return getattr(import_module(f"nce.{module}"), name)
        raise AttributeError(f"module 'nce' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
