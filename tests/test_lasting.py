"""States that last, beside hmmlearn: simulations, dipoles in real MEG, and eyes open or closed."""

import mne
import numpy as np
import pytest
from hmmlearn.hmm import GaussianHMM
from scipy import signal
from scipy.optimize import linear_sum_assignment
from sklearn.decomposition import PCA
from sklearn.metrics.cluster import contingency_matrix
from support import BUILD, report, save, shared

from experiments import signals, states
from experiments.states import is_honest

pytestmark = pytest.mark.slow


def judge(*words):
    result = report("states", *words, "--truth=truth.npy")
    used = np.sum(result["confusion"]["counts"])
    return result, result["errors"] / used, result["estimated_errors"] / used


def five_seeds(*words):
    """The shares of actual and of estimated errors."""
    return np.array([judge(*words, "--seed", seed)[1:] for seed in range(1, 6)]).T


def by_hmm(rows, truth, delays, components):
    """The median share that a Gaussian HMM gets wrong, with so many delays on each side."""
    rows = np.hstack([np.roll(rows, shift, 0) for shift in range(-delays, delays + 1)])
    rows = PCA(min(components, rows.shape[1]), whiten=True, random_state=0).fit_transform(rows)
    found = []
    for seed in range(3):
        model = GaussianHMM(truth.max() + 1, "full", n_iter=40, tol=1, random_state=seed)
        counts = contingency_matrix(truth, model.fit(rows).predict(rows))
        found.append(1 - counts[linear_sum_assignment(-counts)].sum() / len(truth))
    return np.median(found)


@pytest.mark.parametrize(("dwell", "seconds"), [(0.1, 300), (3, 600), (60, 3600)])
def test_the_time_scale_is_learned(rng, dwell, seconds):
    values, truth = signals.lasting_states(rng, seconds, dwell)
    save("truth.npy", truth)
    words = save("x.npy", values), "--rate=128", "-k3"
    result, wrong, estimated = judge(*words)
    found = np.mean([state["dwell_seconds"] for state in result["states"]])
    ratio = found / (seconds / (1 + np.count_nonzero(np.diff(truth))))
    alone = judge(*words, "--dwell=none")[1]
    print(f"{dwell} s: {wrong:.4f} ({estimated:.4f}), alone {alone:.4f}, dwell x {ratio:.2f}")
    assert wrong < alone
    assert is_honest(wrong, estimated)
    assert 1 / 1.5 < ratio < 1.5
    assert result["segment_seconds"] == 2


def test_a_range_allows_for_points_that_are_alike(rng):
    values, _ = signals.lasting_states(rng, 240, 3)
    assert report("states", save("x.npy", values), "--rate=128", "-k1..5")["k"] == 3


def test_white_noise_has_no_states(rng):
    words = save("x.npy", rng.normal(size=(128 * 120, 32))), "--rate=128"
    assert report("states", *words, "-k1..3")["k"] == 1


@pytest.mark.parametrize("seconds", [20, 300])
@pytest.mark.parametrize("family", ["white noise", "noise with a drift"])
def test_noise_has_no_states_in_19_of_20_runs(family, seconds):
    found = states.study(BUILD, states.FAMILIES[family], [(seconds, 16, 4)], 20)
    assert list(found).count("right") >= 19


@pytest.mark.parametrize(
    ("name", "files", "limit"),
    [
        ("gain", ["gain_a", "gain_b"], 0.03),
        ("rhythms", ["rhythms"], 0.02),
        ("brief", ["brief"], 0.12),
    ],
)
def test_hard_cases_beside_hmmlearn(name, files, limit):
    """Both see the same band."""
    paths = [shared(f"../cases/signals/{file}.npy") for file in files]
    truth = np.load(shared(f"../cases/signals/{name}_truth.npy"))
    save("truth.npy", truth)
    wrong, estimated = five_seeds(*paths, "--rate=100", "-k", truth.max() + 1)
    rows = np.vstack([one / one.std() for one in (np.load(path).astype(float) for path in paths)])
    band = signal.firwin(101, [4, 30], window="hann", pass_zero=False, fs=100)
    rows = signal.fftconvolve(rows, band[:, None], "same", 0)
    peers = by_hmm(rows, truth, 0, 64), by_hmm(rows, truth, 3, 16)
    print(f"{name}: {np.median(wrong):.4f} ({np.median(estimated):.4f}), hmmlearn {peers}")
    assert np.median(wrong) < min(limit, min(peers) + 0.01)
    assert wrong.max() < 2 * limit
    assert is_honest(np.median(wrong), np.median(estimated))


def plant_dipoles(rng, raw, background):
    """Three states of 200 ms. Each has a dipole, with the gradiometers' power in its band."""
    rate, is_grad = raw.info["sfreq"], np.array(raw.get_channel_types()) == "grad"
    truth = signals.markov_states(rng, len(background), 0.2 * rate, 3)
    places = np.array([[0, -0.055, 0.03], [0.04, 0, 0.045], [-0.05, 0.02, 0.03]])
    moments = np.cross(places, rng.normal(size=(3, 3)))
    moments /= np.linalg.norm(moments, axis=1, keepdims=True)
    centre = np.array([0, 0, 0.04])
    dipoles = mne.Dipole(np.arange(3.0), places + centre, np.ones(3), moments, np.ones(3))
    sphere = mne.make_sphere_model(centre, None)
    fields = mne.make_forward_dipole(dipoles, sphere, raw.info)[0]["sol"]["data"].T
    values = background.copy()
    for state, (low, field) in enumerate(zip((8, 18, 12), fields, strict=True)):
        band = signal.butter(3, [low, low + 4], "band", fs=rate, output="sos")
        source = signal.sosfiltfilt(band, rng.normal(size=len(truth)))
        power = signal.sosfiltfilt(band, background[: raw.n_times, is_grad], 0).var(0).sum()
        source *= np.sqrt(power / np.sum(field[is_grad] ** 2)) / source.std()
        values += np.outer(source * (truth == state), field)
    return mne.io.RawArray(values.T, raw.info).apply_proj().get_data().T, truth


@pytest.mark.parametrize("copies", [0, 8])
def test_dipoles_in_real_meg(rng, copies):
    mne.set_log_level("error")
    raw = mne.io.read_raw_fif(shared("formats/fif/neuromag_raw.fif")).pick("meg")
    own, rate = raw.get_data().T, raw.info["sfreq"]
    own -= own.mean(0)
    parts = [signals.with_random_phases(rng, own) for _ in range(copies)] or [own]
    values, truth = plant_dipoles(rng, raw, np.vstack(parts))
    save("truth.npy", truth)
    wrong, estimated = five_seeds(save("x.npy", values), "--rate", rate, "-k3")
    band = mne.filter.filter_data(values.T, rate, 4, 30).T[::5]
    leading = PCA(64, random_state=0).fit_transform(band / band.std(0))
    peer = min(by_hmm(leading, truth[::5], 3, components) for components in (16, 32))
    print(f"{copies} copies: {wrong.round(3)} ({np.median(estimated):.3f}), hmmlearn {peer:.3f}")
    assert np.median(wrong) <= peer
    assert wrong.max() <= 2 * peer
    assert is_honest(np.median(wrong), np.median(estimated))


def eyes(subject):
    paths = [shared(f"brain/{subject}R0{number}.edf") for number in (1, 2)]
    return np.array(
        [mne.io.read_raw_edf(path, verbose=False).get_data().T[:9600] for path in paths]
    )


def alternate(subject):
    """The two runs in pieces of 10 s, which change between the edges of segments."""
    values = np.roll(eyes(subject).reshape(2, 6, 1600, 64).swapaxes(0, 1).reshape(-1, 64), 400, 0)
    truth = np.roll(np.arange(19200) // 1600 % 2, 400)
    save("truth.npy", truth)
    return values, truth, (save("x.npy", values), "--rate=160", "-k2")


@pytest.mark.parametrize(("subject", "limit"), [("S001", 0.007), ("S003", 0.112)])
def test_eyes_open_against_closed(subject, limit):
    values, truth, words = alternate(subject)
    wrong, estimated = np.median(five_seeds(*words), 1)
    peer = by_hmm(mne.filter.filter_data(values.T, 160, 4, 30, verbose="error").T, truth, 0, 30)
    alone = judge(*words, "--dwell=none")[1]
    print(f"{subject}: {wrong:.3f} ({estimated:.3f}), alone {alone:.3f}, hmmlearn {peer:.3f}")
    assert wrong <= limit
    assert wrong < min(peer, alone)


NO_ALPHA = pytest.mark.xfail(
    reason="10.8% are wrong for 1.6%: one piece has closed eyes and no alpha"
)


@pytest.mark.parametrize("subject", ["S001", pytest.param("S003", marks=NO_ALPHA)])
def test_the_estimate_for_eyes(subject):
    assert is_honest(*np.median(five_seeds(*alternate(subject)[2]), 1))


LATE_PIECE = pytest.mark.xfail(reason="4.6% and then 16%: the piece with no alpha is in the second")


@pytest.mark.parametrize(
    ("subject", "fitted"),
    [("S001", 0), ("S001", 1), pytest.param("S003", 0, marks=LATE_PIECE), ("S003", 1)],
)
def test_a_model_holds_for_the_other_halves_of_its_two_runs(subject, fitted):
    halves = eyes(subject).reshape(2, 2, 4800, 64)
    first, second = (
        [save(f"{run}{half}.npy", halves[run, half]) for run in (0, 1)]
        for half in (fitted, 1 - fitted)
    )
    save("truth.npy", np.arange(9600) // 4800)
    found = []
    for seed in range(1, 6):
        own = judge(*first, "--rate=160", "-k2", "--seed", seed, "-o", "m.json")[1]
        new = report("predict", "m.json", *second, "--rate=160", "--truth=truth.npy")["errors"]
        found.append((own, new / 9600))
    own, new = np.median(found, 0)
    print(f"{subject}: {own:.3f} in the fit, {new:.3f} on new halves")
    assert new < own + 0.05
