"""Dates as text. pandas guesses their format and parses them, and is imported only for that."""

from __future__ import annotations

import re
import warnings

import numpy as np

from ..._base.types import Array
from ..reading import to_seconds

#: pandas is asked about so many cells. It cannot guess from every one.
N_GUESSES = 20

ISO = "%Y-%m-%d"
_ISO_FORMATS = re.compile(ISO + r"(?:[T ]%H(?::?%M)?(?::?%S)?(?:\.%f)? ?(?:%z|Z)?)?")

_DATE_LIKE = re.compile(
    r"""
    (?! \d*[.,]?\d* $ )                           # Digits alone are no date, nor is a decimal,
    (?! (?!1[6-9]|2[0-2]) \d{4}\W\d\d? $ )        # nor a part's number, such as 4711-03.
    (?: \d+\D+\d | .* (?<![a-z]) (?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec) )
    """,
    re.VERBOSE | re.IGNORECASE,
)
_MONTH_AND_YEAR = re.compile(r"\w+\W(?:19|20)\d\d")
_HALF_OF_DAY = re.compile(r"(?<=[\d ])([ap])\.?m\b\.?", re.IGNORECASE)
_ZONE = re.compile(r"\d(?::|T\d)\d\d.*(?:Z|UTC|GMT|[-+]\d\d:?(?:\d\d)?)\b")


def is_date_like(text: str) -> bool:
    """Return whether it is worth asking pandas."""
    return bool(_DATE_LIKE.match(text))


def has_zone(text: str) -> bool:
    """Return whether a date's time of day is followed by a zone or an offset."""
    return bool(_ZONE.search(text))


def guess_formats(texts: list[str]) -> list[str]:
    """Return the formats of some of the texts. Year first is always year, month, day."""
    from pandas.tseries.api import guess_datetime_format

    some = texts[:: max(len(texts) // N_GUESSES, 1)]
    halves = ("AM", "PM")  # pandas knows only these spellings, and each only at some hours.
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # That a cell can only be read the other way round.
        found = {
            guess_datetime_format(spelling, dayfirst=day_first)
            for text in some
            for cased in (text, text.title())
            for spelling in {_HALF_OF_DAY.sub(half, cased) for half in halves}
            for day_first in (False, True)
        }
        # pandas guesses a month without a day, as in Jan 2018, once it is given one.
        months = (f"28 {text.title()}" for text in some if _MONTH_AND_YEAR.fullmatch(text))
        found |= {(guess_datetime_format(day, dayfirst=True) or "")[3:] for day in months}
    return sorted(f for f in found if f and "%Y" in f and not re.match("%Y.*%d.*%m", f))


def with_day_and_month_swapped(format: str) -> str | None:
    """Return the other way to read a format, if there is one."""
    if format.startswith("%Y") or "%d" not in format or "%m" not in format:
        return None
    return re.sub("%[dm]", lambda found: "%m" if found[0] == "%d" else "%d", format)


def parse_dates(texts: list[str], format: str) -> Array:
    """Return the seconds since 1970 in UTC, or NaN. In ISO 8601, cells may differ in precision."""
    import pandas as pd

    format = "ISO8601" if _ISO_FORMATS.fullmatch(format) else format
    if "%p" in format:
        texts = [_HALF_OF_DAY.sub(r"\1m", text) for text in texts]
    cells = np.array([None if text.isdecimal() else text for text in texts], object)
    times = pd.to_datetime(cells, format=format, errors="coerce", utc=True, cache=False)
    return to_seconds(times.tz_localize(None).to_numpy())


def share_read_cell_by_cell(texts: list[str]) -> float:
    """Return the share of some of the texts that are dates in any format."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # Of unknown zones.
        seconds = parse_dates(texts[:: max(len(texts) // (10 * N_GUESSES), 1)], "mixed")
    return float(np.mean(~np.isnan(seconds)))
