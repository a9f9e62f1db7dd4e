# %% [markdown]
# # 17. Counts, rates and standard errors
#
# **The question.** How many insurance claims will a driver make? The answer is a count, so it
# cannot be negative, and it varies more for risky drivers than for safe ones. What is the right
# model for that? And how sure can we be of its weights?

# %%
import warnings

import matplotlib.pyplot as plt
import numpy as np

from sklearn_linear_edu import GeneralizedRegressor, LinearRegression, PoissonRegressor
from sklearn_linear_edu.exercises import check
from sklearn_linear_edu.inference import summary
from sklearn_linear_edu.plotting import plot_fit

# %% [markdown]
# ## Poisson regression
#
# If events happen independently of each other, and we expect $\mu$ of them, then the count $y$
# follows the *Poisson* distribution:
#
# $$P(y) = \frac{\mu^y e^{-\mu}}{y!}$$
#
# Its variance equals its mean $\mu$. To keep $\mu$ positive, we let it be the exponential of a
# linear score, $\mu = e^z$. Raising a feature by 1 then multiplies the expected count by $e$ to the
# power of its weight. That factor is called the *rate ratio*.
#
# Lesson 10's recipe gives the loss. We leave out $\log y!$, which does not depend on the weights:
#
# $$\text{loss} = e^z - y z, \qquad \frac{\partial \, \text{loss}}{\partial z} = \mu - y$$
#
# Once more the derivative is the prediction minus the target, and the second derivative $\mu$ is
# positive, so the cost is convex. Linear, logistic and Poisson regression are all *generalized
# linear models*: a linear score, a function that turns it into a mean, and a distribution around
# that mean.
#
# **Predict.** We fit these counts by least squares and by Poisson regression. What will go wrong
# with the line? Like `LogisticRegression`, `PoissonRegressor` has an L2 penalty unless `alpha` is
# 0.

# %%
rng = np.random.default_rng(0)
X = rng.uniform(0, 3, (80, 1))
y = rng.poisson(np.exp(1.2 * X[:, 0] - 1))
line, poisson = LinearRegression().fit(X, y), PoissonRegressor(alpha=0).fit(X, y)

figure, axes = plt.subplots(
    1, 2, figsize=(10, 4.2), sharey=True, num="poisson", layout="constrained"
)
plot_fit(poisson, X, y, ax=axes[1]).set_title("Poisson regression")
plot_fit(line, X, y, ax=axes[0]).set_title("Least squares")

# %% [markdown]
# The line predicts negative counts on the left. The Poisson curve stays positive, and it expects
# the residuals to grow with the count, as they do.
#
# ## Rates and offsets
#
# One group of drivers made 2 claims in 10 years of driving, and another made 12 claims in 20 years.
# To compare them we need *rates*, which have nothing to do with learning rates: 0.2 and 0.6 claims
# a year. The time at risk is called the *exposure*, and the expected count is the rate times the
# exposure:
#
# $$\mu = \text{exposure} \cdot e^{w x + b} = e^{w x + b + \log \text{exposure}}$$
#
# So the logarithm of the exposure joins the score like a feature whose weight is fixed at 1. Such a
# column is called an *offset*.
#
# Let $x$ be 0 for the first group and 1 for the second. Two weights can fit two rows exactly, so
# $e^b = 0.2$, and $e^w = 0.6 / 0.2 = 3$. Here is gradient descent in NumPy, and then the package,
# for which `offset=1` means "column 1 of `X` is the offset".

# %%
A, claims, years = np.array([[0.0, 1.0], [1.0, 1.0]]), np.array([2, 12]), np.array([10, 20])
w = np.zeros(2)
for _ in range(1000):
    w -= 0.05 * A.T @ (years * np.exp(A @ w) - claims) / 2
print("NumPy:", np.exp(w).round(3))

two_groups = PoissonRegressor(alpha=0, offset=1).fit(
    np.column_stack([[0, 1], np.log(years)]), claims
)
print("The package:", np.exp([two_groups.coef_[0], two_groups.intercept_]).round(3))

# %% [markdown]
# ## How sure are we?
#
# Fourteen claims are not many, and another *sample*, meaning another data set from the same source,
# would give another weight. The standard deviation of a weight over all such samples is called its
# *standard error*. It is the square root of lesson 8's variance, for a weight in place of a
# prediction.
#
# We can estimate it from one sample. In lesson 10, the posterior was narrow where the cost was
# steep. In the same way, the variances of the weights are about the diagonal entries of
# $(N H)^{-1}$, where $H$ is the Hessian at the minimum. A bell curve has 95% of its area within
# 1.96 standard deviations of its centre. So the interval of 1.96 standard errors to each side of a
# weight is its *95% confidence interval*: in 95% of all samples, such an interval contains the true
# weight.
#
# `summary` prints these. Its *p-value* is the chance of a weight at least this far from 0, if the
# true one were 0. Here are 500 drivers. The first feature has the true weight 0.5, and the second
# has no effect.

# %%
X = np.column_stack([rng.normal(size=(500, 2)), np.log(rng.uniform(0.5, 5, 500))])
expected = np.exp(0.5 * X[:, 0] + X[:, 2])
y = rng.poisson(expected)

model = PoissonRegressor(alpha=0, offset=2)
report = summary(model.fit(X, y), X, y)
print(report)

# %% [markdown]
# Read the row `x0`. The weight is 0.467 and its standard error 0.028, so the interval
# $0.467 \pm 1.96 \cdot 0.028$ runs from 0.41 to 0.52, which contains the truth. The column `z` is
# the weight divided by its standard error, not our score. The interval of `x1` contains 0, and its
# p-value is large, so the data gives no sign of an effect.
#
# The lines under the table serve to compare models, and you can skip all but one. The *deviance* is
# twice the summed loss, beyond that of a model which predicts every count exactly. It plays the
# part that the sum of squared residuals has in least squares.
#
# Since the data is simulated, we can test the standard error. We draw the counts 200 times, and fit
# each sample. The report lists the intercept first, so our weight is its entry 1.

# %%
weights = [model.fit(X, rng.poisson(expected)).coef_[0] for _ in range(200)]
print(f"Over 200 samples: {np.std(weights):.4f}. From the report: {report.std_error[1]:.4f}.")

# %% [markdown]
# ## When the counts vary too much
#
# Real counts often vary more than Poisson counts do, because the rows differ in ways that we did
# not measure. That is called *overdispersion*. The *negative binomial* distribution allows for it.
# Its variance is $\mu + \mu^2 / \theta$, where the fit estimates $\theta$ too.
#
# **Predict.** We give each driver a hidden factor on their rate, and fit the Poisson model again.
# Will its standard errors be too large or too small?


# %%
def overdispersed():
    return rng.poisson(expected * rng.gamma(2, 1 / 2, 500))  # the factor has a mean of 1


y = overdispersed()
with warnings.catch_warnings(record=True, action="always") as caught:
    wrong = summary(model.fit(X, y), X, y)
print(caught[0].message)

wider = GeneralizedRegressor(loss="negative_binomial", penalty=None, offset=2).fit(X, y)
right = summary(wider, X, y)
print(f"\nThe negative binomial finds theta = {wider.loss_.theta:.1f}.")

samples, spreads = [overdispersed() for _ in range(100)], []
for name, fit, found in [("Poisson", model, wrong), ("Negative binomial", wider, right)]:
    spreads.append(np.std([fit.fit(X, sample).coef_[0] for sample in samples]))
    print(f"{name}: it varies by {spreads[-1]:.3f}, and the report says {found.std_error[1]:.3f}.")

# %% [markdown]
# They are too small, so the Poisson model is far too sure of itself. The package warns of that,
# with a rough estimate of the factor and two remedies that are beyond this course. The negative
# binomial's standard error is about right.
#
# Two more losses complete the family. All four use $\mu = e^z$, and differ in the variance that
# they expect.
#
# | the target is | loss | its variance is proportional to |
# |---|---|---|
# | a count | `"poisson"` | $\mu$ |
# | an overdispersed count | `"negative_binomial"` | $\mu + \mu^2 / \theta$ |
# | a positive amount, such as a price | `"gamma"` | $\mu^2$ |
# | an amount that is often exactly 0 | `"tweedie"` | $\mu^p$, for a $p$ between 1 and 2 |
#
# ## What to remember
#
# Choose the loss from the distribution of the target. For counts that is the Poisson loss, with the
# logarithm of any exposure as an offset. A standard error says how much a weight would change in
# another sample, and it is only as good as the assumed distribution.

# %% [markdown]
# ## Exercises
#
# Replace each `...` by your code. `check` tries it on a few inputs, and gives a hint if it is
# wrong.


# %%
def poisson_gradient(A, y, w, exposure):
    """The gradient of the mean Poisson loss, if the expected counts are exposure * exp(A w)."""
    ...


check(poisson_gradient)


# %%
def rate_ratio(x, counts, exposure):
    """Fit a Poisson model with no penalty. What multiplies the rate, if x rises by 1?"""
    ...


check(rate_ratio)

# %%
plt.show()
