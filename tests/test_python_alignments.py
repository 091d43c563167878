"""Alignments in the package, against the scores of whole sequences."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import nce


def test_mutants_from_a_list_a_frame_and_a_file():
    Path("a.a2m").write_text(">t/24-28\nmHKDE\n>a\n.HRDE\n>b\nlAKDW\n")
    Path("whole.fa").write_text(">t\nMHKDE\n>a\nMAKDE\n>b\nMARDE\n")
    nce.fit("a.a2m", "potts", method="pl").save("m.json")
    fit = nce.load("m.json")
    assert {*fit.edges.a, *fit.edges.b} <= {"25", "26", "27", "28"}
    with pytest.warns(nce.FitWarning, match="no log Z"):
        logs = fit.log_density("whole.fa")
    frame = pd.DataFrame({"mutant": ["H25A", "H25A,K26R", "M24A"]})
    frame.to_csv("list.csv")
    for given in (list(frame.mutant), frame.mutant, frame, "list.csv", Path("list.csv")):
        with pytest.warns(nce.FitWarning, match="not modelled"):
            found = fit.mutants(given)
        assert list(found.index) == list(frame.mutant)
        assert list(found) == pytest.approx([*(logs[1:] - logs[0]), np.nan], nan_ok=True)
    assert len(fit.mutants()) == 4 * 19
    with pytest.raises(nce.InputError, match="row 1 is 'K25A', but the first sequence has H"):
        fit.mutants(["K25A"])
    with pytest.raises(nce.InputError, match="has no mutant"):
        fit.mutants([])
