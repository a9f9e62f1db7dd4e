"""The singular values and the rank of X, on demand, from what a least-squares fit has formed."""

from typing import Any

import numpy as np
from sklearn.utils.validation import check_is_fitted

from .._typing import Array
from ..objective.cost import Objective

#: The most columns for which a fit keeps a matrix: 2 MB.
MOST_COLUMNS = 500


def kept_of(J: Objective) -> dict[str, Array] | None:
    """Return what ``of`` needs later, or None if the fit has formed no suitable matrix.

    That is the Gram matrix G of X, under "gram", or a matrix R with R'R = G, under "root". If the
    columns were standardised, "scale" holds their factors.
    """
    m, D = J.moments, len(J.moments.mean)
    summary, standardized = J.workspace.summary, J.workspace.standardized
    H = standardized and standardized.workspace.hessian
    if D > MOST_COLUMNS:
        return None
    kept = {"mean": m.mean, "variance": m.variance, "eps": m.eps}
    if summary:
        # The summary builds a dependent column from the others, which adds to that column's error.
        root, kept["eps"] = summary[0].root[:, :D], np.maximum(m.eps, summary[0].eps)
        return kept | {"root": root if J.intercept else np.vstack([root, m.mean])}
    if not (standardized and H and H.mask[0, :D][standardized.coordinates.scale > 0].all()):
        return None
    n = np.count_nonzero(H.columns < D)  # it may leave out constant columns
    kept["scale"] = standardized.coordinates.scale[H.columns[:n]]
    return kept | ({"root": H.root[:, :n]} if "root" in vars(H) else {"gram": H.matrix[:n, :n]})


def of(model: Any) -> tuple[Array, int]:
    """Return the singular values and the rank of the X that the model was fitted on."""
    check_is_fitted(model)
    if (kept := model._resume.get("spread")) is None:
        raise AttributeError(
            "rank_ and singular_ are known only if fit has factored all of X: not with positive, "
            f"a stream, large sparse data or over {MOST_COLUMNS} columns. Use numpy.linalg.svd."
        )
    if "gram" in kept:
        values, vectors = np.linalg.eigh(kept["gram"])
        root, noise = np.sqrt(values.clip(min=0))[:, None] * vectors.T, 3e-7
    else:
        root, noise = kept["root"], 1e-13
    if "scale" in kept:  # back to the user's units. A constant column has the scale 0.
        root = np.divide(root, kept["scale"], out=0 * root, where=kept["scale"] > 0)
    # As in the fit, a singular value counts as 0 if it is within the rounding error of the columns.
    # That error is larger for a column whose mean is large for its standard deviation.
    mean, variance = kept["mean"], kept["variance"] + (not model.fit_intercept) * kept["mean"] ** 2
    offsets = np.divide(mean**2, variance, out=0 * mean, where=variance > 0)
    noise = max(noise, (kept["eps"] * np.sqrt(1 + offsets)).max())
    lengths = np.linalg.norm(root, axis=0)
    rank = int(np.linalg.matrix_rank(root / np.where(lengths > 0, lengths, 1.0), tol=noise))
    singular = np.zeros(min(model._resume["n_rows"], model.n_features_in_))
    singular[:rank] = np.linalg.svd(root, compute_uv=False)[:rank]
    return singular * np.sqrt(model._resume["seen"]), rank
