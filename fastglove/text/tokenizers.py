"""The ways to split text into tokens. Each ends in the same native scanner."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import cache, partial
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fastglove._io.reading import BLOCK_BYTES
from fastglove._native.dispatch import TEXT_END_ID
from fastglove._native.tokens import END_OF_TEXT, CharClass, TokenTable, last_boundary
from fastglove._runtime.errors import import_extra
from fastglove._runtime.words import (
    BYTE_ORDER_MARK,
    INVISIBLE,
    normalize,
)
from fastglove.settings import MAX_TOKEN_BYTES, TextSettings
from fastglove.text import unicode_ranges
from fastglove.text.packing import joined, pack

Split = Callable[[str], Iterable[str]]

_LAST_SPACE = 0x3000
_LAST_SYMBOL = 0x1FFFF


def char_classes(size: int = 128, **members: str) -> NDArray[np.uint8]:
    """A class for each code point below `size`: LETTER, unless it is among the `members`."""
    classes = np.zeros(size, np.uint8)
    for name, chars in members.items():
        classes[[ord(char) for char in chars]] = CharClass[name]
    return classes


@dataclass(frozen=True)
class Tokenizer:
    """What the scanner needs to know. `spelling` is applied once to each distinct token."""

    classes: NDArray[np.uint8]
    spelling: Callable[[str], str]
    respelled_bytes: bytes  # `spelling` changes no token that lacks these, unless it is too long
    split: Split | None = None  # applied to each line before the scanner sees it
    cut_classes: NDArray[np.uint8] | None = None  # where `split` allows a line to be cut
    longest: int = MAX_TOKEN_BYTES  # in bytes; longer tokens are dropped
    longest_as_is: int = MAX_TOKEN_BYTES
    needs_spaces: bool = False

    def blocks(self, text: Iterable[bytes], size: int) -> Iterator[bytes]:
        """A source's blocks, as blocks that end between tokens."""
        if self.split is None:
            return _cut_between_tokens(text, self.classes, self.longest)
        assert self.cut_classes is not None
        return joined(self._split_lines(_cut_between_tokens(text, self.cut_classes), size), size)

    def _split_lines(self, blocks: Iterable[bytes], size: int) -> Iterator[bytes]:
        assert self.split is not None
        for block in blocks:
            for number, text in enumerate(block.split(END_OF_TEXT)):
                lines = text.decode().split("\n")
                tokens = (self.split(line) if line else () for line in lines)
                yield END_OF_TEXT if number else b""
                yield from pack(zip(tokens, [True] * (len(lines) - 1) + [False], strict=True), size)

    def scan(self, block: bytes, ids: NDArray[np.int32]) -> "Scanned":
        """The tokens of one of our blocks. `ids` has room for one for each byte."""
        table = TokenTable(max(4, min(len(block) >> 4, 1 << 16).bit_length()))
        found, ends, too_long = table.scan(block, self.classes, self.longest, ids)
        return Scanned(table, ids[:found], ends, too_long)

    def tokens(self, text: Iterable[bytes]) -> Iterator[tuple[list[str], NDArray[np.int32]]]:
        """For each block of `text`, the spellings of its distinct tokens, and its ids."""
        for block in self.blocks(text, BLOCK_BYTES):
            table, ids, *_ = self.scan(block, np.empty(len(block), np.int32))
            yield list(map(self.spelling, table.tokens(np.arange(len(table))))), ids


class Scanned(NamedTuple):
    table: TokenTable
    ids: NDArray[np.int32]  # in the table, with the ends of documents and texts
    ends: int
    too_long: int


def make_tokenizer(settings: TextSettings, function: Split | None = None) -> Tokenizer:
    """The tokenizer that `settings` name, which may be the user's `function`."""
    choice, lowercase = settings.tokenizer, settings.lowercase
    capitals = bytes(range(ord("A"), ord("Z") + 1)) if lowercase else b""
    build = partial(
        Tokenizer,
        spelling=partial(normalize, lowercase=lowercase),
        respelled_bytes=capitals + bytes(range(0x80, 0x100)),
    )
    if choice == "none":
        return build(char_classes())
    if function is not None:
        return build(char_classes(), split=function, cut_classes=char_classes(NEWLINE="\n"))
    spaces = "".join(filter(str.isspace, map(chr, range(_LAST_SPACE + 1))))
    if choice == "whitespace":
        return build(char_classes(_LAST_SPACE + 1, SPACE=spaces, NEWLINE="\n"), needs_spaces=True)
    if choice == "words":
        return build(_prose_classes(spaces), needs_spaces=True)
    segment = import_extra("rjieba", "chinese").cut
    return build(
        char_classes(),
        split=lambda line: " ".join(segment(line)).split(),
        cut_classes=char_classes(0x10000, SPACE=" 。，", NEWLINE="\n"),
    )


@cache
def _prose_classes(spaces: str) -> NDArray[np.uint8]:
    classes = char_classes(
        _LAST_SYMBOL + 1,
        SYMBOL=_characters(unicode_ranges.SYMBOLS),
        DIGIT=_characters(unicode_ranges.DIGITS),
        # Then joiners, Hebrew's geresh, Armenian's marks within words, and emoji skin tones.
        MARK=_characters(unicode_ranges.MARKS + "200C-200D 5F3 55A-55C 55E-55F 1F3FB-1F3FF")
        + INVISIBLE,
        SPACE=spaces + BYTE_ORDER_MARK + _characters("0-1F 7F 200B"),
        NEWLINE="\n",
        FLAG_HALF=_characters("1F1E6-1F1FF"),
        JOINER="'’-‐‑_·" + _characters("58A 5BE 5F4"),
        DIGIT_JOINER=".,:" + _characters("66B-66C"),
        HEBREW_JOINER='"',
    )
    classes.flags.writeable = False
    return classes


def _characters(ranges: str) -> str:
    """From code points and ranges of them in hexadecimal, such as "41-5A 5F"."""
    bounds = ([int(code, 16) for code in part.split("-")] for part in ranges.split())
    return "".join(chr(code) for ends in bounds for code in range(ends[0], ends[-1] + 1))


def _cut_between_tokens(
    text: Iterable[bytes], classes: NDArray[np.uint8], longest: int | None = None
) -> Iterator[bytes]:
    carried: list[bytes] = []
    for piece in text:
        if longest is None and not last_boundary(piece, classes):  # a line of any length
            carried.append(piece)
            continue
        block = b"".join([*carried, piece])
        cut = last_boundary(block, classes)
        if cut:
            yield block[:cut]
        rest = block[cut:]
        if longest is not None and len(rest) > 64 * longest:
            # One token that will be dropped as too long: its end is enough to show that.
            rest = b"0" + rest[-2 * longest :].decode(errors="ignore").encode()
        carried = [rest]
    if block := b"".join(carried):
        yield block


def split_text(text: str, tokenizer: Tokenizer) -> list[str]:
    """The tokens of one string, spelled as counting would."""
    blocks = tokenizer.tokens([text.encode(errors="replace")])
    return [words[n] for words, ids in blocks for n in ids[ids < TEXT_END_ID].tolist() if words[n]]
