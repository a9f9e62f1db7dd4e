# Read the rows or the columns that lines.py lays out, so that one loop serves dense and sparse X.

cdef extern from *:
    """
    #ifdef __GNUC__
    /* Without the empty asm, GCC drops calls to a function that does nothing but prefetch. */
    #define prefetch(address) { __builtin_prefetch(address, 0, 2); __asm__ volatile(""); }
    #else
    #define prefetch(address)
    #endif
    """
    # Ask the processor to start loading an address. It is only a hint, and reads nothing.
    void prefetch(const void* address) noexcept nogil


@cython.final
cdef class LineReader:
    """``count`` lines of ``length`` numbers. Line i stores ``values[first(i):first(i + 1)]``."""

    cdef Py_ssize_t count, length
    cdef bint is_sparse
    cdef const double[::1] values
    cdef const int32_t[::1] indices
    cdef const int64_t[::1] starts

    def __init__(self, lines):
        cdef const double[:, ::1] dense
        self.is_sparse = isinstance(lines, SparseLines)
        if self.is_sparse:
            self.values, self.indices, self.starts = lines.values, lines.indices, lines.starts
            self.count, self.length = self.starts.shape[0] - 1, lines.length
        else:
            dense = lines
            self.values, self.count, self.length = lines.ravel(), dense.shape[0], dense.shape[1]

    cdef inline Py_ssize_t first(self, Py_ssize_t i) noexcept nogil:
        return self.starts[i] if self.is_sparse else i * self.length

    cdef inline Py_ssize_t size(self, Py_ssize_t i) noexcept nogil:
        return self.first(i + 1) - self.first(i)

    cdef inline Py_ssize_t position(self, Py_ssize_t i, Py_ssize_t p) noexcept nogil:
        """Where in line i the entry ``values[p]`` lies."""
        return self.indices[p] if self.is_sparse else p - i * self.length

    cdef inline double dot(self, Py_ssize_t i, const double[:, ::1] W, Py_ssize_t k) noexcept nogil:
        """Return line i @ W[k]."""
        if not self.is_sparse:
            return dot(self.length, &self.values[i * self.length], &W[k, 0])
        cdef Py_ssize_t p = self.starts[i], end = self.starts[i + 1]
        cdef double even = 0, odd = 0  # with a single sum, each addition would wait for the last
        while p + 1 < end:
            even += self.values[p] * W[k, self.indices[p]]
            odd += self.values[p + 1] * W[k, self.indices[p + 1]]
            p += 2
        return even + odd + (self.values[p] * W[k, self.indices[p]] if p < end else 0)

    cdef inline void add(
        self, Py_ssize_t i, double factor, double[:, ::1] W, Py_ssize_t k
    ) noexcept nogil:
        """W[k] += factor * line i"""
        cdef Py_ssize_t p
        if not self.is_sparse:
            axpy(self.length, factor, &self.values[i * self.length], &W[k, 0])
            return
        for p in range(self.starts[i], self.starts[i + 1]):
            W[k, self.indices[p]] += factor * self.values[p]

    cdef inline void prefetch_start(self, Py_ssize_t i) noexcept nogil:
        if self.is_sparse:
            prefetch(&self.starts[i])

    cdef inline void prefetch_entries(self, Py_ssize_t i) noexcept nogil:
        # A cache line holds 8 numbers. After 128, the processor sees the pattern by itself.
        cdef Py_ssize_t p = self.first(i), last = self.first(i) + min(self.size(i), 128) - 1
        while p < last + 8 and self.size(i):
            prefetch(&self.values[min(p, last)])
            if self.is_sparse:
                prefetch(&self.indices[min(p, last)])
            p += 8


cdef LineReader sparse_lines(lines):
    require(isinstance(lines, SparseLines), "sparse lines")
    return LineReader(lines)


@cython.final
cdef class EpochRows:
    """What an epoch reads: the rows of X, their targets and weights, and the order of the visits.

    The constructor takes a ``KernelRows`` from optimizers/compiled_epoch.py.
    """

    cdef LineReader X
    cdef const double[:, ::1] y
    cdef const double[::1] offset, weight
    cdef const Py_ssize_t[::1] order
    cdef bint intercept

    def __init__(self, rows, Py_ssize_t n_outputs, Py_ssize_t n_columns):
        self.X, self.y, self.weight = LineReader(rows.X), rows.y, rows.weight
        self.order, self.intercept, self.offset = rows.order, rows.intercept, rows.offset
        require(self.offset.shape[0] in (0, self.X.count), "an offset for each row, or none")
        require(self.y.shape[0] == self.weight.shape[0] == self.X.count, "y and a weight per row")
        require(self.y.shape[1] == n_outputs, "a column of y for each output")
        require(self.X.length + self.intercept == n_columns, "a weight for each column")
        require_indices(self.order, self.X.count)

    cdef inline void derivatives(self, Loss loss, Py_ssize_t n, double* z) noexcept nogil:
        """Replace row n's products with the weights, z, by the derivatives of its loss."""
        cdef Py_ssize_t k
        if self.offset.shape[0]:
            for k in range(self.y.shape[1]):
                z[k] += self.offset[n]
        loss.derivatives(self.y.shape[1], z, &self.y[n, 0])

    cdef inline void look_ahead(self, Py_ssize_t visit) noexcept nogil:
        """Start loading the rows of later visits. In shuffled order, each would wait on memory."""
        if visit + 16 >= self.order.shape[0]:
            return
        self.X.prefetch_start(self.order[visit + 16])
        cdef Py_ssize_t n = self.order[visit + 8]
        prefetch(&self.y[n, 0])
        prefetch(&self.weight[n])
        self.X.prefetch_entries(n)
