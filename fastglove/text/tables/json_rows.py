"""Reading JSON objects: one on each line, or an array of them."""

import json
import re
from collections.abc import Iterator, Sequence
from itertools import chain
from typing import Any

from fastglove._runtime.errors import InputError
from fastglove._runtime.words import listed
from fastglove.text.tables.cells import ColumnError, Columns, Room, arrow, name_of

_ROWS_TO_FIND_KEYS = 100_000
_BETWEEN_OBJECTS = re.compile(r"[\s,\[\]\ufeff]*")
_BYTES_PER_CHARACTER = 24  # of an object that has been parsed
_LONGEST_LITERAL = 12  # a pair of escapes, which the end of a block may cut


def read_json(
    text: Iterator[bytes], name: str, wanted: Sequence[Any], size: int, room: Room, errors: str
) -> Iterator[Columns]:
    pa, filled, keys, unseen = arrow(), 0, dict[str, None](), list(wanted)
    cells: list[list[bytes | None]] = [[] for _ in wanted]
    end = 0, dict[str, Any]()
    for count, (line, row) in enumerate(chain(json_rows(text, name, room), [end])):
        if unseen:
            keys |= dict.fromkeys(row if len(keys) < 1000 else ())
            unseen = [key for key in unseen if _value(row, key, row) is row]
            if unseen and keys and (None in unseen or not line or count > _ROWS_TO_FIND_KEYS):
                raise ColumnError(f"{name} has no column {unseen[0]!r}; it has {listed([*keys])}")
        for key, found in zip(wanted, cells if line else (), strict=False):
            try:
                found.append(name_of(row[key] if key in row else _value(row, key, None), errors))
            except ValueError as error:
                raise InputError(f"{name}, line {line:,}: {key!r} {error}") from error
            filled += 60 + len(found[-1] or "")
        if filled >= size or not line:
            yield [pa.array(found, pa.large_binary()).view(pa.large_string()) for found in cells]
            cells, filled = [[] for _ in wanted], 0


def _value(row: Any, key: Any, absent: Any) -> Any:
    for part in [key] if key in row else str(key).split("."):
        if not (isinstance(row, dict) and part in row):
            return absent
        row = row[part]
    return row


def json_rows(blocks: Iterator[bytes], name: str, room: Room) -> Iterator[tuple[int, Any]]:
    """Each object, with the line on which it begins."""
    parse, skip = json.JSONDecoder(strict=False).raw_decode, _BETWEEN_OBJECTS.match
    parts, line, depth, waiting, tried = list[str](), 1, 0, 0, 0
    for block in chain(blocks, [None]):
        parts.append((block or b"").decode())
        waiting += len(parts[-1])
        if block is not None and waiting < 1.5 * tried:  # or a long one is parsed over and over
            continue
        text, at, counted = "".join(parts), 0, 0
        while True:
            gap = skip(text, at)[0]  # type: ignore[index]
            depth += gap != "\n" and gap.count("[") - gap.count("]")
            at += len(gap)
            line, counted = line + text.count("\n", counted, at), at
            if at == len(text):
                break
            try:
                row, at = parse(text, at)
            except (ValueError, RecursionError) as error:
                is_near_end = getattr(error, "pos", 0) >= len(text) - _LONGEST_LITERAL
                if block is not None and (is_near_end or str(error).startswith("Unterminated")):
                    break
                row = None
            if not isinstance(row, dict):
                start = text[counted : counted + 40].partition("\n")[0]
                raise InputError(f"{name}, line {line:,}: expected a JSON object, not {start!r}")
            yield line, row
        parts = [text[at:]]
        waiting = tried = len(parts[0])
        what = f"{name}, line {line:,}, whose object has not ended after {tried:,} characters,"
        room.require(tried * _BYTES_PER_CHARACTER, what, "write an object for each row")
    if depth:
        raise InputError(f"{name} is cut short: its array is never closed")
