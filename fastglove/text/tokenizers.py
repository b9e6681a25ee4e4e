"""The ways to split text into tokens. Each ends in the same native scanner."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import cache, partial
from itertools import islice
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fastglove._native.dispatch import LINE_END_ID
from fastglove._native.tokens import CharClass, TokenPacker, TokenTable, last_boundary
from fastglove._runtime.checks import one_of
from fastglove._runtime.errors import InputError, import_extra
from fastglove._runtime.words import (
    BYTE_ORDER_MARK,
    INVISIBLE,
    as_items,
    as_word,
    describe,
    normalize,
)
from fastglove.settings import MAX_TOKEN_BYTES, TOKENIZERS
from fastglove.text import unicode_ranges

Split = Callable[[str], Iterable[str]]

_TOKENS_AT_ONCE = 4096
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
        """UTF-8 in pieces of any size, as blocks that end between tokens."""
        if self.split is None:
            return _cut_between_tokens(text, self.classes, self.longest)
        assert self.cut_classes is not None
        return pack(self._split_lines(_cut_between_tokens(text, self.cut_classes)), size)

    def _split_lines(self, blocks: Iterable[bytes]) -> Iterator[tuple[Iterable[str], bool]]:
        assert self.split is not None
        for block in blocks:
            *lines, rest = block.decode().split("\n")
            for line in lines:
                yield self.split(line) if line else (), True
            if rest:
                yield self.split(rest), False


def make_tokenizer(choice: "str | Split | None", lowercase: bool) -> Tokenizer:
    """The tokenizer for a name or a function; None is for ready-made tokens."""
    capitals = bytes(range(ord("A"), ord("Z") + 1)) if lowercase else b""
    build = partial(
        Tokenizer,
        spelling=partial(normalize, lowercase=lowercase),
        respelled_bytes=capitals + bytes(range(0x80, 0x100)),
    )
    if choice is None:
        return build(char_classes())
    if callable(choice):
        return build(char_classes(), split=choice, cut_classes=char_classes(NEWLINE="\n"))
    spaces = "".join(filter(str.isspace, map(chr, range(_LAST_SPACE + 1))))
    if one_of("tokenizer", choice, TOKENIZERS) == "whitespace":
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


def pack(lines: Iterable[tuple[Any, bool]], size: int) -> Iterator[bytes]:
    """Ready-made tokens, and whether a line ends after them, as blocks of about `size` bytes."""
    packer = TokenPacker(as_word)
    for tokens, ends_line in lines:
        if isinstance(tokens, str):
            raise InputError(
                f"expected a list of tokens, not the {describe(tokens)}; "
                "use Corpus(paths) for files, or Corpus.from_texts(strings) for documents"
            )
        if isinstance(tokens, list) and len(tokens) <= _TOKENS_AT_ONCE:
            _add(packer, tokens, ends_line)
        else:
            rest = iter(as_items(tokens, "a list of tokens"))
            while batch := list(islice(rest, _TOKENS_AT_ONCE)):
                _add(packer, batch, False)
                if packer.size >= size:
                    yield packer.take()
            _add(packer, [], ends_line)
        if packer.size >= size:
            yield packer.take()
    yield packer.take()


def _add(packer: TokenPacker, tokens: list[str], ends_line: bool) -> None:
    try:
        packer.add(tokens, ends_line)
    except UnicodeEncodeError as error:
        raise InputError(f"cannot count a token: {error}") from error


def split_text(text: str, tokenizer: Tokenizer) -> list[str]:
    """The tokens of one string, as counting would see them before `spelling`."""
    table, found = TokenTable(4), [np.empty(0, np.int64)]
    for block in tokenizer.blocks([text.encode(errors="replace")], 1 << 20):
        ids = np.empty(len(block), np.int32)
        ids = ids[: table.scan(block, tokenizer.classes, tokenizer.longest, ids)[0]]
        found.append(ids[ids != LINE_END_ID].astype(np.int64))
    return table.tokens(np.concatenate(found))
