"""Time-contrastive learning, and the states of a recording."""

from importlib import import_module
from pathlib import Path
from typing import Any, Self

import numpy as np
from sklearn.base import ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from nce._errors import UsageError
from nce._estimator import Estimator, labels_of
from nce._library import Call, Entries, FilePath, Pointer, ffi, io, lib
from nce._model import Plot
from nce._options import set_options, takes_options
from nce._tables import is_path, new_view

SEGMENT_SAMPLES, FEWEST_SEGMENTS = 512, 5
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


def _is_raw(X: Any) -> bool:
    return hasattr(X, "get_data") and hasattr(X, "ch_names")


def _is_several(X: Any) -> bool:
    return (
        isinstance(X, list | tuple)
        and len(X) > 0
        and (is_path(X[0]) or _is_raw(X[0]) or np.ndim(X[0]) == 2)
    )


def _of_array(call: Call, name: str, values: Any, names: Any, rate: float) -> Pointer:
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


def _read_by_mne(path: str) -> Any:
    try:
        mne = import_module("mne")
    except ImportError:
        raise UsageError(f"{path} needs MNE to be read: pip install mne") from None
    return mne.io.read_raw(path, verbose="error")


def _is_own_format(path: FilePath) -> bool:
    """The library reads EDF, arrays and text."""
    ending = Path(str(path).lower().removesuffix(".gz")).suffix.partition(":")[0]
    return ending in OWN_ENDINGS


def _of_raw(call: Call, name: str, raw: Any) -> Pointer:
    """Bad channels and triggers are left out."""
    if not hasattr(raw, "first_time"):
        raise UsageError(f"{name} must be a continuous recording, not {type(raw).__name__}")
    kinds = dict(zip(raw.ch_names, raw.get_channel_types(), strict=True))
    names = [one for one, kind in kinds.items() if kind != "stim" and one not in raw.info["bads"]]
    recording = _of_array(call, name, raw.get_data(names).T, names, raw.info["sfreq"])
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


class TimeContrastive(ClassNamePrefixFeaturesOutMixin, TransformerMixin, Estimator):  # type: ignore[misc]
    """Learns features from a recording and clusters its time points, as `nce states` does.

    In every method, X is an array of samples x channels, MNE's `Raw`, an EDF or BDF file, any
    other file that MNE reads, or a list of these.

    Parameters
    ----------
    n_states
        A number, or the range to choose it from.
    rate
        The sampling rate of arrays, in hertz. Without it their time counts in samples, and
        nothing is filtered.
    band
        The pair (low, high) in hertz, or None for no filter. "auto" is (4, 30) where the rate is
        known, or as much of that as it holds.
    segment
        The length of a segment in seconds, 2 by default. Without a rate it is in samples: 512 by
        default, or a fifth of the samples if that is less.
    n_components
        The number of features that the network learns.
    dwell
        How long a state is expected to last, in the unit of `segment`. "auto" learns it, and None
        judges each time point alone.
    random_state
        The seed. None takes one from NumPy.
    n_jobs
        The number of threads, which never changes a result. None takes all cores.
    device
        "cpu" or "cuda".
    **options
        The other options of `nce states`, such as `channels`, `epochs` and `method`.

    Attributes
    ----------
    segment_accuracy_ : float
        How often the network names the segment of a held-out time point.
    chance_accuracy_ : float
        How often a guess would.
    channels_ : list of str
        The channels that were used.
    n_states_ : int
        The number of states that was given or chosen.
    converged_ : bool
        Whether the fit converged.
    model_ : Model
        All that the library returned.
    """

    @takes_options("states", "k", "components")
    def __init__(
        self,
        n_states: int | range | tuple[int, int] = 2,
        *,
        rate: float | None = None,
        band: tuple[float, float] | str | None = "auto",
        segment: float | None = None,
        n_components: int = 20,
        dwell: float | str | None = "auto",
        random_state: Any = 1,
        n_jobs: int | None = None,
        device: str = "cpu",
        **options: Any,
    ) -> None:
        self.n_states = n_states
        self.rate = rate
        self.band = band
        self.segment = segment
        self.n_components = n_components
        self.dwell = dwell
        self.__dict__ |= options
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.device = device

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    def _open(self, call: Call, X: Any, reset: bool) -> tuple[list[Pointer], int]:
        """The recordings, and how many of their samples have no rate."""
        recordings, unrated = [], 0
        for i, one in enumerate(X if _is_several(X) else [X]):
            name = f"X[{i}]" if _is_several(X) else "X"
            if is_path(one) and not _is_own_format(one):
                call.input(one)
                recordings.append(_of_raw(call, str(one), _read_by_mne(str(one))))
            elif is_path(one):
                recordings.append(
                    call.make(
                        "recording",
                        io.nce_read_recording,
                        call.input(one),
                        ffi.NULL,
                        self.rate or 0,
                    )
                )
            elif _is_raw(one):
                recordings.append(_of_raw(call, name, one))
            else:
                first = reset and i == 0
                rows = self._rows(
                    one,
                    first,
                    ensure_all_finite=False,
                    ensure_min_samples=1 + first,
                    ensure_min_features=1 + first,
                )
                names = (
                    getattr(one, "columns", None)
                    if hasattr(self, "feature_names_in_") or not hasattr(self, "n_features_in_")
                    else None
                )
                recordings.append(_of_array(call, name, rows, names, self.rate or 1))
                unrated += 0 if self.rate else len(rows)
        return recordings, unrated

    def _times(self, unrated: int) -> dict[str, Any]:
        is_usual = isinstance(self.band, str) and self.band == "auto"
        if unrated and not is_usual and self.band is not None:
            raise UsageError("a band needs the rate of the samples")
        return {
            "band": "none" if unrated or self.band is None else self.band,
            "segment": self.segment or min(SEGMENT_SAMPLES, unrated / FEWEST_SEGMENTS) or None,
            "dwell": "none" if self.dwell is None else self.dwell,
        }

    def _take(self, entries: Entries) -> Self:
        self.channels_, self.n_states_ = entries["channels"], int(entries["k"])
        self.segment_accuracy_ = entries["segment_accuracy"]
        self.chance_accuracy_ = entries["chance_accuracy"]
        self._n_features_out = int(entries["components"])
        return super()._take(entries)

    def fit(self, X: Any, y: Any = None) -> Self:
        """Learns the features and the states of X. `y` is ignored."""
        for stale in ("n_features_in_", "feature_names_in_"):
            self.__dict__.pop(stale, None)
        with self._fitting() as call:
            recordings, unrated = self._open(call, X, reset=True)
            options = call.own(lib.nce_states_options_new(), lib.nce_states_options_free)
            values = vars(self) | self._times(unrated)
            set_options(call, options, "states", values, k="n_states", components="n_components")
            return self._run(call, lib.nce_states, options, recordings, len(recordings))

    def describe(self, X: Any, *, features: bool = False) -> Entries:
        """Gives a dictionary with each sample's `time`, `cluster` and `posterior`.

        It also has `shares`, `dwell_seconds`, `transitions`, `entropy` and `lag1_correlation`,
        for each recording and then for all together. Each state has a row of `power`, by channel,
        and one of `spectra`, at the `frequencies`. `features=True` adds the components.
        """
        check_is_fitted(self)
        with self._predicting() as call:
            recordings, _ = self._open(call, X, reset=False)
            fit = call.result(self.model_.entries)
            return call.run(lib.nce_predict_states, fit, recordings, len(recordings), features)

    def transform(self, X: Any) -> Any:
        """Gives an array of samples x components, with NaN for a sample that was left out."""
        return self.describe(X, features=True)["features"]

    def predict(self, X: Any) -> Any:
        """Gives each sample's state, or -1 if it was left out."""
        return labels_of(self.describe(X))

    def fit_predict(self, X: Any, y: Any = None) -> Any:
        """Learns the states of X, and gives that of each sample."""
        return self.fit(X).predict(X)

    def predict_proba(self, X: Any) -> Any:
        """Gives each sample's probability of each state."""
        return self.describe(X)["posterior"]

    def plot(self, path: FilePath | None = None, *, X: Any) -> Plot:
        """Draws the states of X along time, with their power by channel and their spectra."""
        rows = self.describe(X)
        return self.model_._plot(lambda call, fit: (ffi.NULL, call.result(rows)), path)
