"""One table of options serves the command, Python and the manual."""

import inspect
import re
import subprocess
import sys

import pytest
from support import ROOT, estimates, refusal, report, run, save_csv

import nce

PAGE = (ROOT / "docs/reference/options.md").read_text()


def listed(task):
    section = PAGE.split(f"## nce {task}\n")[1].split("##")[0]
    return set(re.findall(r"(?m)^\| `(-[\w-]+)", section))


def test_the_manual_is_current():
    """To renew it: python3 scripts/options.py > docs/reference/options.md"""
    assert subprocess.check_output([sys.executable, ROOT / "scripts/options.py"], text=True) == PAGE


@pytest.mark.parametrize("task", ["fit", "points", "compare", "cluster", "states", "images"])
def test_the_command_has_every_row(task):
    assert len(listed(task)) > 5
    assert listed(task) <= set(re.findall(r"(?<= )-[\w-]+", run(task, "--help").stdout))


@pytest.mark.parametrize(
    ("task", "function", "renamed"),
    [
        ("fit", nce.fit, set()),
        ("points", nce.points, set()),
        ("cluster", nce.DeepClustering, {"k"}),
        ("states", nce.TimeContrastive, {"k", "components"}),
    ],
)
def test_python_has_every_row(task, function, renamed):
    names = {re.sub("^-+(no-)?", "", word).replace("-", "_") for word in listed(task)}
    assert names - set(inspect.signature(function).parameters) == renamed
    with pytest.raises(TypeError, match="colour"):
        function(None, colour=1)


def test_a_message_names_an_option_as_the_caller_writes_it(rng):
    path = save_csv("x.csv", x=rng.normal(size=50))
    assert "--sampling-weights" in run("fit", "--help").stdout
    assert "-k takes a whole number" in refusal("fit", path, "--model=gaussian", "-k0", status=2)
    assert "--model gaussian, or a formula with --logp" in refusal("fit", path, status=2)
    with pytest.raises(nce.UsageError, match='model="gaussian", or a formula with `logp`'):
        nce.fit(path)
    with pytest.raises(nce.UsageError, match="`n_clusters` takes"):
        nce.DeepClustering(0).fit(rng.normal(size=(50, 3)))
    with pytest.raises(nce.InputError, match="no column .* --model"):
        nce.fit(path, "gaussian", columns=["a --modelled"])


def test_a_repeated_list_grows(rng):
    path = save_csv("x.csv", x=rng.normal(size=200))
    options = ["--logp=-(x-m)^2/s", "--params=m=2", "--params=s=6", "--bounds=m>1", "--bounds=s>5"]
    assert estimates(report("fit", path, *options)) == pytest.approx([1, 5])


@pytest.mark.parametrize(
    "word",
    ["-k1.5", "-k3..2", "-k1..", "--units=1e1", "--nu=0", "--ridge=nan", "--lasso=", "--level=1 2"],
)
def test_a_value_of_another_kind_is_refused(word):
    assert " takes a " in refusal("fit", "x.csv", "--model=gaussian", word, status=2)
