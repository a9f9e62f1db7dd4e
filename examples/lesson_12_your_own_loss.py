# %% [markdown]
# # 12. Your own loss and penalty
#
# **Question.** A model is a loss and a penalty. What does it take to change either?
#
# A loss is two methods: its value at a score z and a target y, and its derivative in z. This one is
# like the squared loss near zero, and like the absolute error far away.

# %%
import matplotlib.pyplot as plt
import numpy as np

from sklearn_linear_edu import GeneralizedRegressor
from sklearn_linear_edu.analysis import regularization_path
from sklearn_linear_edu.exercises import check
from sklearn_linear_edu.losses import Loss, Squared
from sklearn_linear_edu.penalties import Penalty
from sklearn_linear_edu.plotting import COLORS, plot_cost_surface, plot_regularization_path


class SoftAbsolute(Loss):
    def value(self, z, y):
        return np.sqrt(1 + (z - y) ** 2) - 1

    def derivative(self, z, y):
        return (z - y) / np.sqrt(1 + (z - y) ** 2)


rng = np.random.default_rng(0)
X = np.sort(rng.uniform(0, 10, (40, 1)), axis=0)
y = 2 * X[:, 0] + 1 + rng.normal(0, 1, 40)
y[[-2, -4, -7]] -= 25  # three outliers

losses = {"squared": Squared(), "soft absolute": SoftAbsolute()}
fits = {k: GeneralizedRegressor(loss=loss, penalty=None).fit(X, y) for k, loss in losses.items()}

figure, axes = plt.subplots(1, 3, figsize=(12, 4), num="own_loss", layout="constrained")
error = np.linspace(-4, 4, 161)
for (name, loss), color in zip(losses.items(), COLORS, strict=False):
    axes[0].plot(error, loss.value(error, 0), color=color, label=name)
    axes[1].plot(error, loss.derivative(error, 0), color=color)
    axes[2].plot(X, fits[name].predict(X), color=color)
axes[2].scatter(X, y, s=12, color="black")
axes[0].set(title="The loss", xlabel="error z - y", ylabel="value")
axes[1].set(title="A row's pull", xlabel="error z - y", ylabel="derivative")
axes[2].set(title="The fit", xlabel="x", ylabel="y")
figure.legend(loc="outside lower center", ncols=2)

# %% [markdown]
# **What to notice.** The derivative is how hard a row pulls. Under the squared loss it has no
# limit, so three outliers turn the line. Under ours no row pulls harder than 1.
#
# Before it trains, a fit holds your derivative against your value, and names a slip.


# %%
class Slipped(SoftAbsolute):
    def derivative(self, z, y):
        return (z - y) / (1 + (z - y) ** 2)  # the root is missing


try:
    GeneralizedRegressor(loss=Slipped()).fit(X, y)
except ValueError as refusal:
    print(message := str(refusal))

# %% [markdown]
# A penalty is two methods too: its value, and its proximal step, which is the u that minimises
# step * value(u) + (u - w)^2 / 2. This one is L1 for a weight up to 1, and grows as a square from
# there. So its step is the soft threshold for small weights, and a division for large ones.


# %%
class ReversedHuber(Penalty):
    def value(self, w):
        return np.where(np.abs(w) <= 1, np.abs(w), (w**2 + 1) / 2)

    def prox(self, w, step):
        soft = np.sign(w) * np.maximum(np.abs(w) - step, 0)
        return np.where(np.abs(w) <= 1 + step, soft, w / (1 + step))


X = rng.multivariate_normal([0, 0], [[1, 0.4], [0.4, 1]], 100)
y = X @ [3.0, 0.3] + rng.normal(0, 0.5, 100)
model = GeneralizedRegressor(alpha=0.9, penalty=ReversedHuber()).fit(X, y)
path = regularization_path(model, X, y)

figure, (left, right) = plt.subplots(1, 2, figsize=(11, 5), num="own_penalty", layout="constrained")
plot_cost_surface(model, X, y, constraint=True, ax=left).set_title("Corners, and round shoulders")
plot_regularization_path(path, ax=right).set_title("The path")

# %% [markdown]
# **What to notice.** The corners set small weights to exactly zero, as the lasso's do, and large
# weights shrink as ridge's do. The optimizers, the paths and the plots needed no change.

# %% [markdown]
# ## Exercises
#
# Fill in each one. `check` tries it on a few cases, and gives a hint if it is wrong.


# %%
class Expectile(Loss):
    """(z - y)^2 / 2, times 0.9 where the prediction z is too low, and times 0.1 elsewhere."""

    def value(self, z, y): ...

    def derivative(self, z, y): ...


check(Expectile)


# %%
class Lopsided(Penalty):
    """L1, except that a negative weight costs three times as much."""

    def value(self, w): ...

    def prox(self, w, step): ...


check(Lopsided)

# %%
plt.show()
