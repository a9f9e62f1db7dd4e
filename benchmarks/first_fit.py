"""Time a script's first fit: the import of the estimator, and one fit, in a new process.

The process has already imported scikit-learn's pipelines, splitters and scalers, and loaded its
data. Nobody notices less than 0.1 s, so that is added to both sides before dividing.
"""

import argparse
import json
import os
import pickle
import re
import subprocess
import sys
from dataclasses import replace
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from .cases.suite import HELD_OUT, TUNED
from .cases.workloads import Task, Workload
from .everyday import PATIENCE, mean_speed_up
from .peers.solvers import candidates
from .peers.sweep import sweep
from .speed import BRIEF, PEERS

UNNOTICED = 0.1
#: The libraries that import about as fast as we do. Another may fit faster, and still lose here.
QUICK_TO_IMPORT = "scikit-learn", "celer"
#: Unpickling an estimator imports its class, as a script's import statement would.
SCRIPT = """
import pickle, sys, time, warnings
import sklearn.model_selection, sklearn.pipeline, sklearn.preprocessing
warnings.simplefilter("ignore")
with open(sys.argv[1], "rb") as file:
    X, y, saved_model = pickle.load(file)
began = time.perf_counter()
model = pickle.loads(saved_model)
imported = time.perf_counter()
model.fit(X, y)
print(imported - began, time.perf_counter() - imported)
"""


def by_epochs(table: str, kind: str, rate: float, epochs: int) -> Workload:
    steps = {"learning_rate": rate, "max_iter": epochs}
    title = f"{table.split(',')[0]}, {epochs} epochs of {kind}"
    return replace(HELD_OUT[table], title=title, kind=kind, alpha=1e-5, steps=steps)


EPOCHS = [
    by_epochs("mortgages, logistic", "sgd", 0.001, 5),
    by_epochs("noun tf-idf, L1 logistic", "sgd", 0.03, 10),
    by_epochs("embedded verbs, softmax", "adam", 0.001, 10),
]


class InNewProcess(Task):
    """A task whose ``fit`` returns the seconds of the import and of the fit, not the weights."""

    def fit(self, model: Any) -> Any:
        # An installed package has its bytecode, which this variable would keep a clone from having.
        environment = {**os.environ, "PYTHONDONTWRITEBYTECODE": ""}
        with TemporaryDirectory() as folder:
            path = Path(folder, "task")
            path.write_bytes(pickle.dumps((self.X, self.y, pickle.dumps(model))))
            printed = subprocess.check_output([sys.executable, "-c", SCRIPT, path], env=environment)
        return np.array(printed.split(), float)


def peers_of(row: Workload, recorded: dict[str, Any]) -> list[tuple[str, float]]:
    """The fastest solver at repeated fits, and the fastest whose library is quick to import."""
    if row.steps:
        return [sweep(Task(row, 1.0))]
    fastest, key = recorded[row.title], f"{row.title}, quick to import"
    if fastest[0].startswith(QUICK_TO_IMPORT):
        return [fastest]
    if key not in recorded:
        recorded[key] = sweep(Task(row, 1.0), patience=PATIENCE, among=QUICK_TO_IMPORT)
        PEERS.write_text(json.dumps(recorded, indent=1) + "\n")
    return [recorded[key], *[fastest] * (fastest[0] != "adelie")]  # adelie needs NumPy 1


def main(argv: list[str] | None = None) -> dict[str, float]:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", nargs="?", default="held-out", choices=["held-out", "tuned"])
    parser.add_argument("--only", default="", help="a regular expression for the rows' titles")
    parser.add_argument("--repeats", type=int, default=3)
    args = parser.parse_args(argv)
    rows = [*HELD_OUT.values(), *EPOCHS] if args.part == "held-out" else TUNED.values()
    rows = [row for row in rows if re.search(args.only, row.title)]
    recorded = json.loads(PEERS.read_text())
    peers = {row.title: peers_of(row, recorded) for row in rows}
    print("| fit | fastest peer | ours: import, fit (s) | peer: import, fit | speed-up |")
    print("|---" * 5 + "|")
    ratios, long_ones = {}, []
    for row in rows:
        task = InNewProcess(row, 1.0)
        sides = [partial(candidates(task)[name], task, tol) for name, tol in peers[row.title]]
        runs = [[side() for side in (task.ours, *sides)] for _ in range(args.repeats)]
        ours, *others = np.median(runs, axis=0)
        best = int(np.argmin(np.sum(others, axis=1)))
        peer = others[best]
        ratios[row.title] = ratio = (peer.sum() + UNNOTICED) / (ours.sum() + UNNOTICED)
        long_ones += [ratio] * bool(peer[1] >= BRIEF)
        print(
            f"| {row.title} | {peers[row.title][best][0]} | {ours[0]:.3f}, {ours[1]:.3f} "
            f"| {peer[0]:.3f}, {peer[1]:.3f} | {ratio:.2f} |",
            flush=True,
        )
    print(f"\nGeometric mean {mean_speed_up(list(ratios.values())):.2f} of all rows.")
    if long_ones:
        print(f"It is {mean_speed_up(long_ones):.2f} of the {len(long_ones)} that are not brief.")
    return ratios


if __name__ == "__main__":
    main()
