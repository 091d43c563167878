"""Regressions, against statsmodels, published values and closed forms."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from PIL import Image
from scipy import linalg, special, stats
from statsmodels.othermod.betareg import BetaModel
from support import estimates, refusal, report, run, shared, standard_errors, warns

TERMS = "x + kind + x:kind"
POISSON = ["--logp=n*eta-lgamma(n+1)", "--domain=count"]
GAUSSIAN = ["--logp=-((y-eta)/s)^2/2", "--params=s=1"]
NEGATIVE_BINOMIAL = "lgamma({0}+1/a)-lgamma({0}+1)+{0}*(eta-log(1/a+exp(eta)))"


@pytest.fixture
def frame(rng):
    table = pd.DataFrame({"x": rng.normal(size=400), "kind": rng.choice([*"bca"], 400)})
    eta = 0.5 * table.x + 0.4 * (table.kind == "b")
    share = special.expit(eta)
    table = table.assign(
        yes=rng.binomial(1, share),
        n=rng.negative_binomial(2, 2 / (2 + np.exp(1 + eta))),
        share=rng.beta(6 * share, 6 - 6 * share),
        y=100 + eta + rng.normal(0, 0.1, 400),
        time=rng.uniform(1, 3, 400),
        school=rng.integers(0, 30, 400),
    )
    table.to_csv("t.csv", index=False)
    return table


def own_name(name):
    """statsmodels' name of a coefficient, as ours."""
    name = name.replace("Intercept", "intercept").replace("[T.", "=").replace("[", "=")
    return f"eta[{name.replace(']', '').replace('C(school)', 'school')}]"


def assert_agree(result, peer, others=None, errors=None):
    errors = peer.bse if errors is None else errors
    ours = {p["name"]: p for p in result["parameters"]}
    assert len(ours) == len(peer.params)
    for name, value in peer.params.items():
        own = ours[(others or {}).get(name, own_name(name))]
        assert own["estimate"] == pytest.approx(value, abs=0.01 * peer.bse[name])
        assert own["se"] == pytest.approx(errors[name], rel=0.002)
    assert result["log_likelihood"] == pytest.approx(peer.llf, abs=1e-3)
    assert (result["aic"], result["bic"]) == pytest.approx((peer.aic, peer.bic), abs=1e-2)


def expected_shares(peer):
    """Each row's information, as the covariance of its scores over a grid of its responses."""
    model, params = peer.model, peer.params.to_numpy()
    own, total = model.endog.copy(), 0
    if isinstance(model, BetaModel):
        nodes = special.expit(np.arange(-30, 30, 0.1))
        grid = zip(nodes, 0.1 * nodes * (1 - nodes), strict=True)
    else:
        grid = ((y, 1) for y in range(2 if own.max() == 1 else 300))
    for y, weight in grid:
        model.endog = np.full_like(own, y)
        scores, chances = model.score_obs(params), weight * np.exp(model.loglikeobs(params))
        total += np.einsum("i,ij,ik->ijk", chances, scores, scores)
    model.endog = own
    return total


def corrected_errors(peer, groups):
    """CR2, where a group's share of the expected information is its hat matrix."""
    shares, scores = expected_shares(peer), peer.model.score_obs(peer.params.to_numpy())
    whole, restored = shares.sum(0), []
    for group in set(groups):
        rest = np.eye(len(whole)) - shares[groups == group].sum(0) @ np.linalg.inv(whole)
        restored.append(np.linalg.solve(linalg.sqrtm(rest).real, scores[groups == group].sum(0)))
    moves = np.array(restored) @ peer.cov_params().to_numpy()
    errors = pd.Series(np.linalg.norm(moves, axis=0), peer.params.index)
    own, rows = errors.index.isin(["alpha", "precision"]), peer.nobs
    errors[own] *= np.hypot(1, (2 * rows) ** 0.5 * ((rows / (rows - (~own).sum())) ** 0.5 - 1))
    return errors


@pytest.mark.parametrize("option", ["--se=hessian", "--se=sandwich", "--groups=school"])
@pytest.mark.parametrize(
    ("peer", "response", "model"),
    [
        (smf.logit, "yes", ["--logp=yes*eta", "--domain=binary"]),
        (smf.probit, "yes", ["--logp=log(pnorm((2*yes-1)*eta))", "--domain=binary"]),
        (smf.poisson, "n", POISSON),
        (
            smf.negativebinomial,
            "n",
            ["--logp", NEGATIVE_BINOMIAL.format("n"), "--params=a=1", "--domain=count"],
        ),
        (
            BetaModel.from_formula,
            "share",
            [
                "--logp=exp(c)*(log(share)+exp(-eta)*log(1-share))/(1+exp(-eta))-log(share*(1-share))",
                "--params=c=0",
                "--domain=0..1",
            ],
        ),
    ],
)
def test_against_statsmodels(frame, peer, response, model, option):
    theirs = peer(f"{response} ~ {TERMS}", frame).fit(disp=0, maxiter=500)
    groups = frame.school if "groups" in option else frame.index
    errors = None if "hessian" in option else corrected_errors(theirs, groups.to_numpy())
    result = report("fit", "t.csv", *model, f"--linear=eta ~ {TERMS}", option)
    assert_agree(result, theirs, {"alpha": "a", "precision": "c"}, errors)


@pytest.mark.parametrize("terms", ["x*kind", "kind + x - 1", "0 + x", "x:kind", "C(school)", "1"])
def test_terms_are_coded_as_in_r(frame, terms):
    result = report("fit", "t.csv", *POISSON, f"--linear=eta ~ {terms}", "--se=hessian")
    assert_agree(result, smf.poisson(f"n ~ {terms}", frame).fit(disp=0))


def test_offsets_and_functions_in_terms(frame):
    linear = "--linear=eta ~ x + I(x^2) + log(time) + offset(log(time))"
    peer = smf.poisson("n ~ x + I(x**2) + np.log(time)", frame, exposure=frame.time).fit(disp=0)
    assert estimates(report("fit", "t.csv", *POISSON, linear)) == pytest.approx(peer.params, 1e-4)


@pytest.mark.parametrize(
    ("name", "model", "best", "errors", "likelihood"),
    [
        (  # COMPoissonReg's vignette, as is the next
            "freight",
            [
                "--logp=broken*eta-nu*lgamma(broken+1)",
                "--params=nu=1",
                "--linear=eta~transfers",
                "--domain=count",
            ],
            [13.8286, 1.4843, 5.7835],
            [6.2405, 0.6892, 2.5982],
            -18.6449,
        ),
        (
            "couple",
            [
                "--logp=log((UPB==0)*exp(z)-expm1(eta)*exp(UPB*eta))",
                "--linear=eta~EDUCATION+ANXIETY",
                "--linear=z~EDUCATION+ANXIETY",
                "--domain=count",
            ],
            [-0.1605, -0.0678, 0.0226, 0.4172, -0.3863, -0.5245],
            None,
            -627.1672,
        ),
        (
            "fisherB20",
            [
                "--logp=k*cos(theta-m-2*atan(b*x))",
                "--params=k=1,m=0,b=0",
                "--given=x",
                "--domain=degrees",
            ],
            [3.2456, 2.42705, -0.008344],
            None,
            None,
        ),
    ],
)
def test_reference_values(name, model, best, errors, likelihood):
    result = report("fit", shared(f"regression/{name}.csv"), *model, "--se=hessian")
    assert np.abs((estimates(result) - best) / standard_errors(result)).max() < 0.05
    assert errors is None or standard_errors(result) == pytest.approx(errors, rel=0.02)
    assert likelihood is None or result["log_likelihood"] == pytest.approx(likelihood, abs=0.01)


def test_a_truncated_regression_of_seven_rows():
    pd.read_csv(shared("regression/tobin.csv")).query("durable > 0").to_csv("t.csv", index=False)
    model = ["--logp=-(durable/s-eta)^2/2", "--params=s=1", "--linear=eta~age+quant"]
    result = report("fit", "t.csv", *model, "--domain=positive")
    assert estimates(result)[:3] == pytest.approx([7.627, 0.2609, -0.0719], rel=1e-3)


def test_days_of_absence():
    path = shared("regression/attendance.csv")
    model = ["--logp", NEGATIVE_BINOMIAL.format("daysabs"), "--params=a=1", "--domain=count"]
    result = report("fit", path, *model, "--linear=eta ~ math + prog + gender", "--se=hessian")
    peer = smf.negativebinomial("daysabs ~ math + prog + gender", pd.read_csv(path))
    assert_agree(result, peer.fit(disp=0, maxiter=500), {"alpha": "a"})


def test_a_regression_that_lacks_given_is_refused(frame):
    model = [
        "fit",
        "t.csv",
        "--logp=yes*(a+b*x)",
        "--params=a=0,b=0",
        "--domain=yes=binary,x=-9..9",
    ]
    assert "--given x" in refusal(*model)
    assert "--given none" in refusal(*model)
    assert run(*model, "--given=x").stdout.startswith("Model: the density of yes given x:")
    assert run(*model, "--given=none").stdout.startswith("Model: the joint density of x, yes:")


@pytest.mark.parametrize("formula", ["x*(a+c*yes)+b*yes-x^2", "-(x-a)^2-(yes-b*x)^2/c"])
def test_a_joint_density_is_not_taken_for_one(frame, formula):
    result = report(
        "fit", "t.csv", "--logp", formula, "--params=a=0,b=0,c=1", "--domain=yes=binary"
    )
    assert result["given"] == []


def test_predictions_and_draws_of_counts(frame):
    result = report("fit", "t.csv", *POISSON, "--linear=eta~x+kind", "--level=0.9", "-o", "m.json")
    a, b, _, c = estimates(result)
    Path("new.csv").write_text("kind,x\nc,1\n,2\na,6\n")
    assert warns(report("predict", "m.json", "new.csv", "-o", "p.csv"), "1 of 3 rows")
    means = np.exp([a + b + c, np.nan, a + 6 * b])
    rows = pd.DataFrame({"kind": [*"cba"], "x": [1, 2, 6]})
    errors = smf.poisson("n~x+kind", frame).fit(disp=0).get_prediction(rows).se
    reach = stats.norm.ppf(0.95) * np.sqrt(1 + errors**2 / means)
    ends = stats.norm.cdf(np.outer(reach, [-1, 1]))
    expected = np.c_[means, stats.poisson.ppf(ends, means[:, None])]
    found = pd.read_csv("p.csv")
    assert list(found) == ["mean", "lower", "upper"]
    assert found.to_numpy() == pytest.approx(expected, rel=1e-6, nan_ok=True)

    Path("new.csv").write_text("kind,x,n\n" + "c,1,3\n" * 5000 + "a,0,2.5\n,0,1\n")
    run("predict", "m.json", "new.csv", "-o", "p.csv")
    densities = pd.read_csv("p.csv").log_density.to_numpy()[-3:]
    assert densities == pytest.approx(
        [stats.poisson.logpmf(3, means[0]), -np.inf, np.nan], nan_ok=True
    )
    run("sample", "m.json", "--given-rows=new.csv", "-o", "s.csv")
    drawn = pd.read_csv("s.csv").n
    assert len(drawn) == 5002
    assert np.isnan(drawn.iloc[-1])
    assert (drawn[:5000].mean(), drawn[:5000].var()) == pytest.approx([means[0]] * 2, rel=0.06)


def test_an_interval_follows_a_narrow_row_far_from_the_data(frame):
    run("fit", "t.csv", *GAUSSIAN, "--linear=eta~x", "-o", "m.json")
    Path("new.csv").write_text("x\n0\n-5000\n")
    run("predict", "m.json", "new.csv", "-o", "p.csv")
    peer = smf.ols("y~x", frame).fit().get_prediction(pd.read_csv("new.csv"))
    gaps = pd.read_csv("p.csv").to_numpy() - np.c_[peer.predicted_mean, peer.conf_int(obs=True)]
    assert np.abs(np.r_[gaps[0], gaps[1, 0]]).max() < 0.005 * peer.se_obs[0]
    assert np.abs(gaps[1]).max() < 0.01 * peer.se_obs[1]  # which is 250 times the rows' spread


@pytest.mark.parametrize(
    ("responses", "asked", "method"),
    [("uv", "auto", "mle"), ("uvw", "pl", "pl"), ("uvw", "auto", "mcmle")],
)
@pytest.mark.slow
def test_several_real_responses(rng, responses, asked, method):
    x = rng.normal(size=60)
    table = pd.DataFrame({"x": x} | {name: 2 * x + rng.normal(size=60) for name in responses})
    table.to_csv("t.csv", index=False)
    formula = "".join(f"-(({name}-b*x)/s)^2/2" for name in responses)
    model = ["--logp", formula, "--params=b=0,s=1", "--given=x", "-o", "m.json"]
    result = report("fit", "t.csv", *model, "--method", asked)
    y = table[[*responses]].to_numpy()
    b = x @ y.mean(1) / (x @ x)
    assert result["method"] == method
    exact = np.array([b, np.mean((y - b * x[:, None]) ** 2) ** 0.5])
    limit = 0.3 * standard_errors(result) if method == "mcmle" else 1e-4 * exact
    assert np.all(np.abs(estimates(result) - exact) < limit)
    Path("new.csv").write_text("x\n3\n")
    run("predict", "m.json", "new.csv", "-o", "p.csv")
    assert pd.read_csv("p.csv")["mean[v]"][0] == pytest.approx(
        3 * b, abs=1e-3 if method == "mle" else 0.25
    )


def test_compare_ranks_by_aic(frame):
    peers = []
    for name, terms in {"a.json": "x", "b.json": "x+kind", "c.json": "x+kind+time"}.items():
        run("fit", "t.csv", *POISSON, f"--linear=eta~{terms}", "-o", name)
        peers.append(smf.poisson(f"n~{terms}", frame).fit(disp=0).aic)
    result = report("compare", "t.csv", "a.json", "b.json", "c.json")
    assert [model["aic"] for model in result["models"]] == pytest.approx(peers)
    assert (result["criterion"], result["best"]) == ("aic", np.argmin(peers))
    frame.assign(time=frame.time.mask(frame.index == 7)).to_csv("gaps.csv", index=False)
    assert "same rows" in refusal("compare", "gaps.csv", "a.json", "c.json")


def test_the_plot_has_a_band_and_residuals(frame):
    run("fit", "t.csv", *GAUSSIAN, "--linear=eta~x", "--plot=p.png")
    pixels = np.asarray(Image.open("p.png").convert("RGB"), int)
    left, right = np.split(pixels, [pixels.shape[1] * 6 // 10], 1)
    assert 0.05 < np.mean(left[..., 2] > left[..., 0] + 20) < 0.4
    assert np.mean(right.max(-1) < 90) > 0.004


@pytest.mark.parametrize(
    ("options", "status", "text"),
    [
        (["--linear=eta x"], 2, "a new name and its terms"),
        (["--linear=eta ~ x + kin"], 2, "the nearest name is 'kind'"),
        (["--linear=eta ~ x - kind"], 2, "only 1 can be taken away"),
        (["--linear=eta ~ (x + time):kind"], 2, "write out the terms"),
        (["--linear=eta ~ log(kind)"], 1, "column 'kind' holds words"),
        (["--linear=eta ~ log(x)"], 1, "a row of the data"),
        (["--linear=eta ~ x", "--linear=mu ~ x"], 2, "'mu' is not in the formula"),
        (["--linear=eta ~ x", "--method=nce"], 2, "cannot fit a regression"),
        (["--linear=eta ~ x", "-k2"], 2, "mixture of regressions"),
        (["--linear=eta ~ factor(school) + x:school"], 2, "a factor in one term and a number"),
        (["--linear=eta ~ n"], 1, "but those that are given"),
    ],
)
def test_bad_predictors(frame, options, status, text):
    assert text in refusal("fit", "t.csv", *POISSON, *options, status=status)


def test_bad_rows_and_damaged_models(frame):
    run("fit", "t.csv", *POISSON, "--linear=eta~x+kind", "-o", "m.json")
    Path("new.csv").write_text("x,kind\n1,a\n2,d\n")
    assert "row 2, column 'kind', is 'd'" in refusal("predict", "m.json", "new.csv")
    assert "--given-rows" in refusal("sample", "m.json", status=2)
    model = json.loads(Path("m.json").read_text())
    for damage in ({"category_counts": [0, 0, 9]}, {"scales": [[1, 0, 1]]}, {"given": [*"abc"]}):
        Path("bad.json").write_text(json.dumps(model | damage))
        assert "damaged" in refusal("predict", "bad.json", "t.csv")


def test_a_separated_level_has_no_estimate_and_spoils_no_other(frame):
    frame.assign(n=frame.n * (frame.kind != "c")).to_csv("t.csv", index=False)
    result = report("fit", "t.csv", *POISSON, "--linear=eta~kind+x", "--se=hessian")
    peer = smf.poisson("n~kind+x", frame[frame.kind != "c"]).fit(disp=0)
    assert estimates(result) == pytest.approx(np.insert(peer.params, 2, np.nan), 1e-4, nan_ok=True)
    assert np.delete(standard_errors(result), 2) == pytest.approx(peer.bse, 1e-3)
    assert warns(result, "by separation, and have no estimate: eta[kind=c].")
