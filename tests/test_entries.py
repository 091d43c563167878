"""The declaration of a result's entries, the manual's tables and the command's JSON agree."""

import json
import re
from collections import defaultdict
from pathlib import Path

import numpy as np
import test_promises as released
from support import ROOT, report

DECLARED = {
    name: (kind.lower(), saved == "true", meaning)
    for name, kind, saved, meaning in re.findall(
        r'X\((\w+), (\w+), (\w+), "(.*)"\)', (ROOT / "include/nce/entries.h").read_text()
    )
}
JSON_TYPES = {"number": float, "count": int, "flag": bool, "text": str}
# Keys that a report gathers from several entries, or from its own arguments.
GATHERED = {"best", "clusters", "components", "confusion", "files_skipped", "levels", "models"}
GATHERED |= {"entropy", "lag1_correlation", "sheet", "states", "check_of_fit"}
MORE = [
    "fit gaps.npy --model=ising --ridge=auto --by=x3 -o gaps.json",
    "predict gaps.json gaps.npy --impute",
    "fit cells.csv --neighbours=i --logp=h*y --pair=J*y*other(y) --params=h=0,J=0",
    "fit a.fa --model=potts --lasso=auto",
    "fit t.csv --model=gaussian --method=cd",
    "fit t.csv --model=gaussian --method=mcmle",
    "cluster x.npy -k2 --texts=names.txt",
    "cluster x.npy --labels=truth.npy --ask=3",
    "predict gmm.json x.npy --texts=names.txt",
    "predict states.json x.npy --rate=64 --truth=truth.npy",
]


def documented_keys(command):
    page = (ROOT / f"docs/reference/{command}.md").read_text()
    table = re.search(r"\| JSON key \| meaning \|\n.*\n((?:\|.*\n)+)", page)[1]
    return {key for row in table.splitlines() for key in re.findall(r"`(\w+)`", row.split("|")[1])}


def test_the_manual_lists_the_declared_entries():
    page = (ROOT / "docs/reference/results.md").read_text()
    rows = re.findall(r"(?m)^\| `(\w+)` \| (\w+) \| (\w+) \| (.*) \|$", page)
    assert {name: (kind, saved == "yes", text) for name, kind, saved, text in rows} == DECLARED
    assert len(rows) > 100


def test_reports_and_model_files_hold_what_is_declared_and_documented():
    released.write_inputs()
    Path("names.txt").write_text("pictures/0.png\n" * 600)
    Path("a.fa").write_text(">a\nACGTACG\n>b\nAGGTTCA\n")
    cells = np.random.default_rng(0).integers(0, 2, (300, 4)).astype(float)
    cells[:9, 0] = np.nan
    np.save("gaps.npy", cells)
    Path("cells.csv").write_text("i,y\n" + "".join(f"{i},{y}\n" for i, y in enumerate(cells[:, 1])))
    reports = defaultdict(list)
    for kind, line in released.KINDS.items():
        reports[line.split()[0]].append(released.fit(kind, f"{kind}.json"))
        for name in json.loads(Path(f"{kind}.json").read_text()).keys() - {"format"}:
            assert DECLARED[name][1], name
    for words in map(str.split, released.OTHERS + MORE):
        reports[words[0]].append(report(*words))
    for command, printed in reports.items():
        common = {"converged", "warnings"}
        assert set().union(*printed) | common == documented_keys(command) | common, command
        for key, value in (item for one in printed for item in one.items()):
            if key not in GATHERED and value is not None:
                assert type(value) is JSON_TYPES.get(DECLARED[key][0], list), (command, key)
