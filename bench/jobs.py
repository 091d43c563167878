"""Times every whole job through the command, Python and R, and writes the manual's table."""

import os
import re
import subprocess
import sys
import tempfile
import warnings
from collections.abc import Callable
from dataclasses import replace
from importlib import import_module
from pathlib import Path
from time import perf_counter, sleep
from typing import Any

import numpy as np

from bench.driver import THREADS, Host, Run
from bench.job_list import JOBS, Frame, Job

MANUAL = Path(__file__).parents[1] / "docs/reference/benchmarks.md"
TIMES = "job", "rows × columns", "command", "Python", "R", "peer", "its time", "our speed", "bare"
GROWTH = "job", "time", "memory"
BARE = {"restarts": 1, "check": False}
R_FORMULAS = {"logp": "~ ", "pair": "~ ", "linear": "", "right_censored": ""}


def repeated(function: Callable[[], object]) -> float:
    """The least seconds, by the rule of job.R. It waits for the last program's threads to sleep."""
    sleep(0.3)
    times: list[float] = []
    while sum(times) < 1.5 and len(times) < 20:
        start = perf_counter()
        function()
        times.append(perf_counter() - start)
    return min(times)


def by_command(host: Host, job: Job, path: Path) -> Run:
    def text(value: Any) -> str:
        if isinstance(value, dict):
            value = [f"{name}={start}" for name, start in value.items()]
        return ",".join(value) if isinstance(value, list) else str(value)

    options = [
        f"-k{value}" if name == "k" else f"--{name.replace('_', '-')}={text(value)}"
        for name, value in job.options.items()
    ]
    words: list[object] = [job.task, path, *options]
    if job.task == "predict":
        host.run("fit", path, *options, "-o", model := path.with_name("model.json"))
        words = ["predict", model, path, "-o", path.with_name("predicted.csv")]
    runs: list[Run] = []
    repeated(lambda: runs.append(host.run(*words)))
    return min(runs, key=lambda run: run.seconds)


def by_python(job: Job, rows: Frame) -> float:
    nce, options = import_module("nce"), job.options
    match job.task:
        case "predict":
            fit = nce.fit(rows, **options)
            return repeated(lambda: fit.predict_interval(rows))
        case "cluster":
            return repeated(lambda: nce.DeepClustering(options["k"]).fit(rows))
        case "states":
            model = nce.TimeContrastive(options["k"], rate=options["rate"])
            return repeated(lambda: model.fit(rows))
    return repeated(lambda: nce.fit(rows, **options))


def in_r(host: Host, path: Path, call: str, first: str = "NULL") -> float:
    words = ["Rscript", str(Path(__file__).with_name("job.R")), str(path), first, call]
    libraries = {**os.environ, "R_LIBS": str(host.build / "r/nce.Rcheck")}
    return float(subprocess.check_output(words, env=libraries))


def by_r(host: Host, job: Job, path: Path) -> float | None:
    def argument(name: str, value: Any) -> str:
        if isinstance(value, dict):
            text = f"list({', '.join(f'`{key}` = {start!r}' for key, start in value.items())})"
        elif isinstance(value, list):
            text = f"~ {' + '.join(value)}"
        else:
            text = R_FORMULAS[name] + value if name in R_FORMULAS else repr(value)
        return f"{'model' if name == 'logp' else name} = {text}"

    arguments = ", ".join(argument(*option) for option in job.options.items())
    fit = f"fit <- nce(data = rows, seed = 1, {arguments})"
    match job.task:
        case "predict":
            return in_r(host, path, "predict(fit, rows, interval = 'prediction')", fit)
        case "cluster":
            return in_r(host, path, f"nce_cluster(rows, seed = 1, {arguments})")
        case "states":
            return None
    return in_r(host, path, fit)


def seconds(time: float | None) -> str:
    return "" if time is None else np.format_float_positional(time, 2, False, False, "-")


def line(*cells: str) -> str:
    return f"| {' | '.join(cells)} |\n"


def measure(host: Host, job: Job, count: int, path: Path) -> tuple[Run, str]:
    rows = job.draw(np.random.default_rng(count), count)
    rows.to_csv(path, index=False, float_format="%.8g")
    command, python = by_command(host, job, path), by_python(job, rows)
    ours = map(seconds, (command.seconds, python, by_r(host, job, path)))
    theirs = ["", "", "", ""]
    if job.peer:
        work = job.peer.prepare(rows)
        time = in_r(host, path, work) if isinstance(work, str) else repeated(work)
        theirs[:3] = job.peer.name, seconds(time), f"{seconds(time / python)} ×"
        if time < python and job.task == "fit":
            theirs[3] = seconds(by_python(replace(job, options=job.options | BARE), rows))
    return command, line(job.title, f"{len(rows):,} × {rows.shape[1]}", *ours, *theirs)


def growth(host: Host, job: Job, large: Run, path: Path) -> str:
    rows = job.draw(np.random.default_rng(0), job.rows[1] // 10)
    rows.to_csv(path, index=False, float_format="%.8g")
    tenth = by_command(host, job, path)
    ratios = large.seconds / tenth.seconds, large.peak_bytes / tenth.peak_bytes
    return line(job.title, *(f"{ratio:.1f} ×" for ratio in ratios))


def write(name: str, text: str) -> None:
    """Puts the text between the manual's two comments of that name."""
    before, _, after = re.split(rf"<!-- /?{name} -->\n", MANUAL.read_text())
    MANUAL.write_text(f"{before}<!-- {name} -->\n{text}\n<!-- /{name} -->\n{after}")


def whole(host: Host) -> None:
    sys.path.insert(0, str(host.build / "python"))
    warnings.simplefilter("ignore")
    times, growths = (line(*heads) + line(*["---"] * len(heads)) for heads in (TIMES, GROWTH))
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "rows.csv"
        for job in JOBS:
            for count in job.rows:
                run, text = measure(host, job, count, path)
                print(text, end="", flush=True)
                times += text
            growths += growth(host, job, run, path)
    print(f"\n{growths}")
    kernels = host.run("info").report["kernels"].upper()
    write("jobs", f"This run had {THREADS} threads and {kernels}.\n\n{times}")
    write("growth", f"\n{growths}")
