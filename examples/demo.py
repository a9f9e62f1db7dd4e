"""Tune a classifier's optimizer and penalty, report on it, and draw its training curves."""

import warnings
from pathlib import Path

import numpy as np
from sklearn.datasets import load_breast_cancer
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import classification_report
from sklearn.model_selection import GridSearchCV, train_test_split
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import StandardScaler

from sklearn_linear_edu import LogisticRegression
from sklearn_linear_edu.analysis import compare
from sklearn_linear_edu.plotting import plot_history

data = load_breast_cancer()
X, X_test, y, y_test = train_test_split(
    data.data, data.target, stratify=data.target, random_state=0
)

pipeline = Pipeline([("scale", StandardScaler()), ("model", LogisticRegression(random_state=0))])
grid = {
    "model__optimizer": ["newton", "momentum", "adam"],
    "model__alpha": [2.0, 6.0, 20.0],
    "model__l1_ratio": [0.0, 0.5],
}
search = GridSearchCV(pipeline, grid, scoring="neg_log_loss").fit(X, y)

print("The optimizer changes the route, not the cost, so only the penalty moves the score.\n")
print("rank  optimizer  alpha  l1_ratio  log loss  ms per fit")
results = search.cv_results_
for i in np.argsort(results["rank_test_score"], kind="stable"):
    name, alpha, ratio = (results["params"][i][key] for key in grid)
    loss, time = -results["mean_test_score"][i], 1000 * results["mean_fit_time"][i]
    print(
        f"{results['rank_test_score'][i]:4}  {name:9}  {alpha:5g}  {ratio:8g}  {loss:8.4f}  "
        f"{time:10.0f}"
    )

print("\nThe best model, on the test rows:\n")
print(classification_report(y_test, search.predict(X_test), target_names=data.target_names))

rules = ["gd", "sgd", "momentum", "adagrad", "rmsprop", "adam", "newton"]
with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):  # 100 epochs, by design
    runs = compare(pipeline.set_params(model__max_iter=100), X, y, optimizer=rules)
ax = plot_history(runs, "gap")
ax.set(title="Logistic regression on the breast cancer data", ylim=(1e-6, 1))
ax.figure.set_size_inches(9, 6.5)  # wide enough for each run's settings
picture = Path("output/training_curves.png")
picture.parent.mkdir(exist_ok=True)
ax.figure.savefig(picture, dpi=120)
print(f"Saved the optimizers' training curves to {picture}")
