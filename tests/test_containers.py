"""Seeded properties over containers, dtypes and the places where a missing value can hide."""

import datetime

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose
from sklearn.base import is_classifier

import sklearn_ck as ck

from .helpers import ESTIMATORS, outputs, rows
from .test_inputs import ENTRY_POINTS, X, Y, on_a_clean_array, quick, run

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
SUPERVISED = [kind for kind in ESTIMATORS if hasattr(kind, "predict")]
CLASSIFIERS = [kind for kind in SUPERVISED if is_classifier(kind())]
WEIGHTED = [kind for kind in SUPERVISED if kind is not ck.KernelPerceptron]


def masked(values):
    return np.ma.array([v or 0 for v in values], mask=[v is None for v in values])


#: Each holds a list of integers, in which None is a missing value.
VECTORS = {
    "list": list,
    "objects": lambda v: np.array(v, dtype=object),
    "masked": masked,
    "list of masked": lambda v: list(masked(v)),
    "category": lambda v: pd.Series(pd.Categorical(v)),
    "Int64": lambda v: pd.Series(v, dtype="Int64"),
    "Arrow-backed": lambda v: pd.Series(v, dtype="int16[pyarrow]"),
    "frame": lambda v: pd.DataFrame({"y": pd.Categorical(v)}).y,
    "polars": pl.Series,
    "Arrow": pa.array,
    "Arrow dictionary": lambda v: pa.chunked_array([pa.array(v).dictionary_encode()]),
}
TEXTS = {
    "list with NaN": lambda v: [np.nan if s is None else s for s in v],
    "tuple": tuple,
    "string": lambda v: pd.Series(v, dtype="string"),
    "StringDType": lambda v: np.array(v, dtype=np.dtypes.StringDType(na_object=None)),
    **{name: VECTORS[name] for name in ("objects", "category", "polars", "Arrow dictionary")},
}


def frame(maker, *forms):
    return lambda columns: maker(
        {name: VECTORS[forms[j % len(forms)]](columns[j]) for j, name in enumerate("abc")}
    )


#: Each holds a list of three such columns.
TABLES = {
    "categories": frame(pd.DataFrame, "category"),
    "mixed pandas": frame(pd.DataFrame, "Int64", "objects", "Arrow-backed"),
    "category among ints": frame(pd.DataFrame, "category", "list"),
    "sparse frame": lambda c: pd.DataFrame(np.array(c, float).T).astype(pd.SparseDtype(float)),
    "polars": frame(pl.DataFrame, "polars"),
    "Arrow": frame(pa.table, "Arrow dictionary", "Arrow"),
    "masked rows": lambda c: [masked(row) for row in zip(*c, strict=True)],
    "lists": lambda c: list(map(list, zip(*c, strict=True))),
}


def with_gap(values, rng):
    values = list(values)
    values[rng.integers(len(values))] = None
    return values


@pytest.mark.parametrize("form", TABLES)
def test_a_table_equals_its_array_unless_a_cell_is_missing(form):
    rng, columns = np.random.default_rng(0), X.T.astype(int).tolist()
    for i, entry in enumerate(ENTRY_POINTS):
        assert_allclose(
            run(entry, TABLES[form](columns)), on_a_clean_array(entry), rtol=1e-7, atol=1e-9
        )
        gappy = [with_gap(c, rng) if j == i % 3 else c for j, c in enumerate(columns)]
        with pytest.raises(ValueError, match=r"missing|NaN"):
            run(entry, TABLES[form](gappy))


@pytest.mark.filterwarnings("ignore:.*converting a masked element")
@pytest.mark.parametrize("form", VECTORS)
def test_targets_and_weights_equal_their_array_unless_one_is_missing(form):
    rng, hold, values = np.random.default_rng(1), VECTORS[form], (Y + 1).tolist()
    for kind in WEIGHTED:
        expected = outputs(quick(kind).fit(X, Y + 1, Y + 1), X)
        assert_allclose(outputs(quick(kind).fit(X, hold(values), hold(values)), X), expected)
        gappy = hold(with_gap(values, rng))
        for y, weights in ((gappy, None), (Y, gappy)):
            with pytest.raises(ValueError, match=r"missing|NaN|sample_weight="):
                quick(kind).fit(X, y, sample_weight=weights)


@pytest.mark.parametrize("form", TEXTS)
def test_text_labels_are_kept_unless_one_is_missing(form):
    rng, names = np.random.default_rng(2), [["nan", "b", "c"][i] for i in Y]
    for kind in CLASSIFIERS:
        assert quick(kind).fit(X, TEXTS[form](names)).classes_.tolist() == ["b", "c", "nan"]
        with pytest.raises(ValueError, match="missing"):
            quick(kind).fit(X, TEXTS[form](with_gap(names, rng)))
    with pytest.raises(ValueError, match="classes has missing"):
        ck.SkeletonNetClassifier().partial_fit(X, names, TEXTS[form]([*names, None]))


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.DataConversionWarning")
@pytest.mark.parametrize("kind", CLASSIFIERS)
@pytest.mark.parametrize(
    ("dtype", "classes"),
    [("Int64", [2**53 + 1, 2**53 + 2]), ("UInt64", [1, 2**63 + 1]), ("boolean", [False, True])],
)
def test_nullable_labels_keep_their_type_and_value(kind, dtype, classes):
    labels = pd.Series(classes * 12, dtype=dtype)
    for y in (labels, labels.to_frame()):
        model = quick(kind).fit(X, y)
        assert (
            model.classes_.tolist() == classes and model.predict(X).dtype.kind == labels.dtype.kind
        )


@pytest.mark.parametrize("kind", WEIGHTED)
@pytest.mark.parametrize("dtype", ["datetime64[D]", "timedelta64[s]", str, bytes, complex])
def test_weights_must_be_real_numbers(kind, dtype):
    for weights in (np.arange(1, 25).astype(dtype), np.arange(1, 25).astype(dtype).tolist()):
        with pytest.raises(ValueError, match="sample_weight"):
            quick(kind).fit(X, Y, sample_weight=weights)


@pytest.mark.parametrize("kind", SUPERVISED)
@pytest.mark.parametrize(
    ("rows", "y", "cause"),
    [
        (pl.LazyFrame(X, orient="row"), Y, "LazyFrame.*collect"),
        (pa.table({"n": Y, "day": [datetime.date(2020, 1, 1)] * 24}), Y, "'day'.*dates"),
        (pl.DataFrame({"n": Y, "day": [datetime.date(2020, 1, 1)] * 24}), Y, "'day'.*dates"),
        (X, Y.astype(bytes), "bytes|strings"),
        (X, np.array([1, "a"] * 12, dtype=object), "strings"),
    ],
    ids=["lazy", "Arrow date", "polars date", "bytes", "mixed"],
)
def test_the_true_cause_is_named(kind, rows, y, cause):
    with pytest.raises(ValueError, match=cause):
        quick(kind).fit(rows, y)


def test_arrow_tables_with_other_columns_are_refused():
    table = pa.table(dict(zip("abc", X.T, strict=True)))
    with pytest.raises(ValueError, match="feature names"):
        ck.ConjugateKernel()(table, table.select([1, 0, 2]))


def test_score_reads_its_arguments_as_fit_does():
    X, labels = rows(40, 2), pd.Series(2**53 + np.arange(40) % 2, dtype="Int64")
    model = ck.ConjugateRidgeClassifier(alpha=1e-6).fit(X, labels)
    assert model.score(X, labels) == 1 and model.score(X, labels[::-1]) == 0
    with pytest.raises(ValueError, match="dates"):
        model.score(X, labels, np.arange(40).astype("datetime64[D]"))
    with pytest.raises(ValueError, match="masked"):
        ck.ConjugateRidge().fit(X, X[:, 0]).score(X, np.ma.masked_less(X[:, 0], 0))
