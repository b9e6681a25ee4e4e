"""The numbers being trained, laid out block by block as the kernels want them."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from fastglove._native.parameters import draw_uniform, gather_in_place
from fastglove._native.sweeps import Side
from fastglove._runtime.buffers import Floats, allocate, steps
from fastglove._runtime.simd import choose_simd
from fastglove._runtime.threads import Workers
from fastglove.store.geometry import Geometry

WORD, CONTEXT = 0, 1
BIAS, BIAS_SQUARES, VECTOR_SQUARES = 0, 1, 2  # then a squared norm, which is scratch


class Parameters:
    """Each list has the word side and the context side, indexed by `geometry.slots`.

    Rows are padded with zeros to whole registers. Accumulators start at 1.
    """

    def __init__(self, geometry: Geometry, dim: int, per_coordinate: bool = False) -> None:
        self.geometry, self.dim, self.simd = geometry, dim, choose_simd()
        slots, stride = geometry.word_at.size, _stride(dim)
        self.vectors = [allocate((slots, stride), np.float32) for _ in range(2)]
        self.scalars = [allocate((slots, 4), np.float32) for _ in range(2)]
        self.squares = [allocate((slots * per_coordinate, stride), np.float32) for _ in range(2)]
        for side in (WORD, CONTEXT):
            self.scalars[side][:, [BIAS_SQUARES, VECTOR_SQUARES]] = 1
            for at in steps(len(self.squares[side]), self.dim):
                self.squares[side][at] = 1

    @staticmethod
    def bytes_per_word(dim: int, per_coordinate: bool) -> int:
        return 2 * 4 * (_stride(dim) * (1 + per_coordinate) + 4)

    def side(self, side: int) -> Side:
        arrays = self.vectors[side], self.scalars[side], self.squares[side]
        return Side(*(a.reshape(-1, self.geometry.block_size, a.shape[1]) for a in arrays))

    def draw(self, seeds: tuple[int, int], spread: float, workers: Workers) -> None:
        """Random vectors; with equal seeds, the two sides start equal."""
        words = self.geometry.word_at.ravel()

        def fill(at: slice) -> None:
            for vectors, seed in zip(self.vectors, seeds, strict=True):
                draw_uniform(vectors[at], self.dim, words[at], spread, seed)

        workers.run(fill, steps(len(words), self.dim))

    def draw_biases(self, seed: int, spread: float) -> None:
        for side, scalars in enumerate(self.scalars):
            draw_uniform(scalars, 1, self.geometry.word_at.ravel(), spread, seed + 1 + side)

    def fill(self, side: int, vectors: Floats, biases: Floats, rows: NDArray[Any]) -> None:
        """Give each word the vector and the bias in its entry of `rows`."""
        words = np.arange(len(rows))
        self.assign(self.vectors[side][:, : self.dim], words, vectors, rows)
        self.assign(self.scalars[side][:, BIAS], words, biases, rows)

    def state(self) -> dict[str, Floats]:
        """Views of everything that training changes, without the padding."""
        state = {}
        for side, name in ((WORD, "word"), (CONTEXT, "context")):
            state[f"{name}_vectors"] = self.vectors[side][:, : self.dim]
            state[f"{name}_scalars"] = self.scalars[side][:, : VECTOR_SQUARES + 1]
            state[f"{name}_squares"] = self.squares[side][:, : self.dim]
        return state

    def is_finite(self, workers: Workers) -> bool:
        arrays = [*self.vectors, *(scalars[:, BIAS] for scalars in self.scalars)]
        parts = (array[at] for array in arrays for at in steps(len(array), self.dim // 4 + 1))
        return all(workers.map(lambda part: np.isfinite(part).all(), parts))

    def by_word(self, array: Floats, workers: Workers) -> Floats:
        """A copy of one of our arrays (or of some of its columns), in the order of the words."""
        slots = self.geometry.slots
        copy = allocate((len(slots), *array.shape[1:]), np.float32)
        workers.run(lambda at: np.copyto(copy[at], array[slots[at]]), steps(len(slots), self.dim))
        return copy

    def copy_vectors(self, side: int, is_last: bool, workers: Workers) -> Floats:
        """A side's vectors in the order of the words. After the last copy, ours are let go."""
        copy = self.by_word(self.vectors[side][:, : self.dim], workers)
        if is_last:
            self.vectors[side] = self.squares[side] = np.empty((0, 0), np.float32)
        return copy

    def release_vectors(self, side: int) -> Floats:
        """A side's vectors in the order of the words, in the memory where they were trained."""
        geometry, rows = self.geometry, self.vectors[side]
        empty_slots = np.flatnonzero(geometry.word_at < 0).astype(np.uint32)
        gather_in_place(rows, np.concatenate([geometry.slots, empty_slots]), self.dim)
        self.vectors[side] = self.squares[side] = np.empty((0, 0), np.float32)
        return rows.reshape(-1)[: geometry.words * self.dim].reshape(-1, self.dim)

    def assign(
        self,
        array: Floats,
        words: NDArray[Any],
        source: NDArray[Any],
        rows: NDArray[Any],
        scale: float = 1,
    ) -> None:
        """`array[words] = scale * source[rows]`, without a second copy of it all."""
        for at in steps(len(words), self.dim):
            array[self.geometry.slots[words[at]]] = scale * source[rows[at]]


def _stride(dim: int) -> int:
    lanes = choose_simd().lanes
    return -(-dim // lanes) * lanes
