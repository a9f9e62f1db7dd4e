# Plain SGD, in time proportional to the rows' stored entries.
#
# Every update decays all the weights (L2) and moves them towards zero (L1). Write w = c v: the
# decay is then one multiplication of c (Bottou, "Stochastic gradient descent tricks", 2012). The
# L1 steps are summed in ``total_step``, and applied to a weight only when a row next needs it.

# Once c falls below this, it is multiplied into the weights, so that it cannot underflow.
cdef double SMALLEST_SCALE = 1e-100


def lazy_sgd_updates(loss, penalty, rows, batches, double[:, ::1] V):
    """A second kernel for ``minibatch_epoch``. It needs one L2 strength, and rate * L2 < 1."""
    cdef Py_ssize_t K = V.shape[0], size = batches.size
    cdef const double[::1] rates = batches.rates
    cdef EpochRows data = EpochRows(rows, K, V.shape[1])
    cdef LineReader X = data.X
    cdef Loss row_loss = compiled_loss(loss, K)
    cdef Strengths terms = Strengths(penalty, V.shape[1])
    cdef Py_ssize_t D = X.length, n_visits = data.order.shape[0], work = 0
    cdef Py_ssize_t update, start, stop, i, j, k, n, p
    # Z holds a batch's scores, and then its derivatives. ``applied[j]`` is the value that
    # ``total_step`` had when column j's weights were last brought up to date.
    cdef double[:, ::1] Z = np.empty((size, K))
    cdef double[::1] applied = np.zeros(D)
    cdef double a, row_step, c = 1, total_step = 0

    require(size > 0 and rates.shape[0] == (n_visits + size - 1) // size, "a rate for each batch")
    require(D > 0, "a column")
    with nogil:
        for update in range(rates.shape[0]):
            start, stop = update * size, min((update + 1) * size, n_visits)
            for i in range(start, stop):
                data.look_ahead(i)
                n = data.order[i]
                if not terms.smooth:
                    for p in range(X.first(n), X.first(n + 1)):
                        catch_up(terms, V, X.position(n, p), total_step, applied)
                for k in range(K):
                    Z[i - start, k] = c * X.dot(n, V, k) + (V[k, D] if data.intercept else 0.0)
                data.derivatives(row_loss, n, &Z[i - start, 0])
                allow_interrupt(&work, K * (2 * X.size(n) + 50))
            # w <- (1 - a l2) w - a gradient is c <- (1 - a l2) c and v <- v - (a / c) gradient.
            a = rates[update]
            c *= 1 - a * terms.l2[0]
            total_step += a / c
            for i in range(start, stop):
                n = data.order[i]
                row_step = a * data.weight[n] / (stop - start)
                for k in range(K):
                    X.add(n, -row_step / c * Z[i - start, k], V, k)
                    if data.intercept:
                        V[k, D] -= row_step * Z[i - start, k]
            if c < SMALLEST_SCALE or update == rates.shape[0] - 1:
                for j in range(D):
                    catch_up(terms, V, j, total_step, applied)
                    applied[j] = 0
                    for k in range(K):
                        V[k, j] *= c
                c, total_step = 1.0, 0.0
                allow_interrupt(&work, K * D)


cdef inline void catch_up(
    Strengths terms, double[:, ::1] V, Py_ssize_t j, double total_step, double[::1] applied
) noexcept nogil:
    """Apply all the proximal steps that column j's weights have missed, as one step."""
    cdef Py_ssize_t k
    for k in range(V.shape[0]):
        V[k, j] = terms.prox(j, V[k, j], total_step - applied[j])
    applied[j] = total_step
