"""Gathering tokens and small texts into blocks for the scanner."""

from collections.abc import Iterable, Iterator
from itertools import islice
from typing import Any

from fastglove._native.tokens import TokenPacker
from fastglove._runtime.errors import InputError
from fastglove._runtime.words import as_items, as_word, describe

_TOKENS_AT_ONCE = 4096


def joined(pieces: Iterable[bytes], size: int) -> Iterator[bytes]:
    """Small pieces gathered into blocks, so that many short texts cost few calls."""
    gathered, total = [], 0
    for piece in pieces:
        gathered.append(piece)
        total += len(piece)
        if total >= size // 2:
            yield b"".join(gathered)
            gathered, total = [], 0
    yield b"".join(gathered)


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
