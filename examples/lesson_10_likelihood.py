# %% [markdown]
# # 10. Maximum likelihood, and penalties as priors
#
# **The question.** Why did we square the residuals, and not cube them or take their size? And is a
# penalty just a trick? One idea from probability answers both questions, and will give us the loss
# for every model still to come.

# %%
import matplotlib.pyplot as plt
import numpy as np
from sklearn.pipeline import make_pipeline

from sklearn_linear_edu import LinearRegression, Ridge
from sklearn_linear_edu.basis import GaussianBasis
from sklearn_linear_edu.exercises import check
from sklearn_linear_edu.inference import alpha_from_prior, posterior
from sklearn_linear_edu.plotting import COLORS

# %% [markdown]
# ## The likelihood
#
# A bent coin shows heads with some unknown probability $p$. We toss it four times, and see heads,
# heads, tails, heads. The tosses are *independent*, which means that none affects another, and so
# their probabilities multiply. The probability of what we saw is $p^3 (1 - p)$.
#
# Seen as a function of the unknown $p$, this is called the *likelihood*. The method of *maximum
# likelihood* chooses the $p$ under which our data was most probable. Products are awkward, so we
# take the logarithm, which has its maximum at the same place:
#
# $$\frac{d}{dp} \left[ 3 \log p + \log(1 - p) \right] = \frac{3}{p} - \frac{1}{1 - p} = 0
# \quad \Rightarrow \quad p = \frac{3}{4}$$
#
# That is the fraction of heads, as you would have guessed. Maximising the log-likelihood is the
# same as minimising its negative, and that is a sum with one term for each row. This is the recipe:
# **a row's loss is minus the logarithm of its probability.**
#
# ## Least squares is a likelihood
#
# A target such as a height can take any real value, so we describe it by a *density*: a curve whose
# area over an interval is the probability of landing in that interval. The best known is the bell
# curve, called the *Gaussian* or *normal* density. Suppose that each target is the model's
# prediction $z$ plus Gaussian noise with the standard deviation $\sigma$. Its density is
#
# $$P(y) = \frac{1}{\sigma \sqrt{2\pi}} \, e^{-(y - z)^2 / (2\sigma^2)}$$
#
# For such a target the recipe uses the density in place of the probability:
#
# $$-\log P(y) = \frac{(y - z)^2}{2\sigma^2} + \log\left(\sigma \sqrt{2\pi}\right)$$
#
# The last term does not depend on the weights, and the factor $1 / \sigma^2$ does not move the
# minimum. What remains is our squared loss.
#
# **Predict.** We try 2,001 slopes for a line through the origin, and compute each one's likelihood.
# Where will the peak be?


# %%
def gaussian(value, sigma):
    return np.exp(-(value**2) / (2 * sigma**2)) / (sigma * np.sqrt(2 * np.pi))


x, y = np.array([1.0, 2.0, 3.0]), np.array([2.0, 3.0, 7.0])
slopes = np.linspace(1, 3, 2001)
likelihood = np.array([gaussian(y - w * x, sigma=1).prod() for w in slopes])
least_squares = LinearRegression(fit_intercept=False).fit(x[:, None], y).coef_[0]
print(f"Most likely slope: {slopes[likelihood.argmax()]:.3f}. Least squares: {least_squares:.3f}.")

figure, (left, right) = plt.subplots(
    1, 2, figsize=(10, 3.8), num="likelihood", layout="constrained"
)
left.plot(slopes, likelihood, color=COLORS[0])
left.set(title="The likelihood", xlabel="slope w", ylabel="density of the three targets")
right.plot(slopes, -np.log(likelihood), color=COLORS[1])
right.set(title="Minus its logarithm is a parabola", xlabel="slope w", ylabel="summed loss")
for ax in (left, right):
    ax.axvline(least_squares, color="0.4", linestyle=":", label="least squares")
left.legend()

# %% [markdown]
# The peak is at the least-squares slope, $29/14$. So to use least squares is to assume Gaussian
# noise of one size in every row. Other assumptions give other losses. For example, the *Laplace*
# density $e^{-|y - z| / s} / (2s)$ makes large errors far less rare, and gives the loss $|y - z|$.
#
# ## A penalty is a prior
#
# Often we know something before we see any data, such as that huge weights are unlikely. Such a
# belief is called the *prior*, and our belief after seeing the data is called the *posterior*.
#
# Go back to the coin, and suppose that it came from a bag in which 900 coins are fair and 100 have
# $p = 3/4$. That is the prior. If we tossed them all four times, we would expect our sequence from
# $900 \cdot 0.5^4 = 56$ of the fair coins, and from $100 \cdot 0.75^3 \cdot 0.25 = 11$ of the bent
# ones. Ours is one of those 67, so its posterior probability of being bent is $11 / 67$, or about
# 16%. The data favours the bent coin, but not enough to outweigh the prior.
#
# What we did was to multiply each prior by its likelihood, and rescale so that the results add up
# to 1. That is *Bayes' rule*. For weights $w$ with a prior density $P(w)$, it is written as below.
# The bar is read as "given", and $\propto$ as "is proportional to".
#
# $$P(w \mid \text{data}) \propto P(\text{data} \mid w) \, P(w)$$
#
# The posterior's peak is called the *maximum a posteriori* estimate, or MAP. Take a Gaussian prior
# with the standard deviation $\tau$ for each weight, and apply minus the logarithm again:
#
# $$-\log P(w \mid \text{data}) = \sum_n \frac{(y_n - z_n)^2}{2\sigma^2}
# + \sum_j \frac{w_j^2}{2\tau^2} + \text{constant}$$
#
# Multiply by $\sigma^2 / N$, and this is the cost of ridge regression, with
#
# $$\texttt{alpha} = N \lambda = \frac{\sigma^2}{\tau^2}$$
#
# So noisy data or a narrow prior means a strong penalty, and no penalty means maximum likelihood.
# In the same way, a Laplace prior $e^{-|w| / s} / (2s)$ gives the lasso, with
# $N \lambda = \sigma^2 / s$.
#
# For our three points, with $\sigma = 1$ and $\tau = 0.5$, `alpha` is 4. Lesson 9's formula then
# gives the slope $29 / (14 + 4) = 1.611$.

# %%
slopes_posterior = likelihood * gaussian(slopes, sigma=0.5)
ridge = Ridge(alpha=4, fit_intercept=False).fit(x[:, None], y)
print(f"MAP: {slopes[slopes_posterior.argmax()]:.3f}. Ridge: {ridge.coef_[0]:.3f}.")

# %% [markdown]
# ## The whole posterior
#
# The posterior has a width as well as a peak, and the width says how unsure we still are. For ridge
# regression, minus its logarithm is a quadratic, so the posterior is a bell again, now with one
# dimension for each weight. It is narrow in the directions where the cost is steep, and wide where
# it is flat.
#
# Each set of weights is a curve, so we can draw the band in which the true curve lies with a
# probability of 95%.
#
# **Predict.** Our 20 points have a gap in the middle. What will the band do there?

# %%
rng = np.random.default_rng(0)
sigma, tau = 0.2, 0.7
X = np.concatenate([rng.uniform(0, 0.35, 12), rng.uniform(0.75, 1, 8)])[:, None]
wave = np.sin(2 * np.pi * X[:, 0]) + rng.normal(0, sigma, 20)

strength = alpha_from_prior("gaussian", scale=tau, noise_variance=sigma**2)
model = make_pipeline(GaussianBasis(12), Ridge(alpha=strength)).fit(X, wave)
belief = posterior(model, X, wave, noise_variance=sigma**2)

grid = np.linspace(0, 1, 201)[:, None]
for_the_curve = belief.predict_interval(grid, noise=False)
for_a_new_y = belief.predict_interval(grid, noise=True)

figure, (left, right) = plt.subplots(1, 2, figsize=(11, 4.2), num="priors", layout="constrained")
w, s = np.linspace(-2.5, 2.5, 401), tau / np.sqrt(2)
left.plot(w, gaussian(w, tau), color=COLORS[0], label="Gaussian (ridge)")
left.plot(w, np.exp(-np.abs(w) / s) / (2 * s), color=COLORS[1], label="Laplace (lasso)")
left.set(
    title="Two priors, for weights of the same typical size", xlabel="weight", ylabel="density"
)
left.legend(loc="upper left")
right.fill_between(grid[:, 0], *for_a_new_y.T, color=COLORS[5], alpha=0.3, label="95% for a new y")
right.fill_between(grid[:, 0], *for_the_curve.T, color=COLORS[5], label="95% for the curve")
right.plot(grid, model.predict(grid), color=COLORS[0], linewidth=2, label="the ridge fit")
right.plot(grid, np.sin(2 * np.pi * grid), "--", color="black", label="the truth")
right.scatter(X, wave, s=16, color="black", zorder=3)
right.set(title="The posterior under the Gaussian prior", xlabel="x", ylabel="y")
right.legend(loc="lower left", fontsize="small")

# %% [markdown]
# The band is narrow near the data, and widens in the gap, where only the prior speaks. The band for
# a new $y$ is wider everywhere, because it adds the noise.
#
# The left panel compares the two priors. The Laplace prior has a sharp peak at 0, and far from 0 it
# falls more slowly than the Gaussian, as $e^{-|w|}$ against $e^{-w^2}$. It expects most weights to
# be near 0 and a few to be large, which is just what the lasso delivers.
#
# ## What to remember
#
# A loss is minus a log-likelihood, and a penalty is minus the logarithm of a prior. Gaussian noise
# gives least squares, a Gaussian prior gives ridge, and a Laplace prior gives the lasso.

# %% [markdown]
# ## Exercises
#
# Replace each `...` by your code. `check` tries it on a few inputs, and gives a hint if it is
# wrong.


# %%
def gaussian_log_likelihood(residuals, sigma):
    """The log-likelihood of these residuals, under Gaussian noise of standard deviation sigma."""
    ...


check(gaussian_log_likelihood)


# %%
def map_weights(X, y, sigma, tau):
    """The MAP weights for Gaussian noise and a Gaussian prior, of these standard deviations.

    Fit the right model, with an intercept, and return its coef_.
    """
    ...


check(map_weights)

# %%
plt.show()
