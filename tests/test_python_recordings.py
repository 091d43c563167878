"""TimeContrastive on MNE's recordings, and ICA's sources."""

import pickle

import mne
import numpy as np
import pytest
from sklearn.base import clone
from support import refusal, shared
from test_states import NAMES, RATE, two_states, write_edf

import nce

pytestmark = pytest.mark.filterwarnings("ignore::nce.FitWarning")


def quick(**options):
    return nce.TimeContrastive(2, epochs=8, n_components=8, restarts=2, **options)


@pytest.mark.parametrize("unit", ["uV", "mV", "nV", ""])
def test_a_file_and_its_raw_give_the_same_states(rng, unit):
    path = write_edf("x.edf", two_states(rng)[0], unit=unit)
    raw = mne.io.read_raw_edf(path, verbose="error")
    for fitted, other in [(path, raw), (raw, path)]:
        model = quick().fit(fitted)
        assert model.predict_proba(other) == pytest.approx(model.predict_proba(fitted), abs=1e-3)


def test_fif_with_three_kinds_of_sensor(rng):
    values, truth = two_states(rng)
    kinds = ["mag", "grad", "eeg", "mag", "grad", "eeg", "ecg"]
    sizes = [1e-13, 1e-11, 1e-5] * 2 + [1e-3]
    rows = np.c_[values, rng.normal(size=len(values))] * sizes
    info = mne.create_info(list("abcdefg"), RATE, kinds)
    mne.io.RawArray(rows.T, info, verbose="error").save("x_raw.fif", verbose="error")
    model = quick().fit("x_raw.fif")
    assert model.channels_ == list("abcdef")
    assert abs(np.mean(model.predict("x_raw.fif") == truth) - 0.5) > 0.48
    assert 'nce.TimeContrastive(4).fit_predict("x_raw.fif")' in refusal(
        "states", "x_raw.fif", "-k2"
    )


@pytest.mark.parametrize(
    ("name", "segment"), [("ctf_meg", 0.05), ("kit_meg", 0.2), ("resting_eeg", None)]
)
def test_real_fif_files_have_the_power_of_mnes_values(name, segment):
    path = shared(f"formats/fif/{name}_raw.fif")
    model = nce.TimeContrastive(1, band=None, segment=segment, epochs=1).fit(path)
    raw = mne.io.read_raw(path, preload=True, verbose="error")
    values = raw.apply_proj(verbose="error").get_data(model.channels_)
    expected = values[:, model.predict(path) >= 0].var(1)
    assert model.describe(path)["power"][0] == pytest.approx(expected, rel=1e-3, abs=0)


def raw_of(values, names=NAMES):
    return mne.io.RawArray(values.T / 1e6, mne.create_info(names, RATE, "eeg"), verbose="error")


def test_pending_projectors_are_applied_to_a_copy(rng):
    values, truth = two_states(rng)
    pattern, time = rng.normal(size=6), np.arange(len(truth))
    artefact = 1000 * rng.normal(size=len(time)) * (time // (7 * RATE) % 2)
    raw = raw_of(values + np.outer(artefact, pattern))
    about = {"nrow": 1, "ncol": 6, "row_names": None, "col_names": NAMES, "data": pattern[None]}
    raw.add_proj(mne.Projection(data=about), verbose="error")
    assert abs(np.mean(quick().fit_predict(raw) == truth) - 0.5) > 0.48
    assert not raw.info["projs"][0]["active"]


def test_a_channel_that_is_bad_in_one_session_makes_no_state(rng):
    values, truth = two_states(rng)
    raws = [raw_of(half) for half in np.split(values, 2)]
    raws[0].info["bads"] = ["Oz"]
    for raw in raws:
        raw.set_eeg_reference(projection=True, verbose="error")
    assert abs(np.mean(quick().fit_predict(raws) == truth) - 0.5) > 0.47


def test_bad_channels_are_named(rng):
    raw = raw_of(two_states(rng)[0])
    raw.info["bads"] = ["Oz"]
    with pytest.warns(nce.FitWarning, match="marked bad: Oz"):
        assert "Oz" not in quick().fit(raw).channels_


def test_head_maps_show_where_the_power_is(rng):
    names = [*NAMES, "Fp1", "Fp2", "O1", "O2"]
    truth = np.arange(60 * RATE) // (5 * RATE) % 2
    values = rng.normal(size=(len(truth), 10))
    values[:, [3, 8, 9]] *= 1 + 3 * truth[:, None]
    raw = raw_of(values, names)
    model = quick().fit(raw)
    with pytest.raises(nce.UsageError, match="montage"):
        model.plot_heads(X=raw)
    figure = model.plot_heads("heads.png", X=raw.set_montage("standard_1020"))
    loud = model.predict(raw)[7 * RATE]
    back, front = np.array_split(figure.axes[loud].images[0].get_array(), 2)
    assert np.nanmean(back) > np.nanmean(front) + 0.3


def test_the_table_for_group_statistics(rng):
    values, _ = two_states(rng)
    parts = [values[: 40 * RATE], values[40 * RATE : 70 * RATE]]
    table = quick(rate=RATE).fit(parts).occupancy(parts)
    assert list(table.file) == ["X[0]", "X[0]", "X[1]", "X[1]"]
    assert sorted(table.occupancy) == pytest.approx([1 / 3, 0.5, 0.5, 2 / 3], abs=0.01)
    assert list(table.lifetime) == pytest.approx([10] * 4, abs=0.2)
    assert sorted(table.switching_rate) == pytest.approx([1 / 30, 0.05, 0.05, 2 / 30])


def test_a_pickle_from_before_a_parameter():
    model = quick()
    del model.dwell, model.scale
    model = pickle.loads(pickle.dumps(model))
    assert repr(model) == repr(quick())
    assert clone(model).dwell == "auto"


def test_transform_gives_the_sources(rng):
    sources = np.c_[rng.laplace(size=2000), rng.uniform(size=2000)]
    rows = sources @ [[1, 2], [3, -1]] + 50
    found = nce.fit(rows, "ica").transform(rows[:500])
    assert np.abs(np.corrcoef(sources[:500].T, found.T)[:2, 2:]).max(1).min() > 0.99
