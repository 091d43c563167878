"""The ICA problem of the 2010 paper, and its maximum-likelihood solution."""

import numpy as np
from scipy.optimize import linear_sum_assignment, minimize


def simulate(rng, rows):
    """Rows of four mixed Laplace sources, and the true unmixing matrix."""
    while np.linalg.cond(mixing := rng.normal(size=(4, 4))) >= 10:
        pass
    return rng.laplace(scale=0.5**0.5, size=(rows, 4)) @ mixing.T, np.linalg.inv(mixing)


def log_z(unmixing):
    return len(unmixing) * np.log(2) / 2 - np.linalg.slogdet(unmixing)[1]


def maximum_likelihood(x, start):
    def loss(flat):
        unmixing = flat.reshape(start.shape)
        sources = x @ unmixing.T
        gradient = 2**0.5 * np.sign(sources).T @ x / len(x) - np.linalg.inv(unmixing).T
        return 2**0.5 * np.abs(sources).sum(1).mean() + log_z(unmixing), gradient.ravel()

    return minimize(loss, start.ravel(), jac=True, method="BFGS").x.reshape(start.shape)


def squared_error(estimate, truth):
    """Up to the order and the signs of the rows."""
    estimate = estimate.reshape(truth.shape)[:, None]
    costs = np.minimum(((estimate - truth) ** 2).sum(2), ((estimate + truth) ** 2).sum(2))
    return costs[linear_sum_assignment(costs)].sum()
