# The elastic net of objective/elastic_net.py.

@cython.final
cdef class Strengths:
    """Each weight's L1 and L2 strengths, and whether it must be 0 or more."""

    cdef const double[::1] l1, l2
    cdef const unsigned char[::1] positive
    cdef bint smooth

    def __init__(self, penalty, Py_ssize_t n_weights):
        self.l1, self.l2, self.positive = penalty.l1, penalty.l2, penalty.positive
        self.smooth = penalty.smooth
        require(
            self.l1.shape[0] == self.l2.shape[0] == self.positive.shape[0] == n_weights,
            "a strength for each weight",
        )

    cdef inline double prox(self, Py_ssize_t j, double w, double step) noexcept nogil:
        """The soft threshold of ``L1.prox`` for weight j, and then its constraint."""
        cdef double threshold = step * self.l1[j]
        w -= min(max(w, -threshold), threshold)
        return 0.0 if self.positive[j] and w < 0 else w
