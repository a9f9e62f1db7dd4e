# %% [markdown]
# # 2. Many features, the exact answer, and convexity
#
# **The question.** A house's price depends on its size, its age and much else. How do we fit many
# features at once? Is there a formula for the answer? And why can gradient descent not get stuck on
# the way?

# %%
import matplotlib.pyplot as plt
import numpy as np

from sklearn_linear_edu import LinearRegression
from sklearn_linear_edu.analysis import check_gradient
from sklearn_linear_edu.exercises import check
from sklearn_linear_edu.plotting import COLORS

# %% [markdown]
# ## The model as a matrix product
#
# With $D$ features, each gets its own weight: $z = w_1 x_1 + \dots + w_D x_D + b$. A weight says by
# how much the prediction changes if its feature grows by 1 and the others stay as they are.
#
# The intercept needs no special treatment. It is the weight of one more feature that is always 1.
# So we append a column of ones to the $N \times D$ matrix $X$, and call the result $A$. We also
# append $b$ to the vector $w$. All $N$ predictions are then $A w$, and the cost of lesson 1 becomes
#
# $$J(w) = \frac{1}{2N} \lVert A w - y \rVert^2$$
#
# In lesson 1, the derivative in a weight was the mean of each residual times that weight's feature.
# The product with $A^\top$ computes this for all the weights at once, so the gradient is
#
# $$\nabla J(w) = \frac{1}{N} A^\top (A w - y)$$
#
# ## Checking a gradient
#
# It is easy to lose a sign or a factor in such a formula, and gradient descent may still seem to
# work. So test every gradient that you derive. Move one weight by a tiny $h$ to each side, and see
# how the cost changes. With $e_j$ the vector that is 1 in place $j$ and 0 elsewhere,
#
# $$\frac{\partial J}{\partial w_j} \approx \frac{J(w + h e_j) - J(w - h e_j)}{2h}$$
#
# `check_gradient` does that for each weight, and compares the result with your function.
#
# **Predict.** One of these two functions is wrong. By what factor?

# %%
rng = np.random.default_rng(0)
X = rng.normal(size=(100, 3))
y = X @ [2, -1, 0.5] + 3 + rng.normal(0, 0.5, 100)


def first_try(A, y, w):
    return A.T @ (A @ w - y)


def second_try(A, y, w):
    return A.T @ (A @ w - y) / len(y)


checks = [check_gradient(LinearRegression(), X, y, gradient=f) for f in (first_try, second_try)]
print(*checks, sep="\n\n")

# %% [markdown]
# The first sums over the rows where the cost takes their mean, so it is 100 times too large.
#
# ## The normal equations
#
# At the minimum the gradient is 0. For this cost that is a linear system, called the *normal
# equations*:
#
# $$A^\top A \, w = A^\top y$$
#
# Take the three points $(0, 1)$, $(1, 3)$ and $(2, 4)$. Then
#
# $$A = \begin{pmatrix} 0 & 1 \\ 1 & 1 \\ 2 & 1 \end{pmatrix}, \quad
# A^\top A = \begin{pmatrix} 5 & 3 \\ 3 & 3 \end{pmatrix}, \quad
# A^\top y = \begin{pmatrix} 11 \\ 8 \end{pmatrix}$$
#
# Subtracting the second equation from the first gives a slope of $3/2$, and then the intercept is
# $7/6$. This way of solving is called the *closed form*. Here it is on our 100 rows, beside the
# package's closed form and 500 steps of gradient descent.

# %%
A = np.column_stack([X, np.ones(len(X))])
answers = {"NumPy": np.linalg.solve(A.T @ A, A.T @ y)}

exact = LinearRegression(optimizer="closed_form")
descent = LinearRegression(optimizer="gd", learning_rate=0.5, max_iter=500, tol=None)
for name, model in {"closed form": exact, "descent": descent}.items():
    model.fit(X, y)
    answers[name] = np.append(model.coef_, model.intercept_)
for name, w in answers.items():
    print(f"{name:>11}: {w.round(6)}")

# %% [markdown]
# All three agree. The optimizer changes the path to the minimum, and never the minimum itself.
#
# ## Why not always use the formula?
#
# One reason is that most costs have no such formula, as we will see from lesson 9 on. The other is
# time. A gradient takes two products of a matrix with a vector, which is about $2ND$
# multiplications. Forming $A^\top A$ takes about $ND^2$, and solving the system about $D^3 / 3$
# more. In the usual notation, a step is $O(ND)$ and the closed form is $O(ND^2 + D^3)$, where $O$
# means that the time grows in proportion to what follows.
#
# **Predict.** With 100,000 rows, how many gradient steps take as long as the closed form, if there
# are 10 features? And if there are 100,000, as with the words of a language?

# %%
N, as_many_steps = 100_000, {}
for D in [10, 1000, 100_000]:
    as_many_steps[D] = (N * D**2 + D**3 / 3) / (2 * N * D)
    print(f"{D:>7,} features: the closed form takes as long as {as_many_steps[D]:,.0f} steps")

# %% [markdown]
# With 10 features the closed form is the better choice, since it takes only as long as 5 steps.
# With 100,000 it takes as long as about 67,000 steps, and $A^\top A$ alone would fill 80 GB of
# memory.
#
# ## Convexity
#
# Gradient descent sees only the slope under its feet. Could it stop in a dip that is not the lowest
# one? Not if the cost is *convex*. A function is convex if the straight line between any two points
# on its graph never passes below the graph. If it has a second derivative, that is the same as
# saying that this is never negative. A convex function is shaped like a bowl, so wherever its
# gradient is 0, it is at its lowest value.
#
# The cost of least squares is convex. Walk from any $w$ in any direction $v$. After the distance
# $t$, the cost is $\lVert (A w - y) + t A v \rVert^2 / (2N)$, which is a parabola in $t$. Its
# second derivative is
#
# $$\frac{d^2}{dt^2} J(w + t v) = \frac{1}{N} \lVert A v \rVert^2 \ge 0$$
#
# **Predict.** The right function below is not convex. Will gradient descent reach the same point
# from both starts?

# %%
functions = {
    "Convex: $w^2$": (lambda w: w**2, lambda w: 2 * w),
    "Not convex: $w^4 - 2w^2 + w/2$": (
        lambda w: w**4 - 2 * w**2 + w / 2,
        lambda w: 4 * w**3 - 4 * w + 1 / 2,
    ),
}
figure, axes = plt.subplots(1, 2, figsize=(10, 3.8), num="convexity", layout="constrained")
grid, ends = np.linspace(-1.65, 1.65, 200), []
for ax, (title, (J, slope)) in zip(axes, functions.items(), strict=True):
    ax.plot(grid, J(grid), color="0.6")
    for start, color in zip([-1.6, 1.6], COLORS, strict=False):
        path = [start]
        for _ in range(150):
            path.append(path[-1] - 0.03 * slope(path[-1]))
        ax.plot(path, J(np.array(path)), ".", color=color, label=f"from {start}")
        ends.append(path[-1])
    ax.set(title=title, xlabel="w", ylabel="J(w)")
    ax.legend()

# %% [markdown]
# On the left, both runs meet. On the right, the run from 1.6 ends in a *local minimum*, which is
# lower than the points around it but not the lowest of all, and nothing there tells it so. All the
# costs that the package offers are convex.
#
# One thing can still go wrong. If $A v = 0$ for some direction $v$, the bowl has a flat floor along
# $v$. That happens if one feature is a copy or a combination of others, and such features are
# called *collinear*. Many sets of weights then share the lowest cost, and $A^\top A$ has no
# inverse. The package returns the one with the least length $\lVert w \rVert$, so two copies of a
# feature get half of its weight each:

# %%
with_copy = LinearRegression().fit(X[:, [0, 0, 1, 2]], y)
print(with_copy.coef_.round(3))

# %% [markdown]
# ## What to remember
#
# The gradient of least squares is $A^\top (A w - y) / N$. Setting it to 0 gives the exact answer,
# which is quick to find if there are few features. The cost is convex, so gradient descent at a
# stable rate finds that answer too.

# %% [markdown]
# ## Exercises
#
# Replace each `...` by your code. `check` tries it on a few inputs, and gives a hint if it is
# wrong.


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
def numerical_gradient(f, w, h):
    """The gradient of the function f at w, found by moving each weight by h to both sides."""
    ...


check(numerical_gradient)


# %%
def predicted_change(X, y, j, change):
    """Fit a linear regression. How much does its prediction rise if X[:, j] rises by change?"""
    ...


check(predicted_change)

# %%
plt.show()
