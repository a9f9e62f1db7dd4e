# %% [markdown]
# # 10. From scratch
#
# **Question.** Is there anything inside the package that you could not write yourself? We build the
# gradient, gradient descent, minibatches and softmax in NumPy, and hold each against it.
#
# The intercept is the weight of a column of ones, so the scores are A w. The cost is the mean of
# (A w - y)^2 / 2. By the chain rule, its gradient is the mean of each row times its error.

# %%
import matplotlib.pyplot as plt
import numpy as np
from sklearn.datasets import load_iris
from sklearn.preprocessing import scale

from sklearn_linear_edu import LinearRegression, LogisticRegression
from sklearn_linear_edu.exercises import check
from sklearn_linear_edu.plotting import COLORS

rng = np.random.default_rng(0)
X = rng.normal(size=(120, 2))
y = X @ [2, -1] + 0.5 + rng.normal(0, 0.5, 120)
A = np.column_stack([X, np.ones(len(X))])


def gradient(A, y, w):
    return A.T @ (A @ w - y) / len(y)


def same(what, mine, theirs):
    difference = np.abs(mine - theirs).max()
    print(f"{what}: the largest difference is {difference:.0e}")
    assert difference < 1e-12


w = np.array([0.3, -0.2, 1.0])
theirs = LinearRegression().gradient(X, y, coef=w[:2], intercept=w[2])
same("The gradient", gradient(A, y, w), np.append(*theirs))

# %% [markdown]
# Gradient descent steps against the gradient. `tol=None` tells the package to take just the steps
# that we ask for, and `keep_path` to keep the weights on the way.

# %%
descent = [np.zeros(3)]
for _ in range(30):
    descent.append(descent[-1] - 0.1 * gradient(A, y, descent[-1]))

steps = {"learning_rate": 0.1, "tol": None, "keep_path": "update"}
gd = LinearRegression(optimizer="gd", max_iter=30, **steps).fit(X, y)
same("Gradient descent", descent, np.column_stack([gd.coef_path_, gd.intercept_path_]))

# %% [markdown]
# A minibatch step is the same step on a few rows. The package shuffles them before each epoch,
# which we turn off to compare.

# %%
minibatch = [np.zeros(3)]
for _ in range(2):
    for start in range(0, len(y), 4):
        rows = slice(start, start + 4)
        minibatch.append(minibatch[-1] - 0.1 * gradient(A[rows], y[rows], minibatch[-1]))

sgd = LinearRegression(optimizer="sgd", batch_size=4, shuffle=False, max_iter=2, **steps).fit(X, y)
same("Minibatches", minibatch, np.column_stack([sgd.coef_path_, sgd.intercept_path_]))

# %% [markdown]
# Softmax regression has a row of weights for each class. Its prediction is a row of probabilities,
# and its target a row of zeros with one 1. The error is still prediction minus target.

# %%
flowers, species = load_iris(return_X_y=True)
flowers = scale(flowers)
B, Y = np.column_stack([flowers, np.ones(len(flowers))]), np.eye(3)[species]

W, losses = np.zeros((3, 5)), []
for _ in range(30):
    P = np.exp(B @ W.T)
    P /= P.sum(axis=1, keepdims=True)
    losses.append(-np.log(P[Y == 1]).mean())
    W -= 0.1 * (P - Y).T @ B / len(B)

softmax = LogisticRegression(alpha=0, optimizer="gd", max_iter=30, **steps).fit(flowers, species)
same("Softmax", W, np.column_stack([softmax.coef_, softmax.intercept_]))

figure, axes = plt.subplots(1, 3, figsize=(12, 3.9), num="scratch", layout="constrained")
panels = {
    "Gradient descent": (gd.coef_path_, np.array(descent)[:, :2], "the two weights"),
    "Minibatches": (sgd.coef_path_, np.array(minibatch)[:, :2], "the two weights"),
    "Softmax": (softmax.history_["cost"][:-1], losses, "cost"),
}
for ax, (title, (theirs, mine, what)) in zip(axes, panels.items(), strict=True):
    line = ax.plot(theirs, color=COLORS[5], linewidth=4)[0]
    dots = ax.plot(mine, ".", color="black", markersize=4)[0]
    ax.set(title=title, xlabel="update", ylabel=what)
figure.legend([line, dots], ["the package", "from scratch"], loc="outside lower center", ncols=2)

# %% [markdown]
# **What to notice.** The differences are rounding. The same loop fits any model of this kind: only
# the prediction changes. What the package adds is a choice of rate, a rule for when to stop, a
# warning when it goes wrong, and speed.

# %% [markdown]
# ## Exercises
#
# Fill in each one. `check` tries it on a few cases, and gives a hint if it is wrong.


# %%
def ridge_step(X, y, w, b, rate, alpha):
    """(w, b) after one gradient step on mean((X w + b - y)^2) / 2 + alpha |w|^2 / 2."""
    ...


check(ridge_step)


# %%
def softmax_gradient(A, Y, W):
    """The gradient of the mean softmax loss. Y is one-hot, and W has a row for each class."""
    ...


check(softmax_gradient)

# %%
plt.show()
