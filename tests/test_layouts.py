"""Random tables in random layouts are read back exactly, or refused by an option's name."""

import csv
import gzip
import io
import json
import os
import random
import re
from pathlib import Path

import pytest
from test_files import dump

ROUNDS = int(os.environ.get("NCE_LAYOUT_ROUNDS", "10"))
KINDS = {
    "real": lambda r: f"{r.gauss(0, 5):.{r.choice([2, 4, 6])}f}",
    "thousandths": lambda r: f"{r.uniform(1, 900):.3f}",
    "tenths": lambda r: f"{r.uniform(140, 200):.1f}",
    "short": lambda r: f"{round(r.uniform(0, 30), 1):g}",
    "science": lambda r: f"{r.gauss(0, 1):.5e}",
    "count": lambda r: str(int(r.expovariate(0.3))),
    "score": lambda r: str(r.randint(1, 5)),
    "bit": lambda r: str(r.randint(0, 1)),
    "income": lambda r: str(r.randint(500, 90000)),
    "word": lambda r: r.choice(["oak", "beech", "Scots pine"]),
}
NAMES = ["age", "Größe", "bmi", "x1", "x2", "score", "body mass", "T"]


def draw_table(r):
    kinds = r.choices(list(KINDS), k=r.choice([1, 1, 2, 2, 3, 4, 7]))
    kinds[0] = "real" if set(kinds) == {"word"} else kinds[0]
    rows = [[KINDS[kind](r) for kind in kinds] for _ in range(r.choice([25, 60, 250]))]
    for row in r.sample(rows[1:-1], r.choice([0, 0, 2])):
        row[r.randrange(len(kinds))] = ""
    if r.random() < 0.2:
        rows[r.randrange(1, len(rows) - 1)] = [""] * len(kinds)
    return kinds, rows


def spell(cell, kind, mark, grouped, missing):
    if kind == "word" or not cell:
        return cell or missing
    cell = f"{int(cell):,}" if kind == "income" and grouped else cell
    return cell.translate(str.maketrans(".,", ",.")) if mark == "," else cell


def draw_file(r, kinds, rows):
    """Its bytes, the names that it gives, and the options that describe it."""
    width, delimiter, mark = len(kinds), r.choice(",,;\t| "), r.choice("..,")
    grouped = delimiter not in (" ", mark) and r.random() < 0.3
    missing = "NA" if delimiter == " " else r.choice(["", "NA", "NaN"])
    names = r.choice([[], r.sample(NAMES, width), r.sample(NAMES, width), list(range(width))])
    lines = [
        [spell(*pair, mark, grouped, missing) for pair in zip(row, kinds, strict=True)]
        for row in rows
    ]
    indexed = bool(names) and delimiter != " " and r.random() < 0.2
    lines = [[i, *line] for i, line in enumerate(lines)] if indexed else lines
    stream, end = io.StringIO(), r.choice(["\n", "\n", "\r\n", "\r"])
    stream.write(r.choice(["", "", "\ufeff"]))
    if names:
        stream.write(
            r.choice(["", "", "", "Results of the survey\n\n", "# by hand\n"]).replace("\n", end)
        )
        lines = [[""] * indexed + names, *lines]
    quoting = r.choice([csv.QUOTE_MINIMAL] * 3 + [csv.QUOTE_ALL])
    csv.writer(stream, delimiter=delimiter, lineterminator=end, quoting=quoting).writerows(lines)
    text = stream.getvalue().removesuffix(r.choice([end, ""])).encode()
    options = ["yes" if names else "no", delimiter, mark]
    return r.choice([text, gzip.compress(text)]), [n for n in names if isinstance(n, str)], options


def check(done, kinds, rows, names):
    table = json.loads(done.stdout)
    assert table["names"] == names
    expected = [
        [
            cell if cell and kind == "word" else f"{float(cell or 'nan'):.17g}"
            for cell, kind in zip(row, kinds, strict=True)
        ]
        for row in rows
    ]
    assert table["rows"] == expected


@pytest.mark.parametrize("seed", range(ROUNDS))
def test_random_layouts(seed):
    r, refused = random.Random(seed), 0
    for _ in range(50):
        kinds, rows = draw_table(r)
        content, names, options = draw_file(r, kinds, rows)
        Path("x.txt").write_bytes(content)
        done = dump("x.txt")
        if done.returncode:
            assert re.search("line [0-9]+.*--(header|decimal|delimiter)", done.stderr), done.stderr
            refused += 1
        else:
            check(done, kinds, rows, names)
        settled = dump("x.txt", "", *options)
        assert settled.returncode == 0, settled.stderr
        check(settled, kinds, rows, names)
    assert refused < 20
