"""Runs a study's trials, and keeps each on disk as it ends."""

import json
import os
import sys
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from experiments.library import Array, Library

Trial = Callable[[Library, int], dict[str, Any]]
Results = dict[str, Array]


@dataclass
class Studies:
    library: Library
    folder: Path

    def run(self, trial: Trial, count: int, timed: bool = False) -> Results:
        """Each entry of the trials' results, with the trials along its first axis."""
        path = self.folder / f"{trial.__name__}.jsonl"
        self.folder.mkdir(parents=True, exist_ok=True)
        path.touch()
        saved = path.read_bytes()
        os.truncate(path, whole := saved.rfind(b"\n") + 1)  # a line may have been cut short
        done = [json.loads(line) for line in saved[:whole].splitlines()]
        if 0 < len(done) < count:
            print(f"{trial.__name__}: resuming after {len(done)} trials", file=sys.stderr)
        with (
            ThreadPoolExecutor(1 if timed else len(os.sched_getaffinity(0))) as pool,
            path.open("a", buffering=1) as file,
        ):
            for result in pool.map(lambda i: trial(self.library, i), range(len(done), count)):
                file.write(json.dumps(result) + "\n")
                done.append(result)
                if sys.stderr.isatty():
                    print(
                        f"{trial.__name__}: {len(done)} of {count}\033[K", end="\r", file=sys.stderr
                    )
        return {key: np.array([result[key] for result in done[:count]]) for key in done[0]}


def slope(sizes: Array, errors: Array) -> float:
    """Of log error on log size."""
    return float(np.polyfit(np.log(sizes), np.log(errors), 1)[0])
