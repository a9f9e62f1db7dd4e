# cython: language_level=3, wraparound=False, cdivision=True
# cython: initializedcheck=False, auto_pickle=False
"""The kernels. Each repeats a NumPy function, which its docstring names and which explains it.

A kernel checks the shapes and the indices that it is given, and Cython checks their dtypes. After
that the loops run without bounds checks and without the GIL.

The files below are compiled together as one extension module, so either all of the kernels are
there or none is. ``compiled.pyi`` gives their types.
"""

cimport cython
from cpython.exc cimport PyErr_CheckSignals
from libc.math cimport copysign, exp, fabs, pow, sqrt
from libc.stdint cimport int32_t, int64_t
from libc.string cimport memset
from scipy.linalg.cython_blas cimport daxpy, ddot, dgemm, dgemv, drot, dtrsv
from scipy.linalg.cython_lapack cimport dpotrf, dpotrs

import numpy as np

from .lines import SparseLines

# What the kernels share
include "basics.pxi"
include "losses.pxi"
include "lines.pxi"
include "penalty.pxi"
include "rules.pxi"

# Optimizers
include "sweeps.pxi"
include "block_sweeps.pxi"
include "dual_sweep.pxi"
include "interior_step.pxi"
include "active_set.pxi"
include "projected_cg.pxi"
include "minibatch.pxi"
include "lazy_sgd.pxi"
include "saga.pxi"

# Passes over X
include "dense_passes.pxi"
include "sparse_passes.pxi"
include "hessian_products.pxi"
