"""exp and log1p in plain arithmetic, to within a few units in the last place.

A loop that calls the C library's takes one number at a time. With these it vectorises.
"""

from math import factorial, inf, log, nan
from typing import Any

import numpy as np
from numba.extending import register_jitable

# The order of each sum matters here, so the compiler may not change it.
_in_order: Any = register_jitable(
    forceinline=True, _nrt=False, error_model="numpy", fastmath={"contract"}
)

#: log 2 as two parts, of which the first has so few digits that its multiples are exact.
LOG_2 = float.fromhex("0x1.62e42feep-1"), 1.9082149292705877e-10
#: Added to a number, this rounds it to an integer, which then stands in the sum's last bits.
ROUNDER = 1.5 * 2.0**52
ROUNDER_BITS, ONE_BITS, ROOT_HALF_BITS = np.array([ROUNDER, 1.0, 0.5**0.5]).view(np.uint64)
#: The place of a float64's exponent, and what is added to it.
PLACE, BIAS = np.uint64(52), np.uint64(1023)
PER_LOG_2 = 1 / log(2)
EXP_SERIES = tuple(1 / factorial(n) for n in range(2, 14))
ATANH_SERIES = tuple(1 / n for n in range(3, 27, 2))


@_in_order
def _polynomial(c: Any, x: float) -> float:
    """c[0] + c[1] x + ... + c[11] x^11, in groups that need not wait for each other (Estrin)."""
    x2 = x * x
    x4 = x2 * x2
    low = (c[0] + c[1] * x) + x2 * (c[2] + c[3] * x)
    middle = (c[4] + c[5] * x) + x2 * (c[6] + c[7] * x)
    high = (c[8] + c[9] * x) + x2 * (c[10] + c[11] * x)
    return low + x4 * (middle + x4 * high)


@_in_order
def _from_bits(bits: Any) -> Any:
    return np.uint64(bits).view(np.float64)


@_in_order
def exp(number: float) -> float:
    """e^x = 2^k e^r, where r = x - k log 2 is small enough for the series."""
    x: Any = np.float64(number)
    x = -746.0 if x < -746 else 710.0 if x > 710 else x
    rounded = np.float64(x * PER_LOG_2 + ROUNDER)
    k = rounded - ROUNDER
    r = (x - k * LOG_2[0]) - k * LOG_2[1]
    # 2^k is applied in two halves, since it may be out of range where the result is not.
    both = rounded.view(np.uint64) + (BIAS + BIAS) - ROUNDER_BITS
    half = both >> np.uint64(1)
    series = 1 + (r + r * r * _polynomial(EXP_SERIES, r))
    return series * _from_bits(half << PLACE) * _from_bits((both - half) << PLACE)


@_in_order
def log1p(number: float) -> float:
    """log(1 + x) = k log 2 + 2 atanh(f / (2 + f)), where 1 + x = 2^k (1 + f) and f is small."""
    x: Any = np.float64(number)
    u = np.float64(1 + x)
    biased = (u.view(np.uint64) + (ONE_BITS - ROOT_HALF_BITS)) >> PLACE
    k = _from_bits(ROUNDER_BITS + biased - BIAS) - ROUNDER
    f = _from_bits(u.view(np.uint64) + ONE_BITS - (biased << PLACE)) - 1
    if k < 53:  # put back what rounding took from 1 + x
        f += (x - (u - 1)) * _from_bits((BIAS + BIAS - biased) << PLACE)
    s = f / (2 + f)
    rest = s * (f - 2 * s * s * _polynomial(ATANH_SERIES, s * s))  # 2 s = f - s f
    found = k * LOG_2[0] + (f - (rest - k * LOG_2[1]))
    return found if 0 < u < inf else -inf if u == 0 else nan if u < 0 else u
