# %% [markdown]
# # 7. Curves, overfitting and validation
#
# **The question.** So far we have fitted lines, and asked only how to lower the cost. Can the same
# method fit a curve? And is the model with the lowest cost always the best one?

# %%
import matplotlib.pyplot as plt
import numpy as np
from sklearn.model_selection import GridSearchCV, KFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import PolynomialFeatures  # noqa: F401 (for an exercise)

from sklearn_linear_edu import LinearRegression
from sklearn_linear_edu.basis import GaussianBasis, SigmoidBasis
from sklearn_linear_edu.exercises import check
from sklearn_linear_edu.plotting import COLORS, plot_basis, plot_fit, plot_validation_curve

# %% [markdown]
# ## Basis functions
#
# A linear model must be linear in its weights, but we may compute its features in any way we like.
# If we give it the features $x$ and $x^2$, it fits a parabola. In general we choose some *basis
# functions* $\phi_j$, and fit
#
# $$z = w_1 \phi_1(x) + \dots + w_D \phi_D(x) + b$$
#
# This is least squares on the columns $\phi_j(x)$, so everything from the earlier lessons still
# holds. Powers of $x$ are one choice, and scikit-learn's `PolynomialFeatures(degree)` makes them.
# Two others are bumps and smooth steps, each with a centre $\mu_j$ and a width $s$:
#
# $$\text{Gaussian: } \phi_j(x) = e^{-(x - \mu_j)^2 / s^2}, \qquad
# \text{sigmoid: } \phi_j(x) = \frac{1}{1 + e^{-(x - \mu_j) / s}}$$
#
# For example, take Gaussians at the centres 0, 1 and 2, with $s = 1$. The input $x = 1$ becomes the
# three features $e^{-1}, 1, e^{-1}$, or about 0.37, 1 and 0.37.

# %%
features = np.exp(-((1.0 - np.array([0, 1, 2])) ** 2) / 1.0**2)
print(features.round(2))

# %% [markdown]
# Our data is 20 points from a sine wave, plus noise with a standard deviation of 0.3.
# `GaussianBasis` spreads its centres evenly over the data. We keep the width at 0.15 throughout,
# and vary only the number of functions.

# %%
rng = np.random.default_rng(0)


def noisy_sine(X):
    return np.sin(2 * np.pi * X[:, 0]) + rng.normal(0, 0.3, len(X))


def curve(n_bases):
    return make_pipeline(GaussianBasis(n_bases, width=0.15), LinearRegression())


X = np.linspace(0, 1, 20)[:, None]
y = noisy_sine(X)

figure, axes = plt.subplots(1, 3, figsize=(12, 4.2), num="bases", layout="constrained")
plot_basis(GaussianBasis(6, width=0.15), X, ax=axes[0]).set_title("Six Gaussian functions")
plot_basis(SigmoidBasis(6, width=0.05), X, ax=axes[1]).set_title("Six sigmoid functions")
plot_basis(curve(6).fit(X, y), X, y, ax=axes[2]).set_title("The fit is a weighted sum of Gaussians")

# %% [markdown]
# ## Too few and too many
#
# We will measure a fit by its *mean squared error*, the mean of the squared residuals, which is
# twice our cost $J$.
#
# **Predict.** We fit 3, 6 and 18 functions. Which fit has the lowest error on these 20 points?
# Which would you trust at a new $x$?


# %%
def error(model, X, y):
    return np.mean((model.predict(X) - y) ** 2)


fits = {n: curve(n).fit(X, y) for n in [3, 6, 18]}
figure, axes = plt.subplots(1, 3, figsize=(12, 4.4), num="overfitting", layout="constrained")
for ax, (n, model) in zip(axes, fits.items(), strict=True):
    plot_fit(model, X, y, ax=ax).set_title(f"{n} functions: error {error(model, X, y):.3f}")
    print(f"{n:2} functions: the largest weight has the size {np.abs(model[-1].coef_).max():,.1f}")

# %% [markdown]
# Three functions cannot follow the wave, which is called *underfitting*. Eighteen have the lowest
# error, but only because they bend to follow the noise, which will be different next time. That is
# *overfitting*. Notice its weights too. To make sharp turns out of wide bumps, the fit needs huge
# weights of opposite signs that nearly cancel. Lesson 9 will use that symptom.
#
# ## Training error and validation error
#
# What we really want is a low error on rows that the model has not seen. So we keep some rows out
# of the fit. The rows that are fitted are the *training set*, and those that are kept out are the
# *validation set*. Since our data is simulated, we can simply draw 1,000 more.
#
# **Predict.** Sketch both errors against the number of functions.

# %%
X_val = rng.uniform(0, 1, (1000, 1))
y_val = noisy_sine(X_val)

sizes = np.arange(4, 19)
models = [curve(n).fit(X, y) for n in sizes]
training = np.array([error(model, X, y) for model in models])
validation = np.array([error(model, X_val, y_val) for model in models])

figure, ax = plt.subplots(figsize=(7, 4.2), num="validation", layout="constrained")
ax.plot(sizes, training, "o-", color=COLORS[0], label="training error")
ax.plot(sizes, validation, "s-", color=COLORS[1], label="validation error")
ax.axhline(0.3**2, color="0.4", linestyle=":", label="the noise alone")
ax.set(xlabel="number of basis functions", ylabel="mean squared error", ylim=(0, 0.26))
ax.set_xticks(sizes[::2])
ax.legend(loc="upper center")

# %% [markdown]
# The training error falls towards 0. The validation error falls at first, and rises again once the
# model fits the noise. It never goes below $0.3^2 = 0.09$, because no model can predict the noise.
# So the training error cannot tell us how many functions to use, and the validation error can.
#
# A setting like this, which we choose and the fit does not, is called a *hyperparameter*.
#
# ## Cross-validation
#
# Real data is scarce, and a small validation set gives a noisy verdict. *Cross-validation* uses
# every row for both purposes. We cut the rows into $k$ parts, called *folds*. Each fold in turn is
# the validation set for a model that is fitted on the other folds, and we average the $k$ errors.
# If every row is its own fold, that is called *leave-one-out*.
#
# scikit-learn's `GridSearchCV` does this for each value in a list, and then fits the best one on
# all the rows. It names a setting in a pipeline by the part's class in lower case, two underscores,
# and the setting. Afterwards `best_params_` holds the winner. It also looks for the highest
# *score*, so it works with minus the error. We give it 60 rows, and five folds.

# %%
X_more = rng.uniform(0, 1, (60, 1))
search = GridSearchCV(
    curve(2),
    {"gaussianbasis__n_bases": range(3, 15)},
    cv=KFold(5, shuffle=True, random_state=0),
    scoring="neg_mean_squared_error",
    return_train_score=True,
).fit(X_more, noisy_sine(X_more))
print(search.best_params_)

figure, ax = plt.subplots(figsize=(7, 5.2), num="cross_validation", layout="constrained")
plot_validation_curve(search, ax=ax).set_title("60 rows in five folds: higher is better")

# %% [markdown]
# The band shows how uncertain each mean is. It reaches one *standard error* to each side, which is
# the standard deviation of the five scores divided by $\sqrt 5$. We divide because errors partly
# cancel in a mean: a mean of $k$ random numbers varies $\sqrt k$ times less than one of them.
# Several values lie within the band of the best one, so the data cannot tell them apart, and it is
# sensible to prefer the simplest of them.
#
# One warning remains. We chose the winner because its validation error was low, so that error is a
# little too optimistic. For an honest final figure, keep a third set of rows, the *test set*, and
# use it only once, at the very end.
#
# ## What to remember
#
# Basis functions let a linear model fit curves. A more flexible model fits the training rows
# better, and beyond some point it predicts new rows worse. Choose hyperparameters by the error on
# rows that the fit has not seen.

# %% [markdown]
# ## Exercises
#
# Replace each `...` by your code. `check` tries it on a few inputs, and gives a hint if it is
# wrong.


# %%
def gaussian_features(x, centers, width):
    """The Gaussian basis functions, with a row for each x and a column for each centre."""
    ...


check(gaussian_features)


# %%
def best_degree(X, y, X_val, y_val, degrees):
    """Fit a polynomial of each degree in the list. Which degree has the least validation error?"""
    ...


check(best_degree)

# %%
plt.show()
