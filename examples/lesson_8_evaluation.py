# %% [markdown]
# # 8. Cross-validation, thresholds, precision, recall and ROC
#
# **Question.** How do we choose the penalty without looking at the test set? And once we have
# probabilities, where should we draw the line?

# %%
import matplotlib.pyplot as plt
import numpy as np
from sklearn.datasets import load_breast_cancer
from sklearn.metrics import ConfusionMatrixDisplay, RocCurveDisplay, precision_recall_curve
from sklearn.model_selection import train_test_split
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import StandardScaler

from sklearn_linear_edu import LogisticRegression
from sklearn_linear_edu.analysis import one_standard_error
from sklearn_linear_edu.exercises import check
from sklearn_linear_edu.model_selection import PathSearchCV
from sklearn_linear_edu.plotting import COLORS, plot_coefficients, plot_validation_curve

data = load_breast_cancer()
X, y = data.data[:, :10], data.target == 0  # ten mean measurements; True is malignant
X_train, X_test, y_train, y_test = train_test_split(X, y, test_size=0.4, stratify=y, random_state=1)

pipeline = Pipeline([("scale", StandardScaler()), ("model", LogisticRegression(l1_ratio=1))])
search = PathSearchCV(pipeline, cv=5, scoring="neg_log_loss", refit=one_standard_error)
search.fit(X_train, y_train)  # it finds its own range of alpha
print(f"{np.count_nonzero(search.best_estimator_[-1].coef_)} of the 10 features are kept.")

figure, (left, right) = plt.subplots(1, 2, figsize=(12, 4.8), num="choice", layout="constrained")
plot_validation_curve(search, ax=left).set_title("Five folds")
plot_coefficients(search, feature_names=data.feature_names[:10], ax=right)
right.set(title="The chosen model", xlabel="weight for malignant, on standardised features")

# %% [markdown]
# **What to notice.** Many values of alpha are within one standard error of the best, so the folds
# cannot tell them apart. The rule takes the most regularised of them, which here drops several
# features. The scaler is inside the Pipeline, so it never sees a validation fold.
#
# Only now do we open the test set. Four counts hold all that there is to say about the predicted
# labels, and every rate is one count's share of its row or of its column.

# %%
figure, (left, right) = plt.subplots(
    1, 2, figsize=(11, 4), width_ratios=[2, 3], num="confusion", layout="constrained"
)
look = {"display_labels": ["benign", "malignant"], "cmap": "Blues", "colorbar": False}
shown = ConfusionMatrixDisplay.from_estimator(search, X_test, y_test, ax=left, **look)
(TN, FP), (FN, TP) = shown.confusion_matrix
for text, name in zip(shown.text_.flat, ("TN", "FP", "FN", "TP"), strict=True):
    text.set_text(f"{name} = {text.get_text()}")

rates = {
    "recall (sensitivity)": ("TP / (TP + FN)", TP / (TP + FN)),
    "miss rate": ("FN / (TP + FN)", FN / (TP + FN)),
    "specificity": ("TN / (TN + FP)", TN / (TN + FP)),
    "fallout (false positive rate)": ("FP / (TN + FP)", FP / (TN + FP)),
    "precision": ("TP / (TP + FP)", TP / (TP + FP)),
    "false discovery rate": ("FP / (TP + FP)", FP / (TP + FP)),
    "negative predictive value": ("TN / (TN + FN)", TN / (TN + FN)),
    "false omission rate": ("FN / (TN + FN)", FN / (TN + FN)),
    "accuracy": ("(TP + TN) / all", (TP + TN) / len(y_test)),
    "F1": ("2 TP / (2 TP + FP + FN)", 2 * TP / (2 * TP + FP + FN)),
}
cells = [[name, formula, f"{value:.3f}"] for name, (formula, value) in rates.items()]
right.table(cells, colWidths=[5, 4, 1.3], cellLoc="left", bbox=(0, 0, 1, 1))
right.set_axis_off()

# %% [markdown]
# **What to notice.** The first eight rates come in pairs that sum to 1. scikit-learn has precision,
# recall, accuracy and F1, and `sklearn_linear_edu.metrics.confusion_rates` gives the other six.
# All of them depend on a threshold, which has been 0.5 so far.

# %%
probability = search.predict_proba(X_test)[:, 1]
precision, recall, thresholds = precision_recall_curve(y_test, probability)

figure, (left, right) = plt.subplots(1, 2, figsize=(10, 4.2), num="roc", layout="constrained")
left.step(
    thresholds, precision[:-1], color=COLORS[0], label="precision: flagged that are malignant"
)
left.step(thresholds, recall[:-1], color=COLORS[1], label="recall: malignant that are flagged")
left.set(xlabel="threshold on the probability", ylabel="share", title="The threshold is a choice")
left.legend(loc="lower left")

RocCurveDisplay.from_predictions(y_test, probability, name="test set", ax=right)
right.plot([0, 1], [0, 1], ":", color="0.4", label="guessing")
for threshold, marker, color in zip((0.1, 0.5, 0.9), "^os", COLORS[1:], strict=False):
    flagged = probability >= threshold
    point = flagged[~y_test].mean(), flagged[y_test].mean()
    right.plot(*point, marker, color=color, markersize=8, label=f"threshold {threshold}")
right.set(xlabel="false positive rate", ylabel="recall", title="ROC: every threshold at once")
right.legend()

# %% [markdown]
# **What to notice.** Raising the threshold can only lower recall, and it tends to raise precision.
# A missed tumour costs more than a false alarm, so 0.5 is not the natural choice: 0.1 finds more of
# the tumours, for more false alarms. Each threshold is one point of the ROC curve, and the area
# under it is the chance that a malignant row scores above a benign one. To choose a threshold, use
# validation folds again, as scikit-learn's `TunedThresholdClassifierCV` does.

# %% [markdown]
# ## Exercises
#
# Fill in each one. `check` tries it on a few cases, and gives a hint if it is wrong.


# %%
def precision_and_recall(y, probability, threshold):
    """(precision, recall) for labels of 0 or 1. A row is flagged at the threshold or above."""
    ...


check(precision_and_recall)


# %%
def auc(y, score):
    """The chance that a positive row scores above a negative one. A tie counts as half."""
    ...


check(auc)

# %%
plt.show()
