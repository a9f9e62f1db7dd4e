# Dual coordinate descent, which visits one row at a time.

# In shuffled order each row would wait on memory, so we start to load it this many visits early.
cdef Py_ssize_t VISITS_AHEAD = 8


def dual_sweep(dual, const Py_ssize_t[::1] order, double[::1] R, double[:, ::1] u):
    """The kernel for ``dual_sweep`` in optimizers/dual_cd.py."""
    cdef LineReader B = LineReader(dual.rows)
    cdef const double[::1] curvatures = dual.curvatures, corner = dual.problem.corner
    cdef const double[::1] low = dual.problem.low, high = dual.problem.high
    cdef const double[::1] width = dual.problem.width
    cdef Py_ssize_t visit, later, n, k, row, work = 0
    cdef double r, new
    require(
        B.count * u.shape[0] == R.shape[0] == corner.shape[0] == low.shape[0] == high.shape[0]
        and R.shape[0] == width.shape[0] and B.count == curvatures.shape[0],
        "one number for each row",
    )
    require(u.shape[1] == B.length, "a weight for each column")
    require_indices(order, R.shape[0])
    with nogil:
        for visit in range(order.shape[0]):
            later = order[min(visit + VISITS_AHEAD, order.shape[0] - 1)]
            if later < B.count:  # for the other outputs, finding the row would take a division
                B.prefetch_entries(later)
            n = order[visit]
            k = 0 if n < B.count else n // B.count  # a division takes as long as a short row
            row = n - k * B.count
            r = B.dot(row, u, k) - corner[n]
            new = min(max(R[n] + (r - width[n] * R[n]) / curvatures[row], low[n]), high[n])
            if new != R[n]:
                B.add(row, R[n] - new, u, k)
                R[n] = new
            allow_interrupt(&work, 2 * B.size(row) + 50)
