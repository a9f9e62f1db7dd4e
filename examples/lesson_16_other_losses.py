# %% [markdown]
# # 16. Other losses and penalties, and your own
#
# **The question.** One mistyped target can ruin a least-squares fit. Sometimes we want a cautious
# estimate and not the average one. What can we gain by changing the loss or the penalty, and what
# does it take to write a new one?

# %%
import matplotlib.pyplot as plt
import numpy as np

from sklearn_linear_edu import GeneralizedClassifier, GeneralizedRegressor
from sklearn_linear_edu.exercises import check
from sklearn_linear_edu.losses import Hinge, Huber, Logistic, Loss, Quantile, Squared, SquaredHinge
from sklearn_linear_edu.penalties import GroupLasso, Penalty
from sklearn_linear_edu.plotting import COLORS, plot_cost_surface

# %% [markdown]
# ## The loss decides what is predicted
#
# Take the five targets 1, 2, 3, 4 and 100, and a model that is just one number $z$. At the minimum,
# the rows' derivatives must add up to 0.
#
# - Under the squared loss, each derivative is the residual $r = z - y$. They add up to 0 at the
#   mean, 22. The one *outlier*, a value far from the others, has dragged the fit away from all the
#   rest.
# - Under the absolute loss $|r|$, each derivative is 1 or $-1$. They add up to 0 when as many rows
#   lie above $z$ as below it. That is the *median*, 3, however large the outlier is.
#
# So a row's derivative is its influence on the fit, and a loss resists outliers if its derivative
# is limited. *Huber's loss* is a parabola for small residuals, and goes on as a straight line
# beyond a size $\delta$:
#
# $$\text{loss} = \begin{cases} r^2 / 2 & \text{if } |r| \le \delta \\
# \delta \, |r| - \delta^2 / 2 & \text{otherwise} \end{cases}$$
#
# The *quantile loss* tilts the absolute loss. With a number $q$ between 0 and 1, it charges
# $q \, |r|$ if the prediction is too low, and $(1 - q) \, |r|$ if it is too high. The derivatives
# then balance when the fraction $q$ of the targets lies below the prediction.

# %%
targets, z = np.array([1, 2, 3, 4, 100]), np.linspace(0, 30, 3001)[:, None]
best = {
    "squared": z[((z - targets) ** 2).mean(axis=1).argmin(), 0],
    "absolute": z[np.abs(z - targets).mean(axis=1).argmin(), 0],
}
print(*(f"{name}: {value:g}" for name, value in best.items()), sep="\n")

# %% [markdown]
# `GeneralizedRegressor` takes the loss and the penalty as settings.
#
# **Predict.** Three of these 60 targets are far too low. Which of the lines will they move?

# %%
rng = np.random.default_rng(0)
X = np.sort(rng.uniform(0, 10, (60, 1)), axis=0)
y = 2 * X[:, 0] + 1 + rng.normal(0, 1.5, 60)
y[[-2, -5, -9]] -= 40

losses = {"squared": Squared(), "Huber, delta = 1": Huber(1.0), "quantile 0.9": Quantile(0.9)}
fits = {
    name: GeneralizedRegressor(loss=loss, penalty=None).fit(X, y) for name, loss in losses.items()
}

figure, axes = plt.subplots(1, 3, figsize=(12, 4), num="robust_losses", layout="constrained")
r = np.linspace(-3, 3, 240)
for (name, loss), color in zip(losses.items(), COLORS, strict=False):
    axes[0].plot(r, loss.value(r, 0 * r), color=color, label=name)
    axes[1].plot(r, loss.derivative(r, 0 * r), color=color)
    axes[2].plot(X, fits[name].predict(X), color=color)
axes[2].scatter(X, y, s=12, color="black")
axes[0].set(title="The loss", xlabel="residual z - y", ylabel="value")
axes[1].set(title="Its derivative", xlabel="residual z - y", ylabel="derivative")
axes[2].set(title="The fit", xlabel="x", ylabel="y")
figure.legend(loc="outside lower center", ncols=3)

# %% [markdown]
# Only the squared loss is turned by the outliers. Huber's line keeps a slope near the true 2, and
# the quantile line runs along the top of the points, with about 90% of them below it.
#
# ## Losses for two classes
#
# For classes it helps to look at the *margin* $m$. That is the score $z$ for a row of class 1, and
# $-z$ for a row of class 0, so it is positive when the row is on its correct side. The log loss is
# $\log(1 + e^{-m})$, which never quite reaches 0. The *hinge loss* is $\max(0, 1 - m)$, and the
# *squared hinge* is its square. They are exactly 0 for a row that is correct by a margin of 1.

# %%
figure, ax = plt.subplots(figsize=(6, 3.8), num="margins", layout="constrained")
m = np.linspace(-2, 3, 101)[:, None]
for loss, color in zip([Logistic(), Hinge(), SquaredHinge()], COLORS, strict=False):
    ax.plot(m, loss.value(m, np.ones_like(m)), color=color, label=type(loss).__name__)
ax.set(xlabel="margin m", ylabel="loss", ylim=(-0.1, 3.5))
ax.legend()

# %% [markdown]
# With an L2 penalty, the hinge loss gives the *support vector machine*. Only the rows near the
# boundary or on its wrong side affect its fit, and it gives no probabilities.
#
# **Predict.** We drop every row whose margin is above 1.1, and fit again. How far will the boundary
# move? (`alpha_scale="sum"` weighs the penalty against the sum of the losses and not their mean, so
# that the number of rows plays no part.)

# %%
points = rng.normal(size=(200, 2))
labels = points @ [2, 1] + rng.normal(0, 0.7, 200) > 0
svm = GeneralizedClassifier(alpha=1, loss="hinge", alpha_scale="sum")
on_all = svm.fit(points, labels).coef_[0].copy()
near = np.where(labels, 1, -1) * svm.decision_function(points) <= 1.1  # that method gives z
on_near = svm.fit(points[near], labels[near]).coef_[0]
print(f"All 200 rows: {on_all.round(3)}. Only {near.sum()} rows: {on_near.round(3)}.")

# %% [markdown]
# The boundary does not move at all, although most of the rows are gone. Their loss and their
# derivative were 0.
#
# ## A loss of your own
#
# An optimizer needs only a loss's value and its derivative in $z$. This one is a smooth relative of
# Huber's: $\sqrt{1 + r^2} - 1$. Before it trains, a fit compares your derivative with your value,
# as lesson 2's gradient check did.


# %%
class SoftAbsolute(Loss):
    def value(self, z, y):
        return np.sqrt(1 + (z - y) ** 2) - 1

    def derivative(self, z, y):
        return (z - y) / np.sqrt(1 + (z - y) ** 2)


class WithAMistake(SoftAbsolute):
    def derivative(self, z, y):
        return (z - y) / (1 + (z - y) ** 2)  # the square root is missing


own = GeneralizedRegressor(loss=SoftAbsolute(), penalty=None).fit(X, y)
print(f"The slope is {own.coef_[0]:.2f}.")
try:
    GeneralizedRegressor(loss=WithAMistake()).fit(X, y)
except ValueError as error:  # catch the error, so that the lesson can go on
    message = str(error)
    print(message)

# %% [markdown]
# ## Other penalties
#
# Some features belong together, such as the basis functions of one input. The *group lasso* keeps
# or drops each group as a whole. It penalises the length of each group's vector of weights $w_G$,
# times the square root of the group's size $n_G$:
#
# $$\lambda \sum_G \sqrt{n_G} \, \lVert w_G \rVert$$
#
# A length has a corner only where the whole vector is 0, so that is where the zeros appear.

# %%
features = rng.normal(size=(200, 6))
target = features @ [2, 0.2, -1, 0, 0, 0] + rng.normal(size=200)
for name, penalty in {"lasso": "l1", "groups": GroupLasso([0, 0, 0, 1, 1, 1])}.items():
    fits[name] = GeneralizedRegressor(alpha=0.4, penalty=penalty).fit(features, target)
    print(f"{name:>6}: {fits[name].coef_.round(2)}")

# %% [markdown]
# The lasso drops the weak second feature, and the group lasso keeps it for the sake of its group.
# Both drop the last three.
#
# A penalty of your own also needs two methods. One is its `value`, with a number for each weight.
# The other, `prox`, is lesson 14's proximal step: the $u$ that minimises
# $\text{step} \cdot \text{value}(u) + (u - w)^2 / 2$. The penalty below is $|w|$ up to a size of 1,
# and $(w^2 + 1) / 2$ beyond. So its proximal step is the soft threshold for small weights, and
# ridge's division for large ones.


# %%
class ReversedHuber(Penalty):
    def value(self, w):
        return np.where(np.abs(w) <= 1, np.abs(w), (w**2 + 1) / 2)

    def prox(self, w, step):
        soft = np.sign(w) * np.maximum(np.abs(w) - step, 0)
        return np.where(np.abs(w) <= 1 + step, soft, w / (1 + step))


features = rng.multivariate_normal([0, 0], [[1, 0.4], [0.4, 1]], 100)
target = features @ [3.0, 0.2] + rng.normal(0, 0.5, 100)
model = GeneralizedRegressor(alpha=1.0, penalty=ReversedHuber()).fit(features, target)

figure, ax = plt.subplots(figsize=(6, 5.4), num="own_penalty", layout="constrained")
plot_cost_surface(model, features, target, constraint=True, ax=ax).set_title("Our penalty's budget")

# %% [markdown]
# Its shape has the lasso's corners, and the fit sits on one of them.
#
# ## What to remember
#
# The loss decides what a model predicts and which rows influence it. The penalty decides which
# weights it prefers. You can change either without touching the optimizer, as long as both are
# convex.

# %% [markdown]
# ## Exercises
#
# Replace each `...` by your code. `check` tries it on a few inputs, and gives a hint if it is
# wrong.


# %%
class Expectile(Loss):
    """(z - y)^2 / 2, times 0.9 where the prediction z is too low, and times 0.1 elsewhere."""

    def value(self, z, y): ...

    def derivative(self, z, y): ...


check(Expectile)


# %%
class Lopsided(Penalty):
    """The L1 penalty, except that a negative weight costs three times as much."""

    def value(self, w): ...

    def prox(self, w, step): ...


check(Lopsided)

# %%
plt.show()
