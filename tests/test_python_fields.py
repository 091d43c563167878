"""Lattices and patterns of points from Python."""

import pickle
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from scipy.spatial.distance import pdist
from scipy.special import expit
from support import shared

import nce

SPINS = {
    "logp": "h*(2*y-1)",
    "pair": "J*(2*y-1)*(2*other(y)-1)",
    "params": {"h": 0, "J": 0},
    "domain": "binary",
}
QUICK = {"check": False, "likelihood": False}
SQUARE = ((0, 4), (0, 4))
CELLS = 300
LINKS = np.column_stack([np.arange(CELLS - 1), np.arange(1, CELLS)])


@pytest.fixture(scope="module")
def chain():
    flips = np.random.default_rng(1).random(CELLS) < 0.3
    return pd.DataFrame({"t": np.arange(CELLS), "y": flips.cumsum() % 2})


@pytest.fixture(scope="module")
def fit(chain):
    return nce.fit(chain, neighbours="t", fix={"h": 0}, **SPINS)


@pytest.fixture
def xy(rng):
    return rng.uniform(0, 4, (120, 2))


def test_a_chain_has_its_closed_form(chain, fit):
    """With no field, the bonds of an open chain are independent."""
    agree = np.mean(np.diff(chain.y) == 0)
    se = 0.5 / np.sqrt((CELLS - 1) * agree * (1 - agree))
    bonds = (CELLS - 1) * (agree * np.log(agree) + (1 - agree) * np.log(1 - agree))
    assert isinstance(fit, nce.LatticeFit)
    assert fit.params["J"] == pytest.approx(np.arctanh(2 * agree - 1), abs=0.2 * se)
    assert fit.se["J"] == pytest.approx(se, rel=0.15)
    assert fit.llf == pytest.approx(bonds - np.log(2), abs=0.3 + 3 * fit.llf_se)
    assert fit.wald_test("J=0").pvalue < 1e-6
    assert "J" in fit.summary()
    assert fit.plot().png.startswith(b"\x89PNG")


def test_each_form_of_neighbours_gives_the_same_lattice(chain, rng):
    matrix = sparse.coo_array((np.ones(CELLS - 1), LINKS.T), (CELLS, CELLS))
    names = np.array([f"area {i}" for i in rng.permutation(CELLS)])
    table = chain.assign(name=names).set_axis(names)
    np.savetxt("pairs.csv", LINKS + 1, "%d", ",", header="a,b", comments="")
    forms = [
        {"neighbours": LINKS},
        {"neighbours": {tuple(pair) for pair in LINKS}},
        {"neighbours": pd.DataFrame(np.vstack([LINKS, LINKS[:, ::-1]]), columns=["a", "b"])},
        {"neighbours": (matrix + matrix.T).tocsr()},
        {"neighbours": matrix.toarray() > 0},
        {"neighbours": names[LINKS], "id": "name"},
        {"neighbours": "pairs.csv"},
    ]
    grid = nce.fit(table, neighbours=["t"], method="pl", **SPINS)
    for form in forms:
        found = nce.fit(table, method="pl", **SPINS, **form)
        assert found.entries["pairs"] == CELLS - 1
        assert found.params.to_numpy() == pytest.approx(grid.params.to_numpy(), abs=1e-5)


@pytest.mark.parametrize(
    ("neighbours", "message"),
    [
        (LINKS + 1, "lists 300, but the rows' positions are 0 to 299"),
        ([(0, 1), (5, 5)], "position 5 is listed as its own"),
        ([("a", "b"), ("b", "c")], "need `id`"),
        (np.ones((5, 5)), "300 x 300"),
        (np.eye(CELLS, k=1) / 2, "only 0 and 1"),
        ("grid", "2-D array"),
        (4, "names the columns"),
    ],
)
def test_bad_neighbours_are_named(chain, neighbours, message):
    with pytest.raises(nce.Error, match=message):
        nce.fit(chain, neighbours=neighbours, **SPINS)


def test_an_array_is_a_grid(rng):
    image = (rng.random((9, 14)) < 0.4).astype(float)
    found = nce.fit(image, neighbours="grid", method="pl", **SPINS)
    spins = np.pad(2 * image - 1, 1)
    around = spins[:-2, 1:-1] + spins[2:, 1:-1] + spins[1:-1, :-2] + spins[1:-1, 2:]
    means = expit(2 * (found.params["h"] + found.params["J"] * around))
    for statistic in (1, around):  # the pseudo-likelihood's equations
        assert np.sum((image - means) * statistic) == pytest.approx(0, abs=1e-2)
    image[4, 5] = np.nan
    filled = np.where(np.isnan(image), means, image)
    assert found.predict(image).unstack().to_numpy() == pytest.approx(filled, abs=0.03)
    assert found.impute({"y": image})["y"].unstack().notna().all(axis=None)
    assert found.sample(given=np.zeros((3, 5)))["y"].unstack().shape == (3, 5)


def test_a_lattice_is_kept_without_its_map(chain, fit):
    fit.save("chain.json")
    between = pd.DataFrame({"t": [0, 1, 2], "y": [1, None, 1]})
    for kept in (nce.load("chain.json"), pickle.loads(pickle.dumps(fit))):
        assert isinstance(kept, nce.LatticeFit)
        assert kept.predict(between)[1] == pytest.approx(expit(4 * fit.params["J"]), abs=0.03)
        with pytest.raises(nce.UsageError, match="does not hold its map"):
            kept.plot()
    drawn = kept.sample(given=pd.DataFrame({"t": np.arange(4000)}))
    agree = expit(2 * fit.params["J"])
    assert np.mean(np.diff(drawn.y) == 0) == pytest.approx(agree, abs=0.03)
    for method in (fit.residuals, fit.log_density, fit.predict_interval):
        with pytest.raises(nce.UsageError, match="independent rows"):
            method(chain)


def test_each_form_of_window_has_its_area(xy):
    outer, hole = [(0, 0), (4, 0), (4, 4), (0, 4)], [(1, 1), (1, 2), (2, 2), (2, 1)]
    xy = xy[np.abs(xy - 1.5).max(1) > 0.5]
    shape = {"type": "Polygon", "coordinates": [outer + outer[:1], hole + hole[:1]]}
    windows = [
        (((0, 4), (-1, 4)), 20),
        ({"y": (-1, 4), "x": (0, 4)}, 20),
        ("0..4,0..4", 16),
        (outer, 16),
        ([outer, hole], 15),
        (np.column_stack([outer + hole, np.repeat([1, 2], 4)]), 15),
        (SimpleNamespace(__geo_interface__=shape), 15),
    ]
    for window, area in windows:
        found, rate = nce.points(xy, window, check=False), len(xy) / area
        assert found.params.item() == pytest.approx(np.log(rate), abs=0.01)
        assert found.se.item() == pytest.approx(len(xy) ** -0.5, rel=0.02)
        assert found.llf == pytest.approx(len(xy) * (np.log(rate) - 1), abs=0.3)
    with pytest.raises(nce.InputError, match="outside"):
        nce.points(xy, ((0, 3), (0, 4)))
    with pytest.raises(nce.UsageError, match="left, right"):
        nce.points(xy, (0, 4, 0, 4))
    with pytest.raises(nce.InputError, match="rows of x and y"):
        nce.points(xy.T, SQUARE)


def test_covariates_stay_with_the_fit(xy):
    """Each half of the window has the intensity of its own count."""
    xy[:40, 0] /= 2
    grid = pd.DataFrame(np.mgrid[0.25:4:0.5, 0.25:4:0.5].reshape(2, -1).T, columns=["x", "y"])
    grid["wet"] = 1.0 * (grid.x < 2)
    found = nce.points(xy, SQUARE, covariates=grid, linear="eta ~ wet", check=False)
    left = np.sum(xy[:, 0] < 2)
    rates = np.where(grid.wet, left, len(xy) - left) / 8
    assert found.predict().to_numpy() == pytest.approx(rates, rel=0.01)
    drawn = found.sample(50, covariates=grid.assign(wet=1.0))
    assert set(drawn.pattern) == set(range(50))
    assert len(drawn) / 50 == pytest.approx(2 * left, rel=0.05)

    found.save("wet.json")
    loaded = nce.load("wet.json")
    assert loaded.sample(covariates=grid).equals(found.sample())
    with pytest.raises(nce.UsageError, match="covariates"):
        pickle.loads(pickle.dumps(found)).sample()
    ranks = nce.compare({"flat": nce.points(xy, SQUARE, check=False), "wet": found})
    gain = (
        sum(n * np.log(2 * n / len(xy)) for n in (left, len(xy) - left)),
        ranks.log_likelihood["wet"] - ranks.log_likelihood["flat"],
    )
    assert list(ranks.index) == ["wet", "flat"]
    assert gain[1] == pytest.approx(gain[0], abs=0.1)


def test_each_mark_has_its_intensity(xy):
    found = nce.points(xy, SQUARE, marks=np.repeat(["oak", "ash"], [90, 30]), **QUICK)
    places = pd.DataFrame({"x": 1, "y": 1, "mark": ["oak", "ash"]})
    assert found.predict(places).to_numpy() == pytest.approx([90 / 16, 30 / 16], rel=0.01)
    assert np.mean(found.sample(20).mark == "oak") == pytest.approx(0.75, abs=0.04)


def test_a_hard_core_is_kept(xy):
    xy = xy[[i for i in range(60) if (np.hypot(*(xy[:i] - xy[i]).T) > 0.25).all()]]
    found = nce.points(xy, SQUARE, interaction="hardcore:0.25")
    assert found.margin == 0.25
    assert found.nobs == np.sum(np.abs(xy - 2).max(1) < 1.75)
    assert pdist(found.sample()[["x", "y"]]).min() >= 0.25
    assert (found.envelope.loc[:0.24, ["observed", "upper"]] == 0).all(axis=None)
    assert found.plot().png.startswith(b"\x89PNG")
    with pytest.raises(nce.Error, match="interaction"):
        found.predict()
    wider = nce.points(xy, SQUARE, edge=0.5, **QUICK)
    assert wider.nobs == np.sum(np.abs(xy - 2).max(1) < 1.5)


def test_the_swedish_pines():
    path = shared("spatial/swedishpines.csv")
    found = nce.points(path, ((0, 96), (0, 100)), interaction="strauss:7", edge="free", check=False)
    errors = np.array([0.218, 0.327])
    assert (np.abs(found.params - [-3.978, -1.395]) < 0.15 * errors).all()
    assert found.se.to_numpy() == pytest.approx(errors, rel=0.1)
    assert found.llf == pytest.approx(-405.89, abs=0.3)
