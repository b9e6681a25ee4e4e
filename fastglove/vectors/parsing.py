"""Reading GloVe and word2vec files."""

import re
import struct
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import closing
from functools import partial
from itertools import chain
from typing import NamedTuple

import numpy as np

from fastglove._io.archives import read_bytes
from fastglove._io.decoding import check_encoding, decode, is_binary, wrong_encoding
from fastglove._io.inputs import display_name
from fastglove._native.numbers import parse_rows
from fastglove._runtime.buffers import Floats, allocate
from fastglove._runtime.errors import InputError, warn
from fastglove._runtime.resources import StrPath, resolve_threads
from fastglove._runtime.threads import Workers

_HEADER = re.compile(rb"\s*(\d{1,18})[ \t]+(\d{1,9})[ \t]*(?:\r?\n|\Z)")
_NUMBER = re.compile(rb"[-+]?((\d+\.?\d*|\.\d+)(e[-+]?\d+)?|nan|inf)", re.IGNORECASE)
_SPARE_NUMBER = re.compile(r"[ \t][-+]?\d*\.\d+(e[-+]?\d+)?$", re.IGNORECASE)
_FRACTIONS = re.compile(rb"(-?\d+(?=[.e])[-+.e\d]+( |$))+")
_MORE_OF_A_WORD = re.compile(rb"[^\0-\x1f ]{0,200} ")
_LONGEST_WORD = 1 << 12
_LARGEST = float(np.finfo(np.float32).max)
_MOST_DIMENSIONS = 1 << 20
_CUT_FROM = 40  # bytes; no tool cuts a shorter word
_LINES_TO_JUDGE, _NUMBERS_TO_JUDGE = 50, 12
_LONGEST_LINE = 1 << 26

Batch = tuple[list[str], Floats]


def read_vectors(path: StrPath, format: str | None, limit: int | None, encoding: str) -> Batch:
    name, encoding = display_name(path), check_encoding(encoding)
    words: list[str] = []
    parts: list[Floats] = []
    with closing(read_bytes(path)) as source, Workers(resolve_threads(None)) as workers:
        first = next(source, b"")
        blocks = chain([first], source)
        if format == "word2vec-binary" or (format is None and _looks_binary(first)):
            decoder = _WordDecoder(name, encoding)
            batches = _read_binary(blocks, name, decoder)
        elif is_binary(first) and encoding == "utf-8":
            next(decode(blocks, name, encoding))  # which knows some by name
            raise InputError(f"{name} is a binary file, and not in word2vec's format")
        else:
            decoder, lines = _WordDecoder(name, "utf-8"), _whole_lines(blocks, name, encoding)
            batches = _read_text(lines, name, format, limit, workers, decoder)
        for batch_words, matrix in batches:
            words += batch_words
            parts.append(matrix)
            if limit is not None and len(words) >= limit:
                break
    if not words:
        raise InputError(f"{name} holds no vectors")
    decoder.finish()
    return _without_repeats(words[:limit], _stacked(parts, len(words))[:limit], name)


class _WordDecoder:
    """word2vec's C tool cuts long words at a byte, perhaps inside a character."""

    def __init__(self, name: str, encoding: str) -> None:
        self._name, self._encoding = name, encoding
        self._cut: list[tuple[str, str]] = []  # each such word, and where it stands
        self._is_surely_utf8 = False

    def decode(self, labels: list[bytes], place: Callable[[int], str]) -> list[str]:
        words = []
        for n, label in enumerate(labels):
            try:
                words.append(label.decode(self._encoding))
                self._is_surely_utf8 = self._is_surely_utf8 or not label.isascii()
            except UnicodeDecodeError as error:
                if error.reason != "unexpected end of data":
                    raise wrong_encoding(place(n), self._encoding) from error
                words.append(label.decode(self._encoding, "replace"))
                self._cut.append((words[-1], place(n)))
                self._is_surely_utf8 |= len(label) >= _CUT_FROM or not words[-1][:-1].isascii()
        return words

    def finish(self) -> None:
        if not self._cut:
            return
        word, place = self._cut[0]
        if not self._is_surely_utf8:  # a Latin-1 "café" looks just the same
            raise wrong_encoding(place, self._encoding)
        warn(f"{self._name}: {len(self._cut):,} word(s) end inside a character, as {word!r}")


def _looks_binary(start: bytes) -> bool:
    if not (header := _HEADER.match(start)):
        return False
    dim, rest = int(header[2]), start[header.end() :].lstrip(b"\r\n")
    if _trailing_numbers(re.split(b"[\r\n]", rest, maxsplit=1)[0]) >= min(dim, 3):
        return False
    return bool(re.search(rb"[^\t\n\r -~]", rest.partition(b" ")[2][: 4 * dim + 32]))


def _trailing_numbers(line: bytes) -> int:
    """How many of the last fields are numbers. The first field is always a word."""
    fields = line.split()[:0:-1]
    return next((n for n, field in enumerate(fields) if not _NUMBER.fullmatch(field)), len(fields))


def _whole_lines(blocks: Iterator[bytes], name: str, encoding: str) -> Iterator[bytes]:
    carried = b""
    errors = "surrogateescape" if encoding == "utf-8" else "strict"
    for block in decode(blocks, name, encoding, errors):
        lines, newline, carried = (carried + block).rpartition(b"\n")
        if newline:
            yield lines + newline
        elif len(carried) > _LONGEST_LINE:
            raise InputError(f"{name} is not a vector file: a line is over {_LONGEST_LINE:,} bytes")
    yield carried


class _Parsed(NamedTuple):
    text: bytes
    matrix: Floats
    spans: list[list[int]]
    lines: int
    faulty: bool


def _read_text(
    blocks: Iterator[bytes],
    name: str,
    format: str | None,
    limit: int | None,
    workers: Workers,
    decoder: _WordDecoder,
) -> Iterator[Batch]:
    start = b"".join(block for _, block in zip(range(2), blocks, strict=False))
    heading = start.partition(b"\n")[0]
    heading = heading if _is_heading(heading) else b""
    header = None if heading else _text_header(start, name, format)
    promised, line = (int(header[1]), header[0].count(b"\n") + 1) if header else (0, 1)
    start = start[header.end() :] if header else start
    if heading:
        start, line = start.partition(b"\n")[2], 2
    dim = _header_sizes(header, name)[1] if header else _usual_width(start, name, format)

    def parse(text: bytes) -> _Parsed:
        most = min(text.count(b"\n"), len(text) // (2 * dim)) + 1
        matrix, spans = allocate((most, dim), np.float32), np.empty((most, 3), np.int64)
        rows, lines, faulty = parse_rows(text, matrix, spans)
        return _Parsed(text, matrix[:rows], spans[:rows].tolist(), lines, faulty)

    total = 0
    for text, matrix, spans, lines, faulty in workers.map(parse, chain([start], blocks)):
        spans = spans[: None if limit is None else limit - total]
        numbers = [line + number for *_, number in spans]
        labels = [text[first:last] for first, last, _ in spans]
        words = decoder.decode(labels, partial(_line_of, name, numbers))
        if heading.endswith(b'"'):  # R quotes the words as it does the headings
            words = [word[1:-1].replace('\\"', '"') if word[0] == '"' else word for word in words]
        for word, (_, last, _), number in zip(words, spans, numbers, strict=True):
            is_set_off = text[last] == ord("\t") and "\t" not in word
            if (" " in word or "\t" in word) and _SPARE_NUMBER.search(word) and not is_set_off:
                raise InputError(f"{name}, line {number}: more than {dim} numbers")
        yield words, matrix[: len(words)]
        if faulty:
            raise InputError(f"{name}, line {line + lines}: {_fault(text, lines, dim)}")
        line, total = line + lines, total + len(words)
    if total < promised:
        raise InputError(f"{name} is cut: it has {total:,} of its header's {promised:,} vectors")


def _line_of(name: str, numbers: list[int], row: int) -> str:
    return f"{name}, line {numbers[row]}"


def _is_heading(line: bytes) -> bool:
    """Numbered columns, as R and pandas write them: "V1 V2 V3", "word d0 d1" or " 0 1 2"."""
    fields = line.replace(b'"', b"").split()
    fields = fields[1:] if fields and not fields[0][-1:].isdigit() else fields
    first = re.fullmatch(rb"([A-Za-z_]*)([01])", fields[0]) if fields else None
    if not first or not (first[1] or line.startswith((b" ", b"\t", b'"'))):
        return False
    return fields == [first[1] + b"%d" % (int(first[2]) + n) for n in range(len(fields))]


def _header_sizes(header: re.Match[bytes] | None, name: str) -> tuple[int, int]:
    if not header or not 0 < int(header[2]) <= _MOST_DIMENSIONS:
        raise InputError(
            f"{name}, line 1: expected the number of words, and of dimensions up to "
            f"{_MOST_DIMENSIONS:,}"
        )
    return int(header[1]), int(header[2])


def _text_header(start: bytes, name: str, format: str | None) -> re.Match[bytes] | None:
    header = None if format == "glove" else _HEADER.match(start)
    if header and format is None:
        # "5 1" could also be the word 5 with one number; then it does not count the other lines.
        rows = [row for row in start[header.end() :].split(b"\n") if row.strip()]
        counts_them = (len(rows), 1) == tuple(map(int, header.groups()))
        if rows and len(rows[0].split()) == 2 and not counts_them:
            return header if len(start) >= 1 << 20 and int(header[2]) == 1 else None
    if format == "word2vec":
        _header_sizes(header, name)
    return header


def _usual_width(start: bytes, name: str, format: str | None) -> int:
    lines = [line for line in start.split(b"\n", _LINES_TO_JUDGE)[:_LINES_TO_JUDGE] if line.strip()]
    if not lines:
        raise InputError(f"{name} holds no vectors")
    firsts = b" ".join(line.split()[0] for line in lines)
    if format is None and _FRACTIONS.fullmatch(firsts) and re.search(rb"(^| )(-|0\.)|e", firsts):
        raise InputError(
            f"{name} holds numbers but no words, as the projector format does: load the glove or "
            'native export. If the first number of a line is its word, set format to "glove"'
        )
    widths = Counter(filter(None, map(_trailing_numbers, lines)))
    if not widths:
        raise InputError(
            f"{name}, line 1: expected a word and its numbers, with spaces between them "
            "and a point for decimals"
        )
    return max(widths, key=lambda width: (widths[width], width))


def _fault(text: bytes, number: int, dim: int) -> str:
    fields = text.split(b"\n", number + 1)[number].split()[1:][-dim:]
    for field in reversed(fields):
        if not _NUMBER.fullmatch(field) or not abs(float(field)) <= _LARGEST:
            return (
                f"expected {dim} finite numbers, but found {field.decode(errors='replace')!r:.40}"
            )
    return f"expected {dim} numbers, but found {len(fields)}"


def _read_binary(blocks: Iterator[bytes], name: str, decoder: _WordDecoder) -> Iterator[Batch]:
    data = next(blocks)
    header = _HEADER.match(data)
    (promised, dim), at, total = _header_sizes(header, name), header.end() if header else 0, 0
    while True:
        labels: list[bytes] = []
        rows: list[bytes] = []
        data, at = data[at:] + (block := next(blocks, b"")), 0
        last_space = len(data) - 4 * dim - (_LONGEST_WORD if block else 0)
        while total + len(rows) < promised and 0 <= (space := data.find(b" ", at)) < last_space:
            if _MORE_OF_A_WORD.match(data, space + 1):
                space = _end_of_word(data, space, dim)
            labels.append(data[at:space].lstrip(b"\n"))
            at = space + 1 + 4 * dim
            rows.append(data[space + 1 : at])
        matrix = np.frombuffer(b"".join(rows), "<f4").reshape(-1, dim)
        words = decoder.decode(labels, partial(_word_of, name, labels))
        if not (finite := np.isfinite(matrix).all(axis=1)).all():
            raise InputError(f"{name}: the vector of {words[finite.argmin()]!r:.40} is not finite")
        yield words, matrix
        total += len(rows)
        if total == promised:
            if not block and 0 < len(data[at:].strip(b"\0\r\n")) <= 4 * dim:
                raise InputError(f"{name} has bytes left over: does a word hold a space?")
            return
        if not block or len(data) - at > _LONGEST_LINE:
            raise InputError(
                f"{name} is cut: it has {total:,} of its header's {promised:,} vectors"
            )


def _word_of(name: str, labels: list[bytes], row: int) -> str:
    return f"{name}, word {labels[row]!r:.40} (unless the one before it holds a space)"


def _end_of_word(data: bytes, first: int, dim: int) -> int:
    """The format ends a word at its first space, yet tools write words that hold some. Letters
    read as numbers, and numbers read out of step, have sizes that no vector has."""
    space = first
    while space < min(len(data) - 4 * dim, first + _LONGEST_WORD):
        numbers = struct.unpack_from(f"<{min(dim, _NUMBERS_TO_JUDGE)}f", data, space + 1)
        if all(not number or 1e-12 < abs(number) < 1e6 for number in numbers):
            return space
        if not (more := _MORE_OF_A_WORD.match(data, space + 1)):
            break
        space = more.end() - 1
    return first


def _stacked(parts: list[Floats], rows: int) -> Floats:
    """One matrix. Each part is dropped once copied, so that memory does not double."""
    matrix: Floats = allocate((rows, parts[0].shape[1]), np.float32)
    while parts:
        part = parts.pop()
        matrix[rows - len(part) : rows] = part
        rows -= len(part)
    return matrix


def _without_repeats(words: list[str], matrix: Floats, name: str) -> Batch:
    if len(set(words)) == len(words):
        return words, matrix
    first_rows: dict[str, int] = {}
    repeats = [word for row, word in enumerate(words) if first_rows.setdefault(word, row) != row]
    others = f" and {len(repeats) - 1:,} more" if len(repeats) > 1 else ""
    warn(f"{name} repeats {repeats[0]!r}{others}; the first vector of a word is kept")
    return list(first_rows), matrix[list(first_rows.values())]
