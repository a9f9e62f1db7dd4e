"""Drive saved playgrounds in headless Chromium and Firefox, and compare them with real fits."""

import runpy
import shutil
import time
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.base import clone
from sklearn.datasets import load_iris, load_wine, make_blobs
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import PolynomialFeatures, StandardScaler

from sklearn_linear_edu import (
    GeneralizedClassifier,
    Lasso,
    LinearRegression,
    LogisticRegression,
    Ridge,
)
from sklearn_linear_edu.basis import GaussianBasis
from sklearn_linear_edu.plotting import explore
from tests.plotting.firefox import Firefox

pytestmark = [pytest.mark.slow, pytest.mark.xdist_group("browser")]
QUIET = "gpu", "quic", "background-networking", "component-update", "sync"
rng = np.random.default_rng(0)
X, X_val = rng.normal(0, 1.5, (2, 40, 1))
y, y_val = (2 * x[:, 0] + 1 + rng.normal(size=40) for x in (X, X_val))
MODEL = LinearRegression(max_iter=12, tol=None, batch_size=None)
GRID = {"optimizer": ["gd", "momentum"], "learning_rate": [0.02, 0.1, 0.3, 30]}
FLOAT32 = {"rtol": 1e-5, "atol": 1e-5}
#: The page writes five significant digits.
AS_WRITTEN = {"rtol": 6e-5}
#: This goes first in the page, to note errors and any request that the page's policy blocks.
WATCH = """<script>
window.faults = [];
addEventListener("error", (event) => faults.push(event.message));
addEventListener("unhandledrejection", (event) => faults.push(String(event.reason)));
addEventListener("securitypolicyviolation", (event) => faults.push(event.blockedURI));
console.error = window.alert = (message) => faults.push(String(message));
</script>"""


@pytest.fixture(scope="module", params=["chromium", "firefox"])
def browser(request, tmp_path_factory):
    """Give a page of each browser. In Chromium, an error, dialog or request is a failure."""
    program, faults = shutil.which(request.param), []
    assert program, f"This test needs {request.param} on the PATH."
    if request.param == "firefox":
        with Firefox(program, tmp_path_factory.mktemp("profile")) as page:
            yield page
        return
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        flags = [f"--disable-{name}" for name in QUIET]
        chromium = playwright.chromium.launch(executable_path=program, args=flags)
        page = chromium.new_page(offline=True)
        page.on("console", lambda message: message.type == "error" and faults.append(message.text))
        page.on("request", lambda sent: sent.url.endswith("/page.html") or faults.append(sent))
        for event in ("pageerror", "dialog"):
            page.on(event, lambda fault: faults.append(fault))
        yield page
        chromium.close()
    assert faults == []


@pytest.fixture
def show(browser, tmp_path):
    """Give a function that opens a playground. Any error on the page fails the test."""

    def show(playground, width=1000, height=800, framed=False):
        playground.save(path := tmp_path / "page.html")
        text = path.read_text(encoding="utf-8").replace("<head>", "<head>" + WATCH, 1)
        if framed:
            text = f"<!doctype html><meta charset='utf-8'>{WATCH}{playground._repr_html_()}"
        path.write_text(text, encoding="utf-8")
        browser.set_viewport_size({"width": width, "height": height})
        browser.goto(path.as_uri())
        assert browser.evaluate("() => [innerWidth, innerHeight]") == [width, height]
        return browser

    yield show
    assert browser.evaluate("() => window.faults") == []


@pytest.fixture(scope="module")
def rates():
    return explore(MODEL, X, y, X_val=X_val, y_val=y_val, **GRID)


def drawn(page, panel, name, keys="xy"):
    script = "([id, name]) => document.getElementById(id).data.find((t) => t.name === name)"
    trace = page.evaluate(script, [panel, name])
    return [np.array(trace[key], dtype=float) for key in keys]


def texts(page, selector):
    script = "(selector) => [...document.querySelectorAll(selector)].map((e) => e.textContent)"
    return page.evaluate(script, selector)


def listed(page, role="current"):
    """Read a run's weights from the table, by name."""
    names, cells = texts(page, "#weights tbody th"), texts(page, f"#weights td.{role}")
    return {name: float(cell) for name, cell in zip(names, cells, strict=True) if cell != "absent"}


def assert_lists(page, model, role="current"):
    """Check that the table has all of the model's ``coef_`` and ``intercept_``, in their order."""
    model = model[-1] if isinstance(model, Pipeline) else model
    expected = np.column_stack([np.atleast_2d(model.coef_), np.atleast_1d(model.intercept_)])
    assert_allclose(list(listed(page, role).values()), expected.ravel(), **AS_WRITTEN)


def wait_until(condition):
    deadline = time.monotonic() + 30
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def test_every_control_draws_the_matching_fit(show, rates):
    page = show(rates)
    for optimizer, i, epoch in product(GRID["optimizer"], range(3), (12, 5)):
        page.select_option("#control-0", str(GRID["optimizer"].index(optimizer)))
        page.fill("#control-1", str(i))
        page.fill("#time", str(epoch))
        settings = {"optimizer": optimizer, "learning_rate": GRID["learning_rate"][i]}
        fit = clone(MODEL).set_params(max_iter=epoch, keep_path="epoch", **settings)
        fit.fit(X, y, X_val=X_val, y_val=y_val)
        path = [fit.coef_path_[:, 0], fit.intercept_path_]
        assert_allclose(drawn(page, "path", "current"), path, **FLOAT32)
        grid, curve = drawn(page, "fit", "current")
        assert_allclose(curve, fit.predict(grid[:, None]), **FLOAT32)
        assert_lists(page, fit)
        for key in ("train_loss", "val_loss"):
            losses = drawn(page, "curves", f"current {key}")[1]
            assert_allclose(losses[: epoch + 1], fit.history_[key], **FLOAT32)
            now = np.ravel(drawn(page, "curves", f"current {key} now"))
            assert_allclose(now, [epoch, fit.history_[key][-1]], **FLOAT32)
    page.select_option("#what", "gap")
    gaps = fit.history_["cost"] - LinearRegression().fit(X, y).cost(X, y)
    assert_allclose(drawn(page, "curves", "current gap")[1][:6], gaps, **FLOAT32)


def test_pinning_and_divergence(show, rates):
    page = show(rates)
    before = drawn(page, "path", "current")
    assert "DIVERGED" not in page.inner_text("#status")
    page.click("#pin")
    page.fill("#control-1", "3")
    assert "DIVERGED" in page.inner_text("#status")
    assert "learning_rate = 30" in page.inner_text("#settings")
    assert page.inner_text("#pinned").startswith("Pinned at learning_rate = 0.1:")
    assert "diverged" in page.inner_text("#note")
    assert_allclose(drawn(page, "path", "pinned"), before)
    page.click("#pin")
    assert page.evaluate("() => document.getElementById('pinned').offsetHeight") == 0


def test_by_keyboard_on_a_phone(show, rates):
    page = show(rates, width=360)
    for key in ("Tab", "ArrowDown", "Tab", "ArrowRight", "Tab", "Enter"):
        page.keyboard.press(key)
    wait_until(lambda: page.inner_text("#play") == "Pause")
    assert page.inner_text("#settings").startswith("optimizer = momentum, learning_rate = 0.3")
    wait_until(lambda: page.inner_text("#play") == "Play")
    assert page.inner_text("#now") == "fitted model"
    page.keyboard.press("Tab")
    page.keyboard.press("Home")
    assert listed(page) == {"x0": 0, "intercept": 0}
    assert page.evaluate("() => document.documentElement.scrollWidth") == 360


def test_a_slider_over_a_step_of_the_pipeline(show):
    model, counts = Pipeline([("basis", GaussianBasis()), ("ridge", Ridge(0.01))]), [2, 5, 20]
    page = show(explore(model, X, y, X_val=X_val, y_val=y_val, basis__n_bases=counts))
    losses = []
    for i, count in enumerate(counts):
        page.fill("#control-0", str(i))
        grid, curve = drawn(page, "fit", "current")
        model.set_params(basis__n_bases=count).fit(X, y)
        assert_allclose(curve, model.predict(grid[:, None]), **FLOAT32)
        losses.append(np.mean((model.predict(X_val) - y_val) ** 2) / 2)
    assert_allclose(drawn(page, "curves", "current val_loss")[1], losses, **FLOAT32)


def test_class_regions_and_hostile_names(show):
    columns = ["</script><script>alert(1)</script>", '<a href="x">$x$ &amp;</a>']
    classes = np.array(["<b>bold</b>", "<img src=x onerror=alert(2)>", "${title} %{x}"])
    points, codes = make_blobs(60, centers=[[-3, 0], [3, 0], [0, 4]], random_state=0)
    frame, model = pd.DataFrame(points, columns=columns), LogisticRegression(optimizer="gd")
    model.set_params(max_iter=10, tol=None)
    words = {"title": columns[0], "description": classes[1] + columns[0]}
    page = show(explore(model, frame, classes[codes], alpha=[1, 100], **words))
    assert page.inner_text("h1") == page.evaluate("() => document.title") == columns[0]
    assert page.inner_text("#description") == words["description"]
    assert set(texts(page, "#fit text")) >= {*columns, *classes}
    assert set(listed(page)) >= {f"{column} ({k})" for column, k in product(columns, classes)}
    assert texts(page, "body a, body img, body b") == []
    for i, alpha in enumerate([1, 100]):
        page.fill("#control-0", str(i))
        model.set_params(alpha=alpha).fit(frame, classes[codes])
        u, v, lead = drawn(page, "fit", "current 0", "xyz")
        grid = pd.DataFrame(np.stack(np.meshgrid(u, v), -1).reshape(-1, 2), columns=columns)
        scores = model.decision_function(grid)
        assert_allclose(lead.ravel(), scores[:, 0] - scores[:, 1:].max(axis=1), atol=1e-4)


def test_adam_on_three_classes_lists_the_models_own_intercepts(show):
    data, labels = load_iris(return_X_y=True)
    model = make_pipeline(
        StandardScaler(), LogisticRegression(max_iter=40, tol=None, random_state=0)
    )
    playground = explore(model, data[:, 2:], labels, optimizer="adam", learning_rate=[0.1, 1])
    page, fit = show(playground), playground.runs["learning_rate=0.1"][-1]
    assert abs(fit.intercept_.mean()) > 0.1  # so centred intercepts would be wrong
    assert_lists(page, fit)
    page.fill("#time", "7")
    expected = np.column_stack([fit.coef_path_[7], fit.intercept_path_[7]]).ravel()
    assert_allclose(list(listed(page).values()), expected, **AS_WRITTEN)


@pytest.mark.parametrize("keep_path", ["epoch", "update"])
def test_early_stopping_shows_the_kept_weights_and_marks_their_epoch(show, keep_path):
    model = LinearRegression(optimizer="sgd", batch_size=10, learning_rate=0.02, random_state=0)
    model.set_params(early_stopping=True, keep_path=keep_path)
    playground = explore(model, X, y, X_val=X_val, y_val=0.7 * y_val)
    page, (fit,) = show(playground), playground.runs.values()
    best = fit.history_["val_loss"].argmin()
    assert 0 < best < fit.n_iter_
    assert_lists(page, fit)
    assert page.inner_text("#status").endswith(f"kept epoch {best}")
    assert texts(page, "th.current") == [f"current\nepoch {best}"]
    for mark in ("kept", "now"):
        point = np.ravel(drawn(page, "curves", f"current val_loss {mark}"))
        assert_allclose(point, [best, fit.history_["val_loss"][best]], **FLOAT32)
        point = np.ravel(drawn(page, "path", f"current {mark}"))
        assert_allclose(point, [fit.coef_[0], fit.intercept_], **FLOAT32)
    grid, curve = drawn(page, "fit", "current")
    assert_allclose(curve, fit.predict(grid[:, None]), **FLOAT32)


def test_a_diverged_run_shows_the_kept_weights(show, rates):
    page, fit = show(rates), rates.runs["optimizer=gd, learning_rate=30"]
    page.fill("#control-1", "3")
    assert_lists(page, fit)
    assert page.inner_text("#status").endswith(f"kept epoch {fit.history_['cost'].argmin()}")
    page.fill("#time", str(fit.n_iter_))
    assert_allclose(listed(page)["x0"], fit.coef_path_[-1, 0], **AS_WRITTEN)


def test_a_run_pinned_under_another_penalty(show):
    model = make_pipeline(StandardScaler(), GeneralizedClassifier(alpha=0.05))
    playground = explore(model, *load_wine(return_X_y=True), penalty=["l2", "l1"])
    page, (ridge, lasso) = show(playground), playground.runs.values()
    page.click("#pin")
    assert page.inner_text("#path-remarks") == ""
    page.select_option("#control-0", "1")
    assert_lists(page, ridge, "pinned")
    assert_lists(page, lasso)
    zeros = np.count_nonzero(lasso[-1].coef_ == 0)
    assert len(texts(page, "#weights .zero")) == texts(page, "td.current").count("0") == zeros > 0
    assert "pinned path is not drawn" in page.inner_text("#path-remarks")


def test_a_pinned_run_with_more_weights(show):
    model = Pipeline([("basis", GaussianBasis()), ("ridge", Ridge(0.01))])
    playground = explore(model, X, y, basis__n_bases=[23, 5])
    page, (many, few) = show(playground), playground.runs.values()
    page.click("#pin")
    page.fill("#control-0", "1")
    assert_lists(page, many, "pinned")
    assert_lists(page, few)
    assert texts(page, "td.current").count("absent") == 18
    assert page.inner_text("label").strip() == "n_bases (basis) 5"
    assert "__" not in page.inner_text("form") + page.inner_text("#settings")


def test_wide_data_lists_the_same_weights_for_both_runs(show):
    data = np.random.default_rng(1).normal(size=(40, 200))
    playground = explore(Lasso(), data, data[:, :30].sum(axis=1), alpha=[0.01, 1])
    page = show(playground)
    page.click("#pin")
    page.fill("#control-0", "1")
    for role, fit in zip(("pinned", "current"), playground.runs.values(), strict=True):
        weights = listed(page, role)
        assert_allclose(weights.pop("intercept"), fit.intercept_, **AS_WRITTEN)
        columns = [int(name[1:]) for name in weights]
        assert len(columns) == 59 and np.abs(fit.coef_).argmax() in columns
        assert_allclose(list(weights.values()), fit.coef_[columns], **AS_WRITTEN)
    assert "60 of the current run's 201 weights" in page.inner_text("#weights-remarks")


def test_back_returns_to_the_chosen_run(show, rates, tmp_path):
    page = show(rates)
    page.click("#pin")
    page.select_option("#control-0", "1")
    page.fill("#control-1", "2")
    page.select_option("#what", "cost")
    (other := tmp_path / "other/page.html").parent.mkdir()
    other.write_text("<!doctype html><title>Another page</title>")
    page.goto(other.as_uri())
    page.go_back()
    script = "() => [...document.querySelectorAll('select, input')].map((e) => e.value)"
    assert page.evaluate(script) == ["1", "2", "13", "cost", "-1"]
    fit = rates.runs["optimizer=momentum, learning_rate=0.3"]
    assert_lists(page, fit)
    assert_lists(page, rates.runs["optimizer=gd, learning_rate=0.1"], "pinned")
    assert_allclose(drawn(page, "curves", "current cost")[1], fit.history_["cost"], **FLOAT32)


def test_exact_solves_open_with_the_cost_and_draw_no_rounding_error(show):
    model = Pipeline([("poly", PolynomialFeatures()), ("fit", LinearRegression())])
    playground = explore(model, X, y, poly__degree=[1, 2, 5, 9])
    page = show(playground)
    costs = [np.mean((fit.predict(X) - y) ** 2) / 2 for fit in playground.runs.values()]
    assert_allclose(drawn(page, "curves", "current cost")[1], costs, **FLOAT32)
    page.select_option("#what", "gap")
    assert np.ptp(drawn(page, "curves", "current gap")[1]) == 0


def test_long_names_are_whole_on_a_phone(show):
    names = ["mean_concentration_of_dissolved_oxygen_in_the_estuary_at_dawn", "W" * 50]
    frame = pd.DataFrame(np.hstack([X, X_val]), columns=names)
    page = show(explore(LogisticRegression(), frame, y > 1, alpha=[1, 2]), width=360)
    assert list(listed(page)) == [*names, "intercept"]
    assert texts(page, "#fit .xtitle, #fit .ytitle") == names
    script = """() => [...document.querySelectorAll(".xtitle, .ytitle, th")].filter((e) => {
        const box = e.getBoundingClientRect();
        const room = e.closest("section > div, table").getBoundingClientRect();
        return box.left < room.left - 1 || box.right > room.right + 1
            || box.top < room.top - 1 || box.bottom > room.bottom + 1;
    }).map((e) => e.textContent)"""
    assert page.evaluate(script) == []
    assert page.evaluate("() => document.documentElement.scrollWidth") == 360


@pytest.mark.parametrize(("width", "height"), [(390, 664), (360, 550), (740, 360)])
def test_the_status_and_the_key_stay_in_view_on_a_phone(show, rates, width, height):
    page = show(rates, width, height)
    page.click("#pin")
    page.evaluate("() => document.getElementById('curves').scrollIntoView()")
    page.fill("#control-1", "3")
    assert page.evaluate("() => scrollY") > 200 and "DIVERGED" in page.inner_text("#status")
    script = "(id) => document.getElementById(id).getBoundingClientRect().toJSON()"
    for name in ("control-1", "status", "pinned"):
        box = page.evaluate(script, name)
        assert 0 <= box["top"] < box["bottom"] < height / 2


def test_a_frame_is_shorter_than_a_phones_screen(show, rates):
    page = show(rates, 390, 664, framed=True)
    wait_until(lambda: page.evaluate("() => frames[0].innerHeight") < 664)


def test_a_saved_example_has_its_exercise(show):
    examples = runpy.run_path(str(Path(__file__).parents[2] / "examples/playgrounds.py"))
    page = show(examples["penalties"]())
    assert page.inner_text("#description").startswith("Under L1, raise alpha")
    page.click("#pin")
    page.select_option("#control-1", "1")
    assert len(drawn(page, "path", "pinned")[0]) == 31
    assert "different cost" in page.inner_text("#path-remarks")
