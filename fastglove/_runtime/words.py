"""What counts as a word, a document and a list of them: one rule for counting and for queries."""

import re
import unicodedata
from collections.abc import Iterable, Iterator, Mapping, Sequence
from numbers import Integral
from typing import Any

from fastglove._runtime.errors import InputError

BYTE_ORDER_MARK = "\ufeff"
# Soft hyphens, word joiners and direction marks: two words that differ by these look the same.
INVISIBLE = "\xad\u061c\u200e\u200f\u202a\u202b\u202c\u202d\u202e\u2060\u2066\u2067\u2068\u2069"
_INVISIBLE = re.compile(f"[{INVISIBLE}{BYTE_ORDER_MARK}]")
OTHER_APOSTROPHES = "‘´＇ʼ"  # within a word; elsewhere they are quotes, or a letter
_APOSTROPHE = re.compile(rf"’|(?<=\w)[{OTHER_APOSTROPHES}](?=\w)")
_JOINERS = re.compile("[\u034f\u200b-\u200d\ufe00-\ufe0f]+")  # and selectors of glyphs
_SEPARATOR, _BREAK = re.compile("[ \t\r\n]"), re.compile("[\t\r\n]")

Words = str | int | Iterable[str | int]


def normalize(token: str, lowercase: bool, typography: bool = True) -> str:
    """Composed (NFC), without invisible marks; on request, in lower case and plainly typed."""
    if token.isascii():
        return token.lower() if lowercase else token
    token = _INVISIBLE.sub("", token)
    if not typography:
        token = _APOSTROPHE.sub("'", _JOINERS.sub(_if_meant, token))
        token = token.replace("\u2010", "-").replace("\u2011", "-")
    if lowercase:  # Python lowers the Turkish İ to an i with a second dot
        token = token.lower().replace("i\u0307", "i")
    return unicodedata.normalize("NFC", token)


def _if_meant(joiners: re.Match[str]) -> str:
    """They shape the letters within words of Arabic and Indic scripts, and they join emoji. At the
    end of a word, only one after a virama does anything: it makes a chillu in Malayalam."""
    token, (start, end) = joiners.string, joiners.span()
    before = token[start - 1] if start else " "
    if end == len(token) or unicodedata.category(token[end]).startswith("P"):
        return "\u200d" * (joiners[0] == "\u200d" and unicodedata.combining(before) == 9)
    is_shaped = "\u0600" <= before < "\u1c50" or unicodedata.category(before) in ("So", "Sk")
    return joiners[0] if is_shaped else ""


def as_word(token: object) -> str:
    """A str is a word, and a whole number stands for its digits."""
    if isinstance(token, str):
        return token
    if isinstance(token, Integral) and not isinstance(token, bool):
        return str(int(token))
    raise InputError(f"a word must be a str or a whole number, not the {describe(token)}")


def as_items(items: Any, what: str) -> Iterable[Any]:
    """`items`, unless looping over them would give letters, keys or headings by mistake."""
    if isinstance(items, Mapping) or hasattr(items, "columns") or hasattr(items, "column_names"):
        raise InputError(
            f"expected {what}, not a {type(items).__name__}: give one of its columns, as in "
            'Corpus.from_table(table, text="text") or Corpus.from_texts(r["text"] for r in rows)'
        )
    is_iterable = hasattr(items, "__iter__") and getattr(items, "ndim", 1) != 0
    if isinstance(items, str | bytes | bytearray) or not is_iterable:
        raise InputError(f"expected {what}, not the {describe(items)}")
    if hasattr(items, "to_pylist"):  # an Arrow column's own items are boxes
        return _ArrowItems(items)
    # A set's order changes from one process to the next.
    listed: Iterable[Any] = sorted(items, key=str) if isinstance(items, set | frozenset) else items
    return listed


def as_words(words: Words) -> list[str]:
    several = [words] if isinstance(words, str) or not isinstance(words, Iterable) else words
    return list(map(as_word, as_items(several, "a list of words")))


class _ArrowItems:
    def __init__(self, column: Any) -> None:
        self._column = column

    def __len__(self) -> int:
        return len(self._column)

    def __iter__(self) -> Iterator[Any]:
        for start in range(0, len(self._column), 1024):
            yield from self._column[start : start + 1024].to_pylist()


def is_missing(cell: object) -> bool:
    """Whether it is what a data frame has in an empty cell: None, NaN or pandas' NA."""
    return (
        cell is None
        or (isinstance(cell, float) and cell != cell)
        or type(cell).__name__ == "NAType"
    )


def describe(value: object) -> str:
    return f"{type(value).__name__} {value!r:.40}"


def plural(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def listed(names: Sequence[Any], most: int = 20) -> str:
    more = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(f"{name!r:.40}" for name in names[:most]) + more or "none"


def first_unwritable(words: list[str], spaces_fit: bool = False) -> str | None:
    """A word that a file of lines and fields cannot hold, if there is one."""
    separator = _BREAK if spaces_fit else _SEPARATOR
    if separator.search("".join(words)) or "" in words:
        return next(word for word in words if not word or separator.search(word))
    return None


def printable(text: str) -> str:
    """`text` with control characters spelled out, so that a word cannot drive a terminal."""
    return "".join(char if char.isprintable() else ascii(char)[1:-1] for char in text)


def aligned(rows: Iterable[Iterable[str]], left: int) -> str:
    """A table whose first `left` columns are set to the left, and the others to the right."""
    cells = [list(map(printable, row)) for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    formats = [f"{'<' if n < left else '>'}{width}" for n, width in enumerate(widths)]
    return "\n".join("  ".join(map(format, row, formats, strict=True)).rstrip() for row in cells)
