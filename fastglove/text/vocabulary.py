"""Vocabulary: words in id order, with how often each occurred."""

import os
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import asdict
from functools import cached_property
from itertools import compress, count
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from zlib_ng.zlib_ng import crc32

from fastglove._io.folders import FolderWriter, StoredFolder, write_folder
from fastglove._io.reading import display_name, read_lines
from fastglove._runtime.errors import InputError, SettingError, UnknownWordError
from fastglove._runtime.resources import StrPath
from fastglove._runtime.words import as_items, as_word, normalize
from fastglove.settings import TextSettings, differences


class WordIndex:
    """Distinct words in order. Lookups fold case if they were counted with `lowercase`."""

    def __init__(self, words: Iterable[str], text: TextSettings | None) -> None:
        self.words = _check_words(words)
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
        """The id of `word`, or None."""
        word = as_word(word)
        if (found := self._ids.get(word)) is None:
            found = self._ids.get(spelling := self._spelling(word))
            return self._ids_by_spelling.get(spelling) if found is None else found
        return found

    def index(self, word: object) -> int:
        if (found := self.find(word)) is None:
            raise UnknownWordError(as_word(word))
        return found

    def _spelling(self, word: str) -> str:
        return normalize(word, bool(self.text and self.text.lowercase))

    @cached_property
    def _ids(self) -> dict[str, int]:
        return dict(zip(self.words, range(len(self)), strict=True))

    @cached_property
    def _ids_by_spelling(self) -> dict[str, int]:
        """For words from elsewhere, which may be decomposed or hold invisible marks."""
        odd = (word for word in reversed(self.words) if not word.isascii())
        return {new: self._ids[word] for word in odd if (new := self._spelling(word)) != word}


class Vocabulary(WordIndex):
    """Distinct words, their counts if known, and the `text` settings that produced them."""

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

    def cut(self, min_count: int = 1, max_vocab: int | None = None) -> "Vocabulary":
        """The `max_vocab` most frequent words that reach `min_count`; without counts, the first."""
        if self.counts is None:
            return Vocabulary(self.words[:max_vocab], None, self.text)
        kept = np.flatnonzero(self.counts >= min_count)
        if max_vocab is not None and max_vocab < len(kept):
            kept = kept[np.argsort(-self.counts[kept], kind="stable")[:max_vocab]]
        return Vocabulary([self.words[i] for i in kept.tolist()], self.counts[kept], self.text)

    @classmethod
    def merge(cls, vocabularies: Iterable["Vocabulary"], min_count: int = 0) -> "Vocabulary":
        """The vocabulary of the joined texts, provided that none of these was cut."""
        ids: defaultdict[str, int] = defaultdict(count().__next__)
        totals, text = np.zeros(0, np.int64), None
        for number, vocabulary in enumerate(vocabularies, 1):
            if vocabulary.counts is None:
                raise InputError(f"vocabulary {number} has no counts to add")
            vocabulary.check_text(text := text or vocabulary.text, f"vocabulary {number}")
            places = np.fromiter(map(ids.__getitem__, vocabulary), np.intp, len(vocabulary))
            totals = np.pad(totals, (0, len(ids) - len(totals)))
            totals[places] += vocabulary.counts
        is_kept = totals >= min_count
        words, totals = list(compress(ids, is_kept.tolist())), totals[is_kept]
        order = rank(words, totals)
        return cls([words[i] for i in order], totals[order], text)

    def check_text(self, text: TextSettings | None, name: str = "the vocabulary") -> None:
        """Refuse to be used with text that was split in another way."""
        if text and self.text and (found := differences(asdict(self.text), asdict(text))):
            raise SettingError(f"{name} was made with {'; '.join(found)}")

    def save(self, path: StrPath) -> None:
        details: dict[str, Any] = {}
        with write_folder(path, "vocabulary", details) as folder:
            details |= self.write(folder)

    @classmethod
    def load(cls, path: StrPath, encoding: str = "utf-8") -> "Vocabulary":
        """The words of any saved folder, or of a file of "word" or "word count" lines."""
        name = display_name(path)
        if os.path.isdir(path):
            return cls.read(StoredFolder(path, "vocabulary", "counts", "model", "vectors"))
        numbered = enumerate(read_lines(path, encoding), 1)
        rows = {number: fields for number, line in numbered if (fields := line.split())}
        return cls.from_rows(rows, name)

    @classmethod
    def from_rows(cls, rows: dict[int, list[str]], name: str) -> "Vocabulary":
        """From the fields of each line of a vocabulary file, by line number."""
        if not rows:
            raise InputError(f"{name} holds no words")
        width = min(len(next(iter(rows.values()))), 2)
        for number, fields in rows.items():
            if len(fields) != width or (width == 2 and not _is_count(fields[1])):
                expected = "one word" if width == 1 else "a word and its count"
                raise InputError(f"{name}, line {number}: expected {expected}")
        try:
            counts = [int(fields[1]) for fields in rows.values()] if width == 2 else None
            return cls([fields[0] for fields in rows.values()], counts)
        except InputError as error:
            raise InputError(f"{name}: {error}") from error

    def write(self, folder: FolderWriter) -> dict[str, Any]:
        """Add the files to a folder being saved; returns the details for its manifest."""
        folder.json("words", self.words)
        if self.counts is not None:
            folder.array("word_counts", self.counts)
        return {"words": len(self), "text": self.text and asdict(self.text)}

    @classmethod
    def read(cls, folder: StoredFolder) -> "Vocabulary":
        counts = folder.array("word_counts") if "word_counts.npy" in folder.files else None
        text = folder.details["text"]
        return cls(folder.json("words"), counts, text and TextSettings(**text))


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


def rank(words: Sequence[str], counts: NDArray[np.int64]) -> list[int]:
    """The order of `words` by falling count, then by UTF-8 bytes (which is code point order)."""
    by_count = np.argsort(-counts, kind="stable")
    order: list[int] = []
    for ties in np.split(by_count, np.flatnonzero(np.diff(counts[by_count])) + 1):
        order += sorted(ties.tolist(), key=words.__getitem__)
    return order


def _is_count(field: str) -> bool:
    return field.isascii() and field.isdigit() and len(field) < 19
