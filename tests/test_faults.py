"""Allocations that fail, a disk that fills, and a process that is killed."""

import os
import resource
import shutil
import subprocess
import time
from pathlib import Path

import edfio
import numpy as np
import pytest
from support import BUILD, NCE, run
from test_promises import RELEASED, write_inputs

pytestmark = pytest.mark.slow
QUICK = "--noise=gaussian --nu=3 --restarts=1"
RUNS = [
    "info",
    f"fit few.csv --logp=-a*u^2 --params=a=1 --bounds=a>0 {QUICK} --plot=out.svg",
    f"fit t.csv --columns=v --model=gaussian -k2 {QUICK} --nu=1 --assignments=out.csv",
    "cluster @list.txt -k2 --reference=x.npz --reference-labels=truth.npy --rank=2 --restarts=1"
    " -o out.json",
    "cluster x.npy -k2 --method=kmeans --restarts=1 --names=names.csv --assignments=out.csv",
    "cluster few.csv -kauto --texts=texts.txt --restarts=1",
    "images pictures --patch-size=4 --patches=1 --filters=out.npz",
    "states x.edf -k2 --layers=1 --components=2 --epochs=1 --restarts=1 --annotations=out.txt",
    "predict mixture.json t.csv --truth=truth.npy -o out.csv",
    "predict mixture.json words.csv -o out.csv",
    "predict family.json a.sto -o out.csv",
    "predict family.json bare.txt -o out.csv",
    "predict family.json --mutants=mutants.txt -o out.csv",
    "sample mixture.json -n3 -o out.csv",
    f"compare few.csv vague.json {QUICK}",
]


def fail_allocation(words, number):
    """Gives the finished run, each allocation's call stack, and the number that leaked."""
    settings = {"LD_PRELOAD": BUILD / "tests/libfailing_memory.so", "NCE_ALLOCATIONS": "record"}
    environment = os.environ | settings | {"NCE_FAIL_AT": str(number)}
    done = subprocess.run(
        [NCE, *words.split(), "--threads=1"], env=environment, capture_output=True, text=True
    )
    assert done.returncode >= 0, f"allocation {number}: {done}"
    *stacks, leaked = Path("record").read_text().split()
    return done, stacks, int(leaked)


@pytest.mark.parametrize("words", RUNS)
def test_each_allocation_may_fail(words):
    """The first of each call stack does; or with NCE_EVERY_ALLOCATION set, every one."""
    write_inputs()
    x = np.load("x.npy")
    np.savez("x", x)
    Path("list.txt").write_text("x.npy")
    Path("names.csv").write_text("file\n" + "a\n" * len(x))
    Path("texts.txt").write_text("one text\n" * 40)
    Path("words.csv").write_text("u,v,w\n" + "1,2,a\n" * 150)
    Path("few.csv").write_text("u\n" + "\n".join(map(str, x[:40, 0])))
    notes = [edfio.EdfAnnotation(1, 0.5, "bad")]
    edfio.Edf(
        [edfio.EdfSignal(x[:, j], 60, label=f"C{j}") for j in range(3)], annotations=notes
    ).write("x.edf")
    Path("a.sto").write_text("# STOCKHOLM 1.0\na/3-6 aCGT\nb .CGA\n//\n")
    Path("bare.txt").write_text("ACGT\nACGA\n")
    Path("mutants.txt").write_text("C4A\nA3C\n")
    run("fit", "a.sto", "--model=potts", "--method=pl", "-o", "family.json")
    shutil.copy(RELEASED / "mixture.json", ".")
    run("fit", "few.csv", "--model=gaussian", "--nu=3", "-o", "vague.json")

    whole, stacks, leaked = fail_allocation(words, 0)
    status = 3 if words.startswith("images") else 0  # one patch is too few to converge
    assert whole.returncode == status, whole.stderr
    assert stacks
    assert not leaked
    for path in Path().glob("out.*"):
        path.unlink()
    numbers = (
        range(len(stacks)) if "NCE_EVERY_ALLOCATION" in os.environ else np.unique(stacks, True)[1]
    )
    for number in sorted(numbers):
        done, _, leaked = fail_allocation(words, number + 1)
        assert (done.returncode, leaked) == (1, 0), f"allocation {number + 1}: {done.stderr}"
        assert "memory" in done.stderr, f"allocation {number + 1}"
        assert not list(Path().glob("out.*"))


SAMPLE = [NCE, "sample", RELEASED / "mixture.json", "-n9000", "-o", "out.csv", "-q"]


def test_a_kill_leaves_the_old_output_or_the_new(rng):
    start = time.perf_counter()
    subprocess.run(SAMPLE, check=True)
    seconds, new, seen = time.perf_counter() - start, Path("out.csv").read_bytes(), set()
    for jitter in rng.uniform(0.5, 1.5, 200):
        Path("out.csv").write_bytes(b"old")
        with subprocess.Popen(SAMPLE) as process:
            time.sleep(seconds * jitter)
            process.kill()
        seen.add(left := Path("out.csv").read_bytes())
        seconds *= 1.05 if left == b"old" else 0.95  # keeps the kills around the end of the write
    assert seen == {b"old", new}


@pytest.mark.parametrize("room", [0, 5000, 200_000])
def test_no_room_leaves_the_old_output(room):
    Path("out.csv").write_text("old")
    done = subprocess.run(
        SAMPLE,
        capture_output=True,
        text=True,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (room, room)),
    )
    assert done.returncode == 1
    assert "cannot write out.csv" in done.stderr
    assert [path.read_text() for path in Path().iterdir()] == ["old"]
