"""Time "auto" on the reliability run's larger problems, against scikit-learn at the same cost.

A problem is lost if some solver of scikit-learn's reaches our cost in a tenth of our time.
"""

import argparse
import multiprocessing
import signal
import warnings
from collections.abc import Callable, Iterator
from time import perf_counter
from typing import Any

import numpy as np
import scipy.sparse as sp
import sklearn.linear_model as lm
from sklearn.multiclass import OneVsRestClassifier

from .cases.problems import Case, hard_case
from .peers.solvers import MANY, SQUARE
from .peers.sweep import GAP
from .speed import peak_megabytes

FACTOR = 10
#: No fit of scikit-learn's takes under a tenth of so many seconds.
NOTICED = 0.01


def within(seconds: float, work: Callable[[], Any]) -> Any:
    """What the work returns in a process of its own, or None if it fails or takes longer."""
    context = multiprocessing.get_context("fork")
    ours, theirs = context.Pipe()
    process = context.Process(target=lambda: theirs.send(work()))
    process.start()
    theirs.close()
    try:
        return ours.recv() if ours.poll(seconds) else None
    except EOFError:
        return None
    finally:
        process.kill()
        process.join()


def _peers(case: Case, tol: float) -> Iterator[Any]:
    """scikit-learn's estimators for this cost. It has no ``penalty_factor``."""
    m, sparse = case.model, sp.issparse(case.X)
    summed, shared = m.alpha * case.cost.s.sum(), {"fit_intercept": m.fit_intercept, "tol": tol}
    if m.alpha and (m.penalty_factor != 1).any():
        return
    if case.cost.loss != "squared":
        solvers = ["saga"] if m.alpha * m.l1_ratio else ["lbfgs", "newton-cg"]
        solvers += ["newton-cholesky"] * (len(solvers) > 1 and 3 * case.X.shape[1] <= SQUARE)
        shared |= {"C": 1 / summed if summed else np.inf, "l1_ratio": m.l1_ratio * bool(summed)}
        for solver in solvers:
            peer = lm.LogisticRegression(solver=solver, max_iter=MANY, **shared)
            yield OneVsRestClassifier(peer) if case.cost.loss == "logistic" else peer
    elif m.alpha * m.l1_ratio:
        yield lm.ElasticNet(
            m.alpha, l1_ratio=m.l1_ratio, positive=m.positive, max_iter=MANY, **shared
        )
    else:
        for solver in ["lbfgs"] if m.positive else ["lsqr", "sparse_cg" if sparse else "cholesky"]:
            yield lm.Ridge(summed, solver=solver, positive=m.positive, **shared)


def _fitted_weights(peer: Any, case: Case) -> tuple[np.ndarray, Any]:
    s = case.cost.s
    if not isinstance(peer, OneVsRestClassifier):
        return peer.fit(case.X, case.y, sample_weight=s).coef_, peer.intercept_
    each = (peer.estimator.fit(case.X, y, sample_weight=s) for y in case.cost.Y.T)
    coefs, intercepts = zip(*((fit.coef_, fit.intercept_) for fit in each), strict=True)
    return np.vstack(coefs), np.hstack(intercepts)


def peer_seconds(case: Case, cost: float, limit: float) -> float:
    """The least time in which scikit-learn reaches the cost, or infinity if over the limit."""

    def timed(peer: Any) -> tuple[float, float]:
        began, weights = perf_counter(), _fitted_weights(peer, case)
        return perf_counter() - began, case.cost.at(*weights)

    best, too_slow = np.inf, set()
    for tol in (1e-3, 1e-5, 1e-8):
        for i, peer in enumerate(_peers(case, tol)):
            found = None if i in too_slow else within(limit + 0.3, lambda peer=peer: timed(peer))
            if found is None:
                too_slow.add(i)
            elif found[1] <= cost * (1 + GAP) and found[0] <= limit:
                best = min(best, found[0])
    return best


def our_fit(case: Case, patience: float) -> tuple[float, float, float] | None:
    """The seconds, the cost and the peak megabytes, or None if it takes too long."""

    def fit() -> None:
        signal.setitimer(signal.ITIMER_REAL, patience)
        began = perf_counter()
        case.model.fit(case.X, case.y, sample_weight=case.cost.s)
        times.append(perf_counter() - began)

    times: list[float] = []
    signal.signal(signal.SIGALRM, signal.default_int_handler)
    try:
        peak = peak_megabytes(fit)
        fit()
    except KeyboardInterrupt:
        if signal.getitimer(signal.ITIMER_REAL)[0]:  # a real Ctrl-C
            raise
        return None
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
    return times[1], case.cost.at(case.model.coef_, case.model.intercept_), peak


def main(argv: list[str] | None = None) -> list[int]:
    """Print the slow problems and a summary, and return the seeds of those that are lost."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("size", choices=["medium", "large"])
    parser.add_argument("--problems", type=int, default=100)
    parser.add_argument("--first-seed", type=int, default=0)
    parser.add_argument("--patience", type=float, default=60.0, help="seconds for one of our fits")
    args = parser.parse_args(argv)
    times, peaks, lost = [], [0.0], []
    for seed in range(args.first_seed, args.first_seed + args.problems):
        case = hard_case(seed, args.size)
        with warnings.catch_warnings(action="ignore"), np.errstate(all="ignore"):
            found = our_fit(case, args.patience)
            seconds, cost, peak = found or (np.inf, np.nan, 0.0)
            peer = (
                peer_seconds(case, cost, seconds / FACTOR) if NOTICED < seconds < np.inf else np.inf
            )
        times.append(seconds)
        peaks.append(peak)
        lost += [seed] * (peer < np.inf)
        if seconds > 1 or peer < np.inf:
            print(f"seed {seed}: {seconds:.3g} s, scikit-learn {peer:.3g} s", flush=True)
    print(
        f"Median {np.median(times):.2g} s, longest {max(times):.2g} s, "
        f"at most {max(peaks):.0f} MB. Lost: {len(lost)}. Unfinished: {np.isinf(times).sum()}."
    )
    return lost


if __name__ == "__main__":
    main()
