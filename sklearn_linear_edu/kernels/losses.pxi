# The ``derivative`` of each class in losses/, for one row at a time.

cdef class Loss:
    cdef double derivative(self, double z, double y, Py_ssize_t k) noexcept nogil:
        """The derivative at the score z of output k."""

    cdef void derivatives(self, Py_ssize_t K, double* z, const double* y) noexcept nogil:
        """Replace a row's K scores z by the loss's derivatives there."""
        cdef Py_ssize_t k
        for k in range(K):
            z[k] = self.derivative(z[k], y[k], k)


cdef class Squared(Loss):
    cdef double derivative(self, double z, double y, Py_ssize_t k) noexcept nogil:
        return z - y


cdef class Logistic(Loss):
    cdef double derivative(self, double z, double y, Py_ssize_t k) noexcept nogil:
        cdef double nearest_label = y > 0.5
        cdef double sign = 2 * nearest_label - 1
        return (nearest_label - y) - sign / (1 + exp(sign * z))


cdef class Softmax(Loss):
    cdef void derivatives(self, Py_ssize_t K, double* z, const double* y) noexcept nogil:
        cdef Py_ssize_t k
        cdef double largest = z[0], total = 0, others = 0
        for k in range(K):
            largest = max(largest, z[k])
        for k in range(K):
            z[k] = exp(z[k] - largest)
            total += z[k]
            others += z[k] * (1 - y[k])
        for k in range(K):
            z[k] = (z[k] * (1 - y[k]) - y[k] * others) / total


cdef class Poisson(Loss):
    cdef double derivative(self, double z, double y, Py_ssize_t k) noexcept nogil:
        return exp(z) - y


cdef class Gamma(Loss):
    cdef double derivative(self, double z, double y, Py_ssize_t k) noexcept nogil:
        return 1 - y * exp(-z)


cdef class Tweedie(Loss):
    cdef double power

    def __init__(self, power):
        self.power = power

    cdef double derivative(self, double z, double y, Py_ssize_t k) noexcept nogil:
        return exp((2 - self.power) * z) - (y * exp((1 - self.power) * z) if y else 0)


cdef class NegativeBinomial(Loss):
    cdef const double[::1] theta

    def __init__(self, theta, n_outputs):
        self.theta = np.full(n_outputs, theta, np.float64)

    cdef double derivative(self, double z, double y, Py_ssize_t k) noexcept nogil:
        cdef double theta = self.theta[k], ratio = exp(z) / theta
        return theta / (1 + 1 / ratio) - y / (1 + ratio)


cdef class Huber(Loss):
    cdef const double[::1] delta

    def __init__(self, threshold, n_outputs):
        self.delta = np.full(n_outputs, threshold, np.float64)

    cdef double derivative(self, double z, double y, Py_ssize_t k) noexcept nogil:
        return min(max(z - y, -self.delta[k]), self.delta[k])


cdef class Quantile(Loss):
    cdef double quantile

    def __init__(self, quantile):
        self.quantile = quantile

    cdef double derivative(self, double z, double y, Py_ssize_t k) noexcept nogil:
        return (1 - self.quantile) * (z > y) - self.quantile * (z < y)


cdef class Hinge(Loss):
    cdef double derivative(self, double z, double y, Py_ssize_t k) noexcept nogil:
        cdef double s = 2 * y - 1
        return -s * (s * z < 1)


cdef class SquaredHinge(Loss):
    cdef double derivative(self, double z, double y, Py_ssize_t k) noexcept nogil:
        cdef double s = 2 * y - 1
        return -2 * s * max(1 - s * z, 0.0)


cdef Loss compiled_loss(loss, Py_ssize_t n_outputs):
    """Return the class above that has this loss's name, with its constant if it has one."""
    name = type(loss).__name__
    if name == "Huber":
        return Huber(loss.constant, n_outputs)
    if name == "NegativeBinomial":
        return NegativeBinomial(loss.constant, n_outputs)
    if name == "Tweedie":
        return Tweedie(loss.power)
    if name == "Quantile":
        return Quantile(loss.quantile)
    return globals()[name]()
