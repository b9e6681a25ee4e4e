"""Training for documents: each fast step against a slow one, and the whole on planted topics."""

import math

import numpy as np
import pytest
from scipy.special import log_softmax

import fastglove
from fastglove import Corpus, ResourceError, SettingError, Trainer, tuning
from fastglove._io.spool import Spool
from fastglove._native.dispatch import DOCUMENT_END_ID, TEXT_END_ID
from fastglove._native.passages import take_sides
from fastglove._runtime.resources import Resources
from fastglove._runtime.threads import Workers
from fastglove.algebra import lengths, sum_rows, unit_rows
from fastglove.finishing import matching
from fastglove.finishing.documents import weigh
from fastglove.finishing.draft import Draft
from fastglove.finishing.matching import Sides, add_to_words, contrast, draw_runs, schedule
from fastglove.finishing.topics import weigh_by_topic
from fastglove.store import passages as stored
from fastglove.store.passages import Passages

from ..helpers import planted, write_corpus

SMALL = {"dim": 16, "matching": 0.2}


def kept(documents, words, blocks=1):
    ids = np.concatenate([[*each, DOCUMENT_END_ID] for each in documents]).astype(np.int32)
    return Passages(np.array_split(ids, blocks), words, False, Spool(Resources.resolve()))


def listed(passages):
    ids = np.concatenate(list(passages.piles(np.random.default_rng(0))))
    return [p[:-1].tolist() for p in np.split(ids, np.flatnonzero(ids == DOCUMENT_END_ID)[:-1] + 1)]


def random_documents(count, words, longest):
    random = np.random.default_rng(0)
    return [random.integers(words, size=n).tolist() for n in random.integers(longest, size=count)]


def test_passages_hold_every_document_in_pieces_whatever_the_blocks(monkeypatch):
    monkeypatch.setattr(stored, "PILE_PAGES", 3)
    documents, most = random_documents(90, 700, 1300), tuning.LONGEST_PASSAGE
    pieces = [each[at : at + most] for each in documents for at in range(0, len(each), most)]
    passages = kept(documents, 700)
    assert sorted(listed(passages)) == sorted(pieces) != listed(passages)
    assert listed(kept(documents, 700, blocks=37)) == listed(passages)
    assert passages.count == len(pieces)
    assert passages.spread.tolist() == np.bincount([w for p in pieces for w in set(p)]).tolist()


def test_a_text_is_one_document_on_request():
    ids = np.array([0, -1, DOCUMENT_END_ID, 1, TEXT_END_ID, TEXT_END_ID, 2, TEXT_END_ID], np.int32)
    found = (Passages([ids], 3, whole, Spool(Resources.resolve())) for whole in (True, False))
    assert list(map(listed, found)) == [[[0, 1], [2]], [[0], [1], [2]]]


def test_a_run_and_its_rest_share_out_their_passage():
    sizes = np.random.default_rng(0).integers(1, 200, 400)
    ids = np.insert(np.arange(sizes.sum(), dtype=np.int32), sizes.cumsum(), DOCUMENT_END_ID)
    bounds, always = draw_runs(ids, np.random.default_rng(0)), np.ones(len(ids), np.float32)
    words, starts = take_sides(ids, bounds, always, 1, 0)
    sides = [side.tolist() for side in np.split(words, starts[1:-1])]
    assert len(set(words)) == len(words)
    for (start, first, last, end), run, rest in zip(
        bounds, sides, sides[len(bounds) :], strict=False
    ):
        assert run == ids[first:last].tolist()
        assert rest == [*ids[start:first], *ids[last:end]]
        assert ids[start - 1] == ids[end] == DOCUMENT_END_ID
        assert len(run) <= len(rest)
    assert np.mean(bounds[:, 0] == bounds[:, 1]) == pytest.approx(tuning.LEAD_SHARE, abs=0.1)
    thinned = take_sides(ids, bounds, always / 2, 0.5, 0)[1]
    shares = np.diff(thinned[:: len(bounds)]) / np.diff(starts[:: len(bounds)])
    np.testing.assert_allclose(shares, [0.5, 0.25], atol=0.02)


@pytest.mark.parametrize("dim", [1, 7, 16, 100, 256, 300])
def test_every_variant_adds_rows_in_their_order(simd, dim):
    random = np.random.default_rng(dim)
    matrix = random.normal(size=(50, dim)).astype(np.float32)
    lists = [random.integers(50, size=size, dtype=np.int32) for size in (0, 1, 64, 65, 200, 3, 0)]
    sums = sum_rows(matrix, np.concatenate(lists), np.cumsum([0, *map(len, lists)]))
    for rows, total in zip(lists, sums, strict=True):
        parts = [sum(matrix[rows[at : at + 64]]) for at in range(0, len(rows), 64)]
        np.testing.assert_array_equal(total, sum(parts, np.zeros(dim)).astype(np.float32))


def slow_loss(matrix, sides):
    runs, rests = np.split(unit_rows(np.array([matrix[side].sum(axis=0) for side in sides])), 2)
    logits = runs @ rests.T / tuning.TEMPERATURE
    return -sum(np.trace(log_softmax(logits, axis)) for axis in (0, 1)) / 2


@pytest.mark.parametrize("threads", [1, 3])
def test_a_step_is_adagrad_on_the_numerical_gradient(threads, simd):
    matrix, sides = np.random.default_rng(0).normal(size=(14, 19)), random_documents(12, 13, 9)
    assert [] in sides
    expected, nudge = np.zeros_like(matrix), np.zeros_like(matrix)
    for at in np.ndindex(matrix.shape):
        nudge[at] = 1e-6
        expected[at] = (slow_loss(matrix + nudge, sides) - slow_loss(matrix - nudge, sides)) / 2e-6
        nudge[at] = 0
    words, sizes = np.concatenate(sides).astype(np.int32), np.array(list(map(len, sides)))
    stepped, squares = matrix.astype(np.float32), np.full(14, 0.5, np.float32)
    gradients, loss = contrast(sum_rows(stepped, words, np.append(0, sizes.cumsum())))
    assert loss == pytest.approx(slow_loss(matrix, sides) / 6, rel=1e-5)
    with Workers(threads) as workers:
        add_to_words(stepped, [Sides(words, sizes, gradients)] * 2, -0.3, squares, workers)
    np.testing.assert_allclose(squares, 0.5 + ((2 * expected) ** 2).sum(axis=1), rtol=1e-4)
    np.testing.assert_allclose(
        stepped, matrix - 0.6 * expected / squares[:, None] ** 0.5, atol=1e-5
    )


def test_the_start_is_even_and_weighted_by_idf():
    passages = kept(documents := random_documents(60, 300, 50), 301)
    counts = np.bincount(np.concatenate(documents).astype(int), minlength=301).clip(1)
    matrix = np.random.default_rng(0).normal(size=(301, 4)) * [9, 3, 1, 1] + 4
    weigh(draft := Draft([""] * 301, np.float32(matrix), np.float32(counts)), passages, Workers(1))
    idf = np.log((passages.count + 1) / (passages.spread + 0.5)) * (passages.spread > 0)
    np.testing.assert_allclose(lengths(draft.matrix), idf / idf[idf > 0].mean(), rtol=1e-5)
    strengths = np.linalg.svd(unit_rows(draft.matrix), compute_uv=False)
    assert strengths[0] < 1.5 * strengths[-1]


def test_topic_weights_follow_their_definition():
    documents = [each for each in random_documents(300, 200, 12) if each]
    matrix = np.random.default_rng(0).normal(1, size=(201, 5))
    likeness, pulled = np.zeros(201), matrix.copy()
    spread = np.array([sum(word in each for each in documents) for word in range(201)])
    for word in np.flatnonzero(spread):
        total = sum(
            matrix[[w for w in each if w != word]].sum(0) / np.linalg.norm(matrix[each].sum(0))
            for each in documents
            if word in each
        )
        likeness[word] = max(total @ total - (n := spread[word]), 0) / max(n * (n - 1), 1)
        pull = tuning.TOPIC_PULL / (1 + n / tuning.NOISY_COUNT)
        pulled[word] = np.array([1, pull]) @ unit_rows(np.array([matrix[word], total]))
    others, prior = (spread - 1).clip(0), tuning.TOPIC_PRIOR
    likeness = (likeness / np.median(likeness[spread > 2]) * others + prior) / (others + prior)
    expected = unit_rows(pulled) * (lengths(matrix) * likeness**tuning.TOPIC_POWER)[:, None]
    weigh_by_topic(found := np.float32(matrix), kept(documents, 201), Workers(1))
    np.testing.assert_allclose(found, expected, atol=1e-3)


@pytest.mark.parametrize("passages", [1, 200, 1400, 10**5, 10**7])
def test_small_collections_are_read_many_times_and_large_ones_once(passages):
    steps, at_once = schedule(passages)
    assert 1 <= steps * at_once * min(passages, tuning.BATCH) / passages < tuning.MOST_ROUNDS + 1
    assert (at_once > 1) == (passages >= 10**5)
    assert schedule(passages, 0.5) == (math.ceil(steps / 2), at_once)


@pytest.fixture(scope="module")
def lines():
    """Half of the words of a line tell its topic. "x3" may be as rare, but tells nothing."""
    random = np.random.default_rng(0)
    telling = planted(words=240, topics=12, tokens=12_000, line=10, own=0.9)
    return [
        random.permutation([*t, *(f"x{n}" for n in random.integers(240, size=10))]).tolist()
        for t in telling
    ]


def test_planted_topics_are_recovered_in_unseen_documents(lines):
    reports = []
    vectors = Trainer.for_documents(dim=16).fit(lines[:900], progress=reports.append).vectors
    topics = [[word.split("w")[0] for word in line if word[0] == "t"] for line in lines[900:]]
    topics = np.array([max(each, key=each.count) for each in topics])
    rows = vectors.mean_vectors(lines[900:], unit=True)
    assert np.mean(topics[np.argsort(-rows @ rows.T)[:, 1:6]] == topics[:, None]) > 0.98
    is_noise, weights = np.array([w[0] == "x" for w in vectors.words]), lengths(vectors.matrix)
    assert weights[is_noise].mean() < weights[~is_noise].mean() / 2
    losses = [report.loss for report in reports if report.stage == "matching" and report.loss]
    assert np.mean(losses[-9:]) < losses[0] - 0.2
    assert all(r.done == r.total for r in {report.stage: report for report in reports}.values())


@pytest.fixture(scope="module")
def inflected():
    random = np.random.default_rng(0)
    stems = np.array(["".join(random.choice(list("bcdfgklmnprtv"), 7)) for _ in range(150)])
    picks = stems.reshape(30, 5)[
        random.integers(30, size=(500, 1)), random.integers(5, size=(500, 9))
    ]
    lines = np.char.add(picks, random.choice(["a", "es", "ing", "ous"], picks.shape)).tolist()
    return stems, lines


def test_spelling_keeps_the_lengths_that_the_other_steps_gave(inflected, monkeypatch):
    monkeypatch.setattr(tuning, "MATCHING_RATE", 0)
    monkeypatch.setattr(tuning, "TOPIC_POWER", 0)
    vectors = Trainer.for_documents(**SMALL).fit(lines := inflected[1]).vectors
    spread = np.array([sum(word in line for line in lines) for word in vectors.words])
    idf = np.log((len(lines) + 1) / (spread + 0.5))
    assert vectors.spelling
    np.testing.assert_allclose(lengths(vectors.matrix), idf / idf.mean(), rtol=1e-4)


def test_spelling_joins_a_words_forms_and_answers_for_unseen_ones(inflected):
    stems, lines = inflected
    vectors = Trainer.for_documents(**SMALL).fit(lines).vectors
    unseen, seen = (vectors[np.char.add(stems, ending).tolist()] for ending in ("y", "a"))
    assert np.einsum("ij,ij->i", unit_rows(unseen), unit_rows(seen)).mean() > 0.8
    assert 0.5 < lengths(unseen).mean() / lengths(seen).mean() < 2


def test_the_bits_follow_neither_threads_nor_budget_nor_a_resumption(lines, monkeypatch):
    monkeypatch.setattr(tuning, "ENOUGH_STEPS", 60)
    monkeypatch.setattr(stored, "PILE_PAGES", 2)
    assert matching.schedule(len(lines))[1] > 1
    corpus, trainer = write_corpus("corpus.txt", lines), Trainer.for_documents(**SMALL, threads=1)
    trainer.fit(corpus, output="model")
    expected = fastglove.load("model")
    assert expected.settings.matching == 0.2
    trainer.fit(corpus, checkpoint="run", on_epoch=lambda epoch: epoch.stop())
    monkeypatch.setattr(fastglove.memory.Share, "PASSAGES", 0)
    for model in (
        trainer.clone(threads=5, memory="16MB").fit(corpus),
        trainer.fit(corpus, checkpoint="run"),
    ):
        assert np.array_equal(model.vectors.matrix, expected.vectors.matrix)
    assert not np.array_equal(
        trainer.clone(seed=1).fit(corpus).vectors.matrix, model.vectors.matrix
    )


@pytest.mark.parametrize(
    "texts", [["a b a b"], ["a b"] * 3, ["a", "b", "a b", ""], ["a b c " * 900]]
)
def test_any_text_with_a_pair_gives_finite_vectors(texts):
    vectors = Trainer.for_documents(**SMALL).fit(Corpus.from_texts(texts)).vectors
    assert np.isfinite(vectors.matrix).all()
    assert vectors.matrix.any(axis=1).all()


def test_a_string_is_one_document_and_a_file_has_many():
    text, totals = "a b\n\nb a\na b\n", []
    write_corpus("corpus.txt", [[text]])
    for corpus in (
        Corpus.from_texts([text] * 4),
        Corpus("corpus.txt"),
        Corpus("corpus.txt", prose=True),
    ):
        Trainer.for_documents(**SMALL).fit(corpus, progress=(reports := []).append)
        totals += {report.total for report in reports if report.stage == "weighing"}
    assert totals == [4, 3, 2]


def test_an_update_records_only_the_matching_that_its_start_had(lines, model):
    first = Trainer.for_documents(**SMALL).fit(lines[:200])
    assert Trainer().fit(lines[200:300], init=first).settings.matching == 0.2
    assert Trainer.for_documents().fit(lines[:100], init=model).settings.matching == 0


def test_what_has_no_documents_is_refused_before_any_work(counts, lines):
    trainer, reports = Trainer.for_documents(), []
    for attempt in (
        lambda: trainer.fit(counts, progress=reports.append),
        lambda: trainer.fit(None, checkpoint="run", progress=reports.append),
        lambda: trainer.fit(lines, client=object(), progress=reports.append),
        lambda: trainer.bootstrap(lines, progress=reports.append),
        lambda: trainer.fit_groups({"a": lines, "b": lines}, progress=reports.append),
    ):
        with pytest.raises(SettingError, match="needs the documents themselves"):
            attempt()
    assert reports == []
    with pytest.raises(ResourceError, match="raise memory"):
        trainer.clone(memory="6MB").fit(lines, progress=reports.append)
    assert {report.stage for report in reports} == {"reading"}
