"""From a raw table with categories and gaps to a tuned, reported, saved and reloaded model.

Run it with ``python examples/report_a_model.py``. It needs pandas, and writes to ./output.
"""

from pathlib import Path

import joblib
import numpy as np
import pandas as pd
from scipy.special import expit
from sklearn.compose import ColumnTransformer
from sklearn.impute import SimpleImputer
from sklearn.model_selection import GridSearchCV, train_test_split
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

from sklearn_linear_edu import LogisticRegression
from sklearn_linear_edu.inference import summary
from sklearn_linear_edu.metrics import confusion_rates

NUMBERS = ["months", "monthly_fee", "support_calls", "age"]
CATEGORIES = ["contract", "region"]


def customers(n: int = 2000) -> pd.DataFrame:
    """A simulated table, so that the truth is known: age and region have no effect."""
    rng = np.random.default_rng(0)
    table = pd.DataFrame(
        {
            "months": rng.integers(1, 73, n),
            "monthly_fee": rng.normal(60, 20, n).clip(10).round(2),
            "support_calls": rng.poisson(1.5, n),
            "age": rng.integers(18, 80, n).astype(float),
            "contract": rng.choice(["monthly", "one year", "two years"], n, p=[0.5, 0.3, 0.2]),
            "region": rng.choice(["east", "north", "south", "west"], n),
        }
    )
    log_odds = (
        -1.0
        - 0.03 * table["months"]
        + 0.02 * table["monthly_fee"]
        + 0.4 * table["support_calls"]
        + table["contract"].map({"monthly": 0.0, "one year": -0.8, "two years": -1.6})
    )
    table["churned"] = np.where(rng.random(n) < expit(log_odds), "yes", "no")
    table.loc[rng.random(n) < 0.05, "age"] = np.nan
    return table


def main() -> None:
    X = customers()
    y = X.pop("churned")
    X_train, X_test, y_train, y_test = train_test_split(X, y, stratify=y, random_state=0)

    # Tune. With drop="first", each category's coefficient compares it with the first one.
    columns = ColumnTransformer(
        [
            ("numbers", make_pipeline(SimpleImputer(), StandardScaler()), NUMBERS),
            ("categories", OneHotEncoder(drop="first"), CATEGORIES),
        ],
        verbose_feature_names_out=False,
    )
    pipeline = Pipeline([("columns", columns), ("model", LogisticRegression(l1_ratio=1.0))])
    grid = {"model__alpha": [0.1, 0.3, 1, 3, 10, 30]}
    search = GridSearchCV(pipeline, grid, scoring="neg_log_loss").fit(X_train, y_train)
    print(f"Best alpha: {search.best_params_['model__alpha']}\n")

    # Report on the rows it was fitted on. The scaling is undone: months are months.
    report = summary(search, X_train, y_train, n_resamples=500)
    print(report)

    # Judge it on rows it has not seen.
    print(f"\nOn {len(y_test)} held-out rows:")
    for name, rate in confusion_rates(y_test, search.predict(X_test), pos_label="yes").items():
        print(f"  {name:<26}{rate:.3f}")

    # Save and reload. Loading a pickle runs code, so load only files that you trust.
    output = Path("output")
    output.mkdir(exist_ok=True)
    report.to_frame().to_csv(output / "churn_coefficients.csv")
    (output / "churn_report.html").write_text(report._repr_html_(), encoding="utf-8")
    joblib.dump(search.best_estimator_, output / "churn_model.joblib")
    reloaded = joblib.load(output / "churn_model.joblib")
    np.testing.assert_array_equal(reloaded.predict_proba(X_test), search.predict_proba(X_test))
    print(f"\nSaved the model and its report in {output}/. Reloaded, it predicts the same.")


if __name__ == "__main__":
    main()
