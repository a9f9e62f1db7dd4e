# Dual coordinate descent, which visits one row at a time.

def dual_sweep(dual, const Py_ssize_t[::1] order, double[::1] R, u):
    """The kernel for ``dual_sweep`` in optimizers/dual_cd.py."""
    cdef LineReader B = LineReader(dual.rows)
    cdef const double[::1] inverse_lengths = dual.inverse_lengths, corner = dual.problem.corner
    cdef const double[::1] low = dual.problem.low, high = dual.problem.high
    cdef double[:, ::1] U = u[None]
    cdef Py_ssize_t visit, n, work = 0
    cdef double r, new
    require(
        B.count == R.shape[0] == inverse_lengths.shape[0] == corner.shape[0]
        and B.count == low.shape[0] == high.shape[0],
        "one number for each row",
    )
    require(U.shape[1] == B.length, "a weight for each column")
    require_indices(order, B.count)
    with nogil:
        for visit in range(order.shape[0]):
            n = order[visit]
            r = B.dot(n, U, 0) - corner[n]
            new = min(max(R[n] + r * inverse_lengths[n], low[n]), high[n])
            if new != R[n]:
                B.add(n, R[n] - new, U, 0)
                R[n] = new
            allow_interrupt(&work, 2 * B.size(n) + 50)
