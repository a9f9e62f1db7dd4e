"""Build the kernels. Everything else about the package is in pyproject.toml."""

import sys

from Cython.Build import cythonize
from setuptools import Extension, setup

# -fno-math-errno lets a loop with sqrt use vector instructions, and changes no result. We never
# ask for fast math, which does change results, nor for instructions that only some processors have.
FLAGS = [] if sys.platform == "win32" else ["-O3", "-fno-math-errno", "-g0"]

(kernels,) = cythonize(
    Extension(
        "sklearn_linear_edu.kernels.compiled",
        ["sklearn_linear_edu/kernels/compiled.pyx"],
        extra_compile_args=FLAGS,
    ),
    compiler_directives={"boundscheck": False},
    build_dir="build",
)
# Without a C compiler the install still succeeds, and every fit runs in NumPy.
kernels.optional = True
setup(ext_modules=[kernels])
