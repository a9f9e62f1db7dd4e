# A step of the interior-point method on a small, dense A. optimizers/interior/terms.py explains it.

# These repeat the constants in optimizers/interior_point.py and interior/newton_system.py.
cdef double FRACTION_TO_BOUNDARY = 0.995, DAMPING = 1e-13


def predictor_corrector(terms, now):
    """The kernel for ``predictor_corrector`` in optimizers/interior_point.py.

    It returns None if the Newton system has no Cholesky factor.
    """
    cdef InteriorStep step = InteriorStep(terms, now)
    cdef double gap, fraction_left, primal, dual
    if not step.linearize():
        return None
    gap = step.gap_after(0, 0)
    step.towards(0)
    primal, dual = step.lengths(1)
    fraction_left = step.gap_after(primal, dual) / gap
    step.towards(fraction_left * fraction_left * fraction_left * gap / (2 * step.n_terms))
    primal, dual = step.lengths(FRACTION_TO_BOUNDARY)
    return type(now)(*step.moved(primal, dual))


@cython.final
cdef class InteriorStep:
    """``NewtonStep`` and its ``NewtonSystem``. The step is dw, dp, dq and dR = da = -db."""

    cdef LineReader A
    cdef const double* lines
    cdef const Py_ssize_t[::1] columns
    cdef const double[::1] corner, width, l2, w, p, q, a, b
    cdef const double[:, ::1] ends_over_span
    cdef double[::1] gradient, dw, h, drift, e, dp, dq, dR, over_a, over_b
    cdef double[:, ::1] H, scratch
    cdef Py_ssize_t N, P, n_terms
    cdef bint moves_together

    def __init__(self, terms, now):
        cdef const double[:, ::1] parts = now.parts, room = now.room
        self.A, self.columns = LineReader(terms.transposed), terms.columns
        self.corner, self.l2, self.w = terms.problem.corner, terms.l2, now.w
        self.N, self.P, self.moves_together = self.A.length, self.A.count, terms.moves_together
        self.width, self.ends_over_span = terms.width, terms.ends_over_span
        cdef Py_ssize_t n = self.N + self.columns.shape[0]
        require(self.width.shape[0] == n, "a width for each term")
        require(self.l2.shape[0] == self.w.shape[0] == self.P > 0, "a weight for each column")
        require(self.corner.shape[0] == self.N and not self.A.is_sparse, "dense rows with corners")
        require(parts.shape[0] == room.shape[0] == 2, "two parts of each residual")
        require(parts.shape[1] == room.shape[1] == n, "parts for each term")
        require(terms.ends_over_span.shape == (2, n), "two ends for each term")
        require_indices(self.columns, self.P)
        self.lines = &self.A.values[0]
        self.n_terms, self.p, self.q, self.b, self.a = n, parts[0], parts[1], room[0], room[1]
        cdef double[:, ::1] by_term = np.zeros((9, n)), by_column = np.zeros((self.P + 2, self.P))
        self.h, self.drift, self.e = by_term[0], by_term[1], by_term[2]
        self.dp, self.dq, self.dR = by_term[3], by_term[4], by_term[5]
        self.over_a, self.over_b, self.scratch = by_term[6], by_term[7], by_term[8:]
        self.gradient, self.dw, self.H = by_column[0], by_column[1], by_column[2:]

    cdef void add_residuals(self, const double[::1] w, double sign, double[::1] out) noexcept nogil:
        """Add sign * A w to the rows' entries of ``out``, and sign * w to the L1 terms'."""
        cdef Py_ssize_t j
        add_products(b"N", self.P, self.N, sign, self.lines, &w[0], &out[0])
        for j in range(self.columns.shape[0]):
            out[self.N + j] += sign * w[self.columns[j]]

    cdef void add_gradient(self, double[::1] out) noexcept nogil:
        """Add the gradient that the terms would have if ``scratch`` held their slopes."""
        cdef Py_ssize_t j
        add_products(b"T", self.P, self.N, 1, self.lines, &self.scratch[0, 0], &out[0])
        for j in range(self.columns.shape[0]):
            out[self.columns[j]] += self.scratch[0, self.N + j]

    cdef bint linearize(self) noexcept nogil:
        """Factor A' diag(h) A + D, and return whether that succeeded."""
        cdef Py_ssize_t i, j
        cdef int size = <int> self.P, failed
        for i in range(self.n_terms):
            self.over_a[i], self.over_b[i] = 1 / self.a[i], 1 / self.b[i]
            self.h[i] = 1 / (
                self.width[i] + self.p[i] * self.over_b[i] + self.q[i] * self.over_a[i]
            )
            self.scratch[0, i] = (
                self.ends_over_span[0, i] * self.b[i] + self.ends_over_span[1, i] * self.a[i]
            )
            self.drift[i] = self.width[i] * self.scratch[0, i] + self.p[i] - self.q[i]
            self.drift[i] += self.corner[i] if i < self.N else 0
        self.add_residuals(self.w, -1, self.drift)
        self.add_gradient(self.gradient)
        for j in range(self.columns.shape[0]):
            self.H[self.columns[j], self.columns[j]] += self.h[self.N + j]
        for j in range(self.P):
            self.gradient[j] += self.l2[j] * self.w[j]
            product_of(self.N, &self.h[0], &self.A.values[j * self.N], &self.scratch[0, 0])
            add_products(b"T", j + 1, self.N, 1, self.lines, &self.scratch[0, 0], &self.H[j, 0])
            self.H[j, j] += self.l2[j]
            self.H[j, j] += DAMPING * (self.H[j, j] if self.H[j, j] > 1e-290 else 1)
        dpotrf(b"U", &size, &self.H[0, 0], &size, &failed)
        return not failed

    cdef void towards(self, double mu) noexcept nogil:
        """Replace the step by the one for this mu. The old step, if any, is the predictor."""
        cdef Py_ssize_t i, j
        cdef int size = <int> self.P, one = 1, failed
        for i in range(self.n_terms):
            self.dp[i] = (mu + self.dp[i] * self.dR[i]) * self.over_b[i] - self.p[i]
            self.dq[i] = (mu - self.dq[i] * self.dR[i]) * self.over_a[i] - self.q[i]
            self.e[i] = self.dp[i] - self.dq[i] + self.drift[i]
            self.scratch[0, i] = self.h[i] * self.e[i]
        for j in range(self.P):
            self.dw[j] = -self.gradient[j]
        self.add_gradient(self.dw)
        dpotrs(b"U", &size, &one, &self.H[0, 0], &size, &self.dw[0], &size, &failed)
        self.add_residuals(self.dw, -1, self.e)
        for i in range(self.n_terms):
            self.dR[i] = -self.h[i] * self.e[i]
            self.dp[i] += self.p[i] * self.over_b[i] * self.dR[i]
            self.dq[i] -= self.q[i] * self.over_a[i] * self.dR[i]

    cdef (double, double) lengths(self, double fraction) noexcept nogil:
        """Return the primal and the dual length that ``Terms.moved`` chooses."""
        cdef Py_ssize_t i
        cdef double primal = fraction, dual = fraction
        for i in range(self.n_terms):
            primal = max(primal, max(-self.dp[i] / self.p[i], -self.dq[i] / self.q[i]))
            dual = max(dual, max(self.dR[i] * self.over_b[i], -self.dR[i] * self.over_a[i]))
        if self.moves_together:
            primal = dual = max(primal, dual)
        return fraction / primal, fraction / dual

    cdef double gap_after(self, double primal, double dual) noexcept nogil:
        cdef Py_ssize_t i
        cdef double gap = 0
        for i in range(self.n_terms):
            gap += (self.p[i] + primal * self.dp[i]) * (self.b[i] - dual * self.dR[i]) + (
                self.q[i] + primal * self.dq[i]
            ) * (self.a[i] + dual * self.dR[i])
        return gap

    cdef tuple moved(self, double primal, double dual):
        """Return the new w, ``parts`` and ``room``."""
        cdef Py_ssize_t i
        both = np.empty((4, self.n_terms))
        cdef double[:, ::1] new = both
        for i in range(self.n_terms):
            new[0, i], new[1, i] = self.p[i] + primal * self.dp[i], self.q[i] + primal * self.dq[i]
            new[2, i], new[3, i] = self.b[i] - dual * self.dR[i], self.a[i] + dual * self.dR[i]
        return np.asarray(self.w) + primal * np.asarray(self.dw), both[:2], both[2:]
