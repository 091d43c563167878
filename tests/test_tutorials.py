"""Runs the code of the README, of the tutorials and of the quick guides, as it stands in them."""

import os
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from support import BUILD, ROOT, save_csv, shared

from experiments import gallery

# What each page asks its reader to have.
FILES = {
    "docs/tutorials/photos.md": {
        "photos": "pets/photos/pets",
        "reference": "pets/photos/reference",
    },
    "docs/tutorials/recordings.md": {
        "open.edf": "brain/S001R01.edf",
        "closed.edf": "brain/S001R02.edf",
    },
}
TUTORIALS = sorted(str(path.relative_to(ROOT)) for path in ROOT.glob("docs/tutorials/*.md"))
GUIDES = ["fit", "regression", "choose", "own-model", "noise", "cluster", "saved-models", "gallery"]
PAGES = ["README.md", *TUTORIALS, *(f"docs/guides/{name}.md" for name in GUIDES)]


def write_tables(rng):
    """Those that the guides name."""
    save_csv("times.csv", wait=rng.gamma(3, 0.5, 300))
    save_csv("votes.csv", **{judge: rng.integers(0, 2, 300) for judge in "abc"})
    for name in ("geyser.csv", "new.csv"):
        long = rng.integers(0, 2, 300)
        save_csv(name, length=rng.normal(2 + 2 * long, 0.3), wait=rng.normal(55 + 25 * long, 6))
    pupils = {"hours": rng.gamma(4, 1, 300), "score": rng.normal(60, 9, 300)}
    pupils |= {"passed": rng.integers(0, 2, 300), "absent": rng.poisson(3, 300)}
    pupils |= {"track": rng.choice(["academic", "general", "vocational"], 300)}
    pd.DataFrame(pupils).assign(school=np.arange(300) % 25).to_csv("pupils.csv", index=False)
    save_csv("data.csv", x=rng.beta(1, 2, 300), log_n=np.zeros(300))
    save_csv("noise.csv", x=rng.random(3000), log_n=np.zeros(3000))


def blocks(page, language):
    return "".join(re.findall(rf"(?ms)^```{language}\n(.*?)^```", (ROOT / page).read_text()))


@pytest.mark.slow
@pytest.mark.parametrize("page", PAGES)
def test_the_code_runs(page, rng):
    write_tables(rng)
    if "gallery" in page:
        gallery.write_tables(Path(), rng)
    Path("examples").symlink_to(ROOT / "examples")
    for name, source in FILES.get(page, {}).items():
        Path(name).symlink_to(shared(source))
    shell = "" if page == "README.md" else blocks(page, "sh").replace("resnet50", "resnet18")
    python = blocks(page, "python")
    assert shell or python
    embed = f'nce-embed() {{ "{sys.executable}" -m nce.embed "$@"; }}\n'
    environment = os.environ | {
        "PATH": f"{BUILD}:{Path(sys.executable).parent}:{os.environ['PATH']}"
    }
    done = subprocess.run(
        ["bash", "-ec", embed + shell], capture_output=True, text=True, env=environment
    )
    assert done.returncode == 0, done.stderr
    printed = done.stdout
    if "photos" in page:
        assert "classes.csv" not in done.stderr
        assert Path("clusters.html").read_text().count('"iVBOR') == 200, "each photo, as PNG"
        alone, with_reference = map(int, re.findall(r"Actual errors: (\d+)", printed))
        assert max(alone, with_reference) <= 10
    subprocess.run([sys.executable, "-c", python], check=True)
