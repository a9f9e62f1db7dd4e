"""The built manual, as a reader meets it in a browser. ``make test-docs`` runs these tests."""

import inspect
import re
import shutil
import threading
import warnings
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from pkgutil import resolve_name

import numpy as np
import pytest
from playwright.sync_api import sync_playwright

import sklearn_linear_edu as edu
from sklearn_linear_edu.inference import summary
from sklearn_linear_edu.model_selection import PathSearchCV

SITE = Path(__file__).parents[1] / "site"
PAGES = [path.relative_to(SITE) for path in SITE.rglob("*.html")]
PAGES = sorted(str(each) for each in PAGES if each.parts[0] not in ("source", "playgrounds"))


class Quiet(SimpleHTTPRequestHandler):
    def log_message(self, *_):
        pass


@pytest.fixture(scope="module")
def visit():
    """A function that opens a page of the site, which a server on this machine delivers."""
    server = ThreadingHTTPServer(("127.0.0.1", 0), partial(Quiet, directory=SITE))
    threading.Thread(target=server.serve_forever, daemon=True).start()
    with server, sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()

        def open_page(name, width=1280):
            page.set_viewport_size({"width": width, "height": 800})
            page.goto(f"http://127.0.0.1:{server.server_port}/{name}")
            return page

        yield open_page
        server.shutdown()


def test_the_api_pages_defaults_are_the_signatures(visit):
    rows = visit("api.html").evaluate(
        """() => [...document.querySelectorAll(".doc-object > .doc-contents > table, "
                + ".doc-object > .doc-contents > .md-typeset__scrollwrap table")]
            .filter((table) => table.tHead.innerText.includes("Default"))
            .flatMap((table) => [...table.tBodies[0].rows].map((row) => [
                table.closest(".doc-object").querySelector("[id]").id,
                row.cells[0].innerText.trim(),
                row.cells[3].innerText.trim(),
            ]))"""
    )
    wrong = []
    for path, name, shown in rows:
        real = inspect.signature(resolve_name(path)).parameters.get(name)
        has_default = real is not None and real.default is not inspect.Parameter.empty
        if shown != (repr(real.default) if has_default else "required"):
            wrong.append((path, name, shown))
    assert len(rows) > 300 and wrong == []
    assert ["sklearn_linear_edu.Lasso", "alpha_scale", "'mean'"] in rows


def test_the_api_page_has_none_of_pythons_own_docstrings(visit):
    text = visit("api.html").inner_text("article")
    assert "GradientCheck" in text
    assert "Create a new string object" not in text and "Built-in immutable" not in text


def test_the_api_page_lists_the_public_names_and_no_others(visit):
    listed = visit("api.html").eval_on_selector_all(".doc-heading", "all => all.map((h) => h.id)")
    for method in "predict_proba", "decision_function":
        assert f"sklearn_linear_edu.LogisticRegression.{method}" in listed
    for path in listed:
        module, _, name = path.rpartition(".")
        if module and inspect.ismodule(owner := resolve_name(module)):
            assert name in owner.__all__ or inspect.ismodule(resolve_name(path))


rng = np.random.default_rng(0)
X = rng.normal(size=(200, 2))
Y = X @ [1, -1] + rng.normal(size=200)


def report(model, X, y, **options):
    summary(model.fit(X, y), X, y, **options)


CAUSES = {
    "diverged": lambda: edu.LinearRegression(learning_rate=5.0).fit(X, Y),
    "diverged on batches": lambda: edu.Ridge(optimizer="sgd", learning_rate=3.0).fit(X, Y),
    "few iterations": lambda: edu.Ridge(optimizer="adam", max_iter=1).fit(X, Y),
    "low rate": lambda: edu.Ridge(learning_rate=1e-4, max_iter=5).fit(X, Y),
    "scales": lambda: edu.Ridge(optimizer="gd", max_iter=5).fit(X * [1, 500], Y),
    "noise floor": lambda: edu.Ridge(optimizer="sgd", learning_rate=0.2, max_iter=40).fit(X, Y),
    "separable": lambda: edu.LogisticRegression(0).fit(X, X[:, 0] > 0),
    "zero counts": lambda: edu.PoissonRegressor(0).fit(1.0 * (X > 0), 3.0 * (X[:, 0] > 0)),
    "search": lambda: PathSearchCV(edu.LogisticRegression(), {"alpha": [0]}).fit(X, X[:, 0] > 0),
    "quantile search": lambda: PathSearchCV(edu.QuantileRegressor(), {"alpha": [0.1]}).fit(X, Y),
    "overdispersion": lambda: report(edu.PoissonRegressor(0), X, rng.geometric(0.1, 200)),
    "collinear": lambda: report(edu.LinearRegression(), X[:, [0, 0, 1]], Y),
    "few groups": lambda: report(edu.LinearRegression(), X, Y, groups=np.arange(200) % 3),
    "no rows left": lambda: report(edu.LinearRegression(), X[:3], Y[:3]),
    "ignored": lambda: edu.LogisticRegression(penalty=None, C=5).fit(X, Y > 0),
}


@pytest.mark.parametrize("cause", CAUSES)
def test_a_pasted_warning_finds_its_explanation_first(visit, cause):
    with warnings.catch_warnings(record=True, action="always") as caught:
        CAUSES[cause]()
    page = visit("index.html")
    page.wait_for_function(
        "() => !/Initializing/.test(document.querySelector('.md-search-result__meta').textContent)"
    )
    page.click(".md-search__input")
    page.keyboard.insert_text(str(caught[0].message))
    page.keyboard.press("End")  # the search starts when a key is released
    first = page.wait_for_selector(".md-search-result__link", timeout=10_000)
    assert "/warnings.html" in first.evaluate("link => link.href")


@pytest.mark.parametrize("name", PAGES)
def test_a_page_fits_a_phone_and_shows_no_raw_latex_or_progress_bar(visit, name):
    page = visit(name, width=390)
    assert page.evaluate("document.documentElement.scrollWidth") <= 390
    assert not re.search(r"\d+%\|", page.inner_text("article"))
    assert "png" not in page.eval_on_selector_all("article img", "all => all.map((i) => i.alt)")
    page.eval_on_selector_all("article :is(pre, code)", "all => all.forEach((e) => e.remove())")
    assert not re.findall(r"\$|\\[a-z]{3,}", page.inner_text("article"))


def test_a_lesson_offers_its_notebook_and_the_next_lesson(visit):
    page = visit("lessons/lesson_1_gradient_descent.html")
    assert "lesson_2_" in page.get_attribute(".md-footer__link--next", "href")
    with page.expect_download() as download:
        page.click("text=Download the notebook")
    assert download.value.suggested_filename == "lesson_1_gradient_descent.ipynb"
