"""The benchmark code, at a tiny size. Nothing here asserts a time."""

import numpy as np
import pytest

from benchmarks import (
    cliffs,
    everyday,
    first_fit,
    glm,
    growth,
    other_losses,
    own_classes,
    reliability,
    scaling,
    specialists,
    speed,
    tuning,
    worst_case,
)
from benchmarks.cases import datasets
from benchmarks.cases.problems import hard_case
from benchmarks.cases.tables import toy
from benchmarks.cases.workloads import WORKLOADS, Task
from benchmarks.oracles.conic import GeneralCost

pytestmark = pytest.mark.slow
needs_data = pytest.mark.skipif(
    not (datasets.FASHION.is_dir() and datasets.WORDNET.is_dir()),
    reason="needs Debian's dataset-fashion-mnist and wordnet-base",
)
EXTERNAL = {"shirts", "softmax", "verbs", "l1_text", "sgd_text", "adam"}
SCIKIT_LEARN = {
    "lasso": "scikit-learn cd",
    "path": "scikit-learn cd",
    "ridge": "scikit-learn cholesky",
}


@pytest.mark.parametrize(
    "name", [pytest.param(name, marks=[needs_data] * (name in EXTERNAL)) for name in WORKLOADS]
)
def test_each_workload_reaches_its_peers_cost(name):
    task = Task(WORKLOADS[name], 0.01)
    peers = speed.timed_peers(task)
    weights = peers[SCIKIT_LEARN.get(task.kind, next(iter(peers)))](1e-4)[1]
    assert (task.cost(task.ours()) <= task.cost(weights) * (1.2 if task.steps else 1 + 1e-6)).all()


def test_the_speed_table_and_chart(tmp_path):
    speed.main(["sgd", "small", "--size", "0.002", "--seconds", "0", "--output", str(tmp_path)])
    assert len((tmp_path / "speed.md").read_text().splitlines()) == 4
    assert (tmp_path / "speed.png").exists()


def test_the_everyday_table(tmp_path):
    arguments = ["tuned", "--only", "Hitters|iris", "--seconds", "0", "--output", str(tmp_path)]
    assert list(everyday.main(arguments)) == ["Hitters, elastic net", "iris, softmax"]
    assert (tmp_path / "everyday-tuned.md").read_text().count("scikit-learn") == 2


def test_the_table_of_first_fits(capsys):
    assert list(first_fit.main(["tuned", "--only", "iris", "--repeats", "1"])) == ["iris, softmax"]
    assert "| iris, softmax | scikit-learn" in capsys.readouterr().out


def test_the_tables_of_own_classes(capsys):
    own_classes.main(["--rows", "1000", "--repeats", "1"])
    printed = capsys.readouterr().out
    assert "\n| 32 | " in printed and "\n| 5,000 x 20 | " in printed


def test_no_row_counts_for_more_than_ten():
    assert everyday.mean_speed_up([1000, 0.4]) == pytest.approx(2)


def test_reliability():
    assert (
        reliability.main(["auto", "gd", "--problems", "5", "--size", "small", "--jobs", "1"]) == 0
    )


def test_reliability_of_the_other_losses():
    arguments = ["auto", "fista", "--general", "--problems", "4", "--size", "small", "--jobs", "1"]
    assert reliability.main(arguments) == 0


def test_reliability_of_the_losses_with_a_log_link():
    arguments = ["auto", "cd", "--log-link", "--problems", "4", "--size", "small", "--jobs", "1"]
    assert reliability.main(arguments) == 0


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_the_race_of_generalized_linear_models_finds_a_peer_that_reaches_our_cost(monkeypatch):
    race = glm.Race("tweedie", "AER/PSID1976", "hours", "participation wage repwage", 0.0)
    peers = {name: peer for name, peer in race.peers().items() if name != "glum"}
    monkeypatch.setattr(glm.Race, "peers", lambda _: peers)  # glum is only in the bench extra
    assert glm.run(race, patience=60)[1] in peers


def test_the_other_losses_table(capsys):
    other_losses.main(["poisson", "--rows", "400", "--repeats", "1"])
    assert "| poisson | 400 x 50 |" in capsys.readouterr().out


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_the_table_of_every_loss_and_penalty(capsys):
    found = cliffs.main(["--only", "^(squared_hinge, l2|hinge, group), small 500 "])
    assert [each.peer.startswith("LinearSVC") for each in found.values()] == [False, True]
    assert all(each.seconds < np.inf for each in found.values())
    assert "| squared_hinge, l2 |" in capsys.readouterr().out


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_the_tables_of_specialised_peers(capsys, monkeypatch):
    monkeypatch.setattr(specialists, "LEAST_SECONDS", 0.0)
    specialists.main(["--only", "text 600|gamma|separation"])
    printed = capsys.readouterr().out
    assert all(f"| {peer} |" in printed for peer in ("GammaRegressor", "LogisticRegression"))
    assert "| hinge, text 600 x 2,000 |" in printed and "Geometric mean" in printed


def test_scaling(capsys):
    scaling.memory_and_growth(0.002)
    assert capsys.readouterr().out.count("\n") == 2 + len(scaling.MODELS)


def test_growth(capsys):
    growth.main(["ridge", "logistic", "--size", "0.1"])
    assert capsys.readouterr().out.count("\n") == 2 + 2 * len(growth.SHAPES)


@pytest.mark.filterwarnings("ignore::FutureWarning", "ignore::DeprecationWarning")
def test_growth_against_a_peer(capsys, monkeypatch):
    title = "L1 softmax, dense, classes"
    monkeypatch.setattr(growth, "STEEP", {title: growth.STEEP[title]})
    monkeypatch.setattr(growth, "sweep", lambda task, patience: ("scikit-learn saga", 1e-6))
    growth.main(["--peers", "--size", "0.1"])
    assert f"| {title} | scikit-learn saga" in capsys.readouterr().out


@pytest.mark.filterwarnings("ignore::FutureWarning")
@pytest.mark.parametrize("kind", ["lasso", "elastic net", "ridge, one out"])
def test_a_search_and_its_peer_choose_the_same_alpha(kind):
    search = tuning.Search(tuning.Row("diabetes", lambda: toy("diabetes"), kind, 8))
    (peer,) = search.scikit_learn().values()
    peer.fit(search.X, search.y)
    ours = search.ours()
    if kind != "ridge, one out":  # the peer goes by the squared error
        ours.set_params(scoring="neg_mean_squared_error").fit(search.X, search.y)
    assert ours.best_params_["alpha"] == pytest.approx(peer.alpha_)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_the_worst_case_finds_a_peer_that_reaches_a_cost_in_time():
    case = hard_case(0, "small")
    case.model.set_params(alpha=0.1, penalty_factor=np.ones(case.X.shape[1]))
    assert worst_case.peer_seconds(case, cost=np.inf, limit=60) < 60
    assert worst_case.peer_seconds(case, cost=-1.0, limit=60) == np.inf


def test_distributed():
    from benchmarks import distributed

    assert distributed.main(["--blocks", "3", "--rows", "500"]).converged_


@pytest.mark.filterwarnings("ignore:Solution may be inaccurate")
def test_the_general_oracle_sees_a_minimum_that_float64_weights_cannot_reach():
    # The huge row forces w_1 + w_2 = 0, at which the other rows can be fitted exactly.
    X = np.random.default_rng(0).normal(size=(20, 2))
    X[0], Y = 1e20, (X @ [1.1, -1.1] + 0.3)[:, None]
    Y[0], zeros = 5.0, np.zeros(2)
    cost = GeneralCost(X, Y, np.ones(20), "huber", zeros, zeros, far=(0,))
    assert cost.minimum(zeros, 0.0) < 1e-9 < cost.at([1.1, -1.1], 0.3)
