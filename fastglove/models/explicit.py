"""ExplicitVectors: a word's row of the reweighted counts, as its sparse vector."""

from functools import cached_property
from typing import Any

import numpy as np

from fastglove._runtime.machine import Memory, Resources, StrPath
from fastglove.counts.cooccurrences import Cooccurrences
from fastglove.models.transforms import as_counts, reweigh
from fastglove.vectors.space import Floats, Neighbours, WordSpace


class ExplicitVectors(WordSpace):
    """`matrix` is sparse, and `contexts` has the word of each column. The options are those of
    `fastglove.transform`. Similarity is the cosine, except that COALS uses the correlation."""

    def __init__(
        self,
        counts: Cooccurrences | StrPath,
        transform: str = "ppmi",
        *,
        threads: int | None = None,
        memory: Memory = None,
        **options: Any,
    ) -> None:
        counts = as_counts(counts)
        matrix, columns = reweigh(counts, transform, Resources.resolve(threads, memory), **options)
        super().__init__(counts.words, matrix, counts.vocabulary.text)
        self.contexts = [counts.words[i] for i in columns.tolist()]
        self._correlate = transform == "coals"

    def top_contexts(self, word: str, topn: int = 10) -> Neighbours:
        """The largest entries of a word's vector."""
        vector = self[word]
        largest = np.argsort(-vector, kind="stable")[:topn].tolist()
        return [(self.contexts[i], float(vector[i])) for i in largest if vector[i] > 0]

    def _rows(self, rows: list[int]) -> Floats:
        dense: Floats = self.matrix[np.array(rows, np.intp)].toarray()
        return dense

    def _centred(self, vectors: Floats) -> Floats:
        return vectors - vectors.mean(axis=1, keepdims=True) if self._correlate else vectors

    @cached_property
    def _norms(self) -> Floats:
        squares = self.matrix.power(2).sum(axis=1, dtype=np.float64)
        if self._correlate:
            squares -= self.matrix.sum(axis=1, dtype=np.float64) ** 2 / self.dim
        norms: Floats = np.sqrt(np.maximum(squares, 0)).astype(np.float32)
        return norms

    def _products(self, probes: Floats, at: slice) -> Floats:
        # A centred probe sums to zero, so the rows need no centring and stay sparse.
        products: Floats = np.ascontiguousarray((self.matrix[at] @ probes.T).T)
        return products
