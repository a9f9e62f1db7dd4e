# %% [markdown]
# # 8. Bias and variance
#
# **The question.** In lesson 7, a model could fail by being too stiff or too flexible. Can we split
# its error into those two causes, and measure each?

# %%
import matplotlib.pyplot as plt
import numpy as np
from sklearn.pipeline import make_pipeline

from sklearn_linear_edu import LinearRegression
from sklearn_linear_edu.analysis import bias_variance
from sklearn_linear_edu.basis import GaussianBasis
from sklearn_linear_edu.exercises import check
from sklearn_linear_edu.plotting import COLORS, plot_bias_variance

# %% [markdown]
# ## Imagine many training sets
#
# Our training set is one of many that we might have drawn. Each would have other noise, and so give
# another fit. Think of the fits as darts thrown at a board whose centre is the truth. The darts can
# miss in two ways: their average can be off centre, and they can be scattered around that average.
#
# Fix one input $x$. Let $f$ be the true value there, and let $z$ be a fit's prediction. We write
# $\mathrm{E}[\cdot]$ for the average over all possible training sets, and $\bar z = \mathrm{E}[z]$
# for the mean prediction.
#
# - The *bias* is $\bar z - f$. It says how far the mean prediction is from the truth.
# - The *variance* is $\mathrm{E}[(z - \bar z)^2]$. This is lesson 3's formula, applied to the
#   predictions. It says how much they change with the training set.
#
# Now write the error as $z - f = (z - \bar z) + (\bar z - f)$, square it, and take the average. The
# mixed term $2 (z - \bar z)(\bar z - f)$ averages to 0, because $z - \bar z$ does. What remains is
#
# $$\mathrm{E}[(z - f)^2] = \text{bias}^2 + \text{variance}$$
#
# A new target $y$ is $f$ plus fresh noise, which has the mean 0 and some variance $\sigma^2$. That
# noise has nothing to do with the fit, so it is as often positive as negative whatever the fit's
# error is, and their product averages to 0 too. The noise's variance is therefore simply added:
#
# $$\mathrm{E}[(z - y)^2] = \text{bias}^2 + \text{variance} + \sigma^2$$
#
# ## By hand
#
# Suppose that the truth is $f = 1$, and that three training sets give the predictions 1, 2 and 3.
# Their mean is 2, so the squared bias is 1. The variance is $(1 + 0 + 1) / 3 = 2/3$. The mean
# squared error against the truth is $(0 + 1 + 4) / 3 = 5/3$, which is indeed their sum.

# %%
z, f = np.array([1.0, 2.0, 3.0]), 1.0
by_hand = (z.mean() - f) ** 2, np.mean((z - z.mean()) ** 2), np.mean((z - f) ** 2)
print("bias^2 = {:.3f}, variance = {:.3f}, error = {:.3f}".format(*by_hand))

# %% [markdown]
# ## Measuring them
#
# With simulated data we can really draw many training sets. We use lesson 7's sine wave and its
# Gaussian basis functions. `bias_variance` takes a function that draws a training set and one that
# gives the truth. It fits the model on 50 training sets, and averages each part of the error over a
# grid of inputs.
#
# **Predict.** For 3, 6 and 17 basis functions, how closely will the 50 fits agree with each other?
# How close will their mean be to the truth?


# %%
def truth(X):
    return np.sin(2 * np.pi * X[:, 0])


def sampler(rng):
    X = np.linspace(0, 1, 20)[:, None]
    return X, truth(X) + rng.normal(0, 0.3, len(X))


grid, results = np.linspace(0, 1, 200)[:, None], {}
for n in [3, 4, 5, 6, 9, 12, 15, 17]:
    model = make_pipeline(GaussianBasis(n, width=0.15), LinearRegression())
    results[n] = bias_variance(
        model, grid, sampler=sampler, truth=truth, n_rounds=50, random_state=0
    )

figure, axes = plt.subplots(
    1, 3, figsize=(12, 4), sharey=True, num="many_fits", layout="constrained"
)
for ax, n in zip(axes, [3, 6, 17], strict=True):
    fits = results[n].predictions
    ax.plot(grid, fits[:20].T, color=COLORS[5], linewidth=0.6)
    ax.plot(grid, fits.mean(axis=0), color=COLORS[1], linewidth=2.5, label="the mean fit")
    ax.plot(grid, truth(grid), "--", color="black", label="the truth")
    ax.set(title=f"{n} functions", xlabel="x", ylabel="y", ylim=(-2, 2))
axes[0].legend(loc="upper right")

# %% [markdown]
# The thin lines are 20 of the fits. With 3 functions they agree with each other, and all miss the
# truth in the same way. So underfitting is high bias. With 17 functions their mean is right, but
# each one is far from it. So overfitting is high variance.

# %%
figure, ax = plt.subplots(figsize=(7, 4.6), num="bias", layout="constrained")
plot_bias_variance(results, xlabel="number of basis functions", ax=ax)

# %% [markdown]
# As the model grows more flexible, the bias falls and the variance rises. Their sum is least in
# between, which is called the *bias-variance trade-off*. The total, with the noise, is the
# validation curve of lesson 7, averaged over training sets.
#
# ## Which one is your problem?
#
# Real data has no known truth, but the two errors of lesson 7 give the same diagnosis.
#
# | you see | the problem is | what helps |
# |---|---|---|
# | both errors are high, and alike | bias | more features, or a more flexible model |
# | the validation error is far higher | variance | more rows, or a less flexible model |
#
# More rows do not cure bias, since a model that cannot follow the wave will not learn to. They do
# cure variance, because the noise averages out.
#
# **Predict.** With ten times as many rows, what happens to the variance of 12 functions, and to the
# bias of 3?


# %%
def larger_sampler(rng):
    X = np.linspace(0, 1, 200)[:, None]
    return X, truth(X) + rng.normal(0, 0.3, len(X))


larger = {}
for n in [3, 12]:
    model = make_pipeline(GaussianBasis(n, width=0.15), LinearRegression())
    larger[n] = bias_variance(
        model, grid, sampler=larger_sampler, truth=truth, n_rounds=50, random_state=0
    )
    for rows, result in {20: results[n], 200: larger[n]}.items():
        parts = f"bias^2 {result.bias2:.4f}, variance {result.variance:.4f}"
        print(f"{n:2} functions, {rows:3} rows: {parts}")

# %% [markdown]
# The variance falls to about a tenth, and the bias of the stiff model stays.
#
# ## A little bias can pay
#
# It may seem that a good method should have no bias at all. But suppose that $z$ has no bias and a
# large variance, and that we predict $0.9 z$ in its place. That adds a squared bias of $0.01 f^2$,
# and multiplies the variance by $0.9^2 = 0.81$, which removes 19% of it. If the variance is large,
# we gain. Shrinking a fit towards 0 on purpose is the subject of the next lesson.
#
# ## What to remember
#
# The expected squared error is the squared bias, plus the variance, plus the noise. Flexibility
# trades the first for the second, more rows lower only the second, and nothing lowers the third.

# %% [markdown]
# ## Exercises
#
# Replace each `...` by your code. `check` tries it on a few inputs, and gives a hint if it is
# wrong.


# %%
def bias2_and_variance(fits, truth):
    """(bias^2, variance), averaged over the inputs. Each row of fits is one fit at all inputs."""
    ...


check(bias2_and_variance)


# %%
def best_shrinkage(mu, variance):
    """z has the mean mu, which is the truth, and this variance. For which c is c z best?

    Return the c with the least expected squared error.
    """
    ...


check(best_shrinkage)

# %%
plt.show()
