"""Time the everyday suite against each row's fastest peer, and give the geometric mean."""

import argparse
import json
import re
from pathlib import Path

import numpy as np

from .cases.generated import generated
from .cases.suite import HELD_OUT, TUNED
from .cases.workloads import Task
from .peers.sweep import GAP, sweep, timed_peers
from .speed import BRIEF, PEERS, race

#: No row counts for more than this in the mean.
CAP = 10.0
#: The seconds that a peer gets to reach the gap, when looking for the fastest.
PATIENCE = 12.0


def mean_speed_up(ratios: list[float]) -> float:
    return float(np.exp(np.log(np.minimum(ratios, CAP)).mean()))


def main(argv: list[str] | None = None) -> dict[str, float]:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "part", nargs="?", default="held-out", choices=["held-out", "tuned", "seeds"]
    )
    parser.add_argument("--first-seed", type=int, default=1000, help="of 20 generated fits")
    parser.add_argument("--only", default="", help="a regular expression for the rows' titles")
    parser.add_argument("--sweep", action="store_true", help="find each row's fastest peer again")
    parser.add_argument("--seconds", type=float, default=1.0, help="the least time for each row")
    parser.add_argument("--output", type=Path, default=Path("output"))
    args = parser.parse_args(argv)
    seeded = (generated(seed) for seed in range(args.first_seed, args.first_seed + 20))
    rows = {"held-out": HELD_OUT.values(), "tuned": TUNED.values(), "seeds": seeded}[args.part]
    tasks = {row.title: Task(row, 1.0) for row in rows if re.search(args.only, row.title)}
    peers = json.loads(PEERS.read_text())
    for title, task in tasks.items():  # all before any race, since glum's threads spoil a fork
        if args.sweep or title not in peers:
            print(title, flush=True)
            peers[title] = sweep(task, patience=PATIENCE)
            if args.part != "seeds":
                PEERS.write_text(json.dumps(peers, indent=1) + "\n")
    lines = ["| fit | X | fastest peer | ours, ms | speed-up |", "|---|---|---|---|---|"]
    print(*lines, sep="\n")
    ratios, long_ones = {}, []
    for title, task in tasks.items():
        peer, tol = peers[title]
        r = race(task, timed_peers(task)[peer], tol, args.seconds)
        if r["our_gap"] > GAP:
            raise SystemExit(f"{title}: our fit ends at a gap of {r['our_gap']:.1e}.")
        ratios[title], short = r["peer"] / r["ours"], r["peer_gap"] > 2 * GAP
        long_ones += [ratios[title]] * bool(r["peer"] >= BRIEF)
        lines.append(
            f"| {title} | {task.X.shape[0]} x {task.X.shape[1]} | {peer}{', unfinished' * short} "
            f"| {1e3 * r['ours']:.3g} | {ratios[title]:.2f} |"
        )
        print(lines[-1], flush=True)
    summary = f"Geometric mean {mean_speed_up(list(ratios.values())):.2f} of all rows"
    if long_ones:
        summary += (
            f", and {mean_speed_up(long_ones):.2f} of the {len(long_ones)} that are not brief"
        )
    lines += ["", summary + "."]
    print(lines[-1])
    args.output.mkdir(exist_ok=True)
    (args.output / f"everyday-{args.part}.md").write_text("\n".join(lines) + "\n")
    return ratios


if __name__ == "__main__":
    main()
