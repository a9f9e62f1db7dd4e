"""The arrays of a recording, in a form that JSON can hold."""

from base64 import b64encode
from typing import Any

import numpy as np

#: Larger values are stored as this one, which float32 can hold. The page calls it an overflow.
LARGEST = 1e30


class Store:
    """Holds each distinct array once, as float32 in base64."""

    def __init__(self) -> None:
        self.places: dict[str, int] = {}

    def __call__(self, values: Any) -> int:
        """Add an array, and return its index in the recording's ``arrays``."""
        finite = np.nan_to_num(np.asarray(values, dtype=np.float64)).clip(-LARGEST, LARGEST)
        text = b64encode(finite.astype("<f4").tobytes()).decode()
        return self.places.setdefault(text, len(self.places))
