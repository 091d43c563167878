"""Families of scipy.stats, typed without their normalizers and fitted from rough start values.

Each is compared with exact maximum likelihood, which SciPy finds from the true parameters."""

import json
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from scipy import optimize, stats

SCALES = (1e-4, 1.0, 1e5)
ROWS = 1000
WITHIN = 0.2  # standard errors


@dataclass(frozen=True)
class Family:
    """`logp` names SciPy's shapes as a, b; and z stands for (x-m)/s, or x/s without a location."""

    name: str
    shapes: tuple[float, ...]
    logp: str
    located: bool = False

    @property
    def names(self) -> list[str]:
        return [*"abc"[: len(self.shapes)], *"m" * self.located, "s"]

    def words(self) -> list[str]:
        z = "((x-m)/s)" if self.located else "(x/s)"
        starts = ",".join(f"{name}={int(name != 'm')}" for name in self.names)
        domain = [] if self.located else ["--domain", "positive"]
        return ["--logp", self.logp.replace("z", z), "--params", starts, *domain]

    def frozen(self, theta: Any) -> Any:
        location = theta[-2] if self.located else 0
        return getattr(stats, self.name)(*theta[: len(self.shapes)], loc=location, scale=theta[-1])


FAMILIES = [
    Family("norm", (), "-z^2/2", True),
    Family("logistic", (), "-z-2*log(1+exp(-z))", True),
    Family("cauchy", (), "-log(1+z^2)", True),
    Family("laplace", (), "-abs(z)", True),
    Family("hypsecant", (), "-log(cosh(z))", True),
    Family("gumbel_r", (), "-z-exp(-z)", True),
    Family("gumbel_l", (), "z-exp(z)", True),
    Family("moyal", (), "-(z+exp(-z))/2", True),
    Family("t", (4,), "-(a+1)/2*log(1+z^2/a)", True),
    Family("skewnorm", (3,), "-z^2/2+log(pnorm(a*z))", True),
    Family("gennorm", (1.5,), "-abs(z)^a", True),
    Family("genlogistic", (0.5,), "-z-(a+1)*log(1+exp(-z))", True),
    Family("loggamma", (0.7,), "a*z-exp(z)", True),
    Family("genextreme", (0.2,), "(1/a-1)*log(1-a*z)-(1-a*z)^(1/a)", True),
    Family("genextreme", (-0.3,), "(1/a-1)*log(1-a*z)-(1-a*z)^(1/a)", True),
    Family("exponnorm", (1.5,), "-z/a+log(pnorm(z-1/a))", True),
    Family("johnsonsu", (1, 1.2), "-log(1+z^2)/2-(a+b*log(z+sqrt(1+z^2)))^2/2", True),
    Family("laplace_asymmetric", (2,), "if(z>0,-a*z,z/a)", True),
    Family("powernorm", (3,), "-z^2/2+(a-1)*log(pnorm(-z))", True),
    Family(
        "jf_skew_t", (5, 2), "(a+.5)*log(1+z/sqrt(a+b+z^2))+(b+.5)*log(1-z/sqrt(a+b+z^2))", True
    ),
    Family("gamma", (5,), "(a-1)*log(z)-z", True),
    Family("weibull_min", (3,), "(a-1)*log(z)-z^a", True),
    Family("lognorm", (0.5,), "-log(z)-log(z)^2/(2*a^2)", True),
    Family("maxwell", (), "2*log(z)-z^2/2", True),
    Family("beta", (3, 4), "(a-1)*log(z)+(b-1)*log(1-z)", True),
    Family("johnsonsb", (0.5, 1), "-log(z*(1-z))-(a+b*log(z/(1-z)))^2/2", True),
    Family("expon", (), "-z"),
    Family("halfnorm", (), "-z^2/2"),
    Family("halfcauchy", (), "-log(1+z^2)"),
    Family("rayleigh", (), "log(z)-z^2/2"),
    Family("levy", (), "-1.5*log(z)-1/(2*z)"),
    Family("gamma", (0.3,), "(a-1)*log(z)-z"),
    Family("invgamma", (3,), "-(a+1)*log(z)-1/z"),
    Family("chi", (4,), "(a-1)*log(z)-z^2/2"),
    Family("nakagami", (0.7,), "(2*a-1)*log(z)-a*z^2"),
    Family("weibull_min", (0.5,), "(a-1)*log(z)-z^a"),
    Family("invweibull", (2,), "-(a+1)*log(z)-z^(-a)"),
    Family("lognorm", (2,), "-log(z)-log(z)^2/(2*a^2)"),
    Family("fisk", (3,), "(a-1)*log(z)-2*log(1+z^a)"),
    Family("lomax", (2,), "-(a+1)*log(1+z)"),
    Family("genpareto", (-0.2,), "-(1+1/a)*log(1+a*z)"),
    Family("invgauss", (0.5,), "-1.5*log(z)-(z-a)^2/(2*z*a^2)"),
    Family("fatiguelife", (0.8,), "log(z+1)-1.5*log(z)-(z-1)^2/(2*z*a^2)"),
    Family("gompertz", (0.3,), "z-a*expm1(z)"),
    Family("burr12", (3, 2), "(a-1)*log(z)-(b+1)*log(1+z^a)"),
    Family("burr", (4, 0.6), "-(a+1)*log(z)-(b+1)*log(1+z^(-a))"),
    Family("betaprime", (3, 4), "(a-1)*log(z)-(a+b)*log(1+z)"),
    Family("gengamma", (2, 1.5), "(a*b-1)*log(z)-z^b"),
    Family("exponweib", (2, 1.5), "(a-1)*log(-expm1(-z^b))+(b-1)*log(z)-z^b"),
    Family("geninvgauss", (1.5, 1), "(a-1)*log(z)-b*(z+1/z)/2"),
    Family("foldnorm", (2,), "log(cosh(a*z))-z^2/2"),
    Family("loglaplace", (3,), "-log(z)-a*abs(log(z))"),
]


def exact_fit(family: Family, x: Any, truth: Any) -> tuple[Any, Any]:
    """The estimates, and their errors by the scores' covariance, which also suits a kink."""

    def log_density(theta: Any) -> Any:
        with np.errstate(all="ignore"):
            return np.nan_to_num(family.frozen(theta).logpdf(x), nan=-1e10, neginf=-1e10)

    theta = truth
    for _ in range(2):
        theta = optimize.minimize(
            lambda at: -log_density(at).sum(),
            theta,
            method="Nelder-Mead",
            options={"xatol": 1e-5, "fatol": 1e-6, "maxfev": 4000},
        ).x
    steps = 1e-6 * np.eye(len(theta))
    scores = np.array([log_density(theta + h) - log_density(theta - h) for h in steps]) / 2e-6
    return theta, np.sqrt(np.diag(np.linalg.inv(scores @ scores.T)))


def fit(command: Path, family: Family, x: Any) -> tuple[int, Any]:
    with tempfile.TemporaryDirectory() as folder:
        np.savetxt(path := Path(folder) / "x.csv", x, "%.17g", header="x", comments="")
        done = subprocess.run(
            [command, "fit", path, *family.words(), "--json"], capture_output=True, check=False
        )
    return done.returncode, json.loads(done.stdout) if done.stdout else None


def gaps(command: Path, family: Family, seed: int) -> list[tuple[int, float]]:
    """At each scale: the exit status, and the greatest gap in standard errors."""
    truth = np.array([*family.shapes, *[5.0] * family.located, 2.0])
    x = family.frozen(truth).rvs(
        ROWS, random_state=np.random.default_rng([seed, *family.name.encode()])
    )
    exact, errors = exact_fit(family, x, truth)
    found = []
    for scale in SCALES:
        status, report = fit(command, family, x * scale)
        units = np.where(np.arange(len(truth)) < len(family.shapes), 1, scale)
        values = (
            np.array([p["estimate"] for p in report["parameters"]]) / units if report else np.inf
        )
        found.append((status, float(np.max(np.abs(values - exact) / errors))))
    return found


def run(command: Path, seeds: int) -> None:
    print(
        f"The greatest gap to exact likelihood over {seeds} sets of {ROWS} rows, in standard errors"
    )
    print(f"{'family':30}", *(f"{scale:>9g}" for scale in SCALES))
    every = []
    for family in FAMILIES:
        found = np.array([gaps(command, family, seed) for seed in range(seeds)])
        every += found.reshape(-1, 2).tolist()
        label = (
            f"{family.name}({', '.join(map(str, family.shapes))})" + ", located" * family.located
        )
        print(f"{label:30}", *(f"{gap:9.3f}" for gap in found[..., 1].max(0)), flush=True)
    right = sum(status == 0 and gap < WITHIN for status, gap in every)
    wrong = sum(status == 0 and not gap < WITHIN for status, gap in every)
    print(f"{right} of {len(every)} fits are within {WITHIN}, and {wrong} are wrong with exit 0")
