import numpy as np
import pytest

from fastglove import FastGloveError, InputError, Vectors

WORDS = [f"w{n}" for n in range(3000)]
MATRIX = np.random.default_rng(0).normal(size=(3000, 12)).astype(np.float32)
UNITS = MATRIX / np.linalg.norm(MATRIX, axis=1, keepdims=True)
VECTORS = Vectors(WORDS, MATRIX)


def plain_search(positive, negative, method, topn):
    if method == "add":
        query = UNITS[positive].sum(axis=0) - UNITS[negative].sum(axis=0)
        scores = UNITS @ query / np.linalg.norm(query)
    else:
        shifted = [((1 + UNITS @ UNITS[rows].T) / 2).prod(axis=1) for rows in (positive, negative)]
        scores = shifted[0] / (shifted[1] + 1e-6)
    scores[positive + negative] = -np.inf
    return [(WORDS[row], scores[row]) for row in np.argsort(-scores)[:topn]]


@pytest.mark.parametrize("method", ["add", "mul"])
@pytest.mark.parametrize(("pool", "topn"), [(8, 1), (3000, 4)])
def test_batched_queries_equal_a_plain_search(method, pool, topn):
    random = np.random.default_rng(1)
    rows = [random.choice(pool, 3, replace=False).tolist() for _ in range(1100)]
    positives, negatives = (
        [row[:2] for row in rows],
        [row[2 : 2 + n % 2] for n, row in enumerate(rows)],
    )
    named = [[[WORDS[i] for i in row] for row in side] for side in (positives, negatives)]
    found = VECTORS.most_similar_batch(*named, topn, method=method)
    for near, *query in zip(found, positives, negatives, strict=True):
        words, scores = zip(*plain_search(*query, method, topn), strict=True)
        assert near[0][0] == words[0]
        assert [score for _, score in near] == pytest.approx(scores, 1e-3)


def test_queries():
    assert VECTORS.analogy("w1", "w2", "w3", 1)[0][0] == plain_search([2, 3], [1], "add", 1)[0][0]
    assert VECTORS.most_similar(MATRIX[7], topn=1) == [("w7", pytest.approx(1))]
    assert len(VECTORS.most_similar("w0", topn=10**6)) == 2999
    assert {word for word, _ in VECTORS.most_similar("w0", restrict=3)} == {"w1", "w2"}
    assert VECTORS.similarity("w1", "w2") == pytest.approx(UNITS[1] @ UNITS[2], abs=1e-6)
    with pytest.raises(InputError, match="at least one word"):
        VECTORS.most_similar([])


def test_a_zero_vector_is_like_nothing():
    vectors = Vectors(["zero", "a", "b"], [[0, 0], [1, 0], [1, 1]])
    assert vectors.similarity("zero", "a") == 0
    assert vectors.most_similar("a") == [("b", pytest.approx(0.5**0.5)), ("zero", 0)]


def test_an_absent_word_is_a_key_error_and_one_of_ours():
    with pytest.raises(KeyError, match="'nope' is not in the vocabulary") as caught:
        VECTORS["nope"]
    assert isinstance(caught.value, FastGloveError)


def test_mean_vectors():
    means = VECTORS.mean_vectors([["w1", "nope", "w2"], "w3 w3", [], "nope"])
    np.testing.assert_allclose(
        means, [MATRIX[1:3].mean(axis=0), MATRIX[3], [0] * 12, [0] * 12], 1e-6
    )


def test_embedding_matrices():
    words = ["w5", *(f"new{n}" for n in range(500))]
    made = {way: VECTORS.embedding_matrix(words, way) for way in ("zeros", "mean", "random")}
    assert all(np.array_equal(matrix[0], MATRIX[5]) for matrix in made.values())
    assert not made["zeros"][1:].any()
    np.testing.assert_allclose(made["mean"][1], MATRIX.mean(axis=0), atol=1e-6)
    assert made["random"][1:].std() == pytest.approx(MATRIX.std(), 0.05)
    with pytest.raises(KeyError, match="new0"):
        VECTORS.embedding_matrix(words, "error")


@pytest.mark.parametrize(
    ("words", "matrix"),
    [(["a"], [1, 2]), (["a", "b"], [[1]]), (["a", "a"], [[1], [2]]), (["a"], [["x"]])],
)
def test_words_and_matrix_must_fit(words, matrix):
    with pytest.raises(InputError):
        Vectors(words, matrix)
