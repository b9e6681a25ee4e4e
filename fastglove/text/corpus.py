"""Corpus: every source of text, as the same blocks of UTF-8."""

import os
from collections.abc import Collection, Iterable, Iterator, Sequence
from copy import copy
from dataclasses import asdict, replace
from itertools import chain
from pathlib import Path
from typing import Any

from zlib_ng.zlib_ng import crc32

from fastglove._runtime.checks import one_of
from fastglove._runtime.errors import InputError, SettingError
from fastglove._runtime.machine import StrPath
from fastglove._runtime.reading import (
    BLOCK_BYTES,
    check_encoding,
    decode,
    display_name,
    is_compressed,
    read_bytes,
    read_stored_bytes,
)
from fastglove._runtime.stored import MANIFEST
from fastglove._runtime.threads import spans
from fastglove._runtime.words import as_items, normalize
from fastglove.settings import TOKENIZERS, TextSettings, differences
from fastglove.text.stop_words import check_stop_words
from fastglove.text.tokenizers import Split, Tokenizer, make_tokenizer, pack


class Corpus:
    """Text files, and how to read them. A line is a document: no window crosses its end.

    `paths` are files (plain, .gz, .bz2, .xz or .zst), folders, or "-" for standard input.
    `tokenizer` is "whitespace", "words", "chinese", or a function from a line to its tokens.
    """

    def __init__(
        self,
        paths: StrPath | Iterable[StrPath],
        *,
        tokenizer: str | Split | None = None,
        lowercase: bool | None = None,
        encoding: str = "utf-8",
        stop_words: Iterable[str] | None = None,
    ) -> None:
        several = [paths] if isinstance(paths, str | os.PathLike) else paths
        self.paths: list[StrPath] = list(as_items(several, "paths"))
        if not all(isinstance(path, str | os.PathLike) for path in self.paths):
            raise InputError("Corpus takes paths; for lists of tokens, use Corpus.from_tokens")
        self.encoding = check_encoding(encoding)
        self.settings = TextSettings(
            _tokenizer_name("whitespace" if tokenizer is None else tokenizer),
            False if lowercase is None else lowercase,
            tuple(normalize(word, bool(lowercase)) for word in check_stop_words(stop_words)),
        )
        self._split = tokenizer
        is_set = {"tokenizer": tokenizer, "lowercase": lowercase, "stop_words": stop_words}
        self._left_open = [name for name, value in is_set.items() if value is None]

    def inheriting(self, text: TextSettings | None) -> "Corpus":
        """This corpus, read as `text` says. A setting of its own that differs is an error."""
        if text is None:
            return self
        taken = {name: getattr(text, name) for name in self._left_open}
        if text.tokenizer not in TOKENIZERS or self.settings.tokenizer == "none":
            taken["tokenizer"] = self.settings.tokenizer  # users' own tokens cannot be compared
            text = replace(text, tokenizer=self.settings.tokenizer)
        heir = copy(self)
        stop_words = taken.pop("stop_words", self.settings.stop_words)
        folded = tuple(normalize(word, text.lowercase) for word in stop_words)
        heir.settings = replace(self.settings, stop_words=folded, **taken)
        heir._split = self._split or heir.settings.tokenizer
        if found := differences(asdict(text), asdict(heir.settings)):
            raise SettingError(f"init was made with {'; '.join(found)}: drop that setting")
        return heir

    @staticmethod
    def from_texts(
        strings: Iterable[str],
        *,
        tokenizer: str | Split | None = None,
        lowercase: bool | None = None,
        stop_words: Iterable[str] | None = None,
    ) -> "Corpus":
        """Strings in memory, each read as if it were a file."""
        items = [strings] if isinstance(strings, str) else strings
        return _Texts(items, tokenizer=tokenizer, lowercase=lowercase, stop_words=stop_words)

    @staticmethod
    def from_tokens(
        documents: Iterable[Iterable[str]],
        *,
        lowercase: bool | None = None,
        stop_words: Iterable[str] | None = None,
    ) -> "Corpus":
        """A list of tokens for each document. A token may hold spaces."""
        return _Tokens(documents, lowercase=lowercase, stop_words=stop_words)

    def files(self) -> Iterator[StrPath]:
        """Every file to read, with folders searched in name order and hidden entries left out."""
        return (file for path in self.paths for file in _files_at(path))

    def tokenizer(self) -> Tokenizer:
        return make_tokenizer(self._split or "whitespace", self.settings.lowercase)

    def blocks(self, tokenizer: Tokenizer, size: int) -> Iterator[bytes]:
        """The text in blocks of about `size` bytes that end between tokens."""
        return tokenizer.blocks(_joined(self._text(size), size), size)

    def _text(self, size: int) -> Iterator[bytes]:
        for file in self.files():
            yield from decode(read_bytes(file, size), display_name(file), self.encoding)
            yield b"\n"

    def size(self) -> int | None:
        """The bytes of text to come, if that is known beforehand."""
        if self.paths and all(is_regular_file(f) and not is_compressed(f) for f in self.files()):
            return sum(os.path.getsize(file) + 1 for file in self.files())
        return None

    def fingerprint(self) -> Iterable[list[Any]] | None:
        """A name and a checksum for each part; None for a source that can be read only once."""
        if not all(map(is_regular_file, self.files())):
            return None
        return ([os.fspath(file), _checksum(read_stored_bytes(file))] for file in self.files())

    def __str__(self) -> str:
        names = ", ".join(display_name(path) for path in self.paths[:3])
        return f"{names}, ..." if len(self.paths) > 3 else names or "the corpus"


class _InMemory(Corpus):
    def __init__(self, items: Iterable[Any], **options: Any) -> None:
        super().__init__([], **options)
        if not isinstance(items, Iterable):
            raise InputError(
                f"a corpus is a path, an iterable of token lists or a Corpus, not {items!r:.40}"
            )
        self.items = as_items(items, "a list of documents")

    def fingerprint(self) -> Iterable[list[Any]] | None:
        items = self.items
        if not isinstance(items, Collection) or any(isinstance(i, Iterator) for i in items):
            return None
        return [["the documents", _checksum(self.blocks(self.tokenizer(), BLOCK_BYTES))]]


class _Texts(_InMemory):
    def _text(self, size: int) -> Iterator[bytes]:
        for number, text in enumerate(self.items, 1):
            if not isinstance(text, str):
                raise InputError(f"document {number} is a {type(text).__name__}, not a str")
            if "\r" in text:
                text = text.replace("\r", "\n")
            try:
                if len(text) <= size:
                    yield f"{text}\n".encode()
                else:
                    yield from chain((text[at].encode() for at in spans(len(text), size)), [b"\n"])
            except UnicodeEncodeError as error:
                raise InputError(f"document {number} is not valid text: {error}") from error


class _Tokens(_InMemory):
    def __init__(self, items: Iterable[Any], **options: Any) -> None:
        super().__init__(items, **options)
        self.settings = TextSettings("none", self.settings.lowercase, self.settings.stop_words)

    def tokenizer(self) -> Tokenizer:
        return make_tokenizer(None, self.settings.lowercase)

    def blocks(self, tokenizer: Tokenizer, size: int) -> Iterator[bytes]:
        return pack(((tokens, True) for tokens in self.items), size)


CorpusLike = Corpus | StrPath | Sequence[os.PathLike[str]] | Iterable[Iterable[str]]


def as_corpus(source: Any) -> Corpus:
    if isinstance(source, Corpus):
        return source
    if isinstance(source, str | os.PathLike):
        return Corpus(source)
    if isinstance(source, Iterator):  # look at the first item without losing it
        first = next(source, ())
        source = [first, *source] if isinstance(first, os.PathLike) else chain([first], source)
    if isinstance(source, list | tuple) and any(isinstance(i, os.PathLike) for i in source[:1]):
        return Corpus(source)
    return Corpus.from_tokens(source)


def _tokenizer_name(tokenizer: str | Split) -> str:
    if not callable(tokenizer):
        return one_of("tokenizer", tokenizer, TOKENIZERS)
    return f"function {getattr(tokenizer, '__qualname__', type(tokenizer).__qualname__)}"


def _files_at(path: StrPath, above: tuple[Path, ...] = ()) -> Iterator[StrPath]:
    if os.fspath(path) == "-":
        yield path
    elif not os.path.exists(path):
        is_text = len(os.fspath(path).split(maxsplit=4)) > 4 or display_name(path) != str(path)
        hint = "; for text in memory, use Corpus.from_texts" if is_text else ""
        raise InputError(f"cannot read {display_name(path)}: No such file or directory{hint}")
    elif not os.path.isdir(path):
        yield path
    elif os.path.exists(os.path.join(path, MANIFEST)):
        if not above:  # inside a corpus folder, our own outputs are passed over
            raise InputError(f"{path} was saved by fastglove, and is not text")
    elif (folder := Path(path).resolve()) not in above:  # links can make a loop
        try:
            names = sorted(name for name in os.listdir(path) if not name.startswith("."))
        except OSError as error:
            raise InputError(f"cannot read {path}: {error.strerror}") from error
        for name in names:
            yield from _files_at(os.path.join(path, name), (*above, folder))


def is_regular_file(path: StrPath) -> bool:
    return os.fspath(path) != "-" and os.path.isfile(path)


def _joined(pieces: Iterable[bytes], size: int) -> Iterator[bytes]:
    """Small pieces gathered into blocks, so that many short documents cost few calls."""
    gathered, total = [], 0
    for piece in pieces:
        gathered.append(piece)
        total += len(piece)
        if total >= size // 2:
            yield b"".join(gathered)
            gathered, total = [], 0
    yield b"".join(gathered)


def _checksum(blocks: Iterable[bytes]) -> list[int]:
    size = checksum = 0
    for block in blocks:
        size, checksum = size + len(block), crc32(block, checksum)
    return [size, checksum]
