"""Spelling: a vector for each character n-gram, and so one for a word that was never seen."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from fastglove._io.folders import FolderWriter, StoredFolder
from fastglove._runtime.buffers import Floats
from fastglove._runtime.threads import Workers, spans
from fastglove.finishing.ngrams import Ngrams
from fastglove.vectors.precision import StoredMatrix

_MARKER = re.compile(r"<.*>|\[.*\]")  # such as <pad> or [CLS], whose letters mean nothing
_WORDS_AT_ONCE = 256


@dataclass(frozen=True, eq=False, repr=False)
class Spelling:
    ngrams: Ngrams
    table: StoredMatrix

    def vectors(self, words: Sequence[str]) -> Floats:
        """Zeros for a word that has none of the n-grams."""
        spelled = self.ngrams.spell(["" if _MARKER.fullmatch(w) else w for w in words], Workers(1))
        sums = np.empty((len(words), self.table.numbers.shape[1]), np.float32)
        for at in spans(len(words), _WORDS_AT_ONCE):
            starts = spelled.starts[at.start : at.stop + 1]
            sums[at] = self.table.sums(spelled.ngrams[starts[0] : starts[-1]], starts - starts[0])
        sums *= spelled.scales[:, None]
        return sums

    def write(self, folder: FolderWriter, dtype: str = "float32") -> None:
        folder.array("ngrams", self.ngrams.hashes)
        self.table.write(folder, "ngram_vectors", dtype)

    @classmethod
    def read(cls, folder: StoredFolder) -> Spelling | None:
        if "ngrams.npy" not in folder.files:
            return None
        return cls(Ngrams(folder.array("ngrams")), StoredMatrix.read(folder, "ngram_vectors"))
