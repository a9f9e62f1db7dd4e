"""From a raw table of insurance policies to a tuned, checked and reported model of claim rates.

Run it with ``python examples/claims_rate_model.py``. It needs pandas and matplotlib, and writes to
./output. docs/rates.md explains each step.
"""

from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from sklearn.compose import ColumnTransformer
from sklearn.model_selection import train_test_split
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder, StandardScaler

from sklearn_linear_edu import PoissonRegressor
from sklearn_linear_edu.inference import likelihood_ratio, summary
from sklearn_linear_edu.model_selection import PathSearchCV
from sklearn_linear_edu.plotting import plot_diagnostics, plot_validation_curve

NUMBERS = ["driver_age", "car_age"]
CATEGORIES = ["area", "colour"]


def policies(n: int = 8000) -> pd.DataFrame:
    """A simulated table, so that the truth is known: the car's age and colour have no effect."""
    rng = np.random.default_rng(0)
    table = pd.DataFrame(
        {
            "driver_age": rng.integers(18, 80, n),
            "car_age": rng.integers(0, 20, n),
            "area": rng.choice(["city", "rural", "town"], n),
            "colour": rng.choice(["black", "blue", "red", "white"], n),
            "years": rng.uniform(0.1, 5, n).round(2),
        }
    )
    by_area = table["area"].map({"city": 1.0, "rural": 0.5, "town": 0.8})
    claims_a_year = 1.5 * 0.98 ** table["driver_age"] * by_area
    table["claims"] = rng.poisson(claims_a_year * table["years"])
    return table


def rate_model(categories: list[str]) -> Pipeline:
    """Scale the numbers, encode the categories, and make log(years) the offset."""
    columns = ColumnTransformer(
        [
            ("numbers", StandardScaler(), NUMBERS),
            ("categories", OneHotEncoder(drop="first", sparse_output=False), categories),
            ("exposure", FunctionTransformer(np.log, feature_names_out="one-to-one"), ["years"]),
        ],
        verbose_feature_names_out=False,
    ).set_output(transform="pandas")
    return Pipeline([("columns", columns), ("model", PoissonRegressor(alpha=0, offset="years"))])


def plot_calibration(X: pd.DataFrame, claims: pd.Series, predicted: np.ndarray) -> None:
    """Compare the observed and predicted claims a year, in ten groups of similar risk."""
    table = pd.DataFrame({"observed": claims, "predicted": predicted, "years": X["years"]})
    totals = table.groupby(pd.qcut(predicted / X["years"], 10, labels=False)).sum()
    rates = totals.div(totals["years"], axis=0)
    errors = 2 * np.sqrt(totals["predicted"]) / totals["years"]  # a count's variance is its mean
    ax = plt.figure("claims_calibration", figsize=(5.5, 4), layout="constrained").subplots()
    ax.errorbar(rates["predicted"], rates["observed"], errors, fmt="o", label="± 2 standard errors")
    ax.axline((0.5, 0.5), slope=1, color="0.45", linestyle="--", label="a perfect model")
    ax.set(xlabel="predicted claims a year", ylabel="observed claims a year")
    ax.set_title("Held-out policies, in ten groups by predicted rate")
    ax.legend()


def main() -> None:
    X = policies()
    y = X.pop("claims")
    X_train, X_test, y_train, y_test = train_test_split(X, y, random_state=0)

    # Tune an L1 penalty, for prediction. The offset is never penalised.
    lasso = rate_model(CATEGORIES).set_params(model__l1_ratio=1.0)
    search = PathSearchCV(lasso, scoring="neg_mean_poisson_deviance").fit(X_train, y_train)
    print(f"Best alpha: {search.best_params_['model__alpha']:.2g}")
    print(f"Held-out deviance explained: {search.best_estimator_.score(X_test, y_test):.3f}")
    figure = plt.figure("claims_tuning", figsize=(7, 5.5), layout="constrained")
    plot_validation_curve(search, ax=figure.subplots())
    plot_calibration(X_test, y_test, search.predict(X_test))

    # Report on a fit without a penalty, since only that has p-values.
    model = rate_model(CATEGORIES).fit(X_train, y_train)
    report = summary(model, X_train, y_train)
    print(f"\n{report}\n")
    print(report.test("area"))
    without_colour = summary(rate_model(["area"]).fit(X_train, y_train), X_train, y_train)
    print(likelihood_ratio(without_colour, report))

    # Check the assumptions. A Poisson count has a dispersion of 1.
    quasi = summary(model, X_train, y_train, dispersion="pearson")
    print(f"Estimated dispersion: {quasi.dispersion:.3f}")
    figure = plt.figure("claims_diagnostics", figsize=(9, 7), layout="constrained")
    plot_diagnostics(report, ax=figure.subplots(2, 2))

    output = Path("output")
    output.mkdir(exist_ok=True)
    report.to_frame().to_csv(output / "claims_coefficients.csv")
    for label in plt.get_figlabels():
        plt.figure(label).savefig(output / f"{label}.png")
    print(f"\nSaved the coefficients and three figures in {output}/.")


if __name__ == "__main__":
    main()
