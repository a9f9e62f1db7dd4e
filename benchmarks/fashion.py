"""Softmax regression on all of Fashion-MNIST by minibatch Adam, beside scikit-learn's."""

import warnings
from time import perf_counter

from sklearn.exceptions import ConvergenceWarning
from sklearn.neural_network import MLPClassifier

from sklearn_linear_edu import LogisticRegression

from .datasets import fashion


def main(size: float = 1.0) -> list[float]:
    train, test = fashion(size), fashion(size, "t10k")
    shared = {"alpha": 0.0, "batch_size": 32, "max_iter": 6, "random_state": 0}
    models = {
        "ours": LogisticRegression(optimizer="adam", learning_rate=0.001, tol=None, **shared),
        "scikit-learn (MLPClassifier, no hidden layer)": MLPClassifier((), **shared),
    }
    accuracies = []
    for name, model in models.items():
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            model.fit(train[0][:200], train[1][:200])  # loads or compiles the kernel
            began = perf_counter()
            model.fit(*train)
        seconds = perf_counter() - began
        accuracies.append(model.score(*test))
        print(f"{name}: 6 epochs in {seconds:.1f} s, test accuracy {accuracies[-1]:.1%}")
    return accuracies


if __name__ == "__main__":
    main()
