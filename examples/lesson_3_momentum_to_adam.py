# %% [markdown]
# # 3. From momentum to Adam, in a ravine
#
# **Question.** When the cost is steep in one direction and flat in another, the steep one limits
# the rate and the flat one sets the time. What do momentum and adaptive rates do about it?

# %%
import matplotlib.pyplot as plt
import numpy as np

from sklearn_linear_edu import LinearRegression
from sklearn_linear_edu.exercises import check
from sklearn_linear_edu.optimizers import Adam, Momentum, Nesterov
from sklearn_linear_edu.plotting import animate_descent, plot_cost_surface, plot_history

rng = np.random.default_rng(0)
X = rng.normal(0, 7, (60, 1))  # a wide feature makes the cost steep along its weight
y = 1.0 * X[:, 0] + 8 + rng.normal(0, 1.5, 60)
lowest = LinearRegression().fit(X, y).cost(X, y)


def descend(optimizer, rate):
    model = LinearRegression(
        optimizer=optimizer,
        learning_rate=rate,
        batch_size=None,
        max_iter=80,
        tol=None,
        keep_path="epoch",
    )
    return model.fit(X, y, coef_init=[-1.0])


runs = {
    "gradient descent": descend("gd", 0.047),
    "momentum": descend(Momentum(beta=0.7), 0.09),
    "Nesterov": descend(Nesterov(beta=0.7), 0.09),
    "Adagrad": descend("adagrad", 1.5),
    "RMSprop": descend("rmsprop", 0.35),
    "Adam": descend(Adam(beta1=0.7), 0.5),
}
trio = {name: runs[name] for name in ("gradient descent", "momentum", "Adam")}

figure, (left, right) = plt.subplots(1, 2, figsize=(11, 5.2), num="ravine", layout="constrained")
plot_cost_surface(trio, X, y, ax=left).set_title("One cost, three routes")
plot_history(trio | runs, "gap", minimum=lowest, ax=right).set_title("Distance from the minimum")

# %% [markdown]
# **What to notice.**
#
# - Gradient descent, near its largest stable rate, zigzags across the ravine and crawls along it.
# - Momentum averages the gradients. The zigzags cancel in the average, so it is stable at a rate
#   where gradient descent diverges, and its gap ends over a thousand times smaller. Nesterov's
#   form damps the early swings sooner.
# - Adagrad, RMSprop and Adam divide each weight's step by the size of its own gradients, so Adam
#   sets off along the diagonal, however unequal the two slopes are.
# - Adagrad's steps only ever shrink. RMSprop's do not, so at a constant rate it ends up hopping
#   about the minimum.
#
# Here is the race, beside the line that each point stands for. It plays in a notebook, and
# `race.save("race.gif")` writes it to a file.

# %%
race = animate_descent(trio, X, y, n_frames=24, interval=200)
race  # noqa: B018

# %% [markdown]
# ## Exercises
#
# Fill in each one. `check` tries it on a few cases, and gives a hint if it is wrong.


# %%
def momentum_step(w, M, g, rate, beta):
    """The new (w, M). M is the running average of the gradients g, and w steps against it."""
    ...


check(momentum_step)


# %%
def adam_step(w, M, S, g, t, rate):
    """The new (w, M, S) at step t, with beta1 = 0.9, beta2 = 0.999 and eps = 1e-8."""
    ...


check(adam_step)

# %%
plt.show()
