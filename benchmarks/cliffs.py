"""Time every built-in loss and penalty on five shapes of data, beside the fastest peer of each."""

import argparse
import multiprocessing
import re
import tracemalloc
import warnings
from collections.abc import Callable
from dataclasses import replace
from importlib import import_module
from time import perf_counter
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse as sp
from sklearn.base import clone

from .cases.cliff_cases import SHAPES, Cell, cells
from .cases.workloads import Weights
from .peers.cliff_solvers import Peer, peers_of
from .peers.sweep import GAP, tightened

#: A peer is stopped once it takes this many times as long as we do.
CLEAR_LEAD = 3.0
#: A cell is a miss at this many times its peer's time or, if it has no peer, our logistic fit's.
OF_PEER, OF_LOGISTIC = 3.0, 10.0


class Result(NamedTuple):
    seconds: float = np.inf
    #: The peak of what the fit allocates, over the bytes of X, y and the weights.
    memory: float = np.nan
    model: Any = None
    #: The fastest peer, if any takes the cell, and its seconds, if it was not stopped.
    peer: str = ""
    peer_seconds: float = np.inf


def _fit_repeatedly(cell: Cell, pipe: Any) -> None:
    times: list[float] = []
    while sum(times[1:]) < 0.3 and sum(times) < 2:  # the first fit also imports
        began = perf_counter()
        model = cell.ours().fit(cell.X, cell.y)
        times.append(perf_counter() - began)
    pipe.send(Result(min(times), model=model) if model.converged_ else Result())
    tracemalloc.start()
    cell.ours().fit(cell.X, cell.y)
    held = cell.X.data.nbytes + cell.X.indices.nbytes if sp.issparse(cell.X) else cell.X.nbytes
    pipe.send(tracemalloc.get_traced_memory()[1] / (held + cell.y.nbytes + model.coef_.nbytes))


def time_ours(cell: Cell, patience: float) -> Result:
    """Fit in a process of its own, which can be ended. Like a peer, we get our best time."""
    context, result = multiprocessing.get_context("fork"), Result()
    ours, theirs = context.Pipe()
    cell.alpha  # noqa: B018 - computed once, here
    process = context.Process(target=_fit_repeatedly, args=(cell, theirs))
    process.start()
    if ours.poll(patience):
        result = ours.recv()
        result = result._replace(memory=ours.recv() if ours.poll(2 * patience) else np.nan)
    process.kill()
    process.join()
    return result


def _gap_function(cell: Cell, model: Any, peer: Peer) -> Callable[[Weights], float]:
    """Return the function that says by what fraction a peer's cost lies above the minimum."""
    X = cell.X_with_ones if peer.penalizes_intercept else cell.X
    if peer.penalizes_intercept:
        model = clone(model).set_params(fit_intercept=False).fit(X, cell.y)
    minimum = model.cost(X, cell.y) / (1 + model.gap_ / 2)  # it is known only within the gap

    def gap_of(weights: Weights) -> float:
        if peer.penalizes_intercept:
            at = {"coef": np.append(*weights).reshape(model.coef_.shape)}
        else:
            b = np.reshape(weights[1], np.shape(model.intercept_))
            at = {"coef": np.reshape(weights[0], model.coef_.shape), "intercept": b}
        return model.cost(X, cell.y, **at) / minimum - 1

    return gap_of


def _warm_up(cell: Cell, names: set[str]) -> None:
    """Import the peers and compile skglm here, so that no forked process has to."""
    for library in {"celer", "glum", "rehline"} & {name.lower() for name in names}:
        import_module(library)
    if "skglm" in names:
        peers_of(replace(cell, n_rows=100, n_columns=25))["skglm"].run(0.1)


def race(cell: Cell, patience: float, lead: float = CLEAR_LEAD) -> Result:
    """Time our fit and the peers. A peer is stopped once it takes ``lead`` times as long."""
    result, peers = time_ours(cell, patience), peers_of(cell)
    if result.model is None or not peers:
        return result
    _warm_up(cell, set(peers))
    best = np.inf, next(iter(peers))
    for name, peer in peers.items():
        to_beat = min(best[0], lead * result.seconds)
        found = tightened(peer.run, _gap_function(cell, result.model, peer), to_beat, patience)
        if found.gap <= GAP:
            best = min(best, (found.seconds, name))
    return result._replace(peer=best[1], peer_seconds=best[0])


def entry(result: Result, logistic: Result) -> str:
    """Our milliseconds, and the speed-up. A miss is in bold."""
    if result.seconds == np.inf:
        return "**stopped**"
    ms, ratio = 1e3 * result.seconds, result.peer_seconds / result.seconds
    text = f"{ms:.1f}" if ms < 10 else f"{ms:,.0f}"
    if result.peer:
        text += f" ({ratio:.1f})" if ratio <= CLEAR_LEAD else f" (>{CLEAR_LEAD:.0f})"
    is_miss = (
        ratio < 1 / OF_PEER if result.peer else result.seconds > OF_LOGISTIC * logistic.seconds
    )
    return f"**{text}**" if is_miss else text


def table(found: dict[Cell, Result]) -> str:
    lines = [f"| loss, penalty | {' | '.join(SHAPES)} |", "|---" * (len(SHAPES) + 1) + "|"]
    by_name = {(cell.loss, cell.penalty, cell.shape): result for cell, result in found.items()}
    for loss, penalty in dict.fromkeys(name[:2] for name in by_name):
        entries = (
            entry(by_name[loss, penalty, shape], by_name.get(("logistic", "l2", shape), Result()))
            if (loss, penalty, shape) in by_name
            else ""
            for shape in SHAPES
        )
        lines.append(f"| {loss}, {penalty} | {' | '.join(entries)} |")
    return "\n".join(lines)


def main(argv: list[str] | None = None) -> dict[Cell, Result]:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", default="", help="a regular expression for the cells' titles")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--large", action="store_true", help="ten times as many entries")
    parser.add_argument("--patience", type=float, default=10.0, help="the seconds that a fit gets")
    args = parser.parse_args(argv)
    found = {}
    for cell in cells(args.seed, int(args.large)):
        if re.search(args.only, cell.title):
            with warnings.catch_warnings(action="ignore"):
                found[cell] = r = race(cell, args.patience)
            peer = f"; {r.peer} {r.peer_seconds:.3g} s" if r.peer else ""
            print(f"{cell.title}: {r.seconds:.3g} s, memory x {r.memory:.1f}{peer}", flush=True)
    print("\n" + table(found))
    return found


if __name__ == "__main__":
    main()
