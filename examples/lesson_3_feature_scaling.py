# %% [markdown]
# # 3. Curvature and feature scaling
#
# **The question.** In lesson 1, a learning rate of 0.5 worked and 0.65 diverged. What sets that
# limit? And why can the same data be easy for gradient descent in one unit of measurement, and hard
# in another?

# %%
import matplotlib.pyplot as plt
import numpy as np
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from sklearn_linear_edu import LinearRegression
from sklearn_linear_edu.analysis import compare
from sklearn_linear_edu.exercises import check
from sklearn_linear_edu.plotting import plot_cost_surface

# %% [markdown]
# ## One weight
#
# Take $J(w) = c w^2 / 2$. Its second derivative $c$ is called its *curvature*: the larger $c$, the
# narrower the bowl. The derivative is $c w$, so a step of gradient descent is
#
# $$w \leftarrow (1 - a c) \, w$$
#
# This shrinks $w$ exactly if $|1 - a c| < 1$, which means $a < 2 / c$. The rate $a = 1 / c$ reaches
# the minimum in one step. So the curvature decides both the best rate and the largest stable one.
#
# ## Two weights, one rate
#
# Now take $J(w) = (100 w_1^2 + w_2^2) / 2$, which has the curvature 100 along $w_1$ and 1 along
# $w_2$. A cost like this, steep one way and flat the other, is called a *ravine*. Each step
# multiplies $w_1$ by $1 - 100a$, and $w_2$ by $1 - a$.
#
# The steep direction demands $a < 0.02$. With $a = 0.01$, it is solved in one step. But $w_2$ then
# shrinks by only 1% a step, and takes 230 steps to fall to a tenth. The steep direction limits the
# rate, and the flat direction sets the time. The ratio of the two curvatures, here 100, is called
# the *condition number*. The number of steps grows in proportion to it.
#
# ## Any least-squares cost
#
# A real ravine need not run along an axis. In lesson 2 we saw that the second derivative along a
# direction $v$ is $\lVert A v \rVert^2 / N$. That equals $v^\top H v$, with
#
# $$H = \frac{1}{N} A^\top A$$
#
# This matrix of second derivatives is called the *Hessian*. If $w^*$ is the minimum, the normal
# equations say that $A^\top y = A^\top A w^*$. So the gradient is $H (w - w^*)$, and each step
# multiplies the error $w - w^*$ by $I - a H$. The Hessian is symmetric, so it has perpendicular
# eigenvectors. Along an eigenvector with the eigenvalue $c$, the error is multiplied by $1 - a c$,
# just as before. So the eigenvalues are the curvatures. If $L$ is the largest of them, gradient
# descent is stable for $a < 2 / L$.
#
# Here is a small data set: hours of study, between 0 and 10, and the mark in an exam.

# %%
rng = np.random.default_rng(0)
X = rng.uniform(0, 10, (50, 1))
y = 4 * X[:, 0] + 40 + rng.normal(0, 5, 50)


def curvatures(X):
    A = np.column_stack([X, np.ones(len(X))])
    return np.linalg.eigvalsh(A.T @ A / len(A))  # from the smallest to the largest


flattest, steepest = curvatures(X)
print(f"Curvatures {flattest:.2f} and {steepest:.1f}. Stable below the rate {2 / steepest:.3f}.")
print(f"The condition number is {steepest / flattest:.0f}.")

# %% [markdown]
# The ravine has two causes. The feature is larger than the intercept's column of ones, so the cost
# is steeper along $w$ than along $b$. And the feature is always positive, so raising $w$ and
# lowering $b$ nearly cancel, which makes a flat direction.
#
# ## Standardising
#
# Both causes go away if we *standardise* each feature. We subtract its mean $m$, and divide by its
# *standard deviation* $s$, which measures how far its values typically are from the mean:
#
# $$\tilde x = \frac{x - m}{s}, \qquad s = \sqrt{\frac{1}{N} \sum_n (x_n - m)^2}$$
#
# The square $s^2$ is called the *variance*. For example, the values 1 and 5 have the mean 3 and the
# standard deviation 2, so they become $-1$ and 1. Nothing is lost, because every line in $x$ is
# also a line in $\tilde x$.
#
# **Predict.** The standardised feature has the mean 0, and the mean square 1. What is $H$ then? How
# many steps will gradient descent need?
#
# To be fair to both versions, we give each 30 steps at its own best rate. `tune="learning_rate"`
# makes `compare` search for that rate, and the legend shows it.

# %%
X_scaled = (X - X.mean(axis=0)) / X.std(axis=0)
print("Curvatures after standardising:", curvatures(X_scaled).round(6))

model = LinearRegression(optimizer="gd", max_iter=30, tol=None, keep_path="epoch")
raw = compare(model, X, y, tune="learning_rate")
scaled = compare(model, X_scaled, y, tune="learning_rate")

figure, (left, right) = plt.subplots(1, 2, figsize=(11, 5.2), num="scaling", layout="constrained")
plot_cost_surface(raw, X, y, ax=left).set_title("Hours as given: 30 steps")
plot_cost_surface(scaled, X_scaled, y, ax=right).set_title("Hours standardised: 30 steps")

# %% [markdown]
# After standardising, $H$ is the identity matrix. The contours are circles, the gradient points
# straight at the minimum, and one step at the rate 1 arrives. On the raw feature, 30 steps zigzag
# across the ravine and are still far from the minimum.
#
# With several features, standardising makes the diagonal of $H$ all ones, but not the rest of it
# zeros. If two features are *correlated*, which means that they tend to rise and fall together, a
# ravine remains. Lesson 5 deals with that.
#
# ## Pipelines
#
# A model that was fitted on standardised features expects them in every later prediction too, and
# with the same $m$ and $s$. It would be a mistake to standardise new rows by their own mean. A
# *pipeline* from the library scikit-learn joins the two steps, so that this cannot go wrong. Its
# `fit` finds $m$ and $s$ and then fits the model, and its `predict` applies both.
#
# This time we leave `learning_rate` and `tol` alone. The package then takes the rate $1 / L$, and
# stops when the cost is within 0.1% of the minimum. `n_iter_` is the number of steps that it took,
# and `pipeline[-1]` is the pipeline's last part.

# %%
plain = LinearRegression(optimizer="gd").fit(X, y)
pipeline = make_pipeline(StandardScaler(), LinearRegression(optimizer="gd")).fit(X, y)
print(f"Steps: {plain.n_iter_} as given, and {pipeline[-1].n_iter_} in the pipeline.")
print("The predicted mark for 6 hours:", plain.predict([[6]]), pipeline.predict([[6]]))

# %% [markdown]
# The predictions agree to a tenth of a mark, and the pipeline needs one step in place of several
# hundred.
#
# ## What to remember
#
# The largest curvature $L$ limits the learning rate to $2 / L$, and the smallest decides how long
# the descent takes. Features of different sizes, or far from 0, make those two very different. So
# standardise the features before you use gradient descent, and do it in a pipeline.

# %% [markdown]
# ## Exercises
#
# Replace each `...` by your code. `check` tries it on a few inputs, and gives a hint if it is
# wrong.


# %%
def standardize(X_train, X_new):
    """The rows of X_new, standardised as a scaler that was fitted on X_train would do it."""
    ...


check(standardize)


# %%
def best_rate(A):
    """The rate at which the largest of the factors |1 - rate * curvature| is smallest.

    A already has its column of ones.
    """
    ...


check(best_rate)


# %%
def steps_needed(X, y):
    """The steps that LinearRegression(optimizer="gd") takes: (on X, on the standardised X)."""
    ...


check(steps_needed)

# %%
plt.show()
