"""Corpus: a source of text, and the way to turn it into words."""

import os
from collections.abc import Iterable, Iterator, Sequence
from copy import copy
from dataclasses import replace
from itertools import chain
from typing import Any

from fastglove._runtime.checks import one_of, true_or_false
from fastglove._runtime.errors import SettingError
from fastglove._runtime.resources import StrPath
from fastglove._runtime.words import normalize
from fastglove.settings import LATER_PROSE, PROSE, TOKENIZERS, TextSettings, differences, documented
from fastglove.text.files import Files
from fastglove.text.phrases import check_phrases
from fastglove.text.sources import Source, Strings, TokenLists
from fastglove.text.splitter import Splitter
from fastglove.text.tables.baskets import Baskets
from fastglove.text.tables.events import Events
from fastglove.text.tables.layout import Given
from fastglove.text.tables.texts import TextColumn
from fastglove.text.tokenizers import Split, Tokenizer, make_tokenizer
from fastglove.text.word_lists import check_stop_words


@documented
class Corpus:
    """Text files, and how to read them. A setting that is left out has its usual value, or that
    of the vectors being fine-tuned.

    Args:
        paths: Files (plain, .gz, .bz2, .xz or .zst), folders, zip or tar archives,
            or "-" for standard input.
        tokenizer: "whitespace", "words", "chinese", or a function from a line to its tokens.
    """

    def __init__(
        self,
        paths: StrPath | Iterable[StrPath] | Source,
        *,
        tokenizer: str | Split | None = None,
        lowercase: bool | None = None,
        punctuation: bool | None = None,
        documents: str | None = None,
        markup: bool | None = None,
        typography: bool | None = None,
        prose: bool = False,
        stop_words: Iterable[str] | None = None,
        phrases: bool | Iterable[str | Sequence[str]] | None = None,
        encoding: str = "utf-8",
        errors: str = "strict",
    ) -> None:
        if not isinstance(paths, Source):  # a function may well be there to split a table's lines
            paths = Files(paths, encoding, errors, any_lines=callable(tokenizer))
        self.source: Source = paths
        self.encoding = getattr(self.source, "encoding", "utf-8")
        self._split = tokenizer if callable(tokenizer) else None
        asked: dict[str, Any] = {
            "tokenizer": _tokenizer_name(tokenizer),
            "lowercase": lowercase,
            "punctuation": punctuation,
            "documents": documents,
            "markup": markup,
            "typography": typography,
            "stop_words": None if stop_words is None else check_stop_words(stop_words),
        }
        self._asked: dict[str, Any] = dict(PROSE) if true_or_false("prose", prose) else {}
        self._asked |= {name: value for name, value in asked.items() if value is not None}
        if self.source.is_tokenized:
            if tokenizer is not None or markup or documents not in (None, "line"):
                raise SettingError(
                    "ready-made tokens take no tokenizer or markup, and each list is a document"
                )
            self._asked |= {"tokenizer": "none", "documents": "line"}
        self.settings = self._settled(TextSettings(**LATER_PROSE) if prose else TextSettings())
        self.finds_phrases = phrases is True
        if phrases is not None and phrases is not True:
            self._asked["phrases"] = check_phrases(phrases or (), self.tokenizer())
            self.settings = self._settled(self.settings)

    @staticmethod
    def from_texts(strings: Iterable[str], **options: Any) -> Corpus:
        """Strings in memory, each read as if it were a file.

        Args:
            strings: Any iterable of them; it is read once.
            options: Those of `Corpus`.
        """
        return Corpus(Strings([strings] if isinstance(strings, str) else strings), **options)

    @staticmethod
    def from_tokens(documents: Iterable[Iterable[str | int]], **options: Any) -> Corpus:
        """Ready-made tokens, which may hold spaces.

        Args:
            documents: A list or an array of tokens for each document. A whole number stands
                for its digits.
            options: `lowercase`, `punctuation`, `stop_words` and `phrases`, as for `Corpus`.
        """
        return Corpus(TokenLists(documents), **options)

    @staticmethod
    @documented
    def from_table(
        table: Any,
        *,
        text: str | None = None,
        group: str | None = None,
        author: str | None = None,
        columns: Sequence[str] | None = None,
        delimiter: str | None = None,
        quoting: str | None = None,
        missing: Sequence[str] | None = None,
        encoding: str = "utf-8",
        errors: str = "strict",
        **options: Any,
    ) -> Corpus:
        """A text in each row of a table. Empty cells are skipped, and counted in a warning.

        Args:
            table: A path (CSV, TSV, JSON or Parquet), several, or a data frame.
            text: The column that holds the text.
            group: The column that names each row's group, for `Trainer.fit_groups`.
            author: The column that names each row's speaker or outlet. The rows of one are
                regrouped and resampled together.
            columns: The names of a CSV's columns, if it has no headings.
            delimiter: What parts a CSV's cells, such as "::"; by default, found from the file.
            quoting: "double", "backslash" or "none"; by default, found from the file.
            missing: Spellings of an empty cell, such as "NA".
            options: Those of `Corpus`.
        """
        roles = {k: v for k, v in {"group": group, "author": author}.items() if v is not None}
        given = Given(columns, delimiter, quoting, missing)
        source = TextColumn(table, [text, *roles.values()], given, encoding, errors)
        source.roles = tuple(roles)
        return Corpus(source, **options)

    @staticmethod
    @documented
    def from_events(
        table: Any,
        *,
        group: str | Sequence[str],
        item: str,
        order: str | None = None,
        columns: Sequence[str] | None = None,
        delimiter: str | None = None,
        quoting: str | None = None,
        missing: Sequence[str] | None = None,
        encoding: str = "utf-8",
        errors: str = "strict",
        **options: Any,
    ) -> Corpus:
        """A document of items for each group of a table's rows, such as the lines of an invoice.

        Args:
            table: As for `from_table`.
            group: A column, or several. Rows that agree in all of them make one document.
            item: The column of tokens.
            order: A column of numbers or times. Without one, a document is a basket, and `window`
                is "document" unless it is given.
            columns: As for `from_table`.
            delimiter: As for `from_table`.
            quoting: As for `from_table`.
            missing: As for `from_table`.
            options: `lowercase`, `stop_words` and `phrases`, as for `Corpus`.
        """
        given = Given(columns, delimiter, quoting, missing)
        return Corpus(Events(table, group, item, order, given, encoding, errors), **options)

    @staticmethod
    @documented
    def from_baskets(
        paths: StrPath | Sequence[StrPath],
        *,
        delimiter: str | None = None,
        quoting: str | None = None,
        missing: Sequence[str] | None = None,
        encoding: str = "utf-8",
        errors: str = "strict",
        **options: Any,
    ) -> Corpus:
        """A basket on each line of a CSV without headings. `window` is "document" unless given.

        Args:
            paths: Files, folders or archives.
            delimiter: As for `from_table`.
            quoting: As for `from_table`.
            missing: As for `from_table`.
            options: `lowercase` and `stop_words`, as for `Corpus`.
        """
        given = Given(None, delimiter, quoting, missing)
        return Corpus(Baskets(paths, [], given, encoding, errors), **options)

    def tokenize(self, text: str) -> list[str]:
        """The words that counting would see. Phrases that are yet to be found are not joined.

        Args:
            text: Any string.
        """
        return Splitter(self.settings, self._split).tokenize(text)

    def _settled(self, usual: TextSettings) -> TextSettings:
        settings = replace(usual, **self._asked)
        folded = tuple(
            normalize(word, settings.lowercase, settings.typography) for word in settings.stop_words
        )
        return replace(settings, stop_words=folded)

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


def inheriting(corpus: Corpus, text: TextSettings | None, owner: str = "init") -> Corpus:
    """The corpus, read as `owner` read its `text`. A setting that differs is an error."""
    if text is None:
        return corpus
    if text.tokenizer not in TOKENIZERS or corpus.settings.tokenizer not in TOKENIZERS:
        text = replace(text, tokenizer=corpus.settings.tokenizer)  # they cannot be compared
    text = replace(text, documents=corpus._asked.get("documents", text.documents))
    heir = copy(corpus)
    heir.finds_phrases = corpus.finds_phrases and not text.phrases
    if not text.phrases:  # new words may be phrases
        text = replace(text, phrases=corpus.settings.phrases)
    heir.settings = corpus._settled(text)
    if found := differences(vars(text), vars(heir.settings)):
        raise SettingError(f"{owner} was made with {'; '.join(found)}: drop that setting")
    return heir


def with_source(corpus: Corpus, source: Source) -> Corpus:
    """Another source, such as a shard, read in the same way."""
    other = copy(corpus)
    other.source = source
    return other


def is_split_by_default(corpus: Corpus) -> bool:
    is_plain = corpus.settings.tokenizer == "whitespace" and corpus.settings.punctuation
    return is_plain and "tokenizer" not in corpus._asked


def _tokenizer_name(tokenizer: str | Split | None) -> str | None:
    if callable(tokenizer):
        return f"function {getattr(tokenizer, '__qualname__', type(tokenizer).__qualname__)}"
    return None if tokenizer is None else one_of("tokenizer", tokenizer, TOKENIZERS)
