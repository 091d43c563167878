"""The scikit-learn estimators: their contract, and their agreement with the command."""

import pickle
from pathlib import Path

import mne
import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.mixture import GaussianMixture
from sklearn.model_selection import GridSearchCV
from sklearn.utils.estimator_checks import parametrize_with_checks
from support import read_csv, run
from test_states import ARRAY, NAMES, RATE, two_states, write_edf, wrong

import nce

QUICK = {"epochs": 8, "n_components": 8, "restarts": 2}


def exceptions(estimator):
    if isinstance(estimator, nce.Mixture):  # this check runs only where SCIPY_ARRAY_API is set
        return {"check_array_api_input": "its columns are dependent, so its rows have no density"}
    if isinstance(estimator, nce.TimeContrastive) and estimator.dwell != "none":
        kinds = "sample_order", "subset"
        return {f"check_methods_{kind}_invariance": "states last" for kind in kinds}
    return {}


@pytest.mark.filterwarnings("ignore::nce.FitWarning")
@parametrize_with_checks(
    [
        nce.DeepClustering(),
        nce.Mixture(),
        nce.TimeContrastive(),
        nce.TimeContrastive(dwell="none", delays="none", scale="none"),
    ],
    expected_failed_checks=exceptions,
)
def test_the_contract(estimator, check):
    check(estimator)


def same_bytes(first, second):
    return Path(first).read_bytes() == Path(second).read_bytes()


def test_clustering_is_the_commands(network):
    run(
        *network.command,
        "-k3",
        "-o",
        "command.json",
        "--assignments=rows.csv",
        "--plot=command.png",
    )
    for head in ["head.npz", np.load("head.npz"), (network.weight, network.bias)]:
        model = nce.DeepClustering(3, head=head, reference=network.reference).fit(network.data)
        model.save("python.json")
        assert same_bytes("python.json", "command.json")
    model.plot("python.png")
    assert same_bytes("python.png", "command.png")
    rows = read_csv("rows.csv")
    assert np.array_equal(model.labels_, rows[:, 0])
    for other in (nce.load("command.json"), pickle.loads(pickle.dumps(model))):
        assert np.allclose(other.predict_proba(network.data), rows[:, 1:-1])


def test_predicting_needs_no_device(network):
    model = nce.DeepClustering(3).fit(network.data)
    assert (model.set_params(device="cuda").predict(network.data) == model.labels_).all()


@pytest.mark.slow
def test_a_torch_layer_is_a_head(network):
    torch = pytest.importorskip("torch")
    layer = torch.nn.Linear(16, 6)
    layer.load_state_dict(
        {"weight": torch.tensor(network.weight), "bias": torch.tensor(network.bias)}
    )
    model = nce.DeepClustering(3, head=layer, reference=torch.tensor(network.reference))
    labels = clone(model).fit_predict(torch.tensor(network.data, requires_grad=True))
    assert (labels != network.truth).sum() < 1.3 * network.bayes_errors


@pytest.mark.filterwarnings("ignore::nce.FitWarning")
def test_a_mixture_agrees_with_em_and_can_be_searched(rng):
    rows = np.r_[rng.normal(size=(400, 2)), rng.normal(4, 0.5, (200, 2))]
    search = GridSearchCV(nce.Mixture(), {"n_components": [1, 2]}, cv=2).fit(rng.permutation(rows))
    ours, theirs = search.best_estimator_, GaussianMixture(2, tol=1e-8, random_state=0).fit(rows)
    assert ours.n_components_ == 2
    assert np.allclose(ours.weights_, sorted(theirs.weights_, reverse=True), atol=0.005)
    assert ours.score(rows) == pytest.approx(theirs.score(rows), abs=0.005)


def test_states_are_the_commands(rng):
    values, _ = two_states(rng)
    np.save("x.npy", values)
    run("states", "x.npy", *ARRAY, "-o", "command.json", "--features=f.npy")
    model = nce.TimeContrastive(rate=RATE, **QUICK).fit(values)
    model.save("python.json")
    assert same_bytes("python.json", "command.json")
    assert np.array_equal(nce.load("command.json", rate=RATE).transform(values), np.load("f.npy"))


def test_states_of_files_and_of_mne(rng):
    values, truth = two_states(rng)
    raw = mne.io.read_raw_edf(write_edf("x.edf", values), verbose=False).crop(10)
    raw.annotations.append(20, 1, "BAD_jump")
    raw.info["bads"] = ["C4"]
    raw.set_channel_types({NAMES[0]: "eog"})
    with pytest.warns(nce.FitWarning, match="1 s annotated as bad"):
        states = (model := nce.TimeContrastive(**QUICK)).fit_predict(raw)
    assert model.channels_ == NAMES[1:-1]
    assert list(np.flatnonzero(states < 0)) == list(range(10 * RATE, 11 * RATE))
    both = nce.TimeContrastive(**QUICK).fit_predict(["x.edf", "x.edf"])
    assert wrong(both.astype(float), np.tile(truth, 2)) < 0.03


def test_clustering_with_no_head(rng):
    truth = np.repeat([0, 1, 2], [90, 60, 30])
    rows = 2 * rng.normal(size=(3, 40))[truth] + rng.normal(size=(180, 40))
    clustering = nce.DeepClustering("auto").fit(rows)
    centres = np.array([rows[truth == c].mean(0) for c in range(3)])
    assert clustering.labels_.tolist() == truth.tolist()
    assert clustering.cluster_centers_ == pytest.approx(centres, abs=1e-4)
    distances = np.linalg.norm(rows[:, None] - centres, axis=2)
    assert clustering.transform(rows) == pytest.approx(distances, abs=1e-3)
    assert clustering.outlier_scores_.argmax() == distances.min(1).argmax()
    assert clustering.outlier_scores(rows + 9).min() == 1


@pytest.mark.filterwarnings("ignore::nce.FitWarning")
def test_a_loaded_clustering_takes_the_frame_that_it_was_fitted_to(rng):
    frame = pd.DataFrame({"id": range(90), "a": rng.normal(size=90), "b": rng.normal(size=90)})
    fitted = nce.DeepClustering(3).fit(frame)
    fitted.save("m.json")
    assert nce.load("m.json").predict(frame).tolist() == fitted.labels_.tolist()
    assert nce.load("m.json").transform(frame) == pytest.approx(fitted.transform(frame))
