"""Logistic regression on Parquet files twice the size of a cluster's memory, beside dask-ml."""

import argparse
import resource
import tempfile
import warnings
from functools import partial
from pathlib import Path
from time import perf_counter
from typing import Any

import dask
import dask.array as da
import numpy as np
import psutil
import pyarrow as pa
import pyarrow.parquet as pq
from distributed import Client, LocalCluster

from sklearn_linear_edu import LogisticRegression

from .cases.datasets import correlated

D = 50
FEATURES = [f"x{j}" for j in range(D)]


def write_block(folder: Path, n_rows: int, seed: int) -> None:
    X, rng = correlated(n_rows, D, 0.8, seed), np.random.default_rng([1, seed])
    y = X @ np.random.default_rng(2).normal(scale=0.3, size=D) + rng.logistic(size=n_rows) > 0
    table = pa.table({**dict(zip(FEATURES, X.T, strict=True)), "y": y * 1.0})
    pq.write_table(table, folder / f"{seed}.parquet", compression="none", use_dictionary=False)


def read_block(path: Path, columns: list[str]) -> np.ndarray:
    """Read the columns, and leave a mark for each read of X."""
    if len(columns) > 1:
        with open(path.with_suffix(".reads"), "a") as marks:
            marks.write(".")
    table = pq.ParquetFile(path).read(columns, use_threads=False)
    return np.array([column.to_numpy() for column in table.columns]).T


def lazy(folder: Path, n_rows: int, columns: list[str]) -> da.Array:
    read, shape = dask.delayed(partial(read_block, columns=columns)), (n_rows, len(columns))
    return da.concatenate(
        [da.from_delayed(read(path), shape, float) for path in sorted(folder.glob("*.parquet"))]
    )


def loopback_bytes() -> int:
    return psutil.net_io_counters(pernic=True)["lo"].bytes_sent


def measure(model: Any, X: da.Array, y: da.Array, folder: Path) -> tuple[float, float, float]:
    """Seconds, passes over X, and megabytes sent between all processes."""
    for marks in folder.glob("*.reads"):
        marks.unlink()
    began, sent = perf_counter(), loopback_bytes()
    model.fit(X, y)
    seconds, sent = perf_counter() - began, loopback_bytes() - sent
    return (
        seconds,
        sum(m.stat().st_size for m in folder.glob("*.reads")) / X.numblocks[0],
        sent / 1e6,
    )


def main(argv: list[str] | None = None) -> LogisticRegression:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("peers", nargs="*", help="dask-ml's solvers, as NAME:MAX_ITER")
    parser.add_argument("--blocks", type=int, default=60)
    parser.add_argument("--rows", type=int, default=135_000, help="in each block")
    parser.add_argument("--memory", default="800MB", help="for each of the two workers")
    args = parser.parse_args(argv)
    options = {"threads_per_worker": 1, "memory_limit": args.memory, "host": "127.0.0.1"}
    with (
        tempfile.TemporaryDirectory() as name,
        LocalCluster(n_workers=2, dashboard_address="127.0.0.1:0", **options) as cluster,
        Client(cluster) as client,
    ):
        folder = Path(name)
        client.gather(client.map(partial(write_block, folder, args.rows), range(args.blocks)))
        X, y = lazy(folder, args.rows, FEATURES), lazy(folder, args.rows, ["y"])[:, 0]
        print(f"X: {X.shape[0]:,} x {D}, {X.nbytes / 1e9:.2f} GB; workers: 2 x {args.memory}")
        LogisticRegression().fit(X.blocks[:2], y.blocks[:2])  # the workers import the package
        ours = LogisticRegression()
        line = "{}: {:.1f} s, {:.1f} passes, {:.0f} MB moved, gap {:.0e}".format
        print(line("ours", *measure(ours, X, y, folder), ours.gap_))
        print(
            "client's peak memory: "
            f"{resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e3:.0f} MB"
        )
        for solver, max_iter in (peer.split(":") for peer in args.peers):
            from dask_ml.linear_model import LogisticRegression as Theirs

            peer = Theirs(solver=solver, max_iter=int(max_iter), tol=1e-12)
            with warnings.catch_warnings(action="ignore"):
                figures = measure(peer, X, y, folder)
            cost = ours.cost(X, y, coef=peer.coef_, intercept=peer.intercept_)
            print(
                line(
                    f"dask-ml {solver}, {max_iter} iterations",
                    *figures,
                    cost / ours.history_["cost"][-1] - 1,
                )
            )
    return ours


if __name__ == "__main__":
    main()
