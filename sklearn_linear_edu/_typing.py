"""Names for the annotations."""

from collections.abc import Callable
from typing import Any

from numpy.typing import NDArray

type Array = NDArray[Any]
#: Scores a regressor as scikit-learn's metrics do: ``metric(y, predicted, sample_weight=weight)``.
type Metric = Callable[..., float]
