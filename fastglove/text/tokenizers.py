"""The ways to split text into tokens. Each ends in the same native scanner."""

import unicodedata
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import islice
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fastglove._native.dispatch import LINE_END_ID
from fastglove._native.tokens import CharClass, TokenPacker, TokenTable, last_boundary
from fastglove._runtime.checks import one_of
from fastglove._runtime.errors import InputError, import_extra
from fastglove._runtime.words import BYTE_ORDER_MARK, normalize
from fastglove.settings import MAX_TOKEN_BYTES, TOKENIZERS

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


def _prose_classes(spaces: str) -> NDArray[np.uint8]:
    categories = np.array(list(map(unicodedata.category, map(chr, range(_LAST_SYMBOL + 1)))), "U1")
    special = char_classes(
        len(categories),
        MARK="\u200c\u200d\u00ad\u2060" + "".join(map(chr, range(0x1F3FB, 0x1F400))),
        SPACE=spaces + BYTE_ORDER_MARK + "\u200b\u200e\u200f\x7f" + "".join(map(chr, range(32))),
        NEWLINE="\n",
        JOINER="'’-‐‑_·",
        DIGIT_JOINER=".,:",
    )
    return np.select(
        [special != 0, categories == "M", np.isin(categories, ["P", "S"])],
        [special, np.uint8(CharClass.MARK), np.uint8(CharClass.SYMBOL)],
    ).astype(np.uint8)


def _cut_between_tokens(
    text: Iterable[bytes], classes: NDArray[np.uint8], longest: int | None = None
) -> Iterator[bytes]:
    carried = bytearray()
    for piece in text:
        if cut := last_boundary(piece, classes):
            yield b"".join([carried, memoryview(piece)[:cut]])
            carried.clear()
        carried += memoryview(piece)[cut:]
        if longest is not None and len(carried) > 64 * longest:
            # It will be dropped as too long, so only that fact needs to be carried.
            carried[:] = b"x" * (longest + 1)
    if carried:
        yield bytes(carried)


def pack(lines: Iterable[tuple[Any, bool]], size: int) -> Iterator[bytes]:
    """Ready-made tokens, and whether a line ends after them, as blocks of about `size` bytes."""
    packer = TokenPacker()
    for tokens, ends_line in lines:
        if isinstance(tokens, str | bytes) or not hasattr(tokens, "__iter__"):
            raise InputError(
                f"expected a list of tokens, not the {type(tokens).__name__} {tokens!r:.40}; "
                "use Corpus(paths) for files, or Corpus.from_texts(strings) for documents"
            )
        if isinstance(tokens, list) and len(tokens) <= _TOKENS_AT_ONCE:
            _add(packer, tokens, ends_line)
        else:
            rest = iter(tokens)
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
    except (TypeError, UnicodeEncodeError) as error:
        raise InputError(f"cannot count a token: {error}") from error


def split_text(text: str, tokenizer: Tokenizer) -> list[str]:
    """The tokens of one string, as counting would see them before `spelling`."""
    table, found = TokenTable(4), [np.empty(0, np.int64)]
    for block in tokenizer.blocks([text.encode(errors="replace")], 1 << 20):
        ids = np.empty(len(block), np.int32)
        ids = ids[: table.scan(block, tokenizer.classes, tokenizer.longest, ids)[0]]
        found.append(ids[ids != LINE_END_ID].astype(np.int64))
    return table.tokens(np.concatenate(found))
