"""The readers, through dump_table."""

import csv
import json
import subprocess
from pathlib import Path

import numpy as np
import pytest
from safetensors.numpy import save_file
from support import BUILD, report, save, shared


def dump(*words):
    return subprocess.run([BUILD / "tests/dump_table", *words], capture_output=True, text=True)


def read(*words):
    done = dump(*words)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def numbers(*words):
    return np.array(read(*words)["rows"], float)


def refusal(path):
    done = dump(path)
    assert done.returncode == 1
    assert done.stderr.startswith(str(path).split(":")[0]), done.stderr
    return done.stderr


@pytest.mark.parametrize("folder", ["npy", "safetensors"])
def test_the_files_of_other_projects(folder):
    listing = shared(f"formats/{folder}/expected.tsv")
    cases = list(csv.DictReader(listing.read_text().splitlines(), delimiter="\t"))
    assert cases
    for case in cases:
        member = case.get("member") or case["tensor"]
        path = f"{listing.parent / case['file']}{'' if member == '-' else ':' + member}"
        axes = [axis for axis in case["shape"].split("x") if axis != "1"]
        if "NOT_REAL" in case["values"] or len(axes) > 2:
            assert refusal(path)
        elif case["dtype"].startswith("F8"):
            assert "save it as F32" in refusal(path)
        else:
            expected = np.array(case["values"].split(), float)
            np.testing.assert_array_equal(numbers(path).ravel(), expected, path)


def test_csv_spectrum():
    paths = sorted(shared("formats/csv").glob("*.csv"))
    assert paths
    for path in paths:
        expected, table = json.loads(path.with_suffix(".json").read_text()), read(path)
        assert table["names"] == list(expected[0]), path
        cells = [[cell.replace("\r\n", "\n") or "nan" for cell in r.values()] for r in expected]
        assert [
            [c.zfill(len(e)) for c, e in zip(*pair, strict=True)]
            for pair in zip(table["rows"], cells, strict=True)
        ] == cells


@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize("dtype", ["<f2", ">f2", ">f4", "<f8", "g", "i1", ">i4", "<u8", "?"])
def test_npy(rng, dtype, order):
    values = np.asarray(rng.integers(0, 400, (5, 3)) // 100 * 25.25, dtype, order=order)
    assert numbers(save("x.npy", values)).tolist() == values.astype(float).tolist()


def test_archives(rng):
    arrays = {"a": rng.normal(size=(4, 3)), "fc.weight": rng.normal(size=(2, 3)).astype("f2")}
    np.savez("plain", **arrays)
    np.savez_compressed("packed", **arrays)
    save_file(arrays, "tensors.safetensors")
    for path in ("plain.npz", "packed.npz", "tensors.safetensors"):
        for name, values in arrays.items():
            assert numbers(f"{path}:{name}").tolist() == values.tolist()
        assert "fc.weight" in refusal(path)
        assert "no array 'b'" in refusal(f"{path}:b")


def test_a_layer_of_a_whole_network_is_a_head(network):
    layers = {"fc.weight": network.weight, "fc.bias": network.bias, "conv": np.ones((2, 2, 2))}
    save_file(layers, "net.safetensors")
    command = [*network.command, "-k", 3]
    assert report(*command, "--head", "net.safetensors:fc") == report(*command)


@pytest.mark.parametrize("name", ["x.npy", "x.npz", "x.safetensors"])
def test_truncated_files(name):
    values = np.ones((40, 3))
    np.save("x", values)
    np.savez("x", values)
    save_file({"x": values}, "x.safetensors")
    whole = Path(name).read_bytes()
    for size in (12, 40, len(whole) // 2, len(whole) - 1):
        Path(name).write_bytes(whole[:size])
        assert "truncated" in refusal(name)


@pytest.mark.parametrize(
    "text",
    [
        "a,b\n1.5,2\n-3,4e2\n",
        '\ufeff"a","b"\r\n"1.5",2\r\n\r\n-3,400',
        "a;b;\n1,5;2;\n-3;400;\n;;\n",
        "a\tb\n1.5\t2\n-3\t400\n",
        "  a    b\n1.5    2\n -3  400\n",
        "# a b\n1.5 2\n-3 400\n",
        "My survey,\n\na,b\n1.5,2\n-3,400\n",
        ",a,b\n0,1.5,2\n1,-3,400\n",
        '"a" "b"\n"1" 1.5 2\n"2" -3 400\n',
    ],
)
def test_text_as_people_save_it(text):
    Path("x.txt").write_bytes(text.encode())
    assert read("x.txt") == {"names": ["a", "b"], "rows": [["1.5", "2"], ["-3", "400"]]}


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (b"", "empty"),
        (b"a,b\n1,2\n3\n4,5\n", "line 3 has 1 cell"),
        (b'a,b\n1,2\n"3,4\n5,6\n', "line 3 opens a quote"),
        (b"a,b\n1,2\n\xe9,4\n", "line 3 is not UTF-8"),
    ],
)
def test_damaged_text(text, cause):
    Path("x.csv").write_bytes(text)
    assert cause in refusal("x.csv")


def test_a_named_encoding():
    Path("x.csv").write_text("größe\n1\n", "utf-16")
    assert read("x.csv", "utf-16")["names"] == ["größe"]
