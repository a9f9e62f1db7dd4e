"""Internal: how a plain function becomes machine code, and when that is worth the wait.

Only ``policy``, ``threads`` and ``numpy_lines`` can be imported without Numba.
"""

__all__: list[str] = []
