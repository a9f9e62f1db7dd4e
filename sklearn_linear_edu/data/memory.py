"""The limit on what one request may allocate."""

import os

VARIABLE = "SKLEARN_LINEAR_EDU_MEMORY_GIB"


def limit() -> float:
    """In float64 values."""
    return float(os.environ.get(VARIABLE, 4)) * 2**27


def fits(n_floats: float) -> bool:
    return n_floats <= 2**12 or n_floats <= limit()  # a small fit is spared the look-up


def require(n_floats: float, what: str, alternative: str, data_size: float = 0) -> None:
    """Refuse, before anything is allocated, a request for too many float64 values.

    What grows with the rows may also be a few times the ``data_size`` that the user already holds.
    """
    if not (fits(n_floats) or n_floats <= 8 * data_size):
        raise ValueError(
            f"{what} would take {n_floats / 2**27:,.1f} GiB of memory, above the limit of "
            f"{limit() / 2**27:g} GiB. {alternative} The environment variable {VARIABLE} sets the "
            "limit."
        )
