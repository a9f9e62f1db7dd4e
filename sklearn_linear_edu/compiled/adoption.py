"""Let kernels call the methods of a loss, a penalty or a rule, whoever wrote them.

A method that NumPy calls on arrays is copied, and called on one number at a time. The copy sees
only NumPy's elementwise functions, so one that sums or takes a norm cannot compile, and its array
form runs instead. Everything that a copy can see goes into its hash.
"""

import builtins
import hashlib
import marshal
import math
from collections import namedtuple
from functools import cache
from importlib import import_module
from numbers import Real
from types import CellType, FunctionType, ModuleType
from typing import Any, NamedTuple, cast

import numpy as np
from numba import types
from numba.extending import overload_method, register_jitable
from scipy import special

from .elementary import exp, log1p
from .policy import CannotCompile

PACKAGE = __name__.split(".")[0] + "."
# Sums may be reordered, which lets them vectorise. NaN and infinity keep their meaning.
# The "numpy" error model drops the check on every division.
OPTIONS: dict[str, Any] = {
    "error_model": "numpy",
    "fastmath": {"reassoc", "contract", "arcp", "nsz"},
}
# These allocate nothing, so they skip Numba's reference counts, which cost more than their work.
INLINE: Any = {"forceinline": True, "_nrt": False, **OPTIONS}
inlined = register_jitable(**INLINE)

#: What Numba lacks for single numbers, or does at half the speed.
_FORMS: dict[Any, Any] = {
    np.minimum: inlined(lambda a, b: min(a, b)),
    np.maximum: inlined(lambda a, b: max(a, b)),
    np.where: inlined(lambda condition, a, b: a if condition else b),
    np.clip: inlined(lambda a, low, high: min(max(a, low), high)),
    np.ones_like: inlined(lambda a: 1.0),
    np.exp: exp,
    np.log1p: log1p,
    special.expit: inlined(lambda z: 1 / (1 + exp(-z))),
}
_ELEMENTWISE_NUMPY = ModuleType("elementwise_numpy")
vars(_ELEMENTWISE_NUMPY).update(
    (name, value if isinstance(value, float) else _FORMS.get(value, value))
    for name, value in vars(np).items()
    if name in ("where", "clip", "ones_like")
    or isinstance(value, float)
    or (isinstance(value, np.ufunc) and value.signature is None)
)


class Adopted(NamedTuple):
    function: Any
    #: A hash of its code and of all that it can see.
    identity: str
    #: The global and attribute names in it, and in the functions that it calls.
    names: frozenset[str]


def digest(*parts: Any) -> str:
    # Version 2 of marshal is the last whose bytes do not depend on reference counts.
    return hashlib.sha256(marshal.dumps(parts, 2)).hexdigest()[:16]


def adopt(function: Any, elementwise: bool, depth: int = 0) -> Adopted:
    """A copy of the function whose globals a kernel can use."""
    if not isinstance(function, FunctionType) or depth > 10:
        raise CannotCompile
    code, cells = function.__code__, function.__closure__ or ()
    seen = {
        name: function.__globals__[name] for name in code.co_names if name in function.__globals__
    }
    seen.update(zip(code.co_freevars, (cell.cell_contents for cell in cells), strict=True))
    usable = {name: _usable(value, elementwise, depth) for name, value in seen.items()}
    scope = {name: each.function for name, each in usable.items()}
    scope.update(__builtins__=builtins, __name__=function.__module__)
    closure = tuple(CellType(scope[name]) for name in code.co_freevars)
    copy = FunctionType(code, scope, function.__name__, function.__defaults__, closure)
    identities = [(name, each.identity) for name, each in usable.items()]
    text = code.co_code, code.co_consts, code.co_names, code.co_varnames, repr(copy.__defaults__)
    names = frozenset(code.co_names).union(*(each.names for each in usable.values()))
    return Adopted(copy, digest(text, identities), names)


_helpers: dict[str, Any] = {}


def _usable(value: Any, elementwise: bool, depth: int) -> Adopted:
    """What stands for a global in a kernel."""
    value = vars(value).get("in_kernels", value) if isinstance(value, FunctionType) else value
    module = getattr(value, "__module__", None) or ""
    if module == f"{__package__}.numpy_lines":
        value = getattr(import_module(f"{__package__}.lines"), value.__name__)
    elif isinstance(value, FunctionType) and not module.startswith(("numpy", f"{__package__}.")):
        copy, identity, names = adopt(value, elementwise, depth + 1)
        if identity not in _helpers:
            _helpers[identity] = inlined(copy)
        return Adopted(_helpers[identity], identity, names)
    if value is np and elementwise:
        value = _ELEMENTWISE_NUMPY
    elif elementwise:
        value = next((form for known, form in _FORMS.items() if known is value), value)
        is_ufunc = isinstance(value, np.ufunc) and value.signature is None
        is_math = value is math or module == "math"
        if not (isinstance(value, Real) or is_ufunc or is_math or value in _FORMS.values()):
            raise CannotCompile
    return Adopted(value, getattr(value, "__name__", None) or repr(value), frozenset())


def stand_in(given: Any, wanted: frozenset[str]) -> tuple[Any, ...]:
    """A named tuple of the object's numbers, with those of its methods that are ``wanted``."""
    is_ours = type(given).__module__.startswith(PACKAGE)
    if is_ours and not vars(given):
        return _bare_stand_in(given.__class__, wanted)
    return _stand_in(given, wanted, is_ours)


@cache
def _bare_stand_in(cls: type, wanted: frozenset[str]) -> tuple[Any, ...]:
    return _stand_in(cls(), wanted, is_ours=True)


def _stand_in(given: Any, wanted: frozenset[str], is_ours: bool) -> tuple[Any, ...]:
    # A user's code may read globals that have changed since the last call.
    methods, names = (_own_methods if is_ours else _methods)(type(given), wanted)
    found: dict[str, Any] = {name: getattr(given, name, None) for name in sorted(names)}
    numbers: dict[str, Any] = {k: v for k, v in found.items() if isinstance(v, Real)}
    numbers = numbers or {"unused": 0.0}  # Numba passes no self if its tuple is empty
    if methods.keys() & vars(given).keys():
        raise CannotCompile
    name = "Self_" + digest([(k, m.identity) for k, m in methods.items()], list(numbers))
    if name not in globals():  # Numba's cache finds the class here by its name
        try:
            cls = cast(Any, namedtuple)(name, numbers, module=__name__)
        except ValueError:  # a name that starts with an underscore
            raise CannotCompile from None
        cls.methods = {k: inlined(method.function) for k, method in methods.items()}
        for method in methods:
            _teach_numba(method)
        globals().setdefault(name, cls)
    return globals()[name](*(v if isinstance(v, bool) else float(v) for v in numbers.values()))


def _methods(cls: type, wanted: frozenset[str]) -> tuple[dict[str, Adopted], frozenset[str]]:
    """The wanted methods and those that they call, with all the names that they use."""
    methods: dict[str, Adopted] = {}
    names: frozenset[str] = frozenset()
    while new := sorted(
        name
        for name in (wanted | names) - methods.keys()
        if isinstance(getattr(cls, name, None), FunctionType)
    ):
        methods.update((name, adopt(getattr(cls, name), elementwise=True)) for name in new)
        names = names.union(*(method.names for method in methods.values()))
    return methods, names


_own_methods = cache(_methods)


@cache
def _teach_numba(name: str) -> None:
    def find(self: Any, *args: Any) -> Any:
        method = getattr(self.instance_class, "methods", {}).get(name)
        return method and (lambda self, *args: method(self, *args))

    cast(Any, overload_method)(types.BaseNamedTuple, name, strict=False, jit_options=INLINE)(find)
