"""The limit on what one request may allocate."""

LIMIT = 4 * 2**30


def fits(n_floats: float) -> bool:
    return 8 * n_floats <= LIMIT


def require(n_floats: float, what: str, alternative: str) -> None:
    """Refuse, before anything is allocated, a request for too many float64 values."""
    if not fits(n_floats):
        raise ValueError(
            f"{what} would take {8 * n_floats / 2**30:,.1f} GiB of memory, above the limit of "
            f"{LIMIT / 2**30:g} GiB. {alternative}"
        )
