"""Corpus: a source of text, and the way to turn it into words."""

import os
from collections.abc import Iterable, Iterator, Sequence
from copy import copy
from dataclasses import asdict, replace
from itertools import chain
from typing import Any

from fastglove._runtime.checks import one_of
from fastglove._runtime.errors import SettingError
from fastglove._runtime.resources import StrPath
from fastglove._runtime.words import normalize
from fastglove.settings import TOKENIZERS, TextSettings, differences, documented
from fastglove.text.files import Files
from fastglove.text.sources import Source, Strings, TokenLists
from fastglove.text.stop_words import check_stop_words
from fastglove.text.tokenizers import Split, Tokenizer, make_tokenizer


@documented
class Corpus:
    """Text files, and how to read them. A setting that is left out has its usual value, or that
    of the vectors being fine-tuned.

    Args:
        paths: Files (plain, .gz, .bz2, .xz or .zst), folders, or "-" for standard input.
        tokenizer: "whitespace", "words", "chinese", or a function from a line to its tokens.
    """

    def __init__(
        self,
        paths: StrPath | Iterable[StrPath] | Source,
        *,
        tokenizer: str | Split | None = None,
        lowercase: bool | None = None,
        stop_words: Iterable[str] | None = None,
        encoding: str = "utf-8",
    ) -> None:
        self.source = paths if isinstance(paths, Source) else Files(paths, encoding)
        self.encoding = getattr(self.source, "encoding", "utf-8")
        self._split = tokenizer if callable(tokenizer) else None
        asked: dict[str, Any] = {
            "tokenizer": "none" if self.source.is_tokenized else _tokenizer_name(tokenizer),
            "lowercase": lowercase,
            "stop_words": None if stop_words is None else check_stop_words(stop_words),
        }
        self._asked = {name: value for name, value in asked.items() if value is not None}
        self.settings = self._settled(TextSettings())

    @staticmethod
    def from_texts(strings: Iterable[str], **options: Any) -> "Corpus":
        """Strings in memory, each read as if it were a file.

        Args:
            strings: Any iterable of them; it is read once.
            options: Those of `Corpus`.
        """
        return Corpus(Strings([strings] if isinstance(strings, str) else strings), **options)

    @staticmethod
    def from_tokens(documents: Iterable[Iterable[str | int]], **options: Any) -> "Corpus":
        """Ready-made tokens, which may hold spaces.

        Args:
            documents: A list of tokens for each document.
            options: `lowercase` and `stop_words`, as for `Corpus`.
        """
        return Corpus(TokenLists(documents), **options)

    def _settled(self, usual: TextSettings) -> TextSettings:
        settings = replace(usual, **self._asked)
        folded = tuple(normalize(word, settings.lowercase) for word in settings.stop_words)
        return replace(settings, stop_words=folded)

    def inheriting(self, text: TextSettings | None, owner: str = "init") -> "Corpus":
        """This corpus, read as `owner` read its `text`. A setting that differs is an error."""
        if text is None:
            return self
        if text.tokenizer not in TOKENIZERS or self.settings.tokenizer not in TOKENIZERS:
            text = replace(text, tokenizer=self.settings.tokenizer)  # they cannot be compared
        heir = copy(self)
        heir.settings = self._settled(text)
        if found := differences(asdict(text), asdict(heir.settings)):
            raise SettingError(f"{owner} was made with {'; '.join(found)}: drop that setting")
        return heir

    def part(self, shard: Source) -> "Corpus":
        """One `shard` of the source, read in the same way."""
        part = copy(self)
        part.source = shard
        return part

    def tokenizer(self) -> Tokenizer:
        return make_tokenizer(self.settings, self._split)

    def __str__(self) -> str:
        return str(self.source)


CorpusLike = Corpus | StrPath | Sequence[os.PathLike[str]] | Iterable[Iterable[str | int]]


def as_corpus(source: Any) -> Corpus:
    if isinstance(source, Corpus):
        return source
    if isinstance(source, str | os.PathLike | Source):
        return Corpus(source)
    if isinstance(source, Iterator):  # look at the first item without losing it
        first = next(source, ())
        source = [first, *source] if isinstance(first, os.PathLike) else chain([first], source)
    if isinstance(source, list | tuple) and any(isinstance(i, os.PathLike) for i in source[:1]):
        return Corpus(source)
    return Corpus.from_tokens(source)


def _tokenizer_name(tokenizer: str | Split | None) -> str | None:
    if callable(tokenizer):
        return f"function {getattr(tokenizer, '__qualname__', type(tokenizer).__qualname__)}"
    return None if tokenizer is None else one_of("tokenizer", tokenizer, TOKENIZERS)
