"""Start a cluster, fit from Parquet files, and tune."""

import tempfile
from pathlib import Path

import dask.dataframe as dd
import joblib
import numpy as np
import pandas as pd
from distributed import Client
from sklearn.model_selection import GridSearchCV

from sklearn_linear_edu import LogisticRegression

FEATURES = [f"x{j}" for j in range(8)]


def write_files(folder: Path) -> None:
    """Simulated rows, standing in for a table that is too large to load."""
    rng = np.random.default_rng(0)
    for part in range(4):
        table = pd.DataFrame(rng.normal(size=(20_000, 8)), columns=FEATURES)
        churns = table.x0 - 2 * table.x1 + rng.logistic(size=len(table)) > 0
        table.assign(outcome=np.where(churns, "left", "stayed")).to_parquet(
            folder / f"{part}.parquet"
        )


if __name__ == "__main__":  # the workers import this file, and must not run it
    options = {"n_workers": 2, "threads_per_worker": 1, "dashboard_address": "127.0.0.1:0"}
    with tempfile.TemporaryDirectory() as folder, Client(**options):
        write_files(Path(folder))
        table = dd.read_parquet(folder)
        X, y = table[FEATURES], table["outcome"]

        # The workers read the files. Only gradients and Hessians come back.
        model = LogisticRegression().fit(X, y)
        print("weights:", model.coef_.round(2), "gap:", f"{model.gap_:.0e}")

        # Predictions are lazy too, so their mean is computed without gathering them.
        print("mean probabilities:", model.predict_proba(X).mean(axis=0).compute().round(3))

        # A search sends whole fits to the workers, so it takes rows that fit in memory.
        sample = table.sample(frac=0.05, random_state=0).compute()
        grid = {"alpha": [1e-4, 1e-3, 1e-2, 1e-1]}
        lasso = LogisticRegression(
            l1_ratio=1, alpha_scale="mean"
        )  # on this scale, alpha carries over
        with joblib.parallel_config(backend="dask"):
            search = GridSearchCV(lasso, grid, scoring="neg_log_loss", n_jobs=-1)
            search.fit(sample[FEATURES], sample["outcome"])
        final = lasso.set_params(**search.best_params_).fit(X, y)
        print("best:", search.best_params_, "weights on all rows:", final.coef_.round(2))
