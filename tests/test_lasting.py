"""States that last: simulated Markov chains, and eyes open against closed."""

import mne
import numpy as np
import pytest
from hmmlearn.hmm import GaussianHMM
from sklearn.decomposition import PCA
from support import report, save, shared

from experiments import signals

pytestmark = pytest.mark.slow


def judge(*words):
    result = report("states", *words, "--truth=truth.npy")
    used = np.sum(result["confusion"]["counts"])
    return result, result["errors"] / used, result["estimated_errors"] / used


def is_honest(wrong, estimated, factor=3):
    return 1 / factor < estimated / wrong < factor or abs(estimated - wrong) < 0.01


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
    assert any("unclear" in warning for warning in report("states", *words, "-k2")["warnings"])


def gaussian_hmm(values, truth, seed):
    band = mne.filter.filter_data(values.T, 160, 4, 30, verbose="error").T
    rows = PCA(30, whiten=True).fit_transform(band)
    states = GaussianHMM(2, "full", n_iter=20, random_state=seed).fit(rows).predict(rows)
    return min(np.mean(states != truth), np.mean(states == truth))


@pytest.mark.parametrize(("subject", "limit", "factor"), [("S001", 0.025, 3), ("S003", 0.12, 6)])
def test_eyes_open_against_closed(subject, limit, factor):
    """The two runs alternate in pieces of 10 s, which change between the edges of segments.

    One piece of S003 has closed eyes and no alpha, which no estimate of the errors can know."""
    paths = [shared(f"brain/{subject}R0{number}.edf") for number in (1, 2)]
    runs = np.array([mne.io.read_raw_edf(path, verbose=False).get_data().T for path in paths])
    values = np.roll(runs[:, :9600].reshape(2, 6, 1600, 64).swapaxes(0, 1).reshape(-1, 64), 400, 0)
    truth = np.roll(np.arange(19200) // 1600 % 2, 400)
    save("truth.npy", truth)
    words = save("x.npy", values), "--rate=160", "-k2"
    wrong, estimated = np.median([judge(*words, "--seed", seed)[1:] for seed in range(1, 6)], 0)
    peer = np.median([gaussian_hmm(values, truth, seed) for seed in range(5)])
    alone = judge(*words, "--dwell=none")[1]
    print(f"{subject}: {wrong:.3f} ({estimated:.3f}), alone {alone:.3f}, hmmlearn {peer:.3f}")
    assert wrong <= limit
    assert wrong < min(peer, alone)
    assert is_honest(wrong, estimated, factor)
