"""Vocabulary: words in id order, with how often each occurred."""

import os
from collections import Counter
from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from zlib_ng.zlib_ng import crc32

from fastglove._io.folders import FolderWriter, StoredFolder, write_folder
from fastglove._io.inputs import display_name
from fastglove._io.spool import Spool
from fastglove._runtime.errors import InputError, SettingError, UnknownWordError
from fastglove._runtime.resources import Memory, Resources, StrPath
from fastglove._runtime.words import as_items, as_word, normalize
from fastglove.memory import Share
from fastglove.settings import TextSettings, differences, documented
from fastglove.text.word_lists import read_counted_words
from fastglove.text.word_runs import Distinct, WordRun, frequent_words, runs_of

_USUAL_TEXT = TextSettings()


class WordIndex:
    """Distinct words in order. Lookups fold case if they were counted with `lowercase`."""

    def __init__(self, words: Iterable[str], text: TextSettings | None) -> None:
        is_checked = isinstance(words, WordIndex | Distinct)
        self.words: list[str] = list(words) if is_checked else _check_words(words)
        self.text = text

    def __len__(self) -> int:
        return len(self.words)

    def __iter__(self) -> Iterator[str]:
        return iter(self.words)

    def __contains__(self, word: object) -> bool:
        try:
            return self.find(word) is not None
        except InputError:
            return False

    def find(self, word: object) -> int | None:
        """The id of a word, or None.

        Args:
            word: A str, or a whole number that stands for its digits.
        """
        word = as_word(word)
        if (found := self._ids.get(word)) is None:
            found = self._ids.get(form := self._normal_form(word))
            return self._ids_by_form.get(form) if found is None else found
        return found

    def index(self, word: object) -> int:
        """The id of a word; UnknownWordError if it has none.

        Args:
            word: As for `find`.
        """
        if (found := self.find(word)) is None:
            raise UnknownWordError(as_word(word))
        return found

    def _normal_form(self, word: str) -> str:
        text = self.text or _USUAL_TEXT
        word = normalize(word, text.lowercase, text.typography)
        return "_".join(word.split()) if text.phrases else word

    @cached_property
    def _ids(self) -> dict[str, int]:
        return dict(zip(self.words, range(len(self)), strict=True))

    @cached_property
    def _ids_by_form(self) -> dict[str, int]:
        """For words from elsewhere, which may be decomposed or hold invisible marks."""
        odd = (word for word in reversed(self.words) if not word.isascii())
        return {new: self._ids[word] for word in odd if (new := self._normal_form(word)) != word}


class Vocabulary(WordIndex):
    """Distinct words, their counts if known, and the `text` settings that produced them.

    Args:
        words: In the order of their ids.
        counts: How often each occurred.
        text: How the text was split.
    """

    def __init__(
        self,
        words: Iterable[str],
        counts: ArrayLike | None = None,
        text: TextSettings | None = None,
    ) -> None:
        super().__init__(words, text)
        self.counts = None if counts is None else np.array(counts, np.int64)
        if self.counts is not None and self.counts.shape != (len(self.words),):
            raise InputError(f"there are {len(self.words)} words but {self.counts.size} counts")

    def __repr__(self) -> str:
        return f"<Vocabulary of {len(self):,} words>"

    def cut(self, min_count: int = 1, max_vocab: int | None = None) -> Vocabulary:
        """The `max_vocab` most frequent words that reach `min_count`; without counts, the first.

        Args:
            min_count: Leave out rarer words.
            max_vocab: Keep only this many.
        """
        if self.counts is None:
            return Vocabulary(self.words[:max_vocab], None, self.text)
        kept = np.flatnonzero(self.counts >= min_count)
        if max_vocab is not None and max_vocab < len(kept):
            kept = kept[np.argsort(-self.counts[kept], kind="stable")[:max_vocab]]
        return Vocabulary([self.words[i] for i in kept.tolist()], self.counts[kept], self.text)

    @classmethod
    @documented
    def merge(
        cls,
        vocabularies: Iterable[Vocabulary],
        min_count: int = 0,
        *,
        threads: int | None = None,
        memory: Memory = None,
        workdir: StrPath | None = None,
    ) -> Vocabulary:
        """The vocabulary of the joined texts, provided that none of these was cut.

        Args:
            vocabularies: Any iterable of them. Only one is held at a time.
        """
        resources, text = Resources.resolve(threads, memory, workdir), None
        runs: list[WordRun] = []
        spool = Spool(resources, resources.share(Share.WORD_RUNS))
        for number, vocabulary in enumerate(vocabularies, 1):
            if vocabulary.counts is None:
                raise InputError(f"vocabulary {number} has no counts to add")
            text = text or vocabulary.text
            if found := differences(_word_settings(vocabulary.text), _word_settings(text)):
                raise SettingError(f"vocabulary {number} was made with {'; '.join(found)}")
            runs += runs_of(vocabulary.words, vocabulary.counts, spool)
            del vocabulary
        left = resources.without(spool.memory_used)
        return cls(*frequent_words(runs, (), min_count, None, left), text)

    def save(self, path: StrPath) -> None:
        """Save the words, their counts and the text settings.

        Args:
            path: A folder.
        """
        details: dict[str, Any] = {}
        with write_folder(path, "vocabulary", details) as folder:
            details |= write_vocabulary(self, folder)

    @classmethod
    def load(cls, path: StrPath, encoding: str = "utf-8") -> Vocabulary:
        """The words of a saved vocabulary, counts, model or vectors; or of a file of lines.

        Args:
            path: The folder, or a file with "word" or "word count" on each line.
            encoding: Of the file.
        """
        name = display_name(path)
        if os.path.isdir(path):
            return read_vocabulary(StoredFolder(path, "vocabulary", "counts", "model", "vectors"))
        words, counts = read_counted_words(path, encoding)
        try:
            return cls(words, counts)
        except InputError as error:
            raise InputError(f"{name}: {error}") from error


def write_vocabulary(vocabulary: Vocabulary, folder: FolderWriter) -> dict[str, Any]:
    """Add the files to a folder being saved; returns the details for its manifest."""
    folder.json("words", vocabulary.words)
    if vocabulary.counts is not None:
        folder.array("word_counts", vocabulary.counts)
    if (text := vocabulary.text) and text.phrases:
        folder.json("phrases", text.phrases)
    return {"words": len(vocabulary), "text": text and vars(text) | {"phrases": len(text.phrases)}}


def read_vocabulary(folder: StoredFolder) -> Vocabulary:
    counts = folder.array("word_counts") if "word_counts.npy" in folder.files else None
    if (text := folder.details["text"]) is not None:
        phrases = folder.json("phrases") if text.get("phrases") else ()
        text = TextSettings.stored(text | {"phrases": phrases})
    return Vocabulary(folder.json("words"), counts, text)


def _word_settings(text: TextSettings | None) -> dict[str, Any]:
    return {k: v for k, v in vars(text).items() if k != "documents"} if text else {}


def _check_words(words: Iterable[str]) -> list[str]:
    """`words` as a list, provided that they are distinct strings."""
    words = as_items(words, "a list of words")
    listed: list[str] = words.tolist() if isinstance(words, np.ndarray) else list(words)
    if not all(issubclass(kind, str) for kind in set(map(type, listed))):
        listed = list(map(as_word, listed))
    if len(set(listed)) != len(listed):
        raise InputError(f"the word {Counter(listed).most_common(1)[0][0]!r} is listed twice")
    return listed


def words_checksum(words: list[str]) -> int:
    return crc32("\0".join(words).encode(errors="replace"))
