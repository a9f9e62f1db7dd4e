"""Time each workload against the fastest peer, to a relative cost gap of 1e-6.

The peers and their tolerances are in peers/fastest.json, which ``--sweep`` finds again.
"""

import argparse
import json
import tracemalloc
from collections.abc import Callable
from functools import partial
from pathlib import Path
from time import perf_counter, sleep

import matplotlib.pyplot as plt
import numpy as np

from .cases.workloads import WORKLOADS, Task, Weights
from .peers.sweep import GAP, Timed, sweep, timed, timed_peers

PEERS = Path(__file__).parent / "peers/fastest.json"
#: Where the peer takes fewer seconds than the first, we need only be within the second of it.
BRIEF, UNNOTICED = 0.02, 0.002
#: The least seconds in one side's turn.
TURN = 0.12
#: The seconds before it. After a call, the other side's BLAS threads spin on the cores for 0.1 s.
PAUSE = 0.15


def peak_megabytes(fit: Callable[[], object]) -> float:
    """What the fit allocates through Python and NumPy. C libraries' own buffers do not show."""
    tracemalloc.start()
    fit()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak / 1e6


def _turn(fit: Timed, tol: float) -> tuple[float, Weights]:
    """The median of the later fits in a turn. The first ones find the caches cold."""
    sleep(PAUSE)
    runs = [fit(tol)]
    while sum(seconds for seconds, _ in runs) < TURN:
        runs.append((fit(tol)[0], None))
    return float(np.median([seconds for seconds, _ in runs[len(runs) // 2 :]])), runs[0][1]


def race(task: Task, peer: Timed, tol: float, seconds: float) -> dict[str, float]:
    """The two take turns, after a fit of each to warm up, for at least three rounds."""
    ours = timed(lambda tol: task.ours())
    ours(0.0), peer(tol)
    rounds, began = [], perf_counter()
    while len(rounds) < 3 or perf_counter() - began < seconds:
        (our_time, our_weights), (peer_time, peer_weights) = _turn(ours, 0.0), _turn(peer, tol)
        rounds.append((our_time, peer_time))
    costs = task.cost(our_weights), task.cost(peer_weights)
    best = costs[1] if task.steps else np.minimum(task.minimum, np.minimum(*costs))
    gaps = [float((cost / best - 1).max()) for cost in costs]
    keys = "ours", "peer", "our_gap", "peer_gap"
    return dict(zip(keys, [*np.median(rounds, axis=0), *gaps], strict=True))


def chart(ratios: dict[str, float], path: Path) -> None:
    figure, ax = plt.subplots(figsize=(8, 1.2 + 0.35 * len(ratios)), layout="constrained")
    titles = [WORKLOADS[name].title for name in ratios]
    ax.bar_label(ax.barh(titles, list(ratios.values()), color="#0072B2"), fmt="%.1f", padding=3)
    ax.axvline(1, color="#D55E00", label="the fastest peer", zorder=0)
    ax.set(xlabel="speed-up: the peer's time over ours")
    ax.margins(x=0.1)
    ax.invert_yaxis()
    ax.legend(loc="lower right")
    figure.savefig(path, dpi=110)
    plt.close(figure)


def main(argv: list[str] | None = None) -> dict[str, float]:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("rows", nargs="*", help=f"default: all of {', '.join(WORKLOADS)}")
    parser.add_argument("--sweep", action="store_true", help="find each row's fastest peer first")
    parser.add_argument("--size", type=float, default=1.0, help="the share of the data to use")
    parser.add_argument("--seconds", type=float, default=8.0, help="the least time for each row")
    parser.add_argument("--peer", help="race this peer, not the one on record")
    parser.add_argument("--output", type=Path, default=Path("output"))
    args = parser.parse_args(argv)
    if unknown := set(args.rows) - set(WORKLOADS):
        parser.error(f"unknown rows: {sorted(unknown)}")
    peers, ratios = json.loads(PEERS.read_text()), {}
    lines = [
        "| workload | fastest peer (tol) | ours | peer | speed-up | target | gap: ours, peer "
        "| peak MB: ours, peer |",
        "|---|---|---|---|---|---|---|---|",
    ]
    print(*lines, sep="\n")
    for name in args.rows or WORKLOADS:
        workload = WORKLOADS[name]
        task = Task(workload, args.size)
        if args.sweep:
            peers[name] = sweep(task, peers[name][0])
            PEERS.write_text(json.dumps(peers, indent=1) + "\n")
        peer, tol = args.peer or peers[name][0], peers[name][1]
        r = race(task, fit := timed_peers(task)[peer], tol, args.seconds)
        r |= {
            "our_memory": peak_megabytes(task.ours),
            "peer_memory": peak_megabytes(partial(fit, tol)),
        }
        ratios[name] = r["peer"] / r["ours"]
        is_near = r["peer"] < BRIEF and r["ours"] <= r["peer"] + UNNOTICED
        is_slow = ratios[name] < workload.floor and not is_near
        missed = is_slow or r["our_gap"] > (0.05 if task.steps else GAP)
        lines.append(
            f"| {workload.title} | {peer}{f' ({tol:g})' * (not task.steps)} | {r['ours']:.3g} "
            f"s | {r['peer']:.3g} s "
            f"| **{ratios[name]:.1f}** | {workload.floor:g}{' (missed)' * bool(missed)} "
            f"| {r['our_gap']:.0e}, {r['peer_gap']:.0e} | {r['our_memory']:.0f}, "
            f"{r['peer_memory']:.0f} |"
        )
        print(lines[-1])
    args.output.mkdir(exist_ok=True)
    (args.output / "speed.md").write_text("\n".join(lines) + "\n")
    chart(ratios, args.output / "speed.png")
    return ratios


if __name__ == "__main__":
    main()
