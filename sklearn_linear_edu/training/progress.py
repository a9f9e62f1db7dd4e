"""The progress bar."""

import sys
from time import perf_counter
from typing import Any


class ProgressBar:
    """One line on standard error, redrawn at most ten times a second."""

    def __init__(self, title: str) -> None:
        self.title, self.line, self.drawn = title, "", -1.0
        self.done, self.note = 0, ""

    def show(self, done: int, total: int, note: str = "") -> None:
        self.done, self.note = done, note
        filled = 20 * done // max(total, 1)
        line = f"{self.title} [{'#' * filled:-<20}] {done}/{total} {note}"
        self.line = line.ljust(len(self.line))
        if perf_counter() - self.drawn >= 0.1:
            print(f"\r{self.line}", end="", file=sys.stderr, flush=True)
            self.drawn = perf_counter()

    def __call__(self, done: int, total: int, cost: float, *weights: Any) -> bool:
        self.show(done, total, f"cost {cost:<12.6g}")
        return False

    def close(self, outcome: str = "") -> None:
        """End the line. A fit that has converged or stopped early is shown with a full bar."""
        if outcome in ("converged", "early_stopping"):
            full = f"{self.title} [{'#' * 20}] {self.done}/{self.done} {self.note}"
            self.line = full.ljust(len(self.line))
        print(f"\r{self.line} {outcome}", file=sys.stderr, flush=True)
