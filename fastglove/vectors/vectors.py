"""Vectors: what every model ends in."""

import os
from collections.abc import Iterable
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from fastglove._io.folders import StoredFolder, write_folder
from fastglove._io.reading import display_name
from fastglove._runtime.buffers import Floats
from fastglove._runtime.checks import one_of, whole_number
from fastglove._runtime.errors import InputError, UnknownWordError, import_extra
from fastglove._runtime.resources import StrPath
from fastglove._runtime.words import as_items, as_word
from fastglove.settings import VECTOR_FORMATS, TextSettings
from fastglove.text.splitter import Splitter
from fastglove.text.vocabulary import Vocabulary
from fastglove.vectors.reading import read_vectors
from fastglove.vectors.space import WordSpace
from fastglove.vectors.writing import write_vectors


class Vectors(WordSpace):
    """`words`, and a float32 `matrix` with a row for each. Treat both as read-only."""

    matrix: Floats

    def __init__(
        self, words: Iterable[str], matrix: ArrayLike, text: TextSettings | None = None
    ) -> None:
        try:
            numbers = matrix if isinstance(matrix, np.memmap) else np.asarray(matrix)
            numbers = numbers.astype(np.float32, casting="same_kind", copy=False)
        except (TypeError, ValueError) as error:
            raise InputError(f"vectors must be a matrix of real numbers: {error}") from error
        super().__init__(words, numbers, text)

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.words, np.asarray(self.matrix), self.text)

    def mean_vectors(self, documents: Iterable[str | Iterable[str]]) -> Floats:
        """A row for each document: the mean of its known words' vectors, or zeros if it has none.

        A document is a list of tokens, or a string to split as the corpus was.
        """
        if isinstance(documents, str):
            raise InputError("mean_vectors takes a list of documents; put this one in a list")
        means = []
        for document in as_items(documents, "a list of documents"):
            tokens = (
                self._split(document)
                if isinstance(document, str)
                else as_items(document, "a document")
            )
            rows = [
                row for row in map(self.find, tokens) if row is not None and self.has_direction(row)
            ]
            means.append(self._rows(rows).sum(axis=0, dtype=np.float64) / max(len(rows), 1))
        return np.array(means, np.float32).reshape(-1, self.dim)

    def embedding_matrix(
        self, words: Iterable[str], unknown: str = "zeros", seed: int = 0
    ) -> Floats:
        """A row for each of `words`, as for an embedding layer.

        An unknown word gets "zeros", the "mean" vector, a "random" one with each dimension's mean
        and spread, or an "error".
        """
        one_of("unknown", unknown, ("zeros", "mean", "random", "error"))
        words = [words] if isinstance(words, str) else list(as_items(words, "a list of words"))
        rows = [self.find(word) for word in words]
        missing = np.array([row is None for row in rows], bool)
        if unknown == "error" and missing.any():
            raise UnknownWordError(as_word(words[missing.argmax()]))
        matrix = np.zeros((len(words), self.dim), np.float32)
        matrix[~missing] = self._rows([row for row in rows if row is not None])
        if unknown != "zeros" and missing.any():
            matrix[missing] = self.matrix.mean(axis=0, dtype=np.float64)
        if unknown == "random" and missing.any():
            noise = np.random.default_rng(seed).standard_normal((missing.sum(), self.dim))
            matrix[missing] += noise * self.matrix.std(axis=0)
        return matrix

    def to_gensim(self) -> Any:
        """A copy as gensim's `KeyedVectors`."""
        keyed = import_extra("gensim.models", "gensim").KeyedVectors(self.dim)
        keyed.add_vectors(self.words, np.array(self.matrix))
        return keyed

    def save(self, path: StrPath, format: str = "native") -> None:
        """Save as a folder ("native"), or export: "glove", "word2vec", "word2vec-binary", "npy"
        or "projector". A name that ends in .gz, .bz2, .xz or .zst compresses an export."""
        if one_of("format", format, VECTOR_FORMATS) != "native":
            write_vectors(self.words, self.matrix, path, format)
            return
        details: dict[str, Any] = {"dim": self.dim}
        with write_folder(path, "vectors", details) as folder:
            details |= Vocabulary(self.words, None, self.text).write(folder)
            folder.array("vectors", self.matrix)

    @classmethod
    def load(
        cls,
        path: StrPath,
        format: str | None = None,
        *,
        limit: int | None = None,
        encoding: str = "utf-8",
    ) -> "Vectors":
        """Map a saved model or native vectors, or read a GloVe or word2vec file, compressed or
        not. The format is known by content. `limit` takes only the first words."""
        limit = None if limit is None else whole_number("limit", limit)
        if format is not None:
            one_of("format", format, VECTOR_FORMATS[:4])
        if format == "native" or (format is None and os.path.isdir(display_name(path))):
            folder = StoredFolder(path, "model", "vectors")
            vocabulary = Vocabulary.read(folder)
            return cls(vocabulary.words[:limit], folder.array("vectors")[:limit], vocabulary.text)
        return cls(*read_vectors(path, format, limit, encoding))

    def _split(self, document: str) -> list[str]:
        return Splitter(self.text).tokenize(document)

    def _rows(self, rows: list[int]) -> Floats:
        return np.asarray(self.matrix[rows])

    @cached_property
    def _norms(self) -> Floats:
        norms: Floats = np.sqrt(np.einsum("ij,ij->i", self.matrix, self.matrix))
        return norms

    def _products(self, probes: Floats, at: slice) -> Floats:
        return probes @ np.asarray(self.matrix[at]).T
