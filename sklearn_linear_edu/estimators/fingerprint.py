"""Tell whether a warm start has the same data and parameters as the fit before it.

If it has, an update rule carries on where it stopped. A model keeps no data, so it keeps a hash of
the data and the parameters, which is called its fingerprint. The model may be saved and then loaded
under another version of Python, so the hash must not depend on that version.
"""

import hashlib
import pickle
from contextlib import suppress
from copy import copy
from dataclasses import dataclass, replace
from typing import Any

import joblib
import numpy as np
from joblib.hashing import NumpyHasher

from .._arguments import is_one_of
from .._typing import Array
from ..data.rows import Dataset, Rows
from ..losses import Loss
from ..optimizers.base import Optimizer
from ..penalties import Penalty
from .parameters import SKLEARN_SOLVER_PARAMETERS, penalty_of
from .targets import Encoding

#: A warm start may change these parameters and still carry on.
IGNORED_PARAMETERS = "max_iter", "tol", "verbose"
#: The pickle protocol with which dtypes are hashed. Saved fingerprints depend on it.
DTYPE_PROTOCOL = 4


@dataclass(frozen=True)
class Fingerprint:
    """The hash of a fit's data, and its parameters in a form that can be hashed."""

    data_hash: str
    settings: dict[str, Any]
    schedule: Any

    def digest(self) -> str:
        """Return the one hash of the data and the parameters that the model keeps."""
        return _PortableHasher().hash((self.data_hash, self.settings))

    def matches(self, past: dict[str, Any]) -> bool:
        """Whether the fit that left ``past`` in the model had the same data and parameters."""
        saved = past.get("fingerprint")
        same_hash = saved == self.digest() or saved == self._digest_of_older_formats()
        return same_hash and _same_schedule(self.schedule, past)

    def _digest_of_older_formats(self) -> str:
        """Return the hash that formats 1 and 2 would have saved under this version of Python.

        ``resume.py`` describes the formats of a saved model. These two used Python's default pickle
        protocol, and included a schedule function's bytecode.
        """
        settings = dict(self.settings)
        if hasattr(self.schedule, "__code__"):
            name, first_value, _ = settings["schedule"]
            settings["schedule"] = name, first_value, self.schedule.__code__.co_code
        return joblib.hash((self.data_hash, settings))


class _PortableHasher(NumpyHasher):
    """joblib's hash, but with a fixed pickle protocol for the dtypes of NumPy's numbers and arrays.

    joblib pickles a dtype with Python's default protocol, which rose from 4 to 5 in Python 3.14.
    """

    def save(self, obj: Any) -> None:
        if isinstance(obj, np.dtype):
            self._hash.update(b"_HASHED_DTYPE" + pickle.dumps(obj, DTYPE_PROTOCOL))
        else:
            super().save(obj)


def fingerprint_of(model: Any, data: Dataset, encoding: Encoding) -> Fingerprint | None:
    """Return this fit's fingerprint, or None without ``warm_start`` or with data not in memory."""
    if not (model.warm_start and isinstance(data, Rows) and encoding.total):
        return None
    rows, digest = replace(encoding, y_range=None).apply(True, data), hashlib.sha256()
    # The penalty is taken as the parameters give it, before any constant is estimated.
    unfitted = copy(model)
    vars(unfitted).pop("alpha_", None)
    penalty = penalty_of(unfitted, (rows.n_targets, data.n_columns), encoding.total)
    for array in (*data.X.contents(), rows.y, rows.weight, penalty.strength, penalty.l2):
        digest.update(np.ascontiguousarray(array).data)
    settings = {
        name: _comparable(value)
        for name, value in model.get_params().items()
        if name not in IGNORED_PARAMETERS and not _is_new_default(model, name, value)
    }
    return Fingerprint(digest.hexdigest(), settings, model.schedule)


def sampled_schedule(model: Any) -> dict[str, Array]:
    """The values of a schedule function at some updates, both past and still to come."""
    if not (callable(model.schedule) and "rule" in model._resume):
        return {}
    done = max(model._resume["rule"]["t"], 1)
    updates = np.unique([*np.geomspace(1, 10 * done, 40).astype(int), done, done + 1])
    return {"schedule": np.array([updates, _factors(model.schedule, updates)])}


def _same_schedule(schedule: Any, past: dict[str, Any]) -> bool:
    """Whether the schedule gives the values that ``sampled_schedule`` saved.

    Python cannot tell whether two functions are equal, so we compare some of their values.
    """
    if "schedule" not in past:
        return True
    updates, factors = past["schedule"]
    # On another machine, the same function may round its last digit differently.
    now = _factors(schedule, updates)
    return np.allclose(now, factors, rtol=1e-14, atol=0, equal_nan=True)


def _factors(schedule: Any, updates: Array) -> Array:
    """Return the schedule's value at each of the updates, or NaN where it raises an error."""
    factors = np.full(len(updates), np.nan)
    for i, t in enumerate(updates):
        with suppress(Exception):  # it may make no sense after the fit's last update
            factors[i] = schedule(int(t))
    return factors


def _is_new_default(model: Any, name: str, value: Any) -> bool:
    """Whether to leave out of the fingerprint a parameter that was added after format 1.

    Hashing it would stop the fingerprints that were saved in that format from matching.
    """
    if name == "positive":
        return hasattr(model, "class_weight") and value is False
    if name == "offset":
        return value is None
    return name in SKLEARN_SOLVER_PARAMETERS or (name == "penalty" and is_one_of(value, "auto"))


def _comparable(value: Any) -> Any:
    """Return a form of a parameter's value whose hash stays the same from one fit to the next."""
    if isinstance(value, Optimizer):
        return value.name  # its parameters are listed beside it
    if isinstance(value, Loss | Penalty):
        return type(value).__qualname__
    if isinstance(value, np.random.RandomState):
        return "RandomState"  # its state changes with every fit
    if not callable(value):
        return value
    # We hash a schedule function's name and its value at update 1, and ``_same_schedule`` compares
    # more values. Older formats had the bytecode in third place. It was empty for a callable
    # object, so keeping the empty bytes lets those saved hashes match under any Python.
    return getattr(value, "__qualname__", ""), value(1), b""
