# Dual coordinate descent, which visits one row at a time.

def dual_sweep(dual, const Py_ssize_t[::1] order, double[::1] R, v):
    """The kernel for ``dual_sweep`` in optimizers/dual_cd.py."""
    cdef LineReader B = LineReader(dual.rows)
    cdef const double[::1] step_sizes = dual.step_sizes, corner = dual.corner
    cdef const double[::1] low = dual.low, high = dual.high
    cdef double[:, ::1] V = v[None]
    cdef const double[:, ::1] thresholds = dual.thresholds
    cdef Py_ssize_t visit, n, work = 0
    cdef double r, new
    require(
        B.count == R.shape[0] == step_sizes.shape[0] == corner.shape[0]
        and B.count == low.shape[0] == high.shape[0],
        "one number for each row",
    )
    require(V.shape[1] == thresholds.shape[1] == B.length, "a weight for each column")
    require(thresholds.shape[0] in (0, 2), "two thresholds for each weight, or none")
    require_indices(order, B.count)
    with nogil:
        for visit in range(order.shape[0]):
            n = order[visit]
            r = thresholded_dot(B, n, V, thresholds) if thresholds.shape[0] else B.dot(n, V, 0)
            r -= corner[n]
            new = min(max(R[n] + r * step_sizes[n], low[n]), high[n])
            if new != R[n]:
                B.add(n, R[n] - new, V, 0)
                R[n] = new
            allow_interrupt(&work, 2 * B.size(n) + 50)


cdef inline double thresholded_dot(
    LineReader B, Py_ssize_t n, const double[:, ::1] V, const double[:, ::1] thresholds
) noexcept nogil:
    """Return row n @ u, where u is the soft threshold of V[0]."""
    cdef Py_ssize_t j, p
    cdef double total = 0
    for p in range(B.first(n), B.first(n + 1)):
        j = B.position(n, p)
        total += B.values[p] * (V[0, j] - min(max(V[0, j], thresholds[0, j]), thresholds[1, j]))
    return total
