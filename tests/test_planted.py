"""Planted topics, which every way to get vectors must recover under its defaults."""

from functools import cache, partial

import numpy as np
import pytest

import fastglove
from fastglove import ExplicitVectors, Trainer
from fastglove.settings import TRANSFORMS

from .helpers import planted, topic_purity

SHAPES = {
    "few words, much text": (200, 10, 10_000_000, 20, 0.5),
    "few words, little text": (50, 5, 10_000, 10, 0.8),
    "flat and sparse": (100_000, 1000, 1_000_000, 5, 1),
    "flat and sparse, a tenth": (10_000, 100, 100_000, 5, 1),
    "padded": (1000, 10, 1_000_000, 20, 0.8, 0.9),
    "padded, ten times": (10_000, 100, 10_000_000, 20, 0.8, 0.9),
    "Zipf's law": (10_000, 50, 1_000_000, 20, 0.7, 0, 1),
    "1,000 words": (1000, 10, 300_000, 20, 0.8),
}
SPECTRAL = {
    **{f"svd-{name}": partial(fastglove.svd, dim=10, transform=name) for name in TRANSFORMS},
    **{f"explicit-{name}": partial(ExplicitVectors, transform=name) for name in TRANSFORMS},
}


@cache
def counts_of(shape):
    return fastglove.count(planted(*SHAPES[shape]))


def purity(vectors):
    words = [word for word in vectors.words if word != "pad"]
    return topic_purity(vectors, words[:: len(words) // 300 + 1])


@pytest.mark.parametrize("objective", ["glove", "skipgram"])
@pytest.mark.parametrize("shape", SHAPES)
def test_training_recovers_the_topics(shape, objective):
    assert purity(Trainer(objective=objective).fit(counts_of(shape)).vectors) >= 0.9


@pytest.mark.parametrize("method", SPECTRAL)
@pytest.mark.parametrize("shape", ["few words, much text", "few words, little text", "1,000 words"])
def test_transforms_recover_the_topics(shape, method):
    assert purity(SPECTRAL[method](counts_of(shape))) >= 0.9


def test_skipgram_records_the_cap_that_it_chose_and_obeys_a_given_one():
    counts = counts_of("few words, much text")
    chosen = Trainer(objective="skipgram", epochs=1).fit(counts).settings.x_max
    assert chosen > 100
    assert Trainer(objective="skipgram", epochs=1, x_max=7).fit(counts).settings.x_max == 7
    models = [Trainer(objective="skipgram", epochs=1, x_max=x).fit(counts) for x in (None, chosen)]
    assert np.array_equal(*(model.vectors.matrix for model in models))
