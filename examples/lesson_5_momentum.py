# %% [markdown]
# # 5. Momentum
#
# **The question.** In a ravine, gradient descent wastes its steps on zigzags from wall to wall, and
# creeps along the floor. Can it learn from its last few steps which way really leads down?

# %%
import matplotlib.pyplot as plt
import numpy as np

from sklearn_linear_edu import LinearRegression
from sklearn_linear_edu.analysis import compare, trace
from sklearn_linear_edu.exercises import check
from sklearn_linear_edu.plotting import (
    animate_descent,
    plot_convergence_map,
    plot_cost_surface,
    plot_history,
)

# %% [markdown]
# ## Averaging the gradients
#
# Across the ravine, the gradient changes its sign at every step. Along the floor it is small, but
# always points the same way. If we average the recent gradients, the first part cancels and the
# second remains.
#
# *Momentum* keeps such a running average $M$, which starts at 0, and steps along it in place of the
# gradient $g$:
#
# $$M \leftarrow \beta M + (1 - \beta) \, g, \qquad w \leftarrow w - a M$$
#
# The number $\beta$, between 0 and 1, is the fraction of the old average that is kept. The usual
# value is 0.9, which averages over about the last $1 / (1 - \beta) = 10$ gradients. With
# $\beta = 0$ we are back at gradient descent. A formula like this, which turns gradients into
# steps, is called an *update rule*, and $M$ is the rule's *state*.
#
# Try it with $\beta = 0.9$ on two kinds of gradient.
#
# - If $g$ is always 1, then $M$ is 0.1, 0.19, 0.271 and so on, and approaches 1.
# - If $g$ alternates between 1 and $-1$, then $M$ is 0.1, $-0.01$, 0.091 and so on. It ends up
#   alternating too, with the size $(1 - \beta) / (1 + \beta) = 1/19$.

# %%
averages = {}
for name, gradients in {"steady": [1, 1] * 50, "alternating": [1, -1] * 50}.items():
    M, averages[name] = 0.0, []
    for g in gradients:
        M = 0.9 * M + 0.1 * g
        averages[name].append(M)
    print(f"{name}: {np.round(averages[name][:3], 3)} ... {M:.4f}")

# %% [markdown]
# So the zigzag is damped 19 times, and the steady part not at all. That lets us use a rate up to 19
# times as large before the zigzag grows, and it is this larger rate that makes momentum fast along
# the floor. With $L$ the largest curvature, lesson 3's limit for a stable run becomes
#
# $$a < \frac{2}{L} \cdot \frac{1 + \beta}{1 - \beta}$$
#
# Here are the first steps on lesson 1's two points. Check that the first $M$ is a tenth of the
# gradient. `batch_size=None` means all rows in each step, since the package would otherwise give
# this rule batches of 32.

# %%
by_hand = LinearRegression(optimizer="momentum", learning_rate=0.5, batch_size=None)
updates = trace(by_hand, [[1], [3]], [2, 4], n_updates=2)
print(updates)
print("The last M:", updates[-1].state["M"])  # a trace is also a list, with a record for each step

# %% [markdown]
# Some books, and the library PyTorch, leave out the factor $1 - \beta$. Their steps are the same as
# ours if their rate is ours times $1 - \beta$.
#
# ## Nesterov's momentum
#
# An average lags behind. It still points forwards when the weights have passed the minimum, so they
# swing to and fro like a ball in a bowl. *Nesterov's momentum* keeps the same $M$, but gives the
# newest gradient a second say in the step, so it brakes sooner. The drawback is a lower limit on
# its rate.
#
# $$w \leftarrow w - a \, (\beta M + (1 - \beta) \, g)$$
#
# ## A race
#
# We make a ravine on purpose, from a feature that is not standardised. All three rules get the same
# start, which `coef_init` sets to $w = -1$. They also get all rows in each step, 100 steps, and the
# rate that is best for each. Both kinds of momentum have $\beta = 0.9$.
#
# **Predict.** Which rule will have the highest rate? Which will end lowest?

# %%
rng = np.random.default_rng(0)
X = rng.normal(0, 10, (60, 1))
y = X[:, 0] + 8 + rng.normal(0, 1.5, 60)

model = LinearRegression(batch_size=None, max_iter=100, tol=None, keep_path="epoch")
rules = ["gd", "momentum", "nesterov"]
runs = compare(model, X, y, coef_init=[-1], optimizer=rules, tune="learning_rate")

figure, axes = plt.subplot_mosaic(
    "ABC;DDD", figsize=(11, 8.5), num="momentum", layout="constrained"
)
for key, rule in zip("ABC", rules, strict=True):
    plot_cost_surface(runs[f"optimizer={rule}"], X, y, ax=axes[key])
plot_history(runs, "gap", ax=axes["D"]).set_title("100 steps on all rows, each at its best rate")

# %% [markdown]
# Gradient descent is held to a small rate by the steep walls, and is still short of the minimum.
# Momentum has the highest rate, over ten times as large in our convention, and ends with a gap over
# ten times smaller. But its cost does not fall at every step, because it swings past the minimum.
# Nesterov's form swings less, and ends lowest.
#
# The animation shows the same race, beside the line that each point stands for.

# %%
race = animate_descent(runs, X, y, n_frames=24, interval=200)
race  # noqa: B018 (a notebook plays it)

# %% [markdown]
# ## How much momentum?
#
# We now have two numbers to choose. The map below has one run of 100 steps for each pair of them,
# coloured by its final cost gap. `optimizer__beta` is the way to name the setting `beta` of the
# `optimizer`.
#
# **Predict.** Is more momentum always better?

# %%
rates = [float(f"{rate:.2g}") for rate in np.geomspace(0.003, 3, 22)]
betas = [0, 0.2, 0.4, 0.6, 0.7, 0.8, 0.9, 0.95]

figure, ax = plt.subplots(figsize=(8, 4.8), num="map", layout="constrained")
plot_convergence_map(
    model,
    X,
    y,
    coef_init=[-1],
    optimizer="momentum",
    learning_rate=rates,
    optimizer__beta=betas,
    ax=ax,
).set_title("Momentum: 100 steps on all rows")

# %% [markdown]
# - The bottom row is gradient descent. The edge of the grey region, where runs diverge, moves to
#   the right as $\beta$ grows, as the formula says.
# - Going straight up at a small rate gains next to nothing. Momentum helps only if you raise the
#   rate too.
# - The best run has $\beta = 0.7$. With more momentum the swings die out too slowly: at best they
#   shrink by the factor $\sqrt\beta$ in each step.
#
# The best $\beta$ grows with the condition number. With both numbers at their best, the steps that
# momentum needs grow only as the square root of the condition number. If that is near 1, as it was
# after standardising in lesson 3, momentum has nothing to fix, and 0.9 makes it slower than
# gradient descent.
#
# ## What to remember
#
# Momentum steps along an average of the gradients. Zigzags cancel in the average, so it can use a
# larger rate, and gets along a ravine sooner. Too much of it makes the weights swing.

# %% [markdown]
# ## Exercises
#
# Replace each `...` by your code. `check` tries it on a few inputs, and gives a hint if it is
# wrong.


# %%
def momentum_step(w, M, g, rate, beta):
    """The pair (w, M) after one step of momentum with the gradient g."""
    ...


check(momentum_step)


# %%
def momentum_after(X, y, n):
    """Use trace to find M after n steps of momentum on all rows, at the learning rate 0.1."""
    ...


check(momentum_after)

# %%
plt.show()
