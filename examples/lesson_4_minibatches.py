# %% [markdown]
# # 4. Minibatches, noise and schedules
#
# **The question.** Each step of gradient descent reads every row. With a million rows, that is a
# lot of work for one small step. Can we step after reading only a few?

# %%
import matplotlib.pyplot as plt
import numpy as np

from sklearn_linear_edu import LinearRegression
from sklearn_linear_edu.analysis import compare, trace
from sklearn_linear_edu.exercises import check
from sklearn_linear_edu.plotting import plot_history

# %% [markdown]
# ## A gradient from a sample
#
# The gradient is a mean over the rows. A poll estimates a country's mean opinion from a few people,
# and in the same way we can estimate the gradient from a few rows. We shuffle the rows, cut them
# into *minibatches* of $B$ rows, and take one step for each batch. If $A_B$ and $y_B$ hold the
# batch's rows, the step is
#
# $$w \leftarrow w - a \, \frac{1}{B} A_B^\top (A_B w - y_B)$$
#
# This is *stochastic gradient descent*, or SGD. "Stochastic" means random. One epoch, a pass over
# all the rows, now holds $N / B$ steps and takes about as much arithmetic as one full step did. If
# the last batch is short, it takes the mean of the rows that it has.
#
# Take lesson 1's points $(1, 2)$ and $(3, 4)$ again, with $B = 1$, $a = 0.1$, and the slope $w$ and
# the intercept $b$ both 0.
#
# 1. The first row has the residual $-2$, so its gradient is $(-2 \cdot 1, -2)$. The step gives
#    $w = 0.2$ and $b = 0.2$.
# 2. The second row now has the prediction 0.8 and the residual $-3.2$. Its gradient is
#    $(-9.6, -3.2)$, and the step gives $w = 1.16$ and $b = 0.52$.

# %%
A, targets, w = np.array([[1.0, 1.0], [3.0, 1.0]]), np.array([2.0, 4.0]), np.zeros(2)
for row, target in zip(A, targets, strict=True):
    w = w - 0.1 * (row @ w - target) * row
print("By hand:", w)

in_order = LinearRegression(optimizer="sgd", batch_size=1, learning_rate=0.1, shuffle=False)
updates = trace(in_order, A[:, :1], targets, n_updates=2)
print(updates)

# %% [markdown]
# ## What small batches gain
#
# Here are 4,000 rows of ten correlated features, so the cost is a ravine. We race three batch
# sizes. To make that fair, each gets the same five epochs and its own best learning rate. Remember
# that `max_iter` counts epochs, not steps. `random_state` fixes the shuffling, so that you get the
# same figure.
#
# **Predict.** After five epochs, which is ahead: 5 exact steps, or 2,000 rough ones?

# %%
rng = np.random.default_rng(0)
X = rng.normal(size=(4000, 1)) + 0.5 * rng.normal(size=(4000, 10))
y = X @ rng.normal(size=10) + rng.normal(size=4000)

model = LinearRegression(optimizer="sgd", tol=None, random_state=0)
race = compare(model, X, y, max_iter=5, batch_size=[10, 400, 4000], tune="learning_rate")

figure, ax = plt.subplots(figsize=(6.4, 4.8), num="batches", layout="constrained")
plot_history(race, "gap", ax=ax).set_title("Five epochs, each at its best rate")

# %% [markdown]
# Batches of 10 end with a cost gap over a hundred times smaller than that of the full batch. Far
# from the minimum, almost every row agrees on the way downhill, so reading all of them is a waste.
#
# ## What they lose
#
# To see what happens later in a run, we switch to an easier problem with no ravine: 400 rows of
# uncorrelated features. This figure is no race. It varies the batch size and the rate one at a
# time, and keeps each rate constant.

# %%
X = rng.normal(size=(400, 10))
y = X @ rng.normal(size=10) + rng.normal(size=400)
floors = compare(model, X, y, max_iter=100, batch_size=[2, 20], learning_rate=[0.01, 0.04])

figure, ax = plt.subplots(figsize=(6.4, 4.8), num="noise_floor", layout="constrained")
plot_history(floors, "gap", ax=ax).set_title("Constant rates")

# %% [markdown]
# Every run stops improving, and then jitters at some height, which is called its *noise floor*.
#
# The reason is that the rows disagree near the minimum. Their gradients add up to 0 there, but
# those of one batch do not, so each step kicks the weights away again. You can lower the floor by a
# smaller rate or a larger batch, and both make the start slower.
#
# ## Schedules
#
# To get a fast start and a low floor, we let the rate fall as we go. A *schedule* gives the rate
# $a_t$ for step number $t$. It must not fall too slowly or too quickly, and Robbins and Monro found
# the conditions in 1951:
#
# $$\sum_{t=1}^\infty a_t = \infty, \qquad \sum_{t=1}^\infty a_t^2 < \infty$$
#
# The first lets the steps add up to any distance, so that they can reach the minimum from any
# start. The second makes the noise die out. A constant rate fails the second, and $a / t^2$ fails
# the first. The package has two schedules that meet both: `"inverse_time"` is $a / t$, and
# `"robbins_monro"` is $a / t^{0.51}$. In each, $a$ is `learning_rate`.
#
# **Predict.** The conditions hold for $a / t$ whatever $a$ is. Does the choice of $a$ matter, then?
# (`set_params` changes the settings of a model that we already have.)

# %%
model.set_params(batch_size=10, max_iter=100)
schedules = ["constant", "robbins_monro", "inverse_time"]
tuned = compare(model, X, y, schedule=schedules, tune="learning_rate")
starts = compare(model, X, y, schedule="inverse_time", learning_rate=[0.04, 0.4, 4])

figure, (left, right) = plt.subplots(1, 2, figsize=(11, 4.8), num="schedules", layout="constrained")
plot_history(tuned, "gap", ax=left).set_title("Batches of 10, each schedule at its best rate")
plot_history(starts, "gap", ax=right).set_title("Batches of 10, the schedule a / t")

# %% [markdown]
# It matters a great deal. The conditions promise only that a run arrives in the end. Our 4,000
# terms of $1/t$ add up to only about 9, so with $a = 0.04$ the steps have become tiny long before
# the weights are near the minimum. With $a = 4$ the first few steps overshoot, but the rate soon
# falls into the stable range, and the run ends far lower.
#
# On the left, each schedule has its best $a$, and both falling schedules end below the constant
# rate.
#
# If you would sooner not choose, leave `learning_rate` and `schedule` at their defaults. The
# package then keeps the rate constant until the cost levels off, and halves it each time that
# happens.
#
# ## What to remember
#
# A minibatch gives a cheap and noisy estimate of the gradient. Many noisy steps beat a few exact
# ones at first, but at a constant rate they stop at a noise floor. A falling rate removes the
# floor, if it starts high enough.

# %% [markdown]
# ## Exercises
#
# Replace each `...` by your code. `check` tries it on a few inputs, and gives a hint if it is
# wrong.


# %%
def sgd_epoch(A, y, w, rate, batch_size):
    """The weights after one epoch of SGD on the rows in order. The last batch may be short."""
    ...


check(sgd_epoch)


# %%
def robbins_monro(power):
    """True if the rates t^-power meet both of Robbins and Monro's conditions, and else False."""
    ...


check(robbins_monro)

# %%
plt.show()
