"""The ICA problem of the 2010 paper, and its maximum-likelihood solution by SciPy."""

import numpy as np
from scipy.optimize import minimize

from experiments.ica import log_z, simulate, squared_error

PAPERS = ["--model=ica", "--sources=laplace"]

__all__ = ["PAPERS", "log_z", "maximum_likelihood", "simulate", "squared_error"]


def maximum_likelihood(x, start):
    def loss(flat):
        unmixing = flat.reshape(start.shape)
        sources = x @ unmixing.T
        gradient = 2**0.5 * np.sign(sources).T @ x / len(x) - np.linalg.inv(unmixing).T
        return 2**0.5 * np.abs(sources).sum(1).mean() + log_z(unmixing), gradient.ravel()

    return minimize(loss, start.ravel(), jac=True, method="BFGS").x.reshape(start.shape)
