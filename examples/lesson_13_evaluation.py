# %% [markdown]
# # 13. Judging a classifier
#
# **The question.** A test for a rare disease is right 99% of the time. Is that good? And once a
# model gives probabilities, above which probability should we raise the alarm?

# %%
import matplotlib.pyplot as plt
import numpy as np
from sklearn.datasets import load_breast_cancer
from sklearn.metrics import ConfusionMatrixDisplay, RocCurveDisplay
from sklearn.model_selection import train_test_split
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from sklearn_linear_edu import LogisticRegression
from sklearn_linear_edu.exercises import check
from sklearn_linear_edu.metrics import confusion_rates
from sklearn_linear_edu.plotting import COLORS

# %% [markdown]
# ## Four counts
#
# The *accuracy* is the fraction of rows that are classified correctly. It can mislead. If 1% of
# people have the disease, a test that always says "healthy" has an accuracy of 99%, and finds
# nobody.
#
# So we count the two kinds of mistake separately. The class that we are looking for is called
# *positive*, and we say that a row is *flagged* if the model predicts that class. Every row then
# falls in one cell of the *confusion matrix*:
#
# | | not flagged | flagged |
# |---|---|---|
# | really negative | true negative, TN | false positive, FP |
# | really positive | false negative, FN | true positive, TP |
#
# The two most used ratios of these counts are
#
# $$\text{precision} = \frac{TP}{TP + FP}, \qquad \text{recall} = \frac{TP}{TP + FN}$$
#
# *Precision* asks how many of the flagged rows are really positive. *Recall* asks how many of the
# positive rows we found. Either is easy to raise alone: flag everything, and the recall is 1. The
# *F1 score* joins them into one number, which is high only if both are:
#
# $$F_1 = \frac{2 \cdot \text{precision} \cdot \text{recall}}{\text{precision} + \text{recall}}$$
#
# If recall matters $\beta$ times as much as precision, the related score $F_\beta$ puts the factor
# $\beta^2$ on the precision in the denominator, and $1 + \beta^2$ in place of the 2.
#
# ## By hand
#
# Here are six rows, sorted by the model's probability.
#
# | probability | 0.9 | 0.8 | 0.6 | 0.4 | 0.3 | 0.1 |
# |---|---|---|---|---|---|---|
# | label | 1 | 0 | 1 | 0 | 1 | 0 |
#
# We flag a row if its probability reaches a *threshold*. At 0.5 that flags the first three, so TP =
# 2, FP = 1 and FN = 1. Precision and recall are both 2/3.
#
# **Predict.** What are they at the threshold 0.2? And at 0.85?

# %%
p, labels = np.array([0.9, 0.8, 0.6, 0.4, 0.3, 0.1]), np.array([1, 0, 1, 0, 1, 0])
by_hand = {}
for threshold in [0.2, 0.5, 0.85]:
    TP = np.sum((p >= threshold) & (labels == 1))
    by_hand[threshold] = TP / np.sum(p >= threshold), TP / np.sum(labels == 1)
    print("threshold {}: precision {:.2f}, recall {:.2f}".format(threshold, *by_hand[threshold]))

# %% [markdown]
# ## A real table
#
# This table has measurements of 569 breast tumours, of which we use four. The positive class is
# "malignant". We fit on 60% of the rows, and count on the other 40%. `stratify` keeps the fraction
# of malignant rows the same in both parts.

# %%
data = load_breast_cancer()
X, y = data.data[:, [0, 1, 4, 8]], data.target == 0  # radius, texture, smoothness and symmetry
X_train, X_test, y_train, y_test = train_test_split(X, y, test_size=0.4, stratify=y, random_state=1)
model = make_pipeline(StandardScaler(), LogisticRegression()).fit(X_train, y_train)

figure, (left, right) = plt.subplots(
    1, 2, figsize=(11, 4), width_ratios=[2, 3], num="confusion", layout="constrained"
)
look = {"display_labels": ["benign", "malignant"], "cmap": "Blues", "colorbar": False}
shown = ConfusionMatrixDisplay.from_estimator(model, X_test, y_test, ax=left, **look)
(TN, FP), (FN, TP) = shown.confusion_matrix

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
# The table lists the names that you will meet in other fields. You need not learn them. Each of the
# first eight is one cell divided by the total of its row or its column, so they come in pairs that
# add up to 1. scikit-learn computes precision, recall, accuracy and F1, and `confusion_rates` gives
# the other six.

# %%
for name, rate in confusion_rates(y_test, model.predict(X_test)).items():
    print(f"{name:>26}: {rate:.3f}")

# %% [markdown]
# ## The threshold is a choice
#
# `predict` uses the threshold 0.5, which is right if both mistakes are equally bad. Here they are
# not. Suppose that a missed tumour costs 9 times as much as a false alarm. Take a row that is
# malignant with the probability $p$. If we stay silent, we pay 9 with that probability, so $9p$ on
# average. If we flag it, we pay 1 with the probability $1 - p$. Flagging is cheaper from $p = 0.1$
# on.
#
# The *ROC curve* shows every threshold at once. It plots the recall against the *false positive
# rate*, which is the fraction of the negative rows that are flagged.
#
# **Predict.** As the threshold falls from 1 to 0, which way does the point on that curve move?

# %%
probability = model.predict_proba(X_test)[:, 1]  # it has a column for each class
thresholds = np.linspace(0.01, 0.99, 99)
precision = np.array([y_test[probability >= t].mean() for t in thresholds])
recall = np.array([np.mean(probability[y_test == 1] >= t) for t in thresholds])

figure, (left, right) = plt.subplots(1, 2, figsize=(10, 4.2), num="roc", layout="constrained")
left.plot(thresholds, precision, color=COLORS[0], label="precision")
left.plot(thresholds, recall, color=COLORS[1], label="recall")
left.set(xlabel="threshold", ylabel="fraction", title="Precision and recall by threshold")
left.legend(loc="lower center")

roc = RocCurveDisplay.from_predictions(y_test, probability, name="the model", ax=right)
right.plot([0, 1], [0, 1], ":", color="0.4", label="guessing")
for threshold, marker, color in zip([0.1, 0.5, 0.9], "^os", COLORS[1:], strict=False):
    flagged = probability >= threshold
    point = flagged[y_test == 0].mean(), flagged[y_test == 1].mean()
    right.plot(*point, marker, color=color, markersize=8, label=f"threshold {threshold}")
right.set(xlabel="false positive rate", ylabel="recall", title="The ROC curve")
right.legend()

# %% [markdown]
# A lower threshold flags more rows of both classes, so the point moves up and to the right. The
# recall can only rise, and the precision tends to fall. At 0.1 we find more of the tumours than at
# 0.5, and pay with more false alarms.
#
# A model that guesses lies on the diagonal, and a perfect one passes through the top left corner.
# The *area under the curve*, or AUC, sums that up in one number that needs no threshold. It equals
# the chance that a random positive row gets a higher score than a random negative one. In our six
# rows there are nine such pairs, and the positive row wins six, so the AUC is 2/3.
#
# A threshold is a hyperparameter like any other. If you choose it by looking at the data, use
# validation rows and not the test set.
#
# ## What to remember
#
# Accuracy hides which mistakes a classifier makes, so look at the confusion matrix. The threshold
# trades missed cases against false alarms, and should follow from what each costs. The AUC measures
# how well the model ranks the rows, whatever the threshold.

# %% [markdown]
# ## Exercises
#
# Replace each `...` by your code. `check` tries it on a few inputs, and gives a hint if it is
# wrong.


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
