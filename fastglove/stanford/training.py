"""`glove`: Stanford's rule on a record file, with its state and vector files."""

import os
from collections.abc import Callable
from dataclasses import dataclass, replace
from datetime import datetime

import numpy as np

from fastglove._io.inputs import reading_errors
from fastglove._io.outputs import atomic_file, check_output_file
from fastglove._runtime.buffers import Floats, steps
from fastglove._runtime.errors import InputError
from fastglove._runtime.resources import Resources
from fastglove._runtime.threads import Workers
from fastglove.counts.cooccurrences import Cooccurrences
from fastglove.settings import TrainSettings
from fastglove.stanford.counting import BYTES
from fastglove.store.importing import store_cells
from fastglove.store.stanford_files import RecordFile
from fastglove.text.vocabulary import Vocabulary
from fastglove.training.optimizers import Stanford
from fastglove.training.parameters import BIAS, BIAS_SQUARES, Parameters
from fastglove.training.plan import Plan
from fastglove.training.run import Training
from fastglove.vectors.writing import write_text

_UNKNOWN = "<unk>"
_UNKNOWN_FROM_LAST = 100
_DECIMALS = 6


@dataclass(frozen=True)
class Glove:
    """The tool's flags, under their own names."""

    input_file: str
    vocab_file: str
    save_file: str
    gradsq_file: str | None  # None where the accumulators are not to be saved or loaded
    init_param_file: str | None
    init_gradsq_file: str | None
    iter: int
    grad_clip: float
    binary: int
    model: int
    write_header: int
    checkpoint_every: int
    save_init_param: int

    def run(
        self, settings: TrainSettings, resources: Resources, log: Callable[[str], None]
    ) -> None:
        for prefix in filter(None, (self.save_file, self.gradsq_file)):
            for suffix in self._suffixes():
                check_output_file(prefix + suffix, [self.input_file, self.vocab_file])
        vocabulary = Vocabulary.load(self.vocab_file, BYTES)
        words, dim = len(vocabulary), settings.dim
        for path in filter(None, (self.init_param_file, self.init_gradsq_file)):
            _check_state_size(path, words, dim)
        size = 2 * words * Parameters.bytes_per_word(dim, per_coordinate=True)
        resources.require(size, f"training {words:,} words in {dim} dimensions")
        records = RecordFile(self.input_file, resources)
        if not len(records):
            raise InputError(f"{self.input_file} holds no records")
        log(f"Read {len(records)} lines.\nvector size: {dim}\nvocab size: {words}")
        store = store_cells(records, words, resources, keep_free=size)
        store = store.cached(resources.without(size + store.memory))

        with Workers(resources.threads, inline=False) as workers:
            counts = Cooccurrences(vocabulary, store)
            plan = replace(Plan.of(vars(settings)), optimizer=Stanford(self.grad_clip))
            training = Training(counts, plan, resources, workers)
            state = _State(training.parameters, vocabulary.words, workers)
            if self.init_param_file:
                state.load(self.init_param_file, squares=False)
                training.note_warm_start()
            if self.init_gradsq_file:
                state.load(self.init_gradsq_file, squares=True)
            if self.save_init_param:
                self._save(state, ".000", also_binary=True)
            for epoch in range(1, self.iter + 1):
                cost = training.run_epoch() * counts.nnz / len(records)
                log(f"{datetime.now():%x - %I:%M.%S%p}, iter: {epoch:03}, cost: {cost:f}")
                if self.checkpoint_every > 0 and epoch % self.checkpoint_every == 0:
                    training.check_parameters()
                    self._save(state, f".{epoch:03}")
            training.check_parameters()
            self._save(state, "")

    def _suffixes(self, also_binary: bool = False) -> list[str]:
        return [".bin"] * (self.binary > 0 or also_binary) + [".txt"] * (self.binary != 1)

    def _save(self, state: _State, tag: str, also_binary: bool = False) -> None:
        for prefix, squares in ((self.save_file, False), (self.gradsq_file, True)):
            if prefix is None:
                continue
            sides = state.sides(squares)
            for suffix in self._suffixes(also_binary):
                with atomic_file(prefix + tag + suffix) as file:
                    if suffix == ".bin":
                        for side in sides:
                            file.writelines(
                                side[at].astype(float).data for at in steps(*side.shape)
                            )
                        continue
                    words, matrix = state.words, _shown(sides, 0 if squares else self.model)
                    if not squares and _UNKNOWN not in words:
                        mean = matrix[-_UNKNOWN_FROM_LAST:].mean(axis=0)
                        words, matrix = [*words, _UNKNOWN], np.vstack([matrix, mean])
                    if self.write_header and not squares:
                        file.write(b"%d %d\n" % matrix.shape)
                    write_text(file, words, matrix, decimals=_DECIMALS, encoding=BYTES)


def _shown(sides: list[Floats], model: int) -> Floats:
    word, context = (side[:, :-1] for side in sides)
    if model in (0, 3):
        return np.hstack(sides if model == 0 else [word, context])
    return word if model == 1 else word + context


def _check_state_size(path: str, words: int, dim: int) -> None:
    with reading_errors(path):
        size = os.path.getsize(path)
    if size != (expected := 16 * words * (dim + 1)):
        raise InputError(
            f"{path} has {size:,} bytes, but {words:,} words of size {dim} take {expected:,}"
        )


class _State:
    """The parameters or their accumulators, as Stanford lays them out: a bias ends each row."""

    def __init__(self, parameters: Parameters, words: list[str], workers: Workers) -> None:
        self._parameters, self.words, self._workers = parameters, words, workers

    def _arrays(self, squares: bool) -> list[tuple[Floats, Floats]]:
        p = self._parameters
        vectors, column = (p.squares, BIAS_SQUARES) if squares else (p.vectors, BIAS)
        return [(v[:, : p.dim], s[:, column]) for v, s in zip(vectors, p.scalars, strict=True)]

    def sides(self, squares: bool) -> list[Floats]:
        by_word, workers = self._parameters.by_word, self._workers
        return [
            np.column_stack([by_word(array, workers) for array in arrays])
            for arrays in self._arrays(squares)
        ]

    def load(self, path: str, squares: bool) -> None:
        ids = np.arange(len(self.words))
        with reading_errors(path):
            stored = np.memmap(path, np.float64, "r").reshape(2, len(ids), -1)
        least, most = (1e-30 if squares else -1e30), 1e30
        if not least <= stored.min() <= stored.max() <= most:
            raise InputError(f"{path} holds values that cannot be trained from")
        for (vectors, biases), side in zip(self._arrays(squares), stored, strict=True):
            self._parameters.assign(vectors, ids, side[:, :-1], ids)
            self._parameters.assign(biases, ids, side[:, -1], ids)
