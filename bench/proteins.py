"""The site-wise fit of an alignment, against the same objective in PyTorch and in JAX."""

import json
import os
import tempfile
from collections.abc import Callable
from pathlib import Path
from time import perf_counter
from typing import Any

import jax
import numpy as np
import pandas as pd
import torch

from bench.commands import fastest
from bench.driver import Array, Host
from bench.scaling import grow
from experiments import graphs

LETTERS, CLOSE = "-ACDEFGHIKLMNPQRSTVWY", 2.0
Step = Callable[[Any], tuple[float, Any]]


class Objective:
    """The peers get our weights, centring, start and scales. Their θ is fields and a square."""

    def __init__(self, path: Path) -> None:
        lines = path.read_text().split("\n")[1::2]
        codes = np.array([[max(0, LETTERS.find(letter)) for letter in line] for line in lines])
        self.cols = codes.shape[1]
        self.x = np.eye(21, dtype=np.float32)[codes].reshape(len(codes), -1)
        self.weights = (1 / (self.x @ self.x.T >= 0.8 * self.cols - 1e-6).sum(1)).astype(np.float32)
        total, self.ridge = self.weights.sum(), 0.2 * (self.cols - 1)
        self.means = self.weights @ self.x / total
        self.centred, variances = self.x - self.means, self.means * (1 - self.means)
        site = np.arange(21 * self.cols) // 21
        self.lower = site[:, None] > site
        both = total * np.outer(variances, variances)
        scales = self.lower * (both > 0) / (2 * (both + self.ridge))
        self.scales = np.sqrt(np.r_[[1 / (total * variances + 1)], scales]).astype(np.float32)
        unseen = (self.means == 0).reshape(-1, 21).any(1).repeat(21)
        self.field_ridge = np.float32(0.1) * unseen
        logs = np.log(self.means + 0.5 / total).reshape(-1, 21)
        self.start = np.zeros_like(self.scales)
        self.start[0] = (logs - logs.mean(1, keepdims=True)).ravel() / self.scales[0]

    def arrays(self) -> list[Array]:
        return [self.scales, self.x, self.centred, self.weights, self.field_ridge]

    def loss(self, log_softmax: Any, theta: Any, *arrays: Any) -> Any:
        scales, x, centred, weights, field_ridge = arrays
        fields, lower = theta[0] * scales[0], theta[1:] * scales[1:]
        logits = (centred @ (lower + lower.T) + fields).reshape(len(x), -1, 21)
        fit = (log_softmax(logits, -1).reshape(x.shape) * x).sum(1) @ weights
        return (field_ridge * fields**2).sum() + self.ridge * (lower**2).sum() - fit

    def of_model(self, path: Path) -> Array:
        theta, width = np.array(json.loads(path.read_text())["theta"][0]), len(self.means)
        lower = np.zeros((width, width))
        lower[self.lower] = theta[width:-1]
        values = np.r_[[theta[:width] + (lower + lower.T) @ self.means], lower]
        return np.asarray(
            np.divide(values, self.scales, out=0 * values, where=self.scales > 0), "f"
        )


def by_torch(objective: Objective) -> Step:
    arrays = [torch.tensor(array) for array in objective.arrays()]

    def step(theta: Any) -> tuple[float, Any]:
        own = theta.detach().requires_grad_()
        loss = objective.loss(torch.log_softmax, own, *arrays)
        return loss.item(), torch.autograd.grad(loss, own)[0]

    return step


def by_jax(objective: Objective) -> Step:
    held = jax.device_put(objective.arrays())
    both = jax.jit(jax.value_and_grad(lambda *all: objective.loss(jax.nn.log_softmax, *all)))

    def step(theta: Any) -> tuple[float, Any]:
        loss, gradient = both(theta.detach().numpy(), *held)
        return float(loss), torch.from_dlpack(gradient)

    return step


def time_to_reach(objective: Objective, step: Step, goal: float) -> float:
    """By PyTorch's L-BFGS. It is not charged for compiling."""
    theta = torch.tensor(objective.start, requires_grad=True)
    optimizer = torch.optim.LBFGS(
        [theta], max_iter=300, history_size=5, line_search_fn="strong_wolfe"
    )

    def closure() -> float:
        loss, theta.grad = step(theta)
        if loss < goal:
            raise StopIteration
        return loss

    step(theta)
    start = perf_counter()
    try:
        optimizer.step(closure)
    except StopIteration:
        return perf_counter() - start
    return np.inf


def share_touching(path: Path, edges: Path) -> float:
    distances = pd.read_csv(path.with_name(f"{path.stem}_distances.csv"))
    pairs = pd.read_csv(edges).query("b - a >= 5").head(distances.j.max())
    return float(
        (
            pairs.merge(distances, "left", left_on=["a", "b"], right_on=["i", "j"]).angstrom < 8
        ).mean()
    )


def real(host: Host, folder: Path, path: Path) -> None:
    words = ["fit", path, "--model=potts"]
    whole = host.run(*words, "--edges", folder / "e.csv")
    host.run(*words, "--method=pl", "-o", folder / "m.json")
    ours, objective = fastest(host, *words, "--method=pl").seconds, Objective(path)
    steps = {"PyTorch": by_torch(objective), "JAX": by_jax(objective)}
    goal = steps["PyTorch"](torch.tensor(objective.of_model(folder / "m.json")))[0] + CLOSE
    ratios = [
        f"{time_to_reach(objective, step, goal) / ours:.1f} x {name}"
        for name, step in steps.items()
    ]
    print(
        f"  {path.stem}: {share_touching(path, folder / 'e.csv'):.0%} of the top L pairs touch. "
        f"The fit takes {ours:.2f} s, at {' and '.join(ratios)}; with log Z {whole.seconds:.1f} s",
        flush=True,
    )


def alignments(host: Host) -> None:
    with tempfile.TemporaryDirectory() as name:
        folder, rng = Path(name), np.random.default_rng(0)
        for family in ("1atzA", "PF00014"):
            real(host, folder, Path(os.environ["NCE_TEST_DATA"]) / "protein" / f"{family}.fasta")
        sequences = graphs.draw_sequences(rng, 20_000, 50)
        for n in (1, 10):
            (folder / f"{n}.fa").write_text(graphs.fasta(sequences[: 2000 * n]))
        grow(
            host,
            "ten times 2,000 sequences",
            lambda n: ["fit", folder / f"{n}.fa", "--model=potts", "--method=pl"],
        )
        (folder / "wide.fa").write_text(graphs.fasta(graphs.draw_sequences(rng, 3000, 200)))
        run = host.run("fit", folder / "wide.fa", "--model=potts", "-o", folder / "m.json")
        floats = run.peak_bytes / 4 / (200 * 199 / 2 * 441)
        print(f"  3,000 x 200, saved: {run.seconds:.0f} s, and {floats:.1f} floats a parameter")
