"""Input past a limit of docs/reference/limits.md is refused within 1 GB and 5 s of CPU time."""

import io
import os
import resource
import struct
import zipfile
import zlib
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from support import report, run, save

pytestmark = pytest.mark.slow


def refusal(*words, status=1):
    def cap():
        resource.setrlimit(resource.RLIMIT_AS, (10**9, 10**9))
        resource.setrlimit(resource.RLIMIT_CPU, (5, 5))

    few_threads = os.environ | {"OMP_NUM_THREADS": "2"}
    return run(*words, status=status, preexec_fn=cap, env=few_threads).stderr


@pytest.mark.parametrize(
    ("shape", "words", "status", "cause"),
    [
        ((3, 2001), "fit --model=gaussian", 1, "limit is 2000"),
        ((3, 400_000), "fit --model=gaussian", 1, "limit is 2000"),
        ((2000, 400), "fit --model=gaussian", 1, "limit is 50000"),
        ((500, 1), "fit --model=gaussian -k101", 2, "100 components"),
        ((500, 1), "fit --model=gaussian -k1..999999999999", 2, "100 components"),
        ((500, 1), "fit --model=gaussian --restarts=1001", 2, "1000 restarts"),
        ((500, 1), "fit --model=ica --units=10001", 2, "10000 units"),
        ((500, 1), "fit --model=gaussian --method=cd --steps=1001", 2, "1000 steps"),
        ((500, 1), "fit --model=gaussian --nu=1e6", 2, "too many to hold"),
        ((500, 63), "fit --model=gaussian --method=cd", 2, "under 2000"),
        ((500, 1), "compare" + " m.json" * 65, 2, "64"),
        ((3, 1_000_001), "cluster -k2 --method=kmeans", 1, "limit is 1000000"),
        ((2000, 2), "cluster -k1001 --method=kmeans", 2, "1 to 1000"),
        ((2001, 1), "cluster -k2 --method=kmeans --truth=labels.npy", 1, "limit is 2000"),
        ((4100, 4097), "states -k2 --rate=100", 1, "limit is 4096"),
        ((4100, 2), "states -k2 --rate=100 --layers=9", 2, "8 layers"),
        ((4100, 2), "states -k2 --rate=100 --components=257", 2, "256 components"),
        ((4100, 2), "states -k2 --rate=100 --epochs=100001", 2, "100000 epochs"),
    ],
)
def test_sizes(rng, shape, words, status, cause):
    command, *options = words.split()
    save("labels.npy", np.arange(2001))
    assert cause in refusal(
        command, save("x.npy", rng.random(shape, "f4")), *options, status=status
    )


def test_a_formula_takes_one_column_of_very_many(rng):
    save("x.npy", rng.normal(size=(30, 150_000)).astype("f2"))
    assert report("fit", "x.npy", "--logp=-a*x149999^2", "--params=a=1")["columns"] == ["x149999"]


def test_a_wide_table_of_text():
    Path("x.csv").write_text(
        ",".join(f"c{j}" for j in range(300_000)) + "\n" + 3 * ("1," * 299_999 + "2\n")
    )
    assert "limit is 2000" in refusal("fit", "x.csv", "--model=gaussian")


@pytest.mark.parametrize(
    ("formula", "parameters", "cause"),
    [
        ("a*x0" + "+1" * 50_000, "a=1", "100000 bytes"),
        ("(" * 201 + "a*x0" + ")" * 201, "a=1", "200 deep"),
        ("-" * 50_000 + "a*x0", "a=1", "200 deep"),
        ("a" + "^x0" * 20_000, "a=1", "200 deep"),
        ("x0", ",".join(f"a{j}=1" for j in range(1001)), "limit is 1000"),
        (
            "*".join(f"(a{j}+x0)" for j in range(1000)),
            ",".join(f"a{j}=1" for j in range(1000)),
            "100000",
        ),
    ],
    ids=["length", "brackets", "signs", "powers", "parameters", "operations"],
)
def test_formulas(rng, formula, parameters, cause):
    words = ["fit", save("x.npy", rng.random(50)), "--logp", formula, "--params", parameters]
    assert cause in refusal(*words, status=2)


def test_a_sample(rng):
    run("fit", save("x.npy", rng.random(50)), "--model=gaussian", "-o", "m.json")
    assert "500000000" in refusal("sample", "m.json", "-n500000001", "-o", "x.csv", status=2)


def test_deep_json():
    deep = b'{"a":' + b"[" * 10**6
    Path("m.json").write_bytes(deep)
    Path("x.safetensors").write_bytes(struct.pack("<Q", len(deep)) + deep)
    assert "depth" in refusal("sample", "m.json", "-n1")
    assert "depth" in refusal("fit", "x.safetensors", "--model=gaussian")


@pytest.mark.parametrize("kind", ["png", "jpeg"])
@pytest.mark.parametrize(("side", "cause"), [(60000, "1 to 268435456"), (16000, "too short")])
def test_a_picture_that_claims_a_size(kind, side, cause):
    Image.new("L", (8, 8)).save(file := io.BytesIO(), kind)
    data = bytearray(file.getvalue())
    if kind == "png":
        struct.pack_into(">II", data, 16, side, side)
        struct.pack_into(">I", data, 29, zlib.crc32(data[12:29]))
    else:
        struct.pack_into(">HH", data, data.index(b"\xff\xc0") + 5, side, side)
    Path(f"x.{kind}").write_bytes(data)
    assert cause in refusal("images", f"x.{kind}")


@pytest.mark.parametrize(("size", "cause"), [(2**36 + 1, "64 GiB"), (2**33, "cannot be right")])
def test_an_archive_that_claims_a_size(size, cause):
    with zipfile.ZipFile("x.npz", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.write(save("x.npy", np.ones(9)))
        archive.filelist[0].file_size = size
    assert cause in refusal("fit", "x.npz", "--model=gaussian")


def test_an_array_that_claims_a_size():
    with open("x.npy", "wb") as file:
        header = {"descr": "<f8", "fortran_order": False, "shape": (2**40, 2**40)}
        np.lib.format.write_array_header_1_0(file, header)
    assert "truncated" in refusal("fit", "x.npy", "--model=gaussian")
