"""--labels, as people save them, and what the report says of them and of --ask."""

import csv
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from support import refusal, report, run, save

TRUTH = np.repeat([0, 1, 2], [30, 20, 10])
NAMES = ["billing", "log in", "café, bar"]
# Row 21 is labelled against its neighbours, so a label that moves by a row shows.
GIVEN = {3: 0, 7: 0, 20: 1, 33: 1, 40: 1, 52: 2, 55: 2}
LABELS = [NAMES[GIVEN[i]] if i in GIVEN else "" for i in range(60)]
CELLS = [f'"{label}"' if "," in label else label for label in LABELS]
FRAME = pd.DataFrame({"id": [f"t{i}" for i in range(60)], "label": [c or None for c in LABELS]})
CLUSTER = ["cluster", "x.csv", "--labels"]


def lines(*cells, end="\n"):
    return "".join(f"{cell}{end}" for cell in cells)


FORMS = {
    "blank lines": lines(*CELLS),
    "a header": lines("label", *CELLS),
    "Windows": "\ufeff" + lines("Label", *CELLS, end="\r\n"),
    "another header": lines("topic", *CELLS),
    "a title, and a column of notes": lines(
        "My labels", "", "label,note", *(cell and f"{cell},sure" for cell in CELLS)
    ),
    "spaces": lines(*(cell if "," in cell else f"{cell} " for cell in CELLS)),
    "NA": lines(*(cell or "NA" for cell in CELLS)),
    "pandas": FRAME.label.to_csv(index=False),
    "pandas with its index": FRAME.label.to_csv(),
    "ids in another order": FRAME[::-1].to_csv(index=False),
    "only the labelled rows": lines("row,label", *(f"{i + 1},{CELLS[i]}" for i in [*GIVEN][::-1])),
    "answers with notes": lines(
        "Row;text;Label", "9;unsure;", *(f"{i + 1}.0;a text;{LABELS[i]}" for i in GIVEN), ";;"
    ),
}


@pytest.fixture(autouse=True)
def _rows(rng):
    values = rng.normal(size=(60, 4)) + 12 * np.eye(4)[TRUTH]
    pd.DataFrame(values, columns=list("abcd")).assign(id=FRAME.id).to_csv("x.csv", index=False)


def write(text, encoding="utf-8"):
    Path("l.csv").write_bytes(text.encode(encoding))
    return "l.csv"


def assert_read(*words, names=NAMES):
    result = report(*CLUSTER, *words, "--assignments=a.csv")
    assert (result["k"], result["labels_checked"], result["label_errors"]) == (3, 7, 1)
    with open("a.csv", newline="", encoding="utf-8") as file:
        found = [row["name"] for row in csv.DictReader(file)]
    assert {i: found[i] for i in GIVEN} == {i: names[c] for i, c in GIVEN.items()}


@pytest.mark.parametrize("form", FORMS)
def test_forms_of_text(form):
    assert_read(write(FORMS[form]))


def test_another_encoding():
    name = write(lines("label", *LABELS, end="\r\n"), "windows-1252")
    assert "l.csv: line 54 is not UTF-8" in refusal(*CLUSTER, name)
    assert_read(name, "--encoding=windows-1252")


def test_a_column_of_a_wider_table():
    FRAME.assign(text="a text").rename(columns={"label": "topic"}).to_csv("l.csv", index=False)
    assert_read("l.csv:topic")
    assert "l.csv has no column 'intent'" in refusal(*CLUSTER, "l.csv:intent")
    assert "FILE:COLUMN" in refusal(*CLUSTER, "l.csv")
    assert "is an input" in refusal(*CLUSTER, "l.csv:topic", "--assignments=l.csv", status=2)


@pytest.mark.parametrize("gap", [-1, np.nan, ""])
def test_numbers(gap):
    labels = [GIVEN.get(i, gap) for i in range(60)]
    assert_read(write(lines(*labels)) if gap == "" else save("l.npy", labels), names="012")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (lines("label", *CELLS[:56]), "has 56 rows, counting the empty ones, but x.csv has 60"),
        (lines(*CELLS, "billing"), "has 61 rows"),
        (lines("label", "", *CELLS), "has 61 rows"),
        (lines("topic", *CELLS[:59]), "line 1, 'topic', could be a header"),
        (lines(0, *(GIVEN.get(i, "") for i in range(60))), "has 61 rows"),
        (lines(*(cell or "?" for cell in CELLS)), "row 1 the label '?'"),
        (lines(*(cell or -1 for cell in CELLS)), "row 1 the label '-1'"),
        (lines("row,label", "0,billing", "40,parcel"), "has '0', but rows count from 1 to 60"),
        (lines("row,label", "61,billing"), "has '61', but rows count from 1 to 60"),
        (lines("row,label", "4,billing", "4,parcel"), "row 4 two labels, 'billing' and 'parcel'"),
        (lines("row,topic", "4,billing"), "no column 'label'"),
        (lines("row,label", "4,billing", "5,Billing"), "--letter-case"),
        (lines("row,label", "4,"), "gives no row a label"),
        (lines(*[""] * 60), "gives no row a label"),
        (FRAME.dropna().to_csv(index=False), "the columns row and label"),
        (FRAME.replace("t7", "t70").to_csv(index=False), "row 8 has the id 't7'"),
    ],
    ids=lambda value: "" if "\n" in value else value,
)
def test_what_is_refused(text, cause):
    message = refusal(*CLUSTER, write(text))
    assert "l.csv" in message
    assert cause in message


def test_an_array_of_another_length():
    assert "l.npy is 59 x 1, but x.csv has 60 rows" in refusal(*CLUSTER, save("l.npy", TRUTH[1:]))


def test_the_printed_report_says_what_the_json_does(rng):
    drawn = rng.choice(60, 20, replace=False)
    words = [*CLUSTER, write(lines("row,label", *(f"{i + 1},class {TRUTH[i]}" for i in drawn)))]
    result, printed = report(*words), run(*words).stdout
    assert re.search(r"likely errors  label\n +0 +30 +[\d.]+  class 0\n", printed)
    assert "0 of 20 labelled rows" in printed
    assert result["errors_interval"][0] == 0
    assert "from {} to {} (95% interval)".format(*result["errors_interval"]) in printed


def test_labels_of_one_cluster_give_no_interval():
    words = [*CLUSTER, write(lines("row,label", *(f"{i},billing" for i in range(1, 21)))), "-k3"]
    assert report(*words)["errors_interval"] is None
    assert "no interval" in run(*words).stdout


def test_the_asked_rows_are_numbered_as_the_answers_are():
    """Asked for all that lack a label, it lists just those."""
    Path("t.txt").write_text(lines(*(f"text of row {i + 1}" for i in range(60))))
    words = [*CLUSTER, write(FORMS["only the labelled rows"]), "--ask=53", "--texts=t.txt"]
    asked = report(*words)["ask"]
    assert sorted(asked) == [i + 1 for i in range(60) if i not in GIVEN]
    printed = re.findall(r"(?m)^ +(\d+)  text of row (\d+)$", run(*words).stdout)
    assert printed == [(str(row), str(row)) for row in asked]
