"""Check that pandas objects which describe the same rows hold them in the same order.

Like scikit-learn, we pair the rows of X, y and the weights by position. If two of them carry the
same row labels in different orders, then position and label disagree, and we cannot tell which the
user means: one of them may have been sorted, or merely renumbered by ``reset_index``. Such input is
refused. Indexes with different labels say nothing about each other, and are paired by position.
"""

from typing import Any

from .inputs import is_dask


def check_rows_match(**arguments: Any) -> None:
    """Refuse arguments, in memory or in Dask, whose rows may be in different orders.

    Callers must call this while the arguments still have their row labels, since a Pipeline's steps
    and a conversion to an array drop them.
    """
    given = {name: values for name, values in arguments.items() if values is not None}
    if any(map(is_dask, given.values())):
        from .dask_order import check_dask_order

        check_dask_order(given)
    else:
        check_row_order(**given)


def check_row_order(**arguments: Any) -> None:
    """Raise ``ValueError`` if two of the arguments have the same row labels in different orders."""
    indexes = [(name, each.index) for name, each in arguments.items() if is_pandas(each)]
    for position, (name, index) in enumerate(indexes):
        for other_name, other in indexes[:position]:
            if is_reordered(index, other):
                row = int((index != other).argmax())
                raise ValueError(
                    f"{other_name} and {name} have the same row labels in different orders: row "
                    f"{row} is labelled {other[row]} in {other_name} and {index[row]} in {name}. "
                    f"To pair the rows by label, pass {name}.loc[{other_name}.index]. To pair them "
                    f"by position, pass {name}.to_numpy()."
                )


def is_pandas(values: Any) -> bool:
    """Whether this is a pandas Series or DataFrame, and not the lazy form that Dask has of one."""
    return hasattr(values, "iloc") and not hasattr(values, "compute")


def is_reordered(index: Any, other: Any) -> bool:
    """Whether two pandas indexes hold the same labels, but not in the same order."""
    if len(index) != len(other) or index.equals(other):
        return False
    same_labels = index.isin(other).all() and other.isin(index).all()
    return bool(same_labels and (index != other).any())
