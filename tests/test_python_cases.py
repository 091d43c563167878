"""The files in regressions/, through the command, Python and R. The right values are from
statsmodels, R's survreg and t.test, and searches of the exact likelihoods."""

import json
import re
import subprocess
import warnings
from dataclasses import dataclass, field

import numpy as np
import pandas as pd
import pytest
from support import NCE, ROOT
from test_r import LIBRARY, rscript

import nce

FOLDER = ROOT / "tests/regressions"
POISSON = {"logp": "y*eta-lgamma(y+1)", "domain": "count"}
LINEAR = {"logp": "-((y-eta)/s)^2/2", "params": "s=1"}
BINOMIAL = {"logp": "y*eta-lgamma(y+1)-lgamma(n-y+1)", "domain": "count", "given": "n"}
WEIBULL = {"logp": "(k-1)*log(t)-(t*exp(-eta))^k", "params": "k=1", "domain": "positive"}
BY_HAND = {"logp": "d*(log(k)+(k-1)*log(t)-k*eta)-(t*exp(-eta))^k", "given": "d"}
HURDLE = {
    "logp": "if(cost==0,log(p),log(1-p)+a*log(a)-a*eta+(a-1)*log(cost)-a*cost*exp(-eta)-lgamma(a))",
    "params": "p=0.5,a=1",
    "domain": "positive",
}
VON_MISES = {"logp": "k*cos(y-m-2*atan(eta))", "params": "k=1,m=0", "domain": "circle"}
RHYTHM = {"logp": "k*cos(phase-eta)", "params": "k=1", "domain": "circle"}
NONE = np.nan


@dataclass
class Found:
    estimates: list = field(default_factory=list)
    errors: list = field(default_factory=list)
    p: list = field(default_factory=list)
    log_likelihood: float = NONE
    aic: float = NONE
    groups: float = NONE
    means: list = field(default_factory=list)
    text: str = ""  # of the warnings, or of the refusal

    def __post_init__(self):
        for name in "estimates", "errors", "p", "means":
            setattr(self, name, np.array(getattr(self, name), float))


def by_command(path, options):
    words = [f"--{name.replace('_', '-')}={value}" for name, value in options.items()]
    done = subprocess.run([NCE, "fit", path, *words, "--json", "-o", "m.json"], capture_output=True)
    if done.returncode:
        return Found(text=done.stderr.decode())
    fit = json.loads(done.stdout)
    subprocess.run([NCE, "predict", "m.json", path, "-o", "p.csv"], check=True)
    columns = [[p[key] for p in fit["parameters"]] for key in ("estimate", "se", "p")]
    numbers = [fit[key] for key in ("log_likelihood", "aic", "groups")]
    return Found(*columns, *numbers, pd.read_csv("p.csv")["mean"], " ".join(fit["warnings"]))


def by_python(path, options):
    frame = pd.read_csv(path, dtype={"code": str})
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        try:
            fit = nce.fit(frame, **options)
        except nce.InputError as error:
            return Found(text=str(error))
    numbers = fit.llf, fit.aic, fit.entries.get("groups")
    return Found(fit.params, fit.se, fit.pvalues, *numbers, fit.predict(), " ".join(fit.warnings))


def by_r(path, options):
    if not (LIBRARY / "nce").exists():
        pytest.skip("make test-r has not run")
    arguments = {name: json.dumps(value) for name, value in options.items()} | {
        "linear": options["linear"],
        "params": f"c({options.get('params', '')})",
    }
    model = arguments.pop("logp").strip('"').replace("if(", "ifelse(")
    lines = rscript(f"""
        library(nce)
        data <- read.csv("{path}", encoding = "UTF-8", colClasses = "character")
        data[names(data) != "code"] <- type.convert(data[names(data) != "code"], as.is = TRUE)
        fit <- tryCatch(
          suppressWarnings(nce(~ {model}, data, {", ".join(map("=".join, arguments.items()))})),
          nce_input_error = function(e) {{ cat(conditionMessage(e), "\\n"); quit() }}
        )
        cat(fit$entries$warnings, "\\n")
        for (x in c(asplit(summary(fit)$coefficients[, -3], 2), logLik(fit), AIC(fit),
                    c(fit$entries[["groups"]], NA)[1], list(fitted(fit))))
          cat(sprintf("%.17g", x), "\\n")
    """).splitlines()
    values = [np.array(line.replace("NA", "nan").split(), float) for line in lines[1:]]
    return Found(*values, text=lines[0])


@pytest.fixture(params=[by_command, by_python, by_r])
def fit(request):
    def run(name, model, terms, **options):
        options = model | {"linear": f"eta~{terms}"} | options
        return request.param(FOLDER / f"{name}.csv", options)

    run.is_r = request.param is by_r
    return run


def near(*values, digits=4):
    return pytest.approx(list(values), abs=0.7 * 10**-digits, nan_ok=True)


def test_pairs_get_the_paired_t_test(fit):
    found = fit("paired", LINEAR, "after+factor(person)")
    assert [found.estimates[1], found.errors[1], found.p[1]] == near(0.539, 0.267, 0.058, digits=3)


def test_small_levels_show_no_effect(fit):
    assert fit("small_levels", POISSON, "g").p[1:].min() > 0.05


def test_one_treated_group_gives_no_error(fit):
    found = fit("one_treated", POISSON, "treated", groups="school")
    assert np.isnan([found.errors[1], found.p[1]]).all()
    assert found.errors[0] > 0
    assert "one group alone" in found.text


def test_a_saturated_table_has_the_models_errors(fit):
    assert list(fit("saturated", BINOMIAL, "arm").errors) == near(0.1015, 0.1325, 0.1350)


@pytest.mark.parametrize(
    ("name", "model", "terms", "options", "right"),
    [
        ("constant_trials", BINOMIAL, "x", {}, near(-0.0134, 0.9774)),
        ("zero_exposure", POISSON, "x+offset(log(t))", {}, near(0.5373, 0.2381)),
        ("censored", WEIBULL, "x", {"right_censored": "d==0"}, near(1.9987, 0.5209, 1.6315)),
        ("censored", LINEAR, "x", {"left_censored": "y<=0"}, near(0.3122, 1.0242, 1.0900)),
        ("censored", HURDLE, "x", {}, near(1.0678, 0.4365, 0.27, 1.8620)),
    ],
)
def test_estimates(fit, name, model, terms, options, right):
    found = fit(name, model, terms, **options)
    assert list(found.estimates) == right
    assert found.errors.min() > 0


def test_a_constant_offset_moves_the_intercept(fit):
    plain, offset = (fit("constant_trials", POISSON, terms) for terms in ("x", "x+offset(log(n))"))
    assert list(plain.estimates - offset.estimates) == near(np.log(20), 0)


@pytest.mark.parametrize("terms", ["year+I(year^2)+I(year^3)", "poly(year,3)"])
def test_a_cubic_in_years(fit, terms):
    found = fit("cubic_year", POISSON, terms)
    assert found.log_likelihood == pytest.approx(-510.36, abs=0.006)
    assert found.estimates[3] / found.errors[3] == pytest.approx(0.000409 / 0.000244, rel=0.005)
    assert "poly" in terms or found.estimates[3] == pytest.approx(0.000409, abs=5e-7)


def test_an_aliased_term_is_named_and_not_counted(fit):
    found = fit("collinear", POISSON, "x+z")
    assert list(np.isnan(found.estimates)) == [False, False, True]
    assert re.search(r"aliased.*eta\[z\]", found.text)
    assert found.aic == pytest.approx(650.03, abs=0.006)


@pytest.mark.parametrize(
    ("name", "model", "terms", "cause"),
    [
        ("separated", {"logp": "y*eta", "domain": "binary"}, "x+z", "separation"),
        ("exact_line", LINEAR, "x", "the fit is perfect"),
        ("censored", WEIBULL | BY_HAND, "x", "right.censored.*d==0"),
        ("alleles", POISSON, "g", "letter.case"),
        ("spellings", POISSON, "case", "letter.case"),
    ],
)
def test_refusals(fit, name, model, terms, cause):
    found = fit(name, model, terms)
    assert len(found.estimates) == 0
    assert re.search(cause, found.text)


@pytest.mark.parametrize(
    ("model", "terms", "place", "slope", "likelihood"),
    [(VON_MISES, "x-1", 0, 5.133, -201.21), (RHYTHM, "hour", 1, 0.2618, -188.41)],
)
def test_slopes_within_angles(fit, model, terms, place, slope, likelihood):
    found = fit("angles", model, terms)
    assert found.estimates[place] == pytest.approx(slope, rel=2e-4)
    assert found.log_likelihood == pytest.approx(likelihood, abs=0.006)


def test_alleles_are_predicted_apart(fit):
    means = fit("alleles", POISSON, "g", letter_case="keep").means
    assert sorted(set(means.round(3))) == [1.573, 4.928]


@pytest.mark.parametrize("column", ["nfd", "nbsp", "case"])
def test_spellings_are_one_category(fit, column):
    found = fit(
        "spellings", POISSON, column, **{"letter_case": "ignore"} if column == "case" else {}
    )
    table = pd.read_csv(FOLDER / "spellings.csv")
    assert len(found.estimates) == 3
    assert found.means == pytest.approx(table.y.groupby(table.space.str.strip()).transform("mean"))


def test_codes_are_their_text(fit):
    found, table = (
        fit("codes", POISSON, "factor(code)"),
        pd.read_csv(FOLDER / "codes.csv", dtype=str),
    )
    assert len(found.estimates) == 4
    assert found.means == pytest.approx(table.y.astype(int).groupby(table.code).transform("mean"))
    assert len(fit("codes", POISSON, "factor(dose)").estimates) == 4
    plain = fit("codes", POISSON, "dose")
    assert len(plain.estimates) == 4 if fit.is_r else "factor(dose)" in plain.text


def test_groups_are_categories(fit):
    assert re.search("letter.case", fit("group_spellings", POISSON, "x", groups="school").text)
    assert fit("group_spellings", POISSON, "x", groups="school", letter_case="ignore").groups == 12
    assert fit("group_spellings", POISSON, "x", groups="code").groups == 12
