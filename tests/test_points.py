"""Point patterns. Z is a series where every pair interacts, and a convolution in a thin window."""

import numpy as np
import pandas as pd
import pytest
from scipy import signal, spatial, special
from support import estimates, refusal, report, run, save_csv, shared, standard_errors, warns
from test_lattices import assert_maximum, table

SQUARE = "--window=0..1,0..1"
COUNTS = np.arange(400)


def scatter(rng, count, name="points.csv"):
    return save_csv(name, x=rng.random(count), y=rng.random(count))


def test_poisson_with_a_trend(rng):
    x, y = rng.beta(2, 1, 300), rng.random(300)
    result = report("points", save_csv("p.csv", x=x, y=y), SQUARE, "--linear=eta~x", "-o", "m.json")
    assert_maximum(result, lambda t: np.sum(t[0] + t[1] * x) - np.exp(t[0]) * special.exprel(t[1]))
    a, b = estimates(result)
    assert table("predict", "m.json", "p.csv")["mean"].to_numpy() == pytest.approx(
        np.exp(a + b * x), rel=1e-5
    )
    drawn = table("sample", "m.json", "-n", 100)
    assert len(drawn) / 100 == pytest.approx(300, abs=7)
    assert drawn.x.mean() == pytest.approx(x.mean(), abs=0.006)
    assert drawn.groupby("pattern").size().var() == pytest.approx(300, rel=0.5)


@pytest.mark.parametrize("term", ["x", "log(x)"])
def test_a_trend_that_is_steep_within_a_pixel(rng, term):
    x = rng.exponential(0.002, 300) if term == "x" else rng.random(300) ** 4
    result = report(
        "points", save_csv("p.csv", x=x, y=rng.random(300)), SQUARE, f"--linear=eta~{term}"
    )
    total, mass = (
        (x.sum(), special.exprel) if term == "x" else (np.log(x).sum(), lambda b: 1 / (1 + b))
    )
    assert_maximum(result, lambda t: 300 * t[0] + t[1] * total - np.exp(t[0]) * mass(t[1]))


def test_small_plots_far_apart(rng):
    corners = np.array([[0, 0], [20, 0], [20, 20], [0, 20]])
    both = np.vstack([corners, corners + 50000])
    save_csv("w.csv", x=both[:, 0], y=both[:, 1], ring=np.arange(8) // 4)
    x, y = rng.uniform(0, 20, (2, 100)) + 50000 * (np.arange(100) % 2)
    words = ["points", save_csv("p.csv", x=x, y=y), "--window=w.csv"]
    assert report(*words)["window_area"] == pytest.approx(800)
    assert report(*words, "--edge=1")["window_area"] == pytest.approx(2 * 18**2)


def test_a_polygon_with_a_hole_and_its_margin(rng):
    """A diamond of side √2 loses its margin all round, and its square hole gains round corners."""
    x, y = rng.uniform(-1, 1, (2, 600))
    inside = (abs(x) + abs(y) < 1) & (np.maximum(abs(x), abs(y)) > 0.2)
    save_csv("p.csv", x=x[inside], y=y[inside])
    corners = {"x": [1, 0, -1, 0, 0.2, 0.2, -0.2, -0.2], "y": [0, 1, 0, -1, 0.2, -0.2, -0.2, 0.2]}
    save_csv("w.csv", **corners, ring=np.arange(8) // 4)
    result = report("points", "p.csv", "--window=w.csv", "-o", "m.json", "--plot=p.svg")
    assert estimates(result) == pytest.approx([np.log(inside.sum() / 1.84)], abs=1e-3)
    assert standard_errors(result) == pytest.approx([inside.sum() ** -0.5], rel=1e-3)
    eroded = report("points", "p.csv", "--window=w.csv", "--edge=0.1")
    area = (np.sqrt(2) - 0.2) ** 2 - (0.16 + 4 * 0.04 + np.pi * 0.01)
    assert eroded["window_area"] == pytest.approx(area, rel=1e-3)
    to_hole = np.hypot(np.maximum(abs(x) - 0.2, 0), np.maximum(abs(y) - 0.2, 0))
    assert eroded["rows"] == np.sum((to_hole > 0.1) & (abs(x) + abs(y) < 1 - 0.1 * np.sqrt(2)))
    run("sample", "m.json", "-o", "drawn.csv")
    assert report("points", "drawn.csv", "--window=w.csv")["rows"] > 150


def test_covariates_by_the_nearest_node(rng):
    gx, gy = (v.ravel() for v in np.meshgrid(np.arange(5) / 4, np.arange(5) / 4))
    grid = pd.DataFrame({"x": gx, "y": gy, "soil": np.where(gx < 0.3, "clay", "sand")})
    grid.to_csv("grid.csv", index=False)
    x = pd.read_csv(scatter(rng, 200)).x
    words = [SQUARE, "--covariates=grid.csv", "--linear=eta~soil"]
    result = report("points", "points.csv", *words, "-o", "m.json")
    clay, sand = np.log((x < 0.375).sum() / 0.375), np.log((x > 0.375).sum() / 0.625)
    assert estimates(result) == pytest.approx([clay, sand - clay], abs=1e-6)
    assert "--covariates" in refusal("sample", "m.json", status=2)
    assert len(table("sample", "m.json", "--covariates=grid.csv")) == pytest.approx(200, abs=60)
    pd.read_csv("points.csv")[x > 0.375].to_csv("sand.csv", index=False)
    assert "no finite estimate" in refusal("points", "sand.csv", *words)
    grid.assign(far=gx).to_csv("grid.csv", index=False)
    assert "not a number at" in refusal("points", "points.csv", *words[:2], "--linear=eta~log(far)")
    grid.assign(soil=grid.soil.where(gx < 0.9)).to_csv("grid.csv", index=False)
    assert "a covariate of grid.csv is missing" in refusal("points", "points.csv", *words)
    pd.read_csv("points.csv")[x < 0.875].to_csv("fewer.csv", index=False)
    result = report("points", "fewer.csv", *words)
    assert result["window_area"] == pytest.approx(0.875)
    assert warns(result, "missing in 12%")


def test_strauss_where_every_pair_interacts(rng):
    def likelihood(theta):
        terms = COUNTS * theta[0] - 0.05 * COUNTS * (COUNTS - 1) / 2
        return terms[30] - special.logsumexp(terms - special.gammaln(COUNTS + 1))

    words = ["--interaction=strauss:2", "--edge=free", "--fix=interaction=-0.05"]
    result = report("points", scatter(rng, 30), SQUARE, *words)
    assert_maximum(result | {"parameters": result["parameters"][:1]}, likelihood)


def test_marks_where_every_pair_interacts(rng):
    frame = pd.read_csv(scatter(rng, 30)).assign(kind=["a"] * 10 + ["b"] * 20)
    frame.to_csv("points.csv", index=False)
    a, b = np.meshgrid(COUNTS[:100], COUNTS[:100], indexing="ij")

    def likelihood(theta):
        terms = (
            (a + b) * theta[0] + b * theta[1] - 0.05 * (a * (a - 1) + b * (b - 1)) + 0.02 * a * b
        )
        return terms[10, 20] - special.logsumexp(terms - special.gammaln([a + 1, b + 1]).sum(0))

    held = "--fix=interaction[a,a]=-0.1,interaction[a,b]=0.02,interaction[b,b]=-0.1"
    words = [SQUARE, "--interaction=strauss:2", "--edge=free", "--marks=kind", held, "-o", "m.json"]
    result = report("points", "points.csv", *words)
    assert_maximum(result | {"parameters": result["parameters"][:2]}, likelihood)
    assert (table("sample", "m.json", "-n", 50).kind == "b").sum() / 50 == pytest.approx(
        20, abs=1.6
    )


def line_likelihood(x, length, potential):
    """Of points on a line, of which only neighbours interact, by their gap."""
    step = 0.01
    gaps = (np.arange(round(length / step)) + 0.5) * step

    def likelihood(theta):
        """The mass of the patterns whose last point is at each place follows by recursion."""
        edges = np.exp(potential(gaps, *theta[1:]))
        kernel = (np.append(edges, 0) + np.append(0, edges))[:-1] / 2
        z = np.exp(theta[0]) * step
        last = signal.lfilter([z], (gaps < step) - z * kernel, np.ones(len(gaps)))
        seen = len(x) * theta[0] + potential(np.diff(x), *theta[1:]).sum()
        return seen - np.log(1 + last.sum())

    return likelihood


@pytest.mark.parametrize(
    ("words", "least", "potential"),
    [
        (["--interaction=hardcore:0.4"], 0.4, lambda gap: np.where(gap > 0.4, 0, -np.inf)),
        (
            ["--pair=if(d<=0.3, -1e9, a*(0.6-d))", "--range=0.6", "--params=a=0"],
            0.3,
            lambda gap, a: np.where(gap > 0.3, a * np.maximum(0.6 - gap, 0), -np.inf),
        ),
        (
            ["--interaction=area:0.25"],
            0.05,
            lambda gap, a: a * special.betainc(1.5, 0.5, 1 - np.minimum(2 * gap, 1) ** 2),
        ),
    ],
    ids=["hard core", "formula", "area"],
)
def test_a_thin_window(rng, words, least, potential):
    """On a line, what a disc shares with all those before it, it shares with the last."""
    x = np.cumsum(least + rng.exponential(0.8 - least, 24))
    length, height = np.ceil(x[-1]), 1e-3
    save_csv("p.csv", x=x, y=np.full(24, height / 2))
    result = report("points", "p.csv", f"--window=0..{length},0..{height}", "--edge=free", *words)
    on_line = line_likelihood(x, length, potential)
    assert_maximum(result, lambda t: on_line([t[0] + np.log(height), *t[1:]]) - 24 * np.log(height))


def test_a_margin_is_given(rng):
    """The margin's points lower the intensity of all others alike, and make no pairs among
    themselves: with a range that spans the window's inside, Z is again a series."""
    x = np.array([0.95, 0.96, 1.05, 1.06, 1.015, 1.012, 1.018, 1.011, 0.001, 2.029])
    y = np.array([1.01, 1.02, 1.01, 1.02, 1.015, 1.012, 1.011, 1.018, 0.001, 2.029])
    words = ["--window=0..2.03,0..2.03", "--interaction=strauss:1", "--fix=interaction=-0.3"]
    result = report("points", save_csv("p.csv", x=x, y=y), *words)

    def likelihood(theta):
        terms = COUNTS * (theta[0] - 0.3 * 4) - 0.3 * COUNTS * (COUNTS - 1) / 2
        weights = COUNTS * np.log(0.03**2) - special.gammaln(COUNTS + 1)
        return terms[4] - special.logsumexp(terms + weights)

    assert (result["rows"], result["margin_points"]) == (4, 6)
    assert_maximum(result | {"parameters": result["parameters"][:1]}, likelihood)


def test_a_comparison_takes_one_margin(rng):
    frame = pd.read_csv(scatter(rng, 100))
    run("points", "points.csv", SQUARE, "-o", "a.json")
    run("points", "points.csv", SQUARE, "--interaction=geyer:0.05,1", "--method=pl", "-o", "b.json")
    models = report("compare", "points.csv", "a.json", "b.json")["models"]
    inner = ((frame > 0.1) & (frame < 0.9)).all(axis=1).sum()
    assert models[0]["log_likelihood"] == pytest.approx(inner * np.log(inner / 0.64) - inner)
    assert -0.3 < models[1]["log_likelihood"] - models[0]["log_likelihood"] < 5
    run("points", "points.csv", "--window=0..2,0..1", "-o", "c.json")
    assert "its window" in refusal("compare", "points.csv", "a.json", "c.json")


def clusters(rng):
    places = (rng.uniform(0.1, 0.9, (10, 1, 2)) + 0.02 * rng.normal(size=(10, 6, 2))).reshape(-1, 2)
    return save_csv("points.csv", x=places[:, 0], y=places[:, 1])


@pytest.mark.parametrize("method", ["auto", "pl"])
@pytest.mark.parametrize(
    "words",
    [["--interaction=strauss:0.05"], ["--pair=a*exp(-d/0.02)", "--range=0.1", "--params=a=0"]],
)
def test_attraction_has_no_z(rng, words, method):
    assert "has no Z" in refusal("points", clusters(rng), SQUARE, *words, "--method", method)


def test_the_check_sees_clusters(rng):
    check = report("points", clusters(rng), SQUARE)["check_of_fit"]
    assert check["p"] < 0.01


@pytest.mark.parametrize(
    ("x", "words", "status", "cause"),
    [
        ([0.2, 1.5], [SQUARE], 1, "p.csv: row 2 is at (1.5, 0.5), outside the window"),
        ([0.2, 0.7, 0.2], [SQUARE], 1, "rows 1 and 3 are the same point"),
        ([0.2, 0.25], [SQUARE, "--interaction=hardcore:0.1"], 1, "within the hard core"),
        ([0.2, 0.5, 0.8], [SQUARE, "--interaction=strauss:0.1"], 1, "no finite estimate"),
        ([0.2, 0.5], [SQUARE, "--interaction=strauss:0.6"], 1, "no area beyond the margin"),
        ([0.2, 0.5], [], 2, "say where points were looked for"),
        ([0.2, 0.5], [SQUARE, "--interaction=geyer:0.1"], 2, "geyer:R,S"),
        ([0.2, 0.5], [SQUARE, "--pair=a*x", "--range=0.1", "--params=a=0"], 2, "out of place"),
    ],
)
def test_refusals(x, words, status, cause):
    assert cause in refusal(
        "points", save_csv("p.csv", x=x, y=[0.5] * len(x)), *words, status=status
    )


def test_the_model_holds_no_point(rng):
    frame = pd.read_csv(scatter(rng, 50))
    run("points", "points.csv", SQUARE, "--interaction=geyer:0.05,1", "-o", "m.json")
    with open("m.json") as file:
        text = file.read()
    assert not any(f"{x:.12f}"[:9] in text for x in frame.x)


@pytest.mark.parametrize(
    ("name", "words", "values", "errors", "likelihood"),
    [
        ("swedishpines", "0..96,0..100 strauss:7", [-3.978, -1.395], [0.218, 0.327], -405.89),
        ("redwood", "0..1,-1..0 geyer:0.05,2", [2.787, 0.954], [0.258, 0.138], 221.85),
        ("bei", "0..1000,0..500", [-8.564, 0.02144, 5.851], [0.341, 0.00229, 0.256], -21144.1),
    ],
)
def test_references(name, words, values, errors, likelihood):
    window, *interaction = words.split()
    model = ["--edge=free", "--interaction", *interaction]
    if not interaction:
        model = ["--covariates", shared("spatial/bei_covariates.csv"), "--linear=eta~elev+grad"]
    result = report("points", shared(f"spatial/{name}.csv"), "--window", window, *model)
    assert np.abs((estimates(result) - values) / errors).max() < 0.15
    assert standard_errors(result) == pytest.approx(errors, rel=0.1)
    assert result["log_likelihood"] == pytest.approx(likelihood, abs=0.3)


def test_amacrine():
    words = ["points", shared("spatial/amacrine.csv"), "--window=0..1.6012,0..1", "--marks=mark"]
    words += ["--interaction=strauss:0.06", "--no-check", "--no-likelihood"]
    gaps = estimates(report(*words, "--method=pl"))[2:] - [-2.64, -0.22, -2.44]
    assert np.abs(gaps / standard_errors(report(*words))[2:]).max() < 0.3


def test_slight_attraction_ends_at_a_poisson_process(rng):
    """Uniform points, with a few more close pairs than a Poisson process has on average."""
    places = rng.random((100, 2))
    while not 43 <= np.sum(spatial.distance.pdist(places) < 0.05) <= 46:
        places = rng.random((100, 2))
    save_csv("p.csv", x=places[:, 0], y=places[:, 1])
    result = report("points", "p.csv", SQUARE, "--interaction=strauss:0.05", "--edge=free")
    assert estimates(result) == pytest.approx([np.log(100), 0], abs=0.01)
    assert result["log_likelihood"] == pytest.approx(100 * np.log(100) - 100, abs=0.05)
    assert standard_errors(result)[1] == pytest.approx(37**-0.5, rel=0.1)
    assert warns(result, "on the edge")
