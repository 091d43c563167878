"""What the tests of the command share."""

import json
import os
import subprocess
from pathlib import Path

import numpy as np
import pytest

ROOT = Path(__file__).parent.parent
BUILD = ROOT / os.environ.get("NCE_BUILD", "build")
NCE = BUILD / "nce"


def run(*words, status=0, **options):
    done = subprocess.run([NCE, *map(str, words)], capture_output=True, text=True, **options)
    assert done.returncode == status, done.stderr + done.stdout
    assert "Sanitizer" not in done.stderr
    assert "runtime error" not in done.stderr
    return done


def report(*words, **options):
    return json.loads(run(*words, "--json", **options).stdout)


def refusal(*words, status=1):
    done = run(*words, status=status)
    assert done.stdout == ""
    return done.stderr


def warns(result, text):
    return any(text in warning for warning in result["warnings"])


def assert_under(limit, name, gaps):
    """Prints the largest gap, for pytest -s."""
    print(f"{name}: {np.abs(gaps).max():.3g}")
    assert np.abs(gaps).max() < limit, name


def estimates(result):
    return np.array([p["estimate"] for p in result["parameters"]], float)


def standard_errors(result):
    return np.array([p["se"] for p in result["parameters"]], float)


def shared(name):
    """A file of the development data, which is not part of the project."""
    if "NCE_TEST_DATA" not in os.environ:
        pytest.skip("NCE_TEST_DATA is not set")
    return Path(os.environ["NCE_TEST_DATA"]) / name


def save(name, values):
    np.save(name, values)
    return name


def save_csv(name, **columns):
    values = np.column_stack(list(columns.values()))
    np.savetxt(name, values, "%.17g", ",", header=",".join(columns), comments="")
    return name


def read_csv(name):
    return np.genfromtxt(name, delimiter=",", skip_header=1, ndmin=2)
