"""Fitted state as plain data, so that a pickle names no private class.

A record is a dataclass that is stored as a dictionary of its fields, under a tag. Its class may
move or be renamed freely. Only a new tag or new fields call for a new format.
"""

from dataclasses import fields
from typing import Any

from .formats import State, Versioned

_TAG = "record"
_CLASSES: dict[str, type] = {}
_TAGS: dict[type, str] = {}


class Record:
    """The base of dataclasses that are stored: ``class Line(Record, tag="line")``."""

    def __init_subclass__(cls, tag: str | None = None) -> None:
        if tag is not None:
            _CLASSES[tag], _TAGS[cls] = cls, tag


class StoresRecords(Versioned):
    """Mixin for an estimator whose private attributes are records."""

    def __getstate__(self) -> State:
        state, done = super().__getstate__(), dict[int, Any]()
        return state | {key: to_plain(v, done) for key, v in state.items() if isinstance(v, Record)}

    def __setstate__(self, state: State) -> None:
        done = dict[int, Any]()
        private = {key: from_plain(v, done) for key, v in state.items() if key.startswith("_")}
        super().__setstate__(state | private)


def to_plain(value: Any, done: dict[int, Any]) -> Any:
    """Replace records by dictionaries. What is `done` already is shared, and not copied."""
    if type(value) in (list, tuple):
        return type(value)(to_plain(item, done) for item in value)
    if not isinstance(value, Record):
        return value
    if id(value) not in done:
        names = [field.name for field in fields(value)]  # type: ignore[arg-type]
        items = {name: to_plain(getattr(value, name), done) for name in names}
        done[id(value)] = {_TAG: _TAGS[type(value)], **items}
    return done[id(value)]


def from_plain(value: Any, done: dict[int, Any]) -> Any:
    """Undo `to_plain`."""
    if type(value) in (list, tuple):
        return type(value)(from_plain(item, done) for item in value)
    if not isinstance(value, dict):
        return value
    if id(value) not in done:
        items = {name: from_plain(item, done) for name, item in value.items()}
        done[id(value)] = _CLASSES[items.pop(_TAG)](**items)
    return done[id(value)]
