"""What the releases' manuals show of the Python package. test_promises.py has the rest."""

import inspect

import numpy as np
import pytest
from test_promises import DOCUMENTED, KINDS, RELEASED, missing

import nce

pytestmark = pytest.mark.filterwarnings("ignore::nce.FitWarning")


@pytest.fixture(scope="module")
def objects():
    x = np.random.default_rng(0).normal(size=(100, 2))
    mixture = nce.Mixture(1, noise="gaussian", nu=5).fit(x)
    return {
        "nce": nce,
        "result": mixture.model_,
        "plot": mixture.model_.plot(),
        "clustering": nce.DeepClustering(2, method="gmm-diag").fit(x),
        "mixture": mixture,
        "states": nce.load(RELEASED / "states.json"),
    }


def test_the_documented_attributes_remain(objects):
    found = {
        owner: [name for name in dir(value) if hasattr(value, name)]
        for owner, value in objects.items()
    }
    assert missing("attributes", found) == []


@pytest.mark.parametrize("function", DOCUMENTED["arguments"])
def test_the_documented_arguments_remain(objects, function):
    owner, name = function.split(".")
    signature = inspect.signature(getattr(objects[owner], name))
    ordered, named = map(str.split, DOCUMENTED["arguments"][function].split("*"))
    assert set(ordered + named) <= set(signature.parameters)
    bound = signature.bind(*ordered, **{name: name for name in named})
    assert bound.arguments.items() >= {name: name for name in ordered + named}.items()


@pytest.mark.parametrize("kind", KINDS)
def test_a_released_model_loads(kind):
    loaded = nce.load(RELEASED / f"{kind}.json")
    assert getattr(loaded, "model_", loaded).entries["task"] == KINDS[kind].split()[0]
