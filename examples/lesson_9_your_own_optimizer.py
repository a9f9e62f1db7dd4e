# %% [markdown]
# # 9. Check a gradient, and write your own optimizer
#
# **Question.** How do you know that a gradient you derived is right? And what does it take to race
# your own update rule against the built-in ones?

# %%
import matplotlib.pyplot as plt
import numpy as np
from scipy.special import expit
from sklearn.datasets import load_breast_cancer
from sklearn.preprocessing import scale

from sklearn_linear_edu import LogisticRegression
from sklearn_linear_edu.analysis import check_gradient, compare
from sklearn_linear_edu.exercises import check
from sklearn_linear_edu.optimizers import UpdateRule
from sklearn_linear_edu.plotting import plot_cost_surface, plot_history

X, y = load_breast_cancer(return_X_y=True)
X, strength = scale(X), 0.01
model = LogisticRegression(alpha=strength, alpha_scale="mean")


def first_try(coef, intercept):
    error = expit(X @ coef[0] + intercept) - y
    return X.T @ error + strength * coef[0], error.sum()


def second_try(coef, intercept):
    error = expit(X @ coef[0] + intercept) - y
    return X.T @ error / len(y) + strength * coef[0], error.mean()


checks = [check_gradient(model, X, y, gradient=attempt) for attempt in (first_try, second_try)]
print(*checks, sep="\n\n")

# %% [markdown]
# **What to notice.** The check needs only the cost: it nudges each weight both ways. The first try
# sums over the rows where the cost takes their mean, and the hint says so.
#
# An update rule is `w -= rate * scale * direction`. Name its state, and write one step. This one
# keeps only the sign of the averaged gradient, so every weight moves by exactly the rate.


# %%
class SignMomentum(UpdateRule):
    state = ("M",)

    def __init__(self, beta=0.5):
        self.beta = beta

    def step(self, g, state, t):
        (M,) = state
        M = self.beta * M + (1 - self.beta) * g
        return np.sign(M), 1.0, (M,)


model.set_params(learning_rate=0.05, batch_size=None, max_iter=200, tol=None, keep_path="epoch")
runs = compare(model, X, y, optimizer=["gd", "adam", SignMomentum()])
adaptive = model.set_params(optimizer=SignMomentum(), schedule="adaptive").fit(X, y)

figure, (left, right) = plt.subplots(1, 2, figsize=(12, 5.2), num="own_rule", layout="constrained")
plot_cost_surface(runs, X, y, ax=left).set_title("31 weights, seen in the paths' principal plane")
runs["the same, adaptive"] = adaptive
plot_history(runs, "gap", ax=right).set_title("Distance from the minimum")

# %% [markdown]
# **What to notice.** Batches, schedules, the penalty, the history and the plots all work with the
# new rule. At the same rate it starts much faster than gradient descent. But its steps never
# shrink, so it stalls above the minimum, until the "adaptive" schedule halves the rate on each
# plateau.

# %% [markdown]
# ## Exercises
#
# Fill in each one. `check` tries it on a few cases, and gives a hint if it is wrong.


# %%
def numerical_gradient(f, w, h):
    """The gradient of the function f at w, by nudging each weight by h both ways."""
    ...


check(numerical_gradient)


# %%
class LargestSoFar(UpdateRule):
    """Keep U = max(0.9 U, |g|) for each weight, and step along g / (U + 1e-8)."""

    state = ("U",)

    def step(self, g, state, t): ...


check(LargestSoFar)

# %%
plt.show()
