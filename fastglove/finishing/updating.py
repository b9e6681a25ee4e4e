"""Finishing an update in the space of the model that it continues.

Finishing afresh would turn the whole space, and void all that users have stored. So the finished
rows are kept, and a linear map carries what training changed over to them.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from fastglove import tuning
from fastglove._runtime.buffers import Floats
from fastglove._runtime.threads import Workers
from fastglove.algebra import Indices, least_squares, lengths, mapped, unit_rows
from fastglove.finishing.blending import Contexts

_ENOUGH_WORDS = 30_000  # to fit a map


class Trained(NamedTuple):
    """Words as training leaves them, before any finishing."""

    sides: tuple[Floats, Floats]
    counts: Floats

    def features(self, rows: Indices) -> Floats:
        sums = self.sides[0][rows] + self.sides[1][rows]
        if sums.shape[1] >= tuning.FEWEST_AXES:
            sums[:, -1] = 0  # skip-gram keeps its offset here, which follows the text's size
        return _with_rarity(unit_rows(sums, sums), self.counts[rows])


def carry_over(
    matrix: Floats, before: Trained, after: Trained, moved: Indices, workers: Workers
) -> None:
    """`matrix` has the finished rows of `before`, and then zeros for the new words. The `moved`
    rows turn, and keep their lengths. New ones get a first guess, of length 1."""
    old = len(before.counts)
    sample = np.arange(0, old, -(-old // _ENOUGH_WORDS))
    trust = np.minimum(1, before.counts[sample] / tuning.SURE_COUNT) * matrix[sample].any(axis=1)
    mapping = least_squares(before.features(sample), unit_rows(matrix[sample]), trust, workers)
    change = mapped(after.features(moved) - before.features(moved), mapping, True, workers)
    rows = matrix[moved]
    matrix[moved] = lengths(rows)[:, None] * unit_rows(unit_rows(rows) + change)
    new = np.flatnonzero(after.sides[0].any(axis=1) & ~matrix.any(axis=1))
    matrix[new] = unit_rows(mapped(after.features(new), mapping, True, workers))


def settle_new_words(
    rows: Floats,
    is_new: Indices,
    counts: Floats,
    spelled: Floats | None,
    trust: float,
    sum_contexts: Callable[[Floats], Contexts],
    workers: Workers,
) -> Floats:
    """Of the `rows` of the new text's words: the new ones, joined by what their contexts and
    their spelling predict, and as long as those of known words that are as frequent. `trust` is
    the weight of their trained directions."""
    units, sizes = unit_rows(rows), lengths(rows)
    contexts, masses = sum_contexts(units * ~is_new[:, None])
    contexts = _with_rarity(contexts[:, :-1], counts)
    mapping = least_squares(contexts, units, np.minimum(1, masses) * ~is_new, workers)
    new = trust * units[is_new] + tuning.NEW_CONTEXTS * unit_rows(mapped(contexts[is_new], mapping))
    if spelled is not None:
        new += tuning.NEW_SPELLING * unit_rows(spelled)
    known = np.flatnonzero(~is_new & (sizes > 0))
    known = known[np.argsort(counts[known], kind="stable")]
    groups = np.array_split(known, min(len(known), 50))
    usual = np.array([(counts[group].mean(), sizes[group].mean()) for group in groups])
    wanted = np.interp(counts[is_new], *usual.T) * (sizes[is_new] > 0)
    return np.asarray(unit_rows(new) * wanted[:, None], np.float32)


def _with_rarity(rows: Floats, counts: Floats) -> Floats:
    """Finishing treats words by their counts, so a map must see those too."""
    return np.column_stack([rows, counts**-0.5, counts**-0.25, np.ones_like(counts)])
