"""Reordering a labelled argument changes nothing, or is refused."""

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from sklearn_linear_edu import LinearRegression
from sklearn_linear_edu.inference import posterior, summary

MODELS = pytest.mark.parametrize(
    "model", [LinearRegression(), make_pipeline(StandardScaler(), LinearRegression())]
)


def table(seed):
    rng = np.random.default_rng(seed)
    rows = pd.DataFrame(rng.normal(size=(60, 4)), rng.permutation(60), ["a", "b", "y", "z"])
    return rows.assign(weight=rng.uniform(1, 2, 60), group=rng.integers(12, size=60))


@MODELS
@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("name", ["X", "y", "sample_weight", "groups"])
def test_rows_in_another_order(model, name, seed):
    rows = table(seed)
    given = {"X": rows[["a", "b"]], "y": rows.y, "sample_weight": rows.weight, "groups": rows.group}
    key = "linearregression__sample_weight" if hasattr(model, "steps") else "sample_weight"
    model.fit(given["X"], rows.y, **{key: rows.weight})
    expected = summary(model, **given, weight_kind="precision").std_error
    together = {key: each.sort_index() for key, each in given.items()}
    assert_allclose(summary(model, **together, weight_kind="precision").std_error, expected)
    given[name] = given[name].sample(frac=1, random_state=seed)
    with pytest.raises(ValueError, match=f"{name} .*different orders"):
        summary(model, **given, weight_kind="precision")
    if name != "groups":
        del given["groups"]
        with pytest.raises(ValueError, match=f"{name} .*different orders"):
            posterior(model, **given, weight_kind="precision")


@MODELS
@pytest.mark.parametrize("name", ["y", "groups"])
def test_a_dask_series_beside_a_pandas_table(model, name):
    rows = table(0)
    X, given = rows[["a", "b"]], {"y": rows.y, "groups": rows.group}
    given[name] = dd.from_pandas(given[name], npartitions=2)  # which sorts it by its index
    with pytest.raises(ValueError, match="different orders"):
        summary(model.fit(X, rows.y), X, **given)


@MODELS
def test_columns_in_another_order(model):
    rows = table(0)
    X, Y = rows[["a", "b"]], rows[["y", "z"]]
    belief = posterior(model.fit(X, Y), X, Y)
    for call in lambda X: summary(model, X, Y), belief.predict_interval:
        with pytest.raises(ValueError, match="same order"):
            call(X[["b", "a"]])
    with pytest.raises(ValueError, match="not fitted on this data"):
        summary(model, X, Y[["z", "y"]])
    with pytest.raises(ValueError, match="different orders"):
        belief.predict_interval(X, sample_weight=rows.weight.sort_index())


@pytest.mark.parametrize("held", [dict, pd.Series])
def test_noise_variances_follow_the_names_of_the_targets(held):
    rows = table(0)
    X, Y, named = rows[["a", "b"]], rows[["y", "z"]], held({"z": 9.0, "y": 1.0})
    model = LinearRegression().fit(X, Y)
    assert posterior(model, X, Y, noise_variance=named).noise_variance.tolist() == [1, 9]
    for targets in Y.to_numpy(), Y.rename(columns={"z": "other"}):
        with pytest.raises(ValueError, match="noise_variance has the labels"):
            posterior(model, X, targets, noise_variance=named)
