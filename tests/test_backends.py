"""Whole commands on each back end, against the CPU. test_backends.c checks the gradients."""

import os
import shlex
import shutil
import subprocess
from pathlib import Path

import ica
import numpy as np
import pytest
from PIL import Image
from support import BUILD, NCE, estimates, refusal, report, run, save
from test_images import FIELD, NETWORK, leaves
from test_states import RATE, two_states

MODULES = {"stand-in": BUILD / "tests/cuda/libcuda-stand-in.so", "gpu": BUILD / "libnce-cuda.so"}
CUDA = "--device=cuda"


@pytest.fixture(params=MODULES)
def backend(request, monkeypatch):
    if not MODULES[request.param].exists():
        pytest.skip(f"{MODULES[request.param].name} is not built")
    monkeypatch.setenv("NCE_CUDA_MODULE", str(MODULES[request.param]))
    probe = subprocess.run([NCE, "info", CUDA], capture_output=True, text=True)
    if "looking for a GPU" in probe.stderr:
        pytest.skip("there is no GPU")


def both(*words):
    """The CPU's report and the device's, whose model must not change with the run or threads.

    scripts/check-gpu puts compute-sanitizer in front of the second run."""
    cpu, device = report(*words, "-o", "cpu.json"), report(*words, CUDA, "-o", "device.json")
    checker = shlex.split(os.environ.get("NCE_CHECKER", ""))
    again = [*checker, NCE, *map(str, words), CUDA, "--threads=1", "-o", "again.json"]
    subprocess.run(again, check=True)
    assert Path("device.json").read_bytes() == Path("again.json").read_bytes()
    assert Path("device.json").read_bytes() != Path("cpu.json").read_bytes()
    return cpu, device


def clusters(model, *data):
    run("predict", model, *data, "-o", "rows.csv")
    return np.genfromtxt("rows.csv", delimiter=",", names=True)["cluster"]


@pytest.mark.parametrize(
    ("options", "megabytes"),
    [
        (["--head=head.npz"], ""),
        (["--head=head.npz", "--rank=full", "--ridge=1", "--restarts=2"], "0.3"),
        (["--reference-labels=labels.npy", "--rank=4"], "0.3"),
    ],
)
def test_cluster(backend, network, monkeypatch, options, megabytes):
    monkeypatch.setenv("NCE_CUDA_MEMORY", megabytes)
    cpu, device = both("cluster", "data.npy", "--reference=reference.npy", "-k3", *options)
    assert device["objective"] == pytest.approx(cpu["objective"], rel=1e-4)
    assert np.mean(clusters("device.json", "data.npy") != clusters("cpu.json", "data.npy")) < 0.002


def test_ica(backend, rng):
    save("x.npy", rng.laplace(size=(2000, 3)) @ rng.normal(size=(3, 3)))
    cpu, device = both("fit", "x.npy", *ica.PAPERS, "--noise=gaussian", "--nu=2", "--restarts=1")
    assert device["objective"] == pytest.approx(cpu["objective"], rel=1e-6)
    np.testing.assert_allclose(estimates(device), estimates(cpu), atol=1e-3)


@pytest.mark.parametrize(
    ("options", "patches"), [(NETWORK, 50000), ([*NETWORK, "--layers=3"], 50000), (FIELD, 5000)]
)
def test_images(backend, rng, options, patches):
    Path("in").mkdir()
    for name in "abc":
        Image.fromarray(leaves(rng)).save(f"in/{name}.png")
    cpu, device = both("images", "in", *options, "--patches", patches)
    assert device["training_objective"] == pytest.approx(cpu["training_objective"], abs=1e-3)


@pytest.mark.parametrize(("model", "levels", "cols"), [("ising", 2, 12), ("potts", 3, 5)])
def test_graphs(backend, rng, model, levels, cols):
    rows = rng.integers(levels, size=(1500, cols))
    rows[:700, 1] = rows[:700, 0]
    cpu, device = both("fit", save("x.npy", rows), "--model", model)
    np.testing.assert_allclose(estimates(device), estimates(cpu), atol=0.01)


def test_faults_of_the_device(rng, monkeypatch):
    monkeypatch.setenv("NCE_CUDA_MODULE", str(MODULES["stand-in"]))
    monkeypatch.setenv("STAND_IN_FAULT", "old-driver")
    assert "no kernel image" in refusal("info", CUDA)
    monkeypatch.setenv("STAND_IN_FAULT", "crowded")
    words = (
        "fit",
        save("x.npy", rng.laplace(size=(4000, 2))),
        *ica.PAPERS,
        "--noise=gaussian",
        "--nu=2",
    )
    assert report(*words, CUDA)["objective"] == pytest.approx(report(*words)["objective"], rel=1e-6)


def test_states(backend, rng):
    values, truth = two_states(rng)
    save("x.npy", values)
    save("truth.npy", truth)
    options = "-k2", "--epochs=8", "--components=8", "--restarts=2", "--truth=truth.npy"
    cpu, device = both("states", "x.npy", f"--rate={RATE}", *options)
    assert device["errors"] == pytest.approx(cpu["errors"], abs=0.02 * len(truth))


@pytest.mark.parametrize(
    ("options", "text"),
    [
        (["--model=gaussian"], "the model 'gaussian'"),
        (["--logp=-a*x0^2", "--params=a=1"], "the model 'formula'"),
        *((["--model=ica", f"--method={m}"], f"the method {m}") for m in ("mle", "is", "cd", "sm")),
    ],
)
def test_nothing_falls_back_to_the_cpu(backend, rng, options, text):
    save("x.npy", rng.laplace(size=(200, 2)))
    assert f"{text} has no CUDA version" in refusal("fit", "x.npy", *options, CUDA, status=2)


def test_a_hidden_gpu_is_an_error(backend, monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "-1")
    assert "no CUDA-capable device" in refusal("info", CUDA)


def test_the_module_is_sought_beside_the_library(monkeypatch):
    for library in BUILD.glob("libnce.so*"):
        shutil.copy(library, ".")
    monkeypatch.delenv("NCE_CUDA_MODULE", raising=False)
    monkeypatch.setenv("LD_LIBRARY_PATH", str(Path.cwd()))
    assert f"{Path.cwd()}/libnce-cuda.so: cannot open" in refusal("info", CUDA)
    shutil.copy(BUILD / "libnce-io.so", "libnce-cuda.so")
    assert "is not the CUDA module of this version" in refusal("info", CUDA)
    if MODULES["stand-in"].exists():
        shutil.copy(MODULES["stand-in"], "libnce-cuda.so")
        run("info", CUDA)


def test_only_the_module_links_cuda():
    assert "libcu" not in subprocess.check_output(["ldd", NCE], text=True).replace("libcurl", "")


@pytest.mark.parametrize("text", ["0", "-1", "2GB", "nan"])
def test_a_bad_cap_on_memory_is_refused(monkeypatch, text):
    monkeypatch.setenv("NCE_CUDA_MEMORY", text)
    assert "positive number of megabytes" in refusal("info", CUDA, status=2)
