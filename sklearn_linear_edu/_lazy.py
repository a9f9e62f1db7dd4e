"""``functools.cached_property`` as it is from Python 3.12 on.

Before that, all instances of a class share one lock. Fits in several threads then wait for each
other, and a process that is forked during one can hang.
"""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from functools import cached_property
else:

    class cached_property:
        """A property that is computed on first use, and then stored on the instance."""

        def __init__(self, method: Any) -> None:
            self.method, self.name, self.__doc__ = method, method.__name__, method.__doc__

        def __get__(self, instance: Any, owner: Any = None) -> Any:
            if instance is None:
                return self
            value = instance.__dict__[self.name] = self.method(instance)
            return value


__all__ = ["cached_property"]
