"""The limit on what one request may allocate."""

import os

VARIABLE = "SKLEARN_LINEAR_EDU_MEMORY_GIB"
#: So few values are allowed without reading the environment, which would slow a tiny fit.
ALWAYS_FITS = 2**12


def limit() -> float:
    """Return the limit as a number of float64 values. One GiB holds 2^27 of them."""
    return float(os.environ.get(VARIABLE, 4)) * 2**27


def fits(n_floats: float) -> bool:
    """Whether this many float64 values are within the limit."""
    return n_floats <= ALWAYS_FITS or n_floats <= limit()


def require(n_floats: float, what: str, alternative: str, data_size: float = 0) -> None:
    """Refuse, before anything is allocated, a request for too many float64 values.

    A request of up to 8 times ``data_size``, the values that the user already holds, is allowed.
    """
    if not (fits(n_floats) or n_floats <= 8 * data_size):
        raise ValueError(
            f"{what} would take {n_floats / 2**27:,.1f} GiB of memory, above the limit of "
            f"{limit() / 2**27:g} GiB. {alternative} The environment variable {VARIABLE} sets the "
            "limit."
        )
