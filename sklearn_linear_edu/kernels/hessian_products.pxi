# The product of J's Hessian with a vector, in one pass over the rows of a sparse X.
#
# The design is A = [(X - offset) * scale, 1]. Both kernels first find the W and b for which
# A v = X W + b, so that X itself is never centred or scaled. Each row then goes into X W and into
# X'u while it is in the cache. ``KeptProducts`` in objective/products.py is the NumPy form.

cdef enum:
    # Outputs are handled in groups of this many, which the compiler turns into vector instructions.
    LANES = 8

OUTPUTS_PER_GROUP = LANES


@cython.final
cdef class SparseDesign:
    cdef LineReader X
    cdef const double[::1] offset, scale, l2

    def __init__(self, design, const double[::1] l2, Py_ssize_t n_rows, Py_ssize_t n_columns):
        self.X, self.l2 = sparse_lines(design.X.rows), l2
        self.offset, self.scale = design.offset, design.scale
        require(self.offset.shape[0] == self.scale.shape[0] == self.X.length, "a scale per column")
        require(l2.shape[0] == n_columns == self.X.length + design.intercept, "a weight per column")
        require(n_rows == self.X.count, "a curvature for each row")


def one_output_product(design, l2, const double[::1] h, const double[::1] v):
    """Return A' diag(h) A v + l2 v, as a 1 x P array."""
    cdef SparseDesign A = SparseDesign(design, l2, h.shape[0], v.shape[0])
    cdef LineReader X = A.X
    cdef Py_ssize_t j, n, P = v.shape[0], D = X.length
    cdef double[:, ::1] W = np.empty((1, D)), product = np.zeros((1, P))
    cdef double u, total = 0, b = v[D] if P > D else 0.0
    with nogil:
        for j in range(D):
            W[0, j] = v[j] * A.scale[j]
        b -= dot(D, &W[0, 0], &A.offset[0])
        for n in range(X.count):
            u = h[n] * (X.dot(n, W, 0) + b)
            X.add(n, u, product, 0)
            total += u
        # A'u = [(X'u - sum(u) offset) * scale, sum(u)]
        for j in range(D):
            product[0, j] = (product[0, j] - total * A.offset[j]) * A.scale[j] + A.l2[j] * v[j]
        if P > D:
            product[0, D] = total + A.l2[D] * v[D]
    return np.asarray(product)


def many_outputs_product(
    design,
    l2,
    const float[:, ::1] d,
    const float[:, ::1] q,
    const float[:, ::1] V,
    float[:, ::1] W,
    float[:, ::1] product,
):
    """Set ``product`` to A' H A V + l2 V, where row n's H is diag(d_n) - d_n q_n'.

    Each array has a column for each output, and then zeros up to a multiple of LANES. q has no rows
    unless the loss couples its outputs. W is scratch space.
    """
    cdef SparseDesign A = SparseDesign(design, l2, d.shape[0], V.shape[0])
    cdef LineReader X = A.X
    cdef Py_ssize_t group, j, k, n, P = V.shape[0], K = V.shape[1], D = X.length, work = 0
    cdef float[::1] u = np.empty(K, np.float32), b = np.zeros(K, np.float32), total = b.copy()
    cdef float scale, offset, strength, q_dot_u
    require(K % LANES == 0, "whole groups of outputs")
    require(K == d.shape[1] == q.shape[1] == W.shape[1] == product.shape[1], "equal widths")
    require(P == W.shape[0] == product.shape[0] and q.shape[0] in (0, X.count), "equal lengths")
    with nogil:
        if P > D:
            for k in range(K):
                b[k] = V[D, k]
        for j in range(D):
            scale, offset = A.scale[j], A.offset[j]
            for k in range(K):
                W[j, k], product[j, k] = scale * V[j, k], 0.0
                b[k] -= offset * W[j, k]
        for n in range(X.count):
            # Find the row's scores u, replace them by H u = d * (u - q'u), and add x u'.
            for group in range(K // LANES):
                k = group * LANES
                group_scores(X, n, W, k, &b[k], &u[k])
            q_dot_u = group_dot(K, &q[n, 0], &u[0]) if q.shape[0] else 0.0
            for k in range(K):
                u[k] = d[n, k] * (u[k] - q_dot_u)
                total[k] += u[k]
            for group in range(K // LANES):
                k = group * LANES
                add_to_group(X, n, &u[k], product, k)
            allow_interrupt(&work, K * (X.size(n) + 1))
        for j in range(D):
            scale, offset, strength = A.scale[j], A.offset[j], A.l2[j]
            for k in range(K):
                product[j, k] = (product[j, k] - offset * total[k]) * scale + strength * V[j, k]
        if P > D:
            for k in range(K):
                product[D, k] = total[k] + A.l2[D] * V[D, k]


cdef inline void group_scores(
    LineReader X, Py_ssize_t n, float[:, ::1] W, Py_ssize_t first, const float* b, float* u
) noexcept nogil:
    """u = b + (row n) @ W, for the group of outputs that starts at ``first``."""
    cdef Py_ssize_t j, k, p
    cdef float x
    cdef float[LANES] scores
    for k in range(LANES):
        scores[k] = b[k]
    for p in range(X.starts[n], X.starts[n + 1]):
        j, x = X.indices[p], X.values[p]
        for k in range(LANES):
            scores[k] += x * W[j, first + k]
    for k in range(LANES):
        u[k] = scores[k]


cdef inline void add_to_group(
    LineReader X, Py_ssize_t n, const float* u, float[:, ::1] product, Py_ssize_t first
) noexcept nogil:
    """product += outer(row n, u), for the group of outputs that starts at ``first``."""
    cdef Py_ssize_t j, k, p
    cdef float x
    cdef float[LANES] own  # a copy, so that the compiler knows that ``product`` cannot overlap it
    for k in range(LANES):
        own[k] = u[k]
    for p in range(X.starts[n], X.starts[n + 1]):
        j, x = X.indices[p], X.values[p]
        for k in range(LANES):
            product[j, first + k] += x * own[k]


cdef inline float group_dot(Py_ssize_t K, const float* a, const float* b) noexcept nogil:
    cdef Py_ssize_t k
    cdef float total = 0
    for k in range(K):
        total += a[k] * b[k]
    return total
