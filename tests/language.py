"""A generated language whose meanings are known: Zipf's law, inflections, and names."""

from functools import cache
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from fastglove.vectors.space import answer_analogies

ENDINGS = ["", "ing", "ed", "ers"]
STEMS, NAMES, TOPIC_AXES = 900, 1200, 14


class Language(NamedTuple):
    words: list[str]  # each stem's forms, and then the names
    meanings: np.ndarray  # unit rows
    lines: list[list[str]]


@cache
def language(tokens=400_000):
    """A line has a topic, and a marker of its ending tends to come before an inflected word."""
    random = np.random.default_rng(0)
    syllables = [a + b for a in "bdfgklmnprstvz" for b in "aeiou"]
    roots = list(dict.fromkeys(map("".join, random.choice(syllables, (2 * NAMES + STEMS, 3)))))
    words = [root + ending for root in roots[:STEMS] for ending in ENDINGS]
    words += roots[STEMS : STEMS + NAMES]
    root_of = np.r_[np.arange(STEMS).repeat(4), STEMS + np.arange(NAMES)]
    ending_of = np.r_[np.tile(np.arange(4), STEMS), np.full(NAMES, 4)]
    meanings = random.normal(size=(STEMS + NAMES, TOPIC_AXES))[root_of]
    meanings /= np.linalg.norm(meanings, axis=1, keepdims=True)
    usual = (1 / (5 + random.permutation(STEMS + NAMES)))[root_of] / (1 + ending_of % 4)
    topics = random.normal(size=(2000, TOPIC_AXES))
    chances = (usual * np.exp(1.6 * topics @ meanings.T)).cumsum(axis=1)
    draws = random.random((len(topics), tokens // 30 // len(topics) * 20))
    ids = np.array([c.searchsorted(d * c[-1]) for c, d in zip(chances, draws, strict=True)])
    ids = ids.reshape(-1, 20)
    markers = len(words) + 2 * ending_of[ids] + random.integers(2, size=ids.shape)
    ids = np.stack([np.where(random.random(ids.shape) < 0.5, markers, -1), ids], axis=2)
    names = [*words, *"ahijoquwxy"]
    lines = [[names[n] for n in line if n >= 0] for line in ids.reshape(len(ids), -1).tolist()]
    return Language(words, meanings, lines)


def scores(vectors):
    """Correlations of cosines with true ones, for common and rare words; accuracy on analogies."""
    words, meanings, _ = language()
    known = [n for n, word in enumerate(words) if word in vectors]
    known.sort(key=lambda n: vectors.index(words[n]))

    def correlation(rows):
        units = vectors[[words[n] for n in rows]]
        units /= np.linalg.norm(units, axis=1, keepdims=True)
        pairs = np.triu_indices(len(rows), 1)
        return np.corrcoef((units @ units.T)[pairs], (meanings[rows] @ meanings[rows].T)[pairs])[
            0, 1
        ]

    stems = [w for w in words[: 4 * STEMS : 4] if w in vectors and w + "ing" in vectors]
    asked = [(a, a + "ing", c) for a, c in pairwise(stems)]
    found = answer_analogies(vectors, asked, 1, "add", None)
    right = [near[0][0] == c + "ing" for near, (_, _, c) in zip(found, asked, strict=True)]
    return {
        "common": correlation(known[:600]),
        "rare": correlation(known[-600:]),
        "analogies": np.mean(right),
    }
