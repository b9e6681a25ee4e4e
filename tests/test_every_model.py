"""One suite of behaviour, run on every way to get vectors."""

import pickle
from functools import partial

import numpy as np
import pytest

import fastglove
from fastglove import ExplicitVectors, Trainer, Vectors
from fastglove.settings import TRANSFORMS

from .helpers import topic_purity


def trained(counts, threads, **options):
    return Trainer(dim=20, epochs=15, threads=threads, **options).fit(counts).vectors


def factorised(counts, threads, transform):
    reports = []
    vectors = fastglove.svd(
        counts, dim=20, transform=transform, threads=threads, progress=reports.append
    )
    assert reports[-1].done > 0  # passes of the iterative solver
    return vectors


MODELS = {
    "glove": trained,
    "stanford": partial(trained, optimizer="stanford"),
    "skipgram": partial(trained, objective="skipgram"),
    **{f"svd-{name}": partial(factorised, transform=name) for name in TRANSFORMS},
    **{f"explicit-{name}": partial(ExplicitVectors, transform=name) for name in TRANSFORMS},
}


@pytest.fixture(scope="module", params=MODELS)
def make(request):
    return MODELS[request.param]


@pytest.fixture(scope="module")
def vectors(make, counts):
    return make(counts, threads=1)


def test_neighbours_share_a_topic(vectors):
    assert topic_purity(vectors) > 0.9


def test_every_word_has_a_finite_vector(vectors, counts):
    assert vectors.words == counts.words
    rows = vectors[counts.words]
    assert (rows.shape, rows.dtype) == ((len(vectors), vectors.dim), np.float32)
    assert np.isfinite(rows).all()


def test_neighbours_agree_with_similarity(vectors):
    near = vectors.most_similar("t0w1", topn=4)
    everyone = {word: vectors.similarity("t0w1", word) for word in vectors if word != "t0w1"}
    assert [score for _, score in near] == pytest.approx(
        sorted(everyone.values())[:-5:-1], abs=1e-5
    )
    assert all(score == pytest.approx(everyone[word], abs=1e-5) for word, score in near)
    assert vectors.similarity("t0w1", "t0w1") == pytest.approx(1, abs=1e-5)


def test_an_analogy_crosses_topics(vectors):
    for method in ("add", "mul"):
        assert vectors.analogy("t0w0", "t0w1", "t1w0", method=method)[0][0].startswith("t1w")


def test_an_absent_word(vectors):
    assert "absent" not in vectors
    with pytest.raises(KeyError, match="absent"):
        vectors.most_similar("absent")


def test_threads_change_no_bit(vectors, make, counts):
    assert np.array_equal(make(counts, threads=3)[counts.words], vectors[counts.words])


def test_copies_answer_alike(vectors):
    copies = [pickle.loads(pickle.dumps(vectors))]
    if isinstance(vectors, Vectors):
        vectors.save("saved")
        copies.append(Vectors.load("saved"))
    assert all(copy.most_similar("t2w3") == vectors.most_similar("t2w3") for copy in copies)
