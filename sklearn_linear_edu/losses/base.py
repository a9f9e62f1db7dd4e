"""The base class of all losses, and the methods that a user's own loss may define."""

from typing import TYPE_CHECKING, Any

import numpy as np

from .._arguments import Parameters
from .._typing import Array
from .derived import Derived

if TYPE_CHECKING:
    from .constants import ConstantEstimator


class Loss(Derived, Parameters):
    """A convex function of a row's score z, for each target y. A classifier's y is 0 or 1.

    To write your own, define ``value`` and ``derivative`` in elementwise NumPy arithmetic, and
    store each constructor argument under its own name. Every penalty then works with it, and every
    optimizer but the two for least squares alone. It is tested at a few points on first use.

    A subclass that overrides ``value`` or ``derivative`` is a new loss. It keeps ``predict`` and
    ``check_targets``, but not its parent's curvature or any other shortcut.

    Examples
    --------
    >>> from sklearn_linear_edu import GeneralizedRegressor
    >>> class LogCosh(Loss):
    ...     def value(self, z, y):
    ...         return np.logaddexp(z - y, y - z)
    ...
    ...     def derivative(self, z, y):
    ...         return np.tanh(z - y)
    >>> GeneralizedRegressor(loss=LogCosh()).fit([[-1], [0], [1]], [1, 3, 5]).coef_.round(2)
    array([2.])
    """

    def value(self, z: Array, y: Array) -> Array:
        """The loss at each score. It may be negative, but must have a least value."""
        raise NotImplementedError(f"{type(self).__name__} must define value(self, z, y).")

    def derivative(self, z: Array, y: Array) -> Array:
        """d loss / dz. At a corner, any subgradient: a slope between those on its two sides."""
        raise NotImplementedError(f"{type(self).__name__} must define derivative(self, z, y).")

    def curvature(self, z: Array, y: Array) -> Array:
        """d^2 loss / dz^2. Optional: by default, a difference of two derivatives."""
        # The central difference (loss'(z + h) - loss'(z - h)) / (2 h). The step h grows with |z|,
        # so that z + h still differs from z in floating point.
        h = 1e-6 * np.minimum(np.abs(y) + (y == 0), 1) + 1e-7 * np.abs(z)
        rise = self.derivative(z + h, y) - self.derivative(z - h, y)
        return np.maximum(rise, 0) / ((z + h) - (z - h))

    def predict(self, z: Array) -> Array:
        """The prediction for a score. Optional. If it lies in [0, 1], it is a probability."""
        return z

    def check_targets(self, y: Array) -> None:
        """Optional: raise ``ValueError`` for targets, or own parameters, that make no sense."""

    def overrides_predict(self) -> bool:
        """Whether ``predict`` was written outside this package."""
        return not getattr(self.predict, "__module__", "").startswith(f"{__package__}.")

    # For a loss with a constant that a fit can estimate. ``constants.py`` implements these.

    constant_estimator: "type[ConstantEstimator]"

    def needs_constant(self) -> bool:
        """Whether a constant is "auto", and so is still to be estimated."""
        return False

    def with_constant(self, values: Array) -> Loss:
        """Return a copy whose constant has these values, one for each target."""
        return self

    def with_constants_of(self, fitted: Loss) -> Loss:
        """The fitted loss if it is this one with its constant estimated, or else this one."""
        return fitted if self.needs_constant() and type(fitted) is type(self) else self

    def for_outputs(self, outputs: Array) -> Loss:
        """The loss of these columns of y alone, if each target has a constant of its own."""
        return self

    def __init_subclass__(cls, **kwargs: Any) -> None:
        """Stop a subclass from inheriting formulas that no longer hold for it.

        A parent's shortcuts, such as its curvature, are derived from its own ``value`` and
        ``derivative``. If a subclass overrides those, we restore the general form of each shortcut
        that the subclass does not define itself.
        """
        order = cls.__mro__[: cls.__mro__.index(Loss)]
        everything = ["curvature", *(name for name in vars(Derived) if name[0] != "_")]
        for changed, shortcuts in (
            ({"value", "derivative"}, everything),
            ({"predict"}, ["log_probabilities"]),
        ):
            authors = [each for each in order if changed & vars(each).keys()]
            own = order[: order.index(authors[0]) + 1] if len(authors) > 1 else order
            for name in shortcuts if own != order else ():
                if not any(name in vars(each) for each in own):
                    setattr(cls, name, getattr(Loss, name))
        super().__init_subclass__(**kwargs)
