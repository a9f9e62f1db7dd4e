# %% [markdown]
# # 8. Cross-validation, thresholds, precision, recall and ROC
#
# **Question.** How do we choose the penalty without looking at the test set? And once we have
# probabilities, where should we draw the line?

# %%
import matplotlib.pyplot as plt
import numpy as np
from sklearn.datasets import load_breast_cancer
from sklearn.metrics import RocCurveDisplay, precision_recall_curve
from sklearn.model_selection import GridSearchCV, train_test_split
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import StandardScaler

from sklearn_linear_edu import LogisticRegression
from sklearn_linear_edu.analysis import one_standard_error
from sklearn_linear_edu.plotting import COLORS, plot_coefficients

data = load_breast_cancer()
X, y = data.data[:, :10], data.target == 0  # ten mean measurements; True is malignant
X_train, X_test, y_train, y_test = train_test_split(X, y, test_size=0.4, stratify=y, random_state=0)

alphas = np.logspace(-3, 2, 16)
pipeline = Pipeline([("scale", StandardScaler()), ("model", LogisticRegression(l1_ratio=1))])
search = GridSearchCV(
    pipeline, {"model__alpha": alphas}, cv=5, scoring="neg_log_loss", refit=one_standard_error
).fit(X_train, y_train)

folds = -np.array([search.cv_results_[f"split{k}_test_score"] for k in range(5)])
mean, error = folds.mean(axis=0), folds.std(axis=0, ddof=1) / np.sqrt(5)
best, chosen = mean.argmin(), search.best_index_

figure, (left, right) = plt.subplots(1, 2, figsize=(11, 4.2), num="choice", layout="constrained")
left.errorbar(alphas, mean, error, color=COLORS[0], marker=".", label="mean and standard error")
left.axhline(
    mean[best] + error[best], color="0.4", linestyle=":", label="best + one standard error"
)
left.plot(alphas[best], mean[best], "s", color="black", zorder=3, label="best")
left.plot(alphas[chosen], mean[chosen], "D", color=COLORS[1], zorder=3, label="chosen")
left.set(xscale="log", xlabel="alpha", ylabel="validation log loss", title="Five folds")
left.legend()
plot_coefficients(search, feature_names=data.feature_names[:10], ax=right)
right.set(title="The chosen model", xlabel="weight for malignant, on standardised features")

# %% [markdown]
# **What to notice.** Many values of alpha are within one standard error of the best, so the folds
# cannot tell them apart. The rule takes the most regularised of them, which here drops several
# features. The scaler is inside the Pipeline, so it never sees a validation fold.
#
# Only now do we open the test set.

# %%
probability = search.predict_proba(X_test)[:, 1]
precision, recall, thresholds = precision_recall_curve(y_test, probability)

figure, (left, right) = plt.subplots(1, 2, figsize=(10, 4.2), num="roc", layout="constrained")
left.step(
    thresholds, precision[:-1], color=COLORS[0], label="precision: flagged that are malignant"
)
left.step(thresholds, recall[:-1], color=COLORS[1], label="recall: malignant that are flagged")
left.set(xlabel="threshold on the probability", ylabel="share", title="The threshold is a choice")
left.legend()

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

# %%
plt.show()
