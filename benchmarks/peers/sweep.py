"""Find a task's fastest peer, and the loosest tolerance at which it reaches the gap."""

import multiprocessing
import os
import signal
import subprocess
import tempfile
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from importlib import import_module
from pathlib import Path
from time import perf_counter
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse as sp

from ..cases.workloads import Task, Weights
from .solvers import candidates

GAP = 1e-6
TOLERANCES = [float(f"{m}e-{e}") for e in range(1, 13) for m in (1, 0.3)]
#: From a tolerance to the seconds taken and the weights.
Timed = Callable[[float], tuple[float, Weights]]


def timed(fit: Callable[[float], Weights]) -> Timed:
    def run(tol: float) -> tuple[float, Weights]:
        began = perf_counter()
        weights = fit(tol)
        return perf_counter() - began, weights

    return run


class Adelie:
    """adelie, run by the Python that the environment variable ADELIE_PYTHON names."""

    def __init__(self, task: Task) -> None:
        self.task, self.server = task, None

    def __call__(self, tol: float) -> tuple[float, Weights]:
        if self.server is None:
            self.folder, task = tempfile.TemporaryDirectory(), self.task
            self.path, arrays = Path(self.folder.name), {"alpha": task.alpha}
            arrays |= {"y": task.labels if task.classifies else task.y, "l1_ratio": task.l1_ratio}
            if sp.issparse(task.X):
                sp.save_npz(self.path / "X.npz", task.X, compressed=False)
            else:
                arrays["X"] = task.array
            np.savez(self.path / "task.npz", binary=task.classifies, **arrays)
            command = [
                os.environ["ADELIE_PYTHON"],
                Path(__file__).with_name("adelie_server.py"),
                self.path,
            ]
            self.server = subprocess.Popen(
                command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
            )
        print(tol, file=self.server.stdin, flush=True)
        seconds = float(self.server.stdout.readline())
        with np.load(self.path / "weights.npz") as saved:
            return seconds, (saved["W"], saved["b"])


def timed_peers(task: Task) -> dict[str, Timed]:
    peers = {name: timed(partial(peer, task)) for name, peer in candidates(task).items()}
    one_output = not task.classifies or task.labels.max() == 1
    if task.l1_ratio and one_output and "ADELIE_PYTHON" in os.environ:
        peers["adelie"] = Adelie(task)
    return peers


def _tighten(peer: Timed, gap_of: Callable[[Weights], float], pipe: Any) -> None:
    """Send (tolerance, seconds, gap) for ever tighter tolerances."""
    os.setpgrp()  # so that ending it ends adelie's process too
    step = 0
    while step < len(TOLERANCES):
        seconds, weights = peer(TOLERANCES[step])
        gap = gap_of(weights)
        if gap <= GAP or (step == 0 and seconds < 0.5):  # again, now that it is warm
            again = min(int(0.3 / seconds) + (seconds < 2), 15 if gap <= GAP else 2)
            seconds = min([seconds, *(peer(TOLERANCES[step])[0] for _ in range(again))])
        pipe.send((TOLERANCES[step], seconds, gap))
        step += 1 if gap < 1e-4 else 2


def warm_up(task: Task) -> None:
    """Import the peers and compile skglm here, so that no forked process has to."""
    for library in {"celer", "glum"} & candidates(task).keys():
        import_module(library)
    if "skglm" in candidates(task):
        candidates(task)["skglm"](task, 1e-1)


class Finding(NamedTuple):
    """A peer's time at a tolerance, and the relative gap that it then leaves."""

    seconds: float = np.inf
    tol: float = 0.0
    gap: float = np.inf


def tightened(
    peer: Timed, gap_of: Callable[[Weights], float], to_beat: float, patience: float
) -> Finding:
    """Tighten the peer's tolerance until it reaches the gap, or is clearly slower than ``to_beat``.

    It runs in a process of its own, so that it can be ended. Return its run of the least gap.
    """
    context, nearest, began = multiprocessing.get_context("fork"), Finding(), perf_counter()
    ours, theirs = context.Pipe()
    process = context.Process(target=_tighten, args=(peer, gap_of, theirs))
    process.start()
    theirs.close()
    to_start = 6.0 if isinstance(peer, Adelie) else 0.5
    with suppress(EOFError):  # it has tried every tolerance, or failed
        while ours.poll(min(2.5 * to_beat, patience) + 0.5 + to_start):
            tol, seconds, gap = ours.recv()
            nearest, to_start = Finding(seconds, tol, gap) if gap < nearest.gap else nearest, 0.0
            if gap <= GAP or seconds > 1.5 * to_beat or perf_counter() - began > patience:
                break
    with suppress(ProcessLookupError):
        os.killpg(process.pid, signal.SIGKILL)
    process.join()
    return nearest


def sweep(
    task: Task, likely: str = "", patience: float = 300.0, among: tuple[str, ...] = ("",)
) -> tuple[str, float]:
    """Return the fastest peer's name and tolerance.

    If none reaches the gap in ``patience`` seconds, the one that came nearest stands for them.
    Only peers whose names start with one of ``among`` take part.
    """
    if task.steps:
        return next(iter(candidates(task))), 0.0
    task.minimum  # noqa: B018 - computed once, here
    warm_up(task)

    def gap_of(weights: Weights) -> float:
        return (task.cost(weights) / task.minimum - 1).max()

    best, nearest, peers = (np.inf, likely, 0.0), (np.inf, likely, 0.0), timed_peers(task)
    for name in sorted((n for n in peers if n.startswith(among)), key=lambda n: n != likely):
        seconds, tol, gap = tightened(peers[name], gap_of, best[0], patience)
        nearest = min(nearest, (gap, name, tol))
        if gap <= GAP:
            best = min(best, (seconds, name, tol))
        print(f"    {name}: {seconds:.3g} s at tol {tol:g}, gap {gap:.0e}", flush=True)
    return best[1:] if best[0] < np.inf else nearest[1:]
