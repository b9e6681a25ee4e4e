"""What every table shares: finding a column, naming a cell, and the memory for reading."""

import re
from collections.abc import Sequence
from datetime import timedelta
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fastglove._runtime.errors import InputError, import_extra
from fastglove._runtime.resources import Resources
from fastglove._runtime.words import is_missing, listed
from fastglove.memory import Share

_HALF_CHARACTER = re.compile("[\ud800-\udfff]")

Columns = list[Any]  # Arrow arrays of one length


class ColumnError(InputError):
    """A table lacks a column, or its columns cannot be told apart."""


def arrow(module: str = "") -> Any:
    return import_extra(f"pyarrow{module}", "tables")


class Room(NamedTuple):
    """What each of several `readers` may hold."""

    resources: Resources
    readers: int = 1

    @property
    def size(self) -> int:
        return self.resources.share(Share.ROWS) // self.readers

    def require(self, size: int, what: str, remedy: str) -> None:
        remedy = f"lower threads, or {remedy}" if self.readers > 1 else remedy
        self.resources.require(int(size * self.readers / Share.ROWS), what, remedy)


def find_column(wanted: Any, headings: Sequence[Any], name: str, advice: str = "") -> int:
    """Where it is. Case and surrounding spaces matter only if they have to."""
    if wanted is None:
        raise InputError(
            f"name the column of {name} that holds the text; it has {listed(headings)}{advice}"
        )
    places = [n for n, heading in enumerate(headings) if heading == wanted]
    places = places or [n for n, each in enumerate(headings) if folded(each) == folded(wanted)]
    if len(places) != 1:
        problem = "more than one" if places else "no"
        raise ColumnError(
            f"{name} has {problem} column {wanted!r}; it has {listed(headings)}{advice}"
        )
    return places[0]


def find_nested(wanted: Any, headings: Sequence[Any], name: str) -> list[Any]:
    """A column's heading, and then the fields within it that "user.name" leads through."""
    top, *fields = str(wanted).split(".")
    if fields and top in headings and folded(wanted) not in map(folded, headings):
        return [top, *fields]
    return [headings[find_column(wanted, headings, name)]]


def field_of(column: Any, path: list[Any], name: str) -> Any:
    for field in path[1:]:
        fields = [each.name for each in column.type] if arrow().types.is_struct(column.type) else []
        place = find_column(field, fields, f"{name}: {path[0]!r}")
        column = column.flatten()[place]
    return column


def folded(heading: object) -> str:
    return " ".join(str(heading).casefold().split())


def name_of(value: Any, errors: str) -> bytes | None:
    """A cell as Python prints it, in every format; a ValueError says why it cannot be."""
    if not isinstance(value, str):
        if isinstance(value, list | dict | set | np.ndarray):
            kind = type(value).__name__
            raise ValueError(f"is a {kind}, not text; for lists of tokens, use Corpus.from_tokens")
        if is_missing(value) or value != value:
            return None
        if isinstance(value, float | np.floating) and float(value).is_integer():
            value = int(value)  # a frame holds whole numbers as floats once one is missing
        elif isinstance(value, timedelta):  # pandas prints its own kind in another way
            value = timedelta(value.days, value.seconds, value.microseconds)
        value = value.decode(errors="surrogateescape") if isinstance(value, bytes) else str(value)
    try:
        return str.encode(value)
    except UnicodeEncodeError as error:
        if errors == "strict":
            raise ValueError(
                'holds half a character or a bad byte; errors="replace" reads on'
            ) from error
        return _HALF_CHARACTER.sub("\ufffd" * (errors == "replace"), value).encode()


def names_of(values: Any, errors: str) -> Any:
    return arrow().array([name_of(value, errors) for value in values], arrow().large_string())


def as_text(column: Any, errors: str) -> Any:
    """`name_of` each cell. Arrow does it where it would spell them alike."""
    pa, kind = arrow(), column.type
    if pa.types.is_dictionary(kind):
        return as_text(column.dictionary_decode(), errors)
    if pa.types.is_floating(kind):
        numbers = column.to_numpy(zero_copy_only=False)
        if ((np.abs(numbers) < 2**63) & (np.floor(numbers) == numbers) | np.isnan(numbers)).all():
            whole = pa.array(np.nan_to_num(numbers).astype(np.int64), mask=np.isnan(numbers))
            return whole.cast(pa.large_string())
        return names_of(numbers, errors)
    if pa.types.is_integer(kind) or str(kind) in ("string", "large_string", "string_view"):
        text = column.cast(pa.large_string())
        try:
            text.validate(full=True)
        except pa.ArrowInvalid:
            return names_of(text.cast(pa.large_binary()).to_pylist(), errors)
        return text
    is_pandas = getattr(kind, "extension_name", "").startswith("pandas.")
    return names_of(column.to_pandas() if is_pandas else column.to_pylist(), errors)


def are_filled(texts: Any) -> Any:
    compute = arrow(".compute")
    if str(texts.type) not in ("string", "large_string"):
        return compute.invert(compute.is_null(texts, nan_is_null=True))
    is_blank = compute.or_(
        compute.equal(compute.binary_length(texts), 0), compute.utf8_is_space(texts)
    )
    return compute.invert(is_blank).fill_null(False)


def matches(texts: Any, pattern: str) -> NDArray[np.bool_]:
    return np.asarray(arrow(".compute").match_substring_regex(texts, pattern))


def glued(cells: Any, ends: Any) -> bytes:
    """The bytes of each cell, followed by its end."""
    pa, kind = arrow(), arrow().large_binary()
    ends = pa.scalar(ends, kind) if isinstance(ends, bytes) else ends
    result = arrow(".compute").binary_join_element_wise(
        cells.cast(kind), ends, pa.scalar(b"", kind)
    )
    _, offsets, data = result.buffers()
    size = int(np.frombuffer(offsets, np.int64)[len(result)]) if len(result) else 0
    return data[:size].to_pybytes() if size else b""
