"""The study of lattices and patterns: its own samplers and likelihoods, and its first sets."""

import itertools

import numpy as np
import pytest
from scipy import stats
from scipy.special import logsumexp
from support import NCE

from experiments import field_families, fields, samplers


def test_the_transfer_matrix_and_the_exact_draws_agree_with_enumeration(rng):
    x, theta = rng.normal(size=(4, 3)), np.array([-0.1, 0.3, -0.4])
    states = np.array([*itertools.product((-1, 1), repeat=12)]).reshape(-1, 4, 3)
    sums = field_families.spin_statistics(x, states)
    own, spins = theta[0] + theta[1] * x, np.full(x.shape, np.nan)
    spins[2, 1] = 1
    assert field_families.spin_sums(own[None], theta[2:], spins) == pytest.approx(
        logsumexp((sums @ theta)[states[:, 2, 1] == 1])
    )
    drawn = np.array([samplers.draw_spins(rng, own, theta[2]) for _ in range(1000)])
    found = field_families.spin_statistics(x, drawn)
    mean = np.exp(sums @ theta - logsumexp(sums @ theta)) @ sums
    assert (np.abs(found.mean(0) - mean) < 4 * stats.sem(found)).all()


@pytest.mark.parametrize("saturation", [0, 2])
def test_births_and_deaths_agree_with_a_series(rng, saturation):
    """Within the radius of each other, n points have a statistic that depends on n alone."""
    n = np.arange(60)
    statistic = n * np.minimum(n - 1, 2) if saturation else n * (n - 1) / 2
    weights = stats.poisson.pmf(n, 4 * np.e) * np.exp(-0.3 * statistic)
    history = samplers.Gibbs(3, saturation, 1, -0.3).chain(rng, np.zeros((0, 2)), 2, 0, 100_000)[1]
    assert history.mean(0) == pytest.approx([n, statistic] @ weights / weights.sum(), rel=0.02)


@pytest.mark.parametrize("process", [samplers.STRAUSS, samplers.GEYER])
def test_the_chain_keeps_its_margin_and_counts_its_statistic(rng, process):
    start = process.draw(rng, 10)
    end, history = process.chain(rng, start, 10, 1, 20)
    margin = start[(np.abs(start - 5) > 4).any(1)]
    assert (end[: len(margin)] == margin).all()
    assert (history[-1] == process.statistics(end)).all()


@pytest.mark.parametrize("name", [name for name in field_families.TUNED_ON if "1,000" not in name])
def test_the_first_set_is_right(name):
    family, _ = field_families.TUNED_ON[name]
    trial = fields.trial(NCE, family, 1, is_judged=True, is_checked=False)
    assert trial.is_right, trial
