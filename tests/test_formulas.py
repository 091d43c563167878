import numpy as np
import pytest
from scipy import optimize, special
from support import estimates, read_csv, refusal, report, run, save_csv, warns


@pytest.fixture
def x(rng):
    x = rng.uniform(0.1, 0.9, 50)
    save_csv("x.csv", x=x, **{"my col": x * x, "Sepal.Length": x**3})
    return x


@pytest.mark.parametrize(
    ("formula", "expected"),
    [
        ("-x^2", lambda x: -(x**2)),
        ("2^-x^2", lambda x: 2 ** -(x**2)),
        ("1 - x - 2*x/4/x*x", lambda x: 1 - 1.5 * x),
        (
            "min(x, .5, 1e-1*7) + max(x, 0.3) * pi",
            lambda x: np.minimum(x, 0.5) + np.maximum(x, 0.3) * np.pi,
        ),
        ("softplus(X) + x^-2/99 + x^0.5", lambda x: np.log1p(np.exp(x)) + x**-2 / 99 + x**0.5),
        ("`my col`", lambda x: x * x),
        ("sin(Sepal.Length)", lambda x: np.sin(x**3)),
    ],
)
def test_the_value_of_a_formula(x, formula, expected):
    result = report(
        "fit",
        "x.csv",
        "--logp",
        formula,
        "--domain=0.001..1" if "S" in formula or "`" in formula else "--domain=0.1..1",
        "-o",
        "m.json",
    )
    run("predict", "m.json", "x.csv", "-o", "p.csv")
    assert read_csv("p.csv")[:, 0] + result["log_z"] == pytest.approx(expected(x), abs=1e-8)


@pytest.mark.parametrize(
    ("formula", "cause", "place"),
    [
        ("rate*x + rat", "nearest name is 'rate'", 9),
        ("rate * my_col", "nearest name is `my col`", 7),
        ("rate*lgama(x)", "nearest is 'lgamma'", 5),
        ("rate*(x", "')'", 7),
        ("rate*x)", "closes nothing", 6),
        ("2x + rate", "operator", 1),
        ("rate*x +", "expected a number", 8),
        ("rate*min(x)", "two values", 10),
        ("rate*`x", "never closed", 5),
    ],
)
def test_a_bad_formula_shows_its_place(x, formula, cause, place):
    lines = refusal("fit", "x.csv", "--logp", formula, "--params", "rate=1", status=2).splitlines()
    assert cause in lines[0]
    assert lines[1:3] == ["  " + formula, "  " + " " * place + "^"]


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("--logp a*x --params a", "start value"),
        ("--logp a*x --params a=1,b=2", "'b' is not in the formula"),
        ("--logp x*x --params x=1", "both a column and a parameter"),
        ("--logp a*x --params a=1 --bounds a<0", "outside its bounds"),
        ("--logp a*x --params a=1 --bounds 2*a<3", "one parameter with a number"),
        ("--logp a*x --params a=1 --domain posive", "no domain 'posive'"),
        ("--logp a*x --params a=1 --domain y=count", "'y'"),
        ("--logp a*x --params a=1 --inside x", "expected <"),
        ("--logp " + "(" * 300 + "x" + ")" * 300, "nested"),
        ("--model ising --domain real", "always 'binary'"),
    ],
)
def test_bad_options(x, options, cause):
    assert cause in refusal("fit", "x.csv", *options.split(), status=2)


@pytest.mark.parametrize("method", ["auto", "nce"])
def test_the_density_is_zero_where_a_formula_is_no_number(rng, method):
    x = rng.gamma(3, 1, 500)
    formula = ["--logp", "(a-1)*log(x) - x", "--params", "a=1", "--method", method]
    best = optimize.brentq(lambda a: special.digamma(a) - np.log(x).mean(), 1, 9)
    assert estimates(report("fit", save_csv("x.csv", x=x), *formula)) == pytest.approx(best, 0.005)
    message = refusal("fit", save_csv("x.csv", x=np.r_[x, -2]), *formula)
    assert "not a number or minus infinity at x = -2, a row of the data" in message


def test_a_parameter_at_its_bound(rng):
    x = rng.gamma(0.6, 2, 500)
    formula = ["--logp", "a*log(x) - c*x", "--params", "a=1,c=1", "--domain", "positive"]
    result = report("fit", save_csv("x.csv", x=x), *formula, "--bounds", "0<=a<5")
    assert estimates(result) == pytest.approx([0, 1 / x.mean()], rel=0.02)
    assert result["parameters"][0]["se"] is None
    assert warns(result, "at a bound, and have no standard error: a.")
