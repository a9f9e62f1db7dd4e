"""The installed scikit-learn's version, for the few places where 1.9 and 1.10 differ."""

import sklearn

VERSION = tuple(int(part) for part in sklearn.__version__.split(".")[:2])
