from pathlib import Path

import ica
import numpy as np
import pytest
from scipy import stats
from scipy.special import expit
from support import (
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


@pytest.mark.parametrize("noise", ["gaussian", "uniform", "gaussian,uniform"])
def test_gaussian(rng, noise):
    x = rng.multivariate_normal([100, -3], [[400, 1.2], [1.2, 0.01]], 1000)
    result = report("fit", save("x.npy", x), "--model", "gaussian", "--noise", noise)
    precision = np.linalg.inv(np.cov(x.T, bias=True))
    expected = [*x.mean(0), *precision[np.triu_indices(2)]]
    assert (np.abs(estimates(result) - expected) < 0.7 * standard_errors(result)).all()
    assert standard_errors(result)[:2] == pytest.approx(x.std(0) / 1000**0.5, rel=0.1)
    log_z = np.log(2 * np.pi) - np.linalg.slogdet(precision)[1] / 2
    assert result["log_z"] == pytest.approx(log_z, abs=0.02)


@pytest.mark.heavy
def test_the_ica_problem_of_2010(rng):
    ours, best, log_z = [], [], []
    for _ in range(30):
        x, truth = ica.simulate(rng, 16000)
        result = report("fit", save("x.npy", x), *ica.PAPERS, "--noise", "gaussian", "--nu", 1)
        ours.append(ica.squared_error(estimates(result), truth))
        best.append(ica.squared_error(ica.maximum_likelihood(x, truth), truth))
        log_z.append(abs(result["log_z"] - ica.log_z(truth)))
    assert np.median(np.divide(ours, best)) < 5
    assert np.median(ours) < 5 * np.median(best)
    assert np.median(log_z) < 0.05


def test_linear_is_logistic_regression_with_an_offset(rng):
    def table(name, x):
        log_n = stats.norm.logpdf(x, 5, 3)
        save_csv(name, x=x, square=x * x, wave=np.sin(x), log_n=log_n)
        return np.c_[x, x * x, np.sin(x), np.ones(len(x))], log_n

    parts = table("data.csv", rng.normal(6, 2, 700)), table("noise.csv", rng.normal(5, 3, 2100))
    design, log_n = map(np.concatenate, zip(*parts, strict=True))
    is_data, beta = np.arange(2800) < 700, np.array([0, 0, 0, -2.0])
    for _ in range(40):
        g = design @ beta - log_n - np.log(3)
        hessian = design.T * (expit(g) * expit(-g)) @ design
        step = np.linalg.solve(hessian, design.T @ (is_data - expit(g)))
        beta += step / max(1, np.abs(design @ step).mean())

    own_noise = ["--noise-file", "noise.csv", "--noise-log-density", "log_n"]
    result = report("fit", "data.csv", "--model", "linear", *own_noise)
    assert [p["name"] for p in result["parameters"]] == ["x", "square", "wave"]
    assert [*estimates(result), -result["log_z"]] == pytest.approx(beta, abs=1e-8)
    assert result["objective"] == pytest.approx(np.logaddexp(0, np.where(is_data, -g, g)).sum())

    rows = design * (is_data - expit(g))[:, None]
    variance = 700 * np.cov(rows[:700].T) + 2100 * np.cov(rows[700:].T, bias=True)
    sandwich = np.linalg.inv(hessian) @ variance @ np.linalg.inv(hessian)
    ours = [*standard_errors(result), result["log_z_se"]]
    assert ours == pytest.approx(np.diag(sandwich) ** 0.5, rel=1e-4)


def test_predict_gives_the_log_density_and_finds_columns_by_name(rng):
    a, b = rng.normal(3, 2, 500), rng.normal(size=500)
    result = report("fit", save_csv("x.csv", a=a, b=a + b), "--model", "gaussian", "-o", "m.json")
    run("predict", "m.json", save_csv("new.csv", b=b, other=a * 0, a=a), "-o", "p.csv")
    values = estimates(result)
    centred = np.c_[a, b] - values[:2]
    expected = -(centred @ values[[[2, 3], [3, 4]]] * centred).sum(1) / 2 - result["log_z"]
    assert read_csv("p.csv")[:, 0] == pytest.approx(expected, rel=1e-8)


def test_rows_with_missing_values_can_be_left_out(rng):
    x = rng.normal(size=(200, 2))
    clean = report("fit", save("x.npy", x[3:]), "--model", "gaussian")
    x[:3, 1] = np.nan
    result = report("fit", save("x.npy", x), "--model", "gaussian", "--missing", "drop")
    assert result["parameters"] == clean["parameters"]
    assert warns(result, "3 of 200 rows")


def test_threads_change_no_byte_and_seeds_do(rng):
    command = ["fit", save("x.npy", rng.laplace(size=(3000, 3))), "--model", "ica", "--nu", 5]
    run(*command, "--threads", 1, "-o", "a.json")
    run(*command, "--threads", 3, "-o", "b.json")
    run(*command, "--seed", 2, "-o", "c.json")
    assert Path("a.json").read_text() == Path("b.json").read_text() != Path("c.json").read_text()


def test_columns_without_a_density(rng):
    a = rng.normal(size=50)
    command = ["fit", "x.csv", "--model", "gaussian"]
    save_csv("x.csv", a=a, b=a * 0 + 7)
    assert "x.csv: column 'b' is constant" in refusal(*command)
    save_csv("x.csv", a=a, b=2 * a + 1)
    assert "x.csv: column 'b' is a linear function" in refusal(*command)
