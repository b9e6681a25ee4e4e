"""Cooccurrences: how often words occur near each other."""

from collections.abc import Iterable, Sized
from dataclasses import asdict
from functools import cached_property
from pathlib import Path
from typing import Any

lazy from scipy.sparse import csr_array

from fastglove._io.folders import StoredFolder, write_folder
from fastglove._io.outputs import open_output
from fastglove._runtime.buffers import Floats
from fastglove._runtime.errors import InputError, OutputError
from fastglove._runtime.resources import Memory, Resources, StrPath
from fastglove.settings import CountSettings, documented
from fastglove.store.importing import store_cells
from fastglove.store.passages import Passages
from fastglove.store.records import RecordStore
from fastglove.store.saving import open_store, write_store
from fastglove.store.stanford_files import RecordFile, format_vocabulary, write_records
from fastglove.text.vocabulary import Vocabulary, read_vocabulary, write_vocabulary
lazy from fastglove.store.matrices import MatrixCells, to_csr


class Cooccurrences:
    """A sparse square matrix of counts, with a word for each row and column.

    It may be far larger than memory. `settings` is None for counts that were made elsewhere.
    `count`, `merge`, `load`, `from_scipy` and `from_stanford` make one.

    Args:
        vocabulary: The words of the rows and columns.
        store: The cells.
        settings: How they were counted.
        word_order: A row for each word, if a `Trainer` counted them for that setting.
    """

    def __init__(
        self,
        vocabulary: Vocabulary,
        store: RecordStore,
        settings: CountSettings | None = None,
        word_order: Floats | None = None,
    ) -> None:
        self.vocabulary = vocabulary
        self.store = store
        self.settings = settings
        self.word_order = word_order
        self.passages: Passages | None = None  # kept by a `Trainer` for matching, and never saved

    @property
    def words(self) -> list[str]:
        return self.vocabulary.words

    @cached_property
    def nnz(self) -> int:
        """The number of nonzero cells, in both triangles."""
        return self.store.count_cells()

    def __getitem__(self, pair: tuple[str, str]) -> float:
        """`counts["ice", "cold"]`. For many cells, use `to_scipy`."""
        if isinstance(pair, str) or not isinstance(pair, Sized) or len(pair) != 2:
            raise InputError(f"a cell is named by two words, not by {pair!r:.40}")
        row, column = map(self.vocabulary.index, pair)
        return self.store.cell(row, column)

    def __repr__(self) -> str:
        return f"<Cooccurrences of {len(self.words):,} words, {self.nnz:,} nonzero cells>"

    def save(self, path: StrPath) -> None:
        """Save the counts with their words and settings.

        Args:
            path: A folder.
        """
        settings = self.settings and asdict(self.settings)
        details: dict[str, Any] = {"nnz": self.nnz, "counting": settings}
        with write_folder(path, "counts", details) as folder:
            details |= write_vocabulary(self.vocabulary, folder) | write_store(self.store, folder)
            if self.word_order is not None:
                folder.array("word_order", self.word_order)

    @classmethod
    def load(cls, path: StrPath) -> Cooccurrences:
        """Open saved counts. The records are verified, and stay on disk.

        Args:
            path: Their folder.
        """
        folder = StoredFolder(path, "counts")
        settings = folder.details["counting"] and CountSettings.stored(folder.details["counting"])
        order = folder.array("word_order") if "word_order.npy" in folder.files else None
        return cls(read_vocabulary(folder), open_store(folder), settings, order)

    @documented
    def to_scipy(self, *, threads: int | None = None, memory: Memory = None) -> csr_array:
        """The whole matrix, in float32."""
        return to_csr(self.store, self.nnz, Resources.resolve(threads, memory))

    @classmethod
    @documented
    def from_scipy(
        cls,
        matrix: Any,
        words: Iterable[str],
        *,
        threads: int | None = None,
        memory: Memory = None,
        workdir: StrPath | None = None,
    ) -> Cooccurrences:
        """From any square SciPy or dense matrix, symmetric or not. Repeated cells add up.

        Args:
            matrix: The counts, which are finite and not negative.
            words: One for each row and column.
        """
        vocabulary, resources = Vocabulary(words), Resources.resolve(threads, memory, workdir)
        cells = MatrixCells(matrix, vocabulary.words)
        return cls(vocabulary, store_cells(cells, len(vocabulary), resources))

    @documented
    def to_stanford(
        self,
        vocabulary_path: StrPath,
        records_path: StrPath,
        *,
        threads: int | None = None,
        memory: Memory = None,
        workdir: StrPath | None = None,
    ) -> None:
        """Write the files that Stanford's `vocab_count` and `cooccur` would.

        Args:
            vocabulary_path: For the words and their counts.
            records_path: For the cells.
        """
        resources = Resources.resolve(threads, memory, workdir)
        if Path(vocabulary_path).resolve() == Path(records_path).resolve():
            raise OutputError(f"cannot write both the vocabulary and the records to {records_path}")
        with open_output(vocabulary_path) as words, open_output(records_path) as records:
            words.write(format_vocabulary(self.vocabulary))
            write_records(self.store, records, resources)

    @classmethod
    @documented
    def from_stanford(
        cls,
        vocabulary_path: StrPath,
        records_path: StrPath,
        *,
        encoding: str = "utf-8",
        threads: int | None = None,
        memory: Memory = None,
        workdir: StrPath | None = None,
    ) -> Cooccurrences:
        """From the files of Stanford's `vocab_count`, and `cooccur` or `shuffle`.

        Args:
            vocabulary_path: The words and their counts.
            records_path: The cells.
            encoding: Of the words.
        """
        resources = Resources.resolve(threads, memory, workdir)
        vocabulary = Vocabulary.load(vocabulary_path, encoding)
        cells = RecordFile(records_path, resources)
        return cls(vocabulary, store_cells(cells, len(vocabulary), resources))
