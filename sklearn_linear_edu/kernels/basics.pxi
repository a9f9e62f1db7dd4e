# Checks of the arguments, Ctrl-C, and operations on vectors.

cdef enum:
    # A long loop looks for Ctrl-C after about this many multiply-adds, which take 0.1 s or so.
    WORK_BETWEEN_INTERRUPTS = 50_000_000
    # OpenBLAS wakes its threads for vectors of over 10,000 numbers, which takes longer than it
    # saves. So we hand it longer vectors in pieces.
    BLAS_PIECE = 8192


cdef int require(bint holds, str what) except -1:
    if not holds:
        raise ValueError(f"A kernel needs {what}.")
    return 0


cdef int require_indices(const Py_ssize_t[::1] indices, Py_ssize_t size) except -1:
    cdef Py_ssize_t i
    for i in range(indices.shape[0]):
        if not 0 <= indices[i] < size:
            raise IndexError(f"A kernel got the index {indices[i]}, for an axis of size {size}.")
    return 0


cdef int handle_signals() except -1 with gil:
    return PyErr_CheckSignals()


cdef inline int allow_interrupt(Py_ssize_t* work, Py_ssize_t more) except -1 nogil:
    """Add to a loop's count of work, and raise KeyboardInterrupt if Ctrl-C has been pressed."""
    work[0] += more
    if work[0] > WORK_BETWEEN_INTERRUPTS:
        work[0] = 0
        handle_signals()
    return 0


cdef inline double dot(Py_ssize_t n, const double* x, const double* y) noexcept nogil:
    """Return x[:n] @ y[:n]."""
    cdef int piece, one = 1
    cdef double total = 0
    while n > 0:
        piece = <int> min(n, <Py_ssize_t> BLAS_PIECE)
        total += ddot(&piece, <double*> x, &one, <double*> y, &one)
        n, x, y = n - piece, x + piece, y + piece
    return total


cdef inline void axpy(Py_ssize_t n, double a, const double* x, double* y) noexcept nogil:
    """y[:n] += a * x[:n]"""
    cdef int piece, one = 1
    while n > 0:
        piece = <int> min(n, <Py_ssize_t> BLAS_PIECE)
        daxpy(&piece, &a, <double*> x, &one, y, &one)
        n, x, y = n - piece, x + piece, y + piece


cdef inline void add_products(
    char* op, int n_rows, int length, double a, const double* M, const double* x, double* y
) noexcept nogil:
    """Multiply by M, which has ``n_rows`` rows of this length, stored one after another.

    BLAS takes M for its transpose. So ``op`` "T" gives y += a * M @ x, and "N" y += a * x @ M.
    """
    cdef int one = 1
    cdef double keep = 1
    dgemv(op, &length, &n_rows, &a, <double*> M, &length, <double*> x, &one, &keep, y, &one)


cdef inline void product_of(
    Py_ssize_t n, const double* x, const double* y, double* z
) noexcept nogil:
    """z[:n] = x[:n] * y[:n]"""
    cdef Py_ssize_t i
    for i in range(n):
        z[i] = x[i] * y[i]
