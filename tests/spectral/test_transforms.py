import numpy as np
import pytest
from threadpoolctl import threadpool_info

import fastglove
from fastglove import ExplicitVectors, ResourceError, SettingError
from fastglove.spectral import lanczos
from tests.helpers import dense

WOODCHUCK = (
    "how much wood would a woodchuck chuck , if a woodchuck could chuck wood ? "
    "as much wood as a woodchuck would , if a woodchuck could chuck wood ."
)
WORDS = [
    "a",
    "as",
    "chuck",
    "could",
    "how",
    "if",
    "much",
    "wood",
    "woodchuck",
    "would",
    ",",
    ".",
    "?",
]
COUNTS = """
     0  5  9  6  1 10  4  8 18  9 10  0  0
     5  4  2  1  0  0  7 10  3  2  1  0  5
     9  2  0  8  0  5  1  9 11  2  4  3  3
     6  1  8  0  0  4  0  6  8  0  2  2  2
     1  0  0  0  0  0  4  3  0  2  0  0  0
    10  0  5  4  0  0  0  0 10  3  8  0  0
     4  7  1  0  4  0  0 10  2  3  0  0  3
     8 10  9  6  3  0 10  2  8  5  0  4  6
    18  3 11  8  0 10  2  8  0  8 10  1  1
     9  2  2  0  2  3  3  5  8  0  5  0  0
    10  1  4  2  0  8  0  0 10  5  0  0  0
     0  0  3  2  0  0  0  4  1  0  0  0  0
     0  5  3  2  0  0  3  6  1  0  0  0  0
"""
COALS_THOUSANDTHS = """
      0   0 120  93   0 291   0   0 310 262 291   0   0
      0 175   0   0   0   0 364 320   0   0   0   0 365
    120   0   0 306   0 146   0 177 220   0   0 297 175
     93   0 306   0   0 182   0 149 221   0   0 263 151
      0   0   0   0   0   0 438 265   0 263   0   0   0
    291   0 146 182   0   0   0   0 291  76 372   0   0
      0 364   0   0 438   0   0 358   0 136   0   0 268
      0 320 177 149 265   0 358   0   0  34   0 333 317
    310   0 220 221   0 291   0   0   0 221 291   0   0
    262   0   0   0 263  76 136  34 221   0 246   0   0
    291   0   0   0   0 372   0   0 291 246   0   0   0
      0   0 297 263   0   0   0 333   0   0   0   0   0
      0 365 175 151   0   0 268 317   0   0   0   0   0
"""


def test_the_coals_tables_of_rohde_gonnerman_and_plaut():
    counts = fastglove.count([WOODCHUCK.split()], window=4, weighting="linear", vocabulary=WORDS)
    assert np.array_equal(4 * dense(counts), np.loadtxt(COUNTS.splitlines()))
    coals = fastglove.transform(counts, "coals").toarray()
    np.testing.assert_allclose(
        coals, np.loadtxt(COALS_THOUSANDTHS.splitlines()) / 1000, atol=5.1e-4
    )
    assert (coals[0, 8], coals[4, 6]) == pytest.approx((0.309570, 0.437693), abs=1e-6)
    similarity = ExplicitVectors(counts, "coals").similarity("a", "if")
    assert similarity == pytest.approx(np.corrcoef(coals)[0, 5], abs=1e-6)


@pytest.mark.parametrize(("smoothing", "shift"), [(0.75, 1), (1, 5)])
def test_ppmi_follows_its_definition(counts, smoothing, shift):
    x = dense(counts).astype(float)
    contexts = x.sum(axis=0) ** smoothing
    ratios = x / x.sum(axis=1, keepdims=True) / (contexts / contexts.sum())
    expected = np.log(np.maximum(ratios / shift, 1))
    found = fastglove.transform(counts, "ppmi", smoothing=smoothing, shift=shift)
    np.testing.assert_allclose(found.toarray(), expected, atol=1e-5)
    assert found.nnz == np.count_nonzero(expected)


def test_caps_and_column_cuts(counts):
    options = {"cap": 3, "drop_top": 2, "stop_words": [counts.words[4], "absent"], "columns": 4}
    expected = np.minimum(dense(counts)[:, [2, 3, 5, 6]], 3)
    assert np.array_equal(fastglove.transform(counts, "count", **options).toarray(), expected)
    vectors = ExplicitVectors(counts, "log", **options)
    np.testing.assert_allclose(vectors.matrix.toarray(), np.log1p(expected), rtol=1e-6)
    assert vectors.contexts == [counts.words[i] for i in (2, 3, 5, 6)]
    assert ExplicitVectors(counts).top_contexts("t1w0", 1)[0][0].startswith("t1w")


@pytest.mark.parametrize("iterative", [False, True])
@pytest.mark.parametrize(
    ("name", "exponent"), [("ppmi", 0.5), ("coals", 0), ("log", 1), ("count", 1)]
)
def test_svd_agrees_with_numpy(counts, name, exponent, iterative, monkeypatch):
    if not iterative:
        monkeypatch.setattr(lanczos, "basis_size", lambda dim: len(counts.words))
    left, values, _ = np.linalg.svd(fastglove.transform(counts, name).toarray().astype(float))
    expected, reports = left[:, :17] * values[:17] ** exponent, []
    found = fastglove.svd(counts, dim=17, transform=name, progress=reports.append).matrix
    assert (reports[-1].done > 0) == iterative
    np.testing.assert_allclose(np.linalg.norm(found, axis=0), values[:17] ** exponent, rtol=1e-4)
    gram = expected @ expected.T
    np.testing.assert_allclose(found @ found.T, gram, atol=2e-3 * gram.max())


def test_svd_of_a_matrix_of_low_rank():
    matrix = np.kron(np.diag([3.0, 2, 1]), np.ones((200, 200)))
    counts = fastglove.Cooccurrences.from_scipy(matrix, map(str, range(600)))
    found = fastglove.svd(counts, dim=5, transform="count").matrix
    np.testing.assert_allclose(np.linalg.norm(found, axis=0), [600, 400, 200, 0, 0], atol=0.05)


def test_svd_refusals(counts):
    with pytest.raises(SettingError, match="lower dim"):
        fastglove.svd(counts, dim=50, columns=20)
    with pytest.raises(SettingError, match="transform"):
        fastglove.svd(counts, transform="tfidf")
    with pytest.raises(ResourceError, match="budget is 1 MB"):
        fastglove.svd(counts, memory="1MB")


def test_svd_keeps_to_its_threads(counts):
    seen = set()

    def watch(report):
        if 0 < report.done != report.total:
            seen.update(
                pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"
            )

    before = threadpool_info()
    one = fastglove.svd(counts, dim=5, threads=1, memory="12MB", progress=watch)
    assert (seen, threadpool_info()) == ({1}, before)
    assert np.array_equal(
        fastglove.svd(counts, dim=5, threads=64, memory="12MB").matrix, one.matrix
    )


def test_a_solver_that_does_not_converge_says_so(counts, monkeypatch):
    monkeypatch.setattr(lanczos, "basis_size", lambda dim: 32)
    with pytest.warns(fastglove.FastGloveWarning, match="did not converge"):
        fastglove.svd(counts, dim=20)
