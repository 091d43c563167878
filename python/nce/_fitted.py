"""The result of a fit."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from nce._errors import UsageError
from nce._function import Function, callbacks_of
from nce._library import Call, Entries, FilePath, Pointer, entries_of, ffi, io, lib, report, whole
from nce._model import Density, Plot, written
from nce._options import listed
from nce._tables import as_column, is_path, is_series, plain, table_of

TEST_COLUMNS = ["df", "wald", "wald_p", "likelihood_ratio", "likelihood_ratio_p"]


@dataclass(frozen=True)
class ChiSquare:
    """A test: its statistic, its degrees of freedom and its p-value, which are NaN if it has none.

    `remark` is the hypothesis, or for the check of fit, where the data and the model differ most.
    """

    statistic: float
    df: float
    pvalue: float
    remark: str


class _Text(str):
    def __repr__(self) -> str:
        return str(self)


class Fit(Density):
    """The result of `nce.fit`: the estimates, and a density that scores and draws rows.

    In a mixture, a parameter's name starts with its component, as "0:a" does. After the fit of a
    small PyTorch module, `module` is a copy of it with the estimates.
    """

    def __init__(
        self, entries: Entries, function: Function | None = None, data: Any = None
    ) -> None:
        super().__init__(entries)
        self._function, self._data = function, data
        self._layout: dict[str, Any] = {}
        self.module: Any = None

    def __getstate__(self) -> dict[str, Any]:
        return super().__getstate__() | {"_data": None}

    def __repr__(self) -> str:
        model = self.entries.get("logp", self.entries["model"])
        return f"<nce.Fit of {model}, log Z {self.log_z:.6g}>"

    def _by_name(self, entry: str) -> Any:
        names = self.entries.get("parameters", [])
        if self.k > 1:
            names = [f"{c}:{name}" for c in range(self.k) for name in names]
        return pd.Series(self.entries[entry].ravel(), names)

    @property
    def k(self) -> int:
        """The number of components, which is 1 unless this is a mixture."""
        return int(self.entries["k"])

    @property
    def given(self) -> list[str]:
        """The names of a regression's given columns."""
        return list(self.entries.get("given", []))

    @property
    def llf(self) -> float:
        """The log-likelihood, by the estimated Z."""
        return float(self.entries["log_likelihood"])

    @property
    def aic(self) -> float:
        """Akaike's criterion."""
        return float(self.entries.get("aic", np.nan))

    @property
    def bic(self) -> float:
        """Schwarz's criterion."""
        return float(self.entries.get("bic", np.nan))

    @property
    def nobs(self) -> float:
        """The number of rows that were fitted."""
        return float(self.entries["rows"])

    @property
    def params(self) -> Any:
        """The estimates, as a pandas Series."""
        return self._by_name("estimates")

    @property
    def se(self) -> Any:
        """The standard errors, as a pandas Series. `bse` is the same."""
        return self._by_name("standard_errors")

    bse = se

    @property
    def unshrunk(self) -> Any:
        """The centres of the intervals: `params`, or under a graph's ridge those without it."""
        return self._by_name("unshrunk" if "unshrunk" in self.entries else "estimates")

    @property
    def tvalues(self) -> Any:
        """Those over their standard errors."""
        return self.unshrunk / self.se

    @property
    def df(self) -> Any:
        """Each standard error's degrees of freedom, which are NaN where the normal serves."""
        shared = self.entries.get("error_df", self.entries.get("groups", np.nan) - 1)
        return pd.Series(self.entries.get("parameter_df", shared), self.params.index)

    @property
    def pvalues(self) -> Any:
        """The two-sided p-values of those, by Student's t."""
        if "p_values" in self.entries:
            return self._by_name("p_values")
        return self.tvalues.map(lambda z: math.erfc(abs(z) / 2**0.5))

    @property
    def derived(self) -> Any:
        """The quantities that `nce.fit` was asked to `derive`, as a frame."""
        return _derived(self.entries)

    @property
    def tests(self) -> Any:
        """The hypotheses that `nce.fit` was asked to `test`, as a frame."""
        return pd.DataFrame(
            self.entries.get("test_values"), self.entries.get("tests"), TEST_COLUMNS
        )

    @property
    def edges(self) -> Any:
        """A pairwise model's edges, strongest first: a frame of a, b, strength, se and p."""
        if "edges" not in self.entries:
            raise UsageError("only mixed, ising, potts, torus and gaussian have edges")
        rows, names = self.entries["edges"].reshape(-1, 5), np.array(self.columns)
        ends = {end: names[rows[:, t].astype(int)] for t, end in enumerate("ab")}
        return pd.DataFrame(ends | dict(zip(["strength", "se", "p"], rows.T[2:], strict=True)))

    @property
    def differences(self) -> Any:
        """With `by`: each group's edges, and the p of no difference, from the lowest up."""
        rows = np.reshape(self.entries.get("by_edges", []), (-1, 7))
        keys = {"a": "columns", "b": "columns", "group": "by_groups"}
        named = {
            name: np.array(self.entries.get(key, []))[rows[:, t].astype(int)]
            for t, (name, key) in enumerate(keys.items())
        }
        values = zip(["strength", "se", "p", "difference_p"], rows.T[3:], strict=True)
        return pd.DataFrame(named | dict(values))

    @property
    def difference_pvalue(self) -> float:
        """With `by`: the p of no difference between the groups in any edge."""
        return float(self.entries.get("by_p", np.nan))

    @property
    def check_of_fit(self) -> ChiSquare:
        """The test that tells the data from the model's own samples."""
        statistic, df, p = (
            self.entries.get(f"check_{key}", np.nan) for key in ("statistic", "df", "p")
        )
        return ChiSquare(statistic, df, p, self.entries.get("check_remark", ""))

    @property
    def weights(self) -> Any:
        """The components' shares, from the largest down."""
        return self.entries["weights"].copy()

    def conf_int(self, alpha: float = 0.05) -> Any:
        """Gives the Wald intervals at level 1 - alpha, as a frame with their ends in 0 and 1."""
        if not 0 < alpha < 1:
            raise UsageError(f"alpha must lie between 0 and 1, not {alpha}")
        with Call() as call:
            fit, count = call.result(self.entries), len(self.entries.get("parameter_df", [0]))
            widths = [lib.nce_estimate_width(fit, q, 1 - alpha) for q in range(count)]
        reach = self.se * (widths if count > 1 else widths[0])
        return pd.DataFrame({0: self.unshrunk - reach, 1: self.unshrunk + reach})

    def cov_params(self) -> Any:
        """Gives the estimates' covariance, as a frame. Over 500 need `covariance=True`."""
        if "covariance" not in self.entries:
            raise UsageError("the fit has no covariance matrix: ask for it with covariance=True")
        return pd.DataFrame(self.entries["covariance"], self.se.index, self.se.index)

    def _ask(self, derived: str | None, tests: str | None) -> Entries:
        with Call() as call:
            return call.run(
                lib.nce_ask, call.result(self.entries), call.text(derived), call.text(tests)
            )

    def derive(self, quantities: str | Mapping[str, str]) -> Any:
        """Estimates functions of the parameters, such as `"mean=a/b"`, by the delta method."""
        return _derived(self._ask(listed(quantities), None))

    def wald_test(self, hypothesis: str | Sequence[str] | Any) -> ChiSquare:
        """Tests equations such as `"b=0, c=0"` jointly. A matrix R stands for R θ = 0."""
        if len(hypothesis) == 0:
            raise UsageError("the hypothesis has no equation")
        if not isinstance(hypothesis, str | Mapping) and not isinstance(hypothesis[0], str):
            names, matrix = self.params.index, np.atleast_2d(np.asarray(hypothesis, float))
            if matrix.shape[1] != len(names):
                raise UsageError(
                    f"the matrix has {matrix.shape[1]} columns, for {len(names)} parameters"
                )
            hypothesis = [
                "+".join(f"{weight}*`{name}`" for weight, name in zip(row, names, strict=True))
                + "=0"
                for row in matrix
            ]
        found = self._ask(None, listed(hypothesis))
        df, statistic, p = map(float, found["test_values"][0, :3])
        return ChiSquare(statistic, df, p, found["tests"][0])

    def summary(self) -> str:
        """Gives the table of estimates that the command prints."""
        with Call() as call:
            return _Text(
                written(call, report.nce_write_summary, call.result(self.entries)).decode()
            )

    def _callback(self, call: Call, scored: bool) -> Pointer:
        assert self._function
        lines = map(str.split, self.entries.get("parameter_shapes") or self.entries["parameters"])
        shapes = {name: tuple(map(int, sizes)) for name, *sizes in lines}
        return callbacks_of(call, self._function, shapes, self.entries, scored)[0]

    def _bind(self, call: Call) -> None:
        if self._function:
            lib.nce_context_set_function(call.context, self._callback(call, False), ffi.NULL)
            lib.nce_context_set_threads(call.context, 1)
        elif self.entries["model"] == "function":
            raise UsageError("a model file holds no function: give it to nce.load, as logp")

    def _or_own(self, data: Any, layout: dict[str, Any]) -> tuple[Any, dict[str, Any]]:
        if data is None and self._data is None:
            raise UsageError("a saved fit does not hold its rows: give them as data=...")
        return (self._data, self._layout) if data is None else (data, layout)

    def _table(self, call: Call, data: Any) -> Pointer:
        return data_table(call, named(data, {"x"}) if self.entries["columns"] == ["x"] else data)

    def _predict(self, data: Any, threads: int | None = None, **layout: Any) -> Entries:
        with Call(threads=threads) as call:
            call.set_layout(**layout)
            self._bind(call)
            return call.run(lib.nce_predict, call.result(self.entries), self._table(call, data))

    def log_density(self, data: Any, **layout: Any) -> Any:
        """Gives each row's log density, normalized by the estimated Z.

        That of an incomplete row is the density of its observed cells; in a regression it is NaN.
        `data` is as for `nce.fit`, and `layout` may be its `header`, `delimiter`, `decimal` and
        `encoding`.
        """
        found = self._predict(data, **layout)
        if "log_density" not in found:
            raise UsageError("a regression's log density needs the responses, and a fit by mle")
        return found["log_density"]

    def impute(self, data: Any = None, **layout: Any) -> Any:
        """Gives the model's columns as a frame, with a mean or a likeliest category in each gap.

        Without `data`, the rows are those of the fit.
        """
        data, layout = self._or_own(data, layout)
        with Call() as call:
            call.set_layout(**layout)
            self._bind(call)
            found = call.run(lib.nce_impute, call.result(self.entries), self._table(call, data))
        rows = drawn_frame(found, self.entries, data)
        for name, kind in data.dtypes.items() if isinstance(data, pd.DataFrame) else ():
            if name in rows and isinstance(kind, pd.CategoricalDtype):
                rows[name] = rows[name].astype(kind)
        return rows

    def mutants(self, mutants: Any = "all", *, encoding: str | None = None) -> Any:
        """Gives the change in log density from an alignment's first sequence to each mutant.

        `mutants` is a list such as `["H24A", "H24A:K30R"]`, a frame with the column `mutant`, the
        path of either, or "all" for every single mutant. The result is a Series by mutant, with
        NaN for a residue that is not modelled.
        """
        with Call() as call:
            name, texts = _mutants(call, mutants, encoding)
            listing = ffi.NULL if texts is None else call.texts([*texts, ""])
            arguments = call.result(self.entries), call.text(name), listing, len(texts or [])
            found = call.run(lib.nce_predict_mutants, *arguments)
        index = pd.Index(found["mutants"], name="mutant")
        return pd.Series(found["log_density_change"], index, name="log_density_change")

    def transform(self, data: Any = None, **layout: Any) -> Any:
        """Gives ICA's sources, as an array with a row for each of `data`, or of the fit's own."""
        data, layout = self._or_own(data, layout)
        found = self._predict(data, **layout)
        if "sources" not in found:
            raise UsageError("only a fit of ica, with one component, has sources")
        return found["sources"]

    def _responses(self, data: Any, layout: dict[str, Any], *keys: str) -> list[Any]:
        data, layout = self._or_own(data, layout)
        found = self._predict(data, **layout)
        if "probabilities" in found and keys != ("mean",):
            raise UsageError("a categorical response has only probabilities: see predict")
        if "probabilities" in found:
            return [pd.DataFrame(found["probabilities"], _index(data), found["categories"])]
        if "mean" not in found:
            raise UsageError("a joint density has no response to predict: see log_density")
        if not set(keys) <= set(found):
            raise UsageError("residuals need the responses")
        return [
            pd.DataFrame(found[key], _index(data), self.columns).squeeze("columns") for key in keys
        ]

    def predict(self, data: Any = None, **layout: Any) -> Any:
        """Gives a regression's mean for each row: a Series, or for several responses a frame.

        For a categorical response it is a frame of each category's probability. `data` needs only
        the given columns, and is by default that of the fit.
        """
        return self._responses(data, layout, "mean")[0]

    def predict_interval(self, data: Any = None, **layout: Any) -> Any:
        """Gives a frame of `mean`, `lower` and `upper`, between which a response should lie."""
        keys = ("mean", "lower", "upper")
        return pd.concat(self._responses(data, layout, *keys), axis=1, keys=keys)

    def residuals(self, data: Any = None, **layout: Any) -> Any:
        """Gives a regression's quantile residuals, which are standard normal under the model."""
        return self._responses(data, layout, "residuals")[0]

    def posterior(self, data: Any, **layout: Any) -> Any:
        """Gives an array of rows x components, with each row's probability of each component.

        The arguments are those of `log_density`.
        """
        found = self._predict(data, **layout)
        return found.get("posterior", np.where(np.isnan(found["log_density"]), np.nan, 1)[:, None])

    def sample(self, n: int = 1, *, given: Any = None, seed: int = 1) -> Any:
        """Draws `n` independent rows, as a frame. Another `seed` gives other rows.

        A regression takes a table as `given` instead, and draws the responses of each of its rows.
        """
        if given is not None and n != 1:
            raise UsageError("each row of `given` gets one draw; repeat the rows for more")
        with Call(seed) as call:
            self._bind(call)
            fit = call.result(self.entries)
            if given is None:
                drawn = call.run(lib.nce_sample, fit, whole("n", n))
            else:
                drawn = call.run(lib.nce_sample_given, fit, self._table(call, given))
        return drawn_frame(drawn, self.entries, given)

    def plot(self, path: FilePath | None = None, *, data: Any = None, **layout: Any) -> Plot:
        """Draws the density over the data, and writes it to `path` if that is given.

        A fit that was loaded or unpickled needs `data` again.
        """
        data, layout = self._or_own(data, layout)

        def rows(call: Call, fit: Pointer) -> tuple[Pointer, Pointer]:
            self._bind(call)
            call.set_layout(**layout)
            table = self._table(call, data)
            return table, call.make("result", lib.nce_predict, fit, table)

        return self._plot(rows, path)


def _mutants(call: Call, given: Any, encoding: str | None) -> tuple[str, list[str] | None]:
    """What messages call them, and their texts, which are None for all."""
    if isinstance(given, str) and given == "all":
        return "the first sequence", None
    if is_path(given):
        read = call.make("result", io.nce_read_mutants, call.input(given), call.text(encoding))
        return str(given), entries_of(read).get("mutants", [])
    if hasattr(given, "columns"):
        frame = plain(given)
        if "mutant" not in frame:
            raise UsageError("the frame has no column 'mutant'")
        given = frame["mutant"]
    return "the list", ["" if pd.isna(mutant) else str(mutant) for mutant in given]


def _index(data: Any) -> Any:
    return data.index if isinstance(data, pd.DataFrame | pd.Series) else None


def _as_categories(numbers: Any, drawn: Entries, fit: Entries) -> Any:
    ends = np.cumsum(drawn["category_counts"], dtype=int)
    columns = {}
    for name, words in zip(numbers, np.split(np.array(drawn["categories"]), ends), strict=False):
        values = pd.to_numeric(words, errors="coerce")
        are_numbers = [f"{value:.15g}" for value in values] == list(words) and "nan" not in words
        levels = dict(enumerate((values if are_numbers else words).tolist()))
        columns[name] = numbers[name].map(levels) if levels else numbers[name]
        if not are_numbers and fit["domains"][fit["columns"].index(name)] == "ordinal":
            columns[name] = columns[name].astype(pd.CategoricalDtype(words, ordered=True))
    return pd.DataFrame(columns)


def drawn_frame(drawn: Entries, fit: Entries, data: Any = None) -> Any:
    """Rows that were drawn or filled, with the index of the `data` that they were drawn for."""
    rows = pd.DataFrame(drawn["values"], _index(data), drawn["columns"])
    return _as_categories(rows, drawn, fit) if "categories" in drawn else rows


def _derived(entries: Entries) -> Any:
    columns = ["estimate", "se", "lower", "upper"]
    return pd.DataFrame(entries.get("derived_values"), entries.get("derived"), columns)


def data_table(call: Call, data: Any) -> Pointer:
    if data is None:
        raise UsageError("the data are None")
    return table_of(call, "the data", data)


def named(data: Any, words: set[str]) -> Any:
    """A lone vector is the column x, unless the model's `words` call it by its own name."""
    values = data if is_series(data) else plain(data)
    if is_path(values) or isinstance(values, pd.DataFrame) or np.ndim(values) == 0:
        return values
    name, shape = getattr(values, "name", None), np.shape(values)
    name = None if name == "" else name
    if shape[1:] not in ((), (1,)) or ("x0" if name is None else name) in words:
        return values
    if "x" not in words and (name is not None or len(shape) == 2):
        return values
    index = values.index if isinstance(values, pd.Series) else None
    column = as_column(values) if is_series(values) else np.asarray(values).ravel()
    return pd.DataFrame({"x": column}, index, copy=False)
