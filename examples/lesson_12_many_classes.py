# %% [markdown]
# # 12. Many classes: softmax, one-vs-rest and naive Bayes
#
# **The question.** A handwritten digit belongs to one of ten classes, not two. Should we fit ten
# logistic regressions, or one model for all of them?

# %%
import matplotlib.pyplot as plt
import numpy as np
from sklearn.datasets import make_blobs
from sklearn.naive_bayes import GaussianNB

from sklearn_linear_edu import LogisticRegression
from sklearn_linear_edu.exercises import check
from sklearn_linear_edu.plotting import COLORS, animate_descent, plot_decision_regions

# %% [markdown]
# ## Softmax
#
# With $K$ classes, we give each class $k$ its own weights and intercept, and so its own score
# $z_k = w_k^\top x + b_k$. We need to turn the $K$ scores into $K$ probabilities, which must be
# positive and add up to 1. The exponential makes them positive, and dividing by the total does the
# rest. This is the *softmax* function:
#
# $$p_k = \frac{e^{z_k}}{\sum_l e^{z_l}}$$
#
# For the scores $(1, 1, 2, 0)$, the exponentials are about $(2.72, 2.72, 7.39, 1)$. Their total is
# 13.83, so the probabilities are about $(0.20, 0.20, 0.53, 0.07)$.
#
# **Predict.** What happens to the probabilities if we add 1,000 to every score? And what will NumPy
# make of $e^{1000}$?


# %%
def probabilities(Z):
    E = np.exp(Z - Z.max(axis=-1, keepdims=True))
    return E / E.sum(axis=-1, keepdims=True)


scores = np.array([1.0, 1.0, 2.0, 0.0])
print(probabilities(scores).round(2), probabilities(scores + 1000).round(2))

# %% [markdown]
# Nothing happens to them, because the common factor cancels. Only the differences between the
# scores matter. But $e^{1000}$ *overflows*: it is larger than any number that NumPy can store. So
# the code first subtracts the largest score, which changes nothing else.
#
# With two classes, $p_2 = 1 / (1 + e^{-(z_2 - z_1)})$. That is the sigmoid of the difference, so
# logistic regression is the special case $K = 2$.
#
# ## Its loss and gradient
#
# By lesson 10's recipe, a row's loss is minus the logarithm of the probability of its true class
# $y$. This is again called the cross-entropy, and it is again convex:
#
# $$\text{loss} = -\log p_y = \log \sum_l e^{z_l} - z_y$$
#
# Its derivative with respect to $z_k$ is $p_k - 1$ for the true class, and $p_k$ for any other. To
# write that as one formula, we turn each label into a *one-hot* row, which is 1 for the true class
# and 0 elsewhere. Stack those rows into a matrix $Y$, and the probabilities into $P$. Let $W$ have
# a row of weights for each class, with the intercept last. Then the scores are $A W^\top$, and
#
# $$\nabla J = \frac{1}{N} (P - Y)^\top A$$
#
# That is the prediction minus the target for the third time. Linear, logistic and softmax
# regression differ only in how they turn scores into predictions.
#
# For example, take one row with the feature $x = 2$, in the first of three classes. At zero weights
# $P = (1/3, 1/3, 1/3)$, so the cost is $\log 3$, and $P - Y = (-2/3, 1/3, 1/3)$. The gradient of
# the three weights is twice that. A step therefore raises the true class's weight, and lowers the
# other two.
#
# Here is the whole method in NumPy, beside the package. `make_blobs` draws three clouds of points,
# with the classes 0, 1 and 2. Row $k$ of the identity matrix is the one-hot row for class $k$.

# %%
X, classes = make_blobs(150, centers=[[-3, 0], [3, 0], [0, 4.5]], cluster_std=1.1, random_state=0)
A, Y = np.column_stack([X, np.ones(150)]), np.eye(3)[classes]

W = np.zeros((3, 3))
for _ in range(30):
    W -= 0.1 * (probabilities(A @ W.T) - Y).T @ A / len(A)

y = np.array(["A", "B", "C"])[classes]
learner = LogisticRegression(alpha=0, optimizer="gd", learning_rate=0.1, max_iter=30, tol=None)
learner.fit(X, y)
difference = np.abs(W - np.column_stack([learner.coef_, learner.intercept_])).max()
print(f"The largest difference is {difference:.0e}.")

# %% [markdown]
# The animation starts from weights that have the classes in the wrong places.

# %%
learner.set_params(max_iter=60, keep_path="epoch")
learner.fit(X, y, coef_init=[[0, 0.6], [-0.5, -0.3], [0.5, -0.3]])
boundaries = animate_descent(learner, X, y, n_frames=16, interval=250)
boundaries  # noqa: B018 (a notebook plays it)

# %% [markdown]
# ## One-vs-rest
#
# The other approach fits $K$ separate logistic regressions. Each asks, "Is this row in my class, or
# in any of the rest?" We predict the class with the largest score. The $K$ sigmoids need not add up
# to 1, so to report probabilities we divide them by their sum.
#
# **Predict.** Can all three models answer "not mine" for the same point? Can two answer "mine"?

# %%
joint = LogisticRegression().fit(X, y)
one_vs_rest = LogisticRegression(multi_class="ovr").fit(X, y)

figure, (left, right) = plt.subplots(1, 2, figsize=(12, 4.8), num="regions", layout="constrained")
plot_decision_regions(joint, X, y, ax=left).set_title("Softmax")
plot_decision_regions(one_vs_rest, X, y, ax=right).set_title("One-vs-rest")

# %% [markdown]
# Both can happen. The dashed lines on the right are the three models' own boundaries. No class
# claims the triangle in the middle, and two classes claim each of the three outer wedges. Softmax
# has no such contradictions, because its classes share one total probability. The two still predict
# the same class almost everywhere.
#
# ## Discriminative and generative models
#
# Both of these model the probability of the class given the features, which is $P(y \mid x)$ in
# lesson 10's notation. Such models are called *discriminative*. A *generative* model goes the other
# way round. It learns how common each class is, $P(y)$, and what its rows look like, $P(x \mid y)$.
# Bayes' rule from lesson 10 then gives
#
# $$P(y \mid x) \propto P(y) \, P(x \mid y)$$
#
# The simplest is *naive Bayes*. It assumes that the features are independent within a class, so
# that $P(x \mid y)$ is a product of one bell curve for each feature. Fitting it takes only each
# class's means and variances.
#
# We draw two classes with 30 features, for which that assumption is nearly true: only five features
# share some noise. The *error rate* is the fraction of rows that a model puts in the wrong class.
#
# **Predict.** Which model is better with 60 training rows? Which with 1,920?

# %%
rng = np.random.default_rng(0)


def draw(n):
    y = np.arange(n) % 2
    X = rng.normal(size=(n, 30)) + 0.5 * y[:, None]
    X[:, :5] += 1.5 * rng.normal(size=(n, 1))
    return X, y


X_test, y_test = draw(4000)
sizes = [60, 120, 240, 480, 960, 1920]
models = {
    "logistic regression, alpha=0.01": LogisticRegression(alpha=0.01),
    "naive Bayes": GaussianNB(),
}
errors = {name: np.zeros(len(sizes)) for name in models}
for i, n in enumerate(sizes):
    for X_train, y_train in [draw(n) for _ in range(15)]:
        for name, model in models.items():
            errors[name][i] += np.mean(model.fit(X_train, y_train).predict(X_test) != y_test) / 15

figure, ax = plt.subplots(figsize=(6.4, 4.2), num="generative", layout="constrained")
for name, color, marker in zip(errors, COLORS, "os", strict=False):
    ax.semilogx(sizes, errors[name], color=color, marker=marker, label=name)
ax.set(xlabel="training rows", ylabel="error rate on new rows (mean of 15 fits)")
ax.set_xticks(sizes, sizes)
ax.minorticks_off()
ax.legend()

# %% [markdown]
# This is lesson 8's trade-off again. With few rows naive Bayes is ahead, because its assumption
# lowers its variance. But the assumption is a little wrong, which is a bias, so its error levels
# off and logistic regression ends lower. This comparison is not a fair race, because we gave
# logistic regression almost no penalty on purpose. A penalty lowers the variance too, and with
# `alpha=10` logistic regression beats naive Bayes even on 60 rows.
#
# ## What to remember
#
# Softmax gives each class a score, and turns the scores into probabilities that add up to 1. Its
# gradient is again the prediction minus the target. One-vs-rest fits the classes separately, and a
# generative model describes the features as well as the class.

# %% [markdown]
# ## Exercises
#
# Replace each `...` by your code. `check` tries it on a few inputs, and gives a hint if it is
# wrong.


# %%
def softmax(Z):
    """The probabilities for a matrix of scores, with a column for each class. Mind the overflow."""
    ...


check(softmax)


# %%
def softmax_gradient(A, Y, W):
    """The gradient of the mean cross-entropy. Y is one-hot, and W has a row for each class."""
    ...


check(softmax_gradient)


# %%
def ovr_probabilities(Z):
    """The probabilities for the scores of one-vs-rest models. Each row must add up to 1."""
    ...


check(ovr_probabilities)

# %%
plt.show()
