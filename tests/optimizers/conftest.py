import pytest

from sklearn_linear_edu.training import auto


@pytest.fixture
def first_route_only(monkeypatch):
    """Leave "auto" no second optimizer. Gives a list of those that it has chosen so far."""
    choose, chosen = auto.choose, []

    def first(J, tol):
        optimizer, limit = next(choose(J, tol))
        chosen.append(optimizer)
        return [(optimizer, limit)]

    monkeypatch.setattr(auto, "choose", first)
    return chosen
