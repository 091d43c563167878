"""Brain states: one epoch of training, and a whole run at the size of MEG."""

import tempfile
from pathlib import Path
from typing import Any

import numpy as np
import torch

from bench.commands import fastest
from bench.driver import THREADS, Array, Host
from bench.peers import least_time
from experiments.signals import lasting_states, sensors

BATCH, DIMENSIONS, UNITS, COMPONENTS, RATE = 256, 64, 48, 20, 125


def time_torch(rows: Array, segments: int, threads: int, compiled: bool) -> float:
    """The seconds for one epoch of the default network."""
    shapes = [(DIMENSIONS, 2 * UNITS), (UNITS, 2 * UNITS), (UNITS, COMPONENTS)]
    layers = torch.nn.ModuleList(torch.nn.Linear(*s) for s in [*shapes, (COMPONENTS, segments)])
    adam = torch.optim.Adam(layers.parameters(), 1e-2, weight_decay=1e-3, fused=True)
    values, labels = torch.from_numpy(rows), torch.arange(len(rows)) * segments // len(rows)

    def loss(picked: Any) -> Any:
        x = values[picked]
        for layer in layers[:2]:
            x = torch.maximum(*layer(x).chunk(2, 1))
        return torch.nn.functional.cross_entropy(layers[3](layers[2](x).abs()), labels[picked])

    step = torch.compile(loss) if compiled else loss

    def epoch() -> Array:
        for picked in torch.randint(len(rows), (len(rows) // BATCH, BATCH)):
            adam.zero_grad()
            step(picked).backward()
            adam.step()
        return rows

    torch.set_num_threads(threads)
    return least_time(epoch)[0]


def epoch(host: Host) -> None:
    """Ours is the difference between a long run and a short one."""
    rng = np.random.default_rng(0)
    for seconds in (120, 600):
        rows = rng.standard_normal((seconds * RATE, DIMENSIONS), np.float32)
        with tempfile.TemporaryDirectory() as name:
            np.save(path := Path(name) / "rows.npy", rows)
            words = [
                "states",
                path,
                "--rate",
                RATE,
                "-k1",
                "--method=kmeans",
                "--delays=none",
                "--epochs",
            ]
            short, long = (fastest(host, *words, epochs) for epochs in (1, 101))
        ours, training = (long.seconds - short.seconds) / 100, rows[: len(rows) * 7 // 8]
        eager, compiled = (
            min(time_torch(training, long.report["segments"], t, c) for t in {1, THREADS})
            for c in (False, True)
        )
        print(
            f"  {len(rows):,} rows, {long.report['segments']} segments: {1e3 * ours:.1f} ms, "
            f"{eager / ours:.1f} x PyTorch, {compiled / ours:.1f} x torch.compile",
            flush=True,
        )


def whole(host: Host) -> None:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        values, states = sensors(np.random.default_rng(0), 600)
        np.save(folder / "values", values)
        np.save(folder / "states", states)
        words = ["--rate=1000", "-k10", "--truth", folder / "states.npy"]
        run = host.run("states", folder / "values.npy", *words, "--assignments", folder / "a.csv")
    print(
        f"  306 channels, 10 minutes at 1,000 Hz, 10 states: {run.seconds:.1f} s, peak memory "
        f"{run.peak_bytes / values.nbytes:.2f} x the file, "
        f"{1 - run.report['errors'] / len(states):.1%} of the samples right"
    )


def night(host: Host) -> None:
    """States that last a minute, over eight hours and over a tenth of that."""
    for hours in (0.8, 8):
        values, states = lasting_states(np.random.default_rng(0), 3600 * hours, 60)
        with tempfile.TemporaryDirectory() as name:
            np.save(path := Path(name) / "values.npy", values)
            np.save(truth := Path(name) / "states.npy", states)
            words = ["states", path, "--rate=128", "-k3", "--truth", truth]
            run, alone = host.run(*words), host.run(*words, "--dwell=none")
        dwell = np.mean([state["dwell_seconds"] for state in run.report["states"]])
        visits = 1 + np.count_nonzero(np.diff(states))
        print(
            f"  {hours} hours: {run.seconds:.0f} s, {run.peak_bytes / 1e6:.0f} MB, "
            f"{run.report['errors']:,} errors ({run.report['estimated_errors']:,.0f} estimated; "
            f"{alone.report['errors']:,} point by point), "
            f"{dwell * visits / (3600 * hours):.2f} x the true dwell",
            flush=True,
        )
