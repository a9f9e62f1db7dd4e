# Passes over a dense X of float32 or float64. Their NumPy forms are in data/dense.py.

cdef extern from *:
    "typedef double* __restrict unshared_doubles;"
    # No other pointer leads to these numbers. Knowing that, the compiler uses vector instructions.
    ctypedef double* unshared_doubles


def power_sums(X, const double[::1] anchor, const double[::1] weight):
    """The kernel for ``power_sums``."""
    require(X.shape == (weight.shape[0], anchor.shape[0]), "a weight per row, an anchor per column")
    sums = np.zeros((2, anchor.shape[0]))
    if X.flags.c_contiguous and X.shape[1] > 1:
        _add_powers_of_rows(X, anchor, weight, sums)
    else:
        _add_powers_of_columns(X.T, anchor, weight, sums)
    return sums


def _add_powers_of_rows(
    const cython.floating[:, ::1] X,
    const double[::1] anchor,
    const double[::1] weight,
    double[:, ::1] sums,
):
    cdef Py_ssize_t m, n, N = X.shape[0]
    with nogil:
        # Two rows share each update of the sums. An odd last row is paired with itself at weight 0.
        for n in range(0, N, 2):
            m = min(n + 1, N - 1)
            add_two_rows(
                X.shape[1],
                &X[n, 0],
                &X[m, 0],
                weight[n],
                weight[m] if m > n else 0.0,
                &anchor[0],
                &sums[0, 0],
                &sums[1, 0],
            )


cdef inline void add_two_rows(
    Py_ssize_t D,
    const cython.floating* row_a,
    const cython.floating* row_b,
    double weight_a,
    double weight_b,
    const double* anchor,
    unshared_doubles first,
    unshared_doubles second,
) noexcept nogil:
    cdef Py_ssize_t j
    cdef double a, b
    for j in range(D):
        a, b = row_a[j] - anchor[j], row_b[j] - anchor[j]
        first[j] += weight_a * a + weight_b * b
        second[j] += weight_a * a * a + weight_b * b * b


def _add_powers_of_columns(
    const cython.floating[:, ::1] columns,
    const double[::1] anchor,
    const double[::1] weight,
    double[:, ::1] sums,
):
    cdef Py_ssize_t j, m, n, N = columns.shape[1]
    cdef double a, b, weight_a, weight_b, first, second
    with nogil:
        # The terms are added in the same order as above, so both layouts give the same digits.
        for j in range(columns.shape[0]):
            first = second = 0
            for n in range(0, N, 2):
                m = min(n + 1, N - 1)
                weight_a, weight_b = weight[n], weight[m] if m > n else 0.0
                a, b = columns[j, n] - anchor[j], columns[j, m] - anchor[j]
                first += weight_a * a + weight_b * b
                second += weight_a * a * a + weight_b * b * b
            sums[0, j], sums[1, j] = first, second
