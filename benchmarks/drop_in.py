"""Run scikit-learn's own tests of its linear models, with our classes in their place.

The tests come from the installed package. A case counts if it fits one of ours, or would have but
for an error, and is not skipped. This file is also the pytest plugin that makes the swap.
"""

import re
import sys
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import pytest
import sklearn.linear_model

import sklearn_linear_edu as edu
from sklearn_linear_edu.estimators.base import LinearModel

NAMES = (
    *("LinearRegression", "Ridge", "Lasso", "ElasticNet", "LogisticRegression"),
    *("PoissonRegressor", "GammaRegressor", "TweedieRegressor", "QuantileRegressor"),
)


class Swap:
    """Ours are there while the tests are imported. scikit-learn's own code keeps its classes."""

    def __init__(self) -> None:
        self.used, self.passed, self.failures = False, 0, dict[str, str]()
        for method in "_store", "_all_or_nothing":  # building one, and fitting one
            setattr(LinearModel, method, self.noting(getattr(LinearModel, method)))
        LinearModel._get_loss = _their_loss

    def noting(self, method: Any) -> Any:
        def noted(*args: Any) -> Any:
            self.used = True
            return method(*args)

        return noted

    @pytest.hookimpl(wrapper=True)
    def pytest_collection(self) -> Iterator[None]:
        with pytest.MonkeyPatch.context() as patch:
            for name in NAMES:
                patch.setattr(sklearn.linear_model, name, getattr(edu, name))
                home = sys.modules[THEIRS[name].__module__]
                patch.setattr(home, name, getattr(edu, name))
            return (yield)

    def pytest_runtest_setup(self) -> None:
        self.used = False

    def pytest_runtest_logreport(self, report: Any) -> None:
        if report.skipped or not (report.when == "call" or report.failed):
            return
        if report.failed:
            self.failures[report.nodeid] = report.longrepr.reprcrash.message.splitlines()[0]
        else:
            self.passed += self.used


THEIRS = {name: getattr(sklearn.linear_model, name) for name in NAMES}


def _their_loss(model: Any) -> Any:
    """scikit-learn's loss for our model, from which its tests of GLMs find the true weights."""
    cls = THEIRS[type(model).__name__]
    return cls(**{name: getattr(model, name) for name in cls().get_params()})._get_loss()


def main() -> None:
    swap, root = Swap(), Path(sklearn.linear_model.__file__).parent
    tests = [str(root / "tests"), str(root / "_glm" / "tests")]
    with TemporaryDirectory() as empty:  # none of this project's settings for pytest
        (settings := Path(empty, "pytest.ini")).touch()
        options = ["-c", str(settings), "--rootdir", str(root), "-p", "no:cacheprovider"]
        pytest.main(
            [*options, "-qq", "--tb=no", "-rN", "--no-summary", *sys.argv[1:], *tests], [swap]
        )
    kinds = Counter(re.sub(r"\[.*", "", name) for name in swap.failures)
    for name, count in kinds.most_common():
        first = next(text for case, text in swap.failures.items() if case.split("[")[0] == name)
        print(f"{count:4} {name}: {first[:150]}")
    total = swap.passed + len(swap.failures)
    print(f"{swap.passed} of {total} cases pass ({swap.passed / total:.1%})")


if __name__ == "__main__":
    main()
