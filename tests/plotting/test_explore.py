"""The playground's size and refusals. test_browser.py drives its page."""

import runpy
from html.parser import HTMLParser
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from scipy import sparse
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

from sklearn_linear_edu import GeneralizedRegressor, LogisticRegression, Ridge
from sklearn_linear_edu.plotting import explore

rng = np.random.default_rng(0)
X = rng.normal(size=(30, 3))
y = X @ [1, -2, 0.5] + rng.normal(size=30)


def test_the_examples_stay_under_eight_megabytes():
    names = runpy.run_path(str(Path(__file__).parents[2] / "examples/playgrounds.py"))
    pages = [build() for build in names["PLAYGROUNDS"]]
    assert [len(page.runs) for page in pages] == [60, 36, 60]
    assert all(len(page.html.encode()) < 8e6 for page in pages)


@pytest.mark.slow
def test_sixty_long_runs_on_wide_data_stay_under_eight_megabytes():
    data = rng.normal(size=(300, 40))
    model = Ridge(optimizer="sgd", batch_size=100, max_iter=300, tol=None, keep_path="update")
    grid = {"learning_rate": np.geomspace(1e-3, 1, 10), "alpha": np.geomspace(0.1, 100, 6)}
    page = explore(model, data, data[:, 0], X_val=data, y_val=data[:, 1], **grid)
    assert len(page.runs) == 60 and len(page.html.encode()) < 8e6


def test_an_oversized_grid_is_refused_with_its_size():
    with pytest.raises(ValueError, match=r"1,000 combinations \(100 alpha x 10 max_iter\)"):
        explore(Ridge(), X, y, alpha=range(100), max_iter=range(1, 11))


def test_the_runs_are_real_fits_and_the_model_is_untouched():
    model = GeneralizedRegressor(optimizer="gd", max_iter=5, tol=None)
    page = explore(model, sparse.csr_array(X), y, loss=["squared", "huber"])
    assert model.keep_path is None and not hasattr(model, "coef_")
    expected = model.set_params(loss="huber").fit(sparse.csr_array(X), y)
    assert_array_equal(page.runs["loss=huber"].coef_, expected.coef_)


def test_a_notebook_gets_the_whole_page_in_a_frame():
    model = make_pipeline(CountVectorizer(), LogisticRegression())
    page = explore(model, ["good film", "dull film"], ["it's &amp;", "'><b>"], title="<i>'&")
    tags, parser = [], HTMLParser()
    parser.handle_starttag = lambda tag, attributes: tags.append((tag, dict(attributes)))
    parser.feed(page._repr_html_())
    ((tag, attributes),) = tags
    assert tag == "iframe" and attributes["srcdoc"] == page.html


def test_a_category_coded_as_numbers_has_no_curve():
    codes = np.arange(30) % 3
    page = explore(
        make_pipeline(OneHotEncoder(), Ridge()), codes[:, None], 2.0 * codes, alpha=[1, 2]
    )
    assert len(page.runs) == 2 and '"prediction"' in page.html
