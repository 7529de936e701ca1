"""Several tables in one Parquet file, sealed with a format version and a digest.

The column `kind` names a row's table. Each table has row groups of its own, so that reading one
touches only its columns.

The seal is an entry in the footer's metadata. Its digest is the SHA-256 of all the file's other
bytes: page checksums leave out the page headers and the footer. Later formats must keep the seal
as it is, so that this version can tell a newer file from a damaged one.
"""

from __future__ import annotations

import hashlib
import re
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from grammarlab.errors import InputError

FORMAT = 3

# A table's kind, and its columns by name: lists, arrays, or one value for all rows.
Part = tuple[str, Mapping[str, Any]]

_SEAL = re.compile(rb"grammarlab format ([0-9]{1,9}) sha256 ([0-9a-f]{64})")
_REMEDY = "use the file as grammarlab wrote it, or run the command that wrote it again"


def write_tables(columns: Mapping[str, pa.DataType], parts: Iterable[Part]) -> bytes:
    """The parts in order. Of `columns`, those that a part does not give are null in its rows."""
    schema = pa.schema({"kind": pa.string(), **columns})
    sink = pa.BufferOutputStream()
    with pq.ParquetWriter(
        sink,
        schema,
        compression="zstd",
        use_dictionary=["kind", "voice", "agent", "count"],
        column_encoding={"rule_id": "DELTA_BINARY_PACKED"},
        write_statistics=["kind", "agent"],
        write_page_checksum=True,
        store_schema=False,
    ) as writer:
        for kind, given in parts:
            table = _table(schema, {"kind": kind, **given})
            if len(table):
                writer.write_table(table)
        writer.add_key_value_metadata({"grammarlab": f"grammarlab format {FORMAT} sha256 {0:064}"})
    data = bytearray(sink.getvalue())
    start, end = _seals(data)[-1].span(2)
    data[start:end] = _digest(data, start, end)
    return bytes(data)


def _table(schema: pa.Schema, given: Mapping[str, Any]) -> pa.Table:
    size = max(len(values) for values in given.values() if not isinstance(values, str | int))
    arrays = []
    for field in schema:
        values = given.get(field.name)
        if values is None:
            arrays.append(pa.nulls(size, field.type))
        elif isinstance(values, str | int):
            arrays.append(pa.repeat(pa.scalar(values, field.type), size))
        else:
            arrays.append(pa.array(values, field.type))
    return pa.table(arrays, schema=schema)


class Tables:
    """The tables of a file, once its seal has been checked."""

    def __init__(self, data: bytes, source: str) -> None:
        self.format = _check_seal(data, source)
        self._file = pq.ParquetFile(pa.BufferReader(data), page_checksum_verification=True)
        self.columns: list[str] = self._file.schema_arrow.names
        self._groups: dict[str, list[int]] = {}
        for group in range(self._file.num_row_groups):
            kind = self._file.metadata.row_group(group).column(0).statistics.min
            self._groups.setdefault(kind, []).append(group)

    def read(self, kind: str, *columns: str) -> pa.Table:
        """Those of the columns that the file has."""
        known = [name for name in columns if name in self.columns]
        return self._file.read_row_groups(self._groups.get(kind, []), known, use_threads=False)

    def values(self, kind: str, column: str) -> list[Any]:
        return self.read(kind, column)[column].to_pylist()

    def stream(self, kind: str, column: str) -> Iterator[Any]:
        """`values`, a row group at a time."""
        for group in self._groups.get(kind, []):
            yield from self._file.read_row_group(group, [column], use_threads=False)[0].to_pylist()

    def pairs(self, kind: str, first: str, second: str) -> list[tuple[Any, Any]]:
        return list(zip(self.values(kind, first), self.values(kind, second), strict=True))

    def rows(self, kind: str) -> list[dict[str, Any]]:
        return self.read(kind, *self.columns).to_pylist()


def _seals(data: bytes | bytearray) -> list[re.Match[bytes]]:
    footer = len(data) - 8 - int.from_bytes(data[-8:-4], "little")
    return list(_SEAL.finditer(data, max(footer, 0)))


def _digest(data: bytes | bytearray, start: int, end: int) -> bytes:
    digest = hashlib.sha256(memoryview(data)[:start])
    digest.update(data[end:])
    return digest.hexdigest().encode()


def _check_seal(data: bytes, source: str) -> int:
    """The file's format."""
    if data.endswith(b"PAR1\r\n"):
        message = (
            "this Parquet file was passed on as text, as PowerShell's | does; write it with -o"
        )
        raise InputError(message, source)
    if len(data) < 12 or not data.endswith(b"PAR1"):
        raise InputError(f"this Parquet file is cut short or damaged; {_REMEDY}", source)
    seals = _seals(data)
    if not seals:
        raise InputError(
            "this Parquet file lacks grammarlab's seal: it is damaged, or another program such "
            f"as pandas or DuckDB wrote it; {_REMEDY}",
            source,
        )
    seal = seals[-1]
    if _digest(data, *seal.span(2)) != seal[2]:
        raise InputError(
            "this Parquet file does not match its digest: it is damaged, or another program such "
            f"as pandas or DuckDB rewrote it; {_REMEDY}",
            source,
        )
    if int(seal[1]) > FORMAT:
        raise InputError(
            f"this Parquet file has format {int(seal[1])}, newer than the {FORMAT} that this "
            "grammarlab reads; upgrade grammarlab",
            source,
        )
    return int(seal[1])
