"""A network as a density, beside mixtures of normals and plain NCE in PyTorch.

Each table's ordinary rows are halved at random. One half is fitted, and the other is scored with
the anomalies. `thyroid` was set aside."""

import warnings
from dataclasses import dataclass
from pathlib import Path
from time import perf_counter
from typing import Any

import numpy as np
import torch
from scipy import special, stats
from sklearn.datasets import make_moons
from sklearn.metrics import roc_auc_score
from sklearn.mixture import GaussianMixture

import nce

Array = Any
TABLES = ("cardio", "mammography", "vowels", "thyroid")


def perceptron(columns: int, seed: int = 0) -> Any:
    torch.manual_seed(seed)
    layers = torch.nn.Linear(columns, 32), torch.nn.Linear(32, 32), torch.nn.Linear(32, 1)
    return torch.nn.Sequential(layers[0], torch.nn.SiLU(), layers[1], torch.nn.SiLU(), layers[2])


def shape(name: str, rng: np.random.Generator, rows: int) -> Array:
    if name == "moons":
        return make_moons(rows, noise=0.08, random_state=rng.integers(1 << 30))[0]
    turn = 1 + 3 * np.pi * np.sqrt(rng.random((rows, 1)))
    return turn * np.c_[np.cos(turn), np.sin(turn)] + 0.25 * rng.normal(size=(rows, 2))


def halves(folder: Path, name: str, rng: np.random.Generator) -> tuple[Array, Array, Array]:
    rows, is_odd = (
        np.load(folder / f"{name}.npy"),
        np.load(folder / f"{name}_truth.npy").ravel() > 0,
    )
    first, second = np.array_split(rng.permutation(rows[~is_odd].astype(float)), 2)
    return first, second, rows[is_odd]


def integral(fit: Any, rows: Array) -> float:
    """Of a density of two columns, on a grid that reaches far beyond the rows."""
    axes = [np.linspace(-6, 6, 500) * x.std() + x.mean() for x in rows.T]
    grid = np.stack(np.meshgrid(*axes), -1).reshape(-1, 2)
    return float(np.exp(fit.log_density(grid)).sum() * np.prod([a[1] - a[0] for a in axes]))


def annealed_log_z(fit: Any, rng: np.random.Generator, chains: int = 4000) -> tuple[float, float]:
    """With its error. NumPy and PyTorch anneal from the saved mixture to its product with the
    network, with draws from the mixture as their proposals."""
    saved, module, d = fit.entries, fit.module, len(fit.columns)
    normals = saved["base_normals"]
    halves_of = np.zeros((len(normals), d, d))
    halves_of[:, *np.tril_indices(d)] = -normals[:, d:-1]
    covariances = np.linalg.inv(halves_of + halves_of.mT)
    means, roots = (covariances @ normals[:, :d, None])[..., 0], np.linalg.cholesky(covariances)

    def propose() -> Array:
        picked = rng.choice(len(normals), chains, p=normals[:, -1] / normals[:, -1].sum())
        z = means[picked] + (roots[picked] @ rng.normal(size=(chains, d, 1)))[..., 0]
        outputs = module(torch.tensor(z).float()).detach().numpy().ravel()
        return saved["network_share"] * np.clip(outputs - saved["network_cap"], -50, 0)

    tilts, weights, shares = propose(), np.zeros(chains), np.linspace(0, 1, 201)
    for share in shares[1:]:
        weights += shares[1] * tilts
        others = propose()
        tilts = np.where(np.log(rng.random(chains)) < share * (others - tilts), others, tilts)
    ratios = np.exp(weights - weights.max())
    return special.logsumexp(weights) - np.log(chains), stats.sem(ratios) / ratios.mean()


def spreads(rows: Array) -> Array:
    return np.where(np.ptp(rows, 0) > 0, rows.std(0), 1)


def plain_nce(seen: Array, unseen: Array, seconds: float) -> float:
    """The held-out log density of a like network, trained against one normal for that long. Its Z
    is by importance sampling from that normal, which misses far mass and so flatters it."""
    centre, scale = seen.mean(0), spreads(seen)
    x, held = (torch.tensor((rows - centre) / scale).float() for rows in (seen, unseen))
    covariance = x.T.cov() + 1e-3 * torch.eye(x.shape[1])
    noise: Any = torch.distributions.MultivariateNormal(torch.zeros(x.shape[1]), covariance)
    network, end = perceptron(x.shape[1]), perf_counter() + seconds
    adam = torch.optim.Adam(network.parameters(), 5e-3)
    signs = torch.cat([-torch.ones(256), torch.ones(256)])
    while perf_counter() < end:
        rows = torch.cat([x[torch.randint(len(x), (256,))], noise.sample((256,))])
        odds = network(rows)[:, 0] - noise.log_prob(rows)
        adam.zero_grad()
        torch.autograd.backward(torch.nn.functional.softplus(signs * odds).mean())
        adam.step()
    with torch.no_grad():
        drawn = noise.sample((1_000_000,))
        log_z = (network(drawn)[:, 0] - noise.log_prob(drawn)).logsumexp(0) - np.log(len(drawn))
        return float(network(held).mean() - log_z - np.log(scale).sum())


def best_mixture(seen: Array, unseen: Array) -> float:
    """Of one to ten normals on standardized columns, chosen by the very rows that judge it."""
    x, held = ((rows - seen.mean(0)) / spreads(seen) for rows in (seen, unseen))
    best = max(GaussianMixture(k, random_state=0).fit(x).score(held) for k in range(1, 11))
    return float(best - np.log(spreads(seen)).sum())


@dataclass
class Trial:
    fit: Any
    seconds: float
    ours: float
    mixture: float


def trial(seen: Array, unseen: Array) -> Trial:
    network, began = perceptron(seen.shape[1]), perf_counter()
    with warnings.catch_warnings(action="ignore"):
        fit = nce.fit(seen, logp=network)
        seconds = perf_counter() - began
        return Trial(fit, seconds, fit.log_density(unseen).mean(), best_mixture(seen, unseen))


def run(folder: Path) -> None:
    torch.set_num_threads(1)
    print("| rows | seconds | ours | the network adds | best mixture | plain NCE | Z | AUC |")
    for name in ("spiral", "moons", *TABLES):
        rng = np.random.default_rng(1)
        seen, unseen, odd = (
            halves(folder, name, rng)
            if name in TABLES
            else (shape(name, rng, 3000), shape(name, rng, 10000), None)
        )
        found = trial(seen, unseen)
        fit, auc = found.fit, ""
        if odd is None:
            check = f"integral {integral(fit, seen):.3f}"
        else:
            log_z, error = annealed_log_z(fit, rng)
            check = (
                f"{abs(fit.log_z - log_z) / np.hypot(error, fit.log_z_se + 1e-9):.1f} errors off"
            )
            rows, truth = np.r_[unseen, odd], np.arange(len(unseen) + len(odd)) >= len(unseen)
            scores = fit.anomaly_scores(rows), -fit.log_density(rows)
            auc = "; ".join(f"{roc_auc_score(truth, score):.3f}" for score in scores)
        print(
            f"| {name} | {found.seconds:.0f} | {found.ours:.2f} | {fit.gain:.2f} "
            f"| {found.mixture:.2f} "
            f"| {plain_nce(seen, unseen, found.seconds):.2f} | {check} | {auc} |",
            flush=True,
        )
