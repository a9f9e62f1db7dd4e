# %% [markdown]
# # 5. Ridge against lasso: geometry, paths and priors
#
# **Question.** Both penalties shrink the weights. Why does only the lasso set some to exactly zero,
# and what belief about the weights does each stand for?

# %%
import matplotlib.pyplot as plt
import numpy as np
from scipy import stats
from sklearn.datasets import load_diabetes
from sklearn.pipeline import make_pipeline

from sklearn_linear_edu import Lasso, Ridge
from sklearn_linear_edu.analysis import regularization_path
from sklearn_linear_edu.basis import GaussianBasis
from sklearn_linear_edu.exercises import check
from sklearn_linear_edu.inference import alpha_from_prior, posterior
from sklearn_linear_edu.plotting import COLORS, plot_cost_surface, plot_regularization_path

rng = np.random.default_rng(0)
X = rng.multivariate_normal([0, 0], [[1, 0.4], [0.4, 1]], 100)
y = X @ [2.0, 0.7] + rng.normal(0, 0.5, 100)
ridge, lasso = Ridge(alpha=130).fit(X, y), Lasso(alpha=1.2).fit(X, y)

figure, axes = plt.subplots(1, 2, figsize=(10, 5.2), num="geometry", layout="constrained")
plot_cost_surface(ridge, X, y, constraint=True, ax=axes[0]).set_title("Ridge")
plot_cost_surface(lasso, X, y, constraint=True, ax=axes[1]).set_title("Lasso")

# %% [markdown]
# **What to notice.** A penalised fit has the least loss of all weights with no more penalty, so it
# lies where a contour of the loss just touches that region. The circle is touched at a point like
# any other. The diamond is touched at a corner, where one weight is exactly zero.
#
# Next, every value of alpha, on ten measurements of diabetes patients.

# %%
diabetes = load_diabetes()
paths = {
    type(model).__name__: regularization_path(model, diabetes.data, diabetes.target)
    for model in (Ridge(), Lasso())
}
figure, axes = plt.subplots(1, 2, figsize=(11, 4.2), sharey=True, num="paths", layout="constrained")
for ax, (name, path) in zip(axes, paths.items(), strict=True):
    plot_regularization_path(path, feature_names=diabetes.feature_names, ax=ax).set_title(name)

# %% [markdown]
# **What to notice.** As alpha grows, ridge's weights fade together, and none stays at zero. The
# lasso's drop out one by one, and bmi is the last to go.
#
# A penalty is also minus the log of a prior: Gaussian for ridge, and Laplace for the lasso. The fit
# is the peak of the posterior. For ridge the whole posterior is Gaussian, so we can draw it.

# %%
noise, prior = 0.2, 0.7  # standard deviations
x = np.concatenate([rng.uniform(0, 0.35, 12), rng.uniform(0.75, 1, 8)])[:, None]
t = np.sin(2 * np.pi * x[:, 0]) + rng.normal(0, noise, len(x))
alpha = alpha_from_prior("gaussian", scale=prior, noise_variance=noise**2)
model = make_pipeline(GaussianBasis(12), Ridge(alpha)).fit(x, t)
belief = posterior(model, x, t, noise_variance=noise**2)

figure, (left, right) = plt.subplots(1, 2, figsize=(11, 4.2), num="priors", layout="constrained")
w = np.linspace(-2.5, 2.5, 401)
left.plot(w, stats.norm.pdf(w, scale=prior), color=COLORS[0], label="Gaussian (ridge)")
left.plot(w, stats.laplace.pdf(w, scale=prior / 2**0.5), color=COLORS[1], label="Laplace (lasso)")
left.set(title="Two priors of the same variance", xlabel="weight", ylabel="density")
left.legend(loc="upper left")

grid = np.linspace(0, 1, 201)[:, None]
new_point = belief.predict_interval(grid, level=0.95, noise=True)
mean_curve = belief.predict_interval(grid, level=0.95, noise=False)
right.fill_between(grid[:, 0], *new_point.T, color=COLORS[5], alpha=0.3, label="95% for a new y")
right.fill_between(grid[:, 0], *mean_curve.T, color=COLORS[5], alpha=0.6, label="95% for the curve")
right.plot(grid, model.predict(grid), color=COLORS[0], linewidth=2, label="ridge fit")
right.plot(grid, np.sin(2 * np.pi * grid), "--", color="black", label="truth")
right.scatter(x, t, s=16, color="black", zorder=3)
right.set(title="The posterior under the Gaussian prior", xlabel="x", ylabel="y")
right.legend(loc="lower left", fontsize="small")

# %% [markdown]
# **What to notice.** The Laplace prior has a sharp peak at zero and heavier tails: it expects most
# weights to be near nothing, and a few to be large. The bands are narrow near the data and widen in
# the gap, where only the prior speaks. The band for a new y is wider still, since it adds the
# noise.

# %% [markdown]
# ## Exercises
#
# Fill in each one. `check` tries it on a few cases, and gives a hint if it is wrong.


# %%
def ridge_weights(X, y, alpha):
    """The w that minimises |X w - y|^2 + alpha |w|^2."""
    ...


check(ridge_weights)


# %%
def least_alpha_for_zero(X, y):
    """The least alpha at which w = 0 minimises |X w + b - y|^2 / (2 N) + alpha sum|w|."""
    ...


check(least_alpha_for_zero)

# %%
plt.show()
