"""Vectors: what every model ends in."""

import os
from collections.abc import Iterable
from functools import cached_property
from itertools import repeat
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from fastglove._io.folders import FolderWriter, StoredFolder, write_folder
from fastglove._io.inputs import display_name
from fastglove._runtime.buffers import Floats, steps
from fastglove._runtime.checks import one_of, whole_number
from fastglove._runtime.errors import InputError, SettingError, UnknownWordError, import_extra
from fastglove._runtime.progress import ProgressCallback
from fastglove._runtime.resources import Memory, Resources, StrPath
from fastglove._runtime.words import as_items, as_words
from fastglove.algebra import Indices, mapped
from fastglove.finishing.draft import Draft, counts_or_zipf
from fastglove.finishing.steps import finish
from fastglove.settings import (
    VECTOR_DTYPES,
    VECTOR_FORMATS,
    TextSettings,
    TrainSettings,
    documented,
)
from fastglove.text.vocabulary import Vocabulary, read_vocabulary, write_vocabulary
from fastglove.vectors.alignment import turn_onto
from fastglove.vectors.documents import DocumentSplitter
from fastglove.vectors.gensim import read_keyed
from fastglove.vectors.model2vec import write_model2vec
from fastglove.vectors.parsing import read_vectors
from fastglove.vectors.precision import StoredMatrix
from fastglove.vectors.space import RowNumbers, WordSpace
from fastglove.vectors.spelling import Spelling
from fastglove.vectors.writing import write_vectors


class Vectors(WordSpace):
    """Words, and a vector for each. Treat the attributes as read-only.

    Args:
        words: Distinct, and best with the most frequent first.
        matrix: A row for each word. It is kept as float32.
        text: How the text was split, so that queries and documents can be too.
        counts: How often each word occurred.
        spelling: What gives vectors for unseen words; see `with_subwords`.
    """

    def __init__(
        self,
        words: Iterable[str],
        matrix: ArrayLike | StoredMatrix,
        text: TextSettings | None = None,
        counts: ArrayLike | None = None,
        spelling: Spelling | None = None,
    ) -> None:
        stored = matrix if isinstance(matrix, StoredMatrix) else _as_floats(matrix)
        super().__init__(words, stored.numbers.shape, text)
        if stored.numbers.dtype == np.float32:
            self.matrix = stored.numbers
        # A plain array's slices are several times cheaper than a memmap's.
        self._stored = StoredMatrix(np.asarray(stored.numbers), stored.factors)
        self.counts = None if counts is None else np.asarray(counts, np.int64)
        if self.counts is not None and self.counts.shape != (len(self),):
            raise InputError(f"there are {len(self):,} words but {self.counts.size:,} counts")
        self.spelling = spelling

    @cached_property
    def matrix(self) -> Floats:
        """A float32 row for each word. Of float16 or int8 it is a copy, which no query needs."""
        return self._stored[:]

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.words, self._stored, self.text, self.counts, self.spelling)

    def __repr__(self) -> str:
        return super().__repr__()[:-1] + (", with spelling>" if self.spelling else ">")

    @documented
    def with_subwords(
        self,
        *,
        threads: int | None = None,
        memory: Memory = None,
        progress: ProgressCallback | None = None,
    ) -> Vectors:
        """Vectors that use spelling too, and so answer for unseen words. Where spelling says
        nothing, as with ids, or is in use already, they are these same vectors."""
        resources = Resources.resolve(threads, memory)
        if self.spelling:
            return self
        if not all(np.isfinite(self.matrix[at]).all() for at in steps(*self.matrix.shape)):
            raise InputError("cannot fit spelling to numbers that are not finite")
        resources.require(size := self.matrix.nbytes, f"fitting spelling to {len(self):,} words")
        draft = Draft(self.words, np.array(self.matrix), counts_or_zipf(self.counts, len(self)))
        finish(draft, TrainSettings(subwords=True), resources.without(size), progress)
        return from_draft(draft, self.text, self.counts) if draft.spelling else self

    def subset(self, words: Iterable[str], *, spelling: bool = False) -> Vectors:
        """The vectors of only some words, with the same text settings.

        Args:
            words: In the order wanted. Each must have a vector; a repeat is passed over.
            spelling: Keep what answers for unseen words. It is larger than most vocabularies.
        """
        rows = {}
        for word in as_words(words):
            row = self.find(word)
            rows[self._normal_form(word) if row is None else self.words[row]] = row
        counts = self.counts
        if counts is not None:
            counts = np.array([0 if row is None else counts[row] for row in rows.values()])
        kept = self.spelling if spelling else None
        return Vectors(rows.keys(), self[list(rows)], self.text, counts, kept)

    def tokenize(self, text: str) -> list[str]:
        """The words of a text, split and spelled as the corpus was, whether known or not.

        Args:
            text: Any string.
        """
        return self._splitter.tokenize(text)

    @documented
    def mean_vectors(
        self,
        documents: Iterable[str | Iterable[str]],
        weights: ArrayLike | None = None,
        *,
        unit: bool = False,
        threads: int | None = None,
    ) -> Floats:
        """A row for each document: the mean over its words that have a vector, or else zeros.

        Args:
            documents: Each is a list of tokens, or a string to split as the corpus was.
            weights: A factor on the vector of each of `words`. Unseen words take the largest.
            unit: Scale each row to length 1, so that dot products are cosines.
        """
        if isinstance(documents, str):
            raise InputError("mean_vectors takes a list of documents; put this one in a list")
        factors = None if weights is None else np.asarray(weights, np.float32)
        if factors is not None and factors.shape != (len(self),):
            raise InputError(f"there are {len(self):,} words but {factors.size:,} weights")

        def look_up(words: list[str]) -> tuple[Floats, Any]:
            vectors, rows = self._look_up_normal(words)
            counts = vectors.any(axis=1)
            if factors is not None:
                vectors *= np.where(rows < 0, factors.max(), factors[rows])[:, None]
            return vectors, counts

        documents = as_items(documents, "a list of documents")
        return self._splitter.means(documents, look_up, self.dim, unit, threads)

    def embedding_matrix(
        self, words: Iterable[str], unknown: str = "zeros", seed: int = 0
    ) -> Floats:
        """A row for each of `words`, as for an embedding layer.

        Args:
            words: In the order of the layer's ids.
            unknown: For a word without a vector: "zeros", the "mean" vector, a "random" one with
                each dimension's mean and spread, or an "error".
            seed: Of the random vectors.
        """
        one_of("unknown", unknown, ("zeros", "mean", "random", "error"))
        words = as_words(words)
        matrix, rows = self._look_up(words)
        missing = (rows < 0) & ~matrix.any(axis=1)
        if unknown == "error" and missing.any():
            raise UnknownWordError(words[missing.argmax()])
        if unknown != "zeros" and missing.any():
            matrix[missing] = self.matrix.mean(axis=0, dtype=np.float64)
        if unknown == "random" and missing.any():
            noise = np.random.default_rng(seed).standard_normal((missing.sum(), self.dim))
            matrix[missing] += noise * self.matrix.std(axis=0)
        return matrix

    def align_to(self, other: Vectors, words: Iterable[str] | None = None) -> Vectors:
        """These vectors, turned to lie as near as they can to `other`. Their cosines stay.

        Args:
            other: Vectors of as many dimensions, such as those of another corpus.
            words: The words to match. By default, the most frequent that both have.
        """
        turn, spelling = turn_onto(self, other, words), self.spelling
        if spelling:
            spelling = Spelling(spelling.ngrams, StoredMatrix(mapped(spelling.table[:], turn)))
        return Vectors(self.words, mapped(self.matrix, turn), self.text, self.counts, spelling)

    def to_gensim(self) -> Any:
        """A copy as gensim's `KeyedVectors`, with the words' counts."""
        keyed = import_extra("gensim.models", "gensim").KeyedVectors(self.dim)
        keyed.add_vectors(self.words, np.array(self.matrix))
        if self.counts is not None:
            keyed.expandos["count"] = self.counts.copy()
        return keyed

    @classmethod
    def from_gensim(cls, keyed: Any) -> Vectors:
        """A copy of gensim's vectors, with the words' counts unless gensim made those up.
        FastText's keep answering for unseen words, by our own spelling.

        Args:
            keyed: `KeyedVectors`, or a model that has them.
        """
        words, matrix, counts, spelling = read_keyed(keyed)
        return cls(words, matrix, None, counts, spelling)

    def save(self, path: StrPath, format: str = "native", *, dtype: str = "float32") -> None:
        """Save as a folder, or export the vocabulary's vectors.

        Args:
            path: A name that ends in .gz, .bz2, .xz or .zst compresses an export.
            format: "native", "glove", "word2vec", "word2vec-binary", "npy", "projector" or
                "model2vec", which is a folder.
            dtype: Of a native folder: "float32", "float16" for half the size, or "int8".
        """
        one_of("dtype", dtype, VECTOR_DTYPES)
        if one_of("format", format, VECTOR_FORMATS) != "native":
            if dtype != "float32":
                raise SettingError(f"dtype {dtype} needs the native format, not {format}")
            if format == "model2vec":
                write_model2vec(self.words, self.matrix, self.text or TextSettings(), path)
            else:
                write_vectors(self.words, self.matrix, path, format)
            return
        details: dict[str, Any] = {"dim": self.dim}
        with write_folder(path, "vectors", details) as folder:
            details |= write_vocabulary(Vocabulary(self.words, None, self.text), folder)
            if self.counts is not None:
                narrow = np.min_scalar_type(-1 - np.abs(self.counts).max(initial=0))
                folder.array("word_counts", self.counts.astype(narrow))
            write_rows(folder, self._stored, self.spelling, dtype)

    @classmethod
    def load(
        cls,
        path: StrPath,
        format: str | None = None,
        *,
        limit: int | None = None,
        encoding: str = "utf-8",
    ) -> Vectors:
        """Map a saved model or native vectors, or read a GloVe or word2vec file.

        Args:
            path: It may be compressed, or a member of a zip, as in "glove.zip/glove.50d.txt".
            format: By default, it is known by its content.
            limit: Take only the first words.
            encoding: Of a file's words.
        """
        limit = None if limit is None else whole_number("limit", limit)
        if format is not None:
            one_of("format", format, VECTOR_FORMATS[:4])
        if format == "native" or (format is None and os.path.isdir(display_name(path))):
            folder = StoredFolder(path, "model", "vectors")
            return read_rows(folder, read_vocabulary(folder), limit)
        return cls(*read_vectors(path, format, limit, encoding))

    @cached_property
    def _splitter(self) -> DocumentSplitter:
        return DocumentSplitter(self.text)

    def _unseen(self, words: list[str]) -> Floats:
        if self.spelling is None:
            return super()._unseen(words)
        return self.spelling.vectors([self._normal_form(word) for word in words])

    def _look_up_normal(self, words: list[str]) -> tuple[Floats, Indices]:
        """`_look_up` for words in normal form, which spares each unseen one a second search."""
        if not self.spelling or self._ids_by_form or (self.text and self.text.phrases):
            return self._look_up(words)
        rows = np.fromiter(map(self._ids.get, words, repeat(-1)), np.intp, len(words))
        vectors, unseen = self._rows(rows), np.flatnonzero(rows < 0)
        vectors[unseen] = self.spelling.vectors([words[at] for at in unseen.tolist()])
        return vectors, rows

    def _rows(self, rows: slice | RowNumbers) -> Floats:
        return self._stored[rows]

    @cached_property
    def _norms(self) -> Floats:
        return self._stored.lengths()

    def _products(self, probes: Floats, at: slice | RowNumbers) -> Floats:
        return self._stored.products(probes, at)


def from_draft(draft: Draft, text: TextSettings | None, counts: ArrayLike | None) -> Vectors:
    spelling = draft.spelling and Spelling(draft.spelling[0], StoredMatrix(draft.spelling[1]))
    return Vectors(draft.words, draft.matrix, text, counts, spelling)


def write_rows(
    folder: FolderWriter, matrix: StoredMatrix, spelling: Spelling | None, dtype: str = "float32"
) -> None:
    matrix.write(folder, "vectors", dtype)
    if spelling:
        spelling.write(folder, dtype)


def read_rows(folder: StoredFolder, words: Vocabulary, limit: int | None = None) -> Vectors:
    matrix = StoredMatrix.read(folder, "vectors").first(limit)
    counts = None if words.counts is None else words.counts[:limit]
    listed = words if limit is None else words.words[:limit]  # which need no second check
    return Vectors(listed, matrix, words.text, counts, Spelling.read(folder))


def _as_floats(matrix: ArrayLike) -> StoredMatrix:
    try:
        numbers = matrix if isinstance(matrix, np.memmap) else np.asarray(matrix)
        return StoredMatrix(numbers.astype(np.float32, casting="same_kind", copy=False))
    except (TypeError, ValueError) as error:
        raise InputError(f"vectors must be a matrix of real numbers: {error}") from error
