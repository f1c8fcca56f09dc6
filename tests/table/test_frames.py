"""Frames as people hold them give the same result, and bad ones are refused by name."""

import datetime as dt
import functools
import pickle
import subprocess
import sys

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

from sklearn_ck import TableEncoder

from ..helpers import ON_TABLES, PROCESSES, outputs, rows
from .loans import HOLDERS, loans, target

pytestmark = pytest.mark.filterwarnings("error")
COLUMNS, RISK = loans(40)
FRAME = pd.DataFrame(COLUMNS)


@functools.cache
def fitted(kind):
    return kind().fit(FRAME, target(kind(), RISK))


def encoded(X, **arguments):
    return TableEncoder(**arguments).fit_transform(X)


@pytest.mark.parametrize("holder", HOLDERS)
def test_every_holder_gives_the_same(holder):
    X = HOLDERS[holder](COLUMNS)
    assert_allclose(encoded(X), encoded(FRAME), atol=1e-12)
    for model in map(fitted, ON_TABLES):
        assert_allclose(outputs(model, X), outputs(model, FRAME), atol=1e-12)


@pytest.mark.parametrize("kind", ON_TABLES)
def test_a_fit_ignores_the_holder_and_the_order_of_rows(kind):
    order = np.random.default_rng(0).permutation(len(RISK))
    model = kind().fit(pl.DataFrame(COLUMNS)[order], target(kind(), RISK)[order])
    assert_allclose(outputs(model, FRAME), outputs(fitted(kind), FRAME), atol=1e-9)


@pytest.mark.parametrize("hold", [pd.DataFrame, pl.DataFrame, pa.table])
@pytest.mark.parametrize("kind", ON_TABLES)
def test_one_row_gives_the_same_although_its_gap_has_no_type(kind, hold):
    model = fitted(kind)
    alone = [outputs(model, hold({k: [v[i]] for k, v in COLUMNS.items()}))[0] for i in range(9)]
    assert_allclose(alone, outputs(model, FRAME)[:9], atol=1e-9)


@pytest.mark.parametrize("kind", ON_TABLES)
def test_new_levels_are_alike_and_a_new_gap_is_mild(kind):
    model = fitted(kind)
    usual, new = outputs(model, FRAME), outputs(model, FRAME.assign(grade="Y"))
    assert_array_equal(new, outputs(model, FRAME.assign(grade=["Y", "Z"] * 20)))
    assert not np.allclose(new, outputs(model, FRAME.assign(grade=None)))
    assert np.std(outputs(model, FRAME.assign(age=None)) - usual) < 0.5 * usual.std()


BAD = {
    "infinity": (FRAME.assign(income=np.inf), "'income' contains infinity"),
    "infinite object": (FRAME.assign(fee=[None, -np.inf] * 20), "'fee' contains infinity"),
    "infinite level": (FRAME.assign(owner=pd.Categorical([1, np.inf] * 20)), "'owner' contains"),
    "dates among numbers": (FRAME.assign(age=[30, dt.date.min] * 20), "'age' .* dates"),
    "lists": (FRAME.assign(grade=[["A"]] * 40), "'grade' has cells that are lists"),
    "arrays": (FRAME.assign(age=list(rows(40, 2))), "'age' has cells that are lists"),
    "polars lists": (pl.DataFrame(COLUMNS | {"age": [[1]] * 40}), "'age' has cells that are lists"),
    "twice the name": (FRAME.rename(columns={"age": "term"}), "'term' 2 times"),
    "no rows": (FRAME[:0], "at least one row"),
    "lazy": (pl.LazyFrame(COLUMNS), "collect"),
    "sparse": (sparse.csr_array(rows(40, 10)), "ConjugateRidge"),
}
CHANGED = {
    "missing": (FRAME.drop(columns="age"), "missing:\n- age"),
    "renamed": (pa.table(COLUMNS).rename_columns({"age": "years"}), "unseen .*\n- years"),
    "reordered": (FRAME.iloc[:, ::-1], "same order"),
    "text for numbers": (FRAME.assign(age="30 to 39"), "'age' held numbers at fit, .*'30 to 39'"),
    "numbers for text": (FRAME.assign(grade=1), "'grade' held text at fit, and holds numbers"),
    "numbers for dates": (FRAME.assign(opened=1), "'opened' held dates"),
    "booleans for dates": (FRAME.assign(opened=True), "'opened' held dates"),
}


@pytest.mark.parametrize("case", BAD)
@pytest.mark.parametrize("kind", ON_TABLES)
def test_a_bad_table_is_refused_and_the_earlier_fit_stays(kind, case):
    model, (X, message) = fitted(kind), BAD[case]
    before = pickle.dumps(model)
    with pytest.raises((ValueError, TypeError), match=message):
        model.fit(X, target(model, RISK))
    assert pickle.dumps(model) == before


@pytest.mark.parametrize("case", BAD | CHANGED)
@pytest.mark.parametrize("kind", ON_TABLES)
def test_a_bad_or_changed_table_is_refused_after_the_fit(kind, case):
    X, message = (BAD | CHANGED)[case]
    with pytest.raises((ValueError, TypeError), match=message):
        outputs(fitted(kind), X)


@pytest.mark.parametrize("hold", [list, pd.Series, pl.Series, pa.array])
@pytest.mark.parametrize("kind", PROCESSES)
def test_a_missing_target_is_refused(kind, hold):
    model = fitted(kind)
    before = pickle.dumps(model)
    with pytest.raises(ValueError, match=r"y (has missing|contains NaN)"):
        model.fit(FRAME[["age"]], hold([None, *target(model, RISK)[1:].tolist()]))
    assert pickle.dumps(model) == before


def test_names_that_are_integers_are_compared_too():
    X = pd.DataFrame(rows(9, 3), columns=[7, 0, 2])
    encoder = TableEncoder().fit(X)
    assert_array_equal(encoder.transform(X), encoder.transform(X.to_numpy()))
    with pytest.raises(ValueError, match="pass those seen at fit"):
        encoder.transform(X[[0, 2, 7]])


@pytest.mark.parametrize("hold", [lambda c: pd.DataFrame(c, dtype="Int64"), pl.DataFrame, pa.table])
def test_large_codes_stay_apart_beside_a_gap(hold):
    def table(start):
        return hold({"code": [start, start + 1, start + 2, None] * 2, "size": list(range(8))})

    large, small = (encoded(table(start), categorical_features=["code"]) for start in (2**60, 0))
    assert_array_equal(large, small)


@pytest.mark.parametrize("cells", [[1, True, 0, False], [True, 1, False, 0]])
def test_booleans_among_numbers_are_numbers_in_any_order(cells):
    assert_array_equal(encoded([[cell] for cell in cells]), encoded([[1], [1], [0], [0]]))


def test_a_zoned_never_is_read():
    west = dt.timezone(dt.timedelta(hours=-5))
    times = [[dt.datetime(year, 12, 31, 23, tzinfo=west)] for year in (2020, 2021, 9999)]
    assert (np.diff(encoded(times)[:, 0]) > 0).all()


@pytest.mark.parametrize("named", [["age"], [8], FRAME.columns == "age"])
def test_categories_are_named_by_name_index_or_mask(named):
    assert_array_equal(
        encoded(FRAME, categorical_features=named), encoded(FRAME.astype({"age": "category"}))
    )


@pytest.mark.parametrize("named", ["age", ["years"], [10], [True], [1.5]])
def test_other_names_are_refused(named):
    with pytest.raises(ValueError, match=r"categorical_features=.* not valid"):
        encoded(FRAME, categorical_features=named)


def test_polars_needs_no_pandas_and_neither_needs_pyarrow():
    code = """
import pickle, sys
absent = {"pyarrow", "pandas"}
class Finder:
    def find_spec(name, path, target=None):
        if name in absent:
            raise ModuleNotFoundError(name)
sys.meta_path.insert(0, Finder)
import polars, sklearn_ck
columns, encoder = pickle.load(sys.stdin.buffer), sklearn_ck.TableEncoder()
first = encoder.fit_transform(polars.DataFrame(columns))
absent.remove("pandas")
import pandas
pickle.dump([first, encoder.fit_transform(pandas.DataFrame(columns))], sys.stdout.buffer)
"""
    command = [sys.executable, "-c", code]
    done = subprocess.run(command, input=pickle.dumps(COLUMNS), stdout=subprocess.PIPE, check=True)
    assert_allclose(pickle.loads(done.stdout), [encoded(FRAME)] * 2, atol=1e-12)
