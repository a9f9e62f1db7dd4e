# %% [markdown]
# # 6. Adagrad, RMSprop, Adam, and a rule of your own
#
# **The question.** One learning rate cannot suit both a steep weight and a flat one. What if each
# weight had its own?

# %%
import matplotlib.pyplot as plt
import numpy as np

from sklearn_linear_edu import LinearRegression
from sklearn_linear_edu.analysis import compare, trace
from sklearn_linear_edu.exercises import check
from sklearn_linear_edu.optimizers import UpdateRule
from sklearn_linear_edu.plotting import COLORS, plot_cost_surface, plot_history

# %% [markdown]
# ## Dividing by the gradient's size
#
# A weight in a steep direction has large gradients and needs a small rate, and one in a flat
# direction has small gradients and needs a large rate. So we divide each weight's step by the
# typical size of its own past gradients. In the formulas below, every operation works on each
# weight separately, and every state starts at 0.
#
# *Adagrad* adds up the squared gradients in a state $S$:
#
# $$S \leftarrow S + g^2, \qquad w \leftarrow w - a \, \frac{g}{\sqrt{S + \epsilon}}$$
#
# The tiny number $\epsilon = 10^{-8}$ only prevents a division by 0. $S$ can only grow, so the rate
# $a / \sqrt{S}$ can only fall. That is a built-in schedule, but large gradients at the start slow
# the rule down for ever.
#
# *RMSprop* therefore forgets. It replaces the sum by a running average like momentum's, usually
# with $\gamma = 0.9$:
#
# $$S \leftarrow \gamma S + (1 - \gamma) \, g^2, \qquad
# w \leftarrow w - a \, \frac{g}{\sqrt{S + \epsilon}}$$
#
# *Adam* joins RMSprop and momentum, usually with $\beta_1 = 0.9$ and $\beta_2 = 0.999$:
#
# $$M \leftarrow \beta_1 M + (1 - \beta_1) \, g, \qquad
# S \leftarrow \beta_2 S + (1 - \beta_2) \, g^2$$
#
# Both averages start at 0, so at first they are too small. If $g$ were constant, $M$ would be only
# $(1 - \beta_1^t) \, g$ after $t$ steps. Adam divides by that factor, which is called *bias
# correction*, and then steps:
#
# $$\hat M = \frac{M}{1 - \beta_1^t}, \qquad \hat S = \frac{S}{1 - \beta_2^t}, \qquad
# w \leftarrow w - a \, \frac{\hat M}{\sqrt{\hat S} + \epsilon}$$
#
# ## Adam's first step by hand
#
# On lesson 1's two points, the first gradient was $(-7, -3)$. So $M = (-0.7, -0.3)$ and
# $S = (0.049, 0.009)$. The correction turns these back into $\hat M = (-7, -3)$ and
# $\hat S = (49, 9)$.
#
# **Predict.** With $a = 0.1$, how far does each of the two weights move?

# %%
g = np.array([-7.0, -3.0])
M, S = 0.1 * g, 0.001 * g**2
first_step = -0.1 * (M / (1 - 0.9)) / (np.sqrt(S / (1 - 0.999)) + 1e-8)
print("By hand:", first_step.round(6))

adam = LinearRegression(optimizer="adam", learning_rate=0.1, batch_size=None)
updates = trace(adam, [[1], [3]], [2, 4], n_updates=60)
print(updates[:2])

# %% [markdown]
# Both move by 0.1, although one gradient is over twice the other. The gradient's size cancels. So
# for these rules the learning rate is a distance. Adam and Adagrad move a weight by about that much
# at most. RMSprop has no bias correction, and can move it about three times as far.
#
# From the trace's records we can draw the states over time.

# %%
t = np.array([update.t for update in updates])
gradient = np.array([update.gradient[0] for update in updates])
M_hat = np.array([update.state["M"][0] for update in updates]) / (1 - 0.9**t)
S_hat = np.array([update.state["S"][0] for update in updates]) / (1 - 0.999**t)

figure, ax = plt.subplots(figsize=(7, 4), num="moments", layout="constrained")
ax.plot(t, gradient, color="0.4", label="the gradient $g$")
ax.plot(t, M_hat, color=COLORS[0], label=r"its average $\hat M$")
ax.plot(t, np.sqrt(S_hat), color=COLORS[1], label=r"its typical size $\sqrt{\hat S}$")
ax.axhline(0, color="black", linewidth=0.6)
ax.set(title="Adam's states for the slope", xlabel="step t", ylabel="value")
ax.legend()

# %% [markdown]
# $\hat M$ follows the gradient with a delay. $\hat S$ has a far longer memory, so it stays large
# after the gradient has shrunk, and the steps then become small.
#
# ## A race
#
# This race is in lesson 5's ravine, which runs along an axis. Each rule gets the same start, all
# rows in each step, 100 steps, its usual constants, and its own best rate.

# %%
rng = np.random.default_rng(0)
X = rng.normal(0, 10, (60, 1))
y = X[:, 0] + 8 + rng.normal(0, 1.5, 60)

model = LinearRegression(batch_size=None, max_iter=100, tol=None, keep_path="epoch")
rules = ["gd", "nesterov", "adam", "adagrad", "rmsprop"]
runs = compare(model, X, y, coef_init=[-1], optimizer=rules, tune="learning_rate")

figure, (left, right) = plt.subplots(1, 2, figsize=(11, 5.6), num="ravine", layout="constrained")
first_three = {rule: runs[f"optimizer={rule}"] for rule in rules[:3]}
plot_cost_surface(first_three, X, y, ax=left).set_title("Three paths down one ravine")
plot_history(runs, "gap", ax=right).set_title("100 steps on all rows, each at its best rate")

# %% [markdown]
# All three new rules beat gradient descent. Adagrad even reaches the minimum to the last digit that
# the computer stores, because a rate for each weight undoes this ravine as standardising would.
# RMSprop's curve has a spike near the end. As its gradients shrink, so does $S$, so its steps stay
# long and it jumps away from the minimum again.
#
# ## A rule of your own
#
# To write a rule, you write a Python *class*, which is a bundle of values and functions.
# `class SignMomentum(UpdateRule)` starts from everything that the package's `UpdateRule` can do,
# and we add two things.
#
# - `state` names the rule's states, in a tuple. A tuple of one item is written with a comma, as in
#   `("M",)`.
# - `step` gets the gradient, a tuple of the states, and the step's number. Its first argument,
#   `self`, is the rule itself, and you can ignore it. It returns a direction, a scale, and a tuple
#   of the new states.
#
# The package then subtracts `learning_rate * scale * direction` from the weights. For Adam, the
# direction is $\hat M$ and the scale is $1 / (\sqrt{\hat S} + \epsilon)$. Our rule keeps only the
# sign of momentum's average, so that every weight moves by exactly the rate.


# %%
class SignMomentum(UpdateRule):
    state = ("M",)

    def step(self, g, state, t):
        (M,) = state
        M = 0.9 * M + 0.1 * g
        return np.sign(M), 1.0, (M,)


# %% [markdown]
# **Predict.** We enter it in a second race. This time two standardised features are strongly
# correlated, so the ravine runs diagonally. Will a rate for each weight still help?

# %%
X_tilted = rng.multivariate_normal([0, 0], [[1, 0.98], [0.98, 1]], 200)
X_tilted = (X_tilted - X_tilted.mean(axis=0)) / X_tilted.std(axis=0)
y_tilted = X_tilted @ [3, -2] + rng.normal(0, 0.5, 200)

model.set_params(fit_intercept=False)  # so that there are only two weights to draw
tilted = compare(
    model, X_tilted, y_tilted, optimizer=[*rules, SignMomentum()], tune="learning_rate"
)

figure, (left, right) = plt.subplots(1, 2, figsize=(11, 5.6), num="tilted", layout="constrained")
first_three = {rule: tilted[f"optimizer={rule}"] for rule in rules[:3]}
plot_cost_surface(first_three, X_tilted, y_tilted, ax=left).set_title("A diagonal ravine")
plot_history(tilted, "gap", ax=right).set_title("100 steps on all rows, each at its best rate")

# %% [markdown]
# Now Adagrad gains nothing over gradient descent. Both weights have equally large gradients, so
# they get the same rate, and the ravine stays as it was. The two rules that average the gradient
# and keep its size, Nesterov's and Adam, do best. Our own rule's steps never shrink, so it keeps
# hopping, and would need a schedule. Its last point is low only because the search chose a rate
# that ends on a lucky hop.
#
# ## What to remember
#
# Adagrad, RMSprop and Adam give each weight its own rate, which helps if the features have
# different scales. It does not help against correlation, and momentum does. No rule wins every
# race, and a race is fair only if every rule has its own best rate.

# %% [markdown]
# ## Exercises
#
# Replace each `...` by your code. `check` tries it on a few inputs, and gives a hint if it is
# wrong.


# %%
def adam_step(w, M, S, g, t, rate):
    """The triple (w, M, S) after Adam's step number t, with the usual constants."""
    ...


check(adam_step)


# %%
class LargestSoFar(UpdateRule):
    """Keep U = max(0.9 U, |g|) for each weight, and step along g / (U + 1e-8)."""

    state = ("U",)

    def step(self, g, state, t): ...


check(LargestSoFar)

# %%
plt.show()
