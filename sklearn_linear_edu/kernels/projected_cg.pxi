# Conjugate gradients under the constraints of linalg/projected_cg.py.

def projected_cg(
    const double[:, ::1] G,
    const double[:, ::1] h,
    const double[:, ::1] e,
    constraints,
    double error,
    Py_ssize_t most_products,
):
    """The kernel for ``projected_cg``."""
    cdef Py_ssize_t k, n, _, K = e.shape[0], N = e.shape[1], work = 0
    cdef const double[:, ::1] m = constraints.m, fractions = constraints.fractions
    cdef const double[:, ::1] inverse = constraints.inverse
    cdef bint coupled = constraints.coupled, has_converged = False
    require(K * N > 0 and G.shape[0] == G.shape[1] == N, "a row and a column of G for each row")
    require(inverse.shape[0] == inverse.shape[1] == K, "an equation for each output")
    require(h.shape[0] == m.shape[0] == fractions.shape[0] == K, "a row for each output")
    require(h.shape[1] == m.shape[1] == fractions.shape[1] == N, "a column for each row")
    cdef double[:, :, ::1] arrays = np.zeros((6, K, N))
    cdef double[:, ::1] da = arrays[0], U = arrays[1], direction = arrays[2], change = arrays[3]
    cdef double[:, ::1] product = arrays[4], scratch = arrays[5], residual = -np.divide(e, h)
    cdef double[::1] db = np.zeros(K), sums = np.empty(K)
    cdef double step, length, previous, size = 1

    with nogil:
        for _ in range(most_products):
            # Project the residual.
            if coupled:
                center_columns(residual, fractions)
            for k in range(K):
                sums[k] = dot(N, &m[k, 0], &residual[k, 0])
            for k in range(K):
                step = dot(K, &inverse[k, 0], &sums[0])
                db[k] += step
                for n in range(N):
                    residual[k, n] -= step
                    U[k, n] += step
            if coupled:
                center_columns(residual, fractions)

            multiply(h, residual, scratch)
            has_converged = inner(scratch, residual) <= -error * error * inner(e, U)
            if has_converged:
                break
            multiply(m, residual, scratch)
            size, previous = inner(scratch, residual), size
            for k in range(K):
                for n in range(N):
                    direction[k, n] = scratch[k, n] + size / previous * direction[k, n]
            for n in range(N):  # G is symmetric, so its rows serve as its columns
                for k in range(K):
                    change[k, n] = dot(N, &direction[k, 0], &G[n, 0])
                    product[k, n] = change[k, n] + direction[k, n] / h[k, n]
                allow_interrupt(&work, K * N)
            length = size / inner(direction, product)
            axpy(K * N, length, &direction[0, 0], &da[0, 0])
            axpy(K * N, length, &change[0, 0], &U[0, 0])
            axpy(K * N, -length, &product[0, 0], &residual[0, 0])
    return (np.asarray(da), np.asarray(db)[:, None], np.asarray(U)) if has_converged else None


cdef void center_columns(double[:, ::1] A, const double[:, ::1] fractions) noexcept nogil:
    """A -= (fractions * A).sum(axis=0)"""
    cdef Py_ssize_t k, n
    cdef double mean
    for n in range(A.shape[1]):
        mean = 0
        for k in range(A.shape[0]):
            mean += fractions[k, n] * A[k, n]
        for k in range(A.shape[0]):
            A[k, n] -= mean


cdef void multiply(
    const double[:, ::1] A, const double[:, ::1] B, double[:, ::1] out
) noexcept nogil:
    cdef Py_ssize_t k, n
    for k in range(A.shape[0]):
        for n in range(A.shape[1]):
            out[k, n] = A[k, n] * B[k, n]


cdef double inner(const double[:, ::1] A, const double[:, ::1] B) noexcept nogil:
    return dot(A.shape[0] * A.shape[1], &A[0, 0], &B[0, 0])
