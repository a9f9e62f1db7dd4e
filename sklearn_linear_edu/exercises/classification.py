"""Exercises on logistic and softmax regression, and on scoring a classifier."""

from collections.abc import Iterator

import numpy as np
from scipy import special
from sklearn import metrics

from .._typing import Array
from ..estimators.logistic import LogisticRegression
from ..losses import Logistic
from .cases import Case, Round, exercise


def _labels_and_scores(data: Round) -> tuple[Array, Array]:
    """A positive and a negative row share the score 0.5, so that there is a tie."""
    more = data.N * data.index
    labels = np.append([0, 0, 1, 0, 1, 1, 0, 0, 0, 1], data.rng.integers(0, 2, more))
    scores = [0.1, 0.5, 0.5, 0.2, 0.9, 0.3, 0.7, 0.05, 0.6, 0.8]
    return labels, np.append(scores, data.rng.random(more).round(2))


@exercise()
def log_loss(data: Round) -> Iterator[Case]:
    z, y = data.numbers(data.N), data.labels()
    mistakes = {"That is the loss of the opposite labels.": Logistic().value(z, 1 - y).mean()}
    hint = "A row's loss is log(1 + exp(z)) - y z. Take the mean over the rows."
    yield Case((z, y), Logistic().value(z, y).mean(), hint, mistakes)
    hint = "It is right for small scores, and overflows at 800. Look up np.logaddexp."
    yield Case((np.array([800.0, -800.0]), np.array([0.0, 1.0])), 800.0, hint)


@exercise()
def boundary(data: Round) -> Iterator[Case]:
    (w, b), p = data.pick((2.0, -3.0), (-0.5, 1.0), (4.0, 0.7)), data.pick(0.9, 0.2, 0.6)
    yield Case((w, b, 0.5), -b / w, "The probability is 0.5 where the score w x + b is 0.")
    mistakes = {
        "That is the x for 1 - p.": (special.logit(1 - p) - b) / w,
        "That is the x for 0.5, whatever p is.": -b / w,
    }
    hint = "Undo the sigmoid: the score must be log(p / (1 - p))."
    yield Case((w, b, p), (special.logit(p) - b) / w, hint, mistakes)


@exercise()
def softmax(data: Round) -> Iterator[Case]:
    Z = data.numbers(data.N, data.D + 1)
    mistakes = {
        "Each row must sum to 1, not each column.": special.softmax(Z, axis=0),
        "Each row must sum to 1, not the whole table.": special.softmax(Z),
    }
    P = special.softmax(Z, axis=1)
    yield Case((Z,), P, "Divide exp(Z) by its rows' sums, with keepdims=True.", mistakes)
    hint = "It is right for small scores, and overflows at 1000. Subtract each row's largest."
    Z = np.array([[1000.0, 1001, 999], [-1000, -1002, -1000], [0, 2000, -1]])
    yield Case((Z,), special.softmax(Z, axis=1), hint)


@exercise()
def ovr_probabilities(data: Round) -> Iterator[Case]:
    X = data.rows()[0]
    model = LogisticRegression(multi_class="ovr").fit(X, np.arange(data.N) % (data.D + 1))
    Z = model.decision_function(X)
    mistakes = {
        "Those are the models' own answers. Make each row sum to 1.": special.expit(Z),
        "That is softmax. Each one-vs-rest model has a sigmoid.": special.softmax(Z, axis=1),
    }
    hint = "Take the sigmoid of each score, and divide by each row's sum."
    yield Case((Z,), model.predict_proba(X), hint, mistakes)


@exercise()
def softmax_gradient(data: Round) -> Iterator[Case]:
    A, K = data.rows()[0], data.D + 1
    classes, W = np.arange(data.N) % K, data.numbers(K, data.D)
    G = LogisticRegression(0, fit_intercept=False).gradient(A, classes, coef=W)[0]
    hint = "The errors are P - Y, with a column for each class. W has a row for each."
    yield Case((A, np.eye(K)[classes], W), G, hint)


@exercise(returns=("precision", "recall"))
def precision_and_recall(data: Round) -> Iterator[Case]:
    y, scores = _labels_and_scores(data)

    def both(flagged: Array) -> tuple[float, float]:
        return metrics.precision_score(y, flagged), metrics.recall_score(y, flagged)

    right = both(scores >= 0.5)
    mistakes = {
        "They are swapped. Precision is a fraction of the flagged rows.": right[::-1],
        "A probability equal to the threshold is flagged.": both(scores > 0.5),
    }
    hint = "Count the flagged positives. Divide by the flagged rows, and by the positive ones."
    yield Case((y, scores, 0.5), right, hint, mistakes)
    yield Case((y, scores, 0.25), both(scores >= 0.25), "Use the threshold that is given.")


@exercise()
def auc(data: Round) -> Iterator[Case]:
    y, scores = _labels_and_scores(data)
    mistakes = {
        "A tie is not a loss. It counts as half.": metrics.roc_auc_score(y, scores - 1e-9 * y),
        "A tie is not a win. It counts as half.": metrics.roc_auc_score(y, scores + 1e-9 * y),
        "That is the chance that the negative row scores higher.": metrics.roc_auc_score(
            y, -scores
        ),
    }
    hint = "Compare every positive row with every negative one."
    yield Case((y, scores), metrics.roc_auc_score(y, scores), hint, mistakes)
