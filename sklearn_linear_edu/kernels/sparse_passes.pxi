# Passes over the rows of a sparse X. Their SciPy forms are in data/sparse.py.

def sparse_power_sums(rows, const double[::1] weight):
    """The kernel for ``sparse_power_sums``."""
    cdef LineReader X = sparse_lines(rows)
    cdef double[:, ::1] sums = np.zeros((X.length, 2))
    cdef Py_ssize_t j, n, p
    cdef double x, weighted
    require(weight.shape[0] == X.count, "a weight for each row")
    with nogil:
        for n in range(X.count):
            for p in range(X.starts[n], X.starts[n + 1]):
                j, x = X.indices[p], X.values[p]
                weighted = weight[n] * x
                sums[j, 0] += weighted
                sums[j, 1] += weighted * x
    return np.asarray(sums).T.copy()


def sparse_gram(rows, const double[::1] d):
    """The kernel for ``sparse_gram``. It visits each pair of a row's entries once."""
    cdef LineReader X = sparse_lines(rows)
    cdef double[:, ::1] G = np.zeros((X.length, X.length))
    cdef Py_ssize_t i, j, n, p, q, work = 0
    cdef double x
    require(d.shape[0] == X.count, "a weight for each row")
    with nogil:
        for n in range(X.count):
            for p in range(X.starts[n], X.starts[n + 1]):
                i, x = X.indices[p], d[n] * X.values[p]
                for q in range(X.starts[n], p + 1):
                    G[i, X.indices[q]] += x * X.values[q]
            allow_interrupt(&work, X.size(n) * X.size(n) + 1)
        # Each pair was added on only one side of the diagonal, so we add the two sides together.
        for i in range(X.length):
            for j in range(i):
                G[i, j] = G[j, i] = G[i, j] + G[j, i]
            allow_interrupt(&work, 4 * i)
    return np.asarray(G)
