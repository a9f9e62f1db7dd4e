# %% [markdown]
# # 4. Gaussian bases, overfitting, bias and variance
#
# **Question.** With enough basis functions a linear model can fit any curve. Why not use as many as
# we can?

# %%
import matplotlib.pyplot as plt
import numpy as np
from sklearn.pipeline import make_pipeline

from sklearn_linear_edu import Ridge
from sklearn_linear_edu.analysis import bias_variance
from sklearn_linear_edu.basis import GaussianBasis, SigmoidBasis
from sklearn_linear_edu.exercises import check
from sklearn_linear_edu.plotting import COLORS, plot_basis, plot_bias_variance


def truth(X):
    return np.sin(2 * np.pi * X[:, 0])


def sampler(rng):
    X = np.linspace(0, 1, 25)[:, None]
    return X, truth(X) + rng.normal(0, 0.3, len(X))


def curve(n_bases):
    return make_pipeline(GaussianBasis(n_bases), Ridge(alpha=1e-6, fit_intercept=False))


X, y = sampler(np.random.default_rng(0))
grid = np.linspace(0, 1, 200)[:, None]

figure, axes = plt.subplots(2, 2, figsize=(10, 7), num="bases", layout="constrained")
plot_basis(GaussianBasis(6), X, ax=axes[0, 0]).set_title("Gaussian basis")
plot_basis(SigmoidBasis(6), X, ax=axes[0, 1]).set_title("Sigmoid basis")
plot_basis(curve(6).fit(X, y), X, y, ax=axes[1, 0]).set_title("A fit is a weighted sum")
plot_basis(curve(22).fit(X, y), X, y, ax=axes[1, 1]).set_title("22 bases follow the noise")

# %% [markdown]
# Now we draw 50 training sets from the same source, and fit each. The bias is how far the mean fit
# is from the truth. The variance is how far the fits are from their mean.

# %%
results = {
    n: bias_variance(curve(n), grid, sampler=sampler, truth=truth, n_rounds=50, random_state=0)
    for n in (2, 3, 4, 6, 9, 14, 22)
}
for n, result in results.items():
    print(f"{n:2} bases: {result}")

figure, axes = plt.subplot_mosaic("ABC;DDD", figsize=(10, 6.5), num="bias", layout="constrained")
for ax, n in zip((axes[key] for key in "ABC"), (2, 6, 22), strict=True):
    fits = results[n].predictions
    ax.plot(grid, fits[:20].T, color=COLORS[5], linewidth=0.6)
    ax.plot(grid, fits.mean(axis=0), color=COLORS[1], linewidth=2.5, label="mean fit")
    ax.plot(grid, truth(grid), "--", color="black", label="truth")
    ax.set(title=f"{n} bases", xlabel="x", ylabel="y", ylim=(-2, 2))
axes["A"].legend(loc="upper right")
plot_bias_variance(results, xlabel="number of bases", ax=axes["D"])

# %% [markdown]
# **What to notice.**
#
# - With 2 bases the fits (thin lines) agree with each other and all miss the truth: high bias.
# - With 22 bases for 25 points, the mean fit is right, but each one chases its own noise: high
#   variance. That is overfitting.
# - The total is least in between. It never goes below the noise, 0.3^2 = 0.09, which no model can
#   predict.

# %% [markdown]
# ## Exercises
#
# Fill in each one. `check` tries it on a few cases, and gives a hint if it is wrong.


# %%
def gaussian_features(x, centers, width):
    """A row for each x and a column for each centre: exp(-(x - centre)^2 / width^2)."""
    ...


check(gaussian_features)


# %%
def bias2_and_variance(fits, truth):
    """(bias^2, variance), averaged over the points. Each row of fits is one fit at all points."""
    ...


check(bias2_and_variance)

# %%
plt.show()
