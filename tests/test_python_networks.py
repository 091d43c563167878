"""Mixed columns, groups, gaps and wide functions, through Python."""

import numpy as np
import pandas as pd
import pytest
from scipy import special, stats
from support import refusal, report, run, standard_errors, warns
from test_networks import mixed_frame

import nce


@pytest.mark.parametrize("order", ["xb", "bx"])
def test_a_binary_and_a_real_column_are_two_normals(rng, order):
    b = rng.choice([-1, 1], 2000)
    frame = pd.DataFrame({"b": b, "x": b / 2 + rng.normal(size=2000)})
    fit = nce.fit(frame[list(order)], "mixed")
    low, high = frame.groupby("b").x.mean()
    variance = (frame.x - np.where(b > 0, high, low)).var(ddof=0)
    exact = {"h[x]": (low + high) / 2, "h[x^2]": -0.5, f"J[{','.join(order)}]": (high - low) / 2}
    for name, value in exact.items():
        assert abs(fit.params[name] - value / variance) < 0.3 * fit.se[name]


def test_potts_of_two_categories_is_ising(rng):
    spins = np.cumprod(rng.choice([1, -1], (600, 6), p=[0.6, 0.4]), 1)
    potts, ising = (nce.fit(spins, model, ridge=0.25) for model in ("potts", "ising"))
    assert potts.aic == pytest.approx(ising.aic, abs=0.2)
    with pytest.warns(nce.FitWarning, match="lasso"):
        potts, ising = (nce.fit(spins, model, lasso="auto").edges for model in ("potts", "ising"))
    assert set(potts.a + potts.b) == set(ising.a + ising.b) == {f"x{j}x{j + 1}" for j in range(5)}


def test_each_group_has_its_own_weights_and_categories(rng):
    frame = mixed_frame(rng, 1200)[["sex", "mood", "town"]].assign(arm=np.arange(1200) % 2)
    plain = nce.fit(frame, "mixed", by="arm").differences
    weighted = nce.fit(frame, "mixed", by="arm", sampling_weights=1 + 19 * frame.arm).differences
    assert weighted.p.to_numpy() == pytest.approx(plain.p.to_numpy(), rel=0.2, abs=1e-6)
    with pytest.warns(nce.FitWarning, match="'town' lacks a value where 'arm' is '0'"):
        lines = nce.fit(frame.query("arm == 1 or town != 'a'"), "mixed", by="arm").differences
    assert (lines.difference_p.isna() == (lines.b == "town")).all()
    fewer = nce.fit(frame.query("arm == 1 or mood > 1"), "mixed", by="arm")
    alone = nce.fit(frame.query("arm == 0 and mood > 1").drop(columns="arm"), "mixed").edges
    own = fewer.differences.query("a == 'sex' and b == 'mood' and group == '0'")
    expected = alone.query("a == 'sex' and b == 'mood'")
    assert (own.strength / own.se).item() == pytest.approx(
        (expected.strength / expected.se).item(), rel=0.05
    )
    with pytest.raises(nce.InputError, match="is '1': column 'mood' has no value"):
        nce.fit(frame.assign(mood=frame.mood.mask(frame.arm == 1)), "mixed", by="arm")


def test_only_a_declared_order_makes_words_ordinal(rng):
    frame = mixed_frame(rng, 400)[["sex", "mood"]]
    words = np.array(["never", "seldom", "often", "always"])
    frame["mood"] = words[frame.mood - 1]
    assert nce.fit(frame, "mixed").entries["domains"] == ["binary", "category"]
    with pytest.raises(nce.InputError, match="order is not known"):
        nce.fit(frame, "mixed", domain={"mood": "ordinal"})
    frame["mood"] = pd.Categorical(frame.mood, words, ordered=True)
    frame.loc[:20, "mood"] = np.nan
    fit = nce.fit(frame, "mixed")
    assert fit.entries["domains"] == ["binary", "ordinal"]
    assert fit.edges.strength.item() > 0.2
    filled = fit.impute()
    assert filled.mood.dtype == frame.mood.dtype
    assert filled.notna().all().all()
    assert filled[21:].equals(frame[21:])


def test_groups_are_compared_edge_by_edge(rng):
    frame = pd.DataFrame(rng.normal(size=(900, 4)), columns=list("abcd"))
    frame["arm"] = rng.choice(["control", "treated"], 900)
    frame["b"] += frame.a * (frame.arm == "treated") + frame.c / 2
    fit = nce.fit(frame, "gaussian", by="arm")
    lines = fit.differences.set_index(["a", "b", "group"])
    for arm, rows in frame.groupby("arm"):
        precision = np.linalg.inv(rows[list("abcd")].cov())
        partial = -precision[0, 1] / np.sqrt(precision[0, 0] * precision[1, 1])
        assert lines.strength["a", "b", arm] == pytest.approx(partial)
        assert lines.se["a", "b", arm] == pytest.approx(
            (1 - partial**2) / len(rows) ** 0.5, rel=0.15
        )
    own = lines.sort_index().loc["c", "d"]
    z = own.strength.diff().iloc[1] / np.hypot(*own.se)
    assert own.difference_p.to_numpy() == pytest.approx(2 * stats.norm.sf(abs(z)))
    assert lines.index[0][:2] == ("a", "b")
    assert fit.difference_pvalue < 1e-10
    frame.to_csv("x.csv", index=False)
    assert (
        "no edge differs"
        in run("fit", "x.csv", "--model=gaussian", "--by=arm", "--edges=e.csv").stdout
    )
    assert pd.read_csv("e.csv").strength.to_numpy() == pytest.approx(lines.strength.to_numpy())
    assert "--by needs" in refusal("fit", "x.csv", "--model=ica", "--by=arm", status=2)
    result = report("fit", "x.csv", "--model=gaussian", "--groups=arm")
    assert np.isnan(standard_errors(result)).all()
    assert warns(result, "--by")


def test_a_function_is_summed_over_its_gaps(rng):
    """Its columns are independent, so their observed cells are one sample."""
    rows = np.where(rng.random((500, 3)) < [0, 0.3, 0.3], np.nan, rng.exponential(2, (500, 3)))
    fit = nce.fit(rows, logp=lambda x, r: -r * x.sum(1), params={"r": 1}, domain="positive")
    cells = rows[~np.isnan(rows)]
    assert abs(fit.params["r"] - 1 / cells.mean()) < 0.3 * fit.se["r"]
    assert fit.se["r"] == pytest.approx(0.5 / len(cells) ** 0.5, rel=0.15)


def test_a_function_of_many_columns(rng):
    x = rng.gamma(3, 0.5, (300, 12))
    fit = nce.fit(
        x,
        logp=lambda x, a, b: ((a - 1) * np.log(x) - b * x).sum(1),
        params={"a": 1, "b": 1},
        domain="positive",
        check=False,
    )
    a, _, scale = stats.gamma.fit(x.ravel(), floc=0)
    assert np.abs((fit.params - [a, 1 / scale]) / fit.bse).max() < 0.3
    a, b = fit.params
    assert fit.log_z == pytest.approx(12 * (special.gammaln(a) - a * np.log(b)), abs=0.05)
