"""Time-contrastive learning, and the states of a recording."""

import warnings
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from nce._errors import FitWarning, InputError, UsageError
from nce._estimator import Estimator, labels_of
from nce._library import Call, Entries, FilePath, Pointer, ffi, io, lib
from nce._model import Plot
from nce._options import set_options, takes_options
from nce._recordings import (
    draw_heads,
    is_own_format,
    is_raw,
    is_several,
    of_array,
    of_raw,
    read_by_mne,
)
from nce._tables import is_path

SEGMENT_SAMPLES, FEWEST_SEGMENTS = 512, 5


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
        The other options of `nce states`, such as `channels`, `scale`, `delays` and `method`.

    Attributes
    ----------
    segment_accuracy_ : float
        How often the network names the segment of a held-out time point.
    chance_accuracy_ : float
        How often a guess would.
    channels_ : list of str
        The channels that were used.
    n_states_ : int
        The number of states that was given or chosen. It is 1 if none carry over to stretches that
        the fit did not see.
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
        given = list(X) if is_several(X) else [X]
        raws = [
            read_by_mne(str(one)) if is_path(one) and not is_own_format(one) else one
            for one in given
        ]
        if reset:
            self._bads = {bad for raw in raws if is_raw(raw) for bad in raw.info["bads"]}
        for i, (one, raw) in enumerate(zip(given, raws, strict=True)):
            name = f"X[{i}]" if is_several(X) else "X"
            if raw is not one:
                call.input(one)
                name = str(one)
            if is_raw(raw):
                recordings.append(of_raw(call, name, raw, getattr(self, "_bads", set())))
                self._name_bads(name, raw.info["bads"], reset)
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
                recordings.append(of_array(call, name, rows, names, self.rate or 1))
                unrated += 0 if self.rate else len(rows)
        return recordings, unrated

    def _name_bads(self, name: str, bads: list[str], fitting: bool) -> None:
        if fitting and bads:
            warnings.warn(f"left out of {name}, as marked bad: {', '.join(bads)}", FitWarning, 4)
        if not fitting and (needed := [bad for bad in bads if bad in self.channels_]):
            raise InputError(f"{name} marks '{needed[0]}' as bad, and the model needs it")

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

        It also has `shares`, `dwell_seconds`, `switching_rates`, `transitions`, `entropy` and
        `lag1_correlation`, for each recording and then for all together. `only_in` has the number
        of the one recording in which a state lives, or NaN. Each state has a row of `power`, by
        channel, and one of `spectra`, at the `frequencies`.
        `features=True` adds the components.
        """
        check_is_fitted(self)
        with self._predicting() as call:
            recordings, _ = self._open(call, X, reset=False)
            fit = call.result(self.model_.entries)
            return call.run(lib.nce_predict_states, fit, recordings, len(recordings), features)

    def occupancy(self, X: Any) -> pd.DataFrame:
        """Gives a row for each recording and state, for group statistics.

        Its `occupancy` is the share of the time, its `lifetime` the mean visit in seconds, and its
        `switching_rate` the number of visits in a second.
        """
        found = self.describe(X)
        table = {
            "file": np.repeat(found["recordings"], self.n_states_),
            "state": np.tile(np.arange(self.n_states_), len(found["recordings"])),
            "occupancy": found["shares"][:-1].ravel(),
            "lifetime": found["dwell_seconds"][:-1].ravel(),
            "switching_rate": found["switching_rates"][:-1].ravel(),
        }
        return pd.DataFrame(table)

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

    def plot_heads(self, path: FilePath | None = None, *, X: Any) -> Any:
        """Draws each state's power as a head map, by MNE, and gives Matplotlib's figure.

        The sensors' places are those of X's first recording: a `Raw`, or a file that MNE reads.
        """
        found, first = self.describe(X), X[0] if is_several(X) else X
        if not (is_raw(first) or is_path(first)):
            raise UsageError("an array does not have the sensors' places: give a Raw")
        if len(states := np.flatnonzero(found["shares"][-1])) < 2:
            raise UsageError("X has fewer than two states, so there is nothing to compare")
        info = (first if is_raw(first) else read_by_mne(str(first))).info
        mean = found["shares"][-1] @ found["power"]
        figure = draw_heads(info, self.channels_, states, found["power"][states] / mean)
        if path is not None:
            figure.savefig(path)
        return figure
