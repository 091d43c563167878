"""Model files, and the build."""

from os import fsencode
from typing import Any

import numpy as np

import nce
from nce._errors import InputError, UsageError
from nce._function import Function
from nce._library import Call, Entries, FilePath, entries_of, io, lib
from nce._model import ImageModel
from nce._network import Module, as_network, is_module


def _restore(entries: Entries, logp: Any, params: Any, rate: float | None) -> Any:
    match entries["task"]:
        case "network":
            if not (network := as_network(logp, params)):
                raise UsageError(
                    "this is a network's fit: give one of its shape to nce.load, as logp"
                )
            return nce.NeuralFit(entries, network)
        case "fit":
            logp = Module(logp).as_function()[0] if is_module(logp) else logp
            return nce.Fit(entries, Function(logp) if callable(logp) else logp)
        case "lattice":
            return nce.LatticeFit(entries)
        case "points":
            return nce.PointsFit(entries)
        case "cluster":
            clustering = nce.DeepClustering(int(entries["k"]), method=entries["method"])
            clustering.n_features_in_ = len(entries["centre"])
            if "columns" in entries:
                clustering.feature_names_in_ = np.array(entries["columns"], object)
            return clustering._take(entries)
        case "states":
            return nce.TimeContrastive(int(entries["k"]), rate=rate)._take(entries)
        case "images":
            return ImageModel(entries)
    raise KeyError("task")


def load(path: FilePath, *, logp: Any = None, params: Any = None, rate: float | None = None) -> Any:
    """Opens a model file.

    Parameters
    ----------
    path
        A file that `save` or the command's `-o` wrote.
    logp
        The function of a fit that had one, since no file can hold it. A network's weights are in
        the file, so an untrained module serves.
    params
        For a JAX network, a tree of the shape that was fitted.
    rate
        The sampling rate of the arrays that a model of states will get.

    Returns
    -------
    Fit, LatticeFit, PointsFit, NeuralFit, DeepClustering, TimeContrastive or Model
        Whichever made the file. A `Mixture` opens as its `Fit`, and a model of images as a `Model`.

    Raises
    ------
    FileError
        If the file cannot be read.
    InputError
        If it is damaged, or is not a finished model.
    """
    if not (logp is None or callable(logp) or isinstance(logp, Function)):
        raise UsageError("logp is for a function: a model file holds its formula")
    with Call() as call:
        entries = entries_of(call.make("result", io.nce_read_model, fsencode(path)))
    try:
        return _restore(entries, logp, params, rate)
    except UsageError:
        raise
    except (KeyError, TypeError, ValueError) as cause:
        raise InputError(f"{path} is damaged, or not a finished model: {cause!r}") from cause


def info() -> Entries:
    """Gives a dictionary of the version, the vector kernels, the BLAS and the number of threads."""
    with Call() as call:
        return call.run(lib.nce_info)
