"""Continuing a model: known words move as far as the new text outweighs the old."""

import os
from dataclasses import asdict, replace
from typing import Any

import numpy as np
from zlib_ng.zlib_ng import crc32

from fastglove import tuning
from fastglove._io.folders import stored_kind
from fastglove._runtime.buffers import Floats, steps
from fastglove._runtime.errors import InputError
from fastglove._runtime.resources import StrPath
from fastglove.finishing.draft import counts_or_zipf
from fastglove.model import ARRAYS, Model
from fastglove.settings import OBJECTIVES
from fastglove.text.vocabulary import Vocabulary, words_checksum
from fastglove.training.loading import load
from fastglove.training.parameters import BIAS, CONTEXT, VECTOR_SQUARES, WORD, Parameters
from fastglove.vectors.vectors import Vectors

_ONLY_FOR_A_FRESH_START = ("tied", "warmup")


class Start:
    """Earlier vectors. Where only their sum is known, each side starts from half of it."""

    def __init__(self, earlier: Model | Vectors | StrPath) -> None:
        if isinstance(earlier, str | os.PathLike):
            earlier = load(earlier) if stored_kind(earlier) == "model" else Vectors.load(earlier)
        self.model = earlier if isinstance(earlier, Model) else None
        if isinstance(earlier, Model):
            self.sides = earlier.word_vectors, earlier.context_vectors
            self.biases = earlier.word_biases, earlier.context_biases
            self.vectors, self.scale = earlier.vectors, 1.0
        elif isinstance(earlier, Vectors):
            self.sides = earlier.matrix, earlier.matrix
            self.biases = (np.zeros(len(earlier), np.float32),) * 2
            self.vectors, self.scale = earlier, 0.5
        else:
            raise InputError(f"init must be a Model, Vectors or a path, not {earlier!r:.40}")
        self.words, self.dim, self.text = self.vectors.words, self.vectors.dim, self.vectors.text
        if not all(np.isfinite(a[at]).all() for a in self.sides for at in steps(*a.shape)):
            raise InputError("init holds numbers that are not finite")

    @property
    def has_subwords(self) -> bool:
        """Whether spelling was tried on it, even if in vain."""
        return self.model.settings.subwords if self.model else self.vectors.spelling is not None

    def settings(self) -> tuple[dict[str, Any], dict[str, Any]]:
        """How it was counted and how it was trained, as far as that is known."""
        if self.model is None:
            # Its rows may fit no objective of ours, so new words need their contexts too.
            return {}, {"blend": 1.0, "subwords": self.has_subwords}
        training = asdict(self.model.settings) | dict.fromkeys(_ONLY_FOR_A_FRESH_START)
        if training["objective"] not in OBJECTIVES:
            training["objective"] = None
        return asdict(self.model.counting) if self.model.counting else {}, training

    def checksum(self) -> int:
        checksum = words_checksum(self.words)
        for array in (*self.sides, *self.biases):
            for at in steps(len(array), self.dim):
                checksum = crc32(array[at].tobytes(), checksum)
        return checksum


class Anchors:
    """The earlier vectors of those of the counts' words that have one."""

    def __init__(self, start: Start, vocabulary: Vocabulary, hold: float, least: int) -> None:
        """A known word that the new text has fewer than `least` times stays where it is."""
        self.start, words = start, vocabulary.words
        rows = np.array(
            [-1 if (row := start.vectors.find(word)) is None else row for word in words]
        )
        _, firsts = np.unique(rows, return_index=True)  # two forms may find one word
        rows[np.setdiff1d(np.arange(len(words)), firsts)] = -1
        self.known = np.flatnonzero(np.append(start.sides[WORD].any(axis=1), False)[rows])
        if not len(self.known):
            raise InputError("init has none of the corpus's words: do case and tokenizer match?")
        self._new = np.flatnonzero(rows < 0)
        rows[self._new] = len(start.words) + np.arange(len(self._new))
        self.rows = rows  # in the joined model

        old = counts_or_zipf(start.vectors.counts, len(start.words))[rows[self.known]]
        self.uses = counts_or_zipf(vocabulary.counts, len(words))
        seen = old if vocabulary.counts is None else vocabulary.counts[self.known]
        new = (1 - hold) * seen * (vocabulary.counts is None or seen >= least)
        self.freedom = np.ones(len(words), np.float32)
        self.freedom[self.known] = new / np.maximum(new + hold * old, 1e-30)

    def place(self, parameters: Parameters, objective: str) -> None:
        start, known, rows = self.start, self.known, self.rows[self.known]
        slots = parameters.geometry.slots[known]
        step = tuning.KNOWN_STEP[objective] if start.model else tuning.KNOWN_SUM_STEP
        with np.errstate(divide="ignore", over="ignore"):
            # A large accumulator is a small step, and an infinite one is none.
            slowness = (step * self.freedom[known]) ** -2
        for side in (WORD, CONTEXT):
            vectors, scalars = parameters.vectors[side][:, : start.dim], parameters.scalars[side]
            parameters.assign(vectors, known, start.sides[side], rows, start.scale)
            parameters.assign(scalars[:, BIAS], known, start.biases[side], rows)
            scalars[slots, VECTOR_SQUARES] *= slowness
            if len(parameters.squares[side]):
                parameters.squares[side][slots] = slowness[:, None]

    def joined(self, model: Model) -> Model:
        """All the earlier words in their order, then the new ones. Their counts add up."""
        start, arrays = self.start, dict[str, Floats]()
        words = start.words + [model.words[i] for i in self._new.tolist()]
        for name, earlier in zip(ARRAYS, (*start.sides, *start.biases), strict=True):
            array = arrays[name] = np.empty((len(words), *earlier.shape[1:]), np.float32)
            np.multiply(earlier, start.scale, out=array[: len(earlier)])
            array[self.rows] = getattr(model, name)
        counts = start.vectors.counts
        if counts is not None:
            counts = np.pad(counts, (0, len(self._new)))
            counts[self.rows] += 0 if model.vocabulary.counts is None else model.vocabulary.counts
        vocabulary = Vocabulary(words, counts, model.vocabulary.text or start.text)
        return replace(model, vocabulary=vocabulary, **arrays)  # type: ignore[arg-type]
