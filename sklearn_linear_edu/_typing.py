"""Names for the annotations."""

from collections.abc import Callable
from typing import Any, TypeAlias

from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]
#: Scores a regressor as scikit-learn's metrics do: ``metric(y, predicted, sample_weight=weight)``.
Metric: TypeAlias = Callable[..., float]
