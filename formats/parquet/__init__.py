"""Societies and grammars as Parquet. docs/societies.md lists the tables."""

from grammarlab.formats.parquet.reader import read_parquet
from grammarlab.formats.parquet.writer import write_parquet

__all__ = ["read_parquet", "write_parquet"]
