# %% [markdown]
# # 11. Proximal gradient, coordinate descent, the elastic net and Newton
#
# **Question.** The L1 penalty has no gradient at zero, which is just where the lasso's weights end
# up. How do we minimise it? And what do second derivatives buy?
#
# Proximal gradient takes a gradient step on the loss alone. Then it moves each weight towards zero
# by rate * alpha, and stops it there: the soft threshold. Coordinate descent solves exactly for
# one weight at a time, and the soft threshold is that solution too.

# %%
import matplotlib.pyplot as plt
import numpy as np
from sklearn.datasets import load_breast_cancer
from sklearn.preprocessing import scale

from sklearn_linear_edu import ElasticNet, Lasso, LogisticRegression
from sklearn_linear_edu.analysis import compare, regularization_path
from sklearn_linear_edu.exercises import check
from sklearn_linear_edu.plotting import plot_cost_surface, plot_history, plot_regularization_path

rng = np.random.default_rng(0)
X = rng.multivariate_normal([0, 0], [[1, 0.85], [0.85, 1]], 100)
y = X @ [2.0, -0.1] + rng.normal(0, 0.5, 100)

model = Lasso(0.2, fit_intercept=False, max_iter=40, tol=None, keep_path="update")
runs = compare(model, X, y, optimizer=["ista", "fista", "cd"], coef_init=[-0.4, 1.6])
for label, run in runs.items():
    print(f"{label:15} ends at {run.coef_.round(4)}")

figure, (left, right) = plt.subplots(1, 2, figsize=(11, 5), num="proximal", layout="constrained")
plot_cost_surface(runs, X, y, ax=left).set_title("The lasso's cost has creases along the axes")
plot_history(runs, "gap", ax=right).set_title("Distance from the minimum")

# %% [markdown]
# **What to notice.**
#
# - "ista", plain proximal gradient, lands on the crease and stays: its second weight is exactly 0.
#   "fista" adds momentum, and takes nearly the same route in fewer, longer steps.
# - "cd" moves along one axis at a time, so it comes down a staircase. The more alike the two
#   features are, the narrower the valley and the smaller the stairs.
#
# Features that are alike trouble the lasso in another way. Here three are nearly copies of one
# signal, and three more are noise.

# %%
signal = rng.normal(size=(100, 1))
X = np.hstack([signal + rng.normal(0, 0.02, (100, 3)), rng.normal(size=(100, 3))])
y = 3 * signal[:, 0] + rng.normal(0, 1, 100)
names = [f"{kind} {i}" for kind in ("copy", "noise") for i in (1, 2, 3)]
alphas = np.geomspace(0.03, 8, 60)
paths = {
    "Lasso": regularization_path(Lasso(), X, y, alphas=alphas),
    "Elastic net": regularization_path(ElasticNet(l1_ratio=0.5), X, y, alphas=alphas),
}

figure, axes = plt.subplots(1, 2, figsize=(11, 4), sharey=True, num="copies", layout="constrained")
for ax, (title, path) in zip(axes, paths.items(), strict=True):
    plot_regularization_path(path, feature_names=names, ax=ax).set_title(title)

# %% [markdown]
# **What to notice.** L1 charges the same however a weight is shared among copies, so chance picks
# one. L2 charges least for equal shares. The elastic net has both: it shares among the copies, and
# still sets the noise to zero.
#
# Last, Newton's method. It goes to the minimum of the quadratic that has the cost's slope and
# curvature, so a narrow valley does not slow it.

# %%
X, y = load_breast_cancer(return_X_y=True)
model = LogisticRegression(max_iter=40, tol=None)
orders = compare(model, scale(X), y, optimizer=["gd", "lbfgs", "newton"])

figure, ax = plt.subplots(figsize=(6.4, 4.6), num="newton", layout="constrained")
plot_history(orders, "gap", ax=ax).set_title("Logistic regression with 31 weights")

# %% [markdown]
# **What to notice.** Newton's curve bends down: near the minimum, each step doubles the number of
# right digits, until rounding is all that is left. But a step solves a system of one equation for
# each weight. L-BFGS estimates the curvature from its last few gradients, and lies in between.

# %% [markdown]
# ## Exercises
#
# Fill in each one. `check` tries it on a few cases, and gives a hint if it is wrong.


# %%
def soft_threshold(w, t):
    """For each weight, the u that minimises t |u| + (u - w)^2 / 2."""
    ...


check(soft_threshold)


# %%
def coordinate_sweep(X, y, w, alpha):
    """The weights after minimising |X w - y|^2 / (2 N) + alpha sum|w| along each, in order."""
    ...


check(coordinate_sweep)


# %%
def newton_step(A, y, w):
    """The weights after one Newton step on the log loss of the scores A w, with no penalty."""
    ...


check(newton_step)

# %%
plt.show()
