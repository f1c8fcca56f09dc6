"""The encoder's features, against scikit-learn's and pandas' own, and on random columns."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.stats import rankdata, zscore
from sklearn.preprocessing import OneHotEncoder

from sklearn_ck import TableEncoder
from sklearn_ck.tuning.columns import looks_scaled

from ..helpers import peak_bytes, rows
from .loans import loans

pytestmark = pytest.mark.filterwarnings("error")


def encoded(X, **arguments):
    return TableEncoder(**arguments).set_output(transform="pandas").fit_transform(pd.DataFrame(X))


def awkward(seed):
    """Return columns that are skewed, tied, mostly zero or categories, with gaps and codes."""
    rng = np.random.default_rng(seed)
    n = rng.integers(5, 300)
    z = rng.normal(size=(5, n))
    X = np.c_[z[0], np.exp(3 * z[1]), z[2].round(), z[3] * (z[4] > 1.5), z[4] > 0]
    X[rng.random(X.shape) < rng.choice([0, 0.02])] = -9999
    X[rng.random(X.shape) < rng.choice([0, 0.1, 0.8])] = np.nan
    return pd.DataFrame(X).add_prefix("x").assign(kind=[f"k{k}" for k in rng.zipf(2, n)])


def test_a_category_is_centred_one_hot():
    X = np.random.default_rng(0).choice(np.array(["a", "b", "c", None]), (50, 1))
    expected = OneHotEncoder(sparse_output=False).fit_transform(X)
    expected -= expected.mean(axis=0)
    assert_allclose(encoded(X), expected / np.sqrt(np.mean(expected**2)))


def test_the_commonest_levels_are_kept():
    names = encoded({"k": list("abbbcdd")}, max_categories=2).columns
    assert names.tolist() == ["k=b", "k=d"]


def test_a_line_is_a_softened_standard_score():
    x = np.exp(rows(101, 1))
    clipped = x.clip(*np.percentile(x, [1, 99]))
    line = np.arcsinh((x - clipped.mean()) / clipped.std() / 3)
    assert_allclose(encoded(x, n_bins=0), line / np.sqrt(np.mean(line**2)))


def test_steps_rise_between_quantiles():
    x = np.exp(rows(65, 1))
    ramps = np.clip((rankdata(x)[:, None] - 1) / 16 - np.arange(4), 0, 1)
    assert_allclose(zscore(encoded(x, n_bins=4).to_numpy()[:, 1:]), zscore(ramps), atol=0.1)


def test_the_calendar_agrees_with_pandas():
    times = pd.Series(pd.date_range("1968-01-01", periods=300, freq="101h"))
    parts = {
        "hour": "hour",
        "weekday": "day_of_week",
        "day_of_month": "day",
        "day_of_year": "day_of_year",
    }
    ours = encoded({"t": times})
    for part, name in parts.items():
        theirs = encoded({"t": getattr(times.dt, name)})["t"]
        assert_allclose(zscore(ours[f"t {part}"]), zscore(theirs), atol=1e-9)


def test_ids_and_constants_give_nothing():
    X = pd.DataFrame(loans()[0]).drop(columns="id")
    more = X.assign(id=loans()[0]["id"], one=1, text="a", gaps=None, sum=[0.3, 0.1 + 0.2] * 30)
    pd.testing.assert_frame_equal(encoded(more), encoded(X))
    assert encoded(more[:1]).shape == (1, 0)


def test_codes_for_gaps_leave_the_line_as_gaps_do():
    x, coded = rows(300, 1), np.arange(300)[:, None] < 6
    ours, theirs = (encoded(np.where(coded, gap, x), n_bins=0) for gap in (-9999, np.nan))
    assert_allclose(ours, theirs, atol=0.05)


@pytest.mark.parametrize(("unit", "origin"), [(1e-300, 0), (1e300, 0), (1, 1e9)])
def test_units_play_no_part(unit, origin):
    X = rows(50, 2)
    assert_allclose(encoded(X * unit + origin), encoded(X), atol=1e-5)


def test_the_largest_floats_give_finite_features():
    assert np.isfinite(encoded(np.linspace(-1, 1, 9) * 1.7e308).to_numpy()).all()


@pytest.mark.parametrize("seed", range(25))
def test_any_table_comes_out_scaled_and_named(seed):
    X, encoder = awkward(seed), TableEncoder()
    Z, names = encoder.fit_transform(X), encoder.get_feature_names_out()
    assert_allclose(np.mean(Z**2), 1)
    assert looks_scaled(Z, np.ones(len(Z)), Z)  # So the ridge does not ask for a scaler.
    assert len(set(names)) == Z.shape[1]
    assert all(map(str.startswith, names, X.columns[encoder.source_columns_]))
    assert_array_equal(encoder.transform(X[2:3]), Z[2:3])
    assert np.isfinite(encoder.transform(awkward(seed + 1))).all()


def test_many_levels_need_no_column_each():
    X = pd.DataFrame({"shop": [f"s{i % 10_000}" for i in range(20_000)]})
    assert peak_bytes(lambda: TableEncoder().fit_transform(X)) < 5 * 8 * 64 * len(X)
