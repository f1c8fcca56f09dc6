"""Free text: against scikit-learn's tf-idf, in several scripts, and what is stored of it."""

import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.feature_extraction.text import TfidfVectorizer

from sklearn_ck import ConjugateGPRegressor, TableEncoder
from sklearn_ck.table.words import MAX_CHARACTERS

pytestmark = pytest.mark.filterwarnings("error")

#: Each script's first letter, the length of a word, and what stands between two.
SCRIPTS = {"Latin": ("a", 5, " "), "Cyrillic": ("а", 5, " "), "Hindi": ("क", 3, " ")}
SCRIPTS |= {"Thai": ("ก", 4, ""), "Chinese": ("一", 1, "")}


def sentences(n, script="Latin"):
    """Return six of 20 words each, and whether one of the first two is among them."""
    (first, length, space), rng = SCRIPTS[script], np.random.default_rng(0)
    letters = ord(first) + np.c_[np.arange(20), rng.integers(20, size=(20, length - 1))]
    words = np.array(["".join(map(chr, word)) for word in letters])
    chosen = rng.integers(20, size=(n, 6))
    return [space.join(row) for row in words[chosen]], 1.0 * (chosen < 2).any(axis=1)


def test_the_words_have_the_inner_products_of_tf_idf():
    texts = sentences(60)[0]
    texts += [*texts[:5], "a loner"]
    Z = TableEncoder().set_output(transform="pandas").fit_transform(pd.DataFrame({"t": texts}))
    ours = Z.filter(like="t words").to_numpy()
    oracle = TfidfVectorizer(analyzer="char_wb", ngram_range=(3, 4), min_df=2, binary=True)
    theirs = oracle.fit_transform(texts).toarray()
    theirs -= theirs.mean(axis=0)
    assert_allclose(*(A @ A.T / np.mean(A**2) / A.shape[1] for A in (ours, theirs)), atol=1e-5)


@pytest.mark.parametrize("script", SCRIPTS)
def test_a_word_counts_in_any_script_and_beside_empty_cells(script):
    texts, y = sentences(200, script)
    texts[::20], y[::20] = [None, ""] * 5, 2
    X = pd.DataFrame({"note": texts, "size": np.arange(200) % 7})
    model = ConjugateGPRegressor().fit(X[:150], y[:150])
    assert model.column_kinds_.tolist() == ["text", "number"]
    assert model.score(X[150:], y[150:]) > 0.6
    assert model.feature_importances_[0] > 0.9 and model.explain(X[:2]).shape == (2, 3)
    stored = pickle.loads(pickle.dumps(model))
    assert_allclose(stored.predict(X[-1:]), model.predict(X)[-1:], atol=1e-9)


def test_levels_stand_beside_the_words():
    """No n-gram within a word tells these two apart."""
    texts = [*sentences(60)[0], *["dog bites man", "Man bites dog"] * 10]
    y = np.r_[np.zeros(60), [1, -1] * 10] + np.random.default_rng(0).normal(0, 0.05, 80)
    model = ConjugateGPRegressor().fit(np.c_[texts], y)
    assert_allclose(model.predict([["Dog bites man "], ["man bites dog"]]), [1, -1], atol=0.1)


@pytest.mark.parametrize("kind", [TableEncoder, ConjugateGPRegressor])
def test_nothing_that_one_row_has_is_stored(kind):
    texts, y = sentences(60)
    texts[0] += " zyxw"
    X = pd.DataFrame({"note": texts, "mail": [f"user{i}@example.org" for i in range(60)]})
    stored = pickle.dumps(kind().fit(X, y))
    assert texts[1][:4].encode() in stored
    assert not any(secret.encode() in stored for secret in [*texts, "zyx", "user", "example"])


@pytest.mark.parametrize("unit", ["1", "1,", "word ", "好"])
def test_only_the_start_of_a_huge_cell_is_read(unit):
    texts = sentences(60)[0]
    huge = f"{(unit * MAX_CHARACTERS)[: MAX_CHARACTERS - 1]}. {texts[0]} {unit * 10**6}"
    tables = [[[text] for text in [cell, *texts]] for cell in (huge, huge[:MAX_CHARACTERS])]
    assert_array_equal(*map(TableEncoder().fit_transform, tables))


def test_a_later_cell_may_come_as_a_number_or_be_all_new():
    encoder = TableEncoder().fit(np.c_[[*sentences(60)[0], "404", "404"]])
    assert_array_equal(encoder.transform([[404]]), encoder.transform([["404"]]))
    assert_array_equal(*encoder.transform([["???"], ["zzz"]]))
