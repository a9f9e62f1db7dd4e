# An epoch of SAGA, with or without lazy updates.

def saga_updates(loss, penalty, rows, table, double a, const double[::1] wait, bint lazy, double N):
    """The kernel for both epochs in optimizers/saga_epochs.py. It changes the table in place.

    Here the table's W and mean are transposed, so that a column's K numbers lie side by side. N is
    the number of rows in the whole epoch, and a is the learning rate. ``wait`` has the mean number
    of steps from one update of each column to the next.
    """
    cdef double[:, ::1] W = table.W, mean = table.mean, memory = table.memory
    cdef Py_ssize_t P = W.shape[0], K = W.shape[1], visit, j, k, n, p, work = 0
    cdef EpochRows data = EpochRows(rows, K, P)
    cdef LineReader X = data.X
    cdef Loss row_loss = compiled_loss(loss, K)
    cdef Strengths terms = Strengths(penalty, P)
    cdef double derivative, x
    require(mean.shape[0] == wait.shape[0] == P and mean.shape[1] == K, "a mean like the weights")
    require(memory.shape[0] == X.count and memory.shape[1] == K, "a memory for each row")
    # Z holds a row's scores, and then the change in its derivatives. ``row`` is its dense form.
    cdef double[:, ::1] Z = np.empty((1, K)), row = np.zeros((1, P))
    cdef const double[::1] step = a * np.asarray(wait)
    cdef const double[::1] decay = 1 / (1 + np.asarray(step) * penalty.l2)

    with nogil:
        for visit in range(data.order.shape[0]):
            data.look_ahead(visit)
            n = data.order[visit]
            prefetch(&memory[data.order[min(visit + 4, data.order.shape[0] - 1)], 0])
            for k in range(K):
                Z[0, k] = W[P - 1, k] if data.intercept else 0.0
            for p in range(X.first(n), X.first(n + 1)):
                j, x = X.position(n, p), X.values[p]
                for k in range(K):
                    Z[0, k] += x * W[j, k]
            data.derivatives(row_loss, n, &Z[0, 0])
            for k in range(K):
                derivative = data.weight[n] * Z[0, k]
                Z[0, k], memory[n, k] = derivative - memory[n, k], derivative

            if lazy:
                for p in range(X.first(n), X.first(n + 1)):
                    j, x = X.position(n, p), X.values[p]
                    if x != 0:
                        update_column(W, mean, Z, terms, j, a * x, x / N, step[j], decay[j])
            else:
                X.add(n, 1.0, row, 0)
                for j in range(X.length):
                    x, row[0, j] = row[0, j], 0.0
                    update_column(W, mean, Z, terms, j, a * x, x / N, step[j], decay[j])
            if data.intercept:
                update_column(W, mean, Z, terms, P - 1, a, 1 / N, step[P - 1], decay[P - 1])
            allow_interrupt(&work, K * (4 * (X.size(n) if lazy else P) + 50))


cdef inline void update_column(
    double[:, ::1] W,
    double[:, ::1] mean,
    double[:, ::1] change,
    Strengths terms,
    Py_ssize_t j,
    double a_times_x,
    double x_over_N,
    double step,
    double decay,
) noexcept nogil:
    """w = prox(w - a x change - step * mean) * decay, and then mean += x change / N."""
    cdef Py_ssize_t k
    cdef double w
    for k in range(W.shape[1]):
        w = W[j, k] - a_times_x * change[0, k] - step * mean[j, k]
        W[j, k] = decay * (w if terms.smooth else terms.prox(j, w, step))
        mean[j, k] += x_over_N * change[0, k]
