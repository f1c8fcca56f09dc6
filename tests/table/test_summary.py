"""`summary` says what was read, and its held-out loss is the loss on new rows."""

import lzma
import pickle
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics
from sklearn.exceptions import NotFittedError

from sklearn_ck import ConjugateGPClassifier, ConjugateGPRegressor

from ..helpers import rows
from ..released import DATA

NAME = "<script>alert(1)</script> & co"
X = pd.DataFrame(
    {
        NAME: ["?", "", None, "5 a<b>", *(f"{i} a<b>" for i in range(16))],
        "sold": pd.date_range("2021-03-10", periods=20).strftime("%d.%m.%Y"),
        "id": [f"L{i}" for i in range(20)],
        "constant": 1,
    }
)


def test_it_says_what_was_read_and_keeps_text_as_text():
    model = ConjugateGPRegressor().fit(X, np.arange(20), np.r_[5, 0, np.ones(18)])
    summary = pickle.loads(pickle.dumps(model)).summary()
    assert [(c.name, c.kind, c.format, c.gaps, c.unreadable) for c in summary.columns] == [
        (NAME, "number", "a<b>", pytest.approx(1 / 23), pytest.approx(5 / 23)),
        ("sold", "date", "%d.%m.%Y", 0, 0),
        ("id", "ignored", "", 0, 0),
        ("constant", "ignored", "", 0, 0),
    ]
    assert [c.importance for c in summary.columns] == pytest.approx(model.feature_importances_)
    assert (summary.n_rows, summary.solver) == (19, "exact")
    cells = [cell.text for cell in ElementTree.fromstring(summary._repr_html_()).iter("td")]
    assert cells[:5] == [NAME, "number", "a<b>", "4.3%", "21.7%"]
    assert all(word in str(summary) for word in (NAME, "%d.%m.%Y", "each row alone"))


@pytest.mark.parametrize(
    ("model", "metric"),
    [
        (ConjugateGPRegressor(), metrics.root_mean_squared_error),
        (ConjugateGPRegressor(loss="poisson"), metrics.mean_poisson_deviance),
        (ConjugateGPRegressor(loss="gamma"), metrics.mean_gamma_deviance),
        (ConjugateGPClassifier(), metrics.log_loss),
    ],
    ids=["squared_error", "poisson", "gamma", "classes"],
)
def test_the_held_out_loss_is_that_of_new_rows(model, metric):
    Z, labelled = rows(2000, 2), metric is metrics.log_loss
    y = 50 * np.exp(Z[:, 0] / 3) * np.random.default_rng(1).gamma(20, 1 / 20, 2000)
    y = y > 55 if labelled else y
    first, second = model.fit(Z[:400], y[:400]).summary().held_out
    later = (model.predict_proba if labelled else model.predict)(Z[400:])
    assert first.loss == pytest.approx(metric(y[400:], later), rel=0.25)
    assert first.constant_loss == pytest.approx(metric(y[:400], [y[:400].mean()] * 400), rel=1e-3)
    assert "alone" in first.left_out and "nearest" in second.left_out


def test_it_names_the_groups_and_needs_a_fit():
    model = ConjugateGPRegressor()
    with pytest.raises(NotFittedError):
        model.summary()
    (held,) = model.fit(X, np.arange(20), groups=np.arange(20) // 2).summary().held_out
    assert "group" in held.left_out


def test_an_old_model_has_one_without_the_loss():
    paths = DATA.glob("tables/format_2/*.xz")
    stored = (pickle.loads(lzma.decompress(path.read_bytes()))[0] for path in paths)
    model = next(m for m in map(pickle.loads, stored) if hasattr(m, "summary"))
    summary = model.summary()
    assert len(summary.columns) == model.n_features_in_ and not summary.held_out
    assert "Solver" in str(summary)
