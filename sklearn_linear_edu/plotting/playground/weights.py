"""The weights that the page lists, read from the models' own attributes.

The cost surface may centre a softmax's intercepts or leave out a class, because neither changes the
cost. The table must agree with ``coef_`` and ``intercept_``, so it does not use those weights.
"""

from collections import Counter
from dataclasses import dataclass
from itertools import chain, zip_longest

import numpy as np

from ..._typing import Array
from ..runs import Run, feature_names

#: The most weights to list. It covers three classes of 19 features, and keeps the page small.
MOST_WEIGHTS = 60
#: The relative error up to which two weights count as equal: a few roundings to float32.
ROUNDING = 1e-6


@dataclass(frozen=True)
class Weights:
    """One run's weights, with each output's intercept after its coefficients."""

    #: A distinct name for each weight.
    names: list[str]
    is_intercept: Array
    #: ``coef_path_`` and ``intercept_path_``, with a row for each point of the path.
    path: Array
    #: ``coef_`` and ``intercept_``.
    fitted: Array

    @classmethod
    def of(cls, run: Run, has_intercept: bool) -> Weights:
        model = run.estimator
        n_outputs = len(np.atleast_2d(model.coef_))

        def joined(coef: Array, intercept: Array, count: int) -> Array:
            parts = [np.reshape(coef, (count, n_outputs, -1))]
            if has_intercept:
                parts.append(np.reshape(intercept, (count, n_outputs, 1)))
            return np.concatenate(parts, axis=2, dtype=np.float64).reshape(count, -1)

        columns = [str(name) for name in feature_names(run.inner)]
        is_intercept = np.tile([False] * len(columns) + [True] * has_intercept, n_outputs)
        if has_intercept:
            columns = [f"{name} (column)" if name == "intercept" else name for name in columns]
            columns.append("intercept")
        outputs = getattr(model, "classes_", [f"target {k}" for k in range(n_outputs)])
        suffixes = [f" ({output})" for output in outputs] if n_outputs > 1 else [""]
        return cls(
            _distinct([column + suffix for suffix in suffixes for column in columns]),
            is_intercept,
            joined(model.coef_path_, model.intercept_path_, len(model.coef_path_)),
            joined(model.coef_, model.intercept_, 1)[0],
        )

    def kept_point(self, stop_reason: str) -> int:
        """Return the index of the path's point whose weights the model kept.

        Early stopping and divergence keep the best point. Any other fit keeps its last, unless it
        reached the minimum and then moved away again.
        """
        distance = np.nan_to_num(np.abs(self.path - self.fitted).max(axis=1), nan=np.inf)
        keeps_best = stop_reason in ("early_stopping", "diverged")
        is_nearest = distance <= distance.min() + ROUNDING * np.abs(self.fitted).max()
        return len(distance) - 1 if is_nearest[-1] and not keeps_best else int(distance.argmin())

    def ranked_names(self) -> list[str]:
        """Return the names most worth listing: the intercepts, and then the largest weights."""
        by_size = np.argsort(-np.abs(self.fitted), kind="stable")
        intercepts = by_size[self.is_intercept[by_size]][: MOST_WEIGHTS // 3]
        return [self.names[j] for j in chain(intercepts, by_size[:MOST_WEIGHTS])]


def listed_names(runs: list[Weights]) -> list[str]:
    """Choose the weights to list, by taking each run's first, then each run's second, and so on.

    All runs share the list, so any pinned run has a value for every listed weight that it has.
    """
    by_rank = chain.from_iterable(zip_longest(*(run.ranked_names() for run in runs)))
    chosen = set([name for name in dict.fromkeys(by_rank) if name is not None][:MOST_WEIGHTS])
    widest_first = sorted(runs, key=lambda run: -len(run.names))
    return list(dict.fromkeys(name for run in widest_first for name in run.names if name in chosen))


def _distinct(names: list[str]) -> list[str]:
    """Number the repeats of a name, since the page matches two runs' weights by name."""
    seen: Counter[str] = Counter()
    numbered = []
    for name in names:
        seen[name] += 1
        numbered.append(name if seen[name] == 1 else f"{name} #{seen[name]}")
    return numbered
