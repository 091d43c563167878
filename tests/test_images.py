"""nce images, on small models. `make reproduce` measures those of the paper's size."""

import csv
import json
import os
import pty
import signal
import subprocess
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from scipy.signal import convolve2d, correlate2d
from scipy.special import gammaln
from support import NCE, refusal, report, run, shared, warns

from experiments import gabor

NETWORK = ["--patch-size=8", "--dimensions=18", "--units=20"]
FIELD = ["--model=mrf", "--patch-size=12", "--filter-size=3", "--whitening-size=3", "--units=4"]
MODELS = {"two": NETWORK, "three": [*NETWORK, "--layers=3"], "field": FIELD}


def leaves(rng, side=96):
    """Discs that hide each other, with a little grain."""
    y, x = np.indices((side, side))
    picture = np.full((side, side), 128.0)
    for _ in range(80):
        inside = np.hypot(x - rng.uniform(0, side), y - rng.uniform(0, side)) < rng.uniform(3, 15)
        picture[inside] = rng.uniform(30, 220)
    return (picture + rng.normal(0, 2, picture.shape)).astype(np.uint8)


@pytest.fixture
def folder(rng):
    Path("in/deeper").mkdir(parents=True)
    for name in ["a.png", "b.PNG", "c.jpg", "deeper/d.png", "deeper/e.png"]:
        Image.fromarray(leaves(rng)).save(f"in/{name}")
    return "in"


def learn(folder, options, *more):
    patches = 30000 if options is FIELD else 500000
    return report("images", folder, *options, "--patches", patches, "-o", "m.json", *more)


def densities(path):
    rows = csv.DictReader(run("predict", "m.json", path).stdout.splitlines())
    return {Path(row["file"]).name: float(row["log_density"] or "nan") for row in rows}


def threshold(u):
    return 0.25 * np.log(np.cosh(2 * u)) + 0.5 * u + 0.17


def standardized(x):
    return (x - x.mean()) / x.std()


def log_density(model, patch):
    """By the paper's formulas, from the model file."""
    theta, whitening, units = (
        np.array(model["theta"]),
        np.array(model["whitening"]),
        int(model["units"]),
    )
    if model["model"] == "mrf":
        x = standardized(correlate2d(patch, whitening.reshape(3, 3), "valid"))
        lines = theta[:-1].reshape(units, -1)
        total = sum(
            threshold(correlate2d(x, w[:-1].reshape(3, 3), "valid") + w[-1]).sum() for w in lines
        )
    else:
        x = standardized(whitening.reshape(-1, patch.size) @ (patch - patch.mean()).ravel())
        inputs, total = (theta[: units * x.size].reshape(units, -1) @ x) ** 2, 0
        for layer in theta[units * x.size : -1].reshape(-1, units + 1, units):
            terms = threshold(np.log1p(layer[:-1] @ inputs) + layer[-1])
            inputs, total = terms - threshold(-20), total + terms.sum()
    half = (x.size - 1) / 2
    return (
        total + theta[-1] - np.log(2 * np.pi**half) + gammaln(half) - (half - 0.5) * np.log(x.size)
    )


@pytest.mark.parametrize("name", MODELS)
def test_the_density_follows_the_papers_formulas(rng, folder, name):
    result = learn(folder, MODELS[name], "--plot=p.png")
    assert -0.6 < result["holdout_objective"] < 0
    assert (result["pictures"], result["holdout_pictures"], result["warnings"]) == (4, 1, [])
    patch = leaves(rng)[: result["patch_size"], : result["patch_size"]]
    Image.fromarray(patch).save("patch.png")
    expected = log_density(json.loads(Path("m.json").read_text()), patch.astype(float))
    assert densities("patch.png")["patch.png"] == pytest.approx(expected, abs=2e-3)


def test_exported_filters_act_on_pixels(rng, folder):
    learn(folder, NETWORK, "--filters=f.npz")
    arrays, model = np.load("f.npz"), json.loads(Path("m.json").read_text())
    patch = rng.normal(size=64)
    white = np.reshape(model["whitening"], (18, 64)) @ patch
    responses = np.reshape(model["theta"][:360], (20, 18)) @ (white - white.mean())
    assert arrays["filters"].shape == (20, 8, 8)
    assert arrays["filters"].reshape(20, 64) @ patch == pytest.approx(responses)
    assert arrays["pooling"].shape == (20, 20)
    assert arrays["pooling"].min() >= 0

    learn(folder, FIELD, "--filters=f.npz")
    model = json.loads(Path("m.json").read_text())
    both = convolve2d(
        np.reshape(model["theta"][:9], (3, 3)), np.reshape(model["whitening"], (3, 3))
    )
    assert np.load("f.npz")["filters"][0] == pytest.approx(both)


def test_whitening_keeps_the_variance_that_it_reports(rng):
    Path("in").mkdir()
    pictures = [leaves(rng) for _ in range(3)]
    for index, picture in enumerate(pictures):
        Image.fromarray(picture).save(f"in/{index}.png")
    Image.fromarray(leaves(rng)).save("other.png")
    result = learn("in", NETWORK, "--holdout=other.png")
    patches = np.lib.stride_tricks.sliding_window_view(np.array(pictures, float), (8, 8), (1, 2))
    patches = patches.reshape(-1, 64)
    variances = np.linalg.svd(patches - patches.mean(1, keepdims=True), compute_uv=False) ** 2
    assert result["variance_kept"] == pytest.approx(
        variances[:18].sum() / variances.sum(), abs=0.01
    )


def test_pictures_of_noise_are_no_fit(rng):
    Path("in").mkdir()
    for index in range(2):
        Image.fromarray(rng.normal(128, 20, (300, 300)).astype(np.uint8)).save(f"in/{index}.png")
    result = report("images", "in", *NETWORK, "--patches=60000", status=3)
    assert warns(result, "cannot tell the patches from noise")


@pytest.mark.heavy
def test_every_format_gives_the_same_pixels(rng, folder):
    learn(folder, NETWORK)
    Path("same").mkdir()
    grey = Image.fromarray(leaves(rng))
    grey.save("same/l.png")
    for mode in ("RGB", "RGBA", "LA", "P"):
        grey.convert(mode).save(f"same/{mode}.png")
    grey.save("same/a png.jpg", "PNG")
    colour = Image.fromarray(np.dstack([leaves(rng) for _ in range(3)]))
    colour.save("same/colour.png")
    colour.convert("L").save("same/luma.png")
    grey.save("same/j.jpeg", progressive=True)
    Image.open("same/j.jpeg").save("same/decoded.png")
    wide = np.tile(leaves(rng, 128), (8, 12)).astype(np.uint16) * 40
    wide.astype(">u2").tofile("same/raw.iml")
    Image.fromarray(wide[:, 2:-2].copy()).save("same/wide.png")
    found = densities("same")
    assert {found[f"{name}.png"] for name in ("RGB", "RGBA", "LA", "P")} == {found["l.png"]}
    assert found["a png.jpg"] == found["l.png"]
    assert found["colour.png"] == pytest.approx(found["luma.png"], abs=0.05)
    assert found["j.jpeg"] == pytest.approx(found["decoded.png"], abs=0.05)
    assert found["raw.iml"] == found["wide.png"]


@pytest.mark.parametrize(("intensity", "change"), [("auto", np.log1p), ("plain", np.float64)])
def test_sixteen_bits(rng, folder, intensity, change):
    learn(folder, NETWORK, "--intensity", intensity)
    patch = rng.integers(0, 65536, (8, 8)).astype(np.uint16)
    Image.fromarray(patch).save("patch.png")
    expected = log_density(json.loads(Path("m.json").read_text()), change(patch.astype(float)))
    assert densities("patch.png")["patch.png"] == pytest.approx(expected, abs=2e-3)


@pytest.mark.parametrize("name", ["two", "field"])
def test_other_files_and_flat_pictures_do_no_harm(rng, folder, name):
    Path("in/notes.txt").write_text("taken in spring")
    Path("in/._a.png").write_bytes(b"a resource fork")
    Image.new("L", (50, 50), 9).save("in/flat.png")
    Image.fromarray(leaves(rng, 5)).save("in/tiny.png")
    sky = np.full((400, 400), 255, np.uint8)
    sky[-20:, -20:] = leaves(rng, 20)
    Image.fromarray(sky).save("in/=sky.png")
    result = learn(folder, MODELS[name], "--holdout=in/deeper")
    assert (result["pictures"], result["holdout_pictures"], result["files_skipped"]) == (4, 2, 2)
    assert result["holdout_objective"] > -0.6
    assert warns(result, "in/flat.png is flat")
    assert warns(result, "in/tiny.png is smaller than a patch")
    found = densities("in")
    assert np.isnan(found["flat.png"])
    assert np.isfinite(found["=sky.png"])


def test_a_blank_ground_changes_no_density(rng, folder):
    learn(folder, NETWORK)
    Path("pages").mkdir()
    thing = leaves(rng, 40)
    for margin in (10, 500):
        Image.fromarray(np.pad(thing, margin, constant_values=255)).save(f"pages/{margin}.png")
    found = densities("pages")
    assert found["500.png"] == pytest.approx(found["10.png"], abs=0.2)


def test_padded_jpegs_and_names_in_other_encodings(folder):
    whole = Path("in/c.jpg").read_bytes()
    Path("in/padded.jpg").write_bytes(whole[:-2] + bytes(20) + whole[-2:])
    Image.new("L", (50, 50), 9).save(os.fsdecode(b"in/fl\xe2t \xc3\xa9.png"))
    assert warns(learn(folder, NETWORK), "in/fl?t é.png is flat")
    assert densities("in/padded.jpg")["padded.jpg"] == densities("in/c.jpg")["c.jpg"]


@pytest.mark.parametrize("name", ["a.png", "c.jpg", "raw.imc"])
def test_a_damaged_picture_is_named(folder, name):
    path = Path("in", name)
    path.write_bytes(path.read_bytes()[:-300] if path.exists() else bytes(1000))
    assert f"in/{name} is truncated" in refusal("images", folder, *NETWORK, "-o", "m.json")
    assert not Path("m.json").exists()


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("--model=ica", "is a model for nce fit"),
        ("--model=mrf --layers=3", "are for the model two-layer"),
        ("--layers=4", "2 or 3 layers"),
        ("--patch-size=8 --dimensions=64", "fewer than the pixels"),
        ("--model=mrf --patch-size=10", "at least those of the two filters"),
        ("--plot=in/a.png", "is an input"),
    ],
)
def test_wrong_usage(folder, options, cause):
    assert cause in refusal("images", folder, *options.split(), status=2)


@pytest.mark.parametrize("name", MODELS)
def test_threads_change_no_byte(folder, name):
    saved = []
    for threads in (1, 3):
        learn(folder, MODELS[name], "--filters=f.npz", "--threads", threads)
        saved.append((Path("m.json").read_bytes(), Path("f.npz").read_bytes()))
    assert saved[0] == saved[1]


@pytest.mark.heavy
def test_progress_and_ctrl_c(folder):
    command = ["images", folder, *NETWORK, "--patches=20000000", "-o", "m.json"]
    terminal, end = pty.openpty()
    with subprocess.Popen([NCE, *command], stderr=end) as process:
        os.close(end)
        shown = b""
        while not (b"held-out J" in shown and b" left" in shown):
            shown += os.read(terminal, 1000)
        process.send_signal(signal.SIGINT)
        assert process.wait() == -signal.SIGINT
    os.close(terminal)
    assert sorted(os.listdir()) == ["in", "m.json.checkpoint"]
    assert "another seed" in refusal(*command, "--resume", "--seed=2")


def test_the_measure_of_gabors(rng):
    y, x = np.indices((30, 30)) - 12.3
    across, along = x * np.cos(1) + y * np.sin(1), y * np.cos(1) - x * np.sin(1)
    wave = np.cos(0.9 * across + 1)
    found = gabor.fit(wave * np.exp(-((across / 3) ** 2 + (along / 5) ** 2) / 2))
    assert (found.explained, np.cos(2 * (found.angle - 1))) == pytest.approx((1, 1), abs=0.01)
    assert gabor.fit(wave).explained == 0
    assert gabor.fit(rng.normal(size=(30, 30))).explained < 0.2


@pytest.mark.slow
def test_a_short_run_on_natural_images_gives_gabors():
    report("images", shared("natural"), "--patches=3000000", "--filters=f.npz")
    arrays = np.load("f.npz")
    fits = [gabor.fit(picture) for picture in arrays["filters"]]
    assert np.median([fit.explained for fit in fits]) > 0.65
    assert gabor.coherence(arrays["pooling"], np.array([fit.angle for fit in fits]))[0] > 0.7


@pytest.mark.slow
def test_the_field_on_natural_images():
    report("images", shared("natural"), "--model=mrf", "--filters=f.npz")
    filters = np.load("f.npz")["filters"]
    assert sum(gabor.fit(picture).explained > 0.5 for picture in filters) >= 15
    assert gabor.largest_correlation(filters) < 0.9


def test_work_of_days_is_refused(rng):
    Path("long").mkdir()
    Image.fromarray(leaves(rng)).save("long/a.png")
    assert "days here" in refusal("images", "long", *NETWORK, "--patches", 10**14, status=2)
