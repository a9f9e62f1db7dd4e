# %% [markdown]
# # 11. Logistic regression
#
# **The question.** Will a student pass, given their hours of study? The target is now a *class*,
# pass or fail, and predicting it is called *classification*. How can a linear model give a
# probability, and what loss should it have?

# %%
import warnings

import matplotlib.pyplot as plt
import numpy as np

from sklearn_linear_edu import GeneralizedClassifier, LogisticRegression
from sklearn_linear_edu.analysis import compare, trace
from sklearn_linear_edu.exercises import check
from sklearn_linear_edu.losses import Loss
from sklearn_linear_edu.plotting import COLORS, plot_decision_regions, plot_fit

# %% [markdown]
# ## From a score to a probability
#
# We write the two classes as the *labels* $y = 1$ and $y = 0$. The linear part $z = w^\top x + b$
# can be any number, so we now call it the *score*. (scikit-learn also uses that word for a model's
# quality, as in lesson 7. The two have nothing in common.) The *sigmoid* function bends it into a
# probability between 0 and 1:
#
# $$p = \frac{1}{1 + e^{-z}}$$
#
# We take $p$ as the probability that $y = 1$. This model is called *logistic regression*. It
# predicts class 1 where $p > 1/2$, which is where $z > 0$. The points with $z = 0$ form the
# *decision boundary*, which for two features is a straight line.
#
# Solving for the score gives $z = \log \frac{p}{1 - p}$. The ratio $p / (1 - p)$ is called the
# *odds*: a probability of 0.75 is odds of 3 to 1. So raising a feature by 1 multiplies the odds by
# $e$ to the power of its weight.
#
# ## The loss
#
# Each row is a toss of its own bent coin, so we can use lesson 10's recipe. The row's probability
# is $p$ if $y = 1$, and $1 - p$ if $y = 0$. This is called the *Bernoulli* distribution. Minus its
# logarithm is
#
# $$\text{loss} = -y \log p - (1 - y) \log(1 - p) = \log(1 + e^z) - y z$$
#
# The last form follows from $\log p = z - \log(1 + e^z)$ and $\log(1 - p) = -\log(1 + e^z)$. In
# code, write $\log(1 + e^z)$ as `np.logaddexp(0, z)`, because $e^z$ alone is too large to store
# once $z$ passes about 700.
#
# This is the *log loss*, also called the *cross-entropy*. Giving the true class a probability of
# 0.9 costs 0.11, and giving it 0.01 costs 4.6. So a confident mistake is very expensive.
#
# Differentiate the last form with respect to the score, and something neat happens:
#
# $$\frac{\partial \, \text{loss}}{\partial z} = p - y, \qquad
# \frac{\partial^2 \text{loss}}{\partial z^2} = p \, (1 - p)$$
#
# The first is the prediction minus the target, just as in least squares. So with lesson 2's matrix
# $A$, the gradient is $A^\top (p - y) / N$, and all our optimizers work unchanged. The second is
# positive, so the cost is convex. There is no closed form, though, because $p$ is not linear in the
# weights.
#
# ## One step by hand
#
# One student studied for 1 hour and failed, and another studied for 3 hours and passed. Start from
# $w = b = 0$, with the rate 1.
#
# 1. Both scores are 0, so both probabilities are 0.5, and the cost is $\log 2 = 0.693$.
# 2. The errors $p - y$ are $0.5$ and $-0.5$.
# 3. The derivative in $w$ is $(0.5 \cdot 1 - 0.5 \cdot 3) / 2 = -0.5$, and in $b$ it is 0.
# 4. The step gives $w = 0.5$ and $b = 0$.
#
# `LogisticRegression` has an L2 penalty by default, with `alpha=1` on the same scale as `Ridge`.
# Here we turn it off.


# %%
def sigmoid(z):
    return 1 / (1 + np.exp(-z))


A, labels, w = np.array([[1.0, 1.0], [3.0, 1.0]]), np.array([0, 1]), np.zeros(2)
for _ in range(2):
    w = w - 1.0 * A.T @ (sigmoid(A @ w) - labels) / 2
print("After two steps:", w)

updates = trace(LogisticRegression(alpha=0, optimizer="gd", learning_rate=1.0), A[:, :1], labels, 2)
print(updates)

# %% [markdown]
# Now we simulate 80 students, with their hours of study and of sleep. From here on we mostly leave
# `optimizer` at its default, which finds the minimum quickly by the method of lesson 15. Labels may
# be words. The one that comes later in the alphabet is class 1, and a classifier's `coef_` is a
# matrix, here with one row.

# %%
rng = np.random.default_rng(0)
hours = rng.uniform([0, 4], [10, 9], (80, 2))
result = np.where(rng.random(80) < sigmoid(hours @ [1, 0.8] - 10), "pass", "fail")
by_study = LogisticRegression(alpha=0).fit(hours[:, :1], result)
by_both = LogisticRegression(alpha=0).fit(hours, result)
print(f"Each hour of study multiplies the odds by {np.exp(by_study.coef_[0, 0]):.1f}.")

figure, (left, right) = plt.subplots(1, 2, figsize=(12, 4.6), num="sigmoid", layout="constrained")
plot_fit(by_study, hours[:, :1], result, residuals=False, ax=left)
left.set(title="One feature", xlabel="hours of study")
plot_decision_regions(by_both, hours, result, ax=right)
right.set(title="Two features", xlabel="hours of study", ylabel="hours of sleep")

# %% [markdown]
# ## Why not the squared error?
#
# We could have used the loss $(p - y)^2 / 2$. By the chain rule its derivative is
# $(p - y) \, p \, (1 - p)$. To try it, we write it as a class with a `value` and a `derivative`,
# which `GeneralizedClassifier` accepts as its loss.
#
# **Predict.** We start both losses from a weight of $-6$, which is confidently wrong. Both get 100
# steps at the rate 1. We do not tune that rate, because this is no race between optimizers: it is
# meant to show the shapes of the two costs. Which run gets further?


# %%
class SquaredErrorOfSigmoid(Loss):
    def value(self, z, y):
        return (sigmoid(z) - y) ** 2 / 2

    def derivative(self, z, y):
        p = sigmoid(z)
        return (p - y) * p * (1 - p)


X, y = np.array([[1.0]] * 4 + [[-1.0]] * 4), np.array([1, 1, 1, 0, 0, 0, 0, 1])
steps = {
    "optimizer": "gd",
    "learning_rate": 1.0,
    "max_iter": 100,
    "tol": None,
    "keep_path": "epoch",
}
losses = {"The log loss": "logistic", "The squared error of p": SquaredErrorOfSigmoid()}

figure, axes = plt.subplots(1, 2, figsize=(10, 3.8), num="saturation", layout="constrained")
grid, descents = np.linspace(-8, 8, 81), []
for ax, (title, loss) in zip(axes, losses.items(), strict=True):
    model = GeneralizedClassifier(loss=loss, penalty=None, fit_intercept=False, **steps)
    descents.append(model.fit(X, y, coef_init=[-6]))
    ax.plot(grid, [model.cost(X, y, coef=[w]) for w in grid], color="0.6")
    ax.plot(
        model.coef_path_.ravel(), model.history_["cost"], ".", color=COLORS[0], label="100 steps"
    )
    ax.set(title=title, xlabel="weight w", ylabel="cost J")
    ax.legend()

# %% [markdown]
# The log loss is a convex bowl, and is steepest where the model is most wrong. The squared error is
# not convex. It has a plateau, because the factor $p (1 - p)$ is nearly 0 whenever the model is
# sure, even if it is sure and wrong. So the run has hardly moved. Ten times the rate would get it
# off the plateau in time. But the more wrong the start, the flatter the plateau, and from $-10$
# that rate is too low again. The log loss recovers from both starts at the rate 1.
#
# The package can show that it has found the minimum only if the cost is convex. So it accepts this
# loss only with `tol=None`, where it claims nothing.
#
# ## When the classes can be separated
#
# **Predict.** Suppose that some boundary puts every row on its correct side. Which weights have the
# lowest cost?

# %%
X = np.linspace(-5, 5, 100)[:, None]
y = (X[:, 0] < 2).astype(int)
model = LogisticRegression(
    optimizer="gd", learning_rate=0.5, max_iter=10_000, tol=None, keep_path="epoch"
)
runs = compare(model, X, y, alpha=[0, 1])
unpenalized = runs["alpha=0"]

figure, (left, right) = plt.subplots(1, 2, figsize=(10, 3.8), num="separable", layout="constrained")
left.scatter(X, y, s=8, color="0.4")
for step, color in zip([10, 100, 10_000], COLORS[2:], strict=False):
    scores = unpenalized.coef_path_[step].item() * X + unpenalized.intercept_path_[step].item()
    left.plot(X, sigmoid(scores), color=color, label=f"step {step:,}")
left.set(title="With no penalty, the curve becomes a step", xlabel="x", ylabel="probability of 1")
left.legend(loc="center left")
for (label, run), color in zip(runs.items(), COLORS, strict=False):
    right.semilogx(range(1, 10_001), np.abs(run.coef_path_[1:].ravel()), color=color, label=label)
right.set(title="The size of the weight", xlabel="step", ylabel="|w|")
right.legend()

with warnings.catch_warnings(record=True, action="always") as caught:
    LogisticRegression(alpha=0).fit(X, y)
print(caught[0].message)

# %% [markdown]
# None do. The boundary settles at $x = 2$, but doubling $w$ and $b$ keeps that boundary and makes
# every prediction more confident, which lowers the cost again. So on such *separable* data there is
# no minimum, and the weight grows for ever. With an L2 penalty there is a minimum, and the weight
# levels off. That is one reason why the penalty is on by default. The printed warning is what the
# package says if you ask it for a minimum that does not exist.
#
# ## What to remember
#
# Logistic regression turns a linear score into a probability with the sigmoid. Maximum likelihood
# gives it the cross-entropy as its loss, which is convex and has the derivative $p - y$. On
# separable data it needs a penalty.

# %% [markdown]
# ## Exercises
#
# Replace each `...` by your code. `check` tries it on a few inputs, and gives a hint if it is
# wrong.


# %%
def log_loss(z, y):
    """The mean log loss of the scores z, for labels y of 0 or 1. It must work at z = 800 too."""
    ...


check(log_loss)


# %%
def boundary(w, b, p):
    """The x at which the probability sigmoid(w x + b) is p."""
    ...


check(boundary)


# %%
def odds_ratio(X, y, change):
    """Fit X's one feature with no penalty. What multiplies the odds, if it rises by change?"""
    ...


check(odds_ratio)

# %%
plt.show()
