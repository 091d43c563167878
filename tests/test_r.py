"""The R package against the command. Its own tests are in r/tests, and `make test-r` runs them."""

import json
import os
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from support import BUILD, ROOT, estimates, report, run, save_csv
from test_tutorials import blocks

LIBRARY = BUILD / "r/nce.Rcheck"
FIT_AND_CLUSTER = """
stopifnot(all.equal(coef(nce("gaussian", faithful))[[1]], mean(faithful$eruptions)))
stopifnot(nce_cluster(6 * diag(8)[rep(1:2, 100), ] + rnorm(1600), 2)$size == 100)
"""

pytestmark = pytest.mark.skipif(not (LIBRARY / "nce").exists(), reason="make test-r has not run")


def rscript(code, library=LIBRARY):
    Path("script.R").write_text(code)
    environment = os.environ | {"R_LIBS": str(library)}
    return subprocess.check_output(["Rscript", "script.R"], text=True, env=environment)


def numbers(code):
    return np.array(rscript(f"library(nce); cat(sprintf('%.17g', {{{code}}}))").split(), float)


def test_one_seed_gives_the_commands_numbers(rng):
    save_csv("x.csv", x=rng.gamma(3, 0.5, 300).round(6))
    words = "--logp=(a-1)*log(x) - b*x", "--params=a=1,b=1", "--domain=positive", "--method=nce"
    found = numbers(
        'coef(nce(~ (a-1)*log(x) - b*x, read.csv("x.csv"), c(a = 1, b = 1), "positive",'
        ' method = "nce", seed = 7))'
    )
    assert found == pytest.approx(estimates(report("fit", "x.csv", *words, "--seed=7")), rel=1e-9)


def test_model_files_pass_both_ways(rng):
    table = pd.DataFrame({"y": rng.poisson(3, 200), "w": rng.gamma(5, 1, 200)})
    table.assign(kind=rng.choice(["c", "a", "b"], 200)).to_csv("x.csv", index=False)
    words = "--logp=y*eta - lgamma(y+1)", "--linear=eta ~ log(w) + kind", "--domain=count"
    run("fit", "x.csv", *words, "-o", "command.json")
    means = numbers(
        'x <- read.csv("x.csv"); x$kind <- factor(x$kind, c("c", "b", "a"));'
        'write_nce(nce(~ y*eta - lgamma(y+1), x, linear = eta ~ log(w) + kind, domain = "count"),'
        ' "r.json"); predict(read_nce("command.json"), x)'
    )
    run("predict", "r.json", "x.csv", "-o", "rows.csv")
    assert pd.read_csv("rows.csv")["mean"].to_numpy() == pytest.approx(means, rel=1e-4)
    assert "eta[kind=a]" in json.dumps(json.loads(Path("r.json").read_text()))


def test_clusters_with_labels_and_texts_are_the_commands(rng):
    truth = np.arange(300) % 3
    x = 4 * np.eye(3)[truth] + rng.normal(size=(300, 3))
    pd.DataFrame(x.round(4), columns=[*"abc"]).to_csv("x.csv", index=False)
    words = np.array(["ant", "bee", "cod"])[truth]
    labels = np.where(rng.random(300) < 0.2, words, "NA")
    pd.DataFrame({"label": labels}).to_csv("y.csv", index=False)
    pd.DataFrame({"text": words}).to_csv("t.csv", index=False)
    options = "--labels=y.csv", "--texts=t.csv", "--ask=5", "--seed=7", "--plot=command.html"
    told = report("cluster", "x.csv", *options)
    found = numbers(
        'found <- nce_cluster(read.csv("x.csv"), labels = read.csv("y.csv")$label, ask = 5,'
        ' texts = read.csv("t.csv")$text, seed = 7); plot(found, file = "r.html");'
        "c(found$ask, found$errors_interval)"
    )
    assert found == pytest.approx(told["ask"] + told["errors_interval"])
    assert Path("r.html").read_text() == Path("command.html").read_text()


def test_the_guide_runs():
    assert "Pr(>Chisq)" in rscript(blocks("docs/guides/r.md", "r"))


@pytest.mark.slow
def test_it_installs_from_a_repository():
    """remotes makes the source archive, and builds the libraries from that."""
    shutil.copytree(ROOT, "copy", True, shutil.ignore_patterns(".git", "build*", "dist"))
    author = ["-c", "user.name=test", "-c", "user.email=test@example.org"]
    for words in (["init"], ["add", "."], [*author, "commit", "-m", "all"]):
        subprocess.run(["git", "-C", "copy", *words], check=True, capture_output=True)
    (library := Path("library").resolve()).mkdir()
    url = Path("copy").resolve().as_uri()
    rscript(f'remotes::install_git("{url}", subdir = "r", dependencies = FALSE)', library)
    shutil.rmtree("copy")
    rscript(f"library(nce, lib.loc = '{library}')\n{FIT_AND_CLUSTER}", library)
