"""FISTA that starts its extrapolation afresh whenever it leads uphill."""

from ..objective.cost import Point
from ..optimizers.fista import FISTA


class RestartedFISTA(FISTA):
    """That makes it converge linearly where the cost allows (O'Donoghue and Candes, 2015)."""

    def __init__(self, certifiable: bool = False) -> None:
        self.certifiable = certifiable

    def restarts(self, point: Point, ahead: Point, new: Point) -> bool:
        return bool(((ahead.theta - new.theta) * (new.theta - point.theta)).sum() > 0)
