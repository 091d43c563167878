"""Two ranks of one thread against one."""

import os
import subprocess
import tempfile
from pathlib import Path
from time import perf_counter

import numpy as np

from bench.commands import write_pets
from bench.driver import Host


def launch(host: Host, folder: Path, ranks: int, words: list[object]) -> tuple[float, int, bytes]:
    """The seconds, the largest peak memory of a rank, and the report."""
    peaks = folder / "peaks"
    peaks.unlink(missing_ok=True)
    timed = [
        "time",
        "-f%M",
        "-a",
        "-o",
        peaks,
        host.build / "nce-mpi",
        *words,
        "--threads=1",
        "--json",
    ]
    start = perf_counter()
    report = subprocess.check_output(list(map(str, ["mpiexec.mpich", "-n", ranks, *timed])))
    return perf_counter() - start, 1024 * max(map(int, peaks.read_text().split())), report


def compare(host: Host, folder: Path, title: str, words: list[object]) -> None:
    runs = [[launch(host, folder, ranks, words) for ranks in (1, 2)] for _ in range(3)]
    one, two = (min(column) for column in zip(*runs, strict=True))
    print(
        f"  {title}: {one[0] / two[0]:.2f} x as fast ({two[0]:.1f} s), {two[1] / one[1]:.2f} of "
        f"the memory ({two[1] / 1e6:.0f} MB), "
        f"{'the same' if one[2] == two[2] else 'ANOTHER'} report",
        flush=True,
    )


def two_against_one(host: Host) -> None:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        compare(host, folder, "cluster, the poster's size", write_pets(folder, 25_000, 186_125))
        for rows in (50_000, 500_000, 5_000_000):
            np.save(folder / "x", np.random.default_rng(0).laplace(size=(rows, 8)))
            words = [
                "fit",
                folder / "x.npy",
                "--model=ica",
                "--sources=laplace",
                "--noise=gaussian",
            ]
            compare(host, folder, f"fit, ICA of {rows:,} x 8", words)
        pictures = Path(os.environ["NCE_TEST_DATA"]) / "natural"
        compare(
            host,
            folder,
            "images, the field",
            ["images", pictures, "--model=mrf", "--patches=60000"],
        )
