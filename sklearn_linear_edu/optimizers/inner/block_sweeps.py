"""A sweep of block coordinate descent for the group lasso, on the model of ``column_model.py``.

Where a group is 0, moving all its weights together can lower the cost although moving any single
one would not. So a group moves as a whole (Tseng and Yun, 2009). We replace the group's Hessian by
its diagonal, times a factor that allows for the correlation within the group, and go to the minimum
of that simpler model. The factor starts at 1, and is raised whenever a move meets more curvature
than it allowed for.
"""

from typing import Any, NamedTuple

import numpy as np

from ..._typing import Array
from .column_model import ColumnModel, SweepState, set_weight, slope_along

#: A move that meets this many times the expected curvature has gone too far, and is corrected.
OVERSHOOT = 1.5
#: The most steps of Newton's method for a group's norm, which usually needs two to five.
MOST_NORM_STEPS = 50


class Blocks(NamedTuple):
    """Group g has the weights from ``starts[g]`` up to ``starts[g + 1]``, and ``factors[g]``."""

    starts: Array
    factors: Array

    @classmethod
    def of(cls, group: Array) -> Blocks:
        """The blocks of weights that are sorted by these groups."""
        starts = np.concatenate([[0], np.flatnonzero(group[1:] != group[:-1]) + 1, [len(group)]])
        starts = starts[: 1 + len(group)]  # without weights there is no block
        return cls(starts, np.ones(len(starts) - 1))


def sweep_blocks(
    blocks: Blocks,
    model: ColumnModel,
    state: SweepState,
    least_decrease: Array,
    times: int,
    enough: float,
) -> int:
    """Do what ``sweep_columns`` does, one group at a time."""
    entries_read = 0
    for _ in range(times):
        for g in range(len(blocks.factors)):
            members = np.arange(blocks.starts[g], blocks.starts[g + 1])
            must_move = not state.decrease[members].sum() <= least_decrease[members].sum()
            while must_move:
                met, entries = _move_block(model, state, members, blocks.factors[g])
                entries_read += entries
                must_move = met > OVERSHOOT * blocks.factors[g]
                blocks.factors[g] = max(blocks.factors[g], met)
        if state.decrease.sum() <= enough:
            break
    return entries_read


def _move_block(
    model: ColumnModel, state: SweepState, members: Array, factor: float
) -> tuple[float, int]:
    """Move one group. Return the factor that its move really met, and the entries read."""
    penalty: Any = model.penalty
    curvature, unit = model.curvature[members], penalty.unit[members]
    slopes = np.array([slope_along(model, state, i) for i in members])
    # In x = unit * w, the simpler model is sum(e x^2 / 2 - b x) + radius |x|.
    e = factor * curvature / unit**2
    b = (factor * curvature * state.w[members] - slopes * (curvature > 0)) / unit
    b = np.where(penalty.positive[members], np.maximum(b, 0), b)
    new = block_minimum(e, b, penalty.radius[members[0]]) / unit
    move = new - state.w[members]
    entries = sum(set_weight(model, state, i, w) + 1 for i, w in zip(members, new, strict=True))
    if (expected := state.decrease[members].sum()) == 0:
        return 1.0, entries
    # The slopes have changed by H move, so the move times that change is move'H move. ``expected``
    # is the same with only the diagonal of H, and ``met`` is their ratio.
    met = move @ (np.array([slope_along(model, state, i) for i in members]) - slopes) / expected
    # n weights can meet at most n times the diagonal's curvature. More would be rounding error.
    return min(met, len(members)), entries


def block_minimum(e: Array, b: Array, radius: float) -> Array:
    """Return the x that minimises sum(e x^2 / 2 - b x) + radius |x|.

    It is 0 if |b| <= radius. Otherwise x = t b / (e t + radius), where the norm t = |x| is the
    number at which s = b / (e t + radius) has length 1. Newton's method finds t from 1 / |s| = 1.
    It starts from the t that would be right if all of e were equal to its largest entry.
    """
    if radius == 0:
        return b / np.maximum(e, 1e-290)
    t = max(float(np.sqrt(b @ b)) - radius, 0.0) / max(float(e.max()), 1e-290)
    for _ in range(MOST_NORM_STEPS):
        s = b / (e * t + radius)
        square = s @ s
        if not square > 1 + 1e-14:
            break
        t += square * (np.sqrt(square) - 1) / (s**2 @ (e / (e * t + radius)))
    return t * s + 0.0
