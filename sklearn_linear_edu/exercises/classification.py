"""Exercises on logistic and softmax regression, and on scoring a classifier."""

from collections.abc import Iterator

import numpy as np
from numpy.random import Generator
from scipy import special
from sklearn import metrics

from .._typing import Array
from ..estimators.logistic import LogisticRegression
from ..losses import Logistic
from .checking import Case, exercise, scale_mistakes
from .descent import N, rows

LABELS = np.array([0, 0, 1, 0, 1, 1, 0, 0, 0, 1])
SCORES = np.array([0.1, 0.5, 0.5, 0.2, 0.9, 0.3, 0.7, 0.05, 0.6, 0.8])


@exercise()
def log_loss(rng: Generator) -> Iterator[Case]:
    z, y = rng.normal(size=N), 1.0 * LABELS
    loss = Logistic().value(z, y).mean()
    mistakes = {
        "That is the sum over the rows. Take their mean.": N * loss,
        "That is the log-likelihood. The loss is minus that.": -loss,
    }
    yield Case((z, y), loss, "A row's loss is log(1 + exp(z)) - y z.", mistakes)
    hint = "It is right for small scores, and overflows at 800. Look up np.logaddexp."
    yield Case((np.array([800.0, -800.0]), np.array([0.0, 1.0])), 800.0, hint)


@exercise()
def boundary(rng: Generator) -> Iterator[Case]:
    hint = "The probability is 0.5 where the score w x + b is 0."
    yield Case((2.0, -3.0, 0.5), 1.5, hint)
    hint = "Undo the sigmoid: the score must be log(p / (1 - p))."
    mistakes = {"That is the x for 1 - p.": 2 - np.log(1 / 9) / 0.5}
    yield Case((-0.5, 1.0, 0.9), 2 - np.log(9) / 0.5, hint, mistakes)


@exercise()
def softmax(rng: Generator) -> Iterator[Case]:
    Z = rng.normal(size=(4, 3))
    mistakes = {
        "Each row must sum to 1, not each column.": special.softmax(Z, axis=0),
        "Each row must sum to 1, not the whole table.": special.softmax(Z),
    }
    P = special.softmax(Z, axis=1)
    yield Case((Z,), P, "Divide exp(Z) by its rows' sums, with keepdims=True.", mistakes)
    hint = "It is right for small scores, and overflows at 1000. Subtract each row's largest."
    yield Case((Z + np.array([[1000], [0], [-1000], [0]]),), P, hint)


@exercise()
def ovr_probabilities(rng: Generator) -> Iterator[Case]:
    X = rows(rng)[0]
    model = LogisticRegression(multi_class="ovr").fit(X, np.arange(N) % 3)
    Z = model.decision_function(X)
    mistakes = {
        "Those are the three models' own answers. Make each row sum to 1.": special.expit(Z),
        "That is softmax. Each one-vs-rest model has a sigmoid.": special.softmax(Z, axis=1),
    }
    yield Case(
        (Z,), model.predict_proba(X), "Take sigmoids, and divide by each row's sum.", mistakes
    )


@exercise()
def precision_and_recall(rng: Generator) -> Iterator[Case]:
    def both(flagged: Array) -> tuple[float, float]:
        return metrics.precision_score(LABELS, flagged), metrics.recall_score(LABELS, flagged)

    right = both(SCORES >= 0.5)
    mistakes = {
        "They are swapped. Precision is a fraction of the flagged rows.": right[::-1],
        "A probability equal to the threshold is flagged.": both(SCORES > 0.5),
    }
    hint = "Count the flagged positives. Divide by the flagged, and by the positives."
    yield Case((LABELS, SCORES, 0.5), right, hint, mistakes)
    yield Case((LABELS, SCORES, 0.25), both(SCORES >= 0.25), "Use the threshold that is given.")


@exercise()
def auc(rng: Generator) -> Iterator[Case]:
    area, half_a_pair = metrics.roc_auc_score(LABELS, SCORES), 0.5 / 24
    mistakes = {
        "A tie is not a loss. It counts as half.": area - half_a_pair,
        "A tie is not a win. It counts as half.": area + half_a_pair,
        "That is the chance that the negative row scores higher.": 1 - area,
    }
    yield Case((LABELS, SCORES), area, "Compare every positive row with every negative.", mistakes)


@exercise()
def softmax_gradient(rng: Generator) -> Iterator[Case]:
    A, classes, W = rows(rng)[0], np.arange(N) % 4, rng.normal(size=(4, 3))
    G = LogisticRegression(0, fit_intercept=False).gradient(A, classes, coef=W)[0]
    hint = "The errors are P - Y, with a column for each class. W has a row for each."
    yield Case((A, np.eye(4)[classes], W), G, hint, scale_mistakes(G, N))


@exercise()
def newton_step(rng: Generator) -> Iterator[Case]:
    A, w = rows(rng)[0], np.array([0.1, -0.1, 0.2])
    p = special.expit(A @ w)
    g, H = A.T @ (p - LABELS), A.T * (p * (1 - p)) @ A
    step = np.linalg.solve(H, g)
    mistakes = {
        "The gradient is a mean and the Hessian a sum. Make them alike.": w - step / N,
        "The Hessian is a mean and the gradient a sum. Make them alike.": w - step * N,
        "In the Hessian, each row has the weight p (1 - p).": w - np.linalg.solve(A.T @ A, g),
        "Subtract the step: the gradient points uphill.": w + step,
    }
    yield Case((A, 1.0 * LABELS, w), w - step, "Solve H d = g, and return w - d.", mistakes)
