"""Recordings from arrays and from MNE, and head maps."""

from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np

from nce._errors import UsageError
from nce._library import Call, FilePath, Pointer, ffi, lib
from nce._tables import is_path, new_view

OF_THE_BRAIN = dict.fromkeys(["csd", "mag", "grad", "seeg", "ecog", "dbs"], lib.NCE_YES)
OF_THE_BRAIN["eeg"] = lib.NCE_UNKNOWN  # MNE calls every channel of an EDF file so
UNITS = {107: "V", 112: "T", 201: "T/m"}  # by their numbers in FIF
OWN_ENDINGS = {
    ".edf",
    ".bdf",
    ".rec",
    ".npy",
    ".npz",
    ".safetensors",
    ".csv",
    ".tsv",
    ".txt",
    ".dat",
    "",
}


def is_raw(X: Any) -> bool:
    return hasattr(X, "get_data") and hasattr(X, "ch_names")


def is_several(X: Any) -> bool:
    return (
        isinstance(X, list | tuple)
        and len(X) > 0
        and (is_path(X[0]) or is_raw(X[0]) or np.ndim(X[0]) == 2)
    )


def of_array(call: Call, name: str, values: Any, names: Any, rate: float) -> Pointer:
    """The names keep a short array from being taken for channels x time."""
    texts = call.texts([f"x{j}" for j in range(values.shape[1])] if names is None else names)

    def build(context: Pointer, out: Pointer) -> Any:
        table = new_view(call, name, values)
        lib.nce_table_set_column_names(context, table, texts)
        return lib.nce_recording_of_table(context, table, rate, out)

    return call.make("recording", build)


def _unit_of(raw: Any, channel: dict[str, Any]) -> str:
    """MNE calls every unit of an EDF file volts, though it scales only some spellings."""
    name, header = channel["ch_name"], raw._raw_extras[0] or {}
    gains = dict(zip(header.get("ch_names", []), header.get("units", []), strict=False))
    stated = raw._orig_units.get(name) if gains.get(name) == 1 else None
    return str(stated or UNITS.get(channel["unit"], ""))


def read_by_mne(path: str) -> Any:
    try:
        mne = import_module("mne")
    except ImportError:
        raise UsageError(f"{path} needs MNE to be read: pip install mne") from None
    return mne.io.read_raw(path, verbose="error")


def is_own_format(path: FilePath) -> bool:
    """The library reads EDF, arrays and text."""
    ending = Path(str(path).lower().removesuffix(".gz")).suffix.partition(":")[0]
    return ending in OWN_ENDINGS


def of_raw(call: Call, name: str, raw: Any, bads: set[str]) -> Pointer:
    """Bad channels and triggers are left out, and pending projectors are applied to a copy.

    Those skip the `bads` of all the recordings, or each would get a projection of its own."""
    if not hasattr(raw, "first_time"):
        raise UsageError(f"{name} must be a continuous recording, not {type(raw).__name__}")
    if not all(projector["active"] for projector in raw.info["projs"]):
        raw = raw.copy().load_data(verbose="error")
        raw.info["bads"] = [one for one in raw.ch_names if one in {*bads, *raw.info["bads"]}]
        raw.apply_proj(verbose="error")
    kinds = dict(zip(raw.ch_names, raw.get_channel_types(), strict=True))
    names = [one for one, kind in kinds.items() if kind != "stim" and one not in raw.info["bads"]]
    recording = of_array(call, name, raw.get_data(names).T, names, raw.info["sfreq"])
    channels = {channel["ch_name"]: channel for channel in raw.info["chs"]}
    for j in range(len(names)):
        found = lib.nce_recording_channel(recording, j, ffi.NULL, ffi.NULL, ffi.NULL)
        if found:
            one = ffi.string(found).decode()
            unit = call.text(_unit_of(raw, channels[one]))
            call.do(
                lib.nce_recording_describe_channel,
                recording,
                j,
                unit,
                OF_THE_BRAIN.get(kinds[one], lib.NCE_NO),
            )
    for note in raw.annotations:
        onset, text = note["onset"] - raw.first_time, call.text(note["description"])
        call.do(lib.nce_recording_add_annotation, recording, onset, note["duration"], text)
    return recording


def draw_heads(info: Any, channels: list[str], states: Any, ratios: Any) -> Any:
    """A column for each row of `ratios`, and a row for each kind of sensor that has places."""
    mne, figures = import_module("mne"), import_module("matplotlib.figure")
    kinds: dict[str, dict[int, int]] = {}
    for i, name in enumerate(info.ch_names):
        place, key = info["chs"][i]["loc"][:3], name.rstrip(".").lower()
        for j, channel in enumerate(channels):
            if channel.rstrip(".").lower() == key and np.isfinite(place).all() and place.any():
                kinds.setdefault(mne.channel_type(info, i), {})[i] = j
    kinds = {kind: found for kind, found in kinds.items() if kind in ("mag", "grad", "eeg", "csd")}
    if not kinds:
        raise UsageError("the sensors' places are not known: give a Raw with a montage")
    figure = figures.Figure((2.2 * len(ratios) + 1, 2.2 * len(kinds)), layout="constrained")
    rows = figure.subplots(len(kinds), len(ratios), squeeze=False)
    for row, (kind, found) in zip(rows, kinds.items(), strict=True):
        own, values = mne.pick_info(info, list(found)), ratios[:, list(found.values())]
        reach = max(np.nanmax(np.abs(values - 1)), 1e-3)
        for state, axes, one in zip(states, row, values, strict=True):
            scale = {"cmap": "RdBu_r", "vlim": (1 - reach, 1 + reach), "contours": 0}
            image = mne.viz.plot_topomap(one, own, axes=axes, show=False, **scale)[0]
            axes.set_title(f"state {state}")
        figure.colorbar(image, ax=list(row), shrink=0.8, label=f"{kind}: power / its mean")
    return figure
