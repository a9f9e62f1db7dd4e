"""Runs adelie, which needs NumPy 1 and so a Python of its own: ``python adelie_server.py FOLDER``.

For each tolerance on standard input, it fits the task in FOLDER, saves the weights there, and
prints the seconds that the fit took.
"""

import os
import sys
from pathlib import Path
from time import perf_counter

import adelie
import numpy as np
import scipy.sparse as sp


def main(folder: Path) -> None:
    task = dict(np.load(folder / "task.npz"))
    X = task["X"] if "X" in task else sp.load_npz(folder / "X.npz")
    family = adelie.glm.binomial if task["binary"] else adelie.glm.gaussian
    for line in sys.stdin:
        began = perf_counter()
        matrix = adelie.matrix.sparse(sp.csc_matrix(X)) if sp.issparse(X) else np.asfortranarray(X)
        state = adelie.grpnet(
            matrix,
            family(task["y"].astype(float)),
            lmda_path=np.atleast_1d(task["alpha"]),
            alpha=float(task["l1_ratio"]),
            tol=float(line),
            irls_tol=float(line),
            early_exit=False,
            progress_bar=False,
            n_threads=os.cpu_count(),
        )
        seconds = perf_counter() - began
        np.savez(folder / "weights.npz", W=state.betas.toarray(), b=state.intercepts)
        print(seconds, flush=True)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
