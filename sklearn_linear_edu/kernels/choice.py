"""Choose between a loop's NumPy form and its kernel.

There is one rule. The kernel runs if it was built, and if the loss, penalty and update rule that
the loop calls are exactly the built-in classes whose formulas the kernel repeats. Otherwise the
NumPy form runs. The two agree to rounding, which ``tests/kernels`` checks.
"""

import logging
from collections.abc import Callable
from functools import partial
from importlib import import_module
from importlib.util import find_spec
from time import perf_counter
from typing import Any, cast

from .._arguments import Parameters

_PACKAGE, _EXTENSION = __name__.partition(".")[0], f"{__package__}.compiled"
#: The module that holds the kernels, or None if the package was installed without a C compiler.
compiled: Any = import_module(_EXTENSION) if find_spec(_EXTENSION) else None

#: The classes whose formulas the kernels repeat.
LOSSES = (
    *("Squared", "Logistic", "Softmax", "Huber", "Quantile", "Hinge", "SquaredHinge"),
    *("Poisson", "Gamma", "Tweedie", "NegativeBinomial"),
)
RULES = "GradientDescent", "SGD", "Momentum", "Nesterov", "Adagrad", "RMSprop", "Adam"
BUILT_IN = frozenset([*LOSSES, *RULES, "L1"])
#: Without the kernels, we say so once their NumPy forms have run for this many seconds in all.
SECONDS_BEFORE_NOTICE = 1.0
MISSING_KERNELS = (
    "sklearn_linear_edu was installed without its compiled kernels, which makes this fit much "
    "slower, though no less accurate. To get them, install a C compiler and Python's headers. Then "
    "repeat your pip install command with --force-reinstall --no-deps --no-cache-dir, or in a "
    "clone, run make demo again."
)
_seconds_without_kernels = 0.0


def kernel_or[Form: Callable[..., Any]](
    numpy_form: Form,
    *parts: Parameters,
    kernel: Callable[..., Any] | None = None,
    is_slow: bool = False,
) -> Form:
    """Return the form of a loop that is to run. Both forms take the same arguments.

    ``parts`` are the loss, the penalty and the rule, as far as the loop calls them. ``kernel`` is
    Python code that prepares the arguments for a kernel and calls it. Without that, we return the
    kernel that has the NumPy form's name. ``is_slow`` marks a loop without ``parts`` whose NumPy
    form is far slower.
    """
    if not all(map(is_built_in, parts)):
        return numpy_form
    if compiled is not None:
        return cast(Form, kernel or getattr(compiled, numpy_form.__name__))
    # A loop that calls a loss or a penalty visits single rows or weights many times, which makes
    # its NumPy form tens of times slower. The other forms lose too little to mention.
    return cast(Form, partial(_run_and_tell_once, numpy_form)) if parts or is_slow else numpy_form


def is_built_in(part: Parameters) -> bool:
    """Whether a kernel has this object's formula. A subclass or a patched object has its own."""
    is_ours = type(part).__module__.startswith(f"{_PACKAGE}.")
    return is_ours and type(part).__name__ in BUILT_IN and not part.is_patched()


def _run_and_tell_once(numpy_form: Callable[..., Any], *arguments: Any, **named: Any) -> Any:
    """Run the NumPy form, and tell the user once such runs have taken a noticeable time.

    The message is logged, which by default prints it. A Python warning could be turned into an
    error, and whether a fit in a search fails would then depend on the clock.
    """
    global _seconds_without_kernels
    began = perf_counter()
    result = numpy_form(*arguments, **named)
    before = _seconds_without_kernels
    _seconds_without_kernels += perf_counter() - began
    if before < SECONDS_BEFORE_NOTICE <= _seconds_without_kernels:
        logging.getLogger(_PACKAGE).warning(MISSING_KERNELS)
    return result
