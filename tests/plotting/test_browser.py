"""Drive saved playgrounds in headless Chromium, offline, and hold what is drawn to real fits."""

import shutil
from itertools import product

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from playwright.sync_api import sync_playwright
from sklearn.base import clone
from sklearn.datasets import make_blobs
from sklearn.pipeline import Pipeline

from sklearn_linear_edu import LinearRegression, LogisticRegression, Ridge
from sklearn_linear_edu.basis import GaussianBasis
from sklearn_linear_edu.plotting import explore

pytestmark = [pytest.mark.slow, pytest.mark.xdist_group("browser")]
QUIET = "gpu", "quic", "background-networking", "component-update", "sync"
rng = np.random.default_rng(0)
X, X_val = rng.normal(0, 1.5, (2, 40, 1))
y, y_val = (2 * x[:, 0] + 1 + rng.normal(size=40) for x in (X, X_val))
MODEL = LinearRegression(max_iter=12, tol=None, batch_size=None)
GRID = {"optimizer": ["gd", "momentum"], "learning_rate": [0.02, 0.1, 0.3, 30]}
FLOAT32 = {"rtol": 1e-5, "atol": 1e-5}


@pytest.fixture
def show(tmp_path):
    """Open a playground. Any error in the console, dialog or request fails the test."""
    chromium, faults = shutil.which("chromium"), []
    assert chromium, "This test needs Chromium on the PATH."

    def show(playground, width=1000):
        playground.save(path := tmp_path / "page.html")
        page = browser.new_page(offline=True, viewport={"width": width, "height": 800})
        page.on("console", lambda message: message.type == "error" and faults.append(message.text))
        page.on("request", lambda request: request.url == path.as_uri() or faults.append(request))
        for event in ("pageerror", "dialog"):
            page.on(event, lambda fault: faults.append(fault))
        page.goto(path.as_uri())
        return page

    with sync_playwright() as playwright:
        flags = [f"--disable-{name}" for name in QUIET]
        browser = playwright.chromium.launch(executable_path=chromium, args=flags)
        yield show
        browser.close()
    assert faults == []


@pytest.fixture(scope="module")
def rates():
    return explore(MODEL, X, y, X_val=X_val, y_val=y_val, **GRID)


def drawn(page, panel, name, keys="xy"):
    script = "([id, name]) => document.getElementById(id).data.find((t) => t.name === name)"
    trace = page.evaluate(script, [panel, name])
    return [np.array(trace[key], dtype=float) for key in keys]


def test_every_control_draws_the_matching_fit(show, rates):
    page = show(rates)
    for optimizer, i, epoch in product(GRID["optimizer"], range(3), (12, 5)):
        page.select_option("#control-0", label=optimizer)
        page.fill("#control-1", str(i))
        page.fill("#time", str(epoch))
        settings = {"optimizer": optimizer, "learning_rate": GRID["learning_rate"][i]}
        fit = clone(MODEL).set_params(max_iter=epoch, keep_path="epoch", **settings)
        fit.fit(X, y, X_val=X_val, y_val=y_val)
        route = [fit.coef_path_[:, 0], fit.intercept_path_]
        assert_allclose(drawn(page, "route", "current"), route, **FLOAT32)
        grid, curve = drawn(page, "fit", "current")
        assert_allclose(curve, fit.predict(grid[:, None]), **FLOAT32)
        assert_allclose(drawn(page, "weights", "current")[1], np.array(route)[:, -1], **FLOAT32)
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
    before = drawn(page, "route", "current")
    assert "DIVERGED" not in page.inner_text("#status")
    page.click("#pin")
    page.fill("#control-1", "3")
    assert "learning_rate=30: DIVERGED" in page.inner_text("#status")
    assert "diverged" in page.inner_text("#note")
    assert_allclose(drawn(page, "route", "pinned"), before)
    page.click("#pin")
    assert page.is_hidden("#pinned")


def test_by_keyboard_on_a_phone(show, rates):
    page = show(rates, width=360)
    for key in ("Tab", "ArrowDown", "Tab", "ArrowRight", "Tab", "Enter"):
        page.keyboard.press(key)
    assert page.inner_text("#status").startswith("optimizer=momentum, learning_rate=0.3")
    page.wait_for_selector("#play:text('Pause')")
    page.wait_for_selector("#play:text('Play')")
    assert page.inner_text("#now") == "epoch 12"
    page.keyboard.press("Tab")
    page.keyboard.press("Home")
    assert not drawn(page, "weights", "current")[1].any()
    assert page.evaluate("document.documentElement.scrollWidth") == 360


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
    page = show(explore(model, frame, classes[codes], title=columns[0], alpha=[1, 100]))
    assert page.inner_text("h1") == page.title() == columns[0]
    assert set(page.locator("#fit text").all_text_contents()) >= {*columns, *classes}
    assert page.locator("main a, main img, main b").count() == 0
    for i, alpha in enumerate([1, 100]):
        page.fill("#control-0", str(i))
        model.set_params(alpha=alpha).fit(frame, classes[codes])
        u, v, lead = drawn(page, "fit", "current 0", "xyz")
        grid = pd.DataFrame(np.stack(np.meshgrid(u, v), -1).reshape(-1, 2), columns=columns)
        scores = model.decision_function(grid)
        assert_allclose(lead.ravel(), scores[:, 0] - scores[:, 1:].max(axis=1), atol=1e-4)
