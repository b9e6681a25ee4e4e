"""Model: trained word and context vectors, with their biases and how they came about."""

from dataclasses import asdict
from functools import cached_property
from typing import Any

import numpy as np

from fastglove._runtime.buffers import allocate
from fastglove._runtime.checks import one_of
from fastglove._runtime.errors import InputError
from fastglove._runtime.machine import StrPath, resolve_threads
from fastglove._runtime.stored import StoredFolder, write_folder
from fastglove._runtime.threads import Workers
from fastglove.counts.cooccurrences import Cooccurrences
from fastglove.models.objectives import Survey, exact_objective
from fastglove.models.parameters import CONTEXT, WORD, Floats, Parameters, steps
from fastglove.models.sweeping import Sweeper
from fastglove.settings import MODEL_PARTS, CountSettings, TrainSettings, stored_counting
from fastglove.text.vocabulary import Vocabulary
from fastglove.vectors.vectors import Vectors

_ARRAYS = ("word_vectors", "context_vectors", "word_biases", "context_biases")


class Model:
    """`history` has each epoch's running loss: a cell's loss is taken just before its update."""

    def __init__(
        self,
        vocabulary: Vocabulary,
        word_vectors: Floats,
        context_vectors: Floats,
        word_biases: Floats,
        context_biases: Floats,
        history: list[float],
        settings: TrainSettings,
        counting: CountSettings | None,
    ) -> None:
        self.vocabulary = vocabulary
        self.word_vectors, self.context_vectors = word_vectors, context_vectors
        self.word_biases, self.context_biases = word_biases, context_biases
        self.history, self.settings, self.counting = history, settings, counting

    @property
    def words(self) -> list[str]:
        return self.vocabulary.words

    @cached_property
    def vectors(self) -> Vectors:
        """Word plus context vectors: the ones to use."""
        total = allocate(self.word_vectors.shape, np.float32)
        for at in steps(*total.shape):
            np.add(self.word_vectors[at], self.context_vectors[at], out=total[at])
        return Vectors(self.words, total, self.vocabulary.text)

    def part(self, name: str) -> Vectors:
        """The "sum", the "word" or the "context" vectors, or "both" side by side."""
        if one_of("part", name, MODEL_PARTS) == "sum":
            return self.vectors
        sides = {"word": self.word_vectors, "context": self.context_vectors}
        matrix = np.hstack(list(sides.values())) if name == "both" else sides[name]
        return Vectors(self.words, matrix, self.vocabulary.text)

    def loss(self, counts: Cooccurrences, *, threads: int | None = None) -> float:
        """The objective's mean over the nonzero cells of `counts`, whose words must be ours.

        GloVe's is exact. Skip-gram's negatives are drawn, by the model's seed.
        """
        if not isinstance(counts, Cooccurrences) or not counts.nnz:
            raise InputError(f"a loss needs Cooccurrences with a nonzero cell, not {counts!r:.60}")
        rows = np.array([self.vocabulary.index(word) for word in counts.words])
        store, settings = counts.store, self.settings
        parameters = Parameters(store.geometry, settings.dim)
        parameters.fill(WORD, self.word_vectors, self.word_biases, rows)
        parameters.fill(CONTEXT, self.context_vectors, self.context_biases, rows)
        with Workers(resolve_threads(threads), inline=False) as workers:
            survey = Survey.of(store, counts.nnz, settings, workers)
            sweeper = Sweeper(store, parameters, settings.seed, workers)
            return sweeper.measure(exact_objective(settings, survey, store)) / counts.nnz

    def __repr__(self) -> str:
        return (
            f"<Model ({self.settings.objective}) of {len(self.words):,} words, "
            f"{self.settings.dim} dimensions, {len(self.history)} epochs>"
        )

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "vectors"}

    def save(self, path: StrPath) -> None:
        details: dict[str, Any] = {
            "dim": self.settings.dim,
            "training": asdict(self.settings),
            "counting": self.counting and asdict(self.counting),
            "history": self.history,
        }
        with write_folder(path, "model", details) as folder:
            for name in _ARRAYS:
                folder.array(name, getattr(self, name))
            shape = self.word_vectors.shape
            sums = (self.word_vectors[at] + self.context_vectors[at] for at in steps(*shape))
            folder.pieces("vectors", np.float32, shape, sums)
            details |= self.vocabulary.write(folder)


def load(path: StrPath) -> Model:
    """Open a saved model. Its arrays are read-only memory maps."""
    folder = StoredFolder(path, "model")
    details, vocabulary = folder.details, Vocabulary.read(folder)
    model = Model(
        vocabulary,
        **{name: folder.array(name) for name in _ARRAYS},
        history=details["history"],
        settings=TrainSettings(**details["training"]),
        counting=stored_counting(details["counting"]),
    )
    model.vectors = Vectors(vocabulary.words, folder.array("vectors"), vocabulary.text)
    return model
