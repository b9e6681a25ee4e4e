"""The ways to split text into tokens. Each ends in the same native scanner."""

import html
import re
import unicodedata
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import cache, lru_cache, partial
from html.entities import html5
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fastglove._io.inputs import BLOCK_BYTES
from fastglove._native.characters import (
    END_OF_LINE,
    END_OF_TEXT,
    CharClass,
    concatenated,
    ends_with_line_end,
    last_boundary,
)
from fastglove._native.dispatch import TEXT_END_ID
from fastglove._native.markup import without_markup
from fastglove._native.positions import translate
from fastglove._native.tokens import ONLY_WITHIN, TokenTable
from fastglove._runtime.errors import import_extra
from fastglove._runtime.threads import spans
from fastglove._runtime.words import BYTE_ORDER_MARK, INVISIBLE, OTHER_APOSTROPHES, normalize
from fastglove.settings import MAX_TOKEN_BYTES, TextSettings
from fastglove.text import unicode_ranges
from fastglove.text.packing import Block, joined, pack

Ids = NDArray[np.int32]
Split = Callable[[str], Iterable[str]]

_LINE_ENDS_PER_DOCUMENT = {"line": 1, "paragraph": 2, "file": 0}
_TOKENS_AT_ONCE = 1 << 14
_CLAUSE_ENDS = " 。，"
_SOME_CLAUSES = re.compile(f".{{1,8000}}[^{_CLAUSE_ENDS}\n]*", re.DOTALL)
_LETTER, _DIGIT = int(CharClass.LETTER), int(CharClass.DIGIT)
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
    """What the scanner needs to know. `normal_form` is applied once to each distinct token."""

    classes: NDArray[np.uint8]
    normal_form: Callable[[str], str]
    split: Split | None = None  # applied to each line before the scanner sees it
    segment: Split | None = None  # applied to whole blocks, on any thread; it keeps the spaces
    cut_classes: NDArray[np.uint8] | None = None  # where those two allow text to be cut
    longest: int = MAX_TOKEN_BYTES  # in bytes; longer tokens are dropped
    longest_as_is: int = MAX_TOKEN_BYTES
    needs_spaces: bool = False
    documents: str = "line"
    is_given_tokens: bool = False
    markup: bool = False

    def blocks(self, text: Iterable[Any], size: int) -> Iterator[Block]:
        """A source's blocks, as blocks that end between tokens."""
        if self.is_given_tokens:
            return iter(text)
        if self.markup:
            text = _without_markup(text)
        if self.cut_classes is None:
            blocks = _cut_between_tokens(text, self.classes, self.longest)
        else:
            blocks = _cut_between_tokens(text, self.cut_classes)
        if self.split is not None:
            blocks = joined(self._split_lines(blocks, size), size)
        return self._with_blank_lines(blocks) if self.documents == "paragraph" else blocks

    def _with_blank_lines(self, blocks: Iterable[bytes]) -> Iterator[bytes]:
        """A block may end in the middle of a blank line, so its line end is given again."""
        is_open, line_end = False, b"\n" if self.split is None else END_OF_LINE
        for block in blocks:
            block = line_end + block if is_open else block
            is_open = ends_with_line_end(block, self.classes)
            yield block

    def _split_lines(self, blocks: Iterable[bytes], size: int) -> Iterator[bytes]:
        assert self.split is not None
        for block in blocks:
            for number, text in enumerate(block.split(END_OF_TEXT)):
                lines = text.decode().split("\n")
                tokens = (self.split(line) if line else () for line in lines)
                yield END_OF_TEXT if number else b""
                yield from pack(zip(tokens, [True] * (len(lines) - 1) + [False], strict=True), size)

    def _segmented(self, text: bytes) -> bytes:
        """A little at a time, since a list of tokens takes thirty times the room of its text."""
        assert self.segment is not None
        pieces = _SOME_CLAUSES.findall(text.decode())
        return b" ".join([" ".join(self.segment(piece)).encode() for piece in pieces])

    def scan(self, block: Block, into: TokenTable, ids: Ids) -> Scanned:
        """Count the tokens of one of our blocks `into` a table. `ids` has room for each byte."""
        if self.segment is not None and isinstance(block, bytes):
            block = END_OF_TEXT.join(map(self._segmented, block.split(END_OF_TEXT)))
            ids = np.empty(len(block), np.int32)
        table = TokenTable(max(4, min(len(block) >> 4, 1 << 16).bit_length()))
        if isinstance(block, bytes):
            line_ends = _LINE_ENDS_PER_DOCUMENT[self.documents]
            found, ends, too_long = table.scan(block, self.classes, self.longest, line_ends, ids)
        else:
            found, ends, too_long = table.scan_numbers(block, ids)
        into.absorb(table, entries := np.empty(len(table), np.int32))
        return Scanned(ids[:found], entries, ends, too_long)

    def normalize(self, table: TokenTable) -> Ids:
        """The id of each token's normal form, which is added to `table`; -1 for one to drop."""
        codes, replacements = table.characters(), np.full(1 << 16, -1, np.int32)
        replacements[codes] = [self._replacement(chr(code)) for code in codes.tolist()]
        forms = table.replace_characters(replacements, self.longest_as_is)
        hard = np.flatnonzero(forms < 0)
        for at in spans(len(hard), _TOKENS_AT_ONCE):
            forms[hard[at]] = table.ids_of(list(map(self.normal_form, table.tokens(hard[at]))))
        return forms

    def _replacement(self, char: str) -> int:
        """What a character becomes, or -1 if that may depend on the others. One that may be
        stripped from the ends of a token has `ONLY_WITHIN` added."""
        form = self.normal_form(f"0{char}0")[1:-1]
        composes = unicodedata.category(char) in ("Mn", "Mc") or "\u1100" <= char <= "\u11ff"
        varies = composes or char == "Σ" or char in OTHER_APOSTROPHES
        if len(form) != 1 or ord(form) >= 1 << 16 or varies:
            return -1
        return ord(form) + ONLY_WITHIN * (self.normal_form(f"0-{char}") != f"0-{form}")

    def read(self, blocks: Iterable[Block]) -> tuple[TokenTable, Ids]:
        """Our blocks as the ids of their normal forms, with ends, and -1 for a dropped token."""
        table, parts = TokenTable(), [np.empty(0, np.int32)]
        for block in blocks:
            ids, entries, *_ = self.scan(block, table, np.empty(len(block), np.int32))
            parts.append(translated(ids, entries))
        return table, translated(np.concatenate(parts), self.normalize(table))

    def tokens(self, text: str) -> list[str]:
        """The tokens of one string, in their normal forms; those that are dropped are empty."""
        table, ids = self.read(self.blocks([text.encode(errors="replace")], BLOCK_BYTES))
        words = [*table.tokens(np.arange(len(table))), ""]
        return [words[n] for n in ids[ids < TEXT_END_ID].tolist()]


def translated(ids: Ids, new_ids: Ids) -> Ids:
    """In place. Ends, and -1, stay as they are."""
    translate(ids, new_ids, None, 0, 0, True)
    return ids


class Scanned(NamedTuple):
    ids: Ids  # the block's own, with the ends of documents and texts
    entries: Ids  # in the table, of each of those ids
    ends: int
    too_long: int


def make_tokenizer(settings: TextSettings, function: Split | None = None) -> Tokenizer:
    """The tokenizer that `settings` name, which may be the user's `function`."""
    choice, form = settings.tokenizer, partial(normal_form, settings=settings)
    if choice == "none":
        return Tokenizer(char_classes(), form, is_given_tokens=True)
    build = partial(
        Tokenizer, normal_form=form, documents=settings.documents, markup=settings.markup
    )
    if function is not None:
        return build(char_classes(), split=function, cut_classes=char_classes(NEWLINE="\n"))
    if choice == "words":
        return build(_prose_classes(settings.typography), needs_spaces=True)
    spaces = char_classes(_LAST_SPACE + 1, SPACE=_spaces(), NEWLINE="\n")
    if choice == "whitespace":
        return build(spaces, needs_spaces=True)
    return build(
        spaces,
        segment=import_extra("rjieba", "chinese").cut,
        cut_classes=char_classes(0x10000, SPACE=_CLAUSE_ENDS, NEWLINE="\n"),
    )


def normal_form(token: str, settings: TextSettings) -> str:
    """A token as the word that it counts as; empty if it is dropped."""
    word = normalize(token, settings.lowercase, settings.typography)
    is_whole = settings.punctuation or word.isalnum() or (word[:1] + word[-1:]).isalpha()
    return word if is_whole else strip_punctuation(word, settings.typography)


def strip_punctuation(token: str, typography: bool = True) -> str:
    """Without the symbols at its ends, or the marks that they carry."""
    classes = _prose_classes(typography).data
    kinds = [classes[code] if code < len(classes) else _LETTER for code in map(ord, token)]
    letters = [at for at, kind in enumerate(kinds) if kind <= _DIGIT and token[at] < "\U000e0000"]
    if not letters:
        return ""
    end = letters[-1] + 1
    while end < len(token) and kinds[end] == CharClass.MARK:
        end += 1
    return token[letters[0] : end]


@cache
def _spaces() -> str:
    return "".join(filter(str.isspace, map(chr, range(_LAST_SPACE + 1))))


@cache
def _prose_classes(typography: bool) -> NDArray[np.uint8]:
    classes = char_classes(
        _LAST_SYMBOL + 1,
        SYMBOL=_characters(unicode_ranges.SYMBOLS),
        DIGIT=_characters(unicode_ranges.DIGITS),
        # Then joiners, Hebrew's geresh, Armenian's marks within words, and emoji skin tones.
        MARK=_characters(unicode_ranges.MARKS + "200C-200D 5F3 55A-55C 55E-55F 1F3FB-1F3FF")
        + INVISIBLE,
        SPACE=_spaces() + BYTE_ORDER_MARK + _characters("0-1F 7F 200B"),
        NEWLINE="\n",
        FLAG_HALF=_characters("1F1E6-1F1FF"),
        JOINER="'’-‐‑_·" + _characters("58A 5BE 5F4") + ("" if typography else "‘´＇"),
        DIGIT_JOINER=".,:" + _characters("66B-66C"),
        HEBREW_JOINER='"',
    )
    classes.flags.writeable = False
    return classes


def _characters(ranges: str) -> str:
    """From code points and ranges of them in hexadecimal, such as "41-5A 5F"."""
    bounds = ([int(code, 16) for code in part.split("-")] for part in ranges.split())
    return "".join(chr(code) for ends in bounds for code in range(ends[0], ends[-1] + 1))


def _without_markup(text: Iterable[bytes]) -> Iterator[bytes]:
    rest = b""
    for piece in text:
        piece, rest = without_markup(rest + piece, False, _entity)
        yield piece
    yield without_markup(rest, True, _entity)[0]


@lru_cache(1 << 12)
def _entity(spelled: bytes) -> bytes:
    """An unknown one, as in "R&D;", is text. None ends a line."""
    entity = spelled.decode()
    is_known = entity[1:] in html5 or re.fullmatch(r"&#(\d+|[xX][\da-fA-F]+);", entity)
    return re.sub("[\r\n]", " ", html.unescape(entity)).encode() if is_known else spelled


def _cut_between_tokens(
    text: Iterable[bytes], classes: NDArray[np.uint8], longest: int | None = None
) -> Iterator[bytes]:
    carried: list[bytes] = []
    for piece in text:
        if longest is None and not last_boundary(piece, classes):  # a line of any length
            carried.append(piece)
            continue
        if longest is None or not (cut := piece.rfind(b" ", -longest) + 1):
            piece, carried = b"".join([*carried, piece]), []
            cut = last_boundary(piece, classes)
        if cut:
            yield concatenated([*carried, memoryview(piece)[:cut]])
        rest = piece[cut:]
        if longest is not None and len(rest) > 64 * longest:
            # One token that will be dropped as too long: its end is enough to show that.
            rest = b"0" + rest[-2 * longest :].decode(errors="ignore").encode()
        carried = [rest]
    if block := b"".join(carried):
        yield block
