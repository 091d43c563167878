"""Files and frames in Python give what the command gives."""

import pickle
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from support import estimates, report
from test_columns import CASES, GAUSSIAN, READINGS

import nce

pytestmark = pytest.mark.filterwarnings("ignore::nce.FitWarning")


@pytest.mark.parametrize("name", READINGS)
def test_cases(name):
    options, columns, _ = READINGS[name]
    path, words = CASES / f"{name}.csv", [f"--{key}={value}" for key, value in options.items()]
    if options:
        with pytest.raises(nce.InputError, match=f"{next(iter(options))}="):
            nce.fit(path, "gaussian")
    fit = nce.fit(path, "gaussian", method="mle", **options)
    assert fit.columns == columns
    assert fit.params.tolist() == estimates(report("fit", path, *GAUSSIAN, *words)).tolist()
    density = fit.log_density(path, **options)
    assert len(density) == 120
    assert np.isnan(density[10]) == (name in ("empty_row", "blank_line"))


def test_words_and_degrees():
    bits = pd.read_csv(CASES / "y_n.csv").eq("Y").astype(int)
    assert nce.fit(CASES / "y_n.csv", "ising").params.equals(nce.fit(bits, "ising").params)
    with pytest.raises(nce.InputError, match='domain="degrees"'):
        nce.fit(CASES / "degrees.csv", "torus")
    clean = nce.fit(np.radians(pd.read_csv(CASES / "degrees.csv")), "torus").params.tolist()
    fit = nce.fit(CASES / "degrees.csv", "torus", domain="degrees")
    assert fit.params.tolist() == pytest.approx(clean)


@pytest.mark.parametrize("model", ["gaussian", "ising"])
@pytest.mark.parametrize("kind", [pd.DataFrame, pl.DataFrame, pa.table])
def test_a_frame_gives_what_its_csv_would(rng, kind, model):
    columns = {
        "id": list(range(200)),
        "sex": rng.choice(["male", "Female", "female"], 200).tolist(),
        "smokes": rng.choice(["Y", "N", None], 200, p=[0.4, 0.5, 0.1]).tolist(),
        "ill": rng.choice([True, False, None], 200, p=[0.4, 0.5, 0.1]).tolist(),
        "note": rng.choice(["fine", "late", "redo", "3"], 200).tolist(),
        "bit": rng.choice(["0", "1", "NA"], 200, p=[0.4, 0.5, 0.1]).tolist(),
    }
    pl.DataFrame(columns).write_csv("x.csv")
    fits = [nce.fit(data, model, method="mle") for data in (kind(columns), "x.csv")]
    assert fits[0].columns == ["sex"] * (model == "ising") + ["smokes", "ill", "bit"]
    assert fits[0].params.equals(fits[1].params)
    np.testing.assert_array_equal(fits[0].log_density("x.csv"), fits[1].log_density(kind(columns)))


def test_a_stray_cell_in_a_frame(rng):
    with pytest.raises(nce.InputError, match="row 51 has '#DIV/0!'"):
        nce.fit(pd.DataFrame({"a": [*rng.normal(size=50), "#DIV/0!"]}), "gaussian")


def test_a_polars_series_keeps_its_name(rng):
    values = rng.normal(size=100)
    assert nce.fit(pl.Series("height", values), "gaussian").columns == ["height"]
    assert nce.fit(pl.Series("h", values), logp="-a*h^2", params={"a": 1}).columns == ["h"]
    assert nce.fit(pl.Series(values), "gaussian").columns == ["x"]


def test_an_input_is_not_replaced_or_kept(network):
    before = Path(shutil.copy(CASES / "salaries.csv", "secret.png")).read_bytes()
    Path("link.csv").symlink_to("secret.png")
    fit = nce.fit("secret.png", "gaussian")
    clustering = nce.DeepClustering(3, head="head.npz").fit(network.data)
    for write, path in (
        (fit.save, "link.csv"),
        (pickle.loads(pickle.dumps(fit)).save, "secret.png"),
        (fit.plot, "secret.png"),
        (clustering.save, "head.npz"),
    ):
        with pytest.raises(nce.UsageError, match="is an input"):
            write(path)
    assert Path("secret.png").read_bytes() == before
    fit.save("m.json")
    assert b"987654" not in Path("m.json").read_bytes()
    assert b"secret" not in pickle.dumps(fit)
