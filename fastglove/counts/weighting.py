"""What a pair of words adds to its cell, as exact integers, and which tokens take part."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fastglove._runtime.errors import SettingError
from fastglove.settings import CountSettings
from fastglove.text.vocabulary import Vocabulary

_FINEST_PARTS = 2**20  # of the lightest weight; where 1/d is not exact, it is right to 5e-7
_LARGEST_SUM = 2**62


class Weights(NamedTuple):
    by_distance: NDArray[np.uint32]
    scale: int  # the weight of adjacent words, which stands for a count of 1

    @classmethod
    def of(cls, weighting: str, window: int) -> Weights:
        distances = np.arange(1, window + 1)
        if weighting == "harmonic":
            scale = min(math.lcm(*distances.tolist()), _FINEST_PARTS * window)
            weights = np.rint(scale / distances).astype(np.int64)
        else:
            weights = distances[::-1] if weighting == "linear" else distances**0
        return cls(weights.astype(np.uint32), int(weights[0]))

    def check_range(self, counts: NDArray[np.int64]) -> None:
        """Refuse a corpus whose busiest cell could overflow."""
        most = int(counts.max())
        if most * 2 * int(self.by_distance.sum(dtype=np.int64)) >= _LARGEST_SUM:
            raise SettingError(
                f"a word that occurs {most:,} times would overflow its counts: "
                "use a smaller window, or count the corpus in pieces and merge them"
            )


def keep_chances(
    found: Vocabulary, supplied: Vocabulary | None, settings: CountSettings
) -> NDArray[np.float32] | None:
    """The share of each word's tokens that subsampling keeps (Mikolov et al. 2013).

    Supplied counts come first, so that the pieces of one corpus are thinned alike.
    """
    counts = found.counts if supplied is None or supplied.counts is None else supplied.counts
    if not settings.subsample or counts is None:
        return None
    ratio = settings.subsample * float(counts.sum()) / np.maximum(counts, 1)
    chances: NDArray[np.float32] = np.minimum(1, np.sqrt(ratio)).astype(np.float32)
    return chances


def expected_records(
    counts: NDArray[np.int64], window: float, symmetric: bool, share: float = 1
) -> int:
    """About how many records a `share` of the text gives, judged from its word counts."""
    if not counts.any():
        return 0
    bins = np.log(counts[counts > 0]).astype(np.int64)
    words = np.bincount(bins)
    mean = np.bincount(bins, counts[counts > 0]) / np.maximum(words, 1)
    sides = 2 if symmetric else 1
    meetings = np.outer(mean, mean) * (share * sides * window / max(int(counts.sum()), 1))
    at_random = float(words @ -np.expm1(-meetings) @ words) / sides
    return int(0.6 * at_random)  # real text repeats its pairs more than chance does
