# %% [markdown]
# # 2. Batch size, noise and Robbins-Monro schedules
#
# **Question.** A small batch gives many cheap, noisy steps in each pass over the data. What does
# the noise cost, and how do we get rid of it?

# %%
import matplotlib.pyplot as plt
import numpy as np

from sklearn_linear_edu import LinearRegression
from sklearn_linear_edu.analysis import compare
from sklearn_linear_edu.exercises import check
from sklearn_linear_edu.plotting import plot_history

rng = np.random.default_rng(0)
X = rng.normal(size=(400, 10))
y = X @ rng.normal(size=10) + rng.normal(size=400)

model = LinearRegression(
    optimizer="sgd", learning_rate=0.04, max_iter=200, tol=None, random_state=0
)
batches = compare(model, X, y, batch_size=[1, 20, 400])
schedules = compare(model, X, y, schedule=["constant", "robbins_monro", "inverse_time"])

figure, (left, right) = plt.subplots(
    1, 2, figsize=(11, 4.8), sharey=True, num="batches", layout="constrained"
)
plot_history(batches, "gap", ax=left).set_title("A constant rate")
plot_history(schedules, "gap", ax=right).set_title("One row in each batch")

# %% [markdown]
# **What to notice.**
#
# - After one epoch the smaller batches are ahead, since they have taken more steps.
# - At a constant rate they then stop improving. The weights jitter about the minimum, on a noise
#   floor that is higher for a smaller batch. The full batch of 400 has no floor, and overtakes
#   both.
# - Robbins and Monro's cure is a rate a(t) whose sum is infinite, so that it can go any distance,
#   and whose sum of squares is finite, so that the noise dies out. "robbins_monro" is t^-0.51, and
#   it goes far below the constant rate's floor.
# - "inverse_time", 1 / t, meets both conditions too. But they promise only that it arrives in the
#   end: here its steps shrink so fast that it is still the worst of the three after 200 epochs.
#
# Those curves have one point for each epoch. Here is a closer look, and a sweep of two settings.

# %%
updates = compare(model, X, y, batch_size=[1, 20], max_iter=3, keep_path="update")
both = compare(model, X, y, max_iter=60, learning_rate=[0.003, 0.01, 0.04], batch_size=[1, 20])

figure, (left, right) = plt.subplots(1, 2, figsize=(11, 4.8), num="updates", layout="constrained")
plot_history(updates, "gap", by="update", X=X, y=y, ax=left).set_title("Three epochs, step by step")
plot_history(both, "gap", ax=right).set_title("The rate and the batch size")

# %% [markdown]
# **What to notice.** With one row in each batch, many a step raises the cost: it is downhill only
# for that row. Step for step the batch of 20 does as well, with less noise, but each of its steps
# reads 20 rows. A lower rate lowers the floor just as a larger batch does, and slows the start.

# %% [markdown]
# ## Exercises
#
# Fill in each one. `check` tries it on a few cases, and gives a hint if it is wrong.


# %%
def sgd_epoch(A, y, w, rate, batch_size):
    """The weights after one pass over the rows, in order, on the loss (A w - y)^2 / 2.

    Each step uses the mean gradient of its batch. The last batch may be short.
    """
    ...


check(sgd_epoch)


# %%
def robbins_monro(power):
    """Whether the rates t^-power meet both of the conditions."""
    ...


check(robbins_monro)

# %%
plt.show()
