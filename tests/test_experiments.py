"""The experiments' theory, and their store."""

import numpy as np
import pytest
from support import BUILD

from experiments import accuracy, ica, speed
from experiments.library import Library, Trace
from experiments.study import Studies


def test_the_bound_is_the_inverse_of_the_scores_covariance(rng):
    x, truth = ica.simulate(rng, 400000)
    scores = 2**0.5 * (np.sign(x @ truth.T)[:, :, None] * x[:, None]).reshape(-1, 16)
    bound = np.trace(np.linalg.inv(np.cov(scores.T)))
    assert ica.trace_for(ica.cramer_rao(), truth) == pytest.approx(bound, rel=0.02)


def test_a_study_resumes_after_a_line_that_was_cut_short(tmp_path):
    ran = []

    def squares(_, index):
        ran.append(index)
        return {"square": index * index}

    Studies(None, tmp_path).run(squares, 3)
    with open("squares.jsonl", "a") as file:
        file.write('{"squ')
    assert Studies(None, tmp_path).run(squares, 5)["square"].tolist() == [0, 1, 4, 9, 16]
    assert sorted(ran) == [0, 1, 2, 3, 4]


def test_the_time_to_an_error():
    assert speed.time_to(50, 1 / speed.SECONDS) == pytest.approx(0.02)
    assert speed.time_to(0.5, 1 / speed.SECONDS) == np.inf


@pytest.mark.slow
@pytest.mark.parametrize("method", accuracy.PAPER)
def test_a_monitor_sees_the_estimates_arrive(method):
    rows, truth = accuracy.problem(0, 4000)
    fit = Library(BUILD).fit(rows, speed.SETTINGS[method], 0, trace=(trace := Trace()))
    first, last = np.array(trace.estimates)[[0, -1]]
    assert last == pytest.approx(fit["estimates"].ravel())
    assert ica.squared_error(last, truth) < ica.squared_error(first, truth) / 5
