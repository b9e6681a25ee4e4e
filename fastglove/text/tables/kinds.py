"""Telling a table from text, and one kind of table from another."""

import os
import re
from collections.abc import Iterator

from fastglove._runtime.errors import InputError
from fastglove._runtime.resources import Resources
from fastglove._runtime.words import listed
from fastglove.text.tables.cells import Room
from fastglove.text.tables.delimited import Delimited
from fastglove.text.tables.json_rows import json_rows
from fastglove.text.tables.layout import Given
from fastglove.text.tables.parquet import parquet_file

_NAMED = re.compile(r"\.(csv|tsv|jsonl|ndjson|json|parquet)(\.(gz|bz2|xz|zst))?$", re.IGNORECASE)
_KINDS = {"csv": "csv", "tsv": "csv", "jsonl": "json", "ndjson": "json", "parquet": "parquet"}
_JSON_START = re.compile(rb'(\xef\xbb\xbf)?\s*(\[\s*)?\{\s*"[^"\n]*"\s*:')
_BYTES_JUDGED = 4096


def table_kind(name: str, start: bytes) -> str | None:
    """ "parquet", "json" or "csv", by a file's start or else by its name; None for plain text."""
    if start.startswith(b"PAR1\x15"):
        return "parquet"
    suffix = _suffix(name)
    is_json = suffix == "json" or _JSON_START.match(start[:_BYTES_JUDGED])
    return "json" if is_json else _KINDS.get(suffix)


def table_given_as_text(name: str, start: bytes) -> str | None:
    """Its kind, if it has rows. A lone JSON object has none, nor has a log that begins with one."""
    if (kind := table_kind(name, start)) != "json" or _suffix(name) in _KINDS:
        return kind
    if not (found := _JSON_START.match(start[:_BYTES_JUDGED])):
        return None
    first, *later = filter(bytes.strip, start[:_BYTES_JUDGED].splitlines())
    if found[2]:  # an array
        return None if later and first.rstrip().endswith(b"]") else kind
    is_lone = _suffix(name) == "json" and first.endswith(b"}") and not later
    return None if is_lone or not all(line.startswith(b"{") for line in later) else kind


def may_be_other(name: str) -> bool:
    """Whether it has a suffix, and not one that only tables have."""
    return bool(os.path.splitext(name)[1]) and _suffix(name) not in _KINDS


def _suffix(name: str) -> str:
    return found[1].lower() if (found := _NAMED.search(name)) else ""


def needs_column(name: str, kind: str, blocks: Iterator[bytes]) -> InputError:
    room, advice = Room(Resources.resolve()), ""
    if kind == "parquet":
        with parquet_file(blocks, name, room) as (file, _):
            headings = file.schema_arrow.names
    elif kind == "json":
        headings = list(next(json_rows(blocks, name, room), (0, {}))[1])
    else:
        headings = Delimited(blocks, name, Given(), room).layout().headings
        advice = "; if each line is a basket, use --baskets or Corpus.from_baskets"
    return InputError(
        f"{name} is a table, with the columns {listed(headings)}: name the one that holds the "
        f"text, with --column or Corpus.from_table{advice}"
    )
