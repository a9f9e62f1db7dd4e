import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_iris
from sklearn.exceptions import UndefinedMetricWarning
from sklearn.metrics import make_scorer, precision_score, recall_score
from sklearn.model_selection import cross_validate

from sklearn_linear_edu import LogisticRegression
from sklearn_linear_edu.metrics import confusion_rates

# TP 2, FN 3, FP 5, TN 7
TRUE, PREDICTED, COUNTS = [1, 1, 0, 0], [1, 0, 1, 0], [2, 3, 5, 7]
RATES = {
    "miss_rate": 3 / 5,
    "fallout": 5 / 12,
    "specificity": 7 / 12,
    "false_discovery_rate": 5 / 7,
    "false_omission_rate": 3 / 10,
    "negative_predictive_value": 7 / 10,
}


@pytest.mark.parametrize("names", [[0, 1], [-1, 1], [1, 2], [False, True], ["no", "yes"]])
def test_known_counts(names):
    true, predicted = np.array(names)[TRUE], np.array(names)[PREDICTED]
    assert confusion_rates(true.repeat(COUNTS), predicted.repeat(COUNTS)) == pytest.approx(RATES)
    weighted = confusion_rates(pd.Series(true), predicted.tolist(), sample_weight=COUNTS)
    assert weighted == pytest.approx(RATES)
    flipped = confusion_rates(true, predicted, sample_weight=COUNTS, pos_label=names[0])
    assert flipped["miss_rate"] == pytest.approx(RATES["fallout"])


@pytest.mark.parametrize("labels", [None, [3, 1]])
@pytest.mark.parametrize("average", [None, "macro", "micro", "weighted"])
def test_complements_of_recall_and_precision(average, labels):
    rng = np.random.default_rng(0)
    true, predicted = rng.integers(0, 4, (2, 200))
    options = {"average": average, "labels": labels, "sample_weight": rng.random(200)}
    rates = confusion_rates(true, predicted, **options)
    for name, score in ("miss_rate", recall_score), ("false_discovery_rate", precision_score):
        assert rates[name] == pytest.approx(1 - score(true, predicted, **options))


def test_each_class_is_against_the_rest():
    true, predicted = np.random.default_rng(0).integers(0, 3, (2, 100))
    rates = confusion_rates(true, predicted)
    for k in range(3):
        own = {name: rate[k] for name, rate in rates.items()}
        assert own == confusion_rates(true == k, predicted == k)
        assert own == confusion_rates(true, predicted, pos_label=k)


def test_a_row_of_weight_zero_is_absent():
    rates = confusion_rates([*TRUE, 2], [*PREDICTED, 2], sample_weight=[*COUNTS, 0])
    assert rates == pytest.approx(RATES)


def test_undefined_rates():
    with pytest.warns(UndefinedMetricWarning, match="miss_rate, as no row is in class 1"):
        rates = confusion_rates([0, 0], [0, 0])
    assert np.isnan(rates["miss_rate"]) and rates["specificity"] == 1
    assert confusion_rates([0, 1], [0, 0], zero_division=1)["false_discovery_rate"] == 1


@pytest.mark.parametrize("binary", [True, False])
def test_scores_in_cross_validate(binary):
    X, y = load_iris(return_X_y=True)
    y, average = (np.where(y == 1, "yes", "no"), {}) if binary else (y, {"average": "macro"})
    recall = make_scorer(recall_score, **(average or {"pos_label": "yes"}))
    wanted = 1 - cross_validate(LogisticRegression(), X, y, scoring=recall)["test_score"]
    for scoring in (
        make_scorer(confusion_rates, **average),
        lambda model, X, y: confusion_rates(y, model.predict(X), **average),
    ):
        scores = cross_validate(LogisticRegression(), X, y, scoring=scoring)
        assert {f"test_{name}" for name in RATES} < set(scores)
        assert scores["test_miss_rate"] == pytest.approx(wanted)


@pytest.mark.parametrize(
    ("true", "predicted", "options", "message"),
    [
        ([0, 1], [0.2, 0.9], {}, "continuous"),
        ([0, 1], [0], {}, "y_true has 2 rows"),
        ([], [], {}, "nothing to count"),
        ([0, 1], ["a", "b"], {}, "string and number"),
        (["a"], ["a"], {}, "not clear which is positive"),
        ([0, 1, 2], [0, 1, 2], {"average": "binary"}, "not clear which is positive"),
        ([0, 1], [0, 1], {"pos_label": 2}, "not among the labels"),
        ([0, 1], [0, 1], {"pos_label": 1, "average": "macro"}, "pos_label is for"),
        ([0, 1], [0, 1], {"labels": ["a"]}, "labels must be"),
        ([0, 1], [0, 1], {"average": "mean"}, "average must be"),
        ([0, 1], [0, 1], {"zero_division": 2}, "zero_division must be"),
        ([0, 1], [0, 1], {"sample_weight": [1, -1]}, "negative"),
    ],
)
def test_bad_input(true, predicted, options, message):
    with pytest.raises(ValueError, match=message):
        confusion_rates(true, predicted, **options)
