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
from sklearn_linear_edu.plotting import plot_history

rng = np.random.default_rng(0)
X = rng.normal(size=(400, 10))
y = X @ rng.normal(size=10) + rng.normal(size=400)
lowest = LinearRegression().fit(X, y).cost(X, y)

model = LinearRegression(
    optimizer="sgd", learning_rate=0.04, max_iter=200, tol=None, random_state=0
)
batches = compare(model, X, y, batch_size=[1, 20, 400])
schedules = compare(model, X, y, schedule=["constant", "robbins_monro", "inverse_time"])

figure, (left, right) = plt.subplots(
    1, 2, figsize=(11, 4.4), sharey=True, num="batches", layout="constrained"
)
plot_history(batches, "gap", minimum=lowest, ax=left).set_title("A constant rate")
plot_history(schedules, "gap", minimum=lowest, ax=right).set_title("One row in each batch")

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

# %%
plt.show()
