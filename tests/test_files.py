"""The readers, through dump_table."""

import csv
import gzip
import json
import subprocess
from decimal import Decimal
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from safetensors.numpy import save_file
from support import BUILD, report, run, save, shared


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


def test_numbers_are_rounded_as_python_rounds_them(rng):
    values = rng.normal(size=20000) * 10.0 ** rng.integers(-30, 30, 20000)
    cells = [format(v, spec) for v in values.tolist() for spec in ("", ".18e", ".9f", ".15G")]
    midway = [(Decimal(v) + Decimal(np.nextafter(v, np.inf))) / 2 for v in values.tolist()]
    cells += [f"{value:.18e}" for value in midway]
    cells += ["9007199254740993", "18446744073709551617", "1e-400", "-.5", "5.", "+1", "007"]
    Path("x.txt").write_text("\n".join(cells))
    assert numbers("x.txt").ravel().tolist() == [float(cell) for cell in cells]


@pytest.mark.parametrize(
    "layout",
    [
        {},
        {"sep": ";", "decimal": ",", "lineterminator": "\r\n", "na_rep": "NA"},
        {"sep": "\t", "index": False, "lineterminator": "\n\n"},
        {"sep": " ", "quoting": csv.QUOTE_NONNUMERIC, "index_label": False, "na_rep": "NaN"},
        {"decimal": ",", "encoding": "utf-8-sig"},
        {"lineterminator": "\r"},
    ],
)
@pytest.mark.parametrize("late", ["new", 'two\n"lines"'])
def test_a_long_table(rng, layout, late):
    frame = pd.DataFrame({"x": rng.normal(size=60000), "n": rng.integers(-9, 9, 60000)})
    frame["word"] = rng.choice(["é", "b, c", "a"], len(frame))
    frame["flag"] = frame.n > 0
    frame.loc[59000, ["x", "word"]] = np.nan, late
    frame.to_csv("x.csv", **layout)
    table = read("x.csv")
    assert table["names"] == list(frame)
    for cells, name in zip(zip(*table["rows"], strict=True), frame, strict=True):
        if name in ("word", "flag"):
            assert list(cells) == frame[name].astype(str).tolist()
        else:
            np.testing.assert_array_equal(np.array(cells, float), frame[name])


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        (b"1.5", "line 5002 has 1 cell"),
        (b"1.5,a,3", "line 5002 has 3 cells"),
        (b"1.5,\xe9", "line 5002 is not UTF-8"),
        (b"1.5x,a", "line 5002 has '1.5x'"),
        (b'"1,5",a', "line 5002 has '1,5'"),
    ],
)
def test_a_fault_far_down(row, cause):
    Path("x.csv").write_bytes(b"x,w\n" + b"2.5,a\n" * 5000 + row + b"\n3.5,b\n" * 5000)
    assert cause in run("fit", "x.csv", "--logp=-a*x^2", "--params=a=1", status=1).stderr


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("a|b\n:|c\n,d", "line 3 has 1 cell"),
        ("0       \r1       \r", "Give --header yes or --header no"),
    ],
)
def test_what_the_fuzzer_found(text, cause):
    """A short last row of words was read past its end, and padded numbers were taken for EDF."""
    Path("x.csv").write_bytes(text.encode())
    done = dump("x.csv")
    assert done.returncode == 1
    assert cause in done.stderr
    assert "Sanitizer" not in done.stderr


def test_gzip_in_several_members():
    whole = gzip.compress(b"a,b\n1.5,2\n") + gzip.compress(b"3.5,4\n" * 50000)
    Path("x.gz").write_bytes(whole)
    assert numbers("x.gz").tolist() == [[1.5, 2]] + [[3.5, 4]] * 50000
    Path("x.gz").write_bytes(whole[:-9])
    assert "truncated" in refusal("x.gz")


@pytest.mark.parametrize(
    ("write", "kind"),
    [
        ("to_parquet", "Parquet"),
        ("to_feather", "Feather"),
        ("to_excel", "xlsx"),
        ("to_stata", "Stata"),
        ("to_pickle", "pickle"),
    ],
)
def test_other_formats_are_named(write, kind):
    getattr(pd.DataFrame({"a": [1.5, 2.5]}), write)("x.xlsx")
    message = refusal("x.xlsx")
    assert kind in message
    assert write.replace("to_", "pandas.read_") in message
    assert kind in run("fit", "x.xlsx", "--model=gaussian", "--encoding=latin1", status=1).stderr


def test_spss_is_named_and_a_gene_is_not_parquet():
    Path("x.sav").write_bytes(b"$FL2@(#) IBM SPSS STATISTICS".ljust(64) + b"\2\0\0\0")
    assert "SPSS" in refusal("x.sav")
    Path("x.csv").write_text("PAR1\n1.5\n")
    assert read("x.csv")["names"] == ["PAR1"]


@pytest.mark.parametrize("skipped", [b"", b"a line that the shell has read\n1\n"])
@pytest.mark.parametrize("name", ["x.npz", "x.npy", "x.csv"])
def test_standard_input_is_read_from_where_it_stands(rng, name, skipped):
    values = rng.normal(size=(5, 2))
    {"x.npz": np.savez_compressed, "x.npy": np.save, "x.csv": np.savetxt}[name](name, values)
    Path("input").write_bytes(skipped + Path(name).read_bytes())
    with open("input", "rb", buffering=0) as stream:
        stream.seek(len(skipped))
        done = subprocess.run([BUILD / "tests/dump_table", "-"], stdin=stream, capture_output=True)
    assert np.array(json.loads(done.stdout)["rows"], float).tolist() == values.tolist()


def test_a_file_that_cannot_be_mapped():
    path = Path("/sys/devices/system/cpu/kernel_max")
    if not path.exists():
        pytest.skip("there is no sysfs")
    assert numbers(path).tolist() == [[float(path.read_text())]]


def test_text_that_fills_its_last_page():
    Path("x.csv").write_text("1.5\n" * 16383 + "2.25")
    assert numbers("x.csv").ravel().tolist() == [1.5] * 16383 + [2.25]


def test_a_named_encoding():
    Path("x.csv").write_text("größe\n1\n", "utf-16")
    assert read("x.csv", "utf-16")["names"] == ["größe"]
