# %% [markdown]
# # 18. Project: predicting the course of diabetes
#
# **The question.** For 442 diabetes patients, Efron, Hastie, Johnstone and Tibshirani (2004)
# published ten measurements, and a number that says how far the disease had advanced one year
# later. How well can we predict that number for a new patient, and which measurements do we need?
#
# This lesson has little new mathematics. It puts the earlier lessons in the order in which you
# would use them on any table.

# %%
import matplotlib.pyplot as plt
import numpy as np
from sklearn.datasets import load_diabetes
from sklearn.dummy import DummyRegressor
from sklearn.model_selection import KFold, cross_val_score, train_test_split
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import PolynomialFeatures, StandardScaler

from sklearn_linear_edu import Lasso, LinearRegression, Ridge
from sklearn_linear_edu.analysis import one_standard_error
from sklearn_linear_edu.exercises import check
from sklearn_linear_edu.model_selection import PathSearchCV
from sklearn_linear_edu.plotting import plot_coefficients, plot_fit, plot_validation_curve

# %% [markdown]
# ## 1. Put the test set away
#
# We do this first, so that none of our choices can depend on it. The features are age, sex, body
# mass index (`bmi`), blood pressure (`bp`), and six blood tests (`s1` to `s6`).

# %%
data = load_diabetes(scaled=False)
names = data.feature_names
X, X_test, y, y_test = train_test_split(data.data, data.target, test_size=0.25, random_state=3)
print(f"{len(y)} rows for training, and {len(y_test)} for the test.")

# %% [markdown]
# ## 2. Look at the training rows
#
# The *correlation* of two columns is the mean of their product after both have been standardised.
# It is 1 if one rises exactly in line with the other, $-1$ if it falls, and near 0 if no line
# relates them.

# %%
for name, column in zip(names, X.T, strict=True):
    with_y = np.corrcoef(column, y)[0, 1]
    print(
        f"{name:>4}: mean {column.mean():6.1f}, sd {column.std():5.1f}, correlation {with_y:5.2f}"
    )
print(f"The correlation of s1 and s2 is {np.corrcoef(X[:, 4], X[:, 5])[0, 1]:.2f}.")

# %% [markdown]
# We learn three things. The standard deviations differ more than fiftyfold, so a penalty needs
# standardised features (lesson 9). `bmi` and `s5` are the most correlated with the target. And `s1`
# and `s2` are nearly collinear, so their separate weights will be uncertain.
#
# The target is a real number, so we use the squared loss (lesson 10). We report the *root mean
# squared error*, or RMSE, because it has the target's own unit:
#
# $$\text{RMSE} = \sqrt{\frac{1}{N} \sum_n (z_n - y_n)^2}$$
#
# For example, the residuals 1 and $-7$ have an RMSE of 5.
#
# ## 3. Start with a baseline
#
# An error means nothing until we know what is easy to reach. The simplest model ignores the
# features, and always predicts the mean. We compare it with least squares, and with least squares
# on all squares and products of the features too, which makes 65 columns. All are judged on the
# same five folds (lesson 7), for which `cross_val_score` returns the five scores. `**judged_by`
# passes a dict's entries as named arguments.
#
# **Predict.** Will the 65 columns beat the 10?

# %%
folds = KFold(5, shuffle=True, random_state=0)
judged_by = {"cv": folds, "scoring": "neg_root_mean_squared_error"}


def with_products(model):
    products = PolynomialFeatures(2, include_bias=False)
    return make_pipeline(StandardScaler(), products, StandardScaler(), model)


simple = {
    "the mean": DummyRegressor(),
    "least squares": LinearRegression(),
    "least squares, 65 columns": with_products(LinearRegression()),
}
errors = {}
for name, model in simple.items():
    by_fold = -cross_val_score(model, X, y, **judged_by)
    errors[name] = by_fold.mean()
    print(f"{name:>26}: {errors[name]:.1f}, from the folds {by_fold.round(1)}")

# %% [markdown]
# Least squares removes over a quarter of the baseline's error. The 65 columns do worse than the 10,
# because with 331 rows they add more variance than they remove bias (lesson 8).
#
# ## 4. Tune a penalty
#
# `PathSearchCV` works like `GridSearchCV`, but it chooses 100 values of `alpha` by itself, and fits
# them all quickly. The scaler is inside the pipeline, so in each fold it sees only that fold's
# training rows. Scaling before the split would let a little of the validation rows leak into the
# fit.

# %%
penalized = {
    "ridge": make_pipeline(StandardScaler(), Ridge()),
    "lasso": make_pipeline(StandardScaler(), Lasso()),
    "lasso, 65 columns": with_products(Lasso()),
}
for name, model in penalized.items():
    errors[name] = -PathSearchCV(model, **judged_by).fit(X, y).best_score_
    print(f"{name:>26}: {errors[name]:.1f}")

# %% [markdown]
# The penalty rescues the model with 65 columns. But all three are within 0.5 of plain least
# squares, which is less than the folds differ among themselves. So the data does not show that any
# of them predicts better.
#
# ## 5. Choose the simplest model that is good enough
#
# Each measurement takes a nurse's time, so among equally good models we prefer the one with the
# fewest. The *one-standard-error rule* takes the strongest penalty whose score is within one
# standard error of the best. `refit` tells the search to choose by that rule, and `best_estimator_`
# is the chosen pipeline, fitted on all the training rows. In the figure, the grey curve counts the
# weights that are not 0, and the dotted line marks the choice.

# %%
search = PathSearchCV(penalized["lasso"], refit=one_standard_error, **judged_by).fit(X, y)
chosen = search.best_estimator_
kept = [name for name, weight in zip(names, chosen[-1].coef_, strict=True) if weight != 0]
print(search.best_params_, "uses", kept)

figure, (left, right) = plt.subplots(1, 2, figsize=(12, 5.4), num="choice", layout="constrained")
plot_validation_curve(search, ax=left).set_title("The lasso, on five folds")
plot_coefficients(chosen, feature_names=names, ax=right)
right.set(title="The chosen model", xlabel="weight on the standardised feature")

# %% [markdown]
# The features are standardised, so we can compare the weights. Each is the change in the prediction
# when its feature rises by one standard deviation. The largest belong to `bmi` and `s5`.
#
# Two cautions apply. A dropped feature may still matter, since the lasso keeps only some of a set
# of similar features (lesson 9). And a weight shows that two things go together, not that one
# causes the other. This table cannot say whether losing weight would slow the disease.
#
# ## 6. Test once
#
# All our choices are made, so we may now open the test set. Beside the RMSE we report $R^2$, which
# `score` computes. It is the fraction of the targets' variance that the model explains:
#
# $$R^2 = 1 - \frac{\sum_n (z_n - y_n)^2}{\sum_n (\bar y - y_n)^2}$$
#
# Here $\bar y$ is the mean target. A perfect model has $R^2 = 1$, and predicting the mean gives 0.
#
# **Predict.** Write down the RMSE that you expect.

# %%
residuals = chosen.predict(X_test) - y_test
test_error = np.sqrt(np.mean(residuals**2))
print(f"Test RMSE {test_error:.1f}, R^2 {chosen.score(X_test, y_test):.2f}")

figure, ax = plt.subplots(figsize=(6.4, 5), num="test_set", layout="constrained")
plot_fit(chosen, X_test, y_test, ax=ax).set_title("The test set")

# %% [markdown]
# The test error is close to what cross-validation told us to expect. If it had been far worse, we
# would have to report it all the same: going back to tune until it looks good would turn the test
# set into a validation set.
#
# ## 7. Report
#
# A fair report says what the model can do, and what it cannot. Ours uses about half of the ten
# measurements. It explains less than half of the variation between patients, and its RMSE is 55, on
# a scale that runs from 25 to 346. That is enough to tell groups of high and low risk apart, and
# not enough to forecast one patient's year.
#
# ## On your own
#
# Take another table through the same seven steps. `load_wine` has three classes (lesson 12), and
# `load_breast_cancer` has two, with unequal costs for the two mistakes (lesson 13). Choose the loss
# from the target, and the score from the purpose.

# %% [markdown]
# ## Exercises
#
# Replace each `...` by your code. `check` tries it on a few inputs, and gives a hint if it is
# wrong.


# %%
def tuned_ridge(X, y, X_test, y_test, alphas):
    """Tune a standardised ridge regression over these alphas. Return (best alpha, test RMSE).

    Use PathSearchCV with the grid {"ridge__alpha": alphas}, cv=5 and
    scoring="neg_mean_squared_error".
    """
    ...


check(tuned_ridge)

# %%
plt.show()
