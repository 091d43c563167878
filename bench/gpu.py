"""The GPU: one loss and gradient against the peers there, and whole commands beside the CPU."""

import os
import subprocess
import tempfile
from pathlib import Path

import jax
import numpy as np
import torch as pytorch

from bench import commands, gradients, images
from bench.driver import Array, Cost, Host, Problem
from bench.peers import LogDensity, least_time, time_jax, time_torch

DEVICE = "cuda"

# JAX would take three quarters of the memory as it starts.
os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")


def obstacle(host: Host) -> str:
    command = [str(host.build / "nce"), "info", "--device", DEVICE]
    done = subprocess.run(command, capture_output=True, text=True)
    return done.stderr.strip() if done.returncode else ""


def peers_are_ready() -> bool:
    return bool(pytorch.cuda.is_available() and jax.default_backend() == "gpu")


def one_read(rows: Array) -> float:
    held = pytorch.from_numpy(rows).to(DEVICE)
    return least_time(lambda: held.sum().cpu().numpy(), 0.5)[0]


def compare(
    host: Host,
    title: str,
    problem: Problem,
    log_density: LogDensity,
    cost: Cost,
    torch: bool,
) -> None:
    """Stands for the CPU's comparison. Every side has its rows on the GPU, and none has TF32."""
    seconds, sums = host.evaluate(problem, device=DEVICE)
    on_cpu, expected = host.evaluate(problem)
    ours, theirs = sums[len(problem.theta) :], expected[len(problem.theta) :]
    print(
        f"  {title}: {1000 * seconds:.2f} ms, {on_cpu / seconds:.1f} x as fast as the CPU, from "
        f"whose gradient it differs by {np.linalg.norm(ours - theirs) / np.linalg.norm(theirs):.1g}"
    )
    if not peers_are_ready():
        print("    peers skipped: JAX and PyTorch do not both see the GPU (docs/guides/gpu.md)")
        return
    print(f"    {seconds / one_read(problem.rows):5.1f} x one read of the rows")
    layouts = False, True
    pytorch.compiler.reset()
    pytorch.backends.cuda.matmul.allow_tf32 = pytorch.backends.cudnn.allow_tf32 = False
    with jax.default_matmul_precision("highest"):
        peers = {"JAX": [time_jax(problem, log_density, by, DEVICE) for by in layouts]}
    peers["torch.compile"] = [time_torch(problem, log_density, by, True, DEVICE) for by in layouts]
    gradients.print_peers(seconds, ours, peers)


def beside_the_cpu(host: Host, title: str, *words: object) -> None:
    gpu, cpu = (host.run(*words, "--device", device).seconds for device in (DEVICE, "cpu"))
    print(f"  {title}: {gpu:.1f} s with transfers, and {cpu:.1f} s on the CPU", flush=True)


def whole_commands(host: Host) -> None:
    if "NCE_TEST_DATA" not in os.environ:
        print("  whole commands skipped: NCE_TEST_DATA is not set")
        return
    with tempfile.TemporaryDirectory() as name:
        command = commands.write_pets(Path(name), 25_000, 186_125)
        beside_the_cpu(host, "cluster at the poster's size", *command)
        beside_the_cpu(host, "the same at full rank", *command, "--rank", "full")
    pictures = Path(os.environ["NCE_TEST_DATA"]) / "natural"
    for model in ("two-layer", "mrf"):
        beside_the_cpu(host, f"images, {model}", "images", pictures, "--model", model)


def everything(host: Host) -> None:
    if reason := obstacle(host):
        print(f"  skipped: {reason}")
        return
    # The driver has the library's code in itself, and so does not lie beside the module.
    os.environ.setdefault("NCE_CUDA_MODULE", str(host.build / "libnce-cuda.so"))
    for benchmark in (gradients.cluster, gradients.ica, images.gradients):
        benchmark(host, compare)
    whole_commands(host)
