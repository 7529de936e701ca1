"""Dataclasses of plain values as table rows: a column for each field, nested ones flattened."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import is_dataclass
from types import NoneType
from typing import Any, Literal, TypeVar, get_args, get_origin, get_type_hints

import pyarrow as pa

T = TypeVar("T")

_TYPES = {bool: pa.bool_(), int: pa.int64(), float: pa.float64(), str: pa.string()}
# Columns that are not called as their fields are.
_NAMES = {"rate": "step"}


def plain_type(hint: Any) -> type:
    """The type of a hint's values, seeing through `Literal` and `| None`."""
    if get_origin(hint) is Literal:
        return type(get_args(hint)[0])
    if NoneType in get_args(hint):
        return plain_type(get_args(hint)[0])
    return hint


def column_types(cls: type) -> dict[str, pa.DataType]:
    columns: dict[str, pa.DataType] = {}
    for name, hint in get_type_hints(cls).items():
        nested = isinstance(hint, type) and is_dataclass(hint)
        columns |= (
            column_types(hint) if nested else {_NAMES.get(name, name): _TYPES[plain_type(hint)]}
        )
    return columns


def to_columns(cls: type, values: Sequence[Any]) -> dict[str, list[Any]]:
    columns: dict[str, list[Any]] = {}
    for name, hint in get_type_hints(cls).items():
        column = [getattr(value, name) for value in values]
        nested = isinstance(hint, type) and is_dataclass(hint)
        columns |= to_columns(hint, column) if nested else {_NAMES.get(name, name): column}
    return columns


def from_rows(cls: type[T], rows: Sequence[Mapping[str, Any]]) -> list[T]:
    """A field that is newer than the file, and so has no column, takes its default."""
    columns: dict[str, list[Any]] = {}
    for name, hint in get_type_hints(cls).items():
        if isinstance(hint, type) and is_dataclass(hint):
            columns[name] = from_rows(hint, rows)
        elif rows and _NAMES.get(name, name) in rows[0]:
            columns[name] = [row[_NAMES.get(name, name)] for row in rows]
    return [cls(**{name: columns[name][i] for name in columns}) for i in range(len(rows))]
