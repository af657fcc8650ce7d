"""Reads the fields of a saved recording, none of which can be trusted."""

import reprlib
from typing import Any


class RecordingError(ValueError):
    """A file is no recording that this version can read."""


def is_count(value: object) -> bool:
    return type(value) is int and 0 <= value < 2**64


def field(record: object, name: str, kind: type, optional: bool = False) -> Any:
    if not isinstance(record, dict) or name not in record:
        raise RecordingError(f"'{name}' is missing")
    value = record[name]
    if (is_count(value) if kind is int else type(value) is kind) or (optional and value is None):
        return value
    raise RecordingError(f"'{name}' cannot be {reprlib.repr(value)}")
