"""Inputs that similar programs get wrong, and changes to an input that must not matter."""

import subprocess

import numpy as np
import pandas as pd
import pytest
from scipy import optimize, special, stats
from support import (
    NCE,
    estimates,
    read_csv,
    refusal,
    report,
    run,
    save,
    save_csv,
    standard_errors,
    warns,
)


def posterior(*words):
    run(*words, "--assignments=rows.csv")
    return read_csv("rows.csv")[:, 1:]


@pytest.mark.parametrize("method", ["nce", "gmm-diag"])
def test_float32_features_far_from_zero(network, method):
    """At 1e4 a float has steps of 1e-3, so the near rows are rounded alike."""
    offset, found = np.float32(1e4), []
    for shift in (offset, 0):
        for name in ("data", "reference"):
            save(f"{name}.npy", getattr(network, name) + offset - (offset - shift))
        np.savez("head", weight=network.weight, bias=network.bias - shift * network.weight.sum(1))
        found.append(posterior(*network.command, "-k3", "--method", method))
    assert np.allclose(*found, atol=5e-3)


def test_columns_whose_scales_differ_by_1e8(rng):
    x, scales = rng.normal(size=(500, 2)) @ [[1, 0.5], [0, 1]] + 3, np.array([1e-4, 1e4])
    plain, scaled = (report("fit", save("x.npy", x * s), "--model=gaussian") for s in (1, scales))
    assert np.allclose(estimates(scaled)[:2] / scales, estimates(plain)[:2], rtol=1e-4)
    assert np.allclose(standard_errors(scaled)[:2] / scales, standard_errors(plain)[:2], rtol=1e-3)
    assert scaled["log_z"] == pytest.approx(plain["log_z"], abs=1e-4)  # the scales' product is 1


def test_many_copies_of_one_row_take_no_component(rng):
    x = np.r_[rng.normal(size=300), rng.normal(6, 1, 300), np.full(60, 0.3)]
    for part in report("fit", save("x.npy", x), "--model=gaussian", "-k2")["components"]:
        assert 0.5 < estimates(part)[1] < 2


def test_more_clusters_than_distinct_rows(network):
    save("data.npy", np.tile(network.data[:3], (50, 1)))
    assert "distinct rows" in refusal(*network.command, "-k4")
    assert "distinct rows" in refusal("fit", "data.npy", "--model=gaussian", "--columns=x0", "-k4")


def test_a_row_far_from_every_component(network):
    save("far.npy", network.data[:5] * [[1e2], [1e4], [1e6], [-1e8], [1e12]])
    for words in (
        network.command,
        ["fit", "data.npy", "--model=gaussian", "--columns=x0,x1", "--nu=9"],
    ):
        run(*words, "-k2", "-o", "model.json")
        run("predict", "model.json", "far.npy", "-o", "out.csv")
        assert np.allclose(pd.read_csv("out.csv")[["p0", "p1"]].sum(axis=1), 1)


def test_one_huge_value_among_normals(rng):
    x = np.r_[rng.normal(size=999), 1e6]
    result = report("fit", save("x.npy", x), "--model=gaussian")
    assert np.isfinite(estimates(result)).all()
    assert warns(result, "row 1000")


@pytest.mark.parametrize(("dimensions", "kappa"), [(3, 5000), (300, 200), (300, 5000)])
def test_tight_and_wide_directions(rng, dimensions, kappa):
    """Against exact maximum likelihood, and the closed form of Z at the estimate."""
    x = stats.vonmises_fisher(np.eye(dimensions)[0], kappa).rvs(1000, rng)
    result = report("fit", save("x.npy", x), "--model=vmf", "--nu=20")
    found, found_error = next(
        (p["estimate"], p["se"]) for p in result["parameters"] if p["name"] == "kappa"
    )
    order = dimensions / 2 - 1
    log_z = (
        (order + 1) * np.log(2 * np.pi)
        + np.log(special.ive(order, found))
        + found
        - order * np.log(found)
    )

    def mean_length(kappa):
        return special.ive(order + 1, kappa) / special.ive(order, kappa)

    length = np.linalg.norm(x.mean(0))
    best = optimize.brentq(lambda k: mean_length(k) - length, kappa / 2, 2 * kappa)
    error = (len(x) * (1 - length**2 - (dimensions - 1) * length / best)) ** -0.5  # Fisher's
    assert result["warnings"] == []
    assert found == pytest.approx(best, abs=error)
    assert found_error == pytest.approx(error, rel=0.15)
    assert result["log_z"] == pytest.approx(log_z, abs=0.05)


def test_data_and_reference_that_do_not_overlap(network):
    save("data.npy", network.data + 50)
    result = report(*network.command, "-k3", "--truth=truth.npy")
    assert result["novel_classes"] == 3
    assert result["errors"] < 1.5 * network.bayes_errors
    for option in ("--no-novel-classes", "--rank=full"):
        assert warns(report(*network.command, "-k3", option), "separable")


@pytest.mark.parametrize("model", ["gaussian", "ica"])
def test_the_order_and_units_of_a_table_do_not_matter(rng, model):
    x = rng.laplace(size=(1000, 2)) @ [[1, 0.4], [0.2, 1]]

    def log_density(a, b, order=slice(None), swapped=False):
        columns = {"a": a * x[order, 0], "b": b * x[order, 1]}
        columns = dict(reversed(columns.items())) if swapped else columns
        run("fit", save_csv("x.csv", **columns), "--model", model, "--nu=100", "-o", "model.json")
        run(
            "predict",
            "model.json",
            save_csv("x.csv", a=a * x[:, 0], b=b * x[:, 1]),
            "-o",
            "out.csv",
        )
        return read_csv("out.csv")[:, 0] + np.log(a * b)

    plain = log_density(1, 1)
    for other in (
        log_density(1, 1, rng.permutation(1000)),
        log_density(1, 1, swapped=True),
        log_density(1e3, 0.01),
    ):
        assert np.abs(other - plain).mean() < 0.02


def test_the_order_of_features_and_rows_does_not_matter(network, rng):
    plain, rows, columns = (
        posterior(*network.command, "-k3"),
        rng.permutation(1500),
        rng.permutation(16),
    )
    save("data.npy", network.data[rows][:, columns])
    save("reference.npy", network.reference[::-1, columns])
    np.savez("head", weight=network.weight[:, columns], bias=network.bias)
    assert np.abs(posterior(*network.command, "-k3") - plain[rows]).mean() < 0.005


@pytest.mark.parametrize("code", [99, 500, 999])
@pytest.mark.parametrize("model", ["--model=gaussian", "--logp=-a*x0^2-b*x1^2 --params=a=1,b=1"])
def test_a_code_for_a_missing_row_is_named(rng, code, model):
    x = rng.normal(size=(400, 3))
    x[6] = code
    done = subprocess.run([NCE, "fit", save("x.npy", x), *model.split()], capture_output=True)
    assert f"row 7, column 'x0', is {code}" in done.stderr.decode()
