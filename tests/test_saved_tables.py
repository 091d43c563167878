"""Every reader gives the clean table's result, however the table was saved."""

import csv
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from support import report, run, save, warns
from test_files import numbers, read, refusal
from test_promises import RELEASED, write_inputs

WAYS = {
    "semicolons": lambda t: t.to_csv(index=False, sep=";", decimal=","),
    "tabs": lambda t: t.to_csv(index=False, sep="\t"),
    "spaces": lambda t: t.to_string(index=False),
    "windows": lambda t: "\ufeff" + t.to_csv(index=False, lineterminator="\r\n"),
    "quotes": lambda t: t.to_csv(index=False, quoting=csv.QUOTE_ALL),
    "comment": lambda t: "# " + t.to_csv(index=False, sep=" "),
    "title": lambda t: "Results of the survey\n\n" + t.to_csv(index=False),
    "gaps": lambda t: t.to_csv(index=False, lineterminator=",\n\n") + ",,\n",
    "pandas": lambda t: t.to_csv(),
    "write.csv": lambda t: t.rename(lambda i: str(i + 1)).to_csv(quoting=csv.QUOTE_NONNUMERIC),
    "write.table": lambda t: t.rename(lambda i: str(i + 1)).to_csv(
        sep=" ", index_label=False, quoting=csv.QUOTE_NONNUMERIC
    ),
    "capitals": lambda t: t.rename(columns=str.upper).to_csv(index=False),
}
KMEANS = "-k2 --method=kmeans --restarts=1"
READERS = {
    "fit": "fit {} --logp=-a*x0^2-b*x1^2 --params=a=1,b=1 --noise=gaussian --nu=1 --restarts=1",
    "predict": f"predict {RELEASED}/gmm.json {{}}",
    "features": f"cluster {{}} {KMEANS} --truth=truth.npy",
    "recording": f"predict {RELEASED}/states.json {{}} --rate=64",
    "labels": f"cluster x.npy {KMEANS} --truth={{}}",
}


def numbers_of(value):
    if isinstance(value, dict | list):
        items = value.values() if isinstance(value, dict) else value
        return [number for item in items for number in numbers_of(item)]
    return [value] if isinstance(value, int | float) else []


@pytest.mark.parametrize("reader", READERS)
def test_every_way_of_saving(reader):
    write_inputs()
    values = np.load("truth.npy").astype(int) if reader == "labels" else np.load("x.npy").round(4)
    table = pd.DataFrame(values).add_prefix("x")
    clean = numbers_of(report(*READERS[reader].format(save("clean.npy", values)).split()))
    texts = {name: way(table) for name, way in WAYS.items()}
    texts["no header"] = table.to_csv(index=False, header=False)
    for name, text in texts.items():
        Path("table.npy").write_bytes(text.encode())
        assert numbers_of(report(*READERS[reader].format("table.npy").split())) == clean, name
    assert numbers_of(report(*READERS[reader].format("-").split(), input=texts["tabs"])) == clean


@pytest.mark.parametrize(
    ("no", "yes", "missing"), [("FALSE", "TRUE", "NA"), ("no", "Yes", ""), ("0", "1", "NaN")]
)
def test_binary_columns_with_a_gap(rng, no, yes, missing):
    bits = rng.integers(2, size=(300, 3))
    cells = np.where(bits, yes, no).astype(object)
    cells[[7, 250], 1] = missing
    Path("x.csv").write_text("\n".join(map(",".join, [["x0", "x1", "x2"], *cells])))
    options = ["--model=ising", "--method=mle"]
    clean = report("fit", save("x.npy", np.where(cells == missing, np.nan, bits)), *options)
    saved = report("fit", "x.csv", *options)
    assert (saved["parameters"], saved["incomplete_rows"]) == (clean["parameters"], 2)


@pytest.mark.parametrize("reader", ["fit", "predict", "features", "recording"])
@pytest.mark.parametrize("cell", ["1.234,5", "(1.5)", "1.5-", "1 234", "#DIV/0!", "1,234"])
def test_a_number_in_another_notation_is_refused(reader, cell):
    write_inputs()
    table = pd.DataFrame(np.load("x.npy")).add_prefix("x").astype(object)
    table.loc[400, "x1"] = cell
    table.to_csv("x.csv", index=False)
    done = run(*READERS[reader].format("x.csv").split(), status=1)
    assert f"line 402 has '{cell}'" in done.stderr


@pytest.mark.parametrize("rows", [60, 400])
@pytest.mark.parametrize(
    ("names", "index", "title"),
    [
        ([0, 1, "label"], False, ""),
        ([0, 1, "label"], True, ""),
        ([450, 550, 650], False, ""),
        ([450.5, 550.5, 650.5], True, ""),
        ([1, 2, 3], False, "Features\n"),
        (["CO", "NO", "O3"], False, ""),
        (["pred", "true", "inf"], False, ""),
    ],
)
def test_headers_that_look_like_values(rng, names, index, title, rows):
    table = pd.DataFrame(rng.normal(size=(rows, 3)).round(3), columns=names)
    Path("x.csv").write_text(title + table.to_csv(index=index))
    assert read("x.csv")["names"] == list(map(str, names))
    assert numbers("x.csv").tolist() == table.to_numpy().tolist()


@pytest.mark.parametrize(
    ("text", "names", "first"),
    [
        (
            "land,2019,2020,2021\n" + "".join(f"{c},5,9,7\n" for c in "ABCDE"),
            ["land", "2019", "2020", "2021"],
            ["A", "5", "9", "7"],
        ),
        ("1,2,4\n" + "2,5,1\n0,1,5\n" * 25, [], ["1", "2", "4"]),
        ("0,0,0\n" + "2.5,5.5,1.5\n" * 50, [], ["0", "0", "0"]),
        ("name,a\n# 5,2.7\ny,0.5\n", ["name", "a"], ["# 5", "2.7000000000000002"]),
        ("z,2.5,z\n" + "m,3.5,m\nf,1.5,f\n" * 30, [], ["z", "2.5", "z"]),
        ("NaN,NaN\n1,2\n", [], ["nan", "nan"]),
        ("ann,yes,no\nbob,no,no\n", [], ["ann", "yes", "0"]),
        ('"x"\n"3" 1.5\n"7" 2.5\n', ["x"], ["1.5"]),
        ("     x\n0  1.5\n1  2.5\n", ["x"], ["1.5"]),
    ],
)
def test_the_first_row(text, names, first):
    Path("x.csv").write_text(text)
    table = read("x.csv")
    assert (table["names"], table["rows"][0]) == (names, first)


@pytest.mark.parametrize(
    ("text", "option", "readings"),
    [
        ("a;b\n905;62\n1.027;70\n", "decimal", {".": [1.027, 70], ",": [1027, 70]}),
        ("a\tb\n905\t62\n1,027\t70\n", "decimal", {".": [1027, 70], ",": [1.027, 70]}),
        ('a,b\n905,62\n"1,027",70\n', "decimal", {".": [1027, 70], ",": [1.027, 70]}),
        ("9,35\n8,05\n", "decimal", {".": [8, 5], ",": [8.05]}),
        ("rank;pay\n1.;950\n2.;2.118\n", "decimal", {".": [2, 2.118]}),
        ("land,2019,2020\nA,1500,2700\nB,2900,900\n", "header", {"yes": 2, "no": 3}),
        ("1,2,3\n" + "2,5,1\n0,1,5\n" * 25, "header", {"yes": 50, "no": 51}),
        ("age,2020\n" + "20,1999\n30,2030\n", "header", {"yes": 2, "no": 3}),
        ("Heights of men\n\n1.5\n1.7\n", "header", {"yes": 3, "no": 2}),
    ],
    ids=range(9),
)
def test_two_readings_are_refused_until_an_option_settles_them(text, option, readings):
    Path("x.csv").write_text(text)
    assert f"--{option}" in refusal("x.csv")
    for value, expected in readings.items():
        if option == "header":
            assert len(read("x.csv", "", value)["rows"]) == expected
        else:
            assert numbers("x.csv", "", "", "", value)[-1].tolist() == expected


@pytest.mark.parametrize(
    ("text", "last"),
    [
        ("a;b\n905;6,5\n1.027;70\n", [1027, 70]),
        ("a;b\n905;62\n1,027;70\n1,5;3\n;\n", [1.5, 3]),
        ("a;b\n" + "1.500;2\n" * 500 + "1.250.000;3\n", [1250000, 3]),
        ("size\n171,5\n160,2\n", [160.2]),
        ("net pay\n2 118\n3 020\n", [3020]),
        ("171,5\n160\n158,1\n", [158.1]),
        ("3,10\n4,-7\n", [4, -7]),
        ('a\n987.5\n"1,234.5"\n', [1234.5]),
    ],
    ids=range(8),
)
def test_one_cell_can_settle_the_mark(text, last):
    Path("x.csv").write_text(text)
    assert numbers("x.csv")[-1].tolist() == last


def test_a_header_that_makes_up_for_a_missing_label(rng):
    Path("truth.csv").write_text("kind\n" + "cat\ndog\n" * 30)
    words = ["cluster", save("x.npy", rng.random((61, 2))), *KMEANS.split(), "--truth=truth.csv"]
    assert "a label is missing" in run(*words, status=1).stderr
    assert report(*words, "--header=no")["confusion"]["labels"] == ["cat", "dog", "kind"]


LISTS = {
    "plain": "{label}\n",
    "numbered": "{row},{label}\n",
    "named": "img{row}.png;{label}\r\n",
    "tabs": "{row}\t{label}\n",
    "spaced": "{label}\n\n",
}


@pytest.mark.parametrize("top", ["", "HEAD", "Labels of the spring survey\nHEAD", "Labels, v2\n\n"])
@pytest.mark.parametrize("way", LISTS)
@pytest.mark.parametrize(
    "kinds",
    [["0", "1", "2"], ["1.1", "1.10"], ["New York", "Rome"], ["#a", "#b"], ["class 1", "class 2"]],
)
def test_lists_of_labels(rng, kinds, way, top):
    labels = rng.choice(kinds, 60).tolist()
    top = top.replace("HEAD", LISTS[way].format(row="", label="kind").replace("img.png", "file"))
    lines = (LISTS[way].format(row=row, label=label) for row, label in enumerate(labels))
    Path("x.txt").write_bytes((top + "".join(lines)).encode())
    assert read("x.txt", "", "", "", "", "60")["rows"] == [[label] for label in labels]


@pytest.mark.parametrize(
    "text",
    [
        "ant\nbee\n" + "cat\ndog\n" * 30,
        "5\n" + "0\n1\n" * 30,
        "My labels\nlabel\n" + "cat\n" * 29 + "dog\n" * 30,
        "0\n" + "0\n" * 30 + '""\n' + "1\n" * 29,
    ],
    ids=range(4),
)
def test_labels_that_could_be_shifted_are_refused(rng, text):
    Path("truth.csv").write_text(text)
    run(
        "cluster",
        save("x.npy", rng.random((60, 2))),
        *KMEANS.split(),
        "--truth=truth.csv",
        status=1,
    )


def test_labels_after_their_files():
    Path("x.txt").write_text("".join(f"{i}.jpg {i % 3}\n" for i in range(60)))
    assert numbers("x.txt", "", "", "", "", "60").ravel().tolist() == [0, 1, 2] * 20


@pytest.mark.parametrize(
    "change",
    [
        lambda t: t.sample(60, replace=True, random_state=0),
        lambda t: pd.concat([t[:30], t[:30]]).sample(frac=1, random_state=0),
        lambda t: t.set_index([t.index // 20, t.index % 20]),
    ],
)
def test_any_index_of_pandas_is_dropped(rng, change):
    table = change(pd.DataFrame({"a": rng.normal(size=60).round(4)}))
    table.to_csv("x.csv")
    assert numbers("x.csv").tolist() == table.to_numpy().tolist()


def test_a_missing_label_keeps_its_place(rng):
    truth = np.repeat([0, 1], 30)
    cells = np.where(truth, "dog", "cat")
    cells[10] = ""
    Path("truth.csv").write_text("\n".join(["kind", *cells]))
    rows = save("x.npy", 20 * truth + rng.normal(size=60))
    result = report("cluster", rows, *KMEANS.split(), "--truth=truth.csv")
    assert (result["errors"], np.sum(result["confusion"]["counts"])) == (0, 59)


def test_columns_without_the_names_that_a_model_has(rng):
    assert warns(
        report("predict", RELEASED / "mixture.json", save("x.npy", rng.random((9, 2)))),
        "from 'u' on",
    )


@pytest.mark.parametrize("word", ["2020-01-{:02}", "{:02}.02.2020", "12:{:02}", "1/{}/99", "{}a"])
def test_dates_and_codes_are_left_out(rng, word):
    pd.DataFrame({"when": map(word.format, range(1, 29)), "x": rng.normal(size=28)}).to_csv("x.csv")
    assert report("fit", "x.csv", "--model=gaussian")["columns"] == ["x"]
