# An epoch of minibatch updates, with any built-in rule.

cdef enum:
    # The most dense rows that are copied side by side, to be multiplied by several outputs at once.
    PANEL = 32


def minibatch_updates(rule, loss, penalty, rows, batches, theta, state, double[:, :, ::1] path):
    """The kernel for ``minibatch_epoch`` in optimizers/epoch.py. It works in place."""
    cdef double[:, ::1] W = theta
    cdef Py_ssize_t K = W.shape[0], P = W.shape[1], size = batches.size, first = batches.first
    cdef const double[::1] rates = batches.rates
    cdef EpochRows data = EpochRows(rows, K, P)
    cdef Rule update_rule = compiled_rule(rule, state, theta.shape)
    cdef Strengths terms = Strengths(penalty, P)
    cdef BatchGradient gradient = BatchGradient(compiled_loss(loss, K), data, K, P)
    # ``g`` and ``G`` are two views of the same numbers.
    cdef double[::1] g = np.asarray(gradient.G).ravel(), scale = np.ones(K * P)
    cdef double[:, ::1] G = gradient.G
    cdef Py_ssize_t update, k, j, work = 0, n_visits = data.order.shape[0]
    cdef double a

    require(size > 0 and rates.shape[0] == (n_visits + size - 1) // size, "a rate for each batch")
    require(path.shape[0] in (0, rates.shape[0]), "room for each update's weights, or for none")
    require(path.shape[1] == K and path.shape[2] == P, "a path like the weights")
    with nogil:
        for update in range(rates.shape[0]):
            for k in range(K):
                for j in range(P):
                    G[k, j] = terms.l2[j] * W[k, j]
            gradient.add(W, update * size, min((update + 1) * size, n_visits))
            update_rule.step(g, scale, first + update)
            # w = prox(w - a * scale * direction)
            a = rates[update]
            for k in range(K):
                for j in range(P):
                    W[k, j] -= a * scale[k * P + j] * G[k, j]
                if not terms.smooth:
                    for j in range(P):
                        W[k, j] = terms.prox(j, W[k, j], a * scale[k * P + j])
                if path.shape[0]:
                    for j in range(P):
                        path[update, k, j] = W[k, j]
            allow_interrupt(&work, 10 * K * P + 100)


@cython.final
cdef class BatchGradient:
    """Adds the mean gradient of a batch's losses to G."""

    cdef Loss loss
    cdef EpochRows data
    # Z holds some rows' scores and then their derivatives. A holds those rows of [X, 1].
    cdef double[:, ::1] G, Z, A
    cdef Py_ssize_t work

    def __init__(self, Loss loss, EpochRows data, Py_ssize_t K, Py_ssize_t P):
        self.loss, self.data, self.G, self.Z = loss, data, np.empty((K, P)), np.empty((PANEL, K))
        self.A = np.ones((0 if data.X.is_sparse or K == 1 else PANEL, P))

    cdef int add(self, double[:, ::1] W, Py_ssize_t start, Py_ssize_t stop) except -1 nogil:
        """Add the batch of the rows ``order[start:stop]``, at the weights W."""
        cdef Py_ssize_t visit
        cdef double fraction = 1.0 / (stop - start)
        if self.A.shape[0] and stop - start > 1:
            while start < stop:
                self.add_panel(W, start, min(<Py_ssize_t> PANEL, stop - start), fraction)
                start += PANEL
                allow_interrupt(&self.work, PANEL * W.shape[0] * (W.shape[1] + 50))
        else:
            for visit in range(start, stop):
                self.add_row(W, visit, fraction)
                allow_interrupt(
                    &self.work, W.shape[0] * (self.data.X.size(self.data.order[visit]) + 50)
                )
        return 0

    cdef inline void add_row(
        self, double[:, ::1] W, Py_ssize_t visit, double fraction
    ) noexcept nogil:
        cdef Py_ssize_t k, n = self.data.order[visit], last = W.shape[1] - 1
        cdef double slope
        self.data.look_ahead(visit)
        for k in range(W.shape[0]):
            self.Z[0, k] = self.data.X.dot(n, W, k) + (W[k, last] if self.data.intercept else 0.0)
        self.data.derivatives(self.loss, n, &self.Z[0, 0])
        for k in range(W.shape[0]):
            slope = self.Z[0, k] * self.data.weight[n] * fraction
            self.data.X.add(n, slope, self.G, k)
            if self.data.intercept:
                self.G[k, last] += slope

    cdef void add_panel(
        self, double[:, ::1] W, Py_ssize_t visit, int count, double fraction
    ) noexcept nogil:
        """Add ``count`` dense rows by two matrix products, which read W and G only once."""
        cdef Py_ssize_t i, j, k, n, D = self.data.X.length
        cdef int K = W.shape[0], P = W.shape[1]
        cdef double one = 1, zero = 0
        cdef double* A = &self.A[0, 0]
        cdef double* Z = &self.Z[0, 0]
        for i in range(count):
            self.data.look_ahead(visit + i)
            n = self.data.order[visit + i]
            for j in range(D):
                self.A[i, j] = self.data.X.values[n * D + j]
        # Z = A W'. BLAS reads arrays by columns, so for it this is Z' = W A'.
        dgemm(b"T", b"N", &K, &count, &P, &one, &W[0, 0], &P, A, &P, &zero, Z, &K)
        for i in range(count):
            n = self.data.order[visit + i]
            self.data.derivatives(self.loss, n, &self.Z[i, 0])
            for k in range(K):
                self.Z[i, k] *= self.data.weight[n]
        # G += fraction * Z'A
        dgemm(b"N", b"T", &P, &K, &count, &fraction, A, &P, Z, &K, &one, &self.G[0, 0], &P)
