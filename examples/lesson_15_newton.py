# %% [markdown]
# # 15. Newton's method, and when to stop
#
# **The question.** Gradient descent needs a learning rate because it does not know the curvature.
# What if we compute the curvature? And whatever the optimizer, how can it know that it has arrived?

# %%
import matplotlib.pyplot as plt
import numpy as np
from sklearn.datasets import load_breast_cancer
from sklearn.preprocessing import StandardScaler

from sklearn_linear_edu import LogisticRegression, Ridge
from sklearn_linear_edu.analysis import compare
from sklearn_linear_edu.exercises import check
from sklearn_linear_edu.plotting import COLORS, plot_history

# %% [markdown]
# ## Jump to the bottom of the parabola
#
# Near the present weights, any smooth cost looks like its Taylor polynomial of degree two. With the
# gradient $g$ and the Hessian $H$, the cost after a step $d$ is about
#
# $$J(w + d) \approx J(w) + g^\top d + \frac{1}{2} d^\top H d$$
#
# This is least where $H d = -g$. *Newton's method* takes that step, and repeats:
#
# $$w \leftarrow w - H^{-1} g$$
#
# In lesson 3, the ideal rate along a direction was 1 over its curvature. The matrix $H^{-1}$
# applies that ideal rate in every direction at once, so a ravine does not slow Newton's method
# down. For least squares the Taylor polynomial is exact, and one step gives the normal equations.
#
# Try it on $J(w) = e^w - 2w$, whose minimum is at $\log 2 = 0.6931$. Here $g = e^w - 2$ and
# $H = e^w$. From $w = 0$ we get $g = -1$ and $H = 1$, so the first step leads to 1. The second
# leads to $1 - (e - 2) / e = 0.7358$.
#
# **Predict.** The error has gone from 0.3 to 0.04. How many more steps will bring it below
# $10^{-12}$?

# %%
w, errors = 0.0, []
for step in range(1, 6):
    w = w - (np.exp(w) - 2) / np.exp(w)
    errors.append(w - np.log(2))
    print(f"step {step}: w = {w:.13f}, error {errors[-1]:.0e}")

# %% [markdown]
# Three more. Near the minimum each step roughly squares the error, so the number of correct digits
# doubles. Far from the minimum the parabola can be a poor guide. The package therefore shortens a
# step until the cost really falls, which is called a *line search*.
#
# ## For logistic regression
#
# In lesson 11, a row's loss had the second derivative $p (1 - p)$. So the Hessian is that of least
# squares, except that each row $A_n$ of $A$, written as a column, counts by that amount:
#
# $$H = \frac{1}{N} \sum_n p_n (1 - p_n) \, A_n A_n^\top$$
#
# Each step therefore costs as much as lesson 2's closed form, $O(ND^2 + D^3)$. With very many
# features that is too much. The method *L-BFGS* is a compromise. It estimates the curvature from
# how the gradient changed over its last few steps, at about the cost of a gradient.
#
# We race all three on the tumours of lesson 13, now with all 30 features. Each gets 40 iterations,
# and gradient descent gets its best rate. The other two have no rate to choose. The race is not
# fair in time, because a Newton step does far more arithmetic than the others.

# %%
tumours, is_benign = load_breast_cancer(return_X_y=True)
tumours = StandardScaler().fit_transform(tumours)
model = LogisticRegression(max_iter=40, tol=None)
runs = compare(model, tumours, is_benign, optimizer=["gd", "lbfgs", "newton"], tune="learning_rate")

figure, ax = plt.subplots(figsize=(6.4, 4.8), num="newton", layout="constrained")
plot_history(runs, "gap", ax=ax).set_title("Logistic regression with 31 weights")

# %% [markdown]
# Newton's curve bends downwards, and within 10 steps only the computer's rounding is left. L-BFGS
# lies between the other two. For most smooth costs, the package's default optimizer is Newton's
# method.
#
# ## When to stop
#
# It is tempting to stop when the cost no longer changes much. But in a ravine, gradient descent
# creeps along with tiny changes while it is still far from the minimum. What we want to know is the
# gap $J - J^*$, and we do not know $J^*$.
#
# Convexity helps. A convex function lies above each of its tangents. Take a cost that is a convex
# mean loss $F$ plus an L2 penalty, and replace $F$ by its tangent at the present weights $w$. For
# all weights $u$,
#
# $$J(u) \ge F(w) + \nabla F(w)^\top (u - w) + \frac{\lambda}{2} \lVert u \rVert^2$$
#
# The right side is a simple parabola in $u$, so we can find its minimum exactly. It is at
# $u = -\nabla F(w) / \lambda$, and its value is $J(w) - \lVert g \rVert^2 / (2\lambda)$, where
# $g = \nabla F(w) + \lambda w$ is the gradient of the whole cost. Since $J$ is everywhere above the
# parabola, $J^*$ is above that value:
#
# $$J(w) - J^* \le \frac{\lVert g \rVert^2}{2 \lambda}$$
#
# The right side needs only numbers that we have. In the literature, an upper bound on the cost gap
# that is found in this way is called a *duality gap*.
#
# **Predict.** We run gradient descent on a ridge regression with a ravine. Will the last step's
# fall in the cost be above or below the true gap? And the bound?

# %%
rng = np.random.default_rng(0)
X = rng.multivariate_normal([0, 0], [[1, 0.99], [0.99, 1]], 100)
y = X @ [3.0, -2.0] + rng.normal(0, 0.5, 100)
strength = 0.005

ridge = Ridge(alpha=100 * strength, fit_intercept=False)  # alpha is N times lambda
lowest = ridge.fit(X, y).cost(X, y)
ridge.set_params(optimizer="gd", learning_rate=0.5, max_iter=400, tol=None, keep_path="epoch")
costs = ridge.fit(X, y).history_["cost"]
gradients = np.array([X.T @ (X @ w - y) / 100 + strength * w for w in ridge.coef_path_])
bound = (gradients**2).sum(axis=1) / (2 * strength)

figure, ax = plt.subplots(figsize=(6.4, 4.2), num="stopping", layout="constrained")
ax.semilogy(bound, color=COLORS[0], label="the bound")
ax.semilogy(costs - lowest, color="black", label="the true gap")
ax.semilogy(range(1, 401), -np.diff(costs), color=COLORS[1], label="the last step's fall")
ax.set(title="Gradient descent at the rate 0.5", xlabel="step", ylabel="cost")
ax.legend()

# %% [markdown]
# After the first few steps, the last fall is over 50 times smaller than the true gap, so it would
# stop us far too early. The bound is always above the true gap, so it is safe.
#
# The package has such a bound for every convex loss and penalty. That is what `tol` means: a fit
# stops once it has shown that the gap is at most `tol` times $J^*$. It warns if it could not get
# there. `gap_` holds the bound that it reached, divided by $J^*$. Here is a default fit of the
# tumours.

# %%
fitted = LogisticRegression().fit(tumours, is_benign)
print(f"Optimizer: {fitted.optimizer_}. Converged: {fitted.converged_}. gap_: {fitted.gap_:.0e}.")

# %% [markdown]
# ## What to remember
#
# Newton's method uses the curvature, so it needs no learning rate and only a few steps, but each
# step is expensive. A cost that has levelled off proves nothing. A lower bound on the minimum does.

# %% [markdown]
# ## Exercises
#
# Replace each `...` by your code. `check` tries it on a few inputs, and gives a hint if it is
# wrong.


# %%
def newton_step(A, y, w):
    """The weights after one Newton step on the log loss of the scores A w, with no penalty."""
    ...


check(newton_step)


# %%
def ridge_gap_bound(X, y, w, strength):
    """The lesson's bound on J(w) - J*, for J = |X w - y|^2 / (2 N) + strength |w|^2 / 2."""
    ...


check(ridge_gap_bound)

# %%
plt.show()
