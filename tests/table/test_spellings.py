"""Text that spells numbers, dates, durations or levels gives what the typed column gives."""

import csv
import enum
import io
import subprocess
import sys
import unicodedata

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.csv
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from sklearn_ck import TableEncoder
from sklearn_ck._stored.format_2_records import LiteralCategory
from sklearn_ck.table.reading import Cells

pytestmark = pytest.mark.filterwarnings("error")

N, RNG = 80, np.random.default_rng(0)
AMOUNTS = RNG.integers(-200_000, 900_000, N) / 100
TIMES = pd.Series(pd.to_datetime(60 * RNG.integers(26_000_000, 28_000_000, N), unit="s"))
DAYS, GAPS = TIMES.dt.normalize(), np.arange(N) % 16 == 5
CITIES = RNG.choice(["paris", "zürich", "são paulo", "Oslo"], N).tolist()


def table(cells):
    return pd.DataFrame({"c": cells})


def fitted(cells, **arguments):
    return TableEncoder(**arguments).fit(table(cells))


def kind(cells, **arguments):
    return fitted(cells, **arguments).column_kinds_[0]


def assert_read_as(cells, clean):
    """At fit, and later: typed after a fit on text, and a row alone."""
    encoder, expected = fitted(cells), fitted(clean).transform(table(clean))
    assert expected.size
    assert_allclose(encoder.transform(table(cells)), expected, atol=1e-9)
    assert_allclose(encoder.transform(table(clean)), expected, atol=1e-9)
    for i in (0, 5):
        assert_allclose(encoder.transform(table(cells)[i : i + 1])[0], expected[i], atol=1e-9)


NUMBERS = {
    "plain": str,
    "padded": " {:+.2f} ".format,
    "thousands": "{:,.2f}".format,
    "German": lambda x: f"{x:,.2f} €".translate(str.maketrans(",.", ".,")),
    "French": lambda x: f"{x:,.2f}".translate(str.maketrans(",.-", "\u202f,−")),
    "Swiss": lambda x: f"{x:,.2f}".replace(",", "'"),
    "dollars": lambda x: f"{'-' * (x < 0)}${abs(x):,.2f}",
    "some dollars": lambda x: f"{'$' * (x > 6000)}{x}",
    "accounts": lambda x: f"(${-x:,.2f})" if x < 0 else f"${x:,.2f} ",
    "minus behind": lambda x: f"{abs(x)}{'-' * (x < 0)}",
    "percent": "{}%".format,
    "unit": lambda x: f"{x}kg" if x > 3000 else f"{x} KG",
    "area": "{} m²".format,
    "exponent": "{:.6E}".format,
    "Arabic": lambda x: str(x).translate(str.maketrans("0123456789", "٠١٢٣٤٥٦٧٨٩")),
    "bytes": lambda x: str(x).encode(),
    "half typed": lambda x: str(x) if x > 3000 else x,
}


@pytest.mark.parametrize("spelling", NUMBERS)
@pytest.mark.parametrize("mark", ["", "n/a", "#DIV/0!"])
def test_numbers_as_text(spelling, mark):
    pairs = zip(AMOUNTS.tolist(), GAPS, strict=True)
    cells = [mark if gap else NUMBERS[spelling](x) for x, gap in pairs]
    assert_read_as(cells, np.where(GAPS, np.nan, AMOUNTS))


@pytest.mark.parametrize(
    ("cells", "clean"),
    [
        (["1,200", "3,400", "5", "60"], [1200, 3400, 5, 60]),
        (["1.200", "3.400", "5", "60"], [1.2, 3.4, 5, 60]),
        (["1,200", "3,4", "5", "60"], [1.2, 3.4, 5, 60]),
        (["1,200", "0,400", "5", "60"], [1.2, 0.4, 5, 60]),
        (["1.200", "3.400.000", "5", "60"], [1200, 3_400_000, 5, 60]),
        (["1,20,000", "3,400", "5", "60"], [120_000, 3400, 5, 60]),
        (["1200", "3400", "5000", "6000.5"], [1200, 3400, 5000, 6000.5]),
        (["1 year", "3 years", "0", "60 years"], [1, 3, 0, 60]),
    ],
)
def test_the_column_decides_what_a_mark_means(cells, clean):
    assert_read_as(cells * 2, clean * 2)


@pytest.mark.parametrize(
    "units", [("kg", "lb"), ("mW", "MW"), ("Gb", "GB"), ("m", "ms"), ("k", ""), ("$", "€")]
)
def test_two_units_are_never_taken_for_one(units):
    with pytest.warns(UserWarning, match="'c' mixes the units"):
        assert kind([f"{x} {units[i % 2]}" for i, x in enumerate(AMOUNTS)]) != "number"
    few = [f"{x} {units[int(gap)]}" for x, gap in zip(AMOUNTS, GAPS, strict=True)]
    if units[1]:
        with pytest.raises(
            ValueError, match=rf"'c' .*\({units[0]}\).*{units[1]}'".replace("$", ".")
        ):
            fitted([f"{x} {units[0]}" for x in AMOUNTS]).transform(table(few[5:6]))
    with pytest.warns(UserWarning, match="are gaps"):
        found = TableEncoder().fit_transform(table(few))
    assert_allclose(found, TableEncoder().fit_transform(table(np.where(GAPS, np.nan, AMOUNTS))))


def test_two_decimal_marks_are_named():
    with pytest.warns(UserWarning, match="'c' mixes decimal points and decimal commas"):
        fitted([f"{x:.2f}".replace(".", ".,"[i % 2]) for i, x in enumerate(AMOUNTS)])


@pytest.mark.parametrize(
    ("spelling", "clean"),
    [
        *((f, DAYS) for f in ["%Y/%m/%d", "%d/%m/%Y", "%m-%d-%Y", "%d-%b-%Y", "%A, %B %d, %Y"]),
        *((f, TIMES) for f in ["%Y-%m-%dT%H:%M", "%d.%m.%Y %H:%M", "%m/%d/%Y %I:%M %p"]),
        ("%Y-%m", DAYS.dt.to_period("M")),
        ("%Y-%m-%d %H:%M%z", TIMES.dt.tz_localize("UTC").dt.tz_convert("Europe/Paris")),
        ("%Y-%m-%d %H:%M:%S UTC", TIMES.dt.tz_localize("UTC")),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_dates_as_text(spelling, clean):
    cells = clean.dt.strftime(spelling).str.upper()
    assert_read_as(cells.mask(GAPS, "today"), clean.mask(GAPS))


def test_iso_dates_may_differ_in_precision_and_follow_a_typed_fit():
    clean = TIMES.mask(GAPS, DAYS)
    cells = clean.astype(str).str.removesuffix(" 00:00:00")
    assert_read_as(cells, clean)
    assert_array_equal(fitted(clean).transform(table(cells)), fitted(clean).transform(table(clean)))


@pytest.mark.parametrize("format", ["%b %Y", "%B %Y", "%b-%Y", "%m/%Y"])
def test_a_month_without_a_day_is_its_first(format):
    clean = pd.Series(pd.date_range("2018-01-01", periods=30, freq="MS"))
    assert_read_as(clean.dt.strftime(format), clean)


def test_year_first_is_year_month_day():
    clean = DAYS[DAYS.dt.day <= 12]
    assert_read_as(clean.dt.strftime("%Y/%m/%d"), clean)


@pytest.mark.parametrize(
    "cells",
    [
        DAYS[DAYS.dt.day <= 12].dt.strftime("%d/%m/%Y"),
        DAYS.dt.strftime("01.%m.%Y"),
        DAYS.dt.strftime("%m/%d/%y"),
        [*DAYS[::2].dt.strftime("%d/%m/%Y"), *DAYS[1::2].dt.strftime("%m/%d/%Y")],
    ],
    ids=["early days", "first days", "short years", "both orders"],
)
def test_unclear_dates_are_refused_unless_they_are_levels(cells):
    with pytest.raises(ValueError, match=r"'c' has dates .*pd\.to_datetime"):
        fitted(cells)
    assert kind([*cells, *cells], categorical_features=["c"]) == "category"


@pytest.mark.parametrize("later", ["03/25/2021", "20210325", "2021"])
def test_a_changed_date_format_is_refused_with_a_cell(later):
    with pytest.raises(ValueError, match=f"'c' held dates .*'{later}'"):
        fitted(DAYS.astype(str)).transform(table([later, "n/a", "n/a"]))


@pytest.mark.parametrize("hold", [lambda t: t, lambda t: t.astype(object), lambda t: t.astype(str)])
def test_times_with_and_without_a_zone_are_not_mixed(hold):
    naive, zoned = hold(TIMES), hold(TIMES.dt.tz_localize("Asia/Tokyo"))
    for first, later in ((naive, zoned), (zoned, naive), (TIMES, zoned)):
        with pytest.raises(ValueError, match=r"'c' .* time zone"):
            fitted(first).transform(table(later))
    with pytest.raises(ValueError, match=r"'c' .* time zone"):
        fitted(pd.concat([naive, zoned]))


def test_durations_and_times_of_day_as_text():
    spans = pd.Series(pd.to_timedelta(AMOUNTS, unit="min")).dt.round("ms")
    assert_read_as(spans.astype(str), spans)
    assert_read_as([str(span.to_pytimedelta()) for span in spans], spans)
    for spelling in ("%H:%M", "%I:%M:%S %p"):
        assert_read_as(TIMES.dt.strftime(spelling), TIMES.dt.time)


@pytest.mark.parametrize(
    "spelling", ["c{}", "shop {}", "{:03}", "75{:03}", "202103{:02}", "+4420794600{:02}"]
)
def test_codes_are_levels_or_keys(spelling):
    assert kind([spelling.format(i % 60) for i in range(2 * N)]) == "category"
    assert kind([spelling.format(i) for i in range(N)]) == "ignored"


@pytest.mark.parametrize(
    "levels",
    [["March", "May", "July"], ["12-15", "1-3", "4-6"], ["2", "4", "5more"], ["1st", "2nd", "3rd"]],
)
def test_a_few_choices_stay_levels(levels):
    assert set(fitted(levels * 9).get_feature_names_out()) == {f"c={level}" for level in levels}


def test_levels_are_equal_up_to_spaces_case_and_unicode_form():
    spellings = [str.upper, " {}\xa0".format, lambda city: unicodedata.normalize("NFD", city)]
    cells = [spellings[i % 3](city) for i, city in enumerate(CITIES)]
    assert_read_as(cells, CITIES)
    assert len(fitted(pd.Categorical(cells)).source_columns_) == len(set(cells))
    assert fitted(["AA", "Aa", "aa ", "aa"]).get_feature_names_out().tolist() == [
        *("c=AA", "c=Aa", "c=aa")
    ]


@pytest.mark.parametrize(
    ("first", "later"),
    [
        (["01234", "75001", "A"], [1234.0, 75001.0]),
        ([True, False, None], ["TRUE", "false"]),
        (["True", "False", "?"], [True, False]),
        (pd.Categorical([7, 8, 9]), ["7", "8"]),
        (pd.Categorical([250.1, 401.9, 3]), np.float32([250.1, 401.9])),
        (pd.Categorical(np.array([250.1, 401.9, 3], np.float32)), [250.1, 401.9]),
    ],
)
def test_a_level_matches_whether_it_comes_typed_or_as_text(first, later):
    encoder = TableEncoder().fit(pd.concat([table(first)] * 2))
    assert_array_equal(encoder.transform(table(later)), encoder.transform(table(first))[:2])


@pytest.mark.parametrize(("start", "dtype"), [(10**18, np.float64), (10**8, np.float32)])
def test_codes_that_lost_digits_are_refused(start, dtype):
    codes = start + np.arange(N) % 4
    with pytest.raises(ValueError, match=r"'c' .* digits"):
        fitted(codes, categorical_features=[0]).transform(table(codes.astype(dtype)))


def test_an_enum_is_its_value_but_in_an_old_model_its_name():
    City = enum.Enum("City", {f"C{i}": c for i, c in enumerate(sorted(set(CITIES)))}, type=str)
    members = pd.Series(map(City, CITIES), dtype=object)
    assert_read_as(members, CITIES)
    old = LiteralCategory("c", tuple(map(str, City))).read(Cells("c", members.to_numpy()))
    assert_array_equal(old[:, 0], np.unique(CITIES, return_inverse=True)[1])


@pytest.mark.parametrize("half", [" PM", "pm", " p.m."])
@pytest.mark.parametrize("first_hour", [12, 13])
def test_afternoons_are_read_in_any_spelling(half, first_hour):
    clean = DAYS + pd.to_timedelta(60 * first_hour + 7 * np.arange(N), unit="min")
    assert_read_as(clean.dt.strftime("%m/%d/%Y %I:%M") + half, clean)


@pytest.mark.parametrize("spelling", ["%Y-%m-%d %I:%M %p", "%Y-%m-%d, %H:%M"])
def test_a_format_may_only_start_like_iso(spelling):
    assert_read_as(TIMES.dt.strftime(spelling), TIMES)


def test_an_offset_may_be_whole_hours():
    assert_read_as(TIMES.dt.strftime("%Y-%m-%d %H:%M +02"), TIMES.dt.tz_localize("Etc/GMT-2"))


def test_milli_is_not_mega_in_a_longer_unit():
    with pytest.warns(UserWarning, match="'c' mixes the units"):
        assert kind([f"{x} {'mM'[i % 2]}Wh" for i, x in enumerate(AMOUNTS)]) != "number"


def test_a_zero_in_another_unit_is_not_read():
    with pytest.raises(ValueError, match=r"'c' .*'0 °F'"):
        fitted([f"{x} °C" for x in AMOUNTS]).transform(table(["0 °F"]))


def test_a_raised_digit_is_no_part_of_a_number():
    assert_read_as([*map(str, AMOUNTS), "10³", "12.5¹"], [*AMOUNTS, np.nan, np.nan])


def test_typed_numbers_do_not_take_the_unit_of_text_beside_them():
    with pytest.warns(UserWarning, match="'c' mixes the units"):
        found = TableEncoder().fit_transform(table([*AMOUNTS, "1.2k", "3.4k"]))
    assert_allclose(found, TableEncoder().fit_transform(table([*AMOUNTS, np.nan, np.nan])))
    with pytest.raises(ValueError, match="'c' mixes numbers and text"):
        fitted([900, 850, *(f"{x}k" for x in AMOUNTS)])


def test_a_stopwatch_leaves_out_an_hour_of_zero():
    spans = pd.Series(pd.to_timedelta(2000 + 37 * np.arange(N), unit="s"))
    assert_read_as([str(span.to_pytimedelta()).removeprefix("0:") for span in spans], spans)


def test_rare_types_are_read():
    whole, dates = np.arange(N) ** 2, DAYS.to_numpy("M8[ns]")[:, None]
    views = pa.table({"c": pa.array(CITIES, pa.string_view())})
    for X, clean in [
        (pl.DataFrame({"c": whole}).cast(pl.Int128), whole),
        (views.to_pandas(types_mapper=pd.ArrowDtype), CITIES),
        (np.ma.array(dates, mask=GAPS[:, None]), DAYS.mask(GAPS)),
        (table(pd.to_timedelta(whole, unit="ns")), whole),
    ]:
        assert_allclose(*map(TableEncoder().fit_transform, (X, table(clean))), atol=1e-9)


def test_names_of_features_are_distinct():
    X = pd.DataFrame({"a": [1, None, 2], "a missing": [0, 1, 0], "a missing (2)": [0, 1, 1]})
    names = TableEncoder().fit(X).get_feature_names_out().tolist()
    assert names == ["a", "a missing", "a missing (3)", "a missing (2)"]


@pytest.mark.parametrize("seed", range(3))
def test_every_reader_of_a_csv_file_gives_the_same_in_any_row_order(seed):
    rng = np.random.default_rng(seed)
    columns = {
        "number": AMOUNTS,
        "price": [NUMBERS["dollars"](x) for x in AMOUNTS.tolist()],
        "day": DAYS.dt.strftime(["%Y-%m-%d", "%d.%m.%Y"][seed % 2]),
        "city": CITIES,
        "note": [" ".join(rng.choice(CITIES, 5)) for _ in range(N)],
        "mail": [f"u{i}@example.org" for i in range(N)],
        "empty": None,
    }
    frame = pd.DataFrame(columns).mask(rng.random((N, 7)) < 0.05)
    text, shuffled = (
        f.to_csv(index=False).encode() for f in (frame, frame.iloc[rng.permutation(N)])
    )
    expected = TableEncoder().fit_transform(frame)
    for read in (
        pd.read_csv,
        pl.read_csv,
        pyarrow.csv.read_csv,
        lambda file: list(csv.reader(io.TextIOWrapper(file, "utf-8")))[1:],
    ):
        encoder = TableEncoder().fit(read(io.BytesIO(shuffled)))
        kinds = ["number", "number", "date", "category", "text", "ignored", "ignored"]
        assert encoder.column_kinds_.tolist() == kinds
        assert_allclose(encoder.transform(read(io.BytesIO(text))), expected, atol=1e-9)


def test_the_package_opens_and_reads_other_text_without_pandas():
    code = """
import sys
class Finder:
    def find_spec(name, path, target=None):
        if name == "pandas":
            raise ModuleNotFoundError(name)
sys.meta_path.insert(0, Finder)
import sklearn_ck
X = [[f"{i} kg", f"shop {i % 3}", "very " * i + "good"] for i in range(9)]
print(*sklearn_ck.TableEncoder().fit(X).column_kinds_)
"""
    done = subprocess.run([sys.executable, "-c", code], stdout=subprocess.PIPE, check=True)
    assert done.stdout.split() == [b"number", b"category", b"text"]
