"""The documentation that the estimators share, written once and shown by each one's ``help``."""

from inspect import cleandoc

_PENALTY = """
alpha : float, default=1.0
    The strength of the penalty. 0 is none.
alpha_scale : {"sum", "mean"}
    What ``alpha`` is weighed against: the sum of the losses, or their mean. The default is that of
    the scikit-learn estimator of the same name.
penalty_factor : array-like of shape (n_features,) or dict, optional
    A factor on each feature's penalty, used as given. 0 leaves the feature unpenalised, and
    infinity holds its weight at 0. A dict or a Series goes by column name, and the columns that it
    leaves out have 1.
"""

_GENERALIZED = """
alpha : float or "auto", default="auto"
    The strength of the penalty. "auto" is a weak penalty that follows the units of y: it acts as
    1e-4 would on a standardised y. For a classifier, and for the squared loss with L2, it is 1e-4.
penalty : str, Penalty or None, default="l2"
    "l2" (w^2 / 2), "l1" (abs(w)), "elasticnet", None, or an object from
    ``sklearn_linear_edu.penalties`` or of your own.
l1_ratio : float in [0, 1], default=0.5
    The fraction of "elasticnet" that is L1. No other penalty reads it.
alpha_scale : {"mean", "sum"}, default="mean"
    What ``alpha`` is weighed against: the mean of the losses, or their sum.
penalty_factor : array-like of shape (n_features,) or dict, optional
    A factor on each feature's penalty. 0 leaves the feature unpenalised, and infinity holds its
    weight at 0. A dict or a Series goes by column name, and the columns that it leaves out have 1.
    A non-separable penalty, such as the group lasso, is applied to the weights times these factors.
"""

_CONSTANTS = """
alpha_, l1_ratio_ : float
    The strength of the penalty that was used, and the fraction of it that is not L2. Under
    ``alpha="auto"``, an elastic net's two parts each follow the units of y, so ``l1_ratio_``
    differs from ``l1_ratio``.
loss_ : Loss
    A copy of the loss with its estimated constants, such as ``loss_.delta`` or ``loss_.theta``.
"""

_POSITIVE = """
positive : bool, list of column names or mask, default=False
    Keep every weight at 0 or above, or those of these columns. The intercept is unconstrained.
"""

_OFFSET = """
offset : str, int or None, default=None
    The name or position of a column of X that is added to the score as it is, such as the logarithm
    of each row's exposure. Its weight is fixed at 1, which ``coef_`` shows, and is not penalised.
    Earlier steps of a Pipeline must pass it through unchanged. A classifier must have two classes.
"""

_TRAINING = """
fit_intercept : bool, default=True
    Whether to fit the intercept, which is never penalised.
optimizer : str or optimizer object, default="auto"
    An update rule ("gd", "sgd", "momentum", "nesterov", "adagrad", "rmsprop", "adam"), a solver
    ("closed_form", "newton", "lbfgs", "ista", "fista", "cd", "lars", "saga", and for the hinge,
    squared hinge, quantile and Huber losses "dual_cd" and "interior_point"), or an object from
    ``sklearn_linear_edu.optimizers``. It changes the algorithm, never the cost. "auto" takes the
    fastest algorithm, or "gd" if ``learning_rate``, ``batch_size``, ``schedule`` or
    ``early_stopping`` is set.
learning_rate : float or "auto", default="auto"
    A number gives exactly the textbook update, on the data as given. "auto" takes a safe step
    from the data's curvature. Of the solvers, only "ista", "fista" and "saga" use it.
schedule : str or callable, default="auto"
    The factor on an update rule's rate at update t: "constant", "inverse_time" (1 / t),
    "robbins_monro" (t^-0.51), "adaptive" (halved when the cost levels off), or a function of t.
    "auto" is constant for a numeric rate, and otherwise whatever converges.
batch_size : int, None or "auto", default="auto"
    Rows per update. None is all rows. "auto" is all for "gd", 1 for "sgd", and 32 for the other
    rules, which double it on a plateau if the rate and the schedule are "auto" too.
shuffle : bool, default=True
    Whether to visit the rows in a new order each epoch.
random_state : int, RandomState or None, default=None
    Seeds the shuffle and the validation split. A fit with the default parameters is the same on
    every run without it.
max_iter : int or None, default=None
    The most iterations, or epochs. None is the optimizer's own limit: for update rules, 20,000
    full-batch epochs or 5,000 others. With 0, ``fit`` returns its starting point.
tol : float, "auto" or None, default="auto"
    Stop once the cost is within this fraction of its minimum. "auto" is 1e-3 for update rules and
    1e-6 for solvers, which go on to the exact minimum where that takes little time. Under "auto", a
    full-batch rule that is given ``max_iter`` goes on until then, or until rounding stops it. For
    an estimator with scikit-learn's name and ``optimizer="auto"``, a number can only ask for more
    than the default. None runs ``max_iter`` iterations and tests for nothing but divergence. A
    named optimizer then takes the textbook's steps, from zero weights.
early_stopping : bool, default=False
    Stop when the validation loss no longer falls, and restore the weights where it was lowest.
validation_fraction : float, default=0.1
    The fraction of rows that ``early_stopping`` holds out, unless ``fit`` is given ``X_val``.
n_iter_no_change : int, default=10
    How many iterations ``early_stopping`` waits for a lower validation loss.
warm_start : bool, default=False
    Start from the fitted weights. The rule's state, the random stream and the history go on too,
    if the data and all parameters but ``max_iter``, ``tol`` and ``verbose`` are unchanged.
keep_path : {"epoch", "update"} or None, default=None
    Keep the weights after each epoch or update, in ``coef_path_`` and ``intercept_path_``. For
    "cd" with ``tol=None``, an update is one coordinate's move.
verbose : int, default=0
    1 shows a progress bar with the cost. With 0, one appears only after three seconds, and only in
    a terminal or a live notebook.
"""

_ATTRIBUTES = """
coef_, intercept_ : ndarray
    The weights and intercepts, shaped as in scikit-learn. They are float32 if X was, unless
    that would spoil the fit.
optimizer_ : str
    The name of the optimizer that ran, or of the last one if "auto" needed several.
converged_ : bool
    Whether the cost is within ``tol`` of its minimum, or as near as rounding allows. A duality gap
    certifies that. It is only estimated if an unpenalised problem has no room for its Hessian.
gap_ : float
    A bound on the relative distance of the cost from its minimum. NaN if it was not tested.
stop_reason_ : str
    "converged", "max_iter", "stalled", "early_stopping", "diverged", "separable" or "callback".
history_ : dict of ndarray
    Columns for ``pandas.DataFrame``, with row 0 the start: ``iteration``, ``cost``, ``grad_norm``
    and ``time``; for update rules, ``learning_rate`` and ``batch_size``; with validation data,
    ``train_loss``, ``val_loss``, ``train_score`` and ``val_score``, under the row and class
    weights.
coef_path_, intercept_path_ : ndarray
    With ``keep_path``: the starting weights, and those after each epoch or update.
n_iter_ : int, or ndarray of shape (1,) for the classifier
    The iterations or epochs in ``history_``.
n_features_in_, feature_names_in_
    The number of columns of X, and their names if it had any.
"""

_SECTIONS = {
    "penalty": _PENALTY,
    "generalized": _GENERALIZED,
    "constants": _CONSTANTS,
    "positive": _POSITIVE,
    "offset": _OFFSET,
    "training": _TRAINING,
    "compatibility": (
        "Accepted for compatibility with scikit-learn. ``optimizer`` chooses the algorithm."
    ),
    "attributes": _ATTRIBUTES,
}


def with_shared_docs[T: type](cls: T) -> T:
    """Fill each ``%(name)s`` line of the class's docstring with that section."""
    cls.__doc__ = cleandoc(cls.__doc__ or "") % {k: v.strip() for k, v in _SECTIONS.items()}
    return cls
