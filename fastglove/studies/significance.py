"""Which words' contexts differ more between two groups than between random regroupings of them.

Each word is scored against its own regroupings. The scores of all words then tell how many reach a
given score by chance, as in Tusher, Tibshirani and Chu's SAM.
"""

import numpy as np

from fastglove import tuning
from fastglove._runtime.buffers import Floats
from fastglove.algebra import Indices, row_dots


def gap_scores(sums: Floats, counts: Floats, sides: Floats, is_next: Indices, least: int) -> Floats:
    """One word's standard score in each regrouping; -inf where a side has under `least` uses.

    There is a row for each unit that uses it. Where a row `is_next` to the one before, a cut may
    have parted one passage, so their likeness is no evidence.
    """
    weights = np.sqrt(counts)  # uses within a unit are alike, so it counts for only their root
    total, used = weights.sum(), counts @ sides
    rows = sums / weights[:, None]
    rows -= weights[:, None] * (rows.sum(axis=0) / total)
    squares, sides = row_dots(rows, rows), sides - weights @ sides / total
    gaps = row_dots(first := sides.T @ rows, first)
    if is_next.any():  # taking off the mean has made all rows a little unlike
        usual = squares.sum() * weights[1:] * weights[:-1] / (total**2 - counts.sum())
        likeness = row_dots(rows[1:], rows[:-1]) + usual
        both_sides = sides[1:] * sides[:-1]
        gaps -= 2 * likeness * is_next @ both_sides
    # The squared gap between the sides, over what it would be if no two units agreed.
    ratios = gaps.clip(0) / (squares @ sides**2 + 1e-12)
    fewest = np.minimum(used, counts.sum() - used)
    scores = np.log(np.where(fewest > 0, ratios, 1) + tuning.RATIO_FLOOR)
    scores -= scores.mean()
    scores /= np.sqrt(scores @ scores / len(scores) + tuning.LEAST_SPREAD**2)
    return np.asarray(np.where(fewest >= least, scores, -np.inf))


def q_values(scores: Floats, by_chance: Floats) -> np.ndarray:
    """The lowest share of false discoveries in any list of top scores that has each one."""
    ranked, chance = np.sort(scores), np.sort(by_chance, axis=None)
    false = len(chance) - chance.searchsorted(ranked - 1e-3)  # a mirror image differs by rounding
    found = len(ranked) - ranked.searchsorted(ranked)
    rates = (1 + tuning.CHANCE_MARGIN * false) / (by_chance.shape[1] * found)
    q = np.minimum.accumulate(rates).clip(max=1)[ranked.searchsorted(scores)]
    return np.asarray(np.where(np.isinf(scores), 1, q))
