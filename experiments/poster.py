"""The poster's tables of confusion and of estimated errors."""

import csv
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from experiments import command

DEMO = [
    "examples/fashion/features.npz",
    "--head=examples/fashion/head.npz",
    "--reference=examples/fashion/reference.npz:features",
    "--reference-labels=examples/fashion/reference.npz:labels",
    "--truth=examples/fashion/truth.txt",
    "-k4",
]


def posterior_errors(assignments: Path) -> float:
    """The command leaves this estimate out for the baselines, where it is far too low."""
    with assignments.open(newline="") as file:
        return sum(1 - float(row[f"p{row['cluster']}"]) for row in csv.DictReader(file))


def cluster(build: Path, words: list[str]) -> dict[str, Any]:
    """`words` are those of nce cluster, with --truth."""
    reports = {}
    for method in ("nce", "gmm-diag", "gmm-iso"):
        with TemporaryDirectory() as folder:
            rows = Path(folder, "rows.csv")
            options = ["--method", method, "--assignments", str(rows)]
            reports[method] = command.run(build, "cluster", *words, *options)
            reports[method]["posterior_errors"] = posterior_errors(rows)
        if "confusion" not in reports[method]:
            raise SystemExit("The poster's tables need --truth among the features' options.")
    return reports


def report(name: str, reports: dict[str, Any]) -> None:
    print(f"\nThe poster's tables, for {name}")
    for method, result in reports.items():
        labels, counts = result["confusion"]["labels"], result["confusion"]["counts"]
        width = 2 + max(6, *(len(str(label)) for label in labels))
        print(f"\n  {method:10}" + "".join(f"{label:>{width}}" for label in labels))
        for index, row in enumerate(zip(*counts, strict=True)):
            print(f"  cluster {index:<2}" + "".join(f"{count:{width}}" for count in row))
    print(f"\n  {'':10}{'estimate':>10}{'actual':>8}")
    for method, result in reports.items():
        print(f"  {method:10}{result['posterior_errors']:10.2f}{result['errors']:8}")
