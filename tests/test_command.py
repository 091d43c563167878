"""What every command promises: exit statuses, whole outputs, progress."""

import json
import os
import pty
import resource
import signal
import subprocess
from pathlib import Path

import pytest
from support import NCE, refusal, report, run, save


@pytest.fixture
def fit(rng):
    return ["fit", save("x.npy", rng.normal(size=(100, 2))), "--model", "gaussian"]


def test_info_names_the_kernels_and_the_blas():
    result = report("info", env={**os.environ, "NCE_KERNELS": "plain"})
    assert result["kernels"] == "plain"
    assert "OpenBLAS" in result["blas"]


@pytest.mark.parametrize(
    "words",
    ["", "fits", "fit", "fit x.npy", "fit x.npy --model gausian", "cluster x.npy -k 0", "info -x"],
)
def test_wrong_usage(fit, words):
    assert refusal(*words.split(), status=2)


@pytest.mark.parametrize("option", ["--seed=", "--seed=-1", "--nu=0", "--nu=nan", "--threads=0"])
def test_wrong_values(fit, option):
    assert option.split("=")[0] in refusal(*fit, option, status=2)


def test_a_missing_file():
    assert "nowhere.csv" in refusal("fit", "nowhere.csv", "--model", "gaussian")


def test_an_input_is_never_replaced(fit):
    before = Path("x.npy").read_bytes()
    assert "x.npy" in refusal(*fit, "-o", "./x.npy", status=2)
    with open("x.npy") as file:
        run("fit", "-", "--model=gaussian", "-o", "x.npy", stdin=file, status=2)
    assert Path("x.npy").read_bytes() == before


@pytest.mark.parametrize("option", ["--output", "--assignments", "--plot"])
def test_an_output_is_tried_before_anything_is_read(option):
    assert "cannot write no/x.png" in refusal(
        "fit", "absent.csv", "--model=gaussian", option, "no/x.png"
    )


def test_a_full_device(fit):
    assert "No space left" in run(*fit, "-o", "/dev/full", status=1).stderr


def test_a_failed_write_leaves_every_output_as_it_was(network):
    Path("m.json").write_text("old")
    before = sorted(os.listdir())

    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (40000, 40000))

    command = [*network.command, "-k3", "-o", "m.json", "--assignments", "a.csv"]
    assert "a.csv" in run(*command, status=1, preexec_fn=limit).stderr
    assert Path("m.json").read_text() == "old"
    assert sorted(os.listdir()) == before


def test_damaged_models_are_refused(fit):
    run(*fit, "-o", "m.json")
    text = Path("m.json").read_text()
    model = json.loads(text)
    assert model["format"] == 1
    for damaged, cause in [
        (text[:100], "truncated"),
        (json.dumps({**model, "format": 2}), "later release"),
        (json.dumps({**model, "theta": [[1, 2]]}), "theta"),
    ]:
        Path("m.json").write_text(damaged)
        message = refusal("predict", "m.json", "x.npy")
        assert "m.json" in message
        assert cause in message


def test_long_work_shows_progress_and_stops_on_an_interrupt(rng):
    terminal, other_end = pty.openpty()
    save("x.npy", rng.laplace(size=(100000, 30)))
    command = [
        NCE,
        "fit",
        "x.npy",
        "--model=ica",
        "--sources=laplace",
        "--restarts=200",
        "-o",
        "m.json",
    ]
    with subprocess.Popen(command, stderr=other_end) as process:
        os.close(other_end)
        assert b" s: " in os.read(terminal, 100)
        process.send_signal(signal.SIGINT)
        assert process.wait() == -signal.SIGINT
    os.close(terminal)
    assert os.listdir() == ["x.npy"]


def test_two_outputs_cannot_share_a_file(network):
    outputs = ["-o", "out.txt", "--assignments", Path("out.txt").resolve()]
    assert "both" in refusal(*network.command, "-k3", *outputs, status=2)


def test_a_closed_pipe_leaves_no_part_of_a_file(network):
    before = sorted(os.listdir())
    command = [NCE, *network.command, "-k3", "--assignments", "-", "-o", "m.json"]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
        process.stdout.close()
    assert process.returncode == -signal.SIGPIPE
    assert sorted(os.listdir()) == before
