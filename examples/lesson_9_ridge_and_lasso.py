# %% [markdown]
# # 9. Penalties: ridge, the lasso and the elastic net
#
# **The question.** The overfitted curve of lesson 7 had huge weights. What happens if we make the
# fit pay for large weights? And can a fit decide by itself which features to leave out?

# %%
import matplotlib.pyplot as plt
import numpy as np
from sklearn.datasets import load_wine
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from sklearn_linear_edu import ElasticNet, Lasso, Ridge
from sklearn_linear_edu.analysis import regularization_path
from sklearn_linear_edu.basis import GaussianBasis
from sklearn_linear_edu.exercises import check
from sklearn_linear_edu.plotting import (
    COLORS,
    plot_cost_surface,
    plot_fit,
    plot_regularization_path,
)

# %% [markdown]
# ## Ridge regression
#
# We add a *penalty* to the cost, which grows with the size of the weights. This is also called
# *regularisation*. *Ridge regression* uses the sum of their squares, known as the *L2 penalty*:
#
# $$J(w, b) = \frac{1}{2N} \lVert X w + b - y \rVert^2 + \frac{\lambda}{2} \sum_j w_j^2$$
#
# The hyperparameter $\lambda \ge 0$ sets the penalty's strength. The intercept $b$ is not
# penalised, because adding 100 to every target should only move the fit up by 100. So from now on
# we keep it apart from $w$ again.
#
# The penalty adds $\lambda w$ to the gradient. With $g$ the gradient of the mean loss, a step
# becomes $w \leftarrow (1 - a \lambda) \, w - a g$. Each step first shrinks the weights a little,
# so this penalty is also called *weight decay*. Without an intercept, setting the gradient to 0
# gives
#
# $$(X^\top X + N \lambda I) \, w = X^\top y$$
#
# For $\lambda > 0$ this matrix always has an inverse, so ridge has exactly one answer, even for
# collinear features.
#
# The package calls the strength `alpha`, and follows scikit-learn in its scale. For `Ridge`,
# `alpha` is $N \lambda$. For `Lasso` and `ElasticNet` below, it is $\lambda$ itself.
#
# **Predict.** Here are lesson 7's 18 basis functions again. What will a small penalty do to the
# curve, and what a large one?

# %%
rng = np.random.default_rng(0)
x = np.linspace(0, 1, 20)[:, None]
wave = np.sin(2 * np.pi * x[:, 0]) + rng.normal(0, 0.3, 20)

figure, axes = plt.subplots(1, 3, figsize=(12, 4.4), num="ridge", layout="constrained")
smoothed = {}
for ax, alpha in zip(axes, [0, 0.1, 30], strict=True):
    smoothed[alpha] = make_pipeline(GaussianBasis(18, width=0.15), Ridge(alpha)).fit(x, wave)
    largest = np.abs(smoothed[alpha][-1].coef_).max()
    plot_fit(smoothed[alpha], x, wave, ax=ax).set_title(
        f"alpha = {alpha}: weights up to {largest:,.2f}"
    )

# %% [markdown]
# A small penalty removes the wiggles, and leaves a curve near the sine wave. A large one flattens
# the wave too. In the words of lesson 8, the penalty lowers the variance and adds bias, so we
# choose `alpha` by cross-validation.
#
# A penalty treats all weights alike, but a weight's size depends on its feature's unit: measure in
# kilometres, not metres, and the weight is 1,000 times as large. So standardise the features first,
# unless they already share a scale, as basis functions do.
#
# ## The lasso
#
# The *lasso* uses the *L1 penalty*, $\lambda \sum_j |w_j|$. That looks like a small change, but it
# sets some weights to exactly 0, and so selects features.
#
# To see why, take a single weight whose mean loss is $(w - 2)^2 / 2$, so that it would like to be
# 2.
#
# - Under ridge, the derivative is $w - 2 + \lambda w$, which is 0 at $w = 2 / (1 + \lambda)$. That
#   is never 0.
# - Under the lasso, the derivative for $w > 0$ is $w - 2 + \lambda$, which is 0 at
#   $w = 2 - \lambda$. For $\lambda \ge 2$ the cost rises on both sides of 0, so the minimum is
#   exactly 0.
#
# The slope of the L2 penalty fades as the weight nears 0, and that of the L1 penalty does not.

# %%
w = np.linspace(-1, 3, 4001)
by_search = {}
for strength in [0.5, 1, 3]:
    ridge_cost = (w - 2) ** 2 / 2 + strength * w**2 / 2
    lasso_cost = (w - 2) ** 2 / 2 + strength * np.abs(w)
    by_search[strength] = w[ridge_cost.argmin()], w[lasso_cost.argmin()]
    print("lambda = {}: ridge {:.2f}, lasso {:.2f}".format(strength, *by_search[strength]))

# %% [markdown]
# With two weights there is a picture. Think of the penalty as a budget. Ridge may use any weights
# inside a circle, and the lasso any inside a diamond. Each takes the point of least loss within its
# budget, where a contour of the loss just touches the shape. The penalised fit is such a point,
# because any weights with no more penalty and less loss would have had a lower cost. A larger
# $\lambda$ is a smaller budget. The diamond's corners stick out, so the best point is often a
# corner, where a weight is exactly 0.

# %%
X = rng.multivariate_normal([0, 0], [[1, 0.4], [0.4, 1]], 100)
y = X @ [2.0, 0.6] + rng.normal(0, 0.5, 100)
ridge, lasso = Ridge(alpha=130).fit(X, y), Lasso(alpha=1.3).fit(X, y)  # both have lambda = 1.3

figure, axes = plt.subplots(1, 2, figsize=(10, 5.2), num="geometry", layout="constrained")
plot_cost_surface(ridge, X, y, constraint=True, ax=axes[0]).set_title("Ridge")
plot_cost_surface(lasso, X, y, constraint=True, ax=axes[1]).set_title("Lasso")

# %% [markdown]
# ## Every strength at once
#
# A *regularisation path* shows each weight as a function of `alpha`. Here we predict the alcohol
# content of 178 wines from 12 other standardised measurements.
#
# **Predict.** How will the two panels differ as `alpha` grows?

# %%
wine = load_wine()
measurements, alcohol = StandardScaler().fit_transform(wine.data[:, 1:]), wine.data[:, 0]

figure, axes = plt.subplots(2, 1, figsize=(9, 7.5), num="paths", layout="constrained")
paths = {}
for ax, (name, model) in zip(axes, {"Ridge": Ridge(), "Lasso": Lasso()}.items(), strict=True):
    paths[name] = regularization_path(model, measurements, alcohol)
    plot_regularization_path(paths[name], feature_names=wine.feature_names[1:], top=12, ax=ax)
    ax.set_title(name)

# %% [markdown]
# Ridge's weights fade together, and none stays at 0. The lasso's drop out one after another, and
# proline is the last to go.
#
# ## The elastic net
#
# The lasso has a weakness. If several features are nearly copies of each other, the L1 penalty is
# the same however a weight is shared among them, since $|3| + |0| = |1.5| + |1.5|$. So the noise
# decides. The L2 penalty prefers equal shares, since $1.5^2 + 1.5^2$ is half of $3^2 + 0^2$. The
# *elastic net* mixes the two, with a fraction $\rho$ of L1 that the package calls `l1_ratio`:
#
# $$\lambda \sum_j \left( \rho \, |w_j| + (1 - \rho) \, \frac{w_j^2}{2} \right)$$
#
# We fit both to eight data sets from one source. Each has three near copies of a useful feature,
# and one useless feature. Both models get the same L1 strength, $\lambda \rho = 0.2$.

# %%
weights = {"Lasso": [], "Elastic net": []}
for _ in range(8):
    signal = rng.normal(size=(200, 1))
    X = np.hstack([signal + rng.normal(0, 0.02, (200, 3)), rng.normal(size=(200, 1))])
    y = 3 * signal[:, 0] + rng.normal(0, 1, 200)
    weights["Lasso"].append(Lasso(alpha=0.2).fit(X, y).coef_)
    weights["Elastic net"].append(ElasticNet(alpha=0.4, l1_ratio=0.5).fit(X, y).coef_)

figure, axes = plt.subplots(1, 2, figsize=(11, 4), sharey=True, num="copies", layout="constrained")
for ax, (title, found) in zip(axes, weights.items(), strict=True):
    for j, name in enumerate(["copy 1", "copy 2", "copy 3"]):
        ax.bar(
            np.arange(1, 9) + 0.25 * (j - 1),
            np.array(found)[:, j],
            0.25,
            color=COLORS[j],
            label=name,
        )
    ax.set(title=title, xlabel="data set", ylabel="weight")
    print(f"{title}: the useless feature's weights are {np.array(found)[:, 3].tolist()}")
axes[1].legend()

# %% [markdown]
# The lasso shares the weight unevenly, and favours a different copy from one data set to the next.
# The elastic net shares it evenly every time, and still drops the useless feature. So if the lasso
# drops a feature, that does not show that the feature is useless.
#
# ## What to remember
#
# A penalty trades variance for bias. Ridge shrinks all weights, the lasso sets some to exactly 0,
# and the elastic net does that too while it shares weight among similar features. Standardise
# first, and choose the strength by cross-validation.

# %% [markdown]
# ## Exercises
#
# Replace each `...` by your code. `check` tries it on a few inputs, and gives a hint if it is
# wrong.


# %%
def ridge_weights(X, y, alpha):
    """The w that minimises |X w - y|^2 + alpha |w|^2. There is no intercept."""
    ...


check(ridge_weights)


# %%
def ridge_step(X, y, w, b, rate, strength):
    """(w, b) after one gradient step on the cost of ridge regression, with lambda = strength."""
    ...


check(ridge_step)


# %%
def surviving_features(X, y, alpha):
    """The positions of the features that Lasso(alpha) keeps, once X has been standardised."""
    ...


check(surviving_features)

# %%
plt.show()
