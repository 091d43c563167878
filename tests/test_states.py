"""nce states: on simulated recordings, whose truth is known, and on real EEG."""

import json
import re
from itertools import groupby
from pathlib import Path

import edfio
import mne
import numpy as np
import pandas as pd
import pytest
from PIL import Image
from scipy import signal
from sklearn.decomposition import FastICA
from support import BUILD, refusal, report, run, save, save_csv, shared, warns

from experiments import brain, signals, states

RATE, SECONDS = 128, 80
NAMES = ["Fz", "Cz", "Pz", "Oz", "C3", "C4"]
QUICK = ["-k2", "--epochs=8", "--components=8", "--restarts=2"]
ARRAY = [*QUICK, f"--rate={RATE}"]


def two_states(rng, rate=RATE):
    """Every 10 s, the one half of the sources takes over from the other."""
    truth = np.arange(SECONDS * rate) // (10 * rate) % 2
    sizes = np.array([[8, 8, 8, 1, 1, 1], [1, 1, 1, 8, 8, 8]])[truth]
    mixing = np.random.default_rng(1).normal(size=(6, 6))
    return signals.rhythms(rng, len(truth), 6, rate) * sizes @ mixing, truth


def write_edf(name, values, names=NAMES, rate=RATE, unit="uV", more=(), notes=None):
    channels = [
        edfio.EdfSignal(column, rate, label=label, physical_dimension=unit)
        for label, column in zip(names, values.T, strict=True)
    ]
    edfio.Edf([*channels, *more], annotations=notes).write(name)
    return name


def read_rows(name):
    return np.genfromtxt(
        name,
        delimiter=",",
        names=True,
        dtype=None,
        encoding="utf8",
        converters={"cluster": lambda text: float(text or "nan")},
    )


def read_notes(samples):
    states = np.full(samples, np.nan)
    for note in mne.read_annotations("states.txt"):
        first, length = round(note["onset"] * RATE), round(note["duration"] * RATE)
        states[first : first + length] = note["description"].removeprefix("state_")
    return states


def labelled(*words):
    result = report("states", *words, "--assignments=rows.csv")
    return result, read_rows("rows.csv")


def wrong(states, truth):
    used = ~np.isnan(states)
    share = np.mean(states[used] != truth[used])
    return min(share, 1 - share)


@pytest.fixture
def values(rng):
    values, truth = two_states(rng)
    save("x.npy", values)
    save("truth.npy", truth)
    return values


def test_the_report_agrees_with_the_assignments(values):
    halves = [save("a.npy", values[:6400]), save("b.npy", values[6400:])]
    result, rows = labelled(*halves, *ARRAY, "--truth=truth.npy", "--occupancy=table.csv")
    assert Path("rows.csv").read_text().startswith("file,time,cluster,p0,p1\n")
    assert list(rows["file_"]) == ["a.npy"] * 6400 + ["b.npy"] * 3840
    assert np.allclose(rows["time"], np.r_[:6400, :3840] / RATE)
    assert result["errors"] == round(wrong(rows["cluster"], np.load("truth.npy")) * len(rows))
    assert result["errors"] < 0.03 * len(rows)
    assert result["estimated_errors"] == pytest.approx(np.minimum(rows["p0"], rows["p1"]).sum())
    assert result["states"][0]["share"] >= result["states"][1]["share"]
    assert result["chance_accuracy"] == 1 / 32, "a fifth of the 40 segments is unseen"
    table = pd.read_csv("table.csv").set_index(["file", "state"])
    assert result["warnings"] == []
    for part, own in zip(result["files"], (rows[:6400], rows[6400:]), strict=True):
        visits = np.array([(state, len(list(run))) for state, run in groupby(own["cluster"])])
        shares = np.bincount(own["cluster"].astype(int)) / len(own)
        for state, found in enumerate(part["states"]):
            assert found["share"] == pytest.approx(shares[state])
            dwell = visits[visits[:, 0] == state, 1].mean() / RATE
            assert found["dwell_seconds"] == pytest.approx(dwell)
            rate = sum(visits[:, 0] == state) / (len(own) / RATE)
            assert found["switching_rate"] == pytest.approx(rate)
            assert list(table.loc[part["file"], state]) == pytest.approx(
                [shares[state], dwell, rate]
            )
            assert part["transitions"][state][1 - state] == sum(visits[:-1, 0] == state)
        assert part["entropy"] == pytest.approx(-shares @ np.log2(shares))
        lagged = np.corrcoef(own["p0"][1:], own["p0"][:-1])[0, 1]
        assert part["lag1_correlation"] == pytest.approx(lagged)


@pytest.mark.parametrize(
    "option", ["--method=nce", "--method=gmm-iso", "--smooth=0.1", "--band=none", "--dwell=none"]
)
def test_predict_and_any_threads_give_the_same_bytes(values, option):
    words = ["states", "x.npy", *ARRAY, option]
    run(*words, "--threads=1", "-o", "one.json", "--assignments=fit.csv", "--features=fit.npy")
    run(*words, "--threads=3", "-o", "three.json")
    run("predict", "three.json", "x.npy", "--rate", RATE, "-o", "new.csv", "--features=new.npy")
    for a, b in [("one.json", "three.json"), ("fit.csv", "new.csv"), ("fit.npy", "new.npy")]:
        assert Path(a).read_bytes() == Path(b).read_bytes()


def test_predict_takes_another_rate_order_and_unit(values, rng):
    run("states", write_edf("x.edf", values), *QUICK, "-o", "model.json")
    new, truth = two_states(rng, 500)
    write_edf("new.edf", new[:, ::-1] / 1000, [n.upper() for n in NAMES[::-1]], 500, "mV")
    result = report("predict", "model.json", "new.edf", "--truth", save("new.npy", truth))
    assert result["errors"] < 0.05 * len(truth)
    assert result["warnings"] == []
    unnamed = report("predict", "model.json", save("v.npy", values / 1e6), "--rate", RATE)
    assert unnamed["states"][0]["share"] == pytest.approx(0.5, abs=0.02)
    assert warns(unnamed, "model's order")
    write_edf("less.edf", values[:, 1:], NAMES[1:])
    assert "less.edf has no channel 'Fz'" in refusal("predict", "model.json", "less.edf")
    write_edf("dead.edf", values * [1, 0, 1, 1, 1, 1])
    assert "'Cz' is flat" in refusal("predict", "model.json", "dead.edf")


def test_a_gain_changes_no_state(values):
    first = save("a.npy", values[:5120])
    plain = labelled(first, save("b.npy", values[5120:]), *ARRAY)[1]
    words = first, save("b.npy", 8 * values[5120:]), *ARRAY
    result, rows = labelled(*words)
    assert wrong(rows["cluster"], plain["cluster"]) < 0.001
    assert [state["only_in"] for state in result["states"]] == [None, None]


def test_recordings_that_are_not_scaled(values):
    words = save("a.npy", values[:5120]), save("b.npy", 8 * values[5120:]), *ARRAY, "--scale=none"
    result = report("states", *words, "-o", "model.json")
    assert "b.npy" in [state["only_in"] for state in result["states"]]
    assert "lives in only one recording: b.npy" in run("states", *words).stdout
    assert warns(
        report("predict", "model.json", save("v.npy", values / 1e6), "--rate", RATE), "unit"
    )


def test_a_loud_state_does_not_sway_a_recordings_size(rng):
    truths = [np.arange(30 * RATE) % (10 * RATE) < seconds * RATE for seconds in (1, 5, 9)]
    parts = [rng.normal(size=(len(one), 8)) * (1 + 2 * one[:, None]) for one in truths]
    files = (save(f"{i}.npy", part) for i, part in enumerate(parts))
    result = report("states", *files, *ARRAY, "--truth", save("t.npy", np.concatenate(truths)))
    assert result["errors"] < 0.03 * result["rows"]


def test_an_average_reference_is_part_of_the_model(values, rng):
    run("states", save("a.npy", values - values.mean(1, keepdims=True)), *ARRAY, "-o", "m.json")
    new = save("new.npy", values + 100 * rng.normal(size=(len(values), 1)))
    result = report("predict", "m.json", new, "--rate", RATE, "--truth=truth.npy")
    assert result["errors"] < 0.03 * len(values)


def test_a_given_dwell_picks_the_time_scale(rng):
    time = np.arange(240 * RATE)
    slow, fast = time // (30 * RATE) % 2, time // RATE % 2
    values = rng.normal(size=(len(time), 4)) * (1 + np.c_[slow, 1 - slow, 2 * fast, 2 - 2 * fast])
    words = save("x.npy", values), "-k2", "--rate", RATE, "--truth", save("t.npy", slow)
    assert report("states", *words, "--dwell=30")["errors"] < 0.03 * len(time)


def test_hum_at_the_edges_of_gaps_is_no_state(rng):
    time = np.arange(120 * 200)
    values = rng.normal(size=(len(time), 8)) + np.outer(
        10 * np.sin(time * np.pi / 2 + 1), rng.normal(size=8)
    )
    values[time % 603 < 100] = np.nan
    assert report("states", save("x.npy", values), "-k2", "--rate=200")["k"] == 1


def test_delays_tell_rhythms_apart(rng):
    values, truth = states.tones(rng, 6000, 8, 2)
    words = save("x.npy", values), *QUICK, "--rate=100", "--truth", save("truth.npy", truth)
    assert report("states", *words)["errors"] < 0.08 * len(truth)
    assert report("states", *words, "--delays=none")["errors"] > 0.3 * len(truth)


def test_a_heartbeat_is_no_state(rng):
    values, truth = states.networks(1)(rng, 6000, 16, 2)
    beats = np.convolve(np.arange(6000) % 83 == 0, [-1, 2, 5, 2, -1], "same")
    values += 60 * np.outer(beats, rng.normal(size=16))
    words = save("x.npy", values), *QUICK, "--rate=100", "--truth", save("truth.npy", truth)
    result = report("states", *words)
    assert result["spiky_sources"] == 1
    assert result["errors"] < 0.05 * len(truth)


@pytest.mark.parametrize("k", ["-k4", "-k2..3", "-k1..3"])
def test_noise_has_no_states(rng, k):
    words = save("x.npy", rng.normal(size=(20 * RATE, 12))), "--rate", RATE, k
    result = report("states", *words, "--plot=p.png", "-o", "model.json")
    assert (result["k"], result["estimated_errors"]) == (1, None)
    assert warns(result, "there are no states")
    assert Image.open("p.png").height < 200
    assert len(report("predict", "model.json", *words[:3])["states"]) == 1


@pytest.mark.slow
@pytest.mark.parametrize("family", states.FAMILIES)
def test_no_fit_is_silently_wrong(family):
    found = list(states.study(BUILD, states.FAMILIES[family], states.SIZES[1:4], 2))
    assert found.count("wrong") == 0
    assert found.count("refused") <= 2


def test_smoothing_is_a_moving_mean(values):
    run("states", "x.npy", *ARRAY, "--features=plain.npy")
    run("states", "x.npy", *ARRAY, "--features=smooth.npy", "--smooth=0.125")
    plain, window = np.load("plain.npy"), np.ones(17)
    counts = np.convolve(np.ones(len(plain)), window, "same")
    expected = np.array([np.convolve(column, window, "same") / counts for column in plain.T]).T
    assert np.allclose(np.load("smooth.npy"), expected, atol=1e-5)


def test_lost_rank_units_and_offsets(values, rng):
    wide = values @ rng.normal(size=(6, 20))
    wide -= wide.mean(1, keepdims=True)
    save("wide.npy", ((wide + 1e4) * np.tile([1e-15, 1e5], 10)).T)
    result = report("states", "wide.npy", *ARRAY, "--truth=truth.npy")
    assert result["signal_rank"] == result["dimensions"] == 6
    assert result["errors"] < 0.03 * len(values)


def test_channels_are_matched_picked_and_left_out(values, rng):
    more = [
        edfio.EdfSignal(rng.normal(size=len(values)), RATE, label="Status"),
        edfio.EdfSignal(rng.normal(size=SECONDS), 1, label="Breath"),
        edfio.EdfSignal(np.zeros(len(values)), RATE, label="Loose"),
    ]
    own = edfio.EdfSignal(rng.normal(size=len(values)), RATE, label="T7")
    files = (
        write_edf("a.edf", values, more=[*more, own]),
        write_edf("b.edf", values[:, ::-1], [f"{n}." for n in NAMES[::-1]], more=more),
    )
    result, rows = labelled(*files, *QUICK)
    assert result["channels"] == NAMES
    assert result["dropped_channels"] == ["Status", "Breath", "Loose", "T7"]
    assert warns(result, "absent from b.edf: T7")
    assert np.allclose(*rows["p0"].reshape(2, -1), atol=1e-3)
    chosen = report("states", "a.edf", *QUICK, "--channels=*z, status", "--drop=cz")
    assert chosen["channels"] == ["Fz", "Pz", "Oz", "Status"]
    assert "a.edf has no channel 'T8'" in refusal("states", "a.edf", *QUICK, "--drop=T8")


def test_only_the_brain_is_taken_and_a_still_sensor_blanks_nothing(values, rng):
    oxygen = np.repeat(rng.integers(93, 99, SECONDS // 5), 5 * RATE).astype(float)
    more = [
        edfio.EdfSignal(rng.normal(size=len(values)), RATE, label=label, physical_dimension=unit)
        for label, unit in [("ECG II", "mV"), ("EOG(L)", "uV"), ("Airflow", ""), ("Belt", "Ohm")]
    ]
    more.append(edfio.EdfSignal(oxygen, RATE, label="Finger", physical_dimension="uV"))
    result = report("states", write_edf("x.edf", values, more=more), *QUICK)
    assert result["channels"] == NAMES
    assert all(warns(result, one.label) for one in more)
    assert result["files"][0]["left_out"] == 0
    assert "ECG II" in report("states", "x.edf", *QUICK, "--channels=*z,ECG II")["channels"]


def test_a_sleep_montage_keeps_its_eeg(values):
    names = ["F4-M1", "C4-M1", "O2-M1", "E1-M2", "LAT", "Sensor"]
    result = report("states", write_edf("x.edf", values, names, unit="uv"), *QUICK)
    assert result["channels"] == names[:3]


def test_files_that_were_not_closed_or_repeat_a_name_are_read_as_by_mne(values):
    whole = Path(write_edf("x.edf", values, ["T8", "Cz", "T8", "Oz", "C3", "T8"])).read_bytes()
    Path("x.edf").write_bytes(whole[:-100])
    result, raw = report("states", "x.edf", *QUICK), mne.io.read_raw_edf("x.edf", verbose="error")
    assert (result["channels"], result["rows"]) == (raw.ch_names, raw.n_times)
    assert warns(result, "not closed cleanly")


def test_the_band_shrinks_to_a_low_rate(values):
    result = report("states", "x.npy", *QUICK, "--rate=50", "--truth=truth.npy")
    assert result["band_high"] < 25
    assert result["errors"] < 0.03 * len(values)


def test_power_and_spectra_are_those_of_each_states_samples(rng):
    time = np.arange(SECONDS * RATE)
    truth = time % (20 * RATE) >= 12 * RATE
    values = signals.rhythms(rng, len(time), 6, RATE) * [1, 2, 3, 4, 5, 6]
    values[:, 3] += 20 * truth * np.sin(2 * np.pi * 10 * time / RATE)
    result = report("states", save("x.npy", values), *ARRAY)
    for state, found in enumerate(result["states"]):
        own = values[truth == state]
        assert found["power"] == pytest.approx(own.var(0), rel=0.15)
    frequencies, welch = signal.welch(own / values.std(0), RATE, nperseg=RATE * 3 // 4, axis=0)
    expected = np.interp(result["frequencies"], frequencies, welch.mean(1))
    assert result["frequencies"][np.argmax(found["spectrum"])] == 10
    assert np.abs(found["spectrum"] - expected).sum() < 0.15 * expected.sum()


def test_faulty_spans_are_left_out_and_reach_no_neighbour(values):
    values[1000:1100] = 0
    values[5000:5150, 2] = 7  # one channel alone costs no sample
    notes = [edfio.EdfAnnotation(20, 2.5, "BAD_blink"), edfio.EdfAnnotation(30, 5, "task")]
    values[2560:2880] *= 30
    outputs = "-o", "model.json", "--features=first.npy"
    result, rows = labelled(write_edf("x.edf", values, notes=notes), *QUICK, *outputs)
    out = np.flatnonzero(np.isnan(rows["cluster"]))
    assert list(out) == list(np.r_[1000:1100, 2560:2880])
    assert result["files"][0]["left_out"] == len(out)
    assert warns(result, "2.5 s annotated as bad")
    assert wrong(rows["cluster"], np.load("truth.npy")) < 0.03
    values[2560:2880] = values[2560:2880][
        ::-1
    ]  # the file's range stays, and so do the other digits
    run("predict", "model.json", write_edf("x.edf", values, notes=notes), "--features=second.npy")
    assert np.allclose(np.load("second.npy"), np.load("first.npy"), atol=1e-3, equal_nan=True)


def test_a_table_with_times_and_missing_values(values):
    values[300:310, 1] = values[330, 4] = np.nan
    save_csv("x.csv", time=np.arange(len(values)) / RATE, **dict(zip(NAMES, values.T, strict=True)))
    result, rows = labelled("x.csv", *ARRAY, "--features=f.npy")
    assert result["channels"] == NAMES
    assert list(np.flatnonzero(np.isnan(rows["cluster"]))) == list(range(300, 331))
    assert (np.isnan(np.load("f.npy")[:, 0]) == np.isnan(rows["cluster"])).all()


def test_scattered_missing_values_cost_no_channel(values):
    values[::150, 3] = np.nan
    result = report("states", save("x.npy", values), *ARRAY)
    assert result["dropped_channels"] == []
    assert result["files"][0]["left_out"] == len(values[::150]) + len(values) % 150 - 1


def test_a_discontinuous_file_keeps_its_times(values):
    whole = Path(write_edf("x.edf", values, notes=[edfio.EdfAnnotation(91, 1, "bad")])).read_bytes()
    for second in range(SECONDS - 1, 39, -1):
        whole = whole.replace(b"+%d\x14\x14" % second, b"+%d\x14\x14" % (second + 15))
    Path("x.edf").write_bytes(whole.replace(b"EDF+C", b"EDF+D"))
    _, rows = labelled("x.edf", *QUICK, "--annotations=states.txt")
    assert np.allclose(rows["time"], np.r_[: 40 * RATE, 55 * RATE : 95 * RATE] / RATE)
    assert list(rows["time"][np.isnan(rows["cluster"])][[0, -1]]) == [91, 92 - 1 / RATE]
    assert np.array_equal(read_notes(len(values)), rows["cluster"], equal_nan=True)  # MNE joins


def test_mne_reads_the_states(values):
    values[700:900] = 0
    halves = [save("a.npy", values[:6400]), save("b.npy", values[6400:])]
    _, rows = labelled(*halves, *ARRAY, "--annotations=states.txt")
    assert np.array_equal(read_notes(len(values)), rows["cluster"], equal_nan=True)


def test_a_doubtful_network_says_so(rng):
    noise = rng.normal(size=(SECONDS * RATE, 6))
    words = save("x.npy", noise), "-k2", "--rate", RATE, "--dwell=none"
    assert warns(report("states", *words), "of chance")
    drift = 30 * np.repeat(rng.normal(size=(40, 6)), 2 * RATE, 0)
    assert warns(
        report("states", save("x.npy", noise + drift), *ARRAY, "--band=none"), "suspiciously"
    )


@pytest.mark.parametrize(
    ("words", "status", "message"),
    [
        ("x.npy -k2", 2, "--rate"),
        ("x.npy -k2 --rate=0", 2, "above 0"),
        ("x.npy -k2 --rate=50 --band=4..30", 1, "x.npy is sampled at 50 Hz"),
        ("x.npy -k2 --rate=128 --dwell=-1", 2, "dwell"),
        ("x.npy -k2 --rate=128 --band=30..4", 2, "must rise"),
        ("x.npy -k2 --rate=128 --band=4-30", 2, "0.5..40"),
        ("x.npy -k2 --rate=128 --segment=60", 1, "too short for segments of 60 s"),
        ("x.npy -k2 --rate=128 --segment=0.01", 2, "2 time points"),
        ("x.npy -k2 --rate=128 --channels=x1", 1, "two or more"),
        ("x.npy -k2 --rate=128 --delays=17", 2, "16 delays"),
        ("x.npy -k2 --rate=128 --scale=each", 2, "recording or none"),
        ("x.npy -k2 --rate=128 --layers=9", 2, "8 layers"),
        ("x.npy -k2 --rate=128 --annotations=a.csv", 2, "milliseconds"),
        ("x.npy -k2 --rate=128 --features=x.npy", 2, "is an input"),
        ("x.npy truth.npy -k2 --rate=128", 1, "no names to match"),
    ],
)
def test_refusals(values, words, status, message):
    assert message in refusal("states", *words.split(), status=status)


def test_a_damaged_model_is_refused(values):
    run("states", "x.npy", *ARRAY, "-o", "model.json")
    model = json.loads(Path("model.json").read_text())
    keys = "channel_gains whitening network rate band_low layers lines centre chain"
    for key in f"{keys} delays delay_axes state_filters".split():
        Path("bad.json").write_text(json.dumps(model | {key: [1.0, 2.0]}))
        assert "bad.json" in refusal("predict", "bad.json", "x.npy", "--rate", RATE)


@pytest.mark.heavy
def test_the_experiment_draws_its_plots(values, capsys):
    brain.run(BUILD, [write_edf("x.edf", values), *QUICK[1:]], Path())
    own, surrogate = re.search(r"nce +(\S+) +(\S+)", capsys.readouterr().out).groups()
    assert float(own) > float(surrogate)
    picture = Image.open("states-2-nce.png")
    strip = [picture.getpixel((120 + 1340 * (2 * piece + 1) // 16, 148)) for piece in range(8)]
    assert strip == strip[:2] * 4
    assert set(strip) == {(0, 0x72, 0xB2), (0xE6, 0x9F, 0)}


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("SC4001EC-Hypnogram", "only annotations"),
        ("test_reduced", "too short"),
        ("test_subsecond", "two or more"),
        ("test_utf8", "two or more"),
    ],
)
def test_files_that_cannot_be_used(name, cause):
    message = refusal("states", shared(f"formats/edf/{name}.edf"), "-k2")
    assert name in message
    assert cause in message


def test_a_short_recording_is_doubted():
    assert warns(report("states", shared("formats/edf/test_utf8_annotations.edf"), *QUICK), "only")


@pytest.mark.slow
def test_components_beat_linear_ica(rng):
    sources = signals.modulate(rng, signals.rhythms(rng, 1200 * RATE, 8, RATE), 5 * RATE)
    mixed = signals.nonlinear_mixture(rng, sources, 2)
    run(
        "states",
        save("x.npy", mixed),
        "-k1",
        "--rate",
        RATE,
        "--delays=none",
        "--features=found.npy",
    )
    ours = signals.mean_correlation(np.load("found.npy"), abs(sources))
    linear = signals.mean_correlation(
        abs(FastICA(random_state=0).fit_transform(mixed)), abs(sources)
    )
    print(f"components {ours:.3f}, FastICA {linear:.3f}")
    assert ours > max(linear, 0.9)
