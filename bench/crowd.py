"""Four runs at once, with the default threads against one thread each."""

import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np

from bench.driver import Host
from bench.peers import least_time

JOBLIB = """
import sys; sys.path.insert(0, sys.argv[1])
import joblib, nce, numpy
rows, jobs = numpy.load(sys.argv[2]), 1 if sys.argv[3:] else None
fit = joblib.delayed(lambda: nce.DeepClustering(10, n_jobs=jobs).fit(rows).labels_)
joblib.Parallel(4, prefer="threads")(fit() for _ in range(8))
"""


def at_once(command: list[object], count: int) -> None:
    words = list(map(str, command))
    quiet = subprocess.DEVNULL
    runs = [subprocess.Popen(words, stdout=quiet, stderr=quiet) for _ in range(count)]
    if any([run.wait() for run in runs]):
        sys.exit(f"{' '.join(words)} failed")


def compare(title: str, command: list[object], count: int) -> None:
    runs = (partial(at_once, command + more, count) for more in ([], ["--threads=1"]))
    default, one = (least_time(run, 4)[0] for run in runs)
    print(f"  {title}: {default:.2f} s, {default / one:.2f} x one thread each", flush=True)


def four_at_once(host: Host) -> None:
    rng = np.random.default_rng(0)
    with tempfile.TemporaryDirectory() as folder:
        features, mixed = Path(folder, "features.npy"), Path(folder, "mixed.npy")
        centres = rng.normal(0, 0.3, (10, 384))[rng.integers(10, size=5000)]
        np.save(features, (centres + rng.normal(size=centres.shape)).astype(np.float32))
        np.save(mixed, rng.laplace(size=(5000, 6)) @ rng.normal(size=(6, 6)))
        cluster: list[object] = [host.build / "nce", "cluster", features, "-k10"]
        compare("cluster", cluster, 4)
        compare("fit", [host.build / "nce", "fit", mixed, "--model=ica"], 4)
        compare("joblib", [sys.executable, "-c", JOBLIB, host.build / "python", features], 1)
        with subprocess.Popen([sys.executable, "-c", "while True: pass"]) as busy:
            try:
                compare("one cluster beside a busy process", cluster, 1)
            finally:
                busy.kill()
