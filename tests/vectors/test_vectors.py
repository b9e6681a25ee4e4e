import json
from pathlib import Path

import numpy as np
import pytest

from fastglove import FastGloveError, InputError, Vectors
from fastglove._runtime.threads import Workers
from fastglove.settings import PROSE, TextSettings
from fastglove.vectors import documents as documents_module
from tests.helpers import run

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


def test_a_zero_vector_is_no_neighbour_and_no_query():
    vectors = Vectors(["zero", "a", "b"], [[0, 0], [1, 0], [1, 1]])
    assert vectors.most_similar("a") == [("b", pytest.approx(0.5**0.5))]
    assert vectors.mean_vectors(["a zero"]).tolist() == [[1, 0]]
    for query in (("zero",), (np.zeros(2),), ("a", "a")):
        with pytest.raises(InputError, match="no direction"):
            vectors.most_similar(*query)
    with pytest.raises(InputError, match="'zero' has no direction"):
        vectors.similarity("zero", "a")


def test_whole_numbers_are_words_and_nothing_else_is():
    vectors = Vectors(["50", "181", "7"], [[1, 0], [0, 1], [1, 1]])
    assert vectors.embedding_matrix([50, np.int8(7)]).tolist() == [[1, 0], [1, 1]]
    assert vectors.most_similar(7) == vectors.most_similar("7")
    for ask in (
        lambda: vectors.embedding_matrix([50.0]),
        lambda: vectors.embedding_matrix([b"50"]),
        lambda: vectors.similarity(None, "7"),
        lambda: vectors.most_similar(True),
        lambda: vectors.mean_vectors([{"text": "7"}]),
        lambda: vectors.mean_vectors([2.5]),
    ):
        with pytest.raises(InputError):
            ask()


def test_words_from_any_source_are_compared_in_one_form():
    vectors = Vectors(
        ["cafe\u0301", "co\xadop", "i\u0307zmir"], np.eye(3), TextSettings(lowercase=True)
    )
    assert [vectors.find(w) for w in ("café", "cafe\u0301", "coop", "İzmir")] == [0, 0, 1, 2]


def test_an_analogy_is_not_answered_by_its_own_word_in_another_case():
    words = ["man", "woman", "king", "King", "KING", "queen"]
    matrix = [[1, 0, 0], [1, 1, 0], [1, 0, 2], [1, 0.9, 2], [1, 0.8, 2], [0, 1, 2]]
    assert Vectors(words, matrix).analogy("man", "woman", "king", 1)[0][0] == "queen"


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


def test_threads_change_no_bit_of_mean_vectors(monkeypatch):
    texts = [" ".join(WORDS[n : n + n % 9]) for n in range(900)]
    expected, pools = VECTORS.mean_vectors(texts, unit=True), []
    monkeypatch.setattr(documents_module, "_ITEMS_AT_ONCE", 500)
    monkeypatch.setattr(documents_module, "Workers", lambda n: pools.append(n) or Workers(n))
    for threads in (1, 2, 9):
        assert np.array_equal(VECTORS.mean_vectors(texts, unit=True, threads=threads), expected)
    assert pools == [1, 2, 3]


def test_mean_vectors_equal_a_plain_loop(monkeypatch):
    monkeypatch.setattr(documents_module, "_ITEMS_AT_ONCE", 2000)
    random, weights = np.random.default_rng(0), np.arange(len(VECTORS))
    words = [*VECTORS.words[:20], "nope", ""]
    lists = [random.choice(words, random.integers(4)).tolist() for _ in range(200)]
    expected = [
        np.mean([VECTORS[w] * VECTORS.index(w) for w in own], axis=0) if own else 0 * VECTORS["w1"]
        for own in ([w for w in tokens if w in VECTORS] for tokens in lists)
    ]
    strings = ["\n\n".join(tokens) or np.nan for tokens in lists]
    mixed = [iter(lists[n]) if n % 3 else strings[n] for n in range(200)]
    for given in (lists, strings, mixed):
        np.testing.assert_allclose(VECTORS.mean_vectors(given, weights), expected, atol=1e-5)


def test_documents_are_split_as_the_corpus_was():
    text = TextSettings(**PROSE, stop_words=("the",), phrases=("new york",))
    vectors = Vectors(["new_york", "7", "new"], np.eye(3), text)
    assert vectors.tokenize("The NEW York, new!") == ["new_york", "new"]
    means = vectors.mean_vectors(["New York.", ["new", "york", 7], np.array([7, 8]), None])
    assert means.tolist() == [[1, 0, 0], [0.5, 0.5, 0], [0, 1, 0], [0, 0, 0]]


def test_candidates_limit_the_search():
    some = ["w1", *VECTORS.words[5::3], "nope", "w5"]
    expected = [pair for pair in VECTORS.most_similar("w1", topn=len(VECTORS)) if pair[0] in some]
    found = VECTORS.most_similar("w1", topn=len(VECTORS), candidates=some)
    assert [word for word, _ in found] == [word for word, _ in expected]
    assert [score for _, score in found] == pytest.approx([s for _, s in expected], abs=1e-6)
    assert VECTORS.most_similar("w1", candidates=[]) == []


def test_counts_go_to_gensim_and_back(model):
    pytest.importorskip("gensim")
    keyed = model.vectors.to_gensim()
    assert keyed.get_vecattr(model.words[3], "count") == model.vocabulary.counts[3]
    back = Vectors.from_gensim(keyed)
    assert back.words == model.words
    np.testing.assert_array_equal(back.counts, model.vocabulary.counts)
    np.testing.assert_array_equal(back.matrix, model.vectors.matrix)


def test_the_similarity_of_sets_is_the_mean_over_their_pairs():
    each = [VECTORS.similarity(a, b) for a in ("w1", "w2") for b in ("w3", "w4", "w5")]
    assert VECTORS.similarity(["w1", "w2"], {"w3", "w4", "w5"}) == pytest.approx(
        np.mean(each), 1e-4
    )


def test_a_file_of_candidates_may_hold_names_with_spaces():
    Vectors(["tea", "green tea", "milk", "cups"], [[1, 0], [1, 2], [0, 1], [1, 0.1]]).save("shop")
    Path("stock.txt").write_bytes(b"\xef\xbb\xbfmilk \r\n\r\ngreen tea\r\nsugar")
    done = run("neighbors", "shop", "tea", "--candidates", "stock.txt", "--json")
    assert [near["word"] for near in json.loads(done.stdout)["tea"]] == ["green tea", "milk"]
    assert b"'sugar'" in done.stderr
