# %% [markdown]
# # 1. The closed form, gradient descent and the learning rate
#
# **Question.** Least squares has an exact answer. Does gradient descent find it, and how much does
# that depend on the learning rate?

# %%
import warnings

import matplotlib.pyplot as plt
import numpy as np

from sklearn_linear_edu import LinearRegression
from sklearn_linear_edu.analysis import compare
from sklearn_linear_edu.exercises import check
from sklearn_linear_edu.plotting import plot_cost_surface, plot_history

rng = np.random.default_rng(0)
X = rng.uniform(-1, 3, (100, 1))
y = 2 * X[:, 0] + 3 + rng.normal(0, 1, 100)

exact = LinearRegression(optimizer="closed_form").fit(X, y)
descent = LinearRegression(optimizer="gd", tol=1e-10).fit(X, y)
for model in (exact, descent):
    slope, intercept = model.coef_[0], model.intercept_
    print(f"{model.optimizer_:>11}: y = {slope:.4f} x + {intercept:.4f}, {model.n_iter_} step(s)")

# %% [markdown]
# The cost is a bowl whose steepest curvature L is the largest eigenvalue of A'A / N, where A is X
# with a column of ones. A step multiplies the error along that direction by 1 - rate * L, so the
# rate must stay below 2 / L. We try three rates below that limit, and one above.

# %%
A = np.column_stack([X, np.ones(len(X))])
limit = 2 / np.linalg.eigvalsh(A.T @ A / len(A)).max()
print(f"The largest stable rate is {limit:.3f}.")

model = LinearRegression(optimizer="gd", max_iter=40, tol=None, keep_path="epoch")
with warnings.catch_warnings(record=True) as caught:
    warnings.simplefilter("always")
    runs = compare(model, X, y, learning_rate=[0.02, 0.2, 0.5, 0.65])
print(*(warning.message for warning in caught))

figure, (left, right) = plt.subplots(1, 2, figsize=(11, 5), num="rates", layout="constrained")
plot_cost_surface(runs, X, y, ax=left).set_title("Forty steps from zero")
plot_history(runs, "gap", ax=right).set_title("Distance from the minimum")
runs  # noqa: B018 (a notebook shows how each run ended)

# %% [markdown]
# **What to notice.**
#
# - Both routes give the same line, to three decimals. The optimizer changes the route, never the
#   answer.
# - At 0.02 the steps are safe and slow. At 0.5 they zigzag across the bowl, yet end nearest to the
#   minimum (the star). At 0.65, just past the limit, each step overshoots by more than the last.
# - On a log axis the gap at 0.2 soon follows a straight line: each step removes the same share.
# - Each step leaves its contour at a right angle, which is not the direction of the minimum.
#
# With one weight and no intercept, the cost is a parabola, and we can see the steps on it.

# %%
one_weight = compare(model, X, y, fit_intercept=False, max_iter=8, learning_rate=[0.08, 0.6])
figure, ax = plt.subplots(figsize=(6.4, 4.4), num="one_weight", layout="constrained")
plot_cost_surface(one_weight, X, y, ax=ax).set_title("Creeping down, and stepping across")

# %% [markdown]
# ## Exercises
#
# Fill in each one. `check` tries it on a few cases, and gives a hint if it is wrong.


# %%
def mse_gradient(A, y, w):
    """The gradient of J(w) = |A w - y|^2 / (2 N), where A has N rows."""
    ...


check(mse_gradient)


# %%
def normal_equations(A, y):
    """The w at which that gradient is 0."""
    ...


check(normal_equations)


# %%
def best_rate(A):
    """The rate at which the error along the slowest direction shrinks fastest."""
    ...


check(best_rate)

# %%
plt.show()
