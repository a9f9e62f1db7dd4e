# The ``step`` of each update rule in optimizers/, over all the weights as one flat vector.

cdef class Rule:
    """``step`` replaces the gradient g by the direction, and may change ``scale`` from all ones."""

    cdef void step(self, double[::1] g, double[::1] scale, double t) noexcept nogil:
        pass


cdef class GradientDescent(Rule):
    def __init__(self, rule):
        """The direction is the gradient itself, so there is nothing to do."""


cdef class SGD(GradientDescent):
    pass


cdef class Momentum(Rule):
    cdef double beta
    cdef double[::1] M

    def __init__(self, rule, M):
        self.beta, self.M = rule.beta, M

    cdef void step(self, double[::1] g, double[::1] scale, double t) noexcept nogil:
        cdef Py_ssize_t j
        cdef double beta = self.beta
        for j in range(g.shape[0]):
            self.M[j] = beta * self.M[j] + (1 - beta) * g[j]
            g[j] = self.M[j]


cdef class Nesterov(Momentum):
    cdef void step(self, double[::1] g, double[::1] scale, double t) noexcept nogil:
        cdef Py_ssize_t j
        cdef double beta = self.beta
        for j in range(g.shape[0]):
            self.M[j] = beta * self.M[j] + (1 - beta) * g[j]
            g[j] = beta * self.M[j] + (1 - beta) * g[j]


cdef class Adagrad(Rule):
    cdef double eps
    cdef double[::1] S

    def __init__(self, rule, S):
        self.eps, self.S = rule.eps, S

    cdef void step(self, double[::1] g, double[::1] scale, double t) noexcept nogil:
        cdef Py_ssize_t j
        cdef double eps = self.eps
        for j in range(g.shape[0]):
            self.S[j] += g[j] * g[j]
            scale[j] = 1 / sqrt(self.S[j] + eps)


cdef class RMSprop(Rule):
    cdef double gamma, eps
    cdef double[::1] S

    def __init__(self, rule, S):
        self.gamma, self.eps, self.S = rule.gamma, rule.eps, S

    cdef void step(self, double[::1] g, double[::1] scale, double t) noexcept nogil:
        cdef Py_ssize_t j
        cdef double gamma = self.gamma, eps = self.eps
        for j in range(g.shape[0]):
            self.S[j] = gamma * self.S[j] + (1 - gamma) * g[j] * g[j]
            scale[j] = 1 / sqrt(self.S[j] + eps)


cdef class Adam(Rule):
    cdef double beta1, beta2, eps
    cdef double[::1] M, S

    def __init__(self, rule, M, S):
        self.beta1, self.beta2, self.eps, self.M, self.S = rule.beta1, rule.beta2, rule.eps, M, S

    cdef void step(self, double[::1] g, double[::1] scale, double t) noexcept nogil:
        cdef Py_ssize_t j
        cdef double beta1 = self.beta1, beta2 = self.beta2, eps = self.eps
        cdef double M_correction = 1 / (1 - pow(beta1, t)), S_correction = 1 / (1 - pow(beta2, t))
        for j in range(g.shape[0]):
            self.M[j] = beta1 * self.M[j] + (1 - beta1) * g[j]
            self.S[j] = beta2 * self.S[j] + (1 - beta2) * g[j] * g[j]
            g[j] = self.M[j] * M_correction
            scale[j] = 1 / (sqrt(self.S[j] * S_correction) + eps)


cdef Rule compiled_rule(rule, state, shape):
    """Return the class above that has this rule's name. It changes ``state`` in place."""
    for array in state:
        require(array.shape == shape and array.flags.c_contiguous, "a state like the weights")
    return globals()[type(rule).__name__](rule, *[array.ravel() for array in state])
