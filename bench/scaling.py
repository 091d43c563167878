"""How each command grows with ten times the rows."""

import os
import tempfile
from collections.abc import Callable
from pathlib import Path

import numpy as np

from bench.commands import write_pets
from bench.driver import Host
from experiments.signals import sensors

Words = list[object]


def grow(host: Host, title: str, prepare: Callable[[int], Words]) -> None:
    small, large = (
        min((host.run(*words) for _ in range(2)), key=lambda run: run.seconds)
        for words in map(prepare, (1, 10))
    )
    print(
        f"  {title}: {large.seconds / small.seconds:.1f} x the time ({large.seconds:.2f} s), "
        f"{large.peak_bytes / small.peak_bytes:.1f} x the memory",
        flush=True,
    )


def densities(host: Host, folder: Path) -> None:
    rng, model, output = np.random.default_rng(0), folder / "m.json", folder / "out.csv"
    for n in (1, 10):
        np.savetxt(folder / f"{n}.csv", rng.laplace(size=(200_000 * n, 4)), "%.6f", ",")
        np.save(folder / f"{n}.npy", rng.gamma(3, size=20_000 * n))
    ica = "--model ica --sources laplace --noise gaussian --nu 1".split()
    grow(host, "fit, ICA from 200,000 rows", lambda n: ["fit", folder / f"{n}.csv", *ica])
    gamma = ["--logp=(a-1)*log(x0)-b*x0", "--params=a=1,b=1", "--domain=positive", "-o", model]
    grow(host, "fit, a formula from 20,000", lambda n: ["fit", folder / f"{n}.npy", *gamma])
    grow(host, "compare, as many", lambda n: ["compare", folder / f"{n}.npy", model, model])
    grow(host, "predict, as many", lambda n: ["predict", model, folder / f"{n}.npy", "-o", output])
    grow(host, "sample, as many", lambda n: ["sample", model, "-n", 20_000 * n, "-o", output])


def write_recording(folder: Path, minutes: int) -> Words:
    np.save(folder / "x", sensors(np.random.default_rng(0), 60 * minutes, 160, 2)[0][:, :64])
    return ["states", folder / "x.npy", "--rate=160", "-k2", "--assignments", folder / "out.csv"]


def ten_times(host: Host) -> None:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        densities(host, folder)
        grow(host, "states, from 2 minutes", lambda n: write_recording(folder, 2 * n))
        if "NCE_TEST_DATA" in os.environ:
            grow(
                host,
                "cluster, to the poster's size",
                lambda n: write_pets(folder, 2500 * n, 18_612 * n),
            )
            field = ["images", Path(os.environ["NCE_TEST_DATA"]) / "natural", "--model=mrf"]
            grow(host, "images, from 10,000 patches", lambda n: [*field, "--patches", 10_000 * n])
