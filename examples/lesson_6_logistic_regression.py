# %% [markdown]
# # 6. Logistic regression, saturation and separable data
#
# **Question.** Why train a classifier on the log loss and not the squared error? And what is the
# best fit when a boundary separates the classes perfectly?

# %%
import warnings

import matplotlib.pyplot as plt
import numpy as np
from scipy.special import expit

from sklearn_linear_edu import LogisticRegression
from sklearn_linear_edu.analysis import compare
from sklearn_linear_edu.exercises import check
from sklearn_linear_edu.plotting import COLORS, plot_decision_regions

rng = np.random.default_rng(0)
hours = rng.uniform(0, 10, (60, 1))
result = np.where(rng.random(60) < expit(hours[:, 0] - 4.5), "pass", "fail")

figure, ax = plt.subplots(figsize=(7, 3.8), num="sigmoid", layout="constrained")
plot_decision_regions(LogisticRegression().fit(hours, result), hours, result, ax=ax)
ax.set(title="Logistic regression on one feature", xlabel="hours of study")

# %% [markdown]
# The model is a straight line, the score z = w x + b, bent by the sigmoid into a probability. The
# boundary is where z = 0. To fit it, each row pulls on its score by the slope of its loss.

# %%
z = np.linspace(-8, 8, 161)  # the score of a row whose label is 1
p = expit(z)
log_loss = LogisticRegression(alpha=0, fit_intercept=False)
rows = ([[1.0], [-1.0]], [1, 0])  # mirror images, which both have the margin z at the weight z
log_slope = np.array([log_loss.gradient(*rows, coef=[score])[0].item() for score in z])
squared_slope = (p - 1) * p * (1 - p)  # the derivative of (1 - p)^2 / 2

figure, axes = plt.subplots(1, 2, figsize=(10, 3.8), num="saturation", layout="constrained")
axes[0].plot(z, p, color="black")
axes[0].set(title="The sigmoid saturates", xlabel="score z", ylabel="probability p")
axes[1].plot(z, -log_slope, color=COLORS[0], label="log loss")
axes[1].plot(z, -squared_slope, color=COLORS[1], label="squared error of p")
axes[1].set(title="The pull on a row with y = 1", xlabel="score z", ylabel="-d loss / dz")
axes[1].legend()

# %% [markdown]
# **What to notice.** At z = -8 the model is sure, and wrong. The sigmoid is flat there, so the
# squared error hardly pulls at all. The log loss cancels that flatness: its slope is p - y, and it
# pulls hardest on the worst mistakes.
#
# Now data that the boundary x = 2 separates.

# %%
X = np.linspace(-5, 5, 100)[:, None]
y = (X[:, 0] < 2).astype(int)
model = LogisticRegression(
    optimizer="gd", learning_rate=0.5, max_iter=10_000, tol=None, keep_path="epoch"
)
runs = compare(model, X, y, alpha=[0, 1])
free = runs["alpha=0"]

figure, (left, right) = plt.subplots(1, 2, figsize=(10, 3.8), num="separable", layout="constrained")
left.scatter(X, y, s=8, color="0.4")
grid = np.linspace(-5, 5, 500)
for epoch, color in zip((10, 100, 10_000), (COLORS[4], COLORS[2], COLORS[0]), strict=True):
    scores = free.coef_path_[epoch].item() * grid + free.intercept_path_[epoch].item()
    left.plot(grid, expit(scores), color=color, label=f"epoch {epoch:,}")
left.set(title="With no penalty, the curve becomes a step", xlabel="x", ylabel="probability of 1")
left.legend(loc="center left")
for (label, run), color in zip(runs.items(), COLORS, strict=False):
    size = np.abs(run.coef_path_.ravel())
    right.semilogx(run.history_["iteration"][1:], size[1:], color=color, label=label)
right.set(title="The weight never stops growing", xlabel="epoch", ylabel="size of the weight")
right.legend()

with warnings.catch_warnings(record=True) as caught:
    warnings.simplefilter("always")
    LogisticRegression(alpha=0).fit(X, y)
print(caught[0].message)

# %% [markdown]
# **What to notice.** The boundary settles at x = 2, but doubling the weights then always lowers the
# cost, so there is no minimum and they grow for ever. Any L2 penalty gives the cost a minimum, and
# the weight levels off. A fit that is asked to converge on such data says why it cannot.

# %% [markdown]
# ## Exercises
#
# Fill in each one. `check` tries it on a few cases, and gives a hint if it is wrong.


# %%
def log_loss(z, y):
    """The mean log loss of the scores z, for labels y of 0 or 1. It must not overflow."""
    ...


check(log_loss)


# %%
def boundary(w, b, p):
    """The x at which the probability sigmoid(w x + b) is p."""
    ...


check(boundary)

# %%
plt.show()
