"""A loan table with a column of every kind, and the ways in which people hold it."""

import datetime as dt
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
from sklearn.base import is_classifier

ZONE = dt.timezone(dt.timedelta(hours=9))


def loans(n=60, seed=0):
    """Return lists of Python's own values with None in the gaps, and each loan's risk."""
    rng = np.random.default_rng(seed)
    income, grade = rng.lognormal(10, 0.5, n), rng.choice(list("ABC"), n)
    days, start = rng.integers(0, 900, n).tolist(), dt.datetime(2020, 1, 1)
    columns = {
        "income": income.tolist(),
        "term": rng.choice([12, 36, 60], n).tolist(),
        "grade": grade.tolist(),
        "owner": (rng.random(n) < 0.5).tolist(),
        "opened": [start.date() + dt.timedelta(day) for day in days],
        "signed": [start.replace(tzinfo=ZONE) + dt.timedelta(hours=7 * day) for day in days],
        "wait": [dt.timedelta(minutes=m) for m in rng.integers(0, 999, n).tolist()],
        "fee": [Decimal(quarters) / 4 for quarters in rng.integers(0, 400, n).tolist()],
    }
    gaps = rng.random((len(columns), n)) < 0.05
    gaps[range(len(columns)), range(1, len(columns) + 1)] = True
    columns = {
        name: [None if gap else cell for cell, gap in zip(cells, row, strict=True)]
        for (name, cells), row in zip(columns.items(), gaps, strict=True)
    }
    columns["age"] = rng.integers(18, 80, n).tolist()
    columns["id"] = [f"L{seed}-{i}" for i in range(n)]
    return columns, 2 * (10 - np.log(income)) + 2 * (grade == "C") + rng.normal(0, 0.2, n)


def target(model, risk):
    return risk > 0.6 if is_classifier(model) else risk


def _objects(columns, gap):
    cells = {name: [gap if c is None else c for c in column] for name, column in columns.items()}
    return pd.DataFrame(cells, dtype=object)


def _in_zone(columns, zone):
    frame = pd.DataFrame(columns)
    return frame.assign(signed=frame["signed"].dt.tz_convert(zone))


def _dictionary(columns):
    return pa.table(columns | {"grade": pa.array(columns["grade"]).dictionary_encode()})


HOLDERS = {
    "pandas": pd.DataFrame,
    "nullable": lambda c: pd.DataFrame(c).convert_dtypes(),
    "pandas on Arrow": lambda c: pa.table(c).to_pandas(types_mapper=pd.ArrowDtype),
    "objects with None": lambda c: _objects(c, None),
    "objects with NaN": lambda c: _objects(c, np.nan),
    "objects with NA": lambda c: _objects(c, pd.NA),
    "objects with NaT": lambda c: _objects(c, pd.NaT),
    "categories": lambda c: pd.DataFrame(c).astype({"grade": pd.CategoricalDtype(list("ZCAB"))}),
    "floats": lambda c: pd.DataFrame(c).astype({"age": "float32", "fee": float}),
    "seconds": lambda c: pd.DataFrame(c).astype({"opened": "M8[s]", "wait": "m8[s]"}),
    "another zone": lambda c: _in_zone(c, "UTC"),
    "an index": lambda c: pd.DataFrame(c, index=["same"] * len(c["id"])),
    "polars": pl.DataFrame,
    "polars categories": lambda c: pl.DataFrame(c).cast({"grade": pl.Categorical}),
    "polars enum": lambda c: pl.DataFrame(c).cast({"grade": pl.Enum(list("ZCAB"))}),
    "Arrow": pa.table,
    "Arrow dictionary": _dictionary,
}
