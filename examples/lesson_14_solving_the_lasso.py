# %% [markdown]
# # 14. Solving the lasso
#
# **The question.** The lasso's penalty $\lambda |w|$ has a corner at 0, where it has no derivative.
# That is just where we want many weights to end up. How can we minimise it?

# %%
import matplotlib.pyplot as plt
import numpy as np
from sklearn.datasets import load_diabetes

from sklearn_linear_edu import Lasso
from sklearn_linear_edu.analysis import compare, regularization_path
from sklearn_linear_edu.exercises import check
from sklearn_linear_edu.plotting import plot_cost_surface, plot_history, plot_regularization_path

# %% [markdown]
# ## The obvious way fails
#
# Away from 0, the derivative of $|w|$ is the sign of $w$. At 0, any slope from $-1$ to 1 gives a
# line that touches the corner from below, and such a slope is called a *subgradient*. We could
# simply use the sign in gradient descent.
#
# Try that on $J(w) = (w - 0.5)^2 / 2 + |w|$. By lesson 9's argument its minimum is at 0, because
# the loss's slope there has the size 0.5, which is less than $\lambda = 1$.
#
# **Predict.** From $w = 1$ at the rate 0.3, will the weight reach 0 and stay there?

# %%
by_sign = [1.0]
for _ in range(8):
    w = by_sign[-1]
    by_sign.append(w - 0.3 * (w - 0.5 + np.sign(w)))
print(np.round(by_sign, 3))

# %% [markdown]
# It will not. The penalty's slope does not fade near 0, so each step jumps across it.
#
# ## The soft threshold
#
# The cure is to treat the two parts of the cost differently. First we take a gradient step on the
# loss alone, which leads to some point $v$. Then we deal with the penalty exactly. We look for a
# point $u$ that has a small penalty and is still near $v$:
#
# $$\min_u \; t \, |u| + \frac{(u - v)^2}{2}, \qquad \text{with the threshold } t = a \lambda$$
#
# This is called the penalty's *proximal step*. It is lesson 9's problem with one weight, so we know
# the answer: move $v$ towards 0 by $t$, and stop at 0 if you get there. That function is the *soft
# threshold*:
#
# $$\text{soft}(v, t) = \text{sign}(v) \, \max(|v| - t, 0)$$
#
# Repeating both steps is *proximal gradient descent*, which for the lasso is known as ISTA. With
# $g$ the gradient of the mean loss,
#
# $$w \leftarrow \text{soft}(w - a g, \; a \lambda)$$
#
# By hand, from $w = 1$: the loss has the slope 0.5, so $v = 0.85$, and the threshold 0.3 leaves
# 0.55. The next step gives 0.235, and the one after that 0.0145. Then $v$ is about 0.16, which is
# within the threshold, and the weight becomes exactly 0.

# %%
proximal = [1.0]
for _ in range(8):
    v = proximal[-1] - 0.3 * (proximal[-1] - 0.5)
    proximal.append(np.sign(v) * max(abs(v) - 0.3, 0))
print(np.round(proximal, 4))

# %% [markdown]
# It stays there too. In general a weight stays at 0 as long as the size of the loss's slope along
# it is at most $\lambda$. Adding Nesterov's momentum to ISTA gives a faster method, called FISTA.
# The package also takes a proximal step after every step of the rules from lessons 4 to 6, so they
# all work with the lasso.
#
# ## Coordinate descent
#
# There is a second approach, which needs no learning rate. Hold all the weights fixed but one, and
# minimise the cost over that one exactly. Then go on to the next. This is *coordinate descent*, or
# `"cd"`, and one pass through all the weights is called a *sweep*.
#
# Let $x_j$ be column $j$ of $X$, and let $e$ be what is left of $y$ after we subtract the other
# features' part of the prediction. The cost as a function of $w_j$ alone is
# $\lVert e - x_j w_j \rVert^2 / (2N) + \lambda |w_j|$. That is a parabola plus a corner again, and
# its minimum is another soft threshold:
#
# $$w_j \leftarrow \frac{\text{soft}(x_j^\top e / N, \; \lambda)}{x_j^\top x_j / N}$$
#
# A sweep reads each column about once, so it takes about as much arithmetic as one gradient.
#
# We now run all three on two correlated features, from the same start and for 40 iterations. An
# iteration is a step or a sweep. ISTA and FISTA both use their standard rate $1 / L$, with $L$ from
# lesson 3, and we have not tuned it.
#
# **Predict.** What shape will the path of coordinate descent have?

# %%
rng = np.random.default_rng(0)
X = rng.multivariate_normal([0, 0], [[1, 0.85], [0.85, 1]], 100)
y = X @ [2.0, -0.1] + rng.normal(0, 0.5, 100)

model = Lasso(0.2, fit_intercept=False, max_iter=40, tol=None, keep_path="update")
runs = compare(model, X, y, optimizer=["ista", "fista", "cd"], coef_init=[-0.4, 1.6])

figure, axes = plt.subplot_mosaic(
    "ABC;DDD", figsize=(11, 8.5), num="proximal", layout="constrained"
)
for key, run in zip("ABC", runs.values(), strict=True):
    plot_cost_surface(run, X, y, ax=axes[key])
    print(f"{run.optimizer_:>5} ends at {run.coef_.round(4)}")
plot_history(runs, "gap", ax=axes["D"]).set_title("Cost above the minimum")

# %% [markdown]
# All three methods end with the second weight at exactly 0. FISTA follows nearly the same path as
# ISTA, and reaches that axis in fewer steps. Coordinate descent moves along one axis at a time, so
# it comes down a staircase. It is the first to reach the minimum here, and it is what the package
# uses for the lasso by default.
#
# ## The whole path, exactly
#
# Suppose that we know which weights are not 0, and their signs. Then the penalty is linear in those
# weights, and setting the gradient to 0 is a linear system whose right side is linear in $\lambda$.
# So the lasso's weights move along straight lines as $\lambda$ changes, and turn only where a
# feature enters or leaves. The method *LARS* jumps from each such point to the next, and so finds
# the answer for every $\lambda$.
#
# Here it is on ten measurements of diabetes patients. Read the figure from right to left, as the
# penalty weakens.

# %%
diabetes = load_diabetes()
path = regularization_path(Lasso(optimizer="lars"), diabetes.data, diabetes.target)
first_used = (path.coefs != 0).argmax(axis=0)
order = [diabetes.feature_names[j] for j in np.argsort(first_used)]
print("The features enter in the order", order)

figure, ax = plt.subplots(figsize=(8, 4.4), num="lars", layout="constrained")
plot_regularization_path(path, feature_names=diabetes.feature_names, ax=ax)
ax.set(title="The lasso's path is made of straight lines", xscale="linear")

# %% [markdown]
# The first to enter is the body mass index, `bmi`. It does so at the $\lambda$ that equals the
# largest size of the loss's slope at $w = 0$. For any stronger penalty, all the weights are 0.
#
# ## What to remember
#
# A corner needs an exact step, and for the L1 penalty that step is the soft threshold. ISTA applies
# it after each gradient step, and coordinate descent applies it to one weight at a time. Both give
# exact zeros.

# %% [markdown]
# ## Exercises
#
# Replace each `...` by your code. `check` tries it on a few inputs, and gives a hint if it is
# wrong.


# %%
def soft_threshold(w, t):
    """For each entry of the array w, the u that minimises t |u| + (u - w)^2 / 2."""
    ...


check(soft_threshold)


# %%
def coordinate_sweep(X, y, w, alpha):
    """The weights after one sweep, in order, on |X w - y|^2 / (2 N) + alpha sum|w|."""
    ...


check(coordinate_sweep)


# %%
def least_alpha_for_zero(X, y):
    """The least alpha at which w = 0 minimises |X w + b - y|^2 / (2 N) + alpha sum|w|."""
    ...


check(least_alpha_for_zero)

# %%
plt.show()
