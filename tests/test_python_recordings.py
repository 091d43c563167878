"""TimeContrastive on MNE's recordings, and ICA's sources."""

import mne
import numpy as np
import pytest
from support import refusal, shared
from test_states import RATE, two_states, write_edf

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
    values = mne.io.read_raw(path, verbose="error").get_data(model.channels_)
    expected = values[:, model.predict(path) >= 0].var(1)
    assert model.describe(path)["power"][0] == pytest.approx(expected, rel=1e-3, abs=0)


def test_transform_gives_the_sources(rng):
    sources = np.c_[rng.laplace(size=2000), rng.uniform(size=2000)]
    rows = sources @ [[1, 2], [3, -1]] + 50
    found = nce.fit(rows, "ica").transform(rows[:500])
    assert np.abs(np.corrcoef(sources[:500].T, found.T)[:2, 2:]).max(1).min() > 0.99
