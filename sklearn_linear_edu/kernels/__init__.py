"""Internal: compiled forms of a few inner loops, which we call kernels.

Every algorithm is written in NumPy elsewhere in the package, and that is the form to read first.
``choice.py`` decides which form runs. The kernels are Cython, and are built when the package is
installed. ``compiled.pyx`` lists them.
"""

__all__: list[str] = []
