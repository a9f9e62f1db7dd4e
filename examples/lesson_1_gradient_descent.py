# %% [markdown]
# # 1. Fitting a line by gradient descent
#
# **The question.** We have some points that lie roughly along a line. How can a computer find that
# line, if all it can do is try a line and improve it a little?
#
# Run each cell as you come to it. You need not follow the lines that only draw a figure or print a
# message.

# %%
import warnings

import matplotlib.pyplot as plt
import numpy as np

from sklearn_linear_edu import LinearRegression
from sklearn_linear_edu.analysis import compare, trace
from sklearn_linear_edu.exercises import check
from sklearn_linear_edu.plotting import plot_cost_surface, plot_fit, plot_history

# %% [markdown]
# ## A model and its cost
#
# Each point is one *row* of our data. It has an input $x$, called a *feature*, and an output $y$,
# called the *target*. A *model* is a rule that predicts the target from the feature. Ours is a
# line:
#
# $$z = w x + b$$
#
# Here $z$ is the prediction, the slope $w$ is called the *weight*, and $b$ is the *intercept*. To
# *fit* the model is to choose $w$ and $b$.
#
# To choose, we need to say how bad a line is. The *residual* of row $n$ is its prediction minus its
# target, $r_n = w x_n + b - y_n$. We charge each row the *loss* $r_n^2 / 2$. The square makes
# errors in both directions count, and the half will cancel when we differentiate. The *cost* $J$ is
# the mean loss over all $N$ rows:
#
# $$J(w, b) = \frac{1}{N} \sum_{n=1}^N \frac{(w x_n + b - y_n)^2}{2}$$
#
# The best line is the one with the lowest cost. Finding it is called *least squares*, or *linear
# regression*.
#
# ## Walking downhill
#
# Start with a simpler cost, $J(w) = w^2$, whose minimum is at 0. Its derivative $2w$ is positive to
# the right of the minimum and negative to the left, so the derivative always points uphill.
# *Gradient descent* therefore repeats a small step the other way:
#
# $$w \leftarrow w - a \, \frac{dJ}{dw}$$
#
# The arrow means "is replaced by". The number $a$ is the *learning rate*, and we choose it. For
# $J(w) = w^2$, one step turns $w$ into $(1 - 2a) w$. With $a = 0.1$, each step shrinks $w$ by 20%.
#
# **Predict.** Starting from $w = 1$, what will $a = 0.5$ do? What about $a = 1$ and $a = 1.1$?

# %%
walks = {}
for a in [0.1, 0.5, 1.0, 1.1]:
    walks[a] = [1.0]
    for _ in range(4):
        w = walks[a][-1]
        walks[a].append(w - a * 2 * w)
    print(f"a = {a}:", np.round(walks[a], 3))

# %% [markdown]
# At 0.5 the first step lands on the minimum. At 1 each step jumps to the mirror image, and gets
# nowhere. At 1.1 each jump is longer than the last, and we say that the run *diverges*. So a
# learning rate can be too small, which is slow, or too large, which is fatal.
#
# ## One step by hand
#
# A line has two unknowns, so the cost has two partial derivatives. Together they form the
# *gradient*. By the chain rule,
#
# $$\frac{\partial J}{\partial w} = \frac{1}{N} \sum_n r_n x_n, \qquad
# \frac{\partial J}{\partial b} = \frac{1}{N} \sum_n r_n$$
#
# Take just two points, $(1, 2)$ and $(3, 4)$. Start from $w = b = 0$, with $a = 0.1$.
#
# 1. Both predictions are 0, so the residuals are $-2$ and $-4$. The cost is $(2 + 8) / 2 = 5$.
# 2. The derivative in $w$ is $(-2 \cdot 1 - 4 \cdot 3) / 2 = -7$, and in $b$ it is
#    $(-2 - 4) / 2 = -3$.
# 3. The step gives $w = 0 + 0.1 \cdot 7 = 0.7$ and $b = 0 + 0.1 \cdot 3 = 0.3$.
# 4. The predictions are now 1 and 2.4, and the cost has fallen to 0.89.
#
# Work out the second step yourself, and then compare it with this loop.

# %%
x_small, y_small = np.array([1.0, 3.0]), np.array([2.0, 4.0])
w, b = 0.0, 0.0
for step in [1, 2]:
    residuals = w * x_small + b - y_small
    w, b = w - 0.1 * np.mean(residuals * x_small), b - 0.1 * np.mean(residuals)
    print(f"after step {step}: w = {w:.2f}, b = {b:.2f}")

# %% [markdown]
# ## The same with the package
#
# The package's models take the features as a matrix `X`, with a row for each point and a column for
# each feature. `x[:, None]` turns a vector into such a column. The *optimizer* is the algorithm
# that lowers the cost, and `"gd"` stands for gradient descent. `trace` prints every number in its
# first steps, which it calls updates, so you can use it to check any calculation by hand. It names
# our one feature `x0`, and lists the rows that each step reads, counting from 0.

# %%
by_hand = LinearRegression(optimizer="gd", learning_rate=0.1)
updates = trace(by_hand, x_small[:, None], y_small, n_updates=2)
print(updates)

# %% [markdown]
# Now we take 40 points around the line $y = 2x + 3$. `rng.uniform` draws their $x$ evenly between
# $-1$ and 3, and `rng.normal` adds random errors of the typical size 1, which are called *noise*.
#
# In the model, `max_iter` is the number of *epochs*. An epoch is one pass over all the rows, which
# for gradient descent is one step. Normally a fit stops by itself once it is near the minimum, and
# `tol=None` turns that off, so that it takes exactly the steps that we ask for. After `fit`, the
# weight is in `coef_` and the intercept in `intercept_`, and `predict(X)` gives the predictions.

# %%
rng = np.random.default_rng(0)
X = rng.uniform(-1, 3, (40, 1))
y = 2 * X[:, 0] + 3 + rng.normal(0, 1, 40)

figure, axes = plt.subplots(1, 2, figsize=(10, 4.2), sharey=True, num="line", layout="constrained")
lines = {}
for ax, n_steps in zip(axes, [2, 200], strict=True):
    model = LinearRegression(optimizer="gd", learning_rate=0.1, max_iter=n_steps, tol=None)
    lines[n_steps] = model.fit(X, y)
    plot_fit(model, X, y, ax=ax).set_title(f"After {n_steps} steps, J = {model.cost(X, y):.2f}")
print(f"w = {model.coef_[0]:.2f}, b = {model.intercept_:.2f}")

# %% [markdown]
# The vertical lines are the residuals. After two steps the line is still too low. After 200 it runs
# through the middle of the points. It is near $2x + 3$ but not exactly on it, because the fit can
# only see these 40 noisy points.
#
# ## Choosing the learning rate
#
# Every line is one point $(w, b)$ in a plane, and we can draw the cost over that plane like a map
# with contour lines. `compare` fits one model for each setting in a list, and `keep_path` makes
# each remember where it has been.
#
# The right panel shows the *cost gap* $J - J^*$, where $J^*$ is the lowest possible cost.
#
# **Predict.** We try the rates 0.02, 0.2, 0.5 and 0.65, for 40 steps each. Which will end nearest
# to the minimum?

# %%
model = LinearRegression(optimizer="gd", max_iter=40, tol=None, keep_path="epoch")
with warnings.catch_warnings(record=True, action="always") as caught:  # to print them below
    runs = compare(model, X, y, learning_rate=[0.02, 0.2, 0.5, 0.65])
print(*(warning.message for warning in caught))

figure, (left, right) = plt.subplots(1, 2, figsize=(11, 5), num="rates", layout="constrained")
plot_cost_surface(runs, X, y, ax=left).set_title("Forty steps from zero")
plot_history(runs, "gap", ax=right).set_title("Cost above the minimum")

# %% [markdown]
# - At 0.02 the steps are safe and slow.
# - At 0.5 they overshoot and zigzag across the valley, and yet they end nearest to the minimum.
# - At 0.65 the run diverges. The package warns of that, and names a rate that would be stable.
#   Lesson 3 shows where that number comes from, and how the default `learning_rate="auto"` avoids
#   it.
# - The right axis is logarithmic, and the curve for 0.2 soon becomes straight on it. So each step
#   removes the same fraction of the gap, just as it did for $w^2$.
#
# ## What to remember
#
# A fit has three parts: a model, a cost, and an optimizer that lowers the cost. Gradient descent
# steps against the gradient, and its learning rate must be neither too small nor too large. Every
# later lesson changes one of the three parts.

# %% [markdown]
# ## Exercises
#
# Replace each `...` by your code. `check` tries it on a few inputs, and gives a hint if it is
# wrong.


# %%
def line_cost(x, y, w, b):
    """The cost J of the line w x + b on the points (x, y)."""
    ...


check(line_cost)


# %%
def line_step(x, y, w, b, rate):
    """The pair (w, b) after one step of gradient descent."""
    ...


check(line_step)


# %%
def fastest_rate(X, y, rates, n_steps):
    """The rate in the list whose cost is lowest after n_steps of gradient descent.

    Fit the package's model at each rate. Its history_["cost"] lists the cost after every step.
    """
    ...


check(fastest_rate)

# %%
plt.show()
