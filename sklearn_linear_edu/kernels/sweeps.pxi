# Coordinate descent on a quadratic model, from its Hessian or from the columns of X.

def sweep(
    penalty, const double[:, :] H, double[::1] g, double[::1] w, Py_ssize_t times, double enough
):
    """The kernel for ``sweep`` in optimizers/cd.py."""
    cdef Py_ssize_t j, n = w.shape[0], work = 0
    cdef Strengths terms = Strengths(penalty, n)
    cdef double a, slope, new, progress
    cdef bint has_converged = False
    require(H.shape[0] == H.shape[1] == g.shape[0] == n, "a slope and a row of H for each weight")
    require(n < 2 or H.strides[1] == sizeof(double), "H to be stored by rows")
    with nogil:
        while times > 0 and not has_converged:
            progress = 0
            for j in range(n):
                a, slope = 1e290, 0.0
                if H[j, j] > 1e-290:
                    a, slope = 1 / H[j, j], g[j]
                new = terms.prox(j, w[j] - a * slope, a)
                if new != w[j]:
                    axpy(n, new - w[j], &H[j, 0], &g[0])
                    progress += (new - w[j]) * (new - w[j]) / a
                    w[j] = new
                allow_interrupt(&work, n + 50)
            times, has_converged = times - 1, progress <= enough
    return has_converged


def column_moments(
    columns,
    const Py_ssize_t[::1] column_of,
    const Py_ssize_t[::1] output_of,
    const double[:, ::1] h,
):
    """The kernel for ``column_moments`` in optimizers/inner/column_model.py."""
    cdef LineReader X = LineReader(columns)
    cdef Py_ssize_t i, j, k, p, first, N = X.length, work = 0
    cdef double hx, total, squares
    cdef double[:, ::1] moments = np.empty((2, column_of.shape[0])), product = np.empty((1, N))
    require_columns_and_outputs(X, column_of, output_of, h)
    with nogil:
        for i in range(column_of.shape[0]):
            j, k, first = column_of[i], output_of[i], X.first(column_of[i])
            if X.is_sparse:
                total = squares = 0
                for p in range(first, X.first(j + 1)):
                    hx = h[k, X.indices[p]] * X.values[p]
                    total, squares = total + hx, squares + hx * X.values[p]
            else:
                product_of(N, &h[k, 0], &X.values[first], &product[0, 0])
                total, squares = X.dot(j, h, k), X.dot(j, product, 0)
            moments[0, i], moments[1, i] = total, squares
            allow_interrupt(&work, 3 * X.size(j) + 1)
    return np.asarray(moments)


cdef int require_columns_and_outputs(
    LineReader X,
    const Py_ssize_t[::1] column_of,
    const Py_ssize_t[::1] output_of,
    const double[:, ::1] h,
) except -1:
    require(column_of.shape[0] == output_of.shape[0], "a column and an output for each weight")
    require(h.shape[1] == X.length, "a curvature for each row")
    require_indices(column_of, X.count)
    return require_indices(output_of, h.shape[0])


cdef bint are_all_equal(const double[:, ::1] d) noexcept nogil:
    cdef Py_ssize_t k, n
    for k in range(d.shape[0]):
        for n in range(d.shape[1]):
            if d[k, n] != d[0, 0]:
                return False
    return True


@cython.final
cdef class ColumnReader:
    """A ``ColumnModel`` and a ``SweepState`` of optimizers/inner/column_model.py, checked."""

    cdef LineReader X
    cdef const Py_ssize_t[::1] column_of, output_of
    cdef const double[:, ::1] d, q, cross, mean
    cdef const double[::1] l2, curvature, g, start
    cdef double[::1] w, total, decrease
    cdef double[:, ::1] V, scratch
    cdef Py_ssize_t n
    cdef bint coupled
    # Whether the outputs are uncoupled and all of d is one number, as in unweighted least squares.
    cdef bint has_one_curvature
    # The output k for which ``scratch`` holds V[k] - q[k] * V[-1], or -1 once V has changed.
    cdef Py_ssize_t scratch_output
    # The sum of move * x over dense columns of one output, which V has yet to follow.
    cdef double[:, ::1] pending
    cdef bint is_pending

    def __init__(self, model, state):
        self.X, self.l2 = LineReader(model.columns), model.penalty.l2
        self.column_of, self.output_of = model.column_of, model.output_of
        self.d, self.q = model.d, model.q
        self.curvature, self.cross, self.mean = model.curvature, model.cross, model.mean
        self.g, self.start, self.w = state.g, state.start, state.w
        self.total, self.decrease = state.total, state.decrease
        self.V, self.scratch, self.scratch_output = state.V, np.empty((1, self.X.length)), -1
        self.pending, self.is_pending = np.zeros((1, self.X.length * (not self.X.is_sparse))), False
        self.n, self.coupled = self.column_of.shape[0], self.q.shape[0] > 0
        self.has_one_curvature = not self.coupled and are_all_equal(self.d)
        cdef Py_ssize_t K = self.d.shape[0]
        require_columns_and_outputs(self.X, self.column_of, self.output_of, self.d)
        require(
            self.n == self.curvature.shape[0] == self.mean.shape[0] == self.g.shape[0]
            and self.n == self.start.shape[0] == self.w.shape[0] == self.decrease.shape[0]
            and self.n == self.l2.shape[0] == self.cross.shape[0],
            "one number for each weight",
        )
        require(self.total.shape[0] == K, "one number for each output")
        require(self.cross.shape[1] == self.mean.shape[1] in (1, K), "one mean, or one per output")
        require(
            self.V.shape[0] == K + self.coupled and self.q.shape[0] == K * self.coupled,
            "a row for each output",
        )
        require(
            self.V.shape[1] == self.q.shape[1] == self.X.length,
            "a column of V and q for each row of X",
        )

    cdef inline double slope_along(self, Py_ssize_t i) noexcept nogil:
        cdef Py_ssize_t j = self.column_of[i], k = self.output_of[i]
        cdef double slope = self.g[i] + self.l2[i] * (self.w[i] - self.start[i])
        cdef Py_ssize_t c, first = k if self.mean.shape[1] == 1 else 0
        for c in range(self.mean.shape[1]):
            slope -= self.mean[i, c] * self.total[first + c]
        return slope + (self.coupled_slope(j, k) if self.coupled else self.X.dot(j, self.V, k))

    cdef inline double coupled_slope(self, Py_ssize_t j, Py_ssize_t k) noexcept nogil:
        """Return x @ (V[k] - q[k] * V[-1]), for column j."""
        if not self.X.size(j):
            return 0
        cdef const double* x = &self.X.values[0]
        cdef const double* q = &self.q[k, 0]
        cdef const double* own = &self.V[k, 0]
        cdef const double* last = &self.V[self.V.shape[0] - 1, 0]
        cdef double* scratch = &self.scratch[0, 0]
        cdef Py_ssize_t n, p, N = self.X.length
        cdef double slope = 0
        if self.X.is_sparse:
            for p in range(self.X.starts[j], self.X.starts[j + 1]):
                n = self.X.indices[p]
                slope += x[p] * (own[n] - q[n] * last[n])
            return slope
        if self.scratch_output != k:
            self.scratch_output = k
            for n in range(N):
                scratch[n] = own[n] - q[n] * last[n]
        return dot(N, x + j * N, scratch)

    cdef inline Py_ssize_t set_weight(
        self, Py_ssize_t i, double new, bint more_follow
    ) noexcept nogil:
        """Set weight i. With ``more_follow``, a dense column's move is only added to ``pending``.

        V is then updated once, at the last weight of this output. No slope may be read before that.
        """
        cdef Py_ssize_t j = self.column_of[i], k = self.output_of[i]
        cdef Py_ssize_t c, first = k if self.mean.shape[1] == 1 else 0
        cdef double move = new - self.w[i]
        self.w[i], self.decrease[i] = new, self.curvature[i] * move * move
        if move != 0:
            for c in range(self.cross.shape[1]):
                self.total[first + c] += move * self.cross[i, c]
            if not self.X.is_sparse and (more_follow or self.is_pending):
                # This is one call of BLAS, which is several times as fast as ``follow_move``.
                self.X.add(j, move, self.pending, 0)
                self.is_pending = True
            elif self.X.size(j):
                self.follow_move(j, k, move, &self.X.values[self.X.first(j)])
        if self.is_pending and not more_follow:
            self.follow_move(j, k, 1, &self.pending[0, 0])
            memset(&self.pending[0, 0], 0, self.X.length * sizeof(double))
            self.is_pending = False
        return self.X.size(j)

    cdef inline void follow_move(
        self, Py_ssize_t j, Py_ssize_t k, double move, const double* x
    ) noexcept nogil:
        """Add move * x * d[k] to V[k], and to V[-1] as well if the outputs are coupled.

        x has its entries in the same rows as column j.
        """
        cdef const double* d = &self.d[k, 0]
        cdef double* own = &self.V[k, 0]
        cdef double* last = &self.V[self.V.shape[0] - 1, 0]
        cdef const int32_t* rows
        cdef Py_ssize_t n, p
        cdef bint coupled = self.coupled
        cdef double change
        self.scratch_output = -1
        if self.X.is_sparse:
            rows = &self.X.indices[self.X.first(j)]
            for p in range(self.X.size(j)):
                change = move * x[p] * d[rows[p]]
                own[rows[p]] += change
                if coupled:
                    last[rows[p]] += change
        elif self.has_one_curvature:
            axpy(self.X.length, move * d[0], x, own)
        else:
            for n in range(self.X.length):
                change = move * x[n] * d[n]
                own[n] += change
                if coupled:
                    last[n] += change

    cdef inline double total_decrease(self) noexcept nogil:
        cdef Py_ssize_t i
        cdef double total = 0
        for i in range(self.n):
            total += self.decrease[i]
        return total


def sweep_columns(model, state, const double[::1] least_decrease, Py_ssize_t times, double enough):
    """The kernel for ``sweep_columns`` in optimizers/inner/column_model.py."""
    cdef ColumnReader m = ColumnReader(model, state)
    cdef Strengths terms = Strengths(model.penalty, m.n)
    cdef Py_ssize_t i, _, entries, entries_read = 0, work = 0
    cdef double a, new
    require(least_decrease.shape[0] == m.n, "one number for each weight")
    with nogil:
        for _ in range(times):
            for i in range(m.n):
                if m.decrease[i] <= least_decrease[i]:
                    continue
                a = 1 / max(m.curvature[i], 1e-290)
                new = terms.prox(i, m.w[i] - a * m.slope_along(i) * (m.curvature[i] > 0), a)
                entries = m.set_weight(i, new, False)
                entries_read += entries + 1
                allow_interrupt(&work, 2 * entries + 50)
            if m.total_decrease() <= enough:
                break
    return entries_read
