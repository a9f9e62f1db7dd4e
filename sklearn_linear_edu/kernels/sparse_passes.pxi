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


def scaled_sparse_rows(
    rows, const Py_ssize_t[::1] columns, const double[::1] scale, const double[::1] last
):
    """The kernel for ``scaled_sparse_rows``."""
    cdef LineReader X = sparse_lines(rows)
    cdef Py_ssize_t j, n, p, size = 0, width = columns.shape[0]
    require(scale.shape[0] == width and last.shape[0] <= 1, "a scale for each column")
    require_indices(columns, X.length)
    # A column that is left out gets the place ``width``. Its entries are written like the others,
    # and then overwritten, because a branch that is hard to predict would take longer.
    cdef int32_t[::1] place = np.full(X.length, width, np.int32)
    cdef double[::1] factor = np.zeros(X.length)
    cdef double[::1] values = np.empty(X.values.shape[0] + X.count + 1)
    cdef int32_t[::1] indices = np.empty(values.shape[0], np.int32)
    cdef int64_t[::1] starts = np.zeros(X.count + 1, np.int64)
    with nogil:
        for j in range(width):
            place[columns[j]], factor[columns[j]] = j, scale[j]
        for n in range(X.count):
            for p in range(X.starts[n], X.starts[n + 1]):
                j = X.indices[p]
                values[size], indices[size] = X.values[p] * factor[j], place[j]
                size += place[j] < width
            if last.shape[0]:
                values[size], indices[size] = last[0], width
                size += 1
            starts[n + 1] = size
    parts = np.asarray(values), np.asarray(indices), np.asarray(starts)
    return SparseLines(*parts, width + last.shape[0])
