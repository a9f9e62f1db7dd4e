# Block coordinate descent for the group lasso, as in optimizers/inner/block_sweeps.py.

cdef double OVERSHOOT = 1.5
cdef int MOST_NORM_STEPS = 50


def sweep_blocks(
    blocks, model, state, const double[::1] least_decrease, Py_ssize_t times, double enough
):
    """The kernel for ``sweep_blocks``."""
    cdef ColumnReader m = ColumnReader(model, state)
    cdef BlockMover mover = BlockMover(m, model.penalty)
    cdef const Py_ssize_t[::1] starts = blocks.starts
    cdef double[::1] factors = blocks.factors
    cdef Py_ssize_t g, i, _, entries, entries_read = 0, work = 0
    cdef double decrease, least, met
    cdef bint must_move
    require(least_decrease.shape[0] == m.n, "one number for each weight")
    require(starts.shape[0] == factors.shape[0] + 1, "a factor for each block")
    require_indices(starts, m.n + 1)
    for g in range(factors.shape[0]):
        require(starts[g] < starts[g + 1], "a weight in each block")
    with nogil:
        for _ in range(times):
            for g in range(factors.shape[0]):
                decrease = least = 0
                for i in range(starts[g], starts[g + 1]):
                    decrease, least = decrease + m.decrease[i], least + least_decrease[i]
                must_move = not decrease <= least
                while must_move:
                    entries = 0
                    met = mover.move(starts[g], starts[g + 1], factors[g], &entries)
                    must_move, entries_read = met > OVERSHOOT * factors[g], entries_read + entries
                    factors[g] = max(factors[g], met)
                    allow_interrupt(&work, 3 * entries + 50)
            if m.total_decrease() <= enough:
                break
    return entries_read


@cython.final
cdef class BlockMover:
    """``_move_block`` and ``block_minimum``, with room for their arrays."""

    cdef ColumnReader m
    cdef const double[::1] unit, radius
    cdef const unsigned char[::1] positive
    cdef double[::1] slopes, e, b, moves

    def __init__(self, ColumnReader m, penalty):
        self.m = m
        self.unit, self.radius, self.positive = penalty.unit, penalty.radius, penalty.positive
        self.slopes, self.e, self.b, self.moves = np.empty((4, m.n))
        require(
            m.n == self.unit.shape[0] == self.radius.shape[0] == self.positive.shape[0],
            "a strength for each weight",
        )

    cdef double move(
        self, Py_ssize_t first, Py_ssize_t end, double factor, Py_ssize_t* entries
    ) noexcept nogil:
        cdef Py_ssize_t i
        cdef double curvature, inverse, new, t, met = 0, expected = 0
        cdef double radius = self.radius[first]
        cdef bint more_follow
        for i in range(first, end):
            curvature, self.slopes[i] = factor * self.m.curvature[i], self.m.slope_along(i)
            inverse = 1 / self.unit[i]
            self.e[i] = curvature * inverse * inverse
            self.b[i] = (curvature * self.m.w[i] - self.slopes[i] * (curvature > 0)) * inverse
            if self.positive[i]:
                self.b[i] = max(self.b[i], 0.0)
        t = self.norm(first, end, radius) if radius else 1.0
        for i in range(first, end):
            new = t * self.b[i] / max((self.e[i] * t + radius) * self.unit[i], 1e-290) + 0.0
            self.moves[i] = new - self.m.w[i]
            more_follow = i + 1 < end and self.m.output_of[i + 1] == self.m.output_of[i]
            entries[0] += self.m.set_weight(i, new, more_follow) + 1
            expected += self.m.decrease[i]
        # Weights of different, uncoupled outputs do not interact, so their H is its diagonal.
        if expected == 0 or (not self.m.coupled and self.has_rising_outputs(first, end)):
            return 1
        for i in range(first, end):
            met += self.moves[i] * (self.m.slope_along(i) - self.slopes[i])
        return min(met / expected, <double> (end - first))

    cdef bint has_rising_outputs(self, Py_ssize_t first, Py_ssize_t end) noexcept nogil:
        """Whether each weight has a later output than the one before, so that no two share one."""
        cdef Py_ssize_t i
        for i in range(first + 1, end):
            if self.m.output_of[i] <= self.m.output_of[i - 1]:
                return False
        return True

    cdef double norm(self, Py_ssize_t first, Py_ssize_t end, double radius) noexcept nogil:
        cdef Py_ssize_t i, _
        cdef double t, inverse, s, square = 0, slope, largest = 1e-290
        for i in range(first, end):
            square, largest = square + self.b[i] * self.b[i], max(largest, self.e[i])
        t = max(sqrt(square) - radius, 0.0) / largest
        for _ in range(MOST_NORM_STEPS):
            square = slope = 0
            for i in range(first, end):
                inverse = 1 / (self.e[i] * t + radius)
                s = self.b[i] * inverse
                square, slope = square + s * s, slope + s * s * self.e[i] * inverse
            if not square > 1 + 1e-14:
                break
            t += square * (sqrt(square) - 1) / slope
        return t
