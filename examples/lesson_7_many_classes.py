# %% [markdown]
# # 7. Softmax, one-vs-rest and naive Bayes
#
# **Question.** For three classes, should we fit one model or three? And is it better to model
# P(y | x), as logistic regression does, or P(y) P(x | y), as naive Bayes does?

# %%
import matplotlib.pyplot as plt
import numpy as np
from sklearn.datasets import make_blobs
from sklearn.naive_bayes import GaussianNB

from sklearn_linear_edu import LogisticRegression
from sklearn_linear_edu.exercises import check
from sklearn_linear_edu.plotting import COLORS, animate_descent, plot_decision_regions

X, y = make_blobs(150, centers=[[-3, 0], [3, 0], [0, 4.5]], cluster_std=1.1, random_state=0)
y = np.array(["A", "B", "C"])[y]
softmax = LogisticRegression().fit(X, y)
one_vs_rest = LogisticRegression(multi_class="ovr").fit(X, y)

figure, (left, right) = plt.subplots(1, 2, figsize=(12, 4.8), num="regions", layout="constrained")
plot_decision_regions(softmax, X, y, ax=left).set_title("Softmax")
plot_decision_regions(one_vs_rest, X, y, ax=right).set_title("One-vs-rest")

# %% [markdown]
# **What to notice.** Deeper colour is higher probability. Softmax shares one total probability
# among the classes. One-vs-rest asks three separate questions, so in the middle all three models
# say "not mine", and in three wedges two say "mine". It predicts the largest score even there.
# Its three dashed lines are the three models' own boundaries.
#
# Here is softmax as it learns, from a start that has the classes in the wrong places.

# %%
learner = LogisticRegression(
    optimizer="gd", learning_rate=0.1, max_iter=60, tol=None, keep_path="epoch"
).fit(X, y, coef_init=[[0, 0.6], [-0.5, -0.3], [0.5, -0.3]])
boundaries = animate_descent(learner, X, y, n_frames=16, interval=250)
boundaries  # noqa: B018

# %% [markdown]
# For the second question we draw two classes in 30 features. Naive Bayes assumes that the features
# are independent within a class. Here that is nearly true: only five of them share some noise.

# %%
rng = np.random.default_rng(0)


def draw(n):
    y = np.arange(n) % 2
    X = rng.normal(size=(n, 30)) + 0.5 * y[:, None]
    X[:, :5] += 1.5 * rng.normal(size=(n, 1))
    return X, y


test = draw(4000)
sizes = [60, 120, 240, 480, 960, 1920]
models = {"logistic regression": LogisticRegression(alpha=0.01), "naive Bayes": GaussianNB()}
errors = {name: np.zeros(len(sizes)) for name in models}
for i, n in enumerate(sizes):
    for train in [draw(n) for _ in range(15)]:
        for name, model in models.items():
            errors[name][i] += (1 - model.fit(*train).score(*test)) / 15

figure, ax = plt.subplots(figsize=(6.4, 4.2), num="generative", layout="constrained")
for name, color, marker in zip(errors, COLORS, "os", strict=False):
    ax.semilogx(sizes, errors[name], color=color, marker=marker, label=name)
ax.set(xlabel="training rows", ylabel="test error (mean of 15 fits)")
ax.set_xticks(sizes, sizes)
ax.minorticks_off()
ax.legend()

# %% [markdown]
# **What to notice.** With 60 or 120 rows naive Bayes is ahead: its assumption stands in for the
# data that it lacks. But the assumption is a little wrong, so its error levels off. Logistic
# regression, here with almost no penalty, assumes less, needs more rows, and ends lower.

# %% [markdown]
# ## Exercises
#
# Fill in each one. `check` tries it on a few cases, and gives a hint if it is wrong.


# %%
def softmax(Z):
    """The probabilities for a table of scores, with a column for each class. Mind overflow."""
    ...


check(softmax)


# %%
def ovr_probabilities(Z):
    """The same for the scores of one-vs-rest models. Each row must still sum to 1."""
    ...


check(ovr_probabilities)

# %%
plt.show()
