# The active-set method of optimizers/inner/active_factor.py, whose names it shares.

def follow_path(factor, H, g, w, penalty, const double[::1] multiples, double noise):
    """The kernel for ``follow_path``."""
    cdef ActiveSet method = ActiveSet(factor, H, g, w, penalty)
    cdef double[:, ::1] found = np.empty((multiples.shape[0], method.n))
    cdef double stale = factor.STALE, made_at = multiples[0] if multiples.shape[0] else 0.0
    cdef Py_ssize_t i, j, small = factor.SMALL
    cdef bint has_l2 = penalty.has_l2_on_nonsmooth
    with nogil:
        for i in range(multiples.shape[0]):
            method.set_strength(multiples[i])
            if has_l2 and multiples[i] < made_at * (stale if method.size > small else 1.0):
                method.size, made_at = 0, multiples[i]
            method.minimize(noise)
            for j in range(method.n):
                found[i, j] = method.w[j]
    factor.size = method.size
    return np.asarray(found)


@cython.final
cdef class ActiveSet:
    cdef const double[:, ::1] H
    cdef double[:, ::1] R
    cdef double[::1] g, w, l1, l2, sign, before, slope, step, excess
    cdef Strengths penalty
    cdef unsigned char[::1] joining
    cdef Py_ssize_t[::1] order
    cdef Py_ssize_t n, size, work
    cdef double least_pivot
    cdef int most_stalled_rounds

    def __init__(self, factor, H, g, w, penalty):
        self.H, self.g, self.w, self.n = H, g, w, len(w)
        self.R, self.order, self.size = factor.R, factor.order, factor.size
        self.least_pivot, self.most_stalled_rounds = factor.LEAST_PIVOT, factor.MOST_STALLED_ROUNDS
        require(min(self.H.shape[0], self.H.shape[1]) >= self.n == self.g.shape[0], "H and g for w")
        require(
            min(self.R.shape[0], self.R.shape[1], self.order.shape[0]) >= self.n >= self.size >= 0,
            "room for every weight in the factor",
        )
        require_indices(self.order[: self.size], self.n)
        cdef double[:, ::1] rows = np.empty((7, self.n))
        self.l1, self.l2, self.sign, self.before = rows[0], rows[1], rows[2], rows[3]
        self.slope, self.step, self.excess = rows[4], rows[5], rows[6]
        self.penalty, self.joining = Strengths(penalty, self.n), np.empty(self.n, np.uint8)
        self.l2[:] = self.penalty.l2

    cdef void set_strength(self, double multiple) noexcept nogil:
        """Take this multiple of the penalty, and change the L2 term's part of the gradient too."""
        cdef Py_ssize_t j
        for j in range(self.n):
            self.g[j] += (multiple * self.penalty.l2[j] - self.l2[j]) * self.w[j]
            self.l1[j], self.l2[j] = multiple * self.penalty.l1[j], multiple * self.penalty.l2[j]

    cdef int minimize(self, double noise) except -1 nogil:
        cdef Py_ssize_t i, j, _, joined, n_violators, room, n_stalled = 0
        cdef double moved, total_moved = 0, slope_left
        self.match_factor_to_weights()
        room = 1 + self.size // 16
        for _ in range(100 + 10 * self.n):
            for j in range(self.n):
                if self.joining[j]:
                    self.add(j)
                self.before[j], self.joining[j] = self.w[j], False
            joined = self.size
            self.step_within_signs()
            moved = self.update_gradient()
            room = 2 * room if 2 * (joined - self.size) < room else max(room // 2, 1)
            room = min(room, self.n + 1)
            slope_left = 0
            for i in range(self.size):
                j = self.order[i]
                slope_left = max(
                    slope_left, fabs(self.g[j] + self.l1[j] * self.sign[j]) - 1e-10 * self.l1[j]
                )
            n_violators = self.select_violators(room, noise)
            total_moved += moved
            n_stalled = 0 if n_violators and moved > 1e-24 * total_moved else n_stalled + 1
            if n_stalled == self.most_stalled_rounds or (not n_violators and slope_left <= noise):
                break
        return 0

    cdef int match_factor_to_weights(self) except -1 nogil:
        """Find the signs, remove the zeros from the factor, and mark the weights that it lacks."""
        cdef Py_ssize_t i, j
        cdef bint nonsmooth
        for j in range(self.n):
            nonsmooth = self.l1[j] > 0 or self.penalty.positive[j]
            self.joining[j] = self.w[j] != 0 or not nonsmooth
            self.sign[j] = ((self.w[j] > 0) - (self.w[j] < 0)) * nonsmooth
        for i in range(self.size - 1, -1, -1):
            if self.joining[self.order[i]]:
                self.joining[self.order[i]] = False
            else:
                self.remove(i)
        return 0

    cdef int step_within_signs(self) except -1 nogil:
        cdef Py_ssize_t i, j, leaving
        cdef double length
        for i in range(self.size):
            j = self.order[i]
            self.slope[i] = self.g[j] + self.l1[j] * self.sign[j]
        while self.size:
            for i in range(self.size):
                self.step[i] = -self.slope[i]
            self.solve_triangular(b"N")
            self.solve_triangular(b"T")
            length, leaving = 1.0, -1
            for i in range(self.size):
                j = self.order[i]
                if self.step[i] * self.sign[j] < 0 and fabs(self.w[j] / self.step[i]) <= length:
                    length, leaving = fabs(self.w[j] / self.step[i]), i
            for i in range(self.size):
                self.w[self.order[i]] += length * self.step[i]
                self.slope[i] *= 1 - length
            if leaving < 0:
                break
            self.w[self.order[leaving]] = 0
            for i in range(leaving, self.size - 1):
                self.slope[i] = self.slope[i + 1]
            self.remove(leaving)
        return 0

    cdef double update_gradient(self) noexcept nogil:
        """Follow the weights' move since ``before``, and return sum_j H_jj move_j^2."""
        cdef Py_ssize_t j
        cdef double move, moved = 0
        for j in range(self.n):
            move = self.w[j] - self.before[j]
            if move != 0:
                axpy(self.n, move, &self.H[j, 0], &self.g[0])
                self.g[j] += self.l2[j] * move
                moved += self.H[j, j] * move * move
        return moved

    cdef Py_ssize_t select_violators(self, Py_ssize_t room, double noise) noexcept nogil:
        """Mark the zeros that are to join, give them their signs, and return their number."""
        cdef Py_ssize_t i, j, count, worst
        for j in range(self.n):
            self.excess[j] = -self.g[j] if self.penalty.positive[j] else fabs(self.g[j])
            self.excess[j] -= self.l1[j] * (1 + 1e-10) + noise
        for i in range(self.size):
            self.excess[self.order[i]] = 0
        for count in range(min(room, self.n)):
            worst = 0
            for j in range(self.n):
                if self.excess[j] > self.excess[worst]:
                    worst = j
            if not self.excess[worst] > 0:
                return count
            self.joining[worst], self.excess[worst] = True, 0
            self.sign[worst] = -copysign(1, self.g[worst])
        return min(room, self.n)

    # The Cholesky factor

    cdef void solve_triangular(self, char* operation) noexcept nogil:
        """Replace ``step`` by R'^-1 step for "N", or by R^-1 step for "T".

        BLAS reads arrays by columns, so it sees the lower triangular matrix R'.
        """
        cdef int size = self.size, stride = self.R.shape[1], one = 1
        if size:
            dtrsv(b"L", operation, b"N", &size, &self.R[0, 0], &stride, &self.step[0], &one)

    cdef int add(self, Py_ssize_t j) except -1 nogil:
        cdef Py_ssize_t i, k = self.size
        cdef double own = self.H[j, j] + self.l2[j]
        cdef double left = own
        for i in range(k):
            self.step[i] = self.H[j, self.order[i]]
        self.solve_triangular(b"N")
        for i in range(k):
            self.R[i, k] = self.step[i]
            left -= self.step[i] * self.step[i]
        self.R[k, k] = sqrt(max(left, self.least_pivot * own + 1e-290))
        self.order[k], self.size = j, k + 1
        return allow_interrupt(&self.work, k * k + self.n)

    cdef int remove(self, Py_ssize_t gone) except -1 nogil:
        cdef Py_ssize_t i, j, k = self.size
        cdef double hypotenuse, c, s
        cdef int length, one = 1
        for i in range(k):
            for j in range(max(gone, i - 1), k - 1):
                self.R[i, j] = self.R[i, j + 1]
        # Each later row now has one entry below the diagonal, which a Givens rotation clears.
        for i in range(gone, k - 1):
            c, s, length = self.R[i, i], self.R[i + 1, i], k - 1 - i
            hypotenuse = sqrt(c * c + s * s)
            c, s = c / hypotenuse, s / hypotenuse
            drot(&length, &self.R[i, i], &one, &self.R[i + 1, i], &one, &c, &s)
            self.order[i] = self.order[i + 1]
        self.size = k - 1
        return allow_interrupt(&self.work, 2 * k * k + self.n)
